package state

import (
	"bytes"
	"maps"
	"slices"

	"github.com/cellcast/cellcast/internal/codec/frame"
	"github.com/cellcast/cellcast/internal/codec/protocol"
)

// difference is the way from what a client has to another state.
type difference struct {
	from, to *State
	// placed has the map's actors of the second state, by key.
	placed map[uint64]*actor
	// isCurrent has, for each slot of the second state, whether the client has that actor just as it is.
	isCurrent []bool
}

// WriteDifference writes two frames that bring a client from another state to this one, and let it keep the actors that
// both have. The first closes slots, and the second has the full records of the actors that differ. It reports false if
// the client must start afresh: it needs another controller, or the map as it was loaded.
func (s *State) WriteDifference(from *State, closes, records *frame.Writer) bool {
	d := difference{from: from, to: s, placed: map[uint64]*actor{}, isCurrent: make([]bool, len(s.slots))}
	closes.Reset()
	if from.ID(frame.ControllerSlot) != s.ID(frame.ControllerSlot) || !d.keepsMap() || !d.writeCloses(closes) {
		return false
	}
	records.Reset()
	for _, key := range slices.Sorted(maps.Keys(s.unplaced)) {
		if !from.unplaced[key] {
			records.AddEvent(frame.Event{Kind: frame.Unplace, Subject: key})
		}
	}
	return s.writeActors(records, d.isCurrent) == nil
}

// all yields the actors that are in slots, and then the frozen ones in no set order.
func (s *State) all(yield func(*actor) bool) {
	for _, a := range s.slots {
		if a != nil && !yield(a) {
			return
		}
	}
	maps.Values(s.frozen)(yield)
}

// keepsMap reports whether the client's map will do. A recording does not say how the map made an actor, so none that
// the client has destroyed or been sent can go back to that.
func (d *difference) keepsMap() bool {
	if d.from.mapName != d.to.mapName {
		return false
	}
	for key := range d.from.unplaced {
		if !d.to.unplaced[key] {
			return false
		}
	}
	for a := range d.to.all {
		if a.key == 0 {
			continue
		}
		if d.placed[a.key] != nil || d.to.unplaced[a.key] {
			// The key has been used again.
			return false
		}
		d.placed[a.key] = a
	}
	for old := range d.from.all {
		if old.key != 0 && !d.to.unplaced[old.key] && !d.canBecome(old, d.placed[old.key]) {
			return false
		}
	}
	return true
}

// writeCloses reports false if it would close the controller.
func (d *difference) writeCloses(w *frame.Writer) bool {
	for slot, old := range d.from.slots {
		switch a := d.to.at(slot); {
		case old == nil:
		case d.canBecome(old, a):
			d.isCurrent[slot] = !old.isStale && hasSameRecord(old, a)
		case slot == frame.ControllerSlot:
			return false
		case old.key != 0 && d.to.unplaced[old.key]:
			w.AddEntry(frame.Entry{Slot: slot, Op: protocol.OpClose, Ending: protocol.Destroyed})
		default:
			w.AddEntry(frame.Entry{Slot: slot, Op: protocol.OpClose, Ending: protocol.Irrelevant})
		}
	}
	return true
}

func hasSameRecord(old, a *actor) bool { return old.record != nil && bytes.Equal(old.record, a.record) }

// canBecome reports whether an actor's full record would leave nothing of what a client has of it. The actor may be nil.
func (d *difference) canBecome(old, a *actor) bool {
	switch {
	case a == nil || a.id != old.id || a.key != old.key:
		return false
	case hasSameRecord(old, a):
		return true
	case d.from.decode(old) != nil || d.to.decode(a) != nil:
		return false
	case old.stateless && len(old.components) == 0:
		return true
	case a.stateless || a.key != 0 && !hasSameComponents(old, a) || !a.overwrites(&a.object, &old.object):
		return false
	}
	for i := range old.subobjects {
		// They mostly keep their order.
		at := i
		if at >= len(a.subobjects) || a.subobjects[at].id != old.subobjects[i].id {
			at = slices.IndexFunc(a.subobjects, func(o object) bool { return o.id == old.subobjects[i].id })
		}
		if at >= 0 && !a.overwrites(&a.subobjects[at], &old.subobjects[i]) {
			return false
		}
	}
	return true
}

// hasSameComponents is asked of the map's actors. A component that a client has removed from one took with it the values
// that the map gave to its unreplicated fields, and the audience decides which it removes.
func hasSameComponents(old, a *actor) bool {
	return old.audience == a.audience &&
		slices.EqualFunc(old.components, a.components, func(x, y component) bool { return x.index == y.index })
}

// overwrites reports whether one of the actor's objects replaces or removes every section that it formerly had.
func (a *actor) overwrites(o, former *object) bool {
	rest := o.components
	for i := range former.components {
		old := &former.components[i]
		for len(rest) > 0 && rest[0].index < old.index {
			rest = rest[1:]
		}
		isThere := len(rest) > 0 && rest[0].index == old.index
		if isThere && old.present&^rest[0].present != 0 || !isThere && !old.isListedFor(a.audience) {
			return false
		}
	}
	return true
}
