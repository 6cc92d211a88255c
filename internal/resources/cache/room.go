package cache

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

// Who waits for room:
//
//   - A reader's decode waits, in turn, until what is on loan is within the
//     budget. So memory peaks at the budget plus one entry, and an entry that is
//     larger than the whole budget is decoded alone.
//   - A decode inside another inherits its parent's room, which could never be
//     freed while it waited. It is charged, and others wait for it.
//   - Work ahead of a reader never waits: it fails with ErrNoRoom.
//   - Small blocks never wait. The length of a read bounds what it has on loan.
//     They have no room to pass on, so a large decode inside one waits as usual.

const (
	// neverWaits is the cost up to which an entry is admitted at once.
	neverWaits = 512 << 10

	// Readers that wait may themselves hold all that is on loan, as when a read
	// spans two large chunks. So the first in the queue goes ahead once no decode
	// has run for idlePatience. Even a decode that runs may be waiting for one of
	// that reader's locks, so each gets no more than busyPatience.
	idlePatience = 500 * time.Millisecond
	busyPatience = 5 * time.Second
)

// ErrNoRoom ends work ahead of a reader for which the budget has no room. It is
// a cancellation, so a reader that shares the work takes it over.
var ErrNoRoom = fmt.Errorf("no room to read ahead: %w", context.Canceled)

// noKey is that of memory which is no entry.
var noKey = Key{Owner: NewOwner()}

// errLoading ends a wait for room because another reader has begun that load.
var errLoading = errors.New("it is being loaded")

// A priority is how the work of a context gets room.
type priority int

const (
	waits priority = iota
	inherits
	optional
)

type priorityKey struct{}

func priorityOf(ctx context.Context) priority {
	p, _ := ctx.Value(priorityKey{}).(priority)
	return p
}

func withPriority(ctx context.Context, p priority) context.Context {
	if priorityOf(ctx) == p {
		return ctx
	}
	return context.WithValue(ctx, priorityKey{}, p)
}

// Ahead marks a context as that of work which no reader waits for.
func Ahead(ctx context.Context) context.Context {
	return withPriority(context.WithValue(ctx, aheadKey{}, true), optional)
}

type aheadKey struct{}

// IsAhead reports whether ctx comes from Ahead, even inside a decode.
func IsAhead(ctx context.Context) bool { return ctx.Value(aheadKey{}) != nil }

// Reserve waits for room for size bytes that the caller is about to allocate
// itself, such as a decoder's window. They are charged until release is called,
// and work under the returned context inherits the room.
func (c *Cache) Reserve(ctx context.Context, size int64) (_ context.Context, release func(), err error) {
	if release, err = c.memory.reserve(ctx, noKey, size); err != nil {
		return nil, nil, err
	}
	return withPriority(ctx, inherits), release, nil
}

func (t *tier) reserve(ctx context.Context, key Key, size int64) (release func(), err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if err := t.awaitRoom(ctx, key, size); err != nil {
		return nil, err
	}
	e := newEntry(noKey)
	t.admit(e, size)
	t.loading.Add(1)
	return func() {
		t.loading.Add(-1)
		e.discard()
	}, nil
}

// Park charges size bytes for something idle that its owner can do without,
// such as a decoder between reads. If the room is needed, evicted is called on
// a goroutine of its own. take ends the charge, and reports false if that happened.
func (c *Cache) Park(size int64, evicted func()) (take func() bool) {
	e := newEntry(Key{Owner: NewOwner()})
	e.evicted, e.ready = evicted, true
	c.memory.charge(e, size)
	s := c.shard(e.key)
	s.Lock()
	s.entries[e.key] = e
	s.Unlock()
	e.Release()
	return func() bool { return c.Forget(e.key) }
}

// A waiter is a decode in the queue for room.
type waiter struct {
	key  Key
	wake chan struct{}
}

func (w *waiter) notify() {
	select {
	case w.wake <- struct{}{}:
	default:
	}
}

// awaitRoom returns when cost may be admitted. It needs the lock, and gives it up while it waits.
func (t *tier) awaitRoom(ctx context.Context, key Key, cost int64) error {
	if cost <= neverWaits {
		t.makeRoom(cost)
		return nil
	}
	switch p := priorityOf(ctx); {
	case p == inherits:
		t.makeRoom(cost)
		return nil
	case len(t.queue) == 0 && t.makeRoom(cost):
		return nil
	case p == optional:
		return ErrNoRoom
	}
	w := &waiter{key, make(chan struct{}, 1)}
	t.queue = append(t.queue, w)
	t.waiting.Add(1)
	defer func() {
		t.queue = slices.DeleteFunc(t.queue, func(other *waiter) bool { return other == w })
		t.waiting.Add(-1)
		t.roomFreed()
	}()
	var first, busy time.Time // since when w has been first, and when a decode was last seen to run
	for {
		var timeout <-chan time.Time
		if t.cache.Has(key) {
			return errLoading
		} else if t.queue[0] == w {
			if first.IsZero() {
				first, busy = time.Now(), time.Now()
			}
			running := time.Duration(t.loading.Load())
			if running > 0 {
				busy = time.Now()
			}
			stuck := time.Since(busy) > idlePatience || running > 0 && time.Since(first) > running*busyPatience
			if t.makeRoom(cost) || t.used <= t.budget || stuck {
				return nil
			}
			timeout = time.After(idlePatience / 4)
		}
		t.mu.Unlock()
		select {
		case <-w.wake:
		case <-timeout:
		case <-ctx.Done():
		}
		t.mu.Lock()
		if ctx.Err() != nil {
			return ctx.Err()
		}
	}
}

// roomFreed lets the first in the queue try again. It needs the lock.
func (t *tier) roomFreed() {
	if len(t.queue) > 0 {
		t.queue[0].notify()
	}
}

// loadBegan tells those who wait for room for key that they can share its load.
func (t *tier) loadBegan(key Key) {
	t.loading.Add(1)
	if t.waiting.Load() == 0 {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, w := range t.queue {
		if w.key == key {
			w.notify()
		}
	}
}
