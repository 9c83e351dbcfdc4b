package borders_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/repgraph"
	"github.com/cellcast/cellcast/systems/server"
	"github.com/cellcast/cellcast/systems/simtest"
	"github.com/cellcast/cellcast/wire"
)

// family is an actor, its child and its subobject, which one zone and the big server both have.
type family struct {
	zone              *zone
	root, child, part wire.NetID
}

// place returns a point whose distance from no viewer is between a cull distance and 1.1 times that.
func place(random *rand.Rand, viewers []Position) Position {
	for {
		at := Position{float64(random.IntN(1000) - 500), float64(random.IntN(1000) - 500)}
		isClear := !slices.ContainsFunc(viewers, func(v Position) bool {
			// A child is 30 further on.
			return slices.ContainsFunc([]float64{0, 30}, func(offset float64) bool {
				d := math.Hypot(at.X+offset-v.X, at.Y-v.Y)
				return d > 149 && d < 166 || d > 399 && d < 441
			})
		})
		if isClear {
			return at
		}
	}
}

// change makes one random change to a family on one server.
func (f *family) change(g *simtest.Game, random *rand.Rand, viewers []Position) {
	id := []wire.NetID{f.root, f.child}[random.IntN(2)]
	e, marker, flip := g.Server.Entity(id), get[rep.Actor](g, id), random.IntN(3) == 0
	switch random.IntN(12) {
	case 0, 1, 2:
		at := place(random, viewers)
		*get[Position](g, f.root) = at
		if !get[rep.Actor](g, f.child).Relative {
			*get[Position](g, f.child) = Position{at.X + 30, at.Y}
		}
	case 3:
		marker.Hidden = flip
	case 4:
		marker.Class = []repgraph.ClassID{0, 0, 0, farSeen, everywhere, ownerOnly, withOwner}[random.IntN(7)]
	case 5:
		get[rep.Actor](g, f.child).Attached = flip
	case 6:
		require.NoError(g.TB, g.Server.SetRule(e, repgraph.Group(1+random.IntN(2)), repgraph.Rule(random.IntN(7)%4*min(1, random.IntN(3)))))
	case 7:
		v := get[Vitals](g, id)
		v.Health, v.Gold = int16(random.IntN(1000)), random.Int32()
	case 8:
		bags := ecs.NewMap[Bag](g.World)
		if flip {
			bags.Remove(e)
		} else {
			bags.Set(e, Bag{fmt.Sprint(random.IntN(99)), make([]uint16, random.IntN(20))})
		}
	case 9:
		part := get[rep.Subobject](g, f.part)
		part.Group, part.Unlisted = repgraph.Group(random.IntN(3)), random.IntN(5) == 0
		part.Condition = []rep.Condition{rep.Always, rep.Always, rep.SkipOwner, rep.OwnerOnly}[random.IntN(4)]
	case 10:
		get[Hinge](g, f.part).Angle = random.Int32()
	default:
		// A handoff reads a dormant actor, so none is written to while it sleeps.
		marker.Dormant = flip
	}
	if get[rep.Actor](g, f.root).Dormant || get[rep.Actor](g, f.child).Dormant {
		g.Server.Flush(g.Server.Entity(f.root))
		g.Server.Flush(g.Server.Entity(f.child))
	}
}

func (w *world) newFamily(viewers []Position) *family {
	at, isRelative := place(w.Random, viewers), w.Random.IntN(2) == 0
	f := &family{zone: w.zoneAt(at.X, at.Y)}
	for _, g := range []*simtest.Game{f.zone.Game, w.Game} {
		root, offset := g.Spawn(at, Vitals{}), Position{at.X + 30, at.Y}
		if isRelative {
			offset = Position{30, 0}
		}
		child := g.Spawn(offset, Vitals{}, rep.Actor{Owner: root, Parent: root, Relative: isRelative})
		part := g.Spawn(rep.Subobject{Of: root}, Hinge{})
		if g != w.Game {
			f.root, f.child, f.part = g.Server.ID(root), g.Server.ID(child), g.Server.ID(part)
		}
		for id, e := range map[wire.NetID]ecs.Entity{f.root: root, f.child: child, f.part: part} {
			require.NoError(w.TB, g.Server.SetID(e, id))
		}
	}
	return f
}

// GHOST-2, GHOST-4, GHOST-8: after any changes, crossings and losses, each client has what one big server sends its twin.
func TestZonesSendWhatOneServerWould(t *testing.T) {
	seeds := uint64(4)
	if testing.Short() {
		seeds = 1
	}
	for seed := range seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { compareWithOneServer(t, seed) })
	}
}

func compareWithOneServer(t *testing.T, seed uint64) {
	w := newWorld(t, seed, quarters...)
	viewers := []Position{{-3, 200}, {10, 10}, {-100, -1}, {250, -40}}
	var twins [][2]*watcher
	for i, v := range viewers {
		pair := [2]*watcher{watch(w.zoneAt(v.X, v.Y).Game, 1, v.X, v.Y), watch(w.Game, uint64(i+1), v.X, v.Y)}
		for _, c := range pair {
			c.ServerPlayer.JoinGroup(repgraph.Group(1 + i%3))
		}
		twins = append(twins, pair)
	}
	var families, all []*family
	for range 40 {
		families = append(families, w.newFamily(viewers))
	}
	all = slices.Clone(families)
	for range 12 {
		w.eachLine(func(l *line) { l.loss, l.delay = 0.1, time.Duration(w.Random.IntN(100))*time.Millisecond })
		for range 20 {
			for range 8 {
				f, draw := families[w.Random.IntN(len(families))], w.Random.Uint64()
				f.change(f.zone.Game, rand.New(rand.NewPCG(draw, 0)), viewers)
				f.change(w.Game, rand.New(rand.NewPCG(draw, 0)), viewers)
			}
			n := w.Random.IntN(len(families))
			f := families[n]
			switch at := get[Position](w.Game, f.root); {
			case w.Random.IntN(5) == 0:
				for _, g := range []*simtest.Game{f.zone.Game, w.Game} {
					for _, id := range []wire.NetID{f.part, f.child, f.root} {
						g.World.RemoveEntity(g.Server.Entity(id))
					}
				}
				families[n] = w.newFamily(viewers)
				all = append(all, families[n])
				w.Step()
			case w.zoneAt(at.X, at.Y) != f.zone:
				source, target := f.zone, w.zoneAt(at.X, at.Y)
				var load []cargo
				source.atEndOfTick(func() { load = source.letGo(target, f.root, f.child, f.part) })
				target.take(load)
				f.zone = target
			default:
				w.Step()
			}
		}
		w.eachLine(func(l *line) { l.loss = 0 })
		w.Run(timeout + time.Second)
		for _, pair := range twins {
			for _, f := range all {
				for _, id := range []wire.NetID{f.root, f.child, f.part} {
					require.Equal(t, pair[1].holds(id), pair[0].holds(id), "id %x of %+v", id, f)
					require.Equal(t, seen[Position](pair[1], id), seen[Position](pair[0], id))
					require.Equal(t, seen[Vitals](pair[1], id), seen[Vitals](pair[0], id))
					require.Equal(t, seen[Bag](pair[1], id), seen[Bag](pair[0], id))
					require.Equal(t, seen[Hinge](pair[1], id), seen[Hinge](pair[0], id))
				}
			}
		}
	}
}

// FuzzBorder gives a server a neighbour's real messages, with some bytes of one replaced. Whatever that does, the server must
// go on ticking, and have no ghost left once the border is closed. GHOST-10.
func FuzzBorder(f *testing.F) {
	f.Add(uint8(0), uint16(0), []byte{2})
	f.Add(uint8(0), uint16(44), []byte{0xff, 0x0f})
	f.Add(uint8(0), uint16(70), []byte{0x55})
	f.Add(uint8(1), uint16(43), []byte{0xfe, 0x01, 0x77})
	f.Add(uint8(3), uint16(26), []byte{9})
	f.Fuzz(func(t *testing.T, tick uint8, offset uint16, patch []byte) {
		w, west, east, c := halves(t)
		east.Server.OnFault(func(server.Fault) {})
		c.ServerPlayer.JoinGroup(1)
		door := west.Spawn(Position{-5, 500}, Door{}, Vitals{}, Bag{"bag", []uint16{1}}, rep.Place("door"))
		hat := west.Spawn(Position{}, Aim{door}, rep.Actor{Parent: door, Relative: true})
		ecs.Add(west.World, hat, ecs.ComponentID[Follow](west.World))
		require.NoError(t, west.Server.SetRule(door, 1, repgraph.List))
		require.NoError(t, server.SetCondition[Vitals](west.Server, door, "Threat", rep.Never))
		for n := range uint8(5) {
			ecs.NewMap[Position](west.World).Get(door).X--
			require.NoError(t, server.Multicast(west.Server, bang, door, Bang{By: hat}))
			if n == 3 {
				west.World.RemoveEntity(hat)
			}
			west.atEndOfTick(func() {
				if queue := west.lines[east].queue; n == tick%5 {
					data := queue[0].data
					start := min(int(offset), len(data))
					queue[0].data = slices.Concat(data[:start], patch, data[min(start+len(patch), len(data)):])
				}
			})
		}
		east.lines[west].border.Close()
		w.Steps(4)
		require.Empty(t, ecs.Entities(east.World, ecs.ComponentID[rep.Ghost](east.World)))
		east.Faults()
	})
}

// GHOST-10: an actor may bring an id of the server's own space that the server has yet to make. No other is given it.
func TestAnIDThatWasBroughtIsNotMadeAgain(t *testing.T) {
	_, west, _, _ := halves(t)
	brought := west.Spawn(Position{-500, 500})
	id := west.Server.ID(brought) + 2
	require.NoError(t, west.Server.SetID(brought, id))
	for range 3 {
		require.NotEqual(t, id, west.Server.ID(west.Spawn(Position{-500, 500})))
	}
	require.Equal(t, brought, west.Server.Entity(id))
}
