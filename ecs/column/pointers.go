package column

import (
	"reflect"
	"slices"
	"sync"
)

// knownOffsets has the results of pointerOffsets by type, since every world of a game has the same types.
var knownOffsets sync.Map

// pointerOffsets returns the offset of each word of a type that the collector follows. The caller must not change them.
func pointerOffsets(t reflect.Type) []uintptr {
	known, isKnown := knownOffsets.Load(t)
	if !isKnown {
		known, _ = knownOffsets.LoadOrStore(t, findPointers(t))
	}
	return known.([]uintptr)
}

func findPointers(t reflect.Type) (offsets []uintptr) {
	switch t.Kind() {
	case reflect.String, reflect.Slice, reflect.Map, reflect.Pointer, reflect.UnsafePointer, reflect.Func, reflect.Chan:
		return []uintptr{0}
	case reflect.Interface:
		// The first word is the type, which is never freed.
		return []uintptr{t.Size() / 2}
	case reflect.Struct:
		for field := range t.Fields() {
			for _, offset := range findPointers(field.Type) {
				offsets = append(offsets, field.Offset+offset)
			}
		}
	case reflect.Array:
		for _, offset := range findPointers(t.Elem()) {
			for i := range uintptr(t.Len()) {
				offsets = append(offsets, i*t.Elem().Size()+offset)
			}
		}
		slices.Sort(offsets)
	}
	return offsets
}
