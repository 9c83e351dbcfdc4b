package server

import (
	"math"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/repgraph"
	"github.com/cellcast/cellcast/systems/server/internal/store"
)

// Offset is a point in the frame of a parent, as the position of an actor with Relative set is.
type Offset struct {
	Parent ecs.Entity
	repgraph.Point
}

// OnOffset adds a hook that returns an offset turned by its parent's own rotation, as that parent's components have it.
// If the parent is itself relative, the hook is then asked about the result and the next parent. It runs in each Send, for
// each actor with Relative set, and must only read the world. Several hooks apply one after another. If one panics, or
// returns a point that is not finite, the offset stays turned as it last was.
func (s *Server) OnOffset(hook func(Offset) repgraph.Point) (remove func()) {
	return s.actors.onOffset.Add(hook)
}

// rotate is the graph's Rotate.
func (t *actorTable) rotate(parent store.Index, offset repgraph.Point) repgraph.Point {
	for hook := range t.onOffset.All {
		// A parent that stays a tick for its calls has no entity to ask about.
		if t.store.IsVanished(parent) || !t.panics.Try(func() { offset = hook(Offset{t.store.Entity(parent), offset}) }) {
			return repgraph.Point{X: math.NaN()}
		}
	}
	return offset
}
