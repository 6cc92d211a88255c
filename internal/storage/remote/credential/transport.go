package credential

import (
	"net/http"
	"net/url"

	"github.com/arrayfs/arrayfs/internal/storage/remote/rest"
)

// An Authorizer adds credentials to a request, which is its own copy, and sends it.
type Authorizer func(*http.Request, http.RoundTripper) (*http.Response, error)

// Attach makes a client authorize its requests to one server. That happens below
// redirects and errors, so neither can carry a credential elsewhere.
func Attach(client *http.Client, server *url.URL, authorize Authorizer) {
	client.Transport = transport{client.Transport, rest.Origin(server), authorize}
}

type transport struct {
	next      http.RoundTripper
	origin    string
	authorize Authorizer
}

func (t transport) RoundTrip(request *http.Request) (*http.Response, error) {
	if rest.Origin(request.URL) != t.origin {
		return t.next.RoundTrip(request)
	}
	r, err := t.authorize(request.Clone(request.Context()), t.next)
	if err == nil {
		r.Request = request
	}
	return r, err
}

// Bearer authorizes with OAuth tokens. It answers a 401 once, with a new token.
// apply puts a token into a request's headers.
func Bearer[T comparable](load Load[T], apply func(T, http.Header)) Authorizer {
	tokens := NewRenewer(load)
	return func(request *http.Request, next http.RoundTripper) (*http.Response, error) {
		ctx := request.Context()
		for renewed := false; ; renewed = true {
			token, err := tokens.Get(ctx)
			if err != nil {
				return nil, err
			}
			apply(token, request.Header)
			r, err := next.RoundTrip(request)
			if err != nil || r.StatusCode != http.StatusUnauthorized || renewed {
				return r, err
			}
			rest.Drain(r.Body)
			tokens.Expire(ctx, token)
			request = request.Clone(ctx)
		}
	}
}
