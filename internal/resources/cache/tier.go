package cache

import (
	"context"
	"os"
	"sync"
	"sync/atomic"
)

const (
	// entryOverhead is about what an Entry and its place in a map take.
	entryOverhead = 256
	// heapFactor charges for the garbage that the collector lets a live heap gather.
	heapFactor = 2
	// spareBytes is how far free buffers may take a tier past its budget.
	spareBytes = 16 << 20
)

func heapCost(size int64) int64 { return heapFactor * (size + entryOverhead) }

// A tier is one budget, in memory or on disk, with the entries charged to it.
// It evicts by the clock algorithm, so that a hit need not reorder anything.
type tier struct {
	cache *Cache
	// waiting is the length of queue, and loading counts the buffers that are being filled.
	waiting, loading atomic.Int32

	mu                   sync.Mutex
	budget, used, mapped int64
	// large is the newest entry of over half the budget, or nil. It lies beside
	// the budget, so that it is not decoded again for each read of it.
	large *Entry
	ring  Entry // ring.next is the oldest
	count int
	arena *arena
	queue []*waiter
}

func (t *tier) init(c *Cache, budget int64, file *os.File) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.cache, t.budget, t.arena = c, budget, newArena(file)
	t.ring.prev, t.ring.next = &t.ring, &t.ring
}

func (t *tier) close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.arena == nil {
		return
	}
	for t.count > 0 {
		t.remove(t.ring.next)
	}
	t.arena.close()
}

func (t *tier) usage() (used, mapped int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.used, t.mapped
}

func (t *tier) isLarge(cost int64) bool { return cost > max(t.budget/2, neverWaits) }

// limit is how much the tier may hold.
func (t *tier) limit() int64 {
	limit := t.budget
	if t == &t.cache.memory {
		limit -= t.cache.lentToWork()
	}
	if t.large != nil {
		limit += t.large.cost
	}
	return limit
}

// allocate waits for room, and gives e a buffer of size bytes with any content.
func (t *tier) allocate(ctx context.Context, e *Entry, size int) error {
	if size < pageSize && t.arena.file == nil {
		e.data = make([]byte, size)
		t.charge(e, heapCost(int64(size)))
		return nil
	}
	class := sizeClass(size)
	cost := int64(class) + heapCost(0)
	t.mu.Lock()
	defer t.mu.Unlock()
	if err := t.awaitRoom(ctx, e.key, cost); err != nil {
		return err
	}
	b, err := t.arena.take(class)
	if err != nil {
		return err
	}
	e.buffer, e.data = b, b.data[:size:size]
	t.admit(e, cost)
	return nil
}

// charge accounts for memory that e holds already.
func (t *tier) charge(e *Entry, cost int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.makeRoom(cost)
	t.admit(e, cost)
}

// discard frees an entry that is in no shard.
func (e *Entry) discard() {
	if t := e.tier; t != nil {
		t.mu.Lock()
		defer t.mu.Unlock()
		if e.next != nil { // Else the cache has been closed.
			t.remove(e)
		}
		t.roomFreed()
	}
}

// makeRoom evicts, and reports whether cost then fits. It goes round the ring
// at most twice: what is left then is on loan.
func (t *tier) makeRoom(cost int64) bool {
	fits := func() bool {
		if t.isLarge(cost) { // It takes the place beside the budget.
			return t.used <= t.budget
		}
		return t.used+cost <= t.limit()
	}
	for tries := 2 * t.count; tries > 0 && t.count > 0 && !fits(); tries-- {
		// The large entry frees room only for another of its kind.
		if e := t.ring.next; (e != t.large || t.isLarge(cost)) && t.cache.evict(e) {
			t.remove(e)
			if e.evicted != nil {
				go e.evicted() // It takes its owner's locks.
			}
		} else {
			e.unlink()
			e.linkBefore(&t.ring)
		}
	}
	return fits()
}

func (t *tier) admit(e *Entry, cost int64) {
	e.tier, e.cost = t, cost
	e.linkBefore(&t.ring)
	t.used += cost
	t.mapped += int64(len(e.buffer.data))
	t.count++
	if t.isLarge(cost) {
		t.large = e
	}
	t.arena.trim(max(min(t.budget, t.limit())-t.used, 0) + spareBytes)
}

func (t *tier) remove(e *Entry) {
	e.unlink()
	t.used -= e.cost
	t.mapped -= int64(len(e.buffer.data))
	t.count--
	if t.large == e {
		t.large = nil
	}
	if e.buffer.data != nil {
		t.arena.put(e.buffer)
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
