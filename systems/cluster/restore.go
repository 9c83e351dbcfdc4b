package cluster

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/mlange-42/arche/ecs"

	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/systems/server"
	"github.com/cellcast/cellcast/wire"
)

// restored is what a snapshot became.
type restored struct {
	entities []ecs.Entity
	// values holds a second reference to each string, slice and map, which arche alone does not keep safe from the
	// garbage collector.
	values []reflect.Value
}

// restore creates a snapshot's entities, or on an error none. The first is the player's controller if there is a
// player. A component that the game no longer has is left out.
func (c *cargo) restore(state []byte, player *server.Player) (r restored, err error) {
	s, err := snapshotFormat.read(state)
	if err != nil {
		return restored{}, err
	}
	var controller ecs.Entity
	if player != nil {
		controller = player.Controller()
	}
	// Every entity must exist before any value is read, since values refer to them.
	for i := 0; i < len(s.Entities) && err == nil; i++ {
		stored := s.Entities[i]
		var e ecs.Entity
		if i == 0 {
			e = controller
		} else if stored.Static != "" {
			e = c.server.Subobject(r.entities[stored.Of-1], stored.Static)
		}
		e, err = c.equip(e, stored)
		r.entities = append(r.entities, e)
	}
	for i := 0; i < len(s.Entities) && err == nil; i++ {
		err = c.fill(&r, r.entities[i], s.Entities[i], player)
	}
	if err != nil {
		c.destroy(r.entities, controller, ecs.Entity{})
		return restored{}, err
	}
	for i, stored := range s.Entities {
		if stored.Pawn != 0 {
			c.server.Possess(r.entities[i], r.entities[stored.Pawn-1])
		}
		if player != nil {
			player.Inherit(r.entities[i], stored.ID)
		}
	}
	return r, nil
}

func (c *cargo) named(name string) (component, bool) {
	at, found := slices.BinarySearchFunc(c.components, name, func(of component, name string) int { return strings.Compare(of.name, name) })
	if !found {
		return component{}, false
	}
	return c.components[at], true
}

func (c *cargo) markerOf(stored storedEntity) component {
	if stored.Of != 0 {
		return c.subobject
	}
	return c.actor
}

// equip gives an entity, or a new one in place of the zero entity, the components that it lacks.
func (c *cargo) equip(e ecs.Entity, stored storedEntity) (ecs.Entity, error) {
	ids, relations := []ecs.ID{c.markerOf(stored).id}, 0
	for _, value := range stored.Components {
		if of, known := c.named(value.Name); known && !slices.Contains(ids, of.id) {
			if ids = append(ids, of.id); of.isRelation {
				relations++
			}
		}
	}
	if relations > 1 {
		return e, fmt.Errorf("%w: an entity has several relations", wire.ErrMalformed)
	}
	if e.IsZero() {
		return c.world.NewEntity(ids...), nil
	}
	if ids = slices.DeleteFunc(ids, func(id ecs.ID) bool { return c.world.Has(e, id) }); len(ids) > 0 {
		c.world.Add(e, ids...)
	}
	return e, nil
}

func (c *cargo) fill(r *restored, e ecs.Entity, stored storedEntity, player *server.Player) error {
	if err := c.set(r, e, c.markerOf(stored), stored.Marker); err != nil {
		return err
	}
	if stored.Of != 0 {
		marker := (*rep.Subobject)(c.world.Get(e, c.subobject.id))
		if marker.Of = r.entities[stored.Of-1]; marker.Group == ownGroup && player != nil {
			marker.Group = player.Group()
		}
	}
	for _, value := range stored.Components {
		of, known := c.named(value.Name)
		if !known {
			continue
		}
		if of.isRelation && value.Target > 0 && value.Target <= len(r.entities) {
			c.world.Relations().Set(e, of.id, r.entities[value.Target-1])
		}
		if err := c.set(r, e, of, value.Value); err != nil {
			return err
		}
	}
	return nil
}

func (c *cargo) set(r *restored, e ecs.Entity, of component, data []byte) error {
	value := reflect.New(of.shape.Type())
	if err := of.shape.Read(data, value.Interface(), r.entities); err != nil {
		return fmt.Errorf("component %q: %w", of.name, err)
	}
	c.pointer(e, of).Elem().Set(value.Elem())
	r.values = append(r.values, value)
	return nil
}
