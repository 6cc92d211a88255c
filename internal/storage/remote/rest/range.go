package rest

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/arrayfs/arrayfs/internal/storage/remote/backend"
)

// RangeHeader returns the value of Range for a request that is not whole.
func RangeHeader(want backend.Range) string {
	return fmt.Sprintf("bytes=%d-%d", want.Off, want.Off+max(want.N, 1)-1)
}

// AcceptEncoding returns the value of that header.
func AcceptEncoding(want backend.Range) string {
	if want.AcceptsGzip {
		return "gzip"
	}
	return "identity"
}

// NewRangeRequest returns a GET for a range, to which the caller adds its credentials.
func NewRangeRequest(ctx context.Context, url string, want backend.Range) (*http.Request, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, backend.Permanent(WithoutURL(err))
	}
	request.Header.Set("Accept-Encoding", AcceptEncoding(want))
	if !want.Whole {
		request.Header.Set("Range", RangeHeader(want))
	}
	if want.Unless != "" {
		request.Header.Set("If-None-Match", want.Unless)
	}
	return request, nil
}

// ReadRange sends what NewRangeRequest made.
func (c *Client) ReadRange(request *http.Request) (*backend.Response, error) {
	r, err := c.Do(request)
	if err != nil {
		return nil, err
	}
	return NewResponse(r, r.Body)
}

var contentRange = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(?i:bytes) (\d{1,18})-(\d{1,18})/(\d{1,18}|\*)$`) })

// NewResponse reads the headers of a 200 or 206 answer.
func NewResponse(r *http.Response, body io.ReadCloser) (*backend.Response, error) {
	answer := &backend.Response{Body: body, Version: backend.Version{
		Size: r.ContentLength, ETag: r.Header.Get("ETag"), Seen: ServerTime(r.Header),
		Encoding: strings.ToLower(r.Header.Get("Content-Encoding")), NoRanges: true,
	}}
	answer.Modified, _ = http.ParseTime(r.Header.Get("Last-Modified"))
	answer.Transcoded = answer.Encoding == "" && r.Header.Get("X-Goog-Stored-Content-Encoding") == "gzip"
	span := r.Header.Get("Content-Range")
	if r.StatusCode == http.StatusOK && span == "" {
		return answer, nil
	}
	if part := contentRange().FindStringSubmatch(span); part != nil {
		answer.Start, _ = strconv.ParseInt(part[1], 10, 64)
		last, _ := strconv.ParseInt(part[2], 10, 64)
		if answer.Size, answer.NoRanges = -1, false; part[3] != "*" {
			answer.Size, _ = strconv.ParseInt(part[3], 10, 64)
		}
		if answer.Start <= last && (answer.Size < 0 || last < answer.Size) && r.ContentLength <= last+1-answer.Start {
			return answer, nil
		}
	}
	body.Close()
	return nil, backend.Permanent(fmt.Errorf("the server answered a range with Content-Range %q", span))
}
