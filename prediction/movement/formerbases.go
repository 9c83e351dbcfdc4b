package movement

import (
	"slices"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/wire"
)

// A ghost is a tick or two behind its actor, so two servers disagree on where a base was at a tick. The moves that follow a
// crossing still see the bases as the former server sent them. So the pawn takes that server's record of them along.

// formerBases is a component of a pawn between two servers. It does not replicate.
type formerBases struct {
	// Last is the former server's last tick.
	Last  wire.Tick
	Paths []formerPath
}

// formerPath has a base at each tick up to the last.
type formerPath struct {
	ID    wire.NetID
	Ticks []Base
}

// at returns a base as the client was sent it at a tick. The receiver may be nil.
func (f *formerBases) at(p *path, tick wire.Tick) Base {
	if f == nil || tick > f.Last {
		return p.at(tick)
	}
	for _, former := range f.Paths {
		if back := f.Last - tick; former.ID == p.id && back < wire.Tick(len(former.Ticks)) {
			return former.Ticks[len(former.Ticks)-1-int(back)]
		}
	}
	return p.at(tick)
}

// basesShownTo returns the recent past of the moving bases that a driver's next moves may meet.
func (s *Server[State, Input]) basesShownTo(d *driver[State, Input]) formerBases {
	h, shown := s.paths, formerBases{Last: s.lastTick()}
	var position Point
	s.runner.Try(func() { position = s.model.config.Position(d.current.state) })
	for _, p := range h.all {
		if !p.mayReach(position, 2*h.reach) && p.entity != d.current.anchor.base {
			continue
		}
		var ticks []Base
		for tick := h.horizon(shown.Last); tick <= shown.Last; tick++ {
			ticks = append(ticks, d.sights.former.at(p, tick))
		}
		if slices.ContainsFunc(ticks, func(b Base) bool { return b != ticks[0] }) {
			shown.Paths = append(shown.Paths, formerPath{p.id, ticks})
		}
	}
	return shown
}

// takeFormerBases returns nil if the pawn has brought none.
func (s *Server[State, Input]) takeFormerBases(pawn ecs.Entity) *formerBases {
	components := ecs.NewMap[formerBases](s.world)
	if !components.Has(pawn) {
		return nil
	}
	former := *components.Get(pawn)
	components.Remove(pawn)
	return &former
}
