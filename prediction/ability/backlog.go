package ability

import (
	"time"

	"github.com/cellcast/cellcast/ecs"
)

// After an outage the server runs an owner's casts as far apart as their cooldowns and waits require, and so is behind.
// It could never catch up with an owner who went on casting at the full rate, so that owner waits for it.

func (st *stage) postpone() { st.isPostponed = st.window != nil && st.window.Postpone() }

// hasRunAlready reports whether a player asks for a stage that the server, having waited in vain, has run by itself.
func (st *stage) hasRunAlready(stage uint16) bool {
	state, _ := st.state()
	if state == nil || st.window == nil || st.window.Player() == nil {
		return false
	}
	if waiting := state.run(st.number); waiting != nil {
		return !waiting.Predicted && waiting.Stage >= stage
	}
	return !state.Cancelled.has(st.number)
}

// watchBacklog has the owner test each newer set, while the order is pending, for whether the server must make it wait.
func (st *stage) watchBacklog(mustWait func(s *set, at time.Duration) bool) {
	r := st.system.replicas[st.entity]
	if r == nil || r.own == nil || st.window == nil {
		return
	}
	own := r.own
	st.change(func(s *set) {
		if mustWait(s, st.now+st.system.rules.grace) {
			own.behind.set(st.number, true)
		}
	})
}

// isHeldBack reports whether a cooldown or a tag keeps the ability from starting at a time.
func (st *stage) isHeldBack(s *set, at time.Duration) bool {
	tags, _ := s.tagsAndCues(st.system.rules, at)
	cooldown := s.effect(cooldownOf(st.number))
	return cooldown != nil && cooldown.Span.left(at) > 0 || tags.and(st.rule.blockedBy) != bits{}
}

func (st *stage) isStillWaiting(s *set, at time.Duration) bool {
	waiting := s.run(st.number)
	return waiting != nil && waiting.Span.left(at) > 0
}

// isBehind reports whether the server is making a pending cast of an ability wait. At the server it is false.
func (s *System) isBehind(entity ecs.Entity, ability int) bool {
	r := s.replicas[entity]
	return r != nil && r.own != nil && r.own.behind.has(ability)
}
