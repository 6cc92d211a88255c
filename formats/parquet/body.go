package parquet

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"

	"github.com/arrayfs/arrayfs/internal/resources/cache"
	"github.com/arrayfs/arrayfs/internal/resources/workers"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// A page of many short values is held on the heap, where a value costs least to
// reach. One that is longer than maxHeld, or whose values average minLent, is
// lent from the cache: pyarrow puts 1,024 photos in a page, however large they are.
const maxHeld, minLent = 2 << 20, 4 << 10

// A body is what follows a page's header and its version 2 levels. As a source
// it is a compressed body's plain bytes, which live in the cache.
type body struct {
	chunk *chunk
	at    int64 // of the page's header
	pageHeader
}

func (b *body) levelsSize() int64 { return b.repSize + b.defSize }

// decode returns the page, and about how much memory it holds.
func (b *body) decode(ctx context.Context) (p *page, cost int64, err error) {
	c := b.chunk
	if b.levelsSize() > b.storedSize {
		return nil, 0, c.explain(fmt.Errorf("its levels: %w", errShort), b.at)
	}
	var levels []byte
	if b.levelsSize() > 0 {
		if levels, err = source.Read(ctx, c.file.src, b.at+b.size, b.levelsSize()); err != nil {
			return nil, 0, err
		}
	}
	parse := func(plain []byte, home source.Source) (err error) {
		p, cost, err = decodePage(c.leaf, b.pageHeader, levels, plain, home)
		return c.explain(err, b.at)
	}
	if c.codec == uncompressed || b.isUncompressed {
		home := source.Section(c.file.src, b.at+b.size+b.levelsSize(), b.storedSize-b.levelsSize())
		err = b.viewStored(ctx, func(stored []byte) error { return parse(stored, home) })
		return p, cost, err
	}
	if err := checkRatio(c.codec, b.storedSize-b.levelsSize(), b.Size()); err != nil {
		return nil, 0, c.explain(err, b.at)
	}
	if b.Size() > min(maxHeld, b.count*minLent) {
		entry, err := b.load(ctx)
		if err != nil {
			return nil, 0, err
		}
		defer entry.Release()
		err = parse(entry.Bytes(), b)
		return p, cost, err
	}
	ctx, release, err := c.file.Cache.Reserve(ctx, b.Size())
	if err != nil {
		return nil, 0, err
	}
	defer release()
	plain := make([]byte, b.Size())
	if err = b.decompress(ctx, plain); err == nil {
		err = parse(plain, nil)
	}
	return p, cost, err
}

// viewStored checks the page, and calls use with the body as it is stored.
func (b *body) viewStored(ctx context.Context, use func(stored []byte) error) error {
	page := source.Section(b.chunk.file.src, b.at+b.size, b.storedSize)
	return source.View(ctx, page, 0, b.storedSize, func(stored []byte) error {
		if b.hasCRC && crc32.ChecksumIEEE(stored) != b.crc {
			return b.chunk.explain(errors.New("it fails its checksum"), b.at)
		}
		return use(stored[b.levelsSize():])
	})
}

func (b *body) decompress(ctx context.Context, dst []byte) error {
	return b.viewStored(ctx, func(stored []byte) error {
		if len(dst) == 0 {
			return nil
		}
		return b.chunk.explain(compressions[b.chunk.codec].decode(dst, stored), b.at)
	})
}

func (b *body) key() cache.Key { return cache.Key{Owner: b.chunk.owner, Index: b.at, Part: 1} }

func (b *body) load(ctx context.Context) (*cache.Entry, error) {
	return b.chunk.file.Cache.Bytes(ctx, b.key(), int(b.Size()), b.decompress)
}

func (b *body) Name() string {
	return fmt.Sprintf("%s: column %q, the page at %d", b.chunk.file.src.Name(), b.chunk.leaf.name, b.at)
}

func (b *body) Key() string {
	key := source.KeyOf(b.chunk.file.src)
	if key == "" {
		return ""
	}
	return fmt.Sprintf("%s[body %d]", key, b.at)
}

func (b *body) Size() int64           { return b.plainSize - b.levelsSize() }
func (b *body) Traits() source.Traits { return source.DecodedFrom(b.chunk.file.src, "Parquet pages") }

func (b *body) ReadAt(ctx context.Context, p []byte, off int64) (int, error) {
	return source.ReadLent(ctx, b, p, off)
}

func (b *body) Lend(ctx context.Context, loan *source.Loan, off, n int64) error {
	entry, err := b.load(ctx)
	if err != nil {
		return err
	}
	loan.Add(entry.Bytes()[off:off+n], entry)
	if off+n == b.Size() && !cache.Rereads(ctx) { // A reader in order is done with it.
		b.chunk.file.Cache.Retire(b.key())
	}
	return nil
}

// Prefetch implements source.Prefetcher.
func (b *body) Prefetch(int64, int64) {
	if f := b.chunk.file; !f.Cache.Has(b.key()) {
		f.Workers.Try(workers.For(b.Traits().Remote), func(ctx context.Context) {
			if entry, err := b.load(ctx); err == nil {
				entry.Release()
			}
		})
	}
}
