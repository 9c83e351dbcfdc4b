//go:build !js

package web

// Stats counts what a [Listener] has done since it started. A listener logs nothing.
type Stats struct {
	// WebTransports and WebSockets are how many connections are open, and Handshakes how many are under way.
	WebTransports, WebSockets, Handshakes int

	// Foreign counts requests from a page whose origin is not allowed.
	Foreign uint64
	// Malformed counts packets and datagrams of the wrong size or kind.
	Malformed uint64
	// Forged counts packets and tokens that failed authentication.
	Forged uint64
	// Replayed counts packets that had already arrived, and tokens that had already been used.
	Replayed uint64
	// Expired counts tokens that were too old, and Misdirected those for another server.
	Expired, Misdirected uint64
	// Denied counts dials that were answered with "the server is full".
	Denied uint64
	// Abandoned counts handshakes that timed out, or gave way to newer ones.
	Abandoned uint64
	// Throttled counts datagrams past [Config.MaxBurst], and Floods the times that a connection was left unread.
	Throttled, Floods uint64
	// Unsent counts datagrams that were dropped because their connection was too slow to take them.
	Unsent uint64
}

// Stats returns the listener's counts.
func (l *Listener) Stats() Stats {
	c := &l.counts
	s := Stats{
		Foreign: l.foreign.Load(), Denied: l.denied.Load(),
		Malformed: c.malformed.Load(), Forged: c.forged.Load(), Replayed: c.replayed.Load(),
		Expired: c.expired.Load(), Misdirected: c.misdirected.Load(),
		Throttled: c.throttled.Load(), Floods: c.floods.Load(), Unsent: c.unsent.Load(),
	}
	s.Handshakes, s.Abandoned = l.lobby.stats()
	l.mu.Lock()
	defer l.mu.Unlock()
	s.WebTransports, s.WebSockets = l.open[WebTransport], l.open[WebSocket]
	return s
}
