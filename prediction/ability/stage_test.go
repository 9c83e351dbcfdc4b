package ability_test

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/prediction"
	"github.com/cellcast/cellcast/prediction/ability"
	"github.com/cellcast/cellcast/prediction/internal/scenario"
)

func windUp(length time.Duration) func(*ability.Cast, Script) {
	return func(cast *ability.Cast, _ Script) {
		if cast.Stage == 0 {
			cast.Wait(length)
		}
	}
}

func awaitTarget(cast *ability.Cast, _ Script) {
	if cast.Stage == 0 {
		cast.Await(5 * time.Second)
	}
}

// GAS-1: each policy runs where it says, once.
func TestPolicies(t *testing.T) {
	for _, c := range []struct {
		ability        *ability.Ability[Script]
		byServer       bool
		err            error
		server, client int
	}{
		{free, false, nil, 1, 1}, {free, true, nil, 1, 0}, {emote, false, nil, 0, 1}, {emote, true, nil, 1, 0},
		{knockdown, true, nil, 1, 1}, {knockdown, false, ability.ErrPolicy, 0, 0},
		{secret, true, nil, 1, 0}, {secret, false, ability.ErrPolicy, 0, 0},
	} {
		g := newGame(t, 1, scenario.Bad, true)
		g.script(c.ability, func(cast *ability.Cast, _ Script) { cast.Spawn(ecs.NewWith(cast.World(), Projectile{})) })
		actor := g.me
		if c.byServer {
			actor = g.truth
		}
		require.Equal(t, c.err, c.ability.Activate(actor, Script{Number: 7}))
		g.Run(2 * time.Second)
		entry := c.ability.Name() + " 0 7 false"
		require.Equal(t, []int{c.server, c.client}, []int{count(g.server.ran, entry), count(g.client.ran, entry)}, "%s %+v", entry, c)
		require.Len(t, scenario.All[Projectile](g.cl.World()), max(c.server, c.client))
	}
}

// GAS-1: a local ability has its waits, tags and cooldown, and the server hears nothing.
func TestLocalAbility(t *testing.T) {
	g := newGame(t, 1, scenario.Slow, true)
	g.client.scripts["emote"] = func(*ability.Cast, Script) error { return errNoTarget }
	require.ErrorIs(t, emote.Activate(g.me, Script{}), errNoTarget)
	g.script(emote, func(cast *ability.Cast, data Script) {
		cast.Cue(Whoosh)
		windUp(300*time.Millisecond)(cast, data)
	})
	require.NoError(t, emote.Activate(g.me, Script{}))
	g.truth.SetBase(Mana, 1)
	g.Run(500 * time.Millisecond)
	require.ErrorIs(t, emote.Activate(g.me, Script{}), ability.ErrCooldown)
	g.Run(600 * time.Millisecond)
	require.NoError(t, emote.Ready(g.me))
	require.Equal(t, []string{"casting true", "whoosh fired", "mana 1", "casting false", "emote ended, cancelled false", "whoosh fired"}, g.client.heard)
	require.Equal(t, prediction.Stats{}, g.server.end.Stats())
}

// GAS-1, GAS-14: each stage of a server-initiated ability runs on the owner too, and its cue fires there once.
func TestServerInitiatedStages(t *testing.T) {
	g := newGame(t, 1, scenario.Slow, true)
	g.script(knockdown, func(cast *ability.Cast, data Script) {
		windUp(time.Second)(cast, data)
		if cast.Stage == 1 {
			cast.Cue(Whoosh)
		}
	})
	require.NoError(t, knockdown.Activate(g.truth, Script{Number: 3}))
	g.Run(2 * time.Second)
	require.Equal(t, []string{"knockdown 0 3 false", "knockdown 1 3 true"}, g.client.ran)
	require.InDelta(t, 1, g.server.when[1].Sub(g.server.when[0]).Seconds(), 0.07)
	require.Equal(t, []string{"stunned true", "stunned false", "knockdown ended, cancelled false", "whoosh fired"}, g.client.heard)
}

// GAS-4: a wind-up and a choice of target each go on in a new window, at both ends, with no flicker.
func TestStagesArePredicted(t *testing.T) {
	bothClocks(t, 10, scenario.Bad, func(t *testing.T, g *game) {
		var keys []prediction.Key
		g.script(channel, func(cast *ability.Cast, _ Script) {
			if cast.Authority() {
				keys = append(keys, cast.Window().Key())
			}
			switch cast.Stage {
			case 0:
				cast.Wait(150 * time.Millisecond)
			case 1:
				cast.Await(ability.Infinite)
			default:
				cast.Apply(plate)
			}
		})
		require.NoError(t, channel.Activate(g.me, Script{Number: 1}))
		require.ErrorIs(t, channel.Activate(g.me, Script{}), ability.ErrRunning)
		require.ErrorIs(t, channel.Continue(g.me, Script{}), ability.ErrTooEarly)
		g.Run(time.Duration(200+g.Random.IntN(2000)) * time.Millisecond)
		require.NoError(t, channel.Continue(g.me, Script{Number: 2}))
		require.EqualValues(t, 10, g.me.Value(Armour))
		g.settle()
		require.Equal(t, []string{"channel 0 1 false", "channel 1 1 true", "channel 2 2 false"}, g.server.ran)
		require.Equal(t, g.server.ran, g.client.ran)
		require.Equal(t, []prediction.Key{1, 2, 3}, keys)
		require.Equal(t, []string{"casting true", "armour 10", "casting false", "channel ended, cancelled false"}, g.client.heard)
	})
}

// GAS-4: the server waits 1 s for a window that is due, then goes on, and the late one is accepted and changes nothing.
func TestServerGoesOnWithoutTheClient(t *testing.T) {
	bothClocks(t, 1, scenario.Slow, func(t *testing.T, g *game) {
		g.script(channel, func(cast *ability.Cast, data Script) {
			windUp(500*time.Millisecond)(cast, data)
			if cast.Stage == 1 {
				cast.Apply(ward)
			}
		})
		require.NoError(t, channel.Activate(g.me, Script{Number: 4}))
		g.Run(300 * time.Millisecond)
		g.cl.Link.SetConditions(cut, scenario.Slow)
		g.Until(func() bool { return len(g.server.ran) == 2 })
		require.Equal(t, "channel 1 4 true", g.server.ran[1])
		require.InDelta(t, 1.55, g.server.when[1].Sub(g.server.when[0]).Seconds(), 0.15)
		g.cl.Link.SetConditions(scenario.Slow, scenario.Slow)
		g.settle()
		require.Empty(t, g.client.reasons)
		require.Equal(t, []int{1, 1}, []int{g.truth.Stacks(ward), g.me.Stacks(ward)})
	})
}

// GAS-3: however a running ability is cut short at one end, it ends at both, once.
func TestCancelReachesTheOtherEnd(t *testing.T) {
	for name, stop := range map[string]func(*game) error{
		"client":  func(g *game) error { return channel.Cancel(g.me) },
		"server":  func(g *game) error { return channel.Cancel(g.truth) },
		"both":    func(g *game) error { return errors.Join(channel.Cancel(g.me), channel.Cancel(g.truth)) },
		"revoked": func(g *game) error { g.server.Revoke(g.pawn, channel); return nil },
		"failed at the client": func(g *game) error {
			g.client.scripts["channel"] = func(*ability.Cast, Script) error { return errNoTarget }
			require.Equal(t, errNoTarget, channel.Continue(g.me, Script{}))
			return nil
		},
		"refused by the server": func(g *game) error {
			g.script(channel, func(cast *ability.Cast, _ Script) { cast.Await(time.Minute) })
			return channel.Continue(g.me, Script{Refuse: true})
		},
	} {
		t.Run(name, func(t *testing.T) {
			g := newGame(t, 1, scenario.Bad, true)
			g.script(channel, awaitTarget)
			require.NoError(t, channel.Activate(g.me, Script{}))
			g.settle()
			require.NoError(t, stop(g))
			g.settle()
			want := []string{"casting true", "casting false", "channel ended, cancelled true"}
			require.Equal(t, want, g.server.heard)
			require.Equal(t, want, g.client.heard)
			require.ErrorIs(t, channel.Cancel(g.me), ability.ErrNotRunning)
		})
	}
}

// KEY-6, GAS-4: a later stage depends on a pending earlier one.
func TestRejectedActivationTakesItsStages(t *testing.T) {
	g := newGame(t, 1, scenario.Slow, true)
	g.script(channel, func(cast *ability.Cast, data Script) {
		awaitTarget(cast, data)
		if cast.Stage == 1 {
			cast.Apply(ward)
		}
	})
	require.NoError(t, channel.Activate(g.me, Script{Refuse: true}))
	g.Run(100 * time.Millisecond)
	require.NoError(t, channel.Continue(g.me, Script{}))
	g.Until(func() bool { return len(g.client.reasons) > 0 })
	require.Equal(t, []error{prediction.ErrBase, errScripted}, g.client.reasons)
	require.False(t, g.me.Has(Warded))
	g.settle()
	require.Len(t, g.server.ran, 1)
	require.Empty(t, g.server.heard)
}
