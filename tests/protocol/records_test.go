package protocol_test

import (
	"bytes"
	"compress/flate"
	"fmt"
	"hash/fnv"
	"io"
	"slices"
	"strings"
)

// declared is a schema as a client in another language would hold it, with each list in order of name.
type declared struct {
	name       string
	components []component
	calls      []call
	statics    []static
}

type component struct {
	name     string
	dynamic  bool
	sections []section
}

const (
	serverCall = iota
	clientCall
	multicast
	channel
	request
	answer
)

type call struct {
	name       string
	kind       int
	unreliable bool
	arguments  []leaf
}

func (c call) section() *section { return &section{"always", c.arguments} }

type static struct {
	name string
	// components is the host, and then the subobject's.
	components []string
}

type manifestEntry struct {
	kind uint64
	name string
	hash uint64
}

func (d *declared) manifest() (entries []manifestEntry) {
	add := func(kind uint64, name, facts string) {
		hash := fnv.New64a()
		hash.Write([]byte(facts + "\n"))
		entries = append(entries, manifestEntry{kind, name, hash.Sum64()})
	}
	add(0, d.name, "")
	for _, c := range d.components {
		signature := ""
		for _, s := range c.sections {
			signature += s.signature()
		}
		add(1, c.name, fmt.Sprintf("always %t %s", c.dynamic, signature))
	}
	for _, c := range d.calls {
		add(2, c.name, fmt.Sprintf("%d %t %s", c.kind, c.unreliable, c.section().signature()))
	}
	for _, s := range d.statics {
		add(3, s.name, "["+strings.Join(s.components, " ")+"]")
	}
	return entries
}

// object is an actor or a subobject, as its records have left it.
type object struct {
	id         uint64
	stateless  bool
	sections   []*heldSection
	subobjects []*object
}

type heldSection struct {
	*section
	component string
	updated   bool
	value     value
	// earlier has the atoms as of the slot's record before last.
	earlier []uint32
}

func (h *heldSection) String() string { return h.component + h.format(h.value) }

type slot struct {
	actor *object
	// tick is that of the last record or closing, and earlier that of the record before, in another tick.
	tick, earlier uint64
}

// The kinds of entry.
const delta, full, closing, predicted = 0, 1, 2, 3

func (d *dissector) state(r *reader, tick uint64) {
	for _, flag := range []string{"more", "late"} {
		if r.flag() {
			r.note("\n  state %s", flag)
		}
	}
	afterGap := predicted * r.bits(1)
	for number := uint64(1<<64 - 1); !r.isPadding(); {
		op := afterGap
		switch code := r.uint(); {
		case code < 3:
			number += code + 1
		case code > 3:
			number += code
		default:
			op, number = r.bits(2), r.uint()
		}
		r.note("\n  state slot=%d", number)
		if op == closing {
			r.fields("ending:2")
			d.slots[number] = slot{tick: tick}
		} else {
			d.record(r, number, tick, op)
		}
		if op == delta || op == predicted {
			afterGap = op
		}
	}
}

func (d *dissector) recordMessage(r *reader, deflated bool) {
	number, tick, op, data := noted(r, "slot", r.uint()), noted(r, "tick", r.bits(24)), r.bits(1), r.bytes()
	if deflated {
		var err error
		data, err = io.ReadAll(flate.NewReader(bytes.NewReader(data)))
		if err != nil {
			panic(err)
		}
	}
	record := r.over(data)
	if tick <= d.slots[number].tick {
		r.note(" (not newer)")
		return
	}
	d.record(record, number, tick, op)
	record.end()
}

func (d *dissector) record(r *reader, number, tick, op uint64) {
	held := d.slots[number]
	var last [][]uint32
	for n := 0; held.actor != nil && n < len(held.actor.sections); n++ {
		section := held.actor.sections[n]
		last = append(last, slices.Clone(section.value.atoms))
		if tick == held.tick {
			last[n] = section.earlier
		}
	}
	switch op {
	case full:
		held.actor = d.fullRecord(r)
	case predicted:
		r.predicted(held, tick)
	default:
		r.delta(held.actor)
	}
	// A server predicts only from two records that have the same sections.
	for n := range min(len(last), len(held.actor.sections)) {
		held.actor.sections[n].earlier = last[n]
	}
	if tick != held.tick {
		held.tick, held.earlier = tick, held.tick
	}
	d.slots[number] = held
}

func (r *reader) delta(actor *object) {
	r.note(" delta")
	if actor.stateless {
		return
	}
	r.changes(actor)
	for _, subobject := range actor.subobjects {
		if r.flag() {
			noted(r, "subobject", subobject.id)
			r.changes(subobject)
		}
	}
}

func (d *dissector) fullRecord(r *reader) *object {
	r.note(" full")
	actor := &object{id: noted(r, "id", r.id())}
	r.fields("audience:2")
	if r.flag() {
		r.fields("owner:id")
	}
	if r.flag() {
		r.fields("key:64")
	}
	if skips := r.uint(); skips > 0 {
		r.note(" skips=%d", skips)
	}
	actor.stateless = r.flag()
	if actor.stateless {
		r.note(" stateless")
		return actor
	}
	for d.object(r, actor, false); r.flag(); {
		subobject := &object{id: noted(r, "subobject", r.id())}
		r.fields("static:uint")
		d.object(r, subobject, true)
		actor.subobjects = append(actor.subobjects, subobject)
	}
	return actor
}

func (d *dissector) object(r *reader, o *object, isSubobject bool) {
	r.gaps(func(index int) {
		c := d.schema.components[index]
		if c.dynamic && r.flag() {
			noted(r, "hidden", c.name)
		}
		for i := range c.sections {
			held, included := &heldSection{section: &c.sections[i], component: c.name, updated: true}, true
			if c.dynamic || held.condition != "always" || isSubobject {
				included, held.updated = r.flag(), r.flag()
			}
			if held.updated && !included {
				noted(r, "renewed", r.uint())
				included, held.updated = true, false
			}
			if included {
				r.values(held.section, &held.value, 1, false, true)
				r.note(" %v", held)
				o.sections = append(o.sections, held)
			}
		}
	})
}

func (r *reader) changes(o *object) {
	for _, held := range o.sections {
		if held.updated && r.flag() {
			r.values(held.section, &held.value, 1, false, false)
			r.note(" %v", held)
		}
	}
}

// holds returns what the dissector has of the actor with an id.
func (d *dissector) holds(id uint64) (sections []string) {
	for _, s := range d.slots {
		if s.actor != nil && s.actor.id == id {
			for _, o := range slices.Concat([]*object{s.actor}, s.actor.subobjects) {
				for _, held := range o.sections {
					sections = append(sections, held.String())
				}
			}
		}
	}
	return sections
}
