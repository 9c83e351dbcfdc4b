package server

import (
	"fmt"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/repgraph"
	"github.com/cellcast/cellcast/systems/server/internal/store"
	"github.com/cellcast/cellcast/wire"
)

// SetRule sets what an actor is to a group, until the actor ends. It returns [rep.ErrNoTarget] for any other entity,
// and for a ghost, which has the rules that its own server sets.
func (s *Server) SetRule(actor ecs.Entity, group repgraph.Group, rule repgraph.Rule) error {
	if rule > repgraph.Restrict {
		panic("cellcast: SetRule was given an unknown rule; use one of repgraph's constants")
	}
	index := s.actors.track(s.actors.ifActor(actor))
	if !s.actors.graph.Has(index) || s.actors.isGhost(index) {
		return fmt.Errorf("server: SetRule: %w", rep.ErrNoTarget)
	}
	s.actors.setRule(index, group, rule)
	return nil
}

func (t *actorTable) setRule(actor store.Index, group repgraph.Group, rule repgraph.Rule) {
	t.graph.SetRule(actor, group, rule)
	if t.onRules != nil {
		t.onRules(actor)
	}
}

// forgetGroup is [repgraph.Graph.ForgetGroup] for the server's own actors. A ghost keeps the rules that its server has.
func (t *actorTable) forgetGroup(group repgraph.Group) {
	var ruled []store.Index
	for actor, rule := range t.graph.RuledFor(group) {
		if rule != repgraph.Restrict && !t.isGhost(actor) {
			ruled = append(ruled, actor)
		}
	}
	for _, actor := range ruled {
		t.setRule(actor, group, repgraph.NoRule)
	}
}

// SetMaxNearActors replaces [Config.MaxNearActors] for the player's connection. Zero means no limit.
func (p *Player) SetMaxNearActors(count int) {
	if p.viewer != 0 {
		p.sight.maxNearActors, p.sight.hasMaxNearActors = count, true
		p.graph().SetLimit(p.conn.index, count)
	}
}

// HasItsActors reports whether every actor that was relevant to the player at the last Send has reached its client.
// A game can keep a loading screen up, or a pawn safe, until then. It takes time in proportion to those actors.
func (p *Player) HasItsActors() bool {
	if p.state != inPlay || p.conn.isLoading || !p.graph().IsCaughtUp(p.conn.index) {
		return false
	}
	for index := range p.conn.view.Actors {
		slot, _ := p.graph().Slot(p.conn.index, index)
		if !p.conn.view.Status(slot).Arrived && !p.server.actors.store.IsOversize(index) {
			return false
		}
	}
	return true
}

// CatchingUp reports whether the server has yet to find or admit some of the player's actors, which it puts off to
// later ticks when many players join or teleport at once. Unlike [Player.HasItsActors], it takes constant time.
func (p *Player) CatchingUp() bool { return p.state == inPlay && !p.graph().IsCaughtUp(p.conn.index) }

// Explanation says why a player does or does not get an actor, as of the last Send.
type Explanation struct {
	Reason repgraph.Reason
	repgraph.Sight
	// Priority is the actor's, scaled for this viewer.
	Priority float64
	// Arrived is whether the client is known to have the actor, and Current whether also its latest state.
	Arrived, Current bool
	// Waiting is whether a change is held back by the budget or the update rate, or the actor has yet to have its turn to enter.
	Waiting bool
	// LastSent and LastAcknowledged are the ticks in which the server last sent a record of the actor and last heard
	// that one had arrived. They are zero for what happened while the player was not traced; see [Player.Trace].
	LastSent, LastAcknowledged wire.Tick
}

// Explain says why the player does or does not get an actor, or a subobject's actor.
func (p *Player) Explain(e ecs.Entity) Explanation {
	s, r, c := p.server, p.server.replicator, p.conn
	index := r.store.Find(s.actors.actorOf(e))
	if p.state != inPlay || !r.graph.Has(index) || r.store.IsNewborn(index) {
		return Explanation{}
	}
	defer s.lifecycle.Raise()
	sight := r.graph.Sight(c.index, index)
	explained := Explanation{Reason: r.graph.Judge(c.index, index), Sight: sight, Priority: r.priority(c, index, sight)}
	if slot, held := r.graph.Slot(c.index, index); held {
		status := c.view.Status(slot)
		explained.Arrived, explained.Current, explained.Waiting = status.Arrived, status.Current, status.Waiting
		explained.LastSent, explained.LastAcknowledged = c.view.History(slot)
	} else {
		explained.Waiting = explained.Reason.Relevant() && !r.graph.IsCaughtUp(c.index)
	}
	return explained
}

// Actors yields the actors that the player's connection was given by the last Send. Range over it.
func (p *Player) Actors(yield func(ecs.Entity) bool) {
	if p.state != inPlay {
		return
	}
	for index := range p.conn.view.Actors {
		if e := p.server.actors.store.Entity(index); p.server.world.Alive(e) && !yield(e) {
			return
		}
	}
}
