package udp

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/cellcast/cellcast/internal/netcode"
	"github.com/cellcast/cellcast/wire"
	"github.com/cellcast/cellcast/wire/internal/fetch"
	"github.com/cellcast/cellcast/wire/internal/fetch/get"
)

// Dialer is a [wire.Dialer] that gets a fresh token for each connection. Set URL or Token; the rest is optional.
// Any number of clients may share one, from any goroutines, once its fields are set.
type Dialer struct {
	// URL is where an [Issuer.TokenHandler] is served. Beyond loopback use HTTPS, since a token holds keys.
	URL string
	// Header is sent with each request for a token. It is the place for credentials.
	Header http.Header
	// Client makes those requests. Nil means [http.DefaultClient].
	Client *http.Client
	// TrustedOrigins lists where, besides URL's own origin, a target or an HTTP redirect may lead, as in
	// "https://eu.example.com". Each may be sent the Header.
	TrustedOrigins []string

	// Token, if set, gets the tokens in place of the fields above. It runs on a goroutine of its own, should stop when
	// the context ends, and must never return the same token twice. The target comes from a server and is unchecked.
	// The dial fails with the function's error if that matches a [wire.Reason], and otherwise with [wire.ErrTransport].
	Token func(ctx context.Context, target string) ([]byte, error)

	// Timeout bounds the wait for a token, and then again the handshake, whose time the token's addresses share.
	// Zero means 10 s.
	Timeout time.Duration
}

// NewDialer returns a dialer that gets its tokens from the URL.
func NewDialer(url string) *Dialer { return &Dialer{URL: url} }

// Dial implements [wire.Dialer]. A target that is not empty is another URL for tokens, which may be relative to the
// dialer's own, like "?zone=2". One outside the dialer's origin and [Dialer.TrustedOrigins] fails without a request.
//
// The transport frees its socket when its connection ends. After its Close, Receive returns [net.ErrClosed].
func (d *Dialer) Dial(target string) wire.Transport {
	own := *d
	own.Header, own.TrustedOrigins = d.Header.Clone(), slices.Clone(d.TrustedOrigins)
	own.Timeout = cmp.Or(d.Timeout, 10*time.Second)

	ctx, cancel := context.WithTimeout(context.Background(), own.Timeout)
	result := make(chan tokenResult, 1)
	go func() {
		token, err := own.getToken(ctx, target)
		result <- tokenResult{token, err}
	}()
	return &client{patience: own.Timeout, fetch: ctx, cancelFetch: cancel, fetched: result}
}

type tokenResult struct {
	token *netcode.Token
	err   error
}

// getToken returns a token, or an error that matches a [wire.Reason].
func (d *Dialer) getToken(ctx context.Context, target string) (*netcode.Token, error) {
	if d.Timeout < 0 {
		return nil, errDial("Dialer.Timeout is %v: make it positive, or zero for the default", d.Timeout)
	}
	source := d.Token
	if source == nil {
		source = d.fetchToken
	}
	data, err := source(ctx, target)
	if err != nil {
		return nil, fetch.Reasoned(err)
	}
	token, err := netcode.ParseToken(data)
	if err != nil {
		return nil, errDial("the token is %v", err)
	}
	return token, nil
}

func (d *Dialer) fetchToken(ctx context.Context, target string) ([]byte, error) {
	trusted, location, err := fetch.Resolve(d.URL, d.TrustedOrigins, target)
	if err != nil {
		return nil, err
	}
	token, _, err := get.Token(ctx, cmp.Or(d.Client, http.DefaultClient), trusted, location, d.Header)
	return token, err
}

func errDial(format string, args ...any) error {
	return &wire.CloseError{Reason: wire.ErrTransport, Message: fmt.Sprintf(format, args...)}
}

func errNoToken() error { return fetch.Reasoned(context.DeadlineExceeded) }
