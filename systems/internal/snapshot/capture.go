package snapshot

import (
	"bytes"
	"fmt"
	"reflect"
	"slices"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/repgraph"
	"github.com/cellcast/cellcast/systems/internal/archive"
	"github.com/cellcast/cellcast/systems/server"
	"github.com/cellcast/cellcast/wire"
)

// maxEntities is the most actors and subobjects in a snapshot.
const maxEntities = 1_000_000

// maxScratch is the most bytes of output buffer that are kept from one snapshot for the next.
const maxScratch = 16 << 20

// Memo is what one player's last snapshot left, so that the next encodes only the components that have changed. The
// zero value is ready.
type Memo struct {
	state    []byte
	entities []ecs.Entity
	// labels has an entry for each entity, and values one for each marker and component, in the order of the state.
	labels []label
	values []memoValue
	images []byte
}

// Entities returns those of the last snapshot, which the caller must not change.
func (m *Memo) Entities() []ecs.Entity { return m.entities }

// label is what the server calls an entity. Its name as a static subobject is fixed for as long as its id is.
type label struct {
	id     wire.NetID
	static string
	// The entity's values end before the index valuesEnd.
	layout    layout
	valuesEnd int
}

type memoValue struct {
	of      *component
	unknown *archive.Unknown
	// target is that of a relation.
	target ecs.Entity
	// image is a range of the memo's images, and encoded of its state.
	image, encoded byteRange
}

type byteRange struct{ start, end int }

func (r byteRange) length() int { return r.end - r.start }

func (r byteRange) in(data []byte) []byte { return data[r.start:r.end] }

// snapshotWriter takes one snapshot at a time, in the form of the type snapshot. Its buffers last from one to the next.
type snapshotWriter struct {
	*Snapshotter
	// own is the group of the player whose snapshot it is, or zero.
	own repgraph.Group
	// count is how many entities it holds. Any later number is that of an entity outside it.
	count int
	// last is nil unless there is a memo to fill. It is empty if the entities have changed, and with them the numbers.
	last *Memo
	next Memo
	err  error

	builder archive.Builder
	encoder archive.Encoder
	encoded []byte
	marker  rep.Subobject
	present []*component
	// settings is what settingsOf returned last.
	settings []server.Setting
	// edits and scratch are those of splice.
	edits   []edit
	scratch []byte
}

// Capture returns a snapshot of what Gather returned, in at most limit bytes. Player is nil for an actor's.
func (c *Snapshotter) Capture(entities []ecs.Entity, player *server.Player, limit int) ([]byte, error) {
	return c.capture(entities, groupOf(player), limit)
}

func (c *Snapshotter) capture(entities []ecs.Entity, own repgraph.Group, limit int) ([]byte, error) {
	c.numbers.Reset()
	for _, e := range entities {
		c.numbers.Add(e)
	}
	defer c.writer.release()
	state, err := c.writer.write(c, own, nil)
	if err != nil {
		return nil, err
	}
	if len(state) > limit {
		return nil, fmt.Errorf("%w: the state takes %d bytes, and at most %d can be stored", rep.ErrTooLarge, len(state), limit)
	}
	return bytes.Clone(state), nil
}

// Recapture returns what Capture would for all that Gather finds from a root. If that is as it was the last time, it
// returns the same slice and allocates nothing. It never writes to a slice that it has returned, and leaves the memo as
// it was if it fails or panics.
func (c *Snapshotter) Recapture(m *Memo, root ecs.Entity, player *server.Player) ([]byte, error) {
	c.numberOwned(root, ecs.Entity{})
	defer c.writer.release()
	last := m
	if !slices.Equal(m.entities, c.numbers.Entities()) {
		last = new(Memo)
	} else if c.writer.splice(c, groupOf(player), m) {
		return m.state, nil
	}
	state, err := c.writer.write(c, groupOf(player), last)
	if err != nil {
		return nil, err
	}
	if !bytes.Equal(state, m.state) {
		m.state = bytes.Clone(state)
	}
	next := &c.writer.next
	m.entities = append(m.entities[:0], c.numbers.Entities()...)
	m.labels = append(m.labels[:0], next.labels...)
	m.images = append(m.images[:0], next.images...)
	clear(m.values)
	m.values = append(m.values[:0], next.values...)
	return m.state, nil
}

// write returns a snapshot of the numbered entities, which is valid until the writer is released.
func (w *snapshotWriter) write(c *Snapshotter, own repgraph.Group, last *Memo) ([]byte, error) {
	entities := c.numbers.Entities()
	if len(entities) > maxEntities {
		return nil, fmt.Errorf("%w: %d entities, and at most %d can be saved together", rep.ErrTooLarge, len(entities), maxEntities)
	}
	w.Snapshotter, w.own, w.last, w.err, w.encoder.Numbers = c, own, last, nil, &c.numbers
	w.count = len(entities)
	c.unknowns.noticeReset()
	w.builder.Out = append(w.builder.Out[:0], formatVersion)
	w.builder.List(w.builder.Struct(), "Entities", len(entities))
	for i := 0; i < len(entities) && w.err == nil; i++ {
		w.entity(entities[i], i)
	}
	return w.builder.Out, w.err
}

func (w *snapshotWriter) release() {
	if cap(w.builder.Out)+cap(w.next.images)+cap(w.scratch) > maxScratch {
		*w = snapshotWriter{}
		return
	}
	clear(w.next.values)
	w.next = Memo{labels: w.next.labels[:0], values: w.next.values[:0], images: w.next.images[:0]}
	w.last = nil
}

func (w *snapshotWriter) entity(e ecs.Entity, index int) {
	isActor := w.IsActor(e)
	labelled := w.label(e, index, isActor)
	mask := ecs.MaskOf(w.world, e)
	unknown := w.unknowns.of(e, &mask)

	b := &w.builder
	stored := b.Struct()
	b.Uint(stored, "ID", uint64(labelled.id))
	if isActor {
		if pawn := w.numbers.Of(w.server.Pawn(e)); pawn > index+1 && pawn <= w.count {
			b.Int(stored, "Pawn", pawn)
		}
		w.value(stored, "Marker", &w.actor, w.pointer(e, &w.actor), unknown)
	} else {
		w.loadMarker(e)
		if unknown != nil && unknown.static != "" && w.server.Subobject(w.marker.Of, unknown.static).IsZero() {
			labelled.static = unknown.static
		}
		b.Int(stored, "Of", w.numbers.Of(w.marker.Of))
		b.String(stored, "Static", labelled.static)
		w.value(stored, "Marker", &w.subobject, reflect.ValueOf(&w.marker), unknown)
	}
	w.componentsOf(stored, e, &mask, unknown)
	b.Bytes(stored, "Settings", encodeSettings(w.settingsOf(e), w.own))
	if w.last != nil {
		w.next.labels[index].layout = w.layout(e)
		w.next.labels[index].valuesEnd = len(w.next.values)
	}
}

func (w *snapshotWriter) label(e ecs.Entity, index int, isActor bool) label {
	labelled := label{id: w.server.ID(e)}
	if w.FormerIDs != nil {
		labelled.id = w.FormerIDs[e]
	}
	switch {
	case isActor:
	case w.last != nil && index < len(w.last.labels) && w.last.labels[index].id == labelled.id:
		labelled = w.last.labels[index]
	default:
		labelled.static = w.staticName(w.subobjectOf(e).Of, e)
	}
	if w.last != nil {
		w.next.labels = append(w.next.labels, labelled)
	}
	return labelled
}

func (w *snapshotWriter) componentsOf(stored archive.Struct, e ecs.Entity, mask *ecs.Mask, unknown *unknownData) {
	w.present = w.present[:0]
	for i := range w.components {
		if mask.Get(w.components[i].id) {
			w.present = append(w.present, &w.components[i])
		}
	}
	var others []unknownComponent
	if unknown != nil {
		others = unknown.components
	}

	b := &w.builder
	b.List(stored, "Components", len(w.present)+len(others))
	for _, of := range w.present {
		entry := b.Struct()
		b.String(entry, "Name", of.name)
		w.value(entry, "Value", of, w.pointer(e, of), unknown)
		if of.isRelation {
			target := ecs.Target(w.world, e, of.id)
			b.Int(entry, "Target", w.numbers.Of(target))
			if w.last != nil && w.err == nil {
				w.next.values[len(w.next.values)-1].target = target
			}
		}
	}
	for _, other := range others {
		w.encoded = w.encoder.AppendRaw(w.encoded[:0], other.value)
		entry := b.Struct()
		b.String(entry, "Name", other.name)
		b.Bytes(entry, "Value", w.encoded)
		b.Int(entry, "Target", w.numbers.Of(other.target))
	}
}

// value writes a marker or a component as a field of bytes.
func (w *snapshotWriter) value(to archive.Struct, name string, of *component, pointer reflect.Value, unknown *unknownData) {
	if w.err != nil {
		return
	}
	noted := memoValue{of: of, unknown: unknown.fieldsOf(of.id)}
	encoded, err := w.encode(&noted, pointer)
	if err == nil && len(encoded) > archive.MaxLength-len(w.builder.Out) {
		err = fmt.Errorf("the state takes more than %d bytes", archive.MaxLength)
	}
	if err != nil {
		w.err = fmt.Errorf("%w: component %q: %w", rep.ErrTooLarge, of.name, err)
		return
	}
	w.builder.Bytes(to, name, encoded)
	if w.last != nil {
		noted.encoded = byteRange{len(w.builder.Out) - len(encoded), len(w.builder.Out)}
		w.next.values = append(w.next.values, noted)
	}
}

// encode returns a value's bytes, from the last snapshot if its image is as it was then.
func (w *snapshotWriter) encode(noted *memoValue, pointer reflect.Value) (encoded []byte, err error) {
	if w.last != nil {
		start := len(w.next.images)
		w.next.images, err = w.encoder.AppendImage(w.next.images, noted.of.shape, pointer)
		if err != nil {
			return nil, err
		}
		noted.image = byteRange{start, len(w.next.images)}
		if index := len(w.next.values); index < len(w.last.values) {
			was := &w.last.values[index]
			if was.of == noted.of && was.unknown == noted.unknown && bytes.Equal(was.image.in(w.last.images), w.next.images[start:]) {
				return was.encoded.in(w.last.state), nil
			}
		}
	}
	w.encoded, err = w.encoder.Append(w.encoded[:0], noted.of.shape, pointer.Elem(), noted.unknown)
	return w.encoded, err
}

// loadMarker copies a subobject's marker to w.marker, with its group as it is stored.
func (w *snapshotWriter) loadMarker(e ecs.Entity) {
	w.marker = *w.subobjectOf(e)
	w.marker.Group = storedGroup(w.marker.Group, w.own)
}

func (c *Snapshotter) staticName(actor, subobject ecs.Entity) string {
	for _, name := range c.statics {
		if c.server.Subobject(actor, name) == subobject {
			return name
		}
	}
	return ""
}
