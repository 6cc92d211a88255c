package tar

import (
	"context"
	"hash/crc32"
	"sync"
	"sync/atomic"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/resources/lazy"
	"github.com/arrayfs/arrayfs/internal/resources/workers"
	"github.com/arrayfs/arrayfs/internal/storage/index"
	"github.com/arrayfs/arrayfs/internal/storage/members"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

const (
	// spotChecks is how many headers, evenly spread and the last among them, are
	// compared before a table is used.
	spotChecks = 8
	// firstFetch is how much of a member is asked for together with its header.
	firstFetch = 4 << 20
)

// A copyChecker compares a tar with a table that was built from another file of
// the same fingerprint. The end of a tar is zeros, so that proves little.
type copyChecker struct {
	index  *members.Index
	passed func() []atomic.Uint32 // a bit for each entry
	all    lazy.Value[bool]
}

func guardCopy(archive *formats.Archive) {
	x := archive.Members
	c := &copyChecker{index: x, passed: sync.OnceValue(func() []atomic.Uint32 { return make([]atomic.Uint32, x.Entries/32+1) })}
	archive.Read = c.read
	// A compressed stream has checksums of its own, and each header would cost a decode.
	if traits := source.TraitsOf(x.Source); traits.Decoded == "" {
		x.Verify = c.checkSpots
		if !traits.Remote {
			archive.Confirm = c.checkAll
		}
	}
}

// read checks a member's headers before its first read.
func (c *copyChecker) read(ctx context.Context, file members.File) (source.Source, error) {
	src, e := c.index.Source, file.Entry()
	word, bit := &c.passed()[file.Number/32], uint32(1)<<(file.Number%32)
	if word.Load()&bit == 0 {
		if source.TraitsOf(src).Remote {
			source.Prefetch(src, e.Offset-e.Stored, e.Stored+min(e.Size, firstFetch))
		}
		if err := c.check(ctx, e); err != nil {
			return nil, err
		}
		word.Or(bit)
	}
	return read(ctx, file)
}

func (c *copyChecker) check(ctx context.Context, e *members.Entry) error {
	return source.View(ctx, c.index.Source, e.Offset-e.Stored, e.Stored, func(headers []byte) error { return c.compare(e, headers) })
}

func (c *copyChecker) compare(e *members.Entry, headers []byte) error {
	if crc32.Checksum(headers, castagnoli) != e.Check {
		return index.Stale(c.index.Source.Name())
	}
	return nil
}

func (c *copyChecker) checkSpots(ctx context.Context, t *members.Table) error {
	spots := min(spotChecks, t.Len()-1)
	return workers.UntilError(ctx, spots, workers.Network, func(spot int) error {
		i := uint32((spot + 1) * (t.Len() - 1) / spots)
		for i > members.Root && t.Entry(i).Type == members.Directory {
			i--
		}
		if i == members.Root {
			return nil
		}
		e := t.Entry(i)
		headers, err := source.Probe(ctx, c.index.Source, e.Offset-e.Stored, e.Stored)
		if err != nil {
			return err
		}
		return c.compare(e, headers)
	})
}

func (c *copyChecker) checkAll(ctx context.Context) error {
	_, err := c.all.Get(ctx, func(ctx context.Context) (bool, error) {
		t, err := c.index.Table(ctx)
		for i := uint32(1); err == nil && int(i) < t.Len(); i++ {
			if e := t.Entry(i); e.Type != members.Directory {
				err = c.check(ctx, e)
			}
		}
		return true, err
	})
	return err
}
