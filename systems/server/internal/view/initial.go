package view

import (
	"slices"

	"github.com/cellcast/cellcast/systems/server/internal/store"
)

// A client keeps the first of a component's initial values, since records repeat them until one is acknowledged. If the
// component, its subobject or its actor goes and comes back, the client may never hear of the absence. So a view follows
// such components through each change of structure, and its records say when one came back.

// noteStructure must run when a slot's structure has changed, before the view forgets what the client has.
func (v *View) noteStructure(s int32) {
	if !v.frame.Store.UsesInitialValues() || v.slots[s].neverSent {
		return
	}
	b, bit := v.locate(s)
	earlier, isFollowed := v.initial[s]
	// If the client can only have the structure before this one, it has missed no absence.
	isFirstChange := b.known&bit != 0 || b.fresh&bit != 0 && !isFollowed
	v.followInitial(s, earlier, !isFirstChange)
}

// noteReturn must run when an actor gets back a slot that was still closing.
func (v *View) noteReturn(s int32) {
	if v.frame.Store.UsesInitialValues() {
		v.followInitial(s, nil, true)
	}
}

// followInitial lists a slot's components with initial values. If any may have been absent, those that the earlier
// list lacks have come back in this tick.
func (v *View) followInitial(s int32, earlier []store.InitialComponent, mayHaveMissed bool) {
	present := v.frame.Store.InitialComponents(v.actors[s], v.Viewer(s))
	for n := 0; mayHaveMissed && n < len(present); n++ {
		present[n].ReturnedAt = v.frame.Tick
		if at, found := slices.BinarySearchFunc(earlier, present[n], store.InitialComponent.Compare); found {
			present[n].ReturnedAt = earlier[at].ReturnedAt
		}
	}
	if b, bit := v.locate(s); len(present) == 0 && b.fresh&bit == 0 {
		delete(v.initial, s)
		return
	}
	if v.initial == nil {
		v.initial = map[int32][]store.InitialComponent{}
	}
	v.initial[s] = present
}
