//go:build !purego

package vector

import (
	"unsafe"

	"golang.org/x/sys/cpu"
)

// GatherBits returns a word whose bit i is the set's bit indices[i]. Every index must lie within the set.
func GatherBits(set []uint64, indices *[64]int32) uint64 {
	if cpu.X86.HasAVX2 {
		return gatherBitsAVX2(&set[0], uint32(2*len(set)-1), indices)
	}
	return gatherBits(set, indices)
}

//go:noescape
func gatherBitsAVX2(set *uint64, lastHalfWord uint32, indices *[64]int32) uint64

//go:noescape
func prefetch(start unsafe.Pointer, size uintptr)

//go:noescape
func prefetchEach(base unsafe.Pointer, size uintptr, indices *int32, count int)
