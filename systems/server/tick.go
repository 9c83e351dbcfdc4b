package server

import (
	"errors"
	"net"
	"time"

	"github.com/cellcast/cellcast/internal/hooks"
	"github.com/cellcast/cellcast/systems/server/internal/store"
)

// Receive takes in what the clients have sent, and runs the hooks and handlers that follow from it. It never blocks.
//
// An error never comes from what a client sent. It means that a map failed to load ([wire.ErrMapLoad]), or that a
// transport has failed, and the server has dropped it with its players; the game may go on. After [Server.Close] it
// is [net.ErrClosed]. Receive panics if the world is locked.
//
// If a hook panics, the server finishes its work and runs the other hooks, and Receive then panics with the same value.
// A game that recovers can go on ticking, or close the server.
func (s *Server) Receive(now time.Time) error {
	if s.lifecycle.IsClosed() {
		return net.ErrClosed
	}
	s.enter("server.Receive", now)
	defer s.lifecycle.Unwind()
	s.stage(StageReceive)

	// A close that was scheduled since the last Send waits for the next, which delivers the calls made before it.
	scheduledEarlier := len(s.conns.toClose)
	hooks.TryAll(&s.panics, &s.beforeReceive)
	for _, c := range s.conns.toClose[scheduledEarlier:] {
		s.calls.dispatchEarly(c)
	}
	s.conns.startCloses(scheduledEarlier)
	s.players.logOutLeavers(s.calls.isWaitingFor)

	travelErr := s.travel.advance()
	if s.borders != nil {
		s.borders.receive()
	}
	transportErr := s.receiver.receive()
	s.drain.advance()
	s.logins.advance()
	s.conns.forgetDropped()
	s.players.forgetDeparted()
	hooks.TryAll(&s.panics, &s.afterReceive)
	return errors.Join(travelErr, transportErr, s.leave())
}

// Send ends the tick: it finds what changed in the world, and sends each client what it may see and lacks, with this
// tick's calls. It never blocks on a client. It panics if the world is locked, and passes on a hook's panic as
// [Server.Receive] does.
func (s *Server) Send(now time.Time) {
	if s.lifecycle.IsClosed() {
		return
	}
	s.enter("server.Send", now)
	defer s.lifecycle.Unwind()
	hooks.TryAll(&s.panics, &s.beforeSend)
	s.replicate()
	hooks.TryAll(&s.panics, &s.afterSend)
	s.logCloseError(s.leave())
}

// replicate runs the phases of a Send.
func (s *Server) replicate() {
	s.calls.collectAnswers()
	s.world.KeepPointers()
	s.replicator.beginTick()

	s.stage(StageDetect)
	changes := s.detectChanges()
	s.stage(StageGraph)
	s.updateViews(changes)
	s.queueMessages()
	s.stage(StageEncode)
	s.actors.store.Encode(s.actors.held())
	s.stage(StagePack)
	s.replicator.sendPackets()

	s.endTick()
}

// detectChanges needs only the world. It leaves the store with this tick's values, and the graph with the actors'
// rules and positions.
func (s *Server) detectChanges() store.Changes {
	if s.borders != nil {
		return s.borders.detectChanges()
	}
	s.players.actorsEnded(s.actors.readWorld())
	return s.actors.detect()
}

// updateViews needs the store and the graph up to date. It leaves each connection's view with a slot for the
// actors that the graph has given it, and knowing which need a full record.
func (s *Server) updateViews(changes store.Changes) {
	s.actors.removeFromGraph(changes.Removed)
	s.spectators.follow()
	s.players.updateViewers()
	s.calls.secureAudiences()
	s.watchers.beforeUpdate(changes)
	decisions := s.replicator.updateViews(changes)
	s.spectators.shareFields()
	s.watchers.update(decisions)
}

// queueMessages needs the views, which give each call its audience. It leaves this tick's reliable messages on their
// streams, in the order that a client must read them, and takes torn-off actors out of the views.
func (s *Server) queueMessages() {
	for _, p := range s.logins.takeNewcomers() {
		if p.state == inPlay && p.conn.isArriving {
			s.handoffs.takeOver(p)
		}
		s.replicator.introduce(p)
	}
	if s.borders != nil {
		s.borders.send(s.replicator.frame.NextEpoch)
	}
	s.watchers.writeFrames()
	s.calls.dispatch()
	s.replicator.closeTornOff()
	s.players.actorsEnded(s.actors.endTornOff())
	s.watchers.writeMaps()
	s.travel.announce()
	s.conns.startCloses(0)
}

// endTick needs the packets sent. It forgets this tick's changes, and tells the game of them.
func (s *Server) endTick() {
	s.actors.store.EndTick(s.replicator.frame.NextEpoch)
	s.tick++
	s.replicator.frame.Tick = s.tick
	s.actors.runLifeHooks()
	s.watchers.deliver()
	s.reportFaults()
}
