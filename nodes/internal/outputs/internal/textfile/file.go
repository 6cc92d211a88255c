package textfile

import (
	"context"
	"slices"
	"sync"

	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/internal/resources/cache"
	"github.com/arrayfs/arrayfs/internal/resources/lazy"
	"github.com/arrayfs/arrayfs/internal/resources/workers"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/nodes/internal/outputs"
)

// Text is a head and then the text of each of some items.
type Text struct {
	Head            []byte
	Items           source.Source
	Count, ItemSize int64
	// Append appends item i, with what separates it from the next.
	Append func(dst []byte, i int64, item []byte) ([]byte, error)
}

// blockSize is how many bytes of items are written in one piece.
const blockSize = 64 << 10

// File returns the file of t. Its first stat writes every block, on all cores, and
// keeps only where each begins. A read writes the blocks that it touches again.
func File(a outputs.Array, t Text) node.File {
	return &file{Text: t, array: a, perBlock: max(blockSize/max(t.ItemSize, 1), 1), owner: cache.NewOwner()}
}

type file struct {
	Text
	array    outputs.Array
	perBlock int64
	owner    cache.Owner
	content  lazy.Value[source.Source]
}

// SizeIsCostly implements outputs.Encoded.
func (*file) SizeIsCostly() {}

func (f *file) Attr(ctx context.Context) (node.Attr, error) {
	return node.ContentAttr(ctx, f, f.array.Origin)
}

func (f *file) Content(ctx context.Context) (source.Source, error) {
	return f.content.Get(ctx, f.measure)
}

var buffers = sync.Pool{New: func() any { return new([]byte) }}

func (f *file) measure(ctx context.Context) (source.Source, error) {
	count, starts := (f.Count+f.perBlock-1)/f.perBlock, []int64{0}
	sizes := make([]int64, min(count, 64*int64(workers.Cores)))
	for first := int64(0); first < count; first += int64(len(sizes)) {
		batch := sizes[:min(int64(len(sizes)), count-first)]
		err := workers.UntilError(ctx, len(batch), workers.CPU, func(i int) (err error) {
			buffer := buffers.Get().(*[]byte)
			defer buffers.Put(buffer)
			*buffer, err = f.appendBlock(ctx, (*buffer)[:0], first+int64(i))
			batch[i] = int64(len(*buffer))
			return err
		})
		if err != nil {
			return nil, err
		}
		for _, size := range batch {
			starts = append(starts, starts[len(starts)-1]+size)
		}
	}
	return source.Concat(f.Items.Name(), source.Bytes("header", f.Head), &blocks{f, starts}), nil
}

func (f *file) appendBlock(ctx context.Context, dst []byte, block int64) ([]byte, error) {
	first := block * f.perBlock
	err := EachItem(ctx, f.Items, f.ItemSize, first, min(f.perBlock, f.Count-first), func(i int64, item []byte) (err error) {
		dst, err = f.Append(dst, i, item)
		return err
	})
	return dst, err
}

// blocks is the text of the items. Block i lies from starts[i] up to starts[i+1].
type blocks struct {
	*file
	starts []int64
}

func (b *blocks) Name() string          { return b.Items.Name() }
func (b *blocks) Size() int64           { return b.starts[len(b.starts)-1] }
func (b *blocks) Traits() source.Traits { return source.DecodedFrom(b.Items, "text") }

func (b *blocks) ReadAt(ctx context.Context, p []byte, off int64) (int, error) {
	return source.ReadVia(p, off, b.Size(), func(p []byte, off int64) error {
		after, _ := slices.BinarySearch(b.starts, off+1)
		for i := int64(after - 1); len(p) > 0; i++ {
			entry, err := b.block(ctx, i)
			if err != nil {
				return err
			}
			n := copy(p, entry.Bytes()[off-b.starts[i]:])
			entry.Release()
			if p, off = p[n:], off+int64(n); off == b.starts[i+1] {
				b.array.Cache.Retire(b.key(i))
			}
		}
		return nil
	})
}

func (b *blocks) key(i int64) cache.Key { return cache.Key{Owner: b.owner, Index: i} }

func (b *blocks) block(ctx context.Context, i int64) (*cache.Entry, error) {
	return b.array.Cache.Bytes(ctx, b.key(i), int(b.starts[i+1]-b.starts[i]), func(ctx context.Context, dst []byte) error {
		text, err := b.appendBlock(ctx, dst[:0:len(dst)], i)
		if err == nil && len(text) != len(dst) {
			return source.Damagedf(b.Items, i*b.perBlock*b.ItemSize, "it changed while mounted; mount it again")
		}
		return err
	})
}
