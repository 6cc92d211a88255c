package remote

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"path"
	"strings"
	"time"
)

// An address is where an object or a directory lies, and how to ask for it.
type address interface {
	// name is for people, and holds no secret.
	name() string
	// id tells addresses apart, in any process. It holds no secret either.
	id() string
	// origin is the server.
	origin() string
	// base is the last element of the path.
	base() string
	// isDir reports whether the address is written as a directory's.
	isDir() bool
	// join returns the address of a relative path, taking this one as a directory.
	join(rel string, isDir bool) address

	// get makes one attempt. Any answer but 200 or 206 is a *statusError.
	get(ctx context.Context, r request) (*response, error)
	// list makes one attempt at a page of the names that begin with prefix.
	list(ctx context.Context, prefix, token string, limit int32) (page, error)
}

// A request asks for n bytes from off, or with n of 0 only for the version.
type request struct {
	off, n int64
	// unless is an ETag with which the answer is 304.
	unless string
}

func (r request) rangeHeader() string { return fmt.Sprintf("bytes=%d-%d", r.off, r.off+max(r.n, 1)-1) }

// A version is what an object was like when it was seen.
type version struct {
	Size     int64 // -1 if the server did not say
	ETag     string
	Modified time.Time
	// Settled is set where Modified was in the past, so that a change would alter it.
	Settled bool
	// NoRanges is set where the server answered a range with the whole object.
	NoRanges bool
}

// same reports whether two answers are about the same bytes.
func (v version) same(other version) bool {
	if other.Size >= 0 && other.Size != v.Size || bareETag(v.ETag) != bareETag(other.ETag) {
		return false
	}
	return v.ETag != "" || v.Modified.Equal(other.Modified)
}

func bareETag(tag string) string { return strings.Trim(strings.TrimPrefix(tag, "W/"), `"`) }

type response struct {
	version
	body  io.ReadCloser
	start int64 // the offset at which the body begins
}

// newResponse reads the headers of a 200 or 206 answer.
func newResponse(r *http.Response, body io.ReadCloser) (*response, error) {
	answer := &response{version: version{Size: r.ContentLength, ETag: r.Header.Get("ETag"), NoRanges: true}, body: body}
	if modified, err := http.ParseTime(r.Header.Get("Last-Modified")); err == nil {
		now, _ := http.ParseTime(r.Header.Get("Date"))
		answer.Modified, answer.Settled = modified, now.Sub(modified) > time.Second
	}
	span := r.Header.Get("Content-Range")
	if r.StatusCode == http.StatusOK && span == "" {
		return answer, nil
	}
	var last int64
	if _, err := fmt.Sscanf(span, "bytes %d-%d/%d", &answer.start, &last, &answer.Size); err != nil ||
		answer.start < 0 || last < answer.start || last >= answer.Size || r.ContentLength > last+1-answer.start {
		body.Close()
		return nil, permanent{fmt.Errorf("the server answered a range with Content-Range %q", span)}
	}
	answer.NoRanges = false
	return answer, nil
}

// A page is part of a listing.
type page struct {
	items []item
	next  string // the token of the next page, if there is one
}

type item struct {
	name    string
	isDir   bool
	version *version // of a file, if the listing gives it
}

// isPlain reports whether a directory can have an entry of that name.
func (it item) isPlain() bool {
	return it.name != "" && it.name != "." && it.name != ".." && !strings.ContainsAny(it.name, "/\x00")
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
