package replay_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/systems/client"
	"github.com/cellcast/cellcast/systems/match"
	"github.com/cellcast/cellcast/systems/replay"
	"github.com/cellcast/cellcast/systems/server"
	"github.com/cellcast/cellcast/systems/simtest"
)

// REPLAY-12
func TestASeekKeepsTheEntitiesThatBothTicksHave(t *testing.T) {
	g := newGame(t)
	rock, runner, early := g.Spawn(Position{X: -1}, Stats{}), g.Spawn(Position{}, Stats{}), g.Spawn(Position{}, Stats{})
	rockID, runnerID := g.Server.ID(rock), g.Server.ID(runner)
	first := g.Server.Tick()
	v := watch(t, record(t, g, replay.Config{}, 100, func(step int) {
		get[Position](g.World, runner).X = float64(step)
		if step == 50 {
			g.World.RemoveEntity(early)
			g.Spawn(Position{}, Stats{})
		}
	}))
	view, rock, runner := interpolate(v), v.Entity(rockID), v.Entity(runnerID)
	var spawns, despawns, seeks int
	v.OnSpawn(func(client.Spawn) { spawns++ })
	v.OnDespawn(func(d client.Despawn) {
		require.Equal(t, rep.Irrelevant, d.Ending)
		despawns++
	})
	v.OnServerChange(func(change client.ServerChange) {
		require.Equal(t, client.ServerChange{Handoff: true, Seek: true}, change)
		seeks++
	})
	v.OnLeave(func(client.Leave) { t.Error("the player has left") })
	for _, step := range []int{90, 60, 0, 20} {
		v.seek(step)
		require.Equal(t, []ecs.Entity{rock, runner}, []ecs.Entity{v.Entity(rockID), v.Entity(runnerID)})
		require.EqualValues(t, step, v.ServerTick()-first)
		drawn, found := view.Get(runner)
		require.True(t, found)
		require.Equal(t, Position{X: float64(step)}, drawn)
		v.frame(3 * tick)
		require.Equal(t, Position{X: float64(step + 3)}, *seen[Position](v, runnerID))
	}
	require.Equal(t, []int{2, 2, 4}, []int{spawns, despawns, seeks})
}

// REPLAY-3, REPLAY-12
func TestASeekLoadsTheMapAgainOnlyToUndoAChangeToIt(t *testing.T) {
	place := func(w *ecs.World) ecs.Entity {
		return ecs.NewWith(w, rep.Actor{Dormant: true}, rep.Place("door"), Position{}, Stats{Health: 10})
	}
	g := simtest.New(t, schema, simtest.Config{Server: server.Config{Map: "keep", LoadMap: func(l *rep.MapLoad) { l.Done(nil) }}})
	g.Until(g.Server.MapLoaded)
	door := place(g.World)
	playback := open(t, record(t, g, replay.Config{}, 40, func(step int) {
		switch step {
		case 10, 20:
			get[Stats](g.World, door).Health--
			g.Server.Flush(door)
		case 30:
			g.World.RemoveEntity(door)
		}
	}))
	world, loads := ecs.NewWorld(), 0
	cl, err := client.New(world, schema, playback, client.Config{LoadMap: func(l *rep.MapLoad) {
		loads++
		l.Done(func() { door = place(world) })
	}})
	require.NoError(t, err)
	v := &viewer{Client: cl, Playback: playback, t: t, now: time.Unix(1, 0)}
	for _, c := range []struct{ step, health, loads int }{{5, 10, 1}, {25, 8, 1}, {15, 9, 1}, {35, 0, 1}, {25, 8, 2}, {5, 10, 3}} {
		v.seek(c.step)
		health := 0
		if ecs.Alive(world, door) {
			health = int(get[Stats](world, door).Health)
		}
		require.Equal(t, []int{c.health, c.loads}, []int{health, loads}, "step %d", c.step)
	}
}

// REPLAY-12
func TestAMatchsClockFollowsASeek(t *testing.T) {
	s := rep.NewSchema("match/1", match.Items())
	g := simtest.New(t, s, simtest.Config{})
	match.NewServer(g.Server, match.Config{})
	v := newViewer(t, open(t, record(t, g, replay.Config{}, 900, nil)), s)
	m := match.NewClient(v.Client)
	for _, step := range []int{800, 100, 101, 500} {
		v.seek(step)
		require.InDelta(t, float64(step)*tick.Seconds(), m.Time().Seconds(), 1.1)
	}
}
