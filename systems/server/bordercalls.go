package server

import (
	"slices"

	"github.com/cellcast/cellcast/systems/server/internal/border"
	"github.com/cellcast/cellcast/systems/server/internal/store"
	"github.com/cellcast/cellcast/wire"
)

// collectCalls gives this tick's multicasts to the borders that send their targets.
func (t *borderTable) collectCalls() {
	for i := range t.calls.queue {
		queued := &t.calls.queue[i]
		actor := t.actors.store.ActorOf(queued.target)
		if queued.player != nil || queued.isForwarded || t.strips.member(actor).wanted == 0 || !t.actors.store.IsExportable(queued.target) {
			continue
		}
		call := t.callOf(queued)
		isUnreliable := t.schema.Calls()[call.Index].Unreliable
		for _, b := range t.open {
			if b.wants(actor) && b.link.IsAccepted() && (!isUnreliable || b.link.HasRoom(t.clock.Passed)) {
				b.addCall(call)
			}
		}
	}
}

func (t *borderTable) callOf(queued *queuedCall) border.Call {
	q := t.calls
	call := border.Call{
		Index: queued.call, Target: t.actors.store.ID(queued.target), Actor: t.actors.store.ID(t.actors.store.ActorOf(queued.target)),
		Concealments: t.concealmentsOf(queued.target), Tick: t.tick, Arguments: slices.Clone(q.arguments[queued.arguments.start:queued.arguments.end]),
	}
	for _, index := range q.references[queued.references.start:queued.references.end] {
		call.References = append(call.References, t.actors.store.ID(index))
	}
	if !t.schema.Calls()[call.Index].Unreliable && t.actors.store.IsExportable(queued.target) {
		call.Audience = t.audienceOf(&call)
	}
	return call
}

// addCall puts a call in this tick's frame, with the actors that it needs.
func (b *Border) addCall(call border.Call) {
	b.out.calls = append(b.out.calls, call)
	b.sendNow(call.Actor)
	for _, id := range call.References {
		b.sendNow(id)
	}
}

// sendNow keeps an object's actor from waiting for a later frame, and those on which its place and its relevancy depend.
func (b *Border) sendNow(id wire.NetID) {
	x, t := &b.out, b.table
	actor := t.actors.store.ActorOf(t.actors.store.ByID(id))
	for depth := 0; t.actors.graph.Has(actor) && depth < maxRelativeDepth; depth++ {
		x.called = append(x.called, actor)
		if x.waiting.Contains(uint32(actor)) {
			x.stale.Set(uint32(actor))
		}
		actor = t.strips.upstreamOf(actor)
	}
}

// deliver queues a neighbour's multicast for the clients that have its target. The server's own handlers do not run, since
// the neighbour's have.
func (t *borderTable) deliver(call datedCall) {
	q, objects := t.calls, t.actors.store
	target := objects.ByID(call.Target)
	isFull := len(q.queue) >= maxQueuedCalls || len(q.arguments)+len(call.Arguments) > maxQueuedArguments
	if isFull || target == 0 || objects.IsVanished(target) {
		return
	}
	q.queue = append(q.queue, q.fromBorder(call, target))
	objects.Pin(target, false)
	if g := t.ghosts.at(target); g != nil {
		g.calledAt = t.tick
	}
}

// fromBorder returns a call in the form of the queue, which holds its arguments until the next dispatch.
func (q *callQueue) fromBorder(call datedCall, target store.Index) queuedCall {
	queued := queuedCall{call: call.Index, target: target, isForwarded: true, origin: call.origin, madeUnder: call.Concealments}
	queued.arguments.start, queued.references.start = len(q.arguments), len(q.references)
	q.arguments = append(q.arguments, call.Arguments...)
	for _, id := range call.References {
		if index := q.actors.store.ByID(id); index != 0 {
			q.references = append(q.references, index)
		}
	}
	queued.arguments.end, queued.references.end = len(q.arguments), len(q.references)
	return queued
}
