package zarr

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/data/shapes"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/resources/cache"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// A shard is its inner chunks in any order, with an index before or after them.
// The index is an array of uint64 with codecs of its own, and has for each inner
// chunk, in C order:
//
//	offset  from the shard's start
//	length  both are all ones where the chunk is absent
const (
	entrySize = 16
	// maxIndex bounds one shard's index.
	maxIndex = 1 << 30
)

// A level is one use of the sharding codec.
type level struct {
	// shape is a shard's, and inner that of the chunks in it.
	shape, inner []int64
	// strides count the entries of the index.
	strides []int64
	// whole undoes the codecs that were applied to a shard as a whole.
	whole chain

	index                *pipeline
	indexSize, indexSpan int // decoded and stored
	indexFirst           bool
}

// addSharding adds the codec, those inside it, and those after it.
func (p *pipeline) addSharding(config value.Object, after []extension) error {
	if p.filtered || p.computed {
		return fault.Unsupportedf("arrayfs does not read the filter %s around a shard; filters belong inside it", p.chain[len(p.chain)-1].name)
	}
	if len(p.levels) == maxLevels {
		return fault.Unsupportedf("shards nest deeper than the limit of %d", maxLevels)
	}
	// A transposition so far has moved both the grid and each chunk's axes.
	outer := permuted(p.shape, p.order)
	inner, err := lengths(config, "chunk_shape")
	if err != nil {
		return err
	}
	divides := func(n, by int64) bool { return by > 0 && n%by == 0 }
	if !slices.EqualFunc(outer, inner, divides) {
		return fault.Damagedf("chunks of %v do not divide shards of %v", inner, outer)
	}
	l := &level{shape: p.tile, inner: make([]int64, len(inner)), strides: make([]int64, len(inner))}
	counts := make([]int64, len(inner))
	for i, stride := len(inner)-1, int64(1); i >= 0; i-- {
		counts[i] = outer[i] / inner[i]
		l.inner[p.order[i]], l.strides[p.order[i]] = inner[i], stride
		stride *= counts[i]
	}
	if err := l.readIndexConfig(config, counts); err != nil {
		return err
	}
	whole := pipeline{size: unknownSize, v3: true, stored: p.stored, item: p.item}
	if err := whole.addByteCodecs(after); err != nil {
		return err
	}
	l.whole, p.levels = whole.chain, append(p.levels, l)

	codecs, err := extensionsOf(config, "codecs")
	if err != nil {
		return err
	}
	if err := p.setTile(l.inner); err != nil {
		return err
	}
	return p.addV3(codecs)
}

func (l *level) readIndexConfig(config value.Object, counts []int64) error {
	location, err := choice(config, "index_location", "end", "start")
	if err != nil {
		return err
	}
	l.indexFirst = location == "start"
	codecs, err := extensionsOf(config, "index_codecs")
	if err != nil {
		return err
	}
	if slices.ContainsFunc(codecs, func(e extension) bool { return e.name == "sharding_indexed" }) {
		return badField("index_codecs", config.Get("index_codecs"))
	}
	if l.index, err = newPipeline(append(counts, 2), dtype.Uint64, false); err != nil {
		return err
	}
	if l.indexSize = l.index.size; l.indexSize > maxIndex {
		return fault.Unsupportedf("a shard of %d chunks is past the limit of %d", l.indexSize/entrySize, maxIndex/entrySize)
	}
	if err := l.index.addV3(codecs); err != nil {
		return err
	}
	if l.indexSpan = l.index.size; l.indexSpan < l.indexSize || l.index.filtered {
		return badField("index_codecs", config.Get("index_codecs"))
	}
	return nil
}

// A shard has had its index read.
type shard struct {
	src   source.Source
	index []byte
}

func (l *level) open(ctx context.Context, src source.Source) (*shard, error) {
	span, at := int64(l.indexSpan), int64(0)
	if src.Size() < span {
		return nil, fault.Damagedf("%s: it is cut short: its %d bytes cannot hold an index of %d", src.Name(), src.Size(), span)
	}
	if !l.indexFirst {
		at = src.Size() - span
	}
	s := &shard{src, make([]byte, l.indexSize)}
	err := source.View(ctx, src, at, span, func(stored []byte) error {
		return within(src.Name()+": shard index", l.index.chain.decode(s.index, stored))
	})
	return s, err
}

// chunk returns the inner chunk that holds the array's item at corner, or nil.
func (l *level) chunk(s *shard, corner []int64) (source.Source, error) {
	var i int64
	for axis, n := range corner {
		i += n % l.shape[axis] / l.inner[axis] * l.strides[axis]
	}
	var order binary.ByteOrder = binary.LittleEndian
	if l.index.stored.Big {
		order = binary.BigEndian
	}
	entry := s.index[i*entrySize:]
	off, n := order.Uint64(entry), order.Uint64(entry[8:])
	if off == math.MaxUint64 && n == math.MaxUint64 {
		return nil, nil
	}
	start, end := uint64(0), uint64(s.src.Size()-int64(l.indexSpan))
	if l.indexFirst {
		start, end = uint64(l.indexSpan), uint64(s.src.Size())
	}
	if off < start || off > end || n > end-off {
		return nil, fault.Damagedf("%s: inner chunk %d is said to be %d bytes at offset %d, which the shard does not hold", s.src.Name(), i, n, off)
	}
	return source.Member(s.src, fmt.Sprintf("inner chunk %d", i), int64(off), int64(n)), nil
}

// A wholeShard is a shard under codecs of its own, whose bytes stay in the cache.
type wholeShard struct {
	name string
	size int64
	load func(context.Context) ([]byte, error)
}

func (l *level) undoWhole(ctx context.Context, c *cache.Cache, key cache.Key, src source.Source) (source.Source, error) {
	load := func(ctx context.Context) ([]byte, error) {
		return cache.Value(ctx, c, key, func(ctx context.Context) (plain []byte, cost int64, err error) {
			// Only decoding tells the size, and it is held twice.
			ctx, done, err := c.Work(ctx, 4*max(src.Size(), min(shapes.Product(l.shape), maxUnsized)))
			if err != nil {
				return nil, 0, err
			}
			defer done()
			err = viewStored(ctx, src, func(stored []byte) error {
				return l.whole.view(stored, func(b []byte) error {
					plain = bytes.Clone(b)
					return nil
				})
			})
			return plain, int64(len(plain)), err
		})
	}
	plain, err := load(ctx)
	return &wholeShard{src.Name(), int64(len(plain)), load}, err
}

func (w *wholeShard) Name() string { return w.name }
func (w *wholeShard) Size() int64  { return w.size }
func (w *wholeShard) ReadAt(ctx context.Context, p []byte, off int64) (int, error) {
	return source.ReadLent(ctx, w, p, off)
}

func (w *wholeShard) Lend(ctx context.Context, loan *source.Loan, off, n int64) error {
	plain, err := w.load(ctx)
	if err == nil {
		loan.Add(plain[off:off+n], nil)
	}
	return err
}
