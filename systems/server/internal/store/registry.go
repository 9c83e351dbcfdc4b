package store

import (
	"github.com/kelindar/bitmap"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/ecs/column"
	"github.com/cellcast/cellcast/internal/codec/layout"
	"github.com/cellcast/cellcast/wire"
)

// Index is an object's place in the store. Zero is none. It is reused.
type Index = int32

// registry holds the objects: their ids, their lives, and how they belong to each other.
type registry struct {
	world                        *column.World
	shapes                       shapeSet
	actorMarker, subobjectMarker marker
	epoch                        layout.Epoch

	// hot and cold are the two halves of each object, by its index.
	hot  []object
	cold []identity
	// byEntity is indexed by an entity's id.
	byEntity []entityEntry
	free     []Index
	ids      idSpace
	// attached counts the subobjects that have an actor.
	living, attached int

	// These list the objects that have the flags isNewborn, isPinned, needsRead and isModified.
	newborn, pinned, toRead, modified []Index
	// rowless lists the objects that vanish unless the scan finds them in a row.
	rowless []Index
	// vanished and orphans wait for the next scan to report them.
	vanished []Index
	orphans  []Orphan
	// ended lists the objects that this tick removes, and endingNext those that the next will.
	ended, endingNext []Index
	// referencesStale is set when an entity that something refers to becomes an object.
	referencesStale bool
	// givenInitial is set once a subobject or a switch has been given an initial condition.
	givenInitial bool
	// nearLimit has the actors with the flag isNearLimit.
	nearLimit bitmap.Bitmap
	exports   exports
	// quantiser is for rows that catch up.
	quantiser layout.Quantiser
	// scratch takes records that are only measured.
	scratch wire.BitWriter
}

type marker struct {
	id   column.ID
	size int
}

// object is what the hot loops read of an actor or a subobject.
type object struct {
	shape *shape
	row   int32
	// changed and restructured are who must hear of this tick's values, and who needs a full record.
	changed, restructured layout.Audiences
	flags                 flags
}

// identity is the rest of an object.
type identity struct {
	entity column.Entity
	// id is, at a free index, the one that its next object gets unless there is an id space.
	id wire.NetID
	// table is nil while the object is in no row.
	table    *table
	owner    wire.NetID
	optional *optional
	tableRow int32
	hasEnded bool
}

// entityEntry ties an entity to its object. An index of awaited means that it has none, but something refers to it.
type entityEntry struct {
	generation uint32
	index      Index
}

const awaited Index = -1

type flags uint16

const (
	isSubobject flags = 1 << iota
	hasOptional
	isDormant
	// isStateless is an actor of the map that has been dormant from the start, so a client's own copy is right.
	isStateless
	isOversize
	isNewborn
	// isPinned keeps an object that has calls to deliver for this tick, even if its entity is destroyed.
	isPinned
	isVanished
	// needsRead has the next detection read the object from its entity, and needsPushed its push-mode components too.
	needsRead
	needsPushed
	// isModified is an object whose changes in this tick the block path has not dealt with.
	isModified
	needsSizing
	// isNearLimit is an actor that may be too large, which only encoding it can tell.
	isNearLimit
	hasEverChanged
	// isDriven is a player's controller or pawn, and isOwned any actor with an owner.
	isDriven
	isOwned
)

// is reports whether the object has any of the flags.
func (o *object) is(f flags) bool { return o.flags&f != 0 }

func (o *object) set(f flags, on bool) {
	o.flags &^= f
	if on {
		o.flags |= f
	}
}

// Epoch returns the epoch of the coming send.
func (r *registry) Epoch() layout.Epoch { return r.epoch }

// Len returns the number of objects.
func (r *registry) Len() int { return r.living }

// All yields every object.
func (r *registry) All(yield func(Index) bool) {
	for i := range r.cold {
		if !r.cold[i].entity.IsZero() && !r.hot[i].is(isVanished) && !yield(Index(i)) {
			return
		}
	}
}

// IsSubobject reports whether the object is not an actor.
func (r *registry) IsSubobject(i Index) bool { return r.hot[i].is(isSubobject) }

// IsNewborn reports whether the object was made since the last send.
func (r *registry) IsNewborn(i Index) bool { return r.hot[i].is(isNewborn) }

// Newborn returns the objects made since the last send.
func (r *registry) Newborn() []Index { return r.newborn }

// Entity returns an object's entity, which may have been destroyed.
func (r *registry) Entity(i Index) column.Entity { return r.cold[i].entity }

// Find returns the object that an entity has, or zero.
func (r *registry) Find(e column.Entity) Index {
	if int(e.ID()) < len(r.byEntity) && r.byEntity[e.ID()].generation == ecs.Generation(e) {
		return max(0, r.byEntity[e.ID()].index)
	}
	return 0
}

// Await is Find. If a living entity has no object yet, references are looked at again once it gets one.
func (r *registry) Await(e column.Entity) Index {
	i := r.Find(e)
	if i == 0 && r.world.Alive(e) {
		*r.entryOf(e) = entityEntry{ecs.Generation(e), awaited}
	}
	return i
}

func (r *registry) entryOf(e column.Entity) *entityEntry {
	if int(e.ID()) >= len(r.byEntity) {
		r.byEntity = resized(r.byEntity, int(e.ID())+1)
	}
	return &r.byEntity[e.ID()]
}

func (r *registry) adopt(e column.Entity) Index {
	isActor := r.world.Has(e, r.actorMarker.id)
	if !isActor && !r.world.Has(e, r.subobjectMarker.id) {
		return 0
	}
	i := r.Find(e)
	if i == 0 {
		i = r.create(e, !isActor)
		r.rowless = append(r.rowless, i)
	}
	return i
}

func (r *registry) create(e column.Entity, subobject bool) Index {
	i := Index(len(r.hot))
	if last := len(r.free) - 1; last >= 0 {
		i, r.free = r.free[last], r.free[:last]
	} else {
		r.hot, r.cold = append(r.hot, object{}), append(r.cold, identity{id: wire.NetID(i)})
	}
	r.living++
	r.hot[i].flags = isNewborn
	r.hot[i].set(isSubobject, subobject)
	r.cold[i].entity = e
	r.giveID(i)
	entry := r.entryOf(e)
	r.referencesStale = r.referencesStale || *entry == entityEntry{ecs.Generation(e), awaited}
	*entry = entityEntry{ecs.Generation(e), i}
	r.newborn = append(r.newborn, i)
	r.scheduleRead(i, needsPushed)
	return i
}

func (r *registry) release(i Index) {
	if o := &r.hot[i]; o.shape != nil {
		o.shape.release(o.row)
	}
	r.setNearLimit(i, false)
	next, isReusable := r.freeID(i)
	r.hot[i], r.cold[i] = object{}, identity{id: next}
	r.living--
	if isReusable {
		r.free = append(r.free, i)
	}
}

// scheduleRead has an object's components quantised at the next detection, whatever their shadows say.
func (r *registry) scheduleRead(i Index, also flags) {
	if !r.hot[i].is(needsRead) {
		r.toRead = append(r.toRead, i)
	}
	r.hot[i].flags |= needsRead | also
}

// markModified adds the object, which has the index i, to a list, unless it is in one already.
func (o *object) markModified(i Index, list *[]Index) {
	if !o.is(isModified) {
		o.flags |= isModified
		*list = append(*list, i)
	}
}

// restructure notes that some audiences need a full record of an object.
func (r *registry) restructure(i Index, audiences layout.Audiences) {
	o := &r.hot[i]
	o.markModified(i, &r.modified)
	o.restructured |= audiences
	o.flags |= needsSizing
	if r.exports.isWanted {
		r.exports.restructured = append(r.exports.restructured, i)
	}
}

func (r *registry) endTick(next layout.Epoch) {
	for _, i := range take(&r.modified) {
		o := &r.hot[i]
		o.changed, o.restructured = 0, 0
		o.flags &^= isModified
	}
	for _, i := range take(&r.newborn) {
		r.hot[i].flags &^= isNewborn
	}
	for _, i := range take(&r.pinned) {
		r.hot[i].flags &^= isPinned
	}
	for _, i := range take(&r.ended) {
		r.release(i)
	}
	r.epoch = next
	r.referencesStale = false
}

// take empties a list and returns what it had, which the next append overwrites.
func take[T any](list *[]T) []T {
	taken := *list
	*list = taken[:0]
	return taken
}
