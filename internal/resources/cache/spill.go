package cache

import (
	"context"
	"os"
	"sync"

	"golang.org/x/sys/unix"
)

// maxSpill bounds the spill file, as does half of its disk's free space.
const maxSpill = 64 << 30

type spill struct {
	dir   string
	open  sync.Once
	limit int64 // 0 if there is no file
}

// SpillTo names the directory of the spill file, which is the temporary
// directory otherwise. Call it before the cache is used.
func (c *Cache) SpillTo(dir string) { c.spill.dir = dir }

// SpillRoom returns how many bytes Spill can hold. Its first call makes the file.
func (c *Cache) SpillRoom() int64 {
	c.spill.open.Do(func() {
		_ = os.MkdirAll(c.spill.dir, 0o700) // if it matters, the next call fails too
		file, err := os.CreateTemp(c.spill.dir, "arrayfs-spill-")
		if err != nil {
			return
		}
		var disk unix.Statfs_t
		if os.Remove(file.Name()) != nil || unix.Fstatfs(int(file.Fd()), &disk) != nil {
			file.Close()
			return
		}
		c.disk.init(c, 0, file)
		c.spill.limit = min(int64(disk.Bavail)*int64(disk.Bsize)/2, maxSpill) //nolint:unconvert // Bsize is narrower on macOS.
	})
	return c.spill.limit
}

// Spill is Bytes for a working set that outgrows the budget. The bytes lie in
// a mapping of an unlinked file, which may grow to room bytes, or in memory as
// usual if room is 0 or the disk refuses them.
func (c *Cache) Spill(ctx context.Context, key Key, size int, room int64, fill func(ctx context.Context, dst []byte) error) (*Entry, error) {
	if room == 0 || int64(size) >= c.SpillRoom() {
		return c.Bytes(ctx, key, size, fill)
	}
	return c.get(key, func(e *Entry) error {
		c.disk.mu.Lock()
		c.disk.budget = max(c.disk.budget, min(room, c.spill.limit))
		c.disk.mu.Unlock()
		if c.disk.allocate(e, size) != nil {
			if err := c.memory.allocate(e, size); err != nil {
				return err
			}
		}
		return fill(ctx, e.data)
	})
}
