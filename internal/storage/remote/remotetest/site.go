package remotetest

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"testing"
	"testing/fstest"
	"time"
)

// A Site is a server behind a proxy, with a folder for one test.
type Site struct {
	*Proxy
	// Root is the folder's URL, with a final slash.
	Root string
	// Endpoint is what --endpoint-url takes. It is empty for all but S3.
	Endpoint string
	// Put stores a file, or deletes it if data is nil. It bypasses the proxy.
	Put func(name string, data []byte)
	// NoBucket answers as the service does for a bucket that is gone.
	NoBucket Mishap
}

// Everywhere runs a test against each back end.
func Everywhere(t *testing.T, test func(t *testing.T, s *Site)) {
	t.Run("hf", func(t *testing.T) { test(t, NewHubSite(t)) })
	WhereFilesChange(t, test)
}

// WhereFilesChange leaves out the Hub, where a client keeps to the commit that it first saw.
func WhereFilesChange(t *testing.T, test func(t *testing.T, s *Site)) {
	t.Run("web", func(t *testing.T) { test(t, NewWebSite(t)) })
	InBuckets(t, "private", test)
}

// InBuckets runs a test in a bucket of each cloud: "private", or "public", which needs no credentials.
func InBuckets(t *testing.T, bucket string, test func(t *testing.T, s *Site)) {
	t.Run("s3", func(t *testing.T) { test(t, NewS3Site(t, bucket)) })
	t.Run("gs", func(t *testing.T) { test(t, NewGCSSite(t, bucket)) })
	t.Run("az", func(t *testing.T) { test(t, NewAzureSite(t, bucket)) })
}

// NewWebSite lists directories as Apache does.
func NewWebSite(t testing.TB) *Site {
	var mu sync.Mutex
	files := fstest.MapFS{}
	s := &Site{Put: func(name string, data []byte) {
		mu.Lock()
		defer mu.Unlock()
		if delete(files, "data/"+name); data != nil {
			files["data/"+name] = &fstest.MapFile{Data: data, ModTime: time.Now(), Sys: fmt.Sprintf(`"%x"`, sha256.Sum256(data))}
		}
	}}
	s.Proxy = NewProxy(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name := strings.Trim(r.URL.Path, "/")
		mu.Lock()
		file := files[name]
		entries, _ := files.ReadDir(name)
		mu.Unlock()
		switch {
		case file != nil:
			w.Header().Set("ETag", file.Sys.(string))
			http.ServeContent(w, r, "", file.ModTime, bytes.NewReader(file.Data))
		case len(entries) == 0:
			http.NotFound(w, r)
		case !strings.HasSuffix(r.URL.Path, "/"):
			http.Redirect(w, r, r.URL.EscapedPath()+"/", http.StatusMovedPermanently)
		default:
			fmt.Fprint(w, `<title>Index of /</title><a href="../">..</a><a href="?C=N">Name</a><a href="/">top</a>`)
			for _, entry := range entries {
				fmt.Fprintf(w, `<a href="%s%s">x</a>`, url.PathEscape(entry.Name()), map[bool]string{true: "/"}[entry.IsDir()])
			}
		}
	}))
	s.Root = s.URL + "/data/"
	return s
}
