package server

import (
	"errors"
	"fmt"
	"slices"

	"github.com/mlange-42/arche/ecs"

	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/internal/relevancy"
	"github.com/cellcast/cellcast/internal/store"
)

// sight is where a player looks from: a point, an actor, or by default its pawn.
type sight struct {
	target  ecs.Entity
	point   relevancy.Point
	isPoint bool
}

// extraViewer is another place that a player looks from.
type extraViewer struct {
	viewer int32
	target store.Index
}

const maxExtraViewers = 256

// SetViewTarget has the player look from an actor, which is then always relevant to it. The zero entity, or the end of
// that actor, returns the view to its pawn. With no pawn either, the view stays where it last was.
func (p *Player) SetViewTarget(actor ecs.Entity) {
	p.sight = sight{target: actor}
	p.server.unsettle(p)
}

// SetViewPoint has the player look from a point on the ground. A point that is not finite is ignored.
func (p *Player) SetViewPoint(x, y float64) {
	if point := (relevancy.Point{X: x, Y: y}); point.IsFinite() {
		p.sight = sight{point: point, isPoint: true}
		p.server.unsettle(p)
	}
}

// SetFacing says which way the player looks, which raises the priority of what is ahead.
// Zero, the default, means the way that its view moves.
func (p *Player) SetFacing(x, y float64) {
	if p.viewer != 0 {
		p.server.graph.Face(p.viewer, relevancy.Point{X: x, Y: y})
	}
}

// ViewPoint returns where the player looked from at the last Send, if anywhere.
func (p *Player) ViewPoint() (x, y float64, known bool) {
	if p.viewer == 0 {
		return 0, 0, false
	}
	if point, known := p.server.graph.ViewerPosition(p.viewer); known {
		return point.X, point.Y, true
	}
	return 0, 0, false
}

// AddViewTarget has the player look from an actor as well, as through a scout or a camera, until the remover is called
// or the actor ends. A player may have 256 extra views. It returns [rep.ErrNoTarget] if the entity is not an actor.
func (p *Player) AddViewTarget(actor ecs.Entity) (remove func(), err error) {
	s := p.server
	index := s.track(s.ifActor(actor))
	if !s.graph.Exists(index) {
		return nil, fmt.Errorf("server: AddViewTarget: %w", rep.ErrNoTarget)
	}
	return p.addViewer(index, func(viewer int32) { s.graph.Follow(viewer, index) })
}

// AddViewPoint has the player look from a point as well, until the remover is called. See [Player.AddViewTarget].
func (p *Player) AddViewPoint(x, y float64) (remove func(), err error) {
	point := relevancy.Point{X: x, Y: y}
	if !point.IsFinite() {
		return nil, fmt.Errorf("server: AddViewPoint: %w: the point is not finite", rep.ErrBadValue)
	}
	return p.addViewer(0, func(viewer int32) { p.server.graph.Stand(viewer, point) })
}

func (p *Player) addViewer(target store.Index, place func(viewer int32)) (remove func(), err error) {
	if p.viewer == 0 {
		return nil, fmt.Errorf("server: %w", rep.ErrNotPlaying)
	}
	if len(p.extraViewers) == maxExtraViewers {
		return nil, errors.New("server: a player has at most 256 extra views")
	}
	added := &extraViewer{p.server.graph.AddViewer(p.conn.index), target}
	place(added.viewer)
	p.extraViewers = append(p.extraViewers, added)
	return func() { p.removeViewers(func(v *extraViewer) bool { return v == added }) }, nil
}

func (p *Player) removeViewers(ends func(*extraViewer) bool) {
	p.extraViewers = slices.DeleteFunc(p.extraViewers, func(v *extraViewer) bool {
		ended := ends(v)
		if ended {
			p.server.graph.RemoveViewer(v.viewer)
		}
		return ended
	})
}

// stopWatching ends the views from an actor that has gone.
func (s *Server) stopWatching(index store.Index) {
	if !s.graph.IsWatched(index) {
		return
	}
	for _, p := range s.players {
		if p.sight.target == s.store.Entity(index) {
			s.unsettle(p)
		}
		p.removeViewers(func(v *extraViewer) bool { return v.target == index })
	}
}
