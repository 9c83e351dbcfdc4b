package client

import (
	"cmp"
	"time"

	"github.com/cellcast/cellcast/internal/codec/protocol"
	"github.com/cellcast/cellcast/internal/hooks"
	"github.com/cellcast/cellcast/wire"
)

// A session outlives its transport's connection. When that fails or stops answering, the client dials again while it
// still listens on the old one, and asks the server to move the session, with its link, to the new one.

const (
	// interruptAfter, and two ticks, is how overdue an acknowledgement is when the session counts as interrupted.
	interruptAfter = 300 * time.Millisecond
	// requestInterval separates the repeats of a request.
	requestInterval = 100 * time.Millisecond
	// The least time between two dials doubles from the first of these to the second.
	leastDialPause, mostDialPause = 250 * time.Millisecond, time.Second
	// firstPatience, and some round trips, is how long an attempt has to connect, and at most to be answered. A dial
	// can hang on a network that the machine has left. It doubles when it runs out, in case the dial was only slow.
	// The round trips at most double it, or one hung dial after a spell of lag could use up the whole timeout.
	firstPatience, patienceRoundTrips = 2 * time.Second, 8
	// leastRefusals is how many attempts must be refused to end a session whose old connection is silent but still open.
	leastRefusals = 3
)

// Interruption says that the client has lost touch with its server, or has it again.
type Interruption struct {
	// Err is a [*wire.CloseError]: why the transport's connection ended, or [wire.ErrTimeout] if it stopped answering.
	Err error
	// Duration is how long the interruption has lasted, and so zero when it begins.
	Duration time.Duration
}

// OnInterrupt adds a hook that runs in Receive when the server can no longer be reached. The client keeps its world and
// its players, and tries to resume. Then either the hooks of [Client.OnResume] run, or the connection ends.
func (c *Client) OnInterrupt(hook func(Interruption)) (remove func()) {
	return c.session.onInterrupt.Add(hook)
}

// OnResume adds a hook that runs in Receive when an interruption is over.
func (c *Client) OnResume(hook func(Interruption)) (remove func()) {
	return c.session.onResume.Add(hook)
}

// Interrupted reports whether the client has lost touch with its server, and is trying to resume.
func (c *Client) Interrupted() bool { return c.session.reported != nil }

// resumable is what lets a conn move to another transport.
type resumable struct {
	// key is nil until the server has sent it.
	key *protocol.Key
	// resumeTimeout is how long the server has said that it waits, or zero.
	resumeTimeout time.Duration
	// attempts numbers the dials made to resume.
	attempts uint32
	// lostErr is why its transport has been closed, or nil while that is open.
	lostErr *wire.CloseError
	// outage is nil unless it is interrupted.
	outage *outage
}

// outage is the state of one interruption.
type outage struct {
	err   *wire.CloseError
	began time.Duration
	// attempt is the dial that is under way, or nil. The next starts no sooner than dialAt.
	attempt         *attempt
	dialAt          time.Duration
	pause, patience time.Duration
	// hasAsked is whether any request has been sent, so that the server may have hung up in order to move the session.
	hasAsked bool
	refusals int
}

// attempt is a new connection that the session has yet to move to.
type attempt struct {
	transport wire.Transport
	// id is zero until it has connected.
	id              wire.ConnID
	askAt, deadline time.Duration
}

// lose closes a connection's transport, and keeps its session and any attempt to resume it.
func (conn *conn) lose(err *wire.CloseError) {
	_ = conn.transport.Close()
	conn.lostErr = err
}

// wasHungUpOn reports whether the server has ended the transport's connection, other than to move the session.
func (conn *conn) wasHungUpOn() bool {
	return conn.lostErr != nil && conn.lostErr.Remote && (conn.outage == nil || !conn.outage.hasAsked)
}

func (conn *conn) abandonAttempt() {
	conn.redial.abandon()
	if o := conn.outage; o != nil && o.attempt != nil {
		_ = o.attempt.transport.Close()
		o.attempt = nil
	}
}

// tendOutage begins, continues or ends a connection's interruption. It returns why the session cannot go on, if so.
func (s *session) tendOutage(conn *conn) *wire.CloseError {
	if conn.key == nil && !conn.isLeaving {
		return s.tendRedial(conn)
	}
	conn.redial.abandon()
	if conn.key == nil || conn == s.conns.current && s.conns.released != nil {
		conn.abandonAttempt()
		return conn.lostErr
	}
	isCutOff := conn.lostErr != nil || conn.link.Overdue(s.clock.Elapsed) > interruptAfter+2*conn.tickInterval
	if isCutOff && conn.outage == nil {
		s.beginOutage(conn)
	}
	switch o := conn.outage; {
	case o == nil:
		return nil
	case !isCutOff && (o.attempt == nil || o.attempt.id == 0):
		// The old connection has come back, and no request is on its way that would end it.
		conn.abandonAttempt()
		s.endOutage(conn)
		return nil
	case isCutOff:
		conn.link.Suspend()
	}
	return s.tendAttempt(conn)
}

func (s *session) beginOutage(conn *conn) {
	conn.outage = &outage{
		err: cmp.Or(conn.lostErr, &wire.CloseError{Reason: wire.ErrTimeout}), began: s.clock.Passed,
		pause: leastDialPause, patience: firstPatience + min(patienceRoundTrips*conn.link.Stats().RoundTrip, firstPatience),
	}
	s.reportOutage()
}

func (s *session) endOutage(conn *conn) {
	conn.outage = nil
	s.reportOutage()
}

// reportOutage tells the game if the current connection has become interrupted or is no longer, as after a handoff.
func (s *session) reportOutage() {
	if s.conns.current == nil {
		return
	}
	former, present := s.reported, s.conns.current.outage
	s.reported = present
	switch {
	case former == nil && present != nil:
		hooks.TryEach(&s.panics, &s.onInterrupt, Interruption{Err: present.err})
	case former != nil && present == nil:
		hooks.TryEach(&s.panics, &s.onResume, Interruption{Err: former.err, Duration: s.clock.Passed - former.began})
	}
}

func (s *session) tendAttempt(conn *conn) *wire.CloseError {
	o, now := conn.outage, s.clock.Elapsed
	if o.attempt == nil {
		if now < o.dialAt {
			return nil
		}
		conn.attempts++
		o.dialAt, o.pause = now+o.pause, min(2*o.pause, mostDialPause)
		o.attempt = &attempt{transport: s.conns.dialer.Dial(conn.target), deadline: now + o.patience}
	}
	a := o.attempt
	connected, failure := s.conns.poll(conn, a.transport)
	if connected != 0 {
		// An answer takes one round trip, which the dial has bounded.
		dialTime := now - (a.deadline - o.patience)
		a.id, a.deadline = connected, now+min(o.patience, 2*firstPatience+dialTime)
	}
	switch moved, isAnswered := s.conns.findAnswer(); {
	case moved:
		s.move(conn, failure)
	case isAnswered:
		return s.attemptRefused(conn)
	case failure != nil:
		// A server that has hung up and cannot be dialled is gone.
		isGone := a.id == 0 && conn.wasHungUpOn()
		return conn.attemptFailed(isGone || failure.Reason == wire.ErrRefused)
	case now > a.deadline:
		o.patience *= 2
		return conn.attemptFailed(false)
	case a.id != 0 && now >= a.askAt:
		a.askAt, o.hasAsked = now+requestInterval, true
		a.transport.Send(s.clock.Now, []wire.Datagram{{Conn: a.id, Data: conn.key.Request(conn.attempts)}})
	}
	return nil
}

// findAnswer finds the answer to a request among the packets that have been polled. Data or acknowledgements stand for
// one that was lost, since a server sends none on a connection until that has a session.
func (t *connTable) findAnswer() (moved, isAnswered bool) {
	for _, p := range t.ordered {
		if protocol.IsSessionPacket(p.data) {
			return true, true
		}
		if moved, isAnswered = protocol.ReadResumeAnswer(p.data); isAnswered {
			break
		}
	}
	return moved, isAnswered
}

func isResumeAnswer(datagram []byte) bool {
	_, isAnswer := protocol.ReadResumeAnswer(datagram)
	return isAnswer
}

// attemptRefused handles a server's answer that it has no such session. That carries no proof, and may be another server's,
// so it takes from an open connection only the wait that the server has added to the client's own Timeout.
func (s *session) attemptRefused(conn *conn) *wire.CloseError {
	o := conn.outage
	o.refusals++
	if o.refusals >= leastRefusals && conn.silence(s.clock.Elapsed) > s.config.Timeout {
		return cmp.Or(conn.attemptFailed(true), o.err)
	}
	return conn.attemptFailed(true)
}

// attemptFailed ends the session after a refusal, unless the old connection may yet come back.
func (conn *conn) attemptFailed(isRefusal bool) *wire.CloseError {
	conn.abandonAttempt()
	if isRefusal {
		return conn.lostErr
	}
	return nil
}

// move puts a connection on the transport of its attempt, and reads what has come by that. If that transport has
// already failed, the next Receive begins another interruption.
func (s *session) move(conn *conn, failure *wire.CloseError) {
	a := conn.outage.attempt
	conn.outage.attempt = nil
	conn.closeTransport()
	conn.transport, conn.id, conn.lostErr = a.transport, a.id, nil
	conn.link.Resume(s.clock.Elapsed)
	s.endOutage(conn)
	s.receivePackets(conn, failure)
}

func (conn *conn) handleResumeTimeout(r *wire.BitReader) bool {
	conn.resumeTimeout = time.Duration(r.ReadUint(uint64(protocol.MaxTimeout.Milliseconds()))) * time.Millisecond
	return protocol.Whole(r)
}
