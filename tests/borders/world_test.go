// Package borders_test joins servers by their borders, with no cluster, so that every link's delay and loss is seeded.
package borders_test

import (
	"bytes"
	"fmt"
	"reflect"
	"slices"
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

type (
	Position struct {
		X, Y float64 `net:"step=0.01"`
	}
	Vitals struct {
		Health int16 `net:"min=0,max=1000"`
		Gold   int32 `net:"owner"`
		Threat int32 `net:"dynamic"`
		Title  int32 `net:"initial"`
	}
	Bag struct {
		Name  string
		Items []uint16 `net:"len=20"`
	}
	Plan   struct{ Steps int32 }
	Aim    struct{ At ecs.Entity }
	Follow struct{ ecs.Relation }
	Door   struct{ Open bool }
	Hinge  struct{ Angle int32 }
	// Brain does not replicate.
	Brain struct{ Mood int }

	Bang struct {
		Serial int32
		By     ecs.Entity
	}
	Salvo struct {
		Shots string `net:"len=32768"`
	}
)

const (
	farSeen repgraph.ClassID = iota + 1
	everywhere
	ownerOnly
	withOwner
)

const timeout = 2 * time.Second

var (
	bang   = rep.NewMulticast[Bang]("bang")
	salvo  = rep.NewMulticast[Salvo]("salvo")
	schema = rep.NewSchema("borders/1", bang, salvo,
		rep.Component[Position]("position", rep.Locates("X", "Y")), rep.Component[Vitals]("vitals"), rep.Component[Bag]("bag"),
		rep.Component[Plan]("plan", rep.When(rep.OwnerOnly)), rep.Component[Aim]("aim"), rep.Component[Follow]("follow"),
		rep.Component[Door]("door", rep.Push()), rep.Component[Hinge]("hinge"), rep.Static[Door, Hinge]("hinge"),
		rep.Component[Numbers]("numbers"))
	config = server.Config{Classes: map[repgraph.ClassID]repgraph.Class{
		farSeen: {CullDistance: 400}, everywhere: {Scope: repgraph.Everywhere}, ownerOnly: {Scope: repgraph.OwnerOnly},
		withOwner: {Scope: repgraph.FollowOwner},
	}}
	// The quarters meet at the origin.
	quarters = []server.Region{{MinX: -1000, MaxY: 1000}, {MaxX: 1000, MaxY: 1000}, {MinX: -1000, MinY: -1000}, {MaxX: 1000, MinY: -1000}}
)

// world is some servers on one simulated network, each with a border to every other.
type world struct {
	*simtest.Game
	zones []*zone
}

type zone struct {
	*simtest.Game
	region server.Region
	// lines has the line on which it sends to each other zone.
	lines map[*zone]*line
}

// line carries messages one way, in order.
type line struct {
	// border is the sender's.
	border *server.Border
	delay  time.Duration
	loss   float64
	queue  []message
	bytes  int
}

type message struct {
	due  time.Time
	data []byte
}

// newWorld returns a world whose borders are up. Its own server has no region, and can stand for one big server.
func newWorld(tb testing.TB, seed uint64, regions ...server.Region) *world {
	w := &world{Game: simtest.New(tb, schema, simtest.Config{Seed: seed, Server: config})}
	require.NoError(tb, w.Server.SetIDSpace(100))
	for _, region := range regions {
		w.add(region)
	}
	w.Steps(5)
	return w
}

func (w *world) add(region server.Region) *zone {
	z := &zone{Game: w.AddServer(fmt.Sprint("zone", len(w.zones)), config), region: region, lines: map[*zone]*line{}}
	require.NoError(w.TB, z.Server.SetIDSpace(uint32(len(w.zones)+1)))
	require.NoError(w.TB, z.Server.SetRegion(server.RegionConfig{Region: region}))
	for _, other := range w.zones {
		if other.region != region {
			z.open(other)
			other.open(z)
		}
	}
	w.zones = append(w.zones, z)
	z.Server.BeforeReceive(func() {
		for _, other := range w.zones {
			l := other.lines[z]
			for l != nil && len(l.queue) > 0 && !l.queue[0].due.After(z.Net.Now()) {
				_ = z.lines[other].border.Receive(l.queue[0].data) // A test may have closed it.
				l.queue = l.queue[1:]
			}
		}
	})
	return z
}

// open opens a border, unless the zone has one to an earlier server with that region.
func (z *zone) open(to *zone) {
	for earlier, l := range z.lines {
		if earlier.region == to.region {
			z.lines[to] = l
			delete(z.lines, earlier)
			delete(earlier.lines, z)
			return
		}
	}
	l := new(line)
	var err error
	l.border, err = z.Server.OpenBorder(server.BorderConfig{Region: to.region, Timeout: timeout, Send: func(data []byte) {
		l.bytes += len(data)
		if z.Random.Float64() >= l.loss {
			l.queue = append(l.queue, message{z.Net.Now().Add(l.delay), bytes.Clone(data)})
		}
	}})
	require.NoError(z.TB, err)
	z.lines[to] = l
}

// eachLine visits the lines in a fixed order.
func (w *world) eachLine(visit func(*line)) {
	for _, from := range w.zones {
		for _, to := range w.zones {
			if l := from.lines[to]; l != nil {
				visit(l)
			}
		}
	}
}

// watcher is a client that looks from a point, and notes what happens to its entities.
type watcher struct {
	*simtest.Client
	spawns  map[wire.NetID]int
	endings map[wire.NetID][]rep.Ending
	bangs   []int32
}

func watch(g *simtest.Game, user uint64, x, y float64) *watcher {
	c := &watcher{Client: g.DialAs(user, client.Config{}), spawns: map[wire.NetID]int{}, endings: map[wire.NetID][]rep.Ending{}}
	ids := map[ecs.Entity]wire.NetID{}
	c.OnSpawn(func(s client.Spawn) {
		ids[s.Entity] = c.ID(s.Entity)
		c.spawns[ids[s.Entity]]++
	})
	c.OnDespawn(func(d client.Despawn) { c.endings[ids[d.Entity]] = append(c.endings[ids[d.Entity]], d.Ending) })
	client.HandleMulticast(c.Client.Client, bang, func(_ client.Request, b Bang) { c.bangs = append(c.bangs, b.Serial) })
	g.Await(c.Client).ServerPlayer.SetViewPoint(x, y)
	return c
}

func (c *watcher) holds(id wire.NetID) bool { return !c.Entity(id).IsZero() }

// seen returns a component of a client's entity, or nil.
func seen[T any](c *watcher, id wire.NetID) *T { return ecs.NewMap[T](c.World()).Get(c.Entity(id)) }

// get returns a component of a server's entity, or nil.
func get[T any](g *simtest.Game, id wire.NetID) *T {
	return ecs.NewMap[T](g.World).Get(g.Server.Entity(id))
}

func (z *zone) spawn(components ...any) wire.NetID { return z.Server.ID(z.Spawn(components...)) }

func (z *zone) hasGhost(id wire.NetID) bool { return get[rep.Ghost](z.Game, id) != nil }

// cargo is what a handoff carries of one entity. Its references are ids.
type cargo struct {
	id                wire.NetID
	owner, parent, of wire.NetID
	epoch             uint64
	components        []any
	settings          []server.Setting
}

// letGo does the source's part of a handoff, which must be between two ticks.
func (z *zone) letGo(to *zone, ids ...wire.NetID) (load []cargo) {
	var entities []ecs.Entity
	for _, id := range ids {
		e := z.Server.Entity(id)
		c := cargo{id: id, epoch: z.Server.Epoch(), settings: z.Server.AppendSettings(nil, e)}
		for _, component := range ecs.AppendIDs(nil, z.World, e) {
			c.components = append(c.components, reflect.NewAt(ecs.TypeOf(z.World, component), ecs.Get(z.World, e, component)).Elem().Interface())
		}
		if marker := get[rep.Actor](z.Game, id); marker != nil {
			c.owner, c.parent = z.Server.ID(marker.Owner), z.Server.ID(marker.Parent)
		} else {
			c.of = z.Server.ID(get[rep.Subobject](z.Game, id).Of)
		}
		load, entities = append(load, c), append(entities, e)
	}
	z.Server.Demote(entities, z.lines[to].border)
	for _, e := range slices.Backward(entities) {
		if ecs.Alive(z.World, e) && !ecs.NewMap[rep.Ghost](z.World).Has(e) {
			z.World.RemoveEntity(e)
		}
	}
	return load
}

// take does the target's part.
func (z *zone) take(load []cargo) {
	for _, c := range load {
		e := z.Server.Promote(c.id, c.epoch)
		if e.IsZero() {
			e = ecs.NewWith(z.World, c.components...)
			require.NoError(z.TB, z.Server.SetID(e, c.id))
		}
		for _, name := range ecs.AppendIDs(nil, z.World, e) {
			if !slices.ContainsFunc(c.components, func(value any) bool { return reflect.TypeOf(value) == ecs.TypeOf(z.World, name) }) {
				ecs.Remove(z.World, e, name)
			}
		}
		for _, value := range c.components {
			component := ecs.TypeID(z.World, reflect.TypeOf(value))
			if !ecs.Has(z.World, e, component) {
				ecs.Add(z.World, e, component)
			}
			reflect.NewAt(reflect.TypeOf(value), ecs.Get(z.World, e, component)).Elem().Set(reflect.ValueOf(value))
		}
		require.NoError(z.TB, z.Server.SetSettings(e, c.settings))
	}
	for _, c := range load {
		if marker := get[rep.Actor](z.Game, c.id); marker != nil {
			marker.Owner, marker.Parent = z.Server.Entity(c.owner), z.Server.Entity(c.parent)
		} else {
			get[rep.Subobject](z.Game, c.id).Of = z.Server.Entity(c.of)
		}
	}
}

// atEndOfTick runs some work in the zone's next AfterSend, and steps.
func (z *zone) atEndOfTick(work func()) {
	defer z.Server.AfterSend(work)()
	z.Step()
}

func (w *world) zoneAt(x, y float64) *zone {
	return w.zones[slices.IndexFunc(w.zones, func(z *zone) bool { return z.region.Contains(x, y) })]
}
