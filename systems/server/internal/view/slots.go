package view

import (
	"math"
	"math/bits"
	"slices"

	"github.com/cellcast/cellcast/internal/bitset"
	"github.com/cellcast/cellcast/internal/codec/protocol"
	"github.com/cellcast/cellcast/systems/server/internal/store"
)

// allocate puts actors that change in the lowest slots and the others in the highest, so that gaps are short.
func (v *View) allocate(changes bool) int32 {
	for v.roomFrom < v.roomTo && v.blocks[v.roomFrom].used == math.MaxUint64 {
		v.roomFrom++
	}
	if changes && v.roomFrom < v.roomTo {
		return firstSlot(v.roomFrom, ^v.blocks[v.roomFrom].used)
	}
	for ; v.roomFrom < v.roomTo; v.roomTo-- {
		if free := ^v.blocks[v.roomTo-1].used; free != 0 {
			return int32((v.roomTo-1)*blockSlots + bits.Len64(free) - 1)
		}
	}
	v.roomFrom, v.roomTo = len(v.blocks), len(v.blocks)+1
	if len(v.blocks) == cap(v.blocks) {
		v.reserve(len(v.blocks) + 1 + len(v.blocks)/2)
	}
	v.flights.widen(len(v.blocks) + 1)
	v.blocks = append(v.blocks, block{})
	v.actors = append(v.actors, make([]store.Index, blockSlots)...)
	v.slots = append(v.slots, make([]slot, blockSlots)...)
	v.levels = append(v.levels, make([]uint8, blockSlots)...)
	return v.allocate(changes)
}

// reserve makes room for a number of blocks, so that the view can grow to that without allocating.
func (v *View) reserve(blocks int) {
	if extra := blocks - len(v.blocks); blocks > cap(v.blocks) {
		v.blocks, v.actors = slices.Grow(v.blocks, extra), slices.Grow(v.actors, extra*blockSlots)
		v.slots, v.levels = slices.Grow(v.slots, extra*blockSlots), slices.Grow(v.levels, extra*blockSlots)
		v.flights.reserve(cap(v.blocks))
		v.closingByID.Reserve(min(3*blocks, blockSlots))
	}
}

func (v *View) free(s int32) {
	v.roomFrom, v.roomTo = min(v.roomFrom, int(s/blockSlots)), max(v.roomTo, int(s/blockSlots)+1)
	b, bit := v.locate(s)
	b.used &^= bit
	b.closing &^= bit
	b.pending &^= bit
	b.blocked &^= bit
	if v.mayComeBack(v.slots[s].ending) {
		v.closingByID.Delete(v.slots[s].id)
	}
	delete(v.streams, s)
	delete(v.initial, s)
	v.used--
	v.checkClosing()
}

// mayComeBack reports whether an id can be in the view again after an ending. Where servers share ids, a new object may
// take that of a destroyed one.
func (v *View) mayComeBack(ending protocol.Ending) bool {
	return ending == protocol.Irrelevant || v.frame.Store.HasIDSpace()
}

// spareClosing is how many more slots may be closing than the view ever had actors.
const spareClosing = 8192

// checkClosing holds arrivals back while too many removals are unacknowledged. A slot that the client was never told
// of is free as soon as it closes, so a client that acknowledges little cannot make the view grow.
func (v *View) checkClosing() { v.holdsArrivals = v.used-v.count > v.peak+spareClosing }

// Private yields the actors whose records are not those of a bystander.
func (v *View) Private(yield func(store.Index) bool) {
	for n := range v.blocks {
		for slots := v.blocks[n].private; slots != 0; slots = bitset.Rest(slots) {
			if !yield(v.actors[firstSlot(n, slots)]) {
				return
			}
		}
	}
}
