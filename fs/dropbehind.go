package fs

import (
	"sync"
	"sync/atomic"
)

// A trail is the windows behind the readers of a long pass. Each is in the
// kernel's cache twice, as the source and as our files, and the copies would
// push out the part of the source that is still to come. So once a pass has
// filled the tree's budget, the rest leave the cache some way behind the
// reader, and their pages are used again (the benchmark small_files, at scale 10).
//
// As with a long file, what is read a second time is worth keeping.
type trail struct {
	// firstDropped is a slot. A read of it ends the dropping.
	firstDropped atomic.Uint32
	reread       atomic.Bool

	mu            sync.Mutex
	kept, waiting int64 // bytes that stay, and bytes in windows
	windows       [][]candidate
}

// trailShare is the part of the budget that waits to be dropped. It includes
// the two windows ahead of each reader.
const trailShare = 2

func (t *trail) noteRead(slot uint32) {
	if slot == t.firstDropped.Load() {
		t.reread.Store(true)
	}
}

// add takes a window that has been prefetched, and returns the files to drop for it.
func (t *trail) add(window []candidate, budget int64) (old []candidate) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.kept < budget || t.reread.Load() {
		t.kept, t.windows = t.kept+sizeOf(window), nil
		return nil
	}
	t.windows, t.waiting = append(t.windows, window), t.waiting+sizeOf(window)
	for t.waiting > max(budget/trailShare, 4*windowBytes) {
		old, t.waiting = append(old, t.windows[0]...), t.waiting-sizeOf(t.windows[0])
		t.windows[0], t.windows = nil, t.windows[1:]
		t.firstDropped.CompareAndSwap(0, old[0].slot)
	}
	return old
}

// sizeOf returns the memory that files take in the kernel's cache, with a page for each one's end.
func sizeOf(files []candidate) (bytes int64) {
	for _, c := range files {
		bytes += c.size + blockSize
	}
	return bytes
}
