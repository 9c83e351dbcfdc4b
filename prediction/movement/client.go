package movement

import (
	"errors"
	"slices"
	"time"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/internal/hooks"
	"github.com/cellcast/cellcast/prediction"
	"github.com/cellcast/cellcast/prediction/internal/callback"
	"github.com/cellcast/cellcast/prediction/timeline"
	"github.com/cellcast/cellcast/systems/client"
)

// ErrStalled means that [Config.MaxSaved] moves await acknowledgement, so the client makes no more for now.
var ErrStalled = errors.New("too many unacknowledged moves")

// While the server finds a client ahead or behind, its moves are shorter or longer than its frames by 1/pacing.
const pacing = 20

// Client moves the pawns of the local players. It keeps each one's state component at the predicted value, and
// overwrites whatever else is written there.
type Client[State comparable, Input any] struct {
	stepper[State, Input]
	client       *client.Client
	inputs       *rep.Rounder[Input]
	withVerdicts *ecs.Filter
	pawns        []*pawn[State, Input]
	stats        ClientStats
	onCorrection hooks.List[func(Correction)]
	// viewClock and view are set by ViewBases.
	viewClock *timeline.Clock
	view      *timeline.View[Base]
}

// pawn is the client's state for one local player's possession of one pawn.
type pawn[State, Input any] struct {
	entity ecs.Entity
	clock  *prediction.Clock
	// verdict is the last that was acted on.
	verdict verdict[State]
	// confirmed is the state after the verdict's move, and predicted that after the saved moves which follow it.
	confirmed, predicted snapshot[State]
	saved                []saved[State, Input]
	alterations          []*alteration[State]
	// unsent counts the moves made since moves were last sent, and nextSend is when they may next be.
	unsent   int
	nextSend time.Duration
	// resendUntil is the last move that was saved at a crossing. Until it is answered, every saved move is sent.
	resendUntil int64
	// spare is frame time that was too short for a move.
	spare time.Duration
	// seenAt is the view time of the last move.
	seenAt time.Duration
	// offset is the error that was hidden at the last correction, which fades from then on.
	offset    Point
	corrected time.Duration
}

type saved[State, Input any] struct {
	start, length time.Duration
	input         Input
	sight         sight
	result        snapshot[State]
}

// savedTime returns how long the saved moves last.
func (p *pawn[State, Input]) savedTime() time.Duration {
	if len(p.saved) == 0 {
		return 0
	}
	return p.clock.Now() - p.saved[0].start
}

// NewClient runs a model at a client. Call it with the world unlocked. It panics if the end is a server's, or the model
// is not in the schema.
func NewClient[State comparable, Input any](end *prediction.End, model *Model[State, Input]) *Client[State, Input] {
	cl := end.Client()
	if cl == nil {
		panic("cellcast: movement.NewClient was given a server's end; use movement.NewServer")
	}
	c := &Client[State, Input]{client: cl, inputs: rep.NewRounder[Input]()}
	c.init(end, model, cl.ID, c.alter)
	c.withVerdicts = ecs.NewFilter(c.world, c.verdicts.ID())
	client.OnChange(cl, func(change client.Change[verdict[State]]) {
		// The server sends this client no state component, and hooks that follow expect one.
		if !change.Removed && !c.states.Has(change.Entity) {
			c.states.Set(change.Entity, change.New.State)
		}
	})
	if model.hasBases() {
		c.followBases()
	}
	cl.OnServerChange(c.resendSaved)
	cl.AfterReceive(c.reconcileAll)
	cl.BeforeSend(func() {
		for _, p := range c.pawns {
			c.runner.Try(func() { c.send(p) })
		}
	})
	return c
}

// ClientStats counts from when the client was made.
type ClientStats struct {
	// Moves counts those that were made, and Replayed the times that one was run again.
	Moves, Replayed uint64
	// Corrections counts the times that a predicted state had to be replaced, except for the Adjustments, which
	// moved the pawn by no more than [Config.Tolerance].
	Corrections, Adjustments uint64
	// Saved is how many moves await acknowledgement.
	Saved int
}

// Stats returns the counters.
func (c *Client[State, Input]) Stats() ClientStats {
	stats := c.stats
	for _, p := range c.pawns {
		stats.Saved += len(p.saved)
	}
	return stats
}

func (c *Client[State, Input]) find(entity ecs.Entity) *pawn[State, Input] {
	for _, p := range c.pawns {
		if p.entity == entity && c.states.Has(entity) {
			return p
		}
	}
	return nil
}

// Move moves a pawn now, by an input held for the time since the last frame. Call it every frame, with a zero input if
// there is none: the pawn's effects and cooldowns run in the time of its moves. It may be called inside a query.
//
// A long frame becomes several moves, up to [Config.MaxLead] of them: the server has stepped the pawn for the rest.
// Move returns [prediction.ErrUnavailable] if no local player drives the pawn yet, and [ErrStalled] if the server has
// stopped answering; a game may ignore both.
// It panics if the model has bases and [Client.ViewBases] has not been called.
func (c *Client[State, Input]) Move(entity ecs.Entity, input Input, elapsed time.Duration) error {
	if c.model.hasBases() && c.view == nil {
		panic("cellcast: a movement with bases does not know when they are drawn; call movement.Client.ViewBases first")
	}
	p, player := c.find(entity), c.client.OwningPlayer(entity)
	if p == nil || player == nil || player.Pawn() != entity {
		return prediction.ErrUnavailable
	}
	input = c.inputs.Round(input)
	elapsed = min(max(elapsed, 0), c.model.config.MaxLead)
	switch {
	case p.verdict.Ahead:
		elapsed -= elapsed / pacing
	case p.verdict.Behind && p.savedTime() < enoughTime:
		// An older verdict would have the client speed on past the server.
		elapsed = min(elapsed+elapsed/pacing, c.model.config.MaxLead)
	}
	// The frame's time is taken first, so that none is owed after an error or a panic.
	left := (p.spare + elapsed).Truncate(prediction.Resolution)
	p.spare += elapsed - left
	for left > 0 {
		if c.model.isFull(len(p.saved), p.savedTime()) {
			return ErrStalled
		}
		length := min(left, MaxMove)
		callback.Call(c.world, func() { c.makeMove(p, input, length) })
		left -= length
	}
	return nil
}

func (c *Client[State, Input]) makeMove(p *pawn[State, Input], input Input, length time.Duration) {
	move := saved[State, Input]{start: p.clock.Now(), length: length, input: input}
	if c.model.hasBases() {
		move.sight = c.look(p)
	}
	move.result = c.step(p.predicted, Move[Input]{Input: input, Duration: length, Pawn: p.entity}, &move.sight)
	if move.result.anchor.base != p.predicted.anchor.base {
		c.easeChangeOfBase(p, move.result)
	}
	c.setPredicted(p, move.result)
	p.saved = append(p.saved, move)
	p.clock.Advance(length)
	p.unsent++
	c.stats.Moves++
}

func (c *Client[State, Input]) setPredicted(p *pawn[State, Input], to snapshot[State]) {
	p.predicted = to
	c.setState(p.entity, c.rounder.Round(to.state))
}

// Displayed returns where to draw a pawn: its predicted position, with recent corrections eased in, and on its base as
// that is drawn. It reports false if the client does not drive the pawn.
func (c *Client[State, Input]) Displayed(entity ecs.Entity) (Point, bool) {
	p := c.find(entity)
	if p == nil {
		return Point{}, false
	}
	return c.eased(p, c.drawn(p.predicted)), true
}

// drawn returns where a snapshot is drawn, with no easing.
func (c *Client[State, Input]) drawn(s snapshot[State]) Point {
	return c.onDrawnBase(c.model.config.Position(c.rounder.Round(s.state)), s.anchor)
}

// eased returns a position with what is left of the last correction's offset.
func (c *Client[State, Input]) eased(p *pawn[State, Input], position Point) Point {
	left := max(1-float64(c.time()-p.corrected)/float64(c.model.config.Smoothing), 0)
	return position.plus(p.offset, left)
}

// time returns the end's own time, which no actor's clock holds back.
func (c *Client[State, Input]) time() time.Duration { return c.end.Now(ecs.Entity{}) }

// Confirmed returns a pawn's state after the last move that the server has answered, which is a round trip old.
// It reports false if the client does not drive the pawn.
func (c *Client[State, Input]) Confirmed(entity ecs.Entity) (state State, found bool) {
	if p := c.find(entity); p != nil {
		return c.rounder.Round(p.confirmed.state), true
	}
	return state, false
}

// reconcileAll follows the possessions, and acts on each one's verdict.
func (c *Client[State, Input]) reconcileAll() {
	c.pawns = slices.DeleteFunc(c.pawns, func(p *pawn[State, Input]) bool {
		if c.clockOf(p.entity) == p.clock && c.verdicts.Get(p.entity).Epoch == p.verdict.Epoch && c.states.Has(p.entity) {
			return false
		}
		p.clock.Drive(false)
		return true
	})
	var possessed []ecs.Entity
	query := c.withVerdicts.Query()
	for query.Next() {
		if entity := query.Entity(); c.find(entity) == nil && c.clockOf(entity) != nil && !c.clockOf(entity).Driven() {
			possessed = append(possessed, entity)
		}
	}
	for _, entity := range possessed {
		p := &pawn[State, Input]{entity: entity, clock: c.clockOf(entity), verdict: *c.verdicts.Get(entity)}
		p.confirmed = c.serverSnapshot(p)
		p.predicted = p.confirmed
		c.states.Set(entity, p.verdict.State)
		p.clock.Drive(true)
		c.pawns = append(c.pawns, p)
	}
	for _, p := range c.pawns {
		c.runner.Try(func() { c.reconcile(p) })
	}
}

// clockOf returns the clock of an entity that the client should be driving, or nil.
func (c *Client[State, Input]) clockOf(entity ecs.Entity) *prediction.Clock {
	if !c.verdicts.Has(entity) || c.client.Role(entity) != rep.Autonomous {
		return nil
	}
	return c.end.Clock(entity)
}
