package players_test

import (
	"fmt"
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
	"github.com/cellcast/cellcast/wire/simnet"
)

// ORD-3: an arrival writes all values, then notifies, then spawns, and then runs its calls.
func TestOrderOfAnArrival(t *testing.T) {
	rough(t, func(t *testing.T, g *simtest.Game) {
		c := joinWithPawn(g)
		actor := g.Spawn(place{X: 1}, score{Points: 2})
		part := g.Spawn(rep.Subobject{Of: actor}, score{Points: 3})
		require.NoError(t, server.Multicast(g.Server, shout, part, note{}))
		var events []string
		event := func(name string) {
			events = append(events, name)
			require.Equal(t, &place{X: 1}, simtest.Seen[place](c, actor))
			require.Equal(t, &score{Points: 3}, simtest.Seen[score](c, part))
		}
		client.OnChange(c.Client, func(client.Change[score]) { event("notify") })
		c.OnSpawn(func(client.Spawn) { event("spawn") })
		client.HandleMulticast(c.Client, shout, func(client.Request, note) { event("call") })
		g.Settle()
		require.Equal(t, []string{"notify", "notify", "spawn", "spawn", "call"}, events)
	})
}

// ORD-2, ORD-4, RPC-7: a call finds its target with every change up to its tick, and an actor and its subobject are
// from one tick, whether the actor is awake, dormant or slow, and with or without a budget.
func TestCallsNeverOvertakeState(t *testing.T) {
	for name, kind := range map[string]struct {
		actor    rep.Actor
		byteRate int
	}{"awake": {}, "dormant": {actor: rep.Actor{Dormant: true}}, "slow": {actor: rep.Actor{UpdateRate: 1}}, "starved": {byteRate: 3000}} {
		t.Run(name, func(t *testing.T) {
			roughWith(t, func() server.Config { return server.Config{ByteRate: kind.byteRate} }, func(t *testing.T, g *simtest.Game) {
				c := joinWithPawn(g)
				actor := g.Spawn(kind.actor, place{}, score{})
				part := g.Spawn(rep.Subobject{Of: actor}, score{})
				crowd := make([]ecs.Entity, kind.byteRate/30)
				for i := range crowd {
					crowd[i] = g.Spawn(score{})
				}
				check := func(_ client.Request, n note) {
					require.GreaterOrEqual(t, simtest.Seen[score](c, actor).Points, n.Number)
					require.Equal(t, simtest.Seen[score](c, actor), simtest.Seen[score](c, part))
				}
				reliable, unreliable := new(heard), new(heard)
				client.HandleMulticast(c.Client, shout, check)
				client.HandleMulticast(c.Client, shoutOnce, check)
				client.HandleMulticast(c.Client, shout, reliable.onClient)
				client.HandleMulticast(c.Client, shoutOnce, unreliable.onClient)

				var sent []int32
				for tick := range int32(200) {
					// The call comes before the writes of its tick.
					switch target := []ecs.Entity{actor, part}[g.Random.IntN(2)]; g.Random.IntN(5) {
					case 0:
						require.NoError(t, server.Multicast(g.Server, shout, target, note{Number: tick}))
						sent = append(sent, tick)
					case 1:
						require.NoError(t, server.Multicast(g.Server, shoutOnce, target, note{Number: tick}))
					}
					for _, e := range append(crowd, actor, part) {
						get[score](g.World, e).Points = tick
					}
					g.Step()
				}
				g.Settle()
				require.Equal(t, sent, reliable.numbers)
				require.NotEmpty(t, unreliable.numbers)
			})
		})
	}
}

// ORD-5: a reliable call waits for the actors that it names, even at the back of a long queue of arrivals.
func TestCallWaitsForItsArguments(t *testing.T) {
	roughWith(t, func() server.Config { return server.Config{ByteRate: 4000} }, func(t *testing.T, g *simtest.Game) {
		c := joinWithPawn(g)
		for range 500 {
			g.Spawn(place{X: 1}, score{})
		}
		ran := 0
		check := func(_ client.Request, n note) {
			ran++
			require.Equal(t, &score{Points: n.Number}, get[score](c.World(), n.About))
		}
		client.Handle(c.Client, tell, check)
		client.HandleMulticast(c.Client, shout, check)
		client.OnMessage(c.Client, chat, check)
		for number := range int32(12) {
			n := note{Number: number, About: g.Spawn(place{X: 140}, score{Points: number})}
			if number%2 == 1 {
				n.About = g.Spawn(rep.Subobject{Of: c.ServerPlayer.Pawn()}, score{Points: number})
			}
			g.Steps(g.Random.IntN(2))
			switch number % 3 {
			case 0:
				require.NoError(t, server.Call(c.ServerPlayer, tell, n))
			case 1:
				require.NoError(t, server.Multicast(g.Server, shout, c.ServerPlayer.Pawn(), n))
			default:
				require.NoError(t, server.SendMessage(c.ServerPlayer, chat, n))
			}
		}
		g.Until(func() bool { return ran == 12 })
	})
}

// ORD-5: a call does not wait for an actor that will never come.
func TestCallDoesNotWaitForALostArgument(t *testing.T) {
	rough(t, func(t *testing.T, g *simtest.Game) {
		c := joinWithPawn(g)
		var got []ecs.Entity
		client.Handle(c.Client, tell, func(_ client.Request, n note) {
			require.True(t, n.About.IsZero() || ecs.Alive(c.World(), n.About))
			got = append(got, n.About)
		})
		leaving, dying, stillborn := g.Spawn(place{}), g.Spawn(place{}), g.Spawn(place{})
		for _, e := range []ecs.Entity{leaving, dying, stillborn} {
			require.NoError(t, server.Call(c.ServerPlayer, tell, note{About: e}))
		}
		g.World.RemoveEntity(stillborn)
		stepWith(g, c, simnet.Verdict{Drop: true})
		set(g.World, leaving, far)
		g.World.RemoveEntity(dying)
		g.Settle()
		require.Len(t, got, 3)
		require.Zero(t, got[2])
		require.Equal(t, 2, entityCount(c.World()))
	})
}

// life records what a client sees of the objects that have a score.
func life(c *simtest.Client) map[wire.NetID][]string {
	events := map[wire.NetID][]string{}
	record := func(e ecs.Entity, what string) {
		if get[score](c.World(), e) != nil {
			id := get[rep.Proxy](c.World(), e).ID
			events[id] = append(events[id], what)
		}
	}
	c.OnSpawn(func(s client.Spawn) { record(s.Entity, "spawn") })
	c.OnDespawn(func(d client.Despawn) { record(d.Entity, d.Ending.String()) })
	client.HandleMulticast(c.Client, shout, func(r client.Request, _ note) {
		record(r.Target, fmt.Sprint("call at ", get[score](c.World(), r.Target).Points))
	})
	return events
}

// ORD-8, ORD-4, CHAN-3, RPC-7: however a channel closes, its reliable calls run first, on its state, and the removal
// gives the reason. That holds for a target that has been there for long, and for one that has yet to arrive.
func TestCallsRunBeforeTheRemoval(t *testing.T) {
	for name, closing := range map[string]struct {
		onPart bool
		close  func(g *simtest.Game, actor, part ecs.Entity)
		ending rep.Ending
	}{
		"destroyed":       {false, func(g *simtest.Game, actor, _ ecs.Entity) { g.World.RemoveEntity(actor) }, rep.Destroyed},
		"out of range":    {false, func(g *simtest.Game, actor, _ ecs.Entity) { g.Step(); set(g.World, actor, far) }, rep.Irrelevant},
		"torn off":        {false, func(g *simtest.Game, actor, _ ecs.Entity) { require.NoError(g.TB, g.Server.TearOff(actor)) }, rep.TornOff},
		"travel":          {false, func(g *simtest.Game, _, _ ecs.Entity) { require.NoError(g.TB, g.Server.Travel("cave")) }, rep.Travelled},
		"part destroyed":  {true, func(g *simtest.Game, _, part ecs.Entity) { g.World.RemoveEntity(part) }, rep.Destroyed},
		"whole destroyed": {true, func(g *simtest.Game, actor, _ ecs.Entity) { g.World.RemoveEntity(actor) }, rep.Destroyed},
		"part unlisted": {true, func(g *simtest.Game, _, part ecs.Entity) {
			g.Step()
			get[rep.Subobject](g.World, part).Unlisted = true
		}, rep.Destroyed},
	} {
		t.Run(name, func(t *testing.T) {
			rough(t, func(t *testing.T, g *simtest.Game) {
				c := g.Join()
				c.ServerPlayer.SetViewPoint(0, 0)
				events := life(c)
				for _, age := range []int{1, 2, 5, 40} {
					actor := g.Spawn(place{}, score{})
					part := g.Spawn(rep.Subobject{Of: actor}, score{})
					target := map[bool]ecs.Entity{false: actor, true: part}[closing.onPart]
					id := g.Server.ID(target)
					g.Steps(age)
					get[score](g.World, target).Points = 9
					require.NoError(t, server.Multicast(g.Server, shout, target, note{}))
					closing.close(g, actor, part)
					g.Settle()
					require.Equal(t, []string{"spawn", "call at 9", closing.ending.String()}, events[id], "age %d", age)
				}
			})
		})
	}
}

// ORD-4: a target that is destroyed in the tick of its calls is as it was at the last of them.
func TestCallsSeeTheLastStateOfADestroyedTarget(t *testing.T) {
	g := perfect(t, server.Config{})
	events := life(g.Join())
	barrel := g.Spawn(score{})
	id := g.Server.ID(barrel)
	g.Settle()
	get[score](g.World, barrel).Points = 1
	require.NoError(t, server.Multicast(g.Server, shout, barrel, note{}))
	get[score](g.World, barrel).Points = 2
	require.NoError(t, server.Multicast(g.Server, shout, barrel, note{}))
	g.World.RemoveEntity(barrel)
	g.Settle()
	require.Equal(t, []string{"spawn", "call at 2", "call at 2", "destroyed"}, events[id])
}

// ORD-8: an actor that lives within one tick, and has no call, is never sent.
func TestActorOfLessThanATickIsNeverSent(t *testing.T) {
	rough(t, func(t *testing.T, g *simtest.Game) {
		defer g.Faults() // each subobject loses its actor
		c := g.Join()
		events := life(c)
		for range 20 {
			spark := g.Spawn(rep.Actor{Owner: c.ServerPlayer.Controller()}, score{})
			require.NotZero(t, g.Server.ID(g.Spawn(rep.Subobject{Of: spark}, score{})))
			g.World.RemoveEntity(spark)
			g.Step()
		}
		g.Settle()
		require.Empty(t, events)
	})
}

// CHAN-3, Short life: whatever befalls the packets that create and remove a bullet, a client gets both events or
// neither, and both if a reliable call was made on it.
func TestShortLife(t *testing.T) {
	fates := []simnet.Verdict{{}, {Drop: true}, {Delay: 50 * time.Millisecond}, {Delay: time.Second}, {Delay: 90 * time.Millisecond, Duplicates: 2}}
	check := func(t *testing.T, g *simtest.Game, fates []simnet.Verdict) {
		c := g.Join()
		events, called := life(c), map[wire.NetID]bool{}
		for _, creation := range fates {
			for _, removal := range fates {
				for variant := range 6 {
					bullet := g.Spawn(score{})
					called[g.Server.ID(bullet)] = variant >= 3
					if variant >= 3 {
						require.NoError(t, server.Multicast(g.Server, shout, bullet, note{}))
					}
					stepWith(g, c, creation)
					g.Steps(variant % 3)
					g.World.RemoveEntity(bullet)
					stepWith(g, c, removal)
				}
			}
		}
		g.Settle()
		require.Equal(t, 1, entityCount(c.World()))
		for id, hadCall := range called {
			if hadCall {
				require.Equal(t, []string{"spawn", "call at 0", "destroyed"}, events[id])
			} else if events[id] != nil {
				require.Equal(t, []string{"spawn", "destroyed"}, events[id])
			}
		}
	}
	check(t, perfect(t, server.Config{}), fates)
	rough(t, func(t *testing.T, g *simtest.Game) { check(t, g, fates) })
}

// CHAN-3, ORD-7: neither state nor a multicast from an earlier opening touches the actor when it is back.
func TestLateMulticastOfAnEarlierOpeningIsIgnored(t *testing.T) {
	g := perfect(t, server.Config{})
	c := joinWithPawn(g)
	chest, told := g.Spawn(place{}, score{}), listen(c.Client)
	g.Settle()
	get[score](g.World, chest).Points = 1
	require.NoError(t, server.Multicast(g.Server, shoutOnce, chest, note{}))
	stepWith(g, c, simnet.Verdict{Delay: time.Second})
	set(g.World, chest, far)
	set(g.World, chest, score{Points: 2})
	g.Until(func() bool { return !c.Has(chest) })
	set(g.World, chest, place{})
	g.Settle()
	require.Equal(t, &score{Points: 2}, simtest.Seen[score](c, chest))
	require.Empty(t, told.numbers)
}

// CHAN-1, CHAN-3, ORD-4, ORD-8, RPC-7, RPC-8: while actors and subobjects come, go, sleep and change hands at random, a
// client runs exactly the reliable multicasts that were made while it was sent their targets.
func TestRandomLivesLoseNoCall(t *testing.T) {
	rough(t, func(t *testing.T, g *simtest.Game) {
		defer g.Faults() // some subobjects lose their actors
		c := joinWithPawn(g)
		ran := new(heard)
		check := func(r client.Request, n note) {
			require.GreaterOrEqual(t, get[score](c.World(), r.Target).Points, n.Number)
		}
		client.HandleMulticast(c.Client, shout, ran.onClient)
		client.HandleMulticast(c.Client, shout, check)
		client.HandleMulticast(c.Client, shoutOnce, check)
		type pair struct{ actor, part ecs.Entity }
		newPair := func() pair {
			actor := g.Spawn(place{}, score{})
			return pair{actor, g.Spawn(rep.Subobject{Of: actor}, score{})}
		}
		pairs := []pair{newPair(), newPair(), newPair()}
		var want []int32
		for number := range int32(600) {
			switch p := &pairs[g.Random.IntN(len(pairs))]; g.Random.IntN(12) {
			case 0:
				g.World.RemoveEntity(p.actor)
				*p = newPair()
			case 1:
				g.World.RemoveEntity(p.part)
				p.part = g.Spawn(rep.Subobject{Of: p.actor}, score{})
			case 2, 3:
				set(g.World, p.actor, []place{{}, far}[g.Random.IntN(2)])
			case 4:
				actorOf(g, p.actor).Dormant = g.Random.IntN(2) == 0
			case 5:
				actorOf(g, p.actor).Owner = []ecs.Entity{{}, c.ServerPlayer.Pawn()}[g.Random.IntN(2)]
			case 6:
				rule := []repgraph.Rule{repgraph.NoRule, repgraph.Deny}[g.Random.IntN(2)]
				require.NoError(t, g.Server.SetRule(p.actor, c.ServerPlayer.Group(), rule))
			}
			p := pairs[g.Random.IntN(len(pairs))]
			target, call := []ecs.Entity{p.actor, p.part}[g.Random.IntN(2)], []rep.Multicast[note]{shout, shoutOnce}[number%2]
			get[score](g.World, target).Points = number
			require.NoError(t, server.Multicast(g.Server, call, target, note{Number: number}))
			g.Step()
			require.NoError(t, c.Err)
			for e := range c.ServerPlayer.Actors {
				if e == p.actor && call == shout {
					want = append(want, number)
				}
			}
		}
		g.Settle()
		require.Equal(t, want, ran.numbers)
	})
}

// ORD-8, RPC-8: an actor that only a node lists, and that no node can list once it is destroyed, still gets its last call.
func TestLastCallOnAnActorThatANodeLists(t *testing.T) {
	rough(t, func(t *testing.T, g *simtest.Game) {
		events, beacon := life(g.Join()), g.Spawn(far, score{})
		id := g.Server.ID(beacon)
		g.Server.AddNode(func(gather *server.Gather) { gather.List(beacon) })
		g.Settle()
		get[score](g.World, beacon).Points = 9
		require.NoError(t, server.Multicast(g.Server, shout, beacon, note{}))
		g.World.RemoveEntity(beacon)
		g.Settle()
		require.Equal(t, []string{"spawn", "call at 9", "destroyed"}, events[id])
	})
}
