package layout

import (
	"encoding/binary"

	"github.com/cellcast/cellcast/internal/bitset"
	"github.com/cellcast/cellcast/wire"
)

// Mark says what an update did to a top-level field.
type Mark uint8

const (
	// Received is set if any of the field came.
	Received Mark = 1 << iota
	// Changed is set if it differs from what came before.
	Changed
)

// Decoder reads what the encoders wrote. Malformed data fails the reader.
type Decoder struct {
	// Ticks must be set for each record of an actor that may be sent predicted ones.
	Ticks Ticks

	reader *wire.BitReader
	// allowance is how many more atoms and parts the lists may gain.
	allowance int
	marks     []Mark
	text      []byte
}

// Start begins reading a message or a packet.
func (d *Decoder) Start(r *wire.BitReader) {
	// A new atom or part takes a bit at least, so nothing is allocated that the data could not fill.
	d.reader, d.allowance = r, r.Remaining()
}

// ReadFull reads all of a section. Marks has an entry for each top-level field, in which it notes what came.
func (d *Decoder) ReadFull(s *Section, v Value, marks []Mark) {
	d.marks = marks
	d.readFull(&s.run, v)
}

// ReadDeltas reads, for each of a set of a value's sections, whether it changed and then how. It reports whether any did.
func (d *Decoder) ReadDeltas(l *Layout, sections uint64, v *Value, marks []Mark) (changed bool) {
	d.marks = marks
	for ; sections != 0; sections = bitset.Rest(sections) {
		if !d.reader.ReadBool() {
			continue
		}
		s := &l.Sections[bitset.First(sections)]
		if atoms := v.Atoms[s.FirstAtom:][:len(s.formats)]; s.isDense() {
			d.readDense(&s.run, atoms)
		} else {
			d.readSparse(&s.run, atoms)
		}
		changed = true
		if len(s.parts) > 0 {
			d.readChangedParts(&s.run, s.Of(*v).Parts)
		}
	}
	return changed
}

func (d *Decoder) mark(field uint16, changed bool) {
	d.marks[field] |= Received
	if changed {
		d.marks[field] |= Changed
	}
}

func (d *Decoder) store(f format, c *Atom, value uint32) {
	d.mark(f.field, value != c.value)
	c.receive(value, d.Ticks.Now)
}

func (d *Decoder) readWhole(f format) uint32 {
	if !f.varying {
		return uint32(d.reader.ReadBits(int(f.bits)))
	}
	if f.isHigh && !d.reader.ReadBool() {
		return 0
	}
	width := varyingBits(int(d.reader.ReadBits(lengthBits)))
	return unzigzag(uint32(d.reader.ReadBits(width)))
}

// readChange reads the number that starts some atoms, and reports whether it came.
func (d *Decoder) readChange(f format, atoms []Atom) bool {
	if f.bits <= tinyAtomBits {
		came := d.reader.ReadBool()
		if came {
			d.store(f, &atoms[0], d.readWhole(f))
		}
		return came
	}
	switch code := d.reader.ReadBits(codeBits); code {
	case 0:
		return false
	case wholeCode:
		d.store(f, &atoms[0], d.readWhole(f))
		if f.hasHigh {
			d.store(f, &atoms[1], d.readWhole(f.highHalf()))
		}
	default:
		width := f.codes().widths[code]
		d.store(f, &atoms[0], f.nearest(atoms[0].value, d.reader.ReadBits(int(width)), width))
	}
	return true
}

func (d *Decoder) readDense(r *run, atoms []Atom) {
	count, afterUnchanged := d.readLowBits(r.numbers, atoms)
	for _, n := range r.numbers[count:] {
		came := !afterUnchanged || n.bits <= tinyAtomBits || d.reader.ReadBool()
		afterUnchanged = !came || !d.readChange(n.format, atoms[n.atom:])
	}
}

// nearest returns the value closest to an old one that has the given low bits, or the old one if there are none.
func (f format) nearest(old uint32, low uint64, width uint8) uint32 {
	unused := (32 - width) & 63
	return (old + uint32(int64(int32((low-uint64(old))<<unused))>>unused)) & f.mask()
}

// readLowBits is readDense for the first numbers, as long as they come as low bits within one word. No branch depends
// on whether one changed. It returns how many it read, and whether the last of those was unchanged.
func (d *Decoder) readLowBits(numbers []number, atoms []Atom) (count int, afterUnchanged bool) {
	const wordBits = 56
	ahead, used, available := *d.reader, uint64(0), uint64(min(wordBits, d.reader.Remaining()))
	word := ahead.ReadBits(int(available))
	// flagBits is 1 after an unchanged number, and otherwise 0.
	var flagBits uint64
	for ; count < len(numbers); count++ {
		n := &numbers[count]
		hasCode := (word | ^flagBits) & 1
		code, head := word>>(flagBits&1)&(wholeCode*hasCode), flagBits+codeBits*hasCode
		if code == wholeCode || n.bits <= tinyAtomBits {
			break
		}
		width, atom := n.codes().widths[code], &atoms[n.atom]
		if used+head+uint64(width) > available {
			break
		}
		value := n.nearest(atom.value, word>>(head&63), width)
		d.marks[n.field] |= markIf(code != 0, Received) | markIf(value != atom.value, Changed)
		atom.receive(value, d.Ticks.Now)
		word >>= (head + uint64(width)) & 63
		used += head + uint64(width)
		flagBits = (code - 1) >> 63
	}
	d.reader.ReadBits(int(used))
	return count, flagBits != 0
}

func markIf(condition bool, mark Mark) Mark {
	if condition {
		return mark
	}
	return 0
}

func (d *Decoder) readFull(r *run, v Value) {
	for atoms := v.Atoms; len(atoms) > 0; atoms = atoms[len(r.formats):] {
		for i, f := range r.formats {
			d.store(f, &atoms[i], d.readWhole(f))
		}
	}
	for i := range v.Parts {
		spec, p := &r.parts[i%len(r.parts)], &v.Parts[i]
		if spec.isPacked() {
			d.readPacked(spec, p)
			continue
		}
		d.readLengthAndText(spec, p)
		if spec.list != nil {
			d.readFull(&spec.list.element, Value{p.atoms, p.parts})
		}
	}
}

func (d *Decoder) readLengthAndText(spec *partSpec, p *Part) {
	r := d.reader
	if list := spec.list; list != nil {
		length := int(r.ReadUint(uint64(spec.limit)))
		added, each := max(0, length-p.length), len(list.element.formats)+len(list.element.parts)
		if added > d.allowance/each {
			r.Fail()
			return
		}
		d.allowance -= added * each
		d.mark(spec.field, length != p.length)
		list.resize(p, length, 0)
		return
	}
	d.text = d.text[:0]
	length := r.ReadUint(uint64(min(spec.limit, r.Remaining()/8)))
	for range length / 8 {
		d.text = binary.LittleEndian.AppendUint64(d.text, r.ReadBits(64))
	}
	for range length % 8 {
		d.text = append(d.text, byte(r.ReadBits(8)))
	}
	d.mark(spec.field, p.setText(d.text))
}

// nextIndex reads a gap, and returns the index that it leads to, or -1 at the end.
func (d *Decoder) nextIndex(previous, count int) int {
	gap := int(d.reader.ReadUint(uint64(count - 1 - previous)))
	if gap == 0 {
		return -1
	}
	return previous + gap
}

func (d *Decoder) readSparse(r *run, atoms []Atom) {
	count := len(atoms) / max(1, len(r.formats)) * len(r.numbers)
	for i := d.nextIndex(-1, count); i >= 0; i = d.nextIndex(i, count) {
		n := r.numbers[i%len(r.numbers)]
		d.readChange(n.format, atoms[i/len(r.numbers)*len(r.formats)+int(n.atom):])
	}
}

func (d *Decoder) readChangedParts(r *run, parts []Part) {
	if len(r.parts) == 0 {
		return
	}
	for i := d.nextIndex(-1, len(parts)); i >= 0; i = d.nextIndex(i, len(parts)) {
		spec, p := &r.parts[i%len(r.parts)], &parts[i]
		if spec.isPacked() {
			d.readPackedDelta(spec, p)
			continue
		}
		d.readLengthAndText(spec, p)
		if spec.list != nil {
			d.readSparse(&spec.list.element, p.atoms)
			d.readChangedParts(&spec.list.element, p.parts)
		}
	}
}
