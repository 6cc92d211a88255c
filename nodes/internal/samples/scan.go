package samples

import (
	"context"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/resources/workers"
)

const (
	// A batch is long, so that each core reads its own pages, but a core gets a few.
	minBatch, maxBatch, batchesPerCore = 64, 1 << 14, 4
	maxBatches                         = 1 << 16
	// sparse is the share of a set below which a view is not worth finding in stored order.
	sparse = 256
)

// Batches calls work, on all cores, with ranges of positions that cover the view.
// It stops at an error, or when ctx ends. what names the work in the log and in `status`.
func (v *View) Batches(ctx context.Context, what string, work func(from, to int64) error) error {
	return batches(ctx, v.Describe(), what, v.count, work)
}

func batches(ctx context.Context, h *Header, what string, count int64, work func(from, to int64) error) error {
	task := h.Env.Tasks.NewCount(h.Name+": "+what, count, "samples").Begin()
	defer task.End()
	size := max(min(count/int64(workers.Cores*batchesPerCore), maxBatch), minBatch, count/maxBatches)
	return workers.UntilError(ctx, int((count+size-1)/size), workers.CPU, func(batch int) error {
		from := int64(batch) * size
		to := min(from+size, count)
		defer task.Add(to - from)
		return work(from, to)
	})
}

// Scan calls visit for each sample, from several goroutines. It goes through a
// shuffled view in stored order, so that each page is read once.
func (v *View) Scan(ctx context.Context, what string, visit func(position, index int64) error) error {
	count := v.count
	inStoredOrder := v.shuffled && v.count > v.Describe().Count/sparse
	if inStoredOrder {
		count = v.Describe().Count
	}
	return batches(ctx, v.Describe(), what, count, func(from, to int64) (err error) {
		for i := from; i < to && err == nil; i++ {
			if err = ctx.Err(); err != nil {
				break
			}
			if !inStoredOrder {
				err = visit(i, v.Index(i))
			} else if position, ok := v.Position(i); ok {
				err = visit(position, i)
			}
		}
		return err
	})
}

// maxScanned bounds the samples of work that keeps some bytes for each. A file
// may claim any count.
const maxScanned = 1 << 31

func checkRoom(count int64) error {
	if count > maxScanned {
		return fault.Unsupportedf("its %d samples are past the limit of %d for a pass over them all; take a slice/ first", count, int64(maxScanned))
	}
	return nil
}
