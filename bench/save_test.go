package bench_test

import (
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/cellcast/cellcast/bench/workload"
	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/systems/save"
	"github.com/cellcast/cellcast/systems/server"
	"github.com/cellcast/cellcast/wire"
)

// BenchmarkSave reports the CPU time for which a save holds the tick, beside a plain tick of the same run, and that of loading
// the file into a new server. The first save of a run also allocates its copy.
func BenchmarkSave(b *testing.B) {
	royale, zone := workload.Named("royale"), workload.Named("zone")
	tenfold := royale.Times(10)
	tenfold.Name = "royale-x10"
	for _, scenario := range []workload.Scenario{royale, zone, workload.Named("zone-mixed"), tenfold} {
		b.Run(scenario.Name, func(b *testing.B) {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			run, err := workload.Start(scenario, server.Config{})
			require.NoError(b, err)
			saver, path := save.New(run.Server, save.Config{}), filepath.Join(b.TempDir(), "world.save")
			var ticks, holds, loads []time.Duration
			for b.Loop() {
				for range 5 {
					ticks = append(ticks, run.LibraryTick())
				}
				start := workload.ThreadTime()
				job := saver.SaveFile(path)
				holds = append(holds, workload.ThreadTime()-start)
				require.NoError(b, job.Wait())
			}
			for range 3 {
				loads = append(loads, timeLoad(b, scenario, path))
			}
			first, hold, tick := holds[0], middle(holds), middle(ticks)
			info, err := os.Stat(path)
			require.NoError(b, err)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(tick.Seconds()*1e3, "tick-ms")
			b.ReportMetric(hold.Seconds()*1e3, "hold-ms")
			b.ReportMetric(hold.Seconds()/tick.Seconds(), "hold-ticks")
			b.ReportMetric(first.Seconds()/tick.Seconds(), "first-hold-ticks")
			b.ReportMetric(middle(loads).Seconds()*1e3, "load-ms")
			b.ReportMetric(float64(info.Size())/1e6, "file-MB")
			require.NoError(b, run.Close())
		})
	}
}

func timeLoad(b *testing.B, scenario workload.Scenario, path string) time.Duration {
	srv, err := server.New(ecs.NewWorld(), scenario.Schema(), wire.NewLocal(), server.Config{})
	require.NoError(b, err)
	saver := save.New(srv, save.Config{})
	start := workload.ThreadTime()
	_, err = saver.LoadFile(path)
	took := workload.ThreadTime() - start
	require.NoError(b, err)
	require.GreaterOrEqual(b, len(ecs.Entities(srv.World())), scenario.Actors*9/10)
	require.NoError(b, srv.Close())
	return took
}

func middle(times []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(times))[len(times)/2]
}

// seed can be stored only through its own encoding.
type seed struct{ value *uint64 }

func (s seed) EncodeNet(w *wire.BitWriter)  { w.WriteBits(*s.value, 64) }
func (s *seed) DecodeNet(r *wire.BitReader) { s.value = new(r.ReadBits(64)) }

// BenchmarkSaveOfCollections reports what a slice, a map and a custom encoding add to a save's hold.
func BenchmarkSaveOfCollections(b *testing.B) {
	const actors = 50_000
	type (
		listed struct{ Counts []int }
		mapped struct{ Counts map[int]int }
		custom struct {
			Counts [4]int
			Seed   seed
		}
	)
	for name, component := range map[string]func() any{
		"slice":  func() any { return listed{[]int{1, 2, 3, 4}} },
		"custom": func() any { return custom{Counts: [4]int{1, 2, 3, 4}, Seed: seed{new(uint64)}} },
		"map":    func() any { return mapped{map[int]int{1: 1, 2: 2, 3: 3, 4: 4}} },
	} {
		b.Run(name, func(b *testing.B) {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			srv, err := server.New(ecs.NewWorld(), rep.NewSchema("collections/1"), wire.NewLocal(), server.Config{})
			require.NoError(b, err)
			carried := []save.Carried{save.Carry[listed]("listed"), save.Carry[mapped]("mapped"), save.Carry[custom]("custom")}
			saver := save.New(srv, save.Config{Carry: carried})
			for range actors {
				ecs.NewWith(srv.World(), rep.Actor{}, component())
			}
			var holds []time.Duration
			for b.Loop() {
				start := workload.ThreadTime()
				job := saver.Save(io.Discard)
				holds = append(holds, workload.ThreadTime()-start)
				require.NoError(b, job.Wait())
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(middle(holds))/actors, "hold-ns/actor")
		})
	}
}
