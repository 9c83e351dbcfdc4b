//go:build !js

package web_test

import (
	"bufio"
	"bytes"
	"crypto/tls"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/quic-go/quic-go"
	"github.com/quic-go/quic-go/http3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cellcast/cellcast/wire"
	"github.com/cellcast/cellcast/wire/udp"
	"github.com/cellcast/cellcast/wire/web"
)

// lazyWriter holds the status back until it is told to send it, as Gin's writer does.
type lazyWriter struct {
	http.ResponseWriter
	status int
}

func (w *lazyWriter) WriteHeader(status int) { w.status = status }
func (w *lazyWriter) WriteHeaderNow()        { w.ResponseWriter.WriteHeader(w.status) }

func (w *lazyWriter) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	return http.NewResponseController(w.ResponseWriter).Hijack()
}

// unwrappingWriter can be hijacked only through its Unwrap.
type unwrappingWriter struct{ http.ResponseWriter }

func (w unwrappingWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

// NET-10
func TestWebSocketWorksUnderMiddleware(t *testing.T) {
	for name, wrap := range map[string]func(http.ResponseWriter) http.ResponseWriter{
		"lazy":       func(w http.ResponseWriter) http.ResponseWriter { return &lazyWriter{ResponseWriter: w} },
		"unwrapping": func(w http.ResponseWriter) http.ResponseWriter { return unwrappingWriter{unwrappingWriter{w}} },
		"both": func(w http.ResponseWriter) http.ResponseWriter {
			return &lazyWriter{ResponseWriter: unwrappingWriter{w}}
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, web.Config{WebSocketOnly: true})
			handler := s.listener.Handler(nil)
			front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { handler.ServeHTTP(wrap(w), r) }))
			defer front.Close()
			s.url = front.URL
			client, conn := s.join(web.WebSocket)
			s.send(conn, []byte("hello"))
			assert.Equal(t, "hello", string(client.next(wire.Received).Data))
		})
	}
}

func TestOfferOfAnotherUpgradeStillGetsATicket(t *testing.T) {
	s := newSite(t, web.Config{WebSocketOnly: true})
	request, response := httptest.NewRequest(http.MethodGet, s.url, nil), httptest.NewRecorder()
	request.Header.Set("Upgrade", "h2c")
	s.listener.Handler(udp.Anyone).ServeHTTP(response, request)
	assert.Contains(t, response.Body.String(), `"token"`)
}

// NET-10
func TestSendsTheSettingsThatSafariNeeds(t *testing.T) {
	s := newSite(t, web.Config{})
	secure := &tls.Config{InsecureSkipVerify: true, NextProtos: []string{http3.NextProtoH3}}
	conn, err := quic.DialAddr(t.Context(), s.listener.Addr().String(), secure, &quic.Config{EnableDatagrams: true})
	require.NoError(t, err)
	client := (&http3.Transport{EnableDatagrams: true}).NewClientConn(conn)
	<-client.ReceivedSettings()
	for name, id := range map[string]uint64{
		"WT_MAX_SESSIONS": 0x14e9cd29, "WT_INITIAL_MAX_DATA": 0x2b61,
		"WT_INITIAL_MAX_STREAMS_UNI": 0x2b64, "WT_INITIAL_MAX_STREAMS_BIDI": 0x2b65,
	} {
		assert.NotZero(t, client.Settings().Other[id], name)
	}
}

// NET-10: datagrams of every size pass both ways, before and after QUIC has probed the path.
func TestWebTransportFitsAnMTUOf1280(t *testing.T) {
	t.Parallel()
	for address, headers := range map[string]int{"127.0.0.1:0": 20 + 8, "[::1]:0": 40 + 8} {
		t.Run(address, func(t *testing.T) {
			t.Parallel()
			r := newNarrowRelay(t, address, 1280-headers)
			client, conn := r.join(web.WebTransport)
			for i := range 300 {
				data := bytes.Repeat([]byte{byte(i)}, wire.MaxDatagram-i%60)
				client.send(1, data)
				r.send(conn, data)
				require.Equal(t, data, r.next(wire.Received).Data)
				require.Equal(t, data, client.next(wire.Received).Data)
			}
		})
	}
}
