package movement

import (
	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/prediction"
	"github.com/cellcast/cellcast/prediction/internal/callback"
	"github.com/cellcast/cellcast/wire"
)

// snapshot is all that passes from one move to the next. Its state is not rounded, so that neither the number of moves
// nor their lengths can change how far a pawn gets.
type snapshot[State any] struct {
	state  State
	anchor anchor
}

// stepper is what the two ends share.
type stepper[State comparable, Input any] struct {
	model    *Model[State, Input]
	end      *prediction.End
	world    *ecs.World
	states   ecs.Map[State]
	verdicts ecs.Map[verdict[State]]
	rounder  *rep.Rounder[State]
	// identify returns the id of an entity in a state.
	identify func(ecs.Entity) wire.NetID
	// runner is used only inside Receive and Send, which raise the panics that it catches.
	runner callback.Runner
	// scratch keeps a state from escaping to the heap, and numbers saves an allocation.
	scratch State
	numbers []float64

	// These are set only if the model has bases.
	paths     *paths
	bases     ecs.Map[Base]
	withBases *ecs.Filter
	anchors   ecs.Map[sentAnchor]
}

func (s *stepper[State, Input]) init(end *prediction.End, model *Model[State, Input], id func(ecs.Entity) wire.NetID,
	alter func(*prediction.Window, func(*State)) error,
) {
	world := end.World()
	s.model, s.end, s.world, s.rounder, s.identify = model, end, world, rep.NewRounder[State](), id
	s.runner = callback.Runner{World: world, Server: end.Server(), Client: end.Client()}
	s.states, s.verdicts = ecs.NewMap[State](world), ecs.NewMap[verdict[State]](world)
	ecs.SetResource(world, &alterer[State]{alter})
	if !model.hasBases() {
		return
	}
	s.paths = &paths{byEntity: map[ecs.Entity]*path{}, rewind: model.config.MaxRewind, reach: model.config.Reach}
	s.bases, s.anchors = ecs.NewMap[Base](world), ecs.NewMap[sentAnchor](world)
	s.withBases = ecs.NewFilter(world, s.bases.ID())
	s.identify = func(entity ecs.Entity) wire.NetID {
		// A base keeps its id for the moves that still see it after it is destroyed.
		if p := s.paths.byEntity[entity]; p != nil {
			return p.id
		}
		return id(entity)
	}
}

// exactNumbers returns the numbers of a state that are kept unrounded. They are valid until the next call.
func (s *stepper[State, Input]) exactNumbers(state State) []float64 {
	s.numbers = s.rounder.AppendExact(s.numbers[:0], state)
	return s.numbers[:min(len(s.numbers), maxExact)]
}

// confine brings a state within its tags, except that it does not round to their steps.
func (s *stepper[State, Input]) confine(state State) State {
	return s.rounder.WithExact(s.rounder.Round(state), s.exactNumbers(state))
}

func (s *stepper[State, Input]) checksum(state State) uint32 {
	return s.rounder.Checksum(state, s.identify)
}

// step carries a pawn to where the move sees its base, and then runs the game's step.
func (s *stepper[State, Input]) step(from snapshot[State], move Move[Input], seen *sight) snapshot[State] {
	if s.paths != nil {
		if base, there := s.paths.find(from.anchor.base, seen); there {
			from = s.carried(from, base.Pose)
		}
		s.paths.gather(seen, move.Pawn, s.model.baseOf(from.state), s.model.config.Position(from.state))
	}
	s.scratch, move.World, move.paths = from.state, s.world, s.paths
	s.model.config.Step(&s.scratch, move)
	to := snapshot[State]{state: s.confine(s.scratch)}
	if base, there := move.Base(s.model.baseOf(to.state)); there {
		to.anchor = anchor{base.Entity, base.Pose}
	}
	return to
}

// carried returns an anchored snapshot as it is with its base at another pose.
func (s *stepper[State, Input]) carried(from snapshot[State], to Pose) snapshot[State] {
	if from.anchor.pose == to {
		return from
	}
	return snapshot[State]{s.shifted(from.state, from.anchor.pose.shiftTo(to)), anchor{from.anchor.base, to}}
}

func (s *stepper[State, Input]) shifted(state State, shift Pose) State {
	s.scratch = state
	s.model.config.Carry(&s.scratch, shift)
	return s.confine(s.scratch)
}

// altered applies a change. If that gives the pawn another base, the base carries it from the end of the next move.
func (s *stepper[State, Input]) altered(from snapshot[State], change func(*State)) snapshot[State] {
	s.scratch = from.state
	change(&s.scratch)
	to := snapshot[State]{state: s.confine(s.scratch)}
	if s.model.baseOf(to.state) == from.anchor.base {
		to.anchor = from.anchor
	}
	return to
}

// tryStep and tryAltered leave the snapshot as it was if the game's function panics.
func (s *stepper[State, Input]) tryStep(at snapshot[State], move Move[Input], seen *sight) snapshot[State] {
	s.runner.Try(func() { at = s.step(at, move, seen) })
	return at
}

func (s *stepper[State, Input]) tryAltered(at snapshot[State], change func(*State)) snapshot[State] {
	s.runner.Try(func() { at = s.altered(at, change) })
	return at
}

// tryBaseOf returns the zero entity if the game's function panics.
func (s *stepper[State, Input]) tryBaseOf(state State) (base ecs.Entity) {
	if s.paths != nil {
		s.runner.Try(func() { base = s.model.baseOf(state) })
	}
	return base
}

// setState writes a pawn's component, unless the game's code has destroyed the pawn meanwhile.
func (s *stepper[State, Input]) setState(pawn ecs.Entity, state State) {
	if current := s.states.Get(pawn); current != nil {
		*current = state
	}
}
