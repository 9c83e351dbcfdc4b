package link

import (
	"encoding/binary"
	"slices"
	"sort"
)

const (
	// streamWindow is how far past its first missing byte a stream may run.
	streamWindow = 256 << 10
	// maxGaps bounds the pieces that a receiver keeps apart. A sender has no more packets than this in flight.
	maxGaps = maxFlights
	// A drained buffer larger than this is freed.
	idleBuffer = 16 << 10
)

// span is the stream's bytes from start up to end.
type span struct{ start, end uint64 }

// spans is a sorted set of spans that do not touch.
type spans []span

func (s *spans) add(added span) {
	set := *s
	first := sort.Search(len(set), func(i int) bool { return set[i].end >= added.start })
	last := first
	for ; last < len(set) && set[last].start <= added.end; last++ {
		added = span{min(added.start, set[last].start), max(added.end, set[last].end)}
	}
	*s = slices.Replace(set, first, last, added)
}

// advance returns how far position reaches through the set, and takes out what it passes.
func (s *spans) advance(position uint64) uint64 {
	if len(*s) > 0 && (*s)[0].start <= position {
		position = max(position, (*s)[0].end)
		*s = slices.Delete(*s, 0, 1)
	}
	return position
}

// streamBuffer holds a stream's bytes from start on.
type streamBuffer struct {
	bytes []byte
	start uint64
}

func (b *streamBuffer) end() uint64 { return b.start + uint64(len(b.bytes)) }

func (b *streamBuffer) slice(s span) []byte { return b.bytes[s.start-b.start : s.end-b.start] }

// discard frees what is before position, once that is worth moving the rest.
func (b *streamBuffer) discard(position uint64) {
	used := int(position - b.start)
	if used == 0 || 2*used < len(b.bytes) {
		return
	}
	b.bytes, b.start = b.bytes[:copy(b.bytes, b.bytes[used:])], position
	if len(b.bytes) == 0 && cap(b.bytes) > idleBuffer && used < idleBuffer/4 {
		b.bytes = nil
	}
}

// streamSender is the sending end of a stream of messages, each after its length as a varint.
type streamSender struct {
	streamBuffer
	acknowledged, sent uint64
	delivered, lost    spans
}

func (s *streamSender) backlog() int { return int(s.end() - s.acknowledged) }

func (s *streamSender) push(message []byte) uint64 {
	s.bytes = append(binary.AppendUvarint(s.bytes, uint64(len(message))), message...)
	return s.end()
}

func (s *streamSender) waiting() bool {
	return len(s.lost) > 0 || s.sent < min(s.end(), s.acknowledged+streamWindow)
}

// take returns up to room bytes to send, lost ones first.
func (s *streamSender) take(room int) span {
	if len(s.lost) == 0 {
		taken := span{s.sent, min(s.sent+uint64(room), s.end(), s.acknowledged+streamWindow)}
		s.sent = taken.end
		return taken
	}
	first := &s.lost[0]
	taken := span{first.start, min(first.end, first.start+uint64(room))}
	if first.start = taken.end; first.start == first.end {
		s.lost = slices.Delete(s.lost, 0, 1)
	}
	return taken
}

func (s *streamSender) resolve(carried span, delivered bool) {
	if !delivered {
		s.lost.add(carried)
		return
	}
	s.delivered.add(carried)
	s.acknowledged = s.delivered.advance(s.acknowledged)
	s.discard(s.acknowledged)
}

// streamReceiver is the receiving end. Every byte before complete has come, and those before read are used up.
type streamReceiver struct {
	streamBuffer
	read, complete uint64
	ahead          spans
}

func (r *streamReceiver) fits(s span) bool {
	return s.end <= r.complete+streamWindow && (len(r.ahead) < maxGaps || s.start <= r.complete)
}

func (r *streamReceiver) store(offset uint64, data []byte) {
	added := span{max(offset, r.complete), offset + uint64(len(data))}
	if added.start >= added.end {
		return
	}
	r.discard(r.read)
	if added.end > r.end() {
		size := int(added.end - r.start)
		r.bytes = slices.Grow(r.bytes, size-len(r.bytes))[:size]
	}
	copy(r.slice(added), data[added.start-offset:])
	r.ahead.add(added)
	r.complete = r.ahead.advance(r.complete)
}

// next returns the next whole message, or nil. It is valid until the next store.
func (r *streamReceiver) next() (message []byte, wellFormed bool) {
	if r.read == r.complete {
		return nil, true
	}
	ready := r.slice(span{r.read, r.complete})
	length, prefix := binary.Uvarint(ready)
	if prefix < 0 || prefix > 0 && (length == 0 || length > MaxMessage) {
		return nil, false
	}
	if prefix == 0 || int(length) > len(ready)-prefix {
		return nil, true
	}
	r.read += uint64(prefix) + length
	return ready[prefix : prefix+int(length)], true
}
