package mirror

import (
	"math"
	"reflect"
	"slices"

	"github.com/cellcast/cellcast/internal/codec/layout"
)

// WholeComponent is the field of a watcher of all of them. It runs after those of single fields.
const WholeComponent = math.MaxInt

// Update is what happened to a component. The addresses are valid while the watcher runs.
type Update struct {
	Object         *Object
	Old, New       layout.Address
	Added, Removed bool
}

// Watcher is a hook on a component or on one top-level field.
type Watcher struct {
	Field int
	// Always runs it even if the same value came again.
	Always  bool
	Run     func(Update)
	removed bool
}

// Watch adds a watcher to the component with an index in the schema, and returns its remover.
func (m *Mirror) Watch(component int, w *Watcher) (remove func()) {
	k := m.ownKinds[component]
	if !k.watched {
		k.watched, k.old = true, layout.New(k.own.Type)
		for _, o := range m.byID {
			for _, c := range o.components {
				if c.kind == k && !c.isNew {
					m.receive(c, nil)
				}
			}
		}
	}
	// The list is copied, since it may be running.
	k.watchers = append(slices.Clone(k.watchers), w)
	slices.SortStableFunc(k.watchers, func(a, b *Watcher) int { return a.Field - b.Field })
	return func() {
		w.removed = true
		k.watchers = slices.DeleteFunc(slices.Clone(k.watchers), func(w *Watcher) bool { return w.removed })
	}
}

// receive brings the component's own copy up to date. The game's writes to the world never reach that copy.
func (m *Mirror) receive(c *instance, marks []layout.Mark) {
	if c.received.IsNil() {
		c.received = layout.New(c.kind.own.Type)
	}
	m.restore(c, c.received, marks)
}

func (m *Mirror) notify(o *Object) {
	for _, c := range o.dropped {
		if k := c.kind; k.watched && !c.received.IsNil() {
			k.old.Value(k.own.Type).SetZero()
			update := Update{Object: o, Old: c.received, New: k.old, Removed: true}
			for field := range c.marks {
				c.marks[field] = layout.Received
			}
			marks := c.ownMarks()
			k.compareFields(marks, update, !c.target.IsZero())
			m.runWatchers(k, marks, update)
		}
		m.recycle(c)
	}
	o.dropped = o.dropped[:0]
	for _, c := range o.components {
		if !c.marked {
			continue
		}
		retargeted := c.kind.Layout.HasTarget && m.noteTarget(c)
		if k := c.kind; k.watched {
			if old := k.old.Value(k.own.Type); c.received.IsNil() {
				old.SetZero()
			} else {
				old.Set(c.received.Value(k.own.Type))
			}
			m.receive(c, c.marks)
			update := Update{Object: o, Old: k.old, New: c.received, Added: c.isNew}
			marks := c.ownMarks()
			if c.gained || k.bridge != nil {
				k.compareFields(marks, update, retargeted)
			}
			m.runWatchers(k, marks, update)
		}
		if c.gained {
			c.withdrawn = 0
		}
		clear(c.marks)
		c.isNew, c.gained, c.marked = false, false, false
	}
}

// compareFields corrects the marks of values that came for the first time: an atom of zero need not be a zero value.
// It also corrects those of values that came over a bridge, which may have changed only in what the client lacks.
func (k *kind) compareFields(marks []layout.Mark, u Update, retargeted bool) {
	for i, field := range k.own.Fields {
		if marks[i] == 0 {
			continue
		}
		old, latest := u.Old.Add(field.Offset).Value(field.Type), u.New.Add(field.Offset).Value(field.Type)
		marks[i] = layout.Received
		if old.IsZero() != latest.IsZero() || !old.IsZero() && !reflect.DeepEqual(old.Addr().Interface(), latest.Addr().Interface()) {
			marks[i] |= layout.Changed
		}
	}
	if retargeted {
		marks[layout.TargetField] = layout.Received | layout.Changed
	}
}

func (m *Mirror) runWatchers(k *kind, marks []layout.Mark, u Update) {
	for _, w := range k.watchers {
		var mark layout.Mark
		switch {
		case w.Field != WholeComponent:
			mark = marks[w.Field]
		case u.Added || u.Removed:
			mark = layout.Changed
		default:
			for _, fieldMark := range marks {
				mark |= fieldMark
			}
		}
		// An earlier hook may have destroyed the entity.
		if (mark&layout.Changed != 0 || w.Always && mark != 0 && !u.Removed) && !w.removed && m.world.Alive(u.Object.Entity) {
			w.Run(u)
		}
	}
}
