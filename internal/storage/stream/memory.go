package stream

import (
	"container/list"
	"context"
	"runtime"
	"runtime/debug"
	"time"

	"github.com/arrayfs/arrayfs/internal/resources/workers"
)

// A decoder's memory is charged to the cache: reserved while it works, and parked
// while it waits for its reader to come back.
const (
	// maxIdle bounds the decoders that wait, and patience how long each does.
	maxIdle  = 128
	patience = 30 * time.Second
	// maxUncharged is how much of them the cache cannot evict. Else a small cache
	// would have a stream with no seek points decoded from its start for every read.
	maxUncharged = 32 << 20
	// maxGarbage is how much of dropped windows may wait for the collector's own pace.
	maxGarbage = 64 << 20
)

// A parking is one idle spell of a cursor.
type parking struct {
	place *list.Element
	timer *time.Timer
	take  func() bool // ends its charge
}

func (c *cursor) memory() int64 { return c.d.memory + inputBuffer + blockSize }

// charge accounts for a cursor while it works for ctx, which its decoder keeps
// only until release. What it holds already never waits for room; a new window does.
func (c *cursor) charge(ctx context.Context) (release func(), err error) {
	pool := c.stream.pool
	cache := pool.options.Cache
	inherited, free, err := cache.Reserve(ctx, 0)
	if err != nil {
		return nil, err
	}
	free()
	if _, free, err = cache.Reserve(inherited, c.memory()); err != nil {
		return nil, err
	}
	c.stored.ctx = inherited
	c.d.reserve = func(window int64) error {
		free()
		_, more, err := cache.Reserve(ctx, window+inputBuffer+blockSize)
		if free = more; err != nil {
			free = func() {}
		} else if pool.garbage.Load() >= maxGarbage {
			pool.garbage.Store(0)
			runtime.GC()
		}
		return err
	}
	return func() {
		free()
		c.stored.ctx, c.d.reserve = nil, nil
	}, nil
}

// park makes a cursor idle. It needs the lock, as do unpark and keepIdle.
func (s *Pool) park(c *cursor) {
	p, memory := &parking{place: s.idle.PushBack(c)}, c.memory()
	giveUp := func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if c.parked == p {
			s.unpark(c)
			c.drop()
		}
	}
	if s.uncharged+memory <= maxUncharged {
		s.uncharged += memory
		p.take = func() bool {
			s.uncharged -= memory
			return true
		}
	} else {
		p.take = s.options.Cache.Park(memory, giveUp)
	}
	p.timer = time.AfterFunc(patience, func() {
		// A process that reads nothing does not collect for minutes.
		if giveUp(); s.garbage.Load() >= maxGarbage/2 {
			s.garbage.Store(0)
			debug.FreeOSMemory()
		}
	})
	c.parked = p
	s.keepIdle(max(maxIdle, 4*workers.Cores))
}

func (s *Pool) unpark(c *cursor) {
	s.idle.Remove(c.parked.place)
	c.parked.timer.Stop()
	c.parked.take()
	c.parked = nil
}

// keepIdle drops all but the n cursors that were last used.
func (s *Pool) keepIdle(n int) {
	for s.idle.Len() > n {
		c := s.idle.Front().Value.(*cursor)
		s.unpark(c)
		c.drop()
	}
}
