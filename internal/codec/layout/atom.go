package layout

import "slices"

// Epoch numbers a short run of ticks. It may wrap: only differences are used.
type Epoch uint32

// WindowEpochs is how many epochs an atom remembers the size of its changes for.
const WindowEpochs = 4

// LongAgo returns an epoch before any baseline, for a value that has only just appeared: it is sent in a full
// record, so no delta need repeat it.
func (e Epoch) LongAgo() Epoch { return e - 1<<30 }

// Atom is a quantised number of up to 32 bits, the least that a delta can send, with what a sender must know of its past.
type Atom struct {
	distances distances
	// epoch is when it last changed.
	epoch Epoch
	value uint32
}

// distances holds how far an atom has moved in each epoch of a window: four 16-bit sums, with the latest lowest.
type distances uint64

// farDistance is where a sum stops. It is more than any delta spans, and four of it fit 16 bits.
const farDistance = 0x3fff

// Multiplying by ageing[n] shifts the sums up by n places. Multiplying by summing[n] also adds them up, in the top place.
// Past the window both give zero, with no branch.
var (
	ageing  = [WindowEpochs + 1]distances{1, 1 << 16, 1 << 32, 1 << 48}
	summing = [WindowEpochs + 1]distances{0x0001000100010001, 0x0001000100010000, 0x0001000100000000, 0x0001000000000000}
)

// aged returns the distances as they stand some epochs later.
func (d distances) aged(epochs Epoch) distances { return d * ageing[min(epochs, WindowEpochs)] }

// total adds up the distances that are still in the window some epochs later.
func (d distances) total(epochs Epoch) uint64 {
	return uint64(d * summing[min(epochs, WindowEpochs)] >> 48)
}

// isFar reports whether any of the sums has stopped.
func (d distances) isFar() bool {
	const ones = 0x0001000100010001
	return (d+ones)&((farDistance+1)*ones) != 0
}

// plus adds a step to the latest epoch's distance.
func (d distances) plus(step uint32) distances { return d + min(distances(step), farDistance-d&0xffff) }

// set stores a value of the mask's width, and reports whether that changed the atom.
func (a *Atom) set(value, mask uint32, now Epoch) bool {
	if value == a.value {
		return false
	}
	a.change(value, mask, now)
	return true
}

// change takes the step the shorter way round, since values wrap at the mask.
func (a *Atom) change(value, mask uint32, now Epoch) {
	a.distances = a.distances.aged(now - a.epoch).plus(min((value-a.value)&mask, (a.value-value)&mask))
	a.epoch, a.value = now, value
}

// windowDistance bounds how far the value is from any that it had in the window.
func (a *Atom) windowDistance(now Epoch) uint64 { return a.distances.total(now - a.epoch) }

// A wide value is a signed low half and what that leaves over, so that a small negative number has a zero high half.
func highHalf(value uint64) uint32 { return uint32((value - uint64(int32(value))) >> 32) }

func joinWide(low, high uint32) uint64 { return uint64(high)<<32 + uint64(int32(low)) }

// Part is a quantised string, list or custom encoding.
type Part struct {
	// epoch is when anything in it last changed.
	epoch  Epoch
	length int
	text   string
	atoms  []Atom
	parts  []Part
	// seen is a list's memory when it was last quantised.
	seen []byte
	// positions holds where each key of a keyed list is.
	positions map[itemKey]int
	// packed takes the place of atoms in a packed list. It may be nil while that is empty.
	packed *packed
}

// Value is the quantised form of a component, of a section or of a list's elements.
type Value struct {
	Atoms []Atom
	Parts []Part
}

// NewValue returns an empty value of the layout.
func (l *Layout) NewValue() Value { return Value{make([]Atom, l.Atoms), make([]Part, l.Parts)} }

// Of returns the section's share of its component's value.
func (s *Section) Of(v Value) Value {
	return Value{v.Atoms[s.FirstAtom:][:len(s.formats)], v.Parts[s.FirstPart:][:len(s.parts)]}
}

func (l *List) at(p *Part, position int) Value {
	atoms, parts := len(l.element.formats), len(l.element.parts)
	return Value{p.atoms[position*atoms:][:atoms], p.parts[position*parts:][:parts]}
}

// resize sets the list's length. Whatever a receiver once held at a new position, it gets the new element whole.
func (l *List) resize(p *Part, length int, now Epoch) {
	atoms, parts := length*len(l.element.formats), length*len(l.element.parts)
	clear(p.parts[min(parts, len(p.parts)):])
	p.length = length
	p.atoms, p.parts = p.atoms[:min(atoms, len(p.atoms))], p.parts[:min(parts, len(p.parts))]
	p.atoms, p.parts = slices.Grow(p.atoms, atoms-len(p.atoms)), slices.Grow(p.parts, parts-len(p.parts))
	for len(p.atoms) < atoms {
		p.atoms = append(p.atoms, Atom{distances: farDistance, epoch: now, value: l.element.blanks[len(p.atoms)%len(l.element.blanks)]})
	}
	for len(p.parts) < parts {
		p.parts = append(p.parts, Part{epoch: now})
	}
}

func (l *List) inUse(p *Part, position int) bool {
	return !l.keyed || p.atoms[position*len(l.element.formats)].value != 0
}

// Reset empties a value, as of an epoch.
func (v Value) Reset(epoch Epoch) {
	for i := range v.Atoms {
		v.Atoms[i] = Atom{epoch: epoch}
	}
	for i := range v.Parts {
		v.Parts[i] = Part{epoch: epoch}
	}
}
