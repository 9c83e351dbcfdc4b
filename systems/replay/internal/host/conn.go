package host

import (
	"bytes"
	"compress/flate"
	"encoding/binary"
	"math"
	"slices"
	"time"

	"github.com/cellcast/cellcast/internal/codec/protocol"
	"github.com/cellcast/cellcast/internal/codec/schema"
	"github.com/cellcast/cellcast/wire"
)

// A conn writes packets itself, as docs/protocol.md has them. A bunch.Link would hold a keyframe to the rate of a
// network, and let state overtake the messages before it.
const (
	packetAcks, packetData, packetClose                    = 1, 2, 3
	bunchStream, bunchUnreliable, bunchFragment            = 0, 2, 3
	typeBits, sequenceBits, tickBits, offsetBits, kindBits = 2, 16, 24, 24, 2

	// maxPayload is the most state or message bytes in a packet.
	maxPayload = 1100
	// streamWindow is how far the stream may be ahead of the client's last report, and reportStep how often each end reports.
	streamWindow, reportStep = 512 << 10, 8 << 10
	// maxPackets keeps one batch within what a client can order by the low bits of sequence numbers.
	maxPackets = 1 << 14
	keepAlive  = time.Second
	connID     = 1
)

// conn is the client's transport.
type conn struct {
	host *Host
	// isGreeted is whether it has been sent anything of the host's queue.
	isConnected, isGreeted bool
	// challenge is nil until the hello has come.
	challenge []byte
	// closing is why the host ends it, until the client has been told. isOver is set once either end has closed.
	closing *wire.CloseError
	isOver  bool
	// loaded is one more than the journey whose map the client has.
	loaded uint64

	sequence uint64
	tick     wire.Tick
	sentAt   time.Time
	// sent is the end of the stream to the client, and read how far the client has reported reading it.
	sent, read uint64
	// newest is the client's newest packet, and acknowledged the newest that it has been told of.
	newest, acknowledged uint64
	// inbox has the unread end of the stream from the client, which ends at received. reported is what it has been told.
	inbox              []byte
	received, reported uint64

	writer  wire.BitWriter
	packets []byte
	events  []wire.Event
}

// IsRecording tells the client that it may read another version of its schema more freely than a server's.
func (c *conn) IsRecording() {}

func (c *conn) end(reason wire.Reason, message string) {
	if c.closing == nil {
		c.closing = &wire.CloseError{Reason: reason, Message: message}
	}
}

// Receive implements [wire.Transport].
func (c *conn) Receive(now time.Time, events []wire.Event) ([]wire.Event, error) {
	if c.host.conn == c && !c.isOver {
		c.host.config.BeforeReceive(now)
	}
	c.packets, c.events = c.packets[:0], c.events[:0]
	switch {
	case c.isOver:
		return append(events, wire.Event{Kind: wire.Disconnected, Conn: connID, Err: &wire.CloseError{Reason: wire.ErrLeft}}), nil
	case !c.isConnected:
		c.isConnected = true
		return append(events, wire.Event{Kind: wire.Connected, Conn: connID}), nil
	case c.closing != nil:
		c.writer.Reset()
		c.writer.WriteBits(packetClose, typeBits)
		protocol.WriteReason(&c.writer, c.closing.Reason, c.closing.Message)
		c.emit(nil)
		c.isOver = true
	default:
		c.sendQueue()
		c.sendUpkeep(now)
	}
	return append(events, c.events...), nil
}

func (c *conn) sendQueue() {
	h := c.host
	if c.challenge == nil || !h.isStarted {
		return
	}
	if !c.isGreeted {
		c.isGreeted = true
		h.queue = slices.Insert(h.queue, 0, item{kind: streamItem, tick: h.queue[0].tick, data: c.challenge})
		h.backlog += len(c.challenge)
	}
	for len(h.queue) > 0 && len(c.events) < maxPackets && !h.IsLoading() {
		next := &h.queue[0]
		c.tick = next.tick
		sent := c.sendItem(next)
		h.backlog -= sent
		next.data = next.data[sent:]
		if len(next.data) > 0 {
			return
		}
		*next, h.queue = item{}, h.queue[1:]
	}
}

// sendItem returns how many of the item's bytes it has sent.
func (c *conn) sendItem(next *item) int {
	switch next.kind {
	case stateItem:
		c.startData().WriteBool(false)
		c.emit(next.data)
	case unreliableItem:
		c.sendUnreliable(next.data)
	case streamItem:
		allowed := next.data[:min(len(next.data), int(c.read+streamWindow-c.sent))]
		for piece := range slices.Chunk(allowed, maxPayload) {
			w := c.startData()
			startBunch(w, bunchStream)
			w.WriteBits(c.sent, offsetBits)
			c.emitBunch(piece)
			c.sent += uint64(len(piece))
		}
		return len(allowed)
	}
	return len(next.data)
}

func (c *conn) sendUnreliable(message []byte) {
	const groupBits, indexBits = 8, 6
	index, last := 0, (len(message)-1)/maxPayload
	for piece := range slices.Chunk(message, maxPayload) {
		w := c.startData()
		if last == 0 {
			startBunch(w, bunchUnreliable)
		} else {
			startBunch(w, bunchFragment)
			w.WriteBits(0, groupBits)
			w.WriteBits(uint64(index), indexBits)
			w.WriteBits(uint64(last), indexBits)
		}
		c.emitBunch(piece)
		index++
	}
}

// sendUpkeep keeps the connection alive, and acknowledges, when nothing else has been sent.
func (c *conn) sendUpkeep(now time.Time) {
	isIdle := now.Sub(c.sentAt).Abs() >= keepAlive
	switch {
	case len(c.events) > 0:
	case isIdle && c.isGreeted, c.received >= c.reported+reportStep:
		c.startData().WriteBool(false)
		c.emit(nil)
	case c.newest > c.acknowledged:
		c.startPacket(packetAcks)
		c.emit(nil)
		return
	default:
		return
	}
	c.sentAt = now
}

func (c *conn) startPacket(packetType uint64) *wire.BitWriter {
	const ackWindow = 256
	w := &c.writer
	w.Reset()
	w.WriteBits(packetType, typeBits)
	w.WriteBool(c.newest > c.acknowledged)
	if c.newest > c.acknowledged {
		// The acknowledgement is prompt, and all of the packets were accepted.
		w.WriteBits(c.newest, sequenceBits)
		w.WriteBool(true)
		w.WriteUint(min(c.newest-c.acknowledged, ackWindow) - 1)
		w.WriteBool(true)
		c.acknowledged = c.newest
	}
	return w
}

// startData writes a packet up to its bunches. Its tick has the long form, and its state depends on no other packet.
func (c *conn) startData() *wire.BitWriter {
	w := c.startPacket(packetData)
	c.sequence++
	w.WriteBits(c.sequence, sequenceBits)
	w.WriteBool(false)
	w.WriteBits(uint64(c.tick), tickBits)
	w.WriteBool(false)
	if c.received >= c.reported+reportStep {
		c.reported = c.received
		startBunch(w, bunchStream)
		w.WriteBits(c.reported, offsetBits)
		w.WriteBytes(nil)
	}
	return w
}

func startBunch(w *wire.BitWriter, kind uint64) {
	w.WriteBool(true)
	w.WriteBits(kind, kindBits)
}

// emitBunch ends the bunch that has been started, and its packet.
func (c *conn) emitBunch(data []byte) {
	c.writer.WriteBytes(data)
	c.writer.WriteBool(false)
	c.emit(nil)
}

func (c *conn) emit(state []byte) {
	start := len(c.packets)
	c.packets = append(append(c.packets, c.writer.Bytes()...), state...)
	c.events = append(c.events, wire.Event{Kind: wire.Received, Conn: connID, Data: c.packets[start:]})
}

// Send implements [wire.Transport]. Of all that a client says, only its hello and its loading of a map matter.
func (c *conn) Send(_ time.Time, batch []wire.Datagram) {
	for _, datagram := range batch {
		var r wire.BitReader
		r.Reset(datagram.Data)
		switch r.ReadBits(typeBits) {
		case packetClose:
			c.isOver = true
		case packetData:
			skipAcks(&r)
			c.newest += (r.ReadBits(sequenceBits) - c.newest) % (1 << sequenceBits)
			c.readBunches(&r)
		}
	}
	for {
		length, size := binary.Uvarint(c.inbox)
		if size <= 0 || length > uint64(len(c.inbox)-size) {
			return
		}
		c.handle(c.inbox[size:][:length])
		c.inbox = c.inbox[size+int(length):]
	}
}

func skipAcks(r *wire.BitReader) {
	const clockBits = 12
	if !r.ReadBool() {
		return
	}
	r.ReadBits(sequenceBits)
	if r.ReadBool() {
		r.ReadBits(clockBits)
	} else {
		r.ReadBool()
	}
	count, all := r.ReadUint(math.MaxUint8), r.ReadBool()
	for i := uint64(0); !all && i <= count; i++ {
		if !r.ReadBool() {
			r.ReadBool()
		}
	}
}

func (c *conn) readBunches(r *wire.BitReader) {
	const fragmentHeaderBits = 20
	for r.ReadBool() {
		kind, offset := r.ReadBits(kindBits), uint64(0)
		if kind == bunchFragment {
			r.ReadBits(fragmentHeaderBits)
		} else if kind != bunchUnreliable {
			offset = r.ReadBits(offsetBits)
		}
		data := r.ReadBytes(wire.MaxDatagram)
		// A client that has waited long for its acknowledgement sends the same bytes again.
		repeated := (c.received - offset) % (1 << offsetBits)
		switch {
		case kind != bunchStream:
		case len(data) == 0:
			c.read = max(c.read, c.sent-(c.sent-offset)%(1<<offsetBits))
		case repeated < uint64(len(data)):
			c.inbox = append(c.inbox, data[repeated:]...)
			c.received += uint64(len(data)) - repeated
		}
	}
}

func (c *conn) handle(message []byte) {
	var r wire.BitReader
	switch protocol.ReadKind(&r, message) {
	case protocol.Hello:
		r.ReadUint(protocol.Version)
		c.answerHello(schema.ReadManifest(&r))
	case protocol.Loaded:
		c.loaded = r.ReadUint(math.MaxUint32) + 1
	}
}

// answerHello describes the schema to a client whose own differs, whether or not the game declared it evolving.
func (c *conn) answerHello(manifest schema.Manifest) {
	var w wire.BitWriter
	manifest.Write(&w)
	isSame := bytes.Equal(w.Bytes(), c.host.config.Manifest)
	protocol.Challenge.Start(&w).WriteBytes(make([]byte, protocol.ChallengeSize))
	if !isSame {
		var deflated bytes.Buffer
		// The level is valid, and a buffer never fails to write.
		deflater, _ := flate.NewWriter(&deflated, flate.DefaultCompression)
		_, _ = deflater.Write(c.host.config.Description)
		_ = deflater.Close()
		if deflated.Len() > schema.MaxDeflated {
			c.end(wire.ErrSchema, "the replay's schema differs from the client's, and is too large to describe")
			return
		}
		w.WriteBytes(deflated.Bytes())
	}
	c.challenge = appendMessage(nil, w.Bytes())
}

// Disconnect implements [wire.Transport].
func (c *conn) Disconnect(time.Time, wire.ConnID) { c.isOver = true }

// Close implements [wire.Transport].
func (c *conn) Close() error {
	c.isOver = true
	return nil
}
