// Package fetch holds the rules by which a dialer asks for a token: where it may ask, and what a failure means.
// It does without net/http, which would double the size of a browser's client.
package fetch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/cellcast/cellcast/wire"
)

// maxRefusalText bounds what an error quotes of an issuer's answer, in bytes.
const maxRefusalText = 200

// Origins is a list of schemes, hosts and ports.
type Origins []origin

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

func isWebURL(u *url.URL) bool { return (u.Scheme == "http" || u.Scheme == "https") && u.Host != "" }

// ParseOrigins reads the origins in the named field of a config.
func ParseOrigins(field string, texts []string) (Origins, error) {
	var origins Origins
	for _, text := range texts {
		u, err := url.Parse(text)
		if err != nil || !isWebURL(u) || strings.Trim(u.Path, "/") != "" || strings.Contains(u.Host, "*") {
			return nil, fmt.Errorf("%s has %q: use a scheme and a host, like https://example.com", field, text)
		}
		origins = append(origins, originOf(u))
	}
	return origins, nil
}

// Has reports whether the URL is within the origins.
func (o Origins) Has(u *url.URL) bool { return slices.Contains(o, originOf(u)) }

// Check returns an error unless the URL is within the origins.
func (o Origins) Check(u *url.URL) error {
	if o.Has(u) {
		return nil
	}
	return fmt.Errorf("%.100q is not the dialer's origin: if you trust it, add it to Dialer.TrustedOrigins", u.Scheme+"://"+u.Host)
}

// Resolve returns the origins that a dialer trusts, and the URL that a target stands for.
func Resolve(dialerURL string, trustedOrigins []string, target string) (Origins, *url.URL, error) {
	base, err := url.Parse(dialerURL)
	if err != nil || !isWebURL(base) {
		return nil, nil, errors.New("set Dialer.URL to an http or https URL, like https://example.com/token")
	}
	trusted, err := ParseOrigins("Dialer.TrustedOrigins", trustedOrigins)
	if err != nil {
		return nil, nil, err
	}
	trusted = append(trusted, originOf(base))
	location, err := base.Parse(target)
	if err != nil {
		return nil, nil, fmt.Errorf("the target %.100q is not a URL", target)
	}
	return trusted, location, trusted.Check(location)
}

// StatusError returns what an issuer's answer means, or nil if its status is 200.
func StatusError(status int, body []byte) error {
	if status == 200 {
		return nil
	}
	text := strings.TrimSpace(string(body[:min(len(body), maxRefusalText)]))
	if status == 401 || status == 403 {
		return &wire.CloseError{Reason: wire.ErrRefused, Message: text, Remote: true}
	}
	return fmt.Errorf("HTTP status %d: %q", status, text)
}

// Reasoned returns an error that matches a [wire.Reason], for one that kept a token from coming.
func Reasoned(err error) error {
	if _, hasReason := errors.AsType[wire.Reason](err); hasReason {
		return err
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return &wire.CloseError{Reason: wire.ErrTimeout, Message: "no token came"}
	}
	return &wire.CloseError{Reason: wire.ErrTransport, Message: "getting a token: " + err.Error()}
}
