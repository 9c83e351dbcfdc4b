package udp

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cellcast/cellcast/wire"
)

func serve(t *testing.T, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func TestAuthorizerNamesTheUser(t *testing.T) {
	r := newRig(t, "", Config{})
	web := httptest.NewTLSServer(r.TokenHandler(func(request *http.Request) (User, error) {
		return User{ID: 42, Data: []byte(request.Header.Get("Authorization"))}, nil
	}))
	defer web.Close()
	data := strings.Repeat("d", 247)
	dialer := &Dialer{URL: web.URL, Client: web.Client(), Header: http.Header{"Authorization": {data}}}

	for i := range 2 { // the same user may hold a second connection
		client := r.watch(dialer.Dial(""))
		require.NoError(t, r.outcome(client))
		assert.Equal(t, &wire.Peer{Address: r.Addr().String()}, client.peers[0])
		assert.EqualValues(t, 42, r.server.peers[i].UserID)
		assert.Equal(t, data, string(r.server.peers[i].UserData))
	}
	dialer.Header.Set("Authorization", data+"d")
	assert.ErrorContains(t, r.outcome(r.watch(dialer.Dial(""))), "at most 247")
}

func TestRefusalShowsOnlyWhatIsMeantForTheClient(t *testing.T) {
	r := newRig(t, "", Config{})
	for want, refusal := range map[string]error{
		`login refused`:           errors.New("database password is wrong"),
		`login refused: "banned"`: &wire.CloseError{Reason: wire.ErrRefused, Message: "banned"},
	} {
		url := serve(t, r.TokenHandler(func(*http.Request) (User, error) { return User{}, refusal }))
		err := r.outcome(r.watch(NewDialer(url).Dial("")))
		require.ErrorIs(t, err, wire.ErrRefused)
		assert.EqualError(t, err, want)
	}
}

// NET-15
func TestNoAuthorizerServesOnlyThisMachine(t *testing.T) {
	r := newRig(t, "", Config{})
	dialByProxy := func(authorize Authorizer) error {
		backend, err := url.Parse(serve(t, r.TokenHandler(authorize)))
		require.NoError(t, err)
		return r.outcome(r.watch(NewDialer(serve(t, httputil.NewSingleHostReverseProxy(backend))).Dial("")))
	}
	require.NoError(t, r.outcome(r.watch(NewDialer(serve(t, r.TokenHandler(nil))).Dial(""))))
	require.NoError(t, dialByProxy(Anyone))
	err := dialByProxy(nil)
	require.ErrorIs(t, err, wire.ErrRefused)
	assert.ErrorContains(t, err, "udp.Anyone")
}

func TestTokenHandlerForbidsCachingAndOtherMethods(t *testing.T) {
	handler := newRig(t, "", Config{}).TokenHandler(Anyone)
	for method, status := range map[string]int{"GET": 200, "POST": 200, "PUT": 405} {
		w := httptest.NewRecorder()
		handler.ServeHTTP(w, httptest.NewRequest(method, "/", nil))
		assert.Equal(t, status, w.Code)
		assert.Equal(t, "no-store", w.Header().Get("Cache-Control"))
	}
}

func TestTargetAndRedirectStayWithinTrustedOrigins(t *testing.T) {
	r := newRig(t, "", Config{})
	var visits atomic.Int32
	elsewhere := serve(t, r.TokenHandler(func(request *http.Request) (User, error) {
		visits.Add(1)
		return User{Data: []byte(request.Header.Get("X-Login"))}, nil
	}))
	mux := http.NewServeMux()
	mux.Handle("/game/token", r.TokenHandler(func(request *http.Request) (User, error) {
		return User{Data: []byte(request.URL.RawQuery)}, nil
	}))
	mux.Handle("/away", http.RedirectHandler(elsewhere, http.StatusFound))
	mux.Handle("/loop", http.RedirectHandler("/loop", http.StatusFound))
	home := serve(t, mux)
	dialer := &Dialer{URL: home + "/game/token?zone=1", Header: http.Header{"X-Login": {"secret"}}}
	reaches := func(target, want string) {
		require.NoError(t, r.outcome(r.watch(dialer.Dial(target))))
		assert.Equal(t, want, string(r.server.peers[len(r.server.peers)-1].UserData))
	}
	reaches("", "zone=1")
	reaches("?zone=2", "zone=2")
	reaches(home+"/game/token?zone=3", "zone=3")

	outside := []string{elsewhere, strings.TrimPrefix(elsewhere, "http:"), "/away"}
	for _, target := range append(outside, strings.Replace(home, "http:", "https:", 1)) {
		require.ErrorContains(t, r.outcome(r.watch(dialer.Dial(target))), "Dialer.TrustedOrigins")
	}
	require.ErrorContains(t, r.outcome(r.watch(dialer.Dial("/loop"))), "too many redirects")
	assert.Zero(t, visits.Load())

	dialer.TrustedOrigins = []string{elsewhere}
	for _, target := range outside {
		reaches(target, "secret")
	}
}

func TestFailedDialSaysWhy(t *testing.T) {
	r := newRig(t, "", Config{})
	mux := http.NewServeMux()
	mux.HandleFunc("/long", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(make([]byte, 1<<16)) })
	mux.HandleFunc("/abort", func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	url := serve(t, mux)
	failing := func(err error) *Dialer {
		return &Dialer{Token: func(context.Context, string) ([]byte, error) { return nil, err }}
	}
	for _, c := range []struct {
		dialer *Dialer
		reason wire.Reason
		text   string
	}{
		{&Dialer{}, wire.ErrTransport, "Dialer.URL"},
		{NewDialer("localhost:8080"), wire.ErrTransport, "Dialer.URL"},
		{&Dialer{URL: url, TrustedOrigins: []string{url + "/path"}}, wire.ErrTransport, "Dialer.TrustedOrigins"},
		{&Dialer{URL: url, Timeout: -1}, wire.ErrTransport, "Dialer.Timeout"},
		{NewDialer(url + "/missing"), wire.ErrTransport, "404"},
		{NewDialer(url + "/long"), wire.ErrTransport, "netcode 1.02"},
		{NewDialer(url + "/abort?password=secret"), wire.ErrTransport, "getting a token"},
		{failing(errors.New("offline")), wire.ErrTransport, "offline"},
		{failing(wire.ErrFull), wire.ErrFull, "full"},
	} {
		err := r.outcome(r.watch(c.dialer.Dial("")))
		require.ErrorIs(t, err, c.reason)
		assert.Contains(t, err.Error(), c.text)
		assert.NotContains(t, err.Error(), "secret")
	}
}

// NET-3
func TestSlowIssuerBlocksNothing(t *testing.T) {
	r := newRig(t, "", Config{})
	release := make(chan struct{})
	defer close(release)
	stuck := &Dialer{Timeout: time.Millisecond, Token: func(context.Context, string) ([]byte, error) {
		<-release
		return nil, nil
	}}
	require.ErrorIs(t, r.outcome(r.watch(stuck.Dial(""))), wire.ErrTimeout)

	stopped := make(chan error)
	patient := &Dialer{Timeout: time.Hour, Token: func(ctx context.Context, _ string) ([]byte, error) {
		<-ctx.Done()
		stopped <- ctx.Err()
		return nil, ctx.Err()
	}}
	require.NoError(t, patient.Dial("").Close())
	assert.ErrorIs(t, <-stopped, context.Canceled)
}

func TestHandshakeMovesOnToTheNextAddress(t *testing.T) {
	silent := silentAddress(t).String()
	r := newRig(t, "", Config{PublicAddresses: []string{silent, "127.0.0.1"}})
	e := r.dial(r.token(r.Issuer()))
	r.until(func() bool { return e.Transport.(*client).state == requesting })
	r.pass(5 * time.Second)
	require.NoError(t, r.outcome(e))

	r = newRig(t, "", Config{PublicAddresses: []string{silent}})
	e = r.dial(r.token(r.Issuer()))
	r.until(func() bool { return e.Transport.(*client).state == requesting })
	r.pass(10 * time.Second)
	err := r.outcome(e)
	require.ErrorIs(t, err, wire.ErrTimeout)
	assert.ErrorContains(t, err, silent)
}

func TestHandshakeRepeatsLostSteps(t *testing.T) {
	r := newRig(t, "", Config{})
	r.server.paused = true
	e := r.dial(r.token(r.Issuer()))
	for _, state := range []clientState{requesting, responding} {
		r.until(func() bool {
			r.server.paused = r.Stats().PacketsSent > 0 || state == requesting
			return e.Transport.(*client).state == state
		})
		r.until(func() bool {
			lost, _, err := r.socket.read()
			require.NoError(t, err)
			return len(lost) > 0
		})
		r.now = r.now.Add(retryInterval)
	}
	r.server.paused = false
	assert.NoError(t, r.outcome(e))
}
