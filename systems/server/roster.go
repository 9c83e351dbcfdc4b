package server

import (
	"cmp"
	"slices"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/internal/codec/protocol"
	"github.com/cellcast/cellcast/internal/hooks"
	"github.com/cellcast/cellcast/repgraph"
	"github.com/cellcast/cellcast/systems/server/internal/store"
	"github.com/cellcast/cellcast/wire"
)

// Leave says that a player has logged out. Its controller and its pawn are still there.
type Leave struct {
	Player *Player
	// Err is a [*wire.CloseError].
	Err error
	// KeepPawn may be set by a hook, to leave the pawn in the world, unpossessed, rather than destroy it.
	KeepPawn bool
}

// roster has the players: their places, their controllers and pawns, and where they look from.
type roster struct {
	*core
	actors *actorTable
	conns  *connTable
	graph  *repgraph.Graph

	// inPlay lists the players in the order that they joined. It still has the departed ones of them, until it is tidied.
	inPlay       []*Player
	departed     int
	byController map[ecs.Entity]*Player
	// places counts the players in play or logging in.
	places int
	// groupsAreShared is set on a server that has a region.
	groupsAreShared bool
	// leavers lists the split-screen players that will be logged out at the next Receive.
	leavers []*Player
	// moved lists the players whose pawn or view may have changed.
	moved []*Player
	// lastGroup is the newest of the groups that each player has to itself.
	lastGroup repgraph.Group

	onJoin, onStart hooks.List[func(*Player)]
	onLeave         hooks.List[func(*Leave)]
}

func newRoster(actors *actorTable, conns *connTable) *roster {
	r := &roster{
		core: actors.core, actors: actors, conns: conns, graph: actors.graph, byController: map[ecs.Entity]*Player{},
		lastGroup: firstPlayerGroup,
	}
	actors.onReset = r.worldWasReset
	return r
}

// OnJoin adds a hook that runs once a player has logged in. Calls made from it reach the client.
func (s *Server) OnJoin(hook func(*Player)) (remove func()) { return s.players.onJoin.Add(hook) }

// OnStart adds a hook that runs when a player starts on a map: after the join hooks, and again after each seamless
// travel, once its client has loaded.
func (s *Server) OnStart(hook func(*Player)) (remove func()) { return s.players.onStart.Add(hook) }

// OnLeave adds a hook that runs once for each player that had joined, when it logs out for any reason.
// The server then destroys its controller and its pawn.
func (s *Server) OnLeave(hook func(*Leave)) (remove func()) { return s.players.onLeave.Add(hook) }

// Players yields the players in play, in the order that they joined. Range over it.
func (s *Server) Players(yield func(*Player) bool) {
	for _, p := range s.players.inPlay {
		if p.state == inPlay && !yield(p) {
			return
		}
	}
}

// hasRoomFor reports whether there is a place for another player of a connection.
func (r *roster) hasRoomFor(c *conn) (hasRoom bool, whyNot string) {
	if r.places >= r.config.MaxPlayers {
		return false, ""
	}
	if !r.conns.userMaySeat(c) {
		return false, "this user has as many players as MaxPlayersPerUser allows"
	}
	return true, ""
}

// seat takes a place for a player.
func (r *roster) seat(s *Server, c *conn, seat int) *Player {
	r.places++
	r.conns.countUser(c.peer.UserID, 0, 1)
	c.seats[seat] = &Player{server: s, conn: c, seat: seat}
	return c.seats[seat]
}

func (r *roster) giveController(p *Player) {
	p.state = joining
	p.controller = r.world.Create(r.actors.actorID)
	index := r.actors.track(p.controller)
	p.id = r.actors.store.ID(index)
	p.viewer = r.graph.AddViewer(p.conn.index)
	rules := r.graph.Rules(index)
	rules.ControllerOf = p.conn.index
	r.graph.Set(index, rules)
	r.actors.store.SetDriven(index, true)
	r.byController[p.controller] = p
	r.lastGroup++
	p.group = r.lastGroup
	if r.hasSharedGroup(p) {
		p.group = groupOfUser(p.conn.peer.UserID)
	}
	p.JoinGroup(p.group)
}

func (r *roster) hasSharedGroup(p *Player) bool {
	return r.groupsAreShared && p.seat == 0 && p.conn.peer.UserID != 0
}

// takeController undoes giveController, and whatever the game has done with the player since.
func (r *roster) takeController(p *Player, keepPawn bool) {
	if p.viewer == 0 {
		return
	}
	pawn := p.Pawn()
	r.unpair(p.controller)
	if !keepPawn {
		r.world.Destroy(pawn)
	}
	for len(p.groups) > 0 {
		p.LeaveGroup(p.groups[0])
	}
	// The rules for a player who has been handed to a neighbour still hold there.
	isHandedOff := p.conn.closeReason != nil && p.conn.closeReason.Reason == wire.ErrHandoff
	if !isHandedOff || !r.hasSharedGroup(p) {
		r.actors.forgetGroup(p.group)
	}
	r.graph.RemoveViewer(p.viewer)
	p.removeViews(func(*View) bool { return true })
	delete(r.byController, p.controller)
	r.world.Destroy(p.controller)
	p.viewer, p.controller = 0, ecs.Entity{}
}

// actorsEnded ends the possessions and the views of actors whose entities have gone, and the players that they stood for.
func (r *roster) actorsEnded(ended []store.Index) {
	for _, index := range ended {
		if r.actors.store.IsSubobject(index) {
			continue
		}
		e := r.actors.store.Entity(index)
		if p := r.byController[e]; p != nil {
			r.remove(p, wire.ErrKicked, "the player's controller was destroyed")
		} else {
			r.unpair(e)
		}
		r.unpair(r.actors.controllerOf[e])
		r.stopFollowing(index)
	}
}

func (r *roster) worldWasReset() {
	clear(r.byController)
	for _, p := range r.inPlay {
		p.controller, p.sight = ecs.Entity{}, sight{}
		p.removeViews(func(v *View) bool { return v.target() != 0 })
		r.remove(p, wire.ErrKicked, "the server's world was reset")
	}
}

// remove has a player logged out at the next Receive. The first of a connection takes the others with it.
func (r *roster) remove(p *Player, reason wire.Reason, message string) {
	if p.state >= departing || p.leaveReason != nil {
		return
	}
	p.leaveReason = &wire.CloseError{Reason: reason, Message: message}
	if p.state < inPlay {
		p.state, p.loginErr = departing, p.leaveReason
	}
	if p.seat == 0 {
		r.conns.scheduleClose(p.conn, reason, message)
	} else {
		p.removedAt = r.tick
		r.leavers = append(r.leavers, p)
	}
}

// logOutLeavers ends the players that have been removed, and those of the connections whose links have begun to close.
// A split-screen player stays for one more Send if calls are waiting for it.
func (r *roster) logOutLeavers(hasCalls func(*Player) bool) {
	r.logOutClosing()
	var staying []*Player
	// A leave hook may remove more.
	for i := 0; i < len(r.leavers); i++ {
		switch p := r.leavers[i]; {
		case p.state == gone:
		case p.removedAt == r.tick && hasCalls(p):
			staying = append(staying, p)
		default:
			r.sendDismissed(p.conn, p.seat, p.leaveReason.Reason, p.leaveReason.Message)
			r.logOut(p, p.leaveReason)
		}
	}
	r.leavers = staying
}

func (r *roster) logOutClosing() {
	// A leave hook may close more.
	for i := 0; i < len(r.conns.toClose); i++ {
		if c := r.conns.toClose[i]; c.phase < closing && c.isLinkClosed {
			r.logOutAll(c, c.closeReason)
		}
	}
	r.conns.toClose = slices.DeleteFunc(r.conns.toClose, func(c *conn) bool { return c.phase >= closing })
}

// drop ends a connection and its players now.
func (r *roster) drop(c *conn, err *wire.CloseError) {
	if c.phase < closing {
		r.logOutAll(c, cmp.Or(c.closeReason, err))
	}
	r.conns.remove(c)
}

func (r *roster) logOutAll(c *conn, err *wire.CloseError) {
	c.phase = closing
	for seat := len(c.seats) - 1; seat >= 0; seat-- {
		if p := c.seats[seat]; p != nil {
			r.logOut(p, err)
		}
	}
	r.graph.RemoveConn(c.index)
}

func (r *roster) logOut(p *Player, err *wire.CloseError) {
	leave := Leave{Player: p, Err: err}
	if p.state < inPlay {
		p.loginErr = err
	}
	if p.state == inPlay {
		p.state = departing
		r.departed++
		hooks.TryEach(&r.panics, &r.onLeave, &leave)
	}
	r.takeController(p, leave.KeepPawn)
	p.state, p.logins = gone, nil
	p.conn.seats[p.seat] = nil
	r.places--
	r.conns.countUser(p.conn.peer.UserID, 0, -1)
}

// forgetDeparted tidies the list of players.
func (r *roster) forgetDeparted() {
	if r.departed > 0 {
		// A copy, since Players may be ranging over the old list.
		r.inPlay, r.departed = slices.DeleteFunc(slices.Clone(r.inPlay), func(p *Player) bool { return p.state != inPlay }), 0
	}
}

func (r *roster) sendDismissed(c *conn, seat int, reason wire.Reason, message string) {
	w := protocol.Dismissed.Start(&r.writer)
	w.WriteUint(uint64(seat))
	protocol.WriteReason(w, reason, message)
	c.send(w)
}

func (r *roster) handleLeave(c *conn, message *wire.BitReader) bool {
	seat := message.ReadUint(protocol.MaxSeats - 1)
	if !protocol.Whole(message) || seat == 0 {
		return false
	}
	// The seat is empty if the server dismissed the player at the same time.
	if p := c.seats[seat]; p != nil && p.leaveReason == nil {
		r.remove(p, wire.ErrLeft, "")
		p.leaveReason.Remote = true
	}
	return true
}
