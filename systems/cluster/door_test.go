package cluster_test

import (
	"bytes"
	"errors"
	"net/http"
	"net/http/httptest"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cellcast/cellcast/systems/cluster"
	"github.com/cellcast/cellcast/wire/udp"
)

var tokens = udp.Config{Key: bytes.Repeat([]byte{7}, 32)}

// byHeader believes what a request says. A real game checks a credential.
func byHeader(r *http.Request) (udp.User, error) {
	id, err := strconv.ParseUint(r.Header.Get("User"), 10, 64)
	if err != nil {
		return udp.User{}, errors.New("a secret of the back end")
	}
	return udp.User{ID: id}, nil
}

func TestDoorRoutesToTheHolderOrAZoneWithRoom(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1)
	_, err := w.door.Route(w.context(), 7, "")
	require.ErrorIs(t, err, cluster.ErrNoZone)
	small := w.start("small", setup{Config: cluster.Config{Capacity: 1}})
	w.start("large", setup{})
	route := func(user uint64) string {
		zone, err := w.door.Route(w.context(), user, "")
		require.NoError(t, err)
		return zone.Name
	}
	bot := w.join(7, small)
	assert.Equal(t, "small", route(7))
	_, err = w.door.Route(w.context(), 7, "large")
	assert.ErrorIs(t, err, cluster.ErrNotHeld, "a client cannot choose its zone")

	bot.Disconnect()
	w.until("the player has left", func() bool { return small.Player(7) == nil })
	assert.Equal(t, "small", route(7))
	w.close(small)
	w.until("the zone has dropped out", func() bool { return len(w.door.Zones()) == 1 })
	assert.Equal(t, "large", route(7))

	w.brief("busy", 8)
	w.until("its load is listed", func() bool {
		zones := w.door.Zones()
		return zones[0].Name == "busy" && (zones[0].Players == 1 || len(w.zones[1].leases) > 0)
	})
}

func TestDoorIssuesTokensOnlyWhereTheyAreDue(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1)
	w.start("a", setup{Config: cluster.Config{PublicAddresses: []string{"127.0.0.1:4000"}}})
	w.start("unreachable", setup{})
	places := map[uint64]string{1: "a", 2: "unreachable"}
	door, err := cluster.OpenDoor(w.context(), w.nodes.connect(nil).conn, cluster.DoorConfig{
		Tokens: tokens, Logger: quiet, Place: func(p cluster.Placement) string { return places[p.User] },
	})
	require.NoError(t, err)
	defer door.Close()
	for _, c := range []struct {
		method, user, url string
		status            int
	}{
		{"GET", "1", "/", 200}, {"GET", "1", "/?zone=a", 403}, {"GET", "1", "/?zone=%3E", 403}, {"GET", "0", "/", 403},
		{"GET", "x", "/", 403}, {"PUT", "1", "/", 405}, {"GET", "2", "/", 503}, {"GET", "3", "/", 503},
	} {
		request, response := httptest.NewRequest(c.method, c.url, nil), httptest.NewRecorder()
		request.Header.Set("User", c.user)
		door.TokenHandler(byHeader).ServeHTTP(response, request)
		assert.Equal(t, c.status, response.Code, c)
		assert.NotContains(t, response.Body.String(), "secret")
	}
	assert.Panics(t, func() { w.door.TokenHandler(byHeader) }, "it has no key")
}
