package rollback

import (
	"maps"
	"slices"
	"time"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/prediction/internal/crossing"
	"github.com/cellcast/cellcast/systems/server"
)

// While a body is between two servers neither steps it, though the clients predict on. So it takes its last tick and its inputs
// along, and the next server runs the steps that it has missed.

// longestCatchUp bounds those steps.
const longestCatchUp = time.Second

// passage is a component of each body of a server that shares its ids. It does not replicate. State only tells one model's
// from another's.
type passage[State, Input any] struct {
	// Stepped is the tick of the body's last step.
	Stepped int64
	// IsSet is whether the game drives the body with Held.
	IsSet bool
	Held  Input
	// The rest is set when a player takes the body along, and is as in its driver.
	HasPlayer bool
	Queue     []queued[Input]
	Newest    int64
	Latest    Input
	Late      []Input
}

// crossings is a server's state for them.
type crossings[State, Input comparable] struct {
	passages ecs.Map[passage[State, Input]]
	ghosts   ecs.Map[rep.Ghost]
}

func (s *Server[State, Input]) followCrossings() {
	s.passages, s.ghosts = ecs.NewMap[passage[State, Input]](s.world), ecs.NewMap[rep.Ghost](s.world)
	s.server.OnLeave(s.carry)
}

// carry is the server's leave hook.
func (s *Server[State, Input]) carry(l *server.Leave) {
	b := s.byEntity[l.Player.Pawn()]
	if b == nil || b.driver == nil || b.driver.player != l.Player || !crossing.MayFollow(s.server, l) {
		return
	}
	d := b.driver
	coming := slices.DeleteFunc(slices.Clone(d.queue), func(q queued[Input]) bool { return q.tick <= s.stepped })
	s.passages.Set(b.entity, passage[State, Input]{
		Stepped: s.stepped, Held: d.held, HasPlayer: true, Queue: coming, Newest: d.newest, Latest: d.latest, Late: d.late,
	})
	b.isOwn = false
}

// isOfGhost reports whether a cue is for the body's own server to raise.
func (s *Server[State, Input]) isOfGhost(cue raised) bool { return s.ghosts.Has(cue.Entity) }

// takeArrivals comes before a tick's step. It brings the bodies that have just crossed up to the tick before.
func (s *Server[State, Input]) takeArrivals(tick int64) {
	if s.server.IDSpace() == 0 {
		return
	}
	arrivals := map[int]int64{}
	for i, b := range s.bodies {
		if s.ghosts.Has(b.entity) {
			b.isOwn, b.driver = false, nil
			continue
		}
		if came := s.passages.Get(b.entity); came != nil && !b.isOwn {
			s.resume(b, came, tick)
			arrivals[i] = came.Stepped
		}
		b.isOwn = true
		next := passage[State, Input]{Stepped: tick}
		if b.driver != nil && b.driver.player == nil {
			next.IsSet, next.Held = true, b.driver.held
		}
		s.passages.Set(b.entity, next)
	}
	if len(arrivals) > 0 {
		s.catchUp(arrivals, tick)
		// A cue's hook may have destroyed a body.
		s.findBodies()
	}
}

// resume gives a body the driver that it had.
func (s *Server[State, Input]) resume(b *serverBody[State, Input], came *passage[State, Input], tick int64) {
	switch p := s.playerOf(b.entity); {
	case p != nil && came.HasPlayer:
		// The client needs a round trip to learn where to send its inputs.
		expires := tick + ticksIn(holdTime+p.Link().RoundTrip, s.server.TickInterval())
		b.driver = s.newDriver(p)
		d := b.driver
		d.held, d.expires, d.newest, d.latest, d.late = came.Held, expires, came.Newest, came.Latest, came.Late
		for _, q := range came.Queue {
			if q.tick > 0 {
				*d.at(q.tick) = q
			}
		}
	case came.IsSet && b.driver == nil:
		b.driver = &driver[Input]{held: came.Held}
	}
}

// catchUp steps the arrivals among the bodies near them, which stay as they are. The map has each arrival's last step, by its place.
func (s *Server[State, Input]) catchUp(arrivals map[int]int64, tick int64) {
	near, interval := s.bodiesNear(arrivals), s.server.TickInterval()
	first := max(slices.Min(slices.Collect(maps.Values(arrivals)))+1, tick-ticksIn(longestCatchUp, interval))
	for missed := first; missed < tick; missed++ {
		hasMissed := func(index int) bool {
			stepped, isArrival := arrivals[index]
			return isArrival && stepped < missed
		}
		s.before = s.before[:0]
		for _, i := range near {
			b, input := s.bodies[i], s.idle
			if hasMissed(i) {
				input = s.takeInput(b, missed)
			}
			if state := s.states.Get(b.entity); state != nil {
				s.before = append(s.before, Body[State, Input]{b.entity, s.rounder.Round(*state), input, i})
			}
		}
		stepped, cues := s.step(missed, interval, false)
		for _, body := range stepped {
			if hasMissed(body.index) {
				s.setState(body.Entity, s.rounder.Round(body.State))
			}
		}
		s.raise(slices.DeleteFunc(cues, func(cue raised) bool { return !hasMissed(cue.index) }))
	}
}

// bodiesNear returns the places of the bodies that a client would predict with some arrival. For a crowd it returns all.
func (s *Server[State, Input]) bodiesNear(arrivals map[int]int64) (near []int) {
	const crowd = 16
	config := &s.model.config
	s.runner.Try(func() {
		var centres []Point
		for i := range arrivals {
			centres = append(centres, config.Position(*s.states.Get(s.bodies[i].entity)))
		}
		for i, b := range s.bodies {
			at := config.Position(*s.states.Get(b.entity))
			if len(centres) > crowd || slices.ContainsFunc(centres, func(c Point) bool { return at.plus(c, -1).length() <= config.Radius }) {
				near = append(near, i)
			}
		}
	})
	return near
}
