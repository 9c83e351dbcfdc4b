package save_test

import (
	"bytes"
	"io"
	"math"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/repgraph"
	"github.com/cellcast/cellcast/systems/save"
	"github.com/cellcast/cellcast/systems/server"
	"github.com/cellcast/cellcast/systems/simtest"
)

var opened = time.Unix(1e9, 5).UTC()

// furnish fills a world on the map "keep" with one of everything.
func (g *game) furnish() {
	gone := g.Spawn(Name{"gone"})
	g.World.RemoveEntity(gone)
	spark := g.Spawn(Name{"spark"}, save.Transient{})
	g.Spawn(rep.Subobject{Of: spark}, Name{"ember"})
	ecs.NewWith(g.World, Name{"scaffold"})

	knight := g.Spawn(rep.Actor{CullDistance: 99}, Name{"knight"}, Position{math.Pi, -1e-9}, Knight{}, Gold{math.MinInt64, 3})
	squire := g.Spawn(rep.Actor{Owner: knight, Parent: g.named("gate"), Instigator: spark}, Name{"squire"}, Position{}, Leash{})
	get[Knight](g, knight).Squire = squire
	ecs.SetTarget(g.World, squire, ecs.ComponentID[Leash](g.World), knight)
	get[Gold](g, g.Server.Subobject(knight, "pouch")).Coins = 5
	g.Spawn(rep.Subobject{Of: knight, Group: guild}, Name{"sword"})
	g.Server.Possess(g.Spawn(Name{"mind"}), knight)
	require.NoError(g.TB, g.Server.SetRule(squire, guild, repgraph.Restrict))
	require.NoError(g.TB, server.SetCondition[Gold](g.Server, knight, "Luck", rep.Never))
	ecs.NewWith(g.World, Name{"stores"}, Weather{0.25}, Journal{map[ecs.Entity]int{squire: 2, gone: 3}, opened},
		Bag{[]Item{{"key", []byte{1, 2}, g.named("cellar"), [2][]int16{{-1}, {}}}, {Giver: gone}}})

	get[Door](g, g.named("gate")).IsOpen = true
	ecs.NewMap[Gold](g.World).Remove(g.named("gate"))
	g.Spawn(rep.Subobject{Of: g.named("gate")}, Name{"lamp"})
	g.World.RemoveEntity(g.named("postern"))
}

func (g *game) assertFurnished() {
	t := g.TB
	knight, squire, gate, stores := g.named("knight"), g.named("squire"), g.named("gate"), g.named("stores")
	assert.Equal(t, &rep.Actor{Owner: g.named("mind"), CullDistance: 99}, get[rep.Actor](g, knight))
	assert.Equal(t, &Position{math.Pi, -1e-9}, get[Position](g, knight))
	assert.Equal(t, &Gold{math.MinInt64, 3}, get[Gold](g, knight))
	assert.Equal(t, &Knight{squire}, get[Knight](g, knight))
	assert.Equal(t, knight, g.Server.Pawn(g.named("mind")))
	assert.Equal(t, &rep.Actor{Owner: knight, Parent: gate}, get[rep.Actor](g, squire))
	assert.Equal(t, knight, ecs.Target(g.World, squire, ecs.ComponentID[Leash](g.World)))
	assert.Equal(t, &Gold{Coins: 5}, get[Gold](g, g.Server.Subobject(knight, "pouch")))
	assert.Equal(t, &rep.Subobject{Of: knight, Group: guild}, get[rep.Subobject](g, g.named("sword")))
	assert.Equal(t, &rep.Subobject{Of: gate}, get[rep.Subobject](g, g.named("lamp")))
	assert.Equal(t, 3, count[rep.Subobject](g))
	assert.Nil(t, get[rep.Actor](g, stores))
	assert.Equal(t, &Weather{0.25}, get[Weather](g, stores))
	assert.Equal(t, &Journal{map[ecs.Entity]int{squire: 2, {}: 3}, opened}, get[Journal](g, stores))
	assert.Equal(t, &Bag{[]Item{{"key", []byte{1, 2}, g.named("cellar"), [2][]int16{{-1}, {}}}, {}}}, get[Bag](g, stores))
	for _, name := range []string{"spark", "ember", "scaffold", "postern"} {
		assert.Zero(t, g.named(name), name)
	}

	stranger, member := g.join(0), g.join(0)
	member.ServerPlayer.JoinGroup(guild)
	g.Settle()
	assert.False(t, stranger.Has(squire), "the rule is lost")
	assert.True(t, member.Has(squire))
	assert.Equal(t, &Gold{Coins: math.MinInt64}, simtest.Seen[Gold](stranger, knight), "the condition is lost")
	assert.True(t, simtest.Seen[Door](stranger, gate).IsOpen)
	assert.Nil(t, simtest.Seen[Gold](stranger, gate))
	assert.True(t, stranger.Has(g.named("lamp")))
	assert.Zero(t, named(t, stranger.World(), "postern"))
}

// WORLD-1, WORLD-2: all that a world holds comes back, whether or not a Send had seen it, and reaches the clients.
func TestALoadedWorldEqualsTheOriginal(t *testing.T) {
	for steps := range 2 {
		from, to := start(t, build{place: placeKeep}), start(t, build{place: placeKeep})
		from.furnish()
		from.Steps(steps)
		gate := to.named("gate")
		hinge := get[Door](to, gate).hinge
		assert.Empty(t, to.load(from.saved()).Unplaced)
		assert.Same(t, hinge, get[Door](to, gate).hinge, "an actor of the map keeps its entity, and what is not saved")
		to.assertFurnished()
	}
}

// WORLD-1: a load replaces what is there, in a running game too, and its clients follow.
func TestALoadReplacesTheWorld(t *testing.T) {
	from, g := start(t, build{place: placeKeep}), start(t, build{place: placeKeep})
	from.furnish()
	data, watcher := from.saved(), g.join(0)
	hero := g.Spawn(Name{"hero"}, Position{})
	watcher.ServerPlayer.Possess(hero)
	for range 3 {
		wolf := g.Spawn(Name{"wolf"}, Position{}, Leash{})
		ecs.SetTarget(g.World, wolf, ecs.ComponentID[Leash](g.World), wolf)
		g.Server.Possess(wolf, g.named("gate"))
		require.NoError(t, g.Server.SetRule(g.named("gate"), repgraph.Everyone, repgraph.Deny))
		g.World.RemoveEntity(g.named("cellar"))
		g.Settle()
		assert.Empty(t, g.load(data).Unplaced)
		g.Settle()
		assert.Zero(t, g.named("wolf"))
		assert.Zero(t, named(t, watcher.World(), "wolf"))
		assert.True(t, watcher.Has(g.named("cellar")))
		assert.Equal(t, hero, watcher.ServerPlayer.Pawn())
	}
	g.assertFurnished()
}

// WORLD-2: a dormant actor of the map that is as the map made it is not sent to a client that joins after a load.
func TestAnUnchangedMapCostsNoBytes(t *testing.T) {
	place := func(w *ecs.World) {
		for i := range 200 {
			ecs.NewWith(w, rep.Actor{Dormant: true}, rep.Placed(i+1), Position{}, Name{"a rather long name"}, Knight{})
		}
	}
	bytesToJoin := func(g *game) uint64 {
		g.join(0)
		g.Settle()
		return g.Server.Stats().BytesSent
	}
	fresh := start(t, build{place: place})
	want := bytesToJoin(fresh)
	loaded := launch(t, build{place: place})
	loaded.Server.OnEnterMap(func(server.MapChange) { loaded.load(fresh.saved()) })
	assert.InEpsilon(t, want, bytesToJoin(loaded), 0.05)
}

// blocked is a writer that waits.
type blocked struct {
	io.Writer
	gate chan struct{}
}

func (b blocked) Write(data []byte) (int, error) {
	<-b.gate
	return b.Writer.Write(data)
}

// WORLD-3: a save is the world of the moment that it was asked for, whatever the game does while it waits to be written.
func TestASaveIsOfOneMoment(t *testing.T) {
	g, to := start(t, build{place: placeKeep}), start(t, build{place: placeKeep})
	g.furnish()
	gate := make(chan struct{})
	var out bytes.Buffer
	jobs := []*save.Job{g.Save(blocked{io.Discard, gate}), g.Save(&out), g.Save(io.Discard), g.Save(io.Discard)}
	require.ErrorIs(t, g.Save(io.Discard).Wait(), save.ErrBusy)

	item := &get[Bag](g, g.named("stores")).Items[0]
	item.Label, item.Runes[0], item.Counts[0][0] = "changed", 9, 9
	clear(get[Journal](g, g.named("stores")).Visits)
	get[Position](g, g.named("knight")).X++
	g.World.RemoveEntity(g.named("squire"))
	g.Steps(3)
	close(gate)
	for _, job := range jobs {
		require.NoError(t, job.Wait())
	}
	to.load(out.Bytes())
	to.assertFurnished()
}

// WORLD-3: once a save has met a world of its size, the tick allocates next to nothing for the next, and the bytes are the same.
func TestARepeatedSaveReusesItsMemory(t *testing.T) {
	g := start(t, build{})
	for i := range 5000 {
		g.Spawn(Position{X: float64(i)}, Name{"crate"}, Knight{})
	}
	g.Step()
	first := g.saved()
	assert.Equal(t, first, g.saved())
	assert.Less(t, save.AllocatedByCopy(g.Saver), uint64(10_000))
}

// WORLD-8: a save and a character that an earlier release wrote load whole. Never regenerate the samples.
func TestTheSamplesLoad(t *testing.T) {
	world, err := os.ReadFile("testdata/world-v1.save")
	require.NoError(t, err)
	g := start(t, build{place: placeKeep, Config: save.Config{Character: save.ByUser}})
	g.load(world)
	g.assertFurnished()
	// User 1 had logged out, and user 2 was in play.
	g.assertOutfitted(g.join(1), ecs.Entity{})
	g.assertOutfitted(g.join(2), g.named("gate"))

	player, err := os.ReadFile("testdata/player-v1.save")
	require.NoError(t, err)
	c := g.join(0)
	require.NoError(t, g.LoadPlayer(c.ServerPlayer, player))
	g.assertOutfitted(c, ecs.Entity{})
}

// WORLD-2: a load needs the map that the save was made on, and no save is made while the map is missing.
func TestASaveBelongsToItsMap(t *testing.T) {
	keep, early := start(t, build{place: placeKeep}), launch(t, build{place: placeKeep})
	path := t.TempDir() + "/world.save"
	require.NoError(t, keep.SaveFile(path).Wait())
	name, err := save.MapOf(path)
	require.NoError(t, err)
	assert.Equal(t, "keep", name)

	_, err = early.LoadFile(path)
	require.ErrorIs(t, err, save.ErrMap)
	assert.ErrorContains(t, err, "OnEnterMap")
	require.ErrorIs(t, early.Save(io.Discard).Wait(), save.ErrMap)
	_, err = start(t, build{}).LoadFile(path)
	require.ErrorIs(t, err, save.ErrMap)
	assert.ErrorContains(t, err, `the save was made on "keep"`)
}
