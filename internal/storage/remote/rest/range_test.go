package rest

import (
	"net/http"
	"testing"
)

// FuzzAnswer checks that no headers put a body outside its object.
func FuzzAnswer(f *testing.F) {
	f.Add("bytes 0-9/10", int64(10))
	f.Add("bytes 5-4/*", int64(-1))
	f.Fuzz(func(t *testing.T, span string, length int64) {
		r, err := NewResponse(&http.Response{StatusCode: http.StatusPartialContent, ContentLength: length, Header: http.Header{"Content-Range": {span}}}, http.NoBody)
		if err == nil && (r.Start < 0 || r.Size >= 0 && (r.Start >= r.Size || length > r.Size-r.Start)) {
			t.Errorf("%d bytes at %d of %d", length, r.Start, r.Size)
		}
	})
}
