package backend

import (
	"strings"
	"time"
)

// Settling is how long after its Last-Modified, which is in whole seconds, an
// object can no longer be written again within the same second.
const Settling = 2 * time.Second

// A Version is what an object was like when it was seen.
type Version struct {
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

// HasStrongETag reports an ETag that stands for the very bytes. A weak one
// promises only the same meaning (RFC 9110, 8.8.1).
func (v Version) HasStrongETag() bool {
	return BareETag(v.ETag) != "" && !strings.HasPrefix(v.ETag, "W/")
}

// Settled reports that Modified was in the past, so that a change would alter it.
func (v Version) Settled() bool { return !v.Modified.IsZero() && v.Seen.Sub(v.Modified) >= Settling }

// Fresh reports that Modified was about the time of the answer.
func (v Version) Fresh() bool { return !v.Modified.IsZero() && v.Seen.Sub(v.Modified).Abs() < Settling }

// Validated reports whether Same can tell this version from every later one.
func (v Version) Validated() bool { return v.HasStrongETag() || !v.Modified.IsZero() && !v.Fresh() }

// Same reports whether nothing tells a later answer from this version.
func (v Version) Same(later Version) bool {
	switch {
	case later.Size >= 0 && later.Size != v.Size, BareETag(v.ETag) != BareETag(later.ETag):
		return false
	case v.HasStrongETag():
		return later.HasStrongETag()
	}
	// Some servers put the time of each answer in Last-Modified.
	return v.Encoding == later.Encoding && (v.Modified.Equal(later.Modified) || v.ETag != "" && v.Fresh())
}

// BareETag returns an ETag without its quotes and its mark of weakness.
func BareETag(tag string) string { return strings.Trim(strings.TrimPrefix(tag, "W/"), `"`) }
