package udp_test

import (
	"crypto/rand"
	"errors"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"time"

	"github.com/cellcast/cellcast/wire"
	"github.com/cellcast/cellcast/wire/udp"
)

// A server on loopback, and a client that joins it. A game passes the listener and the dialer to its server and client.
func Example() {
	listener, err := udp.Listen("", udp.Config{})
	if err != nil {
		log.Fatal(err)
	}
	web := httptest.NewServer(listener.TokenHandler(nil))
	defer web.Close()

	join(listener, udp.NewDialer(web.URL))
	// Output: user 0 joined
}

// A front door logs players in and issues tokens. It shares only the key with the game's server.
func ExampleNewIssuer() {
	key := make([]byte, 32)
	rand.Read(key)
	listener, err := udp.Listen("", udp.Config{Key: key})
	if err != nil {
		log.Fatal(err)
	}

	issuer, err := udp.NewIssuer(udp.Config{Key: key, PublicAddresses: []string{listener.Addr().String()}})
	if err != nil {
		log.Fatal(err)
	}
	logins := map[string]uint64{"Bearer opensesame": 7}
	web := httptest.NewServer(issuer.TokenHandler(func(r *http.Request) (udp.User, error) {
		id, ok := logins[r.Header.Get("Authorization")]
		if !ok {
			return udp.User{}, errors.New("not logged in")
		}
		return udp.User{ID: id}, nil
	}))
	defer web.Close()

	join(listener, &udp.Dialer{URL: web.URL, Header: http.Header{"Authorization": {"Bearer opensesame"}}})
	// Output: user 7 joined
}

// join runs both ends until the server sees the client, and closes them.
func join(listener *udp.Listener, dialer wire.Dialer) {
	client := dialer.Dial("")
	for now := range time.Tick(time.Millisecond) {
		events, _ := client.Receive(now, nil)
		if len(events) > 0 {
			log.Fatal(events[0].Err)
		}
		if events, _ = listener.Receive(now, nil); len(events) > 0 {
			fmt.Println("user", events[0].Peer.UserID, "joined")
			break
		}
	}
	if err := errors.Join(client.Close(), listener.Close()); err != nil {
		log.Fatal(err)
	}
}
