package bunch

import (
	"math"
	"time"

	"github.com/cellcast/cellcast/wire"
)

// Packet is what one received packet gives its reader. It can be reused, and is valid until the next receive.
type Packet struct {
	// Closed is set if the peer closed the connection.
	Closed *wire.CloseError
	// IsAbrupt is set with Closed if that may have overtaken the peer's last messages. See [StragglerWait].
	IsAbrupt bool
	// Tick is the server's, in a packet that has state or messages from it.
	Tick wire.Tick
	// State is empty if there is none, if newer state has already come, or if it depends on packets that have not.
	State []byte
	// Refused is whether the packet had state that is not in State. The server repairs that as it does a loss.
	Refused bool
	// Unreliable has the unreliable messages that the packet completes.
	Unreliable [][]byte
	// Reliable is whether a stream has gained bytes.
	Reliable bool

	bunches []bunch
}

// HasBunches reports whether the packet had anything of the messages, even if that completed none.
func (p *Packet) HasBunches() bool { return len(p.bunches) > 0 }

// Receive takes in one datagram. If that is malformed, it changes nothing and returns false.
// Reliable messages that it completes come from [Link.NextMessage].
func (l *Link) Receive(now time.Duration, datagram []byte, p *Packet) bool {
	l.mustBeReady()
	*p = Packet{Unreliable: p.Unreliable[:0], bunches: p.bunches[:0]}
	var r wire.BitReader
	var acks acks
	var sequence uint64
	var state []byte
	var needs dependency
	hasTick := true
	r.Reset(datagram)
	packetType := r.ReadBits(typeBits)
	switch packetType {
	case packetProbe:
		return l.receiveProbe(datagram)
	case packetClose:
		p.Closed, p.IsAbrupt = readClose(&r)
	case packetAcks:
		l.sent.readAcks(&r, &acks)
	case packetData:
		l.sent.readAcks(&r, &acks)
		sequence = expand(r.ReadBits(sequenceBits), l.received.newest, sequenceBits)
		if !l.isServer {
			p.Tick, hasTick = l.readTick(&r, sequence)
			needs = readDependency(&r)
		}
		l.messages.readBunches(&r, p)
		state = datagram[len(datagram)-r.Remaining()/8:]
	}
	mayHaveState := packetType == packetData && !l.isServer
	if r.Err() != nil || len(datagram) > wire.MaxDatagram || r.Remaining() >= 8 && !mayHaveState {
		p.Closed = nil
		return false
	}

	l.in.count(datagram)
	l.sent.applyAcks(now, &acks, l.resolve)
	l.hear(now)
	l.isSuspended = false
	if packetType != packetData || !l.received.isNew(sequence) || !hasTick {
		return true
	}
	// Until SyncTick, a late packet from just before the low bits wrapped reads as far ahead.
	current := p.Tick == l.newestTick || p.Tick > l.newestTick && sequence > l.received.newest
	if current {
		l.newestTick = p.Tick
	}
	if current && !l.refusesState && l.received.satisfies(sequence, needs) {
		p.State = state
	}
	if !l.isServer {
		l.ticks[sequence%ackWindow] = uint32(p.Tick)
	}
	p.Refused = len(p.State) != len(state)
	l.received.record(sequence, !p.Refused)
	l.messages.storeBunches(sequence, p)
	return true
}

// hear notes a sign of life. A peer that talks and acknowledges nothing gives none, since it keeps this end from
// freeing anything. The grace lets a link that is coming out of an outage be heard at once.
func (l *Link) hear(now time.Duration) {
	const grace = 5 * time.Second
	if since := l.sent.flights.unansweredSince; since >= 0 {
		now = min(now, since+grace)
	}
	l.lastHeard = max(l.lastHeard, now)
}

// Order returns a key that sorts the datagrams of one batch as they were sent. A close sorts last.
// A client that receives them in that order never has state refused as stale for jitter within a batch.
func (l *Link) Order(datagram []byte) uint64 {
	var r wire.BitReader
	var acks acks
	r.Reset(datagram)
	switch r.ReadBits(typeBits) {
	case packetData:
		l.sent.readAcks(&r, &acks)
		return expand(r.ReadBits(sequenceBits), l.received.newest, sequenceBits)
	case packetClose:
		return math.MaxUint64
	default:
		return 0
	}
}
