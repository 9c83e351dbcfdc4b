package ability

import (
	"errors"
	"time"

	"github.com/cellcast/cellcast/prediction"
	"github.com/cellcast/cellcast/prediction/internal/callback"
	"github.com/cellcast/cellcast/prediction/internal/message"
	"github.com/cellcast/cellcast/systems/server"
)

// errPanicked is what an error holds while a panic keeps the real one from being set.
var errPanicked = errors.New("the ability panicked")

// stageFailure is a client's error from a stage after the first.
type stageFailure struct{ error }

// stage is one order being carried out.
type stage struct {
	Actor
	number int
	rule   *abilityRule
	// window is nil for a local ability at a client.
	window *prediction.Window
	now    time.Duration
	// early is how long before it was due the stage runs.
	early time.Duration
	// isPostponed is set if the order has failed, and the server is to try it again.
	isPostponed bool
}

// check returns why an ability cannot be activated, or else how much of its cooldown the grace forgives.
func (a Actor) check(number int, allowed time.Duration) (early time.Duration, err error) {
	r := a.system.rules
	rule := &r.abilityRules[number]
	state, now := a.state()
	if state == nil || !state.Granted.has(number) {
		return 0, ErrNotGranted
	}
	tags, _ := state.tagsAndCues(r, now)
	_, early = a.effectStatus(cooldownOf(number))
	switch {
	case state.run(number) != nil:
		return 0, ErrRunning
	case tags.and(rule.blockedBy) != bits{} || tags.and(rule.requires) != rule.requires:
		return 0, ErrBlocked
	case early > allowed || a.system.isBehind(a.entity, number):
		return 0, ErrCooldown
	case state.RunCount == maxRunning || rule.cooldown > 0 && !state.hasRoom(cooldownOf(number)):
		return 0, ErrFull
	}
	for _, m := range rule.cost {
		if state.Bases[m.attribute] < -m.amount {
			return 0, ErrCost
		}
	}
	return early, nil
}

func (st *stage) change(change func(*set)) {
	if st.window == nil {
		st.system.changeLocally(st.entity, change)
	} else {
		st.system.change(st.entity, change)
	}
}

func (st *stage) allowance() time.Duration {
	if st.Authority() && st.window.Key() != 0 {
		return st.system.rules.grace
	}
	return 0
}

func (st *stage) span(length time.Duration) span {
	forOwner := st.now
	if st.early > st.system.rules.grace/2 {
		// An owner whose clock is fast is earlier each time. It is made to wait before it would be rejected.
		forOwner += st.early
	}
	return st.system.span(st.entity, forOwner, st.now+st.early, length)
}

func (st *stage) cooldown(length time.Duration) active {
	return active{Effect: uint16(cooldownOf(st.number)), Stacks: 1, Span: st.span(length)}
}

// activate checks the ability, and applies its cost and cooldown.
func (st *stage) activate() (err error) {
	st.early, err = st.check(st.number, st.allowance())
	if errors.Is(err, ErrCooldown) || errors.Is(err, ErrBlocked) {
		st.postpone()
	}
	if err != nil {
		return err
	}
	cooldown := st.cooldown(st.rule.cooldown)
	st.watchBacklog(st.isHeldBack)
	st.change(func(s *set) {
		s.execute(st.system.rules, st.rule.cost, 1)
		if st.rule.cooldown > 0 {
			s.put(cooldown)
		}
		s.addRun(run{Ability: uint8(st.number), Span: span{Length: Infinite}})
	})
	return nil
}

// resume checks that a waiting ability may go on to a stage.
func (st *stage) resume(waiting run, verb message.Verb, next uint16) error {
	if verb == message.Expire {
		st.early = max(waiting.Span.left(st.now), 0)
	}
	if st.early > st.allowance() {
		st.postpone()
		return ErrTooEarly
	}
	if verb == message.Continue && !waiting.Awaiting {
		return ErrTooEarly
	}
	if verb == message.Expire {
		st.watchBacklog(st.isStillWaiting)
	}
	// The time by which the stage is early becomes a cooldown, so that a client gains nothing by it.
	owed := st.cooldown(0)
	st.change(func(s *set) {
		if r := s.run(st.number); r != nil && r.Stage == waiting.Stage {
			*r = run{Ability: r.Ability, Stage: next, Span: span{Length: Infinite}}
		}
		if cooldown := s.effect(cooldownOf(st.number)); st.early > 0 && (cooldown == nil || cooldown.Span.left(st.now) < st.early) {
			s.put(owed)
		}
	})
	return nil
}

func (st *stage) cancel() {
	st.change(func(s *set) {
		if s.run(st.number) != nil {
			s.endRun(st.number, true)
		}
	})
}

// finish ends the ability, or starts its wait, unless it was cancelled meanwhile.
func (st *stage) finish(cast *Cast, data carried) {
	waiting := run{
		Ability: uint8(st.number), Stage: uint16(cast.Stage), Span: st.span(cast.wait),
		Awaiting: cast.awaiting, Predicted: st.window == nil || st.window.Key() != 0, carried: data,
	}
	waits := cast.waiting
	st.change(func(s *set) {
		switch r := s.run(st.number); {
		case r == nil || r.Stage != waiting.Stage:
		case !waits:
			s.endRun(st.number, false)
		default:
			// An ability that is cancelled before the next report must still be heard to end.
			*r = waiting
			s.Outward.running.set(st.number, true)
		}
	})
}

// begin checks an order and makes its first changes.
func (st *stage) begin(verb message.Verb, next uint16) error {
	if verb == message.Activate {
		return st.activate()
	}
	state, _ := st.state()
	if state == nil || state.run(st.number) == nil {
		return ErrNotRunning
	}
	if verb == message.Cancel {
		st.cancel()
		return nil
	}
	waiting := *state.run(st.number)
	if nextStage(waiting.Stage) != next {
		return ErrNotRunning
	}
	if st.Authority() && (st.window.Player() != nil || waiting.Awaiting || verb == message.Expire) {
		// Attached first, this runs after the stage's own changes have been undone.
		attach(st.window, prediction.SideEffect{OnReject: func(error) {
			if !st.isPostponed {
				st.cancel()
			}
		}})
	}
	return st.resume(waiting, verb, next)
}

// carryOut carries out an order at either end.
func (a *Ability[T]) carryOut(actor Actor, w *prediction.Window, order message.Order[T]) error {
	s, number := actor.system, a.number(actor)
	if w != nil && w.Player() != nil && (!a.allowsClient(actor, order.Verb) || a.spec.Policy == LocalOnly) {
		return ErrPolicy
	}
	if order.Verb == message.Activate {
		order.Stage = 0
	}
	st := &stage{Actor: actor, number: number, rule: &s.rules.abilityRules[number], window: w, now: s.end.Now(actor.entity)}
	if w != nil && !w.Authority() {
		attach(w, prediction.SideEffect{OnReject: func(err error) { s.rejected(w, a, err) }})
	}
	known := true
	if order.Verb == message.Expire {
		if st.hasRunAlready(order.Stage) {
			return nil
		}
		order.Data, known = a.waitingData(actor)
	}
	if err := st.begin(order.Verb, order.Stage); err != nil || order.Verb == message.Cancel {
		return err
	}
	if !known {
		return ErrNotRunning
	}

	id := runID{actor.entity, number}
	cast := &Cast{Actor: actor, Stage: int(order.Stage), TimedOut: order.Verb == message.Expire, window: w}
	if err := a.run(cast, order.Data); err != nil {
		if cast.Stage > 0 && !actor.Authority() {
			return stageFailure{err}
		}
		return err
	}
	var kept carried
	if cast.waiting {
		kept = a.carry(actor, order.Data)
	}
	st.finish(cast, kept)
	if cast.waiting {
		next := progress{data: order.Data, window: w}
		if actor.Authority() {
			next.player = s.playerOfStage(id, w.Key() != 0, order.Verb == message.Activate)
		}
		s.progress[id] = next
	}
	if actor.Authority() && a.spec.Policy == ServerInitiated {
		send := func() error { return server.CallOn(s.end.Server(), a.echo, actor.entity, order) }
		attach(w, prediction.SideEffect{OnCatchUp: func() { s.sendEcho(echo{actor.entity, send}) }})
	}
	return nil
}

// run runs the game's function. If that fails or panics, what it spawned with no window is destroyed.
func (a *Ability[T]) run(cast *Cast, data T) (err error) {
	if a.spec.Run == nil {
		return nil
	}
	cast.system.castDepth++
	defer func() {
		cast.system.castDepth--
		if err != nil {
			cast.destroyWindowless()
		}
	}()
	err = errPanicked
	callback.Call(cast.World(), func() { err = a.spec.Run(cast, data) })
	return err
}

// carryOutLocally carries out an order for a local ability at a client. With no window, it undoes a failure itself.
func (a *Ability[T]) carryOutLocally(actor Actor, order message.Order[T]) (err error) {
	s := actor.system
	r := s.replicas[actor.entity]
	if r == nil || r.own == nil {
		return ErrNotGranted
	}
	before := r.own.local
	err = stageFailure{errPanicked}
	defer func() {
		if err == nil {
			return
		}
		failure, failed := err.(stageFailure) //nolint:errorlint // Only this ability's own failure counts.
		s.changeLocally(actor.entity, func(local *set) {
			*local = before
			if failed && order.Verb != message.Activate {
				local.endRun(a.number(actor), true)
			}
		})
		if failed {
			err = failure.error
		}
	}()
	return a.carryOut(actor, nil, order)
}

// runEcho runs, at the owner, a stage that the server has run. Its results come from the server, and so does its error.
func (a *Ability[T]) runEcho(actor Actor, order message.Order[T]) {
	cast := &Cast{Actor: actor, Stage: int(order.Stage), TimedOut: order.Verb == message.Expire}
	actor.system.echoing = true
	defer func() { actor.system.echoing = false }()
	_ = a.run(cast, order.Data)
	cast.destroyWindowless()
}

// rejected tells the hooks of a key that was sent, and so did not merely fail locally.
func (s *System) rejected(w *prediction.Window, ability Any, err error) {
	if !w.Sent() {
		return
	}
	if r := s.replicas[w.Actor()]; r != nil {
		r.rejected.set(s.rules.abilities.of(ability), true)
	}
	s.events = append(s.events, func() { callback.TryEach(&s.runner, &s.onReject, Rejection{w.Actor(), ability, err}) })
}
