// Package snapshot turns a server's entities into bytes and back, at full precision and across builds of a game. Packages
// save and cluster both store what it makes.
package snapshot

import (
	"fmt"
	"hash/fnv"
	"reflect"
	"slices"
	"strings"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/ecs/column"
	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/systems/internal/archive"
	"github.com/cellcast/cellcast/systems/server"
	"github.com/cellcast/cellcast/wire"
)

// Snapshotter turns entities into snapshots and back. Its methods need the world unlocked.
type Snapshotter struct {
	// KeepsSettings has snapshots hold their entities' group rules and dynamic conditions. A world always does.
	KeepsSettings bool
	// KeepsIDs has a world's actors and subobjects stored with their ids, and loaded under them.
	KeepsIDs bool

	server  *server.Server
	world   *ecs.World
	columns *column.World
	// components is in order of name.
	components                             []component
	actor, subobject                       component
	placed, transient, ghost, unrecognised ecs.ID
	statics                                []string
	// dropped names the components that are not kept when a snapshot has them.
	dropped     []string
	fingerprint uint64

	owners   ownerIndex
	unknowns unknowns
	extras   extras
	links    links
	// numbers has the entities of the snapshot that is being taken.
	numbers archive.Numbering
	writer  snapshotWriter
	// FormerIDs, unless it is nil, has the ids to store in place of the server's.
	FormerIDs map[ecs.Entity]wire.NetID
}

type component struct {
	name       string
	id         ecs.ID
	shape      *archive.Shape
	isRelation bool
	// isCarried is whether it is not in the schema.
	isCarried bool
}

// Carried is a component that is stored without being in the schema, or something that is dropped.
type Carried struct {
	name string
	typ  reflect.Type
}

// Carry has the component T stored under a name.
func Carry[T any](name string) Carried { return Carried{name, reflect.TypeFor[T]()} }

// Drop has a component or a field that the game no longer stores discarded, where it would be kept as unknown data.
func Drop(path string) Carried { return Carried{name: path} }

// Transient marks an entity that is never saved, and does not move with its owner.
type Transient struct{}

// unrecognised marks a loaded entity that is no actor and has none of this build's carried components, so that it is saved
// again.
type unrecognised struct{}

// New returns a snapshotter of the schema's components and the carried ones. It panics if one cannot be stored.
func New(srv *server.Server, carried []Carried) *Snapshotter {
	c := &Snapshotter{server: srv, world: srv.World(), statics: slices.Collect(srv.Schema().Statics)}
	c.placed, c.transient = ecs.ComponentID[rep.Placed](c.world), ecs.ComponentID[Transient](c.world)
	c.ghost, c.unrecognised = ecs.ComponentID[rep.Ghost](c.world), ecs.ComponentID[unrecognised](c.world)
	// Binding takes the news of a reset, which the server must have had first.
	srv.ID(ecs.Entity{})
	c.columns = column.Bind(c.world)
	c.actor, c.subobject = c.register(Carry[rep.Actor]("rep.Actor")), c.register(Carry[rep.Subobject]("rep.Subobject"))
	isDrop := func(declared Carried) bool { return declared.typ == nil && declared.name != "" }
	declarations := carried
	carried = slices.DeleteFunc(slices.Clone(carried), isDrop)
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
		added.isCarried = slices.Contains(declarations, declared)
		c.components = append(c.components, added)
		_, _ = fmt.Fprint(hash, added.name)
		added.shape.Describe(hash)
	}
	c.fingerprint = hash.Sum64()
	for _, declared := range declarations {
		if isDrop(declared) {
			c.drop(declared.name)
		}
	}
	c.unknowns = unknowns{world: c.world}
	srv.BeforeSend(c.unknowns.sweep)
	srv.BeforeReceive(c.adoptWaiting)
	return c
}

// Fingerprint is the same for two builds only if each has room for all that the other stores.
func (c *Snapshotter) Fingerprint() uint64 { return c.fingerprint }

func (c *Snapshotter) drop(path string) {
	// A component's name may have dots in it, so the longest that the path starts with is the one meant.
	for _, of := range slices.Backward(c.components) {
		if path == of.name {
			panic(fmt.Sprintf("cellcast: Drop(%q) names a component that is still stored; take it out of the schema or Config.Carry", path))
		}
		field, isField := strings.CutPrefix(path, of.name+".")
		if !isField {
			continue
		}
		if err := of.shape.Drop(field); err != nil {
			panic(fmt.Sprintf("cellcast: Drop(%q): %v", path, err))
		}
		return
	}
	c.dropped = append(c.dropped, path)
}

func (c *Snapshotter) register(declared Carried) component {
	if declared.name == "" {
		panic("cellcast: Config.Carry has a component with no name; make each with Carry and a name")
	}
	shape, err := archive.Compile(declared.typ)
	if err != nil {
		panic(fmt.Sprintf("cellcast: component %q: %v", declared.name, err))
	}
	return component{declared.name, ecs.TypeID(c.world, declared.typ), shape, ecs.IsRelation(declared.typ), false}
}

// pointer returns a pointer to an entity's component.
func (c *Snapshotter) pointer(e ecs.Entity, of *component) reflect.Value {
	return reflect.NewAt(of.shape.Type(), ecs.Get(c.world, e, of.id))
}

// subobjectOf returns an entity's marker, or nil if it is no subobject.
func (c *Snapshotter) subobjectOf(e ecs.Entity) *rep.Subobject {
	return (*rep.Subobject)(ecs.Get(c.world, e, c.subobject.id))
}

// IsActor reports whether an entity has a [rep.Actor].
func (c *Snapshotter) IsActor(e ecs.Entity) bool { return ecs.Has(c.world, e, c.actor.id) }

// isUnsaved reports whether an entity with some components is never stored.
func (c *Snapshotter) isUnsaved(mask *ecs.Mask) bool {
	return mask.Get(c.transient) || mask.Get(c.ghost)
}

// columnOf returns a component of each entity of an archetype that is being visited.
func columnOf[T any](a *column.Archetype, id ecs.ID) []T {
	return archive.SliceAt[T](a.Column(id), len(a.Entities))
}

// Destroy removes those of some entities that are still there, except for one or two that are the server's to remove.
func (c *Snapshotter) Destroy(entities []ecs.Entity, except ...ecs.Entity) {
	for _, e := range entities {
		if !slices.Contains(except, e) {
			c.columns.Destroy(e)
		}
	}
}
