//go:build !amd64 || purego

package vector

import (
	"bytes"
	"unsafe"
)

// GatherBits returns a word whose bit i is the set's bit indices[i]. Every index must lie within the set.
func GatherBits(set []uint64, indices *[64]int32) uint64 {
	var word uint64
	for i := len(indices) - 1; i >= 0; i-- {
		index := uint32(indices[i])
		word = word<<1 | set[index/64]>>(index%64)&1
	}
	return word
}

func prefetch(unsafe.Pointer, uintptr) {}

func prefetchLine(Hint) {}

func prefetchRows(unsafe.Pointer, uintptr, *int32, uint64) {}

// DifferingRows returns a bit for each of 1 to 64 rows, of at least 16 bytes each, that differs from its shadow.
func DifferingRows(live, shadow []byte, size int) (rows uint64) {
	for row := range len(live) / size {
		if !bytes.Equal(live[row*size:][:size], shadow[row*size:][:size]) {
			rows |= 1 << row
		}
	}
	return rows
}
