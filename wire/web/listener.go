//go:build !js

package web

import (
	"crypto/rand"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cellcast/cellcast/wire"
	"github.com/cellcast/cellcast/wire/internal/admit"
	"github.com/cellcast/cellcast/wire/internal/fetch"
	"github.com/cellcast/cellcast/wire/internal/netcode"
	"github.com/cellcast/cellcast/wire/internal/timing"
	"github.com/cellcast/cellcast/wire/udp"
)

// keptArena is how many bytes of the buffer for a tick's datagrams may outlast the burst that needed them.
const keptArena = 1 << 20

// Listener is a server's [wire.Transport]. Its methods that are not part of that interface are safe for concurrent use.
type Listener struct {
	config  Config
	gate    *netcode.Gate
	origins fetch.Origins
	// secret signs the origins in tickets.
	secret [32]byte
	// quic is nil with WebSocketOnly.
	quic  *quicServer
	lobby lobby

	counts          counts
	foreign, denied atomic.Uint64

	// These belong to the tick. The list is in order of arrival, and may hold connections that the map no longer does.
	conns      []*conn
	byID       map[wire.ConnID]*conn
	lastID     wire.ConnID
	arena      []byte
	clock      timing.Clock
	sinceSweep time.Duration

	mu       sync.Mutex
	arrivals []arrival
	// open counts connections by protocol, until their goroutines end.
	open   [WebSocket + 1]int
	places admit.Places
	closed bool
}

// arrival is a connection that the next Receive announces.
type arrival struct {
	conn *conn
	peer *wire.Peer
}

// Listen opens WebTransport's UDP socket at a host and port. An empty address means a free port on loopback.
// WebSockets, and the requests that start every connection, come by [Listener.Handler].
func Listen(address string, config Config) (*Listener, error) {
	config, err := config.withDefaults()
	if err != nil {
		return nil, fmt.Errorf("web: %w", err)
	}
	l := &Listener{config: config, gate: (*netcode.Gate)(config.Issuer), byID: map[wire.ConnID]*conn{}}
	l.places.Limit = config.MaxConnections
	rand.Read(l.secret[:])
	l.origins, err = fetch.ParseOrigins("Config.Origins", config.Origins)
	if err == nil && !config.WebSocketOnly {
		l.quic, err = listenQUIC(address, l)
	}
	if err != nil {
		return nil, fmt.Errorf("web: %w", err)
	}
	l.gate.Serve()
	return l, nil
}

// Addr returns the address of WebTransport's socket, or the zero address if there is none.
func (l *Listener) Addr() netip.AddrPort {
	if l.quic == nil {
		return netip.AddrPort{}
	}
	return l.quic.address
}

// Issuer returns the issuer whose tokens the listener takes.
func (l *Listener) Issuer() *udp.Issuer { return l.config.Issuer }

// serve takes a guest through the handshake, and then runs its connection until that ends.
func (l *Listener) serve(p pipe, g *guest, protocol Protocol, address string) {
	defer p.close()
	b, err := examine(p, l.gate)
	if !l.lobby.leave(g) || err != nil {
		l.counts.refusal(err)
		return
	}
	peer := &wire.Peer{Address: address}
	peer.UserID, peer.UserData = b.grant.User()
	source := sourceOf(peer.UserID, address)
	if !l.takePlace(protocol, source) {
		l.denied.Add(1)
		l.deny(p, b, address)
		return
	}
	defer l.freePlace(protocol, source)
	if l.counts.refusal(l.gate.Redeem(&b.grant)) {
		return
	}
	c := newConn(p, b.channel, &b.grant.Terms, l.config.MaxBurst, &l.counts)
	if p.write(b.channel.Seal(nil, netcode.KeepAlive, make([]byte, netcode.KeepAliveSize))) == nil && l.announce(c, peer) {
		c.run()
	}
}

// deny says that the server is full, and waits in the lobby for the client to go: closing first could lose the answer.
func (l *Listener) deny(p pipe, b *bearer, address string) {
	defer l.lobby.leave(l.lobby.enter(address, p.close))
	if p.write(b.challenger.Seal(nil, b.channel, netcode.Denied, nil)) == nil {
		_, _ = p.read()
	}
}

func (l *Listener) takePlace(protocol Protocol, source admit.Source) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.places.HasRoom(source) || len(l.arrivals) >= l.config.MaxConnections {
		return false
	}
	l.places.Take(source)
	l.open[protocol]++
	return true
}

func (l *Listener) freePlace(protocol Protocol, source admit.Source) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.places.Free(source)
	l.open[protocol]--
}

func (l *Listener) announce(c *conn, peer *wire.Peer) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.closed {
		l.arrivals = append(l.arrivals, arrival{c, peer})
	}
	return !l.closed
}

func (l *Listener) isClosed() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.closed
}

// takeArrivals returns the new connections and whether the listener was closed, and closes it if asked to.
func (l *Listener) takeArrivals(closing bool) (arrivals []arrival, closed bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	arrivals, closed = l.arrivals, l.closed
	l.arrivals, l.closed = nil, closed || closing
	return arrivals, closed
}

// Receive implements [wire.Transport]. It also sends keep-alives, so call it every tick.
// After [Listener.Close] it returns [net.ErrClosed].
func (l *Listener) Receive(now time.Time, events []wire.Event) ([]wire.Event, error) {
	arrivals, closed := l.takeArrivals(false)
	if closed {
		return events, net.ErrClosed
	}
	for _, a := range arrivals {
		l.lastID++
		l.conns, l.byID[l.lastID] = append(l.conns, a.conn), a.conn
		events = append(events, a.conn.begin(now, l.lastID, a.peer))
	}
	step := l.clock.Step(now)
	l.arena = l.arena[:0]
	l.conns = slices.DeleteFunc(l.conns, func(c *conn) bool {
		open := l.byID[c.id] != nil
		if open {
			events, open = c.poll(now, step, events, &l.arena)
		}
		if !open {
			delete(l.byID, c.id)
		}
		return !open
	})
	l.sinceSweep += step
	if l.sinceSweep >= time.Second {
		l.sinceSweep = 0
		l.gate.Expire()
		if cap(l.arena) > max(keptArena, 4*len(l.arena)) {
			l.arena = nil
		}
	}
	return events, nil
}

// Send implements [wire.Transport]. It only queues: each connection has a goroutine that seals and sends.
func (l *Listener) Send(now time.Time, batch []wire.Datagram) {
	for _, d := range batch {
		if c := l.byID[d.Conn]; c != nil {
			c.send(now, d.Data)
		}
	}
}

// Disconnect implements [wire.Transport].
func (l *Listener) Disconnect(_ time.Time, conn wire.ConnID) {
	if c := l.byID[conn]; c != nil {
		delete(l.byID, conn)
		c.hangUp()
	}
}

// Close implements [wire.Transport]. It waits up to a quarter of a second for the last datagrams to leave.
func (l *Listener) Close() error {
	arrivals, closed := l.takeArrivals(true)
	if closed {
		return nil
	}
	l.lobby.close()
	for _, a := range arrivals {
		l.conns = append(l.conns, a.conn)
	}
	for _, c := range l.conns {
		c.hangUp()
	}
	deadline := time.Now().Add(closeWait)
	for _, c := range l.conns {
		c.pause(time.Until(deadline))
	}
	l.conns, l.byID = nil, nil
	if l.quic == nil {
		return nil
	}
	return l.quic.close()
}
