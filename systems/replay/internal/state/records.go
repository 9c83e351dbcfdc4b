package state

import (
	"math"
	"slices"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/internal/codec/frame"
	"github.com/cellcast/cellcast/internal/codec/layout"
	"github.com/cellcast/cellcast/internal/codec/protocol"
	"github.com/cellcast/cellcast/internal/codec/schema"
	"github.com/cellcast/cellcast/wire"
)

type actor struct {
	object
	subobjects []object
	stateless  bool
	audience   layout.Audience
	// formerAudience is what it had before its last full record.
	formerAudience layout.Audience
	skips          uint8
	owner          wire.NetID
	key            uint64
	// record, unless it is nil, is a full record that has yet to be decoded. Only the id and the key are then set.
	record     []byte
	recordBits int
	// isStale is set once a delta has been passed over.
	isStale bool
}

// header is the start of a full record.
type header struct {
	id, owner wire.NetID
	audience  layout.Audience
	key       uint64
}

type object struct {
	// components is in the schema's order.
	components []component
	id         wire.NetID
	static     uint64
}

type component struct {
	kind *schema.Component
	// updated has the sections that deltas cover, present those that have ever come, and settled those for which a
	// first value is no longer taken.
	updated, present, settled uint64
	value                     layout.Value
	index                     int
	bytes                     int64
}

func (a *actor) size() int64 {
	total := a.object.size()
	for i := range a.subobjects {
		total += a.subobjects[i].size()
	}
	return total
}

func (o *object) size() int64 {
	total := int64(objectBytes)
	for i := range o.components {
		total += o.components[i].bytes
	}
	return total
}

func (s *State) readDelta(a *actor) {
	if a.stateless {
		return
	}
	s.readChanges(&a.object)
	for i := range a.subobjects {
		if s.reader.ReadBool() {
			s.readChanges(&a.subobjects[i])
		}
	}
}

func (s *State) readChanges(o *object) {
	for i := range o.components {
		c, before := &o.components[i], s.reader.Remaining()
		if !s.decoder.ReadDeltas(c.kind.Layout, c.updated, &c.value, s.marks) {
			continue
		}
		s.charge(c, before)
		if c.kind.Layout.Parts > 0 {
			s.measure(c)
		}
	}
}

// charge counts the bits that have been read since so many remained.
func (s *State) charge(c *component, remained int) {
	if s.Costs != nil {
		s.Costs[c.index].Count++
		s.Costs[c.index].Bits += int64(remained - s.reader.Remaining())
	}
}

// measure counts a component's memory anew, and fails the record if there is too much.
func (s *State) measure(c *component) {
	before := c.bytes
	c.bytes = componentBytes + c.kind.Layout.Footprint() + c.kind.Layout.PartsFootprint(c.value)
	s.bytes += c.bytes - before
	if s.bytes > s.maxBytes {
		s.reader.Fail()
	}
}

func (s *State) readHeader() (h header) {
	r := &s.reader
	h.id, h.audience = protocol.ReadID(r), layout.Audience(r.ReadBits(2))
	if r.ReadBool() {
		h.owner = protocol.ReadID(r)
	}
	if r.ReadBool() {
		h.key = r.ReadBits(64)
	}
	if h.id == 0 || h.audience >= layout.AudienceCount {
		r.Fail()
	}
	return h
}

func (s *State) applyFull(e frame.Entry) error {
	s.startReading(e.Record)
	h, a := s.readHeader(), s.at(e.Slot)
	if s.reader.Err() != nil || a != nil && a.id != h.id {
		return frame.ErrMalformed
	}
	body, isOpening := s.reader, a == nil
	if isOpening {
		a = s.open(e.Slot, h)
	}
	if err := s.decode(a); err != nil {
		return err
	}
	if isOpening {
		a.unsettle()
		for i := range a.subobjects {
			a.subobjects[i].unsettle()
		}
	}
	s.reader = body
	s.decoder.Start(&s.reader)
	s.readBody(a, h)
	return s.finishReading(e.Record, e.Bits)
}

func (s *State) readBody(a *actor, h header) {
	r := &s.reader
	a.formerAudience = a.audience
	a.audience, a.owner, a.skips, a.stateless = h.audience, h.owner, uint8(r.ReadUint(math.MaxUint8)), r.ReadBool()
	if !a.stateless {
		s.readObject(a, &a.object)
		s.readSubobjects(a)
	}
}

// open fills a slot with a new actor, or with a frozen one that has come back.
func (s *State) open(slot int, h header) *actor {
	if missing := slot + 1 - len(s.slots); missing > 0 {
		s.slots = append(s.slots, make([]*actor, missing)...)
		s.bytes += int64(missing) * slotBytes
	}
	a := s.frozen[h.key]
	if a == nil || a.id != h.id {
		s.dropFrozen(h.key)
		a = &actor{object: object{id: h.id}, key: h.key}
		s.bytes += objectBytes
	}
	delete(s.frozen, h.key)
	s.slots[slot] = a
	s.actors++
	return a
}

func (o *object) unsettle() {
	for i := range o.components {
		o.components[i].settled &= o.components[i].updated
	}
}

func (s *State) readSubobjects(a *actor) {
	r, old := &s.reader, a.subobjects
	a.subobjects = nil
	for r.ReadBool() {
		o := object{id: protocol.ReadID(r)}
		if o.id == 0 || len(a.subobjects) == protocol.MaxSubobjects {
			r.Fail()
			return
		}
		if at := slices.IndexFunc(old, func(other object) bool { return other.id == o.id }); at >= 0 {
			// They mostly keep their order, so the next is found at once.
			o, old[at] = old[at], old[0]
			old = old[1:]
		} else {
			s.bytes += objectBytes
		}
		o.static = r.ReadUint(uint64(len(s.schema.Statics())))
		s.readObject(a, &o)
		a.subobjects = append(a.subobjects, o)
	}
	for i := range old {
		s.bytes -= old[i].size()
	}
}

// readObject merges the components of a full record with those that the object had.
func (s *State) readObject(a *actor, o *object) {
	kinds, old := s.schema.Components(), o.components
	merged := s.merged[:0]
	var relation *schema.Component
	for index := -1; ; {
		gap := int(s.reader.ReadUint(uint64(len(kinds) - 1 - index)))
		index += gap
		for ; len(old) > 0 && (gap == 0 || old[0].index < index); old = old[1:] {
			merged = s.unlist(merged, old[0], a)
		}
		if gap == 0 {
			break
		}
		c := component{kind: kinds[index], index: index}
		if len(old) > 0 && old[0].index == index {
			c, old = old[0], old[1:]
		}
		if c.kind.Relation {
			relation = c.kind
		}
		if s.readComponent(&c, a, o != &a.object) {
			merged = append(merged, c)
		}
	}
	if relation != nil && !ecs.SeveralRelations {
		merged = s.dropOtherRelations(merged, relation)
	}
	o.components, s.merged = append(o.components[:0], merged...), merged
}

// unlist keeps a component that a full record leaves out only if its condition skips the audience for being the owner.
func (s *State) unlist(kept []component, c component, a *actor) []component {
	if c.isListedFor(a.audience) || c.kind.Condition.EndsBetween(a.formerAudience, a.audience) {
		s.bytes -= c.bytes
		return kept
	}
	c.updated = 0
	return append(kept, c)
}

func (c *component) isListedFor(audience layout.Audience) bool {
	return c.kind.Switchable || c.kind.Condition.Initial().Has(audience)
}

func (s *State) dropOtherRelations(components []component, listed *schema.Component) []component {
	at := slices.IndexFunc(components, func(c component) bool { return c.kind.Relation && c.kind != listed })
	if at < 0 {
		return components
	}
	s.bytes -= components[at].bytes
	return slices.Delete(components, at, at+1)
}

// readComponent reports whether the object has the component, which it does not if that has always been hidden, or
// is hidden from a former owner.
func (s *State) readComponent(c *component, a *actor, inSubobject bool) (exists bool) {
	r, l, before := &s.reader, c.kind.Layout, s.reader.Remaining()
	isHidden := c.kind.Switchable && r.ReadBool()
	if isHidden && a.audience < a.formerAudience {
		s.bytes -= c.bytes
		c.bytes = 0
	}
	if c.bytes == 0 && !isHidden && r.Err() == nil {
		c.value = l.NewValue()
		s.measure(c)
	}
	exists, c.updated = c.bytes > 0, 0
	for number := range l.Sections {
		section, bit := &l.Sections[number], uint64(1)<<number
		included, updated := true, true
		if c.kind.Conditional(section) || inSubobject {
			included, updated = r.ReadBool(), r.ReadBool()
		}
		if updated && !included || included && !exists || r.Err() != nil {
			r.Fail()
			return exists
		}
		if !included {
			if section.EndsBetween(a.formerAudience, a.audience) {
				c.present, c.settled = c.present&^bit, c.settled&^bit
			}
			continue
		}
		into := c.value
		if updated {
			c.updated |= bit
		} else if c.settled&bit != 0 {
			into = l.NewValue()
		}
		c.present, c.settled = c.present|bit, c.settled|bit
		s.decoder.ReadFull(section, section.Of(into), s.marks)
	}
	s.charge(c, before)
	if exists && l.Parts > 0 {
		s.measure(c)
	}
	return exists
}

func (s *State) writeFull(a *actor, isFresh bool) {
	w := &s.writer
	protocol.WriteID(w, a.id)
	w.WriteBits(uint64(a.audience), 2)
	w.WriteBool(a.owner != 0)
	if a.owner != 0 {
		protocol.WriteID(w, a.owner)
	}
	w.WriteBool(a.key != 0)
	if a.key != 0 {
		w.WriteBits(a.key, 64)
	}
	w.WriteUint(uint64(a.skips))
	w.WriteBool(a.stateless)
	if a.stateless {
		return
	}
	s.writeObject(&a.object, false, isFresh)
	for i := range a.subobjects {
		o := &a.subobjects[i]
		w.WriteBool(true)
		protocol.WriteID(w, o.id)
		w.WriteUint(o.static)
		s.writeObject(o, true, isFresh)
	}
	w.WriteBool(false)
}

// writeObject sends each section that is no longer updated as a first value.
func (s *State) writeObject(o *object, isSubobject, isFresh bool) {
	w, previous := &s.writer, -1
	for i := range o.components {
		c := &o.components[i]
		if isFresh && c.kind.Switchable && c.updated == 0 {
			continue
		}
		w.WriteUint(uint64(c.index - previous))
		previous = c.index
		if c.kind.Switchable {
			w.WriteBool(false)
		}
		for number := range c.kind.Layout.Sections {
			section, updated := &c.kind.Layout.Sections[number], c.updated>>number&1 != 0
			maySwitch := c.kind.Switchable || section.Switch != ""
			included := c.present>>number&1 != 0 && (updated || !isFresh || !maySwitch)
			if c.kind.Conditional(section) || isSubobject {
				w.WriteBool(included)
				w.WriteBool(updated)
			}
			if included {
				section.WriteFull(w, section.Of(c.value))
			}
		}
	}
	w.WriteUint(0)
}
