// Package state follows frames with no world, and holds what a client that had read them would. From that it writes a
// keyframe: one frame that brings a new client to the same point.
//
// A server's full records would not do, since a client keeps what it is no longer sent: first values, fields whose
// condition has ceased to hold, and the frozen actors of its map. The rules here are those of the client's mirror.
package state

import (
	"errors"
	"maps"
	"slices"

	"github.com/cellcast/cellcast/internal/codec/frame"
	"github.com/cellcast/cellcast/internal/codec/layout"
	"github.com/cellcast/cellcast/internal/codec/protocol"
	"github.com/cellcast/cellcast/internal/codec/schema"
	"github.com/cellcast/cellcast/wire"
)

// ErrTooLarge means that the actors take more memory than they may, or that one no longer fits a record.
var ErrTooLarge = errors.New("the actors are too large")

// What each thing is counted as, besides its values.
const slotBytes, objectBytes, componentBytes, keyBytes = 8, 144, 96, 32

// State is the actors after some frames. After an error it is of no further use.
type State struct {
	// Costs, if it is set, has a counter for each component.
	Costs []Cost

	schema *schema.Schema
	slots  []*actor
	actors int
	// frozen has the map's actors that are in no slot, and unplaced those that have ended, by key.
	frozen   map[uint64]*actor
	unplaced map[uint64]bool
	mapName  string
	pawn     uint64

	bytes, maxBytes int64
	reader          wire.BitReader
	decoder         layout.Decoder
	writer          wire.BitWriter
	// marks is where the decoder notes which fields came, which nothing here reads.
	marks []layout.Mark
	// merged is the memory of readObject.
	merged []component
}

// Cost counts the records that have had a component, and its bits in them.
type Cost struct{ Count, Bits int64 }

// New returns an empty state, which may come to hold maxBytes.
func New(s *schema.Schema, maxBytes int64) *State {
	fields := 0
	for _, c := range s.Components() {
		fields = max(fields, len(c.Layout.Fields))
	}
	return &State{
		schema: s, frozen: map[uint64]*actor{}, unplaced: map[uint64]bool{}, maxBytes: maxBytes, marks: make([]layout.Mark, fields),
	}
}

// Next applies a frame. In the first, the map is the one that the actors are on, and not one that they are leaving for.
func (s *State) Next(f frame.Frame, isFirst bool) error {
	if err := f.EachEntry(s.ApplyEntry); err != nil {
		return err
	}
	return s.applyEvents(f, isFirst)
}

func (s *State) applyEvents(f frame.Frame, isFirst bool) error {
	var closes []frame.Event
	err := f.EachEvent(func(e frame.Event) error {
		switch {
		case isFirst && e.Kind == frame.Map:
			_, s.mapName = e.Maps()
		case isFirst && e.Kind == frame.Close:
			closes = append(closes, e)
		default:
			return s.ApplyEvent(e)
		}
		return nil
	})
	// A keyframe's frozen actors outlast its list of ended ones, since a key may have been used again.
	for _, e := range closes {
		s.close(int(e.Subject), protocol.Ending(e.Number))
	}
	return err
}

// NameMap is for a caller that applies the first frame piece by piece.
func (s *State) NameMap(name string) { s.mapName = name }

// ApplyEntry applies one entry.
func (s *State) ApplyEntry(e frame.Entry) error {
	a := s.at(e.Slot)
	switch {
	case e.Op == protocol.OpClose:
		s.close(e.Slot, e.Ending)
		return nil
	case e.Op == protocol.OpFull:
		return s.applyFull(e)
	case a == nil:
		return frame.ErrMalformed
	}
	if err := s.decode(a); err != nil {
		return err
	}
	s.startReading(e.Record)
	s.readDelta(a)
	return s.finishReading(e.Record, e.Bits)
}

func (s *State) startReading(record []byte) {
	s.reader.Reset(record)
	s.decoder.Start(&s.reader)
}

func (s *State) finishReading(record []byte, bits int) error {
	switch {
	case s.bytes > s.maxBytes:
		return ErrTooLarge
	case s.reader.Err() != nil || 8*len(record)-s.reader.Remaining() != bits:
		return frame.ErrMalformed
	default:
		return nil
	}
}

// ApplyEvent applies one event.
func (s *State) ApplyEvent(e frame.Event) error {
	switch e.Kind {
	case frame.Close:
		s.close(int(e.Subject), protocol.Ending(e.Number))
	case frame.Map:
		_, s.mapName = e.Maps()
		return s.leaveMap()
	case frame.Unplace:
		s.dropFrozen(e.Subject)
		s.unplace(e.Subject)
	case frame.Pawn:
		s.pawn = e.Subject
	}
	return s.checkSize()
}

func (s *State) checkSize() error {
	if s.bytes > s.maxBytes {
		return ErrTooLarge
	}
	return nil
}

func (s *State) at(slot int) *actor {
	if slot < len(s.slots) {
		return s.slots[slot]
	}
	return nil
}

func (s *State) close(slot int, ending protocol.Ending) {
	a := s.at(slot)
	if a == nil {
		return
	}
	s.slots[slot] = nil
	s.actors--
	if ending == protocol.Irrelevant && a.key != 0 {
		s.dropFrozen(a.key)
		s.frozen[a.key] = a
		return
	}
	s.bytes -= a.size()
	if a.key != 0 {
		s.unplace(a.key)
	}
}

func (s *State) unplace(key uint64) {
	if !s.unplaced[key] {
		s.unplaced[key] = true
		s.bytes += keyBytes
	}
}

func (s *State) dropFrozen(key uint64) {
	if a := s.frozen[key]; a != nil {
		s.bytes -= a.size()
		delete(s.frozen, key)
	}
}

func (s *State) leaveMap() error {
	for key := range s.frozen {
		s.dropFrozen(key)
	}
	for _, a := range s.slots {
		if a == nil || a.key == 0 {
			continue
		}
		// Its record would bring the key back.
		if err := s.decode(a); err != nil {
			return err
		}
		a.key = 0
	}
	s.bytes -= int64(len(s.unplaced)) * keyBytes
	clear(s.unplaced)
	return nil
}

// ID returns the id of the actor in a slot, or zero.
func (s *State) ID(slot int) wire.NetID {
	if a := s.at(slot); a != nil {
		return a.id
	}
	return 0
}

// Bytes returns the memory that the state counts as holding.
func (s *State) Bytes() int64 { return s.bytes }

// Slots returns the number of slots, free ones included.
func (s *State) Slots() int { return len(s.slots) }

// Actors returns the number of slots in use.
func (s *State) Actors() int { return s.actors }

// Has reports whether the actor in a slot, which must have one, or any of its subobjects has an id.
func (s *State) Has(slot int, id wire.NetID) bool {
	a := s.slots[slot]
	return a.id == id || slices.ContainsFunc(a.subobjects, func(o object) bool { return o.id == id })
}

// Full returns the entry that opens a slot as it now is. It is valid until the state is next used.
func (s *State) Full(slot int) (frame.Entry, error) { return s.fullEntry(slot, s.slots[slot], false) }

// Fresh is Full for a reader who has not had the actor, and so must not get the last value of a field that has been switched off.
func (s *State) Fresh(slot int) (frame.Entry, error) { return s.fullEntry(slot, s.slots[slot], true) }

func (s *State) fullEntry(slot int, a *actor, isFresh bool) (frame.Entry, error) {
	e := frame.Entry{Slot: slot, Op: protocol.OpFull, Record: a.record, Bits: a.recordBits}
	if a.record == nil {
		s.writer.Reset()
		s.writeFull(a, isFresh)
		e.Record, e.Bits = s.writer.Bytes(), s.writer.Len()
	}
	if e.Bits > frame.MaxRecordBits || slot >= protocol.MaxSlots {
		return frame.Entry{}, ErrTooLarge
	}
	return e, nil
}

// WriteMap adds the events that name the map and its ended actors.
func (s *State) WriteMap(w *frame.Writer) {
	w.AddMap("", s.mapName)
	for _, key := range slices.Sorted(maps.Keys(s.unplaced)) {
		w.AddEvent(frame.Event{Kind: frame.Unplace, Subject: key})
	}
}

// WriteKeyframe makes the writer's frame a keyframe.
func (s *State) WriteKeyframe(w *frame.Writer) error {
	w.Reset()
	s.WriteMap(w)
	return s.writeActors(w, nil)
}

// writeActors adds the pawn's id, and a full record of each actor but those whose slots are marked.
func (s *State) writeActors(w *frame.Writer, isLeftOut []bool) error {
	w.AddEvent(frame.Event{Kind: frame.Pawn, Subject: s.pawn})
	// A frozen actor comes in a spare slot, which then closes.
	actors := append(slices.Clone(s.slots), make([]*actor, max(0, frame.ControllerSlot+1-len(s.slots)))...)
	for _, key := range slices.Sorted(maps.Keys(s.frozen)) {
		w.AddEvent(frame.Event{Kind: frame.Close, Subject: uint64(len(actors)), Number: uint64(protocol.Irrelevant)})
		actors = append(actors, s.frozen[key])
	}
	for slot, a := range actors {
		if a == nil || slot < len(isLeftOut) && isLeftOut[slot] {
			continue
		}
		entry, err := s.fullEntry(slot, a, false)
		if err != nil {
			return err
		}
		w.AddEntry(entry)
	}
	return nil
}
