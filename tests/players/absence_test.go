package players_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/systems/client"
	"github.com/cellcast/cellcast/systems/server"
	"github.com/cellcast/cellcast/systems/simtest"
	"github.com/cellcast/cellcast/wire"
	"github.com/cellcast/cellcast/wire/simnet"
)

// eachEnding runs a test for each way in which a game ends a session. The test calls end, and at last requireTold.
func eachEnding(t *testing.T, test func(g *simtest.Game, c *simtest.Client, end, requireTold func())) {
	for name, ending := range map[string]struct {
		end  func(*simtest.Game, *server.Player)
		want error
	}{
		"kick":        {func(_ *simtest.Game, p *server.Player) { p.Kick("bye") }, wire.ErrKicked},
		"drain":       {func(g *simtest.Game, _ *server.Player) { g.Server.Drain(server.DrainConfig{}) }, wire.ErrShutdown},
		"redirect":    {func(g *simtest.Game, p *server.Player) { require.NoError(g.TB, p.Redirect("other")) }, nil},
		"hard travel": {func(g *simtest.Game, _ *server.Player) { require.NoError(g.TB, g.Server.HardTravel("cave")) }, nil},
	} {
		t.Run(name, func(t *testing.T) {
			g := perfect(t, server.Config{ResumeTimeout: time.Minute})
			g.AddServer("other", server.Config{Map: "cave"})
			c := g.Join()
			test(g, c, func() { ending.end(g, c.ServerPlayer) }, func() {
				g.Run(3 * time.Second)
				require.ErrorIs(t, c.Err, ending.want)
				require.Equal(t, ending.want == nil, c.Map() == "cave")
				require.Equal(t, g.Server.Stats().Players, g.Server.Stats().Connections)
			})
		})
	}
}

// RESUME-6, OPS-2: a connection that breaks as its session is ended loses neither the calls nor the reason.
func TestResumingAfterAnEnding(t *testing.T) {
	for frames := range 4 {
		for calls := range 2 {
			eachEnding(t, func(g *simtest.Game, c *simtest.Client, end, requireTold func()) {
				told := listen(c.Client)
				cut(c)
				for range calls {
					require.NoError(g.TB, server.Call(c.ServerPlayer, tell, note{}))
				}
				end()
				g.Steps(frames)
				c.Link.Break()
				mend(c, simnet.Conditions{})
				requireTold()
				require.Len(g.TB, told.numbers, calls)
			})
		}
	}
}

// RESUME-6: the reason waits 15 s from the ending, with no call before it, and however long the client had been away.
func TestAReasonWaitsOutAnOutage(t *testing.T) {
	eachMishap(t, func(t *testing.T, mishap func(*simnet.Dialer)) {
		eachEnding(t, func(g *simtest.Game, c *simtest.Client, end, requireTold func()) {
			cut(c)
			mishap(c.Link)
			g.Run(20 * time.Second)
			end()
			g.Run(13 * time.Second)
			mend(c, simnet.Conditions{})
			requireTold()
		})
	})
}

// RESUME-6: the wait for a kicked client that is gone ends, and little is sent during it.
func TestTheWaitAfterAKickIsBounded(t *testing.T) {
	g := perfect(t, server.Config{ResumeTimeout: time.Hour})
	c := g.Join()
	cut(c)
	c.ServerPlayer.Kick(strings.Repeat("x", 900))
	g.Run(3 * time.Second)
	sent := g.Server.Stats().BytesSent
	g.Run(15 * time.Second)
	require.Equal(t, sent, g.Server.Stats().BytesSent)
	require.Zero(t, g.Server.Stats().Connections)
}

// RESUME-4: a client that is refused does not wait out ResumeTimeout, even if it never saw its old connection end.
func TestARefusedResumeEndsTheWait(t *testing.T) {
	g := perfect(t, server.Config{ResumeTimeout: time.Hour})
	c := g.Join()
	cut(c)
	c.ServerPlayer.Kick("bye")
	g.Run(20 * time.Second)
	mend(c, simnet.Conditions{})
	require.Less(t, elapsed(g, func() { require.ErrorIs(t, awaitClose(g, c), wire.ErrTimeout) }), 5*time.Second)
}

// RESUME-3: refusals do not end a session whose old connection comes back within the client's own Timeout.
func TestRefusedResumesSpareAnOpenConnection(t *testing.T) {
	g := perfect(t, server.Config{ResumeTimeout: time.Hour})
	c := g.Await(g.DialAs(1, client.Config{}))
	c.Link.SetUser(2, nil)
	stop := c.Link.Intercept(func(p simnet.Packet) simnet.Verdict {
		// Requests and their answers are packets of type 0.
		return simnet.Verdict{Drop: p.Data[0]&3 != 0}
	})
	g.Run(12 * time.Second)
	require.Greater(t, g.Server.Stats().RefusedResumes, uint64(5))
	stop()
	g.Run(2 * time.Second)
	require.NoError(t, c.Err)
	require.False(t, c.Interrupted())
}

// RESUME-7: a seamless travel does not shorten the wait for a player who is away, whichever began first.
func TestATravelWaitsForAnAbsentPlayer(t *testing.T) {
	for _, before := range []time.Duration{0, 10 * time.Second} {
		g := perfect(t, server.Config{ResumeTimeout: 2 * time.Minute, TickRate: 10})
		c := g.Join()
		cut(c)
		g.Run(before)
		require.NoError(t, g.Server.Travel("cave"))
		g.Run(100 * time.Second)
		mend(c, simnet.Conditions{})
		g.Run(5 * time.Second)
		require.Equal(t, "cave", c.Map())
		require.True(t, c.ServerPlayer.InPlay())
		require.False(t, c.ServerPlayer.Loading())
	}
}

// TRAVEL-5: a client cannot load a map before it has heard of it, behind the calls that a narrow link is still bringing.
func TestATravelWaitsForEarlierCalls(t *testing.T) {
	g := perfect(t, server.Config{ByteRate: 1000, TickRate: 10})
	c := g.Join()
	told := listen(c.Client)
	for n := range int32(40) {
		require.NoError(t, server.Call(c.ServerPlayer, tell, note{Number: n, Data: make([]byte, 2000)}))
	}
	require.NoError(t, g.Server.Travel("cave"))
	g.Run(100 * time.Second)
	require.NoError(t, c.Err)
	require.Equal(t, upTo(40), told.numbers)
	require.Equal(t, "cave", c.Map())
}

// RESUME-1: a long round trip before an outage does not have the client wait out its timeout on one dial that hangs.
func TestAHungDialAfterLagIsMadeAgain(t *testing.T) {
	for wait := 500 * time.Millisecond; wait < 4*time.Second; wait += 500 * time.Millisecond {
		g := simtest.New(t, schema, simtest.Config{Conditions: simnet.Conditions{Latency: 900 * time.Millisecond}})
		c := g.Join()
		g.Run(10 * time.Second)
		c.Link.ChangeAddress()
		g.Until(c.Interrupted)
		g.Run(wait)
		c.Link.ChangeAddress()
		mend(c, simnet.Conditions{})
		g.Run(15 * time.Second)
		require.NoError(t, c.Err, "a second change after %v", wait)
		require.False(t, c.Interrupted())
	}
}

// RESUME-1: attempts that connect and get no answer do not make the client so patient that it waits out its timeout.
func TestAnUnansweredAttemptIsSoonMadeAgain(t *testing.T) {
	for wait := 6 * time.Second; wait <= 10*time.Second; wait += 500 * time.Millisecond {
		g := simtest.New(t, schema, simtest.Config{})
		c := g.Join()
		g.Run(time.Second)
		c.Link.SetConditions(simnet.Conditions{Loss: 1}, simnet.Conditions{})
		g.Run(wait)
		c.Link.ChangeAddress()
		mend(c, simnet.Conditions{})
		g.Run(15 * time.Second)
		require.NoError(t, c.Err, "a change after %v", wait)
		require.False(t, c.Interrupted())
	}
}

// RESUME-2: calls that kept to their rate limit through a long absence run at once after it.
func TestRateLimitedCallsAfterALongWait(t *testing.T) {
	limited := rep.NewServerRPC[note]("limited", rep.RateLimit(5, 20))
	g := simtest.New(t, rep.NewSchema("game", limited), simtest.Config{Server: server.Config{ResumeTimeout: 2 * time.Minute, TickRate: 10}})
	c, ran := g.Join(), 0
	server.Handle(g.Server, limited, func(server.Request, note) { ran++ })
	cut(c)
	for range 300 {
		require.NoError(t, client.Call(c.Client, limited, note{}))
		g.Steps(3)
	}
	mend(c, simnet.Conditions{})
	g.Run(4 * time.Second)
	require.Equal(t, 300, ran)
}
