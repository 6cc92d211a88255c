package verify

import (
	"context"
	"fmt"
	"path"
	"runtime"
	"sync/atomic"

	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

const (
	readSize = 1 << 20
	pageSize = 4096
	// A worker takes units that add up to about batchBytes, and at most batchUnits.
	batchBytes = 8 << 20
	batchUnits = 4096
	// maxFindings ends a series that a damaged header has made almost endless.
	maxFindings = 100_000
)

// A series is equal units of one dataset: samples, members, chunks or frames.
type series struct {
	at    string
	count int64
	// bytes is what all the units weigh in the progress bar.
	bytes int64
	// serial is set where reading out of order would decode a stream many times.
	serial bool
	// apart is set where each unit may take a request of its own, so that none should wait for another.
	apart bool
	// check makes findings of unit i, and reports whether there were none.
	check func(ctx context.Context, i int64) bool
	// allIntact, if set, tests many units at less cost, and makes no findings.
	allIntact func(ctx context.Context, from, to int64) bool
}

// schedule hands a series to the workers. The caller has told the meter of it.
func (v *verifier) schedule(ctx context.Context, s series) {
	unit := max(s.bytes/max(s.count, 1), 1)
	batch := max(min(batchBytes/unit, batchUnits), 1)
	if s.apart {
		batch = 1
	}
	share := batch
	if s.serial {
		share = s.count
	}
	var failed atomic.Int64
	weight := func(units int64) int64 { return int64(float64(s.bytes) * float64(units) / float64(s.count)) }
	for first := int64(0); first < s.count && ctx.Err() == nil && failed.Load() < maxFindings; first += share {
		v.workers.Go(func() error {
			for from := first; from < min(first+share, s.count) && ctx.Err() == nil; from += batch {
				to := min(from+batch, s.count)
				if s.allIntact == nil || !s.allIntact(ctx, from, to) {
					v.checkEach(ctx, s, from, to, &failed)
				}
				v.meter.Add(weight(to) - weight(from))
			}
			return nil
		})
	}
}

func (v *verifier) checkEach(ctx context.Context, s series, from, to int64, failed *atomic.Int64) {
	for i := from; i < to && ctx.Err() == nil && failed.Load() < maxFindings; i++ {
		if !s.check(ctx, i) && failed.Add(1) == maxFindings {
			v.found.add(s.at, fmt.Errorf("%d of its %d parts cannot be read, so the rest was not tried", maxFindings, s.count))
		}
	}
}

// readAll reads a file, or all that a directory lists, and reports whether it could.
func (v *verifier) readAll(ctx context.Context, at string, open func(context.Context) (node.Node, error)) bool {
	intact := true
	return v.try(at, func() error {
		opened, err := open(ctx)
		if err != nil {
			return err
		}
		switch opened := opened.(type) {
		case node.File:
			content, err := opened.Content(ctx)
			if err != nil {
				return err
			}
			return v.read(ctx, content)
		case node.Dir:
			entries, err := entriesOf(ctx, opened)
			for _, entry := range entries {
				intact = v.readAll(ctx, path.Join(at, entry.Name), opener(opened, entry)) && intact
			}
			return err
		}
		return nil
	}) && intact
}

func opener(dir node.Dir, entry node.Entry) func(context.Context) (node.Node, error) {
	return func(ctx context.Context) (node.Node, error) {
		if entry.Node != nil {
			return entry.Node, nil
		}
		return dir.Lookup(ctx, entry.Name)
	}
}

// read goes through src in order, so that a checksum over all of it is met.
func (v *verifier) read(ctx context.Context, src source.Source) error {
	size := src.Size()
	for off := int64(0); off < size; off += readSize {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := source.View(ctx, src, off, min(readSize, size-off), touch); err != nil {
			return err
		}
	}
	v.bytes.Add(size)
	return nil
}

// touch makes the disk deliver each page of bytes that may be only mapped.
func touch(b []byte) error {
	sum := b[len(b)-1]
	for i := 0; i < len(b); i += pageSize {
		sum += b[i]
	}
	runtime.KeepAlive(sum)
	return nil
}
