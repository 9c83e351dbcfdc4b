package simulation_test

import (
	"fmt"
	"math/rand/v2"
	"net"
	"slices"
	"time"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/systems/server"
	"github.com/cellcast/cellcast/wire/simnet"
)

// game is one seed's run: a server, its clients, the network between them, and the model of it all.
type game struct {
	byChallenge map[string]*session
	model
	temper
	random *rand.Rand
	trace  func(format string, arguments ...any)

	net       *simnet.Network
	transport *orderly
	world     *world
	server    *server.Server
	machines  []*machine
	// predictor is nil in a game with no prediction.
	predictor *predictor

	// entities has the server's entity for each serial.
	entities map[int32]ecs.Entity
	seats    map[*player]*server.Player
	maps     map[string][]*object
	// torn lists the objects that were torn off in this tick, whose entities are the game's to destroy.
	torn    []*object
	delayed []delayed
	gliders []glider
	// tickOffset is how far the server's ticks are ahead of the model's.
	tickOffset int
	// isCalm is set once the game has stopped changing anything, and the network has healed.
	isCalm bool
	// isDeparting is set in the last tick before a hard travel.
	isDeparting bool
}

// temper is what sets one seed apart. Each leaves out many deeds and faults, so that the rest meet more often.
type temper struct {
	ticks, tickRate, byteRate, longestText                int
	population, placedPerMap, deedsPerTick                int
	radius                                                int
	origin                                                float64
	timeout                                               time.Duration
	storminess, chatter, restlessness, upheaval, keenness float64
	hasBursts, isFragile                                  bool
	// weights is the running total of the deeds' weights.
	weights []int
}

type delayed struct {
	until int
	do    func()
}

func newRandom(seed uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, 9)) }

func oneOf[T any](g *game, choices ...T) T { return choices[g.random.IntN(len(choices))] }

func (g *game) chance(p float64) bool { return g.random.Float64() < p }

func (g *game) tracef(format string, arguments ...any) {
	if g.trace != nil {
		g.trace("%4d %s\n", g.tick, fmt.Sprintf(format, arguments...))
	}
}

// later does something now, or up to a number of ticks from now.
func (g *game) later(most int, do func()) {
	if g.chance(0.5) {
		do()
	} else {
		g.delayed = append(g.delayed, delayed{g.tick + g.random.IntN(most), do})
	}
}

func newGame(seed uint64) *game {
	g := &game{
		model: model{tick: 1, objects: []*object{nil}}, random: newRandom(seed), net: simnet.New(simnet.Config{Seed: seed}),
		entities: map[int32]ecs.Entity{}, seats: map[*player]*server.Player{}, maps: map[string][]*object{},
	}
	g.temper = temper{
		ticks: 100 + g.random.IntN(200), tickRate: oneOf(g, 30, 30, 20, 60), byteRate: oneOf(g, 0, 0, 0, 30000, 6000, 2000, 1000),
		longestText: oneOf(g, 20, 300, 3000), population: oneOf(g, 3, 6, 12, 12, 25, 25, 25, 90), placedPerMap: oneOf(g, 0, 2, 5),
		deedsPerTick: oneOf(g, 1, 4, 8, 16), radius: oneOf(g, 50, 170, 170, 300), origin: oneOf[float64](g, 0, 0, 1e7),
		timeout: oneOf(g, 0, 0, 2*time.Second), storminess: oneOf(g, 0, 0.5, 0.9, 0.9), chatter: oneOf(g, 0, 0.1, 0.5),
		restlessness: oneOf(g, 0, 0.005, 0.02), upheaval: oneOf(g, 0, 0, 0.01, 0.03), keenness: oneOf(g, 0, 0, 0.1, 0.6),
	}
	if g.byteRate != 0 && g.byteRate <= 6000 {
		// The calls must be able to drain before a load times out.
		g.longestText, g.deedsPerTick = min(g.longestText, g.byteRate/4), min(g.deedsPerTick, 8)
	}
	g.hasBursts, g.isFragile = g.byteRate == 0 && g.chance(0.1), g.chance(0.2)
	total := 0
	for _, d := range deeds {
		total += d.weight*oneOf(g, 0, 1, 1, 1, 4) + 1
		g.weights = append(g.weights, total)
	}
	return g
}

// play runs the storm, waits for every client to converge, and then has them all leave.
func (g *game) play(workers int) {
	g.tracef("%+v", g.temper)
	g.startServer(workers)
	for range 1 + g.random.IntN(3) {
		g.addMachine()
	}
	for g.tick < g.ticks {
		g.step()
	}
	g.converge()
	g.disband()
	shut(g.server)
}

func (g *game) step() {
	if g.isDeparting {
		g.isDeparting = false
		g.leaveMap(false)
	}
	g.disownOrphans()
	g.receive()
	if g.server.Stats().BadPackets > 0 {
		failf("the server took an honest client's packet for a bad one")
	}
	if !g.isCalm {
		g.runSystems()
	}
	g.send()
	g.transport.flush(g.net.Now())
	g.endTick()
	for _, o := range g.torn {
		if o != nil && ecs.Alive(g.world.World, g.entity(o)) {
			g.world.RemoveEntity(g.entity(o))
		}
	}
	g.torn = g.torn[:0]
	g.delayed = slices.DeleteFunc(g.delayed, func(d delayed) bool {
		if d.until < g.tick {
			d.do()
		}
		return d.until < g.tick
	})

	elapsed := g.server.TickInterval()
	if !g.isCalm && g.chance(g.storminess/100) {
		g.tracef("the server stalls")
		elapsed *= 15
	}
	g.net.Advance(elapsed)
	for _, m := range g.machines {
		m.advance(elapsed)
	}
}

func (g *game) runSystems() {
	for i := 0; i < 10 && len(g.actors) < g.population; i++ {
		g.spawn()
	}
	g.moveGliders()
	for range g.random.IntN(2*g.deedsPerTick + 1) {
		which, _ := slices.BinarySearch(g.weights, 1+g.random.IntN(g.weights[len(deeds)-1]))
		a := oneOf(g, g.actors...)
		if p := g.somePlayer(); p != nil && p.pawn != nil && g.chance(0.1) {
			a = p.pawn
		}
		if g.mayChange(a) {
			g.tracef("%s %d %v", deeds[which].name, a.serial, g.entity(a))
			deeds[which].do(g, a)
		}
	}
	if g.hasBursts && g.chance(0.01) {
		g.burst()
	}
	if g.chance(g.upheaval) {
		g.upheave()
	}
}

// mayChange reports whether an actor can be the object of a deed.
func (g *game) mayChange(a *object) bool {
	return a.controls == nil && !a.isTorn && (!a.isPlaced || a.bornAt != g.tick) && !slices.ContainsFunc(a.parts[:], isGhost)
}

func (g *game) upheave() {
	switch p := g.somePlayer(); {
	case g.chance(0.4):
		g.tracef("seamless travel")
		must(g.server.Travel(g.nextMap()))
	case g.chance(0.2):
		g.tracef("hard travel")
		must(g.server.HardTravel(g.nextMap()))
	case g.chance(0.5) && len(g.machines) < 4:
		g.addMachine()
	case p == nil:
	case g.chance(0.7):
		g.tracef("kick controller %d", p.controller.serial)
		g.seats[p].Kick("")
	default:
		g.tracef("redirect controller %d", p.controller.serial)
		must(g.seats[p].Redirect(serverName))
	}
}

// converge requires every client to catch up within two minutes, and to stay so while late packets still come.
func (g *game) converge() {
	g.tracef("calm")
	g.isCalm = true
	for _, m := range g.machines {
		m.calm()
	}
	const ticksPerLook, looksInARow = 8, 3
	// The most crowded games owe their narrowest links over two minutes of bytes.
	deadline := g.net.Now().Add(5 * time.Minute)
	for good := 0; good < looksInARow; good++ {
		for range ticksPerLook {
			g.step()
		}
		for _, m := range g.machines {
			if lack := m.lack(); lack != "" && g.net.Now().After(deadline) {
				failf("session %d never converged: %s", m.session.number, lack)
			} else if lack != "" {
				good = -1
			}
		}
	}
}

// disband checks that the server keeps nothing of the clients once they have gone.
func (g *game) disband() {
	for _, m := range g.machines {
		shut(m)
		m.err = net.ErrClosed
		m.checkWorld()
		if len(m.held) > 0 {
			failf("machine %d is closed, and still has %d objects", m.number, len(m.held))
		}
		m.checkAbilitiesEnded()
		m.isStalled = true
	}
	for deadline := g.net.Now().Add(2 * time.Minute); g.server.Stats().Connections > 0; g.step() {
		if g.net.Now().After(deadline) {
			failf("the server still has %d connections", g.server.Stats().Connections)
		}
	}
	g.step()
	want := 0
	for _, o := range g.objects[1:] {
		if !o.ended {
			want++
		}
	}
	if stats, entities := g.server.Stats(), len(g.world.with(g.world.tag, nil)); stats.Objects != want || entities != want || stats.Players != 0 {
		failf("the server has %d objects, %d entities and %d players, not %d, %[4]d and 0", stats.Objects, entities, stats.Players, want)
	}
}
