//go:build !js

package web

import (
	"context"
	"sync/atomic"

	"github.com/quic-go/quic-go"
	"github.com/quic-go/quic-go/http3/qlog"
	"github.com/quic-go/quic-go/qlogwriter"
)

// sessionQueue is how many datagrams quic-go holds for a session. It silently drops any more.
const sessionQueue = 32

// datagramGate keeps that queue from overflowing. quic-go fills it from the connection's queue of 128 in a loop that never
// yields, and so would drop half of a tick's burst before the session's reader got a turn. The queue has no option, but the
// loop reports each datagram to the connection's trace before it queues it. The gate is that trace, and waits there for room.
type datagramGate struct {
	// queued has an element for each datagram that is in the session's queue.
	queued, closed chan struct{}
	hasProducer    atomic.Bool
}

// newDatagramGate is a [quic.Config.Tracer].
func newDatagramGate(context.Context, bool, quic.ConnectionID) qlogwriter.Trace {
	return &datagramGate{queued: make(chan struct{}, sessionQueue), closed: make(chan struct{})}
}

// gateOf returns a connection's gate.
func gateOf(conn *quic.Conn) *datagramGate { return conn.QlogTrace().(*datagramGate) }

// openGateOnClose ends the gate's waits when its connection ends. Call it before the connection is given to HTTP/3.
func openGateOnClose(conn *quic.Conn) {
	context.AfterFunc(conn.Context(), func() { close(gateOf(conn).closed) })
}

// AddProducer gives no recorder to the first producer, which is QUIC itself and would build events for every packet.
func (g *datagramGate) AddProducer() qlogwriter.Recorder {
	if g.hasProducer.CompareAndSwap(false, true) {
		return nil
	}
	return g
}

// RecordEvent waits until the session's queue has room for a datagram.
func (g *datagramGate) RecordEvent(event qlogwriter.Event) {
	if _, isDatagram := event.(qlog.DatagramParsed); isDatagram {
		select {
		case g.queued <- struct{}{}:
		case <-g.closed:
		}
	}
}

// Close implements [qlogwriter.Recorder].
func (g *datagramGate) Close() error { return nil }

// noteRead says that a datagram has left the session's queue.
func (g *datagramGate) noteRead() {
	select {
	case <-g.queued:
	default:
	}
}
