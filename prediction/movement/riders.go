package movement

import (
	"slices"
	"time"

	"github.com/cellcast/cellcast/prediction/internal/playout"
	"github.com/cellcast/cellcast/prediction/timeline"
)

// A pawn boards a base where its player saw that, and is then placed on the base where it is now, which is a jump. And a
// rider's steps cannot be evened out by a playout delay, which would draw it behind its base. So the server smooths both
// in the state that it sends and records. The component holds that state only during Send.

var noTurn = Rotation{W: 1}

// smoothing is how far the state that others are sent of one pawn lies from the true one.
type smoothing[State any] struct {
	// offset and turn undo the last change of base. They fade over length, of which some is left.
	offset       Point
	turn         Rotation
	left, length time.Duration
	// footprints has the pawn's recent places on its base, oldest first.
	footprints []footprint
	// While isSending, the component has been set to sent, which is the true state moved by shift.
	isSending bool
	sent      State
	shift     Pose
}

// footprint is a place in a base's axes, at a time of the pawn's clock.
type footprint struct {
	played time.Duration
	place  Point
}

// fading returns what is left of the last change of base.
func (m *smoothing[State]) fading() (Point, Rotation) {
	if m.left <= 0 {
		return Point{}, noTurn
	}
	share := float64(m.left) / float64(m.length)
	return Point{}.plus(m.offset, share), noTurn.blend(m.turn, share)
}

// stop has the next state sent as it is.
func (m *smoothing[State]) stop() {
	m.left, m.footprints, m.shift = 0, m.footprints[:0], Pose{Rotation: noTurn}
}

// placeAt notes a pawn's newest place, and returns where it was a little earlier.
func (m *smoothing[State]) placeAt(newest footprint, earlier time.Duration) Point {
	m.footprints = slices.DeleteFunc(m.footprints, func(f footprint) bool { return f.played >= newest.played })
	m.footprints = append(m.footprints, newest)
	for len(m.footprints) > 1 && m.footprints[1].played <= newest.played-playout.MaxDelay {
		m.footprints = slices.Delete(m.footprints, 0, 1)
	}
	at := newest.played - earlier
	next := slices.IndexFunc(m.footprints, func(f footprint) bool { return f.played >= at })
	if next == 0 {
		return m.footprints[0].place
	}
	from, to := m.footprints[next-1], m.footprints[next]
	return to.place.plus(from.place.minus(to.place), float64(to.played-at)/float64(to.played-from.played))
}

// shiftToPresent returns the pose that takes a state from an anchor to where that base is now.
func (s *Server[State, Input]) shiftToPresent(a anchor) Pose {
	if pose, there := s.presentPose(a.base); there {
		return a.pose.shiftTo(pose)
	}
	return Pose{Rotation: noTurn}
}

// hideChangeOfBase starts to fade the jump from one anchor to that of a new snapshot, if their bases differ.
// The fade lasts as long as the player's view is behind, so the pawn makes up the distance at the base's own speed.
func (s *Server[State, Input]) hideChangeOfBase(d *driver[State, Input], left anchor, to snapshot[State]) {
	if left.base == to.anchor.base {
		return
	}
	m, config := &d.smoothing, &s.model.config
	var position Point
	s.runner.Try(func() { position = config.Position(to.state) })
	before, after := s.shiftToPresent(left), s.shiftToPresent(to.anchor)
	offset, turn := m.fading()
	m.offset = offset.plus(before.Apply(position).minus(after.Apply(position)), 1)
	m.turn = turn.after(before.Rotation).after(after.Rotation.inverse())
	m.length = max(min(time.Duration(timeline.Now(s.server))-d.sights.at, config.MaxRewind), config.Smoothing)
	m.left, m.footprints = m.length, m.footprints[:0]
}

// smooth sets a pawn's component to what this Send should take, and returns that. Its own steps on a base are shown as
// they were a lag earlier.
func (s *Server[State, Input]) smooth(d *driver[State, Input], lag time.Duration) State {
	m, on := &d.smoothing, d.placed.anchor
	m.left = max(m.left-s.server.TickInterval(), 0)
	if m.left == 0 && on.base.IsZero() {
		return d.shown
	}
	m.sent = d.shown
	s.runner.Try(func() {
		position := s.model.config.Position(d.placed.state)
		offset, turn := m.fading()
		if !on.base.IsZero() {
			place := on.pose.Local(position)
			offset = offset.plus(on.pose.Rotation.Apply(m.placeAt(footprint{d.clock.Now(), place}, lag).minus(place)), 1)
		}
		if offset == (Point{}) && turn == noTurn {
			return
		}
		m.shift = Pose{position.plus(offset, 1).minus(turn.Apply(position)), turn}
		m.sent, m.isSending = s.rounder.Round(s.shifted(d.placed.state, m.shift)), true
		s.setState(d.pawn, m.sent)
	})
	return m.sent
}

// unsmooth gives a pawn's component its true state again, with whatever a hook has written during the Send.
func (s *Server[State, Input]) unsmooth(d *driver[State, Input]) {
	m := &d.smoothing
	if !m.isSending {
		return
	}
	m.isSending = false
	state := s.states.Get(d.pawn)
	switch {
	case state == nil:
	case *state == m.sent:
		*state = d.shown
	default:
		s.runner.Try(func() { *state = s.shifted(*state, m.shift.shiftTo(Pose{Rotation: noTurn})) })
	}
}
