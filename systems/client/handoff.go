package client

import (
	"math"
	"slices"

	"github.com/cellcast/cellcast/internal/hooks"
	"github.com/cellcast/cellcast/internal/layout"
	"github.com/cellcast/cellcast/internal/protocol"
	"github.com/cellcast/cellcast/wire"
)

// In a handoff the client logs in to a second server while the first still serves it. When the second takes over,
// the client keeps its world, its hooks, and the entities that the second has inherited.

func (c *Client) handleHandoff(r *wire.BitReader) bool {
	serial, target, ticket := r.ReadUint(math.MaxUint64), string(r.ReadBytes(protocol.MaxTarget)), r.ReadBytes(protocol.MaxTicket)
	if !protocol.Whole(r) || target != "" && len(ticket) == 0 {
		return false
	}
	if c.abandonHandoff(); target != "" {
		// The dial waits for the end of the batch, so that a server cannot cause more than one a frame.
		c.next = &conn{target: target, ticket: slices.Clone(ticket), handoff: serial}
	}
	return true
}

func (c *Client) abandonHandoff() {
	if next := c.next; next != nil && next.transport != nil {
		c.sayGoodbye(next, wire.ErrLeft, "")
	}
	c.next = nil
}

func (c *Client) handoffFailed(err *wire.CloseError) {
	serial := c.next.handoff
	if c.next = nil; c.conn.isOver {
		c.forgetServer(err)
		return
	}
	w := protocol.HandoffFailed.Start(&c.writer)
	w.WriteUint(serial)
	w.WriteBits(uint64(err.Reason), 8)
	w.WriteBytes([]byte(layout.CutText(err.Message, protocol.MaxText)))
	c.sendMessage(c.conn)
}

func (c *Client) handleTakeover(next *conn, r *wire.BitReader) bool {
	next.readWelcome(r)
	controller, serial, pawn := protocol.ReadID(r), r.ReadUint(math.MaxUint64), protocol.ReadID(r)
	present, taken := map[wire.NetID]wire.NetID{}, map[wire.NetID]bool{}
	for range r.ReadUint(protocol.MaxInherited) {
		former, id := protocol.ReadID(r), protocol.ReadID(r)
		if taken[id] || id == 0 || former == 0 {
			return false
		}
		present[former], taken[id] = id, true
	}
	if !protocol.Whole(r) {
		return false
	}

	c.sayGoodbye(c.conn, wire.ErrHandoff, "")
	c.journey.Start(true)
	c.mirror.Inherit(present)
	c.conn, c.next, next.phase, next.ticket = next, nil, playing, nil
	c.sendNumbers(next, protocol.NetSpeed, uint64(c.config.ByteRate))

	p := c.Player()
	keepsPawn := p.announced == p.serial && pawn != 0 && present[p.pawn] == pawn
	p.controller, p.pawn, p.serial, p.announced = controller, pawn, serial, serial
	if p.state != joined {
		p.state = admitted
	}
	if keepsPawn {
		c.sendNumbers(next, protocol.PossessionAck, 0, serial)
	} else {
		p.announced--
	}
	for _, other := range c.players[1:] {
		if other != nil && other.state != unseated && other.unseat() {
			hooks.Run(&c.onLeave, Leave{other, &wire.CloseError{Reason: wire.ErrHandoff}})
		}
	}
	hooks.Run(&c.onServerChange, ServerChange{Handoff: true})
	return true
}
