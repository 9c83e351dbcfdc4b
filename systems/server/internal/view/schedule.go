package view

import (
	"cmp"
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"github.com/cellcast/cellcast/internal/bitset"
	"github.com/cellcast/cellcast/internal/codec/protocol"
	"github.com/cellcast/cellcast/wire/bunch"
)

// When not everything fits, one cursor sweeps the slots in rounds, and goes on from tick to tick. Each round takes
// only the slots above a level. The levels follow a van der Corput sequence, so a slot of twice the priority is in
// twice the rounds, evenly spread, and every 256th round takes them all, so that none starves.
const (
	// levelsPerDoubling is the resolution of priorities.
	levelsPerDoubling = 6
	// maxLevel leaves a byte's top bit free, to compare eight at once.
	maxLevel = 127
	// Each slot's pace is looked at again within this many ticks.
	paceRefreshTicks = 64
)

// depthOfRound says how far below the top level each round reaches.
var depthOfRound = func() (depths [256]uint8) {
	depths[0] = maxLevel
	for round := 1; round < len(depths); round++ {
		share := float64(bits.Reverse8(uint8(round))) / float64(len(depths))
		depths[round] = uint8(-levelsPerDoubling * math.Log2(share))
	}
	return depths
}()

// levelOfFraction has the level within a doubling, by the top bits of a float's fraction.
var levelOfFraction = func() (levels [256]uint8) {
	for i := range levels {
		levels[i] = uint8(math.Round(levelsPerDoubling * math.Log2(float64(len(levels)+i)/float64(len(levels)))))
	}
	return levels
}()

// LevelOf returns the logarithm of a priority, on the scale of [Pace.Level].
func LevelOf(priority float64) uint8 {
	const fractionBits, exponentOfOne = 52, 1023
	if !(priority > 0) {
		return 1
	}
	float := math.Float64bits(priority)
	doublings := int(float>>fractionBits) - exponentOfOne
	return uint8(max(1, min(maxLevel, maxLevel/2+levelsPerDoubling*doublings+int(levelOfFraction[uint8(float>>(fractionBits-8))]))))
}

// schedule decides which of the pending slots go first.
type schedule struct {
	levels []uint8
	// unpaced lists the slots whose level must be read.
	unpaced []int32
	// arrivals lists, from next on, the slots that have yet to be sent at all.
	arrivals []arrival
	next     int
	// tidiedPeak is the view's peak as of the last tidy.
	tidiedPeak int

	// cursor is the block that the sweep has reached, and due its slots that this round has yet to send.
	cursor int
	due    uint64
	round  uint8
	// top is the highest level, and nextTop the highest seen so far in this pass of refreshing.
	top, nextTop uint8
	refreshed    int
	// saturated is whether the last tick left something waiting.
	saturated bool
	// wasLate is whether a change has had to wait since the last tick that sent state. A tick with no packet cannot say so.
	wasLate bool
	// saidMore is whether the last state said that updates were waiting, which the client believes until the next.
	saidMore bool
	// holdsArrivals is set while no new actor is sent, but for the connection's own.
	holdsArrivals bool
	// isCrossing is set while the client may hold, from another server, actors that it has yet to be sent.
	isCrossing bool
	// backlogTicks estimates how long an actor waits for its turn.
	backlogTicks float32
	sentThisTick int
	// heldUntil is the position that the message stream must have acknowledged before any state goes, or zero.
	heldUntil uint64
}

type arrival struct {
	slot     int32
	distance float32
}

func (b *block) sendable() uint64 { return b.pending &^ (b.throttled | b.blocked) }

// Waiting reports whether there is anything that may be sent.
func (v *View) Waiting() bool {
	// The link may have given up on packets since Diff.
	v.applyAckResults()
	if v.heldUntil != 0 {
		progress := v.link.Progress(bunch.Messages)
		if progress.Sent < v.heldUntil || progress.Acknowledged < v.heldUntil && !v.isCrossing {
			return false
		}
		v.heldUntil = 0
	}
	for n := range v.blocks {
		b := &v.blocks[n]
		if sendable := b.sendable(); sendable != 0 && (!v.holdsArrivals || sendable&(b.driven|^b.queued) != 0) {
			return true
		}
	}
	return v.saidMore && v.flags()&protocol.FlagMore == 0
}

// HoldForMessages sends no state until the client has the messages that are queued now.
func (v *View) HoldForMessages() { v.heldUntil = v.link.Progress(bunch.Messages).Queued }

// SetCrossing says whether the client still has actors from another server. Their updates must not pause, so state then
// follows held messages without waiting for an acknowledgement, and an arrival that waits counts as a waiting update.
func (v *View) SetCrossing(isCrossing bool) { v.isCrossing = isCrossing }

// SetPaced says whether the actor in a slot has a limited rate. Its pace is read again.
func (v *View) SetPaced(s int32, paced bool) {
	b, bit := v.locate(s)
	b.paced = assign(b.paced, bit, paced)
	b.throttled &^= bit
	v.levels[s] = 0
	v.unpaced = append(v.unpaced, s)
}

// Unthrottle lets a slot's next update ignore its rate.
func (v *View) Unthrottle(s int32) {
	b, bit := v.locate(s)
	b.throttled &^= bit
}

// plan prepares this tick's order of sending.
func (v *View) plan(anyPaced bool) {
	v.sentThisTick = 0
	if len(v.unpaced) > 0 {
		v.queueArrivals()
	}
	if v.saturated || anyPaced {
		v.refreshPaces()
	}
	for n := 0; anyPaced && n < len(v.blocks); n++ {
		b := &v.blocks[n]
		for throttled := b.throttled; throttled != 0; throttled = bitset.Rest(throttled) {
			// The actor's number spreads those of one period over the ticks.
			s := firstSlot(n, throttled)
			if (v.frame.Sends()+uint64(v.actors[s]))%uint64(max(1, v.slots[s].period)) == 0 {
				b.throttled &^= bitset.OnlyFirst(throttled)
			}
		}
	}
}

// queueArrivals reads the pace of new slots, and queues the arrivals among them nearest first.
func (v *View) queueArrivals() {
	v.arrivals = slices.Delete(v.arrivals, 0, v.next)
	v.next = 0
	waiting := len(v.arrivals)
	v.prefetchArrivals()
	for _, s := range v.unpaced {
		if v.actors[s] == 0 || v.levels[s] != 0 {
			continue
		}
		pace := v.readPace(s)
		if b, bit := v.locate(s); b.queued&bit != 0 {
			v.arrivals = append(v.arrivals, arrival{s, pace.Distance})
		}
	}
	if len(v.unpaced) >= blockSlots {
		// A view that has just been filled is as likely to grow a little as to shrink.
		v.reserve(len(v.blocks) + 1 + len(v.blocks)/8)
	}
	v.unpaced = v.unpaced[:0]
	slices.SortFunc(v.arrivals[waiting:], func(a, b arrival) int {
		return cmp.Or(cmp.Compare(a.distance, b.distance), cmp.Compare(a.slot, b.slot))
	})
	if len(v.arrivals) > 2*len(v.slots) {
		v.dropStaleArrivals()
	}
}

// dropStaleArrivals bounds the queue when actors come and go faster than they can be sent.
func (v *View) dropStaleArrivals() {
	listed := make([]bool, len(v.slots))
	v.arrivals = slices.DeleteFunc(v.arrivals, func(a arrival) bool {
		b, bit := v.locate(a.slot)
		stale := b.queued&bit == 0 || listed[a.slot]
		listed[a.slot] = true
		return stale
	})
}

func (v *View) readPace(s int32) Pace {
	pace := v.pacer.Pace(v.actors[s])
	v.levels[s], v.slots[s].period = pace.Level, pace.Period
	// The connection's own pawns are sent before the sweep, so they must not set its scale.
	if b, bit := v.locate(s); b.driven&bit == 0 {
		v.top, v.nextTop = max(v.top, pace.Level), max(v.nextTop, pace.Level)
	}
	return pace
}

func (v *View) refreshPaces() {
	for range (len(v.slots) + paceRefreshTicks - 1) / paceRefreshTicks {
		v.refreshed++
		if v.refreshed >= len(v.slots) {
			v.refreshed = 0
			v.top, v.nextTop = v.nextTop, 0
		}
		s := int32(v.refreshed)
		if b, bit := v.locate(s); v.actors[s] != 0 && (v.saturated || b.paced&bit != 0) {
			v.readPace(s)
		}
	}
}

// advanceSweep moves to the next block that has something due, and reports whether there is one.
func (v *View) advanceSweep() bool {
	for idle := 0; idle < len(v.blocks); {
		v.cursor++
		if v.cursor >= len(v.blocks) {
			v.cursor = 0
			v.round++
		}
		b := &v.blocks[v.cursor]
		v.due = b.sendable() &^ b.queued
		if v.due == 0 {
			idle++
			continue
		}
		idle = 0
		v.due &= v.slotsAbove(v.cursor, int(v.top)-int(depthOfRound[v.round]))
		if v.due != 0 {
			return true
		}
	}
	return false
}

// slotsAbove returns the slots of a block whose level is at least the given one.
func (v *View) slotsAbove(n, level int) (slots uint64) {
	if level <= 0 {
		return math.MaxUint64
	}
	levels := v.levels[n*blockSlots:][:blockSlots]
	for at := 0; at < blockSlots; at += 8 {
		slots |= bytesAtLeast(binary.LittleEndian.Uint64(levels[at:]), level) << at
	}
	return slots
}

// bytesAtLeast returns a bit for each of a word's bytes, set if the byte is at least a level. All must be below 128.
// Subtracting borrows the top bit of a smaller byte, and the multiplication gathers the top bits in one byte.
func bytesAtLeast(word uint64, level int) uint64 {
	const ones, tops, gather = 0x0101010101010101, 0x8080808080808080, 0x0102040810204080
	atLeast := ((word | tops) - uint64(level)*ones) & tops
	return atLeast >> 7 * gather >> 56
}

// Finish notes how much this tick left waiting. Call it after the link has sent.
func (v *View) Finish() {
	v.applyAckResults()
	left := 0
	v.saturated, v.wasLate = false, v.wasLate && v.sentThisTick == 0 || v.hasUnsentBulk()
	for n := range v.blocks {
		if b := &v.blocks[n]; (len(v.waits) > 0 || v.bulk != nil) && b.blocked&b.pending&^(b.queued|b.closing) != 0 {
			v.wasLate = true
		}
		if sendable := v.blocks[n].sendable(); sendable != 0 {
			left += bits.OnesCount64(sendable &^ v.blocks[n].queued)
			v.saturated, v.wasLate = true, true
		}
	}
	v.backlogTicks += float32((float32(left)/float32(max(1, v.sentThisTick)) - v.backlogTicks) / 8)
}

// BacklogTicks estimates how many ticks a changed actor waits for its turn.
func (v *View) BacklogTicks() float32 { return v.backlogTicks }
