package border

import (
	"math"

	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/internal/codec/layout"
	"github.com/cellcast/cellcast/internal/codec/protocol"
	"github.com/cellcast/cellcast/internal/codec/schema"
	"github.com/cellcast/cellcast/repgraph"
	"github.com/cellcast/cellcast/wire"
)

// The first frame of a stream is its [Versions.Greeting]. Each later one brings the receiver up to the end of one of the
// sender's ticks. While the link has no room, a frame has only reliable calls and the actors that those need.
// A slot is the sender's own number for an actor. The epoch rises when an actor passes between servers. A claim names
// an actor that has come to the sender, and that the receiver is not to get.
//
//	frame:      tick:uint, epoch:uint, then each of these lists, as (1, entry) for each and then 0:
//	            endings (slot:uint, ending:2), claims (id, epoch:uint), full records (slot:uint, full);
//	            then a gap:uint to the slot of each changed actor, 0:uint, and their deltas; the list of calls;
//	            and complete:1, which says that nothing waits for a later frame
//	full:       header, object; then the list of subobjects (id, static:uint, group:uint, condition:3, unlisted:1, object)
//	header:     id, owner:id, parent:id, instigator:id, cull distance and priority (set:1 [32]), class:8, update rate:8, flags:6,
//	            key:uint, and the list of group rules (group:uint, rule:2)
//	object:     the list of overrides (component:uint, section+1:uint, condition:3); then (gap:uint, component) for each, by the
//	            schema's numbers, and 0:uint
//	component:  for each section, included:1 and if so its values
//	delta:      for each included section of the actor and then of each subobject, changed:1 [delta]
//	call:       number:uint, target:id, actor:id, the list of concealments (id, flags:3, group:uint, the list of group rules),
//	            audience (set:1 [x:32, y:32, height:32, radius:32]), tick:uint, past:1, the list of the ids that it names, arguments:bytes
//
// Values and their deltas are in the encoding that clients get. Package store writes them.

// ConditionBits is the size of a condition.
const ConditionBits = 3

// Ending says why a server has stopped sending an actor.
type Ending uint8

// The endings. HandedOver means that another server is about to send it.
const (
	OutOfReach Ending = iota
	Destroyed
	TornOff
	HandedOver

	// EndingBits is the size of one.
	EndingBits = 2
)

// Header is what decides who gets an actor.
type Header struct {
	ID wire.NetID
	// Marker is the actor's, without the three entities that are given here as ids.
	Marker                    rep.Actor
	Owner, Parent, Instigator wire.NetID
	IsLocated                 bool
	// Key is that of an actor of the map, or zero.
	Key   uint64
	Rules []Rule
}

// Rule is an actor's rule for a group.
type Rule struct {
	Group repgraph.Group
	Rule  repgraph.Rule
}

// Actor is all that a receiver knows of an actor.
type Actor struct {
	Header
	// Objects has the actor itself, and then its subobjects.
	Objects []Object
	Form    *Form
	// Atoms has those of all the actor's own components.
	Atoms []layout.Atom
}

// Object is an actor or a subobject.
type Object struct {
	ID wire.NetID
	// Marker is a subobject's, without its actor. Static is one more than its index in the schema, or zero.
	Marker     rep.Subobject
	Static     int
	Overrides  []Override
	Components []Component
	// Index is for the receiver's own use.
	Index int32
}

// Known yields the components that the receiver's schema has. Range over it.
func (o *Object) Known(yield func(*Component) bool) {
	for n := range o.Components {
		if o.Components[n].Index != schema.Absent && !yield(&o.Components[n]) {
			return
		}
	}
}

// Override is a condition that the game has set for a section of a component, or with the section -1 for all of it.
type Override struct {
	Component, Section int
	Condition          layout.Condition
}

// Component is one component's value. A section that is not sent is blank.
type Component struct {
	// Index is its number in the receiver's schema, or schema.Absent, and sent in the sender's.
	Index, sent int
	// Layout is the sender's, and Bridge nil unless the receiver's differs.
	Layout *layout.Layout
	Bridge *layout.Bridge
	Value  layout.Value
	// sections is the set of those that are sent.
	sections uint64
}

// Call is a multicast.
type Call struct {
	// Index is its number in the schema.
	Index int
	// Actor is the target, or the actor of a target that is a subobject.
	Target, Actor wire.NetID
	// Tick is the one in which it was made.
	Tick wire.Tick
	// IsPast is set for one from before the stream began, which is only for the clients that cross to the receiver.
	IsPast bool
	// Concealments has the target's when the call was made, and then those of the actors that it went with. It is nil if
	// being near was enough.
	Concealments []Concealment
	// Audience is set only for a reliable call.
	Audience Sphere
	// References has the ids among the arguments.
	References []wire.NetID
	Arguments  []byte
}

// Sphere is where a player had to be in order to have an actor, if no concealment kept it away. The zero value is empty.
type Sphere struct{ X, Y, Height, Radius float32 }

// Contains reports whether a point is in the sphere.
func (s Sphere) Contains(at repgraph.Point) bool {
	return math.Hypot(math.Hypot(at.X-float64(s.X), at.Y-float64(s.Y)), at.Height-float64(s.Height)) < float64(s.Radius)
}

func (s *Sphere) numbers() [4]*float32 { return [...]*float32{&s.X, &s.Y, &s.Height, &s.Radius} }

func (s *Sphere) write(w *wire.BitWriter) {
	w.WriteBool(s.Radius > 0)
	if s.Radius > 0 {
		for _, number := range s.numbers() {
			w.WriteBits(uint64(math.Float32bits(*number)), 32)
		}
	}
}

// MaxConcealments is the most that a call has.
const MaxConcealments = 8

// Concealment is what could keep an object from a player who is near it.
type Concealment struct {
	ID wire.NetID
	// IsApart is whether nobody gets its actor for being near, as when that is hidden or attached.
	IsApart, IsFiltered, IsUnlisted bool
	// Group is a subobject's, and Rules its actor's.
	Group repgraph.Group
	Rules []Rule
}

func (c *Concealment) flags() [3]*bool { return [...]*bool{&c.IsApart, &c.IsFiltered, &c.IsUnlisted} }

func (h *Header) flags() [6]*bool {
	m := &h.Marker
	return [...]*bool{&m.Dormant, &m.Hidden, &m.Attached, &m.Relative, &m.Filtered, &h.IsLocated}
}

// Write writes the header.
func (h *Header) Write(w *wire.BitWriter) {
	for _, id := range [...]wire.NetID{h.ID, h.Owner, h.Parent, h.Instigator} {
		protocol.WriteID(w, id)
	}
	for _, number := range [...]float32{h.Marker.CullDistance, h.Marker.Priority} {
		w.WriteBool(number > 0)
		if number > 0 {
			w.WriteBits(uint64(math.Float32bits(number)), 32)
		}
	}
	w.WriteBits(uint64(h.Marker.Class), 8)
	w.WriteBits(uint64(h.Marker.UpdateRate), 8)
	for _, flag := range h.flags() {
		w.WriteBool(*flag)
	}
	w.WriteUint(h.Key)
	writeRules(w, h.Rules)
}

func writeRules(w *wire.BitWriter, rules []Rule) {
	for _, rule := range rules {
		w.WriteBool(true)
		w.WriteUint(uint64(rule.Group))
		w.WriteBits(uint64(rule.Rule), 2)
	}
	w.WriteBool(false)
}

// WriteSubobject writes what comes before a subobject's object.
func WriteSubobject(w *wire.BitWriter, id wire.NetID, static int, marker rep.Subobject) {
	protocol.WriteID(w, id)
	w.WriteUint(uint64(static))
	w.WriteUint(uint64(marker.Group))
	w.WriteBits(uint64(marker.Condition), ConditionBits)
	w.WriteBool(marker.Unlisted)
}

// Size returns about how much memory the call's lists take.
func (c *Call) Size() int {
	const idBytes, concealmentBytes, ruleBytes = 8, 48, 16
	size := len(c.Arguments) + idBytes*len(c.References)
	for _, concealment := range c.Concealments {
		size += concealmentBytes + ruleBytes*len(concealment.Rules)
	}
	return size
}

// Write writes the call.
func (c *Call) Write(w *wire.BitWriter) {
	w.WriteUint(uint64(c.Index))
	protocol.WriteID(w, c.Target)
	protocol.WriteID(w, c.Actor)
	for _, concealment := range c.Concealments {
		w.WriteBool(true)
		protocol.WriteID(w, concealment.ID)
		for _, flag := range concealment.flags() {
			w.WriteBool(*flag)
		}
		w.WriteUint(uint64(concealment.Group))
		writeRules(w, concealment.Rules)
	}
	w.WriteBool(false)
	c.Audience.write(w)
	w.WriteUint(uint64(c.Tick))
	w.WriteBool(c.IsPast)
	for _, id := range c.References {
		w.WriteBool(true)
		protocol.WriteID(w, id)
	}
	w.WriteBool(false)
	w.WriteBytes(c.Arguments)
}
