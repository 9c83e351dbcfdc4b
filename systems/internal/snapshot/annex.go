package snapshot

import (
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

// An annex goes with a snapshot or a world that a running server takes over. It has what a save leaves out: the extra
// components, a player's outlook, and in a replacement the references that lead out of the snapshot. The names of its fields
// are part of the format.
type annex struct {
	// Own has the key of each of the stored entities, by its number from 1, and Keys that of each reference in the annex.
	Own, Keys []key
	Values    []annexValue
	// Outlook is a player's server.Outlook in the form of package archive, or empty.
	Outlook []byte
}

// key names an entity between two servers. It is the source's id for it, or else plainKey and the ECS's id.
type key = wire.NetID

const plainKey key = 1 << 63

// annexValue is a component of the stored entity with a number. Its name is that of a stored component or, if IsExtra is set, of a type.
type annexValue struct {
	Entity int
	Name   string
	Value  []byte
	Target int
	// IsSpawned is whether the source's spawn hooks add such components, and LeadsOut whether the value refers to an entity
	// that is not stored with it.
	IsExtra, IsSpawned, LeadsOut bool
}

var annexShape, outlookShape = archive.Of[annex](), archive.Of[server.Outlook]()

// annexWriter writes one.
type annexWriter struct {
	*Snapshotter
	annex
	isOwn   map[ecs.Entity]bool
	numbers map[ecs.Entity]int
	encoder archive.Encoder
	value   []byte
	// leadsOut is that of the last value.
	leadsOut bool
	err      error
}

// writeAnnex takes the stored entities by their numbers, from 1. The player may be nil.
func (c *Snapshotter) writeAnnex(entities []ecs.Entity, player *server.Player) ([]byte, error) {
	w := annexWriter{Snapshotter: c, isOwn: make(map[ecs.Entity]bool, len(entities)), numbers: map[ecs.Entity]int{}}
	w.encoder.Number = w.number
	w.Own = make([]key, len(entities))
	for i, e := range entities {
		w.Own[i], w.isOwn[e] = c.keyOf(e), true
	}
	c.links.arrive(w.Own, entities)
	c.unknowns.noticeReset()
	var ids []ecs.ID
	for i, e := range entities {
		if e.IsZero() {
			continue
		}
		ids = ecs.AppendIDs(ids[:0], c.world, e)
		for _, id := range ids {
			w.component(i+1, e, id)
		}
		for _, waiting := range c.extras.waiting[e] {
			w.Values = append(w.Values, annexValue{
				Entity: i + 1, Name: waiting.name, Value: w.encoder.AppendRaw(nil, waiting.value), Target: w.number(waiting.target),
				IsExtra: true, IsSpawned: waiting.isSpawned,
			})
		}
	}
	if player != nil {
		outlook := player.Outlook()
		outlook.Groups = slices.DeleteFunc(outlook.Groups, func(g repgraph.Group) bool { return storedGroup(g, 0) != g })
		w.Outlook, _ = w.encoder.Append(nil, outlookShape, reflect.ValueOf(&outlook).Elem(), nil) // It is flat and short.
	}
	if w.err != nil || len(w.Values) == 0 && player == nil && !c.links.isLettingGo {
		return nil, w.err
	}
	return annexShape.Append(nil, &w.annex, nil)
}

// number returns what a reference is stored as.
func (w *annexWriter) number(e ecs.Entity) int {
	number, isKnown := w.numbers[e]
	if !isKnown {
		if k := w.keyOf(e); k != 0 {
			w.Keys = append(w.Keys, k)
			number = len(w.Keys)
		}
		w.numbers[e] = number
	}
	w.leadsOut = w.leadsOut || number != 0 && !w.isOwn[e]
	return number
}

func (w *annexWriter) component(number int, e ecs.Entity, id ecs.ID) {
	of, isExtra := w.componentOf(id)
	if of == nil || !isExtra && !w.links.isLettingGo {
		return
	}
	var err error
	w.leadsOut = false
	w.value, err = w.encoder.Append(w.value[:0], of.shape, w.pointer(e, of).Elem(), w.unknowns.byEntity[e].fieldsOf(id))
	if err != nil {
		w.err = fmt.Errorf("%w: component %q: %w", rep.ErrTooLarge, of.name, err)
		return
	}
	target := 0
	if of.isRelation {
		target = w.number(w.targetOf(e, id))
	}
	if w.leadsOut {
		w.links.hold(e, of)
	}
	if isExtra || w.leadsOut {
		w.Values = append(w.Values, annexValue{
			Entity: number, Name: of.name, Value: slices.Clone(w.value), Target: target,
			IsExtra: isExtra, IsSpawned: w.server.IsGivenOnSpawn(id), LeadsOut: w.leadsOut,
		})
	}
}

// AddAnnex gives a copy that has just been filled an annex if the server is letting go, and otherwise none.
func (c *Snapshotter) AddAnnex(p *Copy) (err error) {
	p.Annex = nil
	if !c.links.isLettingGo {
		return nil
	}
	var numbered archive.Numbering
	for _, e := range p.entities {
		numbered.AddByID(e)
	}
	p.Annex, err = c.writeAnnex(numbered.Entities(), nil)
	return err
}

// LoadAnnex applies that of a world which has just been loaded, if it has one. Linking then begins.
func (c *Snapshotter) LoadAnnex(loaded Loaded) error {
	if len(loaded.Annex) == 0 {
		return nil
	}
	a, err := readAnnex(loaded.Annex)
	if err == nil {
		c.links.begin()
		c.applyAnnex(&a, loaded.Numbered, nil, nil)
	}
	return err
}

func readAnnex(data []byte) (a annex, err error) {
	if len(data) == 0 {
		return a, nil
	}
	if err := annexShape.Read(data, &a, nil); err != nil {
		return a, fmt.Errorf("the annex: %w", err)
	}
	return a, nil
}

// applyAnnex takes the entities by their numbers, from 1. A value that this build cannot read is left out, and listed.
func (c *Snapshotter) applyAnnex(a *annex, entities []ecs.Entity, wasGhost map[ecs.Entity]bool, player *server.Player) {
	named := c.resolve(a, entities)
	at := func(list []ecs.Entity, number int) ecs.Entity {
		if number < 1 || number > len(list) {
			return ecs.Entity{}
		}
		return list[number-1]
	}
	c.learnTypes()
	for _, v := range a.Values {
		e, target := at(entities, v.Entity), at(named, v.Target)
		var err error
		switch of := c.storedAs(v.Name); {
		case !ecs.Alive(c.world, e):
		case v.IsExtra:
			err = c.addExtra(e, &v, named, target, wasGhost[e])
		case of != nil && ecs.Has(c.world, e, of.id):
			err = c.overwrite(e, of, v.Value, named, nil)
			c.pointAt(e, of, target)
			c.links.hold(e, of)
		}
		if err != nil {
			c.extras.leaveBehind(v.Name, err)
		}
	}
	var outlook server.Outlook
	if player != nil && len(a.Outlook) > 0 && outlookShape.Read(a.Outlook, &outlook, named) == nil {
		c.setOutlook(player, outlook)
	}
}

// storedAs is named for a component or an actor's marker.
func (c *Snapshotter) storedAs(name string) *component {
	if name == c.actor.name {
		return &c.actor
	}
	return c.named(name)
}

// overwrite replaces a component's value and its unknown fields. It keeps the fields that are never stored, and the zero
// ones that are not among the written.
func (c *Snapshotter) overwrite(e ecs.Entity, of *component, data []byte, named []ecs.Entity, written []string) error {
	value := reflect.New(of.shape.Type())
	fields, err := of.shape.ReadKeeping(data, value.Interface(), named)
	if err != nil {
		return err
	}
	if !ecs.Has(c.world, e, of.id) {
		ecs.Add(c.world, e, of.id)
	}
	present := c.pointer(e, of).Elem()
	of.shape.KeepUnstored(value.Elem(), present, written)
	present.Set(value.Elem())

	unknown := unknownData{entity: e}
	if earlier := c.unknowns.byEntity[e]; earlier != nil {
		unknown = *earlier
	}
	unknown.fields = without(unknown.fields, func(f unknownFields) bool { return f.of == of.id })
	if fields != nil {
		unknown.fields = append(slices.Clip(unknown.fields), unknownFields{of.id, fields})
	}
	c.unknowns.set(unknown)
	return nil
}

func (c *Snapshotter) setOutlook(p *server.Player, o server.Outlook) {
	for _, group := range o.Groups {
		if storedGroup(group, 0) == group {
			p.JoinGroup(group)
		}
	}
	if o.IsPoint {
		p.SetViewPosition(o.At)
	} else {
		c.whenPresent(o.Target, p.SetViewTarget)
	}
	if o.HasSightRange {
		p.SetSightRange(o.SightRange)
	}
	if o.HasMaxNearActors {
		p.SetMaxNearActors(o.MaxNearActors)
	}
}
