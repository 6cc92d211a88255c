package cache

import (
	"context"
	"sync"
)

// retiredBytes is how much is kept of entries that have been read whole.
const retiredBytes = 32 << 20

// retirees is a queue of entries, the oldest first.
type retirees struct {
	sync.Mutex
	queue []retiree
	bytes int
}

type retiree struct {
	key  Key
	size int
}

type rereadKey struct{}

// WillReread marks a context as that of work whose bytes are about to be read
// again, such as measuring them. It should retire nothing.
func WillReread(ctx context.Context) context.Context {
	return context.WithValue(ctx, rereadKey{}, true)
}

// Rereads reports whether a context comes from WillReread.
func Rereads(ctx context.Context) bool { return ctx.Value(rereadKey{}) != nil }

// Retire says that key has been read whole, and is unlikely to be wanted again.
// Unless it is, it is dropped once others have followed it. A pass over many
// small arrays thus reuses a few buffers, and does not fault in the whole budget.
func (c *Cache) Retire(key Key) {
	s := c.shard(key)
	s.Lock()
	e := s.entries[key]
	fresh := e != nil && e.ready && e.recent
	if fresh {
		e.recent = false
	}
	s.Unlock()
	if !fresh {
		return
	}
	for _, old := range c.retired.add(retiree{key, max(len(e.data), entryOverhead)}) {
		s := c.shard(old.key)
		s.Lock()
		e := s.entries[old.key]
		unwanted := e != nil && !e.recent
		s.Unlock()
		if unwanted {
			c.Forget(old.key)
		}
	}
}

// add returns those that it pushes out.
func (r *retirees) add(next retiree) []retiree {
	r.Lock()
	defer r.Unlock()
	n := 0
	for r.bytes += next.size; r.bytes > retiredBytes && n < len(r.queue); n++ {
		r.bytes -= r.queue[n].size
	}
	out := r.queue[:n:n]
	r.queue = append(r.queue[n:], next)
	return out
}
