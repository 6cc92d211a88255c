package remote

import (
	"context"
	"sync"
	"time"
)

// ticksPerTimeout is how finely the time of a request is measured.
const ticksPerTimeout = 64

// A stopwatch counts only the time for which the process runs, so that SIGSTOP,
// a frozen container or a paused machine is not held against a server. It must
// be read once a tick: a much longer gap is taken for a suspension.
type stopwatch struct {
	tick time.Duration

	mu    sync.Mutex
	last  time.Time
	total time.Duration
}

func newStopwatch(timeout time.Duration) *stopwatch {
	return &stopwatch{tick: max(timeout/ticksPerTimeout, time.Millisecond), last: time.Now()}
}

func (w *stopwatch) elapsed() time.Duration {
	w.mu.Lock()
	defer w.mu.Unlock()
	now := time.Now()
	w.total, w.last = w.total+min(now.Sub(w.last), 2*w.tick), now
	return w.total
}

func (w *stopwatch) sleep(ctx context.Context, d time.Duration) {
	for end := w.elapsed() + d; d > 0; d = end - w.elapsed() {
		select {
		case <-time.After(min(d, w.tick)):
		case <-ctx.Done():
			return
		}
	}
}
