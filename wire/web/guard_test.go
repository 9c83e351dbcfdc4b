//go:build !js

package web_test

import (
	"bytes"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/quic-go/webtransport-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cellcast/cellcast/wire"
	"github.com/cellcast/cellcast/wire/internal/netcode"
	"github.com/cellcast/cellcast/wire/udp"
	"github.com/cellcast/cellcast/wire/web"
)

func TestTokenIsGoodForOneConnectionAmongAllTransports(t *testing.T) {
	eachProtocol(t, func(t *testing.T, protocol web.Protocol) {
		sockets, err := udp.Listen("", udp.Config{})
		require.NoError(t, err)
		overUDP, s := newEnd(t, sockets), newSite(t, web.Config{Issuer: sockets.Issuer()})

		token := newToken(t, sockets.Issuer())
		s.dialWith(protocol, token).next(wire.Connected)
		assert.EqualValues(t, 9, s.next(wire.Connected).Peer.UserID)
		assert.ErrorIs(t, s.dialWith(protocol, token).next(wire.Disconnected).Err, wire.ErrRefused)
		client := newEnd(t, (&udp.Dialer{Token: given(token)}).Dial(""))
		eventually(t, func() bool { client.tick(); overUDP.tick(); return sockets.Stats().Replayed > 0 })
		assert.Empty(t, overUDP.unseen)

		token = newToken(t, sockets.Issuer())
		client = newEnd(t, (&udp.Dialer{Token: given(token)}).Dial(""))
		eventually(t, func() bool { client.tick(); overUDP.tick(); return len(overUDP.unseen) > 0 })
		assert.ErrorIs(t, s.dialWith(protocol, token).next(wire.Disconnected).Err, wire.ErrRefused)
		assert.EqualValues(t, 2, s.listener.Stats().Replayed)
	})
}

// NET-1: a token that is forged, expired or for another server makes no connection.
func TestOnlyThisServersTokensAreTaken(t *testing.T) {
	eachProtocol(t, func(t *testing.T, protocol web.Protocol) {
		issuer := func(key byte, address string) *udp.Issuer {
			made, err := udp.NewIssuer(udp.Config{Key: bytes.Repeat([]byte{key}, 32), PublicAddresses: []string{address}})
			require.NoError(t, err)
			return made
		}
		s := newSite(t, web.Config{Issuer: issuer(1, "127.0.0.1:4000")})
		authority, err := netcode.NewAuthority(bytes.Repeat([]byte{1}, 32), 0)
		require.NoError(t, err)
		grant := netcode.Grant{Terms: netcode.Terms{Addresses: []netip.AddrPort{netip.MustParseAddrPort("127.0.0.1:4000")}}}
		expired := authority.Issue(grant, 0, uint64(time.Now().Unix())).Bytes()
		for _, token := range [][]byte{expired, newToken(t, issuer(2, "127.0.0.1:4000")), newToken(t, issuer(1, "127.0.0.1:4001"))} {
			assert.ErrorIs(t, s.dialWith(protocol, token).next(wire.Disconnected).Err, wire.ErrRefused)
		}
		assert.Equal(t, web.Stats{Expired: 1, Forged: 1, Misdirected: 1}, s.listener.Stats())
		s.dialWith(protocol, newToken(t, issuer(1, "127.0.0.1:4000"))).next(wire.Connected)
	})
}

// NET-11
func TestTokenIsNotGoodAgainAfterARestart(t *testing.T) {
	eachProtocol(t, func(t *testing.T, protocol web.Protocol) {
		issuer := func() *udp.Issuer {
			made, err := udp.NewIssuer(udp.Config{Key: bytes.Repeat([]byte{1}, 32), PublicAddresses: []string{"127.0.0.1:4000"}})
			require.NoError(t, err)
			return made
		}
		door, first := issuer(), newSite(t, web.Config{Issuer: issuer()})
		tokens := [][]byte{newToken(t, first.listener.Issuer()), newToken(t, door)}
		second := newSite(t, web.Config{Issuer: issuer()})
		for _, token := range tokens {
			first.dialWith(protocol, token).next(wire.Connected)
			assert.ErrorIs(t, second.dialWith(protocol, token).next(wire.Disconnected).Err, wire.ErrRefused)
		}
		second.dialWith(protocol, newToken(t, door)).next(wire.Connected)
		second.join(protocol)
	})
}

// rawSocket is a WebSocket that a test speaks netcode on by hand.
type rawSocket struct {
	t       *testing.T
	conn    *websocket.Conn
	token   *netcode.Token
	channel *netcode.Channel
}

func (s *site) openRaw(token []byte) *rawSocket {
	r := &rawSocket{t: s.t}
	var err error
	r.token, err = netcode.ParseToken(token)
	require.NoError(s.t, err)
	r.channel, err = netcode.NewChannel(0, &r.token.ClientKey, &r.token.ServerKey)
	require.NoError(s.t, err)
	r.conn, _, err = websocket.Dial(s.t.Context(), s.url, nil)
	require.NoError(s.t, err)
	s.t.Cleanup(func() { _ = r.conn.CloseNow() })
	return r
}

func (r *rawSocket) write(packet []byte) {
	require.NoError(r.t, r.conn.Write(r.t.Context(), websocket.MessageBinary, packet))
}

// read returns a packet as it travelled, and its body.
func (r *rawSocket) read() (sealed, body []byte) {
	_, sealed, err := r.conn.Read(r.t.Context())
	require.NoError(r.t, err)
	packet, err := netcode.ParsePacket(sealed)
	require.NoError(r.t, err)
	body, err = r.channel.Open(nil, packet)
	require.NoError(r.t, err)
	return sealed, body
}

// request shows the token, and returns the response to the server's challenge.
func (r *rawSocket) request() []byte {
	r.write(r.token.AppendRequest(nil))
	_, challenge := r.read()
	return r.channel.Seal(nil, netcode.Response, challenge)
}

func (s *site) joinRaw() (*rawSocket, wire.ConnID) {
	r := s.openRaw(newToken(s.t, s.listener.Issuer()))
	r.write(r.request())
	r.read()
	return r, s.next(wire.Connected).Conn
}

// NET-1: a WebSocket without TLS is still private, and an altered or replayed packet changes nothing.
func TestPlainWebSocketIsSealed(t *testing.T) {
	s := newSite(t, web.Config{})
	r, conn := s.joinRaw()
	s.send(conn, []byte("the treasure is under the oak"))
	sealed, body := r.read()
	assert.Contains(t, string(body), "treasure")
	assert.NotContains(t, string(sealed), "treasure")

	first := r.channel.Seal(nil, netcode.Payload, []byte("first"))
	altered := r.channel.Seal(nil, netcode.Disconnect, nil)
	altered[len(altered)-1] ^= 1
	for _, packet := range [][]byte{first, first, altered, {}, r.channel.Seal(nil, netcode.Payload, []byte("second"))} {
		r.write(packet)
	}
	assert.Equal(t, "first", string(s.next(wire.Received).Data))
	assert.Equal(t, "second", string(s.next(wire.Received).Data))
	assert.Equal(t, web.Stats{WebSockets: 1, Replayed: 1, Forged: 1, Malformed: 1}, s.listener.Stats())

	r.write(make([]byte, 5000))
	s.next(wire.Disconnected)
}

// NET-1: a handshake that is replayed on another socket neither connects nor spends the token.
func TestReplayedHandshakeChangesNothing(t *testing.T) {
	s := newSite(t, web.Config{})
	token := newToken(t, s.listener.Issuer())
	honest, replayer := s.openRaw(token), s.openRaw(token)
	response := honest.request()
	replayer.request()
	replayer.write(response)
	eventually(t, func() bool { return s.listener.Stats().Forged == 1 })
	honest.write(response)
	s.next(wire.Connected)
}

// NET-2: an address that never hears the server is sent less than it sent, and takes no place.
func TestUnprovenAddressGetsLittleAndHoldsNothing(t *testing.T) {
	t.Parallel()
	r := newRelay(t)
	r.cutDown.Store(true)
	r.dial(web.WebTransport)
	eventually(t, func() bool { return r.up.Load() > 5000 && r.down.Load() > 0 })
	assert.Less(t, 4*r.down.Load(), r.up.Load())
	assert.Zero(t, r.listener.Stats())
}

// NET-2: sockets that show no token take no player's place, and give way to newer ones.
func TestIdleSocketsLockNobodyOut(t *testing.T) {
	s := newSite(t, web.Config{MaxConnections: 1})
	token := newToken(t, s.listener.Issuer())
	for range 1030 {
		s.openRaw(token)
	}
	s.join(web.WebSocket)
	stats := s.listener.Stats()
	assert.LessOrEqual(t, stats.Handshakes, 1024)
	assert.GreaterOrEqual(t, stats.Abandoned, uint64(6))
}

// NET-12
func TestOneUserCannotTakeEveryConnection(t *testing.T) {
	s := newSite(t, web.Config{MaxConnections: 8})
	for range 7 {
		s.join(web.WebSocket)
	}
	require.ErrorIs(t, s.dial(web.WebTransport).next(wire.Disconnected).Err, wire.ErrFull)
	s.dialWith(web.WebSocket, newToken(t, s.listener.Issuer())).next(wire.Connected)
}

// NET-3: a peer that takes nothing blocks neither Send nor another player, and then gets the newest datagrams.
func TestStalledPeerDelaysNobody(t *testing.T) {
	t.Parallel()
	overwhelm := func(s *site, stalled wire.ConnID) {
		other, conn := s.join(web.WebSocket)
		for range 100 {
			for range 64 {
				s.send(stalled, make([]byte, wire.MaxDatagram))
			}
			s.send(conn, []byte("tick"))
			other.next(wire.Received)
		}
		assert.Greater(s.t, s.listener.Stats().Unsent, uint64(1000))
		s.send(stalled, []byte("newest"))
	}
	t.Run("WebSocket", func(t *testing.T) {
		s := newSite(t, web.Config{})
		r, conn := s.joinRaw()
		overwhelm(s, conn)
		eventually(t, func() bool { _, body := r.read(); return string(body) == "newest" })
	})
	t.Run("WebTransport", func(t *testing.T) {
		r := newRelay(t)
		client, conn := r.join(web.WebTransport)
		r.cutDown.Store(true)
		overwhelm(r.site, conn)
		r.cutDown.Store(false)
		eventually(t, func() bool {
			r.send(conn, []byte("newest"))
			return string(client.next(wire.Received).Data) == "newest"
		})
	})
}

// NET-3: a flood gives one Receive at most MaxBurst datagrams, and then goes unread while others are heard.
func TestFloodIsBounded(t *testing.T) {
	s := newSite(t, web.Config{MaxBurst: 4})
	r, flooder := s.joinRaw()
	other, conn := s.join(web.WebSocket)
	eventually(t, func() bool {
		for range 32 {
			r.write(r.channel.Seal(nil, netcode.Payload, []byte("flood")))
		}
		return s.listener.Stats().Floods > 0
	})
	assert.GreaterOrEqual(t, s.listener.Stats().Throttled, uint64(28))
	other.send(1, []byte("hello"))
	for _, want := range []wire.ConnID{flooder, flooder, flooder, flooder, conn} {
		assert.Equal(t, want, s.next(wire.Received).Conn)
	}
}

func TestEveryWayInChecksTheOrigin(t *testing.T) {
	s := newSite(t, web.Config{Origins: []string{"https://play.example.com"}})
	ask := func(origin string) *httptest.ResponseRecorder {
		request, response := httptest.NewRequest(http.MethodGet, s.url, nil), httptest.NewRecorder()
		request.Header.Set("Origin", origin)
		s.listener.Handler(udp.Anyone).ServeHTTP(response, request)
		return response
	}
	var way struct{ Path string }
	require.NoError(t, json.Unmarshal(ask("").Body.Bytes(), &way))
	for origin, allowed := range map[string]bool{
		s.url: true, "https://play.example.com": true, "https://PLAY.example.com:443": true,
		"http://play.example.com": false, "https://play.example.com.example.net": false, "http://127.0.0.1:1": false, "null": false,
	} {
		assert.Equal(t, allowed, ask(origin).Code == http.StatusOK, "a token for %s", origin)
		header := http.Header{"Origin": {origin}}
		socket, _, err := websocket.Dial(t.Context(), s.url, &websocket.DialOptions{HTTPHeader: header})
		if assert.Equal(t, allowed, err == nil, "a WebSocket for %s", origin); err == nil {
			assert.NoError(t, socket.CloseNow())
		}
		sessions := webtransport.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true, NextProtos: []string{"h3"}}}
		_, _, err = sessions.Dial(t.Context(), fmt.Sprint("https://", s.listener.Addr(), way.Path), header)
		assert.Equal(t, allowed, err == nil, "WebTransport for %s: %v", origin, err)
		assert.NoError(t, sessions.Close())
	}
	assert.EqualValues(t, 3*4, s.listener.Stats().Foreign)
}

func TestRemoteBrowserIsNotSentToItsOwnLoopback(t *testing.T) {
	s := newSite(t, web.Config{})
	for host, offered := range map[string]bool{"localhost:80": true, "[::1]:80": true, "game.example.com": false} {
		response := httptest.NewRecorder()
		s.listener.Handler(udp.Anyone).ServeHTTP(response, httptest.NewRequest(http.MethodGet, "http://"+host, nil))
		assert.Equal(t, offered, strings.Contains(response.Body.String(), `"port"`), host)
	}
}
