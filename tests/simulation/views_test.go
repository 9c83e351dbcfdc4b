package simulation_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/repgraph"
	"github.com/cellcast/cellcast/systems/server"
	"github.com/cellcast/cellcast/systems/simtest"
)

type spot struct {
	X, Y, Height float64 `net:"step=0.25"`
}

const (
	groundClass repgraph.ClassID = iota
	floorClass
	sphereClass

	floorHeight, sightTicks = 10, 4
)

var towerSchema = rep.NewSchema("tower/1", rep.Component[spot]("spot", rep.Locates3D("X", "Y", "Height")))

// tower is a game in three dimensions, with vehicles, scouts, a wall, limits, and crowds that are more than a tick's work.
type tower struct {
	*simtest.Game
	actors   []ecs.Entity
	watchers []*watcher
	spots    ecs.Map[spot]
	markers  ecs.Map[rep.Actor]
}

type watcher struct {
	*simtest.Client
	views []scout
	limit int
	// A node lists its quarry, and a filter hides its stalker.
	quarry, stalker ecs.Entity
	// lastClear has the last tick in which a view that may have been near enough had a clear line to each actor.
	lastClear map[ecs.Entity]int
}

type scout struct {
	view   *server.View
	target ecs.Entity
	sight  float64
}

// isClear is false across the wall, which stands where X is zero.
func isClear(fromX, toX float64) bool { return fromX < 0 == (toX < 0) }

func (w *tower) somewhere() spot {
	coordinate := func(most int) float64 { return float64(w.Random.IntN(8*most)-4*most) / 4 }
	return spot{coordinate(200), coordinate(200), coordinate(30)}
}

func (w *tower) spawn() {
	marker := rep.Actor{Class: repgraph.ClassID(w.Random.IntN(3)), Filtered: w.Random.IntN(3) == 0}
	if len(w.actors) > 0 && w.Random.IntN(8) == 0 {
		// Its vehicle is hidden, so that it is relevant only by where that takes it.
		marker.Parent, marker.Relative = w.Spawn(w.somewhere(), rep.Actor{Hidden: true}), true
	}
	w.actors = append(w.actors, w.Spawn(w.somewhere(), marker))
}

func (w *tower) whereIs(e ecs.Entity) spot {
	at := *w.spots.Get(e)
	if marker := w.markers.Get(e); marker.Relative {
		origin := w.spots.Get(marker.Parent)
		at = spot{origin.X + at.X, origin.Y + at.Y, origin.Height + at.Height}
	}
	return at
}

func (w *tower) act() {
	e, player := w.actors[w.Random.IntN(len(w.actors))], w.watchers[w.Random.IntN(len(w.watchers))]
	sight := float64(10 + w.Random.IntN(200))
	switch deed := w.Random.IntN(100); {
	case deed < 2 && len(player.views) < 4:
		view, err := player.ServerPlayer.AddView(server.ViewConfig{Target: e, SightRange: sight})
		require.NoError(w.TB, err)
		player.views = append(player.views, scout{view, e, sight})
	case deed < 3 && len(player.views) > 1:
		player.views[0].view.Remove()
		player.views = player.views[1:]
	case deed < 4 && len(player.views) > 0:
		player.views[0].sight = sight
		player.views[0].view.SetSightRange(sight)
	case deed < 5 && w.markers.Get(e).Filtered:
		player.stalker = e
	case deed < 5:
		player.quarry = e
	case deed < 10:
		*w.spots.Get(e) = w.somewhere()
	case deed < 30 && w.markers.Get(e).Relative:
		w.spots.Get(w.markers.Get(e).Parent).X += float64(w.Random.IntN(41)-20) / 4
	default:
		if len(player.views) > 0 && deed%2 == 0 {
			e = player.views[w.Random.IntN(len(player.views))].target
		}
		w.spots.Get(e).Y += float64(w.Random.IntN(17)-8) / 4
		w.spots.Get(e).Height += float64(w.Random.IntN(5)-2) / 4
	}
}

// sightOf returns how far an actor is from a player, where 1 is the edge of its range, and whether a near view has a clear line.
func (w *tower) sightOf(player *watcher, e ecs.Entity, near float64) (share float64, clear bool) {
	at, class := w.whereIs(e), w.markers.Get(e).Class
	share = math.Inf(1)
	for _, s := range player.views {
		from := w.whereIs(s.target)
		distance, rise := math.Hypot(at.X-from.X, at.Y-from.Y), math.Abs(at.Height-from.Height)
		if class == sphereClass {
			distance = math.Hypot(distance, rise)
		}
		distance /= min(s.sight, defaultCull)
		if class == floorClass {
			distance = max(distance, rise/floorHeight)
		}
		share, clear = min(share, distance), clear || distance <= near && isClear(from.X, at.X)
	}
	return share, clear
}

// check holds what the server gives each player to the rules. At rest, it must also give all that they ask for.
func (w *tower) check(tick int, atRest bool) {
	for _, player := range w.watchers {
		held, near := map[ecs.Entity]bool{}, 0
		for e := range player.ServerPlayer.Actors {
			held[e] = true
		}
		var missing []ecs.Entity
		for _, e := range w.actors {
			w.checkDecider(player, e, atRest)
			share, mayBeClear := w.sightOf(player, e, 1.1)
			if mayBeClear {
				player.lastClear[e] = tick
			}
			filtered := w.markers.Get(e).Filtered
			switch _, clear := w.sightOf(player, e, 1); {
			case slices.ContainsFunc(player.views, func(s scout) bool { return s.target == e }):
				player.lastClear[e] = tick
			case e == player.quarry || e == player.stalker:
				require.Equal(w.TB, e == player.quarry, held[e], "tick %d: %v", tick, e)
			case held[e] && (share > 1.1 && atRest || filtered && tick-player.lastClear[e] >= sightTicks):
				w.TB.Fatalf("tick %d: %v is held at %v of its range, and was last clear in tick %d", tick, e, share, player.lastClear[e])
			case held[e]:
				near++
			case share <= 1 && (clear || !filtered):
				missing = append(missing, e)
			}
			if atRest && (player.Has(e) != held[e] || held[e] && *simtest.Seen[spot](player.Client, e) != *w.spots.Get(e)) {
				w.TB.Fatalf("the client has %v for %+v", simtest.Seen[spot](player.Client, e), player.ServerPlayer.Explain(e))
			}
		}
		require.True(w.TB, player.limit == 0 || near <= player.limit)
		require.True(w.TB, !atRest || len(missing) == 0 || near == player.limit, "%d are missing, and %d held", len(missing), near)
	}
}

// BURST-1, SIGHT-1, SIGHT-2, SPACE-1, SPACE-2, CROWD-1, REL-10: all together, on a rough network.
func TestViewsInATower(t *testing.T) {
	games := 8
	if testing.Short() {
		games = 2
	}
	for seed := range games {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			classes := map[repgraph.ClassID]repgraph.Class{floorClass: {CullHeight: floorHeight}, sphereClass: {Spherical: true}}
			g := simtest.New(t, towerSchema, simtest.Config{Seed: uint64(seed), Conditions: simtest.Rough, Server: server.Config{Classes: classes}})
			w := &tower{Game: g, spots: ecs.NewMap[spot](g.World), markers: ecs.NewMap[rep.Actor](g.World)}
			w.addDeciders()
			for range 150 {
				w.spawn()
			}
			for n := range 4 {
				player := &watcher{Client: g.Join(), limit: n % 2 * 10 * n, lastClear: map[ecs.Entity]int{}}
				player.ServerPlayer.SetMaxNearActors(player.limit)
				w.watchers = append(w.watchers, player)
			}
			const ticks = 150
			for tick := range ticks {
				for range 20 {
					w.act()
				}
				for n := 0; seed == 7 && tick == ticks-5 && n < 30_000; n++ {
					w.spawn()
				}
				g.Step()
				w.check(tick, false)
			}
			g.Steps(20)
			g.Settle()
			g.Steps(60)
			w.check(ticks, true)
		})
	}
}
