package ability

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/prediction"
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

// Declaration is an [Attribute], a [Tag], a [Cue], an [*Effect], an [*Ability] or a [Timing].
type Declaration interface {
	declare(to *declarations)
}

type declarations struct {
	attributes []Attribute
	bounds     []bounded
	tags       []Tag
	cues       []Cue
	effects    []*Effect
	abilities  []Any
	timing     Timing
}

// Timing tunes how the server treats a predicting client. The zero value is the default.
type Timing struct {
	// Grace is how early the server accepts an activation or a stage. What it lets off is added to the next cooldown or
	// wait. Zero means 100 ms.
	Grace time.Duration
	// Patience is how long the server waits for a stage that is due, before it goes on by itself. Zero means 1 s.
	Patience time.Duration
}

func (t Timing) declare(to *declarations) {
	if t.Grace < 0 || t.Patience < 0 {
		panic("cellcast: ability.Timing has a negative time; leave it zero for the default")
	}
	to.timing = t
}

func (a Attribute) declare(to *declarations) { to.attributes = append(to.attributes, a) }
func (t Tag) declare(to *declarations)       { to.tags = append(to.tags, t) }
func (c Cue) declare(to *declarations)       { to.cues = append(to.cues, c) }

func (b bounded) declare(to *declarations) {
	b.attribute.declare(to)
	to.bounds = append(to.bounds, b)
}

func (e *Effect) declare(to *declarations) {
	to.effects = append(to.effects, e)
	to.tags = slices.Concat(to.tags, e.Tags, e.BlockedBy)
	for _, m := range e.Modifiers {
		m.attribute.declare(to)
	}
	if e.Cue != "" {
		e.Cue.declare(to)
	}
}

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

	cueToAll   rep.Multicast[cueCall]
	cueToOwner rep.ClientRPC[cueCall]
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

type numbering[T comparable] struct {
	kind    string
	name    func(T) string
	all     []T
	numbers map[T]int
}

func number[T comparable](kind string, all []T, limit int, name func(T) string) numbering[T] {
	slices.SortFunc(all, func(a, b T) int { return strings.Compare(name(a), name(b)) })
	n := numbering[T]{kind, name, slices.Compact(all), map[T]int{}}
	if len(n.all) > limit {
		panic(fmt.Sprintf("cellcast: the rules have more than %d of the kind %s; merge some", limit, kind))
	}
	for i, one := range n.all {
		if name(one) == "" || i > 0 && name(one) == name(n.all[i-1]) {
			panic(fmt.Sprintf("cellcast: the %s name %q is empty or taken; choose another", kind, name(one)))
		}
		n.numbers[one] = i
	}
	return n
}

func (n *numbering[T]) of(one T) int {
	i, found := n.numbers[one]
	if !found {
		panic(fmt.Sprintf("cellcast: the %s %q is not in the rules; add it to ability.NewRules", n.kind, n.name(one)))
	}
	return i
}

func (n *numbering[T]) bits(some []T) (b bits) {
	for _, one := range some {
		b.set(n.of(one), true)
	}
	return b
}

func (n *numbering[T]) names() (names []string) {
	for _, one := range n.all {
		names = append(names, n.name(one))
	}
	return names
}

func text[T ~string](name T) string { return string(name) }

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
	items := []rep.Item{prediction.Items(), setComponent}
	for _, a := range r.abilities.all {
		r.abilityRules, items = append(r.abilityRules, a.compile(r)), append(items, a.items())
	}
	// With the sum in a name, the schema's own check covers the rules.
	sum := crc32.ChecksumIEEE(fmt.Appendf(nil, "%q%q%q%q%v%v%v", r.tags.all, r.cues.all, r.effects.names(),
		r.abilities.names(), r.bounds, r.effectRules, r.abilityRules))
	r.cueToAll = rep.NewMulticast[cueCall](fmt.Sprintf("ability.rules.%08x", sum), rep.Unreliable())
	r.cueToOwner = rep.NewClientRPC[cueCall]("ability.cue", rep.Unreliable())
	r.item = rep.Bundle(append(items, r.cueToAll, r.cueToOwner)...)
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

// bits is a set of numbers below maxNames.
type bits [maxNames / 64]uint64

func (b *bits) has(i int) bool { return b[i/64]>>(i%64)&1 != 0 }

func (b *bits) set(i int, on bool) {
	if b[i/64] &^= 1 << (i % 64); on {
		b[i/64] |= 1 << (i % 64)
	}
}

func (b *bits) include(other *bits) {
	for i := range b {
		b[i] |= other[i]
	}
}

func (b bits) and(other bits) bits {
	for i := range b {
		b[i] &= other[i]
	}
	return b
}
