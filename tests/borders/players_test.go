package borders_test

import (
	"bytes"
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

// shore is a server that players cross to and from. Its drummer moves on by 1 in each Send, and bangs.
type shore struct {
	*simtest.Game
	name    string
	drummer wire.NetID
	login   *server.Login
	// borders and inboxes are by the neighbour's name.
	borders map[string]*server.Border
	inboxes map[string]*line
	// inGap, unless it is nil, runs just after the server has let a client go.
	inGap func()
}

func newShores(t *testing.T, seed uint64, names ...string) (shores []*shore) {
	g := simtest.New(t, schema, simtest.Config{Seed: seed})
	for i, name := range names {
		s := &shore{Game: g.AddServer(name, config), name: name, borders: map[string]*server.Border{}, inboxes: map[string]*line{}}
		require.NoError(t, s.Server.SetIDSpace(uint32(1+i)))
		require.NoError(t, s.Server.SetRegion(server.RegionConfig{Region: quarters[i]}))
		s.drum(t, quarters[i])
		s.Server.OnPreLogin(func(l *server.Login) {
			s.login = l
			if len(l.Ticket) == 0 {
				l.Accept(nil)
			}
		})
		s.Server.OnLogin(func(p *server.Player) error {
			p.SetViewPoint(0, 0)
			return s.Server.SetID(p.Controller(), 9<<32|1)
		})
		shores = append(shores, s)
	}
	for _, s := range shores {
		for i, other := range shores {
			if other != s {
				s.open(t, other, quarters[i])
			}
		}
	}
	g.Steps(5)
	return shores
}

func (s *shore) drum(t *testing.T, region server.Region) {
	drummer := s.Spawn(Position{X: (region.MinX + region.MaxX) / 100, Y: (region.MinY + region.MaxY) / 100}, Plan{}, Hinge{})
	s.drummer = s.Server.ID(drummer)
	s.Server.BeforeSend(func() {
		beat := get[Hinge](s.Game, s.drummer)
		beat.Angle++
		require.NoError(t, server.Multicast(s.Server, bang, drummer, Bang{Serial: beat.Angle}))
	})
}

func (s *shore) open(t *testing.T, to *shore, region server.Region) {
	out := new(line)
	to.inboxes[s.name] = out
	var err error
	s.borders[to.name], err = s.Server.OpenBorder(server.BorderConfig{Name: to.name, Region: region, Send: func(data []byte) {
		out.queue = append(out.queue, message{s.Net.Now().Add(out.delay), bytes.Clone(data)})
	}})
	require.NoError(t, err)
	s.Server.BeforeReceive(func() {
		in := s.inboxes[to.name]
		for len(in.queue) > 0 && !in.queue[0].due.After(s.Net.Now()) {
			require.NoError(t, s.borders[to.name].Receive(in.queue[0].data))
			in.queue = in.queue[1:]
		}
	})
}

func (s *shore) join() *simtest.Client {
	return s.Await(s.DialAs(1, client.Config{}))
}

// cross hands a client over as package cluster does. For some ticks it is on neither server.
func (s *shore) cross(t *testing.T, c *simtest.Client, to *shore, gap int) {
	to.login = nil
	require.NoError(t, c.ServerPlayer.Handoff(to.name, []byte("ticket")))
	s.Until(func() bool { return to.login != nil })
	var last wire.Tick
	var shown []server.Shown
	stop := s.Server.AfterSend(func() {
		last = s.Server.Tick() - 1
		shown = []server.Shown{{Border: s.name, Tick: last}}
		for name, b := range s.borders {
			if name == to.name {
				name = ""
			}
			shown = append(shown, server.Shown{Border: name, Tick: b.Tick()})
		}
		c.ServerPlayer.CompleteHandoff()
	})
	s.Until(func() bool { return last != 0 })
	stop()
	if s.inGap != nil {
		s.inGap()
	}
	s.Steps(gap)
	to.login.Cross(last, shown...)
	to.login.Accept(nil)
	to.Await(c)
}

// CROSS-3, CROSS-5: whichever links between three servers are the slow ones, a crossing client is sent no state that is older
// than one it has had, and each server's reliable multicasts once and in order.
func TestACrossingWaitsForTheGhosts(t *testing.T) {
	for seed := range uint64(5) {
		shores := newShores(t, seed, "a", "b", "c")
		from, random := shores[0], shores[0].Random
		c := from.join()
		beats := map[wire.NetID]int32{}
		client.HandleMulticast(c.Client, bang, func(r client.Request, b Bang) {
			id := c.ID(r.Target)
			require.True(t, beats[id] == 0 || b.Serial == beats[id]+1, "beat %d after %d", b.Serial, beats[id])
			beats[id] = b.Serial
		})
		client.OnChange(c.Client, func(change client.Change[Hinge]) { require.Greater(t, change.New.Angle, change.Old.Angle) })
		c.OnDespawn(func(client.Despawn) { t.Error("an entity went") })

		for range 30 {
			for _, s := range shores {
				for _, other := range shores {
					if other != s {
						s.inboxes[other.name].delay = time.Duration(random.IntN(2)*random.IntN(400)) * time.Millisecond
					}
				}
			}
			from.Steps(1 + random.IntN(15))
			if to := shores[random.IntN(3)]; to != from {
				from.cross(t, c, to, random.IntN(8))
				from = to
			}
		}
		require.Len(t, beats, 3)
	}
}

// CROSS-5: a client gets the last multicast of an actor that ends while it is on neither server, and none that was kept from it.
func TestMulticastsInTheGap(t *testing.T) {
	shores := newShores(t, 1, "a", "b")
	from, to := shores[0], shores[1]
	bombs := []ecs.Entity{from.Spawn(Position{X: -5, Y: 5}), to.Spawn(Position{X: 5, Y: 5})}
	fuse := to.Spawn(rep.Actor{Parent: bombs[1], Attached: true})
	ours, theirs, mine := to.Spawn(Position{X: 5, Y: 5}), to.Spawn(Position{X: 5, Y: 5}), to.Spawn(rep.Actor{Hidden: true}, Position{X: 5, Y: 5})
	require.NoError(t, to.Server.SetRule(ours, 7, repgraph.Deny))
	require.NoError(t, to.Server.SetRule(theirs, 7, repgraph.Restrict))
	spy := to.Spawn(rep.Actor{Hidden: true}, Position{X: 5, Y: 5})
	c := from.join()
	from.Steps(10)
	var heard []int32
	client.HandleMulticast(c.Client, bang, func(_ client.Request, b Bang) {
		if b.Serial < 0 {
			heard = append(heard, b.Serial)
		}
	})
	from.inGap = func() {
		for i, e := range []ecs.Entity{fuse, ours, theirs, mine} {
			require.NoError(t, server.Multicast(to.Server, bang, e, Bang{Serial: int32(-4 - i)}))
			to.World.RemoveEntity(e)
		}
		for i, s := range shores {
			require.NoError(t, server.Multicast(s.Server, bang, bombs[i], Bang{Serial: int32(-1 - i)}))
			s.World.RemoveEntity(bombs[i])
		}
		require.NoError(t, server.Multicast(to.Server, bang, spy, Bang{Serial: -3}))
		to.Step()
		ecs.NewMap[rep.Actor](to.World).Get(spy).Hidden = false
	}
	from.cross(t, c, to, 5)
	to.Steps(10)
	require.ElementsMatch(t, []int32{-1, -2, -4, -5}, heard)
	require.True(t, c.Has(spy))
	require.Len(t, ecs.Entities(c.World(), ecs.ComponentID[Position](c.World())), 3)
}

// CROSS-3: a neighbour that has fallen silent holds a crossing up for a second at most.
func TestACrossingDoesNotWaitForEver(t *testing.T) {
	shores := newShores(t, 1, "a", "b", "c")
	c := shores[0].join()
	shores[1].inboxes["c"].delay = time.Hour
	began := shores[0].Net.Now()
	shores[0].cross(t, c, shores[1], 0)
	require.InDelta(t, 1.25, shores[0].Net.Now().Sub(began).Seconds(), 0.25)
}

// CROSS-8: a server that starts late, drops ticks or stalls keeps its neighbour's tick. One that makes up for a stall by
// itself skips nothing, and neither ever makes the other skip.
func TestNeighboursKeepInStep(t *testing.T) {
	shores := newShores(t, 1, "steady", "unsteady")
	steady, unsteady := shores[0], shores[1]
	steady.Server.SkipTo(1 << 30)
	skipped := func(s *shore) int64 { return int64(s.Server.Tick()) - int64(get[Hinge](s.Game, s.drummer).Angle) }
	before := skipped(steady)
	requireInStep := func(within float64) {
		t.Helper()
		require.InDelta(t, uint64(steady.Server.Tick()), uint64(unsteady.Server.Tick()), within)
		require.Equal(t, before, skipped(steady))
	}
	interval := steady.Server.TickInterval()
	steady.Steps(6)
	requireInStep(1)

	for _, slow := range []time.Duration{interval * 3 / 2, 2 * time.Second} {
		unsteady.Interval = slow
		steady.Run(4 * time.Second)
		if slow < time.Second {
			requireInStep(4)
		}
		unsteady.Interval = interval
		steady.Steps(6)
		requireInStep(2)
	}

	skippedBefore := skipped(unsteady)
	unsteady.Interval = 8 * interval
	steady.Until(func() bool { return steady.Server.Tick() >= unsteady.Server.Tick()+7 })
	unsteady.Interval = time.Millisecond
	steady.Until(func() bool { return unsteady.Server.Tick()+1 >= steady.Server.Tick() })
	unsteady.Interval = interval
	steady.Steps(6)
	requireInStep(1)
	require.Equal(t, skippedBefore, skipped(unsteady))
}

// GHOST-5: a client that crosses to a server whose border is new gets the multicasts from before that, even if their target has
// changed servers or ended since.
func TestMulticastsFromBeforeABorder(t *testing.T) {
	shores := newShores(t, 1, "a", "b", "c")
	from, to, third := shores[0], shores[1], shores[2]
	bells := []ecs.Entity{third.Spawn(Position{X: -5, Y: -5}), third.Spawn(Position{X: -5, Y: -5}), third.Spawn(Position{X: -5, Y: -5})}
	c := from.join()
	from.Steps(10)
	var heard []int32
	client.HandleMulticast(c.Client, bang, func(_ client.Request, b Bang) {
		if b.Serial < 0 {
			heard = append(heard, b.Serial)
		}
	})
	from.inGap = func() {
		for i, bell := range bells {
			require.NoError(t, server.Multicast(third.Server, bang, bell, Bang{Serial: int32(-1 - i)}))
		}
		third.World.RemoveEntity(bells[2])
		id := third.Server.ID(bells[1])
		stop := third.Server.AfterSend(func() {
			third.inboxes[to.name].queue, to.inboxes[third.name].queue = nil, nil
			third.Server.Demote(bells[1:2], third.borders[from.name])
			from.Server.Promote(id, third.Server.Epoch())
			to.borders[third.name].Close()
			to.open(t, third, quarters[2])
		})
		third.Step()
		stop()
	}
	from.cross(t, c, to, 10)
	to.Steps(10)
	require.Equal(t, []int32{-1, -2, -3}, heard)
}
