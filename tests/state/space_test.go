package state_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/repgraph"
	"github.com/cellcast/cellcast/systems/server"
	"github.com/cellcast/cellcast/systems/simtest"
)

// point has Y up.
type point struct{ X, Y, Z float32 }

var spaceSchema = rep.NewSchema("space/1", rep.Component[point]("point", rep.Locates3D("X", "Z", "Y")))

// SPACE-1: a class culls on the ground, by height too, or by sphere, as actors and viewers climb.
func TestCullingByHeightAndBySphere(t *testing.T) {
	const floor, ship repgraph.ClassID = 1, 2
	config := server.Config{Classes: map[repgraph.ClassID]repgraph.Class{floor: {CullHeight: 4}, ship: {Spherical: true}}}
	onRoughNetworks(t, spaceSchema, config, func(t *testing.T, g *simtest.Game) {
		c, pawn := g.Join(), g.Spawn(point{})
		c.ServerPlayer.Possess(pawn)
		actors := []ecs.Entity{
			g.Spawn(point{100, 9000, 0}),
			g.Spawn(point{100, 4, 0}, rep.Actor{Class: floor}), g.Spawn(point{0, 4.5, 100}, rep.Actor{Class: floor}),
			g.Spawn(point{100, 100, 0}, rep.Actor{Class: ship}), g.Spawn(point{0, -135, 100}, rep.Actor{Class: ship}),
		}
		sees := func(want ...bool) {
			t.Helper()
			g.Settle()
			for i, e := range actors {
				require.Equal(t, want[i], c.Has(e), "actor %d", i)
			}
		}
		sees(true, true, false, true, false)
		for y := range 86 {
			set(g.World, pawn, point{Y: float32(y) / 10})
			g.Step()
		}
		set(g.World, actors[4], point{0, -100, 100})
		sees(true, false, true, true, true)
		c.ServerPlayer.SetViewPosition(repgraph.Point{Height: -100})
		sees(true, false, false, false, true)

		set(g.World, actors[4], point{0, float32(math.NaN()), 9000})
		sees(true, false, false, false, true)
		require.NotEmpty(t, g.Faults())
	})
}

// SPACE-2: a relative actor is culled, and looks, from its parent's position plus its own.
func TestARelativeActorIsPlacedByItsParents(t *testing.T) {
	g := simtest.New(t, plainSchema, simtest.Config{})
	watcher, gunner := joinAt(g, 1200, 0), g.Join()
	ship := g.Spawn(place{X: 0}, rep.Actor{CullDistance: 10})
	turret := g.Spawn(place{X: 100}, rep.Actor{Parent: ship, Relative: true})
	pawn := g.Spawn(place{1, 2}, rep.Actor{Parent: turret, Relative: true})
	gunner.ServerPlayer.Possess(pawn)
	looksFrom := func(want place) {
		t.Helper()
		g.Settle()
		x, y, _ := gunner.ServerPlayer.ViewPoint()
		require.Equal(t, want, place{x, y})
	}
	looksFrom(place{101, 2})
	require.False(t, watcher.Has(turret))

	set(g.World, ship, place{X: 1000})
	looksFrom(place{1101, 2})
	require.True(t, watcher.Has(turret) && !watcher.Has(ship))
	require.Equal(t, place{X: 100}, seen[place](t, watcher, turret))

	g.World.RemoveEntity(ship)
	looksFrom(place{1101, 2})
	actorOf(g, pawn).Relative = false
	looksFrom(place{1, 2})
}

// SPACE-2: offsets add up through more parents than one update follows.
func TestALongChainOfOffsets(t *testing.T) {
	g := simtest.New(t, plainSchema, simtest.Config{})
	c, e := g.Join(), g.Spawn(place{X: 1000})
	for range 40 {
		e = g.Spawn(place{X: 1}, rep.Actor{Parent: e, Relative: true})
	}
	c.ServerPlayer.Possess(e)
	g.Settle()
	x, _, _ := c.ServerPlayer.ViewPoint()
	require.Equal(t, 1040.0, x)
}

// SPACE-2, SPACE-4: the 32nd parent turns an offset and gives a passenger its viewpoint, and the 33rd does neither.
func TestParentsThatAreFollowed(t *testing.T) {
	for _, chain := range []struct {
		parents    int
		isRelative bool
		want       place
	}{{32, true, place{1000, 5}}, {33, true, place{1005, 0}}, {32, false, place{1000, 0}}, {33, false, place{7, 0}}} {
		g := simtest.New(t, plainSchema, simtest.Config{})
		c, ship := g.Join(), g.Spawn(place{X: 1000})
		g.Server.OnOffset(func(o server.Offset) repgraph.Point {
			if o.Parent == ship {
				o.X, o.Y = -o.Y, o.X
			}
			return o.Point
		})
		marker, deck := rep.Actor{Parent: ship, Attached: true, Relative: chain.isRelative}, place{}
		if !chain.isRelative {
			deck.X = 7
		}
		for range chain.parents - 1 {
			marker.Parent = g.Spawn(deck, marker)
		}
		c.ServerPlayer.Possess(g.Spawn(place{X: 5}, marker))
		g.Settle()
		x, y, _ := c.ServerPlayer.ViewPoint()
		require.Equal(t, chain.want, place{x, y}, "%+v", chain)
	}
}

// SPACE-4: an offset turns with each parent above it, and stays as it was when a hook fails or the parent ends.
func TestAnOffsetTurnsWithItsParents(t *testing.T) {
	g := simtest.New(t, plainSchema, simtest.Config{})
	east, north, gunner := joinAt(g, 1400, 0), joinAt(g, 1000, 400), g.Join()
	ship := g.Spawn(place{X: 1000})
	turret := g.Spawn(place{X: 400}, rep.Actor{Parent: ship, Relative: true})
	gunner.ServerPlayer.Possess(g.Spawn(place{X: 5}, rep.Actor{Parent: turret, Relative: true}))
	quarterTurns := map[ecs.Entity]int{}
	g.Server.OnOffset(func(o server.Offset) repgraph.Point {
		require.True(t, g.World.Alive(o.Parent))
		if quarterTurns[o.Parent] < 0 {
			return repgraph.Point{X: math.NaN()}
		}
		for range quarterTurns[o.Parent] {
			o.X, o.Y = -o.Y, o.X
		}
		return o.Point
	})
	looksFrom := func(want place) {
		t.Helper()
		g.Settle()
		x, y, _ := gunner.ServerPlayer.ViewPoint()
		require.Equal(t, want, place{x, y})
	}
	looksFrom(place{1405, 0})
	require.True(t, east.Has(turret) && !north.Has(turret))

	quarterTurns[ship] = 1
	looksFrom(place{1000, 405})
	require.True(t, north.Has(turret) && !east.Has(turret))
	quarterTurns[turret] = 1
	looksFrom(place{995, 400})
	quarterTurns[ship] = -1
	looksFrom(place{995, 400})
	g.World.RemoveEntity(turret)
	looksFrom(place{995, 400})
}

// SPACE-2: a passenger is not sent to the origin, or to everyone, when its vehicle is nowhere or has gone.
func TestAPassengerWithNoVehicleIsNotRevealed(t *testing.T) {
	g := simtest.New(t, plainSchema, simtest.Config{})
	c, lost, sunk := joinAt(g, 0, 0), g.Spawn(place{X: math.NaN()}), g.Spawn(place{X: 5000})
	seat, cargo := g.Spawn(place{X: 1}, rep.Actor{Parent: lost, Relative: true}), g.Spawn(score{}, rep.Actor{Parent: sunk, Attached: true})
	g.Step()
	g.World.RemoveEntity(sunk)
	g.Settle()
	require.False(t, c.Has(seat) || c.Has(cargo))
	require.NotEmpty(t, g.Faults())
	set(g.World, lost, place{})
	g.Settle()
	require.True(t, c.Has(seat))
}

// SPACE-3: a passenger sees what is near the vehicle, however the game places it, and nothing at the origin.
func TestAPassengerSeesWhatIsNearTheVehicle(t *testing.T) {
	for name, board := range map[string]func(w *ecs.World, pawn ecs.Entity){
		"an offset":            func(w *ecs.World, pawn ecs.Entity) { set(w, pawn, place{X: 1}) },
		"a place in the world": func(w *ecs.World, pawn ecs.Entity) { set(w, pawn, place{X: 1520}) },
		"where it came aboard": func(*ecs.World, ecs.Entity) {},
		"no position":          func(w *ecs.World, pawn ecs.Entity) { ecs.Remove(w, pawn, ecs.ComponentID[place](w)) },
	} {
		t.Run(name, func(t *testing.T) {
			g := simtest.New(t, plainSchema, simtest.Config{})
			c, ship, island, harbour := g.Join(), g.Spawn(place{X: 1000}), g.Spawn(place{X: 1600}), g.Spawn(place{})
			pawn := g.Spawn(place{X: 1000}, rep.Actor{Parent: ship, Attached: true})
			c.ServerPlayer.Possess(pawn)
			g.Settle()
			board(g.World, pawn)
			mate, seenAt := g.Spawn(place{X: 1000}, rep.Actor{Parent: ship, Attached: true, Filtered: true}), 0.0
			g.Server.AddSightFilter(1, func(line server.Sightline) bool {
				seenAt = line.To.X
				return true
			})
			set(g.World, ship, place{X: 1500})
			g.Settle()
			x, _, _ := c.ServerPlayer.ViewPoint()
			require.Equal(t, []float64{1500, 1500}, []float64{x, seenAt})
			require.Equal(t, []bool{true, true, true, false}, []bool{c.Has(ship), c.Has(mate), c.Has(island), c.Has(harbour)})
		})
	}
}
