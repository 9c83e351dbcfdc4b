//go:build !js

package web

import (
	"bytes"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"errors"
	"net/url"
	"slices"
	"time"

	"github.com/quic-go/quic-go"
	"github.com/quic-go/quic-go/http3"
	"github.com/quic-go/webtransport-go"
)

// minQUICPacket is the size that every path must carry (RFC 9000, section 14). quic-go would start at 1,280 bytes,
// which with their headers do not fit a tunnel whose MTU is 1,280. Path MTU discovery raises it from there.
const minQUICPacket = 1200

// quicPatience puts QUIC's own timeouts out of the way, since they take a stall of this process for the peer's silence.
// The dial, the lobby and the connection each have a timeout that does not.
const quicPatience = 24 * time.Hour

// session is a pipe over a QUIC connection's one WebTransport session, and that session's one stream.
type session struct {
	framer
	session *webtransport.Session
	conn    *quic.Conn
}

func (s *session) readDatagram() ([]byte, error) {
	defer gateOf(s.conn).noteRead()
	return s.session.ReceiveDatagram(s.conn.Context())
}

func (s *session) writeDatagram(data []byte) (fits bool, err error) {
	err = s.session.SendDatagram(data)
	if _, tooLarge := errors.AsType[*quic.DatagramTooLargeError](err); tooLarge {
		return false, nil
	}
	return true, err
}

func (s *session) close() { closeQUIC(s.conn) }

func closeQUIC(conn *quic.Conn) {
	_ = conn.CloseWithError(quic.ApplicationErrorCode(http3.ErrCodeNoError), "") // it never fails
}

// quicConfig allows a peer little more than HTTP/3 and one session need.
func quicConfig() *quic.Config {
	return &quic.Config{
		EnableDatagrams: true, EnableStreamResetPartialDelivery: true, RequireStreamCreditRelease: true,
		Tracer:             newDatagramGate,
		InitialPacketSize:  minQUICPacket,
		MaxIdleTimeout:     quicPatience,
		KeepAlivePeriod:    10 * time.Second,
		MaxIncomingStreams: 4, MaxIncomingUniStreams: 8,
		InitialStreamReceiveWindow: 64 << 10, MaxStreamReceiveWindow: 64 << 10,
		InitialConnectionReceiveWindow: 128 << 10, MaxConnectionReceiveWindow: 128 << 10,
	}
}

func openWebTransport(ctx context.Context, address string, certificates [][]byte) (pipe, error) {
	location, err := url.Parse(address)
	if err != nil {
		return nil, err
	}
	config := quicConfig()
	config.HandshakeIdleTimeout = quicPatience
	conn, err := quic.DialAddr(ctx, location.Host, pinned(certificates), config)
	if err != nil {
		return nil, err
	}
	openGateOnClose(conn)
	s := &session{conn: conn}
	if err := s.open(ctx, address); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *session) open(ctx context.Context, address string) error {
	client, err := new(webtransport.Transport).NewClientConn(s.conn)
	if err != nil {
		return err
	}
	_, s.session, err = client.Dial(ctx, address, nil)
	if err != nil {
		return err
	}
	s.stream, err = s.session.OpenStreamSync(ctx)
	return err
}

// pinned returns a config that trusts the certificates with these hashes, or with none the system's authorities.
func pinned(hashes [][]byte) *tls.Config {
	config := &tls.Config{NextProtos: []string{http3.NextProtoH3}}
	if len(hashes) > 0 {
		config.InsecureSkipVerify = true // the pin replaces the authorities
		config.VerifyConnection = func(state tls.ConnectionState) error {
			hash := sha256.Sum256(state.PeerCertificates[0].Raw)
			if !slices.ContainsFunc(hashes, func(pin []byte) bool { return bytes.Equal(pin, hash[:]) }) {
				return errors.New("the certificate is not the pinned one")
			}
			return nil
		}
	}
	return config
}
