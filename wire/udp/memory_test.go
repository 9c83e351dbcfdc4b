package udp

import (
	"net/netip"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/cellcast/cellcast/wire/internal/netcode"
)

// memorySocket lets a test be any number of addresses.
type memorySocket struct {
	waiting []packet
	endless bool
}

func (s *memorySocket) read() ([]packet, bool, error) {
	packets := s.waiting
	if !s.endless {
		s.waiting = nil
	}
	return packets, s.endless, nil
}

func (*memorySocket) newWriter() writer {
	return func(batch []packet) (packets, bytes int) {
		for _, p := range batch {
			bytes += len(p.data)
		}
		return len(batch), bytes
	}
}

func (*memorySocket) mute([]netip.AddrPort) {}
func (*memorySocket) unread() uint64        { return 0 }
func (*memorySocket) batched() bool         { return false }
func (*memorySocket) close() error          { return nil }

func atLoopback(port int) netip.AddrPort {
	return netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), uint16(port))
}

func newMemoryListener(t testing.TB) (*Listener, *memorySocket) {
	config, err := Config{Key: testKey}.withDefaults()
	require.NoError(t, err)
	l, err := newListener(config, atLoopback(4000))
	require.NoError(t, err)
	l.floods.systemTime = func() time.Time { return time.Time{} } // a busy machine must not look like a stall
	s := new(memorySocket)
	l.attach(s)
	return l, s
}

func issueToken(l *Listener) *netcode.Token {
	return l.issuer.gate().Issue(0, nil)
}

// joinInMemory connects an address, and returns a function that makes its datagrams.
func joinInMemory(t testing.TB, l *Listener, s *memorySocket, from netip.AddrPort) func(text string) packet {
	token := issueToken(l)
	channel, err := netcode.NewChannel(0, &token.ClientKey, &token.ServerKey)
	require.NoError(t, err)
	deliver := func(data []byte) {
		s.waiting = []packet{{from, data}}
		_, err := l.Receive(time.Time{}, nil)
		require.NoError(t, err)
	}
	deliver(token.AppendRequest(nil))
	deliver(channel.Seal(nil, netcode.Response, l.handshakes.byAddress[from].challenge))
	return func(text string) packet { return packet{from, channel.Seal(nil, netcode.Payload, []byte(text))} }
}
