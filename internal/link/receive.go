package link

import (
	"time"

	"github.com/cellcast/cellcast/wire"
)

// Packet is what one received packet gives its reader. It can be reused, and is valid until the next receive.
type Packet struct {
	// Closed is set if the peer closed the connection.
	Closed *wire.CloseError
	Tick   wire.Tick
	// State is empty if there is none, or if newer state has already come.
	State      []byte
	Unreliable [][]byte
	// Reliable is whether a stream has gained bytes.
	Reliable bool

	bunches []bunch
}

type bunch struct {
	kind         uint8
	group        uint8
	offset       uint64
	index, count int
	data         []byte
}

// Receive takes in one datagram. If that is malformed, it changes nothing and returns false.
// Reliable messages that it completes come from [Link.NextMessage].
func (l *Link) Receive(now time.Duration, datagram []byte, p *Packet) bool {
	p.Closed, p.State, p.Unreliable, p.bunches = nil, nil, p.Unreliable[:0], p.bunches[:0]
	p.Reliable = false
	var r wire.BitReader
	var acks acks
	var sequence uint64
	var state []byte
	r.Reset(datagram)
	packetType := r.ReadBits(typeBits)
	switch packetType {
	case packetClose:
		p.Closed = readClose(&r)
	case packetAcks:
		acks.read(&r, l.flights.next-1)
	case packetData:
		acks.read(&r, l.flights.next-1)
		sequence = expand(r.ReadBits(sequenceBits), l.inbox.newest, sequenceBits)
		if !l.config.IsServer {
			p.Tick = l.ExpandTick(r.ReadBits(TickBits))
		}
		l.readBunches(&r, p)
		state = datagram[len(datagram)-r.Remaining()/8:]
	default:
		r.Fail()
	}
	mayHaveState := packetType == packetData && !l.config.IsServer
	if r.Err() != nil || len(datagram) > wire.MaxDatagram || r.Remaining() >= 8 && !mayHaveState {
		p.Closed = nil
		return false
	}

	l.LastHeard = now
	l.Stats.PacketsReceived++
	l.Stats.BytesReceived += uint64(len(datagram))
	l.applyAcks(now, &acks)
	if packetType != packetData || !l.inbox.isNew(sequence) {
		return true
	}
	current := p.Tick >= l.NewestTick
	if current {
		l.NewestTick, p.State = p.Tick, state
	}
	l.inbox.record(sequence, current || len(state) == 0)
	l.storeBunches(sequence, p)
	return true
}

func (l *Link) readBunches(r *wire.BitReader, p *Packet) {
	for r.ReadBool() {
		b := bunch{kind: uint8(r.ReadBits(kindBits))}
		valid := true
		switch b.kind {
		case bunchUnreliable:
			b.data = r.ReadBytes(fragmentSize)
		case bunchFragment:
			b.group = uint8(r.ReadBits(groupBits))
			b.index, b.count = int(r.ReadBits(fragmentBits)), int(r.ReadBits(fragmentBits))+1
			b.data = r.ReadBytes(fragmentSize)
			valid = b.count > 1 && b.count <= maxFragments && b.index < b.count &&
				(len(b.data) == fragmentSize || b.index == b.count-1)
		default:
			receiver := &l.receiving[b.kind]
			b.offset = expand(r.ReadBits(offsetBits), receiver.complete, offsetBits)
			b.data = r.ReadBytes(wire.MaxDatagram)
			valid = receiver.fits(span{b.offset, b.offset + uint64(len(b.data))}) &&
				(Stream(b.kind) == Messages || !l.config.IsServer)
		}
		if !valid || len(b.data) == 0 {
			r.Fail()
			return
		}
		p.bunches = append(p.bunches, b)
	}
}

func (l *Link) storeBunches(sequence uint64, p *Packet) {
	for i := range p.bunches {
		switch b := &p.bunches[i]; b.kind {
		case bunchUnreliable:
			p.Unreliable = append(p.Unreliable, b.data)
		case bunchFragment:
			if whole := l.fragments.add(sequence, b); whole != nil {
				p.Unreliable = append(p.Unreliable, whole)
			}
		default:
			receiver := &l.receiving[b.kind]
			if int(receiver.complete-receiver.read) > l.config.Backlog {
				l.overflowed = true
				return
			}
			receiver.store(b.offset, b.data)
			p.Reliable = true
		}
	}
}

// NextMessage returns the stream's next message, or nil. It is valid until the next receive.
// A stream that is not well formed cannot go on.
func (l *Link) NextMessage(stream Stream) (message []byte, wellFormed bool) {
	return l.receiving[stream].next()
}

// Order returns a key that sorts the datagrams of one batch as they were sent. A close sorts last.
func (l *Link) Order(datagram []byte) uint64 {
	var r wire.BitReader
	var acks acks
	r.Reset(datagram)
	switch r.ReadBits(typeBits) {
	case packetData:
		acks.read(&r, l.flights.next-1)
		return expand(r.ReadBits(sequenceBits), l.inbox.newest, sequenceBits)
	case packetClose:
		return ^uint64(0)
	default:
		return 0
	}
}
