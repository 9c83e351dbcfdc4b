package server

import (
	"github.com/cellcast/cellcast/repgraph"
	"github.com/cellcast/cellcast/systems/server/internal/store"
)

// captureNewborn reads the markers and the state of whatever is new in this tick among a call's target, its actor
// and the subobjects that the actor has so far. No scan will, if their entities go before the Send. The world may be locked.
func (t *actorTable) captureNewborn(target store.Index) {
	actor := t.store.ActorOf(target)
	if actor == 0 {
		actor = t.track(t.ifActor(t.actorOf(t.store.Entity(target))))
	}
	if !t.graph.Has(actor) {
		return
	}
	if t.store.IsNewborn(actor) && !t.captureNewbornActor(actor) {
		return
	}
	// Attaching reorders the actor's list.
	var subobjects []store.Index
	for _, index := range t.store.Subobjects(actor) {
		if t.store.IsNewborn(index) {
			subobjects = append(subobjects, index)
		}
	}
	if t.store.ActorOf(target) == 0 && t.store.IsNewborn(target) {
		subobjects = append(subobjects, target)
	}
	for _, index := range subobjects {
		t.captureNewbornSubobject(index, actor)
	}
}

// captureNewbornActor reports whether the entity is still an actor.
func (t *actorTable) captureNewbornActor(index store.Index) bool {
	marker := t.actor(t.store.Entity(index))
	if marker == nil {
		return false
	}
	// The actors that decide its relevancy may be new too.
	t.track(marker.Owner)
	t.track(marker.Parent)
	t.track(marker.Instigator)
	t.readActorMarker(index)
	t.store.CaptureNewborn(index)
	return true
}

func (t *actorTable) captureNewbornSubobject(index, actor store.Index) {
	marker := t.subobject(t.store.Entity(index))
	if marker == nil {
		return
	}
	to := t.attachmentFor(index, *marker)
	if to.Actor != actor || !t.store.Attach(index, to) {
		return
	}
	if to.Selective {
		t.selective.Set(uint32(actor))
	}
	t.store.CaptureNewborn(index)
}

// hideIfFollowing hides an actor that was made and destroyed in this tick, if it took its relevancy from one that has gone too.
// It would otherwise go by its distance, to players who never had the other.
func (t *actorTable) hideIfFollowing(index, gone store.Index) {
	if !t.store.IsNewborn(index) || !t.store.IsVanished(index) {
		return
	}
	rules := t.graph.Rules(index)
	if rules.Attached && rules.Parent == gone || rules.Scope == repgraph.FollowOwner && rules.Owner == gone {
		rules.Hidden = true
		t.graph.Set(index, rules)
	}
}
