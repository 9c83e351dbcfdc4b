package store

import (
	"github.com/kelindar/bitmap"

	"github.com/cellcast/cellcast/internal/layout"
	"github.com/cellcast/cellcast/internal/vector"
	"github.com/cellcast/cellcast/internal/workers"
)

// Record is an actor's delta for every connection of one audience whose baseline is in the window, or zero
// if there is none. Its low byte is its length and the rest its bits, unless it is long and lies in an arena.
//
// A short record stays good until its actor next changes, since a later window needs no more than an earlier one.
type Record uint64

const (
	// MaxShortBits leaves room in one store for a gap.
	MaxShortBits = 56
	longRecord   = 0xff
	// A longer delta is left to each connection, which must split it anyway.
	maxLongBits = 1 << 13

	laneBits, longLengthBits = 8, 14
)

// IsShort reports whether the record holds its own bits.
func (r Record) IsShort() bool { return uint8(r-1) < MaxShortBits }

// Short returns a short record's bits and their number.
func (r Record) Short() (code uint64, length int) { return uint64(r >> 8), int(uint8(r)) }

// Long returns the bytes of a record that is neither zero nor short, and its length in bits.
func (s *Store) Long(r Record) (data []byte, length int) {
	length = int(r >> (8 + laneBits) & (1<<longLengthBits - 1))
	return s.lanes[uint8(r>>8)].arena[r>>(8+laneBits+longLengthBits):][:(length+7)/8], length
}

// SetDriven says whether an actor has a connection of the [layout.Driver] audience.
func (s *Store) SetDriven(actor Index, driven bool) {
	o := &s.objects[actor]
	if o.flags, s.DriverRecords[actor] = o.flags&^isDriven, 0; driven {
		o.flags |= isDriven
	}
}

// Encode makes the shared record of each changed actor that anyone observes.
func (s *Store) Encode(observed *bitmap.Bitmap) {
	s.observed = observed
	s.pool.Run(s.encodeJob)
}

func (s *Store) encodeShare(worker int) {
	const ahead = 32
	observed, share := *s.observed, workers.Share(s.pool, worker, s.touched)
	for n, i := range share {
		if n%ahead == 0 {
			s.prefetchChanged(share[min(len(share), n+ahead):min(len(share), n+2*ahead)])
			vector.PrefetchEach(s.objects, 1, share[min(len(share), n+2*ahead):min(len(share), n+3*ahead)])
		}
		o := &s.objects[i]
		sendable := o.flags&(isSubobject|isOversize|isNewborn) == 0 && observed.Contains(uint32(i))
		if stale := o.changed | o.restructured; stale.Has(layout.Other) || !sendable {
			s.Records[i] = 0
			if sendable && !o.restructured.Has(layout.Other) {
				s.Records[i] = s.encodeFor(layout.Other, worker, i)
			}
		}
		if o.flags&isDriven != 0 {
			s.DriverRecords[i] = 0
			if sendable && !o.restructured.Has(layout.Driver) {
				s.DriverRecords[i] = s.encodeFor(layout.Driver, worker, i)
			}
		}
	}
}

// prefetchChanged asks for what encoding some actors is likely to read: most changes are moves.
func (s *Store) prefetchChanged(actors []Index) {
	var rows [32]int32
	vector.PrefetchEach(s.Records, 1, actors)
	for len(actors) > 0 {
		sh, count := s.objects[actors[0]].shape, 0
		for ; count < len(actors) && s.objects[actors[count]].shape == sh; count++ {
			rows[count] = s.objects[actors[count]].row
		}
		if actors = actors[count:]; sh == nil {
			continue
		}
		for _, section := range sh.updated[layout.Other] {
			if section.component == sh.locator {
				section.prefetch(rows[:count])
			} else {
				vector.PrefetchEach(section.stamps, 1, rows[:count])
			}
		}
	}
}

func (s *Store) encodeFor(audience layout.Audience, worker int, i Index) Record {
	o := &s.objects[i]
	window := layout.Window(s.Epoch)
	if sh := o.shape; o.flags&hasExtras == 0 {
		code, length := uint64(0), 0
		for _, section := range sh.updated[audience] {
			if length++; window.Lacks(section.stamps[o.row]) {
				code, length = section.ShortDelta(code|1<<((length-1)&63), length, section.cells[int(o.row)*section.CellCount():], s.Epoch)
			}
		}
		if length <= MaxShortBits {
			return Record(code<<8 | uint64(length))
		}
	}

	l := &s.lanes[worker]
	l.writer.Reset()
	s.WriteDelta(&l.writer, i, Viewer{Audience: audience}, window)
	length := l.writer.Len()
	switch {
	case length <= MaxShortBits:
		var code uint64
		for n, b := range l.writer.Bytes() {
			code |= uint64(b) << (8 * n)
		}
		return Record(code<<8 | uint64(length))
	case length > maxLongBits:
		return 0
	}
	record := ((Record(len(l.arena))<<longLengthBits|Record(length))<<laneBits|Record(worker))<<8 | longRecord
	l.arena, l.long = append(l.arena, l.writer.Bytes()...), append(l.long, i)
	return record
}

func (l *lane) endTick(s *Store) {
	for _, i := range l.long {
		s.Records[i], s.DriverRecords[i] = 0, 0
	}
	l.arena, l.long, l.moves = l.arena[:0], l.long[:0], l.moves[:0]
}
