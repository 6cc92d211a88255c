package remote

import (
	"context"
	"fmt"
	"path"
	"strings"
	"time"
)

// An address is where an object or a directory lies, and how to ask for it.
type address interface {
	// name is for people, and holds no secret.
	name() string
	// id tells addresses apart within the process. It is never shown or saved.
	id() string
	// lastingID is the same for one object in any process. It holds no secret.
	lastingID() string
	// origin is the server.
	origin() string
	// base is the last element of the path.
	base() string
	// isDir reports whether the address is written as a directory's.
	isDir() bool
	// join returns the address of a relative path, taking this one as a directory.
	join(rel string, isDir bool) address
	// child is join for one part of a listing, which is taken as it is.
	child(part string, isDir bool) address

	// get makes one attempt. Any answer but 200 or 206 is a *statusError.
	get(ctx context.Context, r request) (*response, error)
	// list makes one attempt at a page of the names that begin with prefix.
	list(try *attempt, prefix, token string, limit int32) (page, error)
}

// A request asks for n bytes from off, or with n of 0 only for the version.
type request struct {
	off, n int64
	// unless is an ETag with which the answer is 304.
	unless string
	// whole leaves out the range.
	whole       bool
	acceptsGzip bool
}

func (r request) rangeHeader() string { return fmt.Sprintf("bytes=%d-%d", r.off, r.off+max(r.n, 1)-1) }

func (r request) acceptEncoding() string {
	if r.acceptsGzip {
		return "gzip"
	}
	return "identity"
}

// A page is part of a listing.
type page struct {
	items []item
	// newest is the latest time of an item, where the listing gives times.
	newest time.Time
	next   string // the token of the next page, if there is one
}

type item struct {
	part    string // of the key or the path
	name    string // in the directory, once the listing is complete
	isDir   bool
	version *version // of a file that is not empty, if the listing gives it
}

// joinPath is path.Join for a path from the root, where a slash marks a directory.
// It leaves alone repeated slashes, which are part of an object's name.
func joinPath(dir, rel string, isDir bool) string {
	joined := strings.TrimSuffix(dir, "/")
	for part := range strings.SplitSeq(rel, "/") {
		switch part {
		case "", ".":
		case "..":
			joined, _ = path.Split(joined)
			joined = strings.TrimSuffix(joined, "/")
		default:
			joined += "/" + part
		}
	}
	if isDir {
		return joined + "/"
	}
	return joined
}
