package web

import (
	"cmp"
	"context"
	"net"
	"runtime"
	"time"

	"github.com/cellcast/cellcast/wire"
	"github.com/cellcast/cellcast/wire/internal/timing"
)

const (
	clientConn = wire.ConnID(1)
	// clientBurst is how many datagrams wait for a client's Receive. A tab in the background keeps only the newest.
	clientBurst = 1024
)

// client is the transport that [Dialer.Dial] returns.
type client struct {
	// cancel gives up the dial, or hangs up its connection.
	cancel context.CancelFunc
	// dialled is written once, by the goroutine that dials.
	dialled   chan dialResult
	onConnect func(Connection)

	// opening is the result of a dial that Receive has yet to report, because onConnect panicked.
	opening *dialResult

	// former is the connection once it has been hung up, which may still be sending.
	former *conn

	clock         timing.Clock
	conn          *conn
	arena         []byte
	ended, closed bool
}

func (c *client) Receive(now time.Time, events []wire.Event) ([]wire.Event, error) {
	if c.closed {
		return events, net.ErrClosed
	}
	step := c.clock.Step(now)
	if !c.ended && c.conn == nil {
		events = c.awaitDial(now, events)
	}
	if c.conn != nil {
		var open bool
		c.arena = c.arena[:0]
		events, open = c.conn.poll(now, step, events, &c.arena)
		if !open {
			c.hangUp()
		}
	}
	return events, nil
}

func (c *client) awaitDial(now time.Time, events []wire.Event) []wire.Event {
	select {
	case result := <-c.dialled:
		if result.err != nil {
			c.hangUp()
			return append(events, wire.Event{Kind: wire.Disconnected, Conn: clientConn, Err: result.err})
		}
		c.opening = &result
		if c.onConnect != nil {
			c.onConnect(Connection{Protocol: result.protocol})
		}
	default:
	}
	if c.opening == nil {
		return events
	}
	result := c.opening
	c.conn, c.opening = result.conn, nil
	return append(events, c.conn.begin(now, clientConn, &wire.Peer{Address: result.address}))
}

func (c *client) Send(now time.Time, batch []wire.Datagram) {
	for _, d := range batch {
		if d.Conn == clientConn && c.conn != nil {
			c.conn.send(now, d.Data)
		}
	}
}

func (c *client) Disconnect(_ time.Time, conn wire.ConnID) {
	if conn == clientConn {
		c.hangUp()
	}
}

func (c *client) Close() error {
	c.hangUp()
	c.closed = true
	return nil
}

// Linger implements [wire.Lingerer]. A page sends nothing until its script returns, so it must not wait.
func (c *client) Linger() {
	if c.former != nil && runtime.GOOS != "js" {
		c.former.pause(closeWait)
	}
}

func (c *client) hangUp() {
	c.former = cmp.Or(c.conn, c.former)
	c.conn, c.opening, c.ended = nil, nil, true
	c.cancel()
}
