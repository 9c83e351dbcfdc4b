package movement

import (
	"slices"
	"time"

	"github.com/mlange-42/arche/ecs"

	"github.com/cellcast/cellcast/internal/hooks"
	"github.com/cellcast/cellcast/prediction"
	"github.com/cellcast/cellcast/prediction/internal/message"
	"github.com/cellcast/cellcast/systems/server"
)

// Server runs the moves of each player whose pawn has the model's state, in Receive. The game may write that state at any
// time, and the client is corrected. Pawns that no player possesses are the game's to move.
type Server[State comparable, Input any] struct {
	stepper[State, Input]
	server *server.Server
	// drivers is in the order of possession, so that no map order reaches a step.
	drivers  []*driver[State, Input]
	byPawn   map[ecs.Entity]*driver[State, Input]
	received time.Time
	epochs   uint16
	stats    ServerStats
	onExcess hooks.List[func(Excess)]
}

// driver is one possession.
type driver[State, Input any] struct {
	player *server.Player
	pawn   ecs.Entity
	clock  *prediction.Clock
	budget budget
	// verdict is what the pawn's component is set to at each Send.
	verdict verdict[State]
	// expected is the state as the moves left it. Any other was written by the game.
	expected State
	queue    []queued[Input]
	newest   int64
}

type queued[Input any] struct {
	number        int64
	start, length time.Duration
	input         Input
	// The last move of a batch has a claim.
	claimed bool
	claim   [3]int64
	heard   uint8
}

// NewServer runs a model at a server. Call it with the world unlocked. It panics if the end is a client's, or the model
// is not in the schema.
func NewServer[State comparable, Input any](end *prediction.End, model *Model[State, Input]) *Server[State, Input] {
	srv := end.Server()
	if srv == nil {
		panic("cellcast: movement.NewServer was given a client's end; use movement.NewClient")
	}
	s := &Server[State, Input]{server: srv, byPawn: map[ecs.Entity]*driver[State, Input]{}}
	s.init(end, model, s.alter)
	server.Handle(srv, model.call, s.receive)
	srv.AfterReceive(s.runAll)
	srv.BeforeSend(s.publish)
	return s
}

// ServerStats counts from when the server was made.
type ServerStats struct {
	// Moves counts those that were run, and Dropped those for which their client had no time left.
	Moves, Dropped uint64
	// Corrections counts the times that a client was found in the wrong place.
	Corrections uint64
	// Forced counts the steps that the server made for silent or slow clients.
	Forced uint64
}

// Stats returns the counters.
func (s *Server[State, Input]) Stats() ServerStats { return s.stats }

// Excess says that a player sent more move time than had passed. An honest one does after a stall of the network;
// a cheat does all the time.
type Excess struct {
	Player *server.Player
	Pawn   ecs.Entity
	// Dropped is the move time that was not run.
	Dropped time.Duration
}

// OnExcess adds a hook that runs in Receive, at most once a tick for a player.
func (s *Server[State, Input]) OnExcess(hook func(Excess)) (remove func()) {
	return s.onExcess.Add(hook)
}

// Teleport has a pawn's client show the state that the game writes in this tick at once, however near it is.
func (s *Server[State, Input]) Teleport(pawn ecs.Entity) {
	if d := s.byPawn[pawn]; d != nil {
		d.verdict.Teleports++
		d.correct()
	}
}

func (d *driver[State, Input]) correct() {
	d.verdict.Correcting = true
	d.verdict.Serial++
}

func (s *Server[State, Input]) receive(r server.Request, batch message.Batch[Input]) {
	d := s.byPawn[r.Target]
	if d == nil || d.player != r.Player || batch.Epoch != d.verdict.Epoch || batch.Last <= d.newest ||
		!r.Player.PossessionAcknowledged() {
		return
	}
	start := time.Duration(batch.End) * prediction.Resolution
	for i := range batch.Moves {
		start -= time.Duration(batch.Moves[i].Length) * prediction.Resolution
	}
	for i := range batch.Moves {
		left := int64(message.BatchSize - 1 - i)
		number, length := batch.Last-left, time.Duration(batch.Moves[i].Length)*prediction.Resolution
		if length > 0 && number > d.newest && len(d.queue) < s.model.config.MaxSaved {
			d.queue = append(d.queue, queued[Input]{number, start, length, batch.Moves[i].Input, left == 0, batch.Position, batch.Heard})
			d.newest = number
		}
		start += length
	}
}

func (s *Server[State, Input]) runAll() {
	elapsed := max(s.server.Now().Sub(s.received), 0)
	s.received = s.server.Now()
	for _, d := range s.drivers {
		d.budget.earn(elapsed)
		dropped := s.runQueue(d)
		step, skip := d.budget.overdue()
		for ; step > 0 && s.drives(d); step -= MaxMove {
			before := d.expected
			if s.run(d, Move[Input]{Duration: min(step, MaxMove)}); d.expected != before {
				d.correct()
			}
			s.stats.Forced++
		}
		if d.clock.Advance(skip); dropped > 0 {
			hooks.Run(&s.onExcess, Excess{d.player, d.pawn, dropped})
		}
	}
}

func (s *Server[State, Input]) runQueue(d *driver[State, Input]) (dropped time.Duration) {
	for i := range d.queue {
		m := &d.queue[i]
		// A request's handler may end the possession.
		if d.clock.Reach(m.start); !s.drives(d) {
			break
		}
		if d.budget.spend(m.length) {
			s.run(d, Move[Input]{Input: m.input, Duration: m.length})
			s.stats.Moves++
		} else {
			dropped += m.length
			s.stats.Dropped++
		}
		d.verdict.Move, d.budget.silence = m.number, 0
		// A claim from before the client heard of the latest correction says nothing new.
		if m.claimed && m.heard == d.verdict.Serial {
			if d.verdict.Correcting = false; !s.model.agrees(d.expected, m.claim) {
				d.correct()
				s.stats.Corrections++
			}
		}
		d.clock.Reach(m.start + m.length)
	}
	d.queue = d.queue[:0]
	return dropped
}

func (s *Server[State, Input]) drives(d *driver[State, Input]) bool {
	return s.state(d.pawn) != nil && d.player.Pawn() == d.pawn
}

func (s *Server[State, Input]) run(d *driver[State, Input], move Move[Input]) {
	s.notice(d)
	move.Pawn = d.pawn
	s.write(d, s.step(d.expected, move))
	d.clock.Advance(move.Duration)
}

func (s *Server[State, Input]) write(d *driver[State, Input], state State) {
	if d.expected = state; s.state(d.pawn) != nil {
		*s.state(d.pawn) = state
	}
}

// notice corrects the client if the game has written the state.
func (s *Server[State, Input]) notice(d *driver[State, Input]) {
	if state := s.state(d.pawn); *state != d.expected {
		s.write(d, s.rounder.Round(*state))
		d.correct()
	}
}

func (s *Server[State, Input]) alter(w *prediction.Window, change func(*State)) error {
	pawn, d := w.Actor(), s.byPawn[w.Actor()]
	if s.state(pawn) == nil {
		return prediction.ErrUnavailable
	}
	before := *s.state(pawn)
	err := w.Attach(prediction.SideEffect{OnReject: func(error) {
		if state := s.state(pawn); state != nil {
			*state = before
		}
	}})
	switch {
	case err != nil:
	case d != nil && w.Key() != 0:
		s.notice(d)
		s.write(d, s.altered(d.expected, change))
	default:
		*s.state(pawn) = s.altered(before, change)
	}
	return err
}

func (s *Server[State, Input]) publish() {
	s.drivers = slices.DeleteFunc(s.drivers, func(d *driver[State, Input]) bool {
		if s.drives(d) && s.end.Clock(d.pawn) == d.clock {
			return false
		}
		s.release(d)
		return true
	})
	for p := range s.server.Players {
		if pawn := p.Pawn(); s.byPawn[pawn] == nil && s.state(pawn) != nil {
			s.admit(p, pawn)
		}
	}
	for _, d := range s.drivers {
		if s.notice(d); d.verdict.Correcting {
			d.verdict.State = d.expected
		}
		if s.verdict(d.pawn) == nil {
			s.world.Add(d.pawn, s.verdictID)
		}
		*s.verdict(d.pawn) = d.verdict
	}
}

func (s *Server[State, Input]) release(d *driver[State, Input]) {
	d.clock.Drive(false)
	if delete(s.byPawn, d.pawn); s.verdict(d.pawn) != nil {
		s.world.Remove(d.pawn, s.verdictID)
	}
}

func (s *Server[State, Input]) admit(p *server.Player, pawn ecs.Entity) {
	s.end.Enable(pawn)
	clock := s.end.Clock(pawn)
	if clock.Driven() {
		// Another model has yet to let go.
		return
	}
	// A slow server must be able to run a whole tick's moves.
	limit := max(s.model.config.MaxLead, 2*MaxMove, 3*s.server.TickInterval())
	d := &driver[State, Input]{player: p, pawn: pawn, clock: clock, budget: newBudget(limit)}
	s.epochs++
	d.verdict.Epoch = s.epochs
	s.write(d, s.rounder.Round(*s.state(pawn)))
	d.correct()
	clock.Drive(true)
	s.drivers, s.byPawn[pawn] = append(s.drivers, d), d
}
