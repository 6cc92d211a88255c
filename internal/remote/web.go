package remote

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"html"
	"io"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/arrayfs/arrayfs/internal/fault"
)

const (
	maxRedirects = 10
	// maxIndexPage bounds a web server's listing of a directory.
	maxIndexPage = 64 << 20
	// maxDrained is how much of an unwanted body is read to keep its connection.
	maxDrained = 16 << 10
)

// tune fits a transport to many parallel reads of stored bytes.
func tune(t *http.Transport) {
	t.MaxIdleConns, t.MaxIdleConnsPerHost = 2*maxAhead, 2*maxAhead
	t.DisableCompression = true
	// HTTP/2 would put all requests on one connection, and so on one server.
	t.Protocols = new(http.Protocols)
	t.Protocols.SetHTTP1(true)
}

type webService struct{ client http.Client }

func newWebService() *webService {
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, IdleConnTimeout: DefaultTimeout}
	tune(transport)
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

// signing lists the parts of a query that change when a URL is signed again.
var signing = []string{"signature", "expires", "awsaccesskeyid", "googleaccessid", "key-pair-id", "policy", "sig", "st", "se"}

func (a webAddress) id() string {
	parts := strings.Split(a.url.RawQuery, "&")
	key := func(part string) string {
		key, _, _ := strings.Cut(strings.ToLower(part), "=")
		return key
	}
	if slices.ContainsFunc(parts, func(part string) bool { return key(part) == "sig" || strings.HasSuffix(key(part), "signature") }) {
		parts = slices.DeleteFunc(parts, func(part string) bool {
			return slices.Contains(signing, key(part)) || strings.HasPrefix(key(part), "x-amz-") || strings.HasPrefix(key(part), "x-goog-")
		})
	}
	if rest := strings.Join(parts, "&"); rest != "" {
		return fmt.Sprintf("%s %x", a.name(), sha256.Sum256([]byte(rest)))
	}
	return a.name()
}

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
	header.Set("Accept-Encoding", "identity")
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
	header := http.Header{"Range": {want.rangeHeader()}}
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

var (
	errNoListing = permanent{fault.Unsupportedf("the server does not list this directory; name its files, consolidate a Zarr group's metadata, or use s3://")}

	// Apache, nginx and Python head their listings like this.
	indexTitle = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)<title>\s*(Index of|Directory listing for) `) })
	indexLink  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)<a\s[^>]*?href="(?:\./)?([^"/?#]+/?)"`) })
)

// list reads a page of links, if that is a listing and not just any page.
func (a webAddress) list(ctx context.Context, prefix, _ string, _ int32) (page, error) {
	r, err := a.send(ctx, http.Header{})
	if _, answered := errors.AsType[*statusError](err); answered && !transient(err, true) {
		return page{}, errNoListing
	} else if err != nil {
		return page{}, err
	}
	defer r.Body.Close()
	text, err := io.ReadAll(io.LimitReader(r.Body, maxIndexPage))
	if err != nil {
		return page{}, err
	}
	if len(text) == maxIndexPage || !indexTitle().Match(text) {
		return page{}, errNoListing
	}
	var p page
	for _, link := range indexLink().FindAllSubmatch(text, -1) {
		escaped, isDir := strings.CutSuffix(html.UnescapeString(string(link[1])), "/")
		name, err := url.PathUnescape(escaped)
		if err == nil && strings.HasPrefix(name, prefix) && !strings.HasPrefix(escaped, "mailto:") {
			p.items = append(p.items, item{name: name, isDir: isDir})
		}
	}
	return p, nil
}
