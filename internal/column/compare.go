package column

import (
	"bytes"
	"encoding/binary"
	"math/bits"
)

// BlockRows is the number of rows that are compared at once: one word of a bitmap.
const BlockRows = 64

// DifferingRows returns a bit for each row that differs between two blocks of rows of the given size.
func DifferingRows(live, shadow []byte, size int) uint64 {
	if bytes.Equal(live, shadow) {
		return 0
	}
	if size%8 == 0 && size <= 64 {
		return differingByWords(live, shadow, size)
	}
	return differingByBytes(live, shadow, size)
}

func differingByWords(live, shadow []byte, size int) (rows uint64) {
	shadow = shadow[:len(live)]
	for row, at := 0, 0; at < len(live); row++ {
		var difference uint64
		for end := at + size; at < end; at += 8 {
			difference |= binary.LittleEndian.Uint64(live[at:]) ^ binary.LittleEndian.Uint64(shadow[at:])
		}
		// No branch, since which rows changed cannot be predicted.
		rows |= (difference | -difference) >> 63 << (row & 63)
	}
	return rows
}

// differingByBytes finds the first byte that differs, and goes on from the row after.
func differingByBytes(live, shadow []byte, size int) (rows uint64) {
	for at := 0; at < len(live); {
		if size >= 64 {
			if !bytes.Equal(live[at:at+size], shadow[at:at+size]) {
				rows |= 1 << (at / size)
			}
			at += size
			continue
		}
		step, difference := 1, uint64(live[at]^shadow[at])
		if at+8 <= len(live) {
			step, difference = 8, binary.LittleEndian.Uint64(live[at:])^binary.LittleEndian.Uint64(shadow[at:])
		}
		if difference == 0 {
			at += step
			continue
		}
		row := (at + bits.TrailingZeros64(difference)/8) / size
		rows |= 1 << row
		at = (row + 1) * size
	}
	return rows
}

// IsUniform reports whether all the rows of a block are the same.
func IsUniform(rows []byte, size int) bool { return bytes.Equal(rows[size:], rows[:len(rows)-size]) }
