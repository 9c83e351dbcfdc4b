package ability

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/prediction"
	"github.com/cellcast/cellcast/prediction/internal/message"
	"github.com/cellcast/cellcast/systems/client"
)

// Policy says where an ability runs. Activated on the server, any ability just runs there, once.
type Policy uint8

const (
	// Predicted runs at once on the owner's client, and then on the server, which may reject it.
	Predicted Policy = iota
	// LocalOnly runs on the owner's client, which sends nothing. It has no cost, and its effects are not applied.
	LocalOnly
	// ServerInitiated is activated by the server, and each stage then also runs on the owner's client, for show.
	ServerInitiated
	// ServerOnly is activated by the server, and runs only there.
	ServerOnly
)

// Why an ability did not run. Each can be the error of a call, or of a [Rejection].
const (
	// ErrNotGranted means that the actor does not have the ability.
	ErrNotGranted prediction.Reason = iota + message.FirstAbilityReason
	// ErrPolicy means that a client may not do that to the ability.
	ErrPolicy
	// ErrBlocked means that the actor has a tag that blocks the ability, or lacks one that it requires.
	ErrBlocked
	// ErrCost means that the actor cannot pay.
	ErrCost
	// ErrCooldown means that the cooldown has not ended.
	ErrCooldown
	// ErrRunning means that the ability is already running.
	ErrRunning
	// ErrNotRunning means that the ability is not running, or is at another stage.
	ErrNotRunning
	// ErrTooEarly means that the ability is in a wait that cannot be cut short.
	ErrTooEarly
	// ErrFull means that the actor has 32 effects and cooldowns, or 8 running abilities, already.
	ErrFull
)

// Spec describes an ability. T is what the player chooses, such as an aim, and is tagged as a call's arguments are.
type Spec[T any] struct {
	Policy Policy
	// Cost is taken from base values, each of which must be at least that much.
	Cost Values
	// Cooldown runs from the activation.
	Cooldown time.Duration
	// The actor must have all the tags of Requires and none of BlockedBy. It has Tags while the ability runs.
	Requires, BlockedBy, Tags []Tag
	// NoCancel stops the owner's client from cancelling it.
	NoCancel bool
	// Run does the ability, once the checks have passed and the cost and cooldown are applied. The ability ends when it
	// returns, unless it has called [Cast.Wait] or [Cast.Await]; it then runs again for the next stage. It may be nil.
	//
	// An error undoes the stage, with the first stage's cost and cooldown, and ends the ability. On the server the data is
	// within its tags and otherwise a client's to choose: check ranges and targets here.
	Run func(cast *Cast, data T) error
}

// Ability is something that an actor can be granted and can then do. One actor runs at most one of each at a time.
type Ability[T any] struct {
	name   string
	spec   Spec[T]
	action *prediction.Action[message.Order[T]]
	// echo has the owner run a stage of an ability that the server initiated.
	echo rep.ClientRPC[message.Order[T]]
}

// Any is an [*Ability] of any type of data. It can be compared with one.
type Any interface {
	Declaration
	Name() string
	Ready(Actor) error
	Cooldown(Actor) time.Duration
	Running(Actor) bool
	Cancel(Actor) error

	compile(*Rules) abilityRule
	items() rep.Item
	mayBeLong() bool
	addHandlers(*System)
	expire(Actor)
}

// New declares an ability. It panics, naming the fix, if the spec is unsound or T cannot be sent.
func New[T any](name string, spec Spec[T]) *Ability[T] {
	valid := spec.Policy <= ServerOnly && spec.Cooldown >= 0
	for _, amount := range spec.Cost {
		valid = valid && isFinite(amount) && amount >= 0
	}
	if !valid {
		panic(fmt.Sprintf("cellcast: ability %q has an unknown policy, or a negative cooldown or cost; correct it", name))
	}
	if spec.Policy == LocalOnly && len(spec.Cost) > 0 {
		panic(fmt.Sprintf("cellcast: ability %q has a cost that the server would never hear of; make it Predicted", name))
	}
	return &Ability[T]{
		name, spec, prediction.NewAction[message.Order[T]]("ability." + name + ".order"),
		rep.NewClientRPC[message.Order[T]]("ability." + name + ".echo"),
	}
}

// Name returns the ability's name.
func (a *Ability[T]) Name() string { return a.name }

func (a *Ability[T]) declare(to *declarations) {
	to.abilities = append(to.abilities, a)
	to.tags = slices.Concat(to.tags, a.spec.Requires, a.spec.BlockedBy, a.spec.Tags)
	for attribute := range a.spec.Cost {
		attribute.declare(to)
	}
}

func (a *Ability[T]) compile(r *Rules) abilityRule {
	return abilityRule{
		a.spec.Policy, r.compileCost(a.spec.Cost), a.spec.Cooldown,
		r.tags.bits(a.spec.Tags), r.tags.bits(a.spec.Requires), r.tags.bits(a.spec.BlockedBy), a.spec.NoCancel,
	}
}

func (a *Ability[T]) items() rep.Item {
	if a.spec.Policy == ServerInitiated {
		return rep.Bundle(a.action, a.echo)
	}
	return a.action
}

func (a *Ability[T]) addHandlers(s *System) {
	prediction.Handle(s.end, a.action, func(w *prediction.Window, order message.Order[T]) error {
		return a.carryOut(s.Of(w.Actor()), w, order)
	})
	if a.spec.Policy == ServerInitiated && !s.isServer() {
		client.Handle(s.end.Client(), a.echo, func(r client.Request, order message.Order[T]) { a.runEcho(s.Of(r.Target), order) })
	}
}

func (a *Ability[T]) number(actor Actor) int { return actor.system.rules.abilities.of(a) }

// Ready returns the error that the checks of [Ability.Activate] would give now, or nil.
func (a *Ability[T]) Ready(actor Actor) error {
	if !actor.Authority() && !a.allowsClient(actor, message.Activate) {
		return ErrPolicy
	}
	_, err := actor.check(a.number(actor), 0)
	return err
}

// Cooldown returns how much of the cooldown is left.
func (a *Ability[T]) Cooldown(actor Actor) time.Duration {
	_, left := actor.effectStatus(cooldownOf(a.number(actor)))
	return left
}

// Running reports whether the ability has been activated and has not ended.
func (a *Ability[T]) Running(actor Actor) bool {
	state, _ := actor.state()
	return state != nil && state.run(a.number(actor)) != nil
}

// Activate checks the ability's tags, cost and cooldown, and runs it now. If it returns an error, which is one of this
// package's, of [prediction.Do] or of the ability's Run, nothing has changed and nothing is sent. Called from another
// ability of the same actor, it stands or falls with that one.
func (a *Ability[T]) Activate(actor Actor, data T) error {
	return a.order(actor, message.Activate, data)
}

// Continue runs the next stage, with new data, of an ability that has called [Cast.Await].
func (a *Ability[T]) Continue(actor Actor, data T) error {
	return a.order(actor, message.Continue, data)
}

// Cancel ends a running ability at both ends. It refunds nothing.
func (a *Ability[T]) Cancel(actor Actor) error {
	var none T
	return a.order(actor, message.Cancel, none)
}

func (a *Ability[T]) expire(actor Actor) {
	// An error has either ended the ability, or means that no key is free, in which case the next frame tries again.
	var none T
	_ = a.order(actor, message.Expire, none)
}

func (a *Ability[T]) allowsClient(actor Actor, verb message.Verb) bool {
	if verb == message.Cancel {
		return a.spec.Policy != ServerOnly && (!a.spec.NoCancel || a.isInherited(actor))
	}
	return a.spec.Policy == Predicted || a.spec.Policy == LocalOnly
}

func (a *Ability[T]) isInherited(actor Actor) bool {
	state, _ := actor.state()
	if state == nil {
		return false
	}
	waiting := state.run(a.number(actor))
	return waiting != nil && actor.system.isInherited(actor.entity, waiting)
}

func (a *Ability[T]) order(actor Actor, verb message.Verb, data T) (err error) {
	s, number := actor.system, a.number(actor)
	if !s.isServer() {
		defer s.report()
		if !a.allowsClient(actor, verb) {
			return ErrPolicy
		}
	}
	order := message.Order[T]{Verb: verb, Data: data}
	var base *prediction.Window
	if verb != message.Activate {
		if !a.Running(actor) {
			return ErrNotRunning
		}
		state, _ := actor.state()
		order.Stage = nextStage(state.run(number).Stage)
		if w := s.progress[runID{actor.entity, number}].window; w != nil && w.Pending() {
			base = w
		}
	}
	if !s.isServer() && a.spec.Policy == LocalOnly {
		return a.carryOutLocally(actor, order)
	}
	// A later stage that fails or panics at a client is not sent, so the server must be told to stop. If it cannot be,
	// it goes on by itself.
	mustStop := !s.isServer() && (verb == message.Continue || verb == message.Expire)
	defer func() {
		if mustStop && a.Cancel(actor) != nil {
			s.giveUp(actor.entity, number, order.Stage)
		}
	}()
	_, err = prediction.DoAfter(s.end, base, a.action, actor.entity, order)
	failure, failed := errors.AsType[stageFailure](err)
	mustStop = failed
	if failed {
		return failure.error
	}
	return err
}
