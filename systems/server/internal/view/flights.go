package view

import (
	"slices"

	"github.com/cellcast/cellcast/internal/codec/layout"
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

// A view has room for usualPackets in flight. A loss keeps packets for longer, so the first makes room for lossyPackets.
const usualPackets, lossyPackets = 8, 16

// reserve makes room for as many packets in flight as before, each with a number of blocks.
func (f *flights) reserve(blocks int) {
	f.reservePackets(min(max(cap(f.packets), usualPackets), lossyPackets), blocks)
}

func (f *flights) reservePackets(packets, blocks int) {
	f.packets = slices.Grow(f.packets, max(0, packets-len(f.packets)))
	f.masks = slices.Grow(f.masks, max(0, packets*blocks-len(f.masks)))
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
