package rep

import (
	"encoding/json"
	"reflect"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/internal/codec/layout"
	"github.com/cellcast/cellcast/wire"
)

// Rounder gives values of T the precision that their tags give them on the wire, so that code which runs on both ends
// can start from the same numbers. It is not safe for concurrent use.
type Rounder[T any] struct {
	layout  *layout.Layout
	rounder *layout.Rounder
	scratch T
	// identify applies id, which is the argument of the running Checksum or JSON, to a reference.
	identify func(layout.Address) wire.NetID
	id       func(ecs.Entity) wire.NetID
}

// NewRounder returns a rounder. It panics if T could not be a component.
func NewRounder[T any]() *Rounder[T] {
	t := reflect.TypeFor[T]()
	l, err := compileShared(t, layout.Options{Conditions: true, Transient: true})
	must(err, "rounder", t.String())
	r := &Rounder[T]{layout: l, rounder: layout.NewRounder(l)}
	r.identify = func(reference layout.Address) wire.NetID { return r.id(*layout.At[ecs.Entity](reference)) }
	return r
}

// Round returns a value as a receiver would read it. A NaN in a field with a range or a step becomes the number
// nearest zero. References, and fields that do not replicate, stay as they are unless they are inside a list.
// It allocates only for strings, lists and custom encodings.
func (r *Rounder[T]) Round(value T) T {
	r.scratch = value
	r.rounder.Round(layout.AddressOf(&r.scratch))
	return r.scratch
}

// AppendExact appends the numbers that Round would move to a step, in the order that they are sent. Each is within its
// range, within one turn, or part of a value of unit length, and is not rounded. It leaves out those inside lists, and
// those whose condition keeps their changes from a pawn's own client.
func (r *Rounder[T]) AppendExact(numbers []float64, value T) []float64 {
	r.scratch = value
	return r.rounder.AppendExact(numbers, layout.AddressOf(&r.scratch))
}

// WithExact returns a value with numbers from [Rounder.AppendExact] put in their fields, within their ranges.
// If there are too few, the last fields stay as they are.
func (r *Rounder[T]) WithExact(value T, numbers []float64) T {
	r.scratch = value
	r.rounder.SetExact(layout.AddressOf(&r.scratch), numbers)
	return r.scratch
}

// Checksum returns a number that is the same at both ends for values that a pawn's own client would be sent alike.
// A reference counts as the id that the function gives it, which is usually the server's or the client's ID method.
func (r *Rounder[T]) Checksum(value T, id func(ecs.Entity) wire.NetID) uint32 {
	r.scratch, r.id = value, id
	return r.rounder.Checksum(layout.AddressOf(&r.scratch), r.identify)
}

// JSON returns the replicated fields of a value, not rounded, in the form that clients in other languages are tested
// with. A reference is written as the id that the function gives it.
func (r *Rounder[T]) JSON(value T, id func(ecs.Entity) wire.NetID) json.RawMessage {
	r.scratch, r.id = value, id
	// Plain data always marshals.
	text, _ := json.Marshal(r.layout.Plain(layout.AddressOf(&r.scratch), r.identify))
	return text
}
