package state_test

import (
	"bytes"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/systems/client"
	"github.com/cellcast/cellcast/systems/server"
	"github.com/cellcast/cellcast/systems/simtest"
	"github.com/cellcast/cellcast/wire/simnet"
)

const chunkBytes = 16 << 10

type chunk struct{ Cells [chunkBytes]uint8 }

type deed struct {
	Text string `net:"len=4000,owner"`
}

var (
	rumble      = rep.NewMulticast[struct{}]("rumble")
	chunkSchema = schemaWith(rep.Component[chunk]("chunk"), rep.Component[deed]("deed"), rumble)
	distantLink = simnet.Conditions{Latency: 75 * time.Millisecond}
)

// noise is a chunk that cannot be compressed.
func noise(seed int) (c chunk) {
	_, _ = rand.NewChaCha8([32]byte{byte(seed), byte(seed >> 8)}).Read(c.Cells[:])
	return c
}

// strata is a chunk of layers, with a mark of its own.
func strata(seed int) (c chunk) {
	for i := range c.Cells {
		c.Cells[i] = uint8(i >> 11)
	}
	c.Cells[0], c.Cells[1] = byte(seed), byte(seed>>8)
	return c
}

func chunkOf(g *simtest.Game, e ecs.Entity) *chunk { return ecs.NewMap[chunk](g.World).Get(e) }

// arrivalsOf records the server's entities whose chunks come to a client, in order.
func arrivalsOf(g *simtest.Game, c *simtest.Client) *[]ecs.Entity {
	arrived := new([]ecs.Entity)
	client.OnChange(c.Client, func(change client.Change[chunk]) {
		if change.Added {
			*arrived = append(*arrived, g.Server.Entity(ecs.NewMap[rep.Proxy](c.World()).Get(change.Entity).ID))
		}
	})
	return arrived
}

// requireCompact holds a server to a number of bytes for each of a component's 16 KiB, when it is new and after edits all over it.
func requireCompact[T any](t *testing.T, most float64, edit func(value *T, round int)) {
	const count = 32
	g := simtest.New(t, rep.NewSchema("big/1", rep.Component[T]("big", rep.Push())), simtest.Config{})
	var all []ecs.Entity
	for range count {
		var value T
		edit(&value, 0)
		all = append(all, g.Spawn(value))
	}
	before := liveHeap()
	for round := range 3 {
		g.Steps(2)
		require.Less(t, float64(liveHeap()-before)/(count*chunkBytes), most, "%v after %d edits", reflect.TypeFor[T](), round)
		for _, e := range all {
			edit(ecs.NewMap[T](g.World).Get(e), round+1)
			server.MarkDirty[T](g.Server, e)
		}
	}
}

// BIG-1: a large array or list of numbers costs the server little more than its own size.
func TestBigValuesTakeLittleMemory(t *testing.T) {
	type (
		blob struct {
			Data []byte `net:"len=16384"`
		}
		cube    [16][16][32]uint16
		mask    [chunkBytes]bool
		heights struct {
			At [chunkBytes / 4]float32 `net:"min=0,max=500,step=0.1"`
		}
		blocks [chunkBytes / 2]struct {
			Kind  uint8
			Light uint8 `net:"max=15"`
		}
	)
	requireCompact(t, 1.5, func(c *chunk, round int) { *c = noise(round) })
	requireCompact(t, 2.5, func(c *chunk, round int) {
		for i := range 1000 {
			c.Cells[16*i+round]++
		}
	})
	requireCompact(t, 1.5, func(b *blob, round int) { b.Data = bytes.Repeat([]byte{byte(round)}, chunkBytes) })
	requireCompact(t, 1.5, func(c *cube, round int) { c[1][2][round] = 900 })
	requireCompact(t, 0.5, func(m *mask, round int) { m[round] = true })
	requireCompact(t, 1, func(h *heights, round int) { h.At[round] = 7 })
	requireCompact(t, 1.2, func(b *blocks, round int) { b[round].Light = 7 })
}

// BIG-2: one changed voxel costs a few bytes, however many changed before it, and a client that is sent the chunk
// again hears of no change.
func TestOneChangedVoxel(t *testing.T) {
	g := simtest.New(t, chunkSchema, simtest.Config{})
	a, e := g.Join(), g.Spawn(noise(1), score{})
	g.Settle()
	tapped, changes := tapInto(a), changesOf[chunk](a)
	costOf := func(change func()) int {
		g.Settle()
		g.Steps(20)
		tapped.take()
		change()
		g.Step()
		return tapped.take()
	}
	plain := costOf(func() { ecs.NewMap[score](g.World).Get(e).Points++ })
	for _, earlier := range []int{0, 1500, 1500, chunkBytes} {
		for _, i := range g.Random.Perm(chunkBytes)[:earlier] {
			chunkOf(g, e).Cells[i]++
		}
		cost := costOf(func() { chunkOf(g, e).Cells[chunkBytes-1]++ })
		t.Logf("after %d changes, one more takes a packet of %d bytes, and a counter one of %d", earlier, cost, plain)
		// Either packet may also acknowledge a keep-alive, in 3 bytes.
		require.LessOrEqual(t, cost, plain+8+3)
	}
	g.Settle()
	require.True(t, *chunkOf(g, e) == seen[chunk](t, a, e))
	*changes = nil
	set(g.World, e, label{})
	g.Settle()
	require.Empty(t, *changes)
}

// BIG-2: under loss, a client only ever has a chunk as the server had it, whether it was dug, flooded or replaced.
func TestChunksConverge(t *testing.T) {
	onRoughNetworks(t, chunkSchema, server.Config{}, func(t *testing.T, g *simtest.Game) {
		a, e := g.Join(), g.Spawn(strata(0))
		history := map[chunk]bool{strata(0): true}
		client.OnChange(a.Client, func(c client.Change[chunk]) { require.True(t, history[c.New]) })
		for tick := range 200 {
			for range pick(g, 0, 1, 1, 1, 5, 40, 700) {
				chunkOf(g, e).Cells[g.Random.IntN(chunkBytes)] = uint8(g.Random.IntN(4))
			}
			if g.Random.IntN(40) == 0 {
				*chunkOf(g, e) = pick(g, strata(tick), noise(tick))
			}
			history[*chunkOf(g, e)] = true
			g.Step()
		}
		g.Settle()
		require.True(t, *chunkOf(g, e) == seen[chunk](t, a, e))
	})
}

// BIG-3: large records fill a link, and flood none.
func TestChunksUseTheLink(t *testing.T) {
	for _, test := range []struct {
		byteRate, chunks int
		loss             float64
		within           time.Duration
	}{
		{0, 128, 0, 2 * time.Second},
		{0, 128, 0.03, 4 * time.Second},
		{1_000_000, 256, 0, 6 * time.Second},
		{100_000, 48, 0, 10 * time.Second},
	} {
		link := distantLink
		link.ByteRate, link.Loss = test.byteRate, test.loss
		g := simtest.New(t, chunkSchema, simtest.Config{Conditions: link})
		a, start := g.Join(), g.Net.Now()
		arrived, tapped := arrivalsOf(g, a), tapInto(a)
		for n := range test.chunks {
			g.Spawn(rep.Actor{Dormant: true}, noise(n))
		}
		g.Until(func() bool { return len(*arrived) >= test.chunks })
		took, overhead := g.Net.Now().Sub(start), float64(tapped.take())/float64(test.chunks*chunkBytes)
		t.Logf("%d KiB at %d bytes a second and %v loss: %v, and %.2f bytes sent for each", test.chunks*16, test.byteRate, test.loss, took, overhead)
		require.Less(t, took, test.within)
		require.Less(t, overhead, 1.25)
	}
}

// BIG-4: chunks arrive nearest first, and an urgent large update overtakes those that wait.
func TestLargeRecordsGoByPriority(t *testing.T) {
	g := simtest.New(t, chunkSchema, simtest.Config{Conditions: distantLink, Server: server.Config{ByteRate: 100_000}})
	a, chest := joinAt(g, 0, 0), g.Spawn(rep.Actor{Priority: 64}, place{X: 1})
	g.Settle()
	arrived, byDistance := arrivalsOf(g, a), make([]ecs.Entity, 40)
	for _, n := range g.Random.Perm(len(byDistance)) {
		byDistance[n] = g.Spawn(place{X: 3 * float64(n)}, noise(n))
	}
	g.Run(2 * time.Second)
	early := len(*arrived)
	require.Greater(t, early, 5)
	require.Equal(t, byDistance[:early], *arrived)

	set(g.World, chest, noise(99))
	g.Until(func() bool { return simtest.Seen[chunk](a, chest) != nil })
	require.LessOrEqual(t, len(*arrived), early+4)
}

// BIG-4: large updates share a full link by priority, and starve neither the least urgent nor an actor that keeps
// needing a full record.
func TestNoLargeRecordStarves(t *testing.T) {
	g := simtest.New(t, chunkSchema, simtest.Config{Server: server.Config{ByteRate: 200_000}})
	a, updates := g.Join(), map[float32]int{}
	var busy []ecs.Entity
	for n := range 12 {
		busy = append(busy, g.Spawn(rep.Actor{Priority: []float32{1, 4}[n%2]}, chunk{}))
	}
	client.OnChange(a.Client, func(c client.Change[chunk]) {
		updates[actorOf(g, g.Server.Entity(ecs.NewMap[rep.Proxy](a.World()).Get(c.Entity).ID)).Priority]++
	})
	restless := g.Spawn(rep.Actor{Priority: 0.25}, noise(0))
	for tick := range 450 {
		if tick%2 == 0 {
			fresh := noise(tick)
			for _, e := range busy {
				*chunkOf(g, e) = fresh
			}
			set(g.World, restless, score{})
		} else {
			ecs.NewMap[score](g.World).Remove(restless)
		}
		g.Step()
	}
	require.InDelta(t, 3.5, float64(updates[4])/float64(updates[1]), 1, "%v", updates)
	require.NotZero(t, updates[0.25])
}

// BIG-5, PROP-8: large records are compressed, also ahead of a call, and each client still gets only what it may see.
func TestLargeRecordsAreCompressed(t *testing.T) {
	g := simtest.New(t, chunkSchema, simtest.Config{})
	owner, other := g.Join(), g.Join()
	g.Settle()
	tapped, title := tapInto(owner), deed{strings.Repeat("mine ", 800)}
	for _, called := range []bool{false, true} {
		e := g.Spawn(rep.Actor{Owner: owner.ServerPlayer.Controller()}, strata(1), title)
		if called {
			require.NoError(t, server.Multicast(g.Server, rumble, e, struct{}{}))
		}
		g.Settle()
		require.Less(t, tapped.take(), 600)
		require.True(t, strata(1) == seen[chunk](t, owner, e) && strata(1) == seen[chunk](t, other, e))
		require.Equal(t, []deed{title, {}}, []deed{seen[deed](t, owner, e), seen[deed](t, other, e)})
	}
}

// playTerrain has some clients come upon 96 chunks at once. It returns how many each has after each tick.
func playTerrain(t *testing.T, clients, workers int) (taps []*tap, progress [][]int) {
	g := simtest.New(t, chunkSchema, simtest.Config{Server: server.Config{Workers: workers}})
	var arrived []*[]ecs.Entity
	for range clients {
		c := g.Join()
		taps, arrived = append(taps, tapInto(c)), append(arrived, arrivalsOf(g, c))
	}
	for n := range 96 {
		g.Spawn(strata(n))
	}
	g.Until(func() (done bool) {
		counts, done := make([]int, clients), true
		for n := range counts {
			counts[n] = len(*arrived[n])
			done = done && counts[n] == 96
		}
		progress = append(progress, counts)
		return done
	})
	return taps, progress
}

// BIG-6: a tick compresses 512 KiB at most. A record that has been compressed costs each further client an eighth
// of that work, the clients take turns, and the bytes do not depend on the workers.
func TestTheWorkOnLargeRecordsIsBounded(t *testing.T) {
	_, alone := playTerrain(t, 1, 1)
	for tick := 1; tick < len(alone); tick++ {
		require.LessOrEqual(t, alone[tick][0]-alone[tick-1][0], 32)
	}
	taps, together := playTerrain(t, 18, 1)
	require.Less(t, len(together), 4*len(alone), "%v", together)
	halfway := together[len(together)*2/3]
	require.NotContains(t, halfway, 0)

	withWorkers, _ := playTerrain(t, 18, 3)
	for n := range taps {
		requireSamePackets(t, taps[n], withWorkers[n])
	}
}
