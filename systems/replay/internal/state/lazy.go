package state

import (
	"github.com/cellcast/cellcast/internal/codec/frame"
	"github.com/cellcast/cellcast/internal/codec/protocol"
)

// Most actors of a large world do not change between a keyframe and a seek. So a state can hold an actor as its record
// in the keyframe, and decode it only when it must.

// StartLazily is Next for a first frame, whose memory the state then shares. A malformed record may go unnoticed.
func (s *State) StartLazily(f frame.Frame) error {
	if err := f.EachEntry(s.keepRecord); err != nil {
		return err
	}
	return s.applyEvents(f, true)
}

func (s *State) keepRecord(e frame.Entry) error {
	if e.Op != protocol.OpFull || s.at(e.Slot) != nil || len(s.frozen) > 0 {
		return s.ApplyEntry(e)
	}
	s.startReading(e.Record)
	h := s.readHeader()
	if s.reader.Err() != nil {
		return frame.ErrMalformed
	}
	a := s.open(e.Slot, h)
	a.record, a.recordBits = e.Record, e.Bits
	return s.checkSize()
}

// decode turns an actor's record, if it is still held as one, into its values. The actor may be nil.
func (s *State) decode(a *actor) error {
	if a == nil || a.record == nil {
		return nil
	}
	s.startReading(a.record)
	s.readBody(a, s.readHeader())
	if err := s.finishReading(a.record, a.recordBits); err != nil {
		return err
	}
	a.record = nil
	return nil
}

// Follow is Next for a state that stands for what a client has been sent. It passes over deltas, so the state is then
// good only as the start of a [State.WriteDifference].
func (s *State) Follow(f frame.Frame) error {
	err := f.EachEntry(func(e frame.Entry) error {
		if a := s.at(e.Slot); a != nil && e.Op == protocol.OpDelta {
			a.isStale = true
			return nil
		}
		return s.ApplyEntry(e)
	})
	if err != nil {
		return err
	}
	return s.applyEvents(f, false)
}
