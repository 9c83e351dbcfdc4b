package store

import (
	"github.com/cellcast/cellcast/internal/bitset"
	"github.com/cellcast/cellcast/internal/codec/layout"
	"github.com/cellcast/cellcast/internal/codec/protocol"
)

// maxRecordBits is the most that a message holds.
const maxRecordBits = protocol.MaxPayload * 8

// IsOversize reports whether the actor was too large to send at the last detection.
func (r *registry) IsOversize(actor Index) bool { return r.hot[actor].is(isOversize) }

// Fits reports whether an actor's full record fits a message now.
func (r *registry) Fits(actor Index) bool {
	r.catchUp(actor)
	return r.bound(actor, true) <= maxRecordBits
}

// Measure reports the bits that each field takes in a viewer's record of an actor.
func (r *registry) Measure(actor Index, v Viewer, b layout.Baseline, full bool, add func(component, field, bits int)) {
	for i := range r.withSubobjects(actor) {
		if r.hot[actor].is(isStateless) || !r.Sees(v, i) {
			continue
		}
		o := &r.hot[i]
		for n := range o.shape.sections {
			section := &o.shape.sections[n]
			initial, updates := r.audiences(i, section)
			if full && (initial|updates).Has(v.Audience) || updates.Has(v.Audience) && b.Lacks(section.changedAt[o.row]) {
				section.Measure(&r.scratch, section.value(o.row), b, full, func(field, bits int) { add(section.component.index, field, bits) })
			}
		}
	}
}

// checkSize sets whether an actor, with all its subobjects and for any audience, is too large for one message.
// It reports whether the actor has just become so.
func (r *registry) checkSize(actor Index) bool {
	o := &r.hot[actor]
	wasOversize := o.is(isOversize)
	o.flags &^= needsSizing
	r.setNearLimit(actor, r.bound(actor, false) > maxRecordBits)
	o.set(isOversize, o.is(isNearLimit) && !r.Fits(actor))
	if wasOversize && !o.is(isOversize) {
		o.restructured = layout.Everyone
	}
	return !wasOversize && o.is(isOversize)
}

func (r *registry) setNearLimit(actor Index, near bool) {
	if r.hot[actor].is(isNearLimit) != near {
		r.hot[actor].set(isNearLimit, near)
		r.nearLimit.Grow(uint32(actor))
		r.nearLimit[actor/64] ^= bitset.Of(int(actor))
	}
}

// bound bounds the bits of a full record: closely by encoding it, or else quickly from its lengths.
func (r *registry) bound(actor Index, closely bool) (total int) {
	const headerBits = 128
	for i := range r.withSubobjects(actor) {
		o := &r.hot[i]
		if o.shape == nil {
			continue
		}
		total += headerBits + o.shape.maxFixedBits + r.renewalBits(i)
		for n := 0; n < len(o.shape.sections) && (closely || o.shape.hasParts); n++ {
			section := &o.shape.sections[n]
			if closely {
				r.scratch.Reset()
				section.WriteFull(&r.scratch, section.value(o.row))
				total += r.scratch.Len() - section.MaxFixedBits()
			} else {
				total += section.MaxPartBits(section.value(o.row).Parts)
			}
		}
	}
	return total
}
