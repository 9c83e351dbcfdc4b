package bunch

import "time"

const (
	maxFlights = 1024
	// A ring starts with room for usualFlights. A loss keeps packets in it for longer, so the first makes room for
	// lossyFlights. Otherwise a server's rings would go on growing one by one, as each met its longest run of losses.
	usualFlights, lossyFlights = 8, 16
	// After this long without an acknowledgement the peer gets one packet a send, until it answers.
	silenceLimit = time.Second
	// A missing packet counts as dropped, and not as overtaken, once one sent this much later has come.
	reorderWindow = 90 * time.Millisecond
)

// sentPackets follows each packet until its outcome is known, and learns from that the round trip, the loss and the
// rate that the path can take.
type sentPackets struct {
	flights    flights
	timing     timing
	congestion congestion
	tolerances tolerances
	path       path
	interval   time.Duration
	// loss is the recent share of packets that the peer reported as lost, and lost their number.
	loss     float64
	lost     uint64
	isServer bool
}

// resolver is told, once for each packet, that it was delivered or that what it carried must be sent again.
type resolver func(sequence uint64, c *carried, delivered bool)

func (s *sentPackets) init(now time.Duration, isServer bool) {
	s.isServer = isServer
	s.flights = flights{ring: make([]flight, usualFlights), oldest: 1, unresolved: 1, next: 1, unansweredSince: -1, answeredAt: now}
	s.timing.frameEndedAt = now
	s.congestion.init(now)
	s.tolerances.init()
}

// beginSend gives up on overdue packets and updates the rate. It returns the time since the last send.
func (s *sentPackets) beginSend(now time.Duration, resolve resolver) (frame time.Duration) {
	frame = now - s.timing.frameEndedAt
	s.timing.frameEndedAt = now
	if s.isStall(frame) {
		s.timing.restart(s.flights.next)
	}
	f, timeout := &s.flights, s.timing.lossTimeout(s.interval)
	for f.unresolved < f.next && now-f.at(f.unresolved).sentAt > timeout {
		f.resolve(f.unresolved, false, resolve)
		f.skipResolved()
		s.tolerances.startPause()
	}
	if s.lost > 0 && len(f.ring) < lossyFlights {
		f.resize(lossyFlights)
	}
	if s.congestion.round.isOver() {
		s.congestion.endRound(now, s.interval)
	}
	return frame
}

// flight is a packet whose outcome may still change.
type flight struct {
	sentAt  time.Duration
	carried carried
	tick    uint32
	// send has the low bits of the number of the call to Send that made it.
	send, size uint16
	// resolved is whether the streams and the state have been told that it was delivered, or to send it again.
	resolved bool
	outcome  outcome
	// endsBurst marks the last large packet of a send of several.
	endsBurst bool
	// inSilence is whether it was sent to a peer that had stopped answering.
	inSilence bool
	// tolerance is that of its dependency.
	tolerance uint8
}

// flights is a ring of the packets from oldest up to next. A packet that has timed out stays in it, because only an
// acknowledgement can tell a loss from a long queue or a peer that has stalled.
type flights struct {
	ring []flight
	// Every packet before unresolved is resolved.
	oldest, unresolved, next uint64
	// answered is the newest that the peer has acknowledged.
	answered uint64
	// unansweredSince is when the first packet since the last acknowledgement left, or -1.
	unansweredSince time.Duration
	// answeredAt is when that acknowledgement came.
	answeredAt time.Duration
	// answeredTick is the low bits of the tick of a packet that the peer has had, if hasAnsweredTick.
	answeredTick    uint32
	hasAnsweredTick bool
	sends           uint16
}

func (f *flights) at(sequence uint64) *flight { return &f.ring[sequence&uint64(len(f.ring)-1)] }

func (f *flights) full() bool { return f.next-f.unresolved >= maxFlights }

func (f *flights) silent(now, roundTrip time.Duration) bool {
	return f.unansweredSince >= 0 && now-f.unansweredSince > silenceLimit+roundTrip || f.next-f.answered > 4*maxFlights
}

// allowedInSilence spaces packets so that sequence numbers cannot go half way round unanswered, after which the peer
// would take new ones for old.
func (f *flights) allowedInSilence(sinceLastSent time.Duration) int {
	const briskPackets, briskGap, mostPackets = 1 << 13, 30 * time.Millisecond, 1<<15 - 2*ackWindow
	unanswered := f.next - f.answered
	if unanswered < briskPackets && sinceLastSent >= briskGap || unanswered < mostPackets && sinceLastSent >= keepAliveInterval {
		return 1
	}
	return 0
}

func (f *flights) add(sent flight) {
	switch count := int(f.next - f.oldest); count {
	case maxFlights:
		// The ring is not full of unresolved packets, so its oldest is resolved.
		f.oldest++
	case len(f.ring):
		f.resize(2 * count)
	}
	if f.unansweredSince < 0 {
		f.unansweredSince = sent.sentAt
	}
	*f.at(f.next) = sent
	f.next++
}

// resize takes a power of two, and leaves pointers into the ring stale.
func (f *flights) resize(size int) {
	old := *f
	f.ring = make([]flight, size)
	for sequence := f.oldest; sequence < f.next; sequence++ {
		*f.at(sequence) = *old.at(sequence)
	}
}

func (f *flights) resolve(sequence uint64, delivered bool, tell resolver) {
	sent := f.at(sequence)
	sent.resolved = true
	tell(sequence, &sent.carried, delivered)
}

// markBurst marks the end of a send of several packets, which tells a full queue's drops from chance.
func (f *flights) markBurst(packets, packetSize int) {
	last := f.at(f.next - 1)
	if packets > 2 && int(last.size) < packetSize/2 {
		// A queue that counts bytes may still have room for a small packet.
		last = f.at(f.next - 2)
	}
	last.endsBurst = true
}

// loseUnresolved has everything that is still on its way sent again.
func (f *flights) loseUnresolved(tell resolver) {
	for ; f.unresolved < f.next; f.unresolved++ {
		if !f.at(f.unresolved).resolved {
			f.resolve(f.unresolved, false, tell)
		}
	}
}

func (f *flights) skipResolved() {
	for f.unresolved < f.next && f.at(f.unresolved).resolved {
		f.unresolved++
	}
}

// applyAcks takes in what a peer's acknowledgements say of each packet, oldest first.
func (s *sentPackets) applyAcks(now time.Duration, acks *acks, resolve resolver) {
	f := &s.flights
	if acks.stalled {
		s.timing.restart(f.next)
	}
	isNews := acks.newest > f.answered
	if isNews {
		f.answered, f.answeredAt, f.unansweredSince = acks.newest, now, -1
		s.timing.peerStalled = acks.stalled
	}
	if acks.newest < f.oldest {
		return
	}
	newest := f.at(acks.newest)
	if isNews {
		f.answeredTick, f.hasAnsweredTick = newest.tick, true
		s.timeAck(now, acks)
		s.congestion.round.end = moment{now, newest.sentAt}
	}
	for sequence := f.oldest; sequence <= acks.newest; sequence++ {
		sent := f.at(sequence)
		if sent.outcome > missing {
			continue
		}
		// Packets of one send may come in any order, but state from an earlier one is refused.
		reported := acks.outcome(sequence)
		if reported > missing || sent.send != newest.send {
			s.report(sequence, reported, resolve)
		}
	}
	f.skipResolved()
	for ; f.oldest < f.unresolved; f.oldest++ {
		sent := f.at(f.oldest)
		if sent.outcome <= missing && newest.sentAt-sent.sentAt < reorderWindow {
			break
		}
		s.congestion.retire(sent)
	}
}

// report acts on the peer's word about a packet that had not come before.
func (s *sentPackets) report(sequence uint64, reported outcome, resolve resolver) {
	sent := s.flights.at(sequence)
	// What a stalled peer had no room to keep, the network did not lose.
	excused := sent.inSilence && sequence < s.timing.timedFrom
	if sent.outcome == unreported && reported != unreported && !excused {
		// State that was refused for the lack of other packets is no further loss.
		s.countOutcome(reported == missing || reported == refused && sent.tolerance == independent)
		s.tolerances.noteOutcome(sent, reported)
	}
	if reported > missing {
		s.congestion.round.arrived += int32(sent.size)
		s.path.noteArrived(sent)
	}
	sent.outcome = max(sent.outcome, reported)
	if !sent.resolved {
		s.flights.resolve(sequence, reported == accepted, resolve)
	}
}

func (s *sentPackets) countOutcome(lost bool) {
	const smoothing = 1.0 / 64
	s.loss -= float64(s.loss * smoothing)
	if lost {
		s.loss += smoothing
		s.lost++
	}
}
