package bunch

import "time"

const (
	// A client whose answer is overdue asks again this often, so that it soon tells a loss from an outage.
	repeatInterval = 100 * time.Millisecond
	// A suspended client sends this often, and a suspended server once in each keepAliveInterval.
	suspendedInterval = 250 * time.Millisecond
)

// Overdue returns for how long an acknowledgement has been due. One is due a round trip after a packet has left, but
// no sooner than a second after the last. Unlike [Link.Silence], it notices at once when only one direction fails.
func (l *Link) Overdue(now time.Duration) time.Duration {
	f := &l.sent.flights
	if f.unansweredSince < 0 {
		return 0
	}
	return max(0, now-max(f.unansweredSince+l.sent.timing.roundTrip, f.answeredAt+keepAliveInterval))
}

// Suspend has the link send next to nothing until a packet comes, for an owner that takes its peer to be away.
func (l *Link) Suspend() { l.isSuspended = true }

// Resume continues the link on a new connection to the same peer. It keeps its sequence numbers and its streams, sends
// again what was on its way, and measures the path's size and rate afresh.
func (l *Link) Resume(now time.Duration) {
	l.mustBeReady()
	s, f := &l.sent, &l.sent.flights
	for sequence := f.oldest; sequence < f.next; sequence++ {
		// The loss of these says nothing of the new path.
		f.at(sequence).inSilence = true
	}
	f.loseUnresolved(l.resolve)
	f.answeredAt, f.unansweredSince = now, -1
	s.timing.restart(f.next)
	s.timing.measured, s.timing.peerStalled = false, false
	s.tolerances.startPause()
	// The new connection may wait in the old one's queue, whose delay must not pass for the route's.
	least := s.congestion.minRoundTrip
	s.congestion.init(now)
	s.congestion.minRoundTrip = least
	l.sent.path.restart()
	if l.closing != nil {
		l.closing.repeatUntil = now + lingerTime
	}
	l.lastSent, l.lastHeard, l.isSuspended = now-keepAliveInterval, now, false
}

// isKeepAliveDue reports whether a packet must leave even if it is empty.
func (l *Link) isKeepAliveDue(now time.Duration) bool {
	idle := now - l.lastSent
	if l.isServer {
		// A client that has yet to speak may be about to resume another link, and would take the packet for that one's.
		return idle >= keepAliveInterval && l.in.packets > 0
	}
	return idle >= keepAliveInterval || idle >= repeatInterval && l.Overdue(now) > l.sent.interval
}

// allowedInSuspension returns how many packets a send of a suspended link may make.
func (l *Link) allowedInSuspension(now time.Duration) int {
	idle := now - l.lastSent
	if idle >= keepAliveInterval || !l.isServer && idle >= suspendedInterval {
		return 1
	}
	return 0
}
