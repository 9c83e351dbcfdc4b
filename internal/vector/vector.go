// Package vector holds the few operations that the tick does with instructions that Go has no words for.
// Each has a portable form, which the build tag purego selects everywhere.
package vector

import (
	"math/bits"
	"reflect"
	"unsafe"
)

// Prefetch asks for a value's memory to be brought into the cache, and does not wait for it.
func Prefetch[T any](value *T) { prefetch(unsafe.Pointer(value), unsafe.Sizeof(*value)) }

// PrefetchSlice is Prefetch for all of a slice's elements.
func PrefetchSlice[T any](values []T) {
	if len(values) > 0 {
		prefetch(unsafe.Pointer(&values[0]), uintptr(len(values))*unsafe.Sizeof(values[0]))
	}
}

// Hint is an address that is only ever prefetched, and so keeps nothing alive. Zero is none.
type Hint uintptr

// HintOf returns the address of a value.
func HintOf[T any](value *T) Hint { return Hint(unsafe.Pointer(value)) }

// Prefetch asks for the cache line at the address.
func (h Hint) Prefetch() { prefetchLine(h) }

// Part is some neighbouring fields of a T. It is worked out once, since taking the address of a field checks the
// pointer by reading through it, and so waits for the very memory that was to be prefetched.
type Part[T any] struct{ offset, size uintptr }

// PartOf returns the fields from the first pointer that bounds gives up to, and not including, the second.
func PartOf[T any](bounds func(*T) (first, end any)) Part[T] {
	whole := new(T)
	first, end := bounds(whole)
	address := func(pointer any) uintptr { return reflect.ValueOf(pointer).Pointer() }
	return Part[T]{address(first) - address(whole), address(end) - address(first)}
}

// Prefetch is [Prefetch] for that part of a value.
func (p Part[T]) Prefetch(value *T) { prefetch(unsafe.Add(unsafe.Pointer(value), p.offset), p.size) }

// PrefetchRows asks for the start of values[indices[row]*stride], for each bit of rows.
func PrefetchRows[T any](values []T, stride int, indices []int32, rows uint64) {
	if len(values) > 0 && rows != 0 {
		_ = indices[bits.Len64(rows)-1]
		prefetchRows(unsafe.Pointer(&values[0]), uintptr(stride)*unsafe.Sizeof(values[0]), &indices[0], rows)
	}
}
