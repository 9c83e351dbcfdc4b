package archive

import (
	"encoding/binary"
	"reflect"
	"unsafe"

	"github.com/cellcast/cellcast/internal/codec/layout"
)

// AppendImage appends a copy of the memory of the value that a pointer points to, with that of its strings and slices.
// Two values with equal images are stored as the same bytes, and an image is made many times faster than those. It is
// of use in this process only.
func (w *Encoder) AppendImage(out []byte, s *Shape, pointer reflect.Value) ([]byte, error) {
	if s.isFlat {
		return append(out, memoryAt(pointer.UnsafePointer(), s.typ.Size())...), nil
	}
	w.begin(out)
	w.isDigesting = true
	w.image(s, pointer.UnsafePointer(), 0)
	return w.end()
}

func memoryAt(at unsafe.Pointer, size uintptr) []byte { return unsafe.Slice((*byte)(at), size) }

// Address is the place of a value.
type Address = layout.Address

// SliceAt returns the values of type T that start at an address.
func SliceAt[T any](first Address, count int) []T {
	return unsafe.Slice(layout.At[T](first), count)
}

// detach gives a copied value slices of its own, and sets aside what its maps and custom encodings hold.
func (c *Cloner) detach(s *Shape, at unsafe.Pointer) {
	switch kind := s.typ.Kind(); {
	case !s.isDeep:
	case s.tag == tagCustom:
		c.encodeCustom(s, layout.AddressAt(at))
	case kind == reflect.Map:
		c.copyEntries(s, layout.AddressAt(at))
	case kind == reflect.Struct:
		for i := range s.fields {
			c.detach(s.fields[i].shape, unsafe.Add(at, s.fields[i].offset))
		}
	case kind == reflect.Array:
		c.detachAll(s.elem, layout.AddressAt(at), s.typ.Len())
	case (*sliceHeader)(at).data != nil:
		slice := (*sliceHeader)(at)
		slice.data, slice.capacity = c.clone(s.elem, slice.data, slice.length), slice.length
	}
}

func (c *Cloner) detachAll(s *Shape, first Address, count int) {
	for i := 0; s.isDeep && i < count; i++ {
		c.detach(s, unsafe.Pointer(layout.At[byte](first.Add(uintptr(i)*s.typ.Size()))))
	}
}

// addressOf returns the place of an addressable value.
func addressOf(v reflect.Value) Address { return layout.AddressAt(unsafe.Pointer(v.UnsafeAddr())) }

// Clone returns the address of a deep copy of some values of a copyable shape. It is valid until the next Reset, and only
// for an encoder that has the cloner as its [Encoder.Copies]. It runs the values' custom encodings.
func (c *Cloner) Clone(s *Shape, first Address, count int) Address {
	return layout.AddressAt(c.clone(s, unsafe.Pointer(layout.At[byte](first)), count))
}

// Row returns one of the values that start at an address.
func (s *Shape) Row(first Address, row int) reflect.Value {
	return first.Add(uintptr(row) * s.typ.Size()).Value(s.typ)
}

func (c *Cloner) clone(s *Shape, first unsafe.Pointer, count int) unsafe.Pointer {
	if s.isFlat {
		size := uintptr(count) * s.typ.Size()
		// One word more keeps the address of an empty copy inside its block.
		start := c.takeWords(int(size/8) + 1).Addr().UnsafePointer()
		copy(memoryAt(start, size), memoryAt(first, size))
		return start
	}
	block, start := c.takeTyped(s, count)
	rows := block.Slice(start, start+count)
	reflect.Copy(rows, reflect.SliceAt(s.typ, first, count))
	c.detachAll(s, layout.AddressAt(rows.UnsafePointer()), count)
	return rows.UnsafePointer()
}

// sliceHeader is the layout of any slice.
type sliceHeader struct {
	data             unsafe.Pointer
	length, capacity int
}

func (w *Encoder) image(s *Shape, at unsafe.Pointer, depth int) {
	if s.isFlat {
		w.out = append(w.out, memoryAt(at, s.typ.Size())...)
		return
	}
	if !w.mayGoOn(depth) {
		return
	}
	switch kind := s.typ.Kind(); {
	case s.tag == tagStruct:
		for i := range s.fields {
			w.image(s.fields[i].shape, unsafe.Add(at, s.fields[i].offset), depth+1)
		}
	case s.tag != tagList && s.tag != tagBytes:
		// A map's memory does not show what it holds, nor does that of a time or of a custom value.
		w.value(s, reflect.NewAt(s.typ, at).Elem(), nil, depth)
	case kind == reflect.String:
		w.out = AppendBytes(w.out, *(*string)(at))
	case kind == reflect.Array:
		w.elementImages(s.elem, at, s.typ.Len(), depth)
	case (*sliceHeader)(at).data == nil:
		w.out = append(w.out, 0)
	default:
		slice := (*sliceHeader)(at)
		w.out = binary.AppendUvarint(w.out, uint64(slice.length)+1)
		w.elementImages(s.elem, slice.data, slice.length, depth)
	}
}

func (w *Encoder) elementImages(elem *Shape, first unsafe.Pointer, count, depth int) {
	size := elem.typ.Size()
	if elem.isFlat {
		w.out = append(w.out, memoryAt(first, uintptr(count)*size)...)
		return
	}
	for i := 0; i < count && w.err == nil; i++ {
		w.image(elem, unsafe.Add(first, uintptr(i)*size), depth+1)
	}
}
