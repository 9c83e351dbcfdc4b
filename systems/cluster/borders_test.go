package cluster_test

import (
	"context"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/repgraph"
	"github.com/cellcast/cellcast/systems/client"
	"github.com/cellcast/cellcast/systems/cluster"
	"github.com/cellcast/cellcast/systems/server"
	"github.com/cellcast/cellcast/wire"
)

// square returns the region of a grid of 1,000 by 1,000.
func square(column, row float64) server.Region {
	return server.Region{MinX: 1000 * column, MinY: 1000 * row, MaxX: 1000 * (column + 1), MaxY: 1000 * (row + 1)}
}

func inRegion(region server.Region) setup { return setup{Config: cluster.Config{Region: region}} }

func (w *world) awaitNeighbours(z *zone, names ...string) {
	w.tb.Helper()
	w.until("the borders are up", func() bool { return slices.Equal(z.Neighbours(), names) })
}

func (z *zone) positionOf(id wire.NetID) *Position {
	return ecs.NewMap[Position](z.world).Get(z.server.Entity(id))
}

func (z *zone) isAuthorityOf(id wire.NetID) bool {
	return z.positionOf(id) != nil && z.ZoneOf(z.server.Entity(id)) == z.Name()
}

// GHOST-1: zones find their neighbours, corners included, and a region that is bad or taken is refused.
func TestRegions(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1)
	quick := inRegion(square(0, 0))
	quick.Lease = 5 * time.Second
	home := w.start("home", quick)
	corner, far, room := w.start("corner", inRegion(square(1, 1))), w.start("far", inRegion(square(2, 0))), w.start("room", setup{})
	w.start("west", inRegion(server.Region{MinX: math.Inf(-1), MaxY: 1000}))
	w.awaitNeighbours(home, "corner", "west")
	w.awaitNeighbours(corner, "far", "home")
	w.awaitNeighbours(far, "corner")
	assert.Empty(t, room.Neighbours())
	assert.Equal(t, square(1, 1), room.Zones()[0].Region)

	_, err := w.try("rival", inRegion(square(0.5, -0.5)))
	assert.ErrorIs(t, err, cluster.ErrRegionTaken)
	assert.ErrorContains(t, err, "zone home")
	_, err = w.try("flat", inRegion(server.Region{MinX: 5, MaxX: 5, MaxY: 1}))
	assert.ErrorContains(t, err, "no area")
	_, err = w.try("vague", setup{Config: cluster.Config{Hysteresis: 1}})
	assert.ErrorContains(t, err, "give it a Region")

	w.close(corner)
	w.awaitNeighbours(home, "west")
	w.start("heir", inRegion(square(1, 1)))
	w.awaitNeighbours(home, "heir", "west")
}

// GHOST-1: of zones that claim the same ground at once, at most one gets it.
func TestARegionIsNeverSharedInARace(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1)
	var joined atomic.Int64
	var racers sync.WaitGroup
	// A zone that has joined never ticks, and so never shows the others that it is running.
	ctx, cancel := context.WithTimeout(w.context(), time.Second)
	defer cancel()
	for _, name := range []string{"a", "b", "c"} {
		srv, err := server.New(ecs.NewWorld(), schema, w.net.Listen(name), server.Config{})
		require.NoError(t, err)
		conn := w.nodes.connect(nil).conn
		racers.Go(func() {
			z, err := cluster.Join(ctx, conn, srv, cluster.Config{Name: name, Region: square(0, 0), Lease: patience, Logger: quiet})
			if err == nil {
				joined.Add(1)
				t.Cleanup(func() { _ = z.Close(ctx) })
			}
		})
	}
	racers.Wait()
	assert.LessOrEqual(t, joined.Load(), int64(1))
}

// GHOST-8, GHOST-11: an actor crosses by position with its passenger, its rules and its references, and to the players of
// both zones and of a third it is one entity that never steps back.
func TestActorsCrossByPosition(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1)
	west, east, south := w.start("west", inRegion(square(-1, 0))), w.start("east", inRegion(square(0, 0))), w.start("south", inRegion(square(0, -1)))
	w.awaitNeighbours(west, "east", "south")
	w.awaitNeighbours(east, "south", "west")
	w.awaitNeighbours(south, "east", "west")
	stone := ecs.NewWith(west.world, rep.Actor{}, Position{-20, 1})
	cart := ecs.NewWith(west.world, rep.Actor{}, Position{-1, 1}, Hero{Mule: stone}, Ledger{Minted: 7})
	rider := ecs.NewWith(west.world, rep.Actor{Parent: cart, Attached: true, Relative: true}, Position{0, 1})
	cartID, riderID, stoneID := west.server.ID(cart), west.server.ID(rider), west.server.ID(stone)
	pouchID := west.server.ID(west.server.Subobject(cart, "pouch"))

	var watchers []*bot
	for i, z := range []*zone{west, east, south, east} {
		b := w.join(uint64(i+1), z)
		w.until("the client has the cart", func() bool { return i == 3 || !b.Entity(riderID).IsZero() })
		watchers = append(watchers, b)
	}
	shunned := watchers[3]
	require.NoError(t, west.server.SetRule(cart, east.Player(4).Group(), repgraph.Deny))
	w.until("the rule holds", func() bool {
		return shunned.Entity(cartID).IsZero() && !slices.Contains(slices.Collect(east.Player(4).Actors), east.server.Entity(cartID))
	})
	shunned.OnSpawn(func(s client.Spawn) { assert.NotEqual(t, cartID, shunned.ID(s.Entity)) })
	for _, b := range watchers[:3] {
		b.OnDespawn(func(d client.Despawn) { t.Errorf("user %d lost an entity: %v", b.user, d.Ending) })
		client.OnChange(b.Client, func(c client.Change[Position]) { assert.True(t, c.Added || c.New.Y >= c.Old.Y) })
	}

	goal := 4.9
	w.system = func(z *zone) {
		if z.isAuthorityOf(cartID) {
			at := z.positionOf(cartID)
			at.X, at.Y = at.X+max(-0.5, min(0.5, goal-at.X)), min(100, at.Y+0.01)
		}
	}
	w.until("the cart is within the hysteresis", func() bool { return east.positionOf(cartID).X > 4.8 })
	for range 50 {
		w.step()
	}
	require.True(t, west.isAuthorityOf(cartID))
	require.Empty(t, west.departures)

	for _, leg := range [][2]*zone{{west, east}, {east, west}, {west, east}} {
		from, to := leg[0], leg[1]
		ghost := to.server.Entity(cartID)
		goal = map[*zone]float64{west: -10, east: 10}[to]
		require.NoError(t, w.departure(from).Err)
		w.until("the cart has crossed", func() bool { return to.isAuthorityOf(cartID) })
		assert.Equal(t, ghost, to.arrivals[len(to.arrivals)-1].Actor)
		assert.True(t, to.isAuthorityOf(riderID))
		assert.Equal(t, int64(7), ecs.NewMap[Ledger](to.world).Get(ghost).Minted)
		assert.Equal(t, to.server.Entity(stoneID), ecs.NewMap[Hero](to.world).Get(ghost).Mule)
		assert.Equal(t, pouchID, to.server.ID(to.server.Subobject(ghost, "pouch")))
		assert.Equal(t, to.Name(), from.ZoneOf(from.server.Entity(cartID)))
		assert.False(t, ecs.NewMap[Ledger](from.world).Has(from.server.Entity(cartID)))
		assert.ErrorIs(t, from.HandoffActor(from.server.Entity(cartID), to.Name()), cluster.ErrNotHeld)
		w.until("all see it there", func() bool {
			return !slices.ContainsFunc(watchers[:3], func(b *bot) bool { return ecs.NewMap[Position](b.World()).Get(b.Entity(cartID)).X != goal })
		})
	}
}

// GHOST-6, GHOST-11: a crashed zone's ghosts go within its lease. An actor that walks into its region stays, the game is told,
// and it crosses once the zone is back.
func TestANeighbourThatIsDown(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1)
	frail := inRegion(square(0, 0))
	frail.Lease = 3 * time.Second
	west, east := w.start("west", inRegion(square(-1, 0))), w.start("east", frail)
	native := east.server.ID(ecs.NewWith(east.world, rep.Actor{}, Position{5, 5}))
	w.until("the ghost has come", func() bool { return west.positionOf(native) != nil })
	w.crash(east)
	crashed := west.server.Now()
	for lastSeen := crashed; west.positionOf(native) != nil; w.step() {
		require.Less(t, lastSeen.Sub(crashed), frail.Lease)
		lastSeen = west.server.Now()
	}
	w.until("the lease is over", func() bool { return !lists(west.Zones(), "east") })

	wolf := west.server.ID(ecs.NewWith(west.world, rep.Actor{}, Position{20, 5}))
	d := w.departure(west)
	assert.ErrorIs(t, d.Err, cluster.ErrNoZone)
	assert.True(t, d.Stayed && d.To == "east" && west.server.ID(d.Actor) == wolf && west.isAuthorityOf(wolf))
	east = w.start("east", inRegion(square(0, 0)))
	w.until("the wolf has crossed", func() bool { return east.isAuthorityOf(wolf) && west.positionOf(wolf) != nil })
	assert.False(t, west.isAuthorityOf(wolf))
}

// GHOST-6: when a zone's connections to NATS break and come back, its ghosts stay and catch up.
func TestGhostsOutlastABrokenConnection(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1)
	west, east := w.start("west", inRegion(square(-1, 0))), w.start("east", inRegion(square(0, 0)))
	id := west.server.ID(ecs.NewWith(west.world, rep.Actor{}, Position{-5, 0}))
	w.until("the ghost has come", func() bool { return east.positionOf(id) != nil })
	ghost := east.server.Entity(id)
	for _, z := range []*zone{west, east} {
		z.line.silence(true)
		z.line.silence(false)
		for range 20 {
			west.positionOf(id).Y++
			w.step()
		}
		w.until("the ghost has caught up", func() bool {
			require.Equal(t, ghost, east.server.Entity(id))
			return *east.positionOf(id) == *west.positionOf(id)
		})
	}
}

// BenchmarkGhostLag ticks two zones at 30 Hz, half a tick apart, and counts by how many ticks a ghost is behind its actor
// when the neighbour's systems see it.
func BenchmarkGhostLag(b *testing.B) {
	w := newWorld(b, 1)
	west, east := w.start("west", inRegion(square(-1, 0))), w.start("east", inRegion(square(0, 0)))
	var ids []wire.NetID
	for i := range 2500 {
		ids = append(ids, west.server.ID(ecs.NewWith(west.world, rep.Actor{}, Position{X: -float64(i % 150)})))
	}
	last := ids[len(ids)-1]
	w.until("the ghosts have come", func() bool { return east.positionOf(last) != nil })
	var lags []float64
	for b.Loop() {
		for _, z := range []*zone{west, east} {
			time.Sleep(z.server.TickInterval() / 2)
			now := w.net.Advance(z.server.TickInterval() / 2)
			require.NoError(b, z.server.Receive(now))
			if z == east {
				// One tick's step is 0.25. The actor's own zone is in the tick after its last Send.
				lags = append(lags, 1+(west.positionOf(last).Y-east.positionOf(last).Y)*4)
			}
			for i := 0; z == west && i < len(ids); i++ {
				z.positionOf(ids[i]).Y += 0.25
			}
			z.server.Send(now)
		}
	}
	slices.Sort(lags)
	b.ReportMetric(lags[len(lags)/2], "p50-ticks")
	b.ReportMetric(lags[len(lags)-1], "worst-ticks")
}
