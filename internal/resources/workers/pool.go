// Package workers decides how much runs at once. A Pool runs the work ahead of
// a tree's readers, and Each spreads work that a reader waits for. Both are
// safe for concurrent use.
package workers

import (
	"context"
	"runtime"
	"sync"

	"github.com/arrayfs/arrayfs/internal/fault"
)

// A Resource is what a piece of work mostly waits for.
type Resource int

// The resources. Disk is for opening many local files, which mostly waits.
const (
	CPU Resource = iota
	Disk
	Network
	resources
)

// networkRequests hides a network's latency, which cores do not.
const networkRequests = 64

// Cores is the processors that this process may use, a cgroup's limit included.
var Cores = runtime.GOMAXPROCS(0)

// AllowForWaiting gives the scheduler spare slots for threads that wait for the
// kernel's requests. With none it keeps taking theirs away and handing them
// back, while decoders stand ready (the benchmarks small_files and b2nd).
// Call it after mounting: go-fuse lets one thread more wait than there are slots then.
func AllowForWaiting() { runtime.GOMAXPROCS(2*Cores + 2) }

// For returns what reading a source waits for.
func For(remote bool) Resource {
	if remote {
		return Network
	}
	return CPU
}

// Limit returns how many pieces of work keep the resource busy.
func (r Resource) Limit() int {
	return [...]int{CPU: Cores, Disk: 4 * Cores, Network: max(networkRequests, Cores)}[r]
}

// maxQueued bounds the jobs that wait for a worker. More are dropped.
const maxQueued = 4096

// A Pool runs work that no reader waits for, on goroutines that last as long as there is any.
type Pool struct {
	ctx    context.Context
	cancel context.CancelFunc
	active sync.WaitGroup

	mu    sync.Mutex
	lanes [resources]lane
}

type lane struct {
	queue   []func(context.Context)
	running int
}

// NewPool returns a pool whose jobs run under ctx. It starts nothing.
func NewPool(ctx context.Context) *Pool {
	p := new(Pool)
	p.ctx, p.cancel = context.WithCancel(ctx)
	return p
}

// Offer queues a job and never waits. It reports false if it dropped the job
// instead. A job that it took is always called, under fault.Guard, if only with
// a context that has ended. Errors are left for the reader that needs the result.
func (p *Pool) Offer(r Resource, job func(ctx context.Context)) bool {
	return p.offer(r, job, maxQueued)
}

// Try is Offer for a job that is worthless unless a worker is free at once.
func (p *Pool) Try(r Resource, job func(ctx context.Context)) bool { return p.offer(r, job, 0) }

func (p *Pool) offer(r Resource, job func(context.Context), queued int) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch l := &p.lanes[r]; {
	case p.ctx.Err() != nil:
		return false
	case l.running < r.Limit():
		l.running++
		p.active.Go(func() { p.work(l, job) })
	case len(l.queue) < queued:
		l.queue = append(l.queue, job)
	default:
		return false
	}
	return true
}

func (p *Pool) work(l *lane, job func(context.Context)) {
	for ; job != nil; job = p.next(l) {
		p.run(job)
		runtime.Gosched() // Readers go first.
	}
}

func (p *Pool) run(job func(context.Context)) {
	_ = fault.Guard(func() error {
		job(p.ctx)
		return nil
	})
}

func (p *Pool) next(l *lane) (job func(context.Context)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(l.queue) == 0 {
		l.running--
		return nil
	}
	job, l.queue[0], l.queue = l.queue[0], nil, l.queue[1:]
	return job
}

// Go runs a job at once and outside the limits, for work that readers share or
// that mostly sleeps. Close waits for it. It reports false once the pool is closed.
func (p *Pool) Go(job func(ctx context.Context)) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.ctx.Err() != nil {
		return false
	}
	p.active.Go(func() { p.run(job) })
	return true
}

// Close cancels every job and waits for them.
func (p *Pool) Close() {
	p.mu.Lock()
	p.cancel()
	p.mu.Unlock()
	p.active.Wait()
}
