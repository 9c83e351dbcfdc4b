package view

import (
	"slices"

	"github.com/cellcast/cellcast/systems/server/internal/store"
	"github.com/cellcast/cellcast/wire"
)

// A client keeps the first of a component's initial values, since records repeat them until one is acknowledged. If the
// component, its subobject or its actor goes and comes back, the client may never hear of the absence. So a view follows
// such components through each change of structure, and its records say when one came back.

// followed is what a view knows of one slot's components with initial values.
type followed struct {
	// present is as of tick, and earlier as of the change before that tick.
	present, earlier []store.InitialComponent
	tick             wire.Tick
	// mayHaveMissed is whether the client may have an older structure than the earlier one.
	mayHaveMissed bool
}

// noteStructure must run when a slot's structure has changed, before the view forgets what the client has.
func (v *View) noteStructure(s int32) {
	if !v.frame.Store.UsesInitialValues() || v.slots[s].neverSent {
		return
	}
	f, isFollowed := v.initial[s]
	// A tick may change a structure in several steps, of which only the last is ever sent.
	if !isFollowed || f.tick != v.frame.Tick {
		b, bit := v.locate(s)
		// If the client can only have the structure before this one, it has missed no absence.
		isFirstChange := b.known&bit != 0 || b.fresh&bit != 0 && !isFollowed
		f = followed{earlier: f.present, mayHaveMissed: !isFirstChange}
	}
	v.follow(s, f)
}

// noteReturn must run when an actor gets back a slot that was still closing.
func (v *View) noteReturn(s int32) {
	if v.frame.Store.UsesInitialValues() {
		v.follow(s, followed{mayHaveMissed: true})
	}
}

// follow lists a slot's components with initial values. If any may have been absent, those that the earlier
// list lacks have come back in this tick.
func (v *View) follow(s int32, f followed) {
	f.present, f.tick = v.frame.Store.InitialComponents(v.actors[s], v.Viewer(s)), v.frame.Tick
	for n := 0; f.mayHaveMissed && n < len(f.present); n++ {
		f.present[n].ReturnedAt = f.tick
		if at, found := slices.BinarySearchFunc(f.earlier, f.present[n], store.InitialComponent.Compare); found {
			f.present[n].ReturnedAt = f.earlier[at].ReturnedAt
		}
	}
	if v.initial == nil {
		v.initial = map[int32]followed{}
	}
	v.initial[s] = f
}
