package server

import (
	"fmt"
	"math"
	"reflect"
	"slices"

	"github.com/kelindar/bitmap"
	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/ecs/column"
	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/internal/codec/layout"
	"github.com/cellcast/cellcast/internal/codec/protocol"
	"github.com/cellcast/cellcast/internal/hooks"
	"github.com/cellcast/cellcast/internal/workers"
	"github.com/cellcast/cellcast/repgraph"
	"github.com/cellcast/cellcast/systems/server/internal/store"
	"github.com/cellcast/cellcast/wire"
)

// Spawn says that the server has begun to replicate an actor or a subobject.
type Spawn struct {
	Entity ecs.Entity
}

// Despawn says that the server has stopped replicating an actor or a subobject.
type Despawn struct {
	// Entity no longer exists, unless it was torn off or only lost its marker.
	Entity ecs.Entity
	Ending rep.Ending
}

// actorTable keeps the store and the graph in step with the world's actors and subobjects. It knows no connection.
type actorTable struct {
	*core
	store *store.Store
	graph *repgraph.Graph

	actorID, subobjectID, placedID column.ID
	// mapNumber counts the times that the server has left a map.
	mapNumber uint32
	classes   classTable
	statics   []static
	placed    placedActors
	// pawnOf and controllerOf have the possessions.
	pawnOf, controllerOf map[ecs.Entity]ecs.Entity

	// dangling has the objects that name an entity that may yet become an actor, and selective the actors with
	// subobjects that are chosen for each connection.
	dangling, selective bitmap.Bitmap
	// watched has the actors that watchers hold, and heldByAny is the memory of held.
	watched, heldByAny bitmap.Bitmap
	// filtered has the entities of the filtered actors, by index, until they go. It is small enough to stay in the cache.
	filtered []ecs.Entity
	// toDescribe lists the actors whose markers must be read again, even if the game has put the old values back.
	toDescribe []store.Index
	// needsRescan is set when reading the world has changed its structure.
	needsRescan bool
	// tornOff lists the actors to tear off in this tick, and isTornOff has them too. leftBehind has the objects that
	// were destroyed with their map.
	tornOff               []store.Index
	isTornOff, leftBehind bitmap.Bitmap
	// ghosts has the objects that are a neighbour's, and withdrawn those that have been destroyed here and live on there.
	ghosts, withdrawn bitmap.Bitmap
	// givenOnSpawn has the components that spawn hooks have added to any entity, and givenToGhosts those added to a ghost.
	givenOnSpawn, givenToGhosts column.Mask
	// beforeDescribe and onRules are nil unless the server has a region. The first runs before an object's marker is read,
	// and the second when an actor's group rules change.
	beforeDescribe, onRules func(store.Index)
	// ended is the memory of the lists that readWorld and endTornOff return.
	ended []store.Index

	// onReset runs when the game is found to have reset the world, before any of its new entities is looked at.
	onReset   func()
	onOffset  hooks.List[func(Offset) repgraph.Point]
	onSpawn   hooks.List[func(Spawn)]
	onDespawn hooks.List[func(Despawn)]
	spawns    []Spawn
	despawns  []Despawn
}

func newActorTable(c *core, pool *workers.Pool, filter func(repgraph.Conn, []repgraph.Actor, []repgraph.Answer)) *actorTable {
	markers := store.Markers{Actor: reflect.TypeFor[rep.Actor](), Subobject: reflect.TypeFor[rep.Subobject]()}
	t := &actorTable{
		core: c, actorID: c.world.Register(markers.Actor), subobjectID: c.world.Register(markers.Subobject),
		placedID: c.world.Register(reflect.TypeFor[rep.Placed]()), classes: newClassTable(&c.config),
		pawnOf: map[ecs.Entity]ecs.Entity{}, controllerOf: map[ecs.Entity]ecs.Entity{},
	}
	t.store = store.New(c.world, c.schema, markers, pool)
	t.graph = repgraph.New(repgraph.Config{
		CullDistance: t.classes.byID[0].cullDistance, Filter: filter, EntryCost: t.store.EntryCost, Rotate: t.rotate,
		Parallel: pool.RunShares, Shares: pool.Shares(),
	})
	t.store.SetPanics(&c.panics)
	t.registerStatics()
	return t
}

// OnSpawn adds a hook that runs at the end of the first Send that sees an actor or a subobject.
func (s *Server) OnSpawn(hook func(Spawn)) (remove func()) { return s.actors.onSpawn.Add(hook) }

// OnDespawn adds a hook that runs at the end of the first Send that no longer sees an actor or a subobject.
func (s *Server) OnDespawn(hook func(Despawn)) (remove func()) { return s.actors.onDespawn.Add(hook) }

// ID returns the id of an actor or a subobject, and zero for any other entity.
func (s *Server) ID(e ecs.Entity) wire.NetID { return s.actors.id(e) }

// Entity returns the actor or subobject that has an id, or the zero entity if none has it any longer.
func (s *Server) Entity(id wire.NetID) ecs.Entity { return s.actors.entity(id) }

func (t *actorTable) id(e ecs.Entity) wire.NetID { return t.store.ID(t.track(e)) }

func (t *actorTable) entity(id wire.NetID) ecs.Entity {
	if e := t.store.Entity(t.store.ByID(id)); t.id(e) == id {
		return e
	}
	return ecs.Entity{}
}

// actor returns an entity's Actor, or nil.
func (t *actorTable) actor(e ecs.Entity) *rep.Actor {
	return layout.At[rep.Actor](t.world.Get(e, t.actorID))
}

func (t *actorTable) isGhost(index store.Index) bool { return t.ghosts.Contains(uint32(index)) }

// ifActor returns an entity if it is an actor, and else the zero entity.
func (t *actorTable) ifActor(e ecs.Entity) ecs.Entity {
	if t.actor(e) == nil {
		return ecs.Entity{}
	}
	return e
}

// actorOf returns a subobject's actor, and any other entity itself.
func (t *actorTable) actorOf(e ecs.Entity) ecs.Entity {
	if subobject := t.subobject(e); subobject != nil && t.actor(e) == nil {
		return subobject.Of
	}
	return e
}

// track returns the object of an actor or a subobject, even one that no scan has seen yet, or zero.
func (t *actorTable) track(e ecs.Entity) store.Index {
	t.noticeReset()
	index := t.store.Adopt(e)
	if index != 0 && !t.store.IsSubobject(index) && !t.graph.Has(index) {
		t.graph.Set(index, repgraph.Rules{Map: t.mapNumber})
		t.place(index)
	}
	return index
}

// noticeReset ends every object if the game has reset the world, since the ECS then gives out the old handles again.
func (t *actorTable) noticeReset() {
	if !t.world.WasReset() {
		return
	}
	clear(t.pawnOf)
	clear(t.controllerOf)
	t.placed, t.tornOff, t.isTornOff = placedActors{}, nil, nil
	t.onReset()
	for _, index := range t.store.DropAll() {
		t.forget(index, protocol.Destroyed)
	}
}

// readWorld brings the store and the graph up to date with the world's entities and their markers.
// It returns the objects whose entities have gone.
func (t *actorTable) readWorld() (ended []store.Index) {
	t.ended = t.ended[:0]
	t.destroyOrphans(t.store.BeginTick())
	for t.needsRescan = true; t.needsRescan; {
		t.needsRescan = false
		scan := t.store.Scan()
		t.ended = append(t.ended, scan.Vanished...)
		t.describe(scan)
		t.destroyOrphans(scan.Orphans)
	}
	for n, index := range t.ended {
		t.prefetchActor(t.ended[n:])
		t.forget(index, t.endingOf(index))
	}
	for _, index := range t.store.Newborn() {
		if t.onSpawn.Len() > 0 && !t.store.IsVanished(index) {
			t.spawns = append(t.spawns, Spawn{t.store.Entity(index)})
		}
	}
	return t.ended
}

// describe reads the markers of the objects that a scan has found changed.
func (t *actorTable) describe(scan store.Scanned) {
	changed := append(scan.Changed, t.toDescribe...)
	t.toDescribe = t.toDescribe[:0]
	if scan.ReferencesStale && len(t.dangling) > 0 {
		t.dangling.Range(func(index uint32) { changed = append(changed, store.Index(index)) })
	}
	for n, index := range changed {
		t.prefetchActor(changed[n:])
		if t.store.IsNewborn(index) {
			t.track(t.store.Entity(index))
		}
	}
	if t.beforeDescribe != nil {
		for _, index := range changed {
			t.beforeDescribe(index)
		}
	}
	isLive := func(index store.Index) bool { return !t.store.IsVanished(index) && !t.store.Entity(index).IsZero() }
	// Actors come first, since a subobject takes its dormancy from one.
	for n, index := range changed {
		t.prefetchActor(changed[n:])
		if isLive(index) && !t.store.IsSubobject(index) {
			t.describeActor(index)
		}
	}
	for _, index := range changed {
		if isLive(index) && t.store.IsSubobject(index) {
			t.describeSubobject(index)
		}
	}
}

func (t *actorTable) describeActor(index store.Index) {
	t.readActorMarker(index)
	if t.buildStatics(index) {
		t.needsRescan = true
	}
}

// readActorMarker gives the graph and the store what an actor's marker says. The world may be locked.
func (t *actorTable) readActorMarker(index store.Index) {
	e := t.store.Entity(index)
	actor := t.actor(e)
	if controller, possessed := t.controllerOf[e]; possessed {
		actor.Owner = controller
	}
	class := t.classes.byID[actor.Class]
	if class == nil {
		class = t.classes.byID[0]
		t.fault(e, func() error { return fmt.Errorf("%w: class %d is not in Config.Classes", rep.ErrBadValue, actor.Class) })
	}
	t.dangling.Remove(uint32(index))
	owner, parent, instigator := t.named(index, actor.Owner), t.named(index, actor.Parent), t.named(index, actor.Instigator)
	rules := t.graph.Rules(index)
	rules.Owner, rules.Parent, rules.Instigator = owner, parent, instigator
	rules.Scope, rules.Linger, rules.CullDistance = class.Scope, class.lingerTicks, class.cullDistance
	if actor.CullDistance > 0 {
		rules.CullDistance = actor.CullDistance
	}
	rules.CullHeight, rules.Spherical = float32(min(class.CullHeight, math.MaxFloat32)), class.Spherical
	rules.Hidden, rules.Attached, rules.Relative, rules.Filtered = actor.Hidden, actor.Attached, actor.Relative, actor.Filtered
	t.classes.setPace(index, actor, class)
	rules.Priority = t.classes.paces[index].priority
	t.graph.Set(index, rules)
	if actor.Filtered {
		t.filtered = append(t.filtered, make([]ecs.Entity, max(0, int(index)+1-len(t.filtered)))...)
		t.filtered[index] = e
	}
	t.store.SetOwner(index, owner)
	t.store.SetDormant(index, actor.Dormant)
}

// pin keeps an object for this tick's calls, even if its entity is destroyed. With capture it reads its state now, and
// whether it is hidden, since no scan will if the entity goes.
func (t *actorTable) pin(index store.Index, capture bool) {
	t.store.Pin(index, capture)
	index = t.store.ActorOf(index)
	if !capture || !t.graph.Has(index) {
		return
	}
	if actor, rules := t.actor(t.store.Entity(index)), t.graph.Rules(index); actor != nil && actor.Hidden != rules.Hidden {
		rules.Hidden = actor.Hidden
		t.graph.Set(index, rules)
		t.toDescribe = append(t.toDescribe, index)
	}
}

// named returns the actor that an object names, or zero.
func (t *actorTable) named(from store.Index, to ecs.Entity) store.Index {
	if to.IsZero() {
		return 0
	}
	if index := t.store.Await(to); index != 0 && !t.store.IsSubobject(index) {
		return t.track(to)
	}
	t.dangleIfAlive(from, to)
	return 0
}

func (t *actorTable) dangleIfAlive(index store.Index, named ecs.Entity) {
	if t.world.Alive(named) && !t.store.IsVanished(index) {
		t.dangling.Set(uint32(index))
	}
}

// detect quantises what has changed in the world's components, and moves the actors in the graph.
func (t *actorTable) detect() store.Changes {
	changes := t.store.Detect(t.held())
	t.graph.Move(changes.Moves...)
	t.graph.MoveInParallel(changes.MoveBatches)
	for _, fault := range changes.Faults {
		t.fault(fault.Entity, func() error { return describeFault(fault) })
	}
	return changes
}

// forget ends what the game's side had to do with an object whose entity has gone. It may stay in the graph for a tick
// more, for its last calls.
func (t *actorTable) forget(index store.Index, ending protocol.Ending) {
	e := t.store.Entity(index)
	t.dangling.Remove(uint32(index))
	if int(index) < len(t.filtered) {
		t.filtered[index] = ecs.Entity{}
	}
	if t.onDespawn.Len() > 0 && !t.store.IsNewborn(index) {
		t.despawns = append(t.despawns, Despawn{e, rep.Ending(ending)})
	}
	for _, referrer := range slices.Collect(t.graph.Referrers(index)) {
		t.hideIfFollowing(referrer, index)
		if rules := t.graph.Rules(referrer); rules.Owner == index {
			rules.Owner = 0
			t.graph.Set(referrer, rules)
			t.store.SetOwner(referrer, 0)
			t.dangleIfAlive(referrer, e)
		}
	}
}

func (t *actorTable) endingOf(index store.Index) protocol.Ending {
	switch {
	case t.isTornOff.Contains(uint32(t.store.ActorOf(index))):
		return protocol.TornOff
	case t.withdrawn.Contains(uint32(index)):
		return protocol.Irrelevant
	case t.leftBehind.Contains(uint32(index)):
		return protocol.Travelled
	default:
		return protocol.Destroyed
	}
}

// removeFromGraph takes out the objects that end in this tick.
func (t *actorTable) removeFromGraph(removed []store.Index) {
	for n, index := range removed {
		t.prefetchActor(removed[n:])
		for referrer := range t.graph.Referrers(index) {
			t.dangleIfAlive(referrer, t.store.Entity(index))
		}
		t.placed.remove(t.store.Key(index), index)
		t.selective.Remove(uint32(index))
	}
	t.graph.Remove(removed...)
}

func (t *actorTable) runLifeHooks() {
	for _, despawn := range t.despawns {
		hooks.TryEach(&t.panics, &t.onDespawn, despawn)
	}
	for _, spawn := range t.spawns {
		if t.world.Alive(spawn.Entity) {
			t.runSpawnHooks(spawn)
		}
	}
	t.spawns, t.despawns = t.spawns[:0], t.despawns[:0]
}

func (t *actorTable) runSpawnHooks(spawn Spawn) {
	before := t.world.Mask(spawn.Entity)
	hooks.TryEach(&t.panics, &t.onSpawn, spawn)
	if t.world.Alive(spawn.Entity) && t.world.Mask(spawn.Entity) != before {
		for _, id := range ecs.AppendIDs(nil, t.ecsWorld, spawn.Entity) {
			if !before.Get(id) {
				t.givenOnSpawn.Set(id, true)
				t.givenToGhosts.Set(id, t.givenToGhosts.Get(id) || t.isGhost(t.store.Find(spawn.Entity)))
			}
		}
	}
}
