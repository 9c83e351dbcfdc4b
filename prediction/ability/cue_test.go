package ability_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/prediction/ability"
	"github.com/cellcast/cellcast/prediction/internal/scenario"
)

// GAS-14: on a link that loses a fifth of its packets, the owner and a bystander hear each one-shot cue once, whoever
// fired it, and even on an actor that is dormant or seldom updated.
func TestCuesOutlastLoss(t *testing.T) {
	lossy := scenario.Typical
	lossy.Loss = 0.2
	for seed := range scenario.Seeds(3) {
		g := newGame(t, seed, lossy, true)
		_, bystander := g.join()
		idle := []ecs.Entity{g.Spawn(rep.Actor{Dormant: true}, Projectile{}), g.Spawn(rep.Actor{UpdateRate: 1}, Projectile{})}
		g.Run(3 * time.Second)
		g.script(free, func(cast *ability.Cast, _ Script) {
			cast.Cue(Whoosh)
			if cast.Authority() {
				cast.Cue(Whoosh)
			}
		})
		for range 100 {
			require.NoError(t, free.Activate(g.me, Script{}))
			g.truth.Cue("blood")
			g.server.Of(idle[g.Random.IntN(2)]).Cue("glow")
			g.Steps(g.Random.IntN(8))
		}
		g.settle()
		g.Run(2 * time.Second)
		for _, s := range []*side{g.client, bystander} {
			require.Equal(t, []int{200, 100, 100}, []int{count(s.heard, "whoosh fired"), count(s.heard, "blood fired"), count(s.heard, "glow fired")})
		}
	}
}

// GAS-14: a cue is played on an actor that is made, or destroyed, in the same tick.
func TestFirstAndLastCues(t *testing.T) {
	g := newGame(t, 1, scenario.Slow, false)
	quiet, loud := g.Spawn(Projectile{}), g.Spawn(Projectile{})
	g.server.Of(loud).Cue(Whoosh)
	g.Run(time.Second)
	for _, actor := range []ecs.Entity{quiet, loud} {
		g.server.Of(actor).Cue("blood")
		g.World.RemoveEntity(actor)
	}
	g.Run(time.Second)
	require.Equal(t, []string{"whoosh fired", "blood fired", "blood fired"}, g.client.heard)
}

// GAS-14: an outage ends with the cues of its last 2 s, and a flood with at least its newest 32.
func TestCuesDoNotPileUp(t *testing.T) {
	g := newGame(t, 1, scenario.Slow, false)
	g.truth.Cue("blood")
	g.cl.Link.SetConditions(scenario.Slow, cut)
	g.Run(2500 * time.Millisecond)
	g.truth.Cue(Whoosh)
	g.Run(500 * time.Millisecond)
	g.cl.Link.SetConditions(scenario.Slow, scenario.Slow)
	g.Run(2 * time.Second)
	require.Equal(t, []string{"whoosh fired"}, g.client.heard)

	for range 1000 {
		g.truth.Cue("blood")
	}
	g.Run(time.Second)
	require.InDelta(t, 48, count(g.client.heard, "blood fired"), 16)
}

// GAS-21: the owner's hooks hear of an effect of the server's that is shorter than a round trip, and its cue lasts in full.
func TestShortEffectOfTheServerIsShown(t *testing.T) {
	bothClocks(t, 5, scenario.Bad, func(t *testing.T, g *game) {
		var heardAt []time.Time
		g.client.OnCue(func(ability.CueEvent) { heardAt = append(heardAt, g.Net.Now()) })
		g.truth.Apply(flash)
		g.Run(time.Second)
		require.ElementsMatch(t, []string{"speed 6", "flash started", "speed 5", "flash stopped"}, g.client.heard)
		require.Less(t, slices.Index(g.client.heard, "speed 6"), slices.Index(g.client.heard, "speed 5"))
		require.InDelta(t, flash.Duration.Seconds(), heardAt[1].Sub(heardAt[0]).Seconds(), 0.07)
	})
}
