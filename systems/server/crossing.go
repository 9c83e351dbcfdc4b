package server

import (
	"slices"
	"time"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/internal/codec/protocol"
	"github.com/cellcast/cellcast/repgraph"
	"github.com/cellcast/cellcast/wire"
)

// A crossing is a handoff between two servers that share their ids and their ticks. The client keeps every actor, and the
// new server sends its view as it would to anyone. Once that has arrived, the client is told to drop the rest.

const (
	// crossingWait is the longest that a crossing waits for the server's ghosts to be as new as those that the client has had.
	crossingWait = time.Second
	// usualLag is by how many ticks a server may be behind another that it is in step with.
	usualLag = 2
)

// Shown says how far the former server of a crossing had sent the client the actors of one server.
type Shown struct {
	// Border is the name of this server's border to that one, so borders need names. It is empty for this server itself.
	Border string
	// Tick is that server's: the [Border.Tick] that the former server had for it, or the former server's own last.
	Tick wire.Tick
}

// crossing is the state of a connection that has come by one.
type crossing struct {
	isOn, isSettled bool
	// last is the tick of the former server's last Send.
	last  wire.Tick
	shown []Shown
	// waitsUntil is when the client is taken over even if the server is still behind.
	waitsUntil time.Duration
	// missed has, in the tick of the takeover, the multicasts that the client has had from neither server.
	missed []recentCall
	// unconfirmed has the actors that the client may still hold only from that server. It is nil until the graph has
	// given the connection all that is relevant to it.
	unconfirmed []wire.NetID
}

func (x *crossing) isUnsettled() bool { return x.isOn && !x.isSettled }

// shownOf returns the last tick of a border's server, or with no name of this one, that the client has been sent.
func (x *crossing) shownOf(border string) wire.Tick {
	at := slices.IndexFunc(x.shown, func(s Shown) bool { return s.Border == border })
	if at < 0 {
		return x.last
	}
	return x.shown[at].Tick
}

// SkipTo moves the present tick forward to a later number, for a server that keeps in step with others. It does nothing
// if the tick is already there. Call it outside Send. With clients connected, skip fewer than 2²³ ticks.
func (s *Server) SkipTo(tick wire.Tick) {
	if tick <= s.tick {
		return
	}
	skipped := tick - s.tick
	// What counts ticks for a connection must see no gap.
	for c := range s.conns.playing {
		c.backlog.tick += skipped
		if c.backlog.watchedTick != 0 {
			c.backlog.watchedTick += skipped
		}
	}
	for _, p := range s.players.leavers {
		p.removedAt += skipped
	}
	s.tick, s.replicator.frame.Tick = tick, tick
	s.replicator.frame.Skipped += skipped
}

// Cross makes the handoff that this login comes by a crossing: the client keeps every entity that stays relevant, its clock
// and its predictions. Last is the tick of the former server's last Send. This server takes over in a later tick, and skips
// to that if it is more than two behind.
//
// A server with borders also waits, for at most a second, until its ghosts are as new as those that the client has been
// shown. It then sends the reliable multicasts that the client has missed.
//
// The two servers need the same tick rate, and the same id for each actor that both have, the player's own included: see
// [Server.SetID]. Call Cross on the ticking goroutine, before [Login.Accept]. It does nothing if the login has no ticket.
func (l *Login) Cross(last wire.Tick, shown ...Shown) {
	p := l.player
	if p == nil || p.state != asking || !p.conn.isArriving {
		return
	}
	s := p.server
	p.conn.crossing = crossing{isOn: true, last: last, shown: slices.Clone(shown), waitsUntil: s.clock.Elapsed + crossingWait}
	// Skipping a lag that is only the two servers' phases would put this one ahead, and the other would then skip too.
	if last >= s.tick+usualLag {
		s.SkipTo(last + 1)
	}
}

// isBehind reports whether a crossing client would be sent older states than it has had.
func (a *admission) isBehind(x *crossing) bool {
	if !x.isOn || a.tick <= x.last {
		return x.isOn
	}
	borders := a.server.borders
	if borders == nil || a.clock.Elapsed >= x.waitsUntil {
		return false
	}
	return slices.ContainsFunc(borders.open, func(b *Border) bool {
		return b.IsUp() && slices.ContainsFunc(x.shown, func(s Shown) bool { return s.Border == b.Name() && s.Tick > b.in.completeTick })
	})
}

// Crossed reports whether the player came by a crossing, and if so the tick that was given to [Login.Cross].
func (p *Player) Crossed() (last wire.Tick, crossed bool) {
	if p.seat != 0 {
		return 0, false
	}
	return p.conn.crossing.last, p.conn.crossing.isOn
}

// Outlook is what a game has set that decides which actors a player gets, apart from its extra views.
type Outlook struct {
	// Groups leaves out the player's own.
	Groups []repgraph.Group
	// Target is as given to [Player.SetViewTarget], and At to [Player.SetViewPosition] if IsPoint is set.
	Target  ecs.Entity
	At      repgraph.Point
	IsPoint bool
	// SightRange and MaxNearActors count only if the game has set them for this player.
	SightRange                      float64
	MaxNearActors                   int
	HasSightRange, HasMaxNearActors bool
}

// Outlook returns what another server must set for the player, so that it sees the same after a crossing. Package cluster does so.
func (p *Player) Outlook() Outlook {
	s := p.sight
	return Outlook{
		Groups: slices.DeleteFunc(slices.Clone(p.groups), func(g repgraph.Group) bool { return g == p.group }),
		Target: s.target, At: s.at, IsPoint: s.isPoint,
		SightRange: s.sightRange, MaxNearActors: s.maxNearActors, HasSightRange: s.hasSightRange, HasMaxNearActors: s.hasMaxNearActors,
	}
}

// IsHandingOff reports whether a [Player.Handoff] has begun, and has neither ended nor failed.
func (p *Player) IsHandingOff() bool { return p.state == inPlay && p.conn.isHandingOff }

// settle ends a crossing once the client has been sent every actor that it should keep.
func (a *admission) settle(c *conn) {
	x := &c.crossing
	if x.unconfirmed == nil {
		if !a.actors.graph.IsCaughtUp(c.index) {
			return
		}
		for actor := range c.view.Actors {
			x.unconfirmed = append(x.unconfirmed, a.actors.store.ID(actor))
		}
	}
	for len(x.unconfirmed) > 0 {
		last := len(x.unconfirmed) - 1
		if a.isOnItsWay(c, x.unconfirmed[last]) {
			return
		}
		x.unconfirmed = x.unconfirmed[:last]
	}
	c.send(protocol.Settled.Start(&a.writer))
	c.view.SetCrossing(false)
	x.isSettled, x.unconfirmed = true, nil
}

// isOnItsWay reports whether an actor is in a connection's view, and will arrive but is not known to have.
func (a *admission) isOnItsWay(c *conn, id wire.NetID) bool {
	index := a.actors.store.ByID(id)
	if index == 0 || a.actors.store.IsOversize(index) {
		return false
	}
	slot, seen := a.replicator.sees(c, index)
	return seen && !c.view.Status(slot).Arrived
}
