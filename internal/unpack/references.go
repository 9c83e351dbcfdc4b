package unpack

import (
	"slices"

	"github.com/cellcast/cellcast/internal/layout"
	"github.com/cellcast/cellcast/wire"
)

// referrer is a field that holds an id.
type referrer struct {
	component *instance
	field     int
	id        wire.NetID
}

// linkReferences lists a component under each id that it holds, so that it hears when that object comes or goes.
func (m *Mirror) linkReferences(c *instance) {
	m.found = m.found[:0]
	for number := range c.kind.Layout.Sections {
		section := &c.kind.Layout.Sections[number]
		section.References(section.Of(c.value), func(field int, id wire.NetID) {
			m.found = append(m.found, referrer{c, field, id})
		})
	}
	if slices.Equal(m.found, c.references) {
		return
	}
	m.unlinkReferences(c)
	c.references = append(c.references, m.found...)
	for _, r := range c.references {
		m.referrers[r.id] = append(m.referrers[r.id], r)
	}
}

func (m *Mirror) unlinkReferences(c *instance) {
	for _, r := range c.references {
		if rest := slices.DeleteFunc(m.referrers[r.id], func(r referrer) bool { return r.component == c }); len(rest) > 0 {
			m.referrers[r.id] = rest
		} else {
			delete(m.referrers, r.id)
		}
	}
	c.references = c.references[:0]
}

// markReferrers has the fields that hold an id written and notified again.
func (m *Mirror) markReferrers(id wire.NetID) {
	for _, r := range m.referrers[id] {
		if o := r.component.object; m.byID[o.ID] == o {
			r.component.marks[r.field] |= layout.Received | layout.Changed
			r.component.marked = true
			m.touch(o)
		}
	}
}
