package mirror

import (
	"slices"

	"github.com/cellcast/cellcast/internal/codec/layout"
	"github.com/cellcast/cellcast/internal/codec/protocol"
	"github.com/cellcast/cellcast/internal/vector"
)

// commit carries what was decoded into the world: removals, new entities, values, and only then notifies.
func (m *Mirror) commit() {
	for _, o := range m.queue {
		if o.isNew && o.key != 0 {
			m.evictSameName(o)
		}
	}
	for _, d := range m.departures {
		m.removeEntity(d.object, d.ending)
	}
	// Marking a reference queues its holder, so the list grows.
	for i := 0; i < len(m.queue); i++ {
		if o := m.queue[i]; o.restructured {
			m.restructure(o)
		}
	}
	for _, o := range m.queue {
		for _, c := range o.components {
			if c.marked && c.kind.own != nil {
				m.write(c)
			}
		}
	}
	for _, o := range m.queue {
		m.notify(o)
	}
	for _, o := range m.queue {
		wasNew := o.isNew
		o.isNew, o.queued, o.restructured = false, false, false
		if wasNew && m.world.Alive(o.Entity) {
			m.listener.Spawned(o)
		}
	}
	for _, d := range m.departures {
		m.free = append(m.free, d.object)
	}
	m.queue, m.departures = m.queue[:0], m.departures[:0]
	m.tables.recycle(m.byID)
}

func (m *Mirror) removeEntity(o *Object, ending protocol.Ending) {
	if m.world.Alive(o.Entity) {
		m.listener.Despawning(o, ending)
	}
	delete(m.byEntity, o.Entity)
	if ending == Disconnected && o.key != 0 {
		m.disown(o)
	}
	if ending == protocol.TornOff || ending == Disconnected && o.key != 0 {
		m.world.Strip(o.Entity, m.proxyID)
		if ending == protocol.TornOff {
			m.world.Strip(o.Entity, m.placed.id)
		}
	} else {
		m.world.Destroy(o.Entity)
	}
	// An entity that stays the map's must stay known, since the world is searched for those only once a frame.
	if o.key != 0 && ending != Disconnected {
		delete(m.placed.byKey, o.key)
	}
	m.memory.held -= objectBytes
	tableBytes := m.tables.depart(o)
	// An entity that the client's own map made is not the server's doing.
	if m.world.Alive(o.Entity) && !m.world.Has(o.Entity, m.placed.id) {
		m.memory.keep(o, tableBytes)
	} else {
		o.table.leave()
	}
	for _, c := range append(o.components, o.dropped...) {
		m.recycle(c)
	}
	o.components, o.dropped = o.components[:0], o.dropped[:0]
	m.markReferrers(o.ID)
}

// restructure gives an object an entity with the components that it now has.
func (m *Mirror) restructure(o *Object) {
	m.add, m.remove = m.add[:0], m.remove[:0]
	if o.isNew {
		o.Entity = m.claimPlaced(o)
	}
	exists := m.world.Alive(o.Entity)
	if !exists && !o.isNew {
		return
	}
	if !m.world.Has(o.Entity, m.proxyID) {
		m.add = append(m.add, m.proxyID)
	}
	if o.Actor != o && !m.world.Has(o.Entity, m.subobjectID) {
		m.add = append(m.add, m.subobjectID)
	}
	for _, c := range o.components {
		if c.kind.own != nil && c.isNew && o.key != 0 {
			m.keepMapValue(c)
		}
		if c.kind.own != nil && !m.world.Has(o.Entity, c.kind.id) {
			m.add = append(m.add, c.kind.id)
			m.markAll(c)
		}
	}
	for _, c := range o.dropped {
		if c.kind.own != nil && m.world.Has(o.Entity, c.kind.id) {
			m.remove = append(m.remove, c.kind.id)
		}
	}
	if exists && o.key != 0 && !o.stateless && !o.listed {
		o.listed = true
		m.removeUnlisted(o)
	}

	if exists {
		m.makeWayForRelation(o)
		m.world.Exchange(o.Entity, m.add, m.remove)
	} else {
		o.Entity = m.world.Create(m.add...)
	}
	if o.isNew {
		m.byEntity[o.Entity] = o
		if o.key != 0 {
			m.placed.byKey[o.key] = o.Entity
		}
		m.markReferrers(o.ID)
	}
	m.listener.Describe(o)
	if o.Actor == o && o.Frozen {
		for _, subobject := range o.Subobjects {
			m.listener.Describe(subobject)
		}
	}
}

// markAll has a component written whole, since the game removed it or it has just been added.
func (m *Mirror) markAll(c *instance) {
	c.marked = true
	for field := 0; !c.isNew && field < len(c.marks); field++ {
		c.marks[field] |= layout.Received
	}
}

// removeUnlisted strips from an actor of the map the components that the server's no longer has.
func (m *Mirror) removeUnlisted(o *Object) {
	for _, k := range m.kinds {
		isOfKind := func(c *instance) bool { return c.kind == k }
		if k.own != nil && !k.Switchable && k.isListedFor(o.Audience) && m.world.Has(o.Entity, k.id) &&
			!slices.ContainsFunc(o.components, isOfKind) && !slices.ContainsFunc(o.dropped, isOfKind) {
			m.remove = append(m.remove, k.id)
		}
	}
}

func (m *Mirror) write(c *instance) {
	if at := m.world.Get(c.object.Entity, c.kind.id); !at.IsNil() {
		c.writtenAt = vector.HintOf(layout.At[byte](at))
		m.restore(c, at, c.marks)
		if c.kind.Layout.HasTarget {
			m.writeTarget(c)
		}
	}
	if c.kind.Layout.HasReferences {
		m.references.link(c)
	}
}
