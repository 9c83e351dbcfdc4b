package rep

import (
	"reflect"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/internal/codec/layout"
	"github.com/cellcast/cellcast/wire"
)

// Codec turns values of T into the bytes that a call's arguments have, and back. A reference becomes an id, so the bytes
// mean the same on every server that shares ids. It is not safe for concurrent use.
type Codec[T any] struct {
	codec   *layout.Codec
	scratch T
}

// NewCodec returns a codec that maps references with two functions, usually a server's ID and Entity methods.
// It panics if T could not be a call's arguments.
func NewCodec[T any](id func(ecs.Entity) wire.NetID, entity func(wire.NetID) ecs.Entity) *Codec[T] {
	t := reflect.TypeFor[T]()
	l, err := compileShared(t, layout.Options{Transient: true})
	must(err, "codec", t.String())
	identify := func(reference layout.Address) wire.NetID { return id(*layout.At[ecs.Entity](reference)) }
	resolve := func(id wire.NetID, reference layout.Address) { *layout.At[ecs.Entity](reference) = entity(id) }
	return &Codec[T]{codec: layout.NewCodec(l, identify, resolve)}
}

// Encode returns a value's bytes, which are valid until the codec is next used, or says how the value breaks its tags.
func (c *Codec[T]) Encode(value T) ([]byte, error) {
	return layout.EncodeFrom(c.codec, value, &c.scratch)
}

// Decode reads what Encode wrote, and reports whether it was well formed.
func (c *Codec[T]) Decode(data []byte) (value T, valid bool) {
	return layout.DecodeInto(c.codec, data, &c.scratch)
}
