package movement

import "github.com/cellcast/cellcast/prediction"

// write sets a driver's snapshot, and its pawn's component from that. A move sees the pawn's base in the past, but the
// component has the pawn on the base where it is now, for the game, for relevancy and for other clients.
func (s *Server[State, Input]) write(d *driver[State, Input], to snapshot[State]) {
	d.current, d.placed = to, to
	if pose, there := s.presentPose(to.anchor.base); there {
		s.runner.Try(func() { d.placed = s.carried(to, pose) })
	}
	d.shown = s.rounder.Round(d.placed.state)
	s.setState(d.pawn, d.shown)
}

// adoptGameWrite corrects the client if the game has written the state.
func (s *Server[State, Input]) adoptGameWrite(d *driver[State, Input]) {
	if written := s.states.Get(d.pawn); written != nil && *written != d.shown {
		s.adopt(d, s.withRemainders(*written, d.shown, d.placed.state))
	}
}

// adopt makes a state of the game's the driver's own.
func (s *Server[State, Input]) adopt(d *driver[State, Input], state State) {
	to, base := snapshot[State]{state: state}, s.tryBaseOf(state)
	if base == d.placed.anchor.base {
		to.anchor = d.placed.anchor
	} else if pose, there := s.presentPose(base); there {
		to.anchor = anchor{base, pose}
	}
	if base != d.placed.anchor.base {
		d.smoothing.stop()
	}
	s.write(d, to)
	d.correct()
}

// withRemainders gives a written state what rounding had hidden from the game, which saw shown in place of exact.
// Otherwise a game that pushes a pawn in every tick would round it in every tick. A number that is set to zero is zero.
func (s *Server[State, Input]) withRemainders(written, shown, exact State) State {
	var buffers [4][maxExact]float64
	numbersOf := func(buffer int, state State) []float64 { return append(buffers[buffer][:0], s.exactNumbers(state)...) }
	asWritten, asShown, result := numbersOf(0, written), numbersOf(1, shown), numbersOf(2, exact)
	for i, number := range asWritten {
		switch number {
		case asShown[i]:
		case 0:
			result[i] = 0
		default:
			result[i] += number - asShown[i]
		}
	}
	// A remainder of half a step must not tip a number that was written on a step over to the next.
	rounded := s.rounder.Round(written)
	onStep, tipped := numbersOf(1, rounded), numbersOf(3, s.rounder.Round(s.rounder.WithExact(rounded, result)))
	for i, number := range asWritten {
		if number == onStep[i] && number != tipped[i] {
			result[i] = number
		}
	}
	return s.rounder.WithExact(rounded, result)
}

func (s *Server[State, Input]) alter(w *prediction.Window, change func(*State)) error {
	pawn, d := w.Actor(), s.byPawn[w.Actor()]
	if !s.states.Has(pawn) {
		return prediction.ErrUnavailable
	}
	if d == nil || w.Key() == 0 {
		// No client has predicted it, so it is a write like any other of the game's.
		before := *s.states.Get(pawn)
		err := w.Attach(prediction.SideEffect{OnReject: func(error) { s.setState(pawn, before) }})
		if err == nil {
			s.setState(pawn, s.altered(snapshot[State]{state: before}, change).state)
		}
		return err
	}
	s.unsmooth(d)
	s.adoptGameWrite(d)
	before := d.current
	replace := func(to snapshot[State]) {
		s.hideChangeOfBase(d, d.current.anchor, to)
		s.write(d, to)
	}
	err := w.Attach(prediction.SideEffect{OnReject: func(error) { replace(before) }})
	if err == nil {
		replace(s.altered(before, change))
	}
	return err
}
