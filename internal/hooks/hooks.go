// Package hooks keeps a game's callbacks in the order that it added them.
package hooks

import "slices"

// List holds callbacks of type F. Adding and removing are safe while the list is being run.
type List[F any] struct {
	entries []*entry[F]
}

type entry[F any] struct {
	hook    F
	removed bool
}

// Add appends a hook and returns its remover, which may be called more than once.
func (l *List[F]) Add(hook F) (remove func()) {
	added := &entry[F]{hook: hook}
	l.entries = append(l.entries, added)
	return func() {
		added.removed = true
		// A copy, since All may be ranging over the old slice.
		l.entries = slices.DeleteFunc(slices.Clone(l.entries), func(e *entry[F]) bool { return e.removed })
	}
}

// Len returns the number of hooks.
func (l *List[F]) Len() int { return len(l.entries) }

// All yields the hooks that were there when it started and have not been removed since.
func (l *List[F]) All(yield func(F) bool) {
	for _, e := range l.entries {
		if !e.removed && !yield(e.hook) {
			return
		}
	}
}

// Run calls every hook of a list with one argument.
func Run[A any](l *List[func(A)], argument A) {
	for hook := range l.All {
		hook(argument)
	}
}

// Signal calls every hook of a list that takes no argument.
func Signal(l *List[func()]) {
	for hook := range l.All {
		hook()
	}
}
