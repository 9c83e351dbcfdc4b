// Package playout dates the states of a player's pawn, so that others can draw it at the pace at which it was played.
//
// Moves reach a server unevenly, so in one tick a pawn may take three steps and in the next none. The server runs them
// at once all the same, and says with each state how long after its tick it should be shown. This is a jitter buffer
// that delays only what is drawn and what is rewound to.
package playout

import (
	"time"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/systems/server"
)

const (
	// step is the unit of a delay.
	step = 4 * time.Millisecond
	// MaxDelay is the most by which a state is shown late. Its steps are in the tag of Stamp.
	MaxDelay = 31 * step
	// A delay that has not been needed for between one window and two is given back, by playing 1/drainShare faster.
	window     = 2 * time.Second
	drainShare = 50
	// A delay is lengthened ahead of a gap by playing 1/reserveShare slower.
	reserveShare = 3
	// paceTicks is how many ticks the server's own pace is averaged over.
	paceTicks = 32
)

// Stamp is a component that dates the component State of the same entity.
type Stamp[State any] struct {
	// Delay is how many steps after its tick the state is due.
	Delay uint8 `net:"max=31"`
}

// Duration returns the delay.
func (s Stamp[State]) Duration() time.Duration { return time.Duration(s.Delay) * step }

// Item declares the stamp of a state that has a name in the schema.
func Item[State any](name string) rep.Item {
	return rep.Component[Stamp[State]](name+".stamp", rep.When(rep.SimulatedOnly))
}

// Stamper keeps the stamps of a server's pawns.
type Stamper[State comparable] struct {
	server *server.Server
	stamps ecs.Map[Stamp[State]]
	// meanTick is the real time that a tick takes, which is more than the interval if the server drops ticks.
	meanTick time.Duration
	received time.Time
}

// Pawn is what a [Stamper] remembers of one pawn. The zero value is ready.
type Pawn[State any] struct {
	state State
	// played is the pawn's own time at its last stamp.
	played, delay time.Duration
	// spare has the least delay in this window and in the last, and age is how long this one has run.
	spare [2]time.Duration
	age   time.Duration
}

// NewStamper returns a stamper. The world must be unlocked.
func NewStamper[State comparable](srv *server.Server) *Stamper[State] {
	s := &Stamper[State]{server: srv, stamps: ecs.NewMap[Stamp[State]](srv.World()), meanTick: srv.TickInterval()}
	srv.AfterReceive(s.measureTick)
	return s
}

func (s *Stamper[State]) measureTick() {
	if !s.received.IsZero() {
		// Anything longer is a stall, and says nothing of the pace.
		elapsed := min(max(s.server.Now().Sub(s.received), 0), 3*s.server.TickInterval())
		s.meanTick += (elapsed - s.meanTick) / paceTicks
	}
	s.received = s.server.Now()
}

// Stamp dates a pawn's state, which it has reached at a time of its own clock. Call it once a tick, before the Send.
func (s *Stamper[State]) Stamp(p *Pawn[State], pawn ecs.Entity, played time.Duration, state State) {
	interval, stamp := s.server.TickInterval(), s.play(p, pawn, played, state)
	if state == p.state {
		// The state stays due when it was. Counting down keeps packets coming until then, and after that nothing is sent.
		stamp.Delay = uint8(max(stamp.Duration()-interval, 0) / step)
		return
	}
	p.state = state
	// A delay that lies between two steps must not flip between them.
	if (p.delay - stamp.Duration()).Abs() > step*5/8 {
		stamp.Delay = uint8(p.delay.Round(step) / step)
	}
}

// Ride is called in place of Stamp for a pawn on a base, which a late state would be drawn behind. It runs the stamp down,
// and returns the rest of the delay, by which the caller must hold back the pawn's own steps.
func (s *Stamper[State]) Ride(p *Pawn[State], pawn ecs.Entity, played time.Duration, state State) time.Duration {
	stamp := s.play(p, pawn, played, state)
	p.state = state
	stamp.Delay -= min(stamp.Delay, 1)
	return max(p.delay-stamp.Duration(), 0)
}

// play brings a pawn's delay up to date, and returns its stamp. A pawn that has none starts with no delay.
func (s *Stamper[State]) play(p *Pawn[State], pawn ecs.Entity, played time.Duration, state State) *Stamp[State] {
	if !s.stamps.Has(pawn) {
		*p = Pawn[State]{state: state, played: played}
		s.stamps.Set(pawn, Stamp[State]{})
		return s.stamps.Get(pawn)
	}
	interval := s.server.TickInterval()
	moved := min(max(played-p.played, 0), time.Second) * interval / max(s.meanTick, interval)
	p.played = played
	p.advance(moved, interval)
	return s.stamps.Get(pawn)
}

// Reserve lengthens a pawn's delay by a part of a tick, up to what would cover a coming gap in its moves. Call it before Stamp.
func (s *Stamper[State]) Reserve(p *Pawn[State], gap time.Duration) {
	p.delay = max(p.delay, min(p.delay+s.server.TickInterval()/reserveShare, gap, MaxDelay))
	p.spare = [2]time.Duration{}
}

// Resume has a pawn that has come from another server go on with the delay that it had there.
func (s *Stamper[State]) Resume(p *Pawn[State], pawn ecs.Entity, played time.Duration, state State) {
	*p = Pawn[State]{state: state, played: played}
	if stamp := s.stamps.Get(pawn); stamp != nil {
		p.delay = stamp.Duration()
	}
}

// Remove takes the stamp from a pawn that no player drives any more.
func (s *Stamper[State]) Remove(pawn ecs.Entity) { s.stamps.Remove(pawn) }

// advance adds a tick's moves to the buffer, and takes a tick out of it.
func (p *Pawn[State]) advance(moved, interval time.Duration) {
	drained := min(p.spare[0], p.spare[1], interval/drainShare)
	p.delay = min(max(p.delay+moved-interval-drained, 0), MaxDelay)
	p.spare = [2]time.Duration{min(p.spare[0]-drained, p.delay), p.spare[1] - drained}
	p.age += interval
	if p.age >= window {
		p.spare, p.age = [2]time.Duration{p.delay, p.spare[0]}, 0
	}
}
