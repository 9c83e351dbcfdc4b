package mirror

import (
	"slices"

	"github.com/cellcast/cellcast/internal/codec/layout"
	"github.com/cellcast/cellcast/internal/codec/schema"
)

// Records are decoded in the server's layouts. A component that the client lacks is decoded too, since deltas follow
// it, and never reaches the world. One whose type differs reaches it over a bridge.

// Adopt has the mirror read the records of a binding's server. It must hold no objects.
func (m *Mirror) Adopt(b *schema.Binding) {
	if b == m.binding {
		return
	}
	for _, k := range m.kinds {
		m.forget(k)
	}
	m.binding, m.kinds, m.memory.pooled = b, nil, 0
	for index, sent := range b.Sent.Components() {
		match := b.OwnComponent(index)
		k := new(kind)
		if match.Index != schema.Absent {
			k = m.ownKinds[match.Index]
		}
		k.Component, k.index, k.bridge, k.bytes = sent, index, match.Bridge, instanceBytes+sent.Layout.Footprint()
		if k.bridge != nil {
			k.bytes += int64(k.own.Type.Size())
			k.ownMarks = make([]layout.Mark, len(k.own.Fields))
		}
		m.kinds = append(m.kinds, k)
	}
}

// forget frees the instances that a kind keeps, which have the last server's layout.
func (m *Mirror) forget(k *kind) {
	if k.discard != nil {
		m.memory.held -= k.bytes + k.discard.partBytes
	}
	k.free, k.discard = nil, nil
}

// dropUnsent removes the components that a binding's server does not send, from objects that it inherits.
// If the others would pass the limit on memory in its layouts, they go too, and its records meet that limit.
func (m *Mirror) dropUnsent(kept []*Object, b *schema.Binding) {
	sizes := map[*kind]int64{}
	for index, sent := range b.Sent.Components() {
		if match := b.OwnComponent(index); match.Index != schema.Absent {
			sizes[m.ownKinds[match.Index]] = instanceBytes + sent.Layout.Footprint()
		}
	}
	room := m.memory.maxBytes - m.memory.held
	for _, o := range kept {
		o.components = slices.DeleteFunc(o.components, func(c *instance) bool {
			size, isSent := sizes[c.kind]
			if growth := size - c.kind.bytes; isSent && growth <= room {
				room -= growth
				return false
			}
			o.dropped, o.restructured = append(o.dropped, c), true
			m.enqueue(o)
			return true
		})
	}
}

// adoptKeeping is Adopt with inherited objects. Their values are forgotten, since the server's first record of each is
// a full one. The world, and what hooks last heard, stay as they are.
func (m *Mirror) adoptKeeping(kept []*Object, b *schema.Binding) {
	formerStatics := m.binding.Sent.Statics()
	for _, o := range kept {
		for _, c := range o.components {
			m.memory.held -= c.kind.bytes + c.partBytes
		}
	}
	m.Adopt(b)
	for _, o := range kept {
		for _, c := range o.components {
			l := c.kind.Layout
			c.value, c.marks, c.had, c.updated, c.partBytes = l.NewValue(), make([]layout.Mark, len(l.Fields)), 0, 0, 0
			m.memory.held += c.kind.bytes
		}
		slices.SortFunc(o.components, func(a, b *instance) int { return a.kind.index - b.kind.index })
		if o.Static > 0 {
			name := formerStatics[o.Static-1].Name
			o.Static = 1 + slices.IndexFunc(b.Sent.Statics(), func(s schema.Static) bool { return s.Name == name })
		}
	}
}

// StaticName returns the name of a static subobject, or an empty one.
func (m *Mirror) StaticName(o *Object) string {
	if o.Static == 0 {
		return ""
	}
	return m.binding.Sent.Statics()[o.Static-1].Name
}

// restore writes the marked fields of an instance, or all of them if marks is nil, into a value of the client's type.
func (m *Mirror) restore(c *instance, into layout.Address, marks []layout.Mark) {
	if c.gained && c.withdrawn != 0 {
		m.resetWithdrawn(c, into)
	}
	if bridge := c.kind.bridge; bridge != nil {
		bridge.Restore(&m.restorer, c.had, &c.value, into, marks)
	} else {
		m.restorer.Sections(c.kind.Layout, c.had, &c.value, into, marks)
	}
}

// ownMarks returns an instance's marks by the fields of the client's type.
func (c *instance) ownMarks() []layout.Mark {
	k := c.kind
	if k.bridge == nil {
		return c.marks
	}
	k.bridge.OwnMarks(c.marks, k.ownMarks)
	return k.ownMarks
}
