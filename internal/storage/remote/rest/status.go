package rest

import (
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/arrayfs/arrayfs/internal/storage/remote/backend"
)

var kinds = map[int]backend.Kind{
	http.StatusNotModified:                  backend.Unchanged,
	http.StatusUnauthorized:                 backend.Denied,
	http.StatusForbidden:                    backend.Denied,
	http.StatusNotFound:                     backend.Absent,
	http.StatusRequestTimeout:               backend.Busy,
	http.StatusPreconditionFailed:           backend.Changed,
	http.StatusRequestedRangeNotSatisfiable: backend.OutOfRange,
	http.StatusTooManyRequests:              backend.Busy,
}

// StatusError says what an answer's status means. detail is the service's own
// word for it, and advice is added to a denial. The caller may then refine the kind.
func StatusError(r *http.Response, detail, advice string) *backend.Error {
	seconds, _ := strconv.ParseUint(r.Header.Get("Retry-After"), 10, 16)
	e := &backend.Error{
		Kind: kinds[r.StatusCode], RetryAfter: time.Duration(seconds) * time.Second, Date: ServerTime(r.Header),
		Text: fmt.Sprintf("the server answered %d %s", r.StatusCode, http.StatusText(r.StatusCode)),
	}
	if r.StatusCode >= http.StatusInternalServerError && r.StatusCode != http.StatusNotImplemented {
		e.Kind = backend.Busy
	}
	if wait, spent := renewal(r.Header); spent && r.StatusCode == http.StatusTooManyRequests {
		e.Kind, e.RetryAfter = backend.Limited, max(wait, e.RetryAfter)
	}
	if detail != "" {
		e.Text += fmt.Sprintf(" (%q)", detail)
	}
	if e.Kind == backend.Denied {
		e.Text += "; " + advice
	}
	return e
}

// ServerTime returns when an answer was given by the server's clock, or zero.
// A cache may keep the first Date, and add how long it has held the answer.
func ServerTime(h http.Header) time.Time {
	date, err := http.ParseTime(h.Get("Date"))
	if err != nil {
		return time.Time{}
	}
	age, _ := strconv.ParseUint(h.Get("Age"), 10, 31)
	return date.Add(time.Duration(age) * time.Second)
}
