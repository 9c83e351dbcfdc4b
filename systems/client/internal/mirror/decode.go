package mirror

import (
	"math"
	"slices"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/internal/codec/layout"
	"github.com/cellcast/cellcast/internal/codec/protocol"
	"github.com/cellcast/cellcast/wire"
)

// ApplyState applies the state of one packet. If that is malformed, or has [Mirror.Overflowed], it returns false and
// leaves the world as it was, and the mirror is then good only for [Mirror.Clear].
func (m *Mirror) ApplyState(tick wire.Tick, state []byte) bool {
	m.prefetchLastWritten()
	r := m.start(state)
	m.Flags = r.ReadBits(protocol.FlagBits)
	gapOp := uint64(protocol.OpDelta)
	if r.ReadBool() {
		gapOp = protocol.OpPredicted
	}
	for s := -1; !isPadding(*r); {
		op := gapOp
		switch gap := int(r.ReadUint(protocol.MaxSlots)) + 1; {
		case gap < protocol.EscapeGap:
			s += gap
		case gap > protocol.EscapeGap:
			s += gap - 1
		default:
			op, s = r.ReadBits(protocol.OpBits), int(r.ReadUint(protocol.MaxSlots-1))
		}
		switch op {
		case protocol.OpClose:
			m.closeSlot(s, tick, protocol.Ending(r.ReadBits(protocol.EndingBits)))
		case protocol.OpFull:
			m.readRecord(s, tick, op)
		default:
			m.readRecord(s, tick, op)
			gapOp = op
		}
	}
	m.rememberWritten()
	return m.finish()
}

// isPadding reports whether all that is left is fewer than 8 zero bits, as it also is after a failure.
func isPadding(r wire.BitReader) bool { return r.Remaining() < 8 && r.ReadBits(r.Remaining()) == 0 }

// ApplyRecord applies a record from a stream or a call, unless the slot has moved on.
func (m *Mirror) ApplyRecord(s int, tick wire.Tick, full bool, record []byte) bool {
	if tick <= m.slot(s).tick {
		return true
	}
	m.start(record)
	op := uint64(protocol.OpDelta)
	if full {
		op = protocol.OpFull
	}
	m.readRecord(s, tick, op)
	return m.finish()
}

// ApplyClose closes a slot as of a tick, unless it has been opened again since.
func (m *Mirror) ApplyClose(s int, tick wire.Tick, ending protocol.Ending) {
	if tick >= m.slot(s).tick {
		m.closeSlot(s, tick, ending)
		m.commit()
	}
}

func (m *Mirror) start(data []byte) *wire.BitReader {
	m.reader.Reset(data)
	m.memory.overflowed = false
	m.decoder.Start(&m.reader)
	return &m.reader
}

func (m *Mirror) finish() bool {
	if !protocol.Whole(&m.reader) {
		return false
	}
	m.commit()
	return true
}

func (m *Mirror) slot(s int) *slot {
	if s >= len(m.slots) {
		m.memory.held += int64(s+1-len(m.slots)) * slotBytes
		m.slots = append(m.slots, make([]slot, s+1-len(m.slots))...)
	}
	return &m.slots[s]
}

func (m *Mirror) closeSlot(s int, tick wire.Tick, ending protocol.Ending) {
	slot := m.slot(s)
	actor := slot.actor
	slot.actor, slot.tick = nil, tick
	if actor != nil {
		m.closeActor(actor, tick, ending)
	}
}

func (m *Mirror) closeActor(actor *Object, tick wire.Tick, ending protocol.Ending) {
	switch {
	case actor.queued:
		m.reader.Fail()
	case ending == protocol.Irrelevant && m.staysPlaced(actor):
		actor.Frozen, actor.restructured = true, true
		m.enqueue(actor)
	default:
		actor.Tick = tick
		m.depart(actor, ending)
	}
}

func (m *Mirror) depart(o *Object, ending protocol.Ending) {
	for _, subobject := range o.Subobjects {
		m.depart(subobject, ending)
	}
	delete(m.byID, o.ID)
	m.departures = append(m.departures, departure{o, ending})
}

// enqueue has an object written to the world at the next commit.
func (m *Mirror) enqueue(o *Object) {
	if !o.queued {
		o.queued = true
		m.queue = append(m.queue, o)
	}
}

func (m *Mirror) readRecord(s int, tick wire.Tick, op uint64) {
	if op != protocol.OpFull && (s >= len(m.slots) || m.slots[s].actor == nil) {
		m.reader.Fail()
		return
	}
	slot := m.slot(s)
	if slot.actor != nil && slot.actor.queued {
		// A packet has at most one record for a slot.
		m.reader.Fail()
		return
	}
	m.decoder.Ticks = layout.Ticks{Now: layout.Epoch(tick), Last: layout.Epoch(slot.tick), Earlier: layout.Epoch(slot.earlier)}
	switch op {
	case protocol.OpFull:
		m.readFull(slot, tick)
	case protocol.OpDelta:
		m.readDelta(slot.actor)
	default:
		m.readPredicted(slot.actor)
	}
	if tick != slot.tick {
		slot.tick, slot.earlier = tick, slot.tick
	}
	if slot.actor != nil {
		slot.actor.Tick = tick
	}
}

func (m *Mirror) readDelta(actor *Object) {
	m.enqueue(actor)
	if actor.stateless {
		return
	}
	m.readChanges(actor)
	for _, subobject := range actor.Subobjects {
		if m.reader.ReadBool() {
			m.enqueue(subobject)
			m.readChanges(subobject)
		}
	}
}

func (m *Mirror) readPredicted(actor *Object) {
	if actor.stateless || !m.decoder.Ticks.AreRecent() {
		m.reader.Fail()
		return
	}
	m.enqueue(actor)
	isUsual := m.reader.ReadBool()
	for _, c := range actor.components {
		// A component that the last record left out has not moved, and its values need not be looked at.
		mayCome := c.updated != 0 && (!isUsual || c.receivedAt == m.decoder.Ticks.Last)
		if mayCome && m.decoder.ReadPredicted(c.kind.Layout, c.updated, &c.value, c.marks, isUsual) {
			m.noteChanges(actor, c)
		}
	}
}

func (m *Mirror) readChanges(o *Object) {
	for _, c := range o.components {
		if c.updated != 0 && m.decoder.ReadDeltas(c.kind.Layout, c.updated, &c.value, c.marks) {
			m.noteChanges(o, c)
		}
	}
}

func (m *Mirror) noteChanges(o *Object, c *instance) {
	c.marked, c.receivedAt = true, m.decoder.Ticks.Now
	if c.kind.Layout.Parts > 0 {
		m.memory.measure(c)
	}
	if c.kind.Layout.HasTarget && c.marks[layout.TargetField]&layout.Changed != 0 {
		m.countRows(o)
	}
}

func (m *Mirror) countRows(o *Object) {
	if o.Actor == o {
		m.tables.count(o, m.proxyID)
	} else {
		m.tables.count(o, m.subobjectID)
	}
}

func (m *Mirror) readFull(slot *slot, tick wire.Tick) {
	r := &m.reader
	id, audience := protocol.ReadID(r), layout.Audience(r.ReadBits(2))
	actor := m.byID[id]
	m.isReturn = false
	switch {
	case id == 0 || audience >= layout.AudienceCount, actor != slot.actor && (slot.actor != nil || !actor.awaitsSlot() || actor.queued):
		r.Fail()
		return
	case actor == nil:
		actor = m.newObject(id, nil)
	case actor.Frozen || actor.inherited:
		actor.Frozen, actor.inherited, m.isReturn = false, false, true
		for _, o := range append(slices.Clip(actor.Subobjects), actor) {
			for _, c := range o.components {
				c.had &= c.updated
			}
		}
	}
	if slot.actor != actor {
		slot.actor, actor.OpenedAt, actor.crossed = actor, tick, false
	}
	m.enqueue(actor)
	m.formerAudience = actor.Audience
	actor.Audience, actor.Owner, actor.restructured = audience, 0, true
	if r.ReadBool() {
		actor.Owner = protocol.ReadID(r)
	}
	if r.ReadBool() {
		// A record from before the last travel is of the old map, and must not claim an entity of the new one.
		if key := r.ReadBits(64); actor.isNew && tick > m.placed.travelTick {
			actor.key = key
		}
	}
	actor.Skips = uint8(r.ReadUint(math.MaxUint8))
	actor.stateless = r.ReadBool()
	if !actor.stateless {
		m.readObject(actor)
		m.readSubobjects(actor)
	}
}

func (o *Object) awaitsSlot() bool { return o.Frozen || o.inherited || o.crossed }

func (m *Mirror) readSubobjects(actor *Object) {
	r := &m.reader
	m.oldObjects = append(m.oldObjects[:0], actor.Subobjects...)
	actor.Subobjects = actor.Subobjects[:0]
	for r.ReadBool() {
		id := protocol.ReadID(r)
		o := m.byID[id]
		if id == 0 || len(actor.Subobjects) == protocol.MaxSubobjects || o != nil && (o.Actor != actor || o.queued) {
			r.Fail()
			break
		}
		if o == nil {
			o = m.newObject(id, actor)
		}
		actor.Subobjects = append(actor.Subobjects, o)
		m.enqueue(o)
		o.Static = int(r.ReadUint(uint64(len(m.binding.Sent.Statics()))))
		o.restructured = true
		m.readObject(o)
	}
	for _, o := range m.oldObjects {
		if !o.queued {
			m.depart(o, protocol.Destroyed)
		}
	}
}

// readObject merges the components of a full record with those that the object had.
func (m *Mirror) readObject(o *Object) {
	r := &m.reader
	m.oldInstances = append(m.oldInstances[:0], o.components...)
	old := m.oldInstances
	o.components = o.components[:0]
	var relation *kind
	for index := -1; ; {
		gap := int(r.ReadUint(uint64(len(m.kinds) - 1 - index)))
		index += gap
		if gap == 0 {
			index = len(m.kinds)
		}
		for ; len(old) > 0 && old[0].kind.index < index; old = old[1:] {
			m.unlist(old[0])
		}
		if gap == 0 {
			o.dropOtherRelations(relation)
			m.countRows(o)
			return
		}
		if m.kinds[index].Relation {
			if relation != nil && !ecs.SeveralRelations {
				r.Fail()
			}
			relation = m.kinds[index]
		}
		var c *instance
		if len(old) > 0 && old[0].kind.index == index {
			c, old = old[0], old[1:]
		}
		m.readComponent(o, m.kinds[index], c)
	}
}

func (m *Mirror) readComponent(o *Object, k *kind, c *instance) {
	r := &m.reader
	hidden := k.Switchable && r.ReadBool()
	if c != nil && hidden && o.Actor.Audience < m.formerAudience {
		if stays := m.withdrawComponent(c); !stays {
			c = nil
		}
	}
	if c == nil && !hidden {
		c = m.newInstance(k, o)
		if c == nil {
			return
		}
		c.marked = true
	}
	if c != nil {
		c.updated = 0
		o.components = append(o.components, c)
	}
	for number := range k.Layout.Sections {
		section, bit := &k.Layout.Sections[number], uint64(1)<<number
		included, updated, renewed := true, true, false
		if k.Conditional(section) || o.Actor != o {
			included, updated, renewed = m.readSectionFlags()
		}
		if included && c == nil {
			r.Fail()
			return
		}
		if !included {
			if c != nil && section.EndsBetween(m.formerAudience, o.Actor.Audience) {
				m.withdraw(c, number)
			}
			continue
		}
		into := c
		if updated {
			c.updated |= bit
		} else if c.had&bit != 0 && !renewed && !m.isReturn && !m.isSeeking() {
			// An initial value may be sent more than once, and only the first counts.
			into = m.discarded(k)
		}
		if into == nil {
			return
		}
		into.gained = into.gained || into.had&bit == 0
		into.marked, into.receivedAt = true, m.decoder.Ticks.Now
		into.had |= bit
		m.decoder.ReadFull(section, section.Of(into.value), into.marks)
		if section.PartCount() > 0 {
			m.memory.measure(into)
		}
	}
}
