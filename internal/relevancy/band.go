package relevancy

import (
	"math"

	"github.com/cellcast/cellcast/internal/vector"
)

// A band holds the actors whose cull distances lie within a factor of two, and every viewer.
//
// Distances are measured between anchors. An anchor follows its owner only once that is slack away, and only then
// are its pairs tested. A pair enters at cull + 2*slack and leaves past 1.1*cull - 2*slack, so the true distance is
// always on the right side of cull and of 1.1*cull.
type band struct {
	index, exponent int
	slack           float64
	// leastCull and mostCull span the cull distances that the band has ever held.
	leastCull, mostCull float32
	actors, viewers     grid
}

const (
	// leaveFactor times the cull distance is where an actor is certainly irrelevant.
	leaveFactor = 1.1
	// slackShare of a band's least distance leaves 4.4% between entering and leaving.
	slackShare = 1.0 / 72
)

// filing is where an actor is in the grid. Its band is nil if it has no position.
type filing struct {
	band *band
	spot spot
}

type placement uint8

const (
	// An unplaced actor has no component that places it, and a lost one has never had a finite position.
	unplaced placement = iota
	lost
	placed
)

type place struct {
	position, anchor Point
	// squaredSlack is zero until the actor is filed.
	squaredSlack float64
	status       placement
}

// radii returns the squared distances between anchors at which a pair enters and leaves.
func (b *band) radii(cull float32) (enter, leave float64) {
	enter, leave = float64(cull)+2*b.slack, float64(leaveFactor*float64(cull))-2*b.slack
	return enter * enter, leave * leave
}

func (b *band) reach() float64 { return leaveFactor * float64(b.mostCull) }

func (g *Graph) bandFor(cull float32) *band {
	_, exponent := math.Frexp(float64(cull) / g.usualCull)
	for _, b := range g.bands {
		if b.exponent == exponent {
			b.leastCull, b.mostCull = min(b.leastCull, cull), max(b.mostCull, cull)
			return b
		}
	}
	least := math.Ldexp(0.5, exponent) * g.usualCull
	b := &band{
		index: len(g.bands), exponent: exponent, slack: least * slackShare, leastCull: cull, mostCull: cull,
		actors: grid{size: least / 2}, viewers: grid{size: 4 * least},
	}
	g.bands = append(g.bands, b)
	for v := range g.viewers {
		if viewer := &g.viewers[v]; viewer.conn != 0 {
			viewer.anchors = append(viewer.anchors, viewerAnchor{Point: g.positionOf(viewer)})
			g.fileViewer(int32(v), b)
		}
	}
	return b
}

// Move is a new position. Unplaced means that the actor no longer has a component that places it.
type Move struct {
	X, Y     float64
	Actor    Actor
	Unplaced bool
}

// Move gives actors their new positions. A worker may call it, with its share, for actors that no other moves and
// that keep a position. One that is not finite leaves its actor where it was.
func (g *Graph) Move(share int, moves []Move) {
	const ahead = 32
	l := &g.lanes[share]
	for i := range moves {
		m := &moves[i]
		if i+ahead < len(moves) {
			vector.Prefetch(&g.places[moves[i+ahead].Actor])
		}
		switch p, to := &g.places[m.Actor], (Point{m.X, m.Y}); {
		case m.Unplaced:
			g.unplace(m.Actor)
		case p.anchor.squaredDistance(to) < p.squaredSlack:
			p.position = to
		default:
			g.moveAnchor(l, m.Actor, to)
		}
	}
	g.finishMoves(l)
}

func (g *Graph) moveAnchor(l *lane, a Actor, to Point) {
	p := &g.places[a]
	if !to.IsFinite() {
		if p.status == unplaced {
			p.status, l.drifted = lost, append(l.drifted, a)
		}
		return
	}
	if p.squaredSlack != 0 {
		vector.Prefetch(&g.actors[a])
		l.strides = append(l.strides, stride{a, p.anchor, to})
	} else {
		l.drifted = append(l.drifted, a)
	}
	p.position, p.anchor, p.status = to, to, placed
}

// stride is a move of an actor's anchor.
type stride struct {
	actor    Actor
	from, to Point
}

// finishMoves tests the anchors that have moved against the viewers. One that leaves its cell is refiled later, since
// that changes what other workers read.
func (g *Graph) finishMoves(l *lane) {
	for _, s := range l.strides {
		if f := g.actors[s.actor].filing; f.band != nil {
			vector.Prefetch(&f.band.actors.cells[f.spot.cell])
		}
	}
	for _, s := range l.strides {
		if f := g.actors[s.actor].filing; f.band != nil {
			vector.Prefetch(&f.band.actors.cells[f.spot.cell].entries[f.spot.at])
			l.proposals = g.crossViewers(l.proposals, s.actor, s.from, s.to)
		}
	}
	for _, s := range l.strides {
		if f := g.actors[s.actor].filing; f.band != nil && !f.band.actors.shift(f.spot, s.to) {
			l.drifted = append(l.drifted, s.actor)
		}
	}
	l.strides = l.strides[:0]
}

func (g *Graph) unplace(a Actor) {
	if g.places[a].status != unplaced {
		g.unfile(a)
		g.places[a] = place{}
		g.touch(a)
	}
}

// Position returns where an actor is.
func (g *Graph) Position(a Actor) (position Point, known bool) {
	return g.places[a].position, g.places[a].status == placed
}

func (g *Graph) refileDrifted() {
	for i := range g.lanes {
		for _, a := range g.lanes[i].drifted {
			if g.actors[a].band == nil {
				g.touch(a)
			} else {
				g.file(a, g.places[a].anchor)
			}
		}
		g.lanes[i].drifted = g.lanes[i].drifted[:0]
	}
}

// refile puts an actor in the band of its cull distance.
func (g *Graph) refile(a Actor) {
	actor, p := &g.actors[a], &g.places[a]
	if p.status != placed {
		return
	}
	if b := g.bandFor(actor.Cull); b != actor.band {
		g.unfile(a)
		actor.band, p.anchor, p.squaredSlack = b, p.position, b.slack*b.slack
	}
	g.file(a, p.anchor)
}

func (g *Graph) unfile(a Actor) {
	if g.actors[a].band != nil {
		g.file(a, nowhere)
		g.actors[a].band = nil
	}
}

func (g *Graph) file(a Actor, at Point) {
	actor := &g.actors[a]
	actor.band.actors.move(actor.spot, entry{at, actor.Cull, a}, func(id int32, to spot) { g.actors[id].spot = to })
}

// Reach returns an actor's cull distance, and the side of the grid cells that hold it or zero if it is in none.
func (g *Graph) Reach(a Actor) (cull, cellSize float64) {
	if b := g.actors[a].band; b != nil {
		cellSize = b.actors.size
	}
	return float64(g.actors[a].Cull), cellSize
}
