package rep

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/internal/codec/layout"
	"github.com/cellcast/cellcast/internal/codec/schema"
	"github.com/cellcast/cellcast/wire"
)

// Condition says which connections get a field, a component or a subobject.
type Condition uint8

const (
	// Always sends it to every connection that has the actor.
	Always = Condition(layout.Always)
	// Never sends it to none.
	Never = Condition(layout.Never)
	// InitialOnly sends it when it arrives at a client, and none of its changes.
	InitialOnly = Condition(layout.InitialOnly)
	// OwnerOnly sends it to the owning connection, whose client loses it with the ownership.
	OwnerOnly = Condition(layout.OwnerOnly)
	// SkipOwner sends it to all but the owning connection.
	SkipOwner = Condition(layout.SkipOwner)
	// InitialOrOwner sends it to all when it arrives, and its changes to the owning connection.
	InitialOrOwner = Condition(layout.InitialOrOwner)
	// AutonomousOnly sends it where the actor is [Autonomous]. A client loses it with that role.
	AutonomousOnly = Condition(layout.AutonomousOnly)
	// SimulatedOnly sends it where the actor is [Simulated].
	SimulatedOnly = Condition(layout.SimulatedOnly)
)

// Custom is a field type that encodes itself, in at most its tag's len bytes (1,024 by default). It is sent whole
// whenever its encoding changes. Both methods run on the ticking goroutine, and may run more than once for a value.
//
// A struct that only inherits the methods from an embedded field is sent field by field. A type that holds an entity
// cannot be Custom, unless that field is tagged `net:"-"`.
type Custom interface {
	EncodeNet(w *wire.BitWriter)
	// DecodeNet fills a zero value, so it needs a pointer receiver. It must not trust its input: it calls
	// [wire.BitReader.Fail] to refuse it.
	DecodeNet(r *wire.BitReader)
}

// ComponentOption changes how a component replicates.
type ComponentOption struct {
	apply func(*schema.Component) error
}

// Component declares that the component type T replicates, on every actor and subobject that has it.
// It panics, naming the field and the fix, if T or one of its tags cannot be replicated.
func Component[T any](name string, options ...ComponentOption) Item {
	must(schema.CheckName(name), "component", name)
	t := reflect.TypeFor[T]()
	if slices.Contains([]reflect.Type{
		reflect.TypeFor[Actor](), reflect.TypeFor[Subobject](), reflect.TypeFor[Proxy](), reflect.TypeFor[Placed](), reflect.TypeFor[Ghost](),
	}, t) {
		must(fmt.Errorf("%v is the library's own; leave it out of the schema", t), "component", name)
	}
	isRelation := ecs.IsRelation(t)
	l, err := compile(t, layout.Options{Conditions: true, Relation: isRelation})
	must(err, "component", name)
	c := &schema.Component{Name: name, Layout: l, Relation: isRelation}
	for _, option := range options {
		must(option.apply(c), "component", name)
	}
	return declaration(func(to *schema.Declarations) { to.Components = append(to.Components, c) })
}

// Locates names the two numeric fields that place an actor on the ground. A nested one is written "Origin.X".
// If an actor has several such components, the first by name counts.
func Locates(x, y string) ComponentOption {
	return ComponentOption{func(c *schema.Component) error {
		for _, path := range [...]string{x, y} {
			offset, kind, err := layout.FindNumber(c.Layout.Type, path)
			if err != nil {
				return err
			}
			c.Ground = append(c.Ground, schema.Coordinate{Offset: offset, Kind: kind})
		}
		return nil
	}}
}

// Locates3D is [Locates] with a third field for the height, which a class needs to cull by height or by sphere.
// Where Y is up, write Locates3D("X", "Z", "Y").
func Locates3D(x, y, height string) ComponentOption {
	return ComponentOption{func(c *schema.Component) error {
		offset, kind, err := layout.FindNumber(c.Layout.Type, height)
		if err != nil {
			return err
		}
		c.Height = &schema.Coordinate{Offset: offset, Kind: kind}
		return Locates(x, y).apply(c)
	}}
}

// When gives the whole component a condition, on top of those of its fields.
func When(condition Condition) ComponentOption {
	return ComponentOption{func(c *schema.Component) error {
		c.Condition = layout.Condition(condition)
		if c.Condition >= layout.ConditionCount {
			return errors.New("the condition is unknown; use one of the constants")
		}
		return nil
	}}
}

// Dynamic lets the server change the whole component's condition for one actor, with server.SetCondition.
func Dynamic() ComponentOption {
	return ComponentOption{func(c *schema.Component) error {
		c.Switchable = true
		return nil
	}}
}

// Push has the component compared only after server.MarkDirty, which saves time on large ones that rarely change.
// A write with no mark is sent late, and reported to the server's OnFault.
func Push() ComponentOption {
	return ComponentOption{func(c *schema.Component) error {
		c.Push = true
		return nil
	}}
}
