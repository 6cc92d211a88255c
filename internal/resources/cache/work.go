package cache

import "context"

// A decoder needs memory beside the buffer that it fills: the stored bytes, and
// the output of each codec but the last. That lies on the Go heap, where the
// cache cannot see it. So each decode states about how much it needs, and waits
// for its turn in a tier of its own, by the rules of room.go. That tier has
// freeWork bytes, and may take half of the budget from the cached entries.
const freeWork = 32 << 20

type workKey struct{}

// Work waits until a decode that needs size bytes of scratch memory may run.
// Bytes does so by itself for the size of its entry, so call Work only around a
// decode that needs more, or whose result is no entry. Decodes under the
// returned context are covered until done is called.
func (c *Cache) Work(ctx context.Context, size int64) (_ context.Context, done func(), err error) {
	if done, err = c.awaitWork(ctx, noKey, size); done == nil {
		return ctx, func() {}, err
	}
	return context.WithValue(ctx, workKey{}, true), done, nil
}

// awaitWork returns no function if the work is small, or covered already.
func (c *Cache) awaitWork(ctx context.Context, key Key, size int64) (done func(), err error) {
	if size <= neverWaits || ctx.Value(workKey{}) != nil {
		return nil, nil
	}
	release, err := c.work.reserve(ctx, key, size)
	if err != nil {
		return nil, err
	}
	c.working.Add(size)
	return func() {
		c.working.Add(-size)
		release()
	}, nil
}

// lentToWork is how much of the budget the running decodes have taken.
func (c *Cache) lentToWork() int64 {
	return min(max(c.working.Load()-freeWork, 0), c.memory.budget/2)
}
