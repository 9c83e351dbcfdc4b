package fuzz_test

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"
	"time"

	"github.com/cellcast/cellcast/wire"
	"github.com/cellcast/cellcast/wire/bunch"
)

// A script is frames with a separator between them, which survives more mutations than lengths would.
// A frame is a byte for its kind and its connection, and then its data.
var separator = []byte("\xfe\xed\xfa")

const (
	// endTick lets the other end run. Its first two bytes are that end's deeds, and up to three idle ticks follow, by its third.
	endTick = iota
	datagram
	reliable
	bulk
	unreliable
	state
	kinds

	// A client has a second connection during a handoff, and a third if it is sent elsewhere.
	connections = 3
	interval    = time.Second / 30
	// mostTicks bounds the time that one script takes.
	mostTicks = 200
)

type frame struct {
	kind, conn int
	data       []byte
}

func tickWith(d deeds) frame {
	return frame{kind: endTick, data: binary.LittleEndian.AppendUint16(nil, uint16(d))}
}

func parse(script []byte) (frames []frame) {
	for data := range bytes.SplitSeq(script, separator) {
		if len(data) > 0 {
			frames = append(frames, frame{int(data[0]) % kinds, int(data[0]) / kinds % connections, data[1:]})
		}
	}
	return frames
}

func format(frames []frame) (script []byte) {
	for _, f := range frames {
		script = slices.Concat(script, []byte{byte(f.conn*kinds + f.kind)}, f.data, separator)
	}
	return script
}

// puppet is a peer with a sound link, which says whatever a script tells it to. So a mutated message still arrives,
// acknowledged and in order, at the parser that it is meant for.
type puppet struct {
	link      bunch.Link
	transport wire.Transport
	id        wire.ConnID
	states    [][]byte
	// sent holds its datagrams since the last tick.
	sent [][]byte
}

func newPuppet(transport wire.Transport, id wire.ConnID, isServer bool) *puppet {
	p := &puppet{transport: transport, id: id}
	config := bunch.Config{IsServer: isServer, Interval: interval, MaxBacklog: math.MaxInt}
	if isServer {
		config.State = p
	}
	p.link.Init(0, config)
	return p
}

func (p *puppet) Waiting() bool    { return len(p.states) > 0 }
func (p *puppet) Delivered(uint64) {}
func (p *puppet) Lost(uint64)      {}

func (p *puppet) Pack(buffer []byte, _, limit int, _ uint64) int {
	size := copy(buffer[:limit], p.states[0])
	p.states = p.states[1:]
	return size
}

func (p *puppet) say(f frame) {
	if len(f.data) == 0 {
		return
	}
	switch data := f.data[:min(len(f.data), bunch.MaxMessage)]; f.kind {
	case datagram:
		p.transport.Send(time.Time{}, []wire.Datagram{{Conn: p.id, Data: data[:min(len(data), wire.MaxDatagram)]}})
	case reliable:
		_ = p.link.SendReliable(bunch.Messages, data)
	case bulk:
		_ = p.link.SendReliable(bunch.Bulk, data)
	case unreliable:
		_ = p.link.SendUnreliable(data)
	case state:
		p.states = append(p.states, data)
	}
}

// flush sends what has been said. A puppet that has never spoken stays silent, to leave the link to raw datagrams.
func (p *puppet) flush(now time.Duration, tick wire.Tick) {
	var out bunch.Outbox
	if p.link.Stats().PacketsSent > 0 || p.link.Backlog(bunch.Messages) > 0 {
		p.link.Send(now, tick, p.id, &out)
	}
	p.sent = p.sent[:0]
	out.Flush(time.Time{}, tappedTransport{p.transport, &p.sent})
}

// tappedTransport notes what it sends.
type tappedTransport struct {
	wire.Transport
	sent *[][]byte
}

func (r tappedTransport) Send(now time.Time, batch []wire.Datagram) {
	for _, d := range batch {
		*r.sent = append(*r.sent, d.Data)
	}
	r.Transport.Send(now, batch)
}

// hear returns what a datagram says.
func (p *puppet) hear(now time.Duration, data []byte) (frames []frame) {
	var packet bunch.Packet
	if !p.link.Receive(now, data, &packet) {
		return nil
	}
	if len(packet.State) > 0 {
		frames = append(frames, frame{kind: state, data: slices.Clone(packet.State)})
	}
	for i, stream := range []bunch.Stream{bunch.Messages, bunch.Bulk} {
		for message, _ := p.link.NextMessage(stream); message != nil; message, _ = p.link.NextMessage(stream) {
			frames = append(frames, frame{kind: reliable + i, data: slices.Clone(message)})
		}
	}
	for _, message := range packet.Unreliable {
		frames = append(frames, frame{kind: unreliable, data: slices.Clone(message)})
	}
	return frames
}

// troupe is the puppets that face one real end.
type troupe struct {
	// local is listened on by puppets of a server, and dialled by those of a client.
	local    *wire.Local
	isServer bool
	puppets  []*puppet
	tick     wire.Tick
}

func (t *troupe) now() time.Duration { return time.Duration(t.tick) * interval }

func (t *troupe) say(f frame) {
	for !t.isServer && f.conn >= len(t.puppets) {
		transport := t.local.Dial("")
		events, _ := transport.Receive(time.Time{}, nil)
		t.puppets = append(t.puppets, newPuppet(transport, events[0].Conn, false))
	}
	if f.conn < len(t.puppets) {
		t.puppets[f.conn].say(f)
	}
}

func (t *troupe) flush() {
	t.tick++
	for _, p := range t.puppets {
		p.flush(t.now(), t.tick)
	}
}

// listen returns all that the real end has said.
func (t *troupe) listen() (frames []frame) {
	var events []wire.Event
	if t.isServer {
		events, _ = t.local.Receive(time.Time{}, nil)
	}
	for _, event := range events {
		if event.Kind == wire.Connected {
			t.puppets = append(t.puppets, newPuppet(t.local, event.Conn, true))
		}
	}
	for conn, p := range t.puppets {
		if !t.isServer {
			events, _ = p.transport.Receive(time.Time{}, nil)
		}
		for _, event := range events {
			if event.Kind != wire.Received || event.Conn != p.id {
				continue
			}
			for _, f := range p.hear(t.now(), event.Data) {
				frames = append(frames, frame{f.kind, conn, f.data})
			}
		}
	}
	return frames
}

// step runs one tick of the real end.
func (t *troupe) step(tick func(deeds), d deeds) {
	if t.tick < mostTicks {
		t.flush()
		tick(d)
		t.listen()
	}
}

// hasMoreToSay reports whether any of a script's messages have yet to be sent.
func (t *troupe) hasMoreToSay() bool {
	return slices.ContainsFunc(t.puppets, func(p *puppet) bool {
		return p.Waiting() || p.link.Backlog(bunch.Messages)+p.link.Backlog(bunch.Bulk) > 0
	})
}

// perform plays frames, and runs the real end's tick at the end of each of the script's.
func (t *troupe) perform(frames []frame, tick func(deeds)) {
	for _, f := range frames {
		if f.kind != endTick {
			t.say(f)
			continue
		}
		var data [3]byte
		copy(data[:], f.data)
		t.step(tick, deeds(binary.LittleEndian.Uint16(data[:])))
		for range data[2] % 4 {
			t.step(tick, 0)
		}
	}
	t.step(tick, 0)
	for i := 0; i < 3 && t.hasMoreToSay(); i++ {
		t.step(tick, 0)
	}
}
