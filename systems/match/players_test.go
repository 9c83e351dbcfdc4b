package match_test

import (
	"testing"

	"github.com/mlange-42/arche/ecs"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cellcast/cellcast/internal/rig"
	"github.com/cellcast/cellcast/systems/client"
	"github.com/cellcast/cellcast/systems/match"
	"github.com/cellcast/cellcast/systems/server"
)

func (p *player) hasPawn() bool { return !p.Client.Client.Player().Pawn().IsZero() }

// MATCH-3: pawns come at the start, or on joining a match in progress, and never to a spectator.
func TestPawns(t *testing.T) {
	overSeeds(t, func(t *testing.T, seed uint64) {
		g := newGame(t, seed, server.Config{}, match.Config{ReadyToStart: never})
		early, watcher := g.join(), g.join()
		g.match.SetSpectator(watcher.Player, true)
		g.Settle()
		require.False(t, early.hasPawn())

		require.NoError(t, g.match.Start())
		late := g.join()
		g.Settle()
		require.Equal(t, []bool{true, false, true}, []bool{early.hasPawn(), watcher.hasPawn(), late.hasPawn()})
		assert.True(t, rig.Seen[match.PlayerState](early.Client, g.match.PlayerState(watcher.Player)).Spectator)

		oldPawn := late.Player.Pawn()
		g.match.SetSpectator(early.Player, true)
		g.match.SetSpectator(watcher.Player, false)
		g.match.Respawn(late.Player)
		g.match.Respawn(early.Player)
		g.Settle()
		require.Equal(t, []bool{false, true, true}, []bool{early.hasPawn(), watcher.hasPawn(), late.hasPawn()})
		assert.False(t, g.World.Alive(oldPawn))
		assert.Len(t, rig.All[Position](g.World), 2)
	})
}

// MATCH-3: a player who is still loading when the match starts gets a pawn on starting.
func TestSlowLoaderGetsPawnLater(t *testing.T) {
	g := newGame(t, 1, server.Config{}, match.Config{})
	quick, slow := g.join(), g.join()
	slow.Paused = true
	require.NoError(t, g.Server.Travel("next"))
	g.Step()
	g.Until(func() bool { return !quick.Player.Pawn().IsZero() })
	assert.True(t, slow.Player.Pawn().IsZero())
	slow.Paused = false
	g.Until(func() bool { return !slow.Player.Pawn().IsZero() })
	assert.Len(t, rig.All[Position](g.World), 2)
}

// CONN-6, CONN-10: everyone has each player's state, at any distance, until the leave hooks have run.
func TestPlayerStates(t *testing.T) {
	overSeeds(t, func(t *testing.T, seed uint64) {
		g := newGame(t, seed, server.Config{}, match.Config{})
		g.Server.OnJoin(func(p *server.Player) { rig.Set(g.World, g.match.PlayerState(p), Score{7}) })
		var saved []Score
		g.Server.OnLeave(func(l *server.Leave) { saved = append(saved, *rig.Get[Score](g.World, g.match.PlayerState(l.Player))) })
		a, b := g.join(), g.join()
		guest, err := b.AddPlayer(client.Login{})
		require.NoError(t, err)
		g.Until(guest.InPlay)
		g.Settle()

		state := g.match.PlayerState(b.Player)
		assert.Len(t, rig.All[match.PlayerState](a.World()), 3)
		assert.Equal(t, match.PlayerState{Player: b.Player.ID()}, *rig.Seen[match.PlayerState](a.Client, state))
		assert.Equal(t, b.Of(b.Player.Pawn()), rig.Seen[match.PlayerState](b.Client, state).Pawn)
		assert.Equal(t, b.Of(state), b.match.PlayerState(b.Client.Client.Player()))
		assert.Equal(t, guest, b.OwningPlayer(b.match.PlayerState(guest)))

		b.Disconnect()
		g.Until(func() bool { return len(rig.All[match.PlayerState](a.World())) == 1 })
		assert.Equal(t, []Score{{7}, {7}}, saved)
		assert.Len(t, rig.All[match.PlayerState](g.World), 1)
		assert.Equal(t, ecs.Entity{}, g.match.PlayerState(b.Player))
	})
}

// TRAVEL-3: a player state keeps its id, components and owner through seamless travels, and the pawn does not survive.
func TestPlayerStatesSurviveTravel(t *testing.T) {
	overSeeds(t, func(t *testing.T, seed uint64) {
		g := newGame(t, seed, server.Config{TransitionMap: "between"}, match.Config{})
		a, b := g.join(), g.join()
		state := g.match.PlayerState(a.Player)
		rig.Set(g.World, state, Score{3})
		g.Settle()
		id, copied := g.Server.ID(state), b.Of(state)
		for range 3 {
			pawn := a.Player.Pawn()
			require.NoError(t, g.Server.Travel("next"))
			g.Step()
			g.Until(func() bool { return !a.Player.Pawn().IsZero() && !b.Player.Loading() })
			g.Settle()
			assert.False(t, g.World.Alive(pawn))
			assert.Equal(t, id, g.Server.ID(g.match.PlayerState(a.Player)))
			assert.Equal(t, copied, b.Of(state))
			assert.Equal(t, &Score{3}, rig.Seen[Score](b.Client, state))
			assert.Equal(t, a.Player, g.Server.OwningPlayer(state))
		}
	})
}
