package replay_test

import (
	"bytes"
	"errors"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/repgraph"
	"github.com/cellcast/cellcast/systems/replay"
	"github.com/cellcast/cellcast/systems/server"
	"github.com/cellcast/cellcast/systems/simtest"
	"github.com/cellcast/cellcast/wire"
)

// REPLAY-1, REPLAY-3: on a perfect link, the live client's world and the replay's are equal at every tick, first values
// and fields that are no longer sent included, and so after a seek to any of them.
func TestAPlayersReplayEqualsItsClientAtEveryTick(t *testing.T) {
	g := newGame(t)
	c, pawn := join(g, 0)
	other, _ := join(g, 10)
	var crowd []ecs.Entity
	var live []map[wire.NetID]actor
	const ticks = 150
	data := record(t, g, replay.Config{Player: c.ServerPlayer}, ticks, func(step int) {
		if step > 0 {
			live = append(live, actors(c.Client))
		}
		crowd = append(crowd, g.Spawn(Position{X: g.Random.Float64() * 300}, Stats{Born: int32(step), Ammo: 1}))
		for _, e := range crowd {
			get[Position](g.World, e).X += g.Random.NormFloat64() * 5
		}
		at := g.Random.IntN(len(crowd))
		e, stats := crowd[at], get[Stats](g.World, crowd[at])
		*stats = Stats{stats.Health + 1, stats.Ammo + 1, stats.Card + 1, stats.Born + 1, stats.Mood + 1}
		get[Stats](g.World, pawn).Ammo--
		switch step % 5 {
		case 0:
			get[rep.Actor](g.World, e).Owner = pawn
		case 1:
			get[rep.Actor](g.World, crowd[0]).Owner = []ecs.Entity{pawn, {}}[step%2]
		case 2:
			require.NoError(t, server.SetCondition[Stats](g.Server, e, "Mood", rep.Never))
		case 3:
			g.World.RemoveEntity(e)
			crowd = slices.Delete(crowd, at, at+1)
		}
		require.NoError(t, server.Call(c.ServerPlayer, whisper, Shout{Number: int32(step)}))
		require.NoError(t, server.Call(other.ServerPlayer, whisper, Shout{Number: -1}))
	})
	live = append(live, actors(c.Client))

	v := watch(t, data)
	v.each(func(step int) {
		require.Equal(t, live[step], actors(v.Client), "step %d", step)
		require.Equal(t, int32(step), v.calls[step])
	})
	require.Len(t, v.calls, ticks)
	require.Equal(t, g.Server.ID(pawn), v.Pawn())
	require.Equal(t, rep.Simulated, v.Role(v.Entity(v.Pawn())))
	require.Equal(t, c.Player().ID(), v.Player().ID())
	for _, step := range g.Random.Perm(ticks) {
		v.seek(step)
		require.Equal(t, live[step], actors(v.Client), "step %d", step)
	}
}

// REPLAY-2
func TestWhatARegionAndTheWorldHold(t *testing.T) {
	const ownerOnly = 1
	g := simtest.New(t, schema, simtest.Config{Server: server.Config{Classes: map[repgraph.ClassID]repgraph.Class{ownerOnly: {Scope: repgraph.OwnerOnly}}}})
	_, pawn := join(g, 0)
	spawn := func(x float64, marker rep.Actor) ecs.Entity { return g.Spawn(Position{X: x}, Stats{Ammo: 5}, marker) }
	far, filtered, hidden := spawn(5000, rep.Actor{}), spawn(0, rep.Actor{Filtered: true}), spawn(0, rep.Actor{Hidden: true})
	bag, restricted, rider := spawn(0, rep.Actor{Class: ownerOnly, Owner: pawn}), spawn(0, rep.Actor{}), spawn(0, rep.Actor{Parent: far, Attached: true})
	require.NoError(t, g.Server.SetRule(restricted, 7, repgraph.Restrict))
	region := &server.Region{MinX: -10, MinY: -10, MaxX: 10, MaxY: 10}

	holds := func(v *viewer, want ...ecs.Entity) {
		t.Helper()
		var ids []wire.NetID
		for _, e := range want {
			ids = append(ids, g.Server.ID(e))
		}
		require.ElementsMatch(t, ids, slices.Collect(maps.Keys(actors(v.Client))))
	}
	v := watch(t, record(t, g, replay.Config{}, 1, nil))
	holds(v, pawn, far, filtered, rider)
	require.Equal(t, Stats{Health: 100, Card: 7}, *seen[Stats](v, g.Server.ID(pawn)))

	v = watch(t, record(t, g, replay.Config{Private: true}, 3, func(int) { get[Stats](g.World, far).Ammo++ }))
	holds(v, pawn, far, filtered, rider, hidden, bag, restricted)
	require.Equal(t, Stats{Health: 100, Ammo: 30, Card: 7}, *seen[Stats](v, g.Server.ID(pawn)))
	v.each(func(step int) { require.Equal(t, int32(6+step), seen[Stats](v, g.Server.ID(far)).Ammo) })

	v = watch(t, record(t, g, replay.Config{Region: region}, 4, func(step int) {
		get[Position](g.World, far).X = []float64{5000, 9, 10, 10}[step]
		get[rep.Actor](g.World, hidden).Hidden = step < 3
	}))
	v.each(func(step int) {
		holds(v, append([][]ecs.Entity{nil, {far, rider}, nil, {hidden}}[step], pawn, filtered)...)
	})
}

// disk is an output that can be held up or broken, and read while it is written.
type disk struct {
	gate sync.Mutex
	mu   sync.Mutex
	data []byte
	err  error
}

func (d *disk) Write(data []byte) (int, error) {
	d.gate.Lock()
	defer d.gate.Unlock()
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.err != nil {
		return 0, d.err
	}
	d.data = append(d.data, data...)
	return len(data), nil
}

func (d *disk) ReadAt(buffer []byte, offset int64) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return bytes.NewReader(d.data).ReadAt(buffer, offset)
}

func drain(recorder *replay.Recorder) {
	for recorder.Stats().Buffered > 0 {
		runtime.Gosched()
	}
}

// REPLAY-4
func TestASlowDiskLeavesAGapAndNeverHoldsTheTick(t *testing.T) {
	g := newGame(t)
	e, out := g.Spawn(Position{}, Stats{}), new(disk)
	var log strings.Builder
	out.gate.Lock()
	recorder, err := replay.Record(g.Server, out, replay.Config{MaxBuffer: 600, Logger: slog.New(slog.NewTextHandler(&log, nil))})
	require.NoError(t, err)
	first := g.Server.Tick()
	walk := func(int) { get[Position](g.World, e).X = float64(g.Server.Tick() - first) }
	steps(g, 300, walk)
	require.LessOrEqual(t, recorder.Stats().Buffered, int64(600))
	require.ErrorIs(t, recorder.Err(), replay.ErrSlow)
	require.Equal(t, 1, strings.Count(log.String(), "too slow"))

	out.gate.Unlock()
	drain(recorder)
	steps(g, 20, walk)
	require.ErrorIs(t, recorder.Close(), replay.ErrSlow)

	v, missed := watch(t, out.data), 0
	v.each(func(step int) {
		x := seen[Position](v, g.Server.ID(e)).X
		require.Equal(t, float64(v.ServerTick()-first), x)
		if x != float64(step) {
			missed++
		}
	})
	require.Equal(t, 319*tick, v.Duration())
	require.Equal(t, recorder.Stats().DroppedTicks, missed)
	require.NoError(t, v.Err())
}

// REPLAY-4
func TestAFailedWriteStopsTheRecordingAndIsReported(t *testing.T) {
	g, full := newGame(t), errors.New("the disk is full")
	recorder, err := replay.Record(g.Server, &disk{err: full}, replay.Config{Logger: quiet})
	require.NoError(t, err)
	<-recorder.Done()
	steps(g, 100, nil)
	require.ErrorIs(t, recorder.Err(), full)
	require.ErrorIs(t, recorder.Close(), full)
}

// REPLAY-1
func TestAPlayersRecordingEndsWhenItLeaves(t *testing.T) {
	g, name := newGame(t), filepath.Join(t.TempDir(), "match.replay")
	var recorder *replay.Recorder
	g.Server.OnJoin(func(p *server.Player) {
		var err error
		recorder, err = replay.RecordFile(g.Server, name, replay.Config{Player: p, Note: "the final"})
		require.NoError(t, err)
	})
	c, _ := join(g, 0)
	require.NoError(t, server.Call(c.ServerPlayer, whisper, Shout{Number: 9}))
	c.ServerPlayer.Kick("")
	steps(g, 3, nil)
	<-recorder.Done()

	playback, err := replay.OpenFile(name, replay.PlayConfig{})
	require.NoError(t, err)
	defer func() { require.NoError(t, playback.Close()) }()
	require.Equal(t, replay.Info{Schema: "replay-test/1", Scope: "player", Note: "the final", TickInterval: tick, Keyframes: 1, Finished: true}, playback.Info())
	v := newViewer(t, playback, schema)
	v.each(func(int) {})
	require.Equal(t, []int32{9}, v.calls)

	_, err = replay.RecordFile(g.Server, name, replay.Config{})
	require.ErrorIs(t, err, os.ErrExist)
	_, err = replay.Record(g.Server, new(disk), replay.Config{Player: c.ServerPlayer})
	require.ErrorContains(t, err, "not in play")
}

// REPLAY-3
func TestSkippedTicksTakeTheirTimeAndALeapDoesNot(t *testing.T) {
	g := newGame(t)
	e := g.Spawn(Position{}, Stats{})
	first := g.Server.Tick()
	v := watch(t, record(t, g, replay.Config{}, 6, func(step int) {
		get[Position](g.World, e).X = float64(step)
		require.NoError(t, server.Multicast(g.Server, boom, e, Shout{Number: int32(step)}))
		g.Server.SkipTo(first + []wire.Tick{0, 4, 0, 1 << 40, 0, 0}[step])
	}))
	var xs []float64
	v.each(func(int) { xs = append(xs, seen[Position](v, g.Server.ID(e)).X) })
	require.Equal(t, []float64{0, 0, 0, 0, 1, 2, 3, 4, 5}, xs)
	require.Equal(t, []int32{0, 1, 2, 3, 4, 5}, v.calls)
	require.Equal(t, g.Server.Tick()-1, v.ServerTick())
}

// REPLAY-4
func TestTheServersCloseFinishesEveryRecording(t *testing.T) {
	g, outs := newGame(t), []*disk{{}, {}}
	c, _ := join(g, 0)
	for i, config := range []replay.Config{{}, {Player: c.ServerPlayer}} {
		_, err := replay.Record(g.Server, outs[i], config)
		require.NoError(t, err)
	}
	g.Steps(10)
	require.NoError(t, g.Server.Close())
	for _, out := range outs {
		playback := open(t, out.data)
		require.True(t, playback.Info().Finished)
		require.Equal(t, 9*tick, playback.Duration())
	}
}
