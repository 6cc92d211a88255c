package sampletar

import (
	"context"
	"sort"
	"sync/atomic"

	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/internal/resources/lazy"
	"github.com/arrayfs/arrayfs/internal/resources/readahead"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// maxSize keeps offsets far from overflow, whatever sizes the members claim.
const maxSize = 1 << 57

// A file keeps its shard, which the cache may drop, for as long as the kernel keeps the file.
type file struct {
	series *series
	number int64
	shard  lazy.Value[*shard]
}

func (s *series) file(number int64) *file { return &file{series: s, number: number} }

func (f *file) measured(ctx context.Context) (*shard, error) {
	return f.shard.Get(ctx, func(ctx context.Context) (*shard, error) { return f.series.shard(ctx, f.number) })
}

func (f *file) Attr(ctx context.Context) (node.Attr, error) {
	sh, err := f.measured(ctx)
	if err != nil {
		return node.Attr{}, err
	}
	return node.FileAttr(ctx, sh.Size(), sh.traits.Origin)
}

func (f *file) Content(ctx context.Context) (source.Source, error) {
	sh, err := f.measured(ctx)
	if err != nil {
		return nil, err
	}
	return sh, nil
}

// A shard is the bytes of one tar.
type shard struct {
	*series
	number   int64
	from, to int64   // its positions in the view
	starts   []int64 // of each batch, and then of the end marker
	traits   source.Traits

	readers readahead.Tracker
	// follower is the shard that its reader is expected to go on to: a number, undecided or none.
	follower atomic.Int64
}

func (sh *shard) Name() string          { return sh.shardName(sh.number) }
func (sh *shard) Size() int64           { return fileSize(sh.membersEnd()) }
func (sh *shard) Traits() source.Traits { return sh.traits }
func (sh *shard) membersEnd() int64     { return sh.starts[len(sh.starts)-1] }

func (sh *shard) ReadAt(ctx context.Context, p []byte, off int64) (int, error) {
	return source.ReadLent(ctx, sh, p, off)
}

// positions returns where batch i begins and ends in the view.
func (sh *shard) positions(i int) (from, to int64) {
	from = sh.from + int64(i)*batchSamples
	return from, min(from+batchSamples, sh.to)
}

// eachMember visits the members that have any of the bytes from one offset up
// to another. It gives each as its place in a batch, with that batch's offset.
func (sh *shard) eachMember(ctx context.Context, from, to int64, visit func(b *batch, i int, base int64) error) error {
	last := len(sh.starts) - 1
	for at := sort.Search(last, func(i int) bool { return sh.starts[i+1] > from }); at < last && sh.starts[at] < to; at++ {
		first, end := sh.positions(at)
		b, err := sh.batch(ctx, first, end)
		if err != nil {
			return err
		}
		base := sh.starts[at]
		if base+b.size != sh.starts[at+1] {
			return sh.changed(base)
		}
		i := max(sort.Search(len(b.members), func(i int) bool { return base+b.members[i].start > from })-1, 0)
		for ; i < len(b.members) && base+b.members[i].start < to; i++ {
			if err := visit(b, i, base); err != nil {
				return err
			}
		}
	}
	return nil
}

func (sh *shard) changed(off int64) error {
	return source.Damagedf(sh, off, "a sample's size has changed since it was measured; mount it again")
}

// Lend implements source.Lender.
func (sh *shard) Lend(ctx context.Context, loan *source.Loan, off, n int64) error {
	sh.workAhead(ctx, off, n)
	end := off + n
	// Each step adds what the read has of the bytes up to an offset, and moves off there.
	zeros := func(upTo int64) {
		if upTo = min(upTo, end); off < upTo {
			clear(loan.Fill(int(upTo - off)))
			off = upTo
		}
	}
	err := sh.eachMember(ctx, off, end, func(b *batch, i int, base int64) error {
		m := &b.members[i]
		start, contentStart := base+m.start, base+m.contentStart()
		if upTo := min(contentStart, end); off < upTo {
			name, dst := b.names[m.nameFrom:m.nameTo], loan.Fill(int(upTo-off))
			if int64(len(dst)) == contentStart-start {
				putHeader(dst, name, m.size)
			} else {
				whole := make([]byte, contentStart-start)
				putHeader(whole, name, m.size)
				copy(dst, whole[off-start:])
			}
			off = upTo
		}
		if upTo := min(contentStart+m.size, end); off < upTo {
			content, err := m.file.Content(ctx)
			if err != nil {
				return node.Unreadable(err)
			}
			if content.Size() != m.size {
				return sh.changed(start)
			}
			if err := loan.Borrow(ctx, content, off-contentStart, upTo-off); err != nil {
				return err
			}
			off = upTo
		}
		zeros(contentStart + roundUp(m.size, blockSize))
		return nil
	})
	if err == nil {
		zeros(end)
	}
	return err
}
