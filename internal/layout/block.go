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

// pendingRow is a row with its places worked out, once for all its fields.
type pendingRow struct {
	component Address
	cells     *Cell
	bit       uint64
}

// Block quantises some rows of a section that has no parts, a field at a time, so that what kind a field is gets
// decided once. It returns the rows that changed, and those with a problem, which only [Quantiser.Section] describes.
func (q *Quantiser) Block(section *Section, b *Block, rows uint64, cells []Cell) (changed, troubled uint64) {
	stride, pending := len(section.formats), q.pending[:0]
	for rest := rows; rest != 0; rest &= rest - 1 {
		row := bits.TrailingZeros64(rest) % BlockRows
		pending = append(pending, pendingRow{b.First.Add(uintptr(row) * b.Size), &cells[int(b.Slots[row])*stride:][:stride][0], rest & -rest})
	}
	for i := range section.scalars {
		s, others := &section.scalars[i], rows
		var quickly uint64
		switch s.quick {
		case reflect.Float64:
			quickly, others = quantiseFloats[float64](s, pending, q.Now)
		case reflect.Float32:
			quickly, others = quantiseFloats[float32](s, pending, q.Now)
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
// changed, and those that it left because they are out of range or change a wide value's high half.
func quantiseFloats[F float32 | float64](s *scalar, rows []pendingRow, now Epoch) (changed, left uint64) {
	for i := range rows {
		row := &rows[i]
		value, cell := float64(*At[F](row.component.Add(s.offset))), cellAfter(row.cells, s.cell)
		quantised := uint64(s.steps(value) - s.lowest)
		if !(value >= s.min && value <= s.max) || s.wide && highHalf(quantised) != cellAfter(cell, 1).value {
			left |= row.bit
		} else if low := uint32(quantised) & s.mask; low != cell.value {
			cell.change(low, s.mask, now)
			changed |= row.bit
		}
	}
	return changed, left
}
