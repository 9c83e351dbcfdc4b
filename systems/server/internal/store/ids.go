package store

import (
	"math"

	"github.com/cellcast/cellcast/internal/intmap"
	"github.com/cellcast/cellcast/wire"
)

// By default an id is the object's index in its low half, and in its high half how often that index has been used before.
// In an id space the low half counts the objects, and the high half is the space, with the counter's overflow above it.
// Both ways keep both halves small, since the wire spends bits by their size.

// SpaceBits is the size of an id space's number.
const SpaceBits = 20

const generationStep wire.NetID = 1 << 32

// idSpace makes ids that no store with another number makes, and finds objects by ids from any space.
type idSpace struct {
	// number is zero if the store has no space.
	number uint32
	made   uint64
	byID   intmap.Map[wire.NetID]
}

// next skips the ids that objects have brought with them, as those of an earlier server with the same space do.
func (s *idSpace) next() wire.NetID {
	for {
		s.made++
		high := s.made>>32<<SpaceBits | uint64(s.number)
		if id := wire.NetID(high<<32 | s.made&math.MaxUint32); s.byID.Get(id) == 0 {
			return id
		}
	}
}

// ID returns an object's id.
func (r *registry) ID(i Index) wire.NetID { return r.cold[i].id }

// ByID returns the object that has the id, or zero.
func (r *registry) ByID(id wire.NetID) Index {
	if r.HasIDSpace() {
		return r.ids.byID.Get(id)
	}
	if i := Index(id); i > 0 && int(i) < len(r.hot) && r.ID(i) == id && !r.cold[i].entity.IsZero() {
		return i
	}
	return 0
}

// HasIDSpace reports whether [registry.SetIDSpace] has been called.
func (r *registry) HasIDSpace() bool { return r.ids.number != 0 }

// SetIDSpace gives every object, present and future, an id of a space. It reports false, and does nothing, if a send has
// seen any of the present ones.
func (r *registry) SetIDSpace(number uint32) bool {
	if r.living > len(r.newborn) {
		return false
	}
	r.ids = idSpace{number: number, made: r.ids.made}
	for _, i := range r.newborn {
		r.giveID(i)
	}
	return true
}

// SetID changes the id of a newborn object, in a store with an id space. A destroyed object that still has the id ends in
// this tick. SetID reports false if the id is that of a living object, or of one with calls to deliver.
func (r *registry) SetID(i Index, id wire.NetID) bool {
	if holder := r.ByID(id); holder != 0 && holder != i {
		isDestroyed := r.IsVanished(holder) || !r.world.Alive(r.Entity(holder))
		if !isDestroyed || r.hot[holder].is(isPinned) {
			return false
		}
		r.Drop(holder)
	}
	r.ids.byID.Delete(r.ID(i))
	r.cold[i].id = id
	r.ids.byID.Set(id, i)
	return true
}

func (r *registry) giveID(i Index) {
	if r.HasIDSpace() {
		r.cold[i].id = r.ids.next()
		r.ids.byID.Set(r.ID(i), i)
	}
}

// freeID returns the id for the next object at an index. An index whose generations are used up is never used again, so
// that no id comes twice.
func (r *registry) freeID(i Index) (next wire.NetID, isReusable bool) {
	if !r.HasIDSpace() {
		next = r.ID(i) + generationStep
		return next, next >= generationStep
	}
	if r.ByID(r.ID(i)) == i {
		r.ids.byID.Delete(r.ID(i))
	}
	return 0, true
}

// IDSpace returns the number of the store's id space, or zero.
func (r *registry) IDSpace() uint32 { return r.ids.number }
