package remote

import (
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
)

// settling is how long after its Last-Modified, which is in whole seconds, an
// object can no longer be written again within the same second.
const settling = 2 * time.Second

// A version is what an object was like when it was seen.
type version struct {
	Size     int64 // -1 if the server did not say
	ETag     string
	Modified time.Time
	// Seen is the server's time of the answer, or zero.
	Seen time.Time
	// Encoding is the Content-Encoding, in lower case.
	Encoding string
	// NoRanges is set where the object is read only from its start.
	NoRanges bool
}

// hasStrongETag reports an ETag that stands for the very bytes. A weak one
// promises only the same meaning (RFC 9110, 8.8.1).
func (v version) hasStrongETag() bool {
	return bareETag(v.ETag) != "" && !strings.HasPrefix(v.ETag, "W/")
}

// settled reports that Modified was in the past, so that a change would alter it.
func (v version) settled() bool { return !v.Modified.IsZero() && v.Seen.Sub(v.Modified) >= settling }

// fresh reports that Modified was about the time of the answer.
func (v version) fresh() bool { return !v.Modified.IsZero() && v.Seen.Sub(v.Modified).Abs() < settling }

// validated reports whether same can tell this version from every later one.
func (v version) validated() bool { return v.hasStrongETag() || !v.Modified.IsZero() && !v.fresh() }

// same reports whether nothing tells a later answer from this version.
func (v version) same(later version) bool {
	switch {
	case later.Size >= 0 && later.Size != v.Size, bareETag(v.ETag) != bareETag(later.ETag):
		return false
	case v.hasStrongETag():
		return later.hasStrongETag()
	}
	// Some servers put the time of each answer in Last-Modified.
	return v.Encoding == later.Encoding && (v.Modified.Equal(later.Modified) || v.ETag != "" && v.fresh())
}

func bareETag(tag string) string { return strings.Trim(strings.TrimPrefix(tag, "W/"), `"`) }

// serverTime returns when an answer was given by the server's clock, or zero.
// A cache may keep the first Date, and add how long it has held the answer.
func serverTime(h http.Header) time.Time {
	date, err := http.ParseTime(h.Get("Date"))
	if err != nil {
		return time.Time{}
	}
	age, _ := strconv.ParseUint(h.Get("Age"), 10, 31)
	return date.Add(time.Duration(age) * time.Second)
}

type response struct {
	version
	body  io.ReadCloser
	start int64 // the offset at which the body begins
	// transcoded is set where Google Cloud Storage has decompressed the object.
	transcoded bool
}

var contentRange = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(?i:bytes) (\d{1,18})-(\d{1,18})/(\d{1,18}|\*)$`) })

// newResponse reads the headers of a 200 or 206 answer.
func newResponse(r *http.Response, body io.ReadCloser) (*response, error) {
	answer := &response{body: body, version: version{
		Size: r.ContentLength, ETag: r.Header.Get("ETag"), Seen: serverTime(r.Header),
		Encoding: strings.ToLower(r.Header.Get("Content-Encoding")), NoRanges: true,
	}}
	answer.Modified, _ = http.ParseTime(r.Header.Get("Last-Modified"))
	answer.transcoded = answer.Encoding == "" && r.Header.Get("X-Goog-Stored-Content-Encoding") == "gzip"
	span := r.Header.Get("Content-Range")
	if r.StatusCode == http.StatusOK && span == "" {
		return answer, nil
	}
	if part := contentRange().FindStringSubmatch(span); part != nil {
		answer.start, _ = strconv.ParseInt(part[1], 10, 64)
		last, _ := strconv.ParseInt(part[2], 10, 64)
		if answer.Size, answer.NoRanges = -1, false; part[3] != "*" {
			answer.Size, _ = strconv.ParseInt(part[3], 10, 64)
		}
		if answer.start <= last && (answer.Size < 0 || last < answer.Size) && r.ContentLength <= last+1-answer.start {
			return answer, nil
		}
	}
	body.Close()
	return nil, permanent{fmt.Errorf("the server answered a range with Content-Range %q", span)}
}
