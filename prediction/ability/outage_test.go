package ability_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/cellcast/cellcast/prediction/ability"
	"github.com/cellcast/cellcast/prediction/internal/scenario"
)

// GAS-20: the casts that an outage holds up all run, no closer together than a cooldown, a wait or a tag allows. The
// server then catches up, though the owner goes on casting as fast as it may.
func TestCastsOutlastAnOutage(t *testing.T) {
	for _, c := range []struct {
		ability *ability.Ability[Script]
		script  func(*ability.Cast, Script)
		period  time.Duration
	}{
		{spell, func(*ability.Cast, Script) {}, 500 * time.Millisecond},
		{channel, windUp(700 * time.Millisecond), 700 * time.Millisecond},
		{spell, func(cast *ability.Cast, _ Script) { cast.Apply(stun) }, time.Second},
	} {
		for _, length := range []time.Duration{1500 * time.Millisecond, 450 * time.Millisecond, 4 * time.Second} {
			t.Run(fmt.Sprint(c.period, " in ", length), func(t *testing.T) {
				bothClocks(t, outageSeeds, scenario.Typical, func(t *testing.T, g *game) {
					g.truth.SetBase(Mana, 10000)
					var made, ran []time.Time
					g.script(c.ability, func(cast *ability.Cast, data Script) {
						c.script(cast, data)
						if cast.Stage == 0 && cast.Authority() {
							ran = append(ran, g.Net.Now())
						} else if cast.Stage == 0 {
							made = append(made, g.Net.Now())
						}
					})
					g.frame = func() { _ = c.ability.Activate(g.me, Script{}) }
					g.Run(time.Second + time.Duration(g.Random.Int64N(int64(c.period))))
					scenario.Upset{Cause: scenario.Outage, Length: length}.Run(g.Game, g.cl, scenario.Typical)
					g.Run(2*length + 4*time.Second)
					g.frame = nil
					g.settle()
					require.Empty(t, g.client.reasons)
					require.Len(t, ran, len(made))
					for i := range ran {
						for j := range i {
							require.GreaterOrEqual(t, ran[i].Sub(ran[j]), time.Duration(i-j)*c.period-400*time.Millisecond, "casts %d to %d", j, i)
						}
					}
					require.Less(t, slices.MaxFunc(ran, time.Time.Compare).Sub(made[len(made)-1]), 400*time.Millisecond)
				})
			})
		}
	}
}

const outageSeeds = 10

// GAS-20: a long cooldown that an outage has started late ends late at the owner too.
func TestLateCooldownIsDatedAgain(t *testing.T) {
	for _, length := range []time.Duration{400 * time.Millisecond, 550 * time.Millisecond} {
		bothClocks(t, 1, scenario.Slow, func(t *testing.T, g *game) {
			require.NoError(t, free.Activate(g.me, Script{}))
			g.settle()
			g.frame = func() { _ = vow.Activate(g.me, Script{}) }
			scenario.Upset{Cause: scenario.Outage, Length: length}.Run(g.Game, g.cl, scenario.Slow)
			g.Run(62 * time.Second)
			require.Empty(t, g.client.reasons)
			require.Equal(t, 2, count(g.server.ran, "vow 0 0 false"))
		})
	}
}

// GAS-3: a cast that meets a cooldown which no outage explains is rejected, and does not wait for it.
func TestCooldownOfTheServersOwnCastRejects(t *testing.T) {
	bothClocks(t, 1, scenario.Slow, func(t *testing.T, g *game) {
		require.NoError(t, free.Activate(g.me, Script{}))
		require.NoError(t, spell.Activate(g.truth, Script{}))
		require.NoError(t, spell.Activate(g.me, Script{}))
		g.Run(500 * time.Millisecond)
		require.Equal(t, []error{ability.ErrCooldown}, g.client.reasons)
	})
}
