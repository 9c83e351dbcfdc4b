package cluster_test

import (
	"context"
	"errors"
	"flag"
	"maps"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/systems/client"
	"github.com/cellcast/cellcast/systems/cluster"
	"github.com/cellcast/cellcast/systems/server"
	"github.com/cellcast/cellcast/systems/simtest"
	"github.com/cellcast/cellcast/wire"
)

var crossings = flag.Int("crossings", 150, "how many crossings TestCrossings waits for")

// circuit returns a route that goes round some places, each given as x and y.
func circuit(places ...float64) func() (x, y float64) {
	next := 0
	return func() (x, y float64) {
		x, y = places[next], places[next+1]
		next = (next + 2) % len(places)
		return x, y
	}
}

// CROSS-3 to CROSS-7, CROSS-9, CROSS-10: bots roam, dither on the lines, circle the corner and cut across it. Each checks all
// that it is shown as it goes: see walker. At rest each has what one server with the whole world would send it.
func TestCrossings(t *testing.T) {
	t.Parallel()
	p := newPlain(t, *chaosSeed)
	for _, name := range slices.Sorted(maps.Keys(quarters)) {
		p.populate(p.start(name, 0))
		// The zones start at different ticks.
		p.run(20)
	}
	const past, short = plainHysteresis + 0.6, plainHysteresis - 0.5
	anywhere := func() (x, y float64) {
		return plainSize * (p.random.Float64() - 0.5), plainSize * (p.random.Float64() - 0.5)
	}
	for i := range 20 {
		along := 4 * float64(i-10)
		routes := [...]func() (x, y float64){
			anywhere,
			circuit(past, along, -past, along),
			circuit(along, past, along, -past),
			circuit(past, past, -past, -past),
			circuit(past, past, -past, past, -past, -past, past, -past),
		}
		p.join(p.zones[i%4], time.Duration(i%3)*25*time.Millisecond, routes[i%len(routes)])
	}
	waverer := p.join(p.zones[0], 0, circuit(short, 20, -short, 20))

	total := 0
	for total < *crossings {
		before := total
		p.until("a bot has crossed", func() bool {
			total = 0
			for _, w := range p.walkers {
				total += w.crossings
			}
			return total > before
		})
	}
	p.isResting = true
	p.run(45)
	p.until("all is at rest", p.isAtRest)
	p.run(45)

	require.Zero(t, waverer.crossings)
	p.checkCounts()
	p.checkAgainstOneServer()
	gaps := map[int]int{}
	for _, w := range p.walkers {
		for length, count := range w.gaps {
			gaps[length] += count
		}
	}
	t.Logf("%d crossings in %d ticks; by the ticks in no zone: %v", total, p.steps, gaps)
	t.Logf("other players' pawns stood still in %d of %d frames", p.stillFrames, p.pawnFrames)
}

// populate gives a zone things that stand, and things that stroll across the borders.
func (p *plain) populate(q *quarter) {
	side := quarters[q.Name()]
	for i := range 12 {
		e := ecs.NewWith(q.world, rep.Actor{}, Wounds{}, Gait{X: side.X * plainSize * p.random.Float64(), Y: side.Y * plainSize * p.random.Float64()})
		if i%4 == 0 {
			ecs.NewMap[Stroll](q.world).Set(e, Stroll{X: 1 + 4*p.random.Float64(), Y: 1 + 4*p.random.Float64()})
		}
	}
}

func (p *plain) isAtRest() bool {
	for _, q := range p.zones {
		for range q.server.Strays {
			return false
		}
	}
	isAway := func(w *walker) bool { return w.stepsAway > 0 }
	return p.hitsUnderWay == 0 && !slices.ContainsFunc(p.walkers, isAway) && len(p.recent[p.steps%len(p.recent)]) == 13*len(p.zones)+len(p.walkers)
}

// checkCounts checks that the last calls, keys and hits have arrived too, and that no handoff failed.
func (p *plain) checkCounts() {
	for _, w := range p.walkers {
		q := p.zoneOf(w)
		require.Equal(p.tb, &Tally{w.asked, w.told}, ecs.NewMap[Tally](q.world).Get(q.Player(w.user).Controller()))
		require.Equal(p.tb, w.hops, w.keys.Stats().Accepted)
		for _, other := range p.zones {
			require.Equal(p.tb, other.tolls, w.tolls[other.server.ID(other.beacon)])
		}
	}
	require.NotEmpty(p.tb, p.hits)
	for _, q := range p.zones {
		for e, wounds := range ecs.NewMap[Wounds](q.world).All() {
			if q.gaits.Has(e) && !q.ghosts.Has(e) {
				require.Equal(p.tb, p.hits[q.server.ID(e)], wounds.Count)
			}
		}
		for _, d := range q.departures {
			require.NoError(p.tb, d.Err)
		}
		require.InDelta(p.tb, uint64(p.zones[0].server.Tick()), uint64(q.server.Tick()), 2)
	}
}

// seen is what a client has of an entity.
type seen struct {
	X, Y           float64
	wounds, gold   int32
	owner          wire.NetID
	role           rep.Role
	gait, hasPurse bool
}

func worldOf(c *client.Client) map[wire.NetID]seen {
	all, world := map[wire.NetID]seen{}, c.World()
	for e, proxy := range ecs.NewMap[rep.Proxy](world).All() {
		s := seen{owner: c.ID(c.Owner(e)), role: proxy.Role}
		if g := ecs.NewMap[Gait](world).Get(e); g != nil && proxy.Role != rep.Autonomous {
			s.X, s.Y, s.gait = g.X, g.Y, true
		}
		if wounds := ecs.NewMap[Wounds](world).Get(e); wounds != nil {
			s.wounds = wounds.Count
		}
		if purse := ecs.NewMap[Purse](world).Get(e); purse != nil {
			s.gold, s.hasPurse = purse.Gold, true
		}
		all[proxy.ID] = s
	}
	return all
}

// checkAgainstOneServer copies every zone's own actors to one server, and gives each bot a twin there.
func (p *plain) checkAgainstOneServer() {
	big := simtest.New(p.tb, plainSchema, simtest.Config{Server: plainConfig})
	require.NoError(p.tb, big.Server.SetIDSpace(server.MaxIDSpace))
	big.Server.OnLogin(func(player *server.Player) error {
		return big.Server.SetID(player.Controller(), p.walkers[player.Peer().UserID-1].Player().ID())
	})
	var twins []*simtest.Client
	for _, w := range p.walkers {
		twins = append(twins, big.Await(big.DialAs(w.user, client.Config{})))
	}
	for _, q := range p.zones {
		q.copyTo(p.tb, big)
	}
	for i, w := range p.walkers {
		twins[i].ServerPlayer.Possess(big.Server.Entity(w.ID(w.Player().Pawn())))
	}
	big.Settle()

	for i, w := range p.walkers {
		want, got := worldOf(twins[i].Client), worldOf(w.Client)
		// A server keeps an actor that has only just left its cull distance, and that server's clients have not moved.
		at := w.gaits.Get(w.Player().Pawn())
		isAtTheEdge := func(id wire.NetID, _ seen) bool {
			e := big.Server.Entity(id)
			if part := ecs.NewMap[rep.Subobject](big.World).Get(e); part != nil {
				e = part.Of
			}
			if parent := ecs.NewMap[rep.Actor](big.World).Get(e).Parent; !parent.IsZero() {
				e = parent
			}
			g := ecs.NewMap[Gait](big.World).Get(e)
			return g != nil && math.Abs(math.Hypot(g.X-at.X, g.Y-at.Y)/plainSight-1.05) < 0.051
		}
		maps.DeleteFunc(want, isAtTheEdge)
		maps.DeleteFunc(got, isAtTheEdge)
		require.Equal(p.tb, want, got, "user %d", w.user)
		truth := ecs.NewMap[Gait](big.World).Get(twins[i].ServerPlayer.Pawn())
		require.Equal(p.tb, [2]float64{truth.X, truth.Y}, [2]float64{at.X, at.Y})
	}
}

// copyTo copies a zone's own actors and subobjects, but for its controllers, under their ids.
func (q *quarter) copyTo(tb testing.TB, big *simtest.Game) {
	copies := map[ecs.Entity]ecs.Entity{}
	actors, parts := ecs.NewMap[rep.Actor](q.world), ecs.NewMap[rep.Subobject](q.world)
	for _, e := range slices.Concat(ecs.Entities(q.world, actors.ID()), ecs.Entities(q.world, parts.ID())) {
		if q.ghosts.Has(e) || !q.server.Pawn(e).IsZero() {
			continue
		}
		if part := parts.Get(e); part != nil {
			copies[e] = big.Spawn(rep.Subobject{Of: copies[part.Of]})
		} else {
			copies[e] = big.Spawn()
		}
		require.NoError(tb, big.Server.SetID(copies[e], q.server.ID(e)))
		copyComponent[Gait](q.world, e, big.World, copies[e])
		copyComponent[Wounds](q.world, e, big.World, copies[e])
		copyComponent[Purse](q.world, e, big.World, copies[e])
	}
	for e, actor := range actors.All() {
		if made, isCopied := copies[e]; isCopied {
			marker := *actor
			marker.Owner, marker.Parent = copies[actor.Owner], copies[actor.Parent]
			ecs.NewMap[rep.Actor](big.World).Set(made, marker)
		}
	}
}

func copyComponent[T any](from *ecs.World, e ecs.Entity, to *ecs.World, made ecs.Entity) {
	if value := ecs.NewMap[T](from).Get(e); value != nil {
		ecs.NewMap[T](to).Set(made, *value)
	}
}

// CROSS-11: a player whose neighbour is full, refuses it or is down stays, with its view and its predictions. The game is told
// of each attempt, at most once a second, and the player crosses once it can.
func TestACrossingThatFails(t *testing.T) {
	t.Parallel()
	p := newPlain(t, 1)
	// Most of this test is waiting for the next attempt, which goes by the real clock.
	p.leastPause = 5 * time.Millisecond
	west, east := p.start("nw", 0), p.start("ne", 1)
	resident := p.join(east, 0, circuit(10, 10))
	p.until("the zone is full", resident.Player().InPlay)
	goal := 4.0
	w := p.join(west, 20*time.Millisecond, func() (x, y float64) { return goal, 10 })
	failure := func(zone *quarter, cause error) cluster.Departure {
		var found cluster.Departure
		p.until("the crossing has failed", func() bool {
			at := slices.IndexFunc(zone.departures, func(d cluster.Departure) bool { return errors.Is(d.Err, cause) })
			if at >= 0 {
				found = zone.departures[at]
			}
			return at >= 0
		})
		zone.departures = nil
		require.True(t, found.Stayed)
		require.Equal(t, zone.Player(w.user), found.Player)
		return found
	}

	began := time.Now()
	failure(west, wire.ErrFull)
	failure(west, wire.ErrFull)
	require.Greater(t, time.Since(began), time.Second)
	require.Zero(t, w.crossings)

	east.refuses = true
	resident.route = circuit(-10, 10)
	require.True(t, failure(west, wire.ErrRefused).Returned)
	east.refuses = false
	p.until("the player has crossed", func() bool { return p.zoneOf(w) == east })
	p.run(30)

	p.walkers = p.walkers[1:]
	w.expectsLosses, p.isClosing = true, true
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	require.NoError(t, west.Close(ctx))
	west.isDown, goal = true, -4
	failure(east, cluster.ErrNoZone)
}
