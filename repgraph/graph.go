package repgraph

import (
	"cmp"

	"github.com/kelindar/bitmap"

	"github.com/cellcast/cellcast/repgraph/internal/spatial"
)

// Actor numbers an actor, from 1. The caller chooses the numbers and may reuse them. Keep them small: they index arrays.
type Actor = int32

// Conn numbers a connection, as [Actor] does an actor.
type Conn = int32

// Config sets up a [Graph]. The zero value is the default.
type Config struct {
	// CullDistance is that of the actors whose rules give none. The grids are sized for it, so make it the commonest.
	// Zero means [DefaultCullDistance].
	CullDistance float32
	// Filter is asked, in each update, whether a connection may have each actor that is [Rules.Filtered] and would
	// otherwise be relevant. It sets the fields of each actor's answer. It must not add or remove actors or connections,
	// or keep the lists. Nil allows all.
	Filter func(c Conn, actors []Actor, answers []Answer)
	// Rotate, if it is set, turns an offset from a parent by that parent's own rotation. Each update asks it about the
	// offset of each [Rules.Relative] actor, and again for each parent above to which the last is relative. If the answer is
	// not finite, the last one stands. It must not change the graph.
	Rotate func(parent Actor, offset Point) Point
	// EntryCost, if it is set, says how many times dearer than a small actor the average one is to send. A burst then lets
	// that many times fewer enter in an update. It is asked only while a connection is behind.
	EntryCost func() float64
	// Parallel, if it is set, lets the graph use several goroutines. It must call job once for each share from 0 up to
	// Shares, in any order, and return when all are done. The results do not depend on that order.
	Parallel func(job func(share int))
	// Shares is how many parts parallel work is cut into. Zero means 1.
	Shares int
}

// Graph holds actors and connections, and which connection holds which actor. One goroutine owns it.
//
// It scans nothing. Whatever could change a decision, such as an actor crossing a radius or gaining an owner, proposes
// the pairs that it affects, and [Graph.Update] has [Graph.Judge] decide those. So a tick costs what changed in it.
//
// A method that is given an actor, a connection or a viewer that the graph lacks may panic, unless it says otherwise.
type Graph struct {
	config  Config
	updates uint32
	space   *spatial.Index

	actors      []actor
	conns       []*conn
	connCount   int
	viewers     []viewer
	freeViewers []Viewer
	groups      map[Group]*group
	// holdings lists the connections that hold each actor, and references the actors that name it and the viewers that follow it.
	holdings, references edges
	// held has the actors that some connection holds, everywhere those that need no viewer near, and children those with a parent.
	held, everywhere, children bitmap.Bitmap
	// awaitingSurvey has the connections that do, which so need no word of crossings.
	awaitingSurvey bitmap.Bitmap
	candidates     pairSet[Answer]
	listings       listings
	relatives      relatives

	// These are the work for the next update.
	changedActors                    []Actor
	changedConns, connsLosingViewers []*conn
	pinningConns                     []Conn
	lingering, hastened, proposals   []pair
	// newcomers and residents are the connections that are behind, and crowded those that are at their limits.
	newcomers, residents, crowded []*conn

	// changes is those that the next update will return, and returned the memory of the last update's.
	changes, returned []Change
	anyWithdrawn      bool
	cycles            []Cycle
	// recentWork is the most proposals or changes of one update lately, and mostWork the most since the lists were freed.
	recentWork, mostWork int

	// These keep their memory from one use to the next.
	found         []spatial.Near
	contenders    nearestFirst
	chosen        bitmap.Bitmap
	answersBefore []Answer

	// The functions are made once, so that passing them does not allocate.
	batches          [][]Move
	moveJob, lookJob func(share int)
	decidingAllows   func(pair) bool
}

type pair = spatial.Pair

// New returns an empty graph. It panics if the config's cull distance or number of shares is negative.
func New(config Config) *Graph {
	if !(config.CullDistance >= 0) || config.Shares < 0 {
		panic("cellcast: repgraph.New was given a CullDistance or Shares below zero; use 0 for the default")
	}
	config.CullDistance, config.Shares = boundedCull(cmp.Or(config.CullDistance, DefaultCullDistance)), max(config.Shares, 1)
	g := &Graph{
		config: config, space: spatial.New(float64(config.CullDistance), config.Shares),
		actors: make([]actor, 1), viewers: make([]viewer, 1), groups: map[Group]*group{},
	}
	g.moveJob, g.lookJob, g.decidingAllows = g.moveShare, g.lookShare, g.allows
	return g
}

// Update decides the pairs that may have changed since the last call. It returns the changes, in the order in which to
// apply them, and the cycles that it has newly found. Both are valid until the next call.
//
// After a burst, such as a thousand new connections, actors enter over several updates, nearest first: see [Graph.IsCaughtUp].
func (g *Graph) Update() ([]Change, []Cycle) {
	g.updates++
	g.cycles = g.cycles[:0]
	for _, c := range g.changedConns {
		g.proposeConn(c)
	}
	clear(g.changedConns)
	g.changedConns = g.changedConns[:0]
	g.proposeCrossings()
	g.proposeChanged()
	g.decideProposals()
	g.askFilter()
	g.decideProposals()

	spentOnResidents := g.runSurveys(g.residents)
	spentOnNewcomers := g.runSurveys(g.newcomers)
	g.rankCrowds()
	g.residents = g.runQueues(g.residents, spentOnResidents)
	g.newcomers = g.runQueues(g.newcomers, spentOnNewcomers)

	changes := g.takeChanges()
	g.freeAfterBurst(len(changes))
	g.endHaste()
	g.unpin()
	return changes, g.cycles
}

// proposeCrossings proposes the pairs that the moves of actors, and then of viewers, may have changed.
func (g *Graph) proposeCrossings() {
	g.moveRelatives()
	for a := range g.space.RefileActors {
		g.markChanged(a)
	}
	g.run(g.lookJob, len(g.viewers))
	g.space.RefileViewers()
	g.proposeJumps()
	g.proposals = g.space.AppendCrossings(g.proposals, g.awaitingSurvey)
	for _, c := range g.connsLosingViewers {
		g.freeEndedViewers(c)
	}
	clear(g.connsLosingViewers)
	g.connsLosingViewers = g.connsLosingViewers[:0]
}

// proposeChanged proposes the pairs of the actors whose rules have changed, and those that depend on time.
func (g *Graph) proposeChanged() {
	// Resolving an actor may mark those that it owns.
	for i := 0; i < len(g.changedActors); i++ {
		g.prefetchChanged(g.changedActors[i:])
		g.resolve(g.changedActors[i])
	}
	for i, a := range g.changedActors {
		g.prefetchChanged(g.changedActors[i:])
		g.proposeActor(a)
	}
	g.proposeHastened()
	g.proposals = append(g.proposals, g.lingering...)
	g.changedActors, g.lingering = g.changedActors[:0], g.lingering[:0]
}

func (g *Graph) propose(c Conn, a Actor) {
	if c != 0 {
		g.proposals = append(g.proposals, pair{Conn: c, Actor: a})
	}
}

// run does every share of a job of so many small items. With few, waking other goroutines would take longer.
func (g *Graph) run(job func(share int), items int) {
	const worthSharing = 128
	if g.config.Parallel != nil && items >= worthSharing {
		g.config.Parallel(job)
		return
	}
	for share := range g.config.Shares {
		job(share)
	}
}

// freeAfterBurst frees the lists that a burst of work made large, once it has passed.
func (g *Graph) freeAfterBurst(changes int) {
	const quietUpdates, burst = 16, 128
	g.recentWork = max(g.recentWork, changes)
	if g.updates%quietUpdates != 0 {
		return
	}
	g.mostWork = max(g.mostWork, g.recentWork)
	if g.mostWork > burst && g.recentWork < g.mostWork/16 {
		g.mostWork, g.proposals, g.changes, g.returned, g.found, g.changedActors = 0, nil, nil, nil, nil, nil
		g.space.FreeLists()
	}
	g.recentWork = 0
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
