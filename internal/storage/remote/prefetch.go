package remote

import (
	"context"
	"slices"

	"github.com/arrayfs/arrayfs/internal/resources/readahead"
	"github.com/arrayfs/arrayfs/internal/resources/workers"
)

// extentSize is the length of the longest request, and of a file in the disk cache.
const extentSize = maxRequest * blockSize

// Prefetch implements source.Prefetcher. The range waits in the workers' queue,
// unless a reader comes for it first.
func (o *object) Prefetch(off, n int64) {
	if n = min(n, o.Size()-off, o.client.ahead.Max); off < 0 || n <= 0 {
		return
	}
	o.readers.Touch()
	if !o.inPieces(off, off+n) && !o.prefetchPieces(off, off+n) {
		o.prefetch(off, n, forHint)
	}
}

// inExtents moves the ends of a range ahead of a reader, who is at an offset, back
// to those of extents. What that leaves out of one range, the next takes up.
func (o *object) inExtents(ahead readahead.Range, at, unitEnd int64) readahead.Range {
	if ahead.Len() <= 0 {
		return ahead
	}
	if ahead.To-at >= 2*extentSize && ahead.To != unitEnd && ahead.To < o.Size() {
		ahead.To -= ahead.To % extentSize
	}
	ahead.From = max(ahead.From-ahead.From%extentSize, at)
	return ahead
}

// prefetch queues the blocks of a range that are not in memory.
func (o *object) prefetch(off, n int64, why purpose) {
	if n = min(n, o.Size()-off); n <= 0 {
		return
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	var missing, saved []int64
	for b := off / blockSize; b*blockSize < off+n; b++ {
		switch {
		case o.blocks.awaited[b] != nil || o.blocks.InMemory(b):
		case o.blocks.Has(b):
			saved = append(saved, b)
		default:
			missing, n = append(missing, b), max(n, min(minFetch, o.Size()-off))
		}
	}
	o.plan(&o.blocks, missing, why)
	o.loadLater(saved, why)
}

// loadLater has blocks brought from the disk cache, which the kernel's cache seldom holds.
func (o *object) loadLater(saved []int64, why purpose) {
	for some := range slices.Chunk(saved, maxRequest) {
		o.client.Workers.Offer(workers.Disk, func(ctx context.Context) {
			for _, b := range some {
				if ctx.Err() != nil {
					return
				}
				passed := why == forRun && !o.readers.Wants(readahead.Range{From: b * blockSize, To: b * blockSize}, 0)
				if passed || o.blocks.InMemory(b) {
					continue
				}
				if entry := o.blocks.Load(ctx, b, o.length(&o.blocks, b), nil); entry != nil {
					entry.Release()
				}
			}
		})
	}
}

// prefetchPieces queues a range in pieces, and reports whether it did. It leaves
// to blocks one that nearly fills them, or that follows another, as the rest will be read too,
// unless its pieces are on disk.
func (o *object) prefetchPieces(off, end int64) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	follows := max(off-o.hinted, o.hinted-off) <= pieceSize || o.readers.Continues(off, pieceSize)
	o.hinted = end
	first, last := off/pieceSize, (end-1)/pieceSize
	inBlocks := min(((end-1)/blockSize+1)*blockSize, o.Size()) - off/blockSize*blockSize
	if o.version.NoRanges || end-off < pieceSize || last-first >= maxPieces {
		return false
	}
	for b := off / blockSize; b*blockSize < end; b++ {
		if o.blocks.awaited[b] == nil && !o.blocks.Has(b) {
			switch {
			case o.pieces.HasRun(first, last):
			case o.pieces.HasRun(first-1, last): // It was first fetched with its header.
				first--
			case follows || 4*inBlocks <= 5*(end-off):
				return false
			}
			f := &flight{layer: &o.pieces, first: first, last: last, why: forHint}
			for p := first; p <= last; p++ {
				o.expect(f, p)
			}
			o.queue(f)
			return true
		}
	}
	return false
}

// inPieces reports whether all of a range is in pieces that are in memory or on their way.
func (o *object) inPieces(off, end int64) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.pieces.awaited == nil {
		return false
	}
	for p := off / pieceSize; p*pieceSize < end; p++ {
		if o.pieces.awaited[p] == nil && !o.pieces.InMemory(p) {
			return false
		}
	}
	return true
}
