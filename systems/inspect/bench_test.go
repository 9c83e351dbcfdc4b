//go:build linux || darwin

package inspect_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/cellcast/cellcast/bench/workload"
	"github.com/cellcast/cellcast/internal/browsertest"
	"github.com/cellcast/cellcast/systems/inspect"
	"github.com/cellcast/cellcast/systems/inspect/metrics"
	"github.com/cellcast/cellcast/systems/server"
)

func startZone(b *testing.B) *workload.Run {
	run, err := workload.Start(workload.Named("zone"), server.Config{})
	require.NoError(b, err)
	b.Cleanup(func() { assert.NoError(b, run.Server.Close()) })
	return run
}

func firstPlayer(srv *server.Server) *server.Player { return slices.Collect(srv.Players)[0] }

// setUp attaches something to a server. It returns what to do between ticks, and how to take it off.
type setUp func(*testing.B, *server.Server) (between, stop func())

// BenchmarkOverhead measures what each way of watching adds to the zone's tick. They take turns on one server, a
// second of its time each, in an order that alternates. A figure is the median over the rounds of the ratio of a turn's
// mean tick to that of the bare turn beside it; "control" is a second bare turn, and so shows the noise. The "cpu"
// figures go by the ticking thread's own clock, which a busy machine disturbs less.
func BenchmarkOverhead(b *testing.B) {
	nothing := func() {}
	bare := func(*testing.B, *server.Server) (_, _ func()) { return nothing, nothing }
	ways := []struct {
		name  string
		setUp setUp
	}{
		{"control", bare},
		{"unwatched", func(_ *testing.B, srv *server.Server) (_, _ func()) {
			return nothing, inspect.New(srv, inspect.Config{}).Close
		}},
		{"inspector", openInspector},
		{"metrics", scraped(metrics.Config{})},
		{"metrics+usage", scraped(metrics.Config{Usage: true})},
	}
	run := startZone(b)
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	run.Clock = workload.WallTime
	type times struct{ wall, cpu time.Duration }
	turn := func(way setUp) (total times) {
		run.Around = func(starting bool) {
			if starting {
				total.cpu -= threadTime()
			} else {
				total.cpu += threadTime()
			}
		}
		between, stop := way(b, run.Server)
		defer stop()
		for range workload.TickRate {
			between()
			total.wall += run.Tick()
		}
		return total
	}
	figures := map[string][]float64{}
	add := func(unit string, value float64) { figures[unit] = append(figures[unit], value) }
	for round := 0; b.Loop(); round++ {
		for _, way := range ways {
			var with, without times
			if round%2 == 0 {
				with, without = turn(way.setUp), turn(bare)
			} else {
				without, with = turn(bare), turn(way.setUp)
			}
			add(way.name+"-%", 100*(float64(with.wall)/float64(without.wall)-1))
			add(way.name+"-cpu-%", 100*(float64(with.cpu)/float64(without.cpu)-1))
			add("bare-ms/tick", without.wall.Seconds()*1000/workload.TickRate)
		}
	}
	b.ReportMetric(0, "ns/op")
	for unit, values := range figures {
		b.ReportMetric(median(values), unit)
	}
}

func threadTime() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &now) // every Linux and macOS has that clock
	return time.Duration(now.Nano())
}

func median(values []float64) float64 {
	slices.Sort(values)
	return (values[len(values)/2] + values[(len(values)-1)/2]) / 2
}

// discard is a page that reads at once.
type discard struct{ *httptest.ResponseRecorder }

func (discard) Write(data []byte) (int, error) { return len(data), nil }

// openInspector asks all that a page asks with a player and an actor picked, as fast as it is answered.
func openInspector(b *testing.B, srv *server.Server) (between, stop func()) {
	inspector, p := inspect.New(srv, inspect.Config{}), firstPlayer(srv)
	ctx, cancel := context.WithCancel(context.Background())
	var pages sync.WaitGroup
	var answered [3]atomic.Int32
	for i, target := range []string{"/actors.bin", "/status.json", fmt.Sprintf("/explain.json?player=%d&actor=%d", p.ID(), srv.ID(p.Pawn()))} {
		pages.Go(func() {
			for ctx.Err() == nil {
				response := discard{httptest.NewRecorder()}
				inspector.ServeHTTP(response, localRequest(http.MethodGet, target).WithContext(ctx))
				if response.Code == http.StatusOK && ctx.Err() == nil {
					answered[i].Add(1)
				}
			}
		})
	}
	return runtime.Gosched, func() {
		cancel()
		pages.Wait()
		inspector.Close()
		for i := range answered {
			assert.Positive(b, answered[i].Load())
		}
	}
}

// scraped is a collector that is scraped once a second.
func scraped(config metrics.Config) setUp {
	return func(b *testing.B, srv *server.Server) (between, stop func()) {
		collector, registry := metrics.New(srv, config), prometheus.NewRegistry()
		registry.MustRegister(collector)
		var scrape sync.WaitGroup
		between = sync.OnceFunc(func() {
			scrape.Go(func() {
				_, err := registry.Gather()
				assert.NoError(b, err)
			})
		})
		return between, func() { scrape.Wait(); collector.Close() }
	}
}

// BenchmarkPage measures the page's frame rate in Chromium with all of the zone's actors in view.
func BenchmarkPage(b *testing.B) {
	page, run := browsertest.Open(b), startZone(b)
	page.Go(serve(b, inspect.New(run.Server, inspect.Config{}), func() { run.Tick() }))
	page.Until(shows("legend", "players 1,000"))
	var rates []float64
	for b.Loop() {
		rates = append(rates, browsertest.Eval[float64](page, `(async () => {
			const canvas = document.getElementById("map"), start = await new Promise(requestAnimationFrame);
			let frames = 0, now = start;
			for (; now - start < 1000; frames++, now = await new Promise(requestAnimationFrame)) {
				canvas.dispatchEvent(new WheelEvent("wheel", { deltaY: frames % 2 ? 1 : -1 })); // so that each is drawn
			}
			return 1000 * frames / (now - start);
		})()`))
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(rates), "frames/s")
}
