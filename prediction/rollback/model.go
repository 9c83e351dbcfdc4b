package rollback

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/prediction/internal/cuelog"
)

// Config describes a simulation. Distances are in the game's units, and the defaults suit metres.
type Config[State, Input any] struct {
	// Step advances a set of bodies by one tick. It is required. It must keep all that it remembers in the replicated
	// fields of their states, and change nothing else. A step that panics leaves the states as they were.
	Step func(set *Set[State, Input])
	// Position returns where a state is. It is required.
	Position func(State) Point
	// Rotation returns how a state is turned, for [Client.DisplayedRotation]. It may be nil.
	Rotation func(State) Rotation
	// Radius is how near a body must come to a local player's pawn for that client to predict it. Zero means 50.
	Radius float64
	// MaxBodies is the most bodies that a client predicts. It takes its own pawns and then the nearest. Zero means 128.
	MaxBodies int
	// MaxLead is the furthest that a client runs ahead of what it has heard, and so the most that one rollback simulates
	// again. It must cover the round trip and about 200 ms more. Zero means 1 s, and the most is 10 s.
	MaxLead time.Duration
	// Smoothing is the time in which the error of a correction falls to about a third in what is drawn. Zero means 100 ms.
	Smoothing time.Duration
	// SnapDistance is the distance past which a correction, or a move within one tick, is drawn as a jump. Zero means 20.
	SnapDistance float64
}

// longestLead keeps the ticks of a lead within the 16 bits that messages have for them, at any tick rate.
const longestLead = 10 * time.Second

type item = rep.Item

// Model is a simulation. It is an item of the schema, in which it declares State as a component. Every actor that has
// that component is one of its bodies.
type Model[State, Input comparable] struct {
	item
	config Config[State, Input]
	inputs rep.ServerRPC[batch[Input]]
	echoes rep.Channel[echo]
}

// New declares a simulation. The options are those of the state's component, such as [rep.Locates]. The tags of State and
// Input set the precision that both ends round to at each tick. New panics if the config is incomplete, a type cannot
// be sent, or a field of State or Input is local or has a condition.
func New[State, Input comparable](name string, config Config[State, Input], options ...rep.ComponentOption) *Model[State, Input] {
	if config.Step == nil || config.Position == nil {
		panic(fmt.Sprintf("cellcast: rollback %q needs a Step and a Position; set both", name))
	}
	if !(config.Radius >= 0 && config.SnapDistance >= 0) || config.MaxBodies < 0 || config.MaxLead < 0 || config.Smoothing < 0 {
		panic(fmt.Sprintf("cellcast: rollback %q has a negative setting; leave it zero for the default", name))
	}
	if config.MaxLead > longestLead {
		panic(fmt.Sprintf("cellcast: rollback %q has a MaxLead of over %v; lower it", name, longestLead))
	}
	if field := cmp.Or(withheldField(reflect.TypeFor[State]()), withheldField(reflect.TypeFor[Input]())); field != "" {
		panic(fmt.Sprintf("cellcast: rollback %q cannot predict %s, which some clients are not sent; move it to another component", name, field))
	}
	config.Radius, config.SnapDistance = cmp.Or(config.Radius, 50), cmp.Or(config.SnapDistance, 20)
	config.MaxBodies, config.MaxLead = cmp.Or(config.MaxBodies, 128), cmp.Or(config.MaxLead, time.Second)
	config.Smoothing = cmp.Or(config.Smoothing, 100*time.Millisecond)
	m := &Model[State, Input]{
		config: config,
		inputs: rep.NewServerRPC[batch[Input]](name+".inputs", rep.Unreliable()),
		echoes: rep.NewChannel[echo](name+".echo", rep.Unreliable()),
	}
	predicted := rep.Exact(m.inputs, m.echoes,
		rep.Component[State](name, options...),
		rep.Component[relay[State, Input]](name+".relay", rep.When(rep.SimulatedOnly)),
		rep.Component[mark[State]](name+".mark"))
	m.item = rep.Bundle(predicted, cuelog.Item[loggedCue[State]](name))
	return m
}

// withholding is the words of a tag that keep a field from some client.
var withholding = []string{"-", "never", "initial", "owner", "skipowner", "initialorowner", "autonomous", "simulated", "dynamic"}

// withheldField returns the name of a type's first field that does not reach every client, or "" if all do.
func withheldField(t reflect.Type) string {
	for t.Kind() == reflect.Array {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct {
		return ""
	}
	for field := range t.Fields() {
		for word := range strings.SplitSeq(field.Tag.Get("net"), ",") {
			if slices.Contains(withholding, strings.TrimSpace(word)) {
				return fmt.Sprintf("%v.%s", t, field.Name)
			}
		}
		if inner := withheldField(field.Type); inner != "" {
			return inner
		}
	}
	return ""
}

// maxLead returns [Config.MaxLead] in ticks. A slow server still needs a few.
func (m *Model[State, Input]) maxLead(interval time.Duration) int64 {
	const fewest = 4
	return max(int64(m.config.MaxLead/interval), fewest)
}

// ticksIn returns how many ticks cover a span.
func ticksIn(span, interval time.Duration) int64 { return int64((span + interval - 1) / interval) }
