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
// A struct leaves out its zero fields, and an array its trailing zeros. What a reader's type has no room for can be
// kept as an [Unknown], and written again with the value.
package archive

import (
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"
	"sync"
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

const maxDepth = 64

// maxMemory returns how many bytes the slices and maps of a value may take, given its stored size. There is a bound
// because one stored byte can stand for a large zero struct.
func maxMemory(stored int) int64 { return 64<<20 + 8*int64(stored) }

// Shape is how one Go type is stored.
type Shape struct {
	typ       reflect.Type
	tag       byte
	key, elem *Shape
	fields    []field
	// view, if it is set, is a type with the same memory layout that the value is stored as.
	view reflect.Type

	// isFlat is whether all that is stored of a value lies in its own memory.
	isFlat bool
	// isCopyable is whether a [Cloner] can copy it, which it cannot if it contains itself. isDeep is whether that takes more
	// than copying its own memory: it has a slice, a map or a custom encoding.
	isCopyable, isDeep bool

	// identity leads, as positions in fields, to the field that tells a struct from the others in a list. That is the
	// field tagged as its key if isKeyed is set, and otherwise the first that holds a single value.
	identity []int
	isKeyed  bool
	// isCounted marks an array that is a list, with its length in another field, and isText one that holds text.
	isCounted, isText bool

	// droppedFields and dropsTail say what a reader does not keep of a struct and of an array.
	droppedFields []string
	dropsTail     bool

	// merging guards the unknown data of the type's values, which a save uses while the tick goes on.
	merging sync.Mutex
}

type field struct {
	name   string
	index  int
	offset uintptr
	shape  *Shape
}

// Type returns the type that the shape is of.
func (s *Shape) Type() reflect.Type { return s.typ }

// position returns where in fields the one with a stored name is, or -1.
func (s *Shape) position(name []byte) int {
	return slices.IndexFunc(s.fields, func(f field) bool { return f.name == string(name) })
}

// Drop has [Shape.ReadKeeping] discard a field that the type lacks or, if the path names an array, the elements beyond
// its length. The path is stored names joined by dots, and passes through lists and maps. Call it before any read.
func (s *Shape) Drop(path string) error {
	for range maxDepth {
		if s.elem != nil {
			s = s.elem
		}
	}
	if s.tag != tagStruct {
		return fmt.Errorf("%v has no fields", s.typ)
	}
	name, rest, isNested := strings.Cut(path, ".")
	at := s.position([]byte(name))
	switch {
	case at < 0 && isNested:
		return fmt.Errorf("%v has no field stored as %q", s.typ, name)
	case at < 0:
		s.droppedFields = append(s.droppedFields, name)
	case isNested:
		return s.fields[at].shape.Drop(rest)
	case s.fields[at].shape.typ.Kind() == reflect.Array:
		s.fields[at].shape.dropsTail = true
	default:
		return fmt.Errorf("%v still stores %q; remove the field, or tag it `cluster:\"-\"`", s.typ, name)
	}
	return nil
}

// Describe writes a text that is the same for two shapes only if each has room for all that the other writes.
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

// memoryOf returns what count elements of a slice or a map take.
func (s *Shape) memoryOf(count int) int64 {
	size := int64(s.elem.typ.Size())
	if s.key != nil {
		size += int64(s.key.typ.Size())
	}
	return int64(count) * size
}

// viewOf returns an addressable value as the type that it is stored as.
func (s *Shape) viewOf(v reflect.Value) reflect.Value {
	if s.view == nil {
		return v
	}
	return reflect.NewAt(s.view, v.Addr().UnsafePointer()).Elem()
}

// pointerTo returns the address of an addressable value as a *T.
func pointerTo[T any](v reflect.Value) *T { return (*T)(v.Addr().UnsafePointer()) }

// exported returns an addressable value in a form that can be copied and set, even if it is of an unexported field.
func exported(v reflect.Value) reflect.Value {
	if v.CanSet() {
		return v
	}
	return reflect.NewAt(v.Type(), v.Addr().UnsafePointer()).Elem()
}
