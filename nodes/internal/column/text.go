package column

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/resources/cache"
	"github.com/arrayfs/arrayfs/internal/resources/workers"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

const (
	// blockSize is the length past which a block of lines ends.
	blockSize = 1 << 20
	// batchLines is how many lines one goroutine writes in a row.
	batchLines = 1 << 14
)

// newText writes count lines once, on all cores, to learn the file's size. The text
// lives in the cache, and a block that was dropped is written again.
func newText(ctx context.Context, c *cache.Cache, name string, count int64, line Line) (source.Source, error) {
	w := &writer{cache: c, owner: cache.NewOwner(), name: name, line: line}
	group, failed := errgroup.WithContext(context.Background())
	group.SetLimit(workers.Cores)
	var batches []*[]source.Source
	for from := int64(0); from < count && failed.Err() == nil; from += batchLines {
		blocks := new([]source.Source)
		batches = append(batches, blocks)
		group.Go(func() error {
			return fault.Guard(func() (err error) {
				*blocks, err = w.measure(ctx, from, min(from+batchLines, count))
				return err
			})
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	var all []source.Source
	for _, blocks := range batches {
		all = append(all, *blocks...)
	}
	return source.Concat(name, all...), nil
}

type writer struct {
	cache *cache.Cache
	owner cache.Owner
	name  string
	line  Line
}

// write appends lines to dst until the block is full, and returns the next line's number.
func (w *writer) write(ctx context.Context, dst []byte, from, to int64) (_ []byte, next int64, err error) {
	for next = from; next < to && len(dst) < blockSize; next++ {
		if dst, err = w.line(ctx, dst, next); err != nil {
			return nil, 0, err
		}
		dst = append(dst, '\n')
	}
	return dst, next, nil
}

// measure cuts a range of lines into blocks, and leaves their text in the cache.
func (w *writer) measure(ctx context.Context, from, to int64) (blocks []source.Source, err error) {
	var text []byte
	for from < to {
		b := &block{writer: w, from: from}
		if text, b.to, err = w.write(ctx, text[:0], from, to); err != nil {
			return nil, err
		}
		b.size = len(text)
		entry, err := w.cache.Bytes(ctx, b.key(), b.size, func(_ context.Context, dst []byte) error {
			copy(dst, text)
			return nil
		})
		if err != nil {
			return nil, err
		}
		entry.Release()
		blocks, from = append(blocks, b), b.to
	}
	return blocks, nil
}

// A block is the text of a range of lines.
type block struct {
	*writer
	from, to int64
	size     int
}

func (b *block) key() cache.Key { return cache.Key{Owner: b.owner, Index: b.from} }
func (b *block) Name() string   { return b.name }
func (b *block) Size() int64    { return int64(b.size) }
func (b *block) ReadAt(ctx context.Context, p []byte, off int64) (int, error) {
	return source.ReadLent(ctx, b, p, off)
}

func (b *block) Lend(ctx context.Context, loan *source.Loan, off, n int64) error {
	entry, err := b.cache.Bytes(ctx, b.key(), b.size, func(ctx context.Context, dst []byte) error {
		text, next, err := b.write(ctx, dst[:0:len(dst)], b.from, b.to)
		if err == nil && (len(text) != len(dst) || next != b.to) {
			err = fault.Damagedf("%s: its source changed while mounted; mount it again", b.name)
		}
		copy(dst, text)
		return err
	})
	if err != nil {
		return err
	}
	loan.Add(entry.Bytes()[off:off+n], entry)
	return nil
}
