//go:build !js

package web_test

import (
	"runtime"
	"testing"

	"github.com/cellcast/cellcast/wire"
	"github.com/cellcast/cellcast/wire/web"
)

// NET-16: on one processor, a connection's reader gets no turn while the burst is taken in.
func TestWebTransportTakesAWholeBurst(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	s := newSite(t, web.Config{})
	client, conn := s.join(web.WebTransport)
	burst := func(from, to *end, id wire.ConnID) {
		const datagrams = 64
		for range datagrams {
			from.send(id, []byte("a small datagram"))
		}
		for range datagrams {
			to.next(wire.Received)
		}
	}
	for range 10 {
		burst(client, s.end, 1)
		burst(s.end, client, conn)
	}
}
