package udp

import (
	"net"
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cellcast/cellcast/wire/internal/admit"
)

// NET-3
func TestBurstLimitIsPerClientAndSparedByJunk(t *testing.T) {
	l, s := newMemoryListener(t)
	loud, quiet := joinInMemory(t, l, s, atLoopback(1)), joinInMemory(t, l, s, atLoopback(2))
	for range 200 {
		s.waiting = append(s.waiting, loud("loud"))
	}
	forged := quiet("forged")
	forged.data[4] ^= 1
	s.waiting = append(s.waiting, slices.Repeat([]packet{forged}, 2000)...)
	s.waiting = append(s.waiting, quiet("quiet"))

	events, err := l.Receive(time.Time{}, nil)
	require.NoError(t, err)
	require.Len(t, events, 129)
	assert.Equal(t, "quiet", string(events[128].Data))
	assert.EqualValues(t, 72, l.Stats().Throttled)
	assert.Empty(t, l.floods.muted)
}

// NET-3
func TestEachKindOfFloodIsMuted(t *testing.T) {
	l, s := newMemoryListener(t)
	loud := joinInMemory(t, l, s, atLoopback(1))
	joinInMemory(t, l, s, atLoopback(2))
	for range 1024 {
		s.waiting = append(s.waiting, loud("loud"))
	}
	s.waiting = append(s.waiting, slices.Repeat([]packet{{address: atLoopback(2)}}, 4096)...)
	for port := 3; port < 30; port++ {
		s.waiting = append(s.waiting, slices.Repeat([]packet{{address: atLoopback(port)}}, 1024)...)
	}
	_, err := l.Receive(time.Time{}, nil)
	require.NoError(t, err)
	assert.Equal(t, []netip.AddrPort{atLoopback(1), atLoopback(2), atLoopback(3)}, l.floods.muted[:3])
	assert.EqualValues(t, maxMuted, l.Stats().Floods)
}

// NET-3
func TestMutedAddressTakesNoRoomInTheBuffer(t *testing.T) {
	for _, address := range []string{"127.0.0.1:0", "[::1]:0"} {
		t.Run(address, func(t *testing.T) {
			if address[0] == '[' {
				needIPv6(t)
			}
			r := newRig(t, address, Config{MaxBurst: 1, SocketBuffer: 1 << 16})
			quiet, _ := r.connect()
			loud := r.newRawClient(r.token(r.Issuer()))
			loud.join()
			r.until(func() bool {
				if r.Stats().Floods > 0 {
					return true
				}
				for range 2 * admit.FloodFactor {
					loud.write(loud.payload("loud"))
				}
				return false
			})

			for i := range uint64(1000) {
				loud.write(loud.payload("loud"))
				if pumpOf(r.socket) != nil && i%50 == 49 {
					r.until(func() bool { return r.socket.unread() > i }) // let the reading goroutine catch up
				}
			}
			r.say(quiet, quiet.conns[0], "quiet")
			r.until(func() bool { return slices.Contains(r.server.data, "quiet") })

			r.now = r.now.Add(admit.FloodPause)
			r.step()
			assert.GreaterOrEqual(t, r.Stats().Unread, uint64(1000))
			loud.write(loud.payload("sorry"))
			r.until(func() bool { return slices.Contains(r.server.data, "sorry") })
		})
	}
}

func TestBufferHoldsATicksInputFrom2000Clients(t *testing.T) {
	t.Run("default", func(t *testing.T) { testBufferHolds4000(t, 0) })
	t.Run("more than an ordinary user is granted", func(t *testing.T) { testBufferHolds4000(t, 1<<29) })
}

func testBufferHolds4000(t *testing.T, buffer int) {
	r := newRig(t, "", Config{MaxBurst: 4000, SocketBuffer: buffer})
	t.Log("batched:", r.Stats().Batched)
	c := r.newRawClient(r.token(r.Issuer()))
	c.join()
	for i := range 4000 {
		c.write(c.payload(string(make([]byte, 100+i%2*1100)))) // a small and a full datagram from each
		if p := pumpOf(r.socket); p != nil && i%50 == 49 {
			waitForPump(t, p, i+1) // real clients are spread over the tick
		}
	}
	r.step()
	assert.Equal(t, 4000, len(r.server.data))
}

func waitForPump(t *testing.T, p *pump, packets int) {
	require.Eventually(t, func() bool {
		p.mu.Lock()
		defer p.mu.Unlock()
		return len(p.filling.packets)+int(p.dropped) >= packets
	}, testPatience, 100*time.Microsecond)
}

func TestPumpQueueIsBounded(t *testing.T) {
	conn, err := net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	require.NoError(t, err)
	p := startPump(conn, 10*(packetOverhead+1))
	for i := range 15 {
		_, err := conn.WriteTo([]byte{byte(i)}, conn.LocalAddr())
		require.NoError(t, err)
	}
	waitForPump(t, p, 15)
	packets, _, err := p.read()
	require.NoError(t, err)
	require.Len(t, packets, 10)
	assert.Equal(t, []byte{9}, packets[9].data)
	assert.EqualValues(t, 5, p.unread())
	assert.NoError(t, p.close())
}
