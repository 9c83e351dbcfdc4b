//go:build !js

package players_test

import (
	"context"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/systems/client"
	"github.com/cellcast/cellcast/systems/server"
	"github.com/cellcast/cellcast/wire"
	"github.com/cellcast/cellcast/wire/udp"
	"github.com/cellcast/cellcast/wire/web"
)

// nat relays UDP on loopback, from an outside port for each of the client's sockets.
type nat struct {
	inside *net.UDPConn
	server netip.AddrPort
	// limit is the largest payload that it passes.
	limit   int
	running sync.WaitGroup

	mu       sync.Mutex
	mappings map[netip.AddrPort]*net.UDPConn
}

func (n *nat) forward() {
	for buffer := make([]byte, 2048); ; {
		size, from, err := n.inside.ReadFromUDPAddrPort(buffer)
		if err != nil {
			return
		}
		if outside := n.mapping(from); outside != nil && size <= n.limit {
			_, _ = outside.Write(buffer[:size])
		}
	}
}

func (n *nat) mapping(client netip.AddrPort) *net.UDPConn {
	n.mu.Lock()
	defer n.mu.Unlock()
	if outside := n.mappings[client]; outside != nil {
		return outside
	}
	outside, err := net.DialUDP("udp", nil, net.UDPAddrFromAddrPort(n.server))
	if err != nil {
		return nil
	}
	n.mappings[client] = outside
	go func() {
		for buffer := make([]byte, 2048); ; {
			size, err := outside.Read(buffer)
			if err != nil {
				return
			}
			if size <= n.limit {
				_, _ = n.inside.WriteToUDPAddrPort(buffer[:size], client)
			}
		}
	}()
	return outside
}

// forget drops every mapping, so that the client's next packet leaves from another port.
func (n *nat) forget() {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, outside := range n.mappings {
		_ = outside.Close()
	}
	clear(n.mappings)
}

// realGame is a server and a client on real sockets, with a clock that goes on a tick for each frame.
type realGame struct {
	t      *testing.T
	server *server.Server
	client *client.Client
	now    time.Time
}

func newRealGame(t *testing.T, transport wire.Transport, dialer wire.Dialer) *realGame {
	g := &realGame{t: t, now: time.Now()}
	var err error
	g.server, err = server.New(ecs.NewWorld(), schema, transport, server.Config{})
	require.NoError(t, err)
	g.client, err = client.New(ecs.NewWorld(), schema, dialer, client.Config{})
	require.NoError(t, err)
	t.Cleanup(func() {
		require.NoError(t, g.client.Close())
		require.NoError(t, g.server.Close())
	})
	g.until(g.client.Player().InPlay)
	return g
}

// until returns the game's time that it took. Each frame gives the sockets' goroutines a moment to run.
func (g *realGame) until(condition func() bool) time.Duration {
	start := g.now
	for pace := time.Tick(4 * time.Millisecond); !condition(); <-pace {
		require.Less(g.t, g.now.Sub(start), time.Minute)
		g.now = g.now.Add(g.server.TickInterval())
		require.NoError(g.t, g.server.Receive(g.now))
		g.server.Send(g.now)
		require.NoError(g.t, g.client.Receive(g.now))
		g.client.Send(g.now)
	}
	return g.now.Sub(start)
}

func behindNAT(t *testing.T, limit int) (*realGame, *nat) {
	inside, err := net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	require.NoError(t, err)
	listener, err := udp.Listen("", udp.Config{PublicAddresses: []string{inside.LocalAddr().String()}})
	require.NoError(t, err)
	n := &nat{inside: inside, server: listener.Addr(), limit: limit, mappings: map[netip.AddrPort]*net.UDPConn{}}
	n.running.Go(n.forward)
	t.Cleanup(func() {
		require.NoError(t, inside.Close())
		n.running.Wait()
		n.forget()
	})
	token := func(context.Context, string) ([]byte, error) { return listener.Issuer().Token(udp.User{ID: 1}) }
	return newRealGame(t, listener, &udp.Dialer{Token: token}), n
}

// requireResumes has an actor change after a mishap, and waits for the client to see that.
func (g *realGame) requireResumes(mishap func()) {
	e := ecs.NewWith(g.server.World(), rep.Actor{}, score{})
	copyOf := func() ecs.Entity { return g.client.Entity(g.server.ID(e)) }
	g.until(func() bool { return !copyOf().IsZero() })
	heard := watchInterruptions(g.t, g.server, g.client)
	mishap()
	set(g.server.World(), e, score{Points: 1})
	took := g.until(func() bool { return get[score](g.client.World(), copyOf()).Points == 1 })
	g.t.Log("play resumed after", took)
	require.Equal(g.t, &interruptions{[]string{"away", "back"}, []string{"away", "back"}}, heard)
}

// RESUME-1
func TestResumingOverUDP(t *testing.T) {
	g, n := behindNAT(t, 1500)
	g.requireResumes(n.forget)
}

// overAWebSocket returns a game, and a function that kills its client's socket and has the next dials fail.
func overAWebSocket(t *testing.T) (g *realGame, kill func(failures int32)) {
	listener, err := web.Listen("", web.Config{})
	require.NoError(t, err)
	var failing atomic.Int32
	handler, sockets := listener.Handler(nil), make(chan net.Conn, 8)
	site := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if failing.Add(-1) >= 0 {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		handler.ServeHTTP(w, r)
	}))
	site.Config.ConnState = func(conn net.Conn, state http.ConnState) {
		if state == http.StateHijacked {
			sockets <- conn
		}
	}
	site.Start()
	t.Cleanup(site.Close)
	g = newRealGame(t, listener, &web.Dialer{URL: site.URL, Only: web.WebSocket})
	return g, func(failures int32) {
		failing.Store(failures)
		require.NoError(t, (<-sockets).Close())
	}
}

// RESUME-1
func TestResumingOverAWebSocket(t *testing.T) {
	g, kill := overAWebSocket(t)
	g.requireResumes(func() { kill(0) })
}

// RESUME-1: a socket that dies is no sign that the server has gone, even if no dial works for a while.
func TestResumingAWebSocketAfterBeingOffline(t *testing.T) {
	g, kill := overAWebSocket(t)
	g.requireResumes(func() { kill(3) })
}

// RESUME-6: a server tells a WebSocket that dies under a reason from a client that has had it and hangs up.
func TestResumingAKilledWebSocketForItsReason(t *testing.T) {
	g, kill := overAWebSocket(t)
	p := slices.Collect(g.server.Players)[0]
	g.until(func() bool { return p.Link().Backlog == 0 })
	kill(0)
	p.Kick("bye")
	g.server.Send(g.now)
	var ended error
	for pace, start := time.Tick(4*time.Millisecond), g.now; ended == nil || g.server.Stats().Connections > 0; <-pace {
		require.Less(t, g.now.Sub(start), 15*time.Second)
		g.now = g.now.Add(time.Second / 100)
		require.NoError(t, g.server.Receive(g.now))
		g.server.Send(g.now)
		ended = g.client.Receive(g.now)
		g.client.Send(g.now)
	}
	require.ErrorIs(t, ended, wire.ErrKicked)
}

// PATH-1, PATH-4: the handshake, a crowd of actors and a resume all pass an MTU of 576, with IPv6's headers.
func TestUDPWithAnMTUOf576(t *testing.T) {
	g, n := behindNAT(t, 576-48)
	random := rand.New(rand.NewPCG(1, 1))
	for range 1000 {
		ecs.NewWith(g.server.World(), rep.Actor{}, score{Points: random.Int32()})
	}
	t.Log("the actors took", g.until(func() bool { return entityCount(g.client.World()) == 1001 }))
	g.requireResumes(n.forget)
}

// CONN-12: the transport's own goodbye follows the last calls at once, and must not take them with it.
func TestCloseSendsItsCallsOverSockets(t *testing.T) {
	for name, start := range map[string]func(*testing.T) *realGame{
		"UDP":       func(t *testing.T) *realGame { g, _ := behindNAT(t, 1500); return g },
		"WebSocket": func(t *testing.T) *realGame { g, _ := overAWebSocket(t); return g },
	} {
		last := note{Data: make([]byte, 5000)}
		t.Run(name+" client", func(t *testing.T) {
			g := start(t)
			asked := listenOnServer(g.server)
			require.NoError(t, client.Call(g.client, ask, last))
			require.NoError(t, g.client.Close())
			g.tickOneEnd(func() bool { return g.server.Receive(g.now) != nil || g.server.Stats().Connections == 0 })
			require.Len(t, asked.numbers, 1)
		})
		t.Run(name+" server", func(t *testing.T) {
			g := start(t)
			told := listen(g.client)
			require.NoError(t, server.Call(slices.Collect(g.server.Players)[0], tell, last))
			require.NoError(t, g.server.Close())
			g.tickOneEnd(func() bool { return g.client.Receive(g.now) != nil })
			require.Len(t, told.numbers, 1)
		})
	}
}

// tickOneEnd is until for a game whose other end has closed.
func (g *realGame) tickOneEnd(receive func() (isOver bool)) {
	for pace, start := time.Tick(4*time.Millisecond), g.now; !receive(); <-pace {
		require.Less(g.t, g.now.Sub(start), time.Minute)
		g.now = g.now.Add(time.Second / 100)
	}
}
