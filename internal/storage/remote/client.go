// Package remote reads URLs as sources. Each scheme is a folder beside it, and a line in schemes.go.
//
// Start at NewClient. An object is pinned to the version that was first seen and
// read in blocks, which are kept in memory and in the disk cache. No name or
// error holds a password or a query. Everything is safe for concurrent use.
package remote

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/resources"
	"github.com/arrayfs/arrayfs/internal/resources/lazy"
	"github.com/arrayfs/arrayfs/internal/resources/readahead"
	"github.com/arrayfs/arrayfs/internal/storage/blocks"
	"github.com/arrayfs/arrayfs/internal/storage/diskcache"
	"github.com/arrayfs/arrayfs/internal/storage/remote/backend"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/internal/storage/stream"
)

// DefaultTimeout is how long a request is retried while nothing arrives.
const DefaultTimeout = time.Minute

const (
	// blockSize is the unit in which objects are fetched and cached.
	blockSize = blocks.Size
	// pieceSize is that unit for a scattered range, of at most maxPieces.
	pieceSize, maxPieces = 16 << 10, 64
	// maxRequest is the most blocks in one request; longer runs go in parallel.
	maxRequest = blocks.Extent
	// maxWindow is the furthest that one reader is read ahead of.
	maxWindow = 64 << 20
	// maxKnown bounds the names whose version or absence is remembered.
	maxKnown = 1 << 19
)

// Options configure a client. The zero value works.
type Options struct {
	*resources.Runtime
	Disk *diskcache.Cache
	// EndpointURL is an S3 service other than Amazon's.
	EndpointURL string
	// NoSignRequest reads buckets without credentials.
	NoSignRequest bool
	// RequestPayer agrees to pay for requests to a bucket that demands it.
	RequestPayer bool
	// Headers are what web.HeadersFor returns.
	Headers map[string]http.Header
	// Timeout replaces DefaultTimeout.
	Timeout time.Duration
}

// A client is what the remote files of one mount share.
type client struct {
	Options
	local       source.Locator
	services    services
	ahead       readahead.Policy
	streams     *stream.Pool // undoes a Content-Encoding
	servers     sync.Map     // by origin
	prelistings sync.Map     // by prefix
	advised     sync.Once
	unsaved     atomic.Int64 // the bytes that trails may hold

	mu    sync.Mutex
	known map[string]*lookup
}

// NewClient finds URLs, and leaves all other locations to local.
// It reads no configuration and makes no connection until it is given a URL.
func NewClient(o Options, local source.Locator) source.Locator {
	if o.Runtime == nil {
		o.Runtime = resources.New(resources.Options{})
	}
	o.Timeout = cmp.Or(o.Timeout, DefaultTimeout)
	window := min(maxWindow, o.Cache.Budget()/4)
	return &client{
		Options:  o,
		local:    local,
		services: newServices(backend.Options{Runtime: o.Runtime, EndpointURL: o.EndpointURL, NoSignRequest: o.NoSignRequest, RequestPayer: o.RequestPayer, Headers: o.Headers}),
		ahead:    readahead.Policy{Gap: 2 * blockSize, After: 4 * blockSize, Max: window, DropAfter: window / 2, Keep: window / 2},
		streams:  stream.NewPool(stream.Options{Runtime: o.Runtime, Disk: o.Disk}),
		known:    map[string]*lookup{},
	}
}

// IsURL reports whether location begins with a scheme, known or not.
func IsURL(location string) bool {
	scheme, _, ok := strings.Cut(location, "://")
	return ok && scheme != "" && strings.Trim(strings.ToLower(scheme), "abcdefghijklmnopqrstuvwxyz0123456789+-") == ""
}

// CutQuery splits a web address before its query. No other location has one.
func CutQuery(location string) (before, query string) {
	scheme, _, _ := strings.Cut(strings.ToLower(location), "://")
	if at := strings.IndexByte(location, '?'); at >= 0 && (scheme == "http" || scheme == "https") {
		return location[:at], location[at:]
	}
	return location, ""
}

// Locate implements source.Locator.
func (s *client) Locate(ctx context.Context, location string) (source.Place, error) {
	if !IsURL(location) {
		return s.local.Locate(ctx, location)
	}
	at, err := s.services.parse(location)
	if err != nil {
		return source.Place{}, err
	}
	place, err := s.locate(ctx, at)
	if d, ok := place.Dir.(*dir); ok && at.key == "" {
		d.bare = !strings.HasSuffix(location, "/")
	}
	return place, missingBucket(err)
}

// missingBucket makes a bucket that is not there an absence, which it is only
// for a location that a user gives. A file in a dataset is then not known to be absent.
func missingBucket(err error) error {
	if errors.Is(err, errNoBucket) {
		return fault.Missingf("%s", err.Error())
	}
	return err
}

func (s *client) locate(ctx context.Context, at address) (_ source.Place, err error) {
	if !at.isDir() {
		if at.store.Traits().ListsAfter {
			s.prelist(ctx, at)
		}
		var file *object
		parent := &dir{client: s, at: at.join("..", true)}
		if file, err = parent.object(ctx, at, false); err == nil {
			return parent.filePlace(ctx, file, at.base())
		}
		// A store that may not be listed refuses what it lacks.
		if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) {
			return source.Place{}, err
		}
	}
	d := &dir{client: s, at: at.join(".", true)}
	if dirErr := d.confirm(ctx, at.isDir() || errors.Is(err, backend.ErrDirectory)); dirErr != nil {
		if err == nil || !errors.Is(dirErr, fs.ErrNotExist) && !errors.Is(dirErr, fs.ErrPermission) {
			err = dirErr
		}
		return source.Place{}, err
	}
	return d.place(), nil
}

// Glob implements source.Locator.
func (s *client) Glob(ctx context.Context, pattern string) ([]source.Place, error) {
	if !IsURL(pattern) {
		return s.local.Glob(ctx, pattern)
	}
	at, err := s.services.parse(pattern)
	if err != nil {
		return nil, err
	}
	if at.isListed() {
		// What comes before the first wildcard is taken as it is written.
		root := at
		root.key = at.key[:strings.LastIndexByte(at.key[:strings.IndexAny(at.key+"*", `*?[\`)], '/')+1]
		places, err := (&dir{client: s, at: root}).glob(ctx, at.key[len(root.key):])
		return places, missingBucket(err)
	}
	// In a web address, ? begins the query and brackets may hold the host.
	if before, _, _ := strings.Cut(pattern, "?"); strings.Contains(before, "*") {
		return nil, fault.Usagef("%s: a web server cannot match wildcards; give a range such as 'train-{000..146}.tar'", at.name())
	}
	place, err := s.Locate(ctx, pattern)
	if err != nil {
		return nil, err
	}
	return []source.Place{place}, nil
}

// A lookup is the one answer that a name gets.
type lookup struct {
	answer lazy.Value[answer]

	denied bool // under the client's lock
}

// An answer is an object, or its absence.
type answer struct {
	file *object
	err  error
}

// denied reports whether a request for the address has been answered with 404.
func (s *client) denied(at address) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	l := s.known[at.id()]
	return l != nil && l.denied
}

// remember calls find unless the object, or its absence, is known already.
func (s *client) remember(ctx context.Context, at address, find func(context.Context) (*object, error)) (*object, error) {
	id := at.id()
	s.mu.Lock()
	l, ok := s.known[id]
	if !ok {
		for other := range s.known {
			if len(s.known) < maxKnown {
				break
			}
			delete(s.known, other)
		}
		l = new(lookup)
		s.known[id] = l
	}
	s.mu.Unlock()
	found, err := l.answer.Get(ctx, func(ctx context.Context) (answer, error) {
		file, err := find(ctx)
		if !errors.Is(err, fs.ErrNotExist) {
			return answer{file: file}, err
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		l.denied = !errors.Is(err, backend.ErrDirectory)
		return answer{err: err}, nil
	})
	return found.file, cmp.Or(err, found.err)
}
