package store

import (
	"slices"

	"github.com/cellcast/cellcast/internal/bitset"
	"github.com/cellcast/cellcast/internal/codec/layout"
	"github.com/cellcast/cellcast/internal/codec/protocol"
	"github.com/cellcast/cellcast/wire"
)

// A record makes an actor whole at one tick:
//
//	full:       id, audience:2, owned:1 [owner:id], keyed:1 [key:64], stateless:1, and unless stateless:
//	            object, then (1, id, static:uint, object) for each subobject, then 0
//	object:     (gap:uint, component) for each, by the schema's numbers, then 0:uint
//	component:  hidden:1 if it has a switch; for each section, included:1 and updated:1 if it is conditional or
//	            in a subobject, and its values if included; or 0, 1, age:uint and its values, if those are renewed
//	delta:      for each updated section of the actor, changed:1 [delta]; for each subobject, changed:1 [the same]

// Viewer is what decides which of an actor's state a connection gets.
type Viewer struct {
	Audience layout.Audience
	// Also has other audiences whose state it gets too. Only a watcher has any.
	Also layout.Audiences
	// Chosen lists the selective subobjects that it gets.
	Chosen []wire.NetID
}

func (v Viewer) audiences() layout.Audiences { return 1<<v.Audience | v.Also }

func meets(a, b layout.Audiences) bool { return a&b != 0 }

// Opening says which initial-only values a full record holds.
type Opening struct {
	// Fresh is whether the client may lack the actor, and so gets them all.
	Fresh bool
	// Otherwise it gets those of the components added since Baseline. Widened is whether its audience has changed or it
	// has been chosen for more, in which case it also gets those of the components that not everyone gets.
	Widened  bool
	Baseline layout.Baseline
	// Skips is the most ticks in a row that the actor's update rate leaves out.
	Skips uint8
	// Initial says which components have come back, as of the record's Tick.
	Initial []InitialComponent
	Tick    wire.Tick
}

// Sees reports whether a viewer of an actor gets one of its objects.
func (r *registry) Sees(v Viewer, i Index) bool {
	if !r.IsSubobject(i) {
		return true
	}
	to := &r.optionalOf(i).Attachment
	return to.Actor != 0 && meets(to.Condition.Initial(), v.audiences()) && r.hot[i].shape != nil &&
		(!to.Selective || slices.Contains(v.Chosen, r.ID(i)))
}

// Changed reports whether this tick changed an actor's values for a viewer, and whether it needs a full record.
func (s *Store) Changed(actor Index, v Viewer) (changed, restructured bool) {
	values, structure := layout.Audiences(0), s.hot[actor].restructured
	for _, id := range v.Chosen {
		if i := s.ByID(id); i != 0 && meets(s.AttachmentOf(i).Condition.Initial(), v.audiences()) {
			values, structure = values|s.hot[i].changed, structure|s.hot[i].restructured
		}
	}
	changed = meets(values, v.audiences()) || s.Dirty(v.Audience).Contains(uint32(actor))
	for also := range bitset.All(uint64(v.Also)) {
		changed = changed || s.Dirty(layout.Audience(also)).Contains(uint32(actor))
	}
	return changed, meets(structure, v.audiences())
}

// WriteFull writes all of an actor that the viewer gets.
func (r *registry) WriteFull(w *wire.BitWriter, actor Index, v Viewer, opening Opening) {
	protocol.WriteID(w, r.ID(actor))
	w.WriteBits(uint64(v.Audience), 2)
	owner, key, stateless := r.cold[actor].owner, r.Key(actor), r.hot[actor].is(isStateless)
	w.WriteBool(owner != 0)
	if owner != 0 {
		protocol.WriteID(w, owner)
	}
	w.WriteBool(key != 0)
	if key != 0 {
		w.WriteBits(key, 64)
	}
	w.WriteUint(uint64(opening.Skips))
	w.WriteBool(stateless)
	if stateless {
		return
	}
	r.writeObject(w, actor, v.audiences(), opening)
	for _, i := range r.Subobjects(actor) {
		if r.Sees(v, i) {
			w.WriteBool(true)
			protocol.WriteID(w, r.ID(i))
			to, own := r.AttachmentOf(i), opening
			w.WriteUint(uint64(to.Static))
			own.Fresh = own.Fresh || own.Widened && (to.Selective || to.Condition.Initial() != layout.Everyone)
			r.writeObject(w, i, v.audiences(), own)
		}
	}
	w.WriteBool(false)
}

func (r *registry) writeObject(w *wire.BitWriter, i Index, to layout.Audiences, opening Opening) {
	o := &r.hot[i]
	previous := -1
	for n := range o.shape.components {
		c := &o.shape.components[n]
		if !meets(c.listedFor(), to) {
			continue
		}
		w.WriteUint(uint64(c.index - previous))
		previous = c.index
		if c.Switchable {
			w.WriteBool(!meets(r.shownTo(i, c), to))
		}
		isNew := opening.Fresh || opening.Baseline.Lacks(c.addedAt[o.row]) || opening.Widened && r.shownTo(i, c) != layout.Everyone
		for number := range c.sections {
			section := &c.sections[number]
			included := true
			if c.Conditional(section.Section) || r.IsSubobject(i) {
				included = r.writeSectionFlags(w, i, section, to, isNew, &opening)
			}
			if included {
				section.WriteFull(w, section.value(o.row))
			}
		}
	}
	w.WriteUint(0)
}

// writeSectionFlags says how a viewer gets a conditional section, and reports whether its values must follow.
func (r *registry) writeSectionFlags(w *wire.BitWriter, i Index, section *shapeSection, to layout.Audiences, isNew bool, opening *Opening) bool {
	initial, updates := r.audiences(i, section)
	updated := meets(updates, to)
	// A former owner cannot know a dynamic field's condition, and zeroes any that is left out.
	included := updated || meets(initial, to) && (isNew || opening.Widened && section.Switch != "")
	if included && !updated {
		if age, hasReturned := opening.sinceReturn(r.ID(i), section.component.index); hasReturned {
			w.WriteBool(false)
			w.WriteBool(true)
			w.WriteUint(age)
			return true
		}
	}
	w.WriteBool(included)
	w.WriteBool(updated)
	return included
}

// shownTo returns who gets a component of an object when it arrives.
func (r *registry) shownTo(i Index, c *shapeComponent) layout.Audiences {
	return r.optionalOf(i).condition(Switch{c.index, WholeComponent}, c.Condition).Initial()
}

// WriteDelta writes what a viewer that has the actor's present structure may lack.
// It is the reference for the shared records.
func (r *registry) WriteDelta(w *wire.BitWriter, actor Index, v Viewer, b layout.Baseline) {
	if r.hot[actor].is(isStateless) {
		return
	}
	r.writeChanges(w, actor, v.audiences(), b)
	for _, i := range r.Subobjects(actor) {
		if !r.Sees(v, i) {
			continue
		}
		changed := r.hasChanges(i, v.audiences(), b)
		w.WriteBool(changed)
		if changed {
			r.writeChanges(w, i, v.audiences(), b)
		}
	}
}

// hasChanges reports whether some audiences may lack a change to an object's own sections.
func (r *registry) hasChanges(i Index, to layout.Audiences, b layout.Baseline) bool {
	o := &r.hot[i]
	for n := range o.shape.sections {
		if section := &o.shape.sections[n]; b.Lacks(section.changedAt[o.row]) && meets(r.updates(i, section), to) {
			return true
		}
	}
	return false
}

func (r *registry) writeChanges(w *wire.BitWriter, i Index, to layout.Audiences, b layout.Baseline) {
	o := &r.hot[i]
	for n := range o.shape.sections {
		section := &o.shape.sections[n]
		if !meets(r.updates(i, section), to) {
			continue
		}
		changed := b.Lacks(section.changedAt[o.row])
		w.WriteBool(changed)
		if changed {
			section.WriteDelta(w, section.value(o.row), b)
		}
	}
}
