package server

import (
	"iter"
	"slices"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/internal/bitset"
	"github.com/cellcast/cellcast/repgraph"
	"github.com/cellcast/cellcast/systems/server/internal/store"
)

// Stray is an actor of the server's own that belongs with another server.
type Stray struct {
	Actor ecs.Entity
	// Parent is the border of the ghost to which the actor is attached. If it is nil, the actor belongs with whoever has the
	// point At, where it was at the last Send.
	Parent *Border
	At     repgraph.Point
}

// Strays yields the actors that are beyond the server's region by more than the hysteresis, and those that are attached to a
// ghost. Range over it. A player's pawn goes by where it looks from.
// Of other actors it leaves out those of the map, and those that go with another: a controller, what a player owns, what an
// actor that can itself stray owns, and what is attached to an actor of the server's own.
func (s *Server) Strays(yield func(Stray) bool) {
	if s.borders == nil {
		return
	}
	for word, actors := range s.borders.strips.outside {
		for bit := range bitset.All(actors) {
			if stray, isStray := s.borders.asStray(store.Index(word*64 + bit)); isStray && !yield(stray) {
				return
			}
		}
	}
}

func (t *borderTable) asStray(actor store.Index) (stray Stray, isStray bool) {
	graph, rules := t.actors.graph, t.actors.graph.Rules(actor)
	stray.Actor = t.actors.store.Entity(actor)
	if t.actors.actor(stray.Actor) == nil || t.actors.isGhost(actor) || t.actors.store.IsVanished(actor) {
		return stray, false
	}
	if rules.Driven {
		at, isKnown := graph.Viewpoint(actor)
		stray.At = at
		return stray, isKnown && !t.strips.config.Region.Grown(t.strips.config.Hysteresis).Contains(at.X, at.Y)
	}
	if t.players.owning(stray.Actor) != nil || t.hasPawn(actor) {
		return stray, false
	}
	if rules.Attached && rules.Parent != 0 {
		// Nobody can say yet where a parent that is between two servers will end up.
		parent := t.ghosts.at(rules.Parent)
		if parent == nil || parent.shown.hasEnded {
			return stray, false
		}
		stray.Parent = parent.shown.border
		return stray, true
	}
	stray.At, _ = graph.Position(actor)
	_, isPawn := t.actors.controllerOf[stray.Actor]
	return stray, isPawn || !t.canStray(rules.Owner)
}

// canStray reports whether an actor is the server's own, and has or possesses something that can take it over a border.
func (t *borderTable) canStray(actor store.Index) bool {
	if actor == 0 || t.actors.isGhost(actor) || t.actors.store.Key(actor) != 0 {
		return false
	}
	_, isLocated := t.actors.graph.Position(actor)
	return isLocated || t.hasPawn(actor)
}

func (t *borderTable) hasPawn(actor store.Index) bool {
	_, hasPawn := t.actors.pawnOf[t.actors.store.Entity(actor)]
	return hasPawn
}

// Attached yields the actors that were attached to an actor at the last Send, and still are.
func (s *Server) Attached(parent ecs.Entity) iter.Seq[ecs.Entity] {
	return func(yield func(ecs.Entity) bool) {
		children := slices.Sorted(s.actors.graph.Referrers(s.actors.store.Find(parent)))
		for _, index := range slices.Compact(children) {
			e := s.actors.store.Entity(index)
			if marker := s.actors.actor(e); marker != nil && marker.Attached && marker.Parent == parent && !yield(e) {
				return
			}
		}
	}
}
