package server

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/cellcast/cellcast/internal/codec/protocol"
	"github.com/cellcast/cellcast/internal/hooks"
	"github.com/cellcast/cellcast/wire"
	"github.com/cellcast/cellcast/wire/bunch"
)

const (
	// maxPacketsPerTick is the most packets taken from one connection for each tick's time since the last Receive, so
	// that those which a stall of the server has bunched up are not taken for a flood.
	maxPacketsPerTick = 128
	maxTicksMadeUp    = 16
)

// receiver reads the transports, and passes each message to the part of the server that it is for.
type receiver struct {
	*core
	conns      *connTable
	players    *roster
	replicator *replicator
	handlers   *callRunner
	logins     *admission
	handoffs   *handoffs

	// receives numbers the calls of receive, and lastReceive is when the last began.
	receives    uint32
	lastReceive time.Duration
	// ticksMadeUp is how many ticks' worth of packets and unreliable messages the present one takes from a connection.
	ticksMadeUp int32
	// unread lists the connections with reliable messages, or a hang-up, left to act on.
	unread  []*conn
	logouts quota

	onInterrupt, onResume hooks.List[func(*Player)]

	events []wire.Event
	packet bunch.Packet
	reader wire.BitReader
}

// taken counts what has been taken from a connection in one Receive.
type taken struct {
	receive                       uint32
	packets, reliable, unreliable int32
}

// receive returns the failures of transports, which it has dropped.
func (r *receiver) receive() (err error) {
	r.receives++
	ticksPassed := (r.clock.Passed - r.lastReceive) / r.interval
	r.ticksMadeUp = int32(min(max(ticksPassed, 1), maxTicksMadeUp))
	r.lastReceive = r.clock.Passed

	unread := r.unread
	r.unread = nil
	for _, c := range unread {
		c.hasUnread = false
		r.readMessages(c)
	}
	// A hook may add a transport.
	for i := 0; i < len(r.conns.endpoints); i++ {
		if failure := r.poll(r.conns.endpoints[i]); failure != nil {
			err = errors.Join(err, failure)
			r.conns.endpoints = slices.Delete(r.conns.endpoints, i, i+1)
			i--
		}
	}
	for _, c := range r.replicator.takeToCheck() {
		r.check(c)
	}
	return err
}

// poll handles a transport's events. If the transport has failed, it closes it and returns why.
func (r *receiver) poll(e *endpoint) (err error) {
	r.events, err = e.transport.Receive(r.clock.Now, r.events[:0])
	for i := range r.events {
		r.conns.prefetchSenders(e, r.events[i:])
		event := &r.events[i]
		switch c := r.conns.find(e, event.Conn); {
		case c == nil && event.Kind == wire.Connected:
			r.accept(e, *event)
		case c != nil && event.Kind == wire.Received:
			r.receivePacket(c, event.Data)
		case c != nil && event.Kind == wire.Disconnected:
			r.lost(c, protocol.AsCloseError(event.Err))
		}
	}
	if err == nil {
		return nil
	}
	for _, c := range e.conns {
		if c.phase != dropped {
			r.players.drop(c, protocol.AsCloseError(err))
		}
	}
	return fmt.Errorf("server: a transport failed: %w", errors.Join(err, e.transport.Close()))
}

func (r *receiver) accept(e *endpoint, event wire.Event) {
	if c := r.conns.add(e, event); c != nil {
		c.view.Init(&r.replicator.frame, &c.link, pacer{r.replicator, c})
	}
}

// hungUp drops a connection that its client has left, after the reliable messages that it was told had arrived.
func (r *receiver) hungUp(c *conn, err *wire.CloseError) {
	c.hangUpReason = cmp.Or(c.hangUpReason, err)
	switch {
	case c.hasUnread:
	case r.clock.Elapsed >= c.stragglersDue && r.mayLogOut(c):
		r.players.drop(c, c.hangUpReason)
	default:
		r.readLater(c)
	}
}

// mayLogOut spreads over ticks the logouts of a crowd that leaves, or is cut off, at once.
func (r *receiver) mayLogOut(c *conn) bool {
	perTick := max(logoutPerTick, logoutPerConn*len(r.conns.byIndex))
	return c.phase != playing || r.logouts.allows(r.core, c, logoutWork+c.view.Len(), perTick)
}

// check interrupts or closes a connection that is silent or does not read, and drops one whose close has run its course.
func (r *receiver) check(c *conn) {
	switch {
	case c.phase == dropped:
	case c.link.Finished(r.clock.Elapsed):
		r.players.drop(c, c.closeReason)
	case c.isLinkClosed && c.isOwedReason():
		// Its wait runs from the close, however long it had been silent by then.
	case r.conns.hasTimedOut(c) && c.lostErr != nil:
		r.hungUp(c, c.lostErr)
	case r.conns.hasTimedOut(c):
		if r.mayLogOut(c) {
			r.conns.scheduleClose(c, wire.ErrTimeout, "")
		}
	case r.conns.isNewlySilent(c):
		r.interrupt(c)
	case r.conns.isCongested(c) && r.conns.hasStoppedReading(c):
		r.conns.scheduleClose(c, wire.ErrOverflow, "the client does not read what it is sent")
	}
}

// takenFrom returns a connection's counts, which start afresh in each Receive.
func (r *receiver) takenFrom(c *conn) *taken {
	if c.taken.receive != r.receives {
		c.taken = taken{receive: r.receives}
	}
	return &c.taken
}

func (r *receiver) receivePacket(c *conn, datagram []byte) {
	counts := r.takenFrom(c)
	counts.packets++
	if counts.packets > maxPacketsPerTick*r.ticksMadeUp {
		r.stats.ThrottledPackets++
		return
	}
	if request := protocol.AsResumeRequest(datagram); request != nil {
		r.handleResume(c, request)
		return
	}
	if !c.link.Receive(r.clock.Elapsed, datagram, &r.packet) {
		r.stats.BadPackets++
		return
	}
	r.stats.PacketsReceived++
	r.stats.BytesReceived += uint64(len(datagram))
	if r.packet.Closed != nil {
		if r.packet.IsAbrupt && c.hangUpReason == nil {
			c.stragglersDue = r.clock.Elapsed + bunch.StragglerWait
		}
		r.hungUp(c, r.packet.Closed)
		return
	}
	if c.isInterrupted && c.link.Silence(r.clock.Elapsed) < interruptAfter {
		r.endInterruption(c)
	}
	if r.packet.Reliable {
		r.readMessages(c)
	}
	if c.phase < playing {
		r.logins.checkBuffered(c)
	}
	for _, message := range r.packet.Unreliable {
		if c.isListening() {
			r.receiveUnreliable(c, message)
		}
	}
}

func (r *receiver) receiveUnreliable(c *conn, message []byte) {
	c.taken.unreliable++
	if int((c.taken.unreliable-1)/r.ticksMadeUp) >= r.config.MaxCallsPerTick || c.intake.unreliable.isOverdrawn(r.clock.Passed) {
		r.stats.ThrottledCalls++
		return
	}
	c.intake.unreliable.spend(r.clock.Passed, len(message), r.config.CallByteRate)
	wellFormed := false
	switch kind := protocol.ReadKind(&r.reader, message); {
	case c.phase == playing && kind == protocol.Call:
		wellFormed = r.handlers.handleCall(c, &r.reader, true) != malformed
	case c.phase == playing && kind == protocol.Voice:
		wellFormed = r.handlers.handleVoice(c, &r.reader)
	}
	if !wellFormed {
		r.stats.BadPackets++
	}
}

func (r *receiver) readMessages(c *conn) {
	counts := r.takenFrom(c)
	for c.isListening() {
		message, err := c.link.NextMessage(bunch.Messages)
		if message == nil && err == nil {
			break
		}
		outcome := early
		if err != nil {
			outcome = malformed
		} else if int(counts.reliable) < r.config.MaxCallsPerTick && !c.intake.reliable.isOverdrawn(r.clock.Passed) {
			outcome = r.handle(c, message)
		}
		switch outcome {
		case early:
			c.link.UnreadMessage(bunch.Messages)
			r.readLater(c)
			return
		case malformed:
			r.stats.BadPackets++
			r.conns.scheduleClose(c, wire.ErrProtocol, "malformed or out-of-phase message")
		}
		counts.reliable++
		c.intake.reliable.spend(r.clock.Passed, len(message), r.config.CallByteRate)
	}
	if c.hangUpReason != nil && c.phase != dropped {
		r.hungUp(c, c.hangUpReason)
	}
}

func (r *receiver) readLater(c *conn) {
	if !c.hasUnread {
		c.hasUnread = true
		r.unread = append(r.unread, c)
	}
}

// handle acts on a reliable message.
func (r *receiver) handle(c *conn, message []byte) verdict {
	kind := protocol.ReadKind(&r.reader, message)
	if kind == protocol.Call && c.phase == playing {
		return r.handlers.handleCall(c, &r.reader, false)
	}
	if kind == protocol.TakenOver && c.phase == playing {
		return r.handoffs.handleTakenOver(c, &r.reader)
	}
	if kind == protocol.Hello && !r.logins.hellos.allows(r.core, c, 1, loginsPerTick) {
		return early
	}
	if r.handleControl(c, kind, &r.reader) {
		return accepted
	}
	return malformed
}

// handleControl reports whether a control message was well formed and in its place.
func (r *receiver) handleControl(c *conn, kind protocol.Kind, message *wire.BitReader) bool {
	switch {
	case kind == protocol.Hello && c.phase == awaitingHello:
		return r.logins.handleHello(c, message)
	case kind == protocol.Login && (c.phase == awaitingLogin || c.phase == playing):
		return r.logins.handleLogin(c, message)
	case kind == protocol.NetSpeed && c.phase >= awaitingLogin:
		return r.logins.handleNetSpeed(c, message)
	case kind == protocol.Loaded && c.phase >= loading:
		return r.logins.handleLoaded(c, message)
	case c.phase != playing:
		return false
	case kind == protocol.Leave:
		return r.players.handleLeave(c, message)
	case kind == protocol.HandoffFailed:
		return r.handoffs.handleFailed(c, message)
	case kind == protocol.PossessionAck:
		return c.handlePossessionAck(message)
	default:
		return false
	}
}
