// Package get asks for a token with net/http, by the rules of package fetch.
package get

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"

	"github.com/cellcast/cellcast/wire/internal/fetch"
)

const (
	maxRedirects = 5
	// maxAnswer is more bytes than any issuer's answer has.
	maxAnswer = 8 << 10
)

// Token returns the answer to a GET, and the URL that gave it. It uses no other method because a server chooses the
// location, and must not be able to make its client change anything with the client's credentials.
func Token(ctx context.Context, client *http.Client, trusted fetch.Origins, location *url.URL, header http.Header) ([]byte, *url.URL, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, location.String(), nil)
	if err != nil {
		return nil, nil, WithoutURL(err)
	}
	if header != nil {
		request.Header = header
	}
	response, err := confine(client, trusted).Do(request)
	if err != nil {
		return nil, nil, WithoutURL(err)
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxAnswer))
	if err != nil {
		return nil, nil, err
	}
	if response.Request != nil {
		location = response.Request.URL
	}
	return body, location, fetch.StatusError(response.StatusCode, body)
}

// confine returns a copy of the client that follows redirects only within the origins.
func confine(client *http.Client, trusted fetch.Origins) *http.Client {
	confined := *client
	confined.CheckRedirect = func(next *http.Request, via []*http.Request) error {
		if len(via) > maxRedirects {
			return errors.New("too many redirects")
		}
		if err := trusted.Check(next.URL); err != nil || client.CheckRedirect == nil {
			return err
		}
		return client.CheckRedirect(next, via)
	}
	return &confined
}

// WithoutURL keeps the URL out of an error, and so out of logs: its query may hold credentials.
func WithoutURL(err error) error {
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return failure.Err
	}
	return err
}
