package tiles

import (
	"context"
	"slices"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/resources/cache"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// tileCost is about what an opened Tile holds, with its source or closure.
const tileCost = 512

// key names a block of a tile. Block -1 is the opened Tile.
func (s *store) key(tile, block int64) cache.Key {
	return cache.Key{Owner: s.owner, Index: tile, Part: block}
}

// pageKey names a page of a tile, apart from any block.
func (s *store) pageKey(tile, page int64) cache.Key { return s.key(tile, -2-page) }

// tile opens the tile of a number, once.
func (s *store) tile(ctx context.Context, number int64) (*Tile, error) {
	return cache.Value(ctx, s.rt.Cache, s.key(number, -1), func(ctx context.Context) (*Tile, int64, error) {
		at, rest := make([]int64, len(s.axes)), number
		for i, x := range s.axes {
			at[i], rest = rest/x.tileStride, rest%x.tileStride
		}
		tile, err := s.open(ctx, at)
		if err == nil && len(tile.Fill) > 0 && int64(len(tile.Fill)) != s.item {
			err = fault.Damagedf("%s: the fill value has %d bytes, but an item has %d", s.name, len(tile.Fill), s.item)
		}
		if tile.Decode == nil || int64(tile.PageSize) >= s.blockSize {
			tile.PageSize = 0
		}
		if !slices.ContainsFunc(tile.Fill, func(b byte) bool { return b != 0 }) {
			tile.Fill = nil
		}
		return &tile, tileCost, err
	})
}

// decode returns a block of a tile. The caller releases it.
func (s *selection) decode(ctx context.Context, number int64, tile *Tile, block int64) (*cache.Entry, error) {
	return s.decodePart(ctx, s.store.key(number, block), tile, block, s.store.blockSize)
}

func (s *selection) decodePart(ctx context.Context, key cache.Key, tile *Tile, part, size int64) (*cache.Entry, error) {
	if size > MaxTileSize {
		return nil, fault.Unsupportedf("%s: a chunk of %d bytes is past the limit of %d; store it in smaller chunks", s.Name(), size, MaxTileSize)
	}
	if tile.Scratch > size && !s.store.rt.Cache.Has(key) {
		working, done, err := s.store.rt.Cache.Work(ctx, tile.Scratch)
		if err != nil {
			return nil, err
		}
		defer done()
		ctx = working
	}
	return s.store.rt.Cache.Spill(ctx, key, int(size), s.spillRoom(size), func(ctx context.Context, dst []byte) error { return tile.Decode(ctx, int(part), dst) })
}

// pages is a tile whose bytes are decoded in runs of Tile.PageSize.
type pages struct {
	selection *selection
	number    int64
	tile      *Tile
}

func (p *pages) Name() string { return p.selection.Name() }
func (p *pages) Size() int64  { return p.selection.store.blockSize }
func (p *pages) ReadAt(ctx context.Context, b []byte, off int64) (int, error) {
	return source.ReadLent(ctx, p, b, off)
}

func (p *pages) page(ctx context.Context, i int64) (*cache.Entry, error) {
	size := int64(p.tile.PageSize)
	return p.selection.decodePart(ctx, p.selection.store.pageKey(p.number, i), p.tile, i, min(size, p.Size()-i*size))
}

// Lend implements source.Lender. It copies from pages of which it needs
// little, so that a sparse read does not pin them all.
func (p *pages) Lend(ctx context.Context, loan *source.Loan, off, n int64) error {
	for size := int64(p.tile.PageSize); n > 0; {
		entry, err := p.page(ctx, off/size)
		if err != nil {
			return err
		}
		b := entry.Bytes()[off%size:]
		if b = b[:min(n, int64(len(b)))]; int64(len(b)) >= size/8 {
			loan.Add(b, entry)
		} else {
			copy(loan.Fill(len(b)), b)
			entry.Release()
		}
		off, n = off+int64(len(b)), n-int64(len(b))
	}
	return nil
}
