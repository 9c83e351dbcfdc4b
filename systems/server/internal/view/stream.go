package view

import (
	"github.com/cellcast/cellcast/internal/codec/layout"
	"github.com/cellcast/cellcast/internal/codec/protocol"
	"github.com/cellcast/cellcast/wire"
	"github.com/cellcast/cellcast/wire/bunch"
)

// Records also go on the reliable streams, with the values of their tick. The client applies one only if it is newer than
// what it holds.
//
// A record too large for a packet goes on the bulk stream, which is the job of bulk.go.
// A call goes after a record of its target, unless the client is known to be current. So a call never has to wait at
// the client, and the target's ordinary updates never wait for the call.

// streamed is what the message stream carries of a slot.
type streamed struct {
	// tick is that of its last record there, or zero if the structure has changed since.
	tick   wire.Tick
	before layout.Epoch
	// calls and subobjectCalls are the stream's positions after the slot's last ones.
	calls, subobjectCalls uint64
}

// wait is a blocked slot, and the position of a stream that unblocks it.
type wait struct {
	until  uint64
	slot   int32
	before layout.Epoch
	stream bunch.Stream
	// serial tells a wait from those of the slot that were forgotten.
	serial uint32
}

// send queues a message, and returns the stream's position after it. Only a closed link refuses one, and that sends
// no more state either.
func (v *View) send(stream bunch.Stream, message *wire.BitWriter) (end uint64) {
	_ = v.link.SendReliable(stream, message.Bytes())
	return v.link.Progress(stream).Queued
}

func (v *View) acknowledged(stream bunch.Stream) uint64 { return v.link.Progress(stream).Acknowledged }

func (v *View) await(s int32, w wait) {
	b, bit := v.locate(s)
	b.blocked |= bit
	v.serial++
	if v.currentWait == nil {
		v.currentWait = map[int32]uint32{}
	}
	w.slot, w.serial = s, v.serial
	v.currentWait[s] = v.serial
	v.waits = append(v.waits, w)
}

func (v *View) forgetStreams(s int32) {
	if len(v.currentWait) == 0 && len(v.streams) == 0 {
		return
	}
	delete(v.currentWait, s)
	if st, found := v.streams[s]; found {
		st.tick = 0
		v.streams[s] = st
	}
}

// pollStreams unblocks the slots whose waits are over.
func (v *View) pollStreams() {
	kept := v.waits[:0]
	for _, w := range v.waits {
		b, bit := v.locate(w.slot)
		switch {
		case v.currentWait[w.slot] != w.serial:
			continue
		case v.acknowledged(w.stream) < w.until:
			kept = append(kept, w)
			continue
		case b.closing&bit != 0:
			v.free(w.slot)
		case w.stream == bunch.Bulk:
			v.confirm(int(w.slot/blockSlots), bit, w.before)
		}
		b.blocked &^= bit
		delete(v.currentWait, w.slot)
	}
	v.waits = kept
}

// recordMessage returns the message that carries a record, which is compressed if deflated is not nil.
func (v *View) recordMessage(scratch *Scratch, s int32, op uint64, record, deflated []byte) *wire.BitWriter {
	kind := protocol.Record
	if deflated != nil {
		kind, record = protocol.Deflated, deflated
	}
	message := kind.Start(&scratch.message)
	v.writeRecord(message, s, op, record)
	return message
}

func (v *View) writeRecord(w *wire.BitWriter, s int32, op uint64, record []byte) {
	w.WriteUint(uint64(s))
	protocol.WriteTick(w, v.frame.Tick)
	w.WriteBool(op == protocol.OpFull)
	w.WriteBytes(record)
	v.slots[s].neverSent = false
	b, bit := v.locate(s)
	b.messaged |= bit
	b.queued &^= bit
	v.watch.sentSlot(s, v.frame.Tick)
}

// isBehind reports whether the client may lack some of the slot's state, this tick's included.
func (v *View) isBehind(s int32) bool {
	changed, _ := v.frame.Store.Changed(v.actors[s], v.Viewer(s))
	return !v.Status(s).Current || changed
}

// StreamRecord puts the slot's state on the message stream, unless the client will have it by then.
func (v *View) StreamRecord(s int32, scratch *Scratch) {
	st := v.streams[s]
	if st.tick == v.frame.Tick || !v.isBehind(s) {
		return
	}
	b, bit := v.locate(s)
	known, baseline := b.known&bit != 0, v.baseline(s)
	// The stream keeps its order, so its last record of the slot is as good as acknowledged.
	if st.tick != 0 && (!known || isLater(st.before, baseline.Since)) {
		known, baseline.Since = true, st.before
	}
	op, record, _ := v.encode(s, known, baseline, &scratch.record)
	v.send(bunch.Messages, v.recordMessage(scratch, s, op, record, v.frame.Bulk.compressAheadOfCall(record)))
	st.tick, st.before = v.frame.Tick, v.frame.NextEpoch
	v.setStreamed(s, st)
}

// WriteInlineRecord adds to an unreliable call the state that the client may lack. It reports false if the call
// must wait for that state instead. A large record goes with it only if this is the target's last tick.
func (v *View) WriteInlineRecord(w *wire.BitWriter, s int32, isLast bool, scratch *Scratch) bool {
	const mostBits = 2 * smallRecordBits
	behind := v.isBehind(s)
	w.WriteBool(behind)
	if !behind {
		return true
	}
	b, bit := v.locate(s)
	if b.known&bit == 0 && (v.hasSubobjectCalls(s) || v.holdsArrivals) {
		return false
	}
	op, record, length := v.encode(s, b.known&bit != 0, v.baseline(s), &scratch.record)
	if length > mostBits && !isLast {
		return false
	}
	v.writeRecord(w, s, op, record)
	return true
}

// HasChangesOf reports whether the client is known to have every change that the slot has had in an epoch, or so far.
func (v *View) HasChangesOf(s int32, epoch layout.Epoch) bool {
	isCurrent := v.Status(s).Current
	b, bit := v.locate(s)
	return isCurrent || b.known&bit != 0 && isLater(v.baseline(s).Since, epoch)
}

// NoteCall says that the last message on the stream is a call that the slot must not close before.
func (v *View) NoteCall(s int32, onSubobject bool) {
	st := v.streams[s]
	st.calls = v.link.Progress(bunch.Messages).Queued
	if onSubobject {
		st.subobjectCalls = st.calls
	}
	v.setStreamed(s, st)
}

func (v *View) setStreamed(s int32, st streamed) {
	if v.streams == nil {
		v.streams = map[int32]streamed{}
	}
	v.streams[s] = st
}

func (v *View) hasCalls(s int32) bool {
	return len(v.streams) > 0 && v.streams[s].calls > v.acknowledged(bunch.Messages)
}

// holdForCalls keeps back a full record while calls on subobjects are on their way, since it may remove their targets.
func (v *View) holdForCalls(s int32) {
	if v.hasSubobjectCalls(s) {
		v.await(s, wait{stream: bunch.Messages, until: v.streams[s].subobjectCalls})
	}
}

func (v *View) hasSubobjectCalls(s int32) bool {
	return len(v.streams) > 0 && v.streams[s].subobjectCalls > v.acknowledged(bunch.Messages)
}

// streamClose closes a slot after the calls that are on their way to it.
func (v *View) streamClose(s int32, scratch *Scratch) {
	w := protocol.Close.Start(&scratch.message)
	w.WriteUint(uint64(s))
	protocol.WriteTick(w, v.frame.Tick)
	w.WriteBits(uint64(v.slots[s].ending), protocol.EndingBits)
	v.await(s, wait{stream: bunch.Messages, until: v.send(bunch.Messages, w)})
}
