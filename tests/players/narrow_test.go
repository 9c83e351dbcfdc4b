package players_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/cellcast/cellcast/systems/client"
	"github.com/cellcast/cellcast/systems/server"
	"github.com/cellcast/cellcast/systems/simtest"
	"github.com/cellcast/cellcast/wire"
	"github.com/cellcast/cellcast/wire/simnet"
)

// flood has both ends fill a few packets in each tick with reliable calls, until the result is called.
func flood(t *testing.T, g *simtest.Game, c *simtest.Client) (stop func() (made int)) {
	made := 0
	remove := g.Server.BeforeSend(func() {
		n := note{Number: int32(made), Data: make([]byte, 1500)}
		require.NoError(t, server.Call(c.ServerPlayer, tell, n))
		require.NoError(t, client.Call(c.Client, ask, n))
		made++
	})
	return func() int {
		remove()
		return made
	}
}

// PATH-1: both ends follow a path that narrows and widens in play, and lose nothing.
func TestAPathThatChangesWidth(t *testing.T) {
	g := simtest.New(t, schema, simtest.Config{Conditions: simnet.Conditions{Latency: 20 * time.Millisecond}})
	c := joinWithPawn(g)
	asked, told, stop := listenOnServer(g.Server), listen(c.Client), flood(t, g, c)
	heard := watchInterruptions(t, g.Server, c.Client)
	for _, step := range []struct {
		passes, size int
		within       time.Duration
	}{{1150, 1120, 2}, {503, 500, 2}, {900, 800, 12}, {0, wire.MaxDatagram, 12}} {
		mend(c, simnet.Conditions{Latency: 20 * time.Millisecond, MaxSize: step.passes})
		found := func() bool {
			return c.ServerPlayer.Link().PacketSize == step.size && c.Stats().Link.PacketSize == step.size
		}
		require.True(t, g.Within(step.within*time.Second, found), "%+v", step)
		g.Run(time.Second)
		require.True(t, found(), "%+v", step)
	}
	made := stop()
	g.Settle()
	require.Equal(t, upTo(made), asked.numbers)
	require.Equal(t, upTo(made), told.numbers)
	require.Empty(t, heard.atClient)
}

// PATH-1, PATH-2: loss and outages are not taken for a narrow path, and a wide path that loses nothing is never probed.
func TestAWidePathKeepsItsSize(t *testing.T) {
	g := perfect(t, server.Config{})
	c, probes := joinWithPawn(g), 0
	c.Link.Intercept(func(p simnet.Packet) simnet.Verdict {
		if p.Data[0]&3 == 0 {
			probes++
		}
		return simnet.Verdict{}
	})
	flood(t, g, c)
	g.Run(3 * time.Second)
	require.Zero(t, probes)
	cut(c)
	g.Run(time.Second)
	mend(c, simtest.Rough)
	g.Run(2 * time.Second)
	for range 100 {
		g.Step()
		require.Equal(t, wire.MaxDatagram, c.ServerPlayer.Link().PacketSize)
	}
}

// PATH-3: unreliable messages are split to fit, and one that would take too many packets is counted as dropped.
func TestUnreliableMessagesOnANarrowPath(t *testing.T) {
	g := simtest.New(t, schema, simtest.Config{Conditions: simnet.Conditions{MaxSize: 503}})
	c := joinWithPawn(g)
	told := listen(c.Client)
	send := func(size int) {
		require.NoError(t, server.Call(c.ServerPlayer, tellOnce, note{Number: int32(size), Data: make([]byte, size)}))
		g.Steps(3)
	}
	for range 10 {
		send(900)
	}
	told.numbers = nil
	for _, size := range []int{390, 400, 900, 24000, 25000} {
		send(size)
	}
	require.Equal(t, []int32{390, 400, 900, 24000}, told.numbers)
	require.EqualValues(t, 1, c.ServerPlayer.Link().UnreliableDropped)
}

// PATH-3: a long reason for a kick arrives cut, rather than not at all.
func TestALongReasonOnANarrowPath(t *testing.T) {
	g := simtest.New(t, schema, simtest.Config{Conditions: simnet.Conditions{MaxSize: 503}})
	c := g.Join()
	c.ServerPlayer.Kick(fmt.Sprintf("%-1000s", "why"))
	require.ErrorIs(t, awaitClose(g, c), wire.ErrKicked)
	require.ErrorContains(t, c.Err, "why")
}

// PATH-3: a target that the path cannot carry is refused, and the player stays.
func TestARedirectMustFitThePath(t *testing.T) {
	g := simtest.New(t, schema, simtest.Config{Conditions: simnet.Conditions{MaxSize: 503}})
	c := g.Join()
	require.NoError(t, server.Call(c.ServerPlayer, tell, note{Data: make([]byte, 5000)}))
	g.Settle()
	require.ErrorContains(t, c.ServerPlayer.Redirect(string(make([]byte, 497))), "1 to 496 bytes")
	g.Run(time.Second)
	require.NoError(t, c.Err)
}
