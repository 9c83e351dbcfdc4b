package simulation_test

import (
	"fmt"
	"slices"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/prediction/timeline"
)

// screen is what a machine draws.
type screen struct {
	clock  *timeline.Clock
	places *timeline.View[place]
	drawn  map[ecs.Entity]place
}

func (m *machine) startDrawing() {
	m.screen.clock, m.screen.drawn = timeline.NewClock(m.Client, timeline.ClockConfig{}), map[ecs.Entity]place{}
	m.screen.places = timeline.Interpolate(m.screen.clock, timeline.Motion[place]{Blend: func(from, to place, share float64) place {
		if !(share >= 0 && share <= 1) {
			failf("session %d blends by a share of %v", m.session.number, share)
		}
		return place{timeline.Lerp(from.X, to.X, share), timeline.Lerp(from.Y, to.Y, share)}
	}})
}

// TIME-6: a frame draws each entity once.
func (m *machine) draw() {
	clear(m.screen.drawn)
	for e, at := range m.screen.places.All() {
		if _, twice := m.screen.drawn[e]; twice {
			failf("session %d draws an entity twice", m.session.number)
		}
		m.screen.drawn[e] = at
	}
}

// TIME-5: an actor that the client takes to be at rest must really be as the server had it in the last complete tick.
func (m *machine) claimRest(e ecs.Entity) {
	if m.held[m.object(e).serial] == nil || len(m.session.players) == 0 {
		return
	}
	v := m.session.view(m.object(e))
	first, last := m.CompleteTicks()
	from, to := int(first)-m.game.tickOffset, int(last)-m.game.tickOffset
	if a := m.object(e); a.isTorn {
		// The last state of an actor that is torn off travels with its removal.
		to = min(to, a.calledAt-1)
	}
	if first == 0 || m.UpdatePeriod(e) > 1 || from > v.floor+1 || to <= v.floor {
		return
	}
	if !slices.ContainsFunc(v.moments[v.at(v.floor):v.at(to)+1], func(at moment) bool { return at.parts[0] != yes }) {
		v.floor = to
	}
}

// screenLack describes how the screen has yet to catch up with the world, or is empty.
func (m *machine) screenLack() string {
	w := m.world
	placed := w.with(w.place, nil)
	for _, e := range placed {
		if at, found := m.screen.drawn[e]; !found || at != *get[place](w, e, w.place) {
			return fmt.Sprintf("object %d is not drawn where it is", m.object(e).serial)
		}
	}
	if len(placed) != len(m.screen.drawn) {
		return "it draws something that has gone"
	}
	return ""
}
