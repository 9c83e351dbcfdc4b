package view

import "github.com/cellcast/cellcast/internal/bitset"

// ackResults holds what the link has learnt of packets, until the slots are next looked at. Their memory is then brought
// in once a tick and not twice, and on a worker.
type ackResults struct {
	sequences [4]uint32
	count     uint8
	// lost has a bit for each of the sequences, set if that packet was lost.
	lost uint8
}

// Delivered notes that the client has applied a packet.
func (v *View) Delivered(sequence uint64) { v.noteAckResult(sequence, 0) }

// Lost notes that a packet is presumed lost.
func (v *View) Lost(sequence uint64) { v.noteAckResult(sequence, 1) }

func (v *View) noteAckResult(sequence uint64, lost uint8) {
	f := &v.ackResults
	if int(f.count) == len(f.sequences) {
		v.applyAckResults()
	}
	f.sequences[f.count] = uint32(sequence)
	f.lost |= lost << f.count
	f.count++
}

func (v *View) applyAckResults() {
	for n, sequence := range v.ackResults.sequences[:v.ackResults.count] {
		switch packet := v.flights.find(sequence); {
		case packet < 0:
		case v.ackResults.lost>>n&1 != 0:
			v.lose(packet)
		default:
			v.deliver(packet)
		}
	}
	v.ackResults = ackResults{}
}

func (v *View) deliver(packet int) {
	v.catchUp()
	for n, slots := range v.flights.mask(packet)[:len(v.blocks)] {
		if slots == 0 {
			continue
		}
		closing := slots & v.blocks[n].closing
		v.confirm(n, slots&^closing, v.flights.packets[packet].before)
		for ; closing != 0; closing = bitset.Rest(closing) {
			v.free(firstSlot(n, closing))
		}
	}
	v.flights.remove(packet)
}

// lose makes a packet's slots pending again, except those that a later packet repairs. The update that was lost had
// had its turn, so the repair does not wait for another.
func (v *View) lose(packet int) {
	for n, slots := range v.flights.mask(packet)[:len(v.blocks)] {
		if slots != 0 {
			b, unrepaired := &v.blocks[n], slots&^v.flights.union(n, packet+1)
			b.pending |= unrepaired
			b.throttled &^= unrepaired
		}
	}
	v.flights.remove(packet)
	v.flights.reservePackets(lossyPackets, cap(v.blocks))
}
