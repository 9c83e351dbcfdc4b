package repgraph

import (
	"iter"
	"math"
	"slices"

	"github.com/cellcast/cellcast/repgraph/internal/spatial"
)

// Viewer numbers a place from which a connection looks. Zero is none, and the number of one that has ended is reused.
type Viewer int32

type viewer struct {
	// conn is zero if the number is free.
	conn Conn
	// It is at its target if that has a position, and else at point, which may be nowhere.
	target Actor
	point  spatial.Location
	// facing is the way that it looks, or else last moved, or zero.
	facing spatial.Point
	sight  float32
	// following is its entry among its target's followers.
	following   int32
	facingIsSet bool
	// hasEnded is set from its removal until the next update has found what only it saw.
	hasEnded bool
}

// AddViewer gives a connection a viewer, which is nowhere at first. A connection may have any number.
func (g *Graph) AddViewer(c Conn) (v Viewer) {
	if last := len(g.freeViewers) - 1; last >= 0 {
		v, g.freeViewers = g.freeViewers[last], g.freeViewers[:last]
	} else {
		v, g.viewers = Viewer(len(g.viewers)), append(g.viewers, viewer{})
	}
	g.viewers[v] = viewer{conn: c, point: spatial.Nowhere, sight: spatial.NoSightRange}
	g.conns[c].viewers = append(g.conns[c].viewers, v)
	g.space.AddViewer(int32(v), c)
	return v
}

// RemoveViewer ends a viewer. It does nothing to one that has ended, as all of a removed connection's have.
func (g *Graph) RemoveViewer(v Viewer) {
	ended := &g.viewers[v]
	if ended.conn == 0 || ended.hasEnded {
		return
	}
	g.Follow(v, 0)
	c := g.conns[ended.conn]
	c.viewers, c.endedViewers = without(c.viewers, v), append(c.endedViewers, v)
	ended.point, ended.hasEnded = spatial.Nowhere, true
	g.connsLosingViewers = append(g.connsLosingViewers, c)
}

// freeEndedViewers lets the numbers of a connection's ended viewers be used again.
func (g *Graph) freeEndedViewers(c *conn) {
	for _, v := range c.endedViewers {
		g.space.RemoveViewer(int32(v))
		g.viewers[v], g.freeViewers = viewer{}, append(g.freeViewers, v)
	}
	c.endedViewers = c.endedViewers[:0]
}

// Follow keeps a viewer at an actor, which is then always relevant to its connection. With zero it stays where it was.
func (g *Graph) Follow(v Viewer, target Actor) {
	follower := &g.viewers[v]
	if follower.target == target {
		return
	}
	if follower.target != 0 {
		g.propose(follower.conn, follower.target)
		g.references.remove(&g.actors[follower.target].followers, follower.following)
	}
	follower.target = target
	if target != 0 {
		g.propose(follower.conn, target)
		follower.following = g.references.add(&g.actors[target].followers, int32(v))
	}
}

// Followers yields the connection of each viewer that follows an actor. It takes any number. The graph must not change meanwhile.
func (g *Graph) Followers(a Actor) iter.Seq[Conn] {
	return func(yield func(Conn) bool) {
		if !g.Has(a) {
			return
		}
		for e := g.actors[a].followers; e != 0; e = g.references.at(e).next {
			if !yield(g.viewers[g.references.at(e).to].conn) {
				return
			}
		}
	}
}

// Target returns the actor that a viewer follows, or zero.
func (g *Graph) Target(v Viewer) Actor { return g.viewers[v].target }

// Stand puts a viewer at a point. One that is not finite leaves it where it was.
func (g *Graph) Stand(v Viewer, at Point) {
	g.Follow(v, 0)
	if at.IsFinite() {
		g.viewers[v].point = at.location()
	}
}

// SetSightRange keeps a viewer from seeing farther than a distance, whatever an actor's cull distance. An actor stays
// up to at most 1.1 times that. With zero or less it sees nothing, infinity lifts the limit, and NaN changes nothing.
func (g *Graph) SetSightRange(v Viewer, distance float64) {
	switch sight := &g.viewers[v].sight; {
	case distance > math.MaxFloat32:
		*sight = spatial.NoSightRange
	case distance > 0:
		*sight = boundedCull(float32(distance))
		g.space.AllowForSight(*sight)
	case distance <= 0:
		*sight = 0
	}
}

// Face sets the way that a viewer looks, for [Sight.Ahead]. Zero means the way that it moves.
func (g *Graph) Face(v Viewer, x, y float64) {
	g.viewers[v].facing, g.viewers[v].facingIsSet = spatial.Point{X: x, Y: y}, x != 0 || y != 0
}

// ViewerPosition returns where a viewer stands, or where its target was at the last update.
func (g *Graph) ViewerPosition(v Viewer) (at Point, known bool) {
	if point := g.viewers[v].point; point != spatial.Nowhere {
		return pointOf(point), true
	}
	return Point{}, false
}

// Distance returns how far a viewer is from an actor, and whether that is near enough to keep one that goes by distance.
// It is infinite if either is nowhere, or the viewer sees nothing.
func (g *Graph) Distance(id Viewer, actor Actor) (distance float64, isNear bool) {
	v, a := &g.viewers[id], &g.actors[actor]
	position, known := g.seenAt(actor)
	if !known || v.sight == 0 {
		return math.Inf(1), false
	}
	distance = math.Sqrt(squaredDistance(position, v.point, a.Spherical))
	isLevel := a.CullHeight == 0 || math.Abs(position.Height-v.point.Height) <= spatial.Reach(a.CullHeight)
	return distance, isLevel && distance <= spatial.Reach(min(a.CullDistance, v.sight))
}

// lookShare moves some viewers to their targets.
func (g *Graph) lookShare(share int) {
	count, shares := len(g.viewers), g.config.Shares
	for id := count * share / shares; id < count*(share+1)/shares; id++ {
		v := &g.viewers[id]
		if v.conn == 0 {
			continue
		}
		if at, known := g.viewpointOf(v.target, maxParents); known {
			v.point = at
		}
		from, sight := v.point, v.sight
		if sight == 0 {
			from, sight = spatial.Nowhere, spatial.NoSightRange
		}
		heading := g.space.MoveViewer(share, int32(id), from, sight)
		if !v.facingIsSet && heading != (spatial.Point{}) {
			v.facing = heading
		}
	}
}

// manyViewers is where finding a connection's viewers in the grid becomes cheaper than trying each.
const manyViewers = 32

func (g *Graph) isInRange(c *conn, a Actor, holds bool) bool {
	if len(c.viewers) < manyViewers {
		return slices.ContainsFunc(c.viewers, func(v Viewer) bool { return g.space.InRange(int32(v), a, holds) })
	}
	for v := range g.space.ViewersAround(a, c.id) {
		if !g.viewers[v].hasEnded && g.space.InRange(v, a, holds) {
			return true
		}
	}
	return false
}

// nearestViewer returns the squared distance from a connection to an actor. It is zero, with no viewer, if either is nowhere.
func (g *Graph) nearestViewer(c *conn, id Actor) (squared float64, nearest *viewer) {
	position, known := g.seenAt(id)
	if !known {
		return 0, nil
	}
	a, least := &g.actors[id], math.Inf(1)
	try := func(v *viewer) {
		if distance := squaredDistance(position, v.point, a.Spherical || a.CullHeight != 0); distance < least {
			least, squared, nearest = distance, distance, v
		}
	}
	if len(c.viewers) >= manyViewers {
		for v := range g.space.ViewersAround(id, c.id) {
			try(&g.viewers[v])
		}
	}
	if nearest == nil {
		for _, v := range c.viewers {
			try(&g.viewers[v])
		}
	}
	return squared, nearest
}

// Sight returns how an actor lies from a connection. Several goroutines may call it while the graph does not change.
func (g *Graph) Sight(c Conn, a Actor) Sight {
	sight := Sight{CullDistance: float64(g.actors[a].CullDistance)}
	if squared, v := g.nearestViewer(g.conns[c], a); v != nil {
		position, _ := g.seenAt(a)
		sight.Distance = math.Sqrt(squared)
		sight.Ahead = float64(v.facing.X*(position.X-v.point.X))+float64(v.facing.Y*(position.Y-v.point.Y)) > 0
	}
	return sight
}
