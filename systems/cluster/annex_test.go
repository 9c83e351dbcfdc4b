package cluster_test

import (
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/repgraph"
	"github.com/cellcast/cellcast/systems/cluster"
	"github.com/cellcast/cellcast/systems/server"
	"github.com/cellcast/cellcast/wire"
)

// These components neither replicate nor are carried.
type (
	Velocity struct{ X float64 }
	Grudges  struct{ Against map[ecs.Entity]int }
	Chases   struct{ ecs.Relation }
	// Collider is a handle that means something in one process only.
	Collider struct{ Zone string }
	Script   struct{ Run func() }
)

// useExtras registers them, as a game's systems would, and gives each actor a collider.
func useExtras(z *zone, collider string) *zone {
	ecs.ComponentID[Velocity](z.world)
	ecs.ComponentID[Grudges](z.world)
	ecs.ComponentID[Chases](z.world)
	colliders := ecs.NewMap[Collider](z.world)
	z.server.OnSpawn(func(s server.Spawn) {
		if !colliders.Has(s.Entity) {
			colliders.Set(s.Entity, Collider{collider})
		}
	})
	return z
}

func componentOf[T any](z *zone, e ecs.Entity) *T { return ecs.NewMap[T](z.world).Get(e) }

func (z *zone) chase(e, target ecs.Entity) {
	ecs.Add(z.world, e, ecs.ComponentID[Chases](z.world))
	ecs.SetTarget(z.world, e, ecs.ComponentID[Chases](z.world), target)
}

func (z *zone) chased(e ecs.Entity) ecs.Entity {
	return ecs.Target(z.world, e, ecs.ComponentID[Chases](z.world))
}

// GHOST-14: an actor crosses with the components that nobody has listed, to a neighbour and to a distant zone. Each zone keeps
// its own of those that its spawn hooks give, and logs once the type that cannot move.
func TestUnlistedComponentsCross(t *testing.T) {
	t.Parallel()
	type Rare struct{ Friend ecs.Entity }
	var log strings.Builder
	talkative := inRegion(square(-1, 0))
	talkative.Logger = slog.New(slog.NewTextHandler(&log, nil))
	w := newWorld(t, 1)
	west, east := useExtras(w.start("west", talkative), "west"), useExtras(w.start("east", inRegion(square(0, 0))), "east")
	far := useExtras(w.start("far", inRegion(square(3, 0))), "far")
	sheep := ecs.NewWith(west.world, rep.Actor{}, Position{-5, 5})
	sheepID := west.server.ID(sheep)
	var id wire.NetID
	for range 2 {
		wolf := ecs.NewWith(west.world, rep.Actor{}, Position{-5, 5}, Velocity{3}, Grudges{map[ecs.Entity]int{sheep: 2}}, Script{})
		ecs.NewMap[Rare](west.world).Set(wolf, Rare{wolf})
		west.chase(wolf, sheep)
		id = west.server.ID(wolf)
		w.until("the ghost has come", func() bool { return east.positionOf(id) != nil })
		west.positionOf(id).X = 20
		w.until("the wolf has crossed", func() bool { return east.isAuthorityOf(id) })
	}
	wolf := east.server.Entity(id)
	assert.Equal(t, &Velocity{3}, componentOf[Velocity](east, wolf))
	assert.Equal(t, map[ecs.Entity]int{east.server.Entity(sheepID): 2}, componentOf[Grudges](east, wolf).Against)
	assert.Equal(t, east.server.Entity(sheepID), east.chased(wolf))
	assert.Equal(t, &Collider{"east"}, componentOf[Collider](east, wolf))
	assert.Nil(t, componentOf[Velocity](west, west.server.Entity(id)))

	east.positionOf(id).X = 3500
	w.until("the wolf has jumped", func() bool { return far.isAuthorityOf(id) })
	wolf = far.server.Entity(id)
	assert.Equal(t, &Velocity{3}, componentOf[Velocity](far, wolf))
	assert.Equal(t, &Collider{"far"}, componentOf[Collider](far, wolf))
	rare := ecs.NewMap[Rare](far.world)
	w.step()
	assert.Equal(t, &Rare{wolf}, rare.Get(wolf), "a type that a zone has not used passes through it, and appears once it is used")

	w.close(west)
	assert.Equal(t, 1, strings.Count(log.String(), "cluster_test.Script: "), log.String())
}

// CROSS-12, GHOST-14: a crossing player keeps its groups, its view and its unlisted components. A logout saves none of them.
func TestACrossingKeepsAPlayersOutlook(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1)
	west, east := useExtras(w.start("west", inRegion(square(-1, 0))), ""), useExtras(w.start("east", inRegion(square(0, 0))), "")
	w.awaitNeighbours(west, "east")
	b, p := w.join(1, west), west.Player(1)
	drone, secret := ecs.NewWith(west.world, rep.Actor{}, Position{-5, 5}), ecs.NewWith(east.world, rep.Actor{}, Position{5, 5})
	droneID := west.server.ID(drone)
	p.JoinGroup(7)
	p.SetViewTarget(drone)
	p.SetSightRange(30)
	p.SetMaxNearActors(9)
	require.NoError(t, east.server.SetRule(secret, 7, repgraph.Deny))
	ecs.NewMap[Velocity](west.world).Set(p.Pawn(), Velocity{3})
	w.until("the drone is a ghost", func() bool { return east.positionOf(droneID) != nil })
	want := p.Outlook()
	want.Target = east.server.Entity(droneID)

	componentOf[Position](west, p.Pawn()).X = 20
	require.NoError(t, w.departure(west).Err)
	assert.Equal(t, want, east.Player(1).Outlook())
	assert.Equal(t, &Velocity{3}, componentOf[Velocity](east, east.Player(1).Pawn()))
	w.until("the client has all its actors", east.Player(1).HasItsActors)
	assert.Zero(t, b.Entity(east.server.ID(secret)))

	w.logOut(b)
	w.join(1, east)
	assert.False(t, east.Player(1).InGroup(7))
	assert.Nil(t, componentOf[Velocity](east, east.Player(1).Pawn()))
}

// RECORD-9: between zones with no regions, and over a logout, a player's things keep the rules that hide them.
func TestRulesAreSaved(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1)
	a, b := w.start("a", setup{}), w.start("b", setup{})
	owner := w.join(1, a)
	muleIn := func(z *zone) ecs.Entity { return componentOf[Hero](z, z.Player(1).Pawn()).Mule }
	require.NoError(t, a.server.SetRule(muleIn(a), a.Player(1).Group(), repgraph.Restrict))
	stranger := w.join(2, b)
	check := func() {
		w.until("the stranger has the hero", func() bool { return !stranger.Entity(b.server.ID(b.Player(1).Pawn())).IsZero() })
		assert.Zero(t, stranger.Entity(b.server.ID(muleIn(b))))
	}
	require.NoError(t, a.Handoff(a.Player(1), "b"))
	require.NoError(t, w.departure(a).Err)
	check()
	w.logOut(owner)
	w.join(1, b)
	check()
}

// tangle makes a zone's players, a boss, a door of the map and a ghost, if there is one, refer to each other in every way.
func tangle(z *zone, ghost ecs.Entity) {
	first, second := z.Player(1).Pawn(), z.Player(2).Pawn()
	shop := ecs.NewWith(z.world, Ledger{Minted: 77})
	boss := ecs.NewWith(z.world, rep.Actor{Instigator: second}, Position{990, 5}, Velocity{3}, Mule{z.Player(1).Controller()},
		Grudges{map[ecs.Entity]int{first: 1, second: 2, ghost: 3}})
	z.chase(boss, second)
	z.chase(second, first)
	ecs.NewMap[Mule](z.world).Set(first, Mule{second})
	ecs.NewMap[Mule](z.world).Set(second, Mule{first})
	ecs.NewMap[Grudges](z.world).Set(second, Grudges{map[ecs.Entity]int{boss: 4, shop: 5, z.gate(): 6}})
	*componentOf[Velocity](z, z.gate()) = Velocity{}
	z.Player(1).SetViewTarget(second)
	z.Player(1).JoinGroup(7)
}

func (z *zone) gate() ecs.Entity {
	return ecs.Entities(z.world, ecs.ComponentID[rep.Placed](z.world))[0]
}

// requireTangle checks what tangle has made.
func requireTangle(t *testing.T, z *zone, ghost ecs.Entity) {
	first, second := z.Player(1).Pawn(), z.Player(2).Pawn()
	var boss, shop ecs.Entity
	for e, marker := range ecs.NewMap[rep.Actor](z.world).All() {
		if marker.Instigator == second {
			boss = e
		}
	}
	for e, ledger := range ecs.NewMap[Ledger](z.world).All() {
		if ledger.Minted == 77 {
			shop = e
		}
	}
	require.Equal(t, &Velocity{3}, componentOf[Velocity](z, boss))
	require.Equal(t, &Velocity{}, componentOf[Velocity](z, z.gate()))
	require.Equal(t, z.Player(1).Controller(), componentOf[Mule](z, boss).Master)
	require.Equal(t, map[ecs.Entity]int{first: 1, second: 2, ghost: 3}, componentOf[Grudges](z, boss).Against)
	require.Equal(t, map[ecs.Entity]int{boss: 4, shop: 5, z.gate(): 6}, componentOf[Grudges](z, second).Against)
	require.Equal(t, []ecs.Entity{second, first}, []ecs.Entity{z.chased(boss), z.chased(second)})
	require.Equal(t, []Mule{{second}, {first}}, []Mule{*componentOf[Mule](z, first), *componentOf[Mule](z, second)})
	require.Equal(t, second, z.Player(1).Outlook().Target)
	require.True(t, z.Player(1).InGroup(7))
}

// ACROSS-10: a replacement keeps every reference and every unlisted component, with or without a region, and no system of the
// new process runs while one is broken.
func TestAReplacementKeepsReferences(t *testing.T) {
	t.Parallel()
	for _, hasRegion := range []bool{false, true} {
		t.Run(fmt.Sprint("Region=", hasRegion), func(t *testing.T) {
			t.Parallel()
			w, s := newWorld(t, 1), setup{}
			s.beforeJoin = func(srv *server.Server) {
				ecs.NewWith(srv.World(), rep.Place("gate"), rep.Actor{}, Position{5, 5}, Velocity{9})
			}
			var ghostID wire.NetID
			if hasRegion {
				s.Region = square(0, 0)
				east := w.start("east", inRegion(square(1, 0)))
				ghostID = east.server.ID(ecs.NewWith(east.world, rep.Actor{}, Position{1010, 5}))
			}
			old := useExtras(w.start("a", s), "first")
			w.join(1, old)
			w.join(2, old)
			w.until("the ghost has come", func() bool { return !hasRegion || old.positionOf(ghostID) != nil })
			tangle(old, old.server.Entity(ghostID))
			for _, name := range []string{"second", "third"} {
				next := useExtras(w.startSuccessor("a", successorOf(s, name)), name)
				isRestored := false
				next.OnRestore(func(cluster.Restored) { isRestored = true })
				w.until("the actors are loaded", func() bool { return isRestored })
				require.Equal(t, 2, next.server.Stats().Players)
				requireTangle(t, next, next.server.Entity(ghostID))
				assert.Equal(t, &Collider{name}, componentOf[Collider](next, next.Player(1).Pawn()))
				w.until("the zone has been replaced", old.server.Drained)
				w.close(old)
				old = next
			}
		})
	}
}

// ACROSS-8, ACROSS-10: the references are whole too when the new process dies, and the players come back to the old one.
func TestAFailedReplacementKeepsReferences(t *testing.T) {
	t.Parallel()
	w, s := newWorld(t, 1), setup{}
	s.beforeJoin = func(srv *server.Server) {
		ecs.NewWith(srv.World(), rep.Place("gate"), rep.Actor{}, Position{5, 5}, Velocity{9})
	}
	old := useExtras(w.start("a", s), "first")
	w.join(1, old)
	w.join(2, old)
	tangle(old, ecs.Entity{})
	next := w.startSuccessor("a", successorOf(s, "new"))
	w.until("the new process has the lease", next.Leased)
	w.crash(next)
	w.expire(next)
	w.until("the players are back", func() bool { return old.Player(1) != nil && old.Player(2) != nil })
	requireTangle(t, old, ecs.Entity{})
}
