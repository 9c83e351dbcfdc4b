package file

import (
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"sort"
	"sync"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/cellcast/cellcast/internal/codec/frame"
)

var decoders = sync.Pool{New: func() any {
	// The options are valid.
	d, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecodeAllCapLimit(true), zstd.WithDecoderMaxWindow(8*PartBytes))
	return d
}}

// Reader reads a file, which may still be growing.
type Reader struct {
	Head Head
	// Keys lists the keyframes in order, and LastStep is that of the last frame in a whole part.
	Keys     []Key
	LastStep uint64
	// IsFinished is whether the file has its index, so that no more frames will come.
	IsFinished bool
	// First is the offset of the part after the head, and End where the whole parts with frames end.
	First, End int64

	source   io.ReaderAt
	maxBytes int64
	// searched is how far SkipDamage has looked.
	searched int64
}

// Open reads a file's head, and its index if that is whole. A part may take maxBytes.
func Open(source io.ReaderAt, size, maxBytes int64) (*Reader, error) {
	r := &Reader{source: source, maxBytes: min(maxBytes, math.MaxInt32)}
	if err := r.readHead(); err != nil {
		return nil, err
	}
	r.End = r.First
	r.readIndex(size)
	return r, nil
}

func (r *Reader) readHead() error {
	var start [firstPart]byte
	read, err := r.source.ReadAt(start[:], 0)
	switch {
	case read < len(start) && !errors.Is(err, io.EOF):
		return err
	case read > 1 && string(start[1:read]) != magic[:read-1]:
		return ErrNotReplay
	case read < len(start):
		return fmt.Errorf("%w, at byte %d", ErrCutShort, read)
	case start[0] != Version:
		return fmt.Errorf("%w: it has version %d, and this build reads version %d", ErrVersion, start[0], Version)
	}
	h, err := r.Header(firstPart)
	if err != nil {
		return err
	}
	content, err := r.content(firstPart, h)
	if err != nil {
		return err
	}
	if h.Kind != HeadPart || json.Unmarshal(content, &r.Head) != nil || r.Head.Interval <= 0 || r.Head.Interval > time.Second {
		return corrupt(firstPart, "is not a head")
	}
	if err := r.Head.rebuild(); err != nil {
		return fmt.Errorf("%w: its schema: %w", ErrCorrupt, err)
	}
	r.First = h.Next(firstPart)
	return nil
}

// readIndex does nothing if anything is amiss, since Scan then finds the same.
func (r *Reader) readIndex(size int64) {
	if size < r.First+2*headerSize {
		return
	}
	end, err := r.Header(size - headerSize)
	offset := int64(end.Tick)
	if err != nil || end.Kind != EndPart || offset < r.First || offset >= size {
		return
	}
	h, err := r.Header(offset)
	// Each keyframe takes a header in the file, which bounds the index by the file's size.
	if err != nil || h.Kind != IndexPart || int64(h.Size) > size {
		return
	}
	content, err := r.content(offset, h)
	if err != nil {
		return
	}
	var keys []Key
	for c, last := (frame.Cursor{Rest: content}), (Key{Offset: r.First - 1}); len(c.Rest) > 0; {
		key := Key{c.Uvarint(), int64(c.Uvarint())}
		if c.Err != nil || key.Step < last.Step || key.Step > end.Step || key.Offset <= last.Offset || key.Offset >= offset {
			return
		}
		keys, last = append(keys, key), key
	}
	r.Keys, r.LastStep, r.End, r.IsFinished = keys, end.Step, offset, true
}

// Scan finds the whole parts that follow those known, by their headers. It returns why it stopped, unless the file is finished.
func (r *Reader) Scan() error {
	for !r.IsFinished {
		h, err := r.Header(r.End)
		if err != nil {
			return err
		}
		if h.Kind == IndexPart {
			r.IsFinished = true
			break
		}
		var last [1]byte
		if err := r.read(last[:], h.Next(r.End)-1, r.End); err != nil {
			return err
		}
		if h.Kind == HeadPart || h.Kind == EndPart || h.Frames == 0 || h.Frames > maxPartFrames || h.Step < r.LastStep {
			return corrupt(r.End, "is out of place")
		}
		if h.Kind != FramesPart {
			r.Keys = append(r.Keys, Key{h.Step, r.End})
		}
		r.LastStep, r.End = h.Step+uint64(h.Frames)-1, h.Next(r.End)
	}
	return nil
}

// KeyFor returns the place in Keys of the last keyframe that is not after a step, or else of the first.
func (r *Reader) KeyFor(step uint64) int {
	return max(0, sort.Search(len(r.Keys), func(i int) bool { return r.Keys[i].Step > step })-1)
}

// SizeUpTo returns how many bytes at the start of the file are whole parts with no frame after a step.
func (r *Reader) SizeUpTo(step uint64) int64 {
	if len(r.Keys) == 0 {
		return r.First
	}
	size := r.Keys[r.KeyFor(step)].Offset
	for size < r.End || r.IsFinished {
		h, err := r.Header(size)
		if err != nil || h.Step+uint64(h.Frames) > step+1 {
			break
		}
		size = h.Next(size)
	}
	return size
}

// Next returns the offset of the part after the one that has the header.
func (h Header) Next(offset int64) int64 { return offset + headerSize + int64(h.Stored) }

// Header reads the header of the part at an offset.
func (r *Reader) Header(offset int64) (Header, error) {
	var data [headerSize]byte
	if err := r.read(data[:], offset, offset); err != nil {
		return Header{}, err
	}
	h, ok := parseHeader(&data)
	if !ok {
		return Header{}, corrupt(offset, "has a bad header")
	}
	return h, nil
}

// Frames reads the frames of a part.
func (r *Reader) Frames(offset int64, h Header) ([]Frame, error) {
	content, err := r.content(offset, h)
	if err != nil {
		return nil, err
	}
	frames, err := splitFrames(h, content)
	if err != nil {
		return nil, corrupt(offset, "does not hold frames")
	}
	return frames, nil
}

func (r *Reader) content(offset int64, h Header) ([]byte, error) {
	if int64(h.Stored)+int64(h.Size) > r.maxBytes {
		return nil, fmt.Errorf("%w, for the part at byte %d", ErrTooLarge, offset)
	}
	// The last byte is read first, so that a header alone cannot have memory taken.
	if err := r.read(make([]byte, 1), h.Next(offset)-1, offset); err != nil {
		return nil, err
	}
	body := make([]byte, h.Stored)
	if err := r.read(body, offset+headerSize, offset); err != nil {
		return nil, err
	}
	if crc32.ChecksumIEEE(body) != h.Checksum {
		return nil, corrupt(offset, "fails its checksum")
	}
	decoder := decoders.Get().(*zstd.Decoder)
	defer decoders.Put(decoder)
	content, err := decoder.DecodeAll(body, make([]byte, 0, h.Size))
	if err != nil || len(content) != int(h.Size) {
		return nil, corrupt(offset, "does not decompress")
	}
	return content, nil
}

// read fills a buffer from within the part that starts at an offset.
func (r *Reader) read(buffer []byte, at, part int64) error {
	read, err := r.source.ReadAt(buffer, at)
	switch {
	case read == len(buffer):
		return nil
	case errors.Is(err, io.EOF):
		return fmt.Errorf("%w, after byte %d", ErrCutShort, part)
	default:
		return fmt.Errorf("%w, at byte %d: %w", ErrRead, part, err)
	}
}

func corrupt(offset int64, what string) error {
	return fmt.Errorf("%w: the part at byte %d %s", ErrCorrupt, offset, what)
}

// Cursor reads frames in order, from a keyframe on.
type Cursor struct {
	reader *Reader
	// Offset is that of the part in hand, or of the one that could not be read. next is that of the part after it.
	Offset, next int64
	frames       []Frame
	// step and tick are those that follow the last frame's. The tick is zero at first.
	step, tick uint64
}

// From returns a cursor whose first frame is a keyframe, as a start.
func (r *Reader) From(key Key) Cursor { return Cursor{reader: r, Offset: key.Offset, next: key.Offset} }

// Peek returns the next frame, or nil if the whole parts have no more.
func (c *Cursor) Peek() (*Frame, error) {
	for len(c.frames) == 0 && c.next < c.reader.End {
		c.Offset = c.next
		h, err := c.reader.Header(c.Offset)
		if err != nil {
			return nil, err
		}
		switch {
		case h.Kind == KeyframePart && c.tick != 0:
			c.next = h.Next(c.Offset)
			continue
		case h.Kind == FramesPart && c.tick != 0 && h.Step-c.step == h.Tick-c.tick && h.Step-c.step <= maxSkip:
		case (h.Kind == StartPart || h.Kind == KeyframePart) && h.Step >= c.step:
		default:
			return nil, corrupt(c.Offset, "is out of place")
		}
		c.frames, err = c.reader.Frames(c.Offset, h)
		if err != nil {
			return nil, err
		}
		c.next, c.step, c.tick = h.Next(c.Offset), h.Step+uint64(h.Frames), h.Tick+uint64(h.Frames)
	}
	if len(c.frames) == 0 {
		return nil, nil
	}
	return &c.frames[0], nil
}

// Skip passes the frame that Peek returned.
func (c *Cursor) Skip() { c.frames = c.frames[1:] }
