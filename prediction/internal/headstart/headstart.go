// Package headstart keeps an actor from stepping back when it replaces its stand-in.
//
// A stand-in has flown for a round trip by the time that its actor arrives at the muzzle. The actor is given that head
// start, and then flies a little slower until it has lost it. What counts as position is learnt from the game: it is
// the numbers, in replicated components, that the client's own systems changed in the stand-in. If they stopped
// or destroyed the stand-in, as at a wall, the actor waits there until the server's values have come as far.
package headstart

import (
	"math"
	"reflect"
	"slices"
	"time"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/systems/client"
)

// longestFrame is the most that one frame counts for. A longer one may be a jump of the local clock.
const longestFrame = 250 * time.Millisecond

// Tracker holds the head starts in one client's world.
type Tracker struct {
	world *ecs.World
	// now and before are the times of this Receive and of the last, as sums of frames. read is the client's own time.
	now, before, read time.Duration
	// receiving is set while updates may come.
	receiving   bool
	starts      []*start
	byComponent map[component]*start
	fields      []reflect.Value
}

type component struct {
	entity ecs.Entity
	kind   reflect.Type
}

// start is the head start of one component of one actor.
type start struct {
	component
	id      ecs.ID
	numbers []number
	// The stand-in was last moved at since, and had flown for age.
	since, age time.Duration
	rest       rest
	// inWorld is the head start over the world's value, and applied whether the component has it now.
	inWorld lead
	applied bool
	// inViews has the head start over each view's value.
	inViews map[any]*viewLead
}

// number is one field that the stand-in had moved.
type number struct {
	index int
	// last is the stand-in's last value, and velocity its mean change in a second.
	last, velocity float64
	// written is the world's value with the head start.
	written float64
}

// Of returns a world's tracker, which it makes on first use.
func Of(world *ecs.World) *Tracker {
	t := ecs.Resource[Tracker](world)
	if t == nil {
		t = &Tracker{world: world, byComponent: map[component]*start{}}
		ecs.SetResource(world, t)
	}
	return t
}

// Origin is one component of a stand-in, as it was spawned.
type Origin struct {
	kind   reflect.Type
	id     ecs.ID
	values []float64
	at     time.Duration
	// last is its newest values, which it has had since movedAt. longestPause is the most time between two of its moves.
	last                  []float64
	movedAt, longestPause time.Duration
}

// Origins notes a new stand-in's components, of the types that replicate.
func (t *Tracker) Origins(standIn ecs.Entity, replicated map[reflect.Type]bool) (origins []Origin) {
	if !ecs.Alive(t.world, standIn) {
		return nil
	}
	for _, id := range ecs.AppendIDs(nil, t.world, standIn) {
		if kind := ecs.TypeOf(t.world, id); replicated[kind] {
			values := valuesOf(t.fieldsOf(component{standIn, kind}, id))
			origins = append(origins, Origin{kind: kind, id: id, values: values, at: t.now, last: slices.Clone(values), movedAt: t.now})
		}
	}
	return origins
}

// Watch notes where the client's systems have moved a stand-in to. Call it in each frame, after [Tracker.BeforeReceive].
func (t *Tracker) Watch(origins []Origin, standIn ecs.Entity) {
	for i := range origins {
		o := &origins[i]
		for index, field := range t.fieldsOf(component{standIn, o.kind}, o.id) {
			if field.Float() != o.last[index] {
				o.last[index], o.movedAt, o.longestPause = field.Float(), t.now, max(o.longestPause, t.now-o.movedAt)
			}
		}
	}
}

// Hand gives an actor the head start of the stand-in that it replaces. Call [Tracker.Handed] once the game has seen that.
func (t *Tracker) Hand(origins []Origin, standIn, actor ecs.Entity) {
	t.Watch(origins, standIn)
	for _, o := range origins {
		last, hasStopped := o.last, t.now-o.movedAt >= 2*o.longestPause || !ecs.Alive(t.world, standIn)
		s := &start{
			component: component{actor, o.kind}, id: o.id, since: t.before, age: t.now - o.at,
			inWorld: lead{left: 1, at: t.now, waits: hasStopped}, inViews: map[any]*viewLead{},
		}
		fields := t.fieldsOf(s.component, s.id)
		for i := range min(len(last), len(fields)) {
			ahead := last[i] - fields[i].Float()
			if last[i] != o.values[i] && math.Abs(ahead) <= math.MaxFloat64 && s.age > 0 {
				n := number{index: i, last: last[i]}
				if !hasStopped {
					n.velocity = (last[i] - o.values[i]) / s.age.Seconds()
				}
				s.numbers = append(s.numbers, n)
				s.inWorld.gaps = append(s.inWorld.gaps, gap{index: i, ahead: ahead, bare: fields[i].Float()})
			}
		}
		if len(s.numbers) > 0 && t.byComponent[s.component] == nil {
			t.starts, t.byComponent[s.component] = append(t.starts, s), s
			s.apply(fields)
		}
	}
}

// Handed takes an actor's new head start out of the world again if this Receive may yet bring it an update.
func (t *Tracker) Handed(origins []Origin, actor ecs.Entity) {
	for _, o := range origins {
		if s := t.byComponent[component{actor, o.kind}]; s != nil && t.receiving {
			s.withdraw(t.fieldsOf(s.component, s.id))
		}
	}
}

// BeforeReceive takes the head starts out of the world, so that updates meet the values that they expect.
func (t *Tracker) BeforeReceive(now time.Duration) {
	t.before, t.now = t.now, t.now+min(now-t.read, longestFrame)
	t.read, t.receiving = now, true
	t.starts = slices.DeleteFunc(t.starts, func(s *start) bool {
		fields := t.fieldsOf(s.component, s.id)
		s.withdraw(fields)
		over := (s.inWorld.left == 0 || len(fields) == 0) && !s.isDrawnSince(t.before)
		if over {
			delete(t.byComponent, s.component)
		}
		return over
	})
}

// AfterReceive puts back what is left of them.
func (t *Tracker) AfterReceive(cl *client.Client) {
	t.receiving = false
	for _, s := range t.starts {
		if fields := t.fieldsOf(s.component, s.id); !s.applied && len(fields) > 0 {
			moved := s.inWorld.follow(fields)
			s.rest.watch(cl, s.entity, moved > 0)
			s.inWorld.fade(moved, s.rest.isKnown, t.now, s.age)
			s.apply(fields)
		}
	}
}

func (s *start) apply(fields []reflect.Value) {
	s.inWorld.addTo(fields)
	for i := range s.numbers {
		n := &s.numbers[i]
		n.written = fields[n.index].Float()
	}
	s.applied = true
}

func (s *start) withdraw(fields []reflect.Value) {
	if !s.applied || len(fields) == 0 {
		return
	}
	for i, n := range s.numbers {
		// The game may have moved the actor on since.
		g := &s.inWorld.gaps[i]
		fields[n.index].SetFloat(g.bare + (fields[n.index].Float() - n.written))
		g.bare = fields[n.index].Float()
	}
	s.applied = false
}
