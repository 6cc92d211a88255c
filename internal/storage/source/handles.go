package source

import (
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/edsrzf/mmap-go"

	"github.com/arrayfs/arrayfs/internal/resources/readahead"
)

// maxHandles stays far below vm.max_map_count, which is 65,530 by default.
const maxHandles = 4096

// handleLimit leaves most descriptors to sockets, pipes and reads in progress.
func handleLimit() int {
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) != nil {
		return maxHandles
	}
	return int(max(1, min(limit.Cur/4, maxHandles)))
}

// A handle is an open file and perhaps its mapping. It is the Pin of lent bytes.
type handle struct {
	of      *localFile
	file    *os.File
	fd      int
	mapping mmap.MMap
	// stable is set where nobody can write to the file while it is open, and
	// leased where a lease sees to that.
	stable, leased bool

	readers readahead.Tracker
	holders atomic.Int32 // the table, and each read in progress
	used    atomic.Bool  // since the table's hand last passed
}

func newHandle(of *localFile, file *os.File) *handle {
	h := &handle{of: of, file: file, fd: int(file.Fd())}
	h.holders.Store(1)
	return h
}

// retain adds a holder, unless h is nil or closed.
func (h *handle) retain() bool {
	for h != nil {
		n := h.holders.Load()
		if n == 0 {
			break
		}
		if h.holders.CompareAndSwap(n, n+1) {
			if !h.used.Load() {
				h.used.Store(true)
			}
			return true
		}
	}
	return false
}

func (h *handle) Check() error { return h.of.check(h.fd) }

func (h *handle) Release() {
	if h.holders.Add(-1) > 0 {
		return
	}
	if h.mapping != nil {
		_ = h.mapping.Unmap() // fails only for a range that is not mapped
	}
	h.endLease()
	h.file.Close()
}

// A handleTable keeps the handles used most lately open, by the clock
// algorithm, so that a read of an open file takes no lock.
type handleTable struct {
	limit int

	mu   sync.Mutex
	ring []*handle
	hand int
	// closed is set once the table keeps nothing, so that a late read leaves nothing open.
	closed bool
}

func (t *handleTable) add(h *handle) {
	h.holders.Add(1)
	if old := t.place(h); old != nil {
		old.retire()
	}
}

// place returns the handle that made room for h, if one had to.
func (t *handleTable) place(h *handle) *handle {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.closed {
		return h
	}
	if len(t.ring) < t.limit {
		t.ring = append(t.ring, h)
		return nil
	}
	for range t.ring {
		if t.hand = (t.hand + 1) % len(t.ring); !t.ring[t.hand].used.Swap(false) {
			break
		}
	}
	old := t.ring[t.hand]
	t.ring[t.hand] = h
	return old
}

func (t *handleTable) close() {
	t.mu.Lock()
	t.closed = true
	t.mu.Unlock()
	t.retire(func(*handle) bool { return true })
}

// retire gives up the chosen handles, each of which closes when its last read ends.
func (t *handleTable) retire(chosen func(*handle) bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.ring, t.hand = slices.DeleteFunc(t.ring, func(h *handle) bool {
		if !chosen(h) {
			return false
		}
		h.retire()
		return true
	}), 0
}

// retire ends the table's hold on h, and keeps new reads from finding it.
func (h *handle) retire() {
	h.of.handle.CompareAndSwap(h, nil)
	h.Release()
}
