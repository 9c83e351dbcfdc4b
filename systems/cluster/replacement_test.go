package cluster_test

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/systems/client"
	"github.com/cellcast/cellcast/systems/cluster"
	"github.com/cellcast/cellcast/systems/server"
	"github.com/cellcast/cellcast/wire"
)

// successorOf returns the setup of a process that replaces a zone, and that clients dial by another name.
func successorOf(s setup, dialTarget string) setup {
	s.Replace, s.DialTarget = true, dialTarget
	return s
}

func (w *world) startSuccessor(name string, s setup) *zone {
	z, err := w.try(name, s)
	require.NoError(w.tb, err)
	return z
}

// replacements lists the results of the attempts to replace a zone, as they come.
func replacements(z *zone) *[]error {
	results := new([]error)
	z.OnReplace(func(r cluster.Replacement) { *results = append(*results, r.Err) })
	return results
}

// ACROSS-5, ACROSS-6: a zone is replaced twice, with or without saving its actors. Its players loot a chest and make calls
// all along. Nobody leaves, each call runs once, and the gold adds up.
func TestReplacementKeepsPlayersAndActors(t *testing.T) {
	t.Parallel()
	for _, saves := range []bool{false, true} {
		t.Run(fmt.Sprint("SaveActors=", saves), func(t *testing.T) {
			t.Parallel()
			w, s := newWorld(t, 1), townSetup()
			s.SaveActors = saves
			old := w.start("a", s)
			var pawns []ecs.Entity
			for user := range uint64(3) {
				b := w.join(user+1, old)
				b.OnLeave(func(l client.Leave) { t.Error("a player was logged out:", l.Err) })
				pawns = append(pawns, b.Player().Pawn())
			}
			ecs.NewWith(old.world, rep.Actor{}, Position{X: 7}, Coins{5})
			made, looted := int64(0), int64(0)
			loot := func(z *zone) {
				server.Handle(z.server, poke, func(r server.Request, _ struct{}) {
					z.loot(r.Player.Peer().UserID, 1)
					looted++
				})
			}
			loot(old)
			for _, dialTarget := range []string{"second", "third"} {
				results, next := replacements(old), w.startSuccessor("a", successorOf(s, dialTarget))
				assert.False(t, next.Leased())
				// What a game makes at start-up gives way to the former process's actors.
				ecs.NewWith(next.world, rep.Actor{}, Position{X: 7}, Coins{5})
				loot(next)
				w.until("the zone has been replaced", func() bool {
					if old.server.Tick()%8 == 0 {
						require.NoError(t, client.Call(w.bots[made%3].Client, poke, struct{}{}))
						made++
					}
					return old.server.Drained()
				})
				assert.Equal(t, []error{nil}, *results)
				require.Len(t, old.departures, 3)
				assert.NoError(t, old.departures[0].Err)
				w.close(old)
				old = next
			}
			w.until("every call has run", func() bool { return looted >= made })
			assert.Equal(t, chestCoins-made, *old.chest())
			assert.EqualValues(t, chestCoins+5, old.gold())
			for i, b := range w.bots {
				assert.Equal(t, pawns[i], b.Player().Pawn())
				assert.True(t, old.arrivals[i].Handoff)
			}
			w.until("only a zone that saves its actors has them stored", func() bool { return len(w.keys("world.a")) > 0 == saves })
		})
	}
}

// ACROSS-5: the door sends a client that is being handed over to the new process, and any other to the running one.
func TestDoorKnowsTheSuccessor(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1)
	old := w.start("a", setup{Config: cluster.Config{PublicAddresses: []string{"old:1"}}})
	w.join(1, old).isPaused.Store(true)
	w.startSuccessor("a", successorOf(setup{Config: cluster.Config{PublicAddresses: []string{"new:1"}}}, "new"))
	route := func(asked string) (address string) {
		w.await(func(ctx context.Context) {
			if info, err := w.door.Route(ctx, 1, asked); assert.NoError(t, err) {
				address = info.PublicAddresses[0]
			}
		})
		return address
	}
	w.until("the door names the new process", func() bool { return route("a") == "new:1" })
	assert.Equal(t, "old:1", route(""))
}

// ACROSS-7: Join refuses a process that could not take the players, and with no zone running it is an ordinary one.
func TestUnfitSuccessorsAreRefused(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1)
	old := w.start("a", successorOf(setup{}, "a"))
	require.True(t, old.Leased())
	w.join(1, old)
	w.join(2, old).isPaused.Store(true)

	_, err := w.try("a", successorOf(setup{schema: rep.NewSchema("other/1", items)}, "other"))
	require.ErrorIs(t, err, wire.ErrSchema)
	_, err = w.try("a", successorOf(setup{Config: cluster.Config{Capacity: 1}}, "small"))
	require.ErrorIs(t, err, wire.ErrFull)
	w.start("b", setup{})
	first := w.startSuccessor("a", successorOf(setup{}, "first"))
	w.until("a client has reached the successor", func() bool { return first.server.Stats().Connections > 0 })
	_, err = w.try("a", successorOf(setup{}, "second"))
	require.ErrorIs(t, err, cluster.ErrBusy)
	require.ErrorIs(t, old.Handoff(old.Player(1), "b"), cluster.ErrBusy)
}

// ACROSS-7: a client that cannot reach the new process fails the attempt, which changes nothing. Only from the third on is one
// in ten left behind, and that one is saved.
func TestAClientThatIsRefusedDelaysAReplacement(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1)
	old := w.start("a", setup{Config: cluster.Config{Timeout: 400 * time.Millisecond}})
	for user := range uint64(10) {
		w.join(user+1, old)
	}
	*old.coins(1) = 7
	results, next := replacements(old), w.startSuccessor("a", successorOf(setup{}, "new"))
	remove := next.server.OnPreLogin(func(l *server.Login) {
		if l.Peer.UserID == 1 {
			l.Refuse("not this one")
		} else {
			l.Accept(nil)
		}
	})
	w.until("two attempts have failed", func() bool { return len(*results) >= 2 })
	require.ErrorIs(t, (*results)[1], wire.ErrTimeout)
	require.Equal(t, 10, old.server.Stats().Players)

	w.until("the others are with the new process", func() bool { return next.server.Stats().Players == 9 })
	remove()
	w.dial(1, "new", client.Config{})
	w.until("the last has logged in again", func() bool { return next.Player(1) != nil })
	assert.EqualValues(t, 7, *next.coins(1))
}

// ACROSS-8: whenever the new process dies, the old one runs the zone again, and the gold adds up. Its players
// come back by themselves.
func TestASuccessorThatDiesLosesNothing(t *testing.T) {
	t.Parallel()
	for _, step := range []string{"holder.a.replace", "store.zone.a", "store.world.a", "store.player.2"} {
		t.Run(step, func(t *testing.T) {
			t.Parallel()
			w, s := newWorld(t, 1), townSetup()
			s.Timeout = 3 * time.Second
			old := w.startTown("a", s).zone
			for user := range uint64(2) {
				w.join(user+1, old)
				old.loot(user+1, 10)
			}
			var dying atomic.Pointer[zone]
			var isDead atomic.Bool
			w.tap = func(_, subject string, _ []byte, written bool) {
				if z := dying.Load(); z != nil && strings.HasSuffix(subject, step) {
					// It stops ticking first, or a quick answer would let it take the players over.
					z.isPaused.Store(true)
					if written {
						z.line.sever()
						isDead.Store(true)
					}
				}
			}
			// With a quarter of its lease gone, it would let in the players whose records it has, and they would die with it.
			s.Lease = 4 * time.Second
			results, next := replacements(old), w.startSuccessor("a", successorOf(s, "new"))
			dying.Store(next)
			w.until("the new process has died", isDead.Load)
			w.crash(next)
			w.until("the attempt has failed", func() bool { return len(*results) > 0 })
			require.Error(t, (*results)[0])
			w.until("the players are back", func() bool { return old.Player(1) != nil && old.Player(2) != nil })
			assert.EqualValues(t, [3]int64{10, 10, chestCoins}, [3]int64{*old.coins(1), *old.coins(2), old.gold()})
			assert.False(t, old.server.Draining())
		})
	}
}

// ACROSS-8: a build that cannot load the zone's actors gives the zone back.
func TestASuccessorThatCannotLoadGivesTheZoneBack(t *testing.T) {
	t.Parallel()
	type numbered struct{ Value int64 }
	type worded struct{ Value string }
	w := newWorld(t, 1)
	old := w.start("a", setup{Config: cluster.Config{Carry: []cluster.Carried{carried[0], cluster.Carry[numbered]("label")}}})
	w.join(1, old)
	ecs.NewWith(old.world, rep.Actor{}, Coins{5}, numbered{7})
	results := replacements(old)
	next := w.startSuccessor("a", successorOf(setup{Config: cluster.Config{Carry: []cluster.Carried{carried[0], cluster.Carry[worded]("label")}}}, "new"))
	w.until("the old process has the zone again", func() bool {
		require.NoError(t, w.bots[0].err)
		return len(*results) > 0 && old.Player(1) != nil
	})
	require.Error(t, (*results)[0])
	assert.True(t, next.server.Draining())
	assert.NotEmpty(t, next.failures)
	assert.EqualValues(t, 5, old.gold())
}

// ACROSS-8: a process that loses its lease to its successor does not linger.
func TestAProcessThatLosesItsLeaseToItsSuccessorDrains(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1)
	old := w.start("a", setup{})
	results, next := replacements(old), w.startSuccessor("a", successorOf(setup{}, "new"))
	old.isPaused.Store(true)
	w.expire(old)
	w.until("the new process has the lease", next.Leased)
	old.isPaused.Store(false)
	w.until("the old one has drained", old.server.Drained)
	assert.Equal(t, []error{nil}, *results)
}
