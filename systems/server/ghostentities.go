package server

import (
	"slices"

	"github.com/cellcast/cellcast/ecs/column"
	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/internal/codec/layout"
	"github.com/cellcast/cellcast/systems/server/internal/border"
	"github.com/cellcast/cellcast/systems/server/internal/store"
)

// makeEntities gives a ghost an entity for each of its objects, and destroys those of the subobjects that it has lost.
func (w *ghostWriter) makeEntities(g *ghost) {
	objects, actor := w.actors.store, &g.shown.Objects[0]
	w.makeEntity(g, actor, w.actors.actorID)
	if !w.hasEntity(g, actor) {
		return
	}
	for _, index := range slices.Clone(objects.Subobjects(actor.Index)) {
		isListed := slices.ContainsFunc(g.shown.Objects[1:], func(o border.Object) bool { return o.ID == objects.ID(index) })
		if !isListed && !objects.IsVanished(index) {
			w.world.Destroy(objects.Entity(index))
		}
	}
	for i := 1; i < len(g.shown.Objects); i++ {
		o := &g.shown.Objects[i]
		w.makeEntity(g, o, w.actors.subobjectID)
		if w.hasEntity(g, o) && objects.ActorOf(o.Index) == 0 {
			objects.Attach(o.Index, store.Attachment{Actor: actor.Index, Static: o.Static})
		}
	}
}

func (w *ghostWriter) makeEntity(g *ghost, o *border.Object, marker column.ID) {
	objects, isActor := w.actors.store, marker == w.actors.actorID
	o.Index = objects.ByID(o.ID)
	if w.isAlive(o.Index) {
		if objects.IsSubobject(o.Index) == isActor {
			o.Index = 0
		}
		return
	}
	if objects.IsPinned(o.Index) {
		return
	}
	w.planComponents(o, column.Mask{})
	w.add = append(w.add, marker, w.ghostID)
	isPlaced := isActor && g.shown.Key != 0 && w.takeKey(g.shown.Key)
	if isPlaced {
		w.add = append(w.add, w.actors.placedID)
	}
	e := w.world.Create(w.add...)
	if mark := layout.At[rep.Placed](w.world.Get(e, w.actors.placedID)); mark != nil && isPlaced {
		*mark = rep.Placed(g.shown.Key)
	}
	// The game's listener may have destroyed it.
	o.Index = w.actors.track(e)
	if o.Index != 0 && objects.SetID(o.Index, o.ID) {
		w.bind(o.Index, g)
	} else if o.Index != 0 {
		w.world.Destroy(e)
	}
}

// takeKey reports whether a ghost can be the actor of the map that has a key. A server that loads the whole map has a copy
// of each neighbour's, which gives way.
func (w *ghostWriter) takeKey(key uint64) bool {
	other := w.actors.placed.byKey[key]
	if !w.isAlive(other) {
		return true
	}
	if w.at(other) == nil && !w.strips.member(other).isCopy {
		return false
	}
	w.withdraw(other)
	return true
}

// withdraw destroys the entity of an actor that lives on elsewhere. To clients it is no longer relevant.
func (w *ghostWriter) withdraw(actor store.Index) {
	objects := w.actors.store
	w.actors.withdrawn.Set(uint32(actor))
	for _, index := range objects.Subobjects(actor) {
		w.actors.withdrawn.Set(uint32(index))
	}
	if key := objects.Key(actor); w.actors.placed.byKey[key] == actor {
		delete(w.actors.placed.byKey, key)
	}
	w.destroyWithSubobjects(actor)
}

func (w *ghostWriter) destroyWithSubobjects(actor store.Index) {
	objects := w.actors.store
	for _, index := range append(slices.Clone(objects.Subobjects(actor)), actor) {
		if !objects.IsVanished(index) {
			w.world.Destroy(objects.Entity(index))
		}
	}
}

// destroy destroys a ghost's entities, with the ending that its source gave.
func (w *ghostWriter) destroy(g *ghost) {
	actor := w.actors.store.ByID(g.shown.ID)
	if w.at(actor) != g || !w.isAlive(actor) {
		return
	}
	switch g.shown.ending {
	case border.Destroyed:
		w.destroyWithSubobjects(actor)
	case border.TornOff:
		// Tearing off reads the marker, which the game may have written to.
		w.writeMarker(g, &g.shown.Objects[0], w.actors.store.Entity(actor))
		w.actors.tearOff(actor)
		w.destroyWithSubobjects(actor)
	default:
		w.withdraw(actor)
	}
}
