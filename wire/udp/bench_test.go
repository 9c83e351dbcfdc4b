package udp

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cellcast/cellcast/wire"
)

// exchange is a tick's traffic: a datagram from each client, and one to each.
type exchange struct {
	*rig
	up, down []wire.Datagram
	events   []wire.Event
	// The time that the listener has taken.
	receiving, sending time.Duration
}

func newExchange(t testing.TB, clients, size int) *exchange {
	x := &exchange{rig: newRig(t, "", Config{}), up: []wire.Datagram{{Conn: clientConn, Data: make([]byte, 40)}}}
	for range clients {
		_, conn := x.connect()
		x.down = append(x.down, wire.Datagram{Conn: conn, Data: make([]byte, size)})
	}
	return x
}

func (x *exchange) tick() {
	for _, client := range x.all[1:] {
		client.Send(x.now, x.up)
	}
	start := time.Now()
	x.await(x.Listener, len(x.down))
	middle := time.Now()
	x.Send(x.now, x.down)
	x.receiving, x.sending = x.receiving+middle.Sub(start), x.sending+time.Since(middle)
	for _, client := range x.all[1:] {
		x.await(client.Transport, 1)
	}
}

func (x *exchange) await(from wire.Transport, events int) {
	for deadline := time.Now().Add(testPatience); ; time.Sleep(time.Microsecond) {
		x.events, _ = from.Receive(x.now, x.events[:0])
		if events -= len(x.events); events <= 0 {
			return
		}
		if time.Now().After(deadline) {
			x.Fatal("a datagram was lost on loopback")
		}
	}
}

func TestSteadyTrafficDoesNotAllocate(t *testing.T) {
	x := newExchange(t, 10, 300)
	assert.Zero(t, testing.AllocsPerRun(30, x.tick))
}

func TestJunkDoesNotAllocate(t *testing.T) {
	l, s := newMemoryListener(t)
	replayed := joinInMemory(t, l, s, atLoopback(1))("again")
	forged := issueToken(l).AppendRequest(nil)
	forged[100] ^= 1
	junk := []packet{replayed, {atLoopback(2), forged}, {atLoopback(3), replayed.data}, {atLoopback(4), []byte("junk")}}
	var events []wire.Event
	assert.Zero(t, testing.AllocsPerRun(100, func() {
		s.waiting = junk
		events, _ = l.Receive(time.Time{}, events[:0])
	}))
}

// BenchmarkPacket reports the listener's time for each packet, at 200 connections. Clients send 40 bytes. On loopback
// a send also pays for the kernel's delivery to the client. Unless [Stats.Batched], receiving includes waiting.
func BenchmarkPacket(b *testing.B) {
	for _, size := range []int{300, wire.MaxDatagram} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			x := newExchange(b, 200, size)
			b.ReportAllocs()
			for b.Loop() {
				x.tick()
			}
			require.Zero(b, x.Stats().Unsent)
			packets := float64(b.N * len(x.down))
			b.ReportMetric(float64(x.receiving)/packets, "ns/received")
			b.ReportMetric(float64(x.sending)/packets, "ns/sent")
		})
	}
}
