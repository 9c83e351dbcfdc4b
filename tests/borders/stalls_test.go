package borders_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/repgraph"
	"github.com/cellcast/cellcast/systems/client"
	"github.com/cellcast/cellcast/systems/server"
	"github.com/cellcast/cellcast/systems/simtest"
)

// GHOST-5: an actor that comes and goes while the link has no room is sent for its multicasts, with its state and its parent.
func TestActorsOfAStallGetTheirMulticasts(t *testing.T) {
	w, west, east, c := halves(t)
	client.HandleMulticast(c.Client.Client, bang, func(r client.Request, b Bang) {
		assert.Equal(t, b.Serial, ecs.NewMap[Hinge](c.World()).Get(r.Target).Angle)
	})
	old := west.Spawn(Position{-5, 500}, Hinge{})
	w.Steps(3)
	east.lines[west].loss = 1
	w.Run(timeout / 3)
	rocket, cart := west.Spawn(Position{-5, 500}, Hinge{}), west.Spawn(Position{-5, 500})
	hat := west.Spawn(Hinge{}, rep.Actor{Parent: cart, Attached: true})
	bystander := west.spawn(Position{-5, 500})
	for i, e := range []ecs.Entity{old, rocket, hat} {
		ecs.NewMap[Hinge](west.World).Get(e).Angle = int32(1 + i)
		require.NoError(t, server.Multicast(west.Server, bang, e, Bang{Serial: int32(1 + i)}))
		w.Steps(2)
		west.World.RemoveEntity(e)
	}
	west.World.RemoveEntity(cart)
	w.Steps(3)
	assert.False(t, east.hasGhost(bystander))
	east.lines[west].loss = 0
	w.Steps(8)
	assert.Equal(t, []int32{1, 2, 3}, c.bangs)
	assert.Equal(t, []ecs.Entity{east.Server.Entity(bystander)}, ecs.Entities(east.World, ecs.ComponentID[rep.Ghost](east.World)))
}

// GHOST-5: past the limit of bytes, the multicasts that a neighbour has not acknowledged are dropped and its ghosts sent afresh.
func TestUnacknowledgedCallsAreBoundedInBytes(t *testing.T) {
	w, west, east, _ := halves(t)
	gun := west.Spawn(Position{-5, 100})
	w.Steps(3)
	w.eachLine(func(l *line) { l.loss = 1 })
	const megabytes = 34
	shots := strings.Repeat("x", 1<<15)
	for range megabytes {
		for range 1 << 20 / len(shots) {
			require.NoError(t, server.Multicast(west.Server, salvo, gun, Salvo{shots}))
		}
		w.Step()
	}
	before := west.lines[east].bytes
	w.eachLine(func(l *line) { l.loss = 0 })
	w.Steps(8)
	assert.Less(t, west.lines[east].bytes-before, 12<<20, "only the multicasts that are kept for crossings are sent again")
	assert.True(t, east.lines[west].border.IsUp() && east.hasGhost(west.Server.ID(gun)))
}

// GHOST-5: a zone that is too slow to show each record of a target does not fall ever further behind with its multicasts.
func TestCallsWaitForTheirRecordsOnlySoLong(t *testing.T) {
	w, west, east, c := halves(t)
	east.Interval = 3 * east.Server.TickInterval()
	gun, ticks := west.Spawn(Position{-5, 500}), int32(timeout/west.Server.TickInterval())
	for serial := range 4 * ticks {
		ecs.NewMap[rep.Actor](west.World).Get(gun).Priority = float32(1 + serial)
		require.NoError(t, server.Multicast(west.Server, bang, gun, Bang{Serial: serial}))
		w.Step()
		require.LessOrEqual(t, serial-int32(len(c.bangs)), ticks+10)
	}
	assert.IsIncreasing(t, c.bangs)
}

// stage plays one server's part in TestMulticastsGoWhereOneServerWouldSendThem. Each of its props is an actor with a subobject.
type stage struct {
	*simtest.Game
	props [6]struct{ actor, part ecs.Entity }
}

func newStage(g *simtest.Game) *stage {
	s := &stage{Game: g}
	for n := range s.props {
		s.act(n, 0, false, 0)
	}
	return s
}

// act does one deed to a prop.
func (s *stage) act(n, deed int, flip bool, serial int32) {
	p, doors := &s.props[n], ecs.NewMap[Door](s.World)
	marker, part := ecs.NewMap[rep.Actor](s.World).Get(p.actor), ecs.NewMap[rep.Subobject](s.World).Get(p.part)
	call := func(target ecs.Entity) {
		require.NoError(s.TB, server.Multicast(s.Server, bang, target, Bang{Serial: serial}))
	}
	switch deed {
	case 0:
		if marker != nil {
			call(p.actor)
			s.World.RemoveEntity(p.part)
			s.World.RemoveEntity(p.actor)
		}
		p.actor = s.Spawn(Position{-5, 500})
		p.part = s.Spawn(rep.Subobject{Of: p.actor}, Bag{})
	case 1:
		call(p.part)
		s.World.RemoveEntity(p.part)
		p.part = s.Spawn(rep.Subobject{Of: p.actor}, Bag{})
	case 2:
		marker.Hidden = flip
	case 3:
		marker.Filtered = !marker.Filtered
	case 4:
		if flip {
			doors.Set(p.actor, Door{})
		} else {
			doors.Remove(p.actor)
		}
	case 5:
		part.Unlisted = flip
	case 6:
		part.Group = repgraph.Group(serial % 3)
	case 7, 8:
		call(p.part)
	default:
		call(p.actor)
	}
}

// judge gives a server filters and a subobject hook that tell its two users apart.
func judge(g *simtest.Game) {
	allows := func(c server.Candidate) bool { return c.Player.InGroup(1) || !ecs.NewMap[Door](g.World).Has(c.Actor) }
	g.Server.AddFilter(allows)
	g.Server.AddGhostFilter(allows)
	g.Server.OnSubobjects(func(s *server.SubobjectList) {
		for e, marker := range ecs.NewMap[rep.Subobject](g.World).All() {
			if marker.Of == s.Actor && marker.Unlisted && s.Player.InGroup(2) {
				s.Add(e)
			}
		}
	})
}

// GHOST-4, GHOST-5: however the link or the neighbour stalls, and whatever then becomes of a target and its rules, each client
// runs the multicasts that one big server gives its twin, in order.
func TestMulticastsGoWhereOneServerWouldSendThem(t *testing.T) {
	for seed := range uint64(3) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			w := newWorld(t, seed, quarters[:2]...)
			west, east := w.zones[0], w.zones[1]
			judge(w.Game)
			judge(east.Game)
			var twins [][2]*watcher
			for user := range uint64(2) {
				pair := [2]*watcher{watch(w.Game, user+1, 10, 500), watch(east.Game, user+1, 10, 500)}
				for _, c := range pair {
					c.ServerPlayer.JoinGroup(repgraph.Group(user + 1))
				}
				twins = append(twins, pair)
			}
			stages, serial := []*stage{newStage(w.Game), newStage(west.Game)}, int32(0)
			for round := range 9 {
				w.Steps(3)
				east.Paused, east.lines[west].loss, west.lines[east].loss = round%3 == 0, float64(round%3%2), float64(round%3/2)
				for range w.Random.IntN(40) {
					for _, n := range w.Random.Perm(len(stages[0].props))[:3] {
						deed, flip := w.Random.IntN(11), w.Random.IntN(3) == 0
						serial++
						for _, s := range stages {
							s.act(n, deed, flip, serial)
						}
					}
					w.Step()
				}
				east.Paused, east.lines[west].loss, west.lines[east].loss = false, 0, 0
				w.Run(1500 * time.Millisecond)
				for _, pair := range twins {
					require.Equal(t, pair[0].bangs, pair[1].bangs, "round %d", round)
				}
			}
			assert.NotEqual(t, twins[0][0].bangs, twins[1][0].bangs)
		})
	}
}
