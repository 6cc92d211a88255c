package remote

import (
	"context"
	"net/url"
	"path"
	"strings"

	"github.com/arrayfs/arrayfs/internal/storage/remote/backend"
)

// An address is where an object or a directory lies.
type address struct {
	store backend.Store
	key   string
}

// name is for people, and holds no secret.
func (a address) name() string { return strings.TrimSuffix(a.store.Traits().Root+"/"+a.key, "/") }

// id tells addresses apart within the process. It is never shown or saved.
func (a address) id() string {
	t := a.store.Traits()
	return t.Endpoint + " " + a.name() + " " + t.Session
}

// lastingID is the same for one object in any process. It holds no secret.
func (a address) lastingID() string {
	t := a.store.Traits()
	if t.Site {
		return strings.TrimSuffix(a.name()+" "+t.Variant, " ")
	}
	return t.Endpoint + " " + a.name()
}

// origin is the server.
func (a address) origin() string {
	t := a.store.Traits()
	return t.Endpoint + " " + t.Root
}

// isListed reports a store whose listings are complete, as a web server's need not be.
func (a address) isListed() bool { return !a.store.Traits().Site }

// isFixed reports a store that never changes.
func (a address) isFixed() bool { return a.store.Traits().Fixed }

// isDir reports whether the address is written as a directory's.
func (a address) isDir() bool { return a.key == "" || strings.HasSuffix(a.key, "/") }

// base is the last element of the path.
func (a address) base() string {
	if a.isListed() {
		return path.Base(a.name())
	}
	u, err := url.Parse(a.name())
	switch {
	case err != nil:
		return path.Base(a.name())
	case strings.Trim(u.Path, "/") == "":
		return u.Hostname()
	}
	return path.Base(u.Path)
}

// join returns the address of a relative path, taking this one as a directory.
func (a address) join(rel string, isDir bool) address {
	if !a.isListed() {
		rel = (&url.URL{Path: rel}).EscapedPath()
	}
	a.key = strings.TrimPrefix(joinPath("/"+a.key, rel, isDir), "/")
	return a
}

// child is join for one part of a listing, which is taken as it is.
func (a address) child(part string, isDir bool) address {
	if !a.isListed() {
		return a.join(part, isDir)
	}
	if a.key += part; isDir {
		a.key += "/"
	}
	return a
}

// read makes one attempt at the object's bytes as they are stored.
func (a address) read(ctx context.Context, want backend.Range) (*backend.Response, error) {
	return backend.ReadStored(ctx, a.store, a.key, want)
}

// list makes one attempt at a page of the directory.
func (a address) list(try *attempt, q backend.Query) (backend.Page, error) {
	q.Dir = a.key
	return a.store.List(try, q)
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
