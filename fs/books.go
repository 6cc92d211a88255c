package fs

import (
	"encoding/json"
	"os"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"

	"github.com/arrayfs/arrayfs/internal/mounts"
)

const (
	keptFailures = 10
	// maxMessage keeps one failure, escaped as JSON, within a status reply.
	maxMessage = 1000
)

// books count what a mount served and keep its last failures, for `arrayfs status`.
type books struct {
	started       time.Time
	logFile       string
	lent, decoded atomic.Int64

	mu       sync.Mutex
	failed   int64
	failures []mounts.Failure
}

func (b *books) served(r *reply) {
	if r.decoded {
		b.decoded.Add(int64(r.size))
	} else {
		b.lent.Add(int64(r.size))
	}
}

// note counts a failure, and reports whether it differs from the last few.
func (b *books) note(message string) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.failed++
	failure := mounts.Failure{Time: time.Now(), Count: 1, Message: message[:min(len(message), maxMessage)]}
	i := slices.IndexFunc(b.failures, func(f mounts.Failure) bool { return f.Message == failure.Message })
	if i >= 0 {
		failure.Count += b.failures[i].Count
		b.failures = slices.Delete(b.failures, i, i+1)
	} else if len(b.failures) == keptFailures {
		b.failures = slices.Delete(b.failures, 0, 1)
	}
	b.failures = append(b.failures, failure)
	return i < 0
}

// record logs err, but not again while a reader retries it.
func (s *server) record(err error) {
	if message := err.Error(); s.books.note(message) {
		s.tree.Log.Error(message)
	}
}

// fail turns an error into what the reader gets.
func (s *server) fail(err error) fuse.Status {
	s.record(err)
	return fuse.EIO
}

func (s *server) status() mounts.Status {
	b, cache := &s.books, s.tree.Cache.Stats()
	b.mu.Lock()
	defer b.mu.Unlock()
	return mounts.Status{
		PID: os.Getpid(), Started: b.started, LogFile: b.logFile,
		MmapBytes: b.lent.Load(), DecodedBytes: b.decoded.Load(),
		CacheSize: cache.Budget, CacheUsed: cache.Used, CacheHits: cache.Hits, CacheMisses: cache.Misses,
		Nodes: s.table.count(), Goroutines: runtime.NumGoroutine(),
		ErrorCount: b.failed, Errors: append([]mounts.Failure{}, b.failures...),
	}
}

func (s *server) Ioctl(_ <-chan struct{}, in *fuse.IoctlIn, _ []byte, _ *fuse.IoctlOut, out []byte) fuse.Status {
	if in.Cmd != mounts.StatusRequest {
		return fuse.Status(syscall.ENOTTY)
	}
	for status := s.status(); ; status.Errors = status.Errors[1:] {
		text, err := json.Marshal(status)
		if err != nil {
			return s.fail(err)
		}
		if len(text) <= len(out) || len(status.Errors) == 0 {
			clear(out[copy(out, text):])
			return fuse.OK
		}
	}
}
