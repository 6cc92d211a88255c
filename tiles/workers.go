package tiles

import (
	"context"
	"runtime"
	"sync"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/resources/workers"
)

const (
	// maxQueued bounds the loads that wait for a worker. More are dropped.
	maxQueued = 4096
	// remoteWorkers hides a network's latency, which cores do not.
	remoteWorkers = 32
)

// workers run loads that no reader waits for, on goroutines that last as long
// as there is work.
type loaders struct {
	least int
	queue chan load

	mu      sync.Mutex
	running int
}

var (
	local  = loaders{queue: make(chan load, maxQueued)}
	remote = loaders{queue: make(chan load, maxQueued), least: remoteWorkers}
)

func (s *store) workers() *loaders {
	if s.traits.Remote {
		return &remote
	}
	return &local
}

func (w *loaders) limit() int { return max(w.least, workers.Cores) }

// offer never waits.
func (w *loaders) offer(l load) {
	select {
	case w.queue <- l:
	default:
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.running < w.limit() {
		w.running++
		go w.work(context.TODO())
	}
}

func (w *loaders) work(ctx context.Context) {
	for l, ok := w.take(); ok; l, ok = w.take() {
		_ = fault.Guard(func() error { return l.run(ctx) }) // The read that needs the block meets the error again.
		runtime.Gosched()                                   // Readers go first.
	}
}

func (w *loaders) take() (load, bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	select {
	case l := <-w.queue:
		return l, true
	default:
		w.running--
		return load{}, false
	}
}
