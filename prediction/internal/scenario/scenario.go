// Package scenario holds the networks, upsets and panics that the tests of prediction put a [simtest.Game] through.
// Only tests import it.
package scenario

import (
	"log/slog"
	"testing"
	"time"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/systems/client"
	"github.com/cellcast/cellcast/systems/server"
	"github.com/cellcast/cellcast/systems/simtest"
	"github.com/cellcast/cellcast/wire"
	"github.com/cellcast/cellcast/wire/simnet"
)

var (
	// Slow has a round trip of 200 ms and no faults.
	Slow = simnet.Conditions{Latency: 100 * time.Millisecond}
	// Typical has a mean round trip of 150 ms, with 30 ms of jitter and 3% loss each way.
	Typical = simnet.Conditions{Latency: 60 * time.Millisecond, Jitter: 30 * time.Millisecond, Loss: 0.03}
	// Bad has a mean round trip of 200 ms, with 30 ms of jitter and 5% loss each way.
	Bad = simnet.Conditions{Latency: 85 * time.Millisecond, Jitter: 30 * time.Millisecond, Loss: 0.05}

	// silent keeps the stacks of recovered panics out of a test's output.
	silent = slog.New(slog.DiscardHandler)
)

// New starts a server that logs nothing.
func New(tb testing.TB, schema *rep.Schema, seed uint64, conditions simnet.Conditions) *simtest.Game {
	return simtest.New(tb, schema, simtest.Config{Seed: seed, Conditions: conditions, Server: server.Config{Logger: silent}})
}

// Coarse is [New] for a fuzzer, which builds a game for each input. Its worlds start small and it ticks ten times a second,
// so the same time passes for a third of the work.
func Coarse(tb testing.TB, schema *rep.Schema) *simtest.Game {
	return simtest.New(tb, schema, simtest.Config{
		Server: server.Config{Logger: silent, TickRate: 10},
		NewServer: func(transport wire.Transport, config server.Config) (*server.Server, error) {
			return server.New(ecs.NewWorld(2), schema, transport, config)
		},
		NewClient: func(dialer wire.Dialer, config client.Config) (*client.Client, error) {
			return client.New(ecs.NewWorld(2), schema, dialer, config)
		},
	})
}

// Dial adds a client that runs 60 frames a second, on a clock that is an hour ahead of the server's.
func Dial(g *simtest.Game) *simtest.Client {
	c := g.Dial(client.Config{Logger: silent})
	c.Interval, c.Offset = time.Second/60, time.Hour
	return c
}

// Seeds returns how many seeds a test should try: a tenth as many under -short.
func Seeds(count uint64) uint64 {
	if testing.Short() {
		return max(count/10, 1)
	}
	return count
}

// All returns the entities that have a component.
func All[T any](world *ecs.World) []ecs.Entity { return ecs.Entities(world, ecs.ComponentID[T](world)) }

// Bug is the value of the panics that [Crash] raises.
const Bug = "a bug in the game"

// Crash panics with a query open, as a game's faulty system does.
func Crash(world *ecs.World) {
	query := ecs.NewFilter(world).Query()
	query.Next()
	panic(Bug)
}

// Survive has the server and its present clients recover from each [Crash] in Receive or Send, and counts those.
func Survive(g *simtest.Game) (crashes *int) {
	crashes = new(int)
	g.Around = func(call func()) {
		defer func() {
			if value := recover(); value == Bug {
				*crashes++
			} else if value != nil {
				panic(value)
			}
		}()
		call()
	}
	for _, c := range g.Clients {
		c.Around = g.Around
	}
	return crashes
}
