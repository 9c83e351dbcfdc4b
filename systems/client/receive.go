package client

import (
	"cmp"
	"slices"

	"github.com/cellcast/cellcast/internal/codec/protocol"
	"github.com/cellcast/cellcast/internal/hooks"
	"github.com/cellcast/cellcast/wire"
	"github.com/cellcast/cellcast/wire/bunch"
)

// Calls stop at MaxBacklog. The answers to a server's control messages cannot, and close the connection at this many
// times that.
const overflowFactor = 4

// session takes the client from server to server. It reads the connections, and passes each message to the part of the
// client that it is for.
type session struct {
	*core
	conns   *connTable
	players *roster
	calls   *callRunner
	travel  *travel

	// wanted is what the game has asked for, to be done in the next Receive.
	wanted *request
	// reported is the outage that the game has been told of, or nil.
	reported *outage
	packet   bunch.Packet
	reader   wire.BitReader
	inflater protocol.Inflater

	onServerChange        hooks.List[func(ServerChange)]
	onVoice               hooks.List[func(Voice)]
	onInterrupt, onResume hooks.List[func(Interruption)]
}

// request ends the present connection, and with dial starts another.
type request struct {
	dial   bool
	target string
}

func (s *session) applyRequest() {
	wanted := s.wanted
	if wanted == nil || s.conns.hasCalled && s.conns.mayBeReleased() {
		return
	}
	s.wanted = nil
	if s.conns.current != nil {
		s.hangUp(s.conns.current, wire.ErrLeft, "")
	}
	if wanted.dial {
		s.conns.dial(wanted.target)
	}
}

func (s *session) receive(conn *conn) {
	if conn.isOver {
		return
	}
	if conn.transport == nil {
		conn.transport = s.conns.dialer.Dial(conn.target)
	}
	if !conn.started {
		s.conns.startLink(conn, s.clock.Elapsed)
		conn.started, conn.redial.dialledAt = true, s.clock.Elapsed
	}
	if conn.takeover != nil {
		s.awaitRelease(conn)
	}
	if conn.hasEnded() {
		return
	}
	if conn.lostErr == nil {
		connected, lost := s.conns.poll(conn, conn.transport)
		if connected != 0 {
			conn.id, conn.phase, conn.connectedAt = connected, greeting, s.clock.Elapsed
			s.conns.sendHello(conn)
		}
		s.receivePackets(conn, lost)
	}
	if conn.hasEnded() {
		return
	}
	if lost := s.tendOutage(conn); lost != nil {
		s.disconnected(conn, lost)
	}
	if !conn.hasEnded() {
		s.check(conn)
	}
}

// receivePackets reads the packets that have been polled, and then notes the loss of their transport, if any.
func (s *session) receivePackets(conn *conn, lost *wire.CloseError) {
	// Taking a batch in the order sent means that jitter alone never makes state stale.
	slices.SortStableFunc(s.conns.ordered, func(a, b orderedPacket) int { return cmp.Compare(a.order, b.order) })
	for _, p := range s.conns.ordered {
		s.receivePacket(conn, p)
		if conn.hasEnded() {
			return
		}
	}
	if conn.abruptClose != nil && !conn.isLeaving && (lost != nil || s.clock.Elapsed >= conn.stragglersDue) {
		s.disconnected(conn, conn.abruptClose)
	} else if lost != nil {
		conn.lose(lost)
	}
}

// check ends a connection whose server is silent or does not read, and otherwise lets the client's own work go on.
func (s *session) check(conn *conn) {
	timeout := s.config.Timeout
	if conn.phase == loggingIn || conn.phase == loading || conn.phase < playing && conn.followsTravel || s.travel.journey.Busy() {
		timeout = s.config.LoadingTimeout
	}
	if conn.phase == playing {
		timeout = max(timeout, conn.resumeTimeout)
	}
	// After this process stalls, a server in the same one must get a turn before it is judged.
	wasOverdue := conn.isOverdue
	conn.isOverdue = conn.silence(s.clock.Elapsed) > timeout
	if !wasOverdue {
		conn.overdueAt = s.clock.Elapsed
	}
	hasTimedOut := conn.isOverdue && s.clock.Elapsed-conn.overdueAt > conn.tickInterval
	switch {
	case hasTimedOut && conn.lostErr != nil:
		s.disconnected(conn, conn.lostErr)
	case conn.link.Backlog(bunch.Messages)/overflowFactor > s.config.MaxBacklog:
		s.hangUp(conn, wire.ErrOverflow, "the server does not read what it is sent")
	case hasTimedOut:
		s.hangUp(conn, wire.ErrTimeout, "")
	case conn == s.conns.current:
		s.advanceJourney(conn)
		s.players.settle()
	}
}

func (s *session) receivePacket(conn *conn, p orderedPacket) {
	if conn.attempts > 0 && isResumeAnswer(p.data) {
		return
	}
	if !conn.link.Receive(s.clock.Elapsed, p.data, &s.packet) {
		s.stats.BadPackets++
		return
	}
	if conn.isLeaving {
		conn.isOver = s.packet.Closed != nil
		return
	}
	if s.packet.Closed != nil {
		if !s.packet.IsAbrupt {
			s.disconnected(conn, s.packet.Closed)
		} else if conn.abruptClose == nil {
			conn.abruptClose, conn.stragglersDue = s.packet.Closed, s.clock.Elapsed+bunch.StragglerWait
		}
		return
	}
	state := s.packet.State
	conn.complete.begin(p.order, &s.packet, conn.tickInterval)
	if len(state) > 0 && (conn.phase != playing || !s.mirror.ApplyState(s.packet.Tick, state)) {
		s.refuse(conn, "malformed state")
		return
	}
	conn.complete.end(s.mirror.Flags)
	s.readMessages(conn)
	if conn.link.Buffered() > 0 {
		// The unfinished message may be a record.
		conn.complete.noteRecord()
	}
	for _, message := range s.packet.Unreliable {
		if !conn.isOver && conn.phase == playing && !s.handleUnreliable(conn, message) {
			s.stats.BadPackets++
		}
	}
}

func (s *session) readMessages(conn *conn) {
	for _, stream := range [...]bunch.Stream{bunch.Bulk, bunch.Messages} {
		for !conn.isOver && conn.takeover == nil && (stream == bunch.Messages || conn != s.conns.next) {
			message, err := conn.link.NextMessage(stream)
			if err != nil || message != nil && !s.handle(conn, message) {
				s.refuse(conn, "malformed message")
			}
			if message == nil {
				break
			}
		}
	}
}

// handle reports whether a reliable message was well formed and in its place.
func (s *session) handle(conn *conn, message []byte) bool {
	r := &s.reader
	switch kind := protocol.ReadKind(r, message); {
	case kind == protocol.Challenge && conn.phase == greeting:
		return s.handleChallenge(conn, r)
	case kind == protocol.ResumeTimeout && conn.phase == loggingIn:
		return conn.handleResumeTimeout(r)
	case kind == protocol.Inherited && conn.phase == loggingIn && conn == s.conns.next:
		return conn.inherited.readPairs(r)
	case kind == protocol.Crossing && conn.phase == loggingIn && conn == s.conns.next:
		conn.inherited.isCrossing = true
	case kind == protocol.Takeover && conn.phase == loggingIn && conn == s.conns.next:
		return s.handleTakeover(conn, message)
	case kind == protocol.Welcome && conn.phase == loggingIn && conn == s.conns.current:
		return s.handleWelcome(conn, r)
	case kind == protocol.Travel && conn.phase >= loading:
		return s.handleTravel(conn, r)
	case conn.phase != playing || s.conns.released != nil:
		return false
	case kind == protocol.Welcome:
		return s.handleSeek(conn, r)
	case kind == protocol.Call:
		return s.handleCall(conn, r, false)
	case kind == protocol.Handoff:
		return s.handleHandoff(r)
	case kind == protocol.Released:
		return s.handleReleased(conn, r)
	case kind == protocol.Record || kind == protocol.Deflated:
		conn.complete.noteRecord()
		record := readRecord(conn, r)
		if kind == protocol.Deflated {
			record.data = s.inflater.Inflate(r, record.data)
		}
		if !protocol.Whole(r) || !s.apply(record) {
			return false
		}
		s.players.admit()
		return true
	case kind == protocol.Close:
		slot, tick, ending := readSlot(r), readTick(conn, r), protocol.Ending(r.ReadBits(protocol.EndingBits))
		if protocol.Whole(r) {
			s.mirror.ApplyClose(slot, tick, ending)
		}
	case kind == protocol.Settled:
		if protocol.Whole(r) {
			s.mirror.Settle()
		}
	case kind == protocol.Unplace:
		tick, key := readTick(conn, r), r.ReadBits(64)
		if protocol.Whole(r) && !s.travel.journey.Busy() {
			s.mirror.RemovePlaced(key, tick)
		}
	default:
		return s.players.handleMessage(kind, r)
	}
	return protocol.Whole(r)
}

func (s *session) handleUnreliable(conn *conn, message []byte) bool {
	switch r := &s.reader; protocol.ReadKind(r, message) {
	case protocol.Call:
		return s.handleCall(conn, r, true)
	case protocol.Voice:
		return s.handleVoice(r)
	default:
		return false
	}
}

// record is an actor's state as a message carries it.
type record struct {
	slot int
	tick wire.Tick
	full bool
	data []byte
}

func readRecord(conn *conn, r *wire.BitReader) record {
	return record{readSlot(r), readTick(conn, r), r.ReadBool(), r.ReadBytes(bunch.MaxMessage)}
}

func readSlot(r *wire.BitReader) int { return int(r.ReadUint(protocol.MaxSlots - 1)) }

func readTick(conn *conn, r *wire.BitReader) wire.Tick {
	return protocol.ReadTick(r, conn.link.NewestTick())
}

func (s *session) apply(r record) bool { return s.mirror.ApplyRecord(r.slot, r.tick, r.full, r.data) }
