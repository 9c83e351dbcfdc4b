package archive

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"time"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/wire"
)

// ErrTooLarge is matched by every error of a write.
var ErrTooLarge = errors.New("the value is too large")

var (
	errTooDeep   = fmt.Errorf("%w: it is nested more than %d deep, or contains itself", ErrTooLarge, maxDepth)
	errTooLong   = fmt.Errorf("%w: it takes over 1 GiB", ErrTooLarge)
	errTooSparse = fmt.Errorf("%w: it has over 64 MiB of slices and maps that are mostly zero", ErrTooLarge)
)

// MaxLength bounds any output, since a small value whose slices share their elements can be endless when written out.
const MaxLength = 1 << 30

// Encoder writes values. The same value always gives the same bytes, and once the encoder has met values of its size
// it allocates nothing. The zero value is ready.
type Encoder struct {
	// Numbers has what a reference is stored as. One to an entity with no number is stored as nil.
	Numbers *Numbering
	// Number, unless it is nil, is asked in place of Numbers.
	Number func(ecs.Entity) int
	// Copies, unless it is nil, made every value that has a map or a custom encoding.
	Copies *Cloner

	out    []byte
	memory int64
	err    error
	// isDigesting has references written as their handles, which do not depend on the numbering.
	isDigesting bool

	bits wire.BitWriter
	// cursors has those that are not in use.
	cursors map[*Shape][]*cursor
}

// Append appends the value that a pointer points to. See [Encoder.Append].
func (s *Shape) Append(out []byte, pointer any, numbers *Numbering) ([]byte, error) {
	w := Encoder{Numbers: numbers}
	return w.Append(out, s, reflect.ValueOf(pointer).Elem(), nil)
}

// Append appends an addressable value, merged with the unknown data that it was read with, if any. It brings that data
// up to date with the value: what belonged to an element that has gone is forgotten.
func (w *Encoder) Append(out []byte, s *Shape, v reflect.Value, u *Unknown) ([]byte, error) {
	if u != nil {
		s.merging.Lock()
		defer s.merging.Unlock()
	}
	w.begin(out)
	w.value(s, v, u, 0)
	if w.mayGoOn(0) && w.memory > maxMemory(len(w.out)-len(out)) {
		w.err = errTooSparse
	}
	w.memory += int64(s.typ.Size())
	return w.end()
}

// Memory returns what the value of the last Append takes, with the elements of its slices and maps.
func (w *Encoder) Memory() int64 { return w.memory }

// AppendRaw appends a value that [ReadRaw] returned.
func (w *Encoder) AppendRaw(out []byte, raw Raw) []byte {
	w.begin(out)
	w.raw(raw)
	out, w.out = w.out, nil
	return out
}

func (w *Encoder) begin(out []byte) {
	w.out, w.memory, w.err, w.isDigesting = out, 0, nil, false
}

func (w *Encoder) end() ([]byte, error) {
	out := w.out
	w.out = nil
	return out, w.err
}

// mayGoOn reports whether the write has not failed, and fails it if it has reached a limit.
func (w *Encoder) mayGoOn(depth int) bool {
	if depth > maxDepth {
		w.err = errTooDeep
	} else if len(w.out) > MaxLength {
		w.err = errTooLong
	}
	return w.err == nil
}

// value appends at least one byte.
func (w *Encoder) value(s *Shape, v reflect.Value, u *Unknown, depth int) {
	if !w.mayGoOn(depth) {
		w.out = append(w.out, tagZero)
		return
	}
	if u != nil && u.isOriginal && w.original(s, v, u, depth) {
		return
	}
	switch s.tag {
	case tagList:
		w.list(s, s.viewOf(v), u, depth)
	case tagStruct:
		w.structure(s, v, u, depth)
	case tagMap:
		w.pairs(s, v, u, depth)
	case tagBytes:
		w.bytes(v, u)
	case tagReference:
		w.reference(*pointerTo[ecs.Entity](v))
	case tagTime:
		w.time(*pointerTo[time.Time](v))
	case tagCustom:
		w.custom(s, v)
	default:
		w.out = appendScalar(w.out, s.tag, v)
	}
}

// original writes what was stored for a value that did not fit exactly, unless the value has changed since.
func (w *Encoder) original(s *Shape, v reflect.Value, u *Unknown, depth int) (written bool) {
	sum, _ := w.digest(s, v, depth)
	if sum != u.check && w.err == nil {
		*u = Unknown{}
		return false
	}
	w.raw(u.extra)
	return true
}

func appendScalar(out []byte, tag byte, v reflect.Value) []byte {
	switch tag {
	case tagTrue:
		if v.Bool() {
			return append(out, tagTrue)
		}
	case tagSigned:
		if number := v.Int(); number != 0 {
			return binary.AppendVarint(append(out, tag), number)
		}
	case tagUnsigned:
		if number := v.Uint(); number != 0 {
			return binary.AppendUvarint(append(out, tag), number)
		}
	case tagFloat32:
		// Going through a float64 would change a signalling NaN.
		if bits := *pointerTo[uint32](v); bits != 0 {
			return binary.LittleEndian.AppendUint32(append(out, tag), bits)
		}
	case tagFloat64:
		if bits := math.Float64bits(v.Float()); bits != 0 {
			return binary.LittleEndian.AppendUint64(append(out, tag), bits)
		}
	}
	return append(out, tagZero)
}

func (w *Encoder) reference(e ecs.Entity) {
	number := uint64(w.Numbers.Of(e))
	if w.isDigesting {
		number = uint64(ecs.Generation(e))<<32 | uint64(e.ID())
	} else if w.Number != nil {
		number = uint64(w.Number(e))
	}
	if number == 0 {
		w.out = append(w.out, tagZero)
		return
	}
	w.out = binary.AppendUvarint(append(w.out, tagReference), number)
}

func (w *Encoder) raw(raw Raw) {
	written := 0
	for _, r := range raw.references {
		w.out = append(w.out, raw.data[written:r.offset]...)
		w.reference(r.target)
		written = r.offset
	}
	w.out = append(w.out, raw.data[written:]...)
}

func (w *Encoder) time(t time.Time) {
	if t.IsZero() {
		w.out = append(w.out, tagZero)
		return
	}
	start := w.open(tagTime)
	out, err := t.AppendBinary(w.out)
	if err != nil {
		// Only a zone's offset can fail to fit, and the instant matters more.
		out, _ = t.UTC().AppendBinary(w.out)
	}
	w.out = out
	w.close(start, len(out)-start-headSize)
}

func (w *Encoder) custom(s *Shape, v reflect.Value) {
	var encoding []byte
	if w.Copies != nil {
		copied := w.Copies.contentOf(s, v)
		encoding = w.Copies.encodings[copied.start:][:copied.count]
	} else {
		encoding = encodeCustom(&w.bits, v)
	}
	if len(encoding) == 0 {
		w.out = append(w.out, tagZero)
		return
	}
	w.out = AppendBytes(append(w.out, tagCustom), encoding)
}

func (w *Encoder) bytes(v reflect.Value, u *Unknown) {
	switch kind := v.Kind(); {
	case kind == reflect.String && v.Len() > 0:
		w.out = AppendBytes(append(w.out, tagBytes), v.String())
	case kind == reflect.Slice && !v.IsNil():
		w.out = AppendBytes(append(w.out, tagBytes), v.Bytes())
	case kind == reflect.Array && u != nil && u.count > 0:
		w.out = binary.AppendUvarint(append(w.out, tagBytes), uint64(v.Len()+u.count))
		w.out = append(append(w.out, v.Bytes()...), u.extra.data...)
	case kind == reflect.Array && !v.IsZero():
		w.out = AppendBytes(append(w.out, tagBytes), bytes.TrimRight(v.Bytes(), "\x00"))
	default:
		w.out = append(w.out, tagZero)
	}
}

// AppendBytes appends what [Fields.Bytes] reads.
func AppendBytes[T string | []byte](out []byte, data T) []byte {
	return append(binary.AppendUvarint(out, uint64(len(data))), data...)
}

// headSize is the size of a tag and of a count below 128.
const headSize = 2

// open appends a tag and room for a count, which close fills in once it is known.
func (w *Encoder) open(tag byte) (start int) {
	w.out = append(w.out, tag, 0)
	return len(w.out) - headSize
}

func (w *Encoder) close(start, count int) {
	if count < 0x80 {
		w.out[start+1] = byte(count)
		return
	}
	var buffer [binary.MaxVarintLen64]byte
	w.out = slices.Replace(w.out, start+1, start+headSize, binary.AppendUvarint(buffer[:0], uint64(count))...)
}

// closeOrZero is close for a type whose value is zero if it has nothing in it.
func (w *Encoder) closeOrZero(start, count int) {
	if count == 0 {
		w.out = append(w.out[:start], tagZero)
		return
	}
	w.close(start, count)
}

// extra appends a node's unknown fields, elements or pairs, and returns how many.
func (w *Encoder) extra(u *Unknown) int {
	if u == nil {
		return 0
	}
	w.raw(u.extra)
	return u.count
}

func (w *Encoder) list(s *Shape, v reflect.Value, u *Unknown, depth int) {
	if u != nil && u.parts != nil {
		w.follow(s, v, u, depth)
	}
	isSlice := v.Kind() == reflect.Slice
	if isSlice && v.IsNil() {
		w.out = append(w.out, tagZero)
		return
	}
	keepsZeros := isSlice || u != nil && u.count > 0
	start := w.open(tagList)
	end, count := len(w.out), 0
	for i, length := 0, v.Len(); i < length && w.err == nil; i++ {
		at := len(w.out)
		w.value(s.elem, v.Index(i), u.part(i), depth+1)
		if keepsZeros || w.out[at] != tagZero {
			end, count = len(w.out), i+1
		}
	}
	w.out = w.out[:end]
	count += w.extra(u)
	if isSlice {
		w.memory += s.memoryOf(count)
		w.close(start, count)
	} else {
		w.closeOrZero(start, count)
	}
}

func (w *Encoder) structure(s *Shape, v reflect.Value, u *Unknown, depth int) {
	if u != nil && s.declaresKey() && w.identify(s, v, depth) != u.check && w.err == nil {
		*u = Unknown{}
	}
	start, count := w.open(tagStruct), 0
	for position := range s.fields {
		f := &s.fields[position]
		before := len(w.out)
		w.out = AppendBytes(w.out, f.name)
		at := len(w.out)
		w.value(f.shape, v.Field(f.index), u.part(position), depth+1)
		if w.out[at] == tagZero {
			w.out = w.out[:before]
		} else {
			count++
		}
	}
	w.closeOrZero(start, count+w.extra(u))
}
