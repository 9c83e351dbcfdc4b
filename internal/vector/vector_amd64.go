//go:build !purego

package vector

import "unsafe"

// GatherBits returns a word whose bit i is the set's bit indices[i]. Every index must lie within the set.
func GatherBits(set []uint64, indices *[64]int32) uint64 { return gatherBits(&set[0], indices) }

//go:noescape
func gatherBits(set *uint64, indices *[64]int32) uint64

//go:noescape
func prefetch(start unsafe.Pointer, size uintptr)

//go:noescape
func prefetchRows(base unsafe.Pointer, size uintptr, indices *int32, rows uint64)
