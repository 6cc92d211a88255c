// Package cache keeps everything decoded under one byte budget, and lets
// concurrent readers share one decode. It is safe for concurrent use.
//
// Start at Cache.Bytes and Value. Buffers lie outside the Go heap and are
// recycled, so bytes must never be touched after their entry is released.
package cache

import (
	"context"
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
// A hit locks one shard; only a miss locks a pool.
type Cache struct {
	shards       [1 << shardBits]shard
	memory, disk pool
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
	// Spilled is how many bytes lie in the spill file, beside those Used.
	Spilled int64
}

// New returns a cache of at most budget bytes. Entries on loan are never
// dropped, so they alone can exceed it.
func New(budget int64) *Cache {
	c := new(Cache)
	for i := range c.shards {
		c.shards[i].entries = map[Key]*Entry{}
	}
	c.memory.init(c, budget, nil)
	return c
}

// Budget returns the size that the cache was made with.
func (c *Cache) Budget() int64 { return c.memory.budget }

// Stats returns the current counters.
func (c *Cache) Stats() Stats {
	stats := Stats{Budget: c.Budget(), Used: c.memory.usage(), Spilled: c.disk.usage()}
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
	key    Key
	data   []byte
	value  any
	err    error
	loaded sync.WaitGroup
	pins   atomic.Int32 // rises only under the shard's lock

	// Under the shard's lock.
	ready, recent bool

	// Under the pool's lock.
	pool       *pool
	buffer     buffer
	cost       int64
	prev, next *Entry
}

// Bytes returns the entry's bytes, which are valid until Release.
func (e *Entry) Bytes() []byte { return e.data }

// Check never fails: decoded bytes do not change.
func (e *Entry) Check() error { return nil }

// Release ends the loan.
func (e *Entry) Release() { e.pins.Add(-1) }

// Bytes returns the size bytes under key. If they are absent, fill runs on the
// calling goroutine, under fault.Guard, and must overwrite all of dst. Errors
// are not kept. The caller releases the entry.
func (c *Cache) Bytes(ctx context.Context, key Key, size int, fill func(ctx context.Context, dst []byte) error) (*Entry, error) {
	return c.get(key, func(e *Entry) error {
		if err := c.memory.allocate(e, size); err != nil {
			return err
		}
		return fill(ctx, e.data)
	})
}

// Value is Bytes for a parsed value, which the garbage collector keeps alive
// for as long as it is used. load returns the value and about how much memory it holds.
func Value[T any](ctx context.Context, c *Cache, key Key, load func(context.Context) (T, int64, error)) (T, error) {
	e, err := c.get(key, func(e *Entry) error {
		value, size, err := load(ctx)
		if err == nil {
			e.value = value
			c.memory.charge(e, size)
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
// buffer that the processor still has at hand.
func (c *Cache) Forget(key Key) {
	s := c.shard(key)
	s.Lock()
	e := s.entries[key]
	idle := e != nil && e.pins.Load() == 0
	if idle {
		delete(s.entries, key)
	}
	s.Unlock()
	if idle {
		e.pool.discard(e)
	}
}

func (s *shard) hit(e *Entry) {
	s.hits++
	e.pins.Add(1)
	e.recent = true
}

func (c *Cache) get(key Key, load func(*Entry) error) (*Entry, error) {
	s := c.shard(key)
	s.Lock()
	e := s.entries[key]
	if e != nil {
		s.hit(e)
		s.Unlock()
		e.loaded.Wait()
	} else {
		e = &Entry{key: key, recent: true}
		e.pins.Store(1)
		e.loaded.Add(1)
		s.entries[key] = e
		s.misses++
		s.Unlock()
		s.load(e, load)
	}
	if e.err != nil {
		return nil, e.err
	}
	return e, nil
}

func (s *shard) load(e *Entry, load func(*Entry) error) {
	defer e.loaded.Done()
	e.err = fault.Guard(func() error { return load(e) })
	s.Lock()
	if e.ready = e.err == nil; !e.ready {
		delete(s.entries, e.key)
	}
	s.Unlock()
	if e.err != nil && e.pool != nil {
		e.pool.discard(e)
	}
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
