// Package rest is what the stores that speak HTTP share: a client for many
// parallel reads, ranged requests, and the meaning of statuses and headers.
package rest

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/arrayfs/arrayfs/internal/storage/remote/backend"
)

const (
	userAgent    = "arrayfs"
	maxRedirects = 10
	// maxDrained is how much of an unwanted body is read to keep its connection.
	maxDrained = 16 << 10
	// maxIdle is how many connections are kept between requests.
	maxIdle = 128
)

// Tune fits a transport to many parallel reads of stored bytes.
func Tune(t *http.Transport) {
	t.MaxIdleConns, t.MaxIdleConnsPerHost = maxIdle, maxIdle
	t.DisableCompression = true
	// HTTP/2 would put all requests on one connection, and so on one server.
	t.Protocols = new(http.Protocols)
	t.Protocols.SetHTTP1(true)
}

// A Client makes single attempts. It follows redirects, and takes credentials
// along only to the server that was first asked.
type Client struct {
	// HTTP is for a library that fetches tokens.
	HTTP    *http.Client
	explain func(*http.Response) error
	routes  *lru.Cache[string, *route] // by URL
	holds   sync.Map                   // by origin
}

// NewClient returns a client whose connections close with the runtime. explain
// makes the error of any answer but 200 and 206, most often with StatusError. It may read the body.
func NewClient(o backend.Options, explain func(*http.Response) error) *Client {
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, IdleConnTimeout: time.Minute}
	Tune(transport)
	o.OnClose(transport.CloseIdleConnections)
	routes, _ := lru.New[string, *route](maxTargets) // It fails only for a size of 0.
	return &Client{HTTP: &http.Client{Transport: transport, CheckRedirect: checkRedirect}, explain: explain, routes: routes}
}

// publicHeaders are those that any server may see. All others may be credentials.
var publicHeaders = []string{"Accept-Encoding", "If-None-Match", "Range"}

// Origin returns a URL's scheme, host and port, spelled one way.
func Origin(u *url.URL) string {
	host := strings.TrimSuffix(u.Host, map[string]string{"http": ":80", "https": ":443"}[u.Scheme])
	return u.Scheme + "://" + strings.ToLower(host)
}

// Escape encodes every reserved character, also those that url.PathEscape leaves, and never writes a space as '+'.
func Escape(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }

// trusts reports whether what is meant for from may go to another URL: on the same server, or on its https side.
func trusts(from, to *url.URL) bool {
	return Origin(to) == Origin(from) || Origin(to) == "https://"+strings.ToLower(from.Hostname()) && Origin(from) == "http://"+strings.ToLower(from.Hostname())
}

func checkRedirect(next *http.Request, before []*http.Request) error {
	if len(before) >= maxRedirects {
		return backend.Permanent(fmt.Errorf("the server redirected %d times", maxRedirects))
	}
	next.Header.Del("Referer") // It would hand the query to another server.
	if !trusts(before[0].URL, next.URL) {
		keepPublic(next.Header)
	}
	return nil
}

func keepPublic(h http.Header) {
	for name := range h {
		if !slices.Contains(publicHeaders, name) {
			delete(h, name)
		}
	}
	h.Set("User-Agent", userAgent)
}

// Do returns an answer of 200 or 206, whose body the caller closes.
func (c *Client) Do(request *http.Request) (*http.Response, error) {
	r, err := c.send(request)
	if err != nil {
		return nil, err
	}
	return c.check(r)
}

func (c *Client) send(request *http.Request) (*http.Response, error) {
	if err := c.held(request); err != nil {
		return nil, err
	}
	if request.Header.Get("User-Agent") == "" {
		request.Header.Set("User-Agent", userAgent)
	}
	r, err := c.HTTP.Do(request)
	return r, WithoutURL(err)
}

func succeeded(r *http.Response) bool {
	return r.StatusCode == http.StatusOK || r.StatusCode == http.StatusPartialContent
}

func (c *Client) check(r *http.Response) (*http.Response, error) {
	if succeeded(r) {
		return r, nil
	}
	defer Drain(r.Body)
	err := c.explain(r)
	if answer, ok := errors.AsType[*backend.Error](err); ok && answer.Kind == backend.Limited {
		c.holds.Store(Origin(r.Request.URL), hold{time.Now().Add(answer.RetryAfter), *answer})
	}
	return nil, err
}

// WithoutURL returns the cause of a failed request, without the URL, which may hold secrets.
func WithoutURL(err error) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		return wrapped.Err
	}
	return err
}

// Drain closes a body, and keeps its connection if little is left.
func Drain(body io.ReadCloser) {
	_, _ = io.CopyN(io.Discard, body, maxDrained)
	body.Close()
}
