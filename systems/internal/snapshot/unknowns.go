package snapshot

import (
	"cmp"
	"slices"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/systems/internal/archive"
)

// maxSweptPerTick bounds what unknown data adds to a tick. A snapshot checks its own entities as well.
const maxSweptPerTick = 8192

// unknownData is what a snapshot had for one entity that this build has no place for. It is written to each later
// snapshot of the entity.
type unknownData struct {
	entity ecs.Entity
	// static is the entity's name as a static subobject, if this build did not make it as one.
	static     string
	fields     []unknownFields
	components []unknownComponent
}

// unknownFields belongs to a component that this build has.
type unknownFields struct {
	of      ecs.ID
	unknown *archive.Unknown
}

type unknownComponent struct {
	name   string
	value  archive.Raw
	target ecs.Entity
	// known is set for a relation that this build has, and could not add because the entity had another.
	known *component
}

func (d *unknownData) isEmpty() bool {
	return d.static == "" && len(d.fields) == 0 && len(d.components) == 0
}

func (d *unknownData) fieldsOf(id ecs.ID) *archive.Unknown {
	if d == nil {
		return nil
	}
	for _, f := range d.fields {
		if f.of == id {
			return f.unknown
		}
	}
	return nil
}

// prune forgets what the entity's present components have made obsolete. A [Copy] may share the lists, so it replaces them.
func (d *unknownData) prune(mask *ecs.Mask) {
	d.fields = without(d.fields, func(f unknownFields) bool { return !mask.Get(f.of) })
	d.components = without(d.components, func(c unknownComponent) bool { return c.known != nil && mask.Get(c.known.id) })
}

func without[T any](list []T, isGone func(T) bool) []T {
	if !slices.ContainsFunc(list, isGone) {
		return list
	}
	return slices.DeleteFunc(slices.Clone(list), isGone)
}

// unknowns holds unknown data beside the world. As a component it would change which of a game's filters match, and
// would be copied to the entities that a game clones.
type unknowns struct {
	world    *ecs.World
	byEntity map[ecs.Entity]*unknownData
	// list has the same in any order, and swept is how far sweep has come through it.
	list  []*unknownData
	swept int

	// mark is a resource of the world, so it is gone after a reset, when the ECS gives out the old handles again.
	mark *resetMark
}

// resetMark has a size, so that two of them have different addresses.
type resetMark struct{ _ byte }

// markWorld returns a world's mark, which it adds if there is none.
func markWorld(world *ecs.World) *resetMark {
	mark := cmp.Or(ecs.Resource[resetMark](world), new(resetMark))
	ecs.SetResource(world, mark)
	return mark
}

func (u *unknowns) noticeReset() {
	if u.mark != nil && ecs.Resource[resetMark](u.world) != u.mark {
		*u = unknowns{world: u.world}
	}
}

// set replaces an entity's unknown data.
func (u *unknowns) set(data unknownData) {
	u.noticeReset()
	if earlier := u.byEntity[data.entity]; earlier != nil {
		*earlier = data
		return
	}
	if data.isEmpty() {
		return
	}
	if u.mark == nil {
		u.byEntity = map[ecs.Entity]*unknownData{}
		u.mark = markWorld(u.world)
	}
	added := new(data)
	u.byEntity[data.entity] = added
	u.list = append(u.list, added)
}

// of returns the unknown data of an entity that has some components, or nil. Call noticeReset first.
func (u *unknowns) of(e ecs.Entity, mask *ecs.Mask) *unknownData {
	data := u.byEntity[e]
	if data != nil {
		data.prune(mask)
	}
	return data
}

// sweep forgets the data of destroyed entities and of removed components.
func (u *unknowns) sweep() {
	u.noticeReset()
	for range min(len(u.list), maxSweptPerTick) {
		// Going backwards, the entry that fills a gap has been looked at already.
		if u.swept == 0 {
			u.swept = len(u.list)
		}
		u.swept--
		data := u.list[u.swept]
		if ecs.Alive(u.world, data.entity) {
			mask := ecs.MaskOf(u.world, data.entity)
			data.prune(&mask)
			if !data.isEmpty() {
				continue
			}
		}
		delete(u.byEntity, data.entity)
		last := len(u.list) - 1
		u.list[u.swept] = u.list[last]
		u.list = slices.Delete(u.list, last, last+1)
	}
	if len(u.list) == 0 {
		*u = unknowns{world: u.world}
	}
}
