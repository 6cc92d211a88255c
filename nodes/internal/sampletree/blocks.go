package sampletree

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/internal/resources/cache"
	"github.com/arrayfs/arrayfs/internal/resources/lazy"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/nodes/internal/samples"
)

// blockSize is the length past which a block of rows ends.
const blockSize = 1 << 20

// A passFile takes a pass over the samples, when its size is first asked for.
// After a failure the next call tries again.
type passFile struct {
	write   func(context.Context) (source.Source, error)
	content lazy.Value[source.Source]
}

// newPassFile returns a file that withholds what write adds to denied.
func (v *view) newPassFile(denied *samples.Denials, write func(context.Context) (source.Source, error)) node.File {
	return &passFile{write: func(ctx context.Context) (source.Source, error) {
		content, err := write(ctx)
		if err != nil {
			return nil, node.Unreadable(err)
		}
		return source.MadeFrom(content, v.origin.With(source.Origin{Denied: denied.Mode()})), nil
	}}
}

func (f *passFile) Attr(ctx context.Context) (node.Attr, error) {
	content, err := f.Content(ctx)
	if err != nil {
		return node.Attr{}, err
	}
	return node.FileAttr(ctx, content.Size(), source.TraitsOf(content).Origin)
}

func (f *passFile) Content(ctx context.Context) (source.Source, error) {
	return f.content.Get(ctx, f.write)
}

// A row appends the bytes of the sample at a position to dst. It is called from
// several goroutines, and must give the same bytes each time.
type row func(ctx context.Context, dst []byte, position int64) ([]byte, error)

// writeRows writes a row for each sample once, on all cores, to learn the file's
// size. The bytes live in the cache, and a block that was dropped is written again.
func writeRows(ctx context.Context, v *samples.View, name string, row row) (source.Source, error) {
	w := &writer{cache: v.Describe().Env.Cache, owner: cache.NewOwner(), name: name, row: row}
	var mu sync.Mutex
	var all []source.Source
	err := v.Batches(ctx, name, func(from, to int64) error {
		blocks, err := w.measure(ctx, from, to)
		mu.Lock()
		defer mu.Unlock()
		all = append(all, blocks...)
		return err
	})
	if err != nil {
		return nil, err
	}
	slices.SortFunc(all, func(a, b source.Source) int { return cmp.Compare(a.(*block).from, b.(*block).from) })
	return source.Concat(name, all...), nil
}

type writer struct {
	cache *cache.Cache
	owner cache.Owner
	name  string
	row   row
}

// write appends rows to dst until the block is full, and returns the next row's position.
func (w *writer) write(ctx context.Context, dst []byte, from, to int64) (_ []byte, next int64, err error) {
	for next = from; next < to && len(dst) < blockSize; next++ {
		if dst, err = w.row(ctx, dst, next); cmp.Or(err, ctx.Err()) != nil {
			return nil, 0, cmp.Or(err, ctx.Err())
		}
	}
	return dst, next, nil
}

// measure cuts a range of rows into blocks, and leaves their text in the cache.
func (w *writer) measure(ctx context.Context, from, to int64) (blocks []source.Source, err error) {
	var text []byte
	for from < to {
		b := &block{writer: w, from: from}
		if text, b.to, err = w.write(ctx, text[:0], from, to); err != nil {
			return nil, err
		}
		if b.size, from = len(text), b.to; b.size == 0 {
			continue
		}
		entry, err := w.cache.Bytes(ctx, b.key(), b.size, func(_ context.Context, dst []byte) error {
			copy(dst, text)
			return nil
		})
		if err != nil {
			return nil, err
		}
		entry.Release()
		blocks = append(blocks, b)
	}
	return blocks, nil
}

// A block is the text of a range of rows.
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
