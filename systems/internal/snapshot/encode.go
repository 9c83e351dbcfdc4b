package snapshot

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"reflect"
	"slices"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/repgraph"
	"github.com/cellcast/cellcast/systems/internal/archive"
	"github.com/cellcast/cellcast/systems/server"
)

// worldWriter encodes one copy.
type worldWriter struct {
	*Copy
	header header
	// isKept has the players whose things are stored.
	isKept    map[holder]bool
	unknownOf map[ecs.Entity]*unknownData
	staticOf  map[ecs.Entity]string
	settingOf map[ecs.Entity][]server.Setting
	// indexOf has the header's index for each component that is only passed on.
	indexOf map[string]int

	page, value []byte
	marker      rep.Subobject
	memory      int64
}

// Encode returns the world as it is stored. It runs none of the game's code. It fails if the bytes, or the memory that
// [Snapshotter.Open] counts for them, would be more than a limit. Call it once for each copying.
func (p *Copy) Encode(limit int) ([]byte, error) {
	defer p.release()
	if p.err != nil {
		return nil, p.err
	}
	w := worldWriter{Copy: p, header: header{Annex: p.Annex}}
	p.assign()
	w.index()
	w.describeCharacters()
	w.describeComponents()
	w.describeEnded()

	var err error
	w.value, err = headerShape.Append(nil, &w.header, nil)
	if err != nil {
		return nil, fmt.Errorf("%w: the characters: %w", rep.ErrTooLarge, err)
	}
	out := archive.AppendBytes(append(make([]byte, 0, p.size+p.size/16), worldVersion), w.value)
	for page := range slices.Chunk(p.rows[:min(len(p.rows), len(p.numbers.Entities())+1)], pageSize) {
		w.page = w.page[:0]
		w.memory += pageSize * numberMemory
		for slot := range page {
			if w.isStored(&page[slot]) && p.err == nil {
				w.entity(slot, &page[slot])
			}
		}
		out = archive.AppendBytes(out, w.page)
		if p.err == nil && max(int64(len(out)), w.memory) > int64(limit) {
			p.err = fmt.Errorf("%w: the world takes more than %d bytes", rep.ErrTooLarge, limit)
		}
		if p.err != nil {
			return nil, p.err
		}
	}
	p.size = len(out)
	return out, nil
}

// release lets go of what the copy shares with the game.
func (p *Copy) release() {
	p.cloner.Reset()
	clear(p.values)
	clear(p.unknowns)
	clear(p.Characters)
}

func (w *worldWriter) isStored(r *row) bool { return r.holder == theWorld || w.isKept[r.holder] }

// controllerRow returns nil unless a character is in play.
func (w *worldWriter) controllerRow(character Character) *row {
	if r := w.findActor(character.Controller); r != nil && r.holder > 0 {
		return r
	}
	return nil
}

func (w *worldWriter) describeCharacters() {
	for _, character := range w.Characters {
		stored := storedCharacter{Name: character.Name}
		if r := w.controllerRow(character); r != nil {
			stored.Controller = int(r.entity.ID())
		} else {
			stored.State = character.State
			for _, e := range character.Outside.in(w.reset) {
				stored.Outside = append(stored.Outside, w.numbers.Of(e))
			}
		}
		if stored.State != nil || stored.Controller != 0 {
			w.header.Characters = append(w.header.Characters, stored)
		}
	}
	slices.SortFunc(w.header.Characters, func(a, b storedCharacter) int { return cmp.Compare(a.Name, b.Name) })
}

func (w *worldWriter) index() {
	w.isKept = map[holder]bool{}
	for _, character := range w.Characters {
		if r := w.controllerRow(character); r != nil {
			w.isKept[r.holder] = true
		}
	}
	w.numbers.Reset()
	for r := range w.all {
		if w.isStored(r) {
			w.numbers.AddByID(r.entity)
		}
	}
	w.encoder.Numbers, w.encoder.Number, w.encoder.Copies = &w.numbers, nil, &w.cloner
	w.unknownOf = make(map[ecs.Entity]*unknownData, len(w.unknowns))
	for i := range w.unknowns {
		w.unknownOf[w.unknowns[i].entity] = &w.unknowns[i]
	}
	w.staticOf = make(map[ecs.Entity]string, len(w.statics))
	for _, s := range w.statics {
		w.staticOf[s.entity] = s.name
	}
	w.settingOf = map[ecs.Entity][]server.Setting{}
	for _, s := range w.settings {
		w.settingOf[s.Entity] = append(w.settingOf[s.Entity], s)
	}
}

func (w *worldWriter) describeComponents() {
	w.header.Map, w.indexOf = w.Map, map[string]int{}
	for number, of := range w.of.components {
		w.indexOf[of.name] = number
		w.header.Components = append(w.header.Components, headerComponent{of.name, true, of.shape.FieldPaths()})
	}
	for _, data := range w.unknowns {
		for _, other := range data.components {
			if _, isListed := w.indexOf[other.name]; !isListed {
				w.indexOf[other.name] = len(w.header.Components)
				w.header.Components = append(w.header.Components, headerComponent{Name: other.name})
			}
		}
	}
}

func (w *worldWriter) describeEnded() {
	exists := make(map[rep.Placed]bool, len(w.placed))
	for _, mark := range w.unsavedPlaced {
		exists[mark] = true
	}
	for _, t := range w.tables {
		if t.kind == actorKind && t.placed >= 0 {
			for _, mark := range w.placed[t.placed : t.placed+t.count] {
				exists[mark] = true
			}
		}
	}
	for _, mark := range w.marks {
		if !exists[mark] {
			w.header.Ended = append(w.header.Ended, mark)
		}
	}
	slices.Sort(w.header.Ended)
}

func (w *worldWriter) number(number uint64) { w.page = binary.AppendUvarint(w.page, number) }

// entity writes what worldEntity.read reads.
func (w *worldWriter) entity(slot int, r *row) {
	t, unknown := &w.tables[r.table], w.unknownOf[r.entity]
	storedKind, own := t.kind, repgraph.Group(0)
	if r.holder > 0 {
		storedKind, own = t.kind|ofCharacter, w.players[r.holder-1].group
	}
	var id, of, pawn uint64
	var static string
	if len(w.ids) > 0 {
		id = uint64(w.ids[t.first+int(r.index)])
	}
	w.value = w.value[:0]
	switch t.kind {
	case actorKind:
		if possessed := w.findActor(w.pawnOf[r.entity]); possessed != nil && possessed.holder == r.holder {
			pawn = uint64(possessed.entity.ID())
		}
		w.encode(&w.of.actor, reflect.ValueOf(w.actor(r)).Elem(), unknown)
	case subobjectKind:
		w.marker = *w.subobject(r)
		of, static = uint64(w.marker.Of.ID()), w.staticOf[r.entity]
		if static == "" && unknown != nil {
			static = unknown.static
		}
		w.marker.Of, w.marker.Group = ecs.Entity{}, storedGroup(w.marker.Group, own)
		w.encode(&w.of.subobject, reflect.ValueOf(&w.marker).Elem(), unknown)
	}
	for _, number := range [...]uint64{uint64(slot), uint64(storedKind), id, uint64(w.mark(r)), of, pawn} {
		w.number(number)
	}
	w.page = archive.AppendBytes(w.page, static)
	w.page = archive.AppendBytes(w.page, encodeSettings(w.settingOf[r.entity], own))
	w.page = archive.AppendBytes(w.page, w.value)
	w.components(w.values[t.firstValues:t.endValues], int(r.index), unknown)
}

func (w *worldWriter) encode(of *component, value reflect.Value, unknown *unknownData) {
	w.value = w.appendValue(w.value[:0], of, value, unknown)
	w.memory += w.encoder.Memory()
}

func (w *worldWriter) components(present []values, row int, unknown *unknownData) {
	var others []unknownComponent
	if unknown != nil {
		// The entity may have gained a relation for which it had no room when it was loaded.
		others = without(unknown.components, func(other unknownComponent) bool {
			return slices.ContainsFunc(present, func(v values) bool { return v.component == w.indexOf[other.name] })
		})
	}
	w.number(uint64(len(present) + len(others)))
	for _, v := range present {
		if at := v.first + row; v.rows.IsNil() {
			w.component(v.component, v.target, w.encoded[w.ends[at]:w.ends[at+1]])
			w.memory += w.Copy.memory[at]
		} else {
			of := &w.of.components[v.component]
			w.encode(of, of.shape.Row(v.rows, row), unknown)
			w.component(v.component, v.target, w.value)
		}
	}
	for _, other := range others {
		w.value = w.encoder.AppendRaw(w.value[:0], other.value)
		w.component(w.indexOf[other.name], other.target, w.value)
	}
}

func (w *worldWriter) component(index int, target ecs.Entity, value []byte) {
	w.number(uint64(index))
	w.number(uint64(w.numbers.Of(target)))
	w.page = archive.AppendBytes(w.page, value)
}
