package rep

import (
	"fmt"
	"reflect"
	"strings"
	"sync"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/internal/codec/layout"
)

// compile builds the layout of a type whose references are the ECS's entities.
func compile(t reflect.Type, options layout.Options) (*layout.Layout, error) {
	isLocal := func(field reflect.StructField) bool {
		return field.Name == "_" || strings.TrimSpace(field.Tag.Get("net")) == "-"
	}
	if err := ecs.CheckType(t, isLocal); err != nil {
		return nil, fmt.Errorf("type %v, %w", t, err)
	}
	options.Reference = reflect.TypeFor[ecs.Entity]()
	return layout.Compile(t, options)
}

// sharedLayouts has the layouts of rounders and codecs, which every server and client makes anew. A layout never changes.
var sharedLayouts sync.Map

// compileShared is [compile], once for each type and options.
func compileShared(t reflect.Type, options layout.Options) (*layout.Layout, error) {
	key := struct {
		t       reflect.Type
		options layout.Options
	}{t, options}
	if known, isKnown := sharedLayouts.Load(key); isKnown {
		return known.(*layout.Layout), nil
	}
	l, err := compile(t, options)
	if err == nil {
		sharedLayouts.Store(key, l)
	}
	return l, err
}
