// Package view tracks what one connection's client has of each actor, and packs what it lacks.
//
// A connection holds its actors in dense slots, and each fact about them is a bit of a word per 64 slots. A view
// writes only its own memory, so views can be packed side by side.
package view

import (
	"math/bits"
	"slices"

	"github.com/cellcast/cellcast/internal/codec/layout"
	"github.com/cellcast/cellcast/internal/codec/protocol"
	"github.com/cellcast/cellcast/internal/intmap"
	"github.com/cellcast/cellcast/systems/server/internal/store"
	"github.com/cellcast/cellcast/wire"
	"github.com/cellcast/cellcast/wire/bunch"
)

const blockSlots = 64

// block is 64 slots. It fills three cache lines.
type block struct {
	// acked[e%4] has the slots whose client has every change from before epoch e.
	acked [layout.WindowEpochs]uint64
	// known has the slots whose client has the present structure, and so can take a delta.
	known uint64
	// pending has the slots that have something to send.
	pending uint64
	// private has the slots that cannot use the shared record: owned, or with subobjects chosen for this connection.
	private uint64
	// paced has the slots with a limited rate.
	paced uint64

	// closing has the slots whose client has yet to hear that their actor left, and fresh those whose client may not have the actor.
	closing, fresh uint64
	// queued has the slots that wait among the arrivals. One that its client may hold must not, or it would seem to be at rest.
	queued uint64
	// throttled has the paced slots that must wait for their turn, and blocked those that wait for a stream.
	throttled, blocked uint64
	// driven has the connection's controllers and pawns, and used the slots that are not free.
	driven uint64
	used   uint64
	// widened has the slots whose client may have become entitled to more since it last had a full record.
	widened uint64

	recentSends
}

// slot is what is rarely read of a slot.
type slot struct {
	id wire.NetID
	// since is the baseline of a slot that is in no word of acked.
	since    layout.Epoch
	audience layout.Audience
	ending   protocol.Ending
	period   uint8
	// neverSent is set until anything of this use of the slot has been sent.
	neverSent bool
}

// Pace is how urgently a connection wants an actor.
type Pace struct {
	// Level is what [LevelOf] gives for its priority.
	Level uint8
	// Period is the least ticks between its updates.
	Period uint8
	// Distance orders arrivals.
	Distance float32
}

// Pacer gives the pace of actors for one connection. It runs on workers.
type Pacer interface {
	Pace(actor store.Index) Pace
}

// Frame is what all views share in one tick.
type Frame struct {
	Store *store.Store
	Tick  wire.Tick
	// Skipped is how many ticks the server has left out.
	Skipped wire.Tick
	// NextEpoch is the epoch of the tick after this.
	NextEpoch layout.Epoch
	// PrefetchPace, if it is set, asks for the memory that a [Pacer] reads of an actor.
	PrefetchPace func(store.Index)
	// Skips has, by actor, the most ticks in a row that its update rate leaves out. It is zero past its end.
	Skips []uint8
	Bulk  BulkSender
}

// Sends counts the ticks that were not left out, for work that is done in turns.
func (f *Frame) Sends() uint64 { return uint64(f.Tick - f.Skipped) }

// Scratch is one worker's memory.
type Scratch struct {
	record, message wire.BitWriter
	_               [64]byte
}

// hot is the part of a view that every tick reads, and so what is prefetched.
type hot struct {
	frame      *Frame
	link       *bunch.Link
	pacer      Pacer
	scratch    *Scratch
	epoch      layout.Epoch
	ackResults ackResults
	predicted  prediction
	ages       Ages

	blocks []block
	// actors has each slot's actor, or zero if it is free or closing.
	actors  []store.Index
	flights flights
	schedule

	// chosen has the selective subobjects that each slot's records hold.
	chosen map[int32][]wire.NetID
	// waits lists the slots that wait for a stream to be acknowledged.
	waits []wait
	// watch is nil unless something is looking.
	watch *watch
}

// View is one connection's state of replication. It is the [bunch.State] of its link.
// Outside hot, it is not read in a tick in which no actor comes or goes.
type View struct {
	hot
	slots []slot
	// count is how many slots hold an actor, peak the most that ever did, and used also has those that are closing.
	count, peak, used int
	// No block outside roomFrom up to roomTo has a free slot.
	roomFrom, roomTo int
	// closingByID maps the id of each actor that is closing, and may come back, to one more than the slot.
	closingByID intmap.Map[wire.NetID]
	streams     map[int32]streamed
	// initial has the components with initial values of the slots whose structure has changed.
	initial map[int32]followed
	// currentWait has the serial of each blocked slot's wait, and serial is the last given out.
	currentWait map[int32]uint32
	serial      uint32
	// bulk is nil unless large records are waiting or on their way.
	bulk *bulkQueue
}

// Init makes the view ready.
func (v *View) Init(frame *Frame, l *bunch.Link, pacer Pacer) {
	*v = View{hot: hot{frame: frame, link: l, pacer: pacer, epoch: frame.Store.Epoch()}}
}

// Len returns the number of actors in the view.
func (v *View) Len() int { return v.count }

// Slots returns the number of slots, free ones included.
func (v *View) Slots() int { return len(v.slots) }

// Actors yields the actors in the view.
func (v *View) Actors(yield func(store.Index) bool) {
	for _, actor := range v.actors {
		if actor != 0 && !yield(actor) {
			return
		}
	}
}

// locate returns a slot's block, and its bit in that block's words.
func (v *View) locate(s int32) (*block, uint64) {
	return &v.blocks[s/blockSlots], 1 << (s % blockSlots)
}

// firstSlot returns the slot of a word's lowest bit.
func firstSlot(block int, word uint64) int32 {
	return int32(block*blockSlots + bits.TrailingZeros64(word))
}

// Open gives an actor a slot. One whose slot is still closing gets that back, so a client never has it twice.
func (v *View) Open(actor store.Index, audience layout.Audience, paced bool) int32 {
	id := v.frame.Store.ID(actor)
	s := v.closingByID.Get(id) - 1
	reopened := s >= 0
	if reopened {
		v.closingByID.Delete(id)
		v.forget(s)
	} else {
		s = v.allocate(v.frame.Store.ChangesOften(actor) || audience == layout.Driver)
		v.used++
	}
	b, bit := v.locate(s)
	v.actors[s], v.slots[s] = actor, slot{id: id, neverSent: !reopened}
	v.count++
	v.peak = max(v.peak, v.count)
	v.watch.opened(s)
	b.closing &^= bit
	b.used |= bit
	b.fresh |= bit
	b.pending |= bit
	b.queued = assign(b.queued, bit, !reopened)
	v.setAudience(s, audience)
	v.SetPaced(s, paced)
	if reopened {
		v.noteReturn(s)
		v.checkClosing()
		v.holdForCalls(s)
	}
	return s
}

// Close takes the actor out of a slot, which is free again once the client has heard.
func (v *View) Close(s int32, ending protocol.Ending, scratch *Scratch) {
	b, bit := v.locate(s)
	v.forget(s)
	v.actors[s], v.slots[s].ending = 0, ending
	v.count--
	v.setAudience(s, layout.Other)
	v.Choose(s, nil)
	b.queued &^= bit
	b.paced &^= bit
	b.fresh &^= bit
	if v.slots[s].neverSent {
		v.free(s)
		return
	}
	b.closing |= bit
	v.checkClosing()
	if v.mayComeBack(ending) {
		v.closingByID.Set(v.slots[s].id, s+1)
	}
	if ending == protocol.Travelled || ending == protocol.TornOff || v.hasCalls(s) {
		v.streamClose(s, scratch)
	} else {
		b.pending |= bit
	}
}

// ChangeAudience changes what the connection is to the actor in a slot.
func (v *View) ChangeAudience(s int32, audience layout.Audience) {
	v.setAudience(s, audience)
	v.Reset(s)
}

func (v *View) setAudience(s int32, audience layout.Audience) {
	b, bit := v.locate(s)
	v.slots[s].audience = audience
	b.widened |= bit
	b.private = assign(b.private, bit, audience != layout.Other || len(v.chosen[s]) > 0)
	b.driven = assign(b.driven, bit, audience == layout.Driver)
}

func assign(word, bit uint64, set bool) uint64 {
	if set {
		return word | bit
	}
	return word &^ bit
}

// Viewer returns what decides the content of a slot's records.
func (v *View) Viewer(s int32) store.Viewer {
	viewer := store.Viewer{Audience: layout.Driver}
	if b, bit := v.locate(s); b.driven&bit == 0 {
		viewer.Audience = v.slots[s].audience
	}
	if len(v.chosen) > 0 {
		viewer.Chosen = v.chosen[s]
	}
	return viewer
}

// Choose sets which selective subobjects the slot's records hold.
func (v *View) Choose(s int32, subobjects []wire.NetID) {
	old := v.chosen[s]
	if slices.Equal(old, subobjects) {
		return
	}
	if v.chosen == nil {
		v.chosen = map[int32][]wire.NetID{}
	}
	v.chosen[s] = append(old[:0], subobjects...)
	if len(subobjects) == 0 {
		delete(v.chosen, s)
	}
	v.setAudience(s, v.slots[s].audience)
	if v.actors[s] != 0 {
		v.Reset(s)
	}
}

// Reset has the slot's next record be full.
func (v *View) Reset(s int32) {
	v.applyAckResults()
	b, bit := v.locate(s)
	v.slots[s].since = v.baseline(s).Since
	v.noteStructure(s)
	v.forget(s)
	b.pending |= bit
	v.holdForCalls(s)
}

// forget drops all that is known of the client's copy, and all that is on its way.
func (v *View) forget(s int32) {
	b, bit := v.locate(s)
	for e := range b.acked {
		b.acked[e] &^= bit
	}
	b.known &^= bit
	b.pending &^= bit
	b.blocked &^= bit
	b.throttled &^= bit
	b.forgetSends(bit)
	v.flights.clear(s)
	v.forgetStreams(s)
}

// baseline returns the newest epoch before which the client has every change.
func (v *View) baseline(s int32) layout.Baseline {
	b, bit := v.locate(s)
	for age := range layout.Epoch(layout.WindowEpochs) {
		if epoch := v.epoch - age; b.acked[epoch%layout.WindowEpochs]&bit != 0 {
			return layout.Baseline{Now: v.frame.Store.Epoch(), Since: epoch}
		}
	}
	return layout.Baseline{Now: v.frame.Store.Epoch(), Since: v.slots[s].since}
}

// Status is how far a client is with an actor.
type Status struct {
	// Arrived is whether the client is known to have the actor, and Current whether also its latest state.
	Arrived, Current bool
	// Waiting is whether a change has yet to be sent.
	Waiting bool
}

// Status returns how far the client is with a slot.
func (v *View) Status(s int32) Status {
	v.applyAckResults()
	b, bit := v.locate(s)
	return Status{Arrived: b.fresh&bit == 0, Current: v.upToDate(int(s/blockSlots))&bit != 0, Waiting: b.pending&bit != 0}
}
