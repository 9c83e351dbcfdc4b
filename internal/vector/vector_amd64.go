//go:build !purego

package vector

import "unsafe"

// GatherBits returns a word whose bit i is the set's bit indices[i]. Every index must lie within the set.
func GatherBits(set []uint64, indices *[64]int32) uint64 { return gatherBits(&set[0], indices) }

//go:noescape
func gatherBits(set *uint64, indices *[64]int32) uint64

//go:noescape
func prefetch(start unsafe.Pointer, size uintptr)

func prefetchLine(at Hint)

//go:noescape
func prefetchRows(base unsafe.Pointer, size uintptr, indices *int32, rows uint64)

// DifferingRows returns a bit for each of 1 to 64 rows, of at least 16 bytes each, that differs from its shadow.
func DifferingRows(live, shadow []byte, size int) uint64 {
	_, _ = live[15], shadow[len(live)-1]
	return differingRows(&live[0], &shadow[0], size, len(live)/size)
}

//go:noescape
func differingRows(live, shadow *byte, size, rows int) uint64
