package movement

import (
	"math"
	"slices"
	"time"

	"github.com/cellcast/cellcast/prediction"
	"github.com/cellcast/cellcast/prediction/internal/callback"
	"github.com/cellcast/cellcast/prediction/internal/message"
	"github.com/cellcast/cellcast/systems/server"
)

// A tick runs up to burstMoves of one pawn's moves, and one more for each timePerMove since the tick before.
const (
	burstMoves  = 96
	timePerMove = time.Millisecond
)

type queued[Input any] struct {
	number        int64
	start, length time.Duration
	input         Input
	sight         sight
	// The last move of a batch claims a state, by its checksum.
	claimed bool
	claim   uint16
	heard   uint8
}

// receive queues the new moves of a batch. The sights are nil in a model with no bases.
func (s *Server[State, Input]) receive(r server.Request, batch *message.Batch[Input], sights *[message.BatchSize]sight) {
	d := s.byPawn[r.Target]
	if d == nil || d.player != r.Player || batch.Epoch != d.verdict.Epoch || batch.Last <= d.newest {
		return
	}
	start := time.Duration(batch.End) * prediction.Resolution
	for i := range batch.Moves {
		start -= time.Duration(batch.Moves[i].Length) * prediction.Resolution
	}
	for i := range batch.Moves {
		left := int64(message.BatchSize - 1 - i)
		number, length := batch.Last-left, time.Duration(batch.Moves[i].Length)*prediction.Resolution
		if length > 0 && number > d.newest && len(d.queue) < s.model.maxSaved() {
			m := queued[Input]{number, start, length, batch.Moves[i].Input, sight{}, left == 0, batch.Checksum, batch.Heard}
			if sights != nil {
				m.sight = sights[i]
			}
			d.queue = append(d.queue, m)
			d.newest = number
		}
		start += length
	}
}

func (s *Server[State, Input]) runAll() {
	s.tick.Update(s.server)
	s.repay()
	for _, d := range s.drivers {
		s.runTick(d)
	}
}

func (s *Server[State, Input]) runTick(d *driver[State, Input]) {
	d.budget.refill(&s.tick)
	dropped := s.runQueue(d)
	backlog := d.backlog()
	d.waited = backlog > 0
	// At a high frame rate a client stops at MaxSaved moves before they add up to much time.
	d.budget.checkBacklog(backlog, backlog > d.budget.limit || len(d.queue) > max(s.model.maxSaved()/4, message.BatchSize), &s.tick)

	missed := d.budget.missed
	step, skip := d.budget.endTick(&s.tick)
	if d.budget.missed > missed {
		d.missedAt, d.missedReached = d.verdict.Move, d.reached
	}
	for ; step > 0 && s.drives(d); step -= MaxMove {
		before := d.current
		s.run(d, Move[Input]{Duration: min(step, MaxMove)}, &sight{at: s.assumedViewTime(d)})
		if d.current != before {
			d.correct()
		}
		s.stats.Forced++
	}
	d.clock.Advance(skip)
	d.verdict.Ahead = d.budget.ahead()
	if d.budget.silence == 0 {
		d.verdict.Behind = d.budget.behind()
	}
	if dropped > 0 {
		callback.TryEach(&s.runner, &s.onExcess, Excess{d.player, d.pawn, dropped})
	}
}

// backlog returns the time of the queued moves.
func (d *driver[State, Input]) backlog() (total time.Duration) {
	for i := range d.queue {
		total += d.queue[i].length
	}
	return total
}

// runQueue deals with the moves that need not wait, and returns the time of those that were in excess.
func (s *Server[State, Input]) runQueue(d *driver[State, Input]) (dropped time.Duration) {
	b := &d.budget
	backlog := d.backlog()
	surplus := b.surplus(backlog)
	if surplus > 0 && s.model.isFull(int(min(d.verdict.Move-d.missedAt-1, math.MaxInt32)), d.reached-d.missedReached) {
		// No more moves can be late for the last outage, except those still on their way over a slow link.
		b.missed = min(b.missed, d.player.Link().RoundTrip)
	}
	// Surplus moves that follow no silence first wait for a tick, in case it is the server's clock that is behind.
	mayBeLate := b.silence >= b.limit/2 || d.waited
	allowed := burstMoves + int64(s.tick.Elapsed/timePerMove)
	for i := range d.queue {
		m := &d.queue[i]
		b.silence = 0
		if s.tick.Recovering() {
			d.clock.Advance(b.skipGap(m.start-d.reached, backlog))
		}
		d.clock.Reach(m.start)
		// A request's handler may end the possession.
		if !s.drives(d) {
			break
		}
		switch {
		case surplus > 0 && b.probationLeft > 0:
			b.probationLeft = probation
			dropped += m.length
			s.stats.Dropped++
		case surplus > 0 && mayBeLate && b.missed >= m.length:
			b.missed -= m.length
			s.stats.Late++
		case b.credit >= m.length && allowed > 0:
			allowed--
			b.spend(m.length)
			s.run(d, Move[Input]{Input: m.input, Duration: m.length}, &m.sight)
			s.stats.Moves++
		default:
			d.queue = slices.Delete(d.queue, 0, i)
			return dropped
		}
		surplus -= m.length
		backlog -= m.length
		d.reached = m.start + m.length
		s.answer(d, m)
		d.clock.Reach(d.reached)
	}
	d.queue = d.queue[:0]
	return dropped
}

// answer acknowledges a move, and corrects the client if it claims another state.
func (s *Server[State, Input]) answer(d *driver[State, Input], m *queued[Input]) {
	d.verdict.Move = m.number
	// A claim from before the client heard of the latest correction says nothing new.
	if !m.claimed || m.heard != d.verdict.Serial {
		return
	}
	d.verdict.Correcting = false
	agrees := false
	s.runner.Try(func() { agrees = message.Excerpt(s.checksum(d.current.state), m.number) == m.claim })
	if !agrees {
		d.correct()
		s.stats.Corrections++
	}
}

func (s *Server[State, Input]) run(d *driver[State, Input], move Move[Input], seen *sight) {
	s.adoptGameWrite(d)
	move.Pawn = d.pawn
	from := d.current.anchor
	if s.model.hasBases() {
		d.sights.limit(s.paths, seen, from.base, s.lastTick())
	}
	s.write(d, s.tryStep(d.current, move, seen))
	if s.model.hasBases() {
		d.sights.note(s.paths, seen, from.base, d.current.anchor.base, move.Duration)
	}
	if from.base != d.current.anchor.base {
		if base, there := s.paths.find(from.base, seen); there {
			// The move has carried the pawn this far.
			from.pose = base.Pose
		}
		s.hideChangeOfBase(d, from, d.current)
	}
	d.clock.Advance(move.Duration)
}
