package movement

import (
	"cmp"
	"slices"
	"time"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/prediction/internal/message"
	"github.com/cellcast/cellcast/wire"
)

// maxSampleGap is the longest that an update of a base may lie from the time that it is used for.
const maxSampleGap = 500 * time.Millisecond

// sight is how one move sees the bases: at the client's view time. A client may have lost updates, so for the bases that
// matter most it names the two that it blended, and the server blends the same two.
type sight struct {
	// at is on the server's timeline.
	at    time.Duration
	named [message.MaxNamed]samples
	// former is set only at a server that the pawn has just crossed to.
	former *formerBases
}

func (s *sight) ids() (ids [message.MaxNamed]wire.NetID) {
	for slot, named := range s.named {
		ids[slot] = named.id
	}
	return ids
}

// samples names two ticks of one base, which are the same if the client had no update after the view time.
type samples struct {
	id       wire.NetID
	from, to wire.Tick
}

// path is where one base has lately been. A server's has each change, and a client's those that arrived.
type path struct {
	entity ecs.Entity
	id     wire.NetID
	// changes is never empty, and is oldest first.
	changes []change
	// first is the tick of its first change, and end the first tick without the base, or zero.
	first, end wire.Tick
	// The base has stayed within radius of centre.
	centre Point
	radius float64
	seen   bool
}

type change struct {
	tick wire.Tick
	base Base
}

// after returns the index of the first change after a tick.
func (p *path) after(tick wire.Tick) int {
	index, _ := slices.BinarySearchFunc(p.changes, tick+1, func(c change, tick wire.Tick) int { return cmp.Compare(c.tick, tick) })
	return index
}

// at returns the base as of a tick, or as it was first.
func (p *path) at(tick wire.Tick) Base { return p.changes[max(p.after(tick)-1, 0)].base }

func (p *path) newest() *change { return &p.changes[len(p.changes)-1] }

func (p *path) endedBy(tick wire.Tick) bool { return p.end != 0 && p.end <= tick }

func (p *path) mayReach(point Point, reach float64) bool {
	offset, most := point.minus(p.centre), p.radius+reach
	return offset.dot(offset) <= most*most
}

// paths holds the recent past of every base at one end.
type paths struct {
	// all is in the order of ids, so that a step meets bases in the same order at both ends.
	all      []*path
	byEntity map[ecs.Entity]*path
	interval time.Duration
	// rewind is how far back a move may see, and reach how near a base must be.
	rewind time.Duration
	reach  float64
	// nearby is what the running move sees.
	nearby []Nearby
}

func (h *paths) tickOf(at time.Duration) wire.Tick { return wire.Tick(max(at, 0) / h.interval) }

func (h *paths) timeOf(tick wire.Tick) time.Duration { return time.Duration(tick) * h.interval }

// gap returns maxSampleGap in ticks.
func (h *paths) gap() wire.Tick { return min(max(h.tickOf(maxSampleGap), 1), message.MaxSampleGap) }

func ticksBefore(tick, count wire.Tick) wire.Tick { return tick - min(count, tick) }

// horizon returns the oldest tick that a move can need.
func (h *paths) horizon(now wire.Tick) wire.Tick {
	return ticksBefore(now, h.tickOf(h.rewind)+h.gap()+1)
}

// add notes a base as it was at a tick.
func (h *paths) add(entity ecs.Entity, id wire.NetID, tick wire.Tick, base Base) *path {
	p := h.byEntity[entity]
	if p == nil || p.end != 0 || p.id != id {
		p = h.start(entity, id, tick)
	} else if p.newest().base == base {
		return p
	}
	p.changes = append(p.changes[:p.after(ticksBefore(tick, 1))], change{tick, base})
	p.changes = slices.Delete(p.changes, 0, max(p.after(h.horizon(tick))-1, 0))
	p.centre, p.radius = Point{base.X, base.Y, base.Z}, 0
	for i := range p.changes {
		b := &p.changes[i].base
		p.radius = max(p.radius, Point{b.X, b.Y, b.Z}.minus(p.centre).length()+Point(b.Size).length()/2)
	}
	return p
}

func (h *paths) start(entity ecs.Entity, id wire.NetID, tick wire.Tick) *path {
	if old := h.byEntity[entity]; old != nil {
		h.all = slices.DeleteFunc(h.all, func(p *path) bool { return p == old })
	}
	p := &path{entity: entity, id: id, first: tick}
	index, _ := h.search(id)
	h.all, h.byEntity[entity] = slices.Insert(h.all, index, p), p
	return p
}

func (h *paths) search(id wire.NetID) (index int, found bool) {
	return slices.BinarySearchFunc(h.all, id, func(p *path, id wire.NetID) int { return cmp.Compare(p.id, id) })
}

func (h *paths) withID(id wire.NetID) *path {
	if index, found := h.search(id); found {
		return h.all[index]
	}
	return nil
}

// sweep ends the paths that have not been marked as seen since the last sweep, and forgets those that no move can need.
func (h *paths) sweep(now wire.Tick) {
	horizon := h.horizon(now)
	h.all = slices.DeleteFunc(h.all, func(p *path) bool {
		if !p.seen && p.end == 0 {
			p.end = now
		}
		p.seen = false
		if p.endedBy(horizon) {
			delete(h.byEntity, p.entity)
		}
		return p.endedBy(horizon)
	})
}

// view returns a base as a move sees it, and reports whether it is there. A pawn's own base is there even before its
// first tick, since the server may seat a pawn in a vehicle that it has just made.
func (h *paths) view(p *path, s *sight, own bool) (Nearby, bool) {
	for _, named := range s.named {
		if named.id == p.id {
			return h.blend(p, named, s), true
		}
	}
	tick := h.tickOf(s.at)
	return h.blend(p, samples{p.id, tick, tick + 1}, s), (own || p.first <= tick) && !p.endedBy(tick)
}

func (h *paths) blend(p *path, between samples, s *sight) Nearby {
	from := s.former.at(p, between.from)
	if between.to == between.from {
		return Nearby{Entity: p.entity, Pose: from.Pose(), Size: from.Size}
	}
	to, span := s.former.at(p, between.to), h.timeOf(between.to-between.from)
	base := blendBases(from, to, float64(s.at-h.timeOf(between.from))/float64(span))
	velocity := Point{}.plus(Point{to.X - from.X, to.Y - from.Y, to.Z - from.Z}, float64(time.Second)/float64(span))
	return Nearby{p.entity, Pose{Point{base.X, base.Y, base.Z}, base.Rotation}, base.Size, velocity}
}

// find returns an entity as a move sees it, if it is a base that is there.
func (h *paths) find(entity ecs.Entity, s *sight) (Nearby, bool) {
	if p := h.byEntity[entity]; p != nil {
		return h.view(p, s, true)
	}
	return Nearby{}, false
}

// gather sets nearby to a pawn's own base and those within its reach. A pawn that is a base does not see itself.
func (h *paths) gather(s *sight, pawn, own ecs.Entity, position Point) {
	h.nearby = h.nearby[:0]
	for _, p := range h.all {
		isOwn := p.entity == own
		if p.entity == pawn || !isOwn && !p.mayReach(position, h.reach) {
			continue
		}
		if base, there := h.view(p, s, isOwn); there && (isOwn || base.Distance(position) <= h.reach) {
			h.nearby = append(h.nearby, base)
		}
	}
}

// samplesAround returns the updates of a base that a client has on either side of a tick, which is not before the first.
func (h *paths) samplesAround(p *path, tick wire.Tick) samples {
	next := p.after(tick)
	from := max(p.changes[max(next-1, 0)].tick, ticksBefore(tick, h.gap()))
	if next == len(p.changes) || next == 0 || p.changes[next].tick > tick+h.gap() {
		return samples{p.id, min(from, tick), min(from, tick)}
	}
	return samples{p.id, from, p.changes[next].tick}
}
