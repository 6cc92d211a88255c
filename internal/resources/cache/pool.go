package cache

import (
	"os"
	"sync"
)

const (
	// entryOverhead is about what an Entry and its place in a map take.
	entryOverhead = 256
	// heapFactor charges for the garbage that the collector lets a live heap gather.
	heapFactor = 2
	// spareBytes is how far free buffers may take a pool past its budget.
	spareBytes = 16 << 20
)

// A pool is one budget, in memory or on disk, with the entries charged to it.
// It evicts by the clock algorithm, so that a hit need not reorder anything.
type pool struct {
	cache *Cache

	mu           sync.Mutex
	budget, used int64
	ring         Entry // ring.next is the oldest
	count        int
	arena        *arena
}

func (p *pool) init(c *Cache, budget int64, file *os.File) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cache, p.budget, p.arena = c, budget, newArena(file)
	p.ring.prev, p.ring.next = &p.ring, &p.ring
}

func (p *pool) usage() int64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.used
}

// allocate gives e a buffer of size bytes, with any content.
func (p *pool) allocate(e *Entry, size int) error {
	if size < pageSize && p.arena.file == nil {
		e.data = make([]byte, size)
		p.charge(e, int64(size))
		return nil
	}
	class := sizeClass(size)
	cost := int64(class) + heapFactor*entryOverhead
	p.mu.Lock()
	defer p.mu.Unlock()
	p.makeRoom(cost)
	b, err := p.arena.take(class)
	if err != nil {
		return err
	}
	e.buffer, e.data = b, b.data[:size:size]
	p.admit(e, cost)
	return nil
}

// charge accounts for size bytes that e holds on the Go heap.
func (p *pool) charge(e *Entry, size int64) {
	cost := heapFactor * (size + entryOverhead)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.makeRoom(cost)
	p.admit(e, cost)
}

// discard frees an entry that has left its shard.
func (p *pool) discard(e *Entry) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.remove(e)
}

// makeRoom goes round the ring at most twice: what is left then is on loan.
func (p *pool) makeRoom(cost int64) {
	for tries := 2 * p.count; tries > 0 && p.count > 0 && p.used+cost > p.budget; tries-- {
		if e := p.ring.next; p.cache.evict(e) {
			p.remove(e)
		} else {
			e.unlink()
			e.linkBefore(&p.ring)
		}
	}
}

func (p *pool) admit(e *Entry, cost int64) {
	e.pool, e.cost = p, cost
	e.linkBefore(&p.ring)
	p.used += cost
	p.count++
	p.arena.trim(max(p.budget-p.used, 0) + spareBytes)
}

func (p *pool) remove(e *Entry) {
	e.unlink()
	p.used -= e.cost
	p.count--
	if e.buffer.data != nil {
		p.arena.put(e.buffer)
	}
}

func (e *Entry) linkBefore(next *Entry) {
	e.prev, e.next = next.prev, next
	e.prev.next, next.prev = e, e
}

func (e *Entry) unlink() {
	e.prev.next, e.next.prev = e.next, e.prev
	e.prev, e.next = nil, nil
}
