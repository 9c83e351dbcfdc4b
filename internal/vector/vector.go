// Package vector holds the few operations that the tick does with instructions that Go has no words for.
// Each has a portable form, which the build tag purego selects everywhere.
package vector

import "unsafe"

// Prefetch asks for a value's memory to be brought into the cache, and does not wait for it.
func Prefetch[T any](value *T) { prefetch(unsafe.Pointer(value), unsafe.Sizeof(*value)) }

// PrefetchSlice is Prefetch for all of a slice's elements.
func PrefetchSlice[T any](values []T) {
	if len(values) > 0 {
		prefetch(unsafe.Pointer(&values[0]), uintptr(len(values))*unsafe.Sizeof(values[0]))
	}
}

// PrefetchSpan is Prefetch for the fields of one struct from first up to, and not including, end.
func PrefetchSpan[A, B any](first *A, end *B) {
	prefetch(unsafe.Pointer(first), uintptr(unsafe.Pointer(end))-uintptr(unsafe.Pointer(first)))
}

// PrefetchEach is Prefetch for the stride elements from values[index*stride], for each of the indices.
func PrefetchEach[T any](values []T, stride int, indices []int32) {
	if len(values) > 0 && len(indices) > 0 {
		prefetchEach(unsafe.Pointer(&values[0]), uintptr(stride)*unsafe.Sizeof(values[0]), &indices[0], len(indices))
	}
}

// gatherBits is the portable form of GatherBits.
func gatherBits(set []uint64, indices *[64]int32) (word uint64) {
	for i := len(indices) - 1; i >= 0; i-- {
		index := uint32(indices[i])
		word = word<<1 | set[index/64]>>(index%64)&1
	}
	return word
}
