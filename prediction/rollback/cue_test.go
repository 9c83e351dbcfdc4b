package rollback_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/prediction/internal/scenario"
	"github.com/cellcast/cellcast/prediction/rollback"
	"github.com/cellcast/cellcast/systems/simtest"
)

// ROLL-7: every cue of the server's reaches a player who fights for the ball, and reaches a spectator exactly once.
func TestNoCueIsMissed(t *testing.T) {
	for seed := range scenario.Seeds(2) {
		conditions := lossy
		conditions.Loss = 0.15
		g := newGame(t, options{seed: seed, network: conditions})
		ball, spectator := g.ball(0, 0), g.watch()
		spectator.ServerPlayer.SetViewPoint(0, 0)
		rivals := []*player{g.join(-3, 3), g.join(3, 3), g.join(0, -3)}
		g.Run(time.Second)
		var truth []rollback.Cue
		g.sim.OnCue(func(cue rollback.Cue) { truth = append(truth, cue) })
		heard := map[*player][]rollback.Cue{}
		for i, p := range g.players {
			p.sim.OnCue(func(cue rollback.Cue) { heard[p] = append(heard[p], cue) })
			if p != spectator {
				p.chase(ball, uint64(i))
			}
		}
		g.Run(30 * time.Second)
		for _, p := range rivals {
			p.hold(Stick{})
		}
		g.Run(2 * time.Second)
		require.Greater(t, len(truth), 10)
		require.Len(t, heard[spectator], len(truth))
		for _, cue := range truth {
			for _, p := range g.players {
				require.True(t, slices.ContainsFunc(heard[p], func(c rollback.Cue) bool {
					return c.Entity == p.Of(cue.Entity) && c.Tick+8 >= cue.Tick && c.Tick <= cue.Tick+8
				}), "seed %d: %+v", seed, cue)
			}
		}
	}
}

// ROLL-4: a press of one frame is not lost for being in an unexported field.
func TestUnexportedButton(t *testing.T) {
	type counter struct{ Presses uint8 }
	type button struct{ isDown bool }
	model := rollback.New("counter", rollback.Config[counter, button]{
		Step: func(set *rollback.Set[counter, button]) {
			for i, b := range set.Bodies {
				if b.Input.isDown {
					set.Bodies[i].State.Presses++
				}
			}
		},
		Position: func(counter) rollback.Point { return rollback.Point{} },
	})
	g := scenario.New(t, rep.NewSchema("buttons", model), 1, scenario.Slow)
	rollback.NewServer(g.Server, model)
	c, pawn := g.Join(), g.Spawn(counter{})
	physics, frames := rollback.NewClient(c.Client, model), 0
	c.Interval = time.Second / 144
	c.ServerPlayer.Possess(pawn)
	g.Run(3 * time.Second)
	c.Update = func(time.Duration) {
		frames++
		require.NoError(t, physics.SetInput(c.Of(pawn), button{frames%23 == 0 && frames <= 230}))
	}
	g.Run(3 * time.Second)
	require.GreaterOrEqual(t, simtest.Seen[counter](c, pawn).Presses, uint8(10))
}
