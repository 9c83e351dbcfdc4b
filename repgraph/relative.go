package repgraph

import (
	"github.com/cellcast/cellcast/internal/intmap"
	"github.com/cellcast/cellcast/repgraph/internal/spatial"
)

// maxParents is how far up a chain of parents a position is looked for. It also ends a cycle.
const maxParents = 32

// relatives has the actors that are [Rules.Relative].
type relatives struct {
	list []relative
	// placeOf has one more than each actor's place in the list.
	placeOf intmap.Map[Actor]
}

type relative struct {
	actor Actor
	// origin is where its parent last was, and swing what its parents' rotations last added to its offset.
	origin, offset, swing spatial.Location
	hasOffset             bool
}

func (r *relatives) find(a Actor) *relative {
	if place := r.placeOf.Get(a); place != 0 {
		return &r.list[place-1]
	}
	return nil
}

// setRelative changes whether an actor's last position, and those to come, are offsets.
func (g *Graph) setRelative(a Actor, isRelative bool) {
	r := &g.relatives
	if isRelative {
		offset, status := g.space.Position(a)
		r.list = append(r.list, relative{actor: a, offset: offset, hasOffset: status == spatial.Located})
		r.placeOf.Set(a, int32(len(r.list)))
		return
	}
	place, last := r.placeOf.Get(a), len(r.list)-1
	was := r.list[place-1]
	r.list[place-1] = r.list[last]
	r.placeOf.Set(r.list[last].actor, place)
	r.placeOf.Delete(a)
	r.list = r.list[:last]
	if was.hasOffset {
		g.space.MoveAnchor(0, a, was.offset)
		g.space.FinishMoves(0)
	}
}

// moveOffset notes the move of an actor if it is relative, and reports whether it was.
func (r *relatives) moveOffset(m *Move) bool {
	moved := r.find(m.Actor)
	if moved == nil {
		return false
	}
	if m.NoPosition {
		moved.offset, moved.hasOffset = spatial.Location{}, false
		return false
	}
	if to := m.location(); to.IsFinite() {
		moved.offset, moved.hasOffset = to, true
	}
	return true
}

// moveRelatives puts the relative actors where their parents have taken them.
func (g *Graph) moveRelatives() {
	for i := 0; g.config.Rotate != nil && i < len(g.relatives.list); i++ {
		g.rotateOffset(&g.relatives.list[i])
	}
	// These moves follow all the others, whatever the number of shares.
	last := g.config.Shares - 1
	for i := range g.relatives.list {
		r := &g.relatives.list[i]
		if to, _ := g.placeInWorld(r.actor, maxParents); r.hasOffset && !g.space.MoveWithinSlack(r.actor, to.X, to.Y, to.Height) {
			g.space.MoveAnchor(last, r.actor, to)
		}
	}
	g.space.FinishMoves(last)
}

// rotateOffset turns an offset by its parent's rotation, and by that of each parent above to which that one is relative.
func (g *Graph) rotateOffset(r *relative) {
	child, to := &g.actors[r.actor], pointOf(r.offset)
	if child.Parent == 0 {
		return
	}
	for depth := 0; depth < maxParents && child.Relative && child.Parent != 0 && to.IsFinite(); depth++ {
		to, child = g.config.Rotate(child.Parent, to), &g.actors[child.Parent]
	}
	if to.IsFinite() {
		r.swing = Point{to.X - r.offset.X, to.Y - r.offset.Y, to.Height - r.offset.Height}.location()
	}
}

func sum(a, b spatial.Location) spatial.Location {
	return Point{a.X + b.X, a.Y + b.Y, a.Height + b.Height}.location()
}

func (g *Graph) placeInWorld(a Actor, parentsLeft int) (at spatial.Location, known bool) {
	r := g.relatives.find(a)
	if r == nil {
		at, status := g.space.Position(a)
		if status == spatial.NotFinite {
			// It is near nobody, and so are its children.
			return spatial.Nowhere, true
		}
		return at, status == spatial.Located
	}
	if parentsLeft > 0 {
		if origin, known := g.placeInWorld(g.actors[a].Parent, parentsLeft-1); known {
			r.origin = origin
		}
	}
	return sum(r.origin, sum(r.offset, r.swing)), true
}
