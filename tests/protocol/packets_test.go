package protocol_test

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/cellcast/cellcast/wire/simnet"
)

// dissector reads both directions of one connection on which no stream loses or reorders bytes.
type dissector struct {
	schema *declared
	slots  map[uint64]slot
	// seen has the kinds of message that have come, by direction.
	seen *[2][32]bool
	// tick is that of the server's last packet.
	tick uint64
	key  []byte
	ends [2]struct {
		streams   [2]stream
		fragments []byte
	}
}

type stream struct {
	length int
	unread []byte
}

// packet returns a datagram in words.
func (d *dissector) packet(from simnet.Direction, datagram []byte) string {
	r := &reader{data: datagram, notes: new(strings.Builder)}
	switch r.bits(2) {
	case 0:
		d.signal(r)
	case 1:
		r.note("  acks")
		r.acks(from)
	case 2:
		r.note("  data")
		r.acks(from)
		d.data(r, from)
	case 3:
		r.note("  close")
		r.fields("reason:7 abrupt:1 message:bytes")
	}
	r.end()
	return r.notes.String()
}

func (d *dissector) signal(r *reader) {
	switch r.bits(6) {
	case 1:
		r.note("  probe length=%d", 1+len(r.rest()))
	case 2:
		r.note("  probe answer")
		r.fields("length:16")
	case 3:
		r.note("  resume")
		r.fields("session:64 attempt:32")
		challenge, mac := sha256.Sum256(d.key), hmac.New(sha256.New, d.key)
		mac.Write(r.data[:13])
		if !bytes.Equal(r.data[1:9], challenge[:8]) || !bytes.Equal(r.rest(), mac.Sum(nil)[:16]) {
			panic("the request is not as the page says")
		}
	case 4:
		r.note("  resume answer")
		r.fields("moved:8")
	default:
		panic("an unknown signal")
	}
}

func (r *reader) acks(from simnet.Direction) {
	if !r.flag() {
		return
	}
	r.fields("newest:16")
	if noted(r, "prompt", r.bits(1)) == 0 {
		r.fields("stalled:1")
	} else if from == simnet.Up {
		r.fields("clock:12")
	}
	count := noted(r, "count", r.uint())
	if noted(r, "all", r.bits(1)) == 1 {
		return
	}
	for range count + 1 {
		if noted(r, "accepted", r.bits(1)) == 0 {
			r.fields("refused:1")
		}
	}
}

func (d *dissector) data(r *reader, from simnet.Direction) {
	r.fields("sequence:16")
	if from == simnet.Down {
		if r.flag() {
			d.tick += (r.bits(6) - d.tick) % 64
		} else {
			d.tick = r.bits(24)
		}
		noted(r, "tick", d.tick)
		if r.flag() {
			tolerance := r.bits(2)
			r.note(" tolerance=%d skip=%d needs=%d", tolerance, r.uint(), r.uint()+tolerance+2)
		}
	}
	end := &d.ends[from]
	var unreliable [][]byte
	for r.flag() {
		switch kind := r.bits(2); kind {
		case 2:
			unreliable = append(unreliable, r.bytes())
		case 3:
			r.note("\n  fragment")
			r.fields("group:8")
			index, last := noted(r, "index", r.bits(6)), noted(r, "last", r.bits(6))
			end.fragments = append(end.fragments, r.bytes()...)
			if index == last {
				unreliable, end.fragments = append(unreliable, end.fragments), nil
			}
		default:
			s := &end.streams[kind]
			offset, data := int(r.bits(24)), r.bytes()
			if len(data) == 0 {
				r.note("\n  stream=%d read=%d", kind, offset)
				continue
			}
			r.note("\n  stream=%d offset=%d length=%d", kind, offset, len(data))
			s.unread = append(s.unread, data[min(len(data), s.length-offset):]...)
			s.length = max(s.length, offset+len(data))
		}
	}
	if state := r.rest(); len(state) > 0 {
		d.state(r.over(state), d.tick)
	}
	for _, s := range []*stream{&end.streams[1], &end.streams[0]} {
		for {
			length, prefix := binary.Uvarint(s.unread)
			if prefix == 0 || prefix+int(length) > len(s.unread) {
				break
			}
			r.note("\n    ")
			d.message(r.over(s.unread[prefix:][:length]), from)
			s.unread = s.unread[prefix+int(length):]
		}
	}
	for _, message := range unreliable {
		r.note("\n  unreliable ")
		d.message(r.over(message), from)
	}
}

const welcome = "tick:uint interval:uint journey:uint map:bytes"

// messages gives, by direction and kind, each message's name and the fields that it starts with.
var messages = [2][]string{
	simnet.Up: {
		"Call", "Voice seat:uint data:bytes", "Hello version:uint", "Login seat:uint credentials:bytes",
		"NetSpeed rate:uint", "Loaded journey:uint", "Leave seat:uint", "PossessionAck seat:uint serial:uint",
		"HandoffFailed serial:uint reason:8 message:bytes", "TakenOver serial:uint",
	},
	simnet.Down: {
		"Call", "Voice controller:id pawn:id data:bytes", "Record", "Close", "Possess seat:uint serial:uint pawn:id",
		"Challenge", "Welcome " + welcome, "Joined seat:uint controller:id",
		"Dismissed seat:uint reason:8 message:bytes", "Travel tick:24 journey:uint transition:bytes map:bytes",
		"Unplace tick:24 key:64", "Handoff serial:uint target:bytes ticket:bytes",
		"Takeover " + welcome + " controller:id serial:uint pawn:id", "Released read:uint target:bytes ticket:bytes",
		"Inherited", "Deflated", "ResumeTimeout milliseconds:uint", "Crossing", "Settled",
	},
}

func (d *dissector) message(r *reader, from simnet.Direction) {
	kind := r.uint()
	d.seen[from][kind] = true
	name, fields, _ := strings.Cut(messages[from][kind], " ")
	r.note("%s", name)
	r.fields(fields)
	switch name {
	case "Call":
		d.call(r, from)
	case "Challenge":
		d.key = slices.Clone(r.bytes())
		r.note(" key=(%d bytes)", len(d.key))
	case "Hello":
		d.hello(r)
	case "Login":
		for range r.uint() {
			r.fields("name:bytes value:bytes")
		}
		r.fields("ticket:bytes")
	case "Record", "Deflated":
		d.recordMessage(r, name == "Deflated")
	case "Close":
		number, tick := noted(r, "slot", r.uint()), noted(r, "tick", r.bits(24))
		r.fields("ending:2")
		if tick >= d.slots[number].tick {
			d.slots[number] = slot{tick: tick}
		}
	case "Takeover", "Inherited":
		for pair := range noted(r, "count", r.uint()) {
			if former, present := r.id(), r.id(); pair < 3 {
				r.note(" former=%d present=%d", former, present)
			}
		}
	}
	r.end()
}

func (d *dissector) hello(r *reader) {
	var sent []manifestEntry
	for range r.uint() {
		entry := manifestEntry{r.bits(2), string(r.bytes()), r.bits(64)}
		r.note("\n      kind=%d name=%q hash=%016x", entry.kind, entry.name, entry.hash)
		sent = append(sent, entry)
	}
	if computed := d.schema.manifest(); !slices.Equal(sent, computed) {
		panic(fmt.Sprintf("the manifest is %v, and by the page it would be %v", sent, computed))
	}
}

func (d *dissector) call(r *reader, from simnet.Direction) {
	c := d.schema.calls[noted(r, "call", r.uint())]
	switch c.kind {
	case channel:
		r.fields("seat:uint")
	case request:
		r.fields("target:id serial:uint")
	case answer:
		r.fields("serial:uint")
		if noted(r, "failure", r.uint()) != 0 {
			r.fields("value:bytes")
			return
		}
	default:
		r.fields("target:id")
		if from == simnet.Down && c.unreliable && r.flag() {
			r.note(" inline")
			d.recordMessage(r, false)
		}
	}
	var arguments value
	encoded := r.over(r.bytes())
	encoded.values(c.section(), &arguments, 1, false, true)
	encoded.end()
	r.note(" %s%s", c.name, c.section().format(arguments))
	if from == simnet.Up && c.name == limitedCall {
		r.fields("sinceLast:uint frame:uint")
	}
}
