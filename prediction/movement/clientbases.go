package movement

import (
	"math"
	"time"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/prediction"
	"github.com/cellcast/cellcast/prediction/timeline"
	"github.com/cellcast/cellcast/systems/client"
)

// ViewBases has moves see the bases at a clock's view time, and returns the view to draw the bases from. Give it the
// clock that the game's other views use. Call it once, with the world unlocked, before the first move of a model with
// bases. It panics if the model has none.
func (c *Client[State, Input]) ViewBases(clock *timeline.Clock) *timeline.View[Base] {
	if !c.model.hasBases() {
		panic("cellcast: movement.Client.ViewBases was called for a model with no bases; set Config.Base and Config.Carry")
	}
	c.viewClock, c.view = clock, timeline.Interpolate(clock, timeline.Motion[Base]{Blend: blendBases, MaxRewind: c.model.config.MaxRewind})
	return c.view
}

// followBases keeps the paths up to date with the updates that arrive.
func (c *Client[State, Input]) followBases() {
	cl, proxies := c.client, ecs.NewMap[rep.Proxy](c.world)
	client.OnChange(cl, func(change client.Change[Base]) {
		if !change.Removed {
			c.paths.interval = cl.TickInterval()
			c.paths.add(change.Entity, cl.ID(change.Entity), change.Tick, change.New)
		}
	})
	cl.OnServerChange(func(change client.ServerChange) {
		if !change.Crossing {
			c.paths.all = nil
			clear(c.paths.byEntity)
		}
	})
	cl.AfterReceive(func() {
		if cl.TickInterval() == 0 {
			return
		}
		c.paths.interval = cl.TickInterval()
		query := c.withBases.Query()
		for query.Next() {
			entity := query.Entity()
			proxy, p := proxies.Get(entity), c.paths.byEntity[entity]
			if proxy == nil || proxy.ID == 0 || proxy.Frozen {
				continue
			}
			if p == nil || p.end != 0 || p.id != proxy.ID {
				// The base came back, or came from another server, with no change.
				p = c.paths.add(entity, proxy.ID, cl.ServerTick(), *c.bases.Get(entity))
			}
			p.seen = true
		}
		c.paths.sweep(cl.ServerTick())
	})
}

// look returns the sight of a pawn's next move, which names its own base and then the nearest.
func (c *Client[State, Input]) look(p *pawn[State, Input]) sight {
	h, own := c.paths, c.model.baseOf(p.predicted.state)
	p.seenAt = max(p.seenAt, time.Duration(c.viewClock.ViewTime()).Truncate(prediction.Resolution))
	if path := h.byEntity[own]; path != nil && h.tickOf(p.seenAt) < path.first {
		// The client knows nothing of its base before that tick.
		p.seenAt = h.timeOf(path.first).Truncate(prediction.Resolution) + prediction.Resolution
	}
	s := sight{at: p.seenAt}
	tick, position := h.tickOf(s.at), c.model.config.Position(p.predicted.state)
	nearest, next := math.Inf(1), math.Inf(1)
	for _, path := range h.all {
		isOwn := path.entity == own
		if path.entity == p.entity || path.first > tick || path.endedBy(tick) || !isOwn && !path.mayReach(position, h.reach) {
			continue
		}
		named, distance := h.samplesAround(path, tick), -1.0
		if !isOwn {
			distance = h.blend(path, named, &s).Distance(position)
		}
		if distance < nearest {
			s.named[0], s.named[1], nearest, next = named, s.named[0], distance, nearest
		} else if distance < next {
			s.named[1], next = named, distance
		}
	}
	// In the order of their ids, the same two bases always fit in one batch.
	if s.named[0].id > s.named[1].id {
		s.named[0], s.named[1] = s.named[1], s.named[0]
	}
	return s
}

// easeChangeOfBase hides the jump that boarding or leaving makes if a base is not drawn just where the moves see it.
func (c *Client[State, Input]) easeChangeOfBase(p *pawn[State, Input], next snapshot[State]) {
	position, left := c.model.config.Position(next.state), p.predicted.anchor
	if base, there := (Move[Input]{paths: c.paths}).Base(left.base); there {
		left.pose = base.Pose
	}
	jump := c.onDrawnBase(position, left).minus(c.onDrawnBase(position, next.anchor))
	p.offset, p.corrected = c.eased(p, jump), c.time()
}

// onDrawnBase returns where a position that is anchored to a base lies on that base as it is drawn.
func (c *Client[State, Input]) onDrawnBase(position Point, a anchor) Point {
	if a.base.IsZero() || c.view == nil {
		return position
	}
	base, found := c.view.Get(a.base)
	if !found {
		return position
	}
	return a.pose.shiftTo(base.Pose()).Apply(position)
}
