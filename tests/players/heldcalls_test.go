package players_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/systems/client"
	"github.com/cellcast/cellcast/systems/server"
	"github.com/cellcast/cellcast/systems/simtest"
	"github.com/cellcast/cellcast/wire/simnet"
)

// mural is too large to go with an unreliable call.
type mural struct {
	Version int32
	Paint   []byte `net:"len=30000"`
}

var muralSchema = rep.NewSchema("murals/1", items, rep.Component[mural]("mural"))

// gallery has a client that checks each call against its mural's version.
type gallery struct {
	*simtest.Game
	heard
	client *simtest.Client
	wall   ecs.Entity
}

func newGallery(t *testing.T, config server.Config) *gallery {
	g := &gallery{Game: simtest.New(t, muralSchema, simtest.Config{Server: config, Conditions: simnet.Conditions{Latency: 60 * time.Millisecond}})}
	g.client, g.wall = g.Join(), g.Spawn(mural{})
	client.HandleMulticast(g.client.Client, shoutOnce, func(r client.Request, n note) {
		require.GreaterOrEqual(t, get[mural](g.client.World(), r.Target).Version, n.Number, "the call overtook its state")
		g.onClient(r, n)
	})
	return g
}

// repaint changes all of the mural, and makes a call on it.
func (g *gallery) repaint(version int32, size int) {
	paint := make([]byte, size)
	for i := range paint {
		paint[i] = byte(g.Random.Uint32())
	}
	set(g.World, g.wall, mural{version, paint})
	require.NoError(g.TB, server.Multicast(g.Server, shoutOnce, g.wall, note{Number: version}))
}

// RPC-10, ORD-4
func TestUnreliableCallsOnALargeActor(t *testing.T) {
	for name, c := range map[string]struct{ size, calls, byteRate int }{
		"just too large":          {size: 600, calls: 1},
		"many packets":            {size: 30000, calls: 1},
		"under a budget":          {size: 5000, calls: 1, byteRate: 10_000},
		"changing in every tick":  {size: 600, calls: 90},
		"always on a bulk stream": {size: 3000, calls: 90},
	} {
		t.Run(name, func(t *testing.T) {
			g := newGallery(t, server.Config{ByteRate: c.byteRate})
			for n := range int32(c.calls) {
				g.repaint(n+1, c.size)
				g.Step()
			}
			require.GreaterOrEqual(t, len(g.numbers), c.calls-30, "a call need not wait for the changes to stop")
			g.Settle()
			require.Len(t, g.numbers, c.calls)
			require.Zero(t, g.client.ServerPlayer.Link().UnreliableDropped)
		})
	}
}

// RPC-10, ORD-8
func TestUnreliableCallOnAnActorOfLessThanATick(t *testing.T) {
	for _, size := range []int{0, 5000} {
		g := newGallery(t, server.Config{})
		g.repaint(1, size)
		g.World.RemoveEntity(g.wall)
		g.Settle()
		require.Len(t, g.numbers, 1)
		require.Equal(t, 1, entityCount(g.client.World()), "only the controller is left")
	}
}

// RPC-10
func TestHeldCallsAreBounded(t *testing.T) {
	g := newGallery(t, server.Config{})
	g.Settle()
	cut(g.client)
	g.repaint(1, 600)
	const calls = 200
	for range calls - 1 {
		require.NoError(t, server.Multicast(g.Server, shoutOnce, g.wall, note{Data: make([]byte, 1000)}))
	}
	g.Step()
	require.InDelta(t, calls-128<<10/1064, g.client.ServerPlayer.Link().UnreliableDropped, 2, "128 KiB are held")
	g.Run(2100 * time.Millisecond)
	require.EqualValues(t, calls, g.client.ServerPlayer.Link().UnreliableDropped)
	mend(g.client, simnet.Conditions{})
	g.Settle()
	require.Empty(t, g.numbers)
}
