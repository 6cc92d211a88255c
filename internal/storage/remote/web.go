package remote

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/arrayfs/arrayfs/internal/fault"
)

const (
	maxRedirects = 10
	// maxDrained is how much of an unwanted body is read to keep its connection.
	maxDrained = 16 << 10
)

// tune fits a transport to many parallel reads of stored bytes.
func tune(t *http.Transport) {
	t.MaxIdleConns, t.MaxIdleConnsPerHost = maxIdle, maxIdle
	t.DisableCompression = true
	// HTTP/2 would put all requests on one connection, and so on one server.
	t.Protocols = new(http.Protocols)
	t.Protocols.SetHTTP1(true)
}

type webService struct{ client http.Client }

func newWebService(o Options) *webService {
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, IdleConnTimeout: DefaultTimeout}
	tune(transport)
	o.OnClose(transport.CloseIdleConnections)
	return &webService{http.Client{Transport: transport, CheckRedirect: checkRedirect}}
}

func checkRedirect(next *http.Request, before []*http.Request) error {
	next.Header.Del("Referer") // It would hand the query to another server.
	if len(before) >= maxRedirects {
		return permanent{fmt.Errorf("the server redirected %d times", maxRedirects)}
	}
	return nil
}

// A webAddress is a URL. Its user and query also go to the files beside it.
type webAddress struct {
	service *webService
	url     url.URL
}

func (w *webService) parse(location string) (address, error) {
	u, err := url.Parse(location)
	if err != nil || u.Host == "" {
		return nil, fault.Usagef("%s: this is not a valid URL; write characters such as %% and # as %%25 and %%23", Redact(location))
	}
	u.Fragment = ""
	return webAddress{w, *u.ResolveReference(u)}, nil
}

func (a webAddress) origin() string { return a.url.Scheme + "://" + a.url.Host }
func (a webAddress) name() string   { return a.origin() + strings.TrimSuffix(a.url.EscapedPath(), "/") }
func (a webAddress) isDir() bool    { return a.url.Path == "" || strings.HasSuffix(a.url.Path, "/") }

func (a webAddress) base() string {
	if strings.Trim(a.url.Path, "/") == "" {
		return a.url.Hostname()
	}
	return path.Base(a.url.Path)
}

func (a webAddress) id() string { return a.name() + " " + a.url.User.String() + " " + a.url.RawQuery }

// A signingScheme is the parameters that change when a URL is signed again.
type signingScheme struct{ required, optional []string }

var signingSchemes = []signingScheme{
	{[]string{"X-Amz-Signature"}, []string{"X-Amz-Algorithm", "X-Amz-Credential", "X-Amz-Date", "X-Amz-Expires", "X-Amz-SignedHeaders", "X-Amz-Security-Token"}},
	{[]string{"X-Goog-Signature"}, []string{"X-Goog-Algorithm", "X-Goog-Credential", "X-Goog-Date", "X-Goog-Expires", "X-Goog-SignedHeaders"}},
	{[]string{"AWSAccessKeyId", "Signature", "Expires"}, []string{"X-Amz-Security-Token"}},
	{[]string{"GoogleAccessId", "Signature", "Expires"}, nil},
	{[]string{"Key-Pair-Id", "Signature"}, []string{"Expires", "Policy"}}, // CloudFront
	{[]string{"sv", "sig", "sp", "se"}, []string{"st", "skt", "ske"}},     // Azure
}

// lastingID has a digest of the user's name and of the query, since either may
// choose the content. Only a cloud's signature is known not to.
func (a webAddress) lastingID() string {
	parts := strings.Split(a.url.RawQuery, "&")
	sets := func(part, key string) bool { return strings.EqualFold(strings.Split(part, "=")[0], key) }
	lacks := func(key string) bool {
		return !slices.ContainsFunc(parts, func(part string) bool { return sets(part, key) })
	}
	for _, scheme := range signingSchemes {
		if !slices.ContainsFunc(scheme.required, lacks) {
			for _, key := range slices.Concat(scheme.required, scheme.optional) {
				parts = slices.DeleteFunc(parts, func(part string) bool { return sets(part, key) })
			}
		}
	}
	rest := strings.Join(parts, "&")
	if user := a.url.User.Username(); user != "" {
		rest += " " + user
	}
	if rest == "" {
		return a.name()
	}
	return fmt.Sprintf("%s %x", a.name(), sha256.Sum256([]byte(rest)))
}

func (a webAddress) child(part string, isDir bool) address { return a.join(part, isDir) }

func (a webAddress) join(rel string, isDir bool) address {
	escaped := joinPath(a.url.EscapedPath(), (&url.URL{Path: rel}).EscapedPath(), isDir)
	a.url.Path, _ = url.PathUnescape(escaped)
	a.url.RawPath = escaped
	return a
}

func (a webAddress) send(ctx context.Context, header http.Header) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, a.url.String(), nil)
	if err != nil {
		return nil, permanent{err}
	}
	request.Header = header
	header.Set("User-Agent", "arrayfs")
	r, err := a.service.client.Do(request)
	if err != nil {
		return nil, withoutURL(err)
	}
	if r.StatusCode != http.StatusOK && r.StatusCode != http.StatusPartialContent {
		drain(r.Body)
		return nil, newStatusError(r, "", "check the URL's credentials, and whether its signature has expired")
	}
	return r, nil
}

func withoutURL(err error) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		return wrapped.Err
	}
	return err
}

func drain(body io.ReadCloser) {
	_, _ = io.CopyN(io.Discard, body, maxDrained)
	body.Close()
}

func (a webAddress) get(ctx context.Context, want request) (*response, error) {
	header := http.Header{"Accept-Encoding": {want.acceptEncoding()}}
	if !want.whole {
		header.Set("Range", want.rangeHeader())
	}
	if want.unless != "" {
		header.Set("If-None-Match", want.unless)
	}
	r, err := a.send(ctx, header)
	if err != nil {
		return nil, err
	}
	if strings.HasSuffix(r.Request.URL.Path, "/"+a.base()+"/") {
		drain(r.Body)
		return nil, permanent{errDirectory}
	}
	return newResponse(r, r.Body)
}
