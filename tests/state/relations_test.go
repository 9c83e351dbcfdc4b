package state_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/systems/client"
	"github.com/cellcast/cellcast/systems/server"
	"github.com/cellcast/cellcast/systems/simtest"
)

type (
	childOf struct{ ecs.Relation }
	// follows is a relation to the ECS too, since it has the same first field.
	follows childOf
	rides   struct {
		ecs.Relation `net:"owner"`
		Seat         string
	}
	localTarget struct {
		ecs.Relation `net:"-"`
	}
	// drawnOn is in no schema.
	drawnOn childOf
)

var relations = schemaWith(
	rep.Component[childOf]("childOf"), rep.Component[follows]("follows", rep.Push()),
	rep.Component[rides]("rides"), rep.Component[localTarget]("localTarget"),
)

func relate[T any](world *ecs.World, e, target ecs.Entity) {
	if ecs.NewMap[T](world).Get(e) == nil {
		set(world, e, *new(T))
	}
	ecs.SetTarget(world, e, ecs.ComponentID[T](world), target)
}

func targetOf[T any](c *simtest.Client, e ecs.Entity) ecs.Entity {
	return ecs.Target(c.World(), c.Of(e), ecs.ComponentID[T](c.World()))
}

// ID-6: a target reads nil while it is absent, and each change notifies once.
func TestARelationFollowsItsTarget(t *testing.T) {
	onRoughNetworks(t, relations, server.Config{}, func(t *testing.T, g *simtest.Game) {
		a := joinAt(g, 0, 0)
		var heard, want []ecs.Entity
		client.OnField(a.Client, "Relation", client.WhenChanged, func(c client.Change[childOf]) {
			heard = append(heard, ecs.Target(a.World(), c.Entity, ecs.ComponentID[childOf](a.World())))
		})
		child, near, far := g.Spawn(place{}), g.Spawn(place{}), g.Spawn(place{X: 1e6})
		expect := func(target ecs.Entity) {
			t.Helper()
			g.Settle()
			want = append(want, a.Of(target))
			require.Equal(t, target.IsZero(), a.Of(target).IsZero())
			require.Equal(t, a.Of(target), targetOf[childOf](a, child))
			require.Equal(t, want, heard)
		}
		relate[childOf](g.World, child, near)
		expect(near)
		relate[childOf](g.World, child, far)
		expect(ecs.Entity{})
		set(g.World, far, place{})
		expect(far)
		g.World.RemoveEntity(far)
		expect(ecs.Entity{})

		unreplicated := ecs.NewWith(g.World, place{})
		relate[childOf](g.World, child, unreplicated)
		g.Settle()
		heard = heard[:len(want)]
		set(g.World, unreplicated, rep.Actor{})
		expect(unreplicated)
	})
}

// ID-6: the ECS reuses a dead target's archetype, so an entity can end a tick in the very row where it began.
func TestANewTargetInTheSameRow(t *testing.T) {
	g := simtest.New(t, relations, simtest.Config{})
	a, child, first, second := g.Join(), g.Spawn(), g.Spawn(), g.Spawn()
	relate[childOf](g.World, child, first)
	g.Steps(3)
	relate[childOf](g.World, child, ecs.Entity{})
	g.World.RemoveEntity(first)
	relate[childOf](g.World, child, second)
	g.Steps(3)
	require.Equal(t, a.Of(second), targetOf[childOf](a, child))
}

// ID-6: a target obeys conditions, dormancy and push mode, on subobjects too.
func TestATargetObeysTheRulesOfFields(t *testing.T) {
	g := simtest.New(t, relations, simtest.Config{})
	owner, other, target := g.Join(), g.Join(), g.Spawn()
	rider := g.Spawn(rep.Actor{Owner: owner.ServerPlayer.Controller()}, rides{Seat: "front"})
	sleeper, follower, loner := g.Spawn(rep.Actor{Dormant: true}, childOf{}), g.Spawn(follows{}), g.Spawn()
	part := g.Spawn(rep.Subobject{Of: rider})
	g.Steps(3)
	relate[rides](g.World, rider, part)
	relate[childOf](g.World, part, target)
	relate[childOf](g.World, sleeper, target)
	relate[follows](g.World, follower, target)
	relate[localTarget](g.World, loner, target)
	g.Steps(3)
	require.Equal(t, owner.Of(part), targetOf[rides](owner, rider))
	require.Equal(t, "front", seen[rides](t, owner, rider).Seat)
	require.Equal(t, other.Of(target), targetOf[childOf](other, part))
	require.Zero(t, targetOf[rides](other, rider))
	require.Zero(t, targetOf[childOf](other, sleeper))
	require.Zero(t, targetOf[follows](other, follower))
	require.Zero(t, targetOf[localTarget](other, loner))

	actorOf(g, sleeper).Dormant = false
	server.MarkDirty[follows](g.Server, follower)
	g.Steps(3)
	require.Equal(t, other.Of(target), targetOf[childOf](other, sleeper))
	require.Equal(t, other.Of(target), targetOf[follows](other, follower))
	require.Empty(t, g.Faults())
}

// ID-6: the server's relation takes the place of the client's own, and of one that the client kept.
func TestAnEntityHasOneRelation(t *testing.T) {
	if ecs.SeveralRelations {
		t.Skip("this ECS allows several")
	}
	schema := schemaWith(rep.Component[childOf]("childOf"), rep.Component[follows]("follows", rep.When(rep.SkipOwner)))
	g := simtest.New(t, schema, simtest.Config{})
	a, target, e := g.Join(), g.Spawn(), g.Spawn()
	g.Steps(3)
	relate[drawnOn](a.World(), a.Of(e), a.Of(target))
	relate[follows](g.World, e, target)
	g.Steps(3)
	require.Equal(t, a.Of(target), targetOf[follows](a, e))

	actorOf(g, e).Owner = a.ServerPlayer.Controller()
	g.Steps(3)
	changes := changesOf[follows](a)
	ecs.NewMap[follows](g.World).Remove(e)
	relate[childOf](g.World, e, target)
	g.Steps(3)
	require.Equal(t, a.Of(target), targetOf[childOf](a, e))
	require.Len(t, *changes, 1)
	require.True(t, (*changes)[0].Removed)
}

// ID-6: whatever the ECS, a static subobject has at most one relation, so that any client can hold it.
func TestAStaticSubobjectHasOneRelation(t *testing.T) {
	require.Panics(t, func() {
		schemaWith(rep.Component[childOf]("a"), rep.Component[follows]("b"), rep.Static[score, childOf]("s"), rep.Static[score, follows]("s"))
	})
}

// ID-6: whatever the server does with relations, cycles and entities that are their own target included, clients converge.
func TestRelationsConverge(t *testing.T) {
	onRoughNetworks(t, relations, server.Config{}, func(t *testing.T, g *simtest.Game) {
		a, actors := joinAt(g, 0, 0), spawnMany(g, 8, place{}, childOf{})
		for range 4 {
			for range 60 {
				n := g.Random.IntN(len(actors))
				switch e := actors[n]; g.Random.IntN(6) {
				case 0:
					relate[childOf](g.World, e, ecs.Entity{})
					g.World.RemoveEntity(e)
					actors[n] = g.Spawn(place{}, childOf{})
				case 1:
					set(g.World, e, place{X: pick(g, 0, 1e6)})
				default:
					relate[childOf](g.World, e, pick(g, e, pick(g, actors...)))
				}
				g.Steps(g.Random.IntN(2))
			}
			g.Settle()
			for _, e := range actors {
				if a.Has(e) {
					require.Equal(t, a.Of(ecs.Target(g.World, e, ecs.ComponentID[childOf](g.World))), targetOf[childOf](a, e))
				}
			}
		}
		require.NoError(t, a.Close())
	})
}

// ID-6: where the ECS allows several relations on an entity, each follows its own target.
func TestSeveralRelationsOnOneEntity(t *testing.T) {
	if !ecs.SeveralRelations {
		t.Skip("this ECS allows one")
	}
	g := simtest.New(t, relations, simtest.Config{})
	a, e := joinLimited(g), g.Spawn(childOf{}, follows{})
	parent := g.Spawn()
	relate[childOf](g.World, e, parent)
	// So many combinations would pass the client's limit if their tables were not reused.
	for range 600 {
		leader := g.Spawn()
		relate[follows](g.World, e, leader)
		server.MarkDirty[follows](g.Server, e)
		g.Steps(2)
		require.NoError(t, a.Err)
		require.Equal(t, a.Of(parent), targetOf[childOf](a, e))
		require.Equal(t, a.Of(leader), targetOf[follows](a, e))
		g.World.RemoveEntity(leader)
	}
}
