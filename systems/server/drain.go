package server

import (
	"cmp"
	"slices"
	"time"

	"github.com/cellcast/cellcast/wire"
)

const defaultDrainTimeout = 10 * time.Second

// DrainConfig tunes [Server.Drain]. The zero value ends the game now, and takes at most 10 s.
type DrainConfig struct {
	_ [0]func()
	// Message tells the players why, as the Message of their [wire.CloseError]. It is cut to 1,000 bytes.
	Message string
	// Grace is how long those who are in play may play on. Zero means no longer.
	Grace time.Duration
	// Timeout is the most that the drain takes after that. Zero means 10 s.
	Timeout time.Duration
}

// drain empties a server that is about to close.
type drain struct {
	*core
	conns   *connTable
	players *roster
	calls   *callQueue

	hasStarted bool
	message    string
	// These are times of loop.Clock.Passed, since whatever will kill the process counts its stalls too.
	// Connections close from graceEnd if they have nothing under way, and at waitEnd if they have.
	graceEnd, waitEnd, end time.Duration
	// remaining lists the connections that had begun to log in, until they are gone.
	remaining []*conn
}

// Drain starts to empty the server. From now on every login is refused with [wire.ErrShutdown] and the message.
// After the grace each player gets the same, behind the reliable calls already made to it, and its leave hooks run.
// A connection with an unanswered request, unread calls or an open handoff is given half the timeout to finish those.
//
// Keep ticking until [Server.Drained], and then call [Server.Close]. Drain may be called from a hook. A second call
// replaces the message and the times of the first. It panics if a time is negative.
func (s *Server) Drain(config DrainConfig) {
	if config.Grace < 0 || config.Timeout < 0 {
		panic("cellcast: a drain's Grace or Timeout is negative; use zero for the default")
	}
	// This is as good as for ever, and keeps the sums from overflowing.
	const longest = 365 * 24 * time.Hour
	d, timeout := s.drain, min(cmp.Or(config.Timeout, defaultDrainTimeout), longest)
	d.message, d.graceEnd = config.Message, s.clock.Passed+min(config.Grace, longest)
	d.waitEnd, d.end = d.graceEnd+timeout/2, d.graceEnd+timeout
	if !d.hasStarted {
		d.hasStarted = true
		d.remaining = slices.DeleteFunc(slices.Collect(s.conns.all), func(c *conn) bool { return c.phase == awaitingHello })
	}
	d.refuseLogins()
}

// Draining reports whether [Server.Drain] has been called.
func (s *Server) Draining() bool { return s.drain.hasStarted }

// Drained reports whether a drain is over: every client has hung up, the time has run out, or the server is closed.
func (s *Server) Drained() bool {
	d := s.drain
	return d.hasStarted && (len(d.remaining) == 0 || s.clock.Passed >= d.end || s.lifecycle.IsClosed())
}

// advance runs in Receive, after the packets have been read and before any login goes further.
func (d *drain) advance() {
	if !d.hasStarted {
		return
	}
	d.refuseLogins()
	d.remaining = slices.DeleteFunc(d.remaining, func(c *conn) bool { return c.phase == dropped })
	if d.clock.Passed < d.graceEnd {
		return
	}
	for _, c := range d.remaining {
		isBusy := len(d.calls.requests.open[c]) > 0 || c.hasUnread || c.isHandingOff
		if !isBusy || d.clock.Passed >= d.waitEnd {
			d.conns.scheduleClose(c, wire.ErrShutdown, d.message)
		}
	}
}

// refuseLogins leaves alone a connection that has yet to say hello, since it may be that of a player who is resuming.
func (d *drain) refuseLogins() {
	for _, c := range d.conns.waiting {
		if c.phase == awaitingLogin {
			d.conns.scheduleClose(c, wire.ErrShutdown, d.message)
		}
		for _, p := range c.seats {
			if p != nil && p.state < inPlay {
				d.players.remove(p, wire.ErrShutdown, d.message)
			}
		}
	}
}
