package udp

import (
	"bytes"
	"math/rand/v2"
	"net/netip"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cellcast/cellcast/wire"
	"github.com/cellcast/cellcast/wire/internal/netcode"
)

// NET-1
func TestDatagramsAreEncryptedAndCountOnce(t *testing.T) {
	r := newRig(t, "", Config{})
	token := r.token(r.Issuer())
	c := r.newRawClient(token)
	c.join()
	genuine := c.payload("attack at dawn")
	assert.NotContains(t, string(genuine), "dawn")

	altered, retyped := bytes.Clone(genuine), c.payload("x")
	altered[5] ^= 1
	retyped[0]++ // to a disconnect
	c.deliver(altered)
	c.deliver(retyped[:len(retyped)-1])
	r.newRawClient(token).deliver(genuine)
	assert.Empty(t, r.server.data)

	c.deliver(genuine)
	c.deliver(genuine)
	assert.Equal(t, []string{"attack at dawn"}, r.server.data)
	assert.Empty(t, r.server.errs)
	stats := r.Stats()
	assert.Equal(t, []uint64{2, 1, 1}, []uint64{stats.Forged, stats.Stray, stats.Replayed})
}

// NET-1
func TestClientIgnoresForgedAndReplayedPackets(t *testing.T) {
	r := newRig(t, "", Config{})
	client, conn := r.connect()
	c := r.connections.byID[conn]
	genuine, forged := c.channel.Seal(nil, netcode.Payload, []byte("once")), c.channel.Seal(nil, netcode.Disconnect, nil)
	forged[3] ^= 1
	for _, data := range [][]byte{genuine, genuine, forged, {0}} {
		r.out.add(c.to, data)
	}
	r.out.flush()
	r.say(r, conn, "end")
	r.until(func() bool { return len(client.data) >= 2 })
	assert.Equal(t, []string{"once", "end"}, client.data)
	assert.Empty(t, client.errs)
}

// NET-1
func TestTokenIsGoodForOneConnection(t *testing.T) {
	r := newRig(t, "", Config{})
	token := r.token(r.Issuer())
	owner, other := r.newRawClient(token), r.newRawClient(token)
	owner.challenge()
	other.deliver(other.request)
	response := owner.join()
	other.deliver(other.request)
	r.Disconnect(r.now, r.server.conns[0])

	sent := r.Stats().PacketsSent
	owner.deliver(owner.request)
	owner.deliver(response)
	other.deliver(other.request)
	assert.Len(t, r.server.conns, 1)
	assert.Equal(t, sent, r.Stats().PacketsSent)
	assert.EqualValues(t, 4, r.Stats().Replayed)
}

// NET-11
func TestTokenIsNotGoodAgainAfterARestart(t *testing.T) {
	first := newRig(t, "", Config{Key: testKey})
	door, err := NewIssuer(Config{Key: testKey, PublicAddresses: []string{first.Addr().String()}})
	require.NoError(t, err)
	tokens := [][]byte{first.token(first.Issuer()), first.token(door)}
	for _, token := range tokens {
		require.NoError(t, first.outcome(first.dial(token)))
	}
	require.NoError(t, first.Close())

	second := newRig(t, first.Addr().String(), Config{Key: testKey})
	for _, token := range tokens {
		c := second.newRawClient(token)
		c.deliver(c.request)
	}
	assert.Zero(t, second.Stats().PacketsSent)
	assert.NoError(t, second.outcome(second.dial(second.token(second.Issuer()))))
	assert.NoError(t, second.outcome(second.dial(second.token(door))))
}

// NET-11: someone on the path could replay a server's half of the handshake to a client that uses a token twice.
func TestClientGivenATokenTwiceRepeatsNoNonce(t *testing.T) {
	token := issueToken(newRig(t, "", Config{}).Listener)
	var headers []string
	for range 2 {
		c := &client{cancelFetch: func() {}}
		c.useToken(token)
		headers = append(headers, string(c.channel.Seal(nil, netcode.Payload, []byte{0})[:5]))
		require.NoError(t, c.Close())
	}
	assert.NotEqual(t, headers[0], headers[1])
}

func TestOnlyThisServersTokensAreAnswered(t *testing.T) {
	r := newRig(t, "", Config{Key: testKey, ProtocolID: 5})
	here := []string{r.Addr().String()}
	for _, config := range []Config{
		{Key: bytes.Repeat([]byte{8}, 32), ProtocolID: 5, PublicAddresses: here},
		{Key: testKey, ProtocolID: 6, PublicAddresses: here},
		{Key: testKey, ProtocolID: 5, PublicAddresses: []string{silentAddress(t).String()}},
	} {
		issuer, err := NewIssuer(config)
		require.NoError(t, err)
		c := r.newRawClient(r.token(issuer))
		c.deliver(c.request)
	}
	authority, err := netcode.NewAuthority(testKey, 5)
	require.NoError(t, err)
	grant := netcode.Grant{Terms: netcode.Terms{Addresses: []netip.AddrPort{r.Addr()}}}
	old := r.newRawClient(authority.Issue(grant, 0, uint64(time.Now().Unix())).Bytes())
	old.deliver(old.request)
	stats := r.Stats()
	assert.Equal(t, []uint64{1, 1, 1, 1, 0}, []uint64{stats.Forged, stats.Malformed, stats.Misdirected, stats.Expired, stats.PacketsSent})

	frontDoor, err := NewIssuer(Config{Key: testKey, ProtocolID: 5, PublicAddresses: here})
	require.NoError(t, err)
	assert.NoError(t, r.outcome(r.dial(r.token(frontDoor))))
}

// NET-2
func TestUnprovenAddressTakesNoPlaceAndGetsFewerBytes(t *testing.T) {
	r := newRig(t, "", Config{MaxConnections: 1})
	for range 5 {
		c := r.newRawClient(r.token(r.Issuer()))
		c.challenge()
		c.challenge()
		c.deliver(c.payload("unproven"))
	}
	r.pass(20 * time.Second)
	stats := r.Stats()
	assert.EqualValues(t, 10, stats.PacketsSent, "one answer to a request, and nothing unasked")
	assert.Less(t, stats.BytesSent, stats.BytesReceived/3)
	assert.Empty(t, r.server.conns)
	assert.Empty(t, r.server.data)
	r.connect()

	r.pass(defaultTimeout)
	assert.Zero(t, r.Stats().Handshakes)
	assert.EqualValues(t, 5, r.Stats().Abandoned)
}

// NET-2
func TestChallengeProvesOnlyTheAddressThatGotIt(t *testing.T) {
	r := newRig(t, "", Config{})
	seeing, blind := r.newRawClient(r.token(r.Issuer())), r.newRawClient(r.token(r.Issuer()))
	blind.deliver(blind.request)
	blind.deliver(blind.channel.Seal(nil, netcode.Response, seeing.challenge()))
	assert.Empty(t, r.server.conns)
}

// NET-2
func TestJunkIsCountedAndUnanswered(t *testing.T) {
	r := newRig(t, "", Config{})
	c := r.newRawClient(r.token(r.Issuer()))
	random := rand.NewChaCha8([32]byte{1})
	sizes := []int{0, 1, 17, 18, 26, 326, netcode.RequestSize, netcode.MaxPacket, netcode.MaxPacket + 1}
	for _, size := range sizes {
		for _, prefix := range []byte{0, 0x11, 0x12, 0x13, 0x14, 0x15, 0x16, 0x17, 0x85, 0x95} {
			junk := make([]byte, size)
			_, _ = random.Read(junk)
			copy(junk, []byte{prefix})
			c.deliver(junk)
		}
	}
	stats := r.Stats()
	assert.EqualValues(t, 10*len(sizes), stats.Malformed+stats.Stray)
	assert.Zero(t, stats.PacketsSent)
	assert.Zero(t, stats.Handshakes)
}

func TestHalfFinishedHandshakesGiveWayToNewOnes(t *testing.T) {
	l, s := newMemoryListener(t)
	for port := range maxHandshakes + 100 {
		s.waiting = append(s.waiting, packet{atLoopback(port), issueToken(l).AppendRequest(nil)})
	}
	_, err := l.Receive(time.Time{}, nil)
	require.NoError(t, err)
	assert.Equal(t, maxHandshakes, l.Stats().Handshakes)
	assert.EqualValues(t, 100, l.Stats().Abandoned)
	assert.Contains(t, l.handshakes.byAddress, atLoopback(maxHandshakes+99))
}

// NET-12
func TestOneSourcePushesOutNobodyElsesHandshake(t *testing.T) {
	l, s := newMemoryListener(t)
	honest := atLoopback(1)
	s.waiting = []packet{{honest, l.issuer.gate().Issue(7, nil).AppendRequest(nil)}}
	// Two tokens that take turns at one address, and then a token for each of many ports.
	pair := [2]*netcode.Token{issueToken(l), issueToken(l)}
	for i := range maxHandshakes + 100 {
		s.waiting = append(s.waiting, packet{atLoopback(2), pair[i%2].AppendRequest(nil)})
	}
	for port := range maxHandshakes + 100 {
		s.waiting = append(s.waiting, packet{atLoopback(3 + port), issueToken(l).AppendRequest(nil)})
	}
	_, err := l.Receive(time.Time{}, nil)
	require.NoError(t, err)
	assert.Equal(t, maxHandshakes, l.Stats().Handshakes)
	assert.NotNil(t, l.handshakes.byAddress[honest])
}

// NET-12
func TestOneUserCannotTakeEveryConnection(t *testing.T) {
	r := newRig(t, "", Config{MaxConnections: 8})
	join := func(user uint64) error {
		token, err := r.Issuer().Token(User{ID: user})
		require.NoError(t, err)
		return r.outcome(r.dial(token))
	}
	for range 7 {
		require.NoError(t, join(1))
	}
	require.ErrorIs(t, join(1), wire.ErrFull)
	require.NoError(t, join(2))
	r.Disconnect(r.now, r.server.conns[0])
	assert.NoError(t, join(1))
}

// NET-3
func TestReceiveReturnsWhilePacketsKeepComing(t *testing.T) {
	l, s := newMemoryListener(t)
	s.endless = true
	for port := range listenerBatch {
		s.waiting = append(s.waiting, packet{atLoopback(port), []byte("junk")})
	}
	_, err := l.Receive(time.Time{}, nil)
	require.NoError(t, err)
	assert.EqualValues(t, 16384, l.Stats().PacketsReceived)
}

func FuzzListener(f *testing.F) {
	l, _ := newMemoryListener(f)
	f.Add(issueToken(l).AppendRequest(nil), byte(netcode.Payload))
	f.Add(make([]byte, netcode.ChallengeSize), byte(netcode.Response))
	f.Add([]byte{}, byte(netcode.Disconnect))
	f.Fuzz(func(t *testing.T, data []byte, kind byte) {
		l, s := newMemoryListener(t)
		token := issueToken(l)
		channel, err := netcode.NewChannel(0, &token.ClientKey, &token.ServerKey)
		require.NoError(t, err)
		receive := func(packets ...[]byte) []wire.Event {
			for _, p := range packets {
				s.waiting = append(s.waiting, packet{atLoopback(1), bytes.Clone(p)})
			}
			events, err := l.Receive(time.Time{}, nil)
			require.NoError(t, err)
			return events
		}
		sealed := func() []byte { return channel.Seal(nil, netcode.Kind(kind&7), data) }

		require.Empty(t, receive(data, token.AppendRequest(nil), sealed()))
		require.Less(t, l.Stats().BytesSent, l.Stats().BytesReceived)
		require.Len(t, receive(channel.Seal(nil, netcode.Response, l.handshakes.byAddress[atLoopback(1)].challenge)), 1)
		require.Empty(t, receive(data))
		for _, e := range receive(sealed()) {
			require.Equal(t, string(data), string(e.Data))
		}
	})
}
