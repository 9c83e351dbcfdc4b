package players_test

import (
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/repgraph"
	"github.com/cellcast/cellcast/systems/client"
	"github.com/cellcast/cellcast/systems/server"
	"github.com/cellcast/cellcast/systems/simtest"
	"github.com/cellcast/cellcast/wire"
)

const errNoIron = rep.Refusal("not enough iron")

var (
	craft  = rep.NewRequestRPC[note, note]("craft")
	haggle = rep.NewRequestRPC[note, aim]("haggle", rep.RateLimit(10, 5), rep.Timeout(2*time.Second))
)

// outcome is all that the caller of one request has heard.
type outcome struct {
	answers []note
	errs    []error
}

func askOn(t *testing.T, c *client.Client, target ecs.Entity, n note) *outcome {
	o := new(outcome)
	require.NoError(t, client.AskOn(c, craft, target, n, func(answer note, err error) {
		o.answers, o.errs = append(o.answers, answer), append(o.errs, err)
	}))
	return o
}

// await returns the error that the caller hears, and checks that it hears no more.
func (o *outcome) await(t *testing.T, g *simtest.Game) error {
	g.Until(func() bool { return len(o.errs) > 0 })
	g.Run(time.Second)
	require.Len(t, o.errs, 1)
	return o.errs[0]
}

// keepReplies has a server keep the reply to each craft.
func keepReplies(s *server.Server) *[]server.Reply[note] {
	var kept []server.Reply[note]
	server.AnswerLater(s, craft, func(_ server.Request, _ note, reply server.Reply[note]) { kept = append(kept, reply) })
	return &kept
}

// REQ-2: an answer about a subobject whose actor has been destroyed sends no state of that actor, which would be partial.
func TestAnAnswerSendsNothingOfADestroyedActor(t *testing.T) {
	g := perfect(t, server.Config{})
	c, replies := joinWithPawn(g), keepReplies(g.Server)
	bag := g.Spawn(rep.Actor{Owner: c.ServerPlayer.Pawn()}, score{})
	pocket := g.Spawn(rep.Subobject{Of: bag}, score{})
	g.Settle()
	asked := askOn(t, c.Client, c.Of(pocket), note{})
	g.Until(func() bool { return len(*replies) == 1 })
	client.OnChange(c.Client, func(client.Change[score]) { t.Error("the pocket changed without the bag") })

	scores := ecs.NewMap[score](g.World)
	scores.Get(bag).Points, scores.Get(pocket).Points = -1, 1
	g.World.RemoveEntity(bag)
	(*replies)[0].Send(note{}, nil)
	require.NoError(t, asked.await(t, g))
}

// SUB-5, ORD-4: the last state of a destroyed actor has the unlisted subobjects that each client had, and no others.
func TestALastCallFindsTheUnlistedSubobjects(t *testing.T) {
	g := perfect(t, server.Config{})
	c := joinWithPawn(g)
	bag := g.Spawn(score{})
	shown, hidden := g.Spawn(rep.Subobject{Of: bag, Unlisted: true}, score{}), g.Spawn(rep.Subobject{Of: bag, Unlisted: true}, score{})
	g.Server.OnSubobjects(func(list *server.SubobjectList) { list.Add(shown) })
	g.Settle()
	shownID, hiddenID, hasRun := g.Server.ID(shown), g.Server.ID(hidden), false
	client.HandleMulticast(c.Client, shout, func(client.Request, note) {
		hasRun = true
		require.NotZero(t, c.Entity(shownID))
		require.Zero(t, c.Entity(hiddenID))
	})

	require.NoError(t, server.Multicast(g.Server, shout, bag, note{}))
	g.World.RemoveEntity(bag)
	g.Settle()
	require.True(t, hasRun)
	require.Zero(t, c.Entity(shownID))
}

// REQ-1, REQ-2: whatever the handler did to the player's own actors, to those named and by destroying is there first.
func TestAnAnswerFollowsItsState(t *testing.T) {
	const slow = 1
	config := func() server.Config {
		return server.Config{Classes: map[repgraph.ClassID]repgraph.Class{slow: {UpdateRate: 0.5}}}
	}
	roughWith(t, config, func(t *testing.T, g *simtest.Game) {
		c := joinWithPawn(g)
		bag := g.Spawn(rep.Actor{Owner: c.ServerPlayer.Pawn(), Class: slow}, score{})
		anvil := g.Spawn(rep.Actor{Class: slow}, place{}, score{})
		var ores, copies []ecs.Entity
		for range 20 {
			ores = append(ores, g.Spawn(place{}))
		}
		g.Settle()
		for _, ore := range ores {
			copies = append(copies, c.Of(ore))
		}
		server.Answer(g.Server, craft, func(_ server.Request, n note) (note, error) {
			get[score](g.World, bag).Points++
			get[score](g.World, n.About).Points++
			g.World.RemoveEntity(ores[n.Number])
			return note{Number: n.Number, About: g.Spawn(place{}, score{Bonus: n.Number})}, nil
		})
		var answered []int32
		for n := range int32(len(ores)) {
			require.NoError(t, client.Ask(c.Client, craft, note{Number: n, About: c.Of(anvil)}, func(made note, err error) {
				require.NoError(t, err)
				require.Equal(t, n, get[score](c.World(), made.About).Bonus)
				require.Greater(t, simtest.Seen[score](c, bag).Points, n)
				require.Greater(t, simtest.Seen[score](c, anvil).Points, n)
				require.False(t, ecs.Alive(c.World(), copies[n]))
				answered = append(answered, made.Number)
			}))
			g.Steps(2)
		}
		g.Until(func() bool { return len(answered) == len(ores) })
		require.IsIncreasing(t, answered)
	})
}

// REQ-1: of the goroutines that race to answer, one does, and a travel in between changes nothing.
func TestAnAnswerMayComeLaterFromAnyGoroutine(t *testing.T) {
	rough(t, func(t *testing.T, g *simtest.Game) {
		c, kept := g.Join(), keepReplies(g.Server)
		first, second := askOn(t, c.Client, c.Player().Controller(), note{}), askOn(t, c.Client, c.Player().Controller(), note{})
		g.Until(func() bool { return len(*kept) == 2 })
		require.NoError(t, g.Server.Travel("next"))
		winners := make(chan int32, 4)
		var racers sync.WaitGroup
		for n := range int32(cap(winners)) {
			racers.Go(func() {
				if (*kept)[1].Send(note{Number: n}, nil) {
					winners <- n
				}
			})
		}
		g.Step()
		racers.Wait()
		require.NoError(t, second.await(t, g))
		require.Len(t, winners, 1)
		require.Equal(t, <-winners, second.answers[0].Number)
		require.Empty(t, first.errs)
		require.True(t, (*kept)[0].Send(note{}, errNoIron))
		require.Equal(t, errNoIron, first.await(t, g))
	})
}

// REQ-3, REQ-4
func TestTheCallerAlwaysHears(t *testing.T) {
	type scene struct {
		*simtest.Game
		c    *simtest.Client
		tool ecs.Entity
	}
	answer := func(made note, err error) func(scene) {
		return func(s scene) {
			server.Answer(s.Server, craft, func(server.Request, note) (note, error) { return made, err })
		}
	}
	keepAnd := func(do func(scene)) func(scene) {
		return func(s scene) {
			server.AnswerLater(s.Server, craft, func(server.Request, note, server.Reply[note]) { do(s) })
		}
	}
	for name, test := range map[string]struct {
		prepare func(scene)
		want    error
		faults  int
	}{
		"a wrapped refusal": {answer(note{}, fmt.Errorf("secret: %w", errNoIron)), errNoIron, 0},
		"a long refusal":    {answer(note{}, rep.Refusal(strings.Repeat("é", 600))), rep.Refusal(strings.Repeat("é", 500)), 0},
		"another error":     {answer(note{}, errors.New("secret")), rep.ErrFailed, 1},
		"too large":         {answer(note{Data: make([]byte, 65536)}, nil), rep.ErrFailed, 1},
		"no handler":        {func(scene) {}, rep.ErrFailed, 0},
		"a lost target":     {func(s scene) { s.World.RemoveEntity(s.tool) }, rep.ErrNotOwned, 0},
		"a new owner":       {func(s scene) { actorOf(s.Game, s.tool).Owner = ecs.Entity{} }, rep.ErrNotOwned, 0},
		"a validator": {func(s scene) {
			server.ValidateRequest(s.Server, craft, func(server.Request, note) bool { return false })
		}, wire.ErrInvalidCall, 0},
		"no answer":     {keepAnd(func(scene) {}), wire.ErrTimeout, 0},
		"a cut link":    {func(s scene) { cut(s.c) }, wire.ErrTimeout, 0},
		"a kick":        {keepAnd(func(s scene) { s.c.ServerPlayer.Kick("") }), wire.ErrKicked, 0},
		"a hard travel": {keepAnd(func(s scene) { require.NoError(t, s.Server.HardTravel("next")) }), wire.ErrTravel, 0},
		"a disconnect":  {keepAnd(func(s scene) { s.c.Disconnect() }), wire.ErrLeft, 0},
		"a close":       {keepAnd(func(s scene) { require.NoError(t, s.c.Close()) }), wire.ErrLeft, 0},
		"a refusal, then a kick": {func(s scene) {
			server.Answer(s.Server, craft, func(r server.Request, _ note) (note, error) { r.Player.Kick(""); return note{}, errNoIron })
		}, errNoIron, 0},
	} {
		t.Run(name, func(t *testing.T) {
			g := simtest.New(t, schema, simtest.Config{Conditions: simtest.Rough})
			c := g.Join()
			tool := g.Spawn(rep.Actor{Owner: c.ServerPlayer.Controller()})
			g.Settle()
			o := askOn(t, c.Client, c.Of(tool), note{})
			test.prepare(scene{g, c, tool})
			err := o.await(t, g)
			require.ErrorIs(t, err, test.want)
			require.NotContains(t, err.Error(), "secret")
			require.Len(t, g.Faults(), test.faults)
		})
	}
}

// REQ-3
func TestAHandlerThatPanicsFailsItsRequest(t *testing.T) {
	g := perfect(t, server.Config{Logger: slog.New(slog.DiscardHandler)})
	c := g.Join()
	server.Answer(g.Server, craft, func(server.Request, note) (note, error) { panic("no forge") })
	o := askOn(t, c.Client, c.Player().Controller(), note{})
	require.PanicsWithValue(t, "no forge", func() { g.Steps(5) })
	require.ErrorIs(t, o.await(t, g), rep.ErrFailed)
}

// REQ-3: a request has its own timeout, after which its reply does nothing, and is held to its rate limit.
func TestARequestsOptions(t *testing.T) {
	g := perfect(t, server.Config{})
	c := g.Join()
	var reply server.Reply[aim]
	server.AnswerLater(g.Server, haggle, func(_ server.Request, _ note, r server.Reply[aim]) { reply = r })
	var errs []error
	ask := func() {
		require.NoError(t, client.Ask(c.Client, haggle, note{}, func(_ aim, err error) { errs = append(errs, err) }))
	}
	ask()
	took := elapsed(g, func() { g.Until(func() bool { return len(errs) == 1 }) })
	require.InDelta(t, 2, took.Seconds(), 0.1)
	g.Run(time.Second)
	require.False(t, reply.Send(aim{}, nil))
	for range 10 {
		ask()
	}
	require.ErrorIs(t, awaitClose(g, c), wire.ErrRateLimit)
	require.Len(t, errs, 11)
	require.ErrorIs(t, errs[0], wire.ErrTimeout)
	require.ErrorIs(t, errs[10], wire.ErrRateLimit)

	require.Panics(t, func() { rep.NewRequestRPC[note, note]("lossy", rep.Unreliable()) })
	require.Panics(t, func() { rep.NewServerRPC[note]("timed", rep.Timeout(time.Second)) })
	require.Panics(t, func() { server.AnswerLater(g.Server, haggle, func(server.Request, note, server.Reply[aim]) {}) })
}

// REQ-5: the server keeps to its limit by itself, as it must for a client whose own requests have timed out sooner.
func TestPendingRequestsAreBounded(t *testing.T) {
	g := perfect(t, server.Config{})
	c, kept := g.Join(), keepReplies(g.Server)
	var last *outcome
	for range 256 {
		last = askOn(t, c.Client, c.Player().Controller(), note{})
	}
	require.ErrorIs(t, client.Ask(c.Client, craft, note{}, func(note, error) { t.Error("it was sent") }), wire.ErrOverflow)
	c.Drift = 0.5
	require.ErrorIs(t, last.await(t, g), wire.ErrTimeout)
	require.ErrorIs(t, askOn(t, c.Client, c.Player().Controller(), note{}).await(t, g), wire.ErrOverflow)
	require.Len(t, *kept, 256)
}

// REQ-5: a full backlog turns a request away before its handler, and never an answer after it.
func TestAFullBacklogLosesNoAnswer(t *testing.T) {
	g := perfect(t, server.Config{MaxBacklog: 150_000})
	c, handled := g.Join(), 0
	server.Answer(g.Server, craft, func(server.Request, note) (note, error) {
		handled++
		return note{Data: make([]byte, 60_000)}, nil
	})
	var outcomes []*outcome
	for range 5 {
		outcomes = append(outcomes, askOn(t, c.Client, c.Player().Controller(), note{}))
	}
	for _, o := range outcomes[:3] {
		require.NoError(t, o.await(t, g))
	}
	for _, o := range outcomes[3:] {
		require.ErrorIs(t, o.await(t, g), wire.ErrOverflow)
	}
	require.Equal(t, 3, handled)
}

// REQ-6
func TestRequestsAcrossAHandoff(t *testing.T) {
	rough(t, func(t *testing.T, g *simtest.Game) {
		h, kept := startHandoff(t, g), keepReplies(g.Server)
		tool := g.Spawn(rep.Actor{Owner: h.ServerPlayer.Controller()})
		server.Answer(h.east, craft, func(r server.Request, _ note) (note, error) { return note{2, r.Target, nil}, nil })
		c, pawn := h.Client.Client, h.Player().Pawn()
		answered, abandoned := askOn(t, c, pawn, note{}), askOn(t, c, pawn, note{})
		g.Until(func() bool { return len(*kept) == 2 && h.Has(tool) })
		unread, leftBehind := askOn(t, c, pawn, note{}), askOn(t, c, h.Of(tool), note{})
		(*kept)[0].Send(note{Number: 1}, nil)
		h.ServerPlayer.CompleteHandoff()
		h.login.Accept(nil)

		require.NoError(t, errors.Join(answered.await(t, g), unread.await(t, g)))
		require.EqualValues(t, 1, answered.answers[0].Number)
		require.Equal(t, pawn, unread.answers[0].About)
		require.ErrorIs(t, abandoned.await(t, g), wire.ErrHandoff)
		require.ErrorIs(t, leftBehind.await(t, g), rep.ErrNoTarget)
		require.False(t, (*kept)[1].Send(note{}, nil))
	})
}

// REQ-6: a client that keeps asking neither loses an answer nor holds the handoff up.
func TestAHandoffWaitsForOpenRequests(t *testing.T) {
	for _, isAcceptedFirst := range []bool{false, true} {
		rough(t, func(t *testing.T, g *simtest.Game) {
			h, kept := startHandoff(t, g), keepReplies(g.Server)
			server.Answer(h.east, craft, func(server.Request, note) (note, error) { return note{Number: 2}, nil })
			c, pawn := h.Client.Client, h.Player().Pawn()
			open := askOn(t, c, pawn, note{})
			g.Until(func() bool { return len(*kept) == 1 })
			if isAcceptedFirst {
				h.login.Accept(nil)
				g.Run(1500 * time.Millisecond)
			} else {
				require.False(t, h.ServerPlayer.FinishRequests())
			}
			next := askOn(t, c, pawn, note{})
			g.Run(time.Second)
			require.True(t, (*kept)[0].Send(note{Number: 1}, nil))
			if !isAcceptedFirst {
				g.Step()
				require.True(t, h.ServerPlayer.FinishRequests())
				h.ServerPlayer.CompleteHandoff()
				h.login.Accept(nil)
			}
			require.NoError(t, errors.Join(open.await(t, g), next.await(t, g)))
			require.Equal(t, []int32{1, 2}, []int32{open.answers[0].Number, next.answers[0].Number})
		})
	}
}

// REQ-6
func TestAHandoffsWaitForRequestsIsBounded(t *testing.T) {
	g := perfect(t, server.Config{})
	h, kept := startHandoff(t, g), keepReplies(g.Server)
	askOn(t, h.Client.Client, h.Player().Pawn(), note{})
	g.Until(func() bool { return len(*kept) == 1 })
	require.False(t, h.ServerPlayer.FinishRequests())
	askOn(t, h.Client.Client, h.Player().Pawn(), note{})
	require.InDelta(t, 3, elapsed(g, func() { g.Until(h.ServerPlayer.FinishRequests) }).Seconds(), 0.1)
	g.Run(time.Second)
	require.Len(t, *kept, 1, "the later request is still left for the next server")
}
