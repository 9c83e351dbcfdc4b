package bunch

import (
	"cmp"
	"math"
	"time"

	"github.com/cellcast/cellcast/wire"
)

const (
	// MaxMessage is the size of the largest message, in bytes.
	MaxMessage = 65 << 10
	// DefaultBacklog is what a zero [Config.MaxBacklog] means.
	DefaultBacklog = 1 << 20

	defaultInterval = time.Second / 30
)

// A packet, in bits from the lowest:
//
//	type:2   0 = a probe (see path.go), 1 = acknowledgements alone, 2 = data, 3 = close
//	close:   reason:7, abrupt:1, message:bytes
//	acks:    any:1, newest:16, prompt:1, if prompt clock:12 (from a client only) and otherwise stalled:1,
//	         count:uint, all:1, and unless all, for newest and each of the count before it, accepted:1 and unless accepted refused:1
//	data:    sequence:16, from a server only a tick and a dependency, then bunches
//	tick:    short:1, and the tick's low 6 bits if so, and otherwise its low 24
//	dependency: any:1, and if so tolerance:2, skip:uint and count-tolerance-2:uint
//	bunch:   1, kind:2, then for a stream offset:24, for a fragment group:8 index:6 count-1:6; then data:bytes
//	         a stream's bunch with no data reports that the stream in the other direction has been read up to offset
//	end:     0, padding to a byte; the rest of the packet is state
const typeBits, sequenceBits, tickBits, kindBits, offsetBits = 2, 16, 24, 2, 24

const (
	packetProbe = iota
	packetAcks
	packetData
	packetClose
)

// State fills the rest of a server's packets. The link never repeats state: it says once of each packet whether the
// client took it, so that the game can send newer values instead. The methods run inside [Link.Send] and [Link.Receive],
// and may queue messages. The interface will never gain a method.
type State interface {
	// Waiting reports whether there is state to send. While there is, a send makes up to 64 packets, as its rate allows.
	Waiting() bool
	// Pack writes to the start of buffer for the packet with a sequence number, and returns how many bytes it wrote.
	// Room is the bytes that the rate allows, and may be negative: exceed it only with one item that could never be sent
	// otherwise. Limit is the bytes that fit the packet, and must be kept. The buffer has 8 bytes to spare past that.
	Pack(buffer []byte, room, limit int, sequence uint64) int
	// Delivered says that the client has taken a packet, which may be one that had no state.
	Delivered(sequence uint64)
	// Lost says that the client has not taken a packet, or has not said so in time.
	Lost(sequence uint64)
}

// Config sets up a link.
type Config struct {
	// IsServer must be set at exactly one end. Only that end sends ticks, state and [Bulk] messages.
	IsServer bool
	// Interval is the usual time between calls of [Link.Send]. Zero means a thirtieth of a second.
	Interval time.Duration
	// MaxBacklog is the most bytes that may wait on each stream. Zero means 1 MiB.
	MaxBacklog int
	// State fills a server's packets. It may be nil.
	State State
}

// Link is one end of a connection. Its times are durations since any fixed moment, and must not go backwards.
// One goroutine may use it at a time.
type Link struct {
	// Every tick reads all of these fields, so what is seldom read belongs behind a pointer.
	state    State
	received receivedPackets
	sent     sentPackets
	budget   budget
	messages messages
	closing  *closing
	// ticks has, at a client, the low bits of the tick of each recent packet that came.
	ticks *[ackWindow]uint32

	lastSent, lastHeard time.Duration
	newestTick          wire.Tick
	out, in             traffic
	isServer            bool
	refusesState        bool
	isSuspended         bool
}

type traffic struct{ packets, bytes uint64 }

func (t *traffic) count(packet []byte) {
	t.packets++
	t.bytes += uint64(len(packet))
}

// Init makes the link ready for a new connection. It panics if the config has a negative value, or gives a client state.
func (l *Link) Init(now time.Duration, config Config) {
	if config.MaxBacklog < 0 || config.State != nil && !config.IsServer {
		panic("cellcast: a link's MaxBacklog must not be negative, and only a server has State; correct the Config")
	}
	*l = Link{isServer: config.IsServer, state: config.State, lastSent: now, lastHeard: now}
	l.sent.init(now, config.IsServer)
	if !config.IsServer {
		l.ticks = new([ackWindow]uint32)
	}
	l.sent.path.size = wire.MaxDatagram
	l.budget.credit = math.Inf(1)
	l.messages.init(config.IsServer, cmp.Or(config.MaxBacklog, DefaultBacklog))
	l.SetInterval(cmp.Or(config.Interval, defaultInterval))
}

func (l *Link) mustBeReady() {
	if l.messages.queues == nil {
		panic("cellcast: the link is not ready; call Init first")
	}
}

// SetInterval changes [Config.Interval]. It panics unless the interval is positive.
func (l *Link) SetInterval(interval time.Duration) {
	if interval <= 0 {
		panic("cellcast: a link's interval must be positive; pass the time between its sends")
	}
	l.sent.interval = interval
}

// Silence returns how long the peer has given no sign of life, by which the owner decides on a timeout. An idle peer
// sends a packet a second. One that sends but acknowledges nothing counts as silent after 5 s.
func (l *Link) Silence(now time.Duration) time.Duration { return now - l.lastHeard }

// Stats returns the link's gauges and counters. Its backlog is that of [Messages].
func (l *Link) Stats() wire.LinkStats {
	return wire.LinkStats{
		RoundTrip: l.sent.timing.roundTrip, Loss: l.sent.loss, PacketsLost: l.sent.lost,
		Backlog: l.Backlog(Messages), UnreliableDropped: l.messages.dropped, ByteRate: int(l.budget.limit(l.sent.congestion.rate)),
		PacketSize: l.PacketSize(), PacketsSent: l.out.packets, BytesSent: l.out.bytes, PacketsReceived: l.in.packets, BytesReceived: l.in.bytes,
	}
}

// NewestTick returns the newest tick that a client has had from its server.
func (l *Link) NewestTick() wire.Tick { return l.newestTick }

// SyncTick gives a client a recent tick of its server's, which the game sends in a message. Packets hold at most a tick's
// low 24 bits, so a client that connects after that many ticks needs this to learn the rest.
func (l *Link) SyncTick(recent wire.Tick) {
	l.newestTick = wire.Tick(expand(uint64(l.newestTick), uint64(recent), tickBits))
}

// SetTick makes a tick the newest that a client has had, even if it is earlier than the last. It is for a replay's seek.
func (l *Link) SetTick(tick wire.Tick) { l.newestTick = tick }

// RefuseState sets whether a client drops the state that comes. The server learns that those packets were lost.
func (l *Link) RefuseState(refuse bool) { l.refusesState = refuse }

// expand returns the number nearest to reference that has the given low bits, and is not negative.
func expand(low, reference uint64, width int) uint64 {
	distance := signExtend(low-reference, width)
	if int64(reference)+distance < 0 {
		return low & (1<<width - 1)
	}
	return reference + uint64(distance)
}

// signExtend reads the low bits of a value as a signed number.
func signExtend(value uint64, width int) int64 { return int64(value) << (64 - width) >> (64 - width) }
