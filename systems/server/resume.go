package server

import (
	"io"
	"slices"
	"time"

	"github.com/cellcast/cellcast/internal/codec/protocol"
	"github.com/cellcast/cellcast/internal/hooks"
	"github.com/cellcast/cellcast/wire"
)

// A session outlives its transport's connection. Its client dials again and proves that it has the session's key, and
// the conn, with its link, its view and its players, then moves to the new connection.

// interruptAfter is the silence that interrupts a session. It spares an idle client that loses a keep-alive.
const interruptAfter = 2500 * time.Millisecond

// resumable is what lets a conn move to another of a transport's connections.
type resumable struct {
	// key is nil until the client has been sent it.
	key *protocol.Key
	// attempt is the number of the request by which it last moved.
	attempt uint32
	// lostErr is why its transport's connection has ended, or nil while it has one.
	lostErr *wire.CloseError
}

// OnInterrupt adds a hook that runs in Receive when a player's connection has failed, or has been silent for 2.5 s. The
// player stays in play until it resumes, or leaves after [Config.ResumeTimeout]. The hook may kick it.
func (s *Server) OnInterrupt(hook func(*Player)) (remove func()) {
	return s.receiver.onInterrupt.Add(hook)
}

// OnResume adds a hook that runs in Receive when an interrupted player is back, before any of its calls.
func (s *Server) OnResume(hook func(*Player)) (remove func()) { return s.receiver.onResume.Add(hook) }

// Interrupted reports whether the player is in play, and the server is waiting for its client to come back.
func (p *Player) Interrupted() bool { return p.state == inPlay && p.isInterrupted }

// openSession gives a connection its key.
func (t *connTable) openSession(c *conn) error {
	key := new(protocol.Key)
	if _, err := io.ReadFull(t.config.Random, key[:]); err != nil {
		return err
	}
	c.key, t.bySession[key.Session()] = key, c
	return nil
}

// announceResumeTimeout tells a client to wait as long as the server will, if the game has said how long that is.
func (t *connTable) announceResumeTimeout(c *conn) {
	if t.config.ResumeTimeout != t.config.Timeout {
		w := protocol.ResumeTimeout.Start(&t.writer)
		w.WriteUint(uint64(t.config.ResumeTimeout.Milliseconds()))
		c.send(w)
	}
}

func (t *connTable) closeSession(c *conn) {
	if c.key != nil && t.bySession[c.key.Session()] == c {
		delete(t.bySession, c.key.Session())
	}
}

// isNewlySilent reports whether a connection should now be interrupted. It runs on workers.
func (t *connTable) isNewlySilent(c *conn) bool {
	return c.link.Silence(t.clock.Elapsed) > interruptAfter && c.phase == playing && !c.isLoading && !c.isInterrupted
}

// move gives a session the transport's connection that a newcomer came by, and ends the session's old one.
func (t *connTable) move(c, newcomer *conn) {
	t.disconnect(c)
	if e := newcomer.endpoint; e != c.endpoint {
		c.endpoint.conns = slices.DeleteFunc(c.endpoint.conns, func(other *conn) bool { return other == c })
		c.endpoint, e.conns = e, append(e.conns, c)
	}
	c.id, newcomer.id = newcomer.id, noConnection
	c.endpoint.byID.Set(c.id, c.index)
	c.peer.Address, c.lostErr = newcomer.peer.Address, nil
	c.link.Resume(t.clock.Elapsed)
}

// isOwedReason reports whether the game has ended the session, whose client may then still resume in order to hear of it.
func (c *conn) isOwedReason() bool {
	if c.key == nil || c.closeReason == nil {
		return false
	}
	reason := c.closeReason.Reason
	return reason == wire.ErrKicked || reason == wire.ErrRefused || reason == wire.ErrTravel || reason == wire.ErrShutdown
}

// countAbsence adds up the time for which a client in play has been away while it loads, to at most ResumeTimeout.
func (t *connTable) countAbsence(c *conn) {
	now := t.clock.Elapsed
	if c.phase == playing && (c.isInterrupted || c.link.Silence(now) > interruptAfter) {
		c.absence = min(c.absence+now-c.absenceAt, t.config.ResumeTimeout)
	}
	c.absenceAt = now
}

// lost handles the end of a transport's connection. A client that means to leave says so on its link, or has its transport say so.
func (r *receiver) lost(c *conn, err *wire.CloseError) {
	c.stragglersDue = 0
	// A client answers the reason for a close by hanging up.
	hasHadReason := err.Remote && c.link.GivesReason()
	mayResume := c.key != nil && c.isListening() || c.isOwedReason() && !hasHadReason
	if !mayResume || err.Reason == wire.ErrLeft || c.hangUpReason != nil {
		r.hungUp(c, err)
		return
	}
	r.conns.disconnect(c)
	c.lostErr = err
	r.interrupt(c)
}

func (r *receiver) interrupt(c *conn) {
	c.link.Suspend()
	c.isInterrupted = true
	for p := range c.players {
		if !p.isInterrupted && c.isListening() {
			p.isInterrupted = true
			hooks.TryEach(&r.panics, &r.onInterrupt, p)
		}
	}
}

func (r *receiver) endInterruption(c *conn) {
	c.isInterrupted = false
	for p := range c.players {
		if p.isInterrupted && c.isListening() {
			p.isInterrupted = false
			hooks.TryEach(&r.panics, &r.onResume, p)
		}
	}
}

// handleResume answers a request, which a client repeats until it has the answer.
func (r *receiver) handleResume(from *conn, request protocol.ResumeRequest) {
	c := r.conns.bySession[request.Session()]
	isGenuine := c != nil && c.peer.UserID == from.peer.UserID && c.key.Signed(request)
	switch {
	case isGenuine && c == from && request.Attempt() == c.attempt:
		r.answerResume(c, true)
		if c.link.Silence(r.clock.Elapsed) > interruptAfter/2 {
			// The client is there, and silent only because no answer has reached it.
			c.link.Resume(r.clock.Elapsed)
			r.endInterruption(c)
		}
	case from.link.Stats().PacketsReceived > 0 || from.key != nil:
		r.stats.BadPackets++
	case isGenuine && request.Attempt() > c.attempt && c.hangUpReason == nil:
		// The client may notice before the server does. The game hears of the interruption all the same.
		r.interrupt(c)
		c.attempt = request.Attempt()
		r.conns.move(c, from)
		r.players.drop(from, nil)
		r.answerResume(c, true)
		r.stats.Resumes++
		r.endInterruption(c)
	default:
		r.stats.RefusedResumes++
		r.answerResume(from, false)
		r.players.drop(from, nil)
	}
}

func (r *receiver) answerResume(c *conn, moved bool) {
	c.endpoint.transport.Send(r.clock.Now, []wire.Datagram{{Conn: c.id, Data: protocol.ResumeAnswer(moved)}})
}
