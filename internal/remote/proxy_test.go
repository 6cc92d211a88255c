package remote

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/fstest"
	"time"

	"github.com/arrayfs/arrayfs/internal/source"
)

// TestMain keeps the SDK away from the user's own account and from the
// instance metadata service.
func TestMain(m *testing.M) {
	os.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	os.Setenv("AWS_CONFIG_FILE", os.DevNull)
	os.Setenv("AWS_SHARED_CREDENTIALS_FILE", os.DevNull)
	for _, name := range []string{"AWS_PROFILE", "AWS_CONTAINER_CREDENTIALS_FULL_URI", "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "AWS_WEB_IDENTITY_TOKEN_FILE"} {
		os.Unsetenv(name)
	}
	os.Exit(m.Run())
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// A mishap answers in place of a server, which it may call.
type mishap func(w http.ResponseWriter, r *http.Request, server http.Handler)

// A proxy stands before a server, counts its traffic and injects mishaps.
type proxy struct {
	url             string
	requests, bytes atomic.Int64

	mu     sync.Mutex
	mishap mishap
	times  int
}

func newProxy(t *testing.T, server http.Handler) *proxy {
	p := new(proxy)
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		p.requests.Add(1)
		w = &tap{w, func(b []byte) []byte {
			p.bytes.Add(int64(len(b)))
			return b
		}}
		p.mu.Lock()
		strike, mishap := p.times > 0, p.mishap
		p.times--
		p.mu.Unlock()
		if strike {
			mishap(w, r, server)
		} else {
			server.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(func() {
		front.CloseClientConnections()
		front.Close()
	})
	p.url = front.URL
	return p
}

const always = 1 << 30

// inject strikes the next requests.
func (p *proxy) inject(times int, m mishap) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.times, p.mishap = times, m
}

// traffic returns what passed since the last call.
func (p *proxy) traffic() (requests, bytes int64) { return p.requests.Swap(0), p.bytes.Swap(0) }

// A tap filters a body, and breaks the connection once it withholds a byte.
type tap struct {
	http.ResponseWriter
	filter func([]byte) []byte
}

func (t *tap) Flush() { t.ResponseWriter.(http.Flusher).Flush() }

func (t *tap) Write(b []byte) (int, error) {
	n, err := t.ResponseWriter.Write(t.filter(b))
	if err == nil && n < len(b) {
		t.Flush()
		panic(http.ErrAbortHandler)
	}
	return n, err
}

func status(code int) mishap {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { w.WriteHeader(code) }
}

func reset(http.ResponseWriter, *http.Request, http.Handler) { panic(http.ErrAbortHandler) }

func stall(_ http.ResponseWriter, r *http.Request, _ http.Handler) { <-r.Context().Done() }

// breakAfter ends a body early, at once or after stalling.
func breakAfter(n int, stalls bool) mishap {
	return func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		left := n
		server.ServeHTTP(&tap{w, func(b []byte) []byte {
			if left == 0 && stalls {
				w.(http.Flusher).Flush()
				<-r.Context().Done()
			}
			b = b[:min(len(b), left)]
			left -= len(b)
			return b
		}}, r)
	}
}

// without removes headers from the request, and from the answer, which it streams.
func without(headers ...string) mishap {
	return func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		answer := httptest.NewRecorder()
		for _, name := range headers {
			r.Header.Del(name)
		}
		server.ServeHTTP(answer, r)
		for name, values := range answer.Header() {
			w.Header()[name] = values
		}
		for _, name := range headers {
			w.Header().Del(name)
		}
		w.WriteHeader(answer.Code)
		w.(http.Flusher).Flush()
		_, _ = w.Write(answer.Body.Bytes())
	}
}

var quiet = log.New(io.Discard, "", 0)

// forwardTo keeps the Host header, which signatures cover.
func forwardTo(endpoint string) http.Handler {
	forward := httputil.NewSingleHostReverseProxy(must(url.Parse(endpoint)))
	forward.ErrorLog = quiet
	return forward
}

// A site is a server behind a proxy, with a folder for one test.
type site struct {
	*proxy
	root    string // the folder's URL, with a final slash
	options Options
	put     func(name string, data []byte) // nil data deletes
}

func (s *site) store() *store { return NewStore(s.options, nil).(*store) }

func (s *site) file(name string) source.Source { return must(s.store().Locate(s.root + name)).File }

func newWebSite(t *testing.T) *site {
	var mu sync.Mutex
	files := fstest.MapFS{}
	s := &site{put: func(name string, data []byte) {
		mu.Lock()
		defer mu.Unlock()
		if delete(files, "data/"+name); data != nil {
			files["data/"+name] = &fstest.MapFile{Data: data, ModTime: time.Now(), Sys: fmt.Sprintf(`"%x"`, sha256.Sum256(data))}
		}
	}}
	s.proxy = newProxy(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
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
	s.root = s.url + "/data/"
	return s
}

// everywhere runs a test against a web server and against S3.
func everywhere(t *testing.T, test func(t *testing.T, s *site)) {
	t.Run("web", func(t *testing.T) { test(t, newWebSite(t)) })
	t.Run("s3", func(t *testing.T) { test(t, newS3Site(t, "private")) })
}
