package store

import (
	"sync/atomic"

	"github.com/cellcast/cellcast/ecs/column"
	"github.com/cellcast/cellcast/internal/codec/layout"
	"github.com/cellcast/cellcast/internal/codec/schema"
)

// shape holds, a row each, the objects that have the same replicated components.
type shape struct {
	components []shapeComponent
	sections   []shapeSection
	// updated lists, for each audience, the sections whose changes it gets.
	updated [layout.AudienceCount][]*shapeSection
	// locator is the component that places an actor, or nil.
	locator *shapeComponent
	// relations are the components whose targets replicate.
	relations    []column.ID
	maxFixedBits int
	hasParts     bool
	// entryWork is what its sections add to the work of an object's entering a view.
	entryWork int

	rows int32
	free []int32
}

type shapeComponent struct {
	*schema.Component
	index    int
	id       column.ID
	sections []shapeSection
	// addedAt has when each row gained it.
	addedAt []layout.Epoch
}

type shapeSection struct {
	*layout.Section
	component *shapeComponent
	// number counts within the component.
	number  int
	updates layout.Audiences
	// Each section has its own columns, so that a change reads no other's memory.
	atoms []layout.Atom
	parts []layout.Part
	// changedAt has when each row last changed.
	changedAt []layout.Epoch
	// latest is no earlier than any of them, so that a section at rest need not be looked into. Workers share it.
	latest atomic.Uint32
	// trails has the recent steps of the first rows, or of none if the section has never been predicted.
	trails layout.Trail
}

// sectionOverheadBits bounds what a full record spends on a section or a component besides its values.
const sectionOverheadBits = 20

// Entering a view takes about baseWork, and sectionWork for each section, where writing one number takes 1. A small
// actor has two sections of two numbers.
const baseWork, sectionWork, smallActorWork = 64, 8, baseWork + 2*(sectionWork+2)

// EntryCost returns how many times a small actor's work it takes, on average, to send a new actor to a client.
func (r *registry) EntryCost() float64 {
	var objects, work int64
	for _, sh := range r.shapes.byMask {
		count := int64(sh.rows) - int64(len(sh.free))
		objects += count
		work += count * int64(baseWork+sh.entryWork)
	}
	return float64(work) / float64(max(1, objects)*smallActorWork)
}

// shapeSet makes each shape once.
type shapeSet struct {
	// components are the schema's, and ids theirs in the world.
	components []*schema.Component
	ids        []column.ID
	byMask     map[column.Mask]*shape
	// declaresInitial is set once a shape has a component or a field that is declared with an initial condition.
	declaresInitial bool
}

func newShapeSet(world *column.World, declared *schema.Schema) shapeSet {
	set := shapeSet{components: declared.Components(), byMask: map[column.Mask]*shape{}}
	for _, c := range set.components {
		set.ids = append(set.ids, world.Register(c.Layout.Type))
	}
	return set
}

// of returns the shape of the entities that have some components.
func (s *shapeSet) of(mask column.Mask) *shape {
	var replicated column.Mask
	for _, id := range s.ids {
		replicated.Set(id, mask.Get(id))
	}
	if known := s.byMask[replicated]; known != nil {
		return known
	}
	sh, sections := new(shape), 0
	s.byMask[replicated] = sh
	for index, c := range s.components {
		if mask.Get(s.ids[index]) {
			sh.components = append(sh.components, shapeComponent{Component: c, index: index, id: s.ids[index]})
			sections += len(c.Layout.Sections)
		}
	}
	// Pointers to the sections are kept, so the list must never move.
	sh.sections = make([]shapeSection, 0, sections)
	for i := range sh.components {
		sh.addComponent(&sh.components[i])
	}
	for i := range sh.sections {
		if section := &sh.sections[i]; section.Condition.IsInitial() || section.component.Condition.IsInitial() {
			s.declaresInitial = true
		}
	}
	return sh
}

func (sh *shape) addComponent(c *shapeComponent) {
	first := len(sh.sections)
	for number := range c.Layout.Sections {
		section := &c.Layout.Sections[number]
		sh.sections = append(sh.sections, shapeSection{
			Section: section, component: c, number: number,
			updates: c.Condition.Updates() & section.Condition.Updates(),
		})
		for audience := range layout.AudienceCount {
			if added := &sh.sections[len(sh.sections)-1]; added.updates.Has(audience) {
				sh.updated[audience] = append(sh.updated[audience], added)
			}
		}
		sh.maxFixedBits += section.MaxFixedBits() + sectionOverheadBits
		sh.entryWork += sectionWork + section.AtomCount()
	}
	c.sections = sh.sections[first:]
	sh.hasParts = sh.hasParts || c.Layout.Parts > 0
	sh.maxFixedBits += sectionOverheadBits
	if c.Layout.HasTarget {
		sh.relations = append(sh.relations, c.id)
	}
	if sh.locator == nil && c.Ground != nil {
		sh.locator = c
	}
}

// component returns the one with an index in the schema, or nil. A nil shape has none.
func (sh *shape) component(index int) *shapeComponent {
	for n := 0; sh != nil && n < len(sh.components); n++ {
		if sh.components[n].index == index {
			return &sh.components[n]
		}
	}
	return nil
}

func (s *shapeSection) value(row int32) layout.Value {
	atoms, parts := s.AtomCount(), s.PartCount()
	return layout.Value{Atoms: s.atoms[int(row)*atoms:][:atoms], Parts: s.parts[int(row)*parts:][:parts]}
}

// noteChange says that some row has changed in the present epoch.
func (s *shapeSection) noteChange(now layout.Epoch) {
	// Storing only a new value leaves the cache line shared among the workers.
	if s.latest.Load() != uint32(now) {
		s.latest.Store(uint32(now))
	}
}

// isAtRest reports whether no row has changed since a baseline.
func (s *shapeSection) isAtRest(baseline layout.Baseline) bool {
	return !baseline.Lacks(layout.Epoch(s.latest.Load()))
}

// allocate returns an empty row.
func (sh *shape) allocate() (row int32) {
	if last := len(sh.free) - 1; last >= 0 {
		row, sh.free = sh.free[last], sh.free[:last]
		return row
	}
	for i := range sh.sections {
		section := &sh.sections[i]
		section.atoms = append(section.atoms, make([]layout.Atom, section.AtomCount())...)
		section.parts = append(section.parts, make([]layout.Part, section.PartCount())...)
		section.changedAt = append(section.changedAt, 0)
	}
	for i := range sh.components {
		sh.components[i].addedAt = append(sh.components[i].addedAt, 0)
	}
	sh.rows++
	return sh.rows - 1
}

func (sh *shape) release(row int32) {
	for i := range sh.sections {
		clear(sh.sections[i].value(row).Parts)
		clear(sh.sections[i].trail(row))
	}
	sh.free = append(sh.free, row)
}

// reshape moves an object to another shape. It keeps the state of the components that both have, and returns who
// can tell the difference.
func (o *object) reshape(to *shape, now layout.Epoch) (told layout.Audiences) {
	from, row := o.shape, to.allocate()
	for c := range to.components {
		component := &to.components[c]
		old := from.component(component.index)
		if old == nil {
			told |= component.listedFor()
			component.addedAt[row] = now
		} else {
			component.addedAt[row] = old.addedAt[o.row]
		}
		for number := range component.sections {
			section := &component.sections[number]
			value, changedAt := section.value(row), &section.changedAt[row]
			if old == nil {
				section.Blank(value, now.LongAgo())
				*changedAt = now.LongAgo()
				continue
			}
			kept := old.sections[number].value(o.row)
			copy(value.Atoms, kept.Atoms)
			copy(value.Parts, kept.Parts)
			*changedAt = old.sections[number].changedAt[o.row]
			section.noteChange(now)
		}
	}
	if from != nil {
		for c := range from.components {
			if to.component(from.components[c].index) == nil {
				told |= from.components[c].listedFor()
			}
		}
		from.release(o.row)
	}
	o.shape, o.row = to, row
	return told
}
