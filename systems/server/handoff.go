package server

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/internal/codec/protocol"
	"github.com/cellcast/cellcast/internal/hooks"
	"github.com/cellcast/cellcast/wire"
	"github.com/cellcast/cellcast/wire/bunch"
)

// answerWait is the longest that a handoff waits for open requests, so that a client cannot stay for ever by asking.
const answerWait = 3 * time.Second

// HandoffFailure says that a client could not reach the server that it was being handed to, or was refused there.
type HandoffFailure struct {
	Player *Player
	// Err is a [*wire.CloseError], in the client's own words.
	Err error
}

// handoffs passes connections to other servers, and takes them over from those.
type handoffs struct {
	*core
	actors     *actorTable
	conns      *connTable
	players    *roster
	replicator *replicator
	travel     *travel
	calls      *callQueue
	onFailed   hooks.List[func(HandoffFailure)]
}

// handoff is a connection's part in handoffs.
type handoff struct {
	// attempts numbers the attempts to hand it to another server, and isHandingOff is whether one is open.
	attempts     uint64
	isHandingOff bool
	// answersDue is zero until the open one waits for answers, and then when it stops waiting.
	answersDue time.Duration
	// returnTarget and returnTicket are how its client may come back from the open one.
	returnTarget string
	returnTicket []byte
	// isArriving is set from a login with a ticket until the client is told to switch.
	isArriving bool
	// isSwitching is set from then until it has switched, which it does once it has read all of the former server.
	isSwitching bool
	crossing    crossing
}

type inheritance struct {
	entity ecs.Entity
	former wire.NetID
}

// Handoff has the player's client log in to another server with a ticket, while this one still serves it. The target
// is in the terms of the client's dialer, and each is 1 to 4,096 bytes. The other server sees [Login.Ticket], and takes
// over when it accepts: the client then keeps its world and its map, and runs no join or leave hook. Reliable calls run
// once and in order across the change, in both directions.
//
// End a handoff with [Player.CompleteHandoff] or [Player.CancelHandoff]. Package cluster does all of this, and moves
// the player's actors. A connection with several players cannot be handed off, nor can one in the tick in which a handoff
// brought it.
func (p *Player) Handoff(target string, ticket []byte) error {
	c := p.conn
	switch {
	case p.state != inPlay || !c.isListening() || c.isLoading || c.isArriving:
		return fmt.Errorf("server: Handoff: %w", rep.ErrNotPlaying)
	case slices.ContainsFunc(c.seats[1:], func(other *Player) bool { return other != nil }):
		return errors.New("server: a connection with several players cannot be handed off")
	}
	if err := checkDestination(target, ticket); err != nil {
		return err
	}
	p.server.handoffs.announce(c, target, ticket)
	return nil
}

func checkDestination(target string, ticket []byte) error {
	if target == "" || len(target) > protocol.MaxTarget || len(ticket) == 0 || len(ticket) > protocol.MaxTicket {
		return fmt.Errorf("server: a handoff's target and ticket each have 1 to %d bytes", protocol.MaxTicket)
	}
	return nil
}

// AllowReturn gives the player's open handoff a way back. If the other server refuses the client, or is lost, after
// [Player.CompleteHandoff], the client logs in at the target with the ticket, as in any handoff. The target is usually
// this server, which then sees [Login.Ticket] and takes over with [Player.Inherit] of the ids that it had given.
func (p *Player) AllowReturn(target string, ticket []byte) error {
	if p.state != inPlay {
		return fmt.Errorf("server: AllowReturn: %w", rep.ErrNotPlaying)
	}
	if err := checkDestination(target, ticket); err != nil {
		return err
	}
	p.conn.returnTarget, p.conn.returnTicket = target, slices.Clone(ticket)
	return nil
}

func (h *handoffs) announce(c *conn, target string, ticket []byte) {
	c.attempts++
	c.isHandingOff, c.answersDue = target != "", 0
	c.returnTarget, c.returnTicket = "", nil
	w := protocol.Handoff.Start(&h.writer)
	w.WriteUint(c.attempts)
	w.WriteBytes([]byte(target))
	w.WriteBytes(ticket)
	c.send(w)
}

// CancelHandoff has the client give up its second connection.
func (p *Player) CancelHandoff() {
	if p.state == inPlay && p.conn.isHandingOff {
		p.server.handoffs.announce(p.conn, "", nil)
	}
}

// FinishRequests reports whether the player's open handoff can be completed with no request left unanswered. Call it in
// each tick, once the other server is ready, until it reports true, which it does after 3 s at the latest. Meanwhile the
// player plays on, but its next request, and the reliable calls behind that, wait for the other server.
func (p *Player) FinishRequests() bool {
	return !p.IsHandingOff() || p.server.handoffs.finishRequests(p.conn)
}

func (h *handoffs) finishRequests(c *conn) (areFinished bool) {
	c.answersDue = cmp.Or(c.answersDue, h.clock.Elapsed+answerWait)
	return len(h.calls.requests.open[c]) == 0 || h.clock.Elapsed >= c.answersDue
}

// holdsRequests reports whether new requests are left for the next server. That outlasts the wait for answers, since the
// game may take some ticks more to complete the handoff. A client that has hung up will reach no other server.
func (c *conn) holdsRequests(now time.Duration) bool {
	return c.isHandingOff && c.hangUpReason == nil && c.answersDue != 0 && now < c.answersDue+answerWait
}

// CompleteHandoff logs the player out now, with [wire.ErrHandoff]. The client is told of nothing that happens from
// now on, and holds its world until the other server takes over. It first runs the reliable calls already made to it,
// and gives the other server those of its own that have not run here. Call it once the other server has seen
// the login, and not after [Server.OnHandoffFailed]: a client that is leaving waits only for a handoff that it knows of.
//
// Wait for [Player.FinishRequests] first, since a request that is still open ends with [wire.ErrHandoff].
// A call on an actor that no Send has given the client cannot be delivered, and is reported to [Server.OnFault].
// In a hook of [Server.AfterSend] there is no such call. CompleteHandoff needs the world unlocked.
func (p *Player) CompleteHandoff() {
	s := p.server
	s.world.MustBeUnlocked("CompleteHandoff")
	if p.state != inPlay || !p.conn.isListening() {
		return
	}
	s.logCloseError(s.lifecycle.Run(func() { s.handoffs.release(p.conn) }))
}

// release ends a connection whose session goes on at another server.
func (h *handoffs) release(c *conn) {
	h.calls.dispatchEarly(c)
	w := protocol.Released.Start(&h.writer)
	w.WriteUint(c.link.Progress(bunch.Messages).Read)
	w.WriteBytes([]byte(c.returnTarget))
	w.WriteBytes(c.returnTicket)
	c.send(w)
	h.conns.scheduleClose(c, wire.ErrHandoff, "")
	h.conns.startClose(c)
	h.players.logOutAll(c, c.closeReason)
}

// handleTakenOver lets a client go that the other server has accepted before the game completed the handoff.
func (h *handoffs) handleTakenOver(c *conn, r *wire.BitReader) verdict {
	serial := r.ReadUint(math.MaxUint64)
	switch {
	case !protocol.Whole(r):
		return malformed
	case !c.isHandingOff || serial != c.attempts:
	case h.finishRequests(c):
		h.release(c)
	default:
		return early
	}
	return accepted
}

// OnHandoffFailed adds a hook that runs when a client says that its handoff has failed. It is the client's word only.
func (s *Server) OnHandoffFailed(hook func(HandoffFailure)) (remove func()) {
	return s.handoffs.onFailed.Add(hook)
}

// Inherit says that an actor or a subobject is the one that had the former id on the server that handed the player
// here, so that the client keeps its entity for it. Call it in a login or a join hook, for the controller too.
// It does nothing for a player that came any other way or by a crossing, or past 1,048,576 objects.
func (p *Player) Inherit(e ecs.Entity, former wire.NetID) {
	if p.conn.isArriving && !p.conn.crossing.isOn && former != 0 && len(p.inherited) < protocol.MaxInherited {
		p.inherited = append(p.inherited, inheritance{e, former})
	}
}

func (h *handoffs) handleFailed(c *conn, r *wire.BitReader) bool {
	serial := r.ReadUint(math.MaxUint64)
	err := protocol.ReadReason(r)
	if !protocol.Whole(r) {
		return false
	}
	if c.isHandingOff && serial == c.attempts {
		c.isHandingOff = false
		hooks.TryEach(&h.panics, &h.onFailed, HandoffFailure{c.seats[0], err})
	}
	return true
}

// takeOver tells an arriving client all that it needs to switch, and then sends what it keeps.
func (h *handoffs) takeOver(p *Player) {
	c, named := p.conn, map[ecs.Entity]bool{}
	kept := slices.DeleteFunc(p.inherited, func(i inheritance) bool {
		index, twice := h.actors.store.Find(i.entity), named[i.entity]
		_, seen := h.replicator.sees(c, index)
		named[i.entity] = true
		return twice || !seen || h.actors.store.IsOversize(h.actors.store.ActorOf(index))
	})
	rest, earlier := kept, c.link.Backlog(bunch.Messages)
	for ; len(rest) > protocol.MaxPairs; rest = rest[protocol.MaxPairs:] {
		w := protocol.Inherited.Start(&h.writer)
		h.writePairs(w, rest[:protocol.MaxPairs])
		c.send(w)
	}
	// Like the records that follow, the pairs must not use up the room for calls.
	c.countRecords(earlier)
	if c.crossing.isOn {
		c.send(protocol.Crossing.Start(&h.writer))
		c.view.SetCrossing(true)
	}
	w := protocol.Takeover.Start(&h.writer)
	h.travel.writeWelcome(w)
	protocol.WriteID(w, p.id)
	w.WriteUint(p.serial)
	protocol.WriteID(w, p.sentPawn)
	h.writePairs(w, rest)
	c.send(w)
	for _, i := range kept {
		h.replicator.streamIfAbsent(c, h.actors.store.Find(i.entity))
	}
	h.travel.sendEndedKeys(c, h.actors.placed.ended)
	h.sendMissed(p)
	c.isArriving, c.isSwitching = false, true
	p.inherited = nil
}

func (h *handoffs) writePairs(w *wire.BitWriter, pairs []inheritance) {
	w.WriteUint(uint64(len(pairs)))
	for _, i := range pairs {
		protocol.WriteID(w, i.former)
		protocol.WriteID(w, h.actors.id(i.entity))
	}
}
