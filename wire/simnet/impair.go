package simnet

import (
	"sync"
	"time"

	"github.com/cellcast/cellcast/wire"
)

// Impaired is a [wire.Dialer] that puts [Conditions] on the connections of another. It is safe for concurrent use if
// that one is.
type Impaired struct {
	_ [0]func() // Not comparable, so that it can gain a field of any type.

	dialer wire.Dialer
	seed   uint64

	mu         sync.Mutex
	conditions [2]Conditions
	dials      uint64
}

// Impair wraps a dialer, so that a game can be tried on a bad network over real sockets. It does no harm until
// [Impaired.SetConditions] is called.
//
// Each connection has random draws and bandwidth of its own, and keeps the time that its caller passes in. A delayed
// datagram moves on in the first call after it is due, so delays round up to the caller's frame. Only datagrams are
// impaired: the wrapped transport's handshake, keep-alives and notice of closing are not.
func Impair(dialer wire.Dialer, seed uint64) *Impaired {
	return &Impaired{dialer: dialer, seed: seed}
}

// SetConditions changes all connections, present and future. It panics if either fails [Conditions.Validate].
func (m *Impaired) SetConditions(up, down Conditions) {
	mustBeValid(up, down)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.conditions = [2]Conditions{Up: up, Down: down}
}

// Dial implements [wire.Dialer]. It passes the target on.
func (m *Impaired) Dial(target string) wire.Transport {
	m.mu.Lock()
	m.dials++
	shapers := newShapers(m.seed, m.dials)
	m.mu.Unlock()
	return &impairedConn{owner: m, inner: m.dialer.Dial(target), shapers: shapers}
}

func (m *Impaired) current(dir Direction) Conditions {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.conditions[dir]
}

// impairedConn delays the datagrams of a transport that has one connection.
type impairedConn struct {
	owner   *Impaired
	inner   wire.Transport
	conn    wire.ConnID // zero unless connected
	shapers [2]shaper
	pipes   [2]pipe
	closing wire.Event // waits for the datagrams before it, if its Kind is set
	now     time.Time
	events  []wire.Event
	batch   []wire.Datagram
}

func (c *impairedConn) Receive(now time.Time, events []wire.Event) ([]wire.Event, error) {
	c.now = now
	c.release(now)
	var err error
	c.events, err = c.inner.Receive(now, c.events[:0])
	conditions, down := c.owner.current(Down), &c.pipes[Down]
	for _, e := range c.events {
		switch e.Kind {
		case wire.Connected:
			c.conn = e.Conn
			events = append(events, e)
		case wire.Received:
			c.shapers[Down].carry(now, conditions, Verdict{}, e.Data, down)
		case wire.Disconnected:
			c.conn, c.closing = e.Conn, e
		}
	}
	for _, d := range down.take(now) {
		events = append(events, wire.Event{Kind: wire.Received, Conn: c.conn, Data: d.data})
	}
	if c.closing.Kind != 0 && len(down.flying) == 0 {
		events = append(events, c.closing)
		c.forget()
	}
	return events, err
}

func (c *impairedConn) Send(now time.Time, batch []wire.Datagram) {
	conditions := c.owner.current(Up)
	for _, d := range batch {
		if d.Conn == c.conn && sendable(d.Data) {
			c.shapers[Up].carry(now, conditions, Verdict{}, d.Data, &c.pipes[Up])
		}
	}
	c.now = now
	c.release(now)
}

// Disconnect lets the delayed datagrams go early, since no later call may come to send them.
func (c *impairedConn) Disconnect(now time.Time, conn wire.ConnID) {
	if conn == c.conn {
		c.release(c.pipes[Up].lastArrival())
		c.forget()
	}
	c.inner.Disconnect(now, conn)
}

func (c *impairedConn) Close() error {
	c.release(c.pipes[Up].lastArrival())
	c.forget()
	return c.inner.Close()
}

func (c *impairedConn) Linger() {
	if lingerer, lingers := c.inner.(wire.Lingerer); lingers {
		lingerer.Linger()
	}
}

// release sends the datagrams that are due by the deadline.
func (c *impairedConn) release(deadline time.Time) {
	c.batch = c.batch[:0]
	for _, d := range c.pipes[Up].take(deadline) {
		c.batch = append(c.batch, wire.Datagram{Conn: c.conn, Data: d.data})
	}
	if len(c.batch) > 0 {
		c.inner.Send(c.now, c.batch)
	}
}

func (c *impairedConn) forget() {
	c.conn, c.closing, c.pipes = 0, wire.Event{}, [2]pipe{}
}
