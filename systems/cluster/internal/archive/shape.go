// Package archive stores Go values exactly, in a form that outlives changes to their types.
//
// A value is a tag byte and what the tag calls for. Lengths and counts are uvarints.
//
//	0 zero      any type's zero value     7 list       count, values
//	1 true                                8 struct     count, then a name (length, bytes) and a value each
//	2 signed    varint                    9 map        count, then a key and a value each
//	3 unsigned  uvarint                  10 reference  uvarint
//	4 float32   4 bytes, low first       11 time       length, bytes of time.Time.MarshalBinary
//	5 float64   8 bytes, low first       12 custom     length, bytes of rep.Custom.EncodeNet
//	6 bytes     length, bytes
//
// A struct leaves out its zero fields, and an array its trailing zeros. A reader skips the fields that it lacks.
package archive

import (
	"fmt"
	"io"
	"reflect"
	"time"

	"github.com/mlange-42/arche/ecs"

	"github.com/cellcast/cellcast/ecs/rep"
)

// The tags are stored: never renumber one.
const (
	tagZero byte = iota
	tagTrue
	tagSigned
	tagUnsigned
	tagFloat32
	tagFloat64
	tagBytes
	tagList
	tagStruct
	tagMap
	tagReference
	tagTime
	tagCustom
)

const (
	maxDepth = 64
	// maxMemory bounds what the slices and maps of one value take, in bytes, since one stored byte can stand for a
	// large zero struct.
	maxMemory = 16 << 20
)

// Shape is how one Go type is stored. It is immutable.
type Shape struct {
	typ       reflect.Type
	tag       byte
	key, elem *Shape
	fields    []field
}

type field struct {
	name  string
	index int
	shape *Shape
}

// Compile returns a type's shape, or an error that names the field which cannot be stored and the fix.
func Compile(t reflect.Type) (*Shape, error) { return compiler{}.compile(t) }

// Of is [Compile] for a type that is known to be good.
func Of[T any]() *Shape {
	shape, err := Compile(reflect.TypeFor[T]())
	if err != nil {
		panic("cellcast: " + err.Error())
	}
	return shape
}

// Type returns the type that the shape is of.
func (s *Shape) Type() reflect.Type { return s.typ }

// compiler holds the shapes that are being built, so that a type may contain itself.
type compiler map[reflect.Type]*Shape

func (c compiler) compile(t reflect.Type) (*Shape, error) {
	if shape := c[t]; shape != nil {
		return shape, nil
	}
	shape := &Shape{typ: t}
	c[t] = shape
	defer delete(c, t)
	err := c.fill(shape)
	if err != nil && reflect.PointerTo(t).Implements(reflect.TypeFor[rep.Custom]()) {
		*shape, err = Shape{typ: t, tag: tagCustom}, nil
	}
	return shape, err
}

func (c compiler) fill(s *Shape) (err error) {
	switch t, kind := s.typ, s.typ.Kind(); {
	case t == reflect.TypeFor[ecs.Entity]():
		s.tag = tagReference
	case t == reflect.TypeFor[time.Time]():
		s.tag = tagTime
	case kind == reflect.Bool:
		s.tag = tagTrue
	case kind >= reflect.Int && kind <= reflect.Int64:
		s.tag = tagSigned
	case kind >= reflect.Uint && kind <= reflect.Uint64:
		s.tag = tagUnsigned
	case kind == reflect.Float32:
		s.tag = tagFloat32
	case kind == reflect.Float64:
		s.tag = tagFloat64
	case kind == reflect.String:
		s.tag = tagBytes
	case kind == reflect.Array || kind == reflect.Slice:
		if s.tag = tagList; t.Elem().Kind() == reflect.Uint8 {
			s.tag = tagBytes
		}
		s.elem, err = c.compile(t.Elem())
	case kind == reflect.Map:
		s.tag = tagMap
		if s.key, err = c.compile(t.Key()); err == nil {
			s.elem, err = c.compile(t.Elem())
		}
	case kind == reflect.Struct:
		s.tag = tagStruct
		err = c.fillFields(s)
	default:
		err = fmt.Errorf("%v cannot be stored; hold it by value, or tag the field `cluster:\"-\"`", t)
	}
	return err
}

func (c compiler) fillFields(s *Shape) error {
	for index := range s.typ.NumField() {
		declared := s.typ.Field(index)
		name := declared.Tag.Get("cluster")
		if name == "-" || declared.Name == "_" {
			continue
		}
		shape, err := c.compile(declared.Type)
		if err != nil && name == "" && declared.Tag.Get("net") == "-" {
			// A handle to something of this process, which the game has already said is not part of the state.
			continue
		}
		if err != nil {
			return fmt.Errorf("field %s: %w", declared.Name, err)
		}
		if name == "" {
			name = declared.Name
		}
		if s.field([]byte(name)) != nil {
			return fmt.Errorf("two fields are stored as %q; change the `cluster` tag of one", name)
		}
		s.fields = append(s.fields, field{name, index, shape})
	}
	return nil
}

func (s *Shape) field(name []byte) *field {
	for i := range s.fields {
		if s.fields[i].name == string(name) {
			return &s.fields[i]
		}
	}
	return nil
}

// Describe writes a text that is the same for two shapes only if each can read all that the other writes.
func (s *Shape) Describe(w io.Writer) { s.describe(w, map[*Shape]bool{}) }

func (s *Shape) describe(w io.Writer, open map[*Shape]bool) {
	if s == nil || open[s] {
		return
	}
	open[s] = true
	defer delete(open, s)
	_, _ = fmt.Fprint(w, "(", s.tag, s.typ.Kind())
	if s.typ.Kind() == reflect.Array {
		_, _ = fmt.Fprint(w, s.typ.Len())
	}
	s.key.describe(w, open)
	s.elem.describe(w, open)
	for _, f := range s.fields {
		_, _ = io.WriteString(w, f.name)
		f.shape.describe(w, open)
	}
	_, _ = io.WriteString(w, ")")
}

// pointerTo returns the address of an addressable value as a *T.
func pointerTo[T any](v reflect.Value) *T { return (*T)(v.Addr().UnsafePointer()) }

// fieldOf returns a field of an addressable struct, which can be read and set even if it is not exported.
func fieldOf(v reflect.Value, index int) reflect.Value {
	f := v.Field(index)
	if f.CanSet() {
		return f
	}
	return reflect.NewAt(f.Type(), f.Addr().UnsafePointer()).Elem()
}

// memoryOf returns what count elements of a slice or a map take.
func (s *Shape) memoryOf(count int) int {
	size := s.elem.typ.Size()
	if s.key != nil {
		size += s.key.typ.Size()
	}
	return count * int(size)
}
