package movement

import (
	"time"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/prediction/internal/crossing"
	"github.com/cellcast/cellcast/systems/client"
	"github.com/cellcast/cellcast/systems/server"
)

// In a crossing a possession goes on at the next server, from the last move that the former one ran. That server puts its
// driver's state in the verdict, which moves with the pawn, and the client sends all the later moves again.

// crossingGrace is how long a server waits for the first move after a crossing, before it steps the pawn itself. It is also
// the most of the time between the two servers that the client may make up.
const crossingGrace = time.Second

// carried is what a verdict lacks of its driver, between two servers.
type carried[State any] struct {
	isSet   bool
	shown   State
	reached time.Duration
	// These are the budget's.
	credit, lag, probationLeft time.Duration
}

// prepareCrossing has others draw a pawn that is about to cross a little later. No server will have a move of it for a few ticks
// and a round trip, and they would otherwise see it stop.
func (s *Server[State, Input]) prepareCrossing(d *driver[State, Input]) {
	const usualGapTicks = 3
	if s.server.IDSpace() != 0 && d.player.IsHandingOff() {
		s.stamper.Reserve(&d.pacing, d.player.Link().RoundTrip+usualGapTicks*s.server.TickInterval())
	}
}

// carry is the server's leave hook.
func (s *Server[State, Input]) carry(l *server.Leave) {
	d := s.byPawn[l.Player.Pawn()]
	if d == nil || d.player != l.Player || !crossing.MayFollow(s.server, l) {
		return
	}
	s.describeCorrection(d)
	v, b := d.verdict, &d.budget
	v.carried = carried[State]{true, d.shown, d.reached, b.credit, b.lag, b.probationLeft}
	s.verdicts.Set(d.pawn, v)
	if s.model.hasBases() {
		ecs.NewMap[formerBases](s.world).Set(d.pawn, s.basesShownTo(d))
	}
	d.isHandedOff = true
}

// resume has a new driver go on from the verdict of the former server.
func (s *Server[State, Input]) resume(d *driver[State, Input], v verdict[State]) {
	was := v.carried
	v.carried = carried[State]{}
	d.verdict, d.newest, d.reached = v, v.Move, was.reached
	d.missedAt, d.missedReached = v.Move, was.reached
	// A later possession must not have the same epoch.
	s.epochs = max(s.epochs, v.Epoch)

	last, _ := d.player.Crossed()
	between := min(time.Duration(s.server.Tick()-last)*s.server.TickInterval(), crossingGrace)
	d.budget = budget{
		limit: d.budget.limit, credit: was.credit + between, lag: was.lag + between, probationLeft: was.probationLeft,
		graceLeft: crossingGrace,
	}

	written := *s.states.Get(d.pawn)
	current := snapshot[State]{state: s.rounder.WithExact(v.State, v.Exact[:v.ExactCount])}
	if s.model.hasBases() {
		current.anchor = s.anchors.Get(d.pawn).on(s.tryBaseOf(current.state))
		d.sights.former = s.takeFormerBases(d.pawn)
	}
	s.write(d, current)
	if written != was.shown {
		// The game has moved the pawn on its way, and the client is corrected as for any such write.
		s.setState(d.pawn, written)
	}
	s.stamper.Resume(&d.pacing, d.pawn, d.clock.Now(), d.shown)
}

// resendSaved is the client's hook for a change of server.
func (c *Client[State, Input]) resendSaved(change client.ServerChange) {
	if !change.Crossing {
		return
	}
	for _, p := range c.pawns {
		p.resendUntil, p.nextSend = p.verdict.Move+int64(len(p.saved)), 0
	}
}
