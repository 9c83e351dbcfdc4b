package cluster

import (
	"fmt"
	"hash/fnv"
	"math"
	"reflect"
	"slices"
	"strings"

	"github.com/mlange-42/arche/ecs"

	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/repgraph"
	"github.com/cellcast/cellcast/systems/cluster/internal/archive"
	"github.com/cellcast/cellcast/systems/server"
)

// maxEntities is the most actors and subobjects that move together.
const maxEntities = 3000

// A player's own group has another number on each server, so a subobject's group is stored as one of these.
const (
	firstPlayerGroup repgraph.Group = 1 << 63
	ownGroup         repgraph.Group = math.MaxUint64 - 1
	// strangersGroup stands for that of a player who stays behind. Nobody is in it.
	strangersGroup repgraph.Group = math.MaxUint64
)

// cargo turns entities into snapshots and back. Its methods need the world unlocked.
type cargo struct {
	server *server.Server
	world  *ecs.World
	// components is in order of name.
	components       []component
	actor, subobject component
	placed           ecs.ID
	statics          []string
	fingerprint      uint64
	family           family
}

type component struct {
	name       string
	id         ecs.ID
	shape      *archive.Shape
	isRelation bool
}

func newCargo(srv *server.Server, carried []Carried) *cargo {
	c := &cargo{server: srv, world: srv.World(), statics: slices.Collect(srv.Schema().Statics)}
	c.placed = ecs.ComponentID[rep.Placed](c.world)
	c.actor, c.subobject = c.register(Carry[rep.Actor]("rep.Actor")), c.register(Carry[rep.Subobject]("rep.Subobject"))
	carried = slices.Clone(carried)
	for name, t := range srv.Schema().Components {
		carried = append(carried, Carried{name, t})
	}
	slices.SortFunc(carried, func(a, b Carried) int { return strings.Compare(a.name, b.name) })

	hash := fnv.New64a()
	_, _ = fmt.Fprint(hash, srv.Schema().Fingerprint())
	for _, declared := range carried {
		added := c.register(declared)
		clashes := func(other component) bool { return other.name == added.name || other.id == added.id }
		if slices.ContainsFunc(c.components, clashes) || added.id == c.actor.id || added.id == c.subobject.id {
			panic(fmt.Sprintf("cellcast: the name or the type of component %q is already carried; "+
				"list in Config.Carry only what is not in the schema, once, under a name of its own", added.name))
		}
		c.components = append(c.components, added)
		_, _ = fmt.Fprint(hash, added.name)
		added.shape.Describe(hash)
	}
	c.fingerprint = hash.Sum64()
	return c
}

func (c *cargo) register(declared Carried) component {
	if declared.name == "" {
		panic("cellcast: Config.Carry has a component with no name; make each with cluster.Carry and a name")
	}
	shape, err := archive.Compile(declared.typ)
	if err != nil {
		panic(fmt.Sprintf("cellcast: component %q: %v", declared.name, err))
	}
	id := ecs.TypeID(c.world, declared.typ)
	info, _ := ecs.ComponentInfo(c.world, id)
	return component{declared.name, id, shape, info.IsRelation}
}

// pointer returns a pointer to an entity's component.
func (c *cargo) pointer(e ecs.Entity, of component) reflect.Value {
	return reflect.NewAt(of.shape.Type(), c.world.Get(e, of.id))
}

func (c *cargo) isActor(e ecs.Entity) bool { return c.world.Has(e, c.actor.id) }

// capture returns a snapshot of what gather returned, in at most limit bytes. Player is nil for an actor's.
func (c *cargo) capture(entities []ecs.Entity, player *server.Player, limit int) ([]byte, error) {
	if len(entities) > maxEntities {
		return nil, fmt.Errorf("%w: %d entities, and at most %d can move together", rep.ErrTooLarge, len(entities), maxEntities)
	}
	numbers := make(map[ecs.Entity]int, len(entities))
	for i, e := range entities {
		numbers[e] = i + 1
	}
	var err error
	values := make([]byte, 0, 512)
	write := func(of component, pointer any) []byte {
		start := len(values)
		if err == nil && start <= limit {
			if values, err = of.shape.Append(values, pointer, numbers); err != nil {
				err = fmt.Errorf("%w: component %q: %w", rep.ErrTooLarge, of.name, err)
			}
		}
		return values[start:]
	}

	s := snapshot{make([]storedEntity, len(entities))}
	for i, e := range entities {
		stored := &s.Entities[i]
		if stored.ID = c.server.ID(e); c.isActor(e) {
			stored.Marker = write(c.actor, c.pointer(e, c.actor).Interface())
			if pawn := numbers[c.server.Pawn(e)]; pawn > i+1 {
				stored.Pawn = pawn
			}
		} else {
			marker := *(*rep.Subobject)(c.world.Get(e, c.subobject.id))
			marker.Group = storedGroup(marker.Group, player)
			stored.Marker, stored.Of, stored.Static = write(c.subobject, &marker), numbers[marker.Of], c.staticName(marker.Of, e)
		}
		mask := c.world.Mask(e)
		for _, of := range c.components {
			if mask.Get(of.id) {
				value := storedComponent{Name: of.name, Value: write(of, c.pointer(e, of).Interface())}
				if of.isRelation {
					value.Target = numbers[c.world.Relations().Get(e, of.id)]
				}
				stored.Components = append(stored.Components, value)
			}
		}
	}
	state, tooLarge := snapshotFormat.shape.Append([]byte{formatVersion}, &s, nil)
	if err == nil && (tooLarge != nil || len(state) > limit) {
		err = fmt.Errorf("%w: the state takes more than the %d bytes that NATS allows", rep.ErrTooLarge, limit)
	}
	return state, err
}

func storedGroup(group repgraph.Group, player *server.Player) repgraph.Group {
	switch {
	case group < firstPlayerGroup:
		return group
	case player != nil && group == player.Group():
		return ownGroup
	default:
		return strangersGroup
	}
}

func (c *cargo) staticName(actor, subobject ecs.Entity) string {
	for _, name := range c.statics {
		if c.server.Subobject(actor, name) == subobject {
			return name
		}
	}
	return ""
}

// destroy removes those of some entities that are still there, except for one or two that are the server's to remove.
func (c *cargo) destroy(entities []ecs.Entity, except ...ecs.Entity) {
	for _, e := range entities {
		if c.world.Alive(e) && !slices.Contains(except, e) {
			c.world.RemoveEntity(e)
		}
	}
}
