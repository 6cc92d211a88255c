package remote

import (
	"bytes"
	"compress/gzip"
	"errors"
	"net/http"
	"strings"
	"testing"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/remote/remotetest"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

func gzipped(data []byte) []byte {
	var stored bytes.Buffer
	w := gzip.NewWriter(&stored)
	must(w.Write(data))
	w.Close()
	return stored.Bytes()
}

func TestContentEncoding(t *testing.T) {
	plain := content[:600_000]
	stored := gzipped(plain)
	for _, c := range []struct {
		name, encoding string
		want           []byte
	}{
		{"a.npy", "gzip", plain}, {"a.npy.gz", "gzip", stored}, {"a.npy", "UTF-8", stored}, {"a.npy", "br", nil}, {"a.npy", "zstd", nil},
	} {
		s := newWebSite(t)
		s.Put(c.name, stored)
		s.Inject(remotetest.Always, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
			rewrite(w, r, server, func(h http.Header) { h.Set("Content-Encoding", c.encoding) })
		})
		place, err := s.client().Locate(t.Context(), s.Root+c.name)
		if c.want == nil && (!errors.Is(err, fault.ErrUnsupported) || errors.Is(err, fault.ErrDamaged) || !strings.Contains(err.Error(), "Content-Encoding")) ||
			c.want != nil && (err != nil || !bytes.Equal(must(source.ReadAll(t.Context(), place.File, 1<<20)), c.want)) {
			t.Errorf("%s as %s gave %v, or other bytes", c.name, c.encoding, err)
		}
	}
}

// The server follows https://cloud.google.com/storage/docs/transcoding.
func TestObjectThatGoogleWouldDecompress(t *testing.T) {
	plain := bytes.Repeat([]byte("1,2\n"), 1000)
	stored := gzipped(plain)
	bucket := flatBucket{"data/a.csv": string(stored)}
	root := func() source.Dir {
		return must(mockS3(t, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("X-Goog-Stored-Content-Encoding", "gzip")
			switch {
			case !strings.HasSuffix(r.URL.Path, ".csv"):
				bucket.ServeHTTP(w, r)
			case r.Header.Get("Accept-Encoding") == "gzip":
				rewrite(w, r, bucket, func(h http.Header) { h.Set("Content-Encoding", "gzip") })
			default:
				w.Header().Set("ETag", `W/"1"`)
				w.(http.Flusher).Flush()
				_, _ = w.Write(plain)
			}
		}).Locate(t.Context(), "s3://bucket/data/")).Dir
	}
	for _, listed := range []bool{false, true} {
		for dir, want := range map[source.Dir][]byte{root(): stored, source.Snapshot(root()): plain} {
			if listed {
				must(dir.List(t.Context()))
			}
			if got := must(source.ReadAll(t.Context(), must(dir.Open(t.Context(), "a.csv")), 1<<20)); !bytes.Equal(got, want) {
				t.Errorf("listed %v: got %d bytes, want %d", listed, len(got), len(want))
			}
		}
	}
}
