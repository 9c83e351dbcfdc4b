package ability

import (
	"time"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/prediction"
	"github.com/cellcast/cellcast/prediction/internal/crossing"
	"github.com/cellcast/cellcast/prediction/internal/message"
	"github.com/cellcast/cellcast/prediction/internal/stall"
	"github.com/cellcast/cellcast/systems/server"
)

// maxPeriodsPerTick is the most times that one periodic effect runs in a tick. The rest wait.
const maxPeriodsPerTick = 64

// serverState is a server's part of a system.
type serverState struct {
	actors   ecs.Map[rep.Actor]
	withSets *ecs.Filter
	ghostID  ecs.ID
	// codecs has, by ability, the one for its data, once that has been needed.
	codecs []any
	// dirty lists the actors whose sets have changed since they were last published.
	dirty []ecs.Entity
	// open has the actors with abilities whose ends the hooks have yet to hear of.
	open       map[ecs.Entity]openRuns
	found      []ecs.Entity
	tick       stall.Meter
	echoQueues []echoQueue
	// unlogged has this tick's cues on actors that have no log yet.
	unlogged []actorCue
}

func (s *System) startServer() {
	srv := s.end.Server()
	s.actors = ecs.NewMap[rep.Actor](s.world)
	s.withSets = ecs.NewFilter(s.world, s.sets.ID())
	s.ghostID, s.codecs = ecs.ComponentID[rep.Ghost](s.world), make([]any, len(s.rules.abilityRules))
	s.open = map[ecs.Entity]openRuns{}
	srv.OnDespawn(func(d server.Despawn) { s.forget(d.Entity) })
	srv.OnLeave(func(l *server.Leave) {
		if crossing.MayFollow(srv, l) {
			s.handOff(l.Player)
		}
		// The hooks hear of it now, since the pawn may be about to be destroyed.
		s.cancelAbandoned(l.Player)
		s.report()
		if crossing.MayFollow(srv, l) {
			s.handOffRuns(l.Player)
		}
	})
	srv.AfterReceive(func() {
		s.tick.Update(srv)
		s.cancelAbandoned(nil)
		for _, entity := range s.find(s.hasTimers) {
			s.advanceActor(entity)
		}
		s.endRunsOfDestroyed()
		s.report()
	})
	srv.BeforeSend(func() {
		s.cancelAbandoned(nil)
		s.endRunsOfDestroyed()
		s.report()
		s.resendEchoes()
		s.startLogs()
		for _, entity := range s.find(s.followOwner) {
			s.end.Enable(entity)
			s.followOwner(entity, s.sets.Get(entity))
		}
	})
}

func (s *System) find(wanted func(ecs.Entity, *set) bool) []ecs.Entity {
	s.found = s.found[:0]
	query := s.withSets.Query()
	for query.Next() {
		entity := query.Entity()
		if !ecs.Has(s.world, entity, s.ghostID) && wanted(entity, (*set)(query.Get(s.sets.ID()))) {
			s.found = append(s.found, entity)
		}
	}
	return s.found
}

// Give gives an actor attributes, with these base values, and grants it abilities. An actor's other attributes start at
// the number in their range nearest zero. It may be called again, and needs the world unlocked the first time.
// It panics at a client.
func (s *System) Give(actor ecs.Entity, bases Values, abilities ...Any) {
	s.mustBeServer("System.Give")
	r := s.rules
	if !s.sets.Has(actor) {
		ecs.Add(s.world, actor, s.sets.ID())
		if r.hasLongData {
			ecs.NewMap[longData](s.world).Set(actor, longData{})
		}
		fresh := s.sets.Get(actor)
		fresh.BaseCount = uint8(len(r.bounds))
		for attribute := range r.bounds {
			fresh.Bases[attribute] = r.clamp(attribute, 0)
		}
		if s.end.Server().OwningPlayer(actor) != nil {
			s.end.Enable(actor)
		}
	}
	s.change(actor, func(set *set) {
		for attribute, value := range bases {
			number := r.attributes.of(attribute)
			set.Bases[number] = r.clamp(number, value)
		}
		granted := r.abilities.bits(abilities)
		set.Granted.include(&granted)
	})
}

// Revoke takes abilities from an actor, and cancels those that are running. It panics at a client.
func (s *System) Revoke(actor ecs.Entity, abilities ...Any) {
	s.mustBeServer("System.Revoke")
	s.change(actor, func(set *set) {
		for _, ability := range abilities {
			number := s.rules.abilities.of(ability)
			set.Granted.set(number, false)
			if set.run(number) != nil {
				set.endRun(number, true)
			}
		}
	})
}

// ownSet returns an entity's set, or nil if it has none or is a ghost, whose set has only what bystanders get.
func (s *System) ownSet(entity ecs.Entity) *set {
	if ecs.Has(s.world, entity, s.ghostID) {
		return nil
	}
	return s.sets.Get(entity)
}

func (s *System) changeAtServer(entity ecs.Entity, change func(*set)) bool {
	state := s.ownSet(entity)
	if state == nil {
		return false
	}
	s.markDirty(entity, state)
	if w := s.end.Window(); w != nil {
		before := *state
		attach(w, prediction.SideEffect{OnReject: func(error) {
			if state := s.sets.Get(entity); state != nil {
				*state = before
				s.noteRuns(entity, state)
			}
		}})
	}
	change(state)
	s.noteRuns(entity, state)
	return true
}

func (s *System) markDirty(entity ecs.Entity, state *set) {
	if !state.dirty {
		state.dirty = true
		s.dirty = append(s.dirty, entity)
	}
}

func (s *System) publishDirty() {
	count := len(s.dirty)
	for _, entity := range s.dirty[:count] {
		state := s.ownSet(entity)
		if state == nil {
			continue
		}
		d := difference{entity, state.source, state.Outward, state.outward(s.rules, s.end.Now(entity)), state.Cancelled, Started}
		state.Outward, state.dirty, state.source = d.new, false, ecs.Entity{}
		s.noteRuns(entity, state)
		s.reportDifference(&d)
	}
	s.dirty = append(s.dirty[:0], s.dirty[count:]...)
}

func (s *System) hasTimers(entity ecs.Entity, state *set) bool {
	if state.dirty {
		// It may have been copied from another server, and so not be listed here. Publishing twice does no harm.
		s.dirty = append(s.dirty, entity)
	}
	return state.EffectCount+state.RunCount > 0
}

// advanceActor runs an actor's periodic effects, drops those that have ended, and ends the waits that have run out.
func (s *System) advanceActor(entity ecs.Entity) {
	state, now := s.sets.Get(entity), s.end.Now(entity)
	if state == nil {
		return
	}
	if _, isNoted := s.open[entity]; !isNoted && state.RunCount > 0 {
		// It may have been copied from another server.
		s.noteRuns(entity, state)
	}
	for i := range state.effects() {
		s.runPeriods(entity, state, &state.Effects[i], now)
	}
	count := state.EffectCount
	state.dropEffects(func(a active) bool {
		if a.isCooldown() {
			// A request may be dated this far back.
			return a.Span.left(now) <= -message.MaxLead-s.tick.Delay()
		}
		return a.Span.left(now) <= 0 && !s.isDue(&a, now)
	})
	if state.EffectCount != count {
		s.markDirty(entity, state)
	}
	// The runs are copied, since a stage may change or move the set.
	runs := state.Runs
	for _, r := range runs[:state.RunCount] {
		// The owner's next stage may have been held up by the server's own stall.
		left := r.Span.left(now)
		lapsed := left <= 0 && !r.Predicted || left <= -s.rules.patience && !s.tick.Recovering()
		if s.isInherited(entity, &r) {
			s.inherit(entity, r, lapsed)
		} else if lapsed {
			s.expire(entity, r)
		}
	}
}

// expire ends a wait, unless another ability's stage has already done so.
func (s *System) expire(entity ecs.Entity, waiting run) {
	actor := s.Of(entity)
	if state, _ := actor.state(); state != nil {
		if r := state.run(int(waiting.Ability)); r != nil && *r == waiting {
			s.runner.Try(func() { s.rules.abilities.all[waiting.Ability].expire(actor) })
		}
	}
}

func (s *System) isDue(a *active, now time.Duration) bool {
	return !a.isCooldown() && s.rules.effectRules[a.Effect].period > 0 && a.Next <= now && a.Span.left(a.Next) >= 0
}

func (s *System) runPeriods(entity ecs.Entity, state *set, a *active, now time.Duration) {
	if a.Span.Start == 0 {
		// It was applied before the server had been told the time.
		a.Span.Start, a.Next = now, a.Next+now
	}
	for periods := 0; periods < maxPeriodsPerTick && s.isDue(a, now); periods++ {
		rule := &s.rules.effectRules[a.Effect]
		state.execute(s.rules, rule.modifiers, a.Scale*float64(a.Stacks))
		state.source = a.source
		a.Next += rule.period
		s.markDirty(entity, state)
	}
}

// followOwner dates an actor's spans again if its owner's clock has slipped against the server's, or is a new one.
// It reports whether the actor has a player and no clock.
func (s *System) followOwner(entity ecs.Entity, state *set) (needsClock bool) {
	if state.EffectCount+state.RunCount > 0 {
		if clock := s.end.Clock(entity); clock != nil {
			state.redate(clock, s.rules.grace)
			return false
		}
	}
	actor := s.actors.Get(entity)
	return actor != nil && !actor.Owner.IsZero() && s.end.Clock(entity) == nil && s.end.Server().OwningPlayer(entity) != nil
}

func (s *set) redate(clock *prediction.Clock, grace time.Duration) {
	// A driven clock slips only when moves are lost or dropped, and effects that bear on movement must then follow exactly.
	// Any other wanders with the latency.
	skew, slack := clock.Skew(), message.MaxLead
	if clock.Driven() {
		slack = 0
	}
	redate := func(span *span, ahead, behind time.Duration) {
		if late := span.Start - span.From - skew; span.Length != Infinite && (late > behind || late < -ahead) {
			span.From = span.Start - skew
		}
	}
	// An owner for whom a span ended more than the grace too soon would be rejected.
	for i := range s.effects() {
		if a := &s.Effects[i]; a.isCooldown() {
			redate(&a.Span, slack+grace, grace)
		} else {
			redate(&a.Span, slack, min(slack, grace))
		}
	}
	for i := range s.runs() {
		redate(&s.Runs[i].Span, slack+grace, grace)
	}
}
