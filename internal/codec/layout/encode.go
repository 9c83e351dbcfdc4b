package layout

import (
	"encoding/binary"
	"math/bits"

	"github.com/cellcast/cellcast/wire"
)

// A full section is its atoms and then its parts:
//
//	atom:  its bits, or if varying a 5-bit length and the zigzag value; a high half is nonzero:1 and if so that
//	part:  a length and bytes, or a length and the elements' atoms and then their parts
//
// A delta has what changed since a baseline:
//
//	up to 16 numbers: a change for each; after one that is unchanged, changed:1 and only if so the change
//	more, or a list: (gap:uint, change) for each number that changed, then 0:uint
//	parts:          (gap:uint, part) for each that changed, then 0:uint; a list as its length and a delta
//	change:         code:3 and as many low bits of the value as that stands for, or code 7 and the whole atom;
//	                for an atom of up to 3 bits, changed:1 and the whole atom;
//	                a high half follows, whole, only the whole of its low half
//
// The low bits of a value are enough for any receiver that holds one close to it, so one delta suits every baseline
// in the window, and neither end keeps a history.
const (
	denseNumbers  = 16
	codeBits      = 3
	wholeCode     = 1<<codeBits - 1
	tinyAtomBits  = 3
	lengthBits    = 5
	maxLengthCode = 1<<lengthBits - 1
)

// widthCodes is the widths that the codes of a change stand for.
type widthCodes struct {
	widths [wholeCode + 1]uint8
	// shortest gives the code of the least width whose signed range holds a distance of that many bits.
	shortest [17]uint8
}

// A small atom has no use for the wider codes, and gets finer ones.
const smallAtomBits = 13

var smallCodes, largeCodes = newWidthCodes(3, 4, 5, 6, 7, 8), newWidthCodes(3, 5, 7, 8, 10, 13)

func newWidthCodes(widths ...uint8) (c widthCodes) {
	copy(c.widths[1:], widths)
	for length := range c.shortest {
		c.shortest[length] = 1
		for c.shortest[length] < wholeCode && int(c.widths[c.shortest[length]]) <= length {
			c.shortest[length]++
		}
	}
	return c
}

func (f format) codes() *widthCodes {
	if f.bits <= smallAtomBits {
		return &smallCodes
	}
	return &largeCodes
}

// Baseline says that a receiver has every change from before Since.
type Baseline struct {
	Now, Since Epoch
}

// Window returns the oldest baseline that low bits can serve.
func Window(now Epoch) Baseline { return Baseline{now, now - (WindowEpochs - 1)} }

// Lacks reports whether the receiver may lack a change made in the epoch.
func (b Baseline) Lacks(changed Epoch) bool { return b.Now-changed <= b.Now-b.Since }

// InWindow reports whether the baseline is recent enough for low bits.
func (b Baseline) InWindow() bool { return b.Now-b.Since < WindowEpochs }

// WriteFull writes all of a section.
func (s *Section) WriteFull(w *wire.BitWriter, v Value) { s.writeFull(w, v) }

// WriteDelta writes what changed in a section since the baseline. It is the reference delta encoder.
func (s *Section) WriteDelta(w *wire.BitWriter, v Value, b Baseline) {
	if s.isDense() {
		s.writeDense(w, v.Atoms, b)
	} else {
		s.writeSparse(w, v.Atoms, b)
	}
	s.writeChangedParts(w, v.Parts, b)
}

func (r *run) isDense() bool { return len(r.numbers) <= denseNumbers }

func (r *run) writeDense(w *wire.BitWriter, atoms []Atom, b Baseline) {
	afterUnchanged := false
	for _, n := range r.numbers {
		changed := n.lacks(atoms[n.atom:], b)
		hasFlag := afterUnchanged && n.bits > tinyAtomBits
		if hasFlag {
			w.WriteBool(changed)
		}
		if changed || !hasFlag {
			n.writeChange(w, atoms[n.atom:], b)
		}
		afterUnchanged = !changed
	}
}

// lacks reports whether a receiver may lack a change to the number that starts some atoms.
func (f format) lacks(atoms []Atom, b Baseline) bool {
	return b.Lacks(atoms[0].epoch) || f.hasHigh && b.Lacks(atoms[1].epoch)
}

// writeChange writes the number that starts some atoms.
func (f format) writeChange(w *wire.BitWriter, atoms []Atom, b Baseline) {
	code, length := f.change(&atoms[0], b)
	if f.hasHigh && b.Lacks(atoms[1].epoch) {
		code, length = f.wholeChange(atoms[0].value)
	}
	w.WriteBits(code, length)
	if f.hasHigh && code&wholeCode == wholeCode {
		w.WriteBits(f.highHalf().whole(atoms[1].value))
	}
}

// IsSmall reports whether the section is only a few numbers.
func (s *Section) IsSmall() bool { return s.isDense() && len(s.parts) == 0 }

func (f format) whole(value uint32) (code uint64, length int) {
	if !f.varying {
		return uint64(value), int(f.bits)
	}
	width := min(bits.Len32(zigzag(value)), maxLengthCode)
	code, length = uint64(zigzag(value))<<lengthBits|uint64(width), lengthBits+varyingBits(width)
	switch {
	case !f.isHigh:
		return code, length
	case value == 0:
		return 0, 1
	default:
		return code<<1 | 1, length + 1
	}
}

// varyingBits returns how many bits follow a varying atom's length: the greatest code stands for 32.
func varyingBits(lengthCode int) int { return lengthCode + lengthCode/maxLengthCode }

// zigzag numbers the signed values 0, -1, 1, -2 and so on as 0, 1, 2, 3, and unzigzag is its reverse.
func zigzag(value uint32) uint32  { return value<<1 ^ uint32(int32(value)>>31) }
func unzigzag(code uint32) uint32 { return code>>1 ^ -(code & 1) }

func (f format) change(c *Atom, b Baseline) (code uint64, length int) {
	changed := b.Lacks(c.epoch)
	if f.bits <= tinyAtomBits {
		if !changed {
			return 0, 1
		}
		return uint64(c.value)<<1 | 1, 1 + int(f.bits)
	}
	if !changed {
		return 0, codeBits
	}
	// The distance is zero only if the epochs have wrapped since the change.
	which := f.codes().shortest[bits.Len16(uint16(c.windowDistance(b.Now)))]
	if width := f.codes().widths[which]; b.InWindow() && which < wholeCode && width < f.bits {
		length = codeBits + int(width)
		return (uint64(c.value)<<codeBits | uint64(which)) & (1<<length - 1), length
	}
	return f.wholeChange(c.value)
}

func (f format) wholeChange(value uint32) (code uint64, length int) {
	code, length = f.whole(value)
	return code<<codeBits | wholeCode, length + codeBits
}

// writeFull writes one or more values of the run, which lie one after another.
func (r *run) writeFull(w *wire.BitWriter, v Value) {
	for atoms := v.Atoms; len(atoms) > 0; atoms = atoms[len(r.formats):] {
		for i, f := range r.formats {
			w.WriteBits(f.whole(atoms[i].value))
		}
	}
	for i := range v.Parts {
		spec, p := &r.parts[i%len(r.parts)], &v.Parts[i]
		if spec.isPacked() {
			spec.list.writePacked(w, p)
			continue
		}
		writeLengthAndText(w, p)
		if list := spec.list; list != nil {
			list.element.writeFull(w, Value{p.atoms, p.parts})
		}
	}
}

// writeLengthAndText serves both kinds of part, since a list has no text and a text no elements.
func writeLengthAndText(w *wire.BitWriter, p *Part) {
	w.WriteUint(uint64(p.length + len(p.text)))
	text := p.text
	for ; len(text) >= 8; text = text[8:] {
		w.WriteBits(binary.LittleEndian.Uint64([]byte(text[:8])), 64)
	}
	for i := range len(text) {
		w.WriteBits(uint64(text[i]), 8)
	}
}

func (r *run) writeSparse(w *wire.BitWriter, atoms []Atom, b Baseline) {
	previous := -1
	for first := 0; len(atoms) > 0; first, atoms = first+len(r.numbers), atoms[len(r.formats):] {
		for i := r.nextLacking(atoms, 0, b); i < len(r.numbers); i = r.nextLacking(atoms, i+1, b) {
			n := r.numbers[i]
			w.WriteUint(uint64(first + i - previous))
			n.writeChange(w, atoms[n.atom:], b)
			previous = first + i
		}
	}
	w.WriteUint(0)
}

// nextLacking returns the first number, from the given one on, with a change that a receiver may lack, or else their count.
func (r *run) nextLacking(atoms []Atom, from int, b Baseline) int {
	if len(r.numbers) == len(r.formats) {
		// Each number is one atom, so only the atoms need be read.
		atoms = atoms[:len(r.numbers)]
		for from < len(atoms) && !b.Lacks(atoms[from].epoch) {
			from++
		}
		return from
	}
	for from < len(r.numbers) && !r.numbers[from].lacks(atoms[r.numbers[from].atom:], b) {
		from++
	}
	return from
}

func (r *run) writeChangedParts(w *wire.BitWriter, parts []Part, b Baseline) {
	if len(r.parts) == 0 {
		return
	}
	previous := -1
	for i := range parts {
		p := &parts[i]
		if !b.Lacks(p.epoch) {
			continue
		}
		w.WriteUint(uint64(i - previous))
		previous = i
		spec := &r.parts[i%len(r.parts)]
		if spec.isPacked() {
			spec.list.writePackedDelta(w, p, b)
			continue
		}
		writeLengthAndText(w, p)
		if list := spec.list; list != nil {
			list.element.writeSparse(w, p.atoms, b)
			list.element.writeChangedParts(w, p.parts, b)
		}
	}
	w.WriteUint(0)
}
