package borders_test

import (
	"math"
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/systems/client"
	"github.com/cellcast/cellcast/systems/server"
	"github.com/cellcast/cellcast/wire"
)

// halves returns a world of two zones that meet at x = 0, and a client of the east who stands near the border.
func halves(t *testing.T) (w *world, west, east *zone, c *watcher) {
	w = newWorld(t, 1, quarters[:2]...)
	return w, w.zones[0], w.zones[1], watch(w.zones[1].Game, 1, 10, 500)
}

// GHOST-2: an actor near a border is a ghost there, and at a corner in all three. GHOST-9: it is one tick behind.
func TestGhostsComeMoveAndGo(t *testing.T) {
	w := newWorld(t, 1, quarters...)
	home, across := w.zones[0], w.zones[3]
	c := watch(across.Game, 1, 20, -20)
	corner := home.spawn(Position{-20, 20}, Vitals{Health: 7}, Brain{})
	edge, inland := home.spawn(Position{-20, 500}), home.spawn(Position{-500, 500})
	tower := home.spawn(Position{-250, 250}, rep.Actor{Class: farSeen})
	match := home.spawn(Vitals{})
	w.Steps(2)
	for _, z := range w.zones[1:] {
		assert.True(t, z.hasGhost(corner) && z.hasGhost(tower))
		assert.Equal(t, z == w.zones[1], z.hasGhost(edge))
		assert.False(t, z.hasGhost(inland) || z.hasGhost(match))
		assert.Same(t, z.lines[home].border, z.Server.BorderOf(z.Server.Entity(corner)))
	}
	assert.Nil(t, get[Brain](across.Game, corner))
	assert.Equal(t, int16(7), seen[Vitals](c, corner).Health)
	assert.True(t, c.holds(tower))

	for x := -21.0; x > -250; x-- {
		get[Position](home.Game, corner).X = x
		w.Step()
		if x > -100 {
			require.Equal(t, x, get[Position](across.Game, corner).X)
			require.Equal(t, x+1, seen[Position](c, corner).X)
			require.Equal(t, home.Server.Tick()-1, across.lines[home].border.Tick())
		}
	}
	assert.False(t, across.hasGhost(corner))
	assert.Equal(t, []rep.Ending{rep.Irrelevant}, c.endings[corner])

	get[Position](home.Game, corner).X = -20
	w.Steps(3)
	require.True(t, c.holds(corner))
	home.World.RemoveEntity(home.Server.Entity(corner))
	get[Position](home.Game, tower).Y = 240
	corpse := c.Entity(tower)
	require.NoError(t, home.Server.TearOff(home.Server.Entity(tower)))
	w.Steps(5)
	assert.Equal(t, []rep.Ending{rep.Irrelevant, rep.Destroyed}, c.endings[corner])
	assert.Equal(t, []rep.Ending{rep.TornOff}, c.endings[tower])
	assert.Equal(t, 240.0, ecs.NewMap[Position](c.World()).Get(corpse).Y)
	assert.Empty(t, ecs.Entities(across.World, ecs.ComponentID[rep.Ghost](across.World)))
}

// Numbers has the ways of quantising that could move a value which is quantised twice.
type Numbers struct {
	Fine      float32    `net:"step=0.001"`
	Coarse    float64    `net:"min=-3.3,max=7.1,bits=9"`
	Odd       float32    `net:"min=0.1,max=99.95,step=0.7"`
	Whole     int32      `net:"min=-1000,max=1000,step=7"`
	Angle     float32    `net:"angle"`
	Rotation  [4]float32 `net:"quaternion"`
	Rough     [4]float64 `net:"quaternion,bits=5"`
	Direction [3]float32 `net:"unit"`
	Heading   [2]float32 `net:"unit,bits=6"`
	Exact     float64
	At        time.Time         `net:"step=1ms"`
	Left      time.Duration     `net:"min=0,max=1h,step=100ms"`
	Heights   [300]float32      `net:"min=0,max=10,step=0.1"`
	Scores    map[string]uint16 `net:"len=8"`
}

// GHOST-2: clients on both sides of a border hold the same values, bit for bit.
func TestGhostsHaveTheSameValues(t *testing.T) {
	w, west, _, c := halves(t)
	local := watch(west.Game, 2, -10, 500)
	var ids []wire.NetID
	for range 30 {
		ids = append(ids, west.spawn(Position{-5, 500}, Numbers{}))
	}
	between := func(low, high float64) float64 { return low + float64(w.Random.Float64()*(high-low)) }
	unit := func(count int) []float64 {
		numbers, length := make([]float64, count), 0.0
		for i := range numbers {
			// Numbers of one size are where the choice of the largest could flip.
			numbers[i] = math.Copysign([]float64{between(0, 1), between(0.999, 1), 1}[w.Random.IntN(3)], between(-1, 1))
			length = math.Hypot(length, numbers[i])
		}
		for i := range numbers {
			numbers[i] /= length
		}
		return numbers
	}
	for range 25 {
		for _, id := range ids {
			n, q, d, h := get[Numbers](west.Game, id), unit(4), unit(3), unit(2)
			n.Fine, n.Coarse, n.Odd = float32(between(-2e4, 2e4)), between(-3.3, 7.1), float32(between(0.1, 99.95))
			n.Whole, n.Angle, n.Exact = int32(between(-1000, 1000)), float32(between(-20, 20)), between(0, 1)
			n.Rotation, n.Rough = [4]float32{float32(q[0]), float32(q[1]), float32(q[2]), float32(q[3])}, [4]float64(q)
			n.Direction, n.Heading = [3]float32{float32(d[0]), float32(d[1]), float32(d[2])}, [2]float32{float32(h[0]), float32(h[1])}
			n.At, n.Left = time.Unix(1e9, w.Random.Int64N(1e12)), time.Duration(w.Random.Int64N(int64(time.Hour)))
			n.Heights[w.Random.IntN(300)] = float32(between(0, 10))
			n.Scores = map[string]uint16{string(rune('a' + w.Random.IntN(4))): 1, "z": uint16(w.Random.IntN(9))}
		}
		w.Steps(15)
		for _, id := range ids {
			require.Equal(t, *seen[Numbers](local, id), *seen[Numbers](c, id))
		}
	}
}

// GHOST-2: subobjects, references and relations cross, whichever end of a reference comes first.
func TestGhostsReferToEachOther(t *testing.T) {
	w, west, east, c := halves(t)
	prey, native := west.Spawn(Position{-600, 500}), east.spawn(Position{5, 500})
	w.Steps(2)
	wolf := west.Spawn(Position{-5, 500}, Aim{prey}, Door{})
	ecs.Add(west.World, wolf, ecs.ComponentID[Follow](west.World))
	ecs.SetTarget(west.World, wolf, ecs.ComponentID[Follow](west.World), prey)
	wolfID, preyID := west.Server.ID(wolf), west.Server.ID(prey)
	tooth := west.spawn(rep.Subobject{Of: wolf}, Aim{west.Server.Entity(native)})
	hinge := west.Server.ID(west.Server.Subobject(wolf, "hinge"))
	w.Steps(3)
	assert.True(t, get[Aim](east.Game, wolfID).At.IsZero())
	assert.Equal(t, east.Server.Entity(native), get[Aim](east.Game, tooth).At)
	assert.Equal(t, east.Server.Entity(hinge), east.Server.Subobject(east.Server.Entity(wolfID), "hinge"))
	assert.True(t, east.hasGhost(hinge) && east.hasGhost(tooth))

	for range 2 {
		get[Position](west.Game, preyID).X = -30
		get[Hinge](west.Game, hinge).Angle++
		get[Door](west.Game, wolfID).Open = !get[Door](west.Game, wolfID).Open
		server.MarkDirty[Door](west.Server, wolf)
		w.Steps(3)
		require.True(t, c.holds(preyID))
		assert.Equal(t, c.Entity(preyID), seen[Aim](c, wolfID).At)
		assert.Equal(t, c.Entity(preyID), ecs.Target(c.World(), c.Entity(wolfID), ecs.ComponentID[Follow](c.World())))
		assert.Equal(t, c.Entity(hinge), c.Subobject(c.Entity(wolfID), "hinge"))
		assert.Equal(t, *get[Hinge](west.Game, hinge), *seen[Hinge](c, hinge))
		assert.Equal(t, *get[Door](west.Game, wolfID), *seen[Door](c, wolfID))
		get[Position](west.Game, preyID).X = -600
		w.Steps(3)
		assert.True(t, get[Aim](east.Game, wolfID).At.IsZero())
	}
}

// GHOST-3: nothing that a game does to a ghost reaches a client, or lasts.
func TestGhostsAreReadOnly(t *testing.T) {
	w, west, east, c := halves(t)
	id := west.spawn(Position{-5, 500}, Vitals{Health: 100}, Bag{"sack", []uint16{1, 2}})
	hidden := west.spawn(Position{-5, 500}, rep.Actor{Hidden: true})
	w.Steps(3)
	client.OnChange(c.Client.Client, func(change client.Change[Position]) { assert.Equal(t, 500.0, change.New.Y) })
	for health := int16(99); health > 90; health-- {
		get[Vitals](west.Game, id).Health = health
		get[Position](west.Game, id).X--
		get[Vitals](east.Game, id).Health = health + 2
		get[Position](east.Game, id).Y++
		get[Bag](east.Game, id).Items[0] = 9
		server.MarkDirty[Bag](east.Server, east.Server.Entity(id))
		east.Server.Flush(east.Server.Entity(id))
		get[rep.Actor](east.Game, hidden).Hidden = false
		w.Step()
		require.Equal(t, health+1, seen[Vitals](c, id).Health)
		require.Equal(t, []uint16{1, 2}, seen[Bag](c, id).Items)
	}
	assert.Equal(t, 500.0, get[Position](east.Game, id).Y)

	spy := west.spawn(Position{-5, 500})
	w.Steps(3)
	get[rep.Actor](west.Game, spy).Hidden = true
	for range 3 {
		get[rep.Actor](east.Game, spy).Hidden = false
		w.Step()
	}
	assert.False(t, c.holds(spy), "a write that leaves the ghost as it was before is undone too")

	ghost := east.Server.Entity(id)
	ecs.NewMap[Vitals](east.World).Remove(ghost)
	ecs.NewMap[Aim](east.World).Set(ghost, Aim{})
	ecs.NewMap[Brain](east.World).Set(ghost, Brain{3})
	w.Step()
	assert.NotNil(t, seen[Vitals](c, id))
	assert.Nil(t, seen[Aim](c, id))
	assert.Equal(t, &Brain{3}, get[Brain](east.Game, id), "a component of the game's own stays")

	assert.ErrorIs(t, server.Multicast(east.Server, bang, ghost, Bang{}), rep.ErrNoTarget)
	assert.ErrorIs(t, east.Server.TearOff(ghost), rep.ErrNoTarget)
	assert.ErrorIs(t, east.Server.SetRule(ghost, 1, 0), rep.ErrNoTarget)
	assert.ErrorIs(t, server.SetCondition[Vitals](east.Server, ghost, "Threat", rep.Never), rep.ErrNoTarget)
	assert.Panics(t, func() { c.ServerPlayer.Possess(ghost) })

	east.World.RemoveEntity(ghost)
	east.World.RemoveEntity(east.Server.Entity(hidden))
	w.Steps(3)
	assert.Equal(t, int16(91), seen[Vitals](c, id).Health)
	assert.Zero(t, c.spawns[hidden])

	east.World.Reset()
	w.Steps(3)
	assert.True(t, east.hasGhost(id))
}

// GHOST-5: a reliable multicast runs once and in order at each client that has its target, through loss between the servers.
func TestMulticastsCross(t *testing.T) {
	w, west, east, c := halves(t)
	w.eachLine(func(l *line) { l.loss, l.delay = 0.2, 50*time.Millisecond })
	server.HandleMulticast(east.Server, bang, func(server.Request, Bang) { t.Error("the neighbour's own handler ran") })
	client.HandleMulticast(c.Client.Client, bang, func(r client.Request, b Bang) { assert.Equal(t, r.Target, b.By) })
	gun, hidden := west.Spawn(Position{-5, 500}), west.Spawn(Position{-5, 500}, rep.Actor{Hidden: true})
	secret := west.Spawn(rep.Subobject{Of: gun, Condition: rep.OwnerOnly})
	var want []int32
	for serial := range int32(120) {
		require.NoError(t, server.Multicast(west.Server, bang, gun, Bang{serial, gun}))
		require.NoError(t, server.Multicast(west.Server, bang, hidden, Bang{-1, hidden}))
		require.NoError(t, server.Multicast(west.Server, bang, secret, Bang{-1, secret}))
		if serial == 119 {
			west.World.RemoveEntity(gun)
		}
		want = append(want, serial)
		w.Step()
	}
	w.Run(timeout)
	assert.Equal(t, want, c.bangs)
}

// ORD-8: a reliable multicast on an actor that lives within one tick crosses a border too, unless the actor is hidden.
func TestMulticastsOnActorsOfLessThanATickCross(t *testing.T) {
	w, west, east, c := halves(t)
	w.eachLine(func(l *line) { l.delay = 50 * time.Millisecond })
	var want []int32
	for serial := range int32(60) {
		isHidden := serial%3 == 0
		rocket := west.Spawn(Position{-5, 500}, rep.Actor{Hidden: isHidden})
		require.NoError(t, server.Multicast(west.Server, bang, rocket, Bang{Serial: serial}))
		west.World.RemoveEntity(rocket)
		if !isHidden {
			want = append(want, serial)
		}
		w.Step()
	}
	w.Run(timeout)
	assert.ElementsMatch(t, want, c.bangs)
	assert.Empty(t, ecs.Entities(east.World, ecs.ComponentID[rep.Ghost](east.World)))
}

// GHOST-6: a silent neighbour's ghosts go within the timeout, and come back with it. Those of a closed border go at once.
func TestGhostsOfASilentNeighbourGo(t *testing.T) {
	w, west, east, c := halves(t)
	id, doomed := west.spawn(Position{-5, 500}), west.spawn(Position{-5, 500})
	for _, silence := range []func(bool){
		func(isSilent bool) { west.Paused = isSilent },
		func(isSilent bool) { west.lines[east].loss = map[bool]float64{true: 1}[isSilent] },
	} {
		w.Steps(3)
		silence(true)
		w.Run(timeout - 100*time.Millisecond)
		require.True(t, c.holds(id))
		w.Run(300 * time.Millisecond)
		require.False(t, c.holds(id) || east.hasGhost(id) || east.lines[west].border.IsUp())
		get[Position](west.Game, id).Y++
		if e := west.Server.Entity(doomed); !e.IsZero() {
			west.World.RemoveEntity(e)
		}
		silence(false)
		w.Steps(8)
		assert.Equal(t, get[Position](west.Game, id), seen[Position](c, id))
		assert.False(t, east.hasGhost(doomed))
	}
	east.lines[west].border.Close()
	w.Steps(2)
	assert.Equal(t, []rep.Ending{rep.Irrelevant, rep.Irrelevant, rep.Irrelevant}, c.endings[id])
	assert.ErrorIs(t, east.lines[west].border.Receive(nil), net.ErrClosed)
}

// GHOST-6: a new process behind a border keeps the ghosts that it sends again, and loses the others.
func TestANewProcessKeepsItsGhosts(t *testing.T) {
	w, west, east, c := halves(t)
	kept, lost := west.spawn(Position{-5, 500}), west.spawn(Position{-5, 500})
	w.Steps(3)
	west.Paused = true
	w.Step()
	successor := w.add(west.region)
	require.NoError(t, successor.Server.SetID(successor.Spawn(Position{-6, 500}), kept))
	w.Steps(8)
	assert.Equal(t, -6.0, seen[Position](c, kept).X)
	assert.Equal(t, 1, c.spawns[kept])
	assert.False(t, east.hasGhost(lost))
}

// GHOST-10: a neighbour that takes nothing is sent nothing more, and then gets the present state and not the past.
func TestAStalledLineQueuesNothing(t *testing.T) {
	w, west, east, _ := halves(t)
	var ids []wire.NetID
	for i := range 12_000 {
		ids = append(ids, west.spawn(Position{-5, float64(i % 100)}, Bag{Name: "a name that makes the strip take several frames"}))
	}
	w.Until(func() bool { return east.hasGhost(ids[len(ids)-1]) })
	move := func() {
		for _, id := range ids[:500] {
			get[Position](west.Game, id).Y += 0.1
		}
		w.Step()
	}
	east.lines[west].loss = 1
	for range 20 {
		move()
	}
	before := west.lines[east].bytes
	for range 20 {
		move()
	}
	assert.Less(t, west.lines[east].bytes-before, 20*50)
	east.lines[west].loss = 0
	w.Steps(2)
	assert.InDelta(t, 4, get[Position](east.Game, ids[0]).Y, 0.001)
	assert.Less(t, west.lines[east].bytes-before, 5000)
}

// GHOST-10: calls wait for a stalled neighbour until the timeout, and no longer.
func TestCallsThatWaitAreBounded(t *testing.T) {
	w, west, east, c := halves(t)
	gun := west.Spawn(Position{-5, 500})
	for serial, stall := range []time.Duration{timeout / 4, timeout} {
		west.lines[east].loss = 1
		w.Run(timeout / 3)
		require.NoError(t, server.Multicast(west.Server, bang, gun, Bang{Serial: int32(serial)}))
		w.Run(stall)
		west.lines[east].loss = 0
		w.Steps(8)
		assert.True(t, c.holds(west.Server.ID(gun)))
	}
	assert.Equal(t, []int32{0}, c.bangs)
}

// GHOST-1: a bad region, an overlapping one and another schema are refused.
func TestBadBorders(t *testing.T) {
	w, west, east, _ := halves(t)
	send := func([]byte) {}
	_, err := w.Server.OpenBorder(server.BorderConfig{Region: quarters[2], Send: send})
	assert.ErrorContains(t, err, "SetRegion")
	for _, region := range []server.Region{{}, {MaxX: -1, MaxY: 1}, {MaxX: math.NaN(), MaxY: 1}} {
		assert.ErrorContains(t, w.Server.SetRegion(server.RegionConfig{Region: region}), "no area")
	}
	assert.ErrorContains(t, w.Server.SetRegion(server.RegionConfig{Region: quarters[0], Margin: math.NaN()}), "Margin")
	assert.ErrorContains(t, west.Server.SetRegion(server.RegionConfig{Region: quarters[0]}), "before any border")
	_, err = west.Server.OpenBorder(server.BorderConfig{Region: east.region.Grown(0.1), Send: send})
	assert.ErrorContains(t, err, "overlaps")
	for range server.MaxBorders - 1 {
		_, err = west.Server.OpenBorder(server.BorderConfig{Region: quarters[2], Send: send})
		require.NoError(t, err)
	}
	_, err = west.Server.OpenBorder(server.BorderConfig{Region: quarters[2], Send: send})
	assert.ErrorIs(t, err, wire.ErrOverflow)

	other, err := server.New(ecs.NewWorld(), rep.NewSchema("other"), w.Net.Listen("other"), server.Config{})
	require.NoError(t, err)
	require.NoError(t, other.SetIDSpace(9))
	require.NoError(t, other.SetRegion(server.RegionConfig{Region: west.region}))
	var refusal error
	_, err = other.OpenBorder(server.BorderConfig{Region: east.region, Send: func(m []byte) { refusal = east.lines[west].border.Receive(m) }})
	require.NoError(t, err)
	other.Send(w.Net.Now())
	assert.ErrorIs(t, refusal, wire.ErrSchema)
}

// GHOST-7: where every zone loads the whole map, an actor of the map is its own zone's, under one id.
func TestActorsOfTheMap(t *testing.T) {
	w := newWorld(t, 1)
	for _, region := range quarters {
		w.add(region).Spawn(rep.Place("gate"), Position{-5, 5}, Vitals{}, rep.Actor{Dormant: true})
	}
	home, east := w.zones[0], w.zones[1]
	gate := ecs.Entities(home.World, ecs.ComponentID[rep.Placed](home.World))[0]
	id := home.Server.ID(gate)
	c := watch(east.Game, 1, 10, 10)
	get[Vitals](home.Game, id).Health = 5
	home.Server.Flush(gate)
	w.Steps(6)
	for _, z := range w.zones {
		assert.Equal(t, []ecs.Entity{z.Server.Entity(id)}, ecs.Entities(z.World, ecs.ComponentID[rep.Placed](z.World)))
		assert.Equal(t, z != home, z.hasGhost(id))
	}
	assert.Equal(t, int16(5), seen[Vitals](c, id).Health)
}

// GHOST-3: a write inside a ghost's list is undone, however many ghosts have one, and whether or not they are dormant.
func TestWritesInsideAGhostAreUndone(t *testing.T) {
	w, west, east, _ := halves(t)
	var ids []wire.NetID
	for i := range 300 {
		ids = append(ids, west.spawn(Position{-5, 500}, rep.Actor{Dormant: i%2 == 0}, Bag{Items: []uint16{1, 2}}))
	}
	w.Steps(5)
	for _, id := range ids[:100] {
		west.World.RemoveEntity(west.Server.Entity(id))
	}
	w.Steps(5)
	for _, id := range ids[100:] {
		get[Bag](east.Game, id).Items[1] = 9
	}
	w.Steps(2)
	for _, id := range ids[100:] {
		require.Equal(t, []uint16{1, 2}, get[Bag](east.Game, id).Items)
	}
	kept := &get[Bag](east.Game, ids[100]).Items[0]
	w.Steps(5)
	assert.Same(t, kept, &get[Bag](east.Game, ids[100]).Items[0], "a list that nobody writes to is left alone")
}
