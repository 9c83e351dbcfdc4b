//go:build !js

package web

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"sync"

	"github.com/quic-go/quic-go"
	"github.com/quic-go/quic-go/http3"
	"github.com/quic-go/webtransport-go"

	"github.com/cellcast/cellcast/wire/internal/admit"
	"github.com/cellcast/cellcast/wire/internal/fetch"
)

// quicServer is a listener's WebTransport side.
type quicServer struct {
	owner   *Listener
	address netip.AddrPort
	// certificates is nil if the game has its own.
	certificates *selfSigned
	socket       *net.UDPConn
	transport    *quic.Transport
	server       *webtransport.Server
	guests       sync.Map // from *quic.Conn to *guest, until its one session begins

	mu            sync.Mutex
	tlsHandshakes admit.Places
}

// maxTLSHandshakes bounds the connections that have yet to reach the lobby.
const maxTLSHandshakes = 2048

// The keys of a connection's context: for the *quic.Conn, and for the function that ends its count as a TLS handshake.
type (
	connKey          struct{}
	handshakeDoneKey struct{}
)

func listenQUIC(address string, owner *Listener) (*quicServer, error) {
	local, err := net.ResolveUDPAddr("udp", cmp.Or(address, "127.0.0.1:0"))
	if err != nil {
		return nil, err
	}
	s := &quicServer{owner: owner, tlsHandshakes: admit.Places{Limit: maxTLSHandshakes}}
	s.socket, err = net.ListenUDP("udp", local)
	if err != nil {
		return nil, err
	}
	bound := s.socket.LocalAddr().(*net.UDPAddr).AddrPort()
	s.address = netip.AddrPortFrom(bound.Addr().Unmap(), bound.Port())
	secure := owner.config.TLS
	if secure == nil {
		s.certificates = new(selfSigned)
		secure = &tls.Config{GetCertificate: s.certificates.current}
	}
	s.transport = &quic.Transport{
		Conn: s.socket,
		// An address that has not proved itself gets only a Retry, which is smaller than its request, and no state.
		VerifySourceAddress: func(net.Addr) bool { return true },
		ConnContext:         s.countHandshake,
	}
	s.server = &webtransport.Server{
		H3: &http3.Server{
			Handler: http.HandlerFunc(s.upgrade), MaxHeaderBytes: 16 << 10,
			ConnContext: func(ctx context.Context, conn *quic.Conn) context.Context {
				return context.WithValue(ctx, connKey{}, conn)
			},
		},
		// Safari refuses a server that does not state all three. QUIC's own limits are the ones that bind.
		Config:      &webtransport.Config{MaxIncomingStreams: 1 << 60, MaxIncomingUniStreams: 1 << 60, MaxIncomingData: 1 << 60},
		CheckOrigin: owner.allowsSession,
	}
	listener, err := s.transport.Listen(http3.ConfigureTLSConfig(withoutPanics(secure)), quicConfig())
	if err != nil {
		return nil, errors.Join(err, s.socket.Close())
	}
	go s.acceptAll(listener)
	return s, nil
}

// withoutPanics returns a config whose search for a certificate fails only its own handshake if it panics.
func withoutPanics(config *tls.Config) *tls.Config {
	config = config.Clone()
	if get := config.GetCertificate; get != nil {
		config.GetCertificate = func(hello *tls.ClientHelloInfo) (_ *tls.Certificate, err error) {
			defer fetch.ErrorOnPanic(&err)
			return get(hello)
		}
	}
	if get := config.GetConfigForClient; get != nil {
		config.GetConfigForClient = func(hello *tls.ClientHelloInfo) (chosen *tls.Config, err error) {
			defer fetch.ErrorOnPanic(&err)
			chosen, err = get(hello)
			if chosen != nil {
				chosen = withoutPanics(chosen)
			}
			return chosen, err
		}
	}
	return config
}

// countHandshake gives a new connection a place until its TLS handshake ends. A browser that it refuses takes a WebSocket.
func (s *quicServer) countHandshake(ctx context.Context, client *quic.ClientInfo) (context.Context, error) {
	source := sourceOf(0, client.RemoteAddr.String())
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.tlsHandshakes.HasRoom(source) {
		return nil, errors.New("too many handshakes")
	}
	s.tlsHandshakes.Take(source)
	done := sync.OnceFunc(func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.tlsHandshakes.Free(source)
	})
	context.AfterFunc(ctx, done)
	return context.WithValue(ctx, handshakeDoneKey{}, done), nil
}

func (s *quicServer) acceptAll(listener *quic.Listener) {
	for {
		conn, err := listener.Accept(context.Background())
		if err != nil {
			return // closed
		}
		conn.Context().Value(handshakeDoneKey{}).(func())()
		openGateOnClose(conn)
		g := s.owner.lobby.enter(conn.RemoteAddr().String(), func() { closeQUIC(conn) })
		s.guests.Store(conn, g)
		go func() {
			_ = s.server.ServeQUICConn(conn) // an error concerns only this peer
			closeQUIC(conn)
			s.guests.Delete(conn)
			s.owner.lobby.leave(g)
		}()
	}
}

func (s *quicServer) upgrade(w http.ResponseWriter, r *http.Request) {
	conn := r.Context().Value(connKey{}).(*quic.Conn)
	g, first := s.guests.LoadAndDelete(conn)
	if !first {
		closeQUIC(conn)
		return
	}
	opened, err := s.server.Upgrade(w, r)
	if err != nil {
		w.WriteHeader(http.StatusForbidden)
		return
	}
	p := &session{session: opened, conn: conn}
	p.stream, err = opened.AcceptStream(conn.Context())
	if err != nil {
		p.close()
		return
	}
	s.owner.serve(p, g.(*guest), WebTransport, conn.RemoteAddr().String())
}

func (s *quicServer) close() error {
	return errors.Join(s.server.Close(), s.transport.Close(), s.socket.Close())
}
