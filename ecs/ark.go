//go:build ark

package ecs

import (
	"fmt"
	"reflect"
	"unsafe"

	ark "github.com/mlange-42/ark/ecs"

	"github.com/cellcast/cellcast/ecs/internal/private"
)

// Name is the name of the ECS that the program is built for: "arche" or "ark".
const Name = "ark"

// SeveralRelations is whether an entity can have more than one relation, as it can on ark.
const SeveralRelations = true

// The ECS that the program is not built for, and how to build for it.
const otherName, otherBuild = "arche", "without -tags ark"

// The ECS's own types.
type (
	// Entity is a handle with a generation.
	Entity = ark.Entity
	// World holds entities and their components.
	World = ark.World
	// ID is a component type within one world.
	ID = ark.ID
	// Relation makes a relation of the component that embeds it as its first field. Arche allows an entity one relation,
	// and ark any number. On ark, pass such a type to [ComponentID] or [TypeID] before any entity has it.
	Relation = ark.RelationMarker
	// Query iterates over entities. It locks the world until Next returns false, or else until it is closed, once.
	Query = ark.UnsafeQuery
)

var (
	entityPool = private.Find[World, []Entity]("storage", "entityPool", "entities")
	// These two are indexed by component id.
	relationFlags   = private.Find[World, []bool]("storage", "registry", "IsRelation")
	archetypeCounts = private.Find[World, []int]("storage", "registry", "Archetypes")

	heldLocks   = private.Find[World, uint64]("storage", "locks", "locks")
	issuedLocks = private.Find[World, uint8]("storage", "locks", "bitPool", "length")
	freeLocks   = private.Find[World, uint8]("storage", "locks", "bitPool", "available")
)

// NewWorld makes an empty world. It takes the ECS's optional capacities: of an archetype, and of one with a relation.
func NewWorld(initialCapacity ...int) *World { return ark.NewWorld(initialCapacity...) }

// TypeID returns the id of a component type, which it registers on first use. The world must then be unlocked.
func TypeID(w *World, t reflect.Type) ID {
	id := ark.TypeID(w, t)
	if !isRelation(w, id) && IsRelation(t) {
		markRelation(w, id)
	}
	return id
}

// markRelation tells ark of a type that embeds [Relation]. Ark looks for its marker by the field's name, which is the alias's.
func markRelation(w *World, id ID) {
	if (*archetypeCounts.In(unsafe.Pointer(w)))[id.Index()] > 0 {
		panic(fmt.Sprintf("cellcast: %v embeds cellcast's ecs.Relation, but ark has already stored it as a plain component; "+
			"embed ark's RelationMarker instead, or call cellcast's ecs.ComponentID before any entity has it", TypeOf(w, id)))
	}
	(*relationFlags.In(unsafe.Pointer(w)))[id.Index()] = true
}

func isRelation(w *World, id ID) bool { return (*relationFlags.In(unsafe.Pointer(w)))[id.Index()] }

// ComponentIDs returns the ids of all the component types that a world has registered.
func ComponentIDs(w *World) []ID { return ark.ComponentIDs(w) }

// TypeOf returns the component type that has an id.
func TypeOf(w *World, id ID) reflect.Type {
	info, _ := ark.ComponentInfo(w, id)
	return info.Type
}

// IsRelation reports whether a component type is a relation.
func IsRelation(t reflect.Type) bool {
	return startsWithMarker(t) && (t.Field(0).Name == "RelationMarker" || t.Field(0).Name == "Relation")
}

// Generation returns how often an entity's id had been used before.
func Generation(e Entity) uint32 { return e.Gen() }

// New makes an entity whose components are zero. Its relations have the zero entity as their target.
func New(w *World, ids ...ID) Entity {
	var room [2]ark.Relation
	return w.Unsafe().NewEntityRel(ids, appendZeroTargets(room[:0], w, ids)...)
}

// appendZeroTargets names a target for each relation among some components, since ark adds none without one.
func appendZeroTargets(targets []ark.Relation, w *World, ids []ID) []ark.Relation {
	for _, id := range ids {
		if isRelation(w, id) {
			targets = append(targets, ark.RelID(id, Entity{}))
		}
	}
	return targets
}

// Get returns the address of an entity's component, or nil if the entity is dead or lacks it.
// The address is valid until the world's structure changes.
func Get(w *World, e Entity, id ID) unsafe.Pointer {
	if !Alive(w, e) || !w.Unsafe().HasUnchecked(e, id) {
		return nil
	}
	return w.Unsafe().GetUnchecked(e, id)
}

// AppendIDs appends the ids of a living entity's components to a list, in the order in which they were registered.
func AppendIDs(list []ID, w *World, e Entity) []ID {
	ids := w.Unsafe().IDs(e)
	for i := range ids.Len() {
		list = append(list, ids.Get(i))
	}
	return list
}

// Mask is a set of component types, with the methods Get and Set. Masks can be compared.
type Mask struct{ words [4]uint64 }

// Get reports whether the set has a type.
func (m *Mask) Get(id ID) bool { return m.words[id.Index()/64]&(1<<(id.Index()%64)) != 0 }

// Set adds a type to the set, or takes it out.
func (m *Mask) Set(id ID, present bool) {
	word, bit := &m.words[id.Index()/64], uint64(1)<<(id.Index()%64)
	if present {
		*word |= bit
	} else {
		*word &^= bit
	}
}

// MaskOf returns a living entity's component types.
func MaskOf(w *World, e Entity) (mask Mask) {
	ids := w.Unsafe().IDs(e)
	for i := range ids.Len() {
		mask.Set(ids.Get(i), true)
	}
	return mask
}

func exchange(w *World, e Entity, add, remove []ID) {
	var room [2]ark.Relation
	w.Unsafe().Exchange(e, add, remove, appendZeroTargets(room[:0], w, add)...)
}

// Target returns the target of a relation that a living entity has. Once the target has been removed, arche goes on
// returning it and ark returns the zero entity: [Alive] is false for both.
func Target(w *World, e Entity, relation ID) Entity { return w.Unsafe().GetRelation(e, relation) }

// SetTarget points a relation that a living entity has at a living entity, or at the zero entity.
func SetTarget(w *World, e Entity, relation ID, target Entity) {
	w.Unsafe().SetRelations(e, ark.RelID(relation, target))
}

// Filter selects the entities that have all of some components. Keep it: its queries do not allocate.
type Filter struct{ filter ark.UnsafeFilter }

// NewFilter selects the entities that have all the components, or every entity if none is given.
func NewFilter(w *World, ids ...ID) *Filter { return &Filter{ark.NewUnsafeFilter(w, ids...)} }

// Query starts an iteration.
func (f *Filter) Query() Query { return f.filter.Query() }

func resourceID[T any](w *World) ark.ResID { return ark.ResourceID[T](w) }

// unlock forgets every lock. Ark can close only a query that it is given.
func unlock(w *World) {
	*heldLocks.In(unsafe.Pointer(w)) = 0
	*issuedLocks.In(unsafe.Pointer(w)) = 0
	*freeLocks.In(unsafe.Pointer(w)) = 0
}
