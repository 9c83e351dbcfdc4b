package wire

import "time"

// MaxDatagram is the most bytes that one datagram carries.
const MaxDatagram = 1200

// ConnID names a connection of one [Transport]. It is never zero and never reused.
type ConnID uint64

// Transport carries unreliable datagrams over authenticated, encrypted connections. A server's transport has a
// connection per client; one made by a [Dialer] has a single connection.
//
// No method blocks or waits for a peer. One goroutine calls them, except as [Transport.Send] allows.
// The interface will never gain a method.
type Transport interface {
	// Receive appends what happened since the last call to events, oldest first, and returns the result.
	// The events' bytes are valid until the next call. An error means that the transport is unusable.
	Receive(now time.Time, events []Event) ([]Event, error)

	// Send sends the datagrams at once and keeps none of their bytes. It drops what it cannot send, and what is
	// addressed to a closed connection. Several goroutines may call it at the same time if no connection is in
	// two of their batches and no other method is running.
	Send(now time.Time, batch []Datagram)

	// Disconnect ends a connection, after the datagrams already sent, and tries to tell the peer.
	// No later call to Receive reports an event for it.
	Disconnect(now time.Time, conn ConnID)

	// Close ends every connection and frees the transport.
	Close() error
}

// Pacer is a server's [Transport] that can also send later. The server uses it on a congested connection, to send half
// of a tick's packets between two ticks. Without it they leave at once, which a very short queue cannot hold.
type Pacer interface {
	// SendAfter is [Transport.Send], but the datagrams leave after a delay, which is less than a tick.
	SendAfter(now time.Time, delay time.Duration, batch []Datagram)
}

// Lingerer is a client's [Transport] whose datagrams leave on another goroutine. A client that is being closed uses it,
// since its process may exit straight after.
type Lingerer interface {
	// Linger follows [Transport.Close], and waits a short time for the last datagrams to leave.
	Linger()
}

// Dialer makes a client's connections. The interface will never gain a method.
type Dialer interface {
	// Dial starts a new connection and returns at once. The transport then reports [Connected], or
	// [Disconnected] with the reason that it failed. An empty target is the dialer's own server; any other
	// names a server in the dialer's terms.
	Dial(target string) Transport
}

// Datagram is one message to send.
type Datagram struct {
	Conn ConnID
	// Data holds 1 to [MaxDatagram] bytes.
	Data []byte
}

// EventKind says what an [Event] reports.
type EventKind uint8

// A connection reports Connected, any number of Received, and then Disconnected.
// A dial that fails reports Disconnected alone.
const (
	Connected EventKind = iota + 1
	Received
	Disconnected
)

// Event is something that happened on a connection.
type Event struct {
	Kind EventKind
	Conn ConnID
	// Data is the datagram, for [Received].
	Data []byte
	// Peer is who connected, for [Connected]. It may be nil, and the receiver may keep it.
	Peer *Peer
	// Err is the reason, for [Disconnected]. It matches one [Reason] under errors.Is.
	Err error
}

// Peer is what a transport knows about the other end of a connection.
type Peer struct {
	// Address is the peer's network address, for display.
	Address string
	// UserID is the id that the peer's token vouches for, or zero without a token.
	UserID uint64
	// UserData is what the token's issuer attached for the server. The peer can neither read nor change it.
	UserData []byte
}
