package fs

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/arrayfs/arrayfs/internal/cores"
)

// A crew is the workers that read a mount's requests and answer them. Waking a
// thread costs more than most answers do, so it is as small as it can be: one
// worker for one reader, one a core for several, and more only while requests
// wait for a disk, a network or a decoder. go-fuse's own loop always keeps
// spare threads asleep on the device, which costs time and CPU (the benchmarks
// data_loader and record_images).
type crew struct {
	work func(*worker) // returns when the worker is surplus, or the mount has ended

	size, wanted, idle atomic.Int32
	taken              atomic.Int64  // requests since the last review
	caller             atomic.Uint32 // the thread that sent the last request
	turns              atomic.Int32  // how often that changed since the last review

	resting atomic.Bool // no review is due until the next request
	rouse   chan struct{}
	ended   chan struct{}
	end     func()

	mu      sync.Mutex
	workers map[*worker]struct{}
	running sync.WaitGroup
}

const (
	// reviewEvery is how long a request can wait behind slow ones.
	reviewEvery = 2 * time.Millisecond
	// brisk is how many requests a worker takes between reviews if none is slow.
	brisk = 4
	// manyTurns between reviews tell several readers from one that changes threads now and then.
	manyTurns = 4
	// shrinkAfter is how many reviews must find no shortage before the crew is halved.
	shrinkAfter = 10
	maxWorkers  = 1024
)

// run serves until the mount ends. Workers that still wait for something then finish later.
func (c *crew) run() {
	c.wanted.Store(1)
	c.hire()
	tick := time.NewTicker(reviewEvery)
	defer tick.Stop()
	least := int32(1)
	for calm, due := 0, tick.C; ; {
		select {
		case <-c.ended:
			return
		case <-c.rouse:
			tick.Reset(reviewEvery)
			due = tick.C
			continue
		case <-due:
		}
		taken, size := c.taken.Swap(0), c.size.Load()
		if c.turns.Swap(0) >= manyTurns {
			least = int32(cores.Count)
			c.wanted.Store(max(c.wanted.Load(), least))
		}
		switch calm++; {
		case c.idle.Load() == 0 && taken <= brisk*int64(size):
			c.wanted.Store(min(max(2*size, c.wanted.Load()), maxWorkers))
			c.hire()
			calm = 0
		case calm == shrinkAfter:
			c.wanted.Store(max(c.wanted.Load()/2, least))
			calm, least = 0, 1
		}
		if taken == 0 && calm == shrinkAfter/2 && c.rest() {
			due = nil
		}
	}
}

// rest reports that no worker is busy, and that the next to be so will rouse the crew.
func (c *crew) rest() bool {
	c.resting.Store(true)
	return c.idle.Load() == c.size.Load()
}

// hire adds a worker, if one is wanted.
func (c *crew) hire() {
	if size := c.size.Load(); size >= c.wanted.Load() || !c.size.CompareAndSwap(size, size+1) {
		return
	}
	w := spareWorkers.Get().(*worker)
	if w == nil { // out of memory: the next review tries again
		c.size.Add(-1)
		return
	}
	c.idle.Add(1)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.workers[w] = struct{}{}
	c.running.Go(func() {
		c.work(w)
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.workers, w)
		spareWorkers.Put(w)
	})
}

// begin notes that a worker took a request, from a thread or, as 0, from the kernel.
func (c *crew) begin(thread uint32) {
	c.taken.Add(1)
	if thread != 0 && c.caller.Load() != thread {
		c.caller.Store(thread)
		c.turns.Add(1)
	}
	if c.idle.Add(-1) == 0 {
		c.hire()
	}
	if c.resting.Load() && c.resting.Swap(false) {
		select {
		case c.rouse <- struct{}{}:
		default:
		}
	}
}

// finish notes that a worker has answered, and reports whether it is to stay.
func (c *crew) finish() bool {
	if size := c.size.Load(); size > c.wanted.Load() && c.size.CompareAndSwap(size, size-1) {
		return false
	}
	c.idle.Add(1)
	return true
}

// callerOf returns the thread that waits for a request, while a worker has it.
func (c *crew) callerOf(request uint64) (thread uint32, ok bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for w := range c.workers {
		if thread := w.caller.Load(); w.request.Load() == request {
			return thread, true
		}
	}
	return 0, false
}
