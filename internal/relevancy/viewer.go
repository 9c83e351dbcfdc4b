package relevancy

import "math"

// viewer is a place from which a connection looks.
type viewer struct {
	conn Conn
	// It is at its target if it has one, and else at point, which may be nowhere.
	target Actor
	point  Point
	// facing is the way that it looks, or else last moved, or zero.
	facing      Point
	facingIsSet bool
	anchors     []viewerAnchor
}

// viewerAnchor is a viewer's anchor in one band.
type viewerAnchor struct {
	Point
	spot spot
}

type strayedViewer struct {
	viewer int32
	band   *band
}

// AddViewer gives a connection a viewer, which is nowhere at first.
func (g *Graph) AddViewer(c Conn) (v int32) {
	if last := len(g.freeViewers) - 1; last >= 0 {
		v, g.freeViewers = g.freeViewers[last], g.freeViewers[:last]
	} else {
		v, g.viewers = int32(len(g.viewers)), append(g.viewers, viewer{})
	}
	g.viewers[v] = viewer{conn: c, point: nowhere}
	for range g.bands {
		g.viewers[v].anchors = append(g.viewers[v].anchors, viewerAnchor{Point: nowhere})
	}
	g.conns[c].viewers = append(g.conns[c].viewers, v)
	return v
}

// RemoveViewer ends a viewer.
func (g *Graph) RemoveViewer(v int32) {
	c := g.viewers[v].conn
	g.Follow(v, 0)
	for i, b := range g.bands {
		g.viewers[v].anchors[i].Point = nowhere
		g.fileViewer(v, b)
	}
	g.conns[c].viewers = without(g.conns[c].viewers, v)
	g.viewers[v], g.freeViewers = viewer{}, append(g.freeViewers, v)
	g.markStale(c)
}

// Follow puts a viewer at an actor. With no actor it stays where it was.
func (g *Graph) Follow(v int32, target Actor) {
	viewer := &g.viewers[v]
	if viewer.target != target {
		g.propose(viewer.conn, viewer.target)
		g.propose(viewer.conn, target)
		g.actors[viewer.target].watchers--
		g.actors[target].watchers++
		viewer.target = target
	}
}

// Stand puts a viewer at a point.
func (g *Graph) Stand(v int32, at Point) {
	if g.Follow(v, 0); at.IsFinite() {
		g.viewers[v].point = at
	}
}

// Face sets the way that a viewer looks. Zero means the way that it moves.
func (g *Graph) Face(v int32, direction Point) {
	g.viewers[v].facing, g.viewers[v].facingIsSet = direction, direction != Point{}
}

// ViewerPosition returns where a viewer was at the last update.
func (g *Graph) ViewerPosition(v int32) (position Point, known bool) {
	return g.viewers[v].point, g.viewers[v].point != nowhere
}

func (g *Graph) positionOf(v *viewer) Point {
	if p := &g.places[v.target]; p.status == placed {
		return p.position
	}
	return v.point
}

// lookShare moves the anchors of some viewers.
func (g *Graph) lookShare(_, share int) {
	l := &g.lanes[share]
	for v, end := g.pool.Span(share, len(g.viewers)); v < end; v++ {
		viewer := &g.viewers[v]
		if viewer.point = g.positionOf(viewer); viewer.point == nowhere {
			continue
		}
		for i := range viewer.anchors {
			anchor, b := &viewer.anchors[i], g.bands[i]
			if anchor.squaredDistance(viewer.point) < b.slack*b.slack {
				continue
			}
			if !viewer.facingIsSet && anchor.Point != nowhere {
				viewer.facing = Point{viewer.point.X - anchor.X, viewer.point.Y - anchor.Y}
			}
			l.proposals = b.crossActors(l.proposals, viewer.conn, anchor.Point, viewer.point)
			anchor.Point, l.strayed = viewer.point, append(l.strayed, strayedViewer{int32(v), b})
		}
	}
}

func (g *Graph) refileViewers() {
	for i := range g.lanes {
		for _, strayed := range g.lanes[i].strayed {
			g.fileViewer(strayed.viewer, strayed.band)
		}
		g.lanes[i].strayed = g.lanes[i].strayed[:0]
	}
}

func (g *Graph) fileViewer(v int32, b *band) {
	anchor := g.viewers[v].anchors[b.index]
	b.viewers.move(anchor.spot, entry{Point: anchor.Point, id: v}, func(id int32, to spot) {
		g.viewers[id].anchors[b.index].spot = to
	})
}

// Sight is how an actor lies from the nearest of a connection's viewers.
type Sight struct {
	// Distance is zero if either has no position.
	Distance, Cull float64
	Ahead          bool
}

// Sight returns how an actor lies from a connection. Workers may call it between updates.
func (g *Graph) Sight(c Conn, a Actor) Sight {
	sight, p := Sight{Cull: float64(g.actors[a].Cull)}, &g.places[a]
	nearest := math.Inf(1)
	for _, v := range g.conns[c].viewers {
		viewer := &g.viewers[v]
		if squared := viewer.point.squaredDistance(p.position); squared < nearest && p.status == placed {
			nearest, sight.Distance = squared, math.Sqrt(squared)
			sight.Ahead = viewer.facing.X*(p.position.X-viewer.point.X)+viewer.facing.Y*(p.position.Y-viewer.point.Y) > 0
		}
	}
	return sight
}
