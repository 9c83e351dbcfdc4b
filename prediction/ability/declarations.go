package ability

import (
	"slices"
	"time"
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
	_ [0]func() // Not comparable, so that it can gain a field of any type.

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
