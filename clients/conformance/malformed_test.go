package conformance_test

import (
	"bytes"
	"compress/flate"
	"encoding/binary"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/cellcast/cellcast/clients/conformance/internal/game"
	"github.com/cellcast/cellcast/clients/conformance/internal/session"
	"github.com/cellcast/cellcast/internal/codec/protocol"
	"github.com/cellcast/cellcast/wire"
	"github.com/cellcast/cellcast/wire/bunch"
	"github.com/cellcast/cellcast/wire/describe"
)

// forger goes on with a session where its real server left off.
type forger struct {
	t *testing.T
	session.Session
	sequence, offset, tick uint64
}

func newForger(t *testing.T, about string) *forger {
	s := record(t, script{about: about, version: 1, home: "a", play: idle(2)})
	f := &forger{t: t, Session: s.session, tick: uint64(s.client.ServerTick())}
	for _, frame := range f.Frames {
		for _, in := range frame.Input {
			if in.Data == nil {
				continue
			}
			p, err := session.ParsePacket(in.Data, true)
			require.NoError(t, err)
			f.sequence = max(f.sequence, p.Sequence)
			for _, b := range p.Bunches {
				f.offset = max(f.offset, b.Offset+uint64(len(b.Data)))
			}
		}
	}
	return f
}

func (f *forger) deliver(datagram []byte) {
	at := f.Frames[len(f.Frames)-1].At + float64(interval/time.Millisecond)
	f.Frames = append(f.Frames, session.Frame{At: at, Input: []session.Input{{Conn: 1, Data: datagram}}})
}

func (f *forger) packet(state []byte, bunches ...session.Bunch) {
	f.sequence++
	f.tick++
	p := session.Packet{Type: session.TypeData, Sequence: f.sequence, Tick: &session.Tick{Bits: 24, Low: f.tick}, Bunches: bunches, State: state}
	f.deliver(p.Bytes(true))
}

func (f *forger) stream(data []byte) {
	f.packet(nil, session.Bunch{Offset: f.offset, Data: data})
	f.offset += uint64(len(data))
}

func (f *forger) message(kind protocol.Kind, fields ...field) {
	message := bitsOf(append([]field{number(uint64(kind))}, fields...)...)
	f.stream(append(binary.AppendUvarint(nil, uint64(len(message))), message...))
}

// entry sends a state with one entry, which has an op and a slot.
func (f *forger) entry(op, slot uint64, fields ...field) {
	f.packet(bitsOf(append([]field{bits(0, 3), number(3), bits(op, 2), number(slot)}, fields...)...))
}

// field writes one of the protocol's basic forms.
type field func(*wire.BitWriter)

func bits(value uint64, count int) field {
	return func(w *wire.BitWriter) { w.WriteBits(value, count) }
}
func number(value uint64) field { return func(w *wire.BitWriter) { w.WriteUint(value) } }
func blob(data []byte) field    { return func(w *wire.BitWriter) { w.WriteBytes(data) } }
func id(value wire.NetID) field { return func(w *wire.BitWriter) { protocol.WriteID(w, value) } }

func bitsOf(fields ...field) []byte {
	var w wire.BitWriter
	for _, write := range fields {
		write(&w)
	}
	return w.Bytes()
}

// head starts the full record of an actor with no owner and no key.
func head(actor wire.NetID) field {
	return func(w *wire.BitWriter) {
		for _, write := range []field{id(actor), bits(0, 4), number(0), bits(0, 1)} {
			write(w)
		}
	}
}

// gapTo is the first gap of an object, to a component of the game's.
func gapTo(name string) field {
	components := game.Schemas[1].Describe().Components
	return number(uint64(1 + slices.IndexFunc(components, func(c describe.Component) bool { return c.Name == name })))
}

func deflated(t *testing.T, data []byte) []byte {
	var packed bytes.Buffer
	w, err := flate.NewWriter(&packed, flate.BestCompression)
	require.NoError(t, err)
	_, err = w.Write(data)
	require.NoError(t, err)
	require.NoError(t, w.Close())
	return packed.Bytes()
}

const opDelta, opFull, opPredicted, freeSlot = 0, 1, 3, 50

var forgeries = []struct {
	name, about string
	forge       func(*forger)
}{
	{"delta", "A delta for an empty slot.", func(f *forger) { f.entry(opDelta, freeSlot, bits(0xff, 8)) }},
	{"slot", "A slot past the last.", func(f *forger) { f.entry(opFull, protocol.MaxSlots, head(99), number(0), bits(0, 1)) }},
	{"id", "A full record with the id 0.", func(f *forger) { f.entry(opFull, freeSlot, head(0), number(0), bits(0, 1)) }},
	{"component", "A component that the schema lacks.", func(f *forger) { f.entry(opFull, freeSlot, head(99), number(200), number(0), bits(0, 1)) }},
	{"string", "A string that is longer than its len.", func(f *forger) {
		long := slices.Repeat([]field{bits('x', 8)}, 33)
		f.entry(opFull, freeSlot, slices.Concat([]field{head(99), gapTo("name"), number(33)}, long, []field{number(0), bits(0, 1)})...)
	}},
	{"list", "A list that claims a billion elements.", func(f *forger) { f.entry(opFull, freeSlot, head(99), gapTo("bag"), number(1<<30)) }},
	{"predicted", "A predicted record for a slot that has had only one.", func(f *forger) {
		f.entry(opFull, freeSlot, head(99), number(0), bits(0, 1))
		f.entry(opPredicted, freeSlot, bits(1, 1))
	}},
	{"kind", "A message of an unknown kind.", func(f *forger) { f.message(60) }},
	{"turn", "A second Welcome.", func(f *forger) { f.message(protocol.Welcome, number(1), number(1e6), number(0), blob(nil)) }},
	{"call", "A reliable call that the schema lacks.", func(f *forger) { f.message(protocol.Call, number(700), id(1), blob(nil)) }},
	{"surplus", "A message with a byte left over.", func(f *forger) { f.message(protocol.Unplace, bits(f.tick, 24), bits(1, 64), bits(0, 8)) }},
	{"empty", "A message of no bytes.", func(f *forger) { f.stream([]byte{0}) }},
	{"length", "A message that claims 256 MiB.", func(f *forger) { f.stream(binary.AppendUvarint(nil, 1<<28)) }},
	{"inflation", "A Deflated that inflates to 900 KB.", func(f *forger) {
		f.message(protocol.Deflated, number(freeSlot), bits(f.tick, 24), bits(1, 1), blob(deflated(f.t, make([]byte, 900_000))))
	}},
	{"deflate", "A Deflated that is not a DEFLATE stream.", func(f *forger) {
		f.message(protocol.Deflated, number(freeSlot), bits(f.tick, 24), bits(1, 1), blob([]byte{7, 7, 7}))
	}},
}

func (f *forger) replay(name string) *session.Player {
	p, err := session.Replay(&f.Session, 1)
	require.NoError(f.t, err)
	text, err := f.Marshal()
	require.NoError(f.t, err)
	requireCurrent(f.t, "sessions/bad-"+name+".jsonl", text)
	return p
}

// TOOL-7: each malformed session ends with a protocol error, at its last packet.
func TestMalformedSessions(t *testing.T) {
	for _, forgery := range forgeries {
		t.Run(forgery.name, func(t *testing.T) {
			f := newForger(t, forgery.about+" The client closes with reason 9.")
			forgery.forge(f)
			require.ErrorIs(t, f.replay(forgery.name).Err, wire.ErrProtocol)
			require.Contains(t, f.Frames[len(f.Frames)-1].Events, session.Event{"event": "closed", "reason": wire.ErrProtocol})
		})
	}
}

// TOOL-7: malformed packets and unreliable messages have no effect.
func TestTheSessionOfDroppedPackets(t *testing.T) {
	f := newForger(t, "Malformed packets and unreliable messages are dropped, and the record after them is applied.")
	for _, bad := range malformedPackets() {
		f.deliver(bad.data)
	}
	unreliable := [][]byte{bitsOf(number(60)), bitsOf(number(uint64(protocol.Call)), number(700)), bitsOf(number(uint64(protocol.Voice)))}
	for _, message := range unreliable {
		f.packet(nil, session.Bunch{Kind: session.KindUnreliable, Data: message})
	}
	f.entry(opFull, freeSlot, head(99), gapTo("name"), number(1), bits('x', 8), number(0), bits(0, 1))
	p := f.replay("packets")
	require.NoError(t, p.Err)
	require.EqualValues(t, len(malformedPackets())+len(unreliable), p.Stats().BadPackets)
	require.False(t, p.Entity(99).IsZero())
}

// TOOL-7, CONN-12
func TestTheSessionOfAnAbruptClose(t *testing.T) {
	const abrupt = 1 << 7
	f := newForger(t, "An abrupt close overtakes a record, and the transport never ends. The client applies the record, and closes after 250 ms.")
	reason := session.Packet{Type: session.TypeClose, Reason: abrupt | uint64(wire.ErrShutdown)}.Bytes(true)
	f.deliver(reason)
	f.entry(opFull, freeSlot, head(99), gapTo("name"), number(1), bits('x', 8), number(0), bits(0, 1))
	overtaken := len(f.Frames) - 1
	for waited := interval; waited < bunch.StragglerWait; waited += interval {
		f.deliver(reason)
	}
	require.ErrorIs(t, f.replay("close").Err, wire.ErrShutdown)
	require.NotEmpty(t, f.Frames[overtaken].Events)
	require.Contains(t, f.Frames[len(f.Frames)-1].Events, session.Event{"event": "closed", "reason": wire.ErrShutdown})
}
