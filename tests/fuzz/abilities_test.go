package fuzz_test

import (
	"time"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/prediction"
	"github.com/cellcast/cellcast/prediction/ability"
)

const mana = ability.Attribute("mana")

var (
	drain = &ability.Effect{
		Name: "drain", Duration: 200 * time.Millisecond, Period: 50 * time.Millisecond, MaxStacks: 3, Cue: "glow",
		Modifiers: []ability.Modifier{ability.Add(mana, -1)}, Tags: []ability.Tag{"drained"},
	}
	spell = ability.Spec[stride]{
		Cost: ability.Values{mana: 5}, Cooldown: 100 * time.Millisecond,
		Run: func(cast *ability.Cast, _ stride) error {
			cast.Apply(drain)
			if cast.Stage == 0 {
				cast.Cue("flash")
				cast.Await(time.Second)
			}
			return nil
		},
	}
	bolt         = ability.New("bolt", spell)
	blessing     = ability.New("blessing", ability.Spec[stride]{Policy: ability.ServerInitiated, Run: spell.Run})
	abilityItems = ability.NewRules(mana.Within(0, 100), drain, ability.Cue("flash"), bolt, blessing)
)

// The errors of activations are ignored, since a hostile peer may have done anything to the pawn.

func serveAbilities(end *prediction.End) (equip, bless func(pawn ecs.Entity)) {
	system := ability.NewSystem(end, abilityItems)
	equip = func(pawn ecs.Entity) { system.Give(pawn, ability.Values{mana: 100}, bolt, blessing) }
	bless = func(pawn ecs.Entity) { _ = blessing.Activate(system.Of(pawn), stride{}) }
	return equip, bless
}

func predictAbilities(end *prediction.End) (cast func(pawn ecs.Entity, frame int)) {
	system := ability.NewSystem(end, abilityItems)
	system.OnAttribute(func(ability.AttributeChange) {})
	system.OnTag(func(ability.TagChange) {})
	system.OnCue(func(ability.CueEvent) {})
	return func(pawn ecs.Entity, frame int) {
		switch actor := system.Of(pawn); {
		case !bolt.Running(actor):
			_ = bolt.Activate(actor, stride{1})
		case frame%3 == 0:
			_ = bolt.Cancel(actor)
		default:
			_ = bolt.Continue(actor, stride{-1})
		}
	}
}
