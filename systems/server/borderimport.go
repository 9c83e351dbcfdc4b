package server

import (
	"math"
	"time"

	"github.com/cellcast/cellcast/internal/codec/protocol"
	"github.com/cellcast/cellcast/systems/server/internal/border"
	"github.com/cellcast/cellcast/wire"
)

// maxBorderTick keeps a tick exact as a float64.
const maxBorderTick = 1<<53 - 1

// importer has what one neighbour has sent.
type importer struct {
	// reader is nil until the stream's greeting has come, and if the neighbour's schema is of no use.
	reader    *border.Reader
	isGreeted bool
	actors    importTable
	calls     incomingCalls
	// tick is the neighbour's, and heard the server's own time, at the last frame.
	tick  wire.Tick
	heard time.Duration
	// completeTick is that of the last frame which left nothing waiting.
	completeTick wire.Tick
	// isHeard is whether a frame has come within the timeout, and isComplete whether one has left nothing waiting.
	isHeard, isComplete bool
	// earlier has the actors of an earlier stream, whose ghosts stay until the present one is complete.
	earlier []*imported
}

// imported is an actor as one neighbour sends it. Two may send the same one for a moment, when it passes between them.
type imported struct {
	// Actor is the record that is shown, and latest the one that deltas change. They differ while a call needs an earlier one.
	*border.Actor
	latest *border.Actor
	border *Border
	// row is one more than its row in the border's table, or zero.
	row int32
	// epoch is the neighbour's when it began to send the actor.
	epoch uint64
	// ghost is nil once another source, or the server itself, is known to have a later state.
	ghost *ghost
	// hasEnded is set once the neighbour has stopped sending it.
	hasEnded bool
	ending   border.Ending
}

func (in *imported) showsEarlierRecord() bool { return in.latest != nil && in.Actor != in.latest }

func (in *imported) showRecord(record *border.Actor) {
	if in.Actor != record && in.ghost != nil {
		in.border.table.ghosts.queue(in.ghost)
	}
	in.Actor = record
}

func (b *Border) readFrames() {
	now := b.table.clock.Passed
	if b.link.TakeRestart() {
		b.in.earlier = append(b.in.earlier, b.endAll(border.HandedOver)...)
		clear(b.table.ghosts.lastEpochs)
		b.in.reader, b.in.isGreeted = nil, false
	}
	b.link.TakeFrames(func(frame []byte) bool {
		switch {
		case !b.in.isGreeted:
			b.readGreeting(frame)
		case b.in.reader == nil:
		case b.readFrame(frame):
			b.in.heard, b.in.isHeard = now, true
		default:
			b.drop(wire.ErrMalformed)
			return false
		}
		return true
	})
	if b.in.isHeard && now-b.in.heard >= b.config.Timeout {
		b.dropGhosts()
		b.link.Forget()
	}
}

func (b *Border) readGreeting(frame []byte) {
	reader, err := b.table.versions.ReaderFor(frame)
	b.in.reader, b.in.isGreeted = reader, true
	if err != nil {
		b.drop(err)
	}
}

// drop removes the ghosts of a stream that cannot be read.
func (b *Border) drop(why error) {
	b.dropGhosts()
	if life := &b.table.lifecycle; life.MayLog() {
		life.Log().Warn("cellcast: a neighbour's ghosts cannot be shown", "border", b.config.Name, "error", why)
	}
}

// endAll ends the actors of the present stream, and returns them. The next may be another process's, whose epochs start again.
func (b *Border) endAll(ending border.Ending) (ended []*imported) {
	ended = b.in.actors.removeAll()
	for _, in := range ended {
		in.epoch = 0
		b.table.ghosts.end(in, ending)
	}
	b.in.isComplete = false
	return ended
}

func (b *Border) dropGhosts() {
	b.endAll(border.OutOfReach)
	b.dropEarlier()
	b.in.isHeard, b.in.calls = false, incomingCalls{}
}

func (b *Border) dropEarlier() {
	for _, in := range b.in.earlier {
		in.ending = border.OutOfReach
	}
	b.in.earlier = nil
}

// readFrame reports whether a frame is well formed. Its form is described in package border.
func (b *Border) readFrame(frame []byte) bool {
	r, ghosts := b.in.reader, &b.table.ghosts
	r.Start(frame)
	tick, epoch := wire.Tick(r.ReadUint(maxBorderTick)), r.ReadUint(math.MaxUint64)
	for r.ReadBool() {
		slot, ending := int32(r.ReadUint(math.MaxInt32)), border.Ending(r.ReadBits(border.EndingBits))
		in := b.in.actors.at(slot)
		if in == nil {
			return false
		}
		b.in.actors.remove(slot)
		ghosts.end(in, ending)
	}
	for r.ReadBool() {
		ghosts.claim(b, r.ID(), r.ReadUint(epoch))
	}
	for r.ReadBool() {
		slot, actor := int32(r.ReadUint(math.MaxInt32)), r.Full()
		if r.Err() != nil || !b.replace(slot, actor, epoch) {
			return false
		}
	}
	if !b.readDeltas() {
		return false
	}
	for r.ReadBool() {
		call, isKept := r.Call(), false
		if r.Err() == nil {
			b.table.panics.Try(func() { isKept = r.OwnCall(&call) })
		}
		if isKept && (!call.IsPast || call.Tick > b.in.tick) {
			b.queueCall(call)
		}
	}
	isComplete := r.ReadBool()
	if !protocol.Whole(&r.BitReader) {
		return false
	}
	b.in.tick = tick
	if isComplete {
		b.in.isComplete, b.in.completeTick = true, tick
		b.dropEarlier()
	}
	return true
}

// replace takes a full record, and reports whether its slot is free or has that actor.
func (b *Border) replace(slot int32, actor *border.Actor, epoch uint64) bool {
	if in := b.in.actors.at(slot); in != nil {
		if in.ID != actor.ID {
			return false
		}
		in.latest = actor
		b.in.actors.set(slot, in)
		in.showRecord(actor)
		return true
	}
	in := &imported{Actor: actor, latest: actor, border: b, epoch: epoch}
	b.in.actors.set(slot, in)
	b.table.ghosts.begin(in)
	return true
}
