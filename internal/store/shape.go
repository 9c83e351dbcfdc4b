package store

import (
	"slices"

	"github.com/cellcast/cellcast/internal/column"
	"github.com/cellcast/cellcast/internal/layout"
	"github.com/cellcast/cellcast/internal/schema"
)

// shape holds, a row each, the objects that have the same replicated components.
type shape struct {
	components []shapeComponent
	sections   []shapeSection
	// shared lists the sections whose changes go to connections that do not own the actor.
	shared []*shapeSection
	// isShort is whether every shared section has a short delta.
	isShort bool
	// locator is the component that places an actor, or nil.
	locator      *shapeComponent
	maxFixedBits int

	cellsPerRow, partsPerRow, stampsPerRow int

	cells []layout.Cell
	parts []layout.Part
	// stamps has when each section last changed, and then when each component was added.
	stamps []layout.Epoch
	rows   int32
	free   []int32
}

type shapeComponent struct {
	*schema.Component
	index    int
	id       column.ID
	sections []shapeSection
	born     int
}

type shapeSection struct {
	*layout.Section
	component *shapeComponent
	// number counts within the component.
	number            int
	cell, part, stamp int
	updates           layout.Audiences
}

// sectionOverheadBits bounds what a full record spends on a section or a component besides its values.
const sectionOverheadBits = 20

func (s *Store) shapeFor(mask column.Mask) *shape {
	var replicated column.Mask
	for _, id := range s.ids {
		replicated.Set(id, mask.Get(id))
	}
	if known := s.shapes[replicated]; known != nil {
		return known
	}
	sh := &shape{isShort: true}
	s.shapes[replicated] = sh
	for index, c := range s.schema.Components() {
		if mask.Get(s.ids[index]) {
			sh.components = append(sh.components, shapeComponent{Component: c, index: index, id: s.ids[index]})
			sh.stampsPerRow += len(c.Layout.Sections)
		}
	}
	sh.sections = make([]shapeSection, 0, sh.stampsPerRow)
	for i := range sh.components {
		sh.addComponent(&sh.components[i])
	}
	return sh
}

func (sh *shape) addComponent(c *shapeComponent) {
	first := len(sh.sections)
	for number := range c.Layout.Sections {
		section := &c.Layout.Sections[number]
		sh.sections = append(sh.sections, shapeSection{
			Section: section, component: c, number: number,
			cell: sh.cellsPerRow + section.FirstCell, part: sh.partsPerRow + section.FirstPart, stamp: len(sh.sections),
			updates: c.Condition.Updates() & section.Condition.Updates(),
		})
		if added := &sh.sections[len(sh.sections)-1]; added.updates.Has(layout.Other) {
			sh.shared = append(sh.shared, added)
			sh.isShort = sh.isShort && section.IsShort()
		}
		sh.maxFixedBits += section.MaxFixedBits() + sectionOverheadBits
	}
	c.sections, c.born = sh.sections[first:], sh.stampsPerRow
	sh.cellsPerRow += c.Layout.Cells
	sh.partsPerRow += c.Layout.Parts
	sh.stampsPerRow++
	sh.maxFixedBits += sectionOverheadBits
	if sh.locator == nil && c.Ground != nil {
		sh.locator = c
	}
}

func (sh *shape) component(index int) *shapeComponent {
	if at := slices.IndexFunc(sh.components, func(c shapeComponent) bool { return c.index == index }); at >= 0 {
		return &sh.components[at]
	}
	return nil
}

func (sh *shape) value(row int32, section *shapeSection) layout.Value {
	return layout.Value{
		Cells: sh.cells[int(row)*sh.cellsPerRow+section.cell:][:section.CellCount()],
		Parts: sh.parts[int(row)*sh.partsPerRow+section.part:][:section.PartCount()],
	}
}

func (sh *shape) stamp(row int32, which int) *layout.Epoch {
	return &sh.stamps[int(row)*sh.stampsPerRow+which]
}

// allocate returns an empty row.
func (sh *shape) allocate() (row int32) {
	if last := len(sh.free) - 1; last >= 0 {
		row, sh.free = sh.free[last], sh.free[:last]
		return row
	}
	sh.cells = append(sh.cells, make([]layout.Cell, sh.cellsPerRow)...)
	sh.parts = append(sh.parts, make([]layout.Part, sh.partsPerRow)...)
	sh.stamps = append(sh.stamps, make([]layout.Epoch, sh.stampsPerRow)...)
	sh.rows++
	return sh.rows - 1
}

func (sh *shape) release(row int32) {
	clear(sh.parts[int(row)*sh.partsPerRow:][:sh.partsPerRow])
	sh.free = append(sh.free, row)
}

// reshape moves an object to another shape. It keeps the state of the components that both have, and returns who
// can tell the difference.
func (s *Store) reshape(i Index, to *shape) (told layout.Audiences) {
	o := &s.objects[i]
	from, row := o.shape, to.allocate()
	for c := range to.components {
		component := &to.components[c]
		var old *shapeComponent
		if from != nil {
			old = from.component(component.index)
		}
		if old == nil {
			told |= component.listedFor()
			*to.stamp(row, component.born) = s.Epoch
		} else {
			*to.stamp(row, component.born) = *from.stamp(o.row, old.born)
		}
		for number := range component.sections {
			section := &component.sections[number]
			value, stamp := to.value(row, section), to.stamp(row, section.stamp)
			if old == nil {
				value.Reset(s.Epoch.LongAgo())
				*stamp = s.Epoch.LongAgo()
				continue
			}
			kept := from.value(o.row, &old.sections[number])
			copy(value.Cells, kept.Cells)
			copy(value.Parts, kept.Parts)
			*stamp = *from.stamp(o.row, old.sections[number].stamp)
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
