package cache

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"

	"golang.org/x/sys/unix"
)

const (
	// maxSpill bounds the spill file, as does half of its disk's free space.
	maxSpill = 64 << 30
	// setsKept is how many working sets the file keeps: the one that a reader is
	// leaving, its own, the next, and one to spare.
	setsKept = 4
)

type spill struct {
	dir    string
	lacked func(cause error)

	open   sync.Once
	limit  int64 // 0 if there is no file
	err    error // why there is none
	report sync.Once
}

// SpillTo names the directory of the spill file, which is the temporary
// directory otherwise. lacked is called, once, if something has to be decoded
// again and again because it fits neither there nor in memory. Call SpillTo
// before the cache is used.
func (c *Cache) SpillTo(dir string, lacked func(cause error)) {
	c.spill.dir, c.spill.lacked = dir, lacked
}

// SpillRoom returns how many bytes Spill can hold. Its first call makes the file.
func (c *Cache) SpillRoom() int64 {
	c.spill.open.Do(func() { c.spill.err = c.openSpill() })
	return c.spill.limit
}

func (c *Cache) openSpill() error {
	_ = os.MkdirAll(c.spill.dir, 0o700) // if it matters, the next call fails too
	file, err := os.CreateTemp(c.spill.dir, "arrayfs-spill-")
	if err != nil {
		return err
	}
	var disk unix.Statfs_t
	err = errors.Join(os.Remove(file.Name()), unix.Fstatfs(int(file.Fd()), &disk))
	if err == nil && isMemory(&disk) {
		err = fmt.Errorf("%s is kept in memory", c.spill.dir)
	}
	if err != nil {
		return errors.Join(err, file.Close())
	}
	c.disk.init(c, 0, file)
	c.spill.limit = min(int64(disk.Bavail)*int64(disk.Bsize)/2, maxSpill) //nolint:unconvert // Bsize is narrower on macOS.
	return nil
}

// Spill is Bytes for a working set of room bytes that outgrows the budget. The
// bytes lie in a mapping of an unlinked file, as do any that are large for the
// budget by themselves. They lie in memory as usual if the disk cannot take them.
func (c *Cache) Spill(ctx context.Context, key Key, size int, room int64, fill func(ctx context.Context, dst []byte) error) (*Entry, error) {
	var done func()
	defer func() {
		if done != nil {
			done()
		}
	}()
	prepare := func(e *Entry) (err error) {
		if done == nil {
			if done, err = c.awaitWork(ctx, key, int64(size)); err != nil {
				return err
			}
		}
		return c.place(ctx, e, size, room)
	}
	return c.get(ctx, key, prepare, func(e *Entry) error {
		if size <= neverWaits {
			return fill(ctx, e.data)
		}
		return fill(withPriority(ctx, inherits), e.data)
	})
}

func (c *Cache) place(ctx context.Context, e *Entry, size int, room int64) error {
	need := max(room, int64(size))
	if room == 0 && !c.memory.isLarge(need) {
		return c.memory.allocate(ctx, e, size)
	}
	var cause error
	if need <= c.SpillRoom() {
		c.disk.mu.Lock()
		c.disk.budget = max(c.disk.budget, min(setsKept*need, c.spill.limit))
		c.disk.mu.Unlock()
		cause = c.disk.allocate(ctx, e, size)
		if cause == nil || errors.Is(cause, errLoading) || errors.Is(cause, ErrNoRoom) || ctx.Err() != nil {
			return cause
		}
	} else if cause = c.spill.err; cause == nil {
		cause = fmt.Errorf("%s has too little free space", c.spill.dir)
	}
	if need > c.Budget() && c.spill.lacked != nil {
		c.spill.report.Do(func() { c.spill.lacked(fmt.Errorf("%d MiB must be kept decoded, and %w", need>>20+1, cause)) })
	}
	return c.memory.allocate(ctx, e, size)
}
