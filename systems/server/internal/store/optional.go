package store

import (
	"iter"
	"slices"

	"github.com/cellcast/cellcast/internal/codec/layout"
	"github.com/cellcast/cellcast/internal/codec/protocol"
)

// optional is the state that only some objects have. Such an object never takes the block path.
type optional struct {
	key uint64
	// flushed is whether an actor of the map has ever been flushed.
	flushed    bool
	subobjects []Index
	// selective counts the subobjects that are chosen for each connection.
	selective int
	overrides map[Switch]layout.Condition

	Attachment
}

// Attachment is how a subobject belongs to its actor.
type Attachment struct {
	Actor     Index
	Condition layout.Condition
	// Selective is whether it goes only to the connections that a [Viewer] names it for.
	Selective bool
	// Static is one more than its index in the schema, or zero.
	Static int
}

// Switch names a section of a component whose condition can be overridden, or with WholeComponent all of it.
type Switch struct{ Component, Section int }

// WholeComponent is a [Switch]'s section for the component's own condition.
const WholeComponent = -1

var noOptional optional

func (r *registry) optionalOf(i Index) *optional {
	if !r.hot[i].is(hasOptional) {
		return &noOptional
	}
	return r.cold[i].optional
}

func (r *registry) editOptional(i Index) *optional {
	if o := &r.hot[i]; !o.is(hasOptional) {
		o.flags |= hasOptional
		r.cold[i].optional = new(optional)
	}
	return r.cold[i].optional
}

// SetOwner sets the actor whose id clients are given as an actor's owner.
func (r *registry) SetOwner(i, owner Index) {
	if id := r.ID(owner); r.cold[i].owner != id {
		r.cold[i].owner = id
		r.hot[i].set(isOwned, id != 0)
		r.restructure(i, layout.Everyone)
	}
}

// SetKey gives a new actor of the map the key by which a client finds its own copy.
func (r *registry) SetKey(i Index, key uint64) { r.editOptional(i).key = key }

// Key returns an actor's key, which is zero if it has none.
func (r *registry) Key(i Index) uint64 { return r.optionalOf(i).key }

// ActorOf returns a subobject's actor, or an actor itself.
func (r *registry) ActorOf(i Index) Index {
	if r.IsSubobject(i) {
		return r.optionalOf(i).Actor
	}
	return i
}

// Subobjects returns an actor's subobjects, which the caller must not change.
func (r *registry) Subobjects(actor Index) []Index { return r.optionalOf(actor).subobjects }

// withSubobjects yields an actor and then its subobjects.
func (r *registry) withSubobjects(actor Index) iter.Seq[Index] {
	return func(yield func(Index) bool) {
		if yield(actor) {
			slices.Values(r.Subobjects(actor))(yield)
		}
	}
}

// AttachmentOf returns how a subobject is attached.
func (r *registry) AttachmentOf(i Index) Attachment { return r.optionalOf(i).Attachment }

// IsSelective reports whether any of the actor's subobjects is chosen for each connection.
func (r *registry) IsSelective(actor Index) bool { return r.optionalOf(actor).selective > 0 }

// HasRoom reports whether an actor can take another subobject.
func (r *registry) HasRoom(actor Index) bool {
	return len(r.Subobjects(actor)) < protocol.MaxSubobjects
}

// Attach gives a subobject to an actor, and reports whether the actor has room. It must have no other actor.
func (r *registry) Attach(i Index, to Attachment) bool {
	if r.AttachmentOf(i) == to {
		return true
	}
	r.detach(i)
	if !r.HasRoom(to.Actor) {
		return false
	}
	actor := r.editOptional(to.Actor)
	r.editOptional(i).Attachment = to
	r.givenInitial = r.givenInitial || to.Condition.IsInitial()
	actor.subobjects = append(actor.subobjects, i)
	r.countAttachment(to, 1)
	r.setObjectDormant(i, r.IsDormant(to.Actor))
	r.restructure(i, layout.Everyone)
	for o, n := &r.hot[i], 0; o.shape != nil && n < len(o.shape.components); n++ {
		o.shape.components[n].addedAt[o.row] = r.epoch
	}
	return true
}

func (r *registry) detach(i Index) {
	from := r.AttachmentOf(i)
	if from.Actor == 0 {
		return
	}
	actor := r.editOptional(from.Actor)
	actor.subobjects = slices.DeleteFunc(actor.subobjects, func(other Index) bool { return other == i })
	r.editOptional(i).Attachment = Attachment{}
	r.countAttachment(from, -1)
}

func (r *registry) countAttachment(a Attachment, change int) {
	r.attached += change
	if a.Selective {
		r.editOptional(a.Actor).selective += change
		r.restructure(a.Actor, 0)
	} else {
		r.restructure(a.Actor, a.Condition.Initial())
	}
	// An update shows the whole actor at one tick, so a dormant one is read again.
	if r.hot[a.Actor].flags&(isDormant|isNewborn|isVanished) == isDormant {
		r.Flush(a.Actor)
	}
}

// passToActor makes a subobject's changes its actor's, for those who see it.
func (r *registry) passToActor(i Index) {
	o, to := &r.hot[i], r.AttachmentOf(i)
	if to.Actor == 0 {
		return
	}
	actor := &r.hot[to.Actor]
	actor.markModified(to.Actor, &r.modified)
	actor.flags |= o.flags & needsSizing
	o.flags &^= needsSizing
	if !to.Selective {
		actor.changed |= o.changed
		actor.restructured |= o.restructured & to.Condition.Initial()
	}
}

// Override sets the condition of a switch for one object.
func (r *registry) Override(i Index, which Switch, condition layout.Condition) {
	component := r.shapes.components[which.Component]
	old := component.Condition
	if which.Section != WholeComponent {
		old = component.Layout.Sections[which.Section].Condition
	}
	old = r.optionalOf(i).condition(which, old)
	if old == condition {
		return
	}
	e := r.editOptional(i)
	if e.overrides == nil {
		e.overrides = map[Switch]layout.Condition{}
	}
	e.overrides[which] = condition
	r.givenInitial = r.givenInitial || condition.IsInitial()
	if o := &r.hot[i]; o.shape != nil && condition.Initial()&^old.Initial() != 0 {
		if c := o.shape.component(which.Component); c != nil {
			c.addedAt[o.row] = r.epoch
		}
	}
	r.restructure(i, (old.Updates()^condition.Updates())|(old.Initial()^condition.Initial()))
}

func (e *optional) condition(which Switch, declared layout.Condition) layout.Condition {
	if overridden, found := e.overrides[which]; found {
		return overridden
	}
	return declared
}

// audiences returns who gets a section of an object when it arrives, and who gets its changes.
func (r *registry) audiences(i Index, section *shapeSection) (initial, updates layout.Audiences) {
	e, c := r.optionalOf(i), section.component
	whole, own := c.Condition, section.Condition
	if e.overrides != nil {
		whole, own = e.condition(Switch{c.index, WholeComponent}, whole), e.condition(Switch{c.index, section.number}, own)
	}
	return e.Condition.Initial() & whole.Initial() & own.Initial(), e.Condition.Updates() & whole.Updates() & own.Updates()
}

// updates returns who gets the changes of a section of an object.
func (r *registry) updates(i Index, section *shapeSection) layout.Audiences {
	if !r.hot[i].is(hasOptional) {
		return section.updates
	}
	_, updates := r.audiences(i, section)
	return updates
}

// listedFor returns who is told that an object has a component.
func (c *shapeComponent) listedFor() layout.Audiences {
	if c.Switchable {
		return layout.Everyone
	}
	return c.Condition.Initial()
}
