package archive

import (
	"encoding/binary"
	"fmt"
	"math"
	"reflect"
	"time"

	"github.com/mlange-42/arche/ecs"

	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/wire"
)

type reader struct {
	data     []byte
	entities []ecs.Entity
	memory   int
	err      error
}

// Read fills the zero value that a pointer points to, and keeps none of the data. Reference 1 is entities[0], and one
// beyond them is nil. A number may have changed type if it still fits. Every error matches [wire.ErrMalformed].
func (s *Shape) Read(data []byte, pointer any, entities []ecs.Entity) error {
	r := reader{data: data, entities: entities}
	if r.value(s, reflect.ValueOf(pointer).Elem(), 0); len(r.data) > 0 {
		r.fail("bytes follow the value")
	}
	return r.err
}

func (r *reader) fail(why string) {
	if r.data = nil; r.err == nil {
		r.err = fmt.Errorf("%w: %s", wire.ErrMalformed, why)
	}
}

func (r *reader) misfit(s *Shape) { r.fail("the stored value does not fit " + s.typ.String()) }

// fixed returns a little-endian number of up to 8 bytes.
func (r *reader) fixed(size int) uint64 {
	if len(r.data) < size {
		r.fail("it ends early")
		return 0
	}
	var number [8]byte
	r.data = r.data[copy(number[:size], r.data):]
	return binary.LittleEndian.Uint64(number[:])
}

func (r *reader) uvarint() uint64 {
	number, size := binary.Uvarint(r.data)
	if size <= 0 {
		r.fail("a number is cut short")
		return 0
	}
	r.data = r.data[size:]
	return number
}

// count reads a number of things, each of which takes at least a byte.
func (r *reader) count() int {
	count := r.uvarint()
	if count > uint64(len(r.data)) {
		r.fail("a length is beyond the data")
		return 0
	}
	return int(count)
}

func (r *reader) bytes() (data []byte) {
	length := r.count()
	data, r.data = r.data[:length], r.data[length:]
	return data
}

func (r *reader) tag(depth int) byte {
	if depth > maxDepth {
		r.fail("it is nested too deeply")
	}
	return byte(r.fixed(1))
}

func (r *reader) value(s *Shape, v reflect.Value, depth int) {
	switch tag := r.tag(depth); {
	case tag == tagZero:
	case tag >= tagSigned && tag <= tagFloat64:
		r.number(tag, s, v)
	case tag == tagBytes && s.tag == tagList:
		r.widen(s, v)
	case tag != s.tag:
		r.misfit(s)
	case tag == tagTrue:
		v.SetBool(true)
	case tag == tagReference:
		if index := r.uvarint() - 1; index < uint64(len(r.entities)) {
			*pointerTo[ecs.Entity](v) = r.entities[index]
		}
	case tag == tagTime:
		if pointerTo[time.Time](v).UnmarshalBinary(r.bytes()) != nil {
			r.misfit(s)
		}
	case tag == tagCustom:
		var bits wire.BitReader
		bits.Reset(r.bytes())
		if v.Addr().Interface().(rep.Custom).DecodeNet(&bits); bits.Err() != nil {
			r.misfit(s)
		}
	case tag == tagBytes && v.Kind() == reflect.String:
		v.SetString(string(r.bytes()))
	case tag == tagBytes:
		if data := r.bytes(); r.makeRoom(s, v, len(data)) {
			copy(v.Bytes(), data)
		}
	case tag == tagList:
		count := r.count()
		r.makeRoom(s, v, count)
		for i := 0; i < count && r.err == nil; i++ {
			r.value(s.elem, v.Index(i), depth+1)
		}
	case tag == tagStruct:
		r.structure(s, v, depth)
	case tag == tagMap:
		r.pairs(s, v, depth)
	}
}

func (r *reader) number(tag byte, s *Shape, v reflect.Value) {
	switch tag {
	case tagUnsigned:
		r.setInteger(s, v, r.uvarint(), false)
	case tagSigned:
		zigzag := r.uvarint()
		r.setInteger(s, v, zigzag>>1+zigzag&1, zigzag&1 == 1)
	case tagFloat32:
		if bits := uint32(r.fixed(4)); s.tag == tag {
			*pointerTo[uint32](v) = bits
		} else {
			r.setFloat(s, v, float64(math.Float32frombits(bits)))
		}
	case tagFloat64:
		r.setFloat(s, v, math.Float64frombits(r.fixed(8)))
	}
}

func (r *reader) setInteger(s *Shape, v reflect.Value, size uint64, negative bool) {
	signed, float := int64(size), float64(size)
	if negative {
		signed, float = -signed, -float
	}
	switch {
	case s.tag == tagUnsigned && !negative && !v.OverflowUint(size):
		v.SetUint(size)
	case s.tag == tagSigned && signed < 0 == negative && !v.OverflowInt(signed):
		v.SetInt(signed)
	default:
		r.setFloat(s, v, float)
	}
}

func (r *reader) setFloat(s *Shape, v reflect.Value, number float64) {
	if v.CanFloat() && !v.OverflowFloat(number) {
		v.SetFloat(number)
	} else {
		r.misfit(s)
	}
}

// widen reads bytes into a list whose elements have become wider numbers.
func (r *reader) widen(s *Shape, v reflect.Value) {
	data := r.bytes()
	r.makeRoom(s, v, len(data))
	for i := 0; i < len(data) && r.err == nil; i++ {
		r.setInteger(s.elem, v.Index(i), uint64(data[i]), false)
	}
}

// makeRoom has an array, a slice or a map ready for a number of elements, or fails.
func (r *reader) makeRoom(s *Shape, v reflect.Value, count int) bool {
	if v.Kind() == reflect.Array {
		if count > v.Len() {
			r.misfit(s)
		}
	} else if r.memory += s.memoryOf(count); r.memory > maxMemory {
		r.fail("it takes too much memory")
	} else if v.Kind() == reflect.Slice {
		v.Set(reflect.MakeSlice(s.typ, count, count))
	} else {
		v.Set(reflect.MakeMap(s.typ))
	}
	return r.err == nil
}

func (r *reader) structure(s *Shape, v reflect.Value, depth int) {
	for count := r.count(); count > 0 && r.err == nil; count-- {
		f := s.field(r.bytes())
		if f == nil {
			r.skip(depth + 1)
		} else if r.value(f.shape, fieldOf(v, f.index), depth+1); r.err != nil {
			r.err = fmt.Errorf("field %s: %w", f.name, r.err)
		}
	}
}

func (r *reader) pairs(s *Shape, v reflect.Value, depth int) {
	count := r.count()
	for r.makeRoom(s, v, count); count > 0 && r.err == nil; count-- {
		key, elem := reflect.New(s.key.typ).Elem(), reflect.New(s.elem.typ).Elem()
		r.value(s.key, key, depth+1)
		r.value(s.elem, elem, depth+1)
		if !key.Comparable() {
			r.misfit(s)
			return
		}
		v.SetMapIndex(key, elem)
	}
}

func (r *reader) skip(depth int) {
	switch tag := r.tag(depth); tag {
	case tagZero, tagTrue:
	case tagSigned, tagUnsigned, tagReference:
		r.uvarint()
	case tagFloat32:
		r.fixed(4)
	case tagFloat64:
		r.fixed(8)
	case tagBytes, tagTime, tagCustom:
		r.bytes()
	case tagList, tagStruct, tagMap:
		for count := r.count(); count > 0 && r.err == nil; count-- {
			switch tag {
			case tagStruct:
				r.bytes()
			case tagMap:
				r.skip(depth + 1)
			}
			r.skip(depth + 1)
		}
	default:
		r.fail("a tag is unknown")
	}
}
