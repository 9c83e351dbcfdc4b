package rig

import (
	"reflect"

	"github.com/mlange-42/arche/ecs"
	"github.com/mlange-42/arche/generic"
)

// Get returns an entity's component, or nil if either is missing.
func Get[T any](world *ecs.World, e ecs.Entity) *T {
	if e.IsZero() || !world.Alive(e) {
		return nil
	}
	return (*T)(world.Get(e, ecs.ComponentID[T](world)))
}

// Remove takes a component from an entity.
func Remove[T any](world *ecs.World, e ecs.Entity) { world.Remove(e, ecs.ComponentID[T](world)) }

// All returns the entities that have a component.
func All[T any](world *ecs.World) (entities []ecs.Entity) {
	for query := generic.NewFilter1[T]().Query(world); query.Next(); {
		entities = append(entities, query.Entity())
	}
	return entities
}

// Create makes an entity with the given component values.
func Create(world *ecs.World, components ...any) ecs.Entity {
	e := world.NewEntity()
	Set(world, e, components...)
	return e
}

// Set writes component values, and adds those that the entity lacks.
func Set(world *ecs.World, e ecs.Entity, components ...any) {
	for _, component := range components {
		value := reflect.ValueOf(component)
		id := ecs.TypeID(world, value.Type())
		if !world.Has(e, id) {
			world.Add(e, id)
		}
		reflect.NewAt(value.Type(), world.Get(e, id)).Elem().Set(value)
	}
}
