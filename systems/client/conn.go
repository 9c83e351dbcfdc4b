package client

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/cellcast/cellcast/internal/codec/protocol"
	"github.com/cellcast/cellcast/wire"
	"github.com/cellcast/cellcast/wire/bunch"
)

type phase uint8

const (
	dialling phase = iota
	greeting
	loggingIn
	loading
	playing
)

// conn is one connection to one server.
type conn struct {
	transport wire.Transport
	target    string
	id        wire.ConnID
	link      bunch.Link
	phase     phase
	// started is whether the link has been given its first time.
	started      bool
	connectedAt  time.Duration
	tickInterval time.Duration
	// adaptation is to its server's version of the schema, from the challenge on.
	adaptation *adaptation
	// mapNumber counts the times that the server has left a map.
	mapNumber uint64
	// ticket is what it logs in with if it is a handoff's, and handoff that handoff's number.
	ticket  []byte
	handoff uint64
	// failureEnd is the position in its stream just after the last HandoffFailed.
	failureEnd uint64
	// inherited grows until the client switches to a handoff's second server.
	inherited inheritance
	// takeover is that message of a handoff's second server, while the first has yet to let go.
	takeover []byte
	// closedWith is why that server has closed it meanwhile, which takes effect once its messages have been read.
	closedWith *wire.CloseError
	// abruptClose takes effect at stragglersDue, or when the transport ends, since it may have overtaken the last calls.
	abruptClose   *wire.CloseError
	stragglersDue time.Duration
	untimed       untimed
	complete      completeTicks
	redial        redial
	resumable

	// followsTravel is whether the server may be too busy loading to answer.
	followsTravel bool
	// isOverdue is whether the last Receive found the server silent for too long.
	isOverdue, isOver bool
	overdueAt         time.Duration
	// isLeaving is whether it is in connTable.leaving.
	isLeaving bool
}

// connTable has the client's connections, and moves their packets. It knows nothing of the world or the players.
type connTable struct {
	*core
	dialer wire.Dialer
	// current is nil while the client is disconnected, and err then says why.
	current *conn
	err     error
	// next is the connection to the server that the client is being handed to, or nil.
	next *conn
	// released is set from the first server's letting go until the next takes over.
	released *release
	// hasCalled is whether a reliable call has been made in this session. Even an acknowledged one may be unread.
	hasCalled bool
	// handoffErr is why the last handoff failed, or nil.
	handoffErr *wire.CloseError
	timer      callTimer
	// leaving holds the connections that are still closing.
	leaving []*conn

	events  []wire.Event
	ordered []orderedPacket
	outbox  bunch.Outbox
}

type orderedPacket struct {
	order uint64
	data  []byte
}

func (t *connTable) dial(target string) {
	t.current = &conn{transport: t.dialer.Dial(target), target: target}
	t.err, t.hasCalled = nil, false
}

// startLink gives a connection a new link, whose silence counts from the given time.
func (t *connTable) startLink(conn *conn, since time.Duration) {
	// The server's interval comes with its welcome. Calls are held to Config.MaxBacklog as they are made.
	conn.link.Init(since, bunch.Config{MaxBacklog: math.MaxInt})
	conn.link.RefuseState(conn == t.next)
}

// silence returns how long the server has given no sign of life. Connecting counts as one.
func (conn *conn) silence(now time.Duration) time.Duration {
	return min(conn.link.Silence(now), now-conn.connectedAt)
}

// hasEnded reports whether nothing more is read from the connection's transport.
func (conn *conn) hasEnded() bool { return conn.isOver || conn.closedWith != nil }

// send sends a message reliably, unless the link is closed.
func (conn *conn) send(message *wire.BitWriter) {
	if len(conn.untimed.messages) > 0 {
		conn.untimed.add(message.Bytes(), noTiming)
	} else {
		_ = conn.link.SendReliable(bunch.Messages, message.Bytes())
	}
}

func (conn *conn) closeTransport() {
	conn.abandonAttempt()
	if conn.lostErr == nil {
		// Nothing more will be sent or received, so a failure to close changes nothing.
		_ = conn.transport.Close()
	}
}

// poll fills ordered with what a transport has for a connection's link. It returns the transport's id for it if that has
// just connected, and why that ended, if it has.
func (t *connTable) poll(conn *conn, transport wire.Transport) (connected wire.ConnID, lost *wire.CloseError) {
	var err error
	t.events, err = transport.Receive(t.clock.Now, t.events[:0])
	t.ordered = t.ordered[:0]
	for _, event := range t.events {
		switch event.Kind {
		case wire.Connected:
			connected = event.Conn
		case wire.Received:
			t.ordered = append(t.ordered, orderedPacket{conn.link.Order(event.Data), event.Data})
		case wire.Disconnected:
			err = cmp.Or(event.Err, error(wire.ErrTransport))
		}
	}
	if err == nil {
		return connected, nil
	}
	return connected, protocol.AsCloseError(err)
}

func (t *connTable) send(conn *conn) {
	if conn == nil || conn.hasEnded() || conn.phase == dialling {
		return
	}
	t.sendUntimed(conn)
	conn.link.Send(t.clock.Elapsed, 0, conn.id, &t.outbox)
	t.flush(conn)
}

func (t *connTable) flush(conn *conn) {
	if conn.lostErr == nil {
		t.outbox.Flush(t.clock.Now, conn.transport)
	} else {
		// The link runs on with no transport, so that calls are timed, and unreliable ones dropped, as in any outage.
		t.outbox = bunch.Outbox{}
	}
}

// abortLeaving gives the closing connections' reasons now, since the client will not send again.
func (t *connTable) abortLeaving() {
	for _, conn := range t.leaving {
		conn.link.Abort(wire.ErrLeft, conn.id, &t.outbox)
		t.flush(conn)
		conn.closeTransport()
		if lingerer, lingers := conn.transport.(wire.Lingerer); lingers {
			lingerer.Linger()
		}
	}
	t.leaving = nil
}

func (t *connTable) startClose(conn *conn, reason wire.Reason, message string) {
	switch {
	case conn.hasEnded():
	case conn.phase == dialling:
		conn.closeTransport()
	default:
		t.sendUntimed(conn)
		conn.link.Close(t.clock.Elapsed, reason, message)
		// The copy lingers, so that whoever still holds the connection finds it over.
		leaving := *conn
		leaving.isLeaving = true
		if reason != wire.ErrLeft {
			// Only a client that leaves on purpose resumes in order to say so.
			leaving.key = nil
		}
		t.leaving = append(t.leaving, &leaving)
	}
	conn.isOver = true
}

// sendCall sends a reliable call, or holds one that is made between the two servers of a handoff.
func (t *connTable) sendCall(message *wire.BitWriter, call int) {
	t.hasCalled = true
	switch {
	case t.released != nil:
		t.released.hold(slices.Clone(message.Bytes()))
	case t.binding().Sent.Calls()[call].Rate != 0:
		t.current.untimed.add(message.Bytes(), call)
	default:
		t.current.send(message)
	}
}

// sendUnreliable drops a message that is made between the two servers of a handoff.
func (t *connTable) sendUnreliable(message []byte) {
	if t.released == nil {
		_ = t.current.link.SendUnreliable(message)
	}
}

// backlog returns the bytes of reliable messages that no server is known to have.
func (t *connTable) backlog() int {
	if t.released != nil {
		return t.released.bytes
	}
	return t.current.link.Backlog(bunch.Messages) + len(t.current.untimed.bytes)
}

// sendNumbers sends a control message that is only numbers.
func (t *connTable) sendNumbers(conn *conn, kind protocol.Kind, numbers ...uint64) {
	w := kind.Start(&t.writer)
	for _, number := range numbers {
		w.WriteUint(number)
	}
	conn.send(w)
}
