package ability

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/prediction"
	"github.com/cellcast/cellcast/prediction/internal/cuelog"
)

const (
	// maxAttributes is the most attributes in one set of rules.
	maxAttributes = 32
	// maxNames is the most tags, the most cues, the most effects and the most abilities in one set of rules.
	maxNames = 256
	// maxEffects is the most effects and cooldowns that one actor can have at once.
	maxEffects = 32
	// maxRunning is the most abilities that one actor can be running at once.
	maxRunning = 8
)

type item = rep.Item

// Rules is all that a game has declared, numbered by name. It is immutable, and is an item of the schema, which can hold
// one. A client whose rules have other names, durations or amounts is refused at login.
type Rules struct {
	item
	attributes numbering[Attribute]
	tags       numbering[Tag]
	cues       numbering[Cue]
	effects    numbering[*Effect]
	abilities  numbering[Any]

	grace, patience time.Duration

	bounds      []bounded
	effectRules []effectRule
	// abilityRules has each ability's. An ability's cooldown is the effect whose number is maxNames more than its own.
	abilityRules []abilityRule

	hasLongData bool
	cueCall     rep.Multicast[cueCall]
}

type effectRule struct {
	duration, period time.Duration
	maxStacks        uint8
	modifiers        []modifierRule
	tags, blockedBy  bits
	cues             bits
}

type modifierRule struct {
	attribute int
	operation operation
	amount    float64
}

type abilityRule struct {
	policy                    Policy
	cost                      []modifierRule
	cooldown                  time.Duration
	tags, requires, blockedBy bits
	noCancel                  bool
}

// NewRules gathers declarations, in any order. The attributes, tags and cues in the fields of effects and abilities are
// included by themselves. It panics, naming the fix, if a declaration is unsound or a limit is passed.
func NewRules(all ...Declaration) *Rules {
	var d declarations
	for _, one := range all {
		one.declare(&d)
	}
	r := &Rules{
		attributes: number("attribute", d.attributes, maxAttributes, text),
		tags:       number("tag", d.tags, maxNames, text),
		cues:       number("cue", d.cues, maxNames, text),
		effects:    number("effect", d.effects, maxNames, func(e *Effect) string { return e.Name }),
		abilities:  number("ability", d.abilities, maxNames, Any.Name),
	}
	r.grace, r.patience = cmp.Or(d.timing.Grace, 100*time.Millisecond), cmp.Or(d.timing.Patience, time.Second)
	for _, a := range r.attributes.all {
		r.bounds = append(r.bounds, bounded{a, -math.MaxFloat64, math.MaxFloat64})
	}
	for _, b := range d.bounds {
		if !(b.least <= b.most) {
			panic(fmt.Sprintf("cellcast: the range of attribute %q is empty; correct it", b.attribute))
		}
		r.bounds[r.attributes.of(b.attribute)] = b
	}
	for _, e := range r.effects.all {
		r.effectRules = append(r.effectRules, r.compileEffect(e))
	}
	items := []rep.Item{prediction.Items()}
	for _, a := range r.abilities.all {
		r.abilityRules = append(r.abilityRules, a.compile(r))
		items = append(items, a.items())
	}
	r.hasLongData = slices.ContainsFunc(r.abilities.all, Any.mayBeLong)
	if r.hasLongData {
		items = append(items, longDataComponent)
	}
	// A checksum of the rules goes in a call's name, so that the schema's fingerprint differs when the rules do.
	sum := crc32.ChecksumIEEE(fmt.Appendf(nil, "%q%q%q%q%v%v%v", r.tags.all, r.cues.all, r.effects.names(),
		r.abilities.names(), r.bounds, r.effectRules, r.abilityRules))
	r.cueCall = rep.NewMulticast[cueCall](fmt.Sprintf("ability.rules.%08x", sum), rep.Unreliable())
	r.item = rep.Bundle(append(items, rep.Exact(setComponent, r.cueCall), cuelog.Item[firedCue]("ability"))...)
	return r
}

func (r *Rules) compileEffect(e *Effect) effectRule {
	var problem string
	switch {
	case e.Duration < 0 || e.Period != 0 && e.Period < time.Millisecond:
		problem = "has a negative duration or a period under 1 ms; correct it"
	case e.MaxStacks < 0 || e.MaxStacks > math.MaxUint8:
		problem = "has MaxStacks outside 0 to 255; correct it"
	case e.Duration == 0 && (e.Period != 0 || e.MaxStacks > 1 || len(e.Tags) > 0):
		problem = "is instant, so it cannot have a period, stacks or tags; give it a Duration"
	case slices.ContainsFunc(e.Modifiers, func(m Modifier) bool { return !isFinite(m.amount) }):
		problem = "has a modifier that is not a finite number; correct it"
	}
	if problem != "" {
		panic(fmt.Sprintf("cellcast: effect %q %s", e.Name, problem))
	}
	rule := effectRule{
		duration: e.Duration, period: e.Period, maxStacks: uint8(cmp.Or(e.MaxStacks, 1)),
		tags: r.tags.bits(e.Tags), blockedBy: r.tags.bits(e.BlockedBy),
	}
	for _, m := range e.Modifiers {
		rule.modifiers = append(rule.modifiers, modifierRule{r.attributes.of(m.attribute), m.operation, m.amount})
	}
	if e.Cue != "" {
		rule.cues.set(r.cues.of(e.Cue), true)
	}
	return rule
}

func (r *Rules) compileCost(cost Values) (modifiers []modifierRule) {
	for _, a := range slices.Sorted(maps.Keys(cost)) {
		modifiers = append(modifiers, modifierRule{r.attributes.of(a), add, -cost[a]})
	}
	return modifiers
}

// clamp also turns NaN, which an overflow can make, into the number nearest zero.
func (r *Rules) clamp(attribute int, value float64) float64 {
	if math.IsNaN(value) {
		value = 0
	}
	return min(max(value, r.bounds[attribute].least), r.bounds[attribute].most)
}

func isFinite(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }
