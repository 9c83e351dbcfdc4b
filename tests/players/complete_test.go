package players_test

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/systems/client"
	"github.com/cellcast/cellcast/systems/server"
	"github.com/cellcast/cellcast/systems/simtest"
	"github.com/cellcast/cellcast/wire"
	"github.com/cellcast/cellcast/wire/simnet"
)

// TIME-5: a tick is not complete while its large record waits behind repeats of calls that the client already has.
func TestAnUnsentRecordLeavesItsTickIncomplete(t *testing.T) {
	for delay := range 60 {
		g := newGallery(t, server.Config{})
		counter := g.Spawn(mural{})
		g.Settle()
		// A server that hears nothing sends one packet a tick.
		g.client.Link.SetConditions(simnet.Conditions{Cut: true}, simnet.Conditions{})
		require.NoError(t, server.Call(g.client.ServerPlayer, tell, note{Data: make([]byte, 8000)}))
		for n := range 30 + delay {
			set(g.World, counter, mural{Version: int32(n)})
			g.Step()
		}
		paint := make([]byte, 600)
		_, _ = rand.NewChaCha8([32]byte{}).Read(paint)
		set(g.World, g.wall, mural{1, paint})
		repainted := g.Server.Tick()
		g.Step()
		for n := range int32(10) {
			set(g.World, counter, mural{Version: n})
			g.Step()
			if _, last := g.client.CompleteTicks(); last >= repainted {
				require.EqualValues(t, 1, simtest.Seen[mural](g.client, g.wall).Version, "a change after %d ticks", delay)
			}
		}
	}
}

// TIME-5: after a long quiet, the packet that a large change leaves empty is no keep-alive. Once the change has come, the
// client learns of the rest that follows.
func TestALargeChangeInAQuietGame(t *testing.T) {
	for quiet := range 32 {
		g := newGallery(t, server.Config{})
		g.Settle()
		g.Steps(30 + quiet)
		paint := make([]byte, 3000)
		_, _ = rand.NewChaCha8([32]byte{}).Read(paint)
		set(g.World, g.wall, mural{1, paint})
		repainted, last := g.Server.Tick(), wire.Tick(0)
		for range 90 {
			g.Step()
			_, last = g.client.CompleteTicks()
			require.True(t, last < repainted || simtest.Seen[mural](g.client, g.wall).Version == 1, "after %d ticks", quiet)
		}
		require.Greater(t, last, repainted)
	}
}

// TIME-5: an actor that the client holds never seems to rest because nearer ones are arriving.
func TestAHeldActorDoesNotWaitAmongArrivals(t *testing.T) {
	for name, hold := range map[string]func(g *gallery, runner ecs.Entity){
		"a call brings it": func(g *gallery, runner ecs.Entity) {
			require.NoError(g.TB, server.Multicast(g.Server, shout, runner, note{}))
		},
		"an unreliable call brings it": func(g *gallery, runner ecs.Entity) {
			require.NoError(g.TB, server.Multicast(g.Server, shoutOnce, runner, note{}))
		},
		"its removal is lost, and it comes back": func(g *gallery, runner ecs.Entity) {
			g.Settle()
			g.client.Link.SetConditions(simnet.Conditions{}, simnet.Conditions{Cut: true})
			set(g.World, runner, rep.Actor{Hidden: true})
			g.Step()
			g.client.Link.SetConditions(simnet.Conditions{}, simnet.Conditions{})
			set(g.World, runner, rep.Actor{})
		},
	} {
		t.Run(name, func(t *testing.T) {
			g := newGallery(t, server.Config{ByteRate: 10_000})
			g.client.ServerPlayer.Possess(g.Spawn(place{}))
			g.Settle()
			runner := g.Spawn(rep.Actor{}, place{X: 100}, mural{})
			hold(g, runner)
			var straggler ecs.Entity
			for n := range 2000 {
				straggler = g.Spawn(place{X: 1 + float64(n)/100})
			}
			began, last := g.Server.Tick(), wire.Tick(0)
			for range 40 {
				set(g.World, runner, mural{Version: int32(g.Server.Tick())})
				g.Step()
				if _, last = g.client.CompleteTicks(); last >= began && g.client.Has(runner) {
					require.GreaterOrEqual(t, simtest.Seen[mural](g.client, runner).Version, int32(last))
				}
			}
			require.Greater(t, last, began)
			require.True(t, g.client.Has(runner))
			require.False(t, g.client.Has(straggler), "the crowd must still be arriving")
		})
	}
}

// TIME-5: while a login holds state back, no packet completes a tick: not a piece of a message, and not a keep-alive.
func TestALoginCompletesNoTickBeforeItsState(t *testing.T) {
	for name, c := range map[string]struct {
		latency     time.Duration
		messageSize int
	}{
		"pieces":      {latency: 60 * time.Millisecond, messageSize: 1500},
		"keep-alives": {latency: 800 * time.Millisecond},
	} {
		t.Run(name, func(t *testing.T) {
			g := simtest.New(t, muralSchema, simtest.Config{Conditions: simnet.Conditions{Latency: c.latency}})
			wall := g.Spawn(mural{})
			g.Run(2 * time.Second)
			newcomer, hasCalled := g.Dial(client.Config{}), false
			g.Update = func(time.Duration) {
				set(g.World, wall, mural{Version: int32(g.Server.Tick())})
				for p := range g.Server.Players {
					if !hasCalled {
						require.NoError(t, server.Multicast(g.Server, shout, wall, note{}))
					} else if c.messageSize > 0 {
						require.NoError(t, server.SendMessage(p, pings, note{Data: make([]byte, c.messageSize)}))
					}
					hasCalled = true
				}
			}
			last := wire.Tick(0)
			for range 400 {
				g.Step()
				if _, last = newcomer.CompleteTicks(); newcomer.Has(wall) {
					require.GreaterOrEqual(t, simtest.Seen[mural](newcomer, wall).Version, int32(last))
				}
			}
			require.NotZero(t, last)
		})
	}
}
