//go:build !amd64 || purego

package vector

import "unsafe"

// GatherBits returns a word whose bit i is the set's bit indices[i]. Every index must lie within the set.
func GatherBits(set []uint64, indices *[64]int32) uint64 { return gatherBits(set, indices) }

func prefetch(unsafe.Pointer, uintptr) {}

func prefetchEach(unsafe.Pointer, uintptr, *int32, int) {}
