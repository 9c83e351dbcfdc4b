package server

import (
	"slices"

	"github.com/cellcast/cellcast/systems/server/internal/border"
	"github.com/cellcast/cellcast/wire"
)

// Several of a neighbour's frames can arrive in one tick. A later one may hide a call's target, take its subobject away, or
// change what a filter says of it. So a ghost shows the record that a reliable call was made under until the call has been
// sent. A call that needs another record of the same ghost waits for the next tick, with all that follow it.

// maxWaitingCallBytes bounds the calls that wait. Past it, or past the border's timeout, all are sent at once.
const maxWaitingCallBytes = 32 << 20

// incomingCalls has the multicasts of one neighbour that have not gone to clients yet.
type incomingCalls struct {
	waiting []incomingCall
	// due is how many of them go in this tick.
	due int
	// records has the one that each actor is to show in this tick, and pinned those actors, in order.
	records map[*imported]*border.Actor
	pinned  []*imported
}

type incomingCall struct {
	datedCall
	// needs has its target's actor, and those that this is relevant with.
	needs []neededRecord
}

type neededRecord struct {
	source *imported
	record *border.Actor
}

// queueCall needs the records of the call's own frame read, and none of a later one.
func (b *Border) queueCall(call border.Call) {
	queued := incomingCall{datedCall: datedCall{call, callOrigin{border: b.Name(), tick: call.Tick}}}
	need := func(actor wire.NetID) {
		if g := b.table.ghosts.byID[actor]; g != nil && g.shown.border == b && g.shown.latest != nil {
			queued.needs = append(queued.needs, neededRecord{g.shown, g.shown.latest})
		}
	}
	if !call.IsPast && !b.table.schema.Calls()[call.Index].Unreliable {
		need(call.Actor)
		for i := 1; i < len(call.Concealments); i++ {
			need(call.Concealments[i].ID)
		}
	}
	b.in.calls.waiting = append(b.in.calls.waiting, queued)
}

// showCalledRecords gives each ghost the record that its first waiting call needs, or else its latest. It settles which calls are due.
func (b *Border) showCalledRecords() {
	q := &b.in.calls
	for _, in := range q.pinned {
		in.showRecord(in.latest)
	}
	clear(q.pinned)
	clear(q.records)
	q.pinned, q.due = emptied(q.pinned), len(q.waiting)
	firstOfTick, bytes := 0, 0
	for i := range q.waiting {
		call := &q.waiting[i]
		if call.Tick != q.waiting[firstOfTick].Tick {
			firstOfTick = i
		}
		for _, needed := range call.needs {
			// A crossing tells by its tick whether a client has had a call, so those of one tick go together.
			if !q.pin(needed) && firstOfTick > 0 {
				q.due = min(q.due, firstOfTick)
			}
		}
		bytes += call.Size() + recentCallBytes
	}
	longest := wire.Tick(b.config.Timeout / b.table.interval)
	if q.due < len(q.waiting) && (bytes > maxWaitingCallBytes || q.waiting[0].Tick+longest < b.in.tick) {
		q.due = len(q.waiting)
	}
	for _, in := range q.pinned {
		in.showRecord(q.records[in])
		if in.ghost != nil {
			in.ghost.calledAt = b.table.tick
		}
	}
}

// pin reports false if an earlier call needs another record of the actor.
func (q *incomingCalls) pin(needed neededRecord) bool {
	if earlier := q.records[needed.source]; earlier != nil {
		return earlier == needed.record
	}
	if q.records == nil {
		q.records = map[*imported]*border.Actor{}
	}
	q.records[needed.source] = needed.record
	q.pinned = append(q.pinned, needed.source)
	return true
}

// deliverDueCalls needs the ghosts written.
func (b *Border) deliverDueCalls() {
	q := &b.in.calls
	for _, call := range q.waiting[:q.due] {
		if !call.IsPast {
			b.table.deliver(call.datedCall)
		}
		b.table.remember(call.datedCall)
	}
	if q.due < len(q.waiting) {
		q.waiting = slices.Delete(q.waiting, 0, q.due)
	} else {
		clear(q.waiting)
		q.waiting = emptied(q.waiting)
	}
	q.due = 0
}
