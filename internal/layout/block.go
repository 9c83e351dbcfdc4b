package layout

import (
	"math"
	"math/bits"
	"reflect"
)

// BlockRows is the most rows in a [Block]: one bit of a word for each.
const BlockRows = 64

// Block is neighbouring rows of a component's column.
type Block struct {
	First Address
	Size  uintptr
	// Slots says which value among a section's cells each row has.
	Slots *[BlockRows]int32
}

// Block quantises some rows of a section that has no parts, a field at a time, so that what kind a field is gets
// decided once. It returns the rows that changed, and those with a problem, which only [Quantiser.Section] describes.
func (q *Quantiser) Block(section *Section, b *Block, rows uint64, cells []Cell) (changed, troubled uint64) {
	stride := len(section.formats)
	for i := range section.scalars {
		s, others := &section.scalars[i], rows
		var quickly uint64
		switch s.quick {
		case reflect.Float64:
			quickly, others = quantiseFloats[float64](s, b, rows, cells[s.cell:], stride, q.Now)
		case reflect.Float32:
			quickly, others = quantiseFloats[float32](s, b, rows, cells[s.cell:], stride, q.Now)
		}
		for changed |= quickly; others != 0; others &= others - 1 {
			row := bits.TrailingZeros64(others) % BlockRows
			quantised, good := q.scalar(s, b.First.Add(uintptr(row)*b.Size+s.offset))
			if good && s.store(cells[int(b.Slots[row])*stride+int(s.cell):], quantised, q.Now) {
				changed |= 1 << row
			}
			if q.Problem != 0 {
				troubled, q.Problem = troubled|1<<row, 0
			}
		}
	}
	return changed, troubled
}

// quantiseFloats handles the commonest field: a float that has a step or is an angle. It returns the rows that
// changed, and those that it left because they are out of range.
func quantiseFloats[F float32 | float64](s *scalar, b *Block, rows uint64, cells []Cell, stride int, now Epoch) (changed, left uint64) {
	first := b.First.Add(s.offset)
	for ; rows != 0; rows &= rows - 1 {
		row, bit := bits.TrailingZeros64(rows)%BlockRows, rows&-rows
		value := float64(*At[F](first.Add(uintptr(row) * b.Size)))
		if !(value >= s.min && value <= s.max) {
			left |= bit
			continue
		}
		quantised, at := uint64(s.steps(value)-s.lowest), int(b.Slots[row])*stride
		cell, low := &cells[at], uint32(quantised)&s.mask
		// Whether it changed cannot be predicted, so both outcomes are worked out and one is picked.
		travel, epoch, differs := cell.travelTo(low, s.mask, now), now, bit
		if oldTravel, oldEpoch := cell.travel, cell.epoch; low == cell.value {
			travel, epoch, differs = oldTravel, oldEpoch, 0
		}
		cell.travel, cell.epoch, cell.value = travel, epoch, low
		if changed |= differs; s.wide && cells[at+1].set(highHalf(quantised), math.MaxUint32, now) {
			changed |= bit
		}
	}
	return changed, left
}
