package client

import (
	"time"

	"github.com/cellcast/cellcast/wire"
)

// Until its challenge has come, a connection has no session to resume, and nothing to lose by starting afresh. So one that
// is stuck, as after a change of address, dials again. It still listens on the old transport until the new one connects.

// unansweredHello is how overdue an acknowledgement is when a connection that has said hello counts as stuck.
const unansweredHello = time.Second

// redial is the further dials of a connection that has no challenge yet.
type redial struct {
	// transport is nil unless one is under way.
	transport wire.Transport
	count     int
	// dialledAt is when the connection's last dial began, the first included.
	dialledAt time.Duration
}

func (r *redial) abandon() {
	if r.transport != nil {
		_ = r.transport.Close()
		r.transport = nil
	}
}

// tendRedial is tendOutage for a connection that has no challenge yet.
func (s *session) tendRedial(conn *conn) *wire.CloseError {
	r := &conn.redial
	if conn.lostErr != nil && (conn.phase == dialling || conn.lostErr.Remote) {
		// The dial has failed, or the server has turned the connection away.
		return conn.lostErr
	}
	if conn.isStuck(s.clock.Elapsed) {
		r.abandon()
		*r = redial{transport: s.conns.dialer.Dial(conn.target), count: r.count + 1, dialledAt: s.clock.Elapsed}
	}
	if r.transport == nil {
		return nil
	}
	connected, failure := s.conns.poll(conn, r.transport)
	if failure != nil {
		r.abandon()
		if connected != 0 && !failure.Remote {
			// The dial has worked, and the network has cut this connection too.
			return nil
		}
		return conn.lostErr
	}
	if connected != 0 {
		s.startAfresh(conn, connected)
	}
	return nil
}

// isStuck reports whether it is time for another dial. Each wait is twice the last, in case the path is only slow.
func (conn *conn) isStuck(now time.Duration) bool {
	r := &conn.redial
	waited := (now - max(r.dialledAt, conn.connectedAt)) >> r.count
	switch {
	case conn.phase == dialling:
		// A dial fetches a token, and may try WebTransport before a WebSocket.
		return waited > 2*firstPatience
	case conn.lostErr == nil:
		return waited > firstPatience && conn.link.Overdue(now) > unansweredHello
	case r.transport == nil:
		return waited > leastDialPause
	default:
		return waited > firstPatience
	}
}

// startAfresh puts a connection on the transport of its redial, with a new link.
func (s *session) startAfresh(conn *conn, id wire.ConnID) {
	transport, now := conn.redial.transport, s.clock.Elapsed
	conn.redial.transport = nil
	if conn.phase == dialling {
		conn.connectedAt = now
	} else {
		// A server that was only slow need not keep a place for the old connection.
		conn.link.Abort(wire.ErrLeft, conn.id, &s.conns.outbox)
		s.conns.flush(conn)
	}
	conn.closeTransport()
	conn.transport, conn.id, conn.phase, conn.lostErr = transport, id, greeting, nil
	// The silence goes on, so that a server which takes connections and answers none still times out.
	s.conns.startLink(conn, now-conn.silence(now))
	s.conns.sendHello(conn)
}
