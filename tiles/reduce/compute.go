package reduce

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/data/shapes"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/resources"
	"github.com/arrayfs/arrayfs/internal/resources/cache"
	"github.com/arrayfs/arrayfs/internal/resources/progress"
	"github.com/arrayfs/arrayfs/internal/resources/workers"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/tiles"
	"github.com/arrayfs/arrayfs/tiles/internal/kernel"
)

// maxAheadBin is the largest bin for which tiles are made ahead of a reader.
// Such work outlives its reader, so it has to be short.
const maxAheadBin = 64

// A reduction makes the tiles of one result.
type reduction struct {
	plan
	rt    *resources.Runtime
	task  *progress.Task
	input *tiles.Array
	// storedItem is the bytes that an item counts for in task.
	storedItem int64
	// parts is how many numbers an item is: 2 if it is complex.
	parts  int64
	fold   kernel.Fold
	finish kernel.Kernel // from accumulators to the result
	result dtype.Type    // as the cache keeps it
}

// A job is the making of one tile.
type job struct {
	*reduction
	pieces cutting // of a bin
	done   atomic.Int64
}

func (r *reduction) fill(ctx context.Context, tile tiles.Target) error {
	if cache.IsAhead(ctx) && shapes.Product(r.block) > maxAheadBin {
		return cache.ErrNoRoom
	}
	defer r.task.Begin().End()
	j := &job{reduction: r, pieces: cutBox(r.depths, tiles.Box{Start: make([]int64, len(r.block)), Shape: r.block})}
	cells, width := cutBox(r.cells, tile.Box), r.width()
	across := min(width, cells.count())
	err := spread(ctx, across, cells.count(), func(ctx context.Context, i int64) error {
		return j.fillCell(ctx, tile, cells.box(i), width/across)
	})
	if err != nil {
		r.task.Add(-j.done.Load())
	}
	return err
}

// width returns how many pieces to work on at once: enough to keep the cores or
// the network busy, and few enough for half of the cache.
func (r *reduction) width() int64 {
	items := shapes.Product(r.cells.Lengths)
	each := items * (r.accSize(1) + shapes.Product(r.depths.Lengths)*r.storedItem)
	limit := workers.For(source.TraitsOf(r.input.Bytes()).Remote).Limit()
	return max(min(int64(limit), r.rt.Cache.Budget()/2/each), 1)
}

func (r *reduction) accSize(items int64) int64 { return items * r.parts * int64(r.fold.Type.Size) }

// spread calls work for every number below n, in order and up to width at once.
// The first failure ends the context of the others, and is what it returns.
func spread(ctx context.Context, width, n int64, work func(ctx context.Context, i int64) error) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	var next atomic.Int64
	workers.Each(ctx, int(min(width, n)), workers.Network, func(int) error {
		err := fault.Guard(func() error {
			for i := next.Add(1) - 1; i < n && ctx.Err() == nil; i = next.Add(1) - 1 {
				if err := work(ctx, i); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			fail(err)
		}
		return nil
	})
	return context.Cause(ctx)
}

func (j *job) fillCell(ctx context.Context, tile tiles.Target, cell tiles.Box, width int64) error {
	items := shapes.Product(cell.Shape)
	total, release, err := j.buffer(ctx, j.accSize(items))
	if err != nil {
		return err
	}
	defer release()
	if err := j.addRuns(ctx, total, cell, width); err != nil {
		return err
	}
	if j.finish.Run == nil {
		tile.Put(cell, total)
		return nil
	}
	result, release, err := j.buffer(ctx, items*int64(j.result.Size))
	if err != nil {
		return err
	}
	defer release()
	j.finish.Run(result, total)
	tile.Put(cell, result)
	return nil
}

// addRuns adds up each run apart, and merges them in their order.
func (j *job) addRuns(ctx context.Context, total []byte, cell tiles.Box, width int64) error {
	depth, count := shapes.Product(j.depths.Lengths), j.pieces.count()
	length := shapes.Pieces(max(runItems/shapes.Product(cell.Shape), runDepth), depth)
	if count <= length {
		return j.addRun(ctx, total, cell, 0, count)
	}
	j.fold.Reset(total)
	runs := shapes.Pieces(count, length)
	// Run i may merge once it has taken turns[i%width], which no other run is then waiting for.
	turns := make([]chan struct{}, width)
	for i := range turns {
		turns[i] = make(chan struct{}, 1)
	}
	turns[0] <- struct{}{}
	return spread(ctx, width, runs, func(ctx context.Context, i int64) error {
		acc, release, err := j.buffer(ctx, int64(len(total)))
		if err != nil {
			return err
		}
		defer release()
		if err := j.addRun(ctx, acc, cell, i*length, min((i+1)*length, count)); err != nil {
			return err
		}
		select {
		case <-turns[i%width]:
		case <-ctx.Done():
			return ctx.Err()
		}
		j.fold.Merge(total, acc)
		turns[(i+1)%width] <- struct{}{}
		return nil
	})
}

// addRun sets acc to the fold of a range of a cell's pieces.
func (j *job) addRun(ctx context.Context, acc []byte, cell tiles.Box, from, to int64) error {
	j.fold.Reset(acc)
	for i := from; i < to; i++ {
		part := j.pieces.box(i)
		piece, f := j.piece(cell, part), j.newFolder(acc, cell.Shape, part.Shape)
		if err := j.input.Scan(ctx, piece, f.rowSize, f.add); err != nil {
			return err
		}
		size := shapes.Product(piece.Shape) * j.storedItem
		j.done.Add(size)
		j.task.Add(size)
	}
	return nil
}

var buffers = sync.Pool{New: func() any { return new([]byte) }}

// buffer returns memory that is charged to the cache until its release.
func (r *reduction) buffer(ctx context.Context, size int64) (_ []byte, release func(), err error) {
	_, unreserve, err := r.rt.Cache.Reserve(ctx, size)
	if err != nil {
		return nil, nil, err
	}
	b := buffers.Get().(*[]byte)
	*b = slices.Grow((*b)[:0], int(size))[:size]
	return *b, func() {
		buffers.Put(b)
		unreserve()
	}, nil
}
