package server

import (
	"math"
	"slices"
	"time"

	"github.com/cellcast/cellcast/internal/codec/protocol"
	"github.com/cellcast/cellcast/internal/intmap"
	"github.com/cellcast/cellcast/repgraph"
	"github.com/cellcast/cellcast/systems/server/internal/view"
	"github.com/cellcast/cellcast/wire"
	"github.com/cellcast/cellcast/wire/bunch"
)

type phase uint8

const (
	awaitingHello phase = iota
	awaitingLogin
	// The pre-login hooks, and the server's own loading, come before the welcome.
	awaitingWelcome
	loading
	playing
	// A closing connection has no players, and lingers to say why.
	closing
	dropped
)

// noConnection is an id that no transport gives.
const noConnection wire.ConnID = 0

// connHot is what every tick reads of a connection, besides its view, and so what is prefetched.
type connHot struct {
	// id is noConnection while it waits to be resumed.
	id    wire.ConnID
	phase phase
	// isLoading is whether the client has been told of a map that it has yet to enter.
	isLoading bool
	// hasUnread is whether it is in receiver.unread.
	hasUnread bool
	// isInterrupted is whether its client has been lost, or is silent.
	isInterrupted bool
	taken         taken
	// closeReason is why it will close once this tick's calls have been sent, or nil.
	closeReason *wire.CloseError
	link        bunch.Link
}

// conn is a client's connection.
type conn struct {
	connHot
	view view.View

	intake   intake
	backlog  backlog
	endpoint *endpoint
	// index is its number in the graph.
	index repgraph.Conn
	peer  wire.Peer
	seats [protocol.MaxSeats]*Player
	// hangUpReason is why the client left, while its last messages are still being read or it waits for its logout.
	hangUpReason *wire.CloseError
	// stragglersDue is when it stops waiting for the messages that an abrupt close may have overtaken.
	stragglersDue time.Duration
	// isLinkClosed is whether its link has been told to close.
	isLinkClosed bool
	// heldBytes is the size of its held calls, and droppedCalls counts those that were never sent.
	heldBytes    int
	droppedCalls uint64
	progress
	handoff
	resumable
}

// isListening reports whether what the client sends is still acted on.
func (c *conn) isListening() bool { return c.closeReason == nil && c.phase < closing }

// players yields the connection's players that are in play.
func (c *conn) players(yield func(*Player) bool) {
	for _, p := range c.seats {
		if p != nil && p.state == inPlay && !yield(p) {
			return
		}
	}
}

// send sends a message reliably, unless the link is closed.
func (c *conn) send(message *wire.BitWriter) {
	_ = c.link.SendReliable(bunch.Messages, message.Bytes())
}

// sendUnreliable sends a message if this tick has room for it, and the link is not closed.
func (c *conn) sendUnreliable(message *wire.BitWriter) { _ = c.link.SendUnreliable(message.Bytes()) }

// shrink frees what is large of a dropped connection, since the game may keep a Player, and with it the connection.
func (c *conn) shrink() {
	c.link.Init(0, bunch.Config{IsServer: true})
	c.view = view.View{}
}

// endpoint is a transport with its connections.
type endpoint struct {
	transport wire.Transport
	conns     []*conn
	byID      intmap.Map[wire.ConnID]
}

// connTable has the transports and their connections, and closes those. It knows nothing of what they carry.
type connTable struct {
	*core
	endpoints []*endpoint
	// byIndex has nil for zero, and for the numbers in free.
	byIndex []*conn
	free    []repgraph.Conn
	users   map[uint64]userCount
	// bySession has the connections that have a key.
	bySession map[uint64]*conn
	// waiting lists the connections that are logging a player in or loading a map.
	waiting []*conn
	// toClose lists those that have a closeReason and still have players.
	toClose    []*conn
	anyDropped bool
}

// AddTransport lets players connect by another transport as well. The server owns it from then on.
func (s *Server) AddTransport(transport wire.Transport) {
	if transport == nil {
		panic("cellcast: AddTransport was given nil; pass a transport")
	}
	s.conns.endpoints = append(s.conns.endpoints, &endpoint{transport: transport})
}

// find returns one of an endpoint's connections, or nil.
func (t *connTable) find(e *endpoint, id wire.ConnID) *conn { return t.byIndex[e.byID.Get(id)] }

// all yields every connection.
func (t *connTable) all(yield func(*conn) bool) {
	for _, c := range t.byIndex {
		if c != nil && !yield(c) {
			return
		}
	}
}

// playing yields the connections that are in the graph.
func (t *connTable) playing(yield func(*conn) bool) {
	for _, c := range t.byIndex {
		if c != nil && c.phase == playing && !yield(c) {
			return
		}
	}
}

// add takes a transport's new connection, or ends it and returns nil if there are too many.
func (t *connTable) add(e *endpoint, event wire.Event) *conn {
	// Those beyond MaxPlayers are told that the server is full, which takes a connection too.
	const spareConnections = 1024
	var peer wire.Peer
	if event.Peer != nil {
		peer = *event.Peer
	}
	if t.stats.Connections >= 2*t.config.MaxPlayers+spareConnections || !t.userMayConnect(peer.UserID) {
		e.transport.Disconnect(t.clock.Now, event.Conn)
		return nil
	}
	c := &conn{connHot: connHot{id: event.Conn}, endpoint: e, peer: peer}
	if last := len(t.free) - 1; last >= 0 {
		c.index, t.free = t.free[last], t.free[:last]
	} else {
		c.index = repgraph.Conn(len(t.byIndex))
		t.byIndex = append(t.byIndex, nil)
	}
	t.byIndex[c.index] = c
	e.conns = append(e.conns, c)
	e.byID.Set(c.id, c.index)
	t.stats.Connections++
	t.countUser(peer.UserID, 1, 0)
	// Calls are held to Config.MaxBacklog as they are made. What reaches the link cannot be refused.
	c.link.Init(t.clock.Elapsed, bunch.Config{IsServer: true, Interval: t.interval, MaxBacklog: math.MaxInt, State: &c.view})
	c.link.SetRate(t.config.ByteRate)
	t.await(c, t.config.Timeout)
	return c
}

// await gives a connection a time in which to take the next step of its login, or to load a map.
func (t *connTable) await(c *conn, limit time.Duration) {
	c.deadline, c.absence, c.absenceAt = t.clock.Elapsed+limit, 0, t.clock.Elapsed
	if !c.isWaiting {
		c.isWaiting = true
		t.waiting = append(t.waiting, c)
	}
}

// scheduleClose has a connection closed at the next Send, after that tick's calls. It is safe inside a query or a hook.
func (t *connTable) scheduleClose(c *conn, reason wire.Reason, message string) {
	if c.isListening() {
		c.closeReason = &wire.CloseError{Reason: reason, Message: message}
		t.toClose = append(t.toClose, c)
	}
}

// startCloses closes the links of the connections in toClose, from the given one on.
func (t *connTable) startCloses(first int) {
	for _, c := range t.toClose[first:] {
		t.startClose(c)
	}
}

func (t *connTable) startClose(c *conn) {
	c.isLinkClosed = true
	c.link.Close(t.clock.Elapsed, c.closeReason.Reason, c.closeReason.Message)
	if c.isOwedReason() {
		c.link.AwaitHangUp()
	}
}

// remove frees a connection that has no players.
func (t *connTable) remove(c *conn) {
	c.phase = dropped
	t.anyDropped = true
	t.disconnect(c)
	t.closeSession(c)
	t.byIndex[c.index] = nil
	t.free = append(t.free, c.index)
	t.stats.Connections--
	t.countUser(c.peer.UserID, -1, 0)
}

// disconnect ends the transport's connection, if c still has one.
func (t *connTable) disconnect(c *conn) {
	if c.id != noConnection {
		c.endpoint.transport.Disconnect(t.clock.Now, c.id)
		c.endpoint.byID.Delete(c.id)
		c.id = noConnection
	}
}

// forgetDropped takes the removed connections out of their endpoints' lists.
func (t *connTable) forgetDropped() {
	if !t.anyDropped {
		return
	}
	t.anyDropped = false
	for _, e := range t.endpoints {
		e.conns = slices.DeleteFunc(e.conns, func(c *conn) bool {
			if c.phase == dropped {
				c.shrink()
			}
			return c.phase == dropped
		})
	}
}

func (t *connTable) timeoutOf(c *conn) time.Duration {
	switch {
	case c.phase == playing && c.isLoading:
		return max(t.config.LoadingTimeout, t.config.ResumeTimeout)
	case c.isLoading:
		return t.config.LoadingTimeout
	case c.phase == playing:
		return t.config.ResumeTimeout
	default:
		return t.config.Timeout
	}
}

func (t *connTable) hasTimedOut(c *conn) bool {
	return c.link.Silence(t.clock.Elapsed) > t.timeoutOf(c)
}

// needsCheck reports whether a connection may have to be interrupted, closed or removed. It runs on workers.
func (t *connTable) needsCheck(c *conn) bool {
	return t.hasTimedOut(c) || t.isNewlySilent(c) || t.isCongested(c) || c.link.Finished(t.clock.Elapsed)
}
