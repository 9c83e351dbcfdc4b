// Package mirror keeps a client's copy of the actors that it is sent. It decodes all the records of a packet, then
// writes the world, then notifies, so malformed bytes never reach the world and a hook sees whole actors.
package mirror

import (
	"cmp"
	"reflect"

	"github.com/cellcast/cellcast/ecs/column"
	"github.com/cellcast/cellcast/internal/codec/layout"
	"github.com/cellcast/cellcast/internal/codec/protocol"
	"github.com/cellcast/cellcast/internal/codec/schema"
	"github.com/cellcast/cellcast/internal/hooks"
	"github.com/cellcast/cellcast/internal/vector"
	"github.com/cellcast/cellcast/wire"
)

// Disconnected is the ending of what a client held when its connection closed.
const Disconnected = protocol.Travelled + 1

// Object is an actor or a subobject. Its memory is reused once it has left.
type Object struct {
	hotObject

	ID wire.NetID
	// Actor is a subobject's actor, or the object itself.
	Actor *Object
	// Static is one more than a static subobject's index in the schema, or zero.
	Static int
	// table is where its row is counted.
	table *table

	// The rest is set on actors.
	Owner wire.NetID
	// OpenedAt is the tick of the first record since it last came into a slot.
	OpenedAt wire.Tick
	key      uint64
	Audience layout.Audience
	// Skips is the most ticks in a row that its update rate leaves out.
	Skips uint8
	// Frozen is an actor of the map that is in no slot.
	Frozen bool
	// inherited is set from a handoff until the new server's first record.
	inherited bool
	// crossed is set from a crossing until then.
	crossed bool
}

// hotObject is what every update of an object reads.
type hotObject struct {
	components []*instance
	// firstComponents holds the components while there are few.
	firstComponents [4]*instance
	// restructured is set by a full record, and queued while the object is in Mirror.queue.
	isNew, restructured, queued bool
	// An actor of the map is stateless until it gets state, and listed once it has lost the components that the server's lacks.
	stateless, listed bool
	dropped           []*instance
	Subobjects        []*Object
	Entity            column.Entity
	// Tick is set on actors. It is that of the last record, or of the closing while the actor departs.
	Tick wire.Tick
}

// instance is one component of one object.
type instance struct {
	hotInstance

	object *Object
	value  layout.Value
	// received is the value as the server sent it, if a hook watches the component.
	received   layout.Address
	references []referrer
	// target is a relation's, as hooks last heard of it.
	target column.Entity
	// partBytes is what its strings and lists are counted as.
	partBytes int64
	// withdrawn has the sections that the next commit resets, to mapValue if the client's map gave it one.
	withdrawn uint64
	mapValue  layout.Address
	// This rounds it up to whole cache lines, on a 64-bit machine.
	_ [8]byte
}

// hotInstance is what every update of its object reads of an instance.
type hotInstance struct {
	kind  *kind
	marks []layout.Mark
	// had has the sections that have ever come, and updated those that deltas cover.
	had, updated uint64
	// writtenAt is where the world kept it at its last update.
	writtenAt vector.Hint
	// receivedAt is the low bits of the tick of the last record that had any of it.
	receivedAt layout.Epoch
	// gained is set when a section comes for the first time or is withdrawn, and marked while the instance waits to be
	// written.
	isNew, gained, marked bool
}

// kind is a component type.
type kind struct {
	// Component and index are as the present server has them.
	*schema.Component
	index int
	// own is the client's layout, or nil if the client lacks the component. bridge is nil unless the two differ.
	own      *layout.Layout
	bridge   *layout.Bridge
	id       column.ID
	free     []*instance
	watchers []*Watcher
	watched  bool
	// old holds the value before an update, while hooks run.
	old layout.Address
	// discard takes values that must be read and not kept.
	discard *instance
	// bytes is what an instance is counted as, besides its parts.
	bytes int64
	// ownMarks holds a bridged instance's marks, while hooks run.
	ownMarks []layout.Mark
}

// Listener hears what happens to objects. The world is unlocked.
type Listener interface {
	// Describe writes an object's own components, after its entity is made or its header has changed.
	Describe(o *Object)
	Spawned(o *Object)
	// Despawning runs while the entity is still there.
	Despawning(o *Object, ending protocol.Ending)
}

// Markers are the component types that the mirror's owner defines.
type Markers struct {
	Proxy, Subobject, Placed reflect.Type
}

// Mirror is what a client holds.
type Mirror struct {
	// Flags started the last packet's state. They are set before its hooks run.
	Flags uint64

	world    *column.World
	binding  *schema.Binding
	listener Listener
	// kinds is in the order of the server's schema, and ownKinds in that of the client's.
	kinds, ownKinds []*kind

	proxyID, subobjectID column.ID

	slots      []slot
	byID       map[wire.NetID]*Object
	byEntity   map[column.Entity]*Object
	references references
	placed     placement
	memory     memory
	tables     tables
	// seekTick is the tick of a replay's last seek, or zero.
	seekTick wire.Tick

	// These are the work that decoding leaves for writing.
	queue      []*Object
	departures []departure
	// lastWritten is some of the last packet's queue, for prefetching.
	lastWritten []*Object

	reader       wire.BitReader
	decoder      layout.Decoder
	restorer     layout.Restorer
	free         []*Object
	add, remove  []column.ID
	oldInstances []*instance
	oldObjects   []*Object
	// formerAudience is what the actor had before the full record that is being read.
	formerAudience layout.Audience
	// isReturn is whether that record brings back an actor that had no slot, and so replaces its initial values.
	isReturn bool
}

type slot struct {
	actor *Object
	// tick is that of the slot's last record or closing, and earlier that of the one before, in another tick.
	tick, earlier wire.Tick
}

type departure struct {
	object *Object
	ending protocol.Ending
}

// New returns an empty mirror, which a server can make hold at most maxBytes. own binds the client's schema to itself.
func New(world *column.World, own *schema.Binding, markers Markers, maxBytes int64, listener Listener) *Mirror {
	m := &Mirror{
		world: world, listener: listener,
		proxyID: world.Register(markers.Proxy), subobjectID: world.Register(markers.Subobject),
		byID: map[wire.NetID]*Object{}, byEntity: map[column.Entity]*Object{}, references: references{byID: map[wire.NetID]*referrer{}},
		placed: placement{id: world.Register(markers.Placed)},
	}
	m.memory = memory{world: world, reader: &m.reader, maxBytes: maxBytes}
	m.tables = tables{memory: &m.memory, archetypes: map[column.Mask]*archetype{}, byTarget: map[wire.NetID]map[*table]bool{}}
	m.resetPlacement()
	for _, c := range own.Sent.Components() {
		m.ownKinds = append(m.ownKinds, &kind{own: c.Layout, id: world.Register(c.Layout.Type)})
	}
	m.Adopt(own)
	m.restorer.Resolve = m.Resolve
	return m
}

// SetPanics says where the panics of custom encodings and of the world's listener go.
func (m *Mirror) SetPanics(panics *hooks.Panics) {
	m.restorer.Panics = panics
	m.world.SetPanics(panics)
}

// ByID returns the object that has an id, or nil.
func (m *Mirror) ByID(id wire.NetID) *Object { return m.byID[id] }

// ByEntity returns the object that an entity stands for, or nil.
func (m *Mirror) ByEntity(e column.Entity) *Object { return m.byEntity[e] }

// Entity returns the living entity that stands for an id, or the zero entity.
func (m *Mirror) Entity(id wire.NetID) column.Entity {
	if o := m.byID[id]; o != nil && m.world.Alive(o.Entity) {
		return o.Entity
	}
	return column.Entity{}
}

// Resolve stores at an address the entity that stands for an id.
func (m *Mirror) Resolve(id wire.NetID, reference layout.Address) {
	*layout.At[column.Entity](reference) = m.Entity(id)
}

func (m *Mirror) newObject(id wire.NetID, actor *Object) *Object {
	o := pop(&m.free)
	if o == nil {
		o = new(Object)
		o.components = o.firstComponents[:0]
	}
	hot := hotObject{isNew: true, components: o.components[:0], dropped: o.dropped[:0], Subobjects: o.Subobjects[:0]}
	*o = Object{hotObject: hot, ID: id, Actor: cmp.Or(actor, o)}
	m.byID[id] = o
	m.memory.hold(objectBytes)
	return o
}

// newInstance returns nil if the component would not fit.
func (m *Mirror) newInstance(k *kind, o *Object) *instance {
	if !m.memory.reserve(k.bytes) {
		return nil
	}
	c := pop(&k.free)
	if c == nil {
		c = &instance{hotInstance: hotInstance{kind: k, marks: make([]layout.Mark, len(k.Layout.Fields))}, value: k.Layout.NewValue()}
	} else {
		m.memory.pooled -= k.bytes
	}
	c.object, c.isNew = o, true
	return c
}

func (m *Mirror) recycle(c *instance) {
	m.references.unlink(c)
	k := c.kind
	m.memory.held -= k.bytes + c.partBytes
	if m.memory.pooled+k.bytes > m.memory.maxBytes/poolShare {
		// A free object's lists may still point to it.
		*c = instance{}
		return
	}
	c.value.Reset(0)
	clear(c.marks)
	if !c.received.IsNil() {
		c.received.Value(k.own.Type).SetZero()
	}
	if k.Layout.Parts > 0 {
		c.references = nil
	}
	*c = instance{hotInstance: hotInstance{kind: k, marks: c.marks}, value: c.value, received: c.received, references: c.references}
	k.free = append(k.free, c)
	m.memory.pooled += k.bytes
}

// Tidy notices a reset of the world, and entities that stayed behind and have been destroyed. Call it once a frame.
func (m *Mirror) Tidy() {
	if m.world.WasReset() {
		m.respawn()
	}
	m.memory.checkLeftovers()
	m.tables.recycle(m.byID)
	m.placed.searched = false
}

func pop[T any](stack *[]*T) *T {
	last := len(*stack) - 1
	if last < 0 {
		return nil
	}
	item := (*stack)[last]
	*stack = (*stack)[:last]
	return item
}
