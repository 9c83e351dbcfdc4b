package archive

import (
	"bytes"
	"encoding/binary"
	"errors"
	"reflect"
	"slices"
	"time"

	"github.com/mlange-42/arche/ecs"

	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/wire"
)

// ErrTooLarge means that a value is nested more than 64 deep, or holds more than 16 MiB in slices and maps.
var ErrTooLarge = errors.New("the value is nested too deeply or takes too much memory")

type writer struct {
	numbers map[ecs.Entity]int
	memory  int
	err     error
}

// Append appends the value that a pointer points to. A reference is stored as its entity's number, which starts at 1,
// and as nil if it has none.
func (s *Shape) Append(out []byte, pointer any, numbers map[ecs.Entity]int) ([]byte, error) {
	w := writer{numbers: numbers}
	out = w.value(out, s, reflect.ValueOf(pointer).Elem(), 0)
	return out, w.err
}

func (w *writer) value(out []byte, s *Shape, v reflect.Value, depth int) []byte {
	if kind := v.Kind(); s.elem != nil && (kind == reflect.Slice || kind == reflect.Map) {
		w.memory += s.memoryOf(v.Len())
	}
	if depth > maxDepth || w.memory > maxMemory {
		w.err = ErrTooLarge
	}
	if w.err != nil {
		return append(out, tagZero)
	}
	switch s.tag {
	case tagTrue:
		if v.Bool() {
			return append(out, tagTrue)
		}
	case tagSigned:
		if v.Int() != 0 {
			return binary.AppendVarint(append(out, s.tag), v.Int())
		}
	case tagUnsigned:
		if v.Uint() != 0 {
			return binary.AppendUvarint(append(out, s.tag), v.Uint())
		}
	case tagFloat32:
		if bits := *pointerTo[uint32](v); bits != 0 {
			return binary.LittleEndian.AppendUint32(append(out, s.tag), bits)
		}
	case tagFloat64:
		if bits := *pointerTo[uint64](v); bits != 0 {
			return binary.LittleEndian.AppendUint64(append(out, s.tag), bits)
		}
	case tagReference:
		if number := w.numbers[*pointerTo[ecs.Entity](v)]; number != 0 {
			return binary.AppendUvarint(append(out, s.tag), uint64(number))
		}
	case tagBytes, tagTime, tagCustom:
		if data := w.bytesOf(s, v); len(data) > 0 {
			return appendBytes(append(out, s.tag), data)
		}
	case tagList:
		return w.list(out, s, v, depth)
	case tagStruct:
		return w.structure(out, s, v, depth)
	case tagMap:
		return w.pairs(out, s, v, depth)
	}
	return append(out, tagZero)
}

func (w *writer) bytesOf(s *Shape, v reflect.Value) (data []byte) {
	switch {
	case s.tag == tagTime:
		if t := pointerTo[time.Time](v); !t.IsZero() {
			data, w.err = t.MarshalBinary()
		}
		return data
	case s.tag == tagCustom:
		var bits wire.BitWriter
		v.Addr().Interface().(rep.Custom).EncodeNet(&bits)
		return bits.Bytes()
	case v.Kind() == reflect.String:
		return []byte(v.String())
	case v.Kind() == reflect.Array:
		return bytes.TrimRight(v.Bytes(), "\x00")
	default:
		return v.Bytes()
	}
}

func appendBytes[T string | []byte](out []byte, data T) []byte {
	return append(binary.AppendUvarint(out, uint64(len(data))), data...)
}

// enclose puts a tag and a count before what was appended from start on.
func enclose(out []byte, start int, tag byte, count int) []byte {
	if count == 0 {
		return append(out[:start], tagZero)
	}
	var head [1 + binary.MaxVarintLen64]byte
	return slices.Insert(out, start, binary.AppendUvarint(append(head[:0], tag), uint64(count))...)
}

func (w *writer) list(out []byte, s *Shape, v reflect.Value, depth int) []byte {
	start, end, count := len(out), len(out), 0
	for i := 0; i < v.Len() && w.err == nil; i++ {
		at := len(out)
		if out = w.value(out, s.elem, v.Index(i), depth+1); out[at] != tagZero || v.Kind() == reflect.Slice {
			end, count = len(out), i+1
		}
	}
	return enclose(out[:end], start, tagList, count)
}

func (w *writer) structure(out []byte, s *Shape, v reflect.Value, depth int) []byte {
	start, count := len(out), 0
	for _, f := range s.fields {
		before := len(out)
		out = appendBytes(out, f.name)
		at := len(out)
		if out = w.value(out, f.shape, fieldOf(v, f.index), depth+1); out[at] == tagZero {
			out = out[:before]
		} else {
			count++
		}
	}
	return enclose(out, start, tagStruct, count)
}

// pairs writes a map in the order of its bytes, so that the same value always gives the same ones.
func (w *writer) pairs(out []byte, s *Shape, v reflect.Value, depth int) []byte {
	key, elem := reflect.New(s.key.typ).Elem(), reflect.New(s.elem.typ).Elem()
	pairs := make([][]byte, 0, v.Len())
	for next := v.MapRange(); w.err == nil && next.Next(); {
		key.SetIterKey(next)
		elem.SetIterValue(next)
		pairs = append(pairs, w.value(w.value(nil, s.key, key, depth+1), s.elem, elem, depth+1))
	}
	slices.SortFunc(pairs, bytes.Compare)
	return enclose(append(out, slices.Concat(pairs...)...), len(out), tagMap, len(pairs))
}
