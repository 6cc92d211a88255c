// Package chunkfiles shows an array as the uncompressed chunks of a Zarr store,
// and decodes ahead of a reader who takes them in order.
package chunkfiles

import (
	"context"
	"slices"

	"github.com/arrayfs/arrayfs/internal/data/shapes"
	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/internal/resources/lazy"
	"github.com/arrayfs/arrayfs/internal/resources/readahead"
	"github.com/arrayfs/arrayfs/internal/resources/workers"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/nodes/internal/outputs"
	"github.com/arrayfs/arrayfs/tiles"
)

// A Grid is an array cut into its own chunks, or else into its frames.
type Grid struct {
	// Chunk is the shape of every chunk, even of one at an edge.
	Chunk []int64

	array       outputs.Array
	counts      []int64 // of chunks, along each axis
	count, size int64
	policy      readahead.Policy
	readers     readahead.Tracker
}

const (
	// disorder is how far apart a reader's chunks may arrive: zarr-python asks for ten at once.
	disorder = 16
	// aheadSize is how much is decoded ahead, unless the workers would idle.
	aheadSize = 16 << 20
	// maxAhead bounds the same for tiny chunks.
	maxAhead = 256
)

// New opens no chunk.
func New(a outputs.Array) *Grid {
	shape := a.Data.Shape()
	g := &Grid{array: a, Chunk: a.Data.Chunks()}
	if g.Chunk == nil {
		g.Chunk = slices.Repeat([]int64{1}, len(shape)-a.Data.Sig())
		for _, n := range a.Data.FrameShape() {
			g.Chunk = append(g.Chunk, max(n, 1))
		}
	}
	g.counts = shapes.Grid(shape, g.Chunk)
	g.count, g.size = shapes.Product(g.counts), shapes.Product(g.Chunk)*int64(a.Data.Type().Size)

	size, busy := max(g.size, 1), int64(workers.For(source.TraitsOf(a.Data.Bytes()).Remote).Limit())
	g.policy = readahead.Policy{
		Gap: disorder, After: 3, Max: min(max(2*busy, min(aheadSize/size, maxAhead)), a.Cache.Budget()/4/size),
		DropAfter: max(readahead.Scan/size, disorder), Keep: disorder,
	}
	return g
}

// A chunk is the file of one, numbered in C order.
type chunk struct {
	grid    *Grid
	number  int64
	content lazy.Value[source.Source]
}

func (c *chunk) Attr(ctx context.Context) (node.Attr, error) {
	return node.FileAttr(ctx, c.grid.size, c.grid.array.Origin)
}

func (c *chunk) Content(ctx context.Context) (source.Source, error) {
	g := c.grid
	if g.array.Data.Chunks() == nil { // The array itself follows a reader from frame to frame.
		return g.array.Data.Frame(c.number), nil
	}
	return c.content.Get(ctx, func(ctx context.Context) (source.Source, error) {
		g.follow(ctx, c.number)
		tile, err := g.array.Data.TileAt(shapes.Position(c.number, g.counts))
		if err != nil {
			return nil, err
		}
		return pad(tile.Bytes(), tile.Shape(), g.Chunk, int64(tile.Type().Size), nil), nil
	})
}

// follow notes that a chunk is being read.
func (g *Grid) follow(ctx context.Context, number int64) {
	advice := g.readers.Observe(g.policy, number, 1, 0)
	g.each(advice.Behind, func(tile *tiles.Array) { tile.Forget(ctx) })
	g.each(advice.Ahead, func(tile *tiles.Array) { source.Prefetch(tile.Bytes(), 0, tile.Bytes().Size()) })
}

func (g *Grid) each(chunks readahead.Range, visit func(*tiles.Array)) {
	for i := chunks.From; i < min(chunks.To, g.count); i++ {
		if tile, err := g.array.Data.TileAt(shapes.Position(i, g.counts)); err == nil {
			visit(tile)
		}
	}
}
