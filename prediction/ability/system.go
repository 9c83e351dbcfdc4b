package ability

import (
	"fmt"
	"time"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/internal/hooks"
	"github.com/cellcast/cellcast/prediction"
	"github.com/cellcast/cellcast/prediction/internal/callback"
	"github.com/cellcast/cellcast/systems/server"
)

// System runs a set of rules at one end. Its hooks run with the world unlocked and no window open: at the end of Receive,
// at the start of Send, and at a client also before a call that changed something returns, if the world is unlocked.
// They report the net change since they last ran.
type System struct {
	end   *prediction.End
	rules *Rules
	world *ecs.World
	sets  ecs.Map[set]
	logs  ecs.Map[cueLog]

	// progress holds what a running ability's next stage needs and a component cannot hold.
	progress map[runID]progress
	// events is the one-shot cues and the rejections that hooks have yet to hear of.
	events    []func()
	reporting bool
	// castDepth is how many abilities' functions are running.
	castDepth int
	runner    callback.Runner

	serverState
	clientState

	onAttribute hooks.List[func(AttributeChange)]
	onTag       hooks.List[func(TagChange)]
	onCue       hooks.List[func(CueEvent)]
	onEnd       hooks.List[func(Ending)]
	onReject    hooks.List[func(Rejection)]
}

type runID struct {
	actor   ecs.Entity
	ability int
}

type progress struct {
	data   any
	window *prediction.Window
	// givenUp is a stage that a client has left to the server, or zero.
	givenUp uint16
	// player is, at a server, the one whom the ability waits for, or nil. It is inherited if it was begun elsewhere.
	player    *server.Player
	inherited bool
}

// NewSystem runs the rules at an end. Call it once, with the world unlocked. It panics if they are not in the schema.
func NewSystem(end *prediction.End, rules *Rules) *System {
	world := end.World()
	s := &System{end: end, rules: rules, world: world, sets: ecs.NewMap[set](world), progress: map[runID]progress{}}
	s.logs = ecs.NewMap[cueLog](world)
	s.runner = callback.Runner{World: world, Server: end.Server(), Client: end.Client()}
	ecs.SetResource(world, s)
	for _, a := range rules.abilities.all {
		a.addHandlers(s)
	}
	if s.isServer() {
		s.startServer()
	} else {
		s.startClient()
	}
	return s
}

// Of returns an entity as the rules see it. The entity need not have attributes, or exist.
func (s *System) Of(entity ecs.Entity) Actor { return Actor{s, entity} }

// Of is [System.Of] for code that has only a world, such as a movement step. It panics if the world has no system.
func Of(world *ecs.World, entity ecs.Entity) Actor {
	s := ecs.Resource[System](world)
	if s == nil {
		panic("cellcast: the world has no ability system; call ability.NewSystem first")
	}
	return s.Of(entity)
}

func (s *System) isServer() bool { return s.end.Server() != nil }

func (s *System) mustBeServer(caller string) {
	if !s.isServer() {
		panic(fmt.Sprintf("cellcast: ability.%s was called at a client; call it at the server", caller))
	}
}

// state returns an entity's set with the predictions made by a time, or nil if this end does not have the whole of it.
func (s *System) state(entity ecs.Entity, now time.Duration) *set {
	if s.isServer() {
		return s.ownSet(entity)
	}
	if r := s.replicas[entity]; r != nil && r.own != nil {
		return r.own.at(now)
	}
	return nil
}

// change makes a change that stands or falls with the open window, and reports whether this end could.
// A client runs the function again on each newer set, until the key ends.
func (s *System) change(entity ecs.Entity, change func(*set)) bool {
	if s.isServer() {
		return s.changeAtServer(entity, change)
	}
	return s.predict(entity, change)
}

// span returns a span that starts at a time of this end's clock, and for the owner at now.
func (s *System) span(entity ecs.Entity, now, start, length time.Duration) span {
	if clock := s.end.Clock(entity); clock != nil {
		now -= clock.Skew()
	}
	return span{start, now, length}
}

func (s *System) forget(entity ecs.Entity) {
	for ability := 0; len(s.progress) > 0 && ability < len(s.rules.abilityRules); ability++ {
		delete(s.progress, runID{entity, ability})
	}
}
