package sampletar

import (
	"context"
	"io/fs"
	"sync/atomic"

	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/internal/resources/cache"
	"github.com/arrayfs/arrayfs/internal/resources/workers"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/nodes/internal/samples"
)

// A shard keeps only where each batch of its samples begins, which is 8 bytes
// for batchSamples of them. The batches are in the cache, and are measured again
// if it has dropped them. So data.tar may hold any number of samples.
const (
	batchSamples = 32
	// batchesAtOnce bounds what one call of workers.UntilError keeps.
	batchesAtOnce = 4096
	// scatteredGap is the mean step between indexes above which the bytes around a sample are of no use.
	scatteredGap = 4
	// memberCost is about what a member and its node hold.
	memberCost = 256
)

// A batch is the members of some samples that follow each other.
type batch struct {
	members []member
	names   []byte
	size    int64
	denied  fs.FileMode
}

type member struct {
	file node.File
	// start is where its header begins in the batch.
	start, size      int64
	nameFrom, nameTo int
	// first is set for the first member of a sample.
	first bool
}

func (m *member) contentStart() int64 { return m.start + headerSize(m.nameTo-m.nameFrom) }

// batch returns the members of the samples from one position of the view up to another.
func (s *series) batch(ctx context.Context, from, to int64) (*batch, error) {
	return cache.Value(ctx, s.Env.Cache, cache.Key{Owner: s.batches, Index: from}, func(ctx context.Context) (*batch, int64, error) {
		b := &batch{members: make([]member, 0, 2*(to-from)), names: make([]byte, 0, 32*(to-from))}
		ctx = cache.WillReread(ctx)
		indexes, distance := []int64{s.view.Index(from)}, int64(0)
		for position := from + 1; position < to; position++ {
			previous, index := indexes[len(indexes)-1], s.view.Index(position)
			indexes, distance = append(indexes, index), distance+max(index-previous, previous-index)
		}
		if distance > scatteredGap*(to-from) {
			ctx = source.Scattered(ctx)
		}
		for _, index := range indexes {
			if err := b.add(ctx, s.view, index); err != nil {
				return nil, 0, node.Unreadable(err)
			}
		}
		return b, int64(cap(b.members)*memberCost + cap(b.names)), nil
	})
}

func (b *batch) add(ctx context.Context, view *samples.View, index int64) error {
	name, err := samples.NameOf(ctx, view.Set, index)
	if err != nil {
		return err
	}
	files, err := view.Files(ctx, index)
	if err != nil {
		return err
	}
	for i, file := range files {
		attr, err := file.Node.Attr(ctx)
		if err != nil {
			return err
		}
		m := member{file: file.Node, start: b.size, size: attr.Size, nameFrom: len(b.names), first: i == 0}
		b.names = append(append(append(b.names, name...), '.'), file.Name...)
		m.nameTo = len(b.names)
		b.members = append(b.members, m)
		b.size = m.contentStart() + roundUp(m.size, blockSize)
		b.denied |= source.Denies(attr.Mode)
	}
	return ctx.Err()
}

// shard returns a shard, measured.
func (s *series) shard(ctx context.Context, number int64) (*shard, error) {
	return cache.Value(ctx, s.Env.Cache, cache.Key{Owner: s.shards, Index: number}, func(ctx context.Context) (*shard, int64, error) {
		from := number * s.perShard
		sh := &shard{series: s, number: number, from: from, to: min(from+s.perShard, s.view.Count()), starts: []int64{0}}
		if err := sh.measure(ctx); err != nil {
			return nil, 0, err
		}
		return sh, int64(8*cap(sh.starts) + memberCost), nil
	})
}

func (sh *shard) measure(ctx context.Context) error {
	task := sh.Env.Tasks.New("measuring "+sh.Name(), 0).Begin()
	defer task.End()
	var denied atomic.Uint32
	batches := int((sh.to - sh.from + batchSamples - 1) / batchSamples)
	for first := 0; first < batches; first += batchesAtOnce {
		sizes := make([]int64, min(batches-first, batchesAtOnce))
		err := workers.UntilError(ctx, len(sizes), sh.waitsFor(), func(i int) error {
			from, to := sh.positions(first + i)
			b, err := sh.batch(ctx, from, to)
			if err == nil {
				sizes[i] = b.size
				denied.Or(uint32(b.denied))
				task.Add(b.size)
			}
			return err
		})
		if err != nil {
			return err
		}
		for _, size := range sizes {
			if size < 0 || size > maxSize-sh.membersEnd() {
				return source.Unsupportedf(sh, "it is past the limit of %d bytes", int64(maxSize))
			}
			sh.starts = append(sh.starts, sh.membersEnd()+size)
		}
	}
	// It shows the members' names and their content, so it is as closed as any of them.
	sh.traits = source.Traits{Remote: sh.remote, Origin: sh.origin.With(sh.KeyOrigin).With(source.Origin{Denied: fs.FileMode(denied.Load())})}
	// The first sample stands for all, in what `status` counts as decoded.
	_ = sh.eachMember(ctx, 0, 1, func(b *batch, _ int, _ int64) error {
		for i, m := range b.members {
			if i > 0 && m.first {
				break
			}
			if content, err := m.file.Content(ctx); err == nil && sh.traits.Decoded == "" {
				sh.traits.Decoded = source.TraitsOf(content).Decoded
			}
		}
		return nil
	})
	return nil
}

// waitsFor is what measuring waits for: a record's size may take reading it.
func (s *series) waitsFor() workers.Resource {
	if s.remote {
		return workers.Network
	}
	return workers.Disk
}
