// Package backend is what package remote asks of each scheme: a Store, which
// makes single attempts at Stat, ReadRange and List, and an Error of a known kind
// when the server says no. Retrying, caching and pinning a version are remote's.
package backend

import (
	"context"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/arrayfs/arrayfs/internal/resources"
)

// PageSize is how many names a listing asks for at a time.
const PageSize = 1000

// Options are the user's, for every scheme.
type Options struct {
	*resources.Runtime
	// EndpointURL is an S3 service other than Amazon's.
	EndpointURL string
	// NoSignRequest reads buckets without credentials.
	NoSignRequest bool
	// RequestPayer agrees to pay for requests to a bucket that demands it.
	RequestPayer bool
	// Headers are credentials for web servers, by what rest.Origin calls those.
	Headers map[string]http.Header
}

// A Service is one scheme. It is made when its first URL is met, and is safe for concurrent use.
type Service interface {
	// Parse splits a URL into its store and its key. It makes no request.
	Parse(url string) (store Store, key string, err error)
}

// A Store holds objects by key: a bucket, a repository or a web server.
// A key has no leading slash, and that of a directory is empty or ends in one.
type Store interface {
	Traits() Traits
	// Stat returns an object's current version.
	Stat(ctx context.Context, key string) (Version, error)
	// ReadRange opens an object's current version. The answer may begin before the range, and end anywhere.
	ReadRange(ctx context.Context, key string, want Range) (*Response, error)
	// List returns one page. A bucket's directory that is absent gives an empty one.
	List(ctx context.Context, q Query) (Page, error)
}

// Traits describe a store.
type Traits struct {
	// Root is the URL of the empty key, with no final slash and no secret.
	Root string
	// Endpoint is the service, where Root does not say it. It holds no secret.
	Endpoint string
	// Session tells apart stores that differ only in their secrets. It is never shown or saved.
	Session string
	// Variant is the part of Session that may choose the content, as a digest.
	Variant string
	// Site marks a web server. Its keys are escaped paths, it may not list
	// them, and it applies a Content-Encoding of its own.
	Site bool
	// ListsAfter is set where Query.After works.
	ListsAfter bool
	// Fixed marks a commit. It never changes, and its Stat is cheap and tells directories too.
	Fixed bool
	// Dataset marks a store that is published as one dataset.
	Dataset bool
}

// A Range asks for N bytes from Off.
type Range struct {
	Off, N int64
	// Whole asks for all of the object instead.
	Whole bool
	// Unless is an ETag with which the answer is an Error of the kind Unchanged.
	Unless      string
	AcceptsGzip bool
}

// A Response is some of an object, and the version that it is of.
type Response struct {
	Version
	Body  io.ReadCloser
	Start int64 // the offset at which the body begins
	// Transcoded is set where Google Cloud Storage has decompressed the object.
	Transcoded bool
}

// A Query asks for the names in the directory Dir that begin with Prefix.
type Query struct {
	Dir, Prefix string
	// Deep asks for the files at every depth, and for no directories.
	Deep bool
	// After is a key that all of the names follow.
	After string
	// Token is the last page's Next.
	Token string
	Limit int
}

// A Page is part of a listing.
type Page struct {
	Items []Item
	// Newest is the latest time of an item, where the listing gives times.
	Newest time.Time
	Next   string // the token of the next page, if there is one
}

// An Item is a file or a directory in a listing.
type Item struct {
	// Part is what follows Query.Dir in the key, with no final slash for a directory.
	Part  string
	IsDir bool
	// Version is that of a file that is not empty, if the listing gives what a read would.
	Version *Version
}

// IsPlain reports whether a directory can have an entry of that name.
func IsPlain(name string) bool {
	return name != "" && name != "." && name != ".." && !strings.ContainsAny(name, "/\x00")
}

// A Monitor ends an attempt when it has stalled.
type Monitor interface {
	// Arrived says that the server has sent something.
	Arrived()
	// Progressed says that the next attempt would not begin where this one did.
	Progressed()
}

// MonitorKey finds the Monitor in the context of an attempt.
type MonitorKey struct{}

// Watch lets a store read a long body, such as a listing. Without it, an attempt
// counts as stalled until it returns; with it, only while nothing arrives.
func Watch(ctx context.Context, body io.Reader) io.Reader {
	if m, ok := ctx.Value(MonitorKey{}).(Monitor); ok {
		return watched{body, m}
	}
	return body
}

type watched struct {
	body    io.Reader
	monitor Monitor
}

func (w watched) Read(p []byte) (int, error) {
	defer w.monitor.Arrived()
	return w.body.Read(p)
}

// Progress is for a store that needs several requests in one attempt, and keeps what each brings.
func Progress(ctx context.Context) {
	if m, ok := ctx.Value(MonitorKey{}).(Monitor); ok {
		m.Progressed()
	}
}
