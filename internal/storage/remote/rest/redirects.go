package rest

import (
	"net/http"
	"net/url"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/arrayfs/arrayfs/internal/storage/remote/backend"
)

const (
	// maxTargets bounds the redirects that are remembered, of about a kilobyte each.
	maxTargets = 1 << 16
	// expiryMargin is how long before its signature expires a target is given up.
	expiryMargin = 10 * time.Second
	// maxFailures in a row show that a target's server is down, and that another may be given.
	maxFailures = 3
)

// A route is what is known of a URL that redirects.
type route struct {
	// turn is held while the URL is asked, so that readers share one redirect.
	turn   chan struct{}
	target atomic.Pointer[target]
}

// A target is where a URL's redirects ended.
type target struct {
	url      *url.URL
	until    time.Time // zero if it does not say
	failures atomic.Int32
}

func (t *target) usable() bool {
	return t != nil && t.failures.Load() < maxFailures && (t.until.IsZero() || time.Now().Before(t.until))
}

// Follow is Do for a file that is read many times. Once its URL has redirected, requests go
// straight to the target, until that expires or refuses. If expected is set, even the first
// requests wait for each other's redirect.
func (c *Client) Follow(request *http.Request, expected bool) (*http.Response, error) {
	id := request.URL.String()
	known, ok := c.routes.Get(id)
	if !ok && !expected {
		r, err := c.Do(request)
		if err == nil && r.Request.Response != nil {
			c.routeOf(id).target.Store(targetOf(r))
		}
		return r, err
	} else if !ok {
		known = c.routeOf(id)
	}
	for renewed := false; ; renewed = true {
		t, r, err := c.resolve(known, request)
		if t == nil {
			return r, err
		}
		r, err = c.Do(redirected(request, t.url))
		switch {
		case err == nil && r.Request.Response != nil: // The target redirects in turn.
			known.target.CompareAndSwap(t, targetOf(r))
		case err == nil:
			t.failures.Store(0)
		case backend.Is(err, backend.Denied), backend.Is(err, backend.Absent), backend.Is(err, backend.Refused), backend.Is(err, backend.NoStore):
			if known.target.CompareAndSwap(t, nil); !renewed && t.url.String() != id {
				continue
			}
		case !backend.IsAnswer(err), backend.Is(err, backend.Busy):
			t.failures.Add(1)
		}
		return r, err
	}
}

// Forget makes the next request for a URL ask the URL itself.
func (c *Client) Forget(u *url.URL) { c.routes.Remove(u.String()) }

func (c *Client) routeOf(id string) *route {
	added := &route{turn: make(chan struct{}, 1)}
	if known, ok, _ := c.routes.PeekOrAdd(id, added); ok {
		return known
	}
	return added
}

// resolve returns a usable target, or else the answer to the request, from which it learns one.
func (c *Client) resolve(known *route, request *http.Request) (*target, *http.Response, error) {
	select {
	case known.turn <- struct{}{}:
		defer func() { <-known.turn }()
	case <-request.Context().Done():
		return nil, nil, request.Context().Err()
	}
	if t := known.target.Load(); t.usable() {
		return t, nil, nil
	}
	r, err := c.send(request)
	if err != nil {
		return nil, nil, err
	}
	// A target that is merely busy need not cost another redirect.
	if r.Request.Response != nil || succeeded(r) {
		known.target.Store(targetOf(r))
	}
	r, err = c.check(r)
	return nil, r, err
}

// redirected returns a request as it would arrive at a target.
func redirected(request *http.Request, to *url.URL) *http.Request {
	next := request.Clone(request.Context())
	if next.URL, next.Host = to, ""; !trusts(request.URL, to) {
		keepPublic(next.Header)
	}
	return next
}

func targetOf(r *http.Response) *target {
	t, now := &target{url: r.Request.URL}, ServerTime(r.Header)
	if now.IsZero() {
		now = time.Now()
	}
	// A URL that has just worked has not expired, whatever it seems to say.
	if left := expiry(t.url.Query()).Sub(now); left > 0 {
		t.until = time.Now().Add(left - min(expiryMargin, left/2))
	}
	return t
}

// expiry returns when a URL that one of the clouds has signed stops working, or zero.
func expiry(query url.Values) time.Time {
	for _, cloud := range []string{"X-Amz-", "X-Goog-"} {
		signed, err := time.Parse("20060102T150405Z", query.Get(cloud+"Date"))
		if seconds, _ := strconv.ParseUint(query.Get(cloud+"Expires"), 10, 31); err == nil && seconds > 0 {
			return signed.Add(time.Duration(seconds) * time.Second)
		}
	}
	if seconds, err := strconv.ParseInt(query.Get("Expires"), 10, 40); err == nil { // CloudFront's, and older signatures
		return time.Unix(seconds, 0)
	}
	end, _ := time.Parse(time.RFC3339, query.Get("se")) // Azure's
	return end
}
