package view

import (
	"slices"

	"github.com/cellcast/cellcast/internal/layout"
)

// flights holds, oldest first, which slots each unresolved packet carries.
type flights struct {
	packets []flight
	// masks has width words for each packet.
	masks []uint64
	width int
}

type flight struct {
	sequence uint32
	// The packet makes its slots whole as of the tick before this epoch's, or later.
	before layout.Epoch
}

func (f *flights) mask(packet int) []uint64 { return f.masks[packet*f.width:][:f.width] }

func (f *flights) add(sequence uint64, before layout.Epoch) []uint64 {
	f.packets = append(f.packets, flight{uint32(sequence), before})
	f.masks = append(f.masks, make([]uint64, f.width)...)
	return f.mask(len(f.packets) - 1)
}

func (f *flights) find(sequence uint32) int {
	return slices.IndexFunc(f.packets, func(p flight) bool { return p.sequence == sequence })
}

func (f *flights) remove(packet int) {
	f.packets = append(f.packets[:packet], f.packets[packet+1:]...)
	f.masks = append(f.masks[:packet*f.width], f.masks[(packet+1)*f.width:]...)
}

// reserve makes room for the usual number of packets in flight, each with a number of blocks.
func (f *flights) reserve(blocks int) {
	const usualPackets = 8
	f.packets = slices.Grow(f.packets, max(0, usualPackets-len(f.packets)))
	f.masks = slices.Grow(f.masks, max(0, usualPackets*blocks-len(f.masks)))
}

// widen gives each mask at least a number of blocks. It takes larger steps as it goes, so that a large join copies little.
func (f *flights) widen(blocks int) {
	old := f.width
	if blocks <= old {
		return
	}
	f.width = max(blocks, old+old/8)
	f.masks = append(f.masks, make([]uint64, len(f.packets)*(f.width-old))...)
	for packet := len(f.packets) - 1; packet >= 0; packet-- {
		mask := f.mask(packet)
		clear(mask[copy(mask, f.masks[packet*old:][:old]):])
	}
}

// union returns a block's slots that are in any packet from the given one on.
func (f *flights) union(block, firstPacket int) (slots uint64) {
	for at := firstPacket*f.width + block; at < len(f.masks); at += f.width {
		slots |= f.masks[at]
	}
	return slots
}

func (f *flights) clear(s int32) {
	for at := int(s / blockSlots); at < len(f.masks); at += f.width {
		f.masks[at] &^= 1 << (s % blockSlots)
	}
}

// fates holds what the link has learnt of packets, until the slots are next looked at. Their memory is then brought
// in once a tick and not twice, and on a worker.
type fates struct {
	sequences [4]uint32
	count     uint8
	// lost has a bit for each.
	lost uint8
}

// Delivered notes that the client has applied a packet.
func (v *View) Delivered(sequence uint64) { v.noteFate(sequence, 0) }

// Lost notes that a packet is presumed lost.
func (v *View) Lost(sequence uint64) { v.noteFate(sequence, 1) }

func (v *View) noteFate(sequence uint64, lost uint8) {
	f := &v.fates
	if int(f.count) == len(f.sequences) {
		v.applyFates()
	}
	f.sequences[f.count], f.lost, f.count = uint32(sequence), f.lost|lost<<f.count, f.count+1
}

func (v *View) applyFates() {
	for n, sequence := range v.fates.sequences[:v.fates.count] {
		switch packet := v.flights.find(sequence); {
		case packet < 0:
		case v.fates.lost>>n&1 != 0:
			v.lose(packet)
		default:
			v.deliver(packet)
		}
	}
	v.fates = fates{}
}

func (v *View) deliver(packet int) {
	v.catchUp()
	for n, slots := range v.flights.mask(packet)[:len(v.blocks)] {
		if slots == 0 {
			continue
		}
		gone := slots & v.blocks[n].gone
		v.confirm(n, slots&^gone, v.packets[packet].before)
		for ; gone != 0; gone &= gone - 1 {
			v.free(lowest(n, gone))
		}
	}
	v.flights.remove(packet)
}

// lose makes a packet's slots pending again, except those that a later packet repairs.
func (v *View) lose(packet int) {
	for n, slots := range v.flights.mask(packet)[:len(v.blocks)] {
		if slots != 0 {
			v.blocks[n].pending |= slots &^ v.flights.union(n, packet+1)
		}
	}
	v.flights.remove(packet)
}
