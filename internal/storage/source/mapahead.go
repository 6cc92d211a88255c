package source

import (
	"context"
	"os"

	"github.com/arrayfs/arrayfs/internal/resources/readahead"
	"github.com/arrayfs/arrayfs/internal/resources/workers"
)

// The first touch of a mapped page faults, and the kernel's copy of a reply
// would stop for that every few pages. So ahead of a reader in order another
// core maps the pages, and reads those that are not cached (the benchmark
// long_member).
const (
	// minFollowed is the shortest read that counts. Following shuffled samples would cost more than it gains.
	minFollowed = 128 << 10
	// The window is long, since the reader pays for waking a worker for each quarter of it. A run
	// must be twice as long, so at most a third of what is read from a disk is in vain.
	mapWindow, mapAfter = 32 << 20, 64 << 20
	// mapGap is about what the kernel reads around a fault in any case.
	mapGap = 256 << 10
	// mapStep bounds how long a writer, who waits for the handle to close, is kept waiting.
	mapStep = 2 << 20
)

var pageSize = int64(os.Getpagesize())

// mapAhead learns of a read from the mapping.
func (h *handle) mapAhead(off, n int64) {
	pool := h.of.local.options.Workers
	if pool == nil || n < minFollowed || len(h.mapping) <= mapAfter {
		return
	}
	ahead := h.readers.Observe(readahead.Policy{Gap: max(min(n, mapStep), mapGap), After: mapAfter, Max: mapWindow}, off, n, 0).Ahead
	end := min(ahead.To, int64(len(h.mapping)))
	if ahead.From >= end {
		return
	}
	pool.Try(workers.Disk, func(ctx context.Context) {
		for from := ahead.From &^ (pageSize - 1); from < end && ctx.Err() == nil && h.of.handle.Load() == h && h.retain(); from += mapStep {
			populate(h.mapping[from:min(from+mapStep, end)])
			h.Release()
		}
	})
}
