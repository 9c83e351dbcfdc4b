package layout

import (
	"errors"
	"fmt"
	"math"
	"math/bits"
	"reflect"
	"strconv"
	"strings"
)

const (
	defaultAngleBits = 16
	// maxSteps keeps a count of steps exact in a float64.
	maxSteps = 1 << 52
)

func isSigned(kind reflect.Kind) bool  { return kind >= reflect.Int && kind <= reflect.Int64 }
func isInteger(kind reflect.Kind) bool { return kind >= reflect.Int && kind <= reflect.Uint64 }
func isFloat(kind reflect.Kind) bool   { return kind == reflect.Float32 || kind == reflect.Float64 }

func integerBounds(t reflect.Type) (least int64, most uint64) {
	if isSigned(t.Kind()) {
		return -1 << (t.Bits() - 1), 1<<(t.Bits()-1) - 1
	}
	return 0, math.MaxUint64 >> (64 - t.Bits())
}

// planNumber chooses how a number is quantised, and takes the words that it uses out of the tag.
func planNumber(t reflect.Type, words *tag) (s scalar, err error) {
	switch {
	case words.period != 0:
		s, err = planAngle(t, words)
	case words.step != 0 || words.bits != 0:
		s, err = planSteps(t, words)
	case isFloat(t.Kind()):
		s = scalar{operation: copyFloat, wide: t.Size() == 8}
		s.min, s.max, err = floatRange(words, math.Inf(-1), math.Inf(1))
	case words.min != "" || words.max != "":
		s, err = planIntegerRange(t, words)
	default:
		// An int has two cells on every machine, so that both ends agree.
		s = scalar{operation: copyBits, wide: t.Size() == 8 || t.Kind() == reflect.Int || t.Kind() == reflect.Uint}
	}
	words.min, words.max, words.step, words.period, words.bits = "", "", 0, 0, 0
	return s, err
}

func planAngle(t reflect.Type, words *tag) (scalar, error) {
	if !isFloat(t.Kind()) || words.min != "" || words.max != "" || words.step != 0 {
		return scalar{}, errors.New("angle is for a float, with bits and without min, max or step; write angle,bits=8")
	}
	width := words.bits
	if width == 0 {
		width = defaultAngleBits
	}
	scale := float64(uint64(1)<<width) / words.period
	return scalar{operation: angle, scale: scale, span: 1<<width - 1, min: -maxSteps / scale, max: maxSteps / scale}, nil
}

func floatRange(words *tag, least, most float64) (float64, float64, error) {
	low, high := least, most
	if words.min != "" {
		low, _ = strconv.ParseFloat(words.min, 64)
	}
	if words.max != "" {
		high, _ = strconv.ParseFloat(words.max, 64)
	}
	if low >= high {
		return 0, 0, errors.New("min must be less than max; correct one")
	}
	if low < least || high > most {
		return 0, 0, fmt.Errorf("min and max must lie from %g to %g for this type and step; narrow them", least, most)
	}
	return low, high, nil
}

func planSteps(t reflect.Type, words *tag) (s scalar, err error) {
	bounded := words.min != "" && words.max != ""
	step := words.step
	if words.bits != 0 {
		if step != 0 || !bounded {
			return s, errors.New("bits needs either angle, or min and max with no step; add or remove words")
		}
		low, high, err := floatRange(words, math.Inf(-1), math.Inf(1))
		if err != nil {
			return s, err
		}
		step = (high - low) / float64(uint64(1)<<words.bits-1)
	}
	s = scalar{operation: stepped, scale: 1 / step}
	// Dividing by 100 gives the float nearest to a decimal, where multiplying by 0.01 may not.
	if whole := math.Round(s.scale); math.Abs(s.scale-whole) < 1e-9*whole {
		s.scale = whole
	}

	least, most := -maxSteps*step, maxSteps*step
	switch {
	case isInteger(t.Kind()):
		low, high := integerBounds(t)
		least, most = max(least, float64(low), -maxSteps), min(most, float64(high), maxSteps)
	case t.Kind() == reflect.Float32:
		least, most = max(least, -math.MaxFloat32), min(most, math.MaxFloat32)
	}
	if s.min, s.max, err = floatRange(words, least, most); err != nil {
		return s, err
	}
	if first := s.min * s.scale; words.min != "" && math.Abs(first-math.Round(first)) > 1e-6 {
		s.origin = s.min
	}
	span := s.steps(s.max) - s.steps(s.min)
	if span == 0 {
		return s, errors.New("the step is larger than the range; make it smaller")
	}
	if s.wide = span > math.MaxUint32; !s.wide {
		s.lowest, s.span = s.steps(s.min), uint64(span)
	}
	return s, nil
}

func planIntegerRange(t reflect.Type, words *tag) (scalar, error) {
	least, high := integerBounds(t)
	low := uint64(least)
	for _, bound := range []struct {
		text  string
		value *uint64
	}{{words.min, &low}, {words.max, &high}} {
		if bound.text == "" {
			continue
		}
		var err error
		if isSigned(t.Kind()) {
			var signed int64
			signed, err = strconv.ParseInt(bound.text, 10, t.Bits())
			*bound.value = uint64(signed)
		} else {
			*bound.value, err = strconv.ParseUint(bound.text, 10, t.Bits())
		}
		if err != nil {
			return scalar{}, fmt.Errorf("%s is not a whole number that %v can hold; change the bound or the type", bound.text, t)
		}
	}
	if isSigned(t.Kind()) && int64(low) >= int64(high) || !isSigned(t.Kind()) && low >= high {
		return scalar{}, errors.New("min must be less than max; correct one")
	}
	return scalar{operation: rangedInt, lowest: int64(low), span: high - low, wide: high-low > math.MaxUint32}, nil
}

func (s *scalar) format() format {
	f := format{bits: 32, field: s.field}
	switch {
	case s.operation == copyFloat:
	case s.wide:
		f.varying = true
	case s.operation == copyBool:
		f.bits = 1
	case s.operation == copyBits:
		f.bits, f.varying = 8*s.size, s.size == 4
	default:
		f.bits = uint8(bits.Len64(s.span))
	}
	return f
}

// steps rounds halves up. The conversion stops a compiler from fusing the operations, so all machines agree.
func (s *scalar) steps(value float64) int64 {
	exact := float64((value-s.origin)*s.scale) + 0.5
	// This is math.Floor without the call that makes a loop spill: one less if cutting the fraction went up.
	cut := int64(exact)
	return cut + int64(math.Float64bits(exact-float64(cut)))>>63
}

// inRange compares as the field's own type does: a float32 cannot hold a bound such as 0.1 exactly.
func (s *scalar) inRange(value float64) bool {
	if s.kind == reflect.Float32 {
		return float32(value) >= float32(s.min) && float32(value) <= float32(s.max)
	}
	return value >= s.min && value <= s.max
}

// FindNumber returns where the numeric field with a dotted path lies in a struct.
func FindNumber(root reflect.Type, path string) (offset uintptr, kind reflect.Kind, err error) {
	missing := fmt.Errorf("%v has no numeric field %q; correct the name", root, path)
	t := root
	for name := range strings.SplitSeq(path, ".") {
		if t.Kind() != reflect.Struct {
			return 0, 0, missing
		}
		field, found := t.FieldByName(name)
		if !found {
			return 0, 0, missing
		}
		for _, index := range field.Index {
			if t.Kind() != reflect.Struct {
				return 0, 0, missing
			}
			offset, t = offset+t.Field(index).Offset, t.Field(index).Type
		}
	}
	if !isInteger(t.Kind()) && !isFloat(t.Kind()) {
		return 0, 0, missing
	}
	return offset, t.Kind(), nil
}
