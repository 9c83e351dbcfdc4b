package timeline

import (
	"iter"
	"slices"
	"time"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/prediction/internal/headstart"
	"github.com/cellcast/cellcast/prediction/internal/playout"
	"github.com/cellcast/cellcast/systems/client"
	"github.com/cellcast/cellcast/wire"
)

const (
	// activeFor is how long after its last update an actor still bears on the clock's delay.
	activeFor = Time(10 * time.Second)
	// A client that hears of more than this of the server's time in one frame has been asleep or hidden.
	shortestAbsence = Time(2 * time.Second)
)

// View shows a component of other actors as it was at [Clock.ViewTime]. It never writes the world, which keeps the
// newest values.
type View[T any] struct {
	clock      *Clock
	motion     Motion[T]
	values     ecs.Map[T]
	proxies    ecs.Map[rep.Proxy]
	stamps     ecs.Map[playout.Stamp[T]]
	headStarts *headstart.Tracker
	// tracks is in the order of arrival, so that no map order reaches the game.
	tracks   []*track[T]
	byEntity map[ecs.Entity]*track[T]
	// heard is the server's newest tick as of the last frame.
	heard Time
	// hasSought is set from a replay's seek until the end of that Receive. What the seek changes is drawn at once.
	hasSought bool
}

// Interpolate starts to keep the states of a component. Call it with the world unlocked. It panics if T is not in the
// schema.
func Interpolate[T any](clock *Clock, motion Motion[T]) *View[T] {
	cl, world := clock.client, clock.client.World()
	v := &View[T]{
		clock: clock, motion: motion.withDefaults(), byEntity: map[ecs.Entity]*track[T]{}, headStarts: headstart.Of(world),
		values: ecs.NewMap[T](world), proxies: ecs.NewMap[rep.Proxy](world), stamps: ecs.NewMap[playout.Stamp[T]](world),
	}
	clock.extrapolation = max(clock.extrapolation, v.extrapolation())
	clock.delay.maxRewind = min(clock.delay.maxRewind, Time(v.motion.MaxRewind))
	client.OnChange(cl, v.change)
	cl.OnDespawn(v.despawn)
	cl.OnServerChange(func(change client.ServerChange) {
		v.hasSought = change.Seek
		v.dropTracks(func(*track[T]) bool { return !change.Crossing })
	})
	cl.AfterReceive(v.update)
	return v
}

// Get returns an entity's component as it should be drawn, and whether to draw it. For what the client drives or made
// itself, that is the world's value.
//
// An actor appears and vanishes in view time. Until the view has come to a new one, Get returns its first state and false.
// It goes on finding one that has left the world, until the view has come to that too.
// An actor that has replaced a predicted stand-in is found at once, and goes on from where that was.
func (v *View[T]) Get(entity ecs.Entity) (value T, found bool) {
	if t := v.shown(entity); t != nil {
		value, found = t.at(v.clock.view-t.lag, v.interval(), &v.motion)
		return headstart.Draw(v.headStarts, v, entity, value, found)
	}
	if newest := v.values.Get(entity); newest != nil {
		return *newest, true
	}
	return value, false
}

// All yields each entity that [View.Get] finds, with its value. The last of them may have left the world.
// The world is locked for part of the loop.
func (v *View[T]) All() iter.Seq2[ecs.Entity, T] {
	return func(yield func(ecs.Entity, T) bool) {
		visit := func(entity ecs.Entity) bool {
			value, found := v.Get(entity)
			return !found || yield(entity, value)
		}
		for entity := range v.values.All() {
			if !visit(entity) {
				return
			}
		}
		for _, t := range v.tracks {
			if t.ends != never && !v.values.Has(t.entity) && !visit(t.entity) {
				return
			}
		}
	}
}

// TimeOf returns the time at which an entity is drawn. That is [Clock.ViewTime], or earlier for an actor whose updates
// are further apart than the clock's delay.
func (v *View[T]) TimeOf(entity ecs.Entity) Time {
	if t := v.shown(entity); t != nil {
		return v.clock.view - t.lag
	}
	return v.clock.view
}

// shown returns an entity's track, or nil if what is drawn is the world's value.
func (v *View[T]) shown(entity ecs.Entity) *track[T] {
	t := v.byEntity[entity]
	if t == nil || t.ends != never {
		return t
	}
	if !v.values.Has(entity) || v.proxyOf(entity).Role != rep.Simulated {
		return nil
	}
	return t
}

func (v *View[T]) proxyOf(entity ecs.Entity) rep.Proxy {
	if proxy := v.proxies.Get(entity); proxy != nil {
		return *proxy
	}
	return rep.Proxy{}
}

func (v *View[T]) interval() Time { return v.clock.arrivals.interval }

func (v *View[T]) timeOf(tick wire.Tick) Time { return timeOf(tick, v.clock.client.TickInterval()) }

func (v *View[T]) extrapolation() Time {
	if v.motion.Extrapolate == nil {
		return 0
	}
	return Time(v.motion.MaxExtrapolation)
}

// uncovered returns the time between a track's updates that extrapolation does not bridge.
func (v *View[T]) uncovered(t *track[T]) Time {
	return max(t.cadence(v.interval())-v.extrapolation(), v.interval())
}

func (v *View[T]) wantedLag(t *track[T]) Time {
	if cadence := v.uncovered(t); cadence > v.interval() {
		// This is less than the delay aims for, so that an actor that it covers has no lag at all.
		return max(v.clock.delay.needed(cadence)-v.interval()/2-v.clock.delay.length, 0)
	}
	return 0
}

func (v *View[T]) change(c client.Change[T]) {
	if v.hasSought {
		return
	}
	t := v.byEntity[c.Entity]
	v.clock.changed = max(v.clock.changed, c.Tick)
	if c.Removed {
		v.end(t, c.Tick)
		return
	}
	if t == nil {
		t = v.addTrack(c)
	}
	at, stamp, proxy := v.timeOf(c.Tick), v.stamps.Get(c.Entity), v.proxyOf(c.Entity)
	if stamp != nil {
		at += Time(stamp.Duration())
	}
	t.period, t.stamped = wire.Tick(v.clock.client.UpdatePeriod(c.Entity)), stamp != nil
	// This is deferred so that the state is kept even if the game's Blend or Extrapolate panics.
	defer func() {
		t.path.add(at, c.New)
		t.path.forget(v.clock.view - t.lag - v.interval() - v.wantedLag(t))
		t.tick, t.proxy, t.ends = max(t.tick, c.Tick), proxy, never
	}()

	switch {
	case t.ends != never:
		t.path.last().absent = true
	case c.Added:
		t.path = append(t.path[:0], sample[T]{time: beginning, value: c.New, absent: true})
	case t.proxy.Role != rep.Simulated:
		// The client has been drawing its own, newer value.
		t.path = t.path[:0]
	case c.Tick <= t.tick:
		// A reference that resolves changes the value within one tick.
		at = t.path.last().time
		t.path = t.path[:len(t.path)-1]
	case t.proxy != proxy && c.Tick > t.tick+1:
		// The client may not have been sent what happened since the last state.
		t.path.holdUntil(at)
	default:
		v.setOut(t, c.Tick, at)
	}
}

// addTrack starts a track. If the entity is older than the view, or came from another server, it starts at the old value.
func (v *View[T]) addTrack(c client.Change[T]) *track[T] {
	t := &track[T]{entity: c.Entity, proxy: v.proxyOf(c.Entity), tick: max(c.Tick, 1) - 1, ends: never}
	t.path.add(v.timeOf(t.tick), c.Old)
	v.tracks, v.byEntity[c.Entity] = append(v.tracks, t), t
	return t
}

// setOut decides when an entity leaves its last state for a new one.
func (v *View[T]) setOut(t *track[T], tick wire.Tick, arrives Time) {
	t.noteCompleteTicks(v.clock.client.CompleteTicks())
	t.noteGap(tick - t.tick)
	if tick <= t.tick+stillMoving && t.period <= stillMoving {
		v.clock.moving = max(v.clock.moving, tick)
	}
	if t.isResting() {
		t.path.holdUntil(v.timeOf(min(t.rested+1, tick)) - v.timeOf(t.period))
	}
	shownAt := v.clock.view - t.lag
	overshoot := shownAt - t.path.last().time
	if overshoot <= 0 {
		return
	}

	// It has been waiting for this state, and sets out from where it is drawn rather than jump part of the way.
	if v.motion.Extrapolate == nil {
		t.lag = max(t.lag, min(t.lag+overshoot, v.wantedLag(t)))
		shownAt = v.clock.view - t.lag
	}
	if shownAt < arrives {
		shown, _ := t.at(shownAt, v.interval(), &v.motion)
		t.path.add(shownAt, shown)
	}
}

func (v *View[T]) despawn(d client.Despawn) {
	if v.byEntity[d.Entity] != nil {
		v.clock.changed = max(v.clock.changed, d.Tick)
	}
	if d.Ending == rep.Travelled || d.Ending == rep.Disconnected {
		v.end(v.byEntity[d.Entity], 0)
		return
	}
	v.end(v.byEntity[d.Entity], d.Tick)
}

// end has a track, which may be nil, end at a tick. What the client drives is not behind, and so ends at once.
func (v *View[T]) end(t *track[T], tick wire.Tick) {
	switch {
	case t == nil:
	case tick == 0 || t.proxy.Role != rep.Simulated:
		t.ends = beginning
	case t.ends == never:
		t.end(v.timeOf(tick), &v.motion)
	}
}

// update runs in each frame, after the clock has moved.
func (v *View[T]) update() {
	clock := v.clock
	first, last := clock.client.CompleteTicks()
	// A server sends little to a client that is away, and those gaps say nothing of the next ones.
	heard := v.timeOf(clock.client.ServerTick())
	wasAway := heard-v.heard > shortestAbsence || clock.client.Interrupted()
	v.heard, v.hasSought = heard, false
	v.dropTracks(func(t *track[T]) bool {
		if wasAway && t.period == 1 {
			t.gaps, t.lag = [len(t.gaps)]wire.Tick{}, 0
		}
		t.keepLag(v.wantedLag(t), clock.step, clock.viewStep)
		if t.ends != never {
			return clock.view-t.lag >= t.ends || clock.client.ServerTick() == 0
		}
		if t.proxy.Role != rep.Simulated {
			t.path.forget(never)
		} else if t.gaps[0] > 0 && clock.view-t.path.last().time < activeFor {
			clock.delay.report(v.uncovered(t))
		}
		t.proxy = v.proxyOf(t.entity)
		t.noteCompleteTicks(first, last)
		// The game may itself have destroyed the entity.
		return t.proxy.ID == 0
	})
	for entity := range v.headStarts.Actors {
		v.Get(entity)
	}
}

func (v *View[T]) dropTracks(isOver func(*track[T]) bool) {
	v.tracks = slices.DeleteFunc(v.tracks, func(t *track[T]) bool {
		over := isOver(t)
		if over {
			delete(v.byEntity, t.entity)
		}
		return over
	})
}
