package file

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"hash/crc32"
	"io"
	"math"
	"sync"

	"github.com/klauspost/compress/zstd"

	"github.com/cellcast/cellcast/internal/codec/frame"
	"github.com/cellcast/cellcast/internal/codec/schema"
	"github.com/cellcast/cellcast/systems/replay/internal/state"
	"github.com/cellcast/cellcast/wire"
)

// A seek reads a keyframe and the frames since, so keyframes come by the bytes between them, and not by time. They take
// about a ninth of a file's content, and up to a third where a seek would otherwise be slow.
const (
	usualKeyframeRatio, leastKeyframeRatio = 8, 2
	leastKeyframeGap, slowKeyframeGap      = 256 << 10, 2 << 20
	// partCost is what a part counts for besides its content, so that an idle world has keyframes too.
	partCost = 1 << 10
	// PartBytes is the content at which a part ends.
	PartBytes = 1 << 20
)

var encoders = sync.Pool{New: func() any {
	// The options are valid.
	e, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(PartBytes), zstd.WithEncoderCRC(false),
		zstd.WithAllLitEntropyCompression(true))
	return e
}}

// Writer writes a file, each part in one write. After an error it must not be used.
type Writer struct {
	out    io.Writer
	schema *schema.Schema
	state  *state.State
	offset int64
	keys   []Key

	// pending is the part that is being filled, and columns its content.
	pending Header
	columns columns
	// step and tick are those of the last frame.
	step uint64
	tick wire.Tick
	// keyframeSize is that of the last keyframe, and sinceKeyframe that of the parts after it.
	keyframeSize, sinceKeyframe int
	keyframe                    frame.Writer
	body, part                  []byte
}

// NewWriter writes the start of a file.
func NewWriter(out io.Writer, head Head) (*Writer, error) {
	w := &Writer{out: out, schema: head.Rebuilt, part: append([]byte{Version}, magic...)}
	content, err := json.Marshal(head)
	if err != nil {
		return nil, err
	}
	return w, w.writePart(Header{Kind: HeadPart}, content)
}

// Written returns the bytes written so far.
func (w *Writer) Written() int64 { return w.offset }

// Add adds the frame of a later tick than the last. A start has every actor whole, as the first frame must.
func (w *Writer) Add(tick wire.Tick, f frame.Frame, isStart bool) error {
	ticks := uint64(tick - w.tick)
	if isStart || ticks != 1 || w.columns.size() >= PartBytes || w.pending.Frames == maxPartFrames {
		if err := w.Flush(); err != nil {
			return err
		}
	}
	isLeap := ticks > maxSkip+1
	switch {
	case w.tick == 0:
	case isLeap:
		w.step++
	default:
		w.step += ticks
	}
	w.tick = tick
	if isStart {
		w.state = state.New(w.schema, math.MaxInt64)
	}
	if err := w.state.Next(f, isStart); err != nil {
		return err
	}
	switch {
	case isStart:
		return w.writeKeyframe(StartPart, f)
	case isLeap:
		return w.restart(f)
	case w.pending.Frames == 0:
		w.pending = Header{Kind: FramesPart, Step: w.step, Tick: uint64(tick)}
	}
	w.pending.Frames++
	w.columns.add(f)
	return nil
}

// restart is for a frame whose tick has leapt, which a client could not follow. Its calls go with the keyframe.
func (w *Writer) restart(f frame.Frame) error {
	if err := w.state.WriteKeyframe(&w.keyframe); err != nil {
		return err
	}
	if err := f.CopyCalls(&w.keyframe); err != nil {
		return err
	}
	return w.writeKeyframe(StartPart, w.keyframe.Frame)
}

// Flush writes the frames that have been added, and then a keyframe if one is due.
func (w *Writer) Flush() error {
	if w.pending.Frames == 0 {
		return nil
	}
	err := w.writePart(w.pending, w.columns[:]...)
	w.sinceKeyframe += w.columns.size() + partCost
	w.pending = Header{}
	w.columns.reset()
	if err != nil || w.sinceKeyframe < w.keyframeGap() {
		return err
	}
	if w.state.WriteKeyframe(&w.keyframe) != nil {
		// What a client has kept of some actor no longer fits a record. The frames still play, and a later keyframe may fit.
		w.sinceKeyframe = 0
		return nil
	}
	return w.writeKeyframe(KeyframePart, w.keyframe.Frame)
}

// keyframeGap returns the content after which the next keyframe is due.
func (w *Writer) keyframeGap() int {
	return max(min(usualKeyframeRatio*w.keyframeSize, slowKeyframeGap), leastKeyframeRatio*w.keyframeSize, leastKeyframeGap)
}

func (w *Writer) writeKeyframe(kind Kind, f frame.Frame) error {
	w.keys = append(w.keys, Key{w.step, w.offset})
	w.keyframeSize, w.sinceKeyframe = f.Len(), 0
	w.columns.add(f)
	defer w.columns.reset()
	return w.writePart(Header{Kind: kind, Step: w.step, Tick: uint64(w.tick), Frames: 1}, w.columns[:]...)
}

// Close writes the last frames, the index and the end. It does not close the output.
func (w *Writer) Close() error {
	if err := w.Flush(); err != nil {
		return err
	}
	var index []byte
	for _, key := range w.keys {
		index = binary.AppendUvarint(binary.AppendUvarint(index, key.Step), uint64(key.Offset))
	}
	indexOffset := w.offset
	if err := w.writePart(Header{Kind: IndexPart, Step: w.step}, index); err != nil {
		return err
	}
	return w.writePart(Header{Kind: EndPart, Step: w.step, Tick: uint64(indexOffset)})
}

func (w *Writer) writePart(h Header, content ...[]byte) error {
	encoder, size := encoders.Get().(*zstd.Encoder), 0
	w.body = w.body[:0]
	for _, column := range content {
		if len(column) > 0 {
			w.body, size = encoder.EncodeAll(column, w.body), size+len(column)
		}
	}
	encoders.Put(encoder)
	if max(size, len(w.body)) > math.MaxInt32 || h.Step >= maxStep {
		return errors.New("a tick is too large, or the recording too long, for the format")
	}
	h.Stored, h.Size, h.Checksum = uint32(len(w.body)), uint32(size), crc32.ChecksumIEEE(w.body)
	w.part = append(h.appendTo(w.part), w.body...)
	written, err := w.out.Write(w.part)
	w.offset += int64(written)
	w.part = w.part[:0]
	return err
}
