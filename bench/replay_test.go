package bench_test

import (
	"io"
	"math/rand/v2"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/cellcast/cellcast/bench/workload"
	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/systems/client"
	"github.com/cellcast/cellcast/systems/replay"
	"github.com/cellcast/cellcast/systems/server"
)

func firstPlayer(run *workload.Run) *server.Player {
	for p := range run.Server.Players {
		return p
	}
	return nil
}

func recordTo(b *testing.B, run *workload.Run, config replay.Config) (*replay.Recorder, string) {
	name := filepath.Join(b.TempDir(), "bench.replay")
	// A benchmark runs faster than real time, which no disk need keep up with.
	config.MaxBuffer = 1 << 30
	recorder, err := replay.RecordFile(run.Server, name, config)
	require.NoError(b, err)
	return recorder, name
}

// addedTime returns the median tick with something on, and by how much that is longer than with it off. The two take
// turns, in runs of a few ticks, so that they meet the same machine.
func addedTime(b *testing.B, run *workload.Run, start func() (stop func())) (milliseconds, percent float64) {
	const runTicks = 10
	var with, added timings
	measure := func() (took timings) {
		// The first tick of a recording has every actor whole.
		run.Tick()
		for range runTicks {
			took = append(took, run.Tick())
		}
		return took
	}
	for b.Loop() {
		before := measure()
		stop := start()
		during := measure()
		stop()
		with, added = append(with, during...), append(added, time.Duration((during.median()-before.median())*float64(time.Millisecond)))
	}
	return with.median(), 100 * added.median() / (with.median() - added.median())
}

// BenchmarkRecord is what a recorder adds to the tick. Each iteration is 22 ticks.
func BenchmarkRecord(b *testing.B) {
	for _, scenario := range []string{"royale", "zone", "world"} {
		b.Run(scenario, func(b *testing.B) {
			run, err := workload.Start(workload.Named(scenario), server.Config{})
			require.NoError(b, err)
			// One player's share is too small to see among whole ticks, so twenty are recorded as well.
			for _, c := range []struct {
				name    string
				players int
			}{{"1-player", 1}, {"20-players", 20}, {"everything", 0}} {
				b.Run(c.name, func(b *testing.B) {
					tick, percent := addedTime(b, run, func() func() { return recordPlayers(b, run, c.players) })
					b.ReportMetric(tick, "p50-ms")
					b.ReportMetric(percent, "added-%")
				})
			}
			require.NoError(b, run.Verify())
		})
	}
}

// recordPlayers records so many players, or with none everything.
func recordPlayers(b *testing.B, run *workload.Run, count int) (stop func()) {
	var recorders []*replay.Recorder
	record := func(p *server.Player) {
		recorder, err := replay.Record(run.Server, io.Discard, replay.Config{Player: p})
		require.NoError(b, err)
		recorders = append(recorders, recorder)
	}
	if count == 0 {
		record(nil)
	}
	for p := range run.Server.Players {
		if len(recorders) < count {
			record(p)
		}
	}
	return func() {
		for _, recorder := range recorders {
			require.NoError(b, recorder.Close())
		}
	}
}

// BenchmarkSeek records a file, and times seeks to random places in it, until the client's world is whole.
func BenchmarkSeek(b *testing.B) {
	zone, world := workload.Named("zone"), workload.Named("world")
	// An hour of the whole zone takes too long to simulate. A player's view is the same in a smaller one, at the same density.
	nearby := workload.Scenario{Actors: 2000, Connections: 8, Side: 800, MoverPercent: zone.MoverPercent}
	crowded := nearby
	crowded.Actors *= 10
	zone.Connections, world.Connections = 8, 8
	for _, c := range []struct {
		name     string
		scenario workload.Scenario
		length   time.Duration
	}{
		{"player-1h", nearby, time.Hour}, {"player-crowded-1m", crowded, time.Minute},
		{"zone-1m", zone, time.Minute}, {"world-5s", world, 5 * time.Second},
	} {
		b.Run(c.name, func(b *testing.B) {
			run, err := workload.Start(c.scenario, server.Config{})
			require.NoError(b, err)
			var config replay.Config
			if c.scenario.Side == nearby.Side {
				config.Player = firstPlayer(run)
			}
			recorder, name := recordTo(b, run, config)
			for range int(c.length.Seconds()) * workload.TickRate {
				run.Tick()
			}
			require.NoError(b, recorder.Close())
			require.NoError(b, run.Close())
			timeSeeks(b, name, c.scenario)
			b.ReportMetric(float64(recorder.Stats().Written)/1e6/c.length.Hours(), "MB/h")
		})
	}
}

func timeSeeks(b *testing.B, name string, scenario workload.Scenario) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	opening := workload.ThreadTime()
	playback, err := replay.OpenFile(name, replay.PlayConfig{})
	require.NoError(b, err)
	opening = workload.ThreadTime() - opening
	cl, err := client.New(ecs.NewWorld(), scenario.Schema(), playback, client.Config{})
	require.NoError(b, err)
	random, now, spawns := rand.New(rand.NewPCG(1, 1)), time.Unix(1, 0), 0
	cl.OnSpawn(func(client.Spawn) { spawns++ })
	require.NoError(b, playback.Update(cl, now))
	first := cl.ServerTick()
	var seeks timings
	for spawns = 0; b.Loop(); {
		position, start := time.Duration(random.Int64N(int64(playback.Duration()))), workload.ThreadTime()
		playback.Seek(position)
		require.NoError(b, playback.Update(cl, now))
		seeks = append(seeks, workload.ThreadTime()-start)
		require.EqualValues(b, position/cl.TickInterval(), cl.ServerTick()-first)
	}
	require.NoError(b, playback.Close())
	seeks.report(b)
	b.ReportMetric(float64(spawns)/float64(len(seeks)), "spawns")
	b.ReportMetric(opening.Seconds()*1000, "open-ms")
}

// BenchmarkHistory is what ten seconds of history cost the tick, and what cutting a clip of five does.
func BenchmarkHistory(b *testing.B) {
	for _, name := range []string{"room", "royale", "zone"} {
		b.Run(name, func(b *testing.B) {
			scenario := workload.Named(name)
			scenario.Clips = true
			run, err := workload.Start(scenario, server.Config{})
			require.NoError(b, err)
			var without, with, cuts timings
			for range 100 {
				without = append(without, run.Tick())
			}
			history, err := replay.NewHistory(run.Server, replay.HistoryConfig{})
			require.NoError(b, err)
			for range 10 * workload.TickRate {
				run.Tick()
			}
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			for b.Loop() {
				run.Tick()
				with = append(with, run.Tick(), run.Tick())
				start := workload.ThreadTime()
				require.NoError(b, history.SendClip(firstPlayer(run), replay.ClipConfig{Length: 5 * time.Second}))
				cuts = append(cuts, workload.ThreadTime()-start)
			}
			_, bytes := history.Size()
			b.ReportMetric(without.median(), "plain-ms")
			b.ReportMetric(with.median(), "tick-ms")
			b.ReportMetric(cuts.median(), "clip-ms")
			b.ReportMetric(float64(bytes)/1e6, "MB")
		})
	}
}
