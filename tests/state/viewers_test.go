package state_test

import (
	"math"
	"testing"

	"github.com/mlange-42/arche/ecs"
	"github.com/stretchr/testify/require"

	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/internal/rig"
	"github.com/cellcast/cellcast/systems/client"
	"github.com/cellcast/cellcast/systems/server"
)

// REL-1: a player gets what any of its views covers, once, and a view ends with its remover or its actor.
func TestOnePlayerWithSeveralViews(t *testing.T) {
	onRoughNetworks(t, plainSchema, server.Config{}, func(t *testing.T, g *rig.Game) {
		c := joinAt(g, 0, 0)
		home, wall, beyond, scout := g.Spawn(place{10, 0}), g.Spawn(place{1000, 0}), g.Spawn(place{1200, 0}), g.Spawn(place{1100, 0})
		spawns := map[ecs.Entity]int{}
		c.OnSpawn(func(s client.Spawn) { spawns[g.Server.Entity(c.ID(s.Entity))]++ })
		holds := func(want ...bool) {
			t.Helper()
			g.Settle()
			require.Equal(t, want, []bool{c.Has(home), c.Has(wall), c.Has(beyond)})
		}
		holds(true, false, false)

		closeCamera, err := c.Player.AddViewPoint(900, 0)
		require.NoError(t, err)
		_, err = c.Player.AddViewTarget(scout)
		require.NoError(t, err)
		holds(true, true, true)

		g.World.RemoveEntity(scout)
		holds(true, true, false)
		require.Equal(t, 1, spawns[wall])

		closeCamera()
		closeCamera()
		holds(true, false, false)
	})
}

func TestBadViewsAreRefused(t *testing.T) {
	g := rig.New(t, plainSchema, rig.Options{})
	c := g.Join()
	_, err := c.Player.AddViewTarget(g.World.NewEntity())
	require.ErrorIs(t, err, rep.ErrNoTarget)
	_, err = c.Player.AddViewPoint(math.NaN(), 0)
	require.ErrorIs(t, err, rep.ErrBadValue)
	var remove func()
	for range 256 {
		remove, err = c.Player.AddViewPoint(0, 0)
		require.NoError(t, err)
	}
	_, err = c.Player.AddViewPoint(0, 0)
	require.ErrorContains(t, err, "at most 256")

	c.Disconnect()
	g.Until(func() bool { return !c.Player.InPlay() })
	remove()
	_, err = c.Player.AddViewPoint(0, 0)
	require.ErrorIs(t, err, rep.ErrNotPlaying)
}
