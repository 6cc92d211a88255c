package fs

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"
)

// slowFailures are the reads that failed after a wait. When a read into its cache
// fails, the kernel asks once more for the reader, who would thus wait for a
// stalled server twice. That one retry fails at once. What the reader itself
// tries afterwards is a new attempt.
type slowFailures struct {
	noted atomic.Bool // spares the reads of a sound mount the lock

	mu       sync.Mutex
	byReader map[fileReader]slowFailure
}

type fileReader struct {
	node   uint64
	thread uint32
}

// A slowFailure is a range that failed, or else where its retry was refused.
type slowFailure struct {
	start, end uint64
	at         time.Time
	retried    bool
}

const (
	// slowRead is the time from which a failed read is not worth a retry.
	slowRead = 100 * time.Millisecond
	// retryWithin is how long the kernel's retry may take to arrive.
	retryWithin     = time.Second
	maxSlowFailures = 4096
)

// note learns that a read has failed.
func (f *slowFailures) note(in *fuse.ReadIn, began time.Time) {
	if time.Since(began) < slowRead || in.Fh == directHandle || in.Flags&directFlag != 0 {
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	who := fileReader{in.NodeId, in.Pid}
	failure := slowFailure{start: in.Offset, end: in.Offset + uint64(in.Size), at: time.Now()}
	switch old := f.byReader[who]; {
	case old.retried && (began.Before(old.at) || in.Offset == old.start):
		return // the reader has its error, or asked for a page that failed before, which is not retried
	case !old.retried && time.Since(old.at) < retryWithin: // the kernel reads ahead in several requests
		failure.start, failure.end = min(failure.start, old.start), max(failure.end, old.end)
	}
	if f.byReader == nil || len(f.byReader) == maxSlowFailures {
		f.byReader = map[fileReader]slowFailure{}
	}
	f.byReader[who] = failure
	f.noted.Store(true)
}

// isRetry reports whether a read is the kernel's retry of one that has just failed.
func (f *slowFailures) isRetry(in *fuse.ReadIn) bool {
	if !f.noted.Load() {
		return false
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	who := fileReader{in.NodeId, in.Pid}
	old := f.byReader[who]
	if old.retried || in.Offset < old.start || in.Offset >= old.end || time.Since(old.at) > retryWithin {
		return false
	}
	f.byReader[who] = slowFailure{start: in.Offset, at: time.Now(), retried: true}
	return true
}
