package store

import (
	"cmp"
	"slices"

	"github.com/cellcast/cellcast/internal/codec/protocol"
	"github.com/cellcast/cellcast/wire"
)

// InitialComponent is a component of an actor or a subobject that has initial-only values.
type InitialComponent struct {
	Object    wire.NetID
	Component int
	// ReturnedAt is when it came back from an absence that the client may not have heard of, or zero.
	ReturnedAt wire.Tick
}

// Compare orders components by their objects, and then as the schema does.
func (a InitialComponent) Compare(b InitialComponent) int {
	return cmp.Or(cmp.Compare(a.Object, b.Object), cmp.Compare(a.Component, b.Component))
}

// UsesInitialValues reports whether any object has ever had initial-only values.
func (r *registry) UsesInitialValues() bool { return r.shapes.declaresInitial || r.givenInitial }

// InitialComponents returns, in order, those that a viewer's full record of an actor lists.
func (r *registry) InitialComponents(actor Index, v Viewer) (list []InitialComponent) {
	for i := range r.withSubobjects(actor) {
		sh := r.hot[i].shape
		if sh == nil || !r.Sees(v, i) {
			continue
		}
		for n := range sh.components {
			if c := &sh.components[n]; meets(c.listedFor(), v.audiences()) && r.hasInitialValues(i, c) {
				list = append(list, InitialComponent{Object: r.ID(i), Component: c.index})
			}
		}
	}
	slices.SortFunc(list, InitialComponent.Compare)
	return list
}

func (r *registry) hasInitialValues(i Index, c *shapeComponent) bool {
	for n := range c.sections {
		if initial, updates := r.audiences(i, &c.sections[n]); initial != updates {
			return true
		}
	}
	return false
}

// renewalBits bounds what the dates of an object's returns add to a full record.
func (r *registry) renewalBits(i Index) (total int) {
	sections := r.hot[i].shape.sections
	for n := 0; r.UsesInitialValues() && n < len(sections); n++ {
		if initial, updates := r.audiences(i, &sections[n]); initial != updates {
			total += protocol.MaxRenewalBits
		}
	}
	return total
}

// sinceReturn returns how many ticks ago a component came back, if it has.
func (o *Opening) sinceReturn(object wire.NetID, component int) (ticks uint64, hasReturned bool) {
	at, found := slices.BinarySearchFunc(o.Initial, InitialComponent{Object: object, Component: component}, InitialComponent.Compare)
	if !found || o.Initial[at].ReturnedAt == 0 {
		return 0, false
	}
	return min(uint64(o.Tick-o.Initial[at].ReturnedAt), protocol.MaxRenewalAge), true
}
