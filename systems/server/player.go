package server

import (
	"fmt"
	"slices"
	"time"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/repgraph"
	"github.com/cellcast/cellcast/wire"
)

// Player is one person in the game. A connection can carry several. Once a player has left, its methods do nothing.
type Player struct {
	server *Server
	conn   *conn
	seat   int
	state  playerState
	data   any

	options map[string]string
	logins  []*Login
	// isAsked is whether every pre-login hook has been given its login.
	isAsked  bool
	deadline time.Duration
	// leaveReason is why it is about to be logged out, or nil.
	leaveReason *wire.CloseError
	removedAt   wire.Tick
	// loginErr is why it ended without having joined, or nil.
	loginErr *wire.CloseError

	controller ecs.Entity
	id         wire.NetID
	group      repgraph.Group
	groups     []repgraph.Group

	// viewer is its number in the graph, and zero while it has no controller.
	viewer repgraph.Viewer
	sight  sight
	views  []*View
	// sentPawn is the pawn that the client was last told of, under the number serial.
	sentPawn             wire.NetID
	serial, acknowledged uint64
	// hasMoved is whether it is in roster.moved.
	hasMoved bool
	// isInterrupted is whether the game has been told so, and not yet that it is back.
	isInterrupted bool
	inherited     []inheritance
	voice         limiter
}

type playerState uint8

const (
	seated playerState = iota
	asking
	approved
	// A joining player has a controller, and is before the login hooks.
	joining
	inPlay
	departing
	gone
)

const firstPlayerGroup repgraph.Group = 1 << 63

func (p *Player) graph() *repgraph.Graph { return p.server.actors.graph }

// ID returns the id of the player's controller, which no other player of this server ever has.
func (p *Player) ID() wire.NetID { return p.id }

// Controller returns the actor that stands for the player, and that only its own client has.
// Destroying it kicks the player.
func (p *Player) Controller() ecs.Entity { return p.controller }

// InPlay reports whether the player has joined and not left.
func (p *Player) InPlay() bool { return p.state == inPlay }

// Loading reports whether the player's client has yet to enter the server's map.
func (p *Player) Loading() bool { return p.conn.isLoading }

// Peer returns what the transport knows of the player's client.
func (p *Player) Peer() wire.Peer { return p.conn.peer }

// Option returns one of the options that the client logged in with. It is the client's own text.
func (p *Player) Option(name string) string { return p.options[name] }

// Data returns the game's own value for the player.
func (p *Player) Data() any { return p.data }

// SetData replaces the game's own value for the player.
func (p *Player) SetData(data any) { p.data = data }

// Link returns the figures of the player's connection. Its backlog includes the calls made in this tick.
func (p *Player) Link() wire.LinkStats {
	stats := p.conn.link.Stats()
	stats.UnreliableDropped += p.conn.droppedCalls
	if b := &p.conn.backlog; b.tick == p.server.tick {
		stats.Backlog += b.queued
	}
	return stats
}

// Kick removes the player, who gets [wire.ErrKicked] and the message after the reliable calls already made. The leave
// hooks run in the next Receive. Kicking the first player of a connection closes it, for the others too.
func (p *Player) Kick(message string) { p.server.players.remove(p, wire.ErrKicked, message) }

// Redirect sends the player's client, with all its players, to another server, where it logs in by itself.
// The target is in the terms of the client's dialer. It may have 1,000 bytes, or on a narrow path as few as 496.
func (p *Player) Redirect(target string) error {
	if most := p.conn.link.CloseMessageRoom(); target == "" || len(target) > most {
		return fmt.Errorf("server: a target has 1 to %d bytes, and this one has %d", most, len(target))
	}
	if p.state < departing {
		p.server.conns.scheduleClose(p.conn, wire.ErrTravel, target)
	}
	return nil
}

// Group returns the group that has only this player. Rules that list or deny an actor for it end when it leaves.
func (p *Player) Group() repgraph.Group { return p.group }

// JoinGroup puts the player in a group.
func (p *Player) JoinGroup(group repgraph.Group) {
	if p.viewer != 0 && !p.InGroup(group) {
		p.groups = append(p.groups, group)
		p.graph().Join(p.conn.index, group)
	}
}

// LeaveGroup takes the player out of a group.
func (p *Player) LeaveGroup(group repgraph.Group) {
	if at := slices.Index(p.groups, group); at >= 0 {
		p.groups = slices.Delete(p.groups, at, at+1)
		p.graph().Leave(p.conn.index, group)
	}
}

// InGroup reports whether the player is in a group.
func (p *Player) InGroup(group repgraph.Group) bool {
	return group == repgraph.Everyone || slices.Contains(p.groups, group)
}
