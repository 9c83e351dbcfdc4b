// Package border is what two neighbouring servers send each other: a reliable stream of frames, one a tick, over messages
// that may be lost, and the records of the actors in those frames. It knows no world and no clock.
package border

import (
	"encoding/binary"
	"fmt"
	"slices"
	"time"

	"github.com/cellcast/cellcast/wire"
)

// A message is a header and any pieces of frames. Its numbers are little-endian.
//
//	version:8, flags:8, family of the schema:64
//	stream:64, piece:64       the sender's stream, and the number of the first piece, or with none that of the next
//	stream:64, pieces:64      the receiver's stream as the sender knows it, and how many of its pieces have come
//	for each piece            its length times two, plus 1 if it ends a frame, as a uvarint; then its bytes
//
// A server sends a message in every tick, and they arrive in order or not at all. So a gap in the numbers is a loss, and
// no timer need guess at one.
const (
	version     = 2
	headerBytes = 2 + 5*8
)

// wantsResend is the only flag.
const wantsResend = 1

const (
	// pieceBytes keeps a message within the least max_payload that a cluster allows.
	pieceBytes = 32 << 10
	maxMessage = headerBytes + binary.MaxVarintLen16 + pieceBytes
	// maxReceived bounds the frames that have been received and not yet taken.
	maxReceived = 64 << 20
	// A link has no room while this many bytes are unacknowledged, or any have been for this long.
	windowBytes = 4 << 20
	windowTime  = 500 * time.Millisecond
	// maxUnacknowledged bounds the frames that are written even so.
	maxUnacknowledged = 32 << 20
	// resendInterval is the least time between two resends.
	resendInterval = 250 * time.Millisecond
)

// Link is one end of the streams between two servers, one each way.
type Link struct {
	schema  uint64
	out     sender
	in      receiver
	message []byte
}

type sender struct {
	stream uint64
	// isAccepted is whether the other end has named the stream, and isLost whether it has since forgotten it.
	isAccepted, isLost bool
	// pieces has those that are not acknowledged, from the number first on. The earliest sent of them have been sent.
	pieces      []piece
	first       uint64
	sent, bytes int
	isMissed    bool
	nextResend  time.Duration
	// spare has the memory of acknowledged pieces.
	spare [][]byte
}

type piece struct {
	data      []byte
	endsFrame bool
	written   time.Duration
}

type receiver struct {
	stream, pieces uint64
	isNew, hasGap  bool
	// data has the whole frames, which end at ends, and then the start of the next.
	data []byte
	ends []int
}

// NewLink returns a link to a server whose schema has the same [Versions.Family]. It needs [Link.Restart] before it sends.
func NewLink(schema uint64) *Link { return &Link{schema: schema} }

// Restart begins a new stream, and drops what the last has not delivered. No earlier stream to the other end may have had
// the number, even in another process.
func (l *Link) Restart(stream uint64) { l.out = sender{stream: stream} }

// Stream returns the number last given to [Link.Restart], or zero.
func (l *Link) Stream() uint64 { return l.out.stream }

// NeedsRestart reports whether the other end has lost its place in the stream, or has left too much unacknowledged,
// or anything for too long.
func (l *Link) NeedsRestart(now, timeout time.Duration) bool {
	return l.out.stream == 0 || l.out.isLost || l.out.bytes > maxUnacknowledged || l.out.hasWaited(now, timeout)
}

func (s *sender) hasWaited(now, limit time.Duration) bool {
	return len(s.pieces) > 0 && now-s.pieces[0].written >= limit
}

// IsAccepted reports whether the other end is reading the stream.
func (l *Link) IsAccepted() bool { return l.out.isAccepted }

// HasRoom reports whether the other end is keeping up.
func (l *Link) HasRoom(now time.Duration) bool {
	return l.out.isAccepted && l.out.bytes < windowBytes && !l.out.hasWaited(now, windowTime)
}

// Write adds a copy of a frame to the stream.
func (l *Link) Write(now time.Duration, frame []byte) {
	s := &l.out
	for data := range slices.Chunk(frame, pieceBytes) {
		var memory []byte
		if last := len(s.spare) - 1; last >= 0 {
			memory, s.spare = s.spare[last], s.spare[:last]
		}
		s.pieces = append(s.pieces, piece{data: append(memory, data...), written: now})
	}
	s.pieces[len(s.pieces)-1].endsFrame = true
	s.bytes += len(frame)
}

// Flush sends what is due, in at least one message. Each is valid until send returns.
func (l *Link) Flush(now time.Duration, send func(message []byte)) {
	s := &l.out
	if s.isMissed && now >= s.nextResend {
		s.sent, s.nextResend = 0, now+resendInterval
	}
	s.isMissed = false
	send(l.nextMessage())
	for s.sent < len(s.pieces) {
		send(l.nextMessage())
	}
}

// nextMessage takes as many of the unsent pieces as fit, so that a resend of many small frames is not lost again in part.
func (l *Link) nextMessage() []byte {
	s, flags := &l.out, byte(0)
	if l.in.hasGap {
		flags = wantsResend
	}
	m := append(l.message[:0], version, flags)
	for _, number := range [...]uint64{l.schema, s.stream, s.first + uint64(s.sent), l.in.stream, l.in.pieces} {
		m = binary.LittleEndian.AppendUint64(m, number)
	}
	for _, p := range s.pieces[s.sent:] {
		if len(m)+binary.MaxVarintLen16+len(p.data) > maxMessage {
			break
		}
		prefix := 2 * uint64(len(p.data))
		if p.endsFrame {
			prefix++
		}
		m = append(binary.AppendUvarint(m, prefix), p.data...)
		s.sent++
	}
	l.message = m
	return m
}

// cutPiece returns the first of a message's pieces and the rest. The piece has no data if it is malformed.
func cutPiece(pieces []byte) (first piece, rest []byte) {
	prefix, size := binary.Uvarint(pieces)
	if size <= 0 || prefix/2 > uint64(len(pieces)-size) {
		return piece{}, nil
	}
	end := size + int(prefix/2)
	return piece{data: pieces[size:end], endsFrame: prefix%2 == 1}, pieces[end:]
}

func areWellFormed(pieces []byte) bool {
	for len(pieces) > 0 {
		var p piece
		p, pieces = cutPiece(pieces)
		if len(p.data) == 0 {
			return false
		}
	}
	return true
}

// Receive takes a message from the other end. After an error the link is as it was.
func (l *Link) Receive(message []byte) error {
	if len(message) > 0 && message[0] != version {
		return fmt.Errorf("%w: the neighbour's messages are of version %d", wire.ErrVersion, message[0])
	}
	if len(message) < headerBytes || len(message) > maxMessage {
		return wire.ErrMalformed
	}
	number := func(n int) uint64 { return binary.LittleEndian.Uint64(message[2+8*n:]) }
	flags, data := message[1], message[headerBytes:]
	switch {
	case number(0) != l.schema:
		return fmt.Errorf("%w: the neighbour's differs", wire.ErrSchema)
	case number(1) == 0 || !areWellFormed(data):
		return wire.ErrMalformed
	case len(l.in.data)+len(data) > maxReceived:
		return wire.ErrOverflow
	}
	if number(3) == l.out.stream {
		l.out.acknowledge(number(4), flags&wantsResend != 0)
	}
	l.in.receive(number(1), number(2), data)
	return nil
}

func (s *sender) acknowledge(pieces uint64, isMissed bool) {
	s.isAccepted = true
	s.isLost = s.isLost || pieces == 0 && s.first > 0
	if pieces < s.first || pieces-s.first > uint64(len(s.pieces)) {
		return
	}
	const maxSpare = 16
	count := int(pieces - s.first)
	for _, p := range s.pieces[:count] {
		s.bytes -= len(p.data)
		if len(s.spare) < maxSpare {
			s.spare = append(s.spare, p.data[:0])
		}
	}
	s.pieces = slices.Delete(s.pieces, 0, count)
	s.first, s.sent, s.isMissed = pieces, max(0, s.sent-count), isMissed
}

func (r *receiver) receive(stream, first uint64, pieces []byte) {
	if stream != r.stream {
		*r = receiver{stream: stream, isNew: true}
	}
	if first > r.pieces {
		r.hasGap = true
		return
	}
	number := first
	for ; len(pieces) > 0; number++ {
		var p piece
		p, pieces = cutPiece(pieces)
		if number < r.pieces {
			continue
		}
		r.pieces++
		r.data = append(r.data, p.data...)
		if p.endsFrame {
			r.ends = append(r.ends, len(r.data))
		}
	}
	if number == r.pieces {
		r.hasGap = false
	}
}

// TakeRestart reports whether the other end has begun a new stream since the last call. Ask before [Link.TakeFrames].
func (l *Link) TakeRestart() bool {
	isNew := l.in.isNew
	l.in.isNew = false
	return isNew
}

// TakeFrames gives read each whole frame that has come, in order. If read reports false, the link forgets the stream.
func (l *Link) TakeFrames(read func(frame []byte) bool) {
	r, start := &l.in, 0
	for _, end := range r.ends {
		if !read(r.data[start:end]) {
			l.Forget()
			return
		}
		start = end
	}
	r.data, r.ends = slices.Delete(r.data, 0, start), r.ends[:0]
}

// Forget drops the other end's stream, which makes that begin a new one.
func (l *Link) Forget() { l.in = receiver{} }
