package border

import (
	"math"

	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/internal/bitset"
	"github.com/cellcast/cellcast/internal/codec/layout"
	"github.com/cellcast/cellcast/internal/codec/protocol"
	"github.com/cellcast/cellcast/internal/codec/schema"
	"github.com/cellcast/cellcast/repgraph"
	"github.com/cellcast/cellcast/wire"
)

// Reader reads the parts of a frame. Malformed data fails its bit reader, and what it has returned must then be dropped.
type Reader struct {
	wire.BitReader

	own *schema.Schema
	// binding has the sender's schema. What the reader returns is numbered by the receiver's own.
	binding     *schema.Binding
	transcoders map[int]*layout.Transcoder
	decoder     layout.Decoder
	// marks is where the decoder notes the fields that came, which nobody asks.
	marks []layout.Mark
	// forms is by a key that names the sections which are sent.
	forms map[string]*Form
	key   []byte
}

func newReader(own *schema.Schema, binding *schema.Binding) *Reader {
	fields := 0
	for _, c := range binding.Sent.Components() {
		fields = max(fields, len(c.Layout.Fields))
	}
	return &Reader{
		own: own, binding: binding, transcoders: map[int]*layout.Transcoder{}, marks: make([]layout.Mark, fields), forms: map[string]*Form{},
	}
}

// Start begins reading a frame.
func (r *Reader) Start(frame []byte) {
	r.Reset(frame)
	r.decoder.Start(&r.BitReader)
}

// ID reads an id.
func (r *Reader) ID() wire.NetID { return protocol.ReadID(&r.BitReader) }

// Full reads a full record.
func (r *Reader) Full() *Actor {
	a := new(Actor)
	r.header(&a.Header)
	a.Objects = []Object{{ID: a.ID}}
	r.object(&a.Objects[0])
	for r.ReadBool() {
		o := Object{ID: r.ID(), Static: r.ownStatic(int(r.ReadUint(uint64(len(r.binding.Sent.Statics())))))}
		o.Marker.Group = repgraph.Group(r.ReadUint(math.MaxUint64))
		o.Marker.Condition = rep.Condition(r.ReadBits(ConditionBits))
		o.Marker.Unlisted = r.ReadBool()
		r.object(&o)
		a.Objects = append(a.Objects, o)
		if len(a.Objects) > 1+protocol.MaxSubobjects {
			r.Fail()
		}
	}
	r.joinAtoms(a)
	// With no position it would go to everyone.
	a.Marker.Hidden = a.Marker.Hidden || a.IsLocated && a.Form.Locator == nil
	return a
}

func (r *Reader) header(h *Header) {
	h.ID, h.Owner, h.Parent, h.Instigator = r.ID(), r.ID(), r.ID(), r.ID()
	for _, number := range [...]*float32{&h.Marker.CullDistance, &h.Marker.Priority} {
		if r.ReadBool() {
			*number = math.Float32frombits(uint32(r.ReadBits(32)))
		}
	}
	h.Marker.Class, h.Marker.UpdateRate = repgraph.ClassID(r.ReadBits(8)), uint8(r.ReadBits(8))
	for _, flag := range h.flags() {
		*flag = r.ReadBool()
	}
	h.Key = r.ReadUint(math.MaxUint64)
	h.Rules = r.rules()
}

func (r *Reader) rules() (rules []Rule) {
	for r.ReadBool() {
		rules = append(rules, Rule{repgraph.Group(r.ReadUint(math.MaxUint64)), repgraph.Rule(r.ReadBits(2))})
	}
	return rules
}

func (r *Reader) concealment() (c Concealment) {
	c.ID = r.ID()
	for _, flag := range c.flags() {
		*flag = r.ReadBool()
	}
	c.Group, c.Rules = repgraph.Group(r.ReadUint(math.MaxUint64)), r.rules()
	return c
}

func (r *Reader) object(o *Object) {
	components := r.binding.Sent.Components()
	if o.ID == 0 {
		r.Fail()
	}
	for r.ReadBool() {
		index := int(r.ReadUint(uint64(len(components))))
		if index == len(components) {
			r.Fail()
			return
		}
		section := int(r.ReadUint(uint64(len(components[index].Layout.Sections)))) - 1
		if override, found := r.ownOverride(Override{index, section, layout.Condition(r.ReadBits(ConditionBits))}); found {
			o.Overrides = append(o.Overrides, override)
		}
	}
	for index := -1; ; {
		gap := int(r.ReadUint(uint64(len(components) - 1 - index)))
		if gap == 0 {
			return
		}
		index += gap
		o.Components = append(o.Components, r.component(index, components[index].Layout))
	}
}

func (r *Reader) component(index int, l *layout.Layout) Component {
	match := r.binding.OwnComponent(index)
	c := Component{Index: match.Index, Bridge: match.Bridge, sent: index, Layout: l, Value: l.NewValue()}
	for n := range l.Sections {
		section := &l.Sections[n]
		if r.ReadBool() {
			c.sections |= bitset.Of(n)
			r.decoder.ReadFull(section, section.Of(c.Value), r.marks)
		} else {
			section.Blank(section.Of(c.Value), 0)
		}
	}
	return c
}

// Delta reads a component's share of a delta, and reports whether that had any change.
func (r *Reader) Delta(c *Component) bool {
	return r.decoder.ReadDeltas(c.Layout, c.sections, &c.Value, r.marks)
}

// Call reads a call as the sender has it, which holds on to none of the frame.
func (r *Reader) Call() (c Call) {
	calls := r.binding.Sent.Calls()
	c.Index, c.Target, c.Actor = int(r.ReadUint(uint64(len(calls)))), r.ID(), r.ID()
	if c.Index == len(calls) || calls[c.Index].Kind != schema.Multicast {
		r.Fail()
	}
	for r.ReadBool() {
		if len(c.Concealments) == MaxConcealments {
			r.Fail()
		}
		c.Concealments = append(c.Concealments, r.concealment())
	}
	if r.ReadBool() {
		for _, number := range c.Audience.numbers() {
			*number = math.Float32frombits(uint32(r.ReadBits(32)))
		}
	}
	c.Tick, c.IsPast = wire.Tick(r.ReadUint(math.MaxInt64)), r.ReadBool()
	for r.ReadBool() {
		c.References = append(c.References, r.ID())
	}
	c.Arguments = append(c.Arguments, r.ReadBytes(protocol.MaxPayload)...)
	return c
}
