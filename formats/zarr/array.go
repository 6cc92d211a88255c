package zarr

import (
	"context"
	"errors"
	"io/fs"
	"strings"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/data/shapes"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/resources/cache"
	"github.com/arrayfs/arrayfs/internal/storage/codec"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/tiles"
)

// A reader finds the stored bytes of an array's tiles.
type reader struct {
	*array
	node  node
	owner cache.Owner
}

func (a *array) open(ctx context.Context, n node, kind string, header formats.Header, attrs value.Object) (formats.Dataset, error) {
	warnings, err := n.compareWithOwn(ctx, a, kind)
	if err != nil {
		return nil, err
	}
	header.Warnings, header.Origin = append(header.Warnings, warnings...), n.originBelow()
	r := &reader{array: a, node: n, owner: cache.NewOwner()}
	if a.varies {
		v := &formats.Value{Header: header, Attrs: append(value.Object{}, attrs...), Load: r.loadObjects}
		if a.pipeline.objects.isText {
			v.Text = &formats.TextArray{Shape: a.shape, Axes: a.axes(n, attrs)}
		}
		return v, nil
	}
	p := a.pipeline
	fill, err := fillItem(p.stored, a.fill)
	if err != nil {
		return nil, within(n.name(), err)
	}
	grid := tiles.Grid{Name: n.name(), Traits: n.traits, Type: p.stored, Shape: a.shape, Tile: p.tile, Chunks: a.chunks}
	grid.Traits.Decoded, grid.Traits.Origin = p.describe(), n.traits.With(header.Origin)
	grid.Open = func(ctx context.Context, at []int64) (tiles.Tile, error) {
		if p.isReadWhole() {
			ctx = source.Eager(ctx)
		}
		src, err := r.find(ctx, at)
		if src == nil {
			return tiles.Tile{Fill: fill}, err
		}
		if p.isReadWhole() && n.traits.Remote { // A listing or an earlier mount may have spared it that request.
			source.Prefetch(src, 0, src.Size())
		}
		return p.tileOf(ctx, src)
	}
	info := a.info
	if len(p.levels) > 0 {
		grid.Chunks, info = p.levels[0].inner, info.With("shards", value.Ints(a.chunks))
	}
	data, err := tiles.Tiled(n.rt, grid)
	if err != nil {
		return nil, err
	}
	if kind == arrayV2 && attrs.Get("_ARRAY_DIMENSIONS") != nil { // There xarray keeps _FillValue as the fill value.
		data = data.WithFillValue(a.fill)
	}
	return &formats.Array{Header: header, Data: data.WithAttrs(attrs).WithAxes(a.axes(n, attrs)...), Info: info, StoredChunks: r.storedChunks}, nil
}

// describe says why chunks need decoding, and is empty if they do not.
func (p *pipeline) describe() string {
	var names []string
	for _, s := range p.chain {
		names = append(names, s.name)
	}
	for _, l := range p.levels {
		for _, s := range l.whole {
			names = append(names, s.name)
		}
	}
	if names == nil {
		return ""
	}
	return strings.Join(names, ", ") + " chunks"
}

// shortChunk is the size up to which fetching all of a chunk costs less than a second request.
const shortChunk = 4 << 20

// isReadWhole reports whether a key's file is worth fetching at once. Plain and
// Blosc chunks can be read in parts, as can shards.
func (p *pipeline) isReadWhole() bool {
	if len(p.levels) > 0 || len(p.chain) == 0 {
		return false
	}
	return p.size <= shortChunk || len(p.chain) > 1 || p.chain[0].name != bloscStage
}

func (p *pipeline) tileOf(ctx context.Context, src source.Source) (tiles.Tile, error) {
	switch {
	case len(p.chain) == 0:
		return tiles.Tile{Stored: src}, within(src.Name(), checkSize(src.Size(), int64(p.size)))
	case len(p.chain) == 1 && p.chain[0].name == bloscStage && src.Size() >= leastPaged:
		return bloscTile(ctx, src, p.chain[0].size)
	}
	return tiles.Tile{Decode: func(ctx context.Context, _ int, dst []byte) error {
		return viewStored(ctx, src, func(stored []byte) error { return p.chain.decode(dst, stored) })
	}}, nil
}

// leastPaged is the stored size below which reading a chunk's header first
// costs more than decoding only some of its blocks saves.
const leastPaged = 16 << 10

// bloscTile lets a read decode only the Blosc blocks that it needs.
func bloscTile(ctx context.Context, src source.Source, size int) (tiles.Tile, error) {
	chunk, err := codec.OpenBlosc(ctx, src, codec.BloscContext{})
	if err == nil {
		err = checkSize(int64(chunk.Size), int64(size))
	}
	if err != nil {
		return tiles.Tile{}, within(src.Name(), err)
	}
	if plain := chunk.Plain(); plain != nil {
		return tiles.Tile{Stored: plain}, nil
	}
	pageSize := chunk.PageSize()
	return tiles.Tile{PageSize: pageSize, Decode: func(ctx context.Context, page int, dst []byte) error {
		if err := chunk.DecodeAt(ctx, dst, page*pageSize); err != nil {
			return within(src.Name(), err)
		}
		return nil
	}}, nil
}

// viewStored calls use with all of src, and names src in what use reports.
func viewStored(ctx context.Context, src source.Source, use func(stored []byte) error) error {
	if src.Size() > 2*tiles.MaxTileSize {
		return fault.Unsupportedf("%s: %d bytes are too many to decode in one piece", src.Name(), src.Size())
	}
	return source.View(ctx, src, 0, src.Size(), func(stored []byte) error {
		if err := use(stored); err != nil {
			return within(src.Name(), err)
		}
		return nil
	})
}

// find returns the stored bytes of the tile at a position, or nil if there are none.
func (r *reader) find(ctx context.Context, at []int64) (source.Source, error) {
	corner := make([]int64, len(at))
	for axis, i := range at {
		corner[axis] = i * r.pipeline.tile[axis]
	}
	return r.stored(ctx, corner, len(r.pipeline.levels))
}

// stored returns what holds the item at corner, depth shards below a key.
func (r *reader) stored(ctx context.Context, corner []int64, depth int) (source.Source, error) {
	if depth > 0 {
		s, err := r.shard(ctx, corner, depth-1)
		if s == nil || err != nil {
			return nil, err
		}
		return r.pipeline.levels[depth-1].chunk(s, corner)
	}
	at := make([]int64, len(corner))
	for axis, i := range corner {
		at[axis] = i / r.chunks[axis]
	}
	file, err := r.node.dir.Open(ctx, r.node.key(r.chunkKey(at, r.separator)))
	if r.mayNest && errors.Is(err, fs.ErrNotExist) {
		file, err = r.node.dir.Open(ctx, r.node.key(r.chunkKey(at, "/")))
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return file, nil
}

// shardCost is about what an open shard holds beside its index.
const shardCost = 512

// shard returns the shard of a level that holds the item at corner, or nil.
func (r *reader) shard(ctx context.Context, corner []int64, depth int) (*shard, error) {
	l := r.pipeline.levels[depth]
	key := cache.Key{Owner: r.owner, Part: int64(depth)}
	for axis, n := range l.shape {
		key.Index = key.Index*shapes.Pieces(r.shape[axis], n) + corner[axis]/n
	}
	return cache.Value(ctx, r.node.rt.Cache, key, func(ctx context.Context) (*shard, int64, error) {
		src, err := r.stored(ctx, corner, depth)
		if src != nil && len(l.whole) > 0 {
			src, err = l.undoWhole(ctx, r.node.rt.Cache, cache.Key{Owner: r.owner, Index: key.Index, Part: -1 - key.Part}, src)
		}
		if src == nil || err != nil {
			return nil, shardCost, err
		}
		ctx, done, err := r.node.rt.Cache.Work(ctx, int64(l.indexSize+l.indexSpan))
		if err != nil {
			return nil, 0, err
		}
		defer done()
		s, err := l.open(ctx, src)
		return s, shardCost + int64(l.indexSize), err
	})
}
