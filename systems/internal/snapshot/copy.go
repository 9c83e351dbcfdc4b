package snapshot

import (
	"fmt"
	"reflect"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/ecs/column"
	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/systems/internal/archive"
	"github.com/cellcast/cellcast/systems/server"
	"github.com/cellcast/cellcast/wire"
)

// Copy is a server's world at one moment. The tick fills it with [Snapshotter.Copy], and any goroutine may then call
// [Copy.Encode]. It keeps its memory from one use to the next, and the zero value is ready.
type Copy struct {
	// Map is the name that is stored for the map.
	Map string
	// Characters are stored with the world. Any other player's share is left out.
	Characters []Character
	// Shares is asked during the copying.
	Shares Shares
	// Annex is stored as it is.
	Annex []byte

	of *Snapshotter
	census
	// values has the components of each table, in order of name.
	values []values
	cloner archive.Cloner
	// encoded has the values that cannot be copied, each of which ends at one of ends, and memory what they take.
	encoded []byte
	ends    []int
	memory  []int64
	encoder archive.Encoder
	err     error

	// ids is empty, or has one for each of the census's entities.
	ids      []wire.NetID
	marks    []rep.Placed
	settings []server.Setting
	statics  []static
	unknowns []unknownData
	numbers  archive.Numbering
	// reset is the mark that the world had.
	reset *resetMark
	// size is that of the last encoding.
	size int
}

// Character is a player's things, under a name of the game's choosing.
type Character struct {
	Name string
	// State is a snapshot, and Outside what else it refers to.
	State   []byte
	Outside Outside
	// Controller is set while the player is in play. What it owns then takes the place of State.
	Controller ecs.Entity
}

// values is one component of a table.
type values struct {
	component int
	target    ecs.Entity
	// rows is the first row's copy. If it is nil, first is the index of that row in the copy's ends.
	rows  archive.Address
	first int
}

type static struct {
	entity ecs.Entity
	name   string
}

// Len returns the number of entities that were copied.
func (p *Copy) Len() int { return len(p.entities) }

// Copy fills a copy with the actors, their subobjects, and the other entities that have a carried component. It runs their
// custom encodings, and encodes at once only the components whose type contains itself.
func (c *Snapshotter) Copy(p *Copy) {
	c.columns.MustBeUnlocked("a save")
	// A custom encoding may panic while the archetypes are being visited.
	defer ecs.CloseQueries(c.world)
	p.of, p.Map, p.err = c, c.server.Map(), nil
	p.values, p.encoded, p.ends, p.memory = p.values[:0], p.encoded[:0], append(p.ends[:0], 0), p.memory[:0]
	p.encoder.Number, p.encoder.Copies = c.idIfAlive, nil
	p.reset = ecs.Resource[resetMark](c.world)
	c.unknowns.noticeReset()
	c.takeCensus(&p.census, p.Shares, p.copyValues)

	p.marks = c.server.AppendPlaced(p.marks[:0])
	p.ids, p.settings, p.statics, p.unknowns = p.ids[:0], p.settings[:0], p.statics[:0], p.unknowns[:0]
	for i := 0; c.KeepsIDs && i < len(p.entities); i++ {
		p.ids = append(p.ids, c.server.ID(p.entities[i]))
	}
	for setting := range c.server.Settings {
		p.settings = append(p.settings, setting)
	}
	for e, name := range c.server.Statics {
		p.statics = append(p.statics, static{e, name})
	}
	for _, data := range c.unknowns.list {
		p.unknowns = append(p.unknowns, *data)
	}
}

// idIfAlive numbers a reference before it is known which entities are stored. A number that none has is loaded as nil.
func (c *Snapshotter) idIfAlive(e ecs.Entity) int {
	if !ecs.Alive(c.world, e) {
		return 0
	}
	return int(e.ID())
}

func (p *Copy) copyValues(a *column.Archetype, t *table) {
	t.firstValues = len(p.values)
	for number := range p.of.components {
		of := &p.of.components[number]
		if !a.Mask.Get(of.id) {
			continue
		}
		v := values{component: number, first: len(p.memory)}
		if of.isRelation {
			v.target = a.Target(of.id)
		}
		if of.shape.IsCopyable() {
			v.rows = p.cloner.Clone(of.shape, a.Column(of.id), len(a.Entities))
		} else {
			p.encodeNow(a, of)
		}
		p.values = append(p.values, v)
	}
	t.endValues = len(p.values)
}

func (p *Copy) encodeNow(a *column.Archetype, of *component) {
	first := a.Column(of.id)
	for row := 0; row < len(a.Entities) && p.err == nil; row++ {
		p.encoded = p.appendValue(p.encoded, of, of.shape.Row(first, row), p.of.unknowns.byEntity[a.Entities[row]])
		p.ends, p.memory = append(p.ends, len(p.encoded)), append(p.memory, p.encoder.Memory())
	}
}

func (p *Copy) appendValue(out []byte, of *component, value reflect.Value, unknown *unknownData) []byte {
	out, err := p.encoder.Append(out, of.shape, value, unknown.fieldsOf(of.id))
	if err != nil && p.err == nil {
		p.err = fmt.Errorf("%w: component %q: %w", rep.ErrTooLarge, of.name, err)
	}
	return out
}
