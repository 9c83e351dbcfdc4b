package headstart

import (
	"reflect"
	"time"

	"github.com/cellcast/cellcast/ecs"
)

// maxWait is the longest that an actor is drawn flying on while a view has yet to come to it.
const maxWait = 500 * time.Millisecond

// viewLead is a head start over a view's values.
type viewLead struct {
	lead
	// reached is whether the view has come to the actor, and waited how long that took.
	reached bool
	waited  time.Duration
}

// Actors yields each actor that has a head start. A view must draw those in every frame, whether or not the game does.
func (t *Tracker) Actors(yield func(ecs.Entity) bool) {
	for _, s := range t.starts {
		if !yield(s.entity) {
			return
		}
	}
}

// Draw adds its head start to what a view shows of an entity. Found is whether the view has come to the entity, and has
// not come to its end.
func Draw[T any](t *Tracker, view any, entity ecs.Entity, value T, found bool) (T, bool) {
	if len(t.starts) == 0 {
		return value, found
	}
	s := t.byComponent[component{entity, reflect.TypeFor[T]()}]
	if s == nil {
		return value, found
	}
	if s.inViews[view] == nil {
		s.inViews[view] = &viewLead{lead: lead{gaps: make([]gap, len(s.numbers)), left: 1, waits: s.inWorld.waits}}
	}
	drawn := value
	t.fields = appendFloats(t.fields[:0], reflect.ValueOf(&drawn).Elem())
	found = s.draw(s.inViews[view], t.fields, t.now, found, ecs.Alive(t.world, entity))
	return drawn, found
}

// draw goes on along the stand-in's line until the view comes to the actor, and then fades into the view.
func (s *start) draw(v *viewLead, fields []reflect.Value, now time.Duration, found, alive bool) bool {
	if v.reached {
		v.fade(v.follow(fields), s.rest.isKnown, now, s.age+v.waited)
	} else {
		v.reached, v.waited, v.at = found, min(now-s.since, maxWait), now
		for i, n := range s.numbers {
			bare := fields[n.index].Float()
			v.gaps[i] = gap{index: n.index, ahead: n.last + float64(n.velocity*v.waited.Seconds()) - bare, bare: bare}
		}
		found = true
	}
	v.addTo(fields)
	var beyond float64
	for i, n := range s.numbers {
		beyond += float64((fields[n.index].Float() - s.inWorld.gaps[i].bare) * n.velocity)
	}
	// An actor that has been destroyed is not drawn past where it last was.
	return found && (alive || v.left == 0 || beyond <= 0)
}

// isDrawnSince reports whether a view has lately drawn the actor with some of its head start.
func (s *start) isDrawnSince(since time.Duration) bool {
	for _, v := range s.inViews {
		if v.left > 0 && v.at >= since {
			return true
		}
	}
	return false
}
