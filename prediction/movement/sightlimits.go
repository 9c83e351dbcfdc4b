package movement

import (
	"time"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/wire"
)

// A player earns back the time that it gained by boarding from an old update at 1/staleRefund of its move time.
const staleRefund = 8

// sightLimits keeps what one client says of the bases within what an honest client can have seen.
type sightLimits struct {
	// at is the view time of the last move, and carriedTo the time at which that move saw the pawn's base.
	at, carriedTo time.Duration
	// gained is the time that the pawn has lately gained by boarding bases where an old update had them. With no bound on
	// it, a client could race along a line of moving bases.
	gained time.Duration
	// former lasts from a crossing until no move can see a tick before it.
	former *formerBases
}

// limit makes a sight's time recent and no earlier than the last, and its named updates near to that time.
func (l *sightLimits) limit(h *paths, seen *sight, own ecs.Entity, lastTick wire.Tick) {
	if l.former != nil && l.former.Last < h.horizon(lastTick) {
		l.former = nil
	}
	seen.former = l.former
	newest := h.timeOf(lastTick)
	oldest := max(newest-h.rewind, 0)
	seen.at = min(max(seen.at, l.at, oldest), newest)
	tick := h.tickOf(seen.at)
	for slot := range seen.named {
		named := &seen.named[slot]
		p := h.withID(named.id)
		switch {
		case p == nil || p.endedBy(h.tickOf(oldest)):
			*named = samples{}
		case named.to != named.from:
			named.from = min(max(named.from, ticksBefore(tick, h.gap())), tick)
			named.to = min(max(named.to, tick+1), tick+h.gap())
		default:
			earliest := seen.at - maxSampleGap + l.gained
			if p.entity == own {
				// A base never carries a pawn back in time.
				earliest = l.carriedTo
			}
			named.from = max(min(named.from, tick), h.tickOf(max(earliest, oldest)+h.interval-1))
			named.to = named.from
		}
	}
}

// note takes in a move, which began on one base and ended on another or the same. Either may be the zero entity.
func (l *sightLimits) note(h *paths, seen *sight, from, to ecs.Entity, length time.Duration) {
	l.at, l.carriedTo, l.gained = seen.at, seen.at, max(l.gained-length/staleRefund, 0)
	p := h.byEntity[to]
	for _, named := range seen.named {
		if p == nil || p.id != named.id || named.to != named.from {
			continue
		}
		l.carriedTo = h.timeOf(named.from)
		// An old update of a base that has been at rest is as good as a new one.
		if next := p.after(named.from); to != from && next < len(p.changes) {
			l.gained += max(seen.at-h.timeOf(p.changes[next].tick-1), 0)
		}
	}
}
