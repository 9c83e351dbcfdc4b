package players_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/systems/client"
	"github.com/cellcast/cellcast/systems/server"
	"github.com/cellcast/cellcast/systems/simtest"
	"github.com/cellcast/cellcast/wire"
	"github.com/cellcast/cellcast/wire/simnet"
)

// mishaps are the ways in which a connection stops working while its session may go on.
var mishaps = map[string]func(*simnet.Dialer){"new address": (*simnet.Dialer).ChangeAddress, "broken": (*simnet.Dialer).Break}

func eachMishap(t *testing.T, test func(t *testing.T, mishap func(*simnet.Dialer))) {
	for name, mishap := range mishaps {
		t.Run(name, func(t *testing.T) { test(t, mishap) })
	}
}

// interruptions records the hooks of both ends, and fails the test if one runs that only a new session should cause.
type interruptions struct{ atServer, atClient []string }

func watchInterruptions(t *testing.T, s *server.Server, c *client.Client) *interruptions {
	i := new(interruptions)
	s.OnInterrupt(func(*server.Player) { i.atServer = append(i.atServer, "away") })
	s.OnResume(func(*server.Player) { i.atServer = append(i.atServer, "back") })
	c.OnInterrupt(func(client.Interruption) { i.atClient = append(i.atClient, "away") })
	c.OnResume(func(client.Interruption) { i.atClient = append(i.atClient, "back") })
	removers := []func(){
		s.OnPreLogin(func(*server.Login) { t.Error("a login hook ran") }),
		s.OnLeave(func(l *server.Leave) { t.Error("the player left:", l.Err) }),
		c.OnSpawn(func(client.Spawn) { t.Error("a spawn hook ran") }),
		c.OnDespawn(func(client.Despawn) { t.Error("a despawn hook ran") }),
		c.OnServerChange(func(client.ServerChange) { t.Error("the server changed") }),
	}
	t.Cleanup(func() {
		for _, remove := range removers {
			remove()
		}
	})
	return i
}

// resume lets a mishap happen, and steps until the session has moved and both ends know.
func resume(g *simtest.Game, c *simtest.Client, mishap func(*simnet.Dialer)) {
	before := g.Server.Stats().Resumes
	mishap(c.Link)
	g.Until(func() bool {
		require.NoError(g.TB, c.Err)
		return g.Server.Stats().Resumes > before && !c.Interrupted()
	})
}

// RESUME-1, RESUME-3: an idle player is back within 2 s, and each end hears of it once for each of its players.
func TestResumingIsQuickAndHeard(t *testing.T) {
	eachMishap(t, func(t *testing.T, mishap func(*simnet.Dialer)) {
		for idle := 0; idle < 30; idle += 3 {
			g := simtest.New(t, schema, simtest.Config{Conditions: simnet.Conditions{Latency: 20 * time.Millisecond}})
			c := joinWithPawn(g)
			addPlayer(g, c, client.Login{})
			g.Settle()
			g.Steps(idle)
			heard := watchInterruptions(t, g.Server, c.Client)
			require.Less(t, elapsed(g, func() { resume(g, c, mishap) }), 2*time.Second)
			g.Run(5 * time.Second)
			require.Equal(t, []string{"away", "away", "back", "back"}, heard.atServer)
			require.Equal(t, []string{"away", "back"}, heard.atClient)
			require.Equal(t, 1, g.Server.Stats().Connections)
			require.Zero(t, g.Server.Stats().BadPackets+c.Stats().BadPackets)
		}
	})
}

// RESUME-1, RESUME-2: reliable calls run once and in order, however often the connection fails under them.
func TestCallsRunOnceAcrossResumes(t *testing.T) {
	eachMishap(t, func(t *testing.T, mishap func(*simnet.Dialer)) {
		rough(t, func(t *testing.T, g *simtest.Game) {
			c, made := joinWithPawn(g), 0
			asked, told := listenOnServer(g.Server), listen(c.Client)
			watchInterruptions(t, g.Server, c.Client)
			stop := g.Server.BeforeSend(func() {
				require.NoError(t, client.Call(c.Client, ask, note{Number: int32(made)}))
				require.NoError(t, server.Call(c.ServerPlayer, tell, note{Number: int32(made)}))
				made++
				set(g.World, c.ServerPlayer.Pawn(), score{Points: int32(made)})
			})
			for range 4 {
				g.Steps(g.Random.IntN(10))
				resume(g, c, mishap)
			}
			stop()
			g.Settle()
			g.Until(asked.has(made))
			require.Equal(t, upTo(made), asked.numbers)
			require.Equal(t, upTo(made), told.numbers)
			require.Equal(t, &score{Points: int32(made)}, simtest.Seen[score](c, c.ServerPlayer.Pawn()))
		})
	})
}

// RESUME-1: the server's packets still arrive, as by a NAT's old mapping, and the client's do not.
func TestResumingWhenOnlyOneDirectionFails(t *testing.T) {
	g := perfect(t, server.Config{})
	c := joinWithPawn(g)
	g.Server.BeforeSend(func() { get[score](g.World, c.ServerPlayer.Pawn()).Points++ })
	deafen := func(link *simnet.Dialer) {
		link.Intercept(func(p simnet.Packet) simnet.Verdict {
			return simnet.Verdict{Drop: p.Direction == simnet.Up && g.Server.Stats().Connections == 1 && g.Server.Stats().Resumes == 0}
		})
	}
	require.Less(t, elapsed(g, func() { resume(g, c, deafen) }), 2*time.Second)
}

// RESUME-3: an outage that ends by itself needs no new connection, even if none can be had.
func TestTheOldConnectionComesBack(t *testing.T) {
	g := perfect(t, server.Config{})
	c := g.Await(g.DialAs(1, client.Config{}))
	g.Settle()
	heard := watchInterruptions(t, g.Server, c.Client)
	c.Link.SetUser(2, nil)
	mend(c, simnet.Conditions{Loss: 1})
	g.Run(6 * time.Second)
	require.True(t, c.Interrupted())
	require.True(t, c.ServerPlayer.Interrupted())
	mend(c, simnet.Conditions{})
	g.Run(time.Second)
	require.Equal(t, &interruptions{[]string{"away", "back"}, []string{"away", "back"}}, heard)
	require.Zero(t, g.Server.Stats().Resumes)
}

// RESUME-2: what is sent for an absence follows what changed, and not the size of the view.
func TestResumingSendsOnlyWhatChanged(t *testing.T) {
	eachMishap(t, func(t *testing.T, mishap func(*simnet.Dialer)) {
		g := perfect(t, server.Config{})
		c := joinWithPawn(g)
		var actors []ecs.Entity
		for i := range 5000 {
			actors = append(actors, g.Spawn(place{X: float64(i % 70), Y: float64(i / 70)}, score{}))
		}
		g.Settle()
		watchInterruptions(t, g.Server, c.Client)
		atCut := g.Server.Stats().BytesSent
		cut(c)
		mishap(c.Link)
		for n := range 50 {
			set(g.World, actors[100*n], score{Points: int32(1000 + n)})
			g.Run(200 * time.Millisecond)
		}
		atReturn := g.Server.Stats().BytesSent
		require.Less(t, elapsed(g, func() { resume(g, c, func(*simnet.Dialer) { mend(c, simnet.Conditions{}) }) }), 2*time.Second)
		g.Settle()
		for _, e := range actors {
			require.Equal(t, get[score](g.World, e), simtest.Seen[score](c, e))
		}
		t.Logf("%d bytes while away, and %d afterwards", atReturn-atCut, g.Server.Stats().BytesSent-atReturn)
		require.Less(t, g.Server.Stats().BytesSent-atCut, uint64(5000))
	})
}

// RESUME-4: the server's ResumeTimeout holds at both ends, and a long absence from a busy world takes no more memory.
func TestALongWait(t *testing.T) {
	g := perfect(t, server.Config{ResumeTimeout: 5 * time.Minute, TickRate: 10})
	c, left := joinWithPawn(g), leaves(g.Server)
	told, accepted := listen(c.Client), 0
	passer := g.Spawn(place{})
	stop := g.Server.BeforeSend(func() {
		g.World.RemoveEntity(passer)
		passer = g.Spawn(place{}, score{})
		if err := server.Call(c.ServerPlayer, tell, note{Number: int32(accepted), Data: make([]byte, 2000)}); err == nil {
			accepted++
		} else {
			require.ErrorIs(t, err, wire.ErrOverflow)
		}
	})
	cut(c)
	c.Link.Break()
	g.Run(time.Minute)
	before := liveHeap()
	g.Run(230 * time.Second)
	// Each link's record of its packets grows to 1,024 entries.
	require.Less(t, liveHeap()-before, 96<<10)
	stop()
	resume(g, c, func(*simnet.Dialer) { mend(c, simnet.Conditions{}) })
	g.Settle()
	require.Equal(t, upTo(accepted), told.numbers)
	require.Equal(t, 3, entityCount(c.World()))

	cut(c)
	c.Link.Break()
	g.Run(298 * time.Second)
	require.NoError(t, c.Err)
	require.Empty(t, *left)
	g.Run(3 * time.Second)
	require.ErrorIs(t, c.Err, wire.ErrTransport)
	require.Len(t, *left, 1)
	require.ErrorIs(t, (*left)[0], wire.ErrTransport)
	require.Zero(t, g.Server.Stats().Connections)
}

// RESUME-4: a client that comes back too late is told so, and does not wait out its own timeout.
func TestResumingTooLate(t *testing.T) {
	g := perfect(t, server.Config{ResumeTimeout: 3 * time.Second})
	c := g.Join()
	cut(c)
	c.Link.Break()
	g.Run(4 * time.Second)
	require.False(t, c.ServerPlayer.InPlay())
	mend(c, simnet.Conditions{})
	require.Less(t, elapsed(g, func() { require.ErrorIs(t, awaitClose(g, c), wire.ErrTransport) }), time.Second)
}

// RESUME-6: a player that is kicked while it is away leaves at once, and its client still gets the calls and the reason.
func TestKickingAnInterruptedPlayer(t *testing.T) {
	g := perfect(t, server.Config{})
	c, left := g.Join(), leaves(g.Server)
	told := listen(c.Client)
	g.Server.OnResume(func(*server.Player) { t.Error("a kicked player resumed") })
	g.Server.OnInterrupt(func(p *server.Player) {
		require.NoError(t, server.Call(p, tell, note{}))
		p.Kick("no waiting here")
	})
	cut(c)
	c.Link.Break()
	g.Steps(3)
	require.Len(t, *left, 1)
	g.Run(3 * time.Second)
	mend(c, simnet.Conditions{})
	require.ErrorIs(t, awaitClose(g, c), wire.ErrKicked)
	require.Len(t, told.numbers, 1)
}

// RESUME-6: a player that leaves after a resume, or in the middle of one, is logged out without the wait.
func TestLeavingAroundAResume(t *testing.T) {
	eachMishap(t, func(t *testing.T, mishap func(*simnet.Dialer)) {
		for frames := range 60 {
			g := simtest.New(t, schema, simtest.Config{Conditions: simnet.Conditions{Latency: 30 * time.Millisecond}})
			c, left, asked := g.Join(), leaves(g.Server), listenOnServer(g.Server)
			mishap(c.Link)
			g.Steps(frames)
			require.NoError(t, client.Call(c.Client, ask, note{}))
			c.Disconnect()
			require.True(t, g.Within(3*time.Second, func() bool { return len(*left) > 0 }), "after %d frames", frames)
			require.ErrorIs(t, (*left)[0], wire.ErrLeft)
			require.Len(t, asked.numbers, 1)
		}
	})
}

// RESUME-7: a resume needs no free place, for the server or for the user.
func TestResumingOnAFullServer(t *testing.T) {
	g := perfect(t, server.Config{MaxPlayers: 1, MaxPlayersPerUser: 1})
	c := g.Await(g.DialAs(7, client.Config{}))
	for range 20 {
		resume(g, c, (*simnet.Dialer).ChangeAddress)
	}
	require.Equal(t, "simnet:1/20", c.ServerPlayer.Peer().Address)
	require.ErrorIs(t, awaitClose(g, g.DialAs(8, client.Config{})), wire.ErrFull)
}

// roamer dials one of two listeners.
type roamer struct {
	*simnet.Dialer
	listener string
}

func (r *roamer) Dial(string) wire.Transport { return r.Dialer.Dial(r.listener) }

// RESUME-1: a session may go on by another of the server's transports, and then outlives the first.
func TestResumingByAnotherTransport(t *testing.T) {
	link := &roamer{listener: "first"}
	g := simtest.New(t, schema, simtest.Config{NewClient: func(_ wire.Dialer, config client.Config) (*client.Client, error) {
		return client.New(ecs.NewWorld(), schema, link, config)
	}})
	link.Dialer = g.Net.Dialer("")
	first := g.Net.Listen("first")
	g.Server.AddTransport(first)
	c := joinWithPawn(g)
	link.listener = simtest.ServerName
	resume(g, c, func(*simnet.Dialer) { link.Break() })
	require.NoError(t, first.Close())
	require.Error(t, g.Server.Receive(g.Net.Now()))
	set(g.World, c.ServerPlayer.Pawn(), score{Points: 3})
	g.Settle()
	require.Equal(t, &score{Points: 3}, simtest.Seen[score](c, c.ServerPlayer.Pawn()))
}

// RESUME-7: a session resumes at any moment of a seamless travel.
func TestResumingInATravel(t *testing.T) {
	eachMishap(t, func(t *testing.T, mishap func(*simnet.Dialer)) {
		rough(t, func(t *testing.T, g *simtest.Game) {
			givePawns(g)
			c := g.Join()
			require.NoError(t, g.Server.Travel("cave"))
			g.Steps(g.Random.IntN(8))
			resume(g, c, mishap)
			g.Until(func() bool { return c.Map() == "cave" && !c.ServerPlayer.Loading() && c.Has(c.ServerPlayer.Pawn()) })
		})
	})
}

// RESUME-7: a change of address at any moment of a handoff leaves the player in play, and it can resume there again.
func TestResumingInAHandoff(t *testing.T) {
	for frames := range 12 {
		g := simtest.New(t, schema, simtest.Config{Conditions: simnet.Conditions{Latency: 30 * time.Millisecond}})
		h := startHandoff(t, g)
		pawn, told := h.Player().Pawn(), listen(h.Client.Client)
		h.OnServerChange(func(change client.ServerChange) { require.Equal(t, client.ServerChange{Handoff: true}, change) })
		h.login.Accept(nil)
		g.Steps(frames)
		h.Link.ChangeAddress()
		g.Run(4 * time.Second)
		require.False(t, h.ServerPlayer.InPlay())
		h.Link.ChangeAddress()
		require.NoError(t, client.Call(h.Client.Client, ask, note{Number: 1}))
		g.Run(3 * time.Second)
		require.NoError(t, h.Err)
		require.False(t, h.Interrupted())
		require.Equal(t, pawn, h.Player().Pawn())
		require.Equal(t, upTo(2), told.numbers)
	}
}

// robbery is a player who has resumed once, and whose next request has been overheard but has not arrived.
type robbery struct {
	*simtest.Game
	victim       *simtest.Client
	used, unused []byte
}

const victimsID = 7

func newRobbery(tb testing.TB, config server.Config) *robbery {
	r := &robbery{Game: simtest.New(tb, schema, simtest.Config{Server: config})}
	r.victim = r.Await(r.DialAs(victimsID, client.Config{}))
	defer r.victim.Link.Intercept(func(p simnet.Packet) simnet.Verdict {
		const requestByte = 12
		isRequest := p.Direction == simnet.Up && p.Data[0] == requestByte
		if isRequest && r.Server.Stats().Resumes == 0 {
			r.used = slices.Clone(p.Data)
		} else if isRequest {
			r.unused = slices.Clone(p.Data)
		}
		return simnet.Verdict{Drop: r.unused != nil}
	})()
	resume(r.Game, r.victim, (*simnet.Dialer).Break)
	r.victim.Link.Break()
	r.Until(func() bool { return r.unused != nil })
	r.victim.Paused = true
	return r
}

// try sends a datagram on a new connection of a user's, and requires that the victim's session is as it was.
func (r *robbery) try(user uint64, datagram []byte) {
	thief := r.Net.Dialer(simtest.ServerName)
	thief.SetUser(user, nil)
	transport := thief.Dial("")
	r.Step()
	thief.Inject(simnet.Up, datagram)
	r.Step()
	require.NoError(r.TB, transport.Close())
	require.EqualValues(r.TB, 1, r.Server.Stats().Resumes)
	require.True(r.TB, r.victim.ServerPlayer.Interrupted())
}

func (r *robbery) requireVictimResumes() {
	resume(r.Game, r.victim, func(*simnet.Dialer) { r.victim.Paused = false })
	require.False(r.TB, r.victim.ServerPlayer.Interrupted())
}

// RESUME-5: a request that is replayed, altered, or sent by another user changes nothing.
func TestNobodyElseCanResume(t *testing.T) {
	r := newRobbery(t, server.Config{})
	r.try(victimsID, r.used)
	r.try(victimsID+1, r.unused)
	r.try(0, r.unused)
	for i := 1; i < len(r.unused); i++ {
		altered := slices.Clone(r.unused)
		altered[i] ^= 0x40
		r.try(victimsID, altered)
	}
	require.EqualValues(t, 2+len(r.unused), r.Server.Stats().RefusedResumes)

	// A connection that has a session of its own cannot take another, whoever its user is.
	twin := r.Await(r.DialAs(victimsID, client.Config{}))
	twin.Link.Inject(simnet.Up, r.unused)
	r.Step()
	require.EqualValues(t, 1, r.Server.Stats().BadPackets)
	r.requireVictimResumes()
	require.NoError(t, twin.Err)
}

// RESUME-5: no datagram but the genuine request moves a session, and none keeps its client from resuming.
func FuzzResume(f *testing.F) {
	// Most of an execution is waiting for the client to resume, which takes fewer ticks at a low rate.
	config := server.Config{TickRate: 4}
	seed := newRobbery(f, config)
	f.Add(seed.used, []byte{16, 1})
	f.Add(seed.unused[:20], []byte{16, 2})
	f.Add([]byte{4, 0, 0}, []byte{8, 1, 0})
	f.Fuzz(func(t *testing.T, request, answer []byte) {
		r := newRobbery(t, config)
		if !slices.Equal(request, r.unused) {
			r.try(victimsID, request)
		}
		r.requireVictimResumes()
		// Of a server's packets, only those of type 0 must leave a session in play whatever they hold.
		if len(answer) > 0 && answer[0]&3 == 0 {
			r.victim.Link.Inject(simnet.Down, answer)
			r.victim.Link.Inject(simnet.Up, answer)
			r.Steps(3)
			require.NoError(t, r.victim.Err)
			require.False(t, r.victim.Interrupted())
		}
	})
}
