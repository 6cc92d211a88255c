// Package remotetest gives tests a web server or a bucket on loopback, behind a
// proxy that counts traffic and injects faults. Start at Everywhere.
package remotetest

import (
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
)

// A Mishap answers in place of a server, which it may call.
type Mishap func(w http.ResponseWriter, r *http.Request, server http.Handler)

// A Proxy stands before a server, counts its traffic and injects mishaps.
type Proxy struct {
	URL             string
	requests, bytes atomic.Int64

	mu     sync.Mutex
	mishap Mishap
	times  int
}

// NewProxy listens on loopback until the test ends.
func NewProxy(t testing.TB, server http.Handler) *Proxy {
	p := new(Proxy)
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
	p.URL = front.URL
	return p
}

// Always is more requests than any test makes.
const Always = 1 << 30

// Inject strikes the next requests.
func (p *Proxy) Inject(times int, m Mishap) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.times, p.mishap = times, m
}

// Traffic returns what passed since the last call.
func (p *Proxy) Traffic() (requests, bytes int64) { return p.requests.Swap(0), p.bytes.Swap(0) }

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

// Status answers with a code and nothing else.
func Status(code int) Mishap {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { w.WriteHeader(code) }
}

// Reset breaks the connection.
func Reset(http.ResponseWriter, *http.Request, http.Handler) { panic(http.ErrAbortHandler) }

// Stall never answers.
func Stall(_ http.ResponseWriter, r *http.Request, _ http.Handler) { <-r.Context().Done() }

// BreakAfter ends a body early, at once or after stalling.
func BreakAfter(n int, stalls bool) Mishap {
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

// Without removes headers from the request, and from the answer, which it streams.
func Without(headers ...string) Mishap {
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
