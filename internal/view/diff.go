package view

import (
	"github.com/cellcast/cellcast/internal/layout"
	"github.com/cellcast/cellcast/internal/store"
)

// Diff makes pending the slots whose actors changed this tick. Call it once a tick, before the link sends.
func (v *View) Diff(scratch *Scratch) {
	v.scratch = scratch
	v.catchUp()
	if len(v.waits) > 0 {
		v.pollStreams()
	}
	st := v.frame.Store
	var paced uint64
	for n := range v.blocks {
		b := &v.blocks[n]
		b.ok[v.epoch%layout.WindowEpochs] |= v.settled(n)
		b.pending |= dirtySlots(st.Dirty, (*[blockSlots]store.Index)(v.actors[n*blockSlots:])) &^ b.private
		for private := b.private; private != 0; private &= private - 1 {
			s := lowest(n, private)
			if changed, _ := st.Changes(v.actors[s], v.Viewer(s)); changed {
				b.pending |= private & -private
			}
		}
		paced |= b.paced
	}
	v.plan(paced != 0)
}

// settled returns the slots of a block whose client had everything as of the last tick.
func (v *View) settled(n int) uint64 {
	b := &v.blocks[n]
	return b.known &^ (b.pending | b.frozen | v.flights.union(n, 0))
}

// dirtySlots gathers one bit for each of a block's actors.
func dirtySlots(dirty []uint64, actors *[blockSlots]store.Index) (word uint64) {
	for i := blockSlots - 4; i >= 0; i -= 4 {
		a, b, c, d := uint32(actors[i]), uint32(actors[i+1]), uint32(actors[i+2]), uint32(actors[i+3])
		word = word<<4 | (dirty[a/64]>>(a%64)&1 | dirty[b/64]>>(b%64)&1<<1 | dirty[c/64]>>(c%64)&1<<2 | dirty[d/64]>>(d%64)&1<<3)
	}
	return word
}

// catchUp turns the ring of ok words to the store's epoch. A slot that falls out of it keeps its baseline.
func (v *View) catchUp() {
	for v.epoch != v.frame.Store.Epoch {
		v.epoch++
		for n := range v.blocks {
			b := &v.blocks[n]
			oldest := b.ok[v.epoch%layout.WindowEpochs]
			b.ok[v.epoch%layout.WindowEpochs] = 0
			for fallen := oldest &^ b.inWindow(); fallen != 0; fallen &= fallen - 1 {
				v.slots[lowest(n, fallen)].since = v.epoch - layout.WindowEpochs
			}
		}
	}
}

func (b *block) inWindow() uint64 { return b.ok[0] | b.ok[1] | b.ok[2] | b.ok[3] }

// confirm notes that the client has got, for some slots of a block, every change from before an epoch.
func (v *View) confirm(n int, slots uint64, before layout.Epoch) {
	b := &v.blocks[n]
	if v.epoch-before < layout.WindowEpochs {
		b.ok[before%layout.WindowEpochs] |= slots
	} else {
		for late := slots; late != 0; late &= late - 1 {
			// Acknowledgements can come out of order.
			if s := &v.slots[lowest(n, late)]; b.known&late&-late == 0 || int32(before-s.since) > 0 {
				s.since = before
			}
		}
	}
	b.known |= slots
	b.fresh &^= slots
	b.widened &^= slots
	v.watch.acknowledged(n, slots, v.frame.Tick)
}
