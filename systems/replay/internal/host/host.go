// Package host plays a server's part to one client, over a transport that loses nothing. It turns frames into the
// packets of the wire protocol, and answers the login.
package host

import (
	"encoding/binary"
	"math"
	"slices"
	"time"

	"github.com/cellcast/cellcast/internal/codec/frame"
	"github.com/cellcast/cellcast/internal/codec/layout"
	"github.com/cellcast/cellcast/internal/codec/protocol"
	"github.com/cellcast/cellcast/wire"
)

// standInID names the controller of a client that follows no player. It is the greatest id that the protocol carries.
const standInID wire.NetID = math.MaxUint32<<32 | math.MaxInt32

// Config is what a host knows of the server that it stands for.
type Config struct {
	Interval time.Duration
	// Manifest is that of the server's schema, as a hello has it, and Description its description as JSON.
	Manifest, Description []byte
	// BeforeReceive runs whenever the client polls its transport.
	BeforeReceive func(now time.Time)
}

// Host is a [wire.Dialer] for one client at a time.
type Host struct {
	config Config
	// conn is the newest connection, or nil.
	conn *conn
	// queue has what the client has yet to be sent, and backlog counts its bytes.
	queue   []item
	backlog int
	// isStarted is whether the queue follows from a Start.
	isStarted bool
	tick      wire.Tick
	journey   uint64
	// state is the packet that is being filled, and slot that of its last entry.
	state   wire.BitWriter
	slot    int
	message wire.BitWriter
}

type item struct {
	kind itemKind
	tick wire.Tick
	data []byte
	// journey is the map that the client must have loaded, for an awaitLoad.
	journey uint64
}

type itemKind uint8

const (
	stateItem itemKind = iota
	// A streamItem is any number of messages, each after its length.
	streamItem
	unreliableItem
	awaitLoad
)

// New returns a host that has nothing to send yet.
func New(config Config) *Host { return &Host{config: config} }

// Dial ends any earlier connection, and ignores the target.
func (h *Host) Dial(string) wire.Transport {
	if h.conn != nil {
		if h.conn.isGreeted {
			h.stop()
		}
		h.conn.end(wire.ErrKicked, "another client has taken over the replay")
	}
	h.conn = &conn{host: h}
	return h.conn
}

func (h *Host) stop() { h.queue, h.backlog, h.isStarted = nil, 0, false }

// NeedsStart reports whether the host must be given a keyframe before any other frame.
func (h *Host) NeedsStart() bool { return !h.isStarted }

// Backlog returns the bytes that the client has yet to be sent.
func (h *Host) Backlog() int { return h.backlog }

// IsLoading reports whether the host waits for the client to load a map.
func (h *Host) IsLoading() bool {
	return len(h.queue) > 0 && h.queue[0].kind == awaitLoad && h.conn != nil && h.conn.loaded <= h.queue[0].journey
}

// CanSeek reports whether a client is playing, and has been sent all that was queued.
func (h *Host) CanSeek() bool {
	return h.isStarted && len(h.queue) == 0 && h.conn != nil && h.conn.isGreeted && !h.conn.isOver
}

// Seek takes a client that is playing to any tick. It closes some slots, names the tick in a second Welcome, which a client
// takes only from a recording, and sends full records as of that tick.
func (h *Host) Seek(tick wire.Tick, closes, records frame.Frame) error {
	if err := h.Push(h.tick, closes); err != nil {
		return err
	}
	protocol.Welcome.Start(&h.message).WriteUint(uint64(tick))
	h.addMessage()
	return h.Push(tick, records)
}

// Start has the client begin afresh from a keyframe. One that is playing logs in again, as in a hard travel.
func (h *Host) Start(tick wire.Tick, keyframe frame.Frame) error {
	if h.conn != nil && h.conn.isGreeted {
		h.conn.end(wire.ErrTravel, "")
		h.conn = nil
	}
	h.stop()
	h.isStarted, h.tick, h.journey = true, tick, 0
	err := keyframe.EachEvent(func(e frame.Event) error {
		switch e.Kind {
		case frame.Map:
			h.welcome(e)
		case frame.Unplace:
			h.addEvent(e)
		}
		return nil
	})
	if err == nil {
		err = h.join(keyframe)
	}
	if err != nil {
		return err
	}
	return keyframe.EachEvent(func(e frame.Event) error {
		if e.Kind == frame.Close {
			h.addEvent(e)
		}
		return nil
	})
}

func (h *Host) welcome(e frame.Event) {
	_, name := e.Maps()
	w := protocol.Welcome.Start(&h.message)
	w.WriteUint(uint64(h.tick))
	w.WriteUint(uint64(h.config.Interval))
	w.WriteUint(h.journey)
	w.WriteBytes([]byte(name))
	h.addMessage()
	h.add(item{kind: awaitLoad, journey: h.journey})
}

// join sends a keyframe's entries, after a controller, without which a client is not in play.
func (h *Host) join(keyframe frame.Frame) error {
	hasJoined := false
	h.startState()
	err := keyframe.EachEntry(func(e frame.Entry) error {
		switch {
		case e.Slot == frame.ControllerSlot:
			h.addController(e)
		case !hasJoined:
			h.addController(standInController())
			fallthrough
		default:
			h.addEntry(e)
		}
		hasJoined = true
		return nil
	})
	if !hasJoined {
		h.addController(standInController())
	}
	h.endState(false)
	return err
}

func standInController() frame.Entry {
	var w wire.BitWriter
	protocol.WriteID(&w, standInID)
	w.WriteBits(uint64(layout.Driver), 2)
	// It has no owner, no key, no update rate, no components and no subobjects.
	w.WriteBits(0, 2)
	w.WriteUint(0)
	w.WriteBool(false)
	w.WriteUint(0)
	w.WriteBool(false)
	return frame.Entry{Slot: frame.ControllerSlot, Op: protocol.OpFull, Record: w.Bytes(), Bits: w.Len()}
}

func (h *Host) addController(e frame.Entry) {
	var r wire.BitReader
	r.Reset(e.Record)
	w := protocol.Joined.Start(&h.message)
	w.WriteUint(0)
	protocol.WriteID(w, protocol.ReadID(&r))
	h.addMessage()
	h.addRecordMessage(e)
}

// Push queues the frame of a tick. If that is malformed, the host must be started again.
func (h *Host) Push(tick wire.Tick, f frame.Frame) error {
	h.tick = tick
	h.startState()
	err := f.EachEntry(func(e frame.Entry) error {
		h.addEntry(e)
		return nil
	})
	if err != nil {
		return err
	}
	// Even with no entries, this tells the client that the other actors were at rest.
	h.endState(false)
	return f.EachEvent(func(e frame.Event) error {
		h.addEvent(e)
		return nil
	})
}

func (h *Host) startState() {
	h.state.Reset()
	h.state.WriteBits(0, protocol.FlagBits+1)
	h.slot = -1
}

func (h *Host) endState(hasMore bool) {
	data := slices.Clone(h.state.Bytes())
	if hasMore {
		data[0] |= protocol.FlagMore
	}
	h.add(item{kind: stateItem, data: data})
	h.startState()
}

func (h *Host) addEntry(e frame.Entry) {
	const longestAddress = 8
	if len(h.state.Bytes())+longestAddress+len(e.Record) > maxPayload {
		h.endState(true)
	}
	if longestAddress+len(e.Record) >= maxPayload {
		h.addRecordMessage(e)
		return
	}
	w := &h.state
	switch gap := e.Slot - h.slot; {
	case e.Op != protocol.OpDelta || gap < 1:
		w.WriteUint(protocol.EscapeGap - 1)
		w.WriteBits(e.Op, protocol.OpBits)
		w.WriteUint(uint64(e.Slot))
	case gap < protocol.EscapeGap:
		w.WriteUint(uint64(gap - 1))
	default:
		w.WriteUint(uint64(gap))
	}
	h.slot = e.Slot
	if e.Op == protocol.OpClose {
		w.WriteBits(uint64(e.Ending), protocol.EndingBits)
	}
	for record, bits := e.Record, e.Bits; bits > 0; bits -= 64 {
		var word [8]byte
		record = record[copy(word[:], record):]
		w.WriteBits(binary.LittleEndian.Uint64(word[:]), min(bits, 64))
	}
}

func (h *Host) addRecordMessage(e frame.Entry) {
	w := protocol.Record.Start(&h.message)
	w.WriteUint(uint64(e.Slot))
	protocol.WriteTick(w, h.tick)
	w.WriteBool(e.Op == protocol.OpFull)
	w.WriteBytes(e.Record)
	h.addMessage()
}

func (h *Host) addEvent(e frame.Event) {
	switch e.Kind {
	case frame.Call, frame.UnreliableCall:
		h.addCall(e)
	case frame.Close:
		w := protocol.Close.Start(&h.message)
		w.WriteUint(e.Subject)
		protocol.WriteTick(w, h.tick)
		w.WriteBits(e.Number, protocol.EndingBits)
		h.addMessage()
	case frame.Unplace:
		w := protocol.Unplace.Start(&h.message)
		protocol.WriteTick(w, h.tick)
		w.WriteBits(e.Subject, 64)
		h.addMessage()
	case frame.Map:
		h.journey++
		transition, name := e.Maps()
		w := protocol.Travel.Start(&h.message)
		protocol.WriteTick(w, h.tick)
		w.WriteUint(h.journey)
		w.WriteBytes([]byte(transition))
		w.WriteBytes([]byte(name))
		h.addMessage()
		h.add(item{kind: awaitLoad, journey: h.journey})
	}
}

func (h *Host) addCall(e frame.Event) {
	w := protocol.Call.Start(&h.message)
	w.WriteUint(e.Number)
	if e.Subject == 0 {
		// A channel's message is for the first seat.
		w.WriteUint(0)
	} else {
		protocol.WriteID(w, wire.NetID(e.Subject))
	}
	if e.Subject != 0 && e.Kind == frame.UnreliableCall {
		// No record is inline.
		w.WriteBool(false)
	}
	w.WriteBytes(e.Data)
	if e.Kind == frame.Call {
		h.addMessage()
	} else {
		h.add(item{kind: unreliableItem, data: slices.Clone(w.Bytes())})
	}
}

// addMessage puts the message that has just been written on the stream.
func (h *Host) addMessage() {
	if last := len(h.queue) - 1; last < 0 || h.queue[last].kind != streamItem || h.queue[last].tick != h.tick {
		h.add(item{kind: streamItem})
	}
	last := &h.queue[len(h.queue)-1]
	before := len(last.data)
	last.data = appendMessage(last.data, h.message.Bytes())
	h.backlog += len(last.data) - before
}

func appendMessage(stream, message []byte) []byte {
	return append(binary.AppendUvarint(stream, uint64(len(message))), message...)
}

func (h *Host) add(added item) {
	added.tick = h.tick
	h.queue = append(h.queue, added)
	h.backlog += len(added.data)
}
