//go:build !js

package web

import (
	"bytes"
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/cellcast/cellcast/internal/loopback"
	"github.com/cellcast/cellcast/wire/udp"
)

// Handler returns the handler that a [Dialer] is pointed at. It answers a GET with a token and the way to
// WebTransport, and takes WebSockets at the same URL. If authorize is nil, only this machine gets a token: see
// [udp.Authorizer]. Beyond loopback, serve it over HTTPS.
func (l *Listener) Handler(authorize udp.Authorizer) http.Handler {
	tokens := l.config.Issuer.TokenHandler(authorize)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Cache-Control", "no-store")
		if !l.allowsRequest(r) {
			http.Error(w, "this page's origin is not in the listener's Config.Origins", http.StatusForbidden)
			return
		}
		if origin := r.Header.Get("Origin"); origin != "" {
			header.Set("Access-Control-Allow-Origin", origin)
			header.Set("Access-Control-Allow-Credentials", "true")
		}
		switch {
		case l.isClosed():
			http.Error(w, "the server has shut down", http.StatusServiceUnavailable)
		case r.Method == http.MethodOptions:
			header.Set("Access-Control-Allow-Headers", r.Header.Get("Access-Control-Request-Headers"))
			w.WriteHeader(http.StatusNoContent)
		case r.Method != http.MethodGet:
			header.Set("Allow", "GET, OPTIONS")
			http.Error(w, "use GET", http.StatusMethodNotAllowed)
		case isWebSocket(r):
			if p, err := acceptWebSocket(w, r); err == nil {
				go l.serve(p, l.lobby.enter(r.RemoteAddr, p.close), WebSocket, r.RemoteAddr)
			}
		default:
			l.serveTicket(w, r, tokens)
		}
	})
}

// isWebSocket tells a WebSocket from the other upgrades, such as h2c, that a client may offer as it asks for a ticket.
func isWebSocket(r *http.Request) bool {
	return strings.Contains(strings.ToLower(strings.Join(r.Header.Values("Upgrade"), ",")), "websocket")
}

func (l *Listener) serveTicket(w http.ResponseWriter, r *http.Request, tokens http.Handler) {
	t := ticket{Version: ticketVersion}
	if !r.URL.Query().Has(noTokenQuery) {
		answer := tokenCatcher{ResponseWriter: w}
		tokens.ServeHTTP(&answer, r)
		if answer.refused {
			return
		}
		t.Token = answer.token.Bytes()
	}
	if err := l.direct(&t, r); err != nil {
		http.Error(w, "no certificate could be made", http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	_ = json.NewEncoder(w).Encode(t) // a client that has gone needs no ticket
}

// tokenCatcher keeps the token that an issuer's handler writes, and lets a refusal through.
type tokenCatcher struct {
	http.ResponseWriter
	token   bytes.Buffer
	refused bool
}

func (c *tokenCatcher) WriteHeader(status int) {
	c.refused = status != http.StatusOK
	if c.refused {
		c.ResponseWriter.WriteHeader(status)
	}
}

func (c *tokenCatcher) Write(data []byte) (int, error) {
	if c.refused {
		return c.ResponseWriter.Write(data)
	}
	return c.token.Write(data)
}

// direct adds the way to WebTransport to a ticket, if the client has one.
func (l *Listener) direct(t *ticket, r *http.Request) (err error) {
	if l.quic == nil {
		return nil
	}
	host, port, _ := net.SplitHostPort(l.config.PublicAddress)
	if bound := l.quic.address.Addr(); bound.IsLoopback() && host == "" && port == "" {
		if !loopback.IsHost(r.Host) {
			return nil
		}
		if l.quic.certificates != nil {
			host = bound.String() // a browser tries only one of the addresses of "localhost"
		}
	}
	t.Host, t.Port = host, cmp.Or(port, strconv.Itoa(int(l.quic.address.Port())))
	t.Path = l.signedPath(r.Host)
	if l.quic.certificates != nil {
		t.Certificates, err = l.quic.certificates.hashes(time.Now())
	}
	return err
}

func (l *Listener) signedPath(host string) string {
	mac := hmac.New(sha256.New, l.secret[:])
	mac.Write([]byte(strings.ToLower(host)))
	return "/" + hex.EncodeToString(mac.Sum(nil))
}

// allowsRequest is the handler's origin check.
func (l *Listener) allowsRequest(r *http.Request) bool {
	return l.allows(r, func(page *url.URL) bool { return strings.EqualFold(page.Host, r.Host) })
}

// allowsSession is the same check for WebTransport, where the path says what the handler's host was.
func (l *Listener) allowsSession(r *http.Request) bool {
	return l.allows(r, func(page *url.URL) bool { return hmac.Equal([]byte(r.URL.Path), []byte(l.signedPath(page.Host))) })
}

func (l *Listener) allows(r *http.Request, isOwn func(page *url.URL) bool) bool {
	origin := r.Header.Get("Origin")
	if origin == "" {
		return true
	}
	if page, err := url.Parse(origin); err == nil && page.Host != "" && (isOwn(page) || l.origins.Has(page)) {
		return true
	}
	l.foreign.Add(1)
	return false
}
