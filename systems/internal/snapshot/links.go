package snapshot

import (
	"cmp"
	"slices"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/ecs/column"
	"github.com/cellcast/cellcast/systems/internal/archive"
)

// In a replacement a server's world and each of its players are stored apart, and restored in any order. Links keeps the
// references among them, and those to ghosts. An entity that is absent is known by a dead handle: the one that it had, or on
// the new server one that is made for it. Relink replaces that handle when the entity has come.

// links is empty outside a replacement.
type links struct {
	isLinking, isLettingGo bool
	// byKey has the entities that are present, and the handles of those that are absent. keys has the latter again.
	byKey map[key]ecs.Entity
	keys  map[ecs.Entity]key
	// holders has the components that may refer to absent entities.
	holders []holding
	// targets has the absent targets of relations, which the ECS cannot hold.
	targets map[relation]ecs.Entity
	waiters []waiter
}

type holding struct {
	entity ecs.Entity
	of     *component
}

type relation struct {
	entity ecs.Entity
	id     ecs.ID
}

type waiter struct {
	absent ecs.Entity
	then   func(ecs.Entity)
}

func (l *links) begin() {
	*l = links{isLinking: true, byKey: map[key]ecs.Entity{}, keys: map[ecs.Entity]key{}, targets: map[relation]ecs.Entity{}}
}

// BeginLettingGo has annexes hold every reference that leads out of their snapshots, until EndLettingGo. Linking begins too,
// in case the players come back.
func (c *Snapshotter) BeginLettingGo() {
	c.links.begin()
	c.links.isLettingGo = true
}

// EndLettingGo says that the world and all the players are stored.
func (c *Snapshotter) EndLettingGo() { c.links.isLettingGo = false }

// IsLettingGo reports whether the server is between those two.
func (c *Snapshotter) IsLettingGo() bool { return c.links.isLettingGo }

// IsLinking reports whether references wait for absent entities.
func (c *Snapshotter) IsLinking() bool { return c.links.isLinking }

// EndLinking leaves the references to the entities that have not come as those to any that have been destroyed.
func (c *Snapshotter) EndLinking() { c.links = links{} }

// NoteLeaving comes before the entities of a handoff are destroyed.
func (c *Snapshotter) NoteLeaving(entities []ecs.Entity) {
	l := &c.links
	if !l.isLettingGo {
		return
	}
	for _, e := range entities {
		l.keys[e] = c.keyOf(e)
	}
	c.learnTypes()
	for _, id := range ecs.ComponentIDs(c.world) {
		of := &c.extras.byID[id].component
		if !of.isRelation {
			continue
		}
		var related []relation
		c.columns.Archetypes(func(a column.Archetype) {
			for i := 0; i < len(a.Entities) && l.keys[a.Target(id)] != 0; i++ {
				related = append(related, relation{a.Entities[i], id})
			}
		}, id)
		for _, r := range related {
			if target := ecs.Target(c.world, r.entity, id); l.targets[r] != target {
				c.awaitTarget(r, target)
			}
		}
	}
}

// keyOf returns zero for an entity that another server could not know.
func (c *Snapshotter) keyOf(e ecs.Entity) key {
	if !ecs.Alive(c.world, e) {
		return c.links.keys[e]
	}
	id := c.server.ID(e)
	if id == 0 && c.links.isLettingGo {
		return plainKey | key(e.ID())
	}
	return id
}

// arrive notes the entities that some keys stand for.
func (l *links) arrive(keys []key, entities []ecs.Entity) {
	for i := 0; l.isLinking && i < min(len(keys), len(entities)); i++ {
		if keys[i] != 0 && !entities[i].IsZero() {
			l.byKey[keys[i]] = entities[i]
		}
	}
}

func (l *links) hold(e ecs.Entity, of *component) {
	if l.isLinking {
		l.holders = append(l.holders, holding{e, of})
	}
}

// find returns the entity that a key stands for, if it is present.
func (c *Snapshotter) find(k key) ecs.Entity {
	if e := c.links.byKey[k]; ecs.Alive(c.world, e) {
		return e
	}
	if c.sharesIDs() {
		return c.server.Entity(k)
	}
	return ecs.Entity{}
}

// resolve returns what each reference of an annex stands for, given its own entities.
func (c *Snapshotter) resolve(a *annex, entities []ecs.Entity) []ecs.Entity {
	l := &c.links
	l.arrive(a.Own, entities)
	own := map[key]ecs.Entity{}
	for i := 0; !l.isLinking && i < min(len(a.Own), len(entities)); i++ {
		own[a.Own[i]] = entities[i]
	}
	named := make([]ecs.Entity, len(a.Keys))
	for i, k := range a.Keys {
		named[i] = cmp.Or(own[k], c.find(k), l.byKey[k])
		if named[i].IsZero() && l.isLinking {
			named[i] = ecs.New(c.world)
			c.columns.Destroy(named[i])
			l.byKey[k], l.keys[named[i]] = named[i], k
		}
	}
	return named
}

// targetOf returns that of a relation, even if it is absent.
func (c *Snapshotter) targetOf(e ecs.Entity, id ecs.ID) ecs.Entity {
	if target := ecs.Target(c.world, e, id); ecs.Alive(c.world, target) {
		return target
	}
	return c.links.targets[relation{e, id}]
}

// pointAt gives a component that is a relation its target, now or when that has come.
func (c *Snapshotter) pointAt(e ecs.Entity, of *component, target ecs.Entity) {
	switch {
	case !of.isRelation:
	case target.IsZero() || ecs.Alive(c.world, target):
		ecs.SetTarget(c.world, e, of.id, target)
	case c.links.isLinking:
		c.awaitTarget(relation{e, of.id}, target)
	}
}

func (c *Snapshotter) awaitTarget(r relation, absent ecs.Entity) {
	c.links.targets[r] = absent
	c.links.waiters = append(c.links.waiters, waiter{absent, func(target ecs.Entity) {
		if ecs.Has(c.world, r.entity, r.id) && !ecs.Alive(c.world, ecs.Target(c.world, r.entity, r.id)) {
			ecs.SetTarget(c.world, r.entity, r.id, target)
		}
	}})
}

// whenPresent runs a function with an entity, now or when that has come.
func (c *Snapshotter) whenPresent(e ecs.Entity, then func(ecs.Entity)) {
	if ecs.Alive(c.world, e) {
		then(e)
	} else if c.links.keys[e] != 0 {
		c.links.waiters = append(c.links.waiters, waiter{e, then})
	}
}

// Relink replaces the handles of the absent entities that have come since its last call.
func (c *Snapshotter) Relink() {
	l := &c.links
	come := map[ecs.Entity]ecs.Entity{}
	for absent, k := range l.keys {
		if e := c.find(k); !e.IsZero() && e != absent {
			come[absent] = e
			delete(l.keys, absent)
		}
	}
	if len(come) == 0 {
		return
	}
	l.waiters = slices.DeleteFunc(l.waiters, func(w waiter) bool {
		e, hasCome := come[w.absent]
		if hasCome {
			w.then(e)
		}
		return hasCome
	})
	holders := l.holders
	l.holders = nil
	for _, h := range holders {
		if ecs.Has(c.world, h.entity, h.of.id) {
			c.relink(h, come)
		}
	}
}

// relink reads a component back from its own encoding, which finds every reference in it, the keys of maps included.
func (c *Snapshotter) relink(h holding, come map[ecs.Entity]ecs.Entity) {
	var named []ecs.Entity
	encoder := listingEncoder(&named)
	data, err := encoder.Append(nil, h.of.shape, c.pointer(h.entity, h.of).Elem(), c.unknowns.byEntity[h.entity].fieldsOf(h.of.id))
	hasChanged, stillWaits := false, false
	for i, e := range named {
		named[i] = cmp.Or(come[e], e)
		hasChanged, stillWaits = hasChanged || named[i] != e, stillWaits || c.links.keys[e] != 0
	}
	if err == nil && hasChanged {
		err = c.overwrite(h.entity, h.of, data, named, nil)
		c.server.Flush(h.entity)
	}
	if stillWaits {
		c.links.hold(h.entity, h.of)
	}
	if err != nil {
		c.extras.leaveBehind(h.of.name, err)
	}
}

// listingEncoder returns an encoder that numbers references by their places in a list, to which it adds them.
func listingEncoder(named *[]ecs.Entity) *archive.Encoder {
	return &archive.Encoder{Number: func(e ecs.Entity) int {
		if e.IsZero() {
			return 0
		}
		*named = append(*named, e)
		return len(*named)
	}}
}
