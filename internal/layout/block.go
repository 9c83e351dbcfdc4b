package layout

import (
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
		switch s.quick {
		case reflect.Float64:
			others = quantiseFloats[float64](s, b.First.Add(s.offset), b.Size, rows, &q.values)
		case reflect.Float32:
			others = quantiseFloats[float32](s, b.First.Add(s.offset), b.Size, rows, &q.values)
		}
		good := rows
		for ; others != 0; others &= others - 1 {
			row := bits.TrailingZeros64(others) % BlockRows
			value, usable := q.scalar(s, b.First.Add(uintptr(row)*b.Size+s.offset))
			if q.values[row] = value; !usable {
				good &^= 1 << row
			}
			if q.Problem != 0 {
				troubled, q.Problem = troubled|1<<row, 0
			}
		}
		changed |= storeCells(cells[s.cell:], stride, b.Slots, good, &q.values, s.mask, q.Now)
		if s.wide {
			for rest := good; rest != 0; rest &= rest - 1 {
				value := &q.values[bits.TrailingZeros64(rest)%BlockRows]
				*value = uint64(highHalf(*value))
			}
			changed |= storeCells(cells[s.cell+1:], stride, b.Slots, good, &q.values, s.mask, q.Now)
		}
	}
	return changed, troubled
}

// The loops below are kept small, so that all that they use stays in registers.

// quantiseFloats handles the commonest field: a float that has a step or is an angle. It returns the rows that it
// left because they are out of range.
func quantiseFloats[F float32 | float64](s *scalar, first Address, size uintptr, rows uint64, values *[BlockRows]uint64) (left uint64) {
	for ; rows != 0; rows &= rows - 1 {
		row := bits.TrailingZeros64(rows) % BlockRows
		value := float64(*At[F](first.Add(uintptr(row) * size)))
		if values[row] = uint64(s.steps(value) - s.lowest); !(value >= s.min && value <= s.max) {
			left |= rows & -rows
		}
	}
	return left
}

// storeCells returns the rows that it changed. It finds those without a branch, since they cannot be predicted.
func storeCells(cells []Cell, stride int, slots *[BlockRows]int32, rows uint64, values *[BlockRows]uint64, mask uint32, now Epoch) (changed uint64) {
	for ; rows != 0; rows &= rows - 1 {
		row := bits.TrailingZeros64(rows) % BlockRows
		difference := uint64(uint32(values[row])&mask ^ cells[int(slots[row])*stride].value)
		changed |= rows & -rows & uint64(-int64(difference)>>63)
	}
	for rows = changed; rows != 0; rows &= rows - 1 {
		row := bits.TrailingZeros64(rows) % BlockRows
		cells[int(slots[row])*stride].change(uint32(values[row])&mask, mask, now)
	}
	return changed
}
