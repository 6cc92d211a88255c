package fs

import (
	"encoding/json"
	"errors"
	"fmt"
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

// stats count what a mount served and keep its last failures, for `arrayfs status`.
type stats struct {
	started       time.Time
	logFile       string
	lent, decoded atomic.Int64

	mu       sync.Mutex
	failed   int64
	failures []mounts.Failure
}

func (st *stats) served(r *reply) {
	if r.decoded {
		st.decoded.Add(int64(r.size))
	} else {
		st.lent.Add(int64(r.size))
	}
}

// note counts a failure, and reports whether it differs from the last few.
func (st *stats) note(message string) bool {
	st.mu.Lock()
	defer st.mu.Unlock()
	st.failed++
	failure := mounts.Failure{Time: time.Now(), Count: 1, Message: message[:min(len(message), maxMessage)]}
	i := slices.IndexFunc(st.failures, func(f mounts.Failure) bool { return f.Message == failure.Message })
	if i >= 0 {
		failure.Count += st.failures[i].Count
		st.failures = slices.Delete(st.failures, i, i+1)
	} else if len(st.failures) == keptFailures {
		st.failures = slices.Delete(st.failures, 0, 1)
	}
	st.failures = append(st.failures, failure)
	return i < 0
}

// record logs err, but not again while a reader retries it.
func (s *server) record(err error) {
	if message := err.Error(); s.stats.note(message) {
		s.tree.Log.Error(message)
	}
}

// fail turns an error into what the reader gets.
func (s *server) fail(err error) fuse.Status {
	if errors.Is(err, errReaderLeft) {
		return fuse.EINTR
	}
	s.record(err)
	return fuse.EIO
}

// maxTasks keeps a status within mounts.StatusSize.
const maxTasks = 8

func (s *server) status() mounts.Status {
	st, cache := &s.stats, s.tree.Cache.Stats()
	tasks := s.tree.Tasks.Running()
	tasks = tasks[:min(len(tasks), maxTasks)]
	for i := range tasks {
		tasks[i].Name = fmt.Sprintf("%.200s", tasks[i].Name)
	}
	st.mu.Lock()
	defer st.mu.Unlock()
	return mounts.Status{
		PID: os.Getpid(), Started: st.started, LogFile: st.logFile, Overlay: s.overlayDir,
		MmapBytes: st.lent.Load(), DecodedBytes: st.decoded.Load(),
		CacheSize: cache.Budget, CacheUsed: cache.Used, CacheHits: cache.Hits, CacheMisses: cache.Misses,
		Nodes: s.table.count(), Goroutines: runtime.NumGoroutine(), Tasks: tasks,
		ErrorCount: st.failed, Errors: append([]mounts.Failure{}, st.failures...),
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
