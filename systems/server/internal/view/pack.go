package view

import (
	"github.com/cellcast/cellcast/internal/bitset"
	"github.com/cellcast/cellcast/internal/codec/layout"
	"github.com/cellcast/cellcast/internal/codec/protocol"
	"github.com/cellcast/cellcast/systems/server/internal/store"
	"github.com/cellcast/cellcast/wire"
)

const (
	// A larger record goes on the bulk stream, since it would not fit beside the header of even the largest packet.
	maxInlineBits = 8 * 1100
	// A record this small fits the share of such a packet that messages leave.
	smallRecordBits = 8 * 256
	maxRecordBits   = 8 * protocol.MaxPayload
)

// Pack fills a packet in sections: the connection's own pawns, the removals, then arrivals, then the other updates.
func (v *View) Pack(buffer []byte, room, limit int, sequence uint64) int {
	buffer[0] = 0
	p := packer{buffer: buffer, at: headBits, room: 8 * room, limit: 8 * limit, previous: -1}
	p.room = min(p.room, p.limit)
	p.nextHasRoom = p.room > maxInlineBits-v.narrowingBits() && !v.saturated
	p.mask = v.flights.add(sequence, v.frame.NextEpoch)

	// Arrivals take half of what is left before the updates, and after them whatever those leave.
	if v.packUrgent(&p) {
		p.startSection()
		v.packArrivals(&p, (p.at+p.room)/2)
		p.startSection()
		if v.packUpdates(&p) {
			v.packArrivals(&p, p.room)
		}
	}

	if p.entries == 0 {
		v.flights.remove(len(v.flights.packets) - 1)
		return v.packFlagsAlone(buffer, limit)
	}
	v.sentThisTick += p.entries
	v.watch.sent(p.mask, v.frame.Tick)
	v.noteSent(p.mask)
	if v.saturated {
		v.countAges(p.mask)
	}
	v.writeFlags(buffer)
	return (p.at + 7) / 8
}

// packFlagsAlone writes a state with no entries if updates are waiting, or have ceased to. A client would take a packet
// with no state for a keep-alive, and go by the flags before.
func (v *View) packFlagsAlone(buffer []byte, limit int) (size int) {
	saidMore := v.saidMore
	buffer[0] = 0
	v.writeFlags(buffer)
	if saidMore || v.saidMore {
		return min(1, limit)
	}
	return 0
}

func (v *View) writeFlags(buffer []byte) {
	flags := v.flags()
	buffer[0] |= byte(flags)
	v.saidMore = flags&protocol.FlagMore != 0
}

// narrowingBits returns how much smaller than the largest the link's packets are.
func (v *View) narrowingBits() int { return 8 * (wire.MaxDatagram - v.link.PacketSize()) }

// flags says what this packet leaves unsent, by which a client tells an actor at rest from one whose update is waiting.
func (v *View) flags() (flags uint64) {
	if v.wasLate {
		flags = protocol.FlagLate
	}
	if v.hasUnsentBulk() {
		return flags | protocol.FlagMore
	}
	for n := range v.blocks {
		b := &v.blocks[n]
		waiting := (b.pending&^b.throttled | b.blocked) &^ b.closing
		if waiting&^b.queued != 0 || waiting != 0 && v.isCrossing {
			return flags | protocol.FlagMore
		}
	}
	return flags
}

func (v *View) packUrgent(p *packer) bool {
	for n := range v.blocks {
		if b := &v.blocks[n]; !v.packSlots(p, n, b.sendable()&b.driven) {
			return false
		}
	}
	// Removals are small, but must not crowd out everything else when they never stop.
	share := (p.at + p.room) / 2
	p.startSection()
	for n := range v.blocks {
		b := &v.blocks[n]
		for closing := b.sendable() & b.closing; closing != 0 && (p.at <= share || p.sectionIsEmpty()); closing = bitset.Rest(closing) {
			if !v.packOne(p, firstSlot(n, closing)) {
				return false
			}
		}
	}
	return true
}

func (v *View) packArrivals(p *packer, share int) {
	if v.holdsArrivals {
		return
	}
	for ; v.next < len(v.arrivals) && (p.at <= share || p.sectionIsEmpty()); v.next++ {
		s := v.arrivals[v.next].slot
		if b, bit := v.locate(s); b.queued&b.sendable()&bit == 0 {
			b.queued &^= bit
		} else if !v.packOne(p, s) {
			return
		}
	}
}

func (v *View) packUpdates(p *packer) bool {
	if !v.saturated {
		if !v.packAllPredicted(p) {
			return false
		}
		for n := range v.blocks {
			if b := &v.blocks[n]; !v.packSlots(p, n, b.sendable()&^b.queued) {
				return false
			}
		}
		return true
	}
	for more := true; more; more = v.advanceSweep() {
		b := &v.blocks[v.cursor]
		fitted := v.packDuePredicted(p) && v.packSlots(p, v.cursor, v.due&b.sendable()&^b.queued)
		v.due &= b.sendable()
		if !fitted {
			return false
		}
	}
	return true
}

// packSlots writes some slots of a block, and reports whether all of them fitted.
func (v *View) packSlots(p *packer, n int, slots uint64) bool {
	if slots == 0 {
		return true
	}
	b, actors := &v.blocks[n], (*[blockSlots]store.Index)(v.actors[n*blockSlots:])
	// The exceptions cannot use the shared record, and the runs between them can.
	exceptions := slots &^ (b.inWindow() &^ b.private)
	for slots != 0 {
		run := slots & beforeFirst(exceptions)
		if run != 0 {
			written := run &^ p.run(int32(n*blockSlots), run, actors, protocol.OpDelta, v.frame.Store.Records(), v.frame.Store)
			p.mask[n] |= written
			b.markSent(written)
			slots &^= written
			if slots == 0 {
				break
			}
		}
		if !v.packOne(p, firstSlot(n, slots)) {
			return false
		}
		slots = bitset.Rest(slots)
		exceptions &= slots
	}
	return true
}

// beforeFirst returns the bits below a word's lowest, or all bits if it has none.
func beforeFirst(word uint64) uint64 { return bitset.OnlyFirst(word) - 1 }

func (b *block) markSent(slots uint64) {
	b.pending &^= slots
	b.throttled |= slots & b.paced
}

// packOne writes any kind of slot, or otherwise deals with it. It returns false if the slot needs another packet.
func (v *View) packOne(p *packer, s int32) bool {
	b, bit := v.locate(s)
	if v.frame.Store.IsOversize(v.actors[s]) {
		// The store asks for a full record once the actor fits again.
		v.Reset(s)
		b.pending, b.queued = b.pending&^bit, b.queued&^bit
		return true
	}
	if v.extent(s).Bits > maxInlineBits {
		v.queueBulk(s)
		return true
	}
	var short [8]byte
	op, data, length := v.record(s, &short)
	if length > maxInlineBits || !p.entry(s, op, data, length) {
		// A large record goes on the bulk stream rather than wait for a packet with room, which under a budget may never come.
		narrowing := v.narrowingBits()
		if length <= smallRecordBits-narrowing/4 || length <= maxInlineBits-narrowing && p.nextHasRoom {
			return false
		}
		v.sendBulk(s, op, data)
		return true
	}
	p.mask[s/blockSlots] |= bit
	b.markSent(bit)
	if b.queued&bit != 0 || op == protocol.OpFull {
		b.queued &^= bit
		v.slots[s].neverSent = false
	}
	return true
}

// record returns what the slot's client lacks, shared if it can be.
func (v *View) record(s int32, short *[8]byte) (op uint64, data []byte, length int) {
	b, bit := v.locate(s)
	if b.closing&bit != 0 {
		short[0] = byte(v.slots[s].ending)
		return protocol.OpClose, short[:1], protocol.EndingBits
	}
	st, records, usable := v.frame.Store, v.frame.Store.Records(), ^b.private
	if b.driven&bit != 0 && len(v.Viewer(s).Chosen) == 0 {
		records, usable = st.DriverRecords(), bit
	}
	if b.inWindow()&usable&bit != 0 && records[v.actors[s]] != 0 {
		data, length = sharedBytes(st, records[v.actors[s]], short)
		return protocol.OpDelta, data, length
	}
	return v.encode(s, b.known&bit != 0, v.baseline(s), &v.scratch.record)
}

// encode makes a record for this connection alone.
func (v *View) encode(s int32, structureKnown bool, baseline layout.Baseline, w *wire.BitWriter) (op uint64, data []byte, length int) {
	st := v.frame.Store
	w.Reset()
	if structureKnown {
		st.WriteDelta(w, v.actors[s], v.Viewer(s), baseline)
		if w.Len() <= maxRecordBits {
			return protocol.OpDelta, w.Bytes(), w.Len()
		}
		w.Reset()
	}
	b, bit := v.locate(s)
	opening := store.Opening{Fresh: b.fresh&bit != 0, Widened: b.widened&bit != 0, Baseline: baseline, Initial: v.initial[s].present, Tick: v.frame.Tick}
	if actor := int(v.actors[s]); actor < len(v.frame.Skips) {
		opening.Skips = v.frame.Skips[actor]
	}
	st.WriteFull(w, v.actors[s], v.Viewer(s), opening)
	return protocol.OpFull, w.Bytes(), w.Len()
}
