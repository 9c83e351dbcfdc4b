package movement

import (
	"maps"
	"slices"
	"time"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/internal/hooks"
	"github.com/cellcast/cellcast/prediction"
	"github.com/cellcast/cellcast/prediction/internal/message"
	"github.com/cellcast/cellcast/prediction/internal/playout"
	"github.com/cellcast/cellcast/prediction/internal/stall"
	"github.com/cellcast/cellcast/systems/server"
)

// Server runs the moves of each player whose pawn has the model's state, in Receive. The game may write that state at any
// time, and the client is corrected. Pawns that no player possesses are the game's to move, though their bases carry them.
type Server[State comparable, Input any] struct {
	stepper[State, Input]
	server *server.Server
	// drivers is in the order of possession, so that no map order reaches a step.
	drivers  []*driver[State, Input]
	byPawn   map[ecs.Entity]*driver[State, Input]
	tick     stall.Meter
	stamper  *playout.Stamper[State]
	epochs   uint16
	stats    ServerStats
	onExcess hooks.List[func(Excess)]
	// owed holds the credit that had been used up when a possession lately ended, for its player and for its pawn, so that
	// neither changing pawns nor logging in again gives any more.
	owed map[debtor]time.Duration

	// These are set only if the model has bases.
	baseRounder *rep.Rounder[Base]
	withStates  *ecs.Filter
	ghosts      ecs.Map[rep.Ghost]
	// idle holds the anchors, as of the last Send, of the pawns that no player drives. lastIdle is a spare map.
	idle, lastIdle map[ecs.Entity]anchor
}

// debtor is a player or a pawn.
type debtor struct {
	player *server.Player
	pawn   ecs.Entity
}

// driver is the server's state for one player's possession of one pawn.
type driver[State, Input any] struct {
	player *server.Player
	pawn   ecs.Entity
	clock  *prediction.Clock
	budget budget
	pacing playout.Pawn[State]
	// verdict is what the pawn's component is set to at each Send.
	verdict verdict[State]
	// current is what the moves have left, and placed is that with its base where the base is now.
	current, placed snapshot[State]
	// shown is what the pawn's component was last set to. Any other value was written by the game.
	shown     State
	sights    sightLimits
	smoothing smoothing[State]
	queue     []queued[Input]
	newest    int64
	// reached is the client's time after the last move that was answered.
	reached time.Duration
	// missedAt is the last move that had been answered when the budget last missed one, and missedReached its reached.
	missedAt      int64
	missedReached time.Duration
	// waited is whether the last tick left moves in the queue.
	waited bool
	// isHandedOff is set once the pawn has left with its player. Its entity may stay, as a ghost.
	isHandedOff bool
}

// NewServer runs a model at a server. Call it with the world unlocked. It panics if the end is a client's, or the model
// is not in the schema.
func NewServer[State comparable, Input any](end *prediction.End, model *Model[State, Input]) *Server[State, Input] {
	srv := end.Server()
	if srv == nil {
		panic("cellcast: movement.NewServer was given a client's end; use movement.NewClient")
	}
	s := &Server[State, Input]{server: srv, byPawn: map[ecs.Entity]*driver[State, Input]{}, owed: map[debtor]time.Duration{}}
	s.init(end, model, srv.ID, s.alter)
	s.stamper = playout.NewStamper[State](srv)
	if model.hasBases() {
		s.followBases()
		server.Handle(srv, model.basedCall, s.receiveBased)
	} else {
		server.Handle(srv, model.call, func(r server.Request, batch message.Batch[Input]) { s.receive(r, &batch, nil) })
	}
	srv.AfterReceive(s.runAll)
	srv.BeforeSend(s.publish)
	srv.OnLeave(s.carry)
	return s
}

// ServerStats counts from when the server was made.
type ServerStats struct {
	// Moves counts those that were run, and Dropped those of clients that ran faster than real time.
	Moves, Dropped uint64
	// Late counts the moves that were not run because their time had passed without them, as in an outage.
	Late uint64
	// Corrections counts the times that a client was found with another state than the server's.
	Corrections uint64
	// Forced counts the steps that the server made for silent or slow clients.
	Forced uint64
}

// Stats returns the counters.
func (s *Server[State, Input]) Stats() ServerStats { return s.stats }

// Excess says that a player keeps sending more move time than has passed. A stall, an outage or a jump of either
// end's clock does not cause it.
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
		d.smoothing.stop()
		d.correct()
	}
}

func (d *driver[State, Input]) correct() {
	d.verdict.Correcting = true
	d.verdict.Serial++
}

func (s *Server[State, Input]) drives(d *driver[State, Input]) bool {
	return s.states.Has(d.pawn) && d.player.Pawn() == d.pawn
}

// repay lets a tick's time pay off what is owed.
func (s *Server[State, Input]) repay() {
	for who := range s.owed {
		s.owed[who] -= s.tick.Elapsed
	}
	maps.DeleteFunc(s.owed, func(_ debtor, owed time.Duration) bool { return owed <= 0 })
}

// publish follows the possessions, and sets the components that this Send takes to the clients.
func (s *Server[State, Input]) publish() {
	s.drivers = slices.DeleteFunc(s.drivers, func(d *driver[State, Input]) bool {
		if s.drives(d) && s.end.Clock(d.pawn) == d.clock {
			return false
		}
		s.removeDriver(d)
		return true
	})
	if s.model.hasBases() {
		s.carryIdle()
	}
	for p := range s.server.Players {
		if pawn := p.Pawn(); s.byPawn[pawn] == nil && s.states.Has(pawn) {
			s.addDriver(p, pawn)
		}
	}
	for _, d := range s.drivers {
		s.adoptGameWrite(d)
		if !d.current.anchor.base.IsZero() {
			// The game has moved the base since the pawn's last move.
			s.write(d, d.current)
			s.smooth(d, s.stamper.Ride(&d.pacing, d.pawn, d.clock.Now(), d.shown))
		} else {
			s.prepareCrossing(d)
			s.stamper.Stamp(&d.pacing, d.pawn, d.clock.Now(), s.smooth(d, 0))
		}
		if d.verdict.Correcting {
			s.describeCorrection(d)
		}
		s.verdicts.Set(d.pawn, d.verdict)
	}
}

func (s *Server[State, Input]) describeCorrection(d *driver[State, Input]) {
	d.verdict.State = s.rounder.Round(d.current.state)
	d.verdict.ExactCount = uint8(copy(d.verdict.Exact[:], s.exactNumbers(d.current.state)))
	if s.model.hasBases() {
		s.anchors.Set(d.pawn, d.current.anchor.sent())
	}
}

func (s *Server[State, Input]) removeDriver(d *driver[State, Input]) {
	d.clock.Drive(false)
	delete(s.byPawn, d.pawn)
	if d.isHandedOff {
		return
	}
	s.verdicts.Remove(d.pawn)
	s.stamper.Remove(d.pawn)
	owed := d.budget.limit - d.budget.credit
	s.owed[debtor{player: d.player}], s.owed[debtor{pawn: d.pawn}] = owed, owed
	if s.model.hasBases() {
		s.anchors.Remove(d.pawn)
		s.idle[d.pawn] = d.placed.anchor
	}
}

func (s *Server[State, Input]) addDriver(p *server.Player, pawn ecs.Entity) {
	s.end.Enable(pawn)
	clock := s.end.Clock(pawn)
	if clock.Driven() {
		// Another model still drives the pawn, and releases it in this Send.
		return
	}
	// A slow server must be able to run a whole tick's moves.
	limit := max(s.model.config.MaxLead, 3*s.server.TickInterval())
	owed := max(s.owed[debtor{player: p}], s.owed[debtor{pawn: pawn}])
	d := &driver[State, Input]{player: p, pawn: pawn, clock: clock, budget: newBudget(limit, owed)}
	if v := s.verdicts.Get(pawn); clock.AwaitsDriver() && v != nil && v.carried.isSet {
		s.resume(d, *v)
	} else {
		s.epochs++
		d.verdict.Epoch = s.epochs
		s.adopt(d, s.confine(*s.states.Get(pawn)))
	}
	clock.Drive(true)
	s.drivers = append(s.drivers, d)
	s.byPawn[pawn] = d
}
