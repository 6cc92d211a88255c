// Package resources gives a tree's memory, cancellation and work ahead one
// owner, the Runtime. The packages below it are its parts.
package resources

import (
	"cmp"
	"context"
	"io"
	"io/fs"
	"sync"

	"github.com/sirupsen/logrus"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/resources/cache"
	"github.com/arrayfs/arrayfs/internal/resources/progress"
	"github.com/arrayfs/arrayfs/internal/resources/workers"
)

// A Runtime is what all the reads of one tree share. It is safe for concurrent use.
type Runtime struct {
	// Cache is the ledger of everything decoded.
	Cache *cache.Cache
	// Workers runs work ahead of readers, and owns every goroutine that outlives a request.
	Workers *workers.Pool
	Meter   *progress.Meter
	// Tasks is the long work that the log and `status` show.
	Tasks progress.Tasks
	Log   logrus.FieldLogger

	ctx    context.Context
	cancel context.CancelFunc

	mu       sync.Mutex
	requests sync.WaitGroup
	closers  []func()
}

// Options configure a Runtime. The zero value gives the defaults.
type Options struct {
	// CacheSize is the budget of memory.
	CacheSize int64
	// SpillDir takes what is too large for the budget. By default it is the temporary directory.
	SpillDir string
	// Log gets warnings. If nil, they are dropped.
	Log logrus.FieldLogger
}

// New returns a runtime, and starts nothing. The caller closes it.
func New(o Options) *Runtime {
	if o.Log == nil {
		silent := logrus.New()
		silent.SetOutput(io.Discard)
		o.Log = silent
	}
	r := &Runtime{Cache: cache.New(cmp.Or(o.CacheSize, cache.DefaultBudget())), Meter: new(progress.Meter), Log: o.Log}
	r.Tasks.Log = func(line string) { r.Log.Info(line) }
	r.ctx, r.cancel = context.WithCancel(context.Background())
	r.Workers = workers.NewPool(cache.Ahead(r.ctx))
	r.Cache.SpillTo(o.SpillDir, func(cause error) {
		r.Log.Warnf("some data may be decoded again and again: %v; raise --cache-size, or set XDG_CACHE_HOME to a directory on a disk", cause)
	})
	return r
}

// Do runs one request under fault.Guard. Its context ends when the runtime is closed.
func (r *Runtime) Do(request func(ctx context.Context) error) error {
	if err := r.Enter(); err != nil {
		return err
	}
	defer r.Leave()
	return fault.Guard(func() error { return request(r.ctx) })
}

// Context ends when the runtime is closed.
func (r *Runtime) Context() context.Context { return r.ctx }

// Enter is the start of Do, for a request that outlasts a call. Unless it fails, Close waits for Leave.
func (r *Runtime) Enter() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ctx.Err() != nil {
		return fs.ErrClosed
	}
	r.requests.Add(1)
	return nil
}

// Leave ends what Enter began.
func (r *Runtime) Leave() { r.requests.Done() }

// OnClose has Close call release, once all work has ended. The last one added goes first.
func (r *Runtime) OnClose(release func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.closers = append(r.closers, release)
}

// Close cancels all work, waits for it, and gives back what the runtime holds.
func (r *Runtime) Close() {
	r.mu.Lock()
	r.cancel()
	r.mu.Unlock()
	r.requests.Wait()
	r.Workers.Close()
	r.mu.Lock()
	closers := r.closers
	r.closers = nil
	r.mu.Unlock()
	for i := len(closers) - 1; i >= 0; i-- {
		closers[i]()
	}
	r.Cache.Close()
}
