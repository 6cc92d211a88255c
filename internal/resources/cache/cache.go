// Package cache is the one ledger of a tree's memory. It keeps everything
// decoded under one byte budget, makes decodes wait for room, and lets
// concurrent readers share one decode. It is safe for concurrent use.
//
// Start at Cache.Bytes and Value; room.go says who waits. Buffers lie outside
// the Go heap and are recycled, so bytes must never be touched after their
// entry is released.
package cache

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/arrayfs/arrayfs/internal/fault"
)

// An Owner keeps one dataset's keys apart from all others.
type Owner uint64

var lastOwner atomic.Uint64

// NewOwner returns an owner that no key has yet.
func NewOwner() Owner { return Owner(lastOwner.Add(1)) }

// A Key names one decoded thing, such as a tile, among those of its owner.
type Key struct {
	Owner Owner
	Index int64
	// Part tells apart the pieces of one thing, such as a tile's blocks.
	Part int64
}

const shardBits = 6

// A Cache holds decoded bytes and parsed values, and drops the least used.
// A hit locks one shard; only a miss locks a tier.
type Cache struct {
	shards       [1 << shardBits]shard
	memory, disk tier
	work         tier // see work.go
	working      atomic.Int64
	spill        spill
	retired      retirees
}

type shard struct {
	sync.Mutex
	entries      map[Key]*Entry
	hits, misses int64
	_            [32]byte // keeps each shard on its own cache line
}

// Stats is a snapshot of a cache's counters.
type Stats struct {
	Budget, Used, Hits, Misses int64
	// Mapped is the part of Used that lies outside the Go heap.
	Mapped int64
	// Spilled is how many bytes lie in the spill file, beside those Used.
	Spilled int64
}

// New returns a cache that uses at most budget bytes, plus its largest entry.
func New(budget int64) *Cache {
	c := new(Cache)
	for i := range c.shards {
		c.shards[i].entries = map[Key]*Entry{}
	}
	c.memory.init(c, budget, nil)
	c.work.init(c, freeWork+budget/2, nil)
	return c
}

// Close gives back the cache's memory and its spill file. Nothing may be on loan.
func (c *Cache) Close() {
	for i := range c.shards {
		s := &c.shards[i]
		s.Lock()
		clear(s.entries)
		s.Unlock()
	}
	c.memory.close()
	c.spill.open.Do(func() {})
	c.disk.close()
}

// Budget returns the size that the cache was made with.
func (c *Cache) Budget() int64 { return c.memory.budget }

// Stats returns the current counters.
func (c *Cache) Stats() Stats {
	stats := Stats{Budget: c.Budget()}
	stats.Used, stats.Mapped = c.memory.usage()
	stats.Spilled, _ = c.disk.usage()
	for i := range c.shards {
		s := &c.shards[i]
		s.Lock()
		stats.Hits += s.hits
		stats.Misses += s.misses
		s.Unlock()
	}
	return stats
}

func (c *Cache) shard(key Key) *shard {
	const golden = 0x9e3779b97f4a7c15
	hash := ((uint64(key.Owner)*golden+uint64(key.Index))*golden + uint64(key.Part)) * golden
	return &c.shards[hash>>(64-shardBits)]
}

// An Entry is decoded bytes on loan from the cache. It is a source.Pin.
type Entry struct {
	key     Key
	data    []byte
	value   any
	evicted func()       // set for what Park holds
	pins    atomic.Int32 // rises only under the shard's lock

	// Under the shard's lock.
	ready, recent bool
	loaded        chan struct{} // made by the first reader that waits
	err           error

	// Under the tier's lock.
	tier       *tier
	buffer     buffer
	cost       int64
	prev, next *Entry
}

func newEntry(key Key) *Entry {
	e := &Entry{key: key, recent: true}
	e.pins.Store(1)
	return e
}

// Bytes returns the entry's bytes, which are valid until Release.
func (e *Entry) Bytes() []byte { return e.data }

// Check never fails: decoded bytes do not change.
func (e *Entry) Check() error { return nil }

// Release ends the loan.
func (e *Entry) Release() {
	if t := e.tier; e.pins.Add(-1) == 0 && t.waiting.Load() > 0 {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.roomFreed()
	}
}

// Bytes returns the size bytes under key. If they are absent it waits for room,
// and then runs fill on the calling goroutine, under fault.Guard; fill must
// overwrite all of dst. Errors are not kept. The caller releases the entry.
func (c *Cache) Bytes(ctx context.Context, key Key, size int, fill func(ctx context.Context, dst []byte) error) (*Entry, error) {
	return c.Spill(ctx, key, size, 0, fill)
}

// Value is Bytes for a parsed value, which the garbage collector keeps alive
// for as long as it is used. load returns the value and about how much memory
// it holds. That is charged afterwards, so a load that needs much calls Reserve.
func Value[T any](ctx context.Context, c *Cache, key Key, load func(ctx context.Context) (T, int64, error)) (T, error) {
	e, err := c.get(ctx, key, func(*Entry) error { return nil }, func(e *Entry) error {
		value, size, err := load(ctx)
		if err == nil {
			e.value = value
			c.memory.charge(e, heapCost(size))
		}
		return err
	})
	if err != nil {
		var zero T
		return zero, err
	}
	defer e.Release()
	value, _ := e.value.(T)
	return value, nil
}

// Peek returns the entry under key if that takes no waiting, and else nil.
// The caller releases it.
func (c *Cache) Peek(key Key) *Entry {
	s := c.shard(key)
	s.Lock()
	defer s.Unlock()
	e := s.entries[key]
	if e == nil || !e.ready {
		return nil
	}
	s.hit(e)
	return e
}

// Has reports whether key is held or being loaded.
func (c *Cache) Has(key Key) bool {
	s := c.shard(key)
	s.Lock()
	defer s.Unlock()
	return s.entries[key] != nil
}

// Forget drops key, unless it is on loan, so that the next decode gets a
// buffer that the processor still has at hand. It reports whether it did.
func (c *Cache) Forget(key Key) bool {
	s := c.shard(key)
	s.Lock()
	e := s.entries[key]
	idle := e != nil && e.pins.Load() == 0
	if idle {
		delete(s.entries, key)
	}
	s.Unlock()
	if idle {
		e.discard()
	}
	return idle
}

func (s *shard) hit(e *Entry) {
	s.hits++
	e.pins.Add(1)
	e.recent = true
}

// get returns the entry under key, which it prepares and loads if nobody has
// begun to. Room is found before the entry shows, so that a reader who shares a
// load never waits behind the queue for room.
func (c *Cache) get(ctx context.Context, key Key, prepare, load func(*Entry) error) (*Entry, error) {
	s := c.shard(key)
	for {
		if e, err := s.join(ctx, key); e != nil || err != nil {
			return e, err
		}
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		e := newEntry(key)
		switch err := prepare(e); {
		case errors.Is(err, errLoading):
		case err != nil:
			return nil, err
		case s.publish(e):
			return s.load(ctx, e, load)
		default:
			e.discard()
		}
	}
}

// join waits for the entry under key. It returns nil and no error if there is
// none, or if the reader that was loading it has left.
func (s *shard) join(ctx context.Context, key Key) (*Entry, error) {
	s.Lock()
	e := s.entries[key]
	if e == nil {
		s.Unlock()
		return nil, nil
	}
	if s.hit(e); e.ready {
		s.Unlock()
		return e, nil
	}
	if e.loaded == nil {
		e.loaded = make(chan struct{})
	}
	loaded := e.loaded
	s.Unlock()
	select {
	case <-loaded:
	case <-ctx.Done():
		s.Lock()
		ready := e.ready
		if !ready {
			e.pins.Add(-1) // The loader still holds it.
		}
		s.Unlock()
		if !ready {
			return nil, ctx.Err()
		}
	}
	if !e.ready {
		return nil, e.err
	}
	return e, nil
}

func (s *shard) publish(e *Entry) bool {
	s.Lock()
	defer s.Unlock()
	if s.entries[e.key] != nil {
		return false
	}
	s.entries[e.key] = e
	s.misses++
	return true
}

func (s *shard) load(ctx context.Context, e *Entry, load func(*Entry) error) (*Entry, error) {
	if t := e.tier; t != nil {
		t.loadBegan(e.key)
		defer t.loading.Add(-1)
	}
	err := fault.Guard(func() error { return load(e) })
	s.Lock()
	if e.ready = err == nil; !e.ready {
		delete(s.entries, e.key)
	}
	if ctx.Err() == nil && !errors.Is(err, context.Canceled) { // Else another reader takes over.
		e.err = err
	}
	if e.loaded != nil {
		close(e.loaded)
	}
	s.Unlock()
	if err != nil {
		e.discard()
		return nil, err
	}
	return e, nil
}

// evict removes e from its shard unless it is on loan or has been used since
// the last try.
func (c *Cache) evict(e *Entry) bool {
	s := c.shard(e.key)
	s.Lock()
	defer s.Unlock()
	if e.recent || e.pins.Load() > 0 || s.entries[e.key] != e {
		e.recent = false
		return false
	}
	delete(s.entries, e.key)
	return true
}
