package server

import (
	"cmp"
	"math"
	"slices"

	"github.com/cellcast/cellcast/internal/bitset"
	"github.com/cellcast/cellcast/internal/codec/rpc"
	"github.com/cellcast/cellcast/repgraph"
	"github.com/cellcast/cellcast/systems/server/internal/border"
	"github.com/cellcast/cellcast/wire"
)

// A crossing player is on no server for a few ticks, and the two servers hear of a third's multicasts at different times.
// So a server with a region keeps its recent reliable multicasts, each with the tick in which its own server made it, and
// gives an arriving client those that the former server had not come to.

// maxRecentCallBytes bounds the multicasts that are kept. The oldest go first.
const maxRecentCallBytes = 8 << 20

// recentCalls has the reliable multicasts of the last Config.Timeout, in the order that they went to clients.
type recentCalls struct {
	calls []recentCall
	bytes int
}

type recentCall struct {
	datedCall
	// sentAt is the server's own tick.
	sentAt wire.Tick
}

type datedCall struct {
	border.Call
	origin callOrigin
}

// callOrigin is the server that made a multicast, and its tick then.
type callOrigin struct {
	// border is empty for this server, and for a neighbour that has no name.
	border string
	tick   wire.Tick
	isOwn  bool
}

func (c *recentCall) size() int { return c.Size() + recentCallBytes }

// recentCallBytes is about the size of a recentCall.
const recentCallBytes = 168

// remember keeps a multicast that goes to clients in this tick, if it is reliable.
func (t *borderTable) remember(call datedCall) {
	if t.schema.Calls()[call.Index].Unreliable {
		return
	}
	r, added := &t.recent, recentCall{datedCall: call, sentAt: t.tick}
	r.calls = append(r.calls, added)
	r.bytes += added.size()
	t.forgetOldCalls()
}

// audienceOf returns the sphere of a call's target, or of the actor that this is relevant with.
func (t *borderTable) audienceOf(call *border.Call) border.Sphere {
	id := call.Actor
	if chain := call.Concealments; chain != nil {
		id = chain[len(chain)-1].ID
	}
	actor := t.actors.store.ActorOf(t.actors.store.ByID(id))
	if !t.actors.graph.Has(actor) {
		return border.Sphere{}
	}
	rules := t.actors.graph.Rules(actor)
	centre, isPlaced := t.actors.graph.Position(actor)
	switch {
	case rules.Scope == repgraph.Everywhere:
		return border.Sphere{Radius: float32(math.Inf(1))}
	case !isPlaced:
		return border.Sphere{}
	default:
		radius := min(rules.CullDistance, cmp.Or(rules.CullHeight, rules.CullDistance))
		return border.Sphere{X: float32(centre.X), Y: float32(centre.Y), Height: float32(centre.Height), Radius: radius}
	}
}

// rememberOwnCalls needs this tick's calls still queued.
func (t *borderTable) rememberOwnCalls() {
	for i := range t.calls.queue {
		queued := &t.calls.queue[i]
		if queued.player == nil && !queued.isForwarded && !t.schema.Calls()[queued.call].Unreliable {
			t.remember(datedCall{t.callOf(queued), callOrigin{tick: t.tick, isOwn: true}})
		}
	}
	t.forgetOldCalls()
}

// pastCalls returns the server's own recent multicasts that a new stream would lack. The neighbour may be a new process, to
// which the clients of the former one are about to cross.
func (b *Border) pastCalls() (past []border.Call) {
	for _, c := range b.table.recent.calls {
		if len(b.out.calls) > 0 && c.Tick >= b.out.calls[0].Tick && c.origin.isOwn {
			break
		}
		if c.origin.isOwn && b.couldShowTargetOf(&c.Call) {
			c.IsPast = true
			past = append(past, c.Call)
		}
	}
	return past
}

// couldShowTargetOf reports whether a player of the neighbour may hold a call's target, which may have become a ghost or
// ended since.
func (b *Border) couldShowTargetOf(call *border.Call) bool {
	t, objects := b.table, b.table.actors.store
	if target := objects.ByID(call.Target); target != 0 {
		return t.strips.member(objects.ActorOf(target)).wanted&bitset.Of(b.number) != 0 && objects.IsExportable(target)
	}
	near := call.Audience
	return near.Radius > 0 && b.config.Region.Grown(t.strips.reach(near.Radius)).Contains(float64(near.X), float64(near.Y))
}

func (t *borderTable) forgetOldCalls() {
	r, kept := &t.recent, wire.Tick(t.config.Timeout/t.interval)
	for len(r.calls) > 0 && (r.bytes > maxRecentCallBytes || max(r.calls[0].sentAt, r.calls[0].origin.tick)+kept < t.tick) {
		r.bytes -= r.calls[0].size()
		r.calls[0] = recentCall{}
		r.calls = r.calls[1:]
	}
}

// missedBy returns the multicasts from before this tick that a crossing client has not had.
func (t *borderTable) missedBy(x *crossing) (missed []recentCall) {
	oldest := x.last
	for _, s := range x.shown {
		oldest = min(oldest, s.Tick)
	}
	// The calls are in no order of their origins' ticks, and a new process may have been far behind when they came.
	for i := range t.recent.calls {
		c := &t.recent.calls[i]
		if c.origin.tick > oldest && (c.sentAt < t.tick || c.IsPast) && c.origin.tick > x.shownOf(c.origin.border) {
			missed = append(missed, *c)
		}
	}
	return missed
}

// hasHad reports whether the former server has given the client a neighbour's multicast that has only now come here.
func (x *crossing) hasHad(queued *queuedCall) bool {
	return queued.isForwarded && slices.ContainsFunc(x.shown, func(s Shown) bool {
		return s.Border == queued.origin.border && s.Tick >= queued.origin.tick
	})
}

// findMissed lists the calls that a crossing client has missed. The actors that they name enter its view in this tick, if
// they are relevant.
func (a *admission) findMissed(c *conn) {
	if !c.isArriving || !c.crossing.isOn || a.server.borders == nil {
		return
	}
	c.crossing.missed = a.server.borders.missedBy(&c.crossing)
	objects := a.actors.store
	for _, call := range c.crossing.missed {
		a.actors.graph.Hasten(c.index, objects.ActorOf(objects.ByID(call.Target)))
		for _, id := range call.References {
			a.actors.graph.Hasten(c.index, objects.ActorOf(objects.ByID(id)))
		}
	}
}

// sendMissed sends a client that has just been taken over the missed calls that it would have got. It comes before this tick's.
func (h *handoffs) sendMissed(p *Player) {
	c, q, objects := p.conn, h.calls, h.actors.store
	for _, call := range c.crossing.missed {
		target := objects.ByID(call.Target)
		slot, seen := h.replicator.sees(c, target)
		switch {
		case target == 0 || objects.IsVanished(target):
			h.sendLastCall(p, &call)
		case seen && !objects.IsOversize(objects.ActorOf(target)) && !q.borders.wouldReveal(q.borders.formerRules(call.Concealments, target), c):
			queued := q.fromBorder(call.datedCall, target)
			q.send(c, slot, &queued)
		}
	}
	c.crossing.missed = nil
}

// sendLastCall sends a missed call whose target has ended since, if the player was allowed that. The client still holds
// the target, if it ever had it, until the crossing is settled.
func (h *handoffs) sendLastCall(p *Player, call *recentCall) {
	at, isPlaced := h.actors.graph.ViewerPosition(p.viewer)
	if !h.calls.borders.wasEndedShown(call.Concealments, p, isPlaced && call.Audience.Contains(at)) {
		return
	}
	w := rpc.Header{Index: call.Index, Target: call.Target}.Start(&h.writer, h.schema.Calls()[call.Index])
	w.WriteBytes(call.Arguments)
	p.conn.send(w)
}
