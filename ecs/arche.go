//go:build !ark

package ecs

import (
	"reflect"
	"unsafe"

	arche "github.com/mlange-42/arche/ecs"

	"github.com/cellcast/cellcast/ecs/internal/private"
)

// Name is the name of the ECS that the program is built for: "arche" or "ark".
const Name = "arche"

// SeveralRelations is whether an entity can have more than one relation, as it can on ark.
const SeveralRelations = false

// The ECS that the program is not built for, and how to build for it.
const otherName, otherBuild = "ark", "with -tags ark"

// The ECS's own types.
type (
	// Entity is a handle with a generation.
	Entity = arche.Entity
	// World holds entities and their components.
	World = arche.World
	// ID is a component type within one world.
	ID = arche.ID
	// Relation makes a relation of the component that embeds it as its first field. Arche allows an entity one relation,
	// and ark any number. On ark, pass such a type to [ComponentID] or [TypeID] before any entity has it.
	Relation = arche.Relation
	// Query iterates over entities. It locks the world until Next returns false, or else until it is closed, once.
	Query = arche.Query
)

var (
	entityPool  = private.Find[World, []Entity]("entityPool", "entities")
	locksType   = private.TypeOf[World]("locks")
	locksOffset = private.Offset[World]("locks")
)

// NewWorld makes an empty world. It takes the ECS's optional capacities: of an archetype, and of one with a relation.
func NewWorld(initialCapacity ...int) *World {
	world := arche.NewWorld(initialCapacity...)
	return &world
}

// TypeID returns the id of a component type, which it registers on first use. The world must then be unlocked.
func TypeID(w *World, t reflect.Type) ID { return arche.TypeID(w, t) }

// ComponentIDs returns the ids of all the component types that a world has registered.
func ComponentIDs(w *World) []ID { return arche.ComponentIDs(w) }

// TypeOf returns the component type that has an id.
func TypeOf(w *World, id ID) reflect.Type {
	info, _ := arche.ComponentInfo(w, id)
	return info.Type
}

// IsRelation reports whether a component type is a relation.
func IsRelation(t reflect.Type) bool { return startsWithMarker(t) && t.Field(0).Name == "Relation" }

// Generation returns how often an entity's id had been used before.
func Generation(e Entity) uint32 { return e.Generation() }

// New makes an entity whose components are zero. Its relations have the zero entity as their target.
func New(w *World, ids ...ID) Entity { return w.NewEntity(ids...) }

// Get returns the address of an entity's component, or nil if the entity is dead or lacks it.
// The address is valid until the world's structure changes.
func Get(w *World, e Entity, id ID) unsafe.Pointer {
	if !Alive(w, e) {
		return nil
	}
	return w.GetUnchecked(e, id)
}

// AppendIDs appends the ids of a living entity's components to a list, in the order in which they were registered.
func AppendIDs(list []ID, w *World, e Entity) []ID { return append(list, w.Ids(e)...) }

// Mask is a set of component types, with the methods Get and Set. Masks can be compared.
type Mask = arche.Mask

// MaskOf returns a living entity's component types.
func MaskOf(w *World, e Entity) Mask { return w.Mask(e) }

func exchange(w *World, e Entity, add, remove []ID) { w.Exchange(e, add, remove) }

// Target returns the target of a relation that a living entity has. Once the target has been removed, arche goes on
// returning it and ark returns the zero entity: [Alive] is false for both.
func Target(w *World, e Entity, relation ID) Entity { return w.Relations().Get(e, relation) }

// SetTarget points a relation that a living entity has at a living entity, or at the zero entity.
func SetTarget(w *World, e Entity, relation ID, target Entity) {
	w.Relations().Set(e, relation, target)
}

// Filter selects the entities that have all of some components. Keep it: its queries do not allocate.
type Filter struct {
	world *World
	mask  arche.Mask
}

// NewFilter selects the entities that have all the components, or every entity if none is given.
func NewFilter(w *World, ids ...ID) *Filter { return &Filter{w, arche.All(ids...)} }

// Query starts an iteration.
func (f *Filter) Query() Query { return f.world.Query(&f.mask) }

func resourceID[T any](w *World) arche.ResID { return arche.ResourceID[T](w) }

// unlock forgets every lock. Arche can close only a query that it is given, and its locks start as zeros.
func unlock(w *World) {
	reflect.NewAt(locksType, unsafe.Add(unsafe.Pointer(w), locksOffset)).Elem().SetZero()
}
