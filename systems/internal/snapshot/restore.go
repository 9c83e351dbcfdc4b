package snapshot

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/systems/internal/archive"
	"github.com/cellcast/cellcast/systems/server"
	"github.com/cellcast/cellcast/wire"
)

// Restore creates a snapshot's entities, or on an error or a panic none. The first is the player's controller if there
// is a player. What this build has no place for is kept for the entities' later snapshots.
func (c *Snapshotter) Restore(state []byte, player *server.Player) ([]ecs.Entity, error) {
	s, err := readSnapshot(state)
	if err != nil {
		return nil, err
	}
	return c.restore(s, player, false)
}

// restore numbers any outside entities on from the snapshot's last.
func (c *Snapshotter) restore(s snapshot, player *server.Player, isInPlace bool, outside ...ecs.Entity) ([]ecs.Entity, error) {
	var controller ecs.Entity
	if player != nil {
		controller = player.Controller()
	}
	entities := make([]ecs.Entity, 0, len(s.Entities))
	isWhole := false
	defer func() {
		if !isWhole {
			c.Destroy(entities, controller)
		}
	}()

	// Every entity must exist before any value is read, since values refer to them.
	unknown := make([]unknownData, len(s.Entities))
	statics := map[ecs.Entity]bool{}
	for i, stored := range s.Entities {
		var e ecs.Entity
		if i == 0 {
			e = controller
		}
		if isInPlace && e.IsZero() {
			e = c.promote(stored, s.Epoch)
		}
		if stored.Static != "" {
			e = c.server.Subobject(entities[stored.Of-1], stored.Static)
			if e.IsZero() || statics[e] {
				e = ecs.Entity{}
				unknown[i].static = stored.Static
			}
			statics[e] = true
		}
		unknown[i].entity = c.addComponents(e, stored, c.markerOf(stored).id)
		entities = append(entities, unknown[i].entity)
		if isInPlace {
			_ = c.server.SetID(unknown[i].entity, stored.ID) // If another object has the id, the entity keeps its new one.
		}
	}
	if isInPlace {
		var err error
		outside, err = c.outsideEntities(s)
		if err != nil {
			return nil, err
		}
	}
	named := slices.Concat(entities, outside)
	for i, stored := range s.Entities {
		if err := c.fill(named, &unknown[i], stored, player); err != nil {
			return nil, err
		}
	}
	for i, stored := range s.Entities {
		if stored.Pawn != 0 {
			c.server.Possess(entities[i], entities[stored.Pawn-1])
		}
		if player != nil {
			player.Inherit(entities[i], stored.ID)
		}
		c.unknowns.set(unknown[i])
	}
	isWhole = true
	return entities, nil
}

// StoredIDs returns the id that a snapshot has for each of the entities that Restore made of it.
func StoredIDs(state []byte, restored []ecs.Entity) map[ecs.Entity]wire.NetID {
	s, _ := readSnapshot(state) // Restore has read it.
	ids := make(map[ecs.Entity]wire.NetID, len(restored))
	for i, stored := range s.Entities {
		ids[restored[i]] = stored.ID
	}
	return ids
}

// named returns a component of this build, or nil.
func (c *Snapshotter) named(name string) *component {
	at, found := slices.BinarySearchFunc(c.components, name, func(of component, name string) int { return strings.Compare(of.name, name) })
	if !found {
		return nil
	}
	return &c.components[at]
}

func (c *Snapshotter) markerOf(stored storedEntity) *component {
	if stored.Of != 0 {
		return &c.subobject
	}
	return &c.actor
}

// addComponents gives an entity, or a new one in place of the zero entity, those that it lacks of its stored components
// and of some others. Arche allows it one relation. A snapshot has more if it was taken on ark, or if a build that did not
// know one relation added another. On arche the entity then gets the first, and the others are kept as unknown data.
func (c *Snapshotter) addComponents(e ecs.Entity, stored storedEntity, ids ...ecs.ID) ecs.Entity {
	hasRelation := !e.IsZero() && c.hasRelation(e)
	for _, value := range stored.Components {
		of := c.named(value.Name)
		if of == nil || slices.Contains(ids, of.id) || of.isRelation && hasRelation && !ecs.SeveralRelations {
			continue
		}
		ids = append(ids, of.id)
		hasRelation = hasRelation || of.isRelation
	}
	if e.IsZero() {
		return ecs.New(c.world, ids...)
	}
	ids = slices.DeleteFunc(ids, func(id ecs.ID) bool { return ecs.Has(c.world, e, id) })
	ecs.Exchange(c.world, e, ids, nil)
	return e
}

func (c *Snapshotter) hasRelation(e ecs.Entity) bool {
	return slices.ContainsFunc(ecs.AppendIDs(nil, c.world, e), func(id ecs.ID) bool {
		return ecs.IsRelation(ecs.TypeOf(c.world, id))
	})
}

// fill gives the entity of some unknown data its values, and adds to the data.
func (c *Snapshotter) fill(entities []ecs.Entity, unknown *unknownData, stored storedEntity, player *server.Player) error {
	e := unknown.entity
	if err := c.set(entities, unknown, c.markerOf(stored), stored.Marker); err != nil {
		return err
	}
	if stored.Of != 0 {
		marker := c.subobjectOf(e)
		marker.Of = entities[stored.Of-1]
		if marker.Group == ownGroup && player != nil {
			marker.Group = player.Group()
		}
	}
	for _, value := range stored.Components {
		if err := c.fillComponent(entities, unknown, value); err != nil {
			return err
		}
	}
	if c.KeepsSettings && len(stored.Settings) > 0 {
		return c.restoreSettings(e, stored.Settings, player)
	}
	return nil
}

func (c *Snapshotter) fillComponent(entities []ecs.Entity, unknown *unknownData, stored storedComponent) error {
	var target ecs.Entity
	if stored.Target > 0 && stored.Target <= len(entities) {
		target = entities[stored.Target-1]
	}
	of := c.named(stored.Name)
	if of != nil && ecs.Has(c.world, unknown.entity, of.id) {
		if of.isRelation {
			ecs.SetTarget(c.world, unknown.entity, of.id, target)
		}
		return c.set(entities, unknown, of, stored.Value)
	}
	if slices.Contains(c.dropped, stored.Name) {
		return nil
	}
	value, err := archive.ReadRaw(stored.Value, entities)
	if err != nil {
		return fmt.Errorf("component %q: %w", stored.Name, err)
	}
	unknown.components = append(unknown.components, unknownComponent{stored.Name, value, target, of})
	return nil
}

func (c *Snapshotter) set(entities []ecs.Entity, unknown *unknownData, of *component, data []byte) error {
	value := reflect.New(of.shape.Type())
	fields, err := of.shape.ReadKeeping(data, value.Interface(), entities)
	if err != nil {
		return fmt.Errorf("component %q: %w", of.name, err)
	}
	c.pointer(unknown.entity, of).Elem().Set(value.Elem())
	if fields != nil {
		unknown.fields = append(unknown.fields, unknownFields{of.id, fields})
	}
	return nil
}
