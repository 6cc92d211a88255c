package sampletar

import (
	"context"

	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/internal/resources/cache"
	"github.com/arrayfs/arrayfs/internal/resources/readahead"
	"github.com/arrayfs/arrayfs/internal/resources/workers"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/nodes/internal/samples"
)

// The benchmarks of loaders.py measure what this file does.
const (
	// A reader is streaming once it has read this much. One that only sniffs the file reads less.
	streaming = 256 << 10
	// The window ahead of a reader is at most this many bytes and samples, and a share of the cache.
	windowBytes, windowSamples, windowShare = 32 << 20, 512, 16
	// step is how much one job fetches ahead from a disk, and how far a fetch goes into the next shard.
	step = 2 << 20
	// smallMember is the size below which a member is likely to be fetched along with its neighbour.
	smallMember = 16 << 10
	// maxStride is the most shards that a loader's workers are expected to read side by side.
	maxStride = 64

	undecided, none = 0, -1
)

// workAhead learns of a read, and starts on what its reader will want next.
func (sh *shard) workAhead(ctx context.Context, off, n int64) {
	size, end := sh.Size(), off+n
	window := min(windowBytes, sh.Env.Cache.Budget()/windowShare, min(size/max(sh.to-sh.from, 1), windowBytes)*windowSamples)
	ahead := sh.readers.Observe(readahead.Policy{Gap: step, After: streaming, Max: window}, off, n, 0).Ahead
	// The members of this very read would otherwise be waited for one by one.
	if sh.remote {
		pieces := sh.piecesOf(ctx, off, min(end, off+window))
		workers.Each(ctx, len(pieces), workers.Network, func(i int) error { return prefetch(ctx, pieces[i]) })
	} else if ahead.From == end || off == 0 && size < streaming {
		sh.advise(ctx, off, min(end, off+window))
	}
	if off == 0 {
		sh.follower.Store(undecided)
	}
	if ahead.Len() > 0 || end == size {
		sh.fetch(ahead.From, ahead.To)
		sh.prepareFollower(ahead.From <= size && size < ahead.To || ahead.Len() == 0 && size < streaming)
	}
}

// fetch has a range brought near, and does not wait for it.
func (sh *shard) fetch(from, to int64) {
	pool := sh.Env.Workers
	for to = min(to, sh.membersEnd()); from < to; from += step {
		from, to := from, min(from+step, to)
		pool.Offer(workers.Disk, func(ctx context.Context) {
			if sh.remote {
				for _, sample := range sh.piecesOf(ctx, from, to) {
					// Opening a member may take a request of its own, as in a zip.
					pool.Offer(workers.Network, func(ctx context.Context) { _ = prefetch(ctx, sample) })
				}
				return
			}
			ranges := sh.advise(ctx, from, to)
			pool.Offer(workers.CPU, func(ctx context.Context) { touch(cache.WillReread(ctx), ranges) })
		})
	}
}

// A piece is a part of a member's content.
type piece struct {
	file   node.File
	off, n int64
}

// piecesOf returns the content in a range, sample by sample. Errors are for the reader to meet.
func (sh *shard) piecesOf(ctx context.Context, from, to int64) (bySample [][]piece) {
	var all []piece
	_ = sh.eachMember(ctx, from, to, func(b *batch, i int, base int64) error {
		m := &b.members[i]
		if m.first || bySample == nil {
			bySample = append(bySample, nil)
		}
		start := base + m.contentStart()
		off, end := max(from-start, 0), min(to-start, m.size)
		if m.size <= step { // One request is better than two.
			off, end = 0, m.size
		}
		if last := &bySample[len(bySample)-1]; off < end {
			all = append(all, piece{m.file, off, end - off})
			*last = all[len(all)-len(*last)-1:]
		}
		return nil
	})
	return bySample
}

// prefetch asks for a sample's large members first, whose requests then often cover the small ones.
func prefetch(ctx context.Context, sample []piece) error {
	for _, large := range [...]bool{true, false} {
		for _, p := range sample {
			if p.n >= smallMember != large {
				continue
			}
			content, err := p.file.Content(ctx)
			if err != nil {
				return err
			}
			source.Prefetch(content, p.off, p.n)
		}
	}
	return nil
}

// advise has the kernel read the members in a range from the disk, all at once, and returns their bytes.
func (sh *shard) advise(ctx context.Context, from, to int64) (ranges []source.Source) {
	for _, sample := range sh.piecesOf(ctx, from, to) {
		for _, p := range sample {
			content, err := p.file.Content(ctx)
			if err != nil || ctx.Err() != nil {
				return ranges
			}
			source.Prefetch(content, p.off, p.n)
			if p.n >= samples.SmallFile {
				ranges = append(ranges, source.Section(content, p.off, p.n))
			}
		}
	}
	return ranges
}

// touch does on a spare core what the first read of each range would: it
// decodes or checks the bytes, or has their pages mapped.
func touch(ctx context.Context, ranges []source.Source) {
	const pageSize = 4096
	var sum byte
	for _, r := range ranges {
		err := source.ViewParts(ctx, r, 0, r.Size(), 1, func(b []byte) error {
			for i := 0; i < len(b); i += pageSize {
				sum += b[i]
			}
			return ctx.Err()
		})
		if err != nil {
			return
		}
	}
}

// prepareFollower measures the shard that the reader will probably open next.
// With begin, it fetches the start of that one too.
func (sh *shard) prepareFollower(begin bool) {
	next := sh.follower.Load()
	if next == undecided && sh.follower.CompareAndSwap(undecided, none) {
		next = sh.guessFollower(sh.number)
		sh.follower.Store(next)
	} else if !begin {
		return
	}
	if next == undecided || next == none {
		return
	}
	sh.Env.Workers.Offer(workers.Disk, func(ctx context.Context) {
		if follower, err := sh.shard(ctx, next); err == nil && begin {
			follower.fetch(0, step)
		}
	})
}

// guessFollower is asked once for each shard that a reader begins. A loader's
// workers take shards in turn, so each gets the first that nobody has yet. A
// reader that takes them at random gets none, since the work would be wasted.
func (s *series) guessFollower(number int64) int64 {
	if previous := s.latest.Swap(number); max(number-previous, previous-number) > maxStride && number != 0 {
		return none
	}
	for next := number + 1; next < min(number+maxStride, s.count()); next++ {
		if !s.Env.Cache.Has(cache.Key{Owner: s.shards, Index: next}) {
			return next
		}
	}
	if number+1 < s.count() { // All are measured, as in a second epoch.
		return number + 1
	}
	return none
}
