package replay_test

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/systems/client"
	"github.com/cellcast/cellcast/systems/replay"
	"github.com/cellcast/cellcast/systems/server"
	"github.com/cellcast/cellcast/systems/simtest"
	"github.com/cellcast/cellcast/wire"
)

func newHistory(t testing.TB, g *simtest.Game, config replay.HistoryConfig) *replay.History {
	history, err := replay.NewHistory(g.Server, config)
	require.NoError(t, err)
	return history
}

func fetchClip(t testing.TB, g *simtest.Game, history *replay.History, to *simtest.Client, config replay.ClipConfig) *viewer {
	t.Helper()
	var playback *replay.Playback
	defer replay.OnClip(to.Client, func(clip replay.Clip) {
		var err error
		playback, err = clip.Open()
		require.NoError(t, err)
	})()
	require.NoError(t, history.SendClip(to.ServerPlayer, config))
	g.Until(func() bool { return playback != nil })
	v := newViewer(t, playback, schema)
	v.frame(0)
	return v
}

// REPLAY-9
func TestAClipRevealsOnlyWhatTheGameAllows(t *testing.T) {
	for _, reveals := range []bool{false, true} {
		g := newGame(t)
		history := newHistory(t, g, replay.HistoryConfig{Length: 2 * time.Second})
		victim, victimPawn := join(g, 0)
		killer, killerPawn := join(g, 200)
		get[rep.Actor](g.World, victimPawn).CullDistance = 500
		spawn := func(x float64) ecs.Entity { return g.Spawn(Position{X: x}, Stats{Ammo: 1, Mood: 3}) }
		between, behindKiller, behindVictim, runner, secret := spawn(100), spawn(300), spawn(-100), spawn(300), spawn(300)
		g.Settle()
		require.NoError(t, server.SetCondition[Stats](g.Server, behindKiller, "Mood", rep.Never))
		steps(g, 100, func(step int) {
			get[Position](g.World, killerPawn).Y = float64(step) / 10
			get[Position](g.World, runner).X = 300
			if step >= 80 && step < 90 {
				get[Position](g.World, runner).X = float64(step)
			}
			for _, e := range []ecs.Entity{killerPawn, behindKiller, secret} {
				require.NoError(t, server.Multicast(g.Server, boom, e, Shout{Number: int32(g.Server.ID(e))}))
			}
			require.NoError(t, server.Call(killer.ServerPlayer, whisper, Shout{Number: -1}))
		})
		require.False(t, victim.Has(killerPawn))

		config, id := replay.ClipConfig{Subject: killer.ServerPlayer, Length: time.Second, Note: "shot"}, g.Server.ID
		if reveals {
			config.Reveal = func(u replay.Unseen) bool { return u.Entity == behindKiller }
		}
		v := fetchClip(t, g, history, victim, config)
		require.Equal(t, 30*tick, v.Duration())
		require.Equal(t, "shot", v.Info().Note)
		v.each(func(step int) {
			step += 69
			want := map[wire.NetID]actor{
				id(killerPawn): {Position{200, float64(step) / 10}, Stats{Health: 100, Card: 7}},
				id(victimPawn): {Position{}, Stats{Health: 100, Ammo: 30}},
				id(between):    {Position{X: 100}, Stats{Mood: 3}},
			}
			if step >= 80 && step < 90 {
				want[id(runner)] = actor{Position{X: float64(step)}, Stats{Mood: 3}}
			}
			if reveals {
				want[id(behindKiller)] = actor{Position{X: 300}, Stats{}}
			}
			require.Equal(t, want, actors(v.Client), "step %d", step)
			require.Equal(t, id(killerPawn), v.Pawn())
		})
		require.Zero(t, v.Entity(id(behindVictim)))

		// The file itself must hold no more than was shown.
		usage, err := v.Measure()
		require.NoError(t, err)
		calls := usage.Items[slices.IndexFunc(usage.Items, func(item replay.Item) bool { return item.Name == "boom" })].Count
		require.Len(t, v.calls, int(calls))
		require.Len(t, v.calls, map[bool]int{false: 31, true: 62}[reveals])
		require.NotContains(t, v.calls, int32(id(secret)))
	}
}

// REPLAY-9: whatever comes, goes and changes owner, each actor of a clip is as its recipient had it at that tick.
func TestAClipHasWhatBothPlayersHad(t *testing.T) {
	g := newGame(t)
	history := newHistory(t, g, replay.HistoryConfig{Length: 3 * time.Second})
	a, pawnA := join(g, 0)
	b, pawnB := join(g, 100)
	var crowd []ecs.Entity
	hadA, hadB := map[wire.Tick]map[wire.NetID]actor{}, map[wire.Tick]map[wire.NetID]actor{}
	play := func(step int) {
		crowd = append(crowd, g.Spawn(Position{X: g.Random.Float64()*500 - 200}, Stats{Ammo: 1, Card: 2}))
		for _, e := range crowd {
			get[Position](g.World, e).X += g.Random.NormFloat64() * 9
		}
		at := g.Random.IntN(len(crowd))
		get[rep.Actor](g.World, crowd[at]).Owner = []ecs.Entity{pawnA, pawnB, {}}[step%3]
		if step%2 == 0 {
			g.World.RemoveEntity(crowd[at])
			crowd = slices.Delete(crowd, at, at+1)
		}
		g.Step()
		hadA[g.Server.Tick()-1], hadB[g.Server.Tick()-1] = actors(a.Client), actors(b.Client)
	}
	for step := range 200 {
		play(step)
	}
	b.Disconnect()
	g.Until(func() bool { return !b.ServerPlayer.InPlay() })
	a.Link.SetConditions(simtest.Rough, simtest.Rough)

	v, compared := fetchClip(t, g, history, a, replay.ClipConfig{Subject: b.ServerPlayer}), 0
	v.each(func(int) {
		want, got := hadA[v.ServerTick()], actors(v.Client)
		if want == nil {
			return
		}
		maps.DeleteFunc(want, func(id wire.NetID, _ actor) bool { return hadB[v.ServerTick()][id] == actor{} })
		require.ElementsMatch(t, slices.Collect(maps.Keys(want)), slices.Collect(maps.Keys(got)))
		for id, shown := range got {
			require.Equal(t, want[id].Position, shown.Position)
			require.LessOrEqual(t, shown.Ammo, want[id].Ammo)
			require.LessOrEqual(t, shown.Card, want[id].Card)
			compared++
		}
	})
	require.Greater(t, compared, 1000)
}

// REPLAY-10
func TestAHistoryKeepsToItsLimits(t *testing.T) {
	g := newGame(t)
	short, small := newHistory(t, g, replay.HistoryConfig{Length: time.Second}), newHistory(t, g, replay.HistoryConfig{MaxBytes: 2000})
	c, pawn := join(g, 0)
	gone, _ := join(g, 0)
	gone.Disconnect()
	steps(g, 100, func(step int) {
		get[Position](g.World, pawn).X = float64(step)
		_, bytes := small.Size()
		require.LessOrEqual(t, bytes, 2000)
	})
	length, _ := short.Size()
	require.Equal(t, 31*tick, length)
	require.ErrorIs(t, short.SendClip(c.ServerPlayer, replay.ClipConfig{Subject: gone.ServerPlayer}), replay.ErrNoHistory)
	require.ErrorIs(t, short.SendClip(gone.ServerPlayer, replay.ClipConfig{}), rep.ErrNotPlaying)

	v := fetchClip(t, g, small, c, replay.ClipConfig{})
	require.Less(t, v.Duration(), time.Second)
	v.each(func(int) {})
	require.Equal(t, 99.0, seen[Position](v, v.Pawn()).X)
	small.Close()
	require.ErrorIs(t, small.SendClip(c.ServerPlayer, replay.ClipConfig{}), replay.ErrNoHistory)
}

// REPLAY-10
func TestALargeClipDoesNotHoldUpCalls(t *testing.T) {
	g := newGame(t)
	history := newHistory(t, g, replay.HistoryConfig{})
	c, _ := join(g, 0)
	var crowd []ecs.Entity
	for range 200 {
		crowd = append(crowd, g.Spawn(Position{}, Stats{}))
	}
	steps(g, 150, func(int) {
		for _, e := range crowd {
			*get[Position](g.World, e) = Position{g.Random.Float64() * 50, g.Random.Float64() * 50}
		}
	})
	size, heard := 0, false
	replay.OnClip(c.Client, func(clip replay.Clip) { size = len(clip.Data) })
	client.Handle(c.Client, whisper, func(client.Request, Shout) { heard = true })
	require.NoError(t, history.SendClip(c.ServerPlayer, replay.ClipConfig{}))
	steps(g, 2, nil)
	require.NoError(t, server.Call(c.ServerPlayer, whisper, Shout{}))
	steps(g, 3, nil)
	require.True(t, heard)
	require.Zero(t, size)
	g.Until(func() bool { return size > 0 })
	require.Greater(t, size, 100_000)
}

// REPLAY-11
func TestASpectatorFollowsAPlayerAndMayHaveItsFields(t *testing.T) {
	g := newGame(t)
	spectator := g.Join()
	followed, pawn := join(g, 1000)
	_, rival := join(g, 1010)
	gun := g.Spawn(Position{X: 1000}, Stats{Ammo: 6}, rep.Actor{Owner: pawn})
	ammo := func(e ecs.Entity) int32 {
		g.Settle()
		return simtest.Seen[Stats](spectator, e).Ammo
	}
	spectator.ServerPlayer.Spectate(followed.ServerPlayer, server.SpectateConfig{})
	require.Zero(t, ammo(pawn))

	spectator.ServerPlayer.Spectate(followed.ServerPlayer, server.SpectateConfig{OwnerFields: true})
	require.Equal(t, []int32{30, 6, 0}, []int32{ammo(pawn), ammo(gun), ammo(rival)})
	require.Equal(t, rep.Simulated, spectator.Role(spectator.Of(pawn)))
	require.NoError(t, client.CallOn(spectator.Client, order, spectator.Of(pawn), Shout{}))
	g.Settle()
	require.EqualValues(t, 1, g.Server.Stats().UnownedCalls)

	get[rep.Actor](g.World, gun).Owner, get[Stats](g.World, gun).Ammo = rival, 99
	require.Zero(t, ammo(gun))

	next := g.Spawn(Position{X: -1000}, Stats{Ammo: 12})
	followed.ServerPlayer.Possess(next)
	require.Equal(t, int32(12), ammo(next))
	require.False(t, spectator.Has(rival))

	spectator.ServerPlayer.Spectate(nil, server.SpectateConfig{})
	get[Stats](g.World, next).Ammo = 99
	require.Zero(t, ammo(next))

	spectator.ServerPlayer.Spectate(followed.ServerPlayer, server.SpectateConfig{OwnerFields: true})
	require.Equal(t, followed.ServerPlayer, spectator.ServerPlayer.Spectating())
	followed.Disconnect()
	g.Until(func() bool { return spectator.ServerPlayer.Spectating() == nil })
}
