package movement

import (
	"cmp"
	"fmt"
	"time"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/prediction"
	"github.com/cellcast/cellcast/prediction/internal/message"
	"github.com/cellcast/cellcast/prediction/internal/playout"
)

// MaxMove is the longest that one move lasts.
const MaxMove = 125 * time.Millisecond

// By default a client stops once it has saved both enoughMoves and enoughTime of moves, or else mostMoves.
const (
	enoughMoves, mostMoves = 96, 1024
	enoughTime             = time.Second
)

// maxExact is how many of a state's stepped numbers keep their full precision between moves.
const maxExact = 64

// Move is one step's input.
type Move[Input any] struct {
	Input Input
	// Duration is above zero and at most [MaxMove]. A client chooses it, so all that a step does must scale with it.
	Duration time.Duration
	World    *ecs.World
	Pawn     ecs.Entity
	// Replay is set when a client runs a move again after a correction. Make no sounds or calls then.
	Replay bool

	paths *paths
}

// Bases returns the pawn's own base and those within [Config.Reach] of it, as the player saw them when it made the move.
// Use these in a step, and never the [Base] components, which differ between the ends. The slice is valid until the step
// returns.
func (m Move[Input]) Bases() []Nearby {
	if m.paths == nil {
		return nil
	}
	return m.paths.nearby
}

// Base returns one of [Move.Bases], and reports whether the entity is among them.
func (m Move[Input]) Base(entity ecs.Entity) (Nearby, bool) {
	for _, base := range m.Bases() {
		if base.Entity == entity {
			return base, true
		}
	}
	return Nearby{}, false
}

// Config describes a kind of movement. Distances are in the game's units, and the defaults suit metres.
type Config[State, Input any] struct {
	// Step advances a state by one move. It is required. It may read the world, but must keep all that it remembers in the
	// state's replicated fields. The input is within its tags and otherwise the client's to choose; it is the zero value
	// when the server steps a silent player's pawn. A step that panics leaves the state as it was.
	Step func(state *State, move Move[Input])
	// Position returns where a state is, in the world. It is required.
	Position func(State) Point
	// Tolerance is the largest error of position that is put right without counting as a correction. Zero means 0.02.
	Tolerance float64
	// SnapDistance is the error past which a correction is not smoothed. Zero means 4.
	SnapDistance float64
	// Smoothing is how long a correction takes to show in full. Zero means 100 ms.
	Smoothing time.Duration
	// MaxLead is the most move time that a client may gain on the server, and how long it may be silent before the server
	// steps its pawn. Zero means 250 ms. It is raised to two of the longest moves, or three ticks.
	MaxLead time.Duration
	// MaxSaved is the most moves that may await acknowledgement. Zero means a second of them, but from 96 to 1,024.
	MaxSaved int

	// Base returns the field of a state that holds the actor which the pawn stands on or rides in, or the zero entity.
	// The step sets that field, from [Move.Bases]. If Base is nil, the model has no bases.
	Base func(State) ecs.Entity
	// Carry moves a state with its base. It applies the shift to the position, and the shift's rotation to whatever should
	// turn with the base, such as a facing. It is required with Base.
	Carry func(state *State, shift Pose)
	// Reach is how near a base's box must be for a step to see it. Zero means 4.
	Reach float64
	// MaxRewind is how far in the past a move may see the bases, whatever a client claims. It should cover the round trip
	// and the view's delay. Zero means 1 s.
	MaxRewind time.Duration
}

type item = rep.Item

// Model is a kind of movement. It is an item of the schema, in which it declares State as a component that goes to every
// client but the pawn's own. A pawn may have the state of only one model at a time.
type Model[State comparable, Input any] struct {
	item
	name   string
	config Config[State, Input]
	// The schema has basedCall if the model has bases, and otherwise call.
	call      rep.ServerRPC[message.Batch[Input]]
	basedCall rep.ServerRPC[message.BasedBatch[Input]]
}

// verdict is the server's answer to a client's moves. As a component of the pawn, it arrives with the answers to keys.
type verdict[State any] struct {
	// Epoch names the possession, and Move is the last move that the server has dealt with.
	Epoch uint16
	Move  int64
	// While Correcting, State is the state after that move. That lasts until the client has echoed Serial and agrees.
	Correcting        bool
	Serial, Teleports uint8
	State             State
	// Exact holds the numbers of State that its tags round.
	Exact      [maxExact]float64 `net:"count=ExactCount"`
	ExactCount uint8
	// Ahead asks the client to slow down, since its moves have gained on real time, and Behind to speed up.
	Ahead, Behind bool
	carried       carried[State] `net:"-"`
}

// New declares a movement. The options are those of the state's component, such as [rep.Locates]. The tags of State set
// the precision of that component. Between moves the state keeps its full precision, within its ranges.
// New panics if the config is incomplete or a type cannot be sent.
func New[State comparable, Input any](name string, config Config[State, Input], options ...rep.ComponentOption) *Model[State, Input] {
	if config.Step == nil || config.Position == nil {
		panic(fmt.Sprintf("cellcast: movement %q needs a Step and a Position; set both", name))
	}
	if (config.Base == nil) != (config.Carry == nil) {
		panic(fmt.Sprintf("cellcast: movement %q has only one of Base and Carry; set both or neither", name))
	}
	if !(config.Tolerance >= 0 && config.SnapDistance >= 0 && config.Reach >= 0) ||
		min(config.Smoothing, config.MaxLead, config.MaxRewind) < 0 || config.MaxSaved < 0 {
		panic(fmt.Sprintf("cellcast: movement %q has a negative setting; leave it zero for the default", name))
	}
	config.Tolerance, config.SnapDistance = cmp.Or(config.Tolerance, 0.02), cmp.Or(config.SnapDistance, 4)
	config.Smoothing, config.MaxLead = cmp.Or(config.Smoothing, 100*time.Millisecond), max(config.MaxLead, 2*MaxMove)
	config.Reach, config.MaxRewind = cmp.Or(config.Reach, 4), cmp.Or(config.MaxRewind, time.Second)

	m := &Model[State, Input]{name: name, config: config}
	var moves rep.Item
	if m.hasBases() {
		m.basedCall = rep.NewServerRPC[message.BasedBatch[Input]](name+".moves", rep.Unreliable())
		moves = rep.Bundle(m.basedCall, baseItems)
	} else {
		m.call = rep.NewServerRPC[message.Batch[Input]](name+".moves", rep.Unreliable())
		moves = m.call
	}
	m.item = rep.Exact(prediction.Items(), moves, playout.Item[State](name),
		rep.Component[State](name, append([]rep.ComponentOption{rep.When(rep.SimulatedOnly)}, options...)...),
		rep.Component[verdict[State]](name+".verdict", rep.When(rep.AutonomousOnly)))
	return m
}

func (m *Model[State, Input]) hasBases() bool { return m.config.Base != nil }

// baseOf returns a state's base, or the zero entity.
func (m *Model[State, Input]) baseOf(state State) ecs.Entity {
	if !m.hasBases() {
		return ecs.Entity{}
	}
	return m.config.Base(state)
}

// maxSaved returns the most moves that may await acknowledgement, however short they are.
func (m *Model[State, Input]) maxSaved() int { return cmp.Or(m.config.MaxSaved, mostMoves) }

// isFull reports whether a client with so many unacknowledged moves, which last so long, makes no more.
func (m *Model[State, Input]) isFull(moves int, span time.Duration) bool {
	return moves >= m.maxSaved() || m.config.MaxSaved == 0 && moves >= enoughMoves && span >= enoughTime
}

// Alter changes the state of a window's actor between two moves, as a blink or an impulse does. Both ends make the change
// at the same move, so it causes no correction, and it is undone if the key is rejected. A client runs the function
// again whenever it replays.
//
// Alter returns [prediction.ErrStale] if the window has closed or is nil, and [prediction.ErrUnavailable] if the actor
// does not move by this model.
func (m *Model[State, Input]) Alter(w *prediction.Window, change func(*State)) error {
	if w == nil {
		return prediction.ErrStale
	}
	if a := ecs.Resource[alterer[State]](w.End().World()); a != nil {
		return a.alter(w, change)
	}
	return prediction.ErrUnavailable
}

// alterer is the resource by which a model finds its server or client in a world.
type alterer[State any] struct {
	alter func(*prediction.Window, func(*State)) error
}
