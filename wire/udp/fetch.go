package udp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/cellcast/cellcast/internal/netcode"
	"github.com/cellcast/cellcast/wire"
)

const (
	maxRedirects = 5
	// maxRefusalText bounds what an error quotes of an issuer's answer, in bytes.
	maxRefusalText = 200
)

// fetchToken gets a token over HTTP. It uses GET because a server chooses the target, and must not be able to make its
// client change anything with the client's credentials.
func (d *Dialer) fetchToken(ctx context.Context, target string) ([]byte, error) {
	trusted, location, err := d.resolve(target)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, location.String(), nil)
	if err != nil {
		return nil, withoutURL(err)
	}
	if d.Header != nil {
		request.Header = d.Header
	}
	response, err := trusted.confine(cmp.Or(d.Client, http.DefaultClient)).Do(request)
	if err != nil {
		return nil, withoutURL(err)
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(io.LimitReader(response.Body, netcode.TokenSize+1))
	if err != nil || response.StatusCode == http.StatusOK {
		return body, err
	}
	text := strings.TrimSpace(string(body[:min(len(body), maxRefusalText)]))
	if response.StatusCode == http.StatusUnauthorized || response.StatusCode == http.StatusForbidden {
		return nil, &wire.CloseError{Reason: wire.ErrRefused, Message: text, Remote: true}
	}
	return nil, fmt.Errorf("HTTP status %d: %q", response.StatusCode, text)
}

// resolve returns the origins that the dialer trusts, and the URL that a target stands for.
func (d *Dialer) resolve(target string) (origins, *url.URL, error) {
	base, err := url.Parse(d.URL)
	if err != nil || !isWebURL(base) {
		return nil, nil, errors.New("set Dialer.URL to an http or https URL, like https://example.com/token")
	}
	trusted := origins{originOf(base)}
	for _, text := range d.TrustedOrigins {
		u, err := url.Parse(text)
		if err != nil || !isWebURL(u) || strings.Trim(u.Path, "/") != "" {
			return nil, nil, fmt.Errorf("Dialer.TrustedOrigins has %q: use a scheme and a host, like https://example.com", text)
		}
		trusted = append(trusted, originOf(u))
	}
	location, err := base.Parse(target)
	if err != nil {
		return nil, nil, fmt.Errorf("the target %.100q is not a URL", target)
	}
	return trusted, location, trusted.check(location)
}

func isWebURL(u *url.URL) bool { return (u.Scheme == "http" || u.Scheme == "https") && u.Host != "" }

type origin struct {
	scheme, host, port string
}

func originOf(u *url.URL) origin {
	defaultPort := "80"
	if u.Scheme == "https" {
		defaultPort = "443"
	}
	return origin{u.Scheme, strings.ToLower(u.Hostname()), cmp.Or(u.Port(), defaultPort)}
}

type origins []origin

func (o origins) check(u *url.URL) error {
	if slices.Contains(o, originOf(u)) {
		return nil
	}
	return fmt.Errorf("%.100q is not the dialer's origin: if you trust it, add it to Dialer.TrustedOrigins", u.Scheme+"://"+u.Host)
}

// confine returns a copy of the client that follows redirects only within the origins.
func (o origins) confine(client *http.Client) *http.Client {
	confined := *client
	confined.CheckRedirect = func(next *http.Request, via []*http.Request) error {
		if len(via) > maxRedirects {
			return errors.New("too many redirects")
		}
		if err := o.check(next.URL); err != nil || client.CheckRedirect == nil {
			return err
		}
		return client.CheckRedirect(next, via)
	}
	return &confined
}

// withoutURL keeps the URL out of an error, and so out of logs: its query may hold credentials.
func withoutURL(err error) error {
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return failure.Err
	}
	return err
}
