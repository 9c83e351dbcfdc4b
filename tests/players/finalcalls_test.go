package players_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/cellcast/cellcast/systems/client"
	"github.com/cellcast/cellcast/systems/server"
	"github.com/cellcast/cellcast/systems/simtest"
	"github.com/cellcast/cellcast/wire"
	"github.com/cellcast/cellcast/wire/simnet"
)

// dropNext loses a number of a client's packets in one direction.
func dropNext(c *simtest.Client, direction simnet.Direction, packets int) {
	c.Link.Intercept(func(p simnet.Packet) simnet.Verdict {
		if p.Direction != direction {
			return simnet.Verdict{}
		}
		packets--
		return simnet.Verdict{Drop: packets >= 0}
	})
}

// CONN-12: one call was in a lost packet, one is on an actor that no Send has seen, and one comes from a leave hook.
func TestServerCloseSendsItsCalls(t *testing.T) {
	for _, reason := range []wire.Reason{wire.ErrShutdown, wire.ErrKicked} {
		g := perfect(t, server.Config{ByteRate: 2000})
		first, c := g.Join(), joinWithPawn(g)
		told, replies := listen(c.Client), keepReplies(g.Server)
		asked := askOn(t, c.Client, c.Player().Pawn(), note{})
		g.Settle()
		require.NoError(t, server.Call(c.ServerPlayer, tell, note{Number: 0}))
		stepWith(g, c, simnet.Verdict{Drop: true})
		require.NoError(t, server.Multicast(g.Server, shout, g.Spawn(place{}), note{Number: 1, Data: make([]byte, 10_000)}))
		(*replies)[0].Send(note{}, nil)
		want := upTo(2)
		if reason == wire.ErrKicked {
			c.ServerPlayer.Kick("bye")
		} else {
			want = upTo(3)
			g.Server.OnLeave(func(l *server.Leave) {
				if l.Player == first.ServerPlayer {
					require.NoError(t, server.Call(c.ServerPlayer, tell, note{Number: 2}))
				}
			})
		}
		dropNext(c, simnet.Down, 3)
		require.NoError(t, g.Server.Close())
		require.ErrorIs(t, c.Receive(g.Net.Advance(time.Second)), reason)
		require.Equal(t, want, told.numbers)
		require.Equal(t, []error{nil}, asked.errs)
	}
}

// CONN-12
func TestClientCloseSendsItsCalls(t *testing.T) {
	for size, lost := range map[int]int{0: 2, 10_000: 5, 65_000: 0} {
		g := perfect(t, server.Config{})
		c, asked, left := g.Await(g.Dial(client.Config{ByteRate: 2000})), listenOnServer(g.Server), leaves(g.Server)
		require.NoError(t, client.Call(c.Client, ask, note{Number: 0}))
		dropNext(c, simnet.Up, 1+lost)
		g.Step()
		require.NoError(t, client.Call(c.Client, buy, note{Number: 1, Data: make([]byte, size)}))
		require.NoError(t, c.Close())
		g.Run(time.Second)
		require.Equal(t, upTo(2), asked.numbers, "%d bytes", size)
		require.Len(t, *left, 1)
		require.ErrorIs(t, (*left)[0], wire.ErrLeft)
	}
}

// CONN-12: jitter puts the packets of a Close in any order.
func TestAReasonDoesNotCutOffTheCallsThatItOvertakes(t *testing.T) {
	for seed := range uint64(40) {
		g := simtest.New(t, schema, simtest.Config{Seed: seed, Conditions: simnet.Conditions{Latency: 60 * time.Millisecond, Jitter: 60 * time.Millisecond}})
		leaver, stayer := g.Join(), g.Join()
		asked, told, left := listenOnServer(g.Server), listen(stayer.Client), leaves(g.Server)
		require.NoError(t, client.Call(leaver.Client, ask, note{}))
		require.NoError(t, leaver.Close())
		g.Run(time.Second)
		require.Len(t, asked.numbers, 1, "seed %d", seed)
		require.Len(t, *left, 1)
		require.ErrorIs(t, (*left)[0], wire.ErrLeft)

		require.NoError(t, server.Call(stayer.ServerPlayer, tell, note{}))
		require.NoError(t, g.Server.Close())
		g.Paused = true
		g.Run(time.Second)
		require.Len(t, told.numbers, 1, "seed %d", seed)
		require.ErrorIs(t, stayer.Err, wire.ErrShutdown)
	}
}

// CONN-9: a client that waits for its disconnection may then close, on any link.
func TestDisconnectingEndsOnceTheCallsHaveArrived(t *testing.T) {
	roughFewer(t, func(t *testing.T, g *simtest.Game) {
		c, asked := g.Join(), listenOnServer(g.Server)
		require.False(t, c.Disconnecting())
		for n := range int32(10) {
			require.NoError(t, client.Call(c.Client, ask, note{Number: n, Data: make([]byte, 20_000)}))
		}
		c.Disconnect()
		g.Until(func() bool { return !c.Disconnecting() })
		cut(c)
		require.NoError(t, c.Close())
		g.Run(3 * time.Second)
		require.Equal(t, upTo(10), asked.numbers)
	})
}
