// Package cache keeps everything decoded under one byte budget, and lets
// concurrent readers share one decode. It is safe for concurrent use.
package cache

import (
	"container/list"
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
}

// A Cache holds decoded bytes and parsed values, and drops the least used.
type Cache struct {
	budget int64

	mu      sync.Mutex
	entries map[Key]*Entry
	recent  list.List
	stats   Stats
}

// Stats is a snapshot of a cache's counters.
type Stats struct {
	Budget, Used, Hits, Misses int64
}

// New returns a cache of at most budget bytes.
func New(budget int64) *Cache { return &Cache{budget: budget, entries: map[Key]*Entry{}} }

// Stats returns the current counters.
func (c *Cache) Stats() Stats {
	c.mu.Lock()
	defer c.mu.Unlock()
	stats := c.stats
	stats.Budget = c.budget
	return stats
}

// An Entry is decoded bytes on loan from the cache. It is a source.Pin.
type Entry struct {
	key   Key
	data  []byte
	value any
	cost  int64
	err   error
	ready chan struct{}
}

// Bytes returns the entry's bytes, which are valid until Release.
func (e *Entry) Bytes() []byte { return e.data }

// Check never fails: decoded bytes do not change.
func (e *Entry) Check() error { return nil }

// Release ends the loan.
func (e *Entry) Release() {}

// Bytes returns the size bytes under key. If they are absent, fill runs on the
// calling goroutine, under fault.Guard, and must overwrite all of dst. Errors
// are not kept. The caller releases the entry.
func (c *Cache) Bytes(key Key, size int, fill func(dst []byte) error) (*Entry, error) {
	return c.get(key, func(e *Entry) error {
		e.data, e.cost = make([]byte, size), int64(size)
		return fill(e.data)
	})
}

// Value is Bytes for a parsed value, which the garbage collector keeps alive
// for as long as it is used. load returns the value and about how much memory it holds.
func Value[T any](c *Cache, key Key, load func() (T, int64, error)) (T, error) {
	e, err := c.get(key, func(e *Entry) (err error) {
		e.value, e.cost, err = load()
		return err
	})
	if err != nil {
		var zero T
		return zero, err
	}
	value, _ := e.value.(T)
	return value, nil
}

func (c *Cache) get(key Key, load func(*Entry) error) (*Entry, error) {
	c.mu.Lock()
	if e, ok := c.entries[key]; ok {
		c.stats.Hits++
		c.mu.Unlock()
		<-e.ready
		return e, e.err
	}
	e := &Entry{key: key, ready: make(chan struct{})}
	c.entries[key] = e
	c.stats.Misses++
	c.mu.Unlock()

	e.err = fault.Guard(func() error { return load(e) })
	close(e.ready)

	c.mu.Lock()
	defer c.mu.Unlock()
	if e.err != nil {
		delete(c.entries, key)
		return nil, e.err
	}
	c.recent.PushFront(e)
	c.stats.Used += e.cost
	for c.stats.Used > c.budget && c.recent.Len() > 1 {
		old := c.recent.Remove(c.recent.Back()).(*Entry)
		delete(c.entries, old.key)
		c.stats.Used -= old.cost
	}
	return e, nil
}
