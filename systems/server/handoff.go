package server

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/mlange-42/arche/ecs"

	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/internal/hooks"
	"github.com/cellcast/cellcast/internal/protocol"
	"github.com/cellcast/cellcast/wire"
)

// HandoffFailure says that a client could not reach the server that it was being handed to, or was refused there.
type HandoffFailure struct {
	Player *Player
	// Err is a [*wire.CloseError], in the client's own words.
	Err error
}

type inheritance struct {
	entity ecs.Entity
	former wire.NetID
}

// Handoff has the player's client log in to another server with a ticket, while this one still serves it. The target
// is in the terms of the client's dialer, and each is 1 to 4,096 bytes. The other server sees [Login.Ticket], and takes
// over when it accepts: the client then keeps its world and its map, and runs no join or leave hook.
//
// End a handoff with [Player.CompleteHandoff] or [Player.CancelHandoff]. Package cluster does all of this, and moves
// the player's actors. A connection with several players cannot be handed off.
func (p *Player) Handoff(target string, ticket []byte) error {
	c := p.conn
	switch {
	case p.state != inPlay || !c.isListening() || c.isLoading:
		return fmt.Errorf("server: Handoff: %w", rep.ErrNotPlaying)
	case slices.ContainsFunc(c.seats[1:], func(other *Player) bool { return other != nil }):
		return errors.New("server: a connection with several players cannot be handed off")
	case target == "" || len(target) > protocol.MaxTarget || len(ticket) == 0 || len(ticket) > protocol.MaxTicket:
		return fmt.Errorf("server: a handoff's target and ticket each have 1 to %d bytes", protocol.MaxTicket)
	}
	p.server.sendHandoff(c, target, ticket)
	return nil
}

func (s *Server) sendHandoff(c *conn, target string, ticket []byte) {
	c.handoffs, c.isHandingOff = c.handoffs+1, target != ""
	w := protocol.Handoff.Start(&s.writer)
	w.WriteUint(c.handoffs)
	w.WriteBytes([]byte(target))
	w.WriteBytes(ticket)
	s.sendMessage(c)
}

// CancelHandoff has the client give up its second connection.
func (p *Player) CancelHandoff() {
	if p.state == inPlay && p.conn.isHandingOff {
		p.server.sendHandoff(p.conn, "", nil)
	}
}

// CompleteHandoff logs the player out now, with [wire.ErrHandoff]. The client is told of nothing that happens from
// now on, and holds its world until the other server takes over. Calls that it has yet to be sent, and those of its
// own that have yet to arrive, are lost. CompleteHandoff needs the world unlocked.
func (p *Player) CompleteHandoff() {
	s, c := p.server, p.conn
	if s.world.MustBeUnlocked("CompleteHandoff"); p.state == inPlay && c.isListening() {
		s.condemn(c, wire.ErrHandoff, "")
		c.link.Close(s.clock.Elapsed, wire.ErrHandoff, "")
		s.logOutAll(c, c.doom)
	}
}

// OnHandoffFailed adds a hook that runs when a client says that its handoff has failed. It is the client's word only.
func (s *Server) OnHandoffFailed(hook func(HandoffFailure)) (remove func()) {
	return s.onHandoffFailed.Add(hook)
}

// Inherit says that an actor or a subobject is the one that had the former id on the server that handed the player
// here, so that the client keeps its entity for it. Call it in a login or a join hook, for the controller too.
// It does nothing for a player that came any other way, or past 3,000 objects.
func (p *Player) Inherit(e ecs.Entity, former wire.NetID) {
	if p.conn.isArriving && former != 0 && len(p.inherited) < protocol.MaxInherited {
		p.inherited = append(p.inherited, inheritance{e, former})
	}
}

func (s *Server) handleHandoffFailed(c *conn, r *wire.BitReader) bool {
	serial := r.ReadUint(math.MaxUint64)
	err := &wire.CloseError{Reason: wire.Reason(r.ReadBits(8)), Message: string(r.ReadBytes(protocol.MaxText)), Remote: true}
	if !protocol.Whole(r) {
		return false
	}
	if c.isHandingOff && serial == c.handoffs {
		c.isHandingOff = false
		hooks.Run(&s.onHandoffFailed, HandoffFailure{c.seats[0], err})
	}
	return true
}

// takeOver tells an arriving client, in one message, all that it needs to switch, and then sends what it keeps.
func (s *Server) takeOver(p *Player) {
	c, named := p.conn, map[ecs.Entity]bool{}
	kept := slices.DeleteFunc(p.inherited, func(i inheritance) bool {
		index, twice := s.store.Find(i.entity), named[i.entity]
		_, seen := s.sees(c, index)
		named[i.entity] = true
		return twice || !seen || s.store.IsOversize(s.store.ActorOf(index))
	})
	w := protocol.Takeover.Start(&s.writer)
	s.writeWelcome(w)
	protocol.WriteID(w, p.id)
	w.WriteUint(p.serial)
	protocol.WriteID(w, p.sentPawn)
	w.WriteUint(uint64(len(kept)))
	for _, i := range kept {
		protocol.WriteID(w, i.former)
		protocol.WriteID(w, s.ID(i.entity))
	}
	s.sendMessage(c)
	for _, i := range kept {
		s.streamIfAbsent(c, s.store.Find(i.entity))
	}
	s.sendUnplaced(c, s.unplaced)
	c.isArriving, p.inherited = false, nil
}
