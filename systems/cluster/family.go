package cluster

import (
	"cmp"
	"slices"

	"github.com/mlange-42/arche/ecs"

	"github.com/cellcast/cellcast/ecs/rep"
)

// family finds what belongs to an actor. It is a hash table of chains that is filled from the world, without
// allocating, once for all the snapshots of one moment.
type family struct {
	// last has, for each hash of an owner, one more than the index of its last tie.
	last [4096]int32
	ties []tie
}

// tie joins an actor to one that it owns, or to a subobject.
type tie struct {
	owner, part ecs.Entity
	previous    int32
}

func (f *family) chain(owner ecs.Entity) *int32 { return &f.last[owner.ID()%uint32(len(f.last))] }

func (f *family) add(owner, part ecs.Entity) {
	if !owner.IsZero() {
		f.ties = append(f.ties, tie{owner, part, *f.chain(owner)})
		*f.chain(owner) = int32(len(f.ties))
	}
}

func (f *family) appendParts(parts []ecs.Entity, owner ecs.Entity) []ecs.Entity {
	start := len(parts)
	for next := *f.chain(owner); next != 0; next = f.ties[next-1].previous {
		if t := f.ties[next-1]; t.owner == owner {
			parts = append(parts, t.part)
		}
	}
	slices.Reverse(parts[start:])
	return parts
}

// survey reads who owns what. Gather misses what an actor has gained since, which then stays in the world.
func (c *cargo) survey() {
	f := &c.family
	clear(f.last[:])
	f.ties = f.ties[:0]
	subobjects := ecs.All(c.subobject.id).Without(c.actor.id)
	for query := c.world.Query(&subobjects); query.Next(); {
		f.add((*rep.Subobject)(query.Get(c.subobject.id)).Of, query.Entity())
	}
	actors := ecs.All(c.actor.id)
	for query := c.world.Query(&actors); query.Next(); {
		f.add((*rep.Actor)(query.Get(c.actor.id)).Owner, query.Entity())
	}
}

// gather returns an actor, then all that it owns and their subobjects, each after its owner. It leaves out the entity
// staying, the actors of the map and other players' controllers, with all that is theirs.
func (c *cargo) gather(root, staying ecs.Entity) []ecs.Entity {
	entities, met := []ecs.Entity{root}, map[ecs.Entity]bool{root: true, staying: true, {}: true}
	var parts []ecs.Entity
	for i := 0; i < len(entities); i++ {
		owner := entities[i]
		if !c.isActor(owner) {
			continue
		}
		// Possession overrides what the pawn's Owner says.
		parts = c.family.appendParts(append(parts[:0], c.server.Pawn(owner)), owner)
		for _, part := range parts {
			if !met[part] && c.world.Alive(part) && c.follows(part, owner) {
				met[part], entities = true, append(entities, part)
			}
		}
	}
	return entities
}

func (c *cargo) follows(part, owner ecs.Entity) bool {
	if !c.isActor(part) {
		marker := (*rep.Subobject)(c.world.Get(part, c.subobject.id))
		return marker != nil && marker.Of == owner
	}
	present := cmp.Or(c.server.Controller(part), (*rep.Actor)(c.world.Get(part, c.actor.id)).Owner)
	player := c.server.OwningPlayer(part)
	return present == owner && !c.isPlaced(part) && (player == nil || player.Controller() != part)
}

func (c *cargo) isPlaced(e ecs.Entity) bool { return !e.IsZero() && c.world.Has(e, c.placed) }
