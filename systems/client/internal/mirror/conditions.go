package mirror

import (
	"slices"

	"github.com/cellcast/cellcast/internal/codec/layout"
	"github.com/cellcast/cellcast/internal/codec/protocol"
)

// unlist handles a component that a full record leaves out. The client loses it, unless its condition skips this client
// for being the owner.
func (m *Mirror) unlist(c *instance) {
	o := c.object
	c.updated = 0
	if c.kind.isListedFor(o.Actor.Audience) {
		o.dropped = append(o.dropped, c)
		return
	}
	stays := true
	if c.kind.Condition.EndsBetween(m.formerAudience, o.Actor.Audience) {
		stays = m.withdrawComponent(c)
	}
	if stays {
		o.components = append(o.components, c)
	}
}

func (k *kind) isListedFor(audience layout.Audience) bool {
	return k.Switchable || k.Condition.Initial().Has(audience)
}

// readSectionFlags reads how a conditional section comes. An initial value is renewed if its component has gone and come
// back since the slot's last record.
func (m *Mirror) readSectionFlags() (included, updated, renewed bool) {
	included, updated = m.reader.ReadBool(), m.reader.ReadBool()
	if included || !updated {
		return included, updated, false
	}
	age, ticks := m.reader.ReadUint(protocol.MaxRenewalAge), &m.decoder.Ticks
	return true, false, age < uint64(ticks.Now-ticks.Last)
}

// discarded returns an instance into which to read an initial value that has come before.
func (m *Mirror) discarded(k *kind) *instance {
	if k.discard == nil {
		k.discard = m.newInstance(k, nil)
	}
	return k.discard
}

// withdrawComponent takes from a former owner a component that it is no longer allowed, and reports whether the instance
// stays. It does if the client's own map gave the entity that component.
func (m *Mirror) withdrawComponent(c *instance) (stays bool) {
	if c.mapValue.IsNil() {
		c.object.dropped = append(c.object.dropped, c)
		return false
	}
	for number := range c.kind.Layout.Sections {
		m.withdraw(c, number)
	}
	return true
}

// withdraw has the next commit reset a section that the client is no longer allowed.
func (m *Mirror) withdraw(c *instance, number int) {
	c.kind.Layout.Sections[number].Withdraw(c.value, c.marks)
	c.had &^= 1 << number
	c.withdrawn |= 1 << number
	c.gained, c.marked = true, true
	m.memory.measure(c)
}

// disown resets what only an owner has of an actor of the map, whose entity stays for whoever plays next.
func (m *Mirror) disown(o *Object) {
	for _, c := range o.components {
		if c.kind.own == nil || o.Audience == layout.Other || !m.world.Has(o.Entity, c.kind.id) {
			continue
		}
		endsWhole := c.kind.Switchable || c.kind.Condition.EndsBetween(o.Audience, layout.Other)
		if endsWhole && c.mapValue.IsNil() {
			m.world.Strip(o.Entity, c.kind.id)
			continue
		}
		for number := range c.kind.Layout.Sections {
			if endsWhole || c.kind.Layout.Sections[number].EndsBetween(o.Audience, layout.Other) {
				c.withdrawn |= 1 << number
			}
		}
		if c.withdrawn != 0 {
			m.resetWithdrawn(c, m.world.Get(o.Entity, c.kind.id))
		}
	}
}

// keepMapValue copies a component as the client's map made it, if the server's values may one day be withdrawn.
func (m *Mirror) keepMapValue(c *instance) {
	k := c.kind
	at := m.world.Get(c.object.Entity, k.id)
	if !at.IsNil() && slices.ContainsFunc(k.Layout.Sections, func(s layout.Section) bool { return k.Conditional(&s) }) {
		c.mapValue = layout.New(k.own.Type)
		c.mapValue.Value(k.own.Type).Set(at.Value(k.own.Type))
	}
}

// resetWithdrawn gives an instance's withdrawn sections the values that they had before the server sent any.
func (m *Mirror) resetWithdrawn(c *instance, into layout.Address) {
	unsent := c.mapValue
	// Hooks hear only of what the server has sent.
	if unsent.IsNil() || into == c.received {
		unsent = layout.New(c.kind.own.Type)
	}
	if bridge := c.kind.bridge; bridge != nil {
		bridge.Copy(&m.restorer, c.withdrawn, unsent, into)
	} else {
		c.kind.Layout.Copy(c.withdrawn, unsent, into)
	}
}
