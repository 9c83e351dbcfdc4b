package repgraph

import "github.com/cellcast/cellcast/repgraph/internal/spatial"

// Viewpoint returns where an actor looks from and is seen. That is its position, or its parent's viewpoint if it has none
// or is attached and not relative: the position of such an actor may be an offset, or be left where it came aboard.
func (g *Graph) Viewpoint(a Actor) (at Point, known bool) {
	location, known := g.viewpointOf(a, maxParents)
	return pointOf(location), known
}

// seenAt returns the viewpoint of an actor that has a position.
func (g *Graph) seenAt(a Actor) (at spatial.Location, known bool) {
	at, status := g.space.Position(a)
	if status == spatial.Located && g.children.Contains(uint32(a)) {
		return g.viewpointOf(a, maxParents)
	}
	return at, status == spatial.Located
}

func (g *Graph) viewpointOf(a Actor, parentsLeft int) (at spatial.Location, known bool) {
	at, status := g.space.Position(a)
	known = status == spatial.Located
	if !g.children.Contains(uint32(a)) || parentsLeft == 0 {
		return at, known
	}
	child := &g.actors[a]
	if known && (child.Relative || !child.Attached) {
		return at, true
	}
	if parent, parentIsKnown := g.viewpointOf(child.Parent, parentsLeft-1); parentIsKnown {
		return parent, true
	}
	return at, known
}
