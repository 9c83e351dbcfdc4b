package server

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/repgraph"
	"github.com/cellcast/cellcast/systems/server/internal/store"
)

// sight is what the game has set of a player's main view.
type sight struct {
	viewpoint
	sightRange                      float64
	maxNearActors                   int
	hasSightRange, hasMaxNearActors bool
}

// viewpoint is where a player looks from: a point, an actor, or by default its pawn.
type viewpoint struct {
	target  ecs.Entity
	at      repgraph.Point
	isPoint bool
}

// ViewConfig describes one more place that a player looks from.
type ViewConfig struct {
	_ [0]func() // Not comparable, so that it can gain a field of any type.

	// Target is the actor that it looks from, which is then always relevant to the player. With none it looks from At.
	Target ecs.Entity
	At     repgraph.Point
	// SightRange is the farthest that it sees, whatever an actor's cull distance. Zero means no limit.
	SightRange float64
}

// View is a place that a player looks from, besides its main one. Once it has ended, its methods do nothing.
type View struct {
	player *Player
	// viewer is zero once it has ended.
	viewer repgraph.Viewer
}

const maxExtraViews = 1024

// SetViewTarget has the player look from an actor, which is then always relevant to it. The zero entity, or the end of
// that actor, returns the view to its pawn. With no pawn either, the view stays where it last was.
func (p *Player) SetViewTarget(actor ecs.Entity) {
	p.sight.viewpoint = viewpoint{target: actor}
	p.server.players.markMoved(p)
}

// SetViewPoint has the player look from a point on the ground. A point that is not finite is ignored.
func (p *Player) SetViewPoint(x, y float64) { p.SetViewPosition(repgraph.Point{X: x, Y: y}) }

// SetViewPosition is [Player.SetViewPoint] with a height.
func (p *Player) SetViewPosition(at repgraph.Point) {
	if at.IsFinite() {
		p.sight.viewpoint = viewpoint{at: at, isPoint: true}
		p.server.players.markMoved(p)
	}
}

// SetSightRange keeps the player's main view from seeing farther than a distance, whatever an actor's cull distance.
// With zero or less it sees nothing. Infinity, the default, is no limit, and NaN is ignored.
func (p *Player) SetSightRange(distance float64) {
	if p.viewer != 0 && !math.IsNaN(distance) {
		p.sight.sightRange, p.sight.hasSightRange = distance, true
		p.graph().SetSightRange(p.viewer, distance)
	}
}

// SetFacing says which way the player looks, which raises the priority of what is ahead.
// Zero, the default, means the way that its view moves.
func (p *Player) SetFacing(x, y float64) {
	if p.viewer != 0 {
		p.graph().Face(p.viewer, x, y)
	}
}

// ViewPoint returns where the player looked from at the last Send, if anywhere.
func (p *Player) ViewPoint() (x, y float64, known bool) {
	if p.viewer == 0 {
		return 0, 0, false
	}
	at, known := p.graph().ViewerPosition(p.viewer)
	return at.X, at.Y, known
}

// AddView has the player look from one more place, as through a scout or a camera, until the view is removed or its
// target ends. A player may have 1,024 of them. It returns [rep.ErrNoTarget] if the target is not an actor.
func (p *Player) AddView(config ViewConfig) (*View, error) {
	graph, target := p.graph(), p.server.actors.track(p.server.actors.ifActor(config.Target))
	switch {
	case !config.Target.IsZero() && !graph.Has(target):
		return nil, fmt.Errorf("server: a view's target: %w", rep.ErrNoTarget)
	case !config.At.IsFinite() || !(config.SightRange >= 0):
		return nil, fmt.Errorf("server: %w: a view's point must be finite, and its sight range not below zero", rep.ErrBadValue)
	case p.viewer == 0:
		return nil, fmt.Errorf("server: %w", rep.ErrNotPlaying)
	case len(p.views) == maxExtraViews:
		return nil, errors.New("server: a player has at most 1,024 extra views")
	}
	added := &View{p, graph.AddViewer(p.conn.index)}
	p.views = append(p.views, added)
	if target == 0 {
		graph.Stand(added.viewer, config.At)
	}
	graph.Follow(added.viewer, target)
	added.SetSightRange(cmp.Or(config.SightRange, math.Inf(1)))
	return added, nil
}

// AddViewTarget is [Player.AddView] for an actor. It returns the view's remover.
func (p *Player) AddViewTarget(actor ecs.Entity) (remove func(), err error) {
	if actor.IsZero() {
		return nil, fmt.Errorf("server: a view's target: %w", rep.ErrNoTarget)
	}
	return removerOf(p.AddView(ViewConfig{Target: actor}))
}

// AddViewPoint is [Player.AddView] for a point on the ground. It returns the view's remover.
func (p *Player) AddViewPoint(x, y float64) (remove func(), err error) {
	return removerOf(p.AddView(ViewConfig{At: repgraph.Point{X: x, Y: y}}))
}

func removerOf(v *View, err error) (func(), error) {
	if err != nil {
		return nil, err
	}
	return v.Remove, nil
}

// SetSightRange is [Player.SetSightRange] for this view.
func (v *View) SetSightRange(distance float64) {
	if v.viewer != 0 {
		v.player.graph().SetSightRange(v.viewer, distance)
	}
}

// Remove ends the view.
func (v *View) Remove() { v.player.removeViews(func(other *View) bool { return other == v }) }

func (v *View) target() store.Index { return v.player.graph().Target(v.viewer) }

// viewers yields the player's main viewer, and then the others.
func (p *Player) viewers(yield func(repgraph.Viewer) bool) {
	if !yield(p.viewer) {
		return
	}
	for _, v := range p.views {
		if !yield(v.viewer) {
			return
		}
	}
}

func (p *Player) removeViews(ends func(*View) bool) {
	p.views = slices.DeleteFunc(p.views, func(v *View) bool {
		ended := ends(v)
		if ended {
			p.graph().RemoveViewer(v.viewer)
			v.viewer = 0
		}
		return ended
	})
}

// stopFollowing ends the views from an actor that has gone.
func (r *roster) stopFollowing(index store.Index) {
	var following []*conn
	for id := range r.graph.Followers(index) {
		following = append(following, r.conns.byIndex[id])
	}
	for _, c := range following {
		for p := range c.players {
			if p.sight.target == r.actors.store.Entity(index) {
				r.markMoved(p)
			}
			p.removeViews(func(v *View) bool { return v.target() == index })
		}
	}
}

func (r *roster) markMoved(p *Player) {
	if p != nil && !p.hasMoved {
		p.hasMoved = true
		r.moved = append(r.moved, p)
	}
}

// updateViewers moves the viewers of the players whose pawn or view has changed, and tells their clients.
func (r *roster) updateViewers() {
	objects := r.actors.store
	for _, p := range r.moved {
		p.hasMoved = false
		if p.state != inPlay {
			continue
		}
		pawn, target := objects.Find(p.Pawn()), objects.Find(r.actors.ifActor(p.sight.target))
		switch {
		case p.sight.isPoint:
			r.graph.Stand(p.viewer, p.sight.at)
		case target != 0:
			r.graph.Follow(p.viewer, target)
		default:
			p.sight.viewpoint = viewpoint{}
			r.graph.Follow(p.viewer, pawn)
		}
		r.announcePawn(p, objects.ID(pawn))
	}
	clear(r.moved)
	r.moved = r.moved[:0]
}
