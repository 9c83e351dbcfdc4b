package server

import (
	"math"
	"math/bits"
	"slices"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/internal/codec/layout"
	"github.com/cellcast/cellcast/internal/codec/schema"
	"github.com/cellcast/cellcast/internal/intmap"
	"github.com/cellcast/cellcast/systems/server/internal/border"
)

// importTable finds a neighbour's actors by their slots. Thousands of them change in a tick and none is in the cache, so
// its rows are dense, and have all that the usual delta needs.
type importTable struct {
	// rowOf has one more than the row of each slot.
	rowOf intmap.Map[int32]
	rows  []importRow
	free  []int32
	// changed is the memory of the rows that a frame has deltas for.
	changed []int32
}

type importRow struct {
	source *imported
	form   *border.Form
	atoms  []layout.Atom
	// entity is the ghost's, or zero unless a plain component may be written straight to it.
	entity ecs.Entity
}

// at returns the actor in a slot, or nil.
func (t *importTable) at(slot int32) *imported {
	if row := t.rowOf.Get(slot); row != 0 {
		return t.rows[row-1].source
	}
	return nil
}

// set puts an actor in a slot that is free, or takes note of the new state of the one that is there.
func (t *importTable) set(slot int32, in *imported) {
	if in.row == 0 {
		if len(t.free) == 0 {
			t.rows = append(t.rows, importRow{})
			t.free = append(t.free, int32(len(t.rows)))
		}
		last := len(t.free) - 1
		in.row, t.free = t.free[last], t.free[:last]
		t.rowOf.Set(slot, in.row)
	}
	t.rows[in.row-1] = importRow{source: in, form: in.latest.Form, atoms: in.latest.Atoms}
}

func (t *importTable) remove(slot int32) {
	row := t.rowOf.Get(slot)
	t.rows[row-1].source.row = 0
	t.rows[row-1] = importRow{}
	t.rowOf.Delete(slot)
	t.free = append(t.free, row)
}

// removeAll returns the actors that it has removed.
func (t *importTable) removeAll() (removed []*imported) {
	for _, row := range t.rows {
		if row.source != nil {
			row.source.row = 0
			removed = append(removed, row.source)
		}
	}
	*t = importTable{}
	return removed
}

// setEntity says to which entity the actor's plain components may be written, if any.
func (in *imported) setEntity(e ecs.Entity) {
	if in.showsEarlierRecord() {
		e = ecs.Entity{}
	}
	if in.row != 0 {
		in.border.in.actors.rows[in.row-1].entity = e
	}
}

// readDeltas reports whether a frame's deltas are well formed.
func (b *Border) readDeltas() bool {
	r, t := b.in.reader, &b.in.actors
	t.changed = t.changed[:0]
	for slot := -1; ; {
		gap := int(r.ReadUint(uint64(math.MaxInt32 - 1 - slot)))
		if gap == 0 {
			break
		}
		slot += gap
		t.changed = append(t.changed, int32(slot))
	}
	for n, slot := range t.changed {
		t.changed[n] = t.rowOf.Get(slot) - 1
		if t.changed[n] < 0 {
			return false
		}
		t.prefetchRow(t.changed[n])
	}
	for batch := range slices.Chunk(t.changed, prefetchedDeltas) {
		b.prefetchDeltas(batch)
		for _, row := range batch {
			b.readDelta(&t.rows[row])
		}
	}
	return r.Err() == nil
}

func (b *Border) readDelta(row *importRow) {
	r, ghosts := b.in.reader, &b.table.ghosts
	for n := range row.form.Components {
		switch c := &row.form.Components[n]; {
		case c.IsPlain && !row.entity.IsZero():
			value, changed := r.PlainDelta(c, row.atoms)
			if !changed {
				continue
			}
			if at := ghosts.world.Get(row.entity, ghosts.componentIDs[c.Index]); at.IsNil() {
				ghosts.queue(row.source.ghost)
			} else {
				ghosts.restorer.Sections(c.Layout, c.Sections, &value, at, nil)
			}
		case !r.SkipUnchanged(bits.OnesCount64(c.Sections)):
			b.readChange(row.source, &row.source.latest.Objects[0], n)
		}
	}
	if row.form.SubobjectSections == 0 || r.SkipUnchanged(row.form.SubobjectSections) {
		return
	}
	objects := row.source.latest.Objects
	for i := 1; i < len(objects); i++ {
		for n := range objects[i].Components {
			b.readChange(row.source, &objects[i], n)
		}
	}
}

// readChange reads the delta of any component of any object.
func (b *Border) readChange(in *imported, o *border.Object, component int) {
	r, c := b.in.reader, &o.Components[component]
	changed := r.Delta(c)
	if changed && r.Err() == nil && in.ghost != nil && c.Index != schema.Absent {
		b.table.ghosts.change(in.ghost, o, c)
	}
}
