package udp

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"time"

	"github.com/cellcast/cellcast/internal/loopback"
	"github.com/cellcast/cellcast/wire"
	"github.com/cellcast/cellcast/wire/internal/netcode"
)

// User is whom a token vouches for. The server finds it in the connection's [wire.Peer].
type User struct {
	// ID is the game's number for the user. Zero means nobody in particular. A user may have several connections.
	ID uint64
	// Data is up to 247 bytes for the server, which the client can neither read nor change.
	Data []byte
}

// Authorizer decides who a request for a token comes from. It runs on the web server's goroutines.
//
// An error refuses the request, and the dial fails with [wire.ErrRefused]. The client is not shown the error, except
// for the Message of a [wire.CloseError].
//
// A nil Authorizer suits development. It lets in only requests that were made on this machine, for localhost or a
// loopback address, and that show no sign of a proxy. They get the zero [User].
type Authorizer func(*http.Request) (User, error)

// Anyone is the [Authorizer] of a game that is open to all. Every request gets the zero [User].
func Anyone(*http.Request) (User, error) { return User{}, nil }

// thisMachineOnly stands for a nil [Authorizer].
func thisMachineOnly(r *http.Request) (User, error) {
	if !loopback.IsLocal(r) {
		const advice = "with no Authorizer, the server gives tokens only to its own machine; give its handler one, or udp.Anyone"
		return User{}, &wire.CloseError{Reason: wire.ErrRefused, Message: advice}
	}
	return User{}, nil
}

// Issuer makes the tokens for one server. It is safe for concurrent use.
type Issuer netcode.Gate

func (i *Issuer) gate() *netcode.Gate { return (*netcode.Gate)(i) }

// NewIssuer returns an issuer for a server that runs elsewhere. The config needs that server's Key, ProtocolID and
// PublicAddresses. Unless those have a host name to look up, an issuer is cheap, and a front door may make one for
// each request.
func NewIssuer(config Config) (*Issuer, error) {
	config, err := config.withDefaults()
	if err != nil {
		return nil, err
	}
	return newIssuer(config, 0)
}

func newIssuer(config Config, defaultPort uint16) (*Issuer, error) {
	if len(config.Key) != netcode.KeySize {
		return nil, fmt.Errorf("udp: Config.Key has %d bytes: give it %d from crypto/rand", len(config.Key), netcode.KeySize)
	}
	if slices.Max(config.Key) == 0 {
		return nil, errors.New("udp: Config.Key is all zeros: fill it from crypto/rand")
	}
	addresses, err := resolvePublicAddresses(config.PublicAddresses, defaultPort, net.DefaultResolver.LookupNetIP)
	if err != nil {
		return nil, err
	}
	authority, err := netcode.NewAuthority(config.Key, config.ProtocolID)
	if err != nil {
		return nil, fmt.Errorf("udp: %w", err)
	}
	terms := netcode.Terms{TimeoutSeconds: int32(wholeSeconds(config.Timeout)), Addresses: addresses}
	return (*Issuer)(netcode.NewGate(authority, terms, uint64(wholeSeconds(config.TokenLifetime)))), nil
}

func wholeSeconds(d time.Duration) int64 { return int64((d + time.Second - 1) / time.Second) }

// Token returns a new token, which is good for one connection. It holds that connection's keys, so it must reach the
// client by a private way, such as HTTPS.
func (i *Issuer) Token(user User) ([]byte, error) {
	if len(user.Data) > netcode.MaxUserData {
		return nil, fmt.Errorf("udp: User.Data has %d bytes: a token carries at most %d", len(user.Data), netcode.MaxUserData)
	}
	return i.gate().Issue(user.ID, user.Data).Bytes(), nil
}

// TokenHandler returns a handler that answers a GET or a POST with a new token, as a [Dialer] expects.
// If authorize is nil, only this machine gets one: see [Authorizer]. Beyond loopback, serve it over HTTPS.
func (i *Issuer) TokenHandler(authorize Authorizer) http.Handler {
	if authorize == nil {
		authorize = thisMachineOnly
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		if r.Method != http.MethodGet && r.Method != http.MethodPost {
			w.Header().Set("Allow", "GET, POST")
			http.Error(w, "use GET or POST", http.StatusMethodNotAllowed)
			return
		}
		user, err := authorize(r)
		if err != nil {
			http.Error(w, refusalText(err), http.StatusForbidden)
			return
		}
		token, err := i.Token(user)
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		w.Header().Set("Content-Type", "application/octet-stream")
		_, _ = w.Write(token) // a client that has gone needs no token
	})
}

// refusalText returns what a client may know of an error. Any other text might give away the back end's secrets.
func refusalText(err error) string {
	if refusal, ok := errors.AsType[*wire.CloseError](err); ok {
		return refusal.Message
	}
	return ""
}
