// Package relevancy decides which actors each connection gets.
//
// Nothing is scanned per tick. Whatever could change a decision, such as an actor crossing a radius or gaining an
// owner, proposes the pairs that it affects, and one function, [Graph.Judge], decides each of them.
package relevancy

import (
	"github.com/kelindar/bitmap"

	"github.com/cellcast/cellcast/internal/intmap"
	"github.com/cellcast/cellcast/internal/layout"
	"github.com/cellcast/cellcast/internal/protocol"
	"github.com/cellcast/cellcast/internal/vector"
	"github.com/cellcast/cellcast/internal/workers"
)

// Actor and Conn are small numbers that the caller chooses and reuses. Zero is none.
type (
	// Actor numbers an actor.
	Actor = int32
	// Conn numbers a connection.
	Conn = int32
)

// ExpectSteps is how many times the observer is told of a change before it is made.
const ExpectSteps = 2

// Observer hears of the graph's decisions. Expect, Enter and Leave run on workers, one at a time for each connection.
type Observer interface {
	// Expect lets it ask for the memory that a change will need. The slot of an actor that enters is negative.
	Expect(step int, c Conn, a Actor, slot int32)
	// Enter returns a slot, which the graph keeps for the pair.
	Enter(c Conn, a Actor, audience layout.Audience) (slot int32)
	Leave(worker int, c Conn, slot int32, ending protocol.Ending)
	// Recast says that a connection has another role for an actor that it holds.
	Recast(c Conn, slot int32, audience layout.Audience)
	// Allows is asked of filtered actors.
	Allows(c Conn, a Actor) bool
	// Looped reports an actor in a cycle of owners, or else of parents.
	Looped(a Actor, ofOwners bool)
}

// Graph holds the actors and connections of one server.
type Graph struct {
	observer Observer
	pool     *workers.Pool
	tick     uint32
	// usualCull is the least cull distance of one band, where slack is the largest share of it.
	usualCull float64

	actors []actor
	places []place
	conns  []*conn
	// Observed has the actors that some connection holds.
	Observed bitmap.Bitmap
	// everywhere has the actors that need no viewer near, and filtered those that are judged again each tick.
	everywhere, filtered bitmap.Bitmap

	holdings, kinship edges
	groups            map[Group]*group
	bands             []*band
	viewers           []viewer
	freeViewers       []int32

	touched   []Actor
	stale     []Conn
	lingering []pair
	proposals []pair
	answers   map[pair]bool
	lanes     []lane
	// mostWork is the most proposals or changes of one update since the lists were last freed.
	mostWork int
	// changes counts those in the lanes.
	changes          int
	lookJob, tellJob workers.Job
}

type pair struct {
	conn  Conn
	actor Actor
}

// lane is one share's memory.
type lane struct {
	proposals []pair
	strides   []stride
	drifted   []Actor
	strayed   []strayedViewer
	changes   []change
	_         [64]byte
}

type conn struct {
	// held maps each actor that the connection has to its edge in Graph.holdings.
	held    intmap.Map[Actor]
	viewers []int32
	groups  []Group
	// roots are its players' controllers.
	roots []Actor
	// listed is what the game's nodes named this tick.
	listed   []Actor
	isListed intmap.Map[Actor]
	pinned   []Actor
	journey  uint32
	isStale  bool
}

// New returns an empty graph.
func New(observer Observer, pool *workers.Pool, usualCull float32) *Graph {
	g := &Graph{
		observer: observer, pool: pool, usualCull: float64(usualCull),
		lanes: make([]lane, pool.Shares()), groups: map[Group]*group{}, answers: map[pair]bool{},
		actors: make([]actor, 1), places: make([]place, 1), viewers: make([]viewer, 1),
	}
	g.emptyLanes()
	g.lookJob, g.tellJob = g.lookShare, g.tellShare
	return g
}

// Update decides every pair that may have changed since the last call.
func (g *Graph) Update() {
	g.tick++
	clear(g.answers)
	g.refileDrifted()
	g.gatherProposals()
	g.pool.RunSized(g.lookJob, len(g.viewers))
	g.refileViewers()
	g.gatherProposals()

	// Settling an actor may touch those that it owns.
	for i := 0; i < len(g.touched); i++ {
		g.settle(g.touched[i])
	}
	for _, a := range g.touched {
		g.offer(a)
	}
	forEach(g.filtered, g.offer)
	for _, c := range g.stale {
		g.review(c)
	}
	g.proposals = append(g.proposals, g.lingering...)
	g.touched, g.stale, g.lingering = g.touched[:0], g.stale[:0], g.lingering[:0]

	// Deciding a pair may propose the actor's dependents.
	for i := 0; i < len(g.proposals); i++ {
		g.prefetchPairs(g.proposals[i:])
		g.decide(g.proposals[i])
	}
	work := max(len(g.proposals), g.changes)
	g.proposals = g.proposals[:0]
	g.Tell()
	g.shedBurst(work)
}

// gatherProposals runs after each parallel step, so that their order does not depend on the number of workers.
func (g *Graph) gatherProposals() {
	for i := range g.lanes {
		g.proposals = append(g.proposals, g.lanes[i].proposals...)
		g.lanes[i].proposals = g.lanes[i].proposals[:0]
	}
}

// shedBurst frees the lists that a burst of work made huge, once it has passed.
func (g *Graph) shedBurst(work int) {
	const burst = 1 << 15
	if g.mostWork = max(g.mostWork, work); g.mostWork > burst && work < g.mostWork/16 {
		g.mostWork, g.proposals = 0, nil
		g.emptyLanes()
	}
}

// emptyLanes leaves room for a usual tick, since many shares would otherwise take a long time to stop growing.
func (g *Graph) emptyLanes() {
	usual := min(256, 8*len(g.lanes))
	for i := range g.lanes {
		g.lanes[i] = lane{
			proposals: make([]pair, 0, usual), strides: make([]stride, 0, usual), drifted: make([]Actor, 0, usual),
			strayed: make([]strayedViewer, 0, usual), changes: make([]change, 0, usual),
		}
	}
}

func forEach(set bitmap.Bitmap, visit func(Actor)) {
	if len(set) > 0 {
		set.Range(func(a uint32) { visit(Actor(a)) })
	}
}

func include(set *bitmap.Bitmap, a Actor, member bool) {
	if member {
		set.Set(uint32(a))
	} else {
		set.Remove(uint32(a))
	}
}

func (g *Graph) propose(c Conn, a Actor) {
	if c != 0 {
		g.proposals = append(g.proposals, pair{c, a})
	}
}

func (g *Graph) conn(c Conn) *conn {
	if int(c) < len(g.conns) {
		return g.conns[c]
	}
	return nil
}

// prefetchPairs asks, in two steps, for what deciding the next pairs will read.
func (g *Graph) prefetchPairs(pairs []pair) {
	const soon, later = 2, 4
	if len(pairs) <= later {
		return
	}
	if c := g.conn(pairs[later].conn); c != nil {
		vector.Prefetch(c)
		vector.Prefetch(&g.actors[pairs[later].actor])
		vector.Prefetch(&g.places[pairs[later].actor])
	}
	if c := g.conn(pairs[soon].conn); c != nil {
		c.held.Prefetch(pairs[soon].actor)
		vector.PrefetchSlice(c.viewers)
	}
}

func (g *Graph) decide(p pair) {
	c, a := g.conn(p.conn), &g.actors[p.actor]
	if c == nil || !a.exists {
		return
	}
	reason, held := g.Judge(p.conn, p.actor), c.held.Get(p.actor)
	switch {
	case reason.Relevant() && held == 0:
		held = g.holdings.add(&a.holders, p.conn)
		holding := g.holdings.at(held)
		holding.audience, holding.slot = g.Audience(p.conn, p.actor), noSlot
		g.noteChange(change{pair: p, holding: held, slot: noSlot})
		c.held.Set(p.actor, held)
		g.Observed.Set(uint32(p.actor))
		g.proposeDependents(p)
	case held == 0:
	case !reason.Relevant():
		g.release(p, held, protocol.Irrelevant)
		g.proposeDependents(p)
	default:
		g.keep(p, held, reason)
	}
}

func (g *Graph) keep(p pair, held int32, reason Reason) {
	holding := g.holdings.at(held)
	if audience := g.Audience(p.conn, p.actor); audience != holding.audience {
		holding.audience = audience
		g.observer.Recast(p.conn, g.slotOf(held), audience)
	}
	if reason != Lingering {
		holding.lingers = false
		return
	}
	if !holding.lingers {
		holding.lingers, holding.expires = true, g.tick+uint32(g.actors[p.actor].Linger)
	}
	// The low bits of the tick keep a pair that is proposed twice from being listed twice.
	if stamp := uint16(g.tick) | 1<<15; holding.listedAt != stamp {
		holding.listedAt = stamp
		g.lingering = append(g.lingering, p)
	}
}

func (g *Graph) release(p pair, held int32, ending protocol.Ending) {
	g.noteChange(change{pair: p, slot: g.slotOf(held), ending: ending})
	g.conns[p.conn].held.Delete(p.actor)
	g.dropHolding(p.actor, held)
}

func (g *Graph) dropHolding(index Actor, held int32) {
	a := &g.actors[index]
	if g.holdings.remove(&a.holders, held); a.holders == 0 {
		g.Observed.Remove(uint32(index))
	}
}

func (g *Graph) proposeDependents(p pair) {
	for e := g.actors[p.actor].kin; e != 0; e = g.kinship.at(e).next {
		if child := g.kinship.at(e).to; g.actors[child].upstream == p.actor {
			g.propose(p.conn, child)
		}
	}
}

// Holders calls visit with each connection that holds an actor, and its slot there.
func (g *Graph) Holders(a Actor, visit func(c Conn, slot int32)) {
	if int(a) >= len(g.actors) {
		return
	}
	for e := g.actors[a].holders; e != 0; e = g.holdings.at(e).next {
		visit(g.holdings.at(e).to, g.slotOf(e))
	}
}

// Slot returns the slot in which a connection holds an actor.
func (g *Graph) Slot(c Conn, a Actor) (slot int32, held bool) {
	if conn := g.conn(c); conn != nil {
		if e := conn.held.Get(a); e != 0 {
			return g.slotOf(e), true
		}
	}
	return 0, false
}
