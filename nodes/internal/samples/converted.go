package samples

import (
	"context"
	"fmt"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/internal/resources/cache"
	"github.com/arrayfs/arrayfs/internal/resources/readahead"
	"github.com/arrayfs/arrayfs/internal/resources/workers"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// The benchmarks of bridges.py measure what this file does.
const (
	// openedCost is about what a dataset and its views hold before anything is decoded.
	openedCost = 8 << 10
	// A file is converted whole, into the cache, if it is within this size and this share of
	// the budget. A longer one is converted piece by piece, and reads ahead by itself.
	maxWhole, wholeShare = 64 << 20, 16
	// The work ahead of a reader takes at most a share of the budget, or it would push its own
	// files out. They are few, so that little is done in vain when the reader leaves.
	aheadPerCore, aheadShare = 8, 2
	// expansion is about what the steps of a conversion put in the cache, over the larger of its two ends.
	expansion = 4
)

// SmallFile is the size from which a tar of local samples reads a member ahead by itself. It gives
// each core a run of them, which is better than one each where neighbours share a chunk.
const SmallFile = 16 << 10

// A convertedFile is the new field of one sample.
type convertedFile struct {
	set    *conversion
	sample int64
}

// Costly implements Costly.
func (convertedFile) Costly() {}

// An openedFile is what the path leads to in one sample.
type openedFile struct {
	attr    node.Attr
	content source.Source
	// whole is set where the content is converted at once and kept.
	whole bool
	// held is the memory of the field's value, which the content keeps alive.
	held int64
}

// open decodes no more than the file's size takes.
func (f convertedFile) open(ctx context.Context) (*openedFile, error) {
	c := f.set
	return cache.Value(ctx, c.header.Env.Cache, cache.Key{Owner: c.opened, Index: f.sample}, func(ctx context.Context) (*openedFile, int64, error) {
		o, err := f.follow(ctx)
		if err != nil {
			return nil, 0, fmt.Errorf("%s: %w", f.Name(), node.Unreadable(err))
		}
		return o, openedCost + o.held, nil
	})
}

func (f convertedFile) follow(ctx context.Context) (o *openedFile, err error) {
	end, err := f.set.path.follow(ctx, f.sample)
	if err != nil {
		return nil, err
	}
	file, ok := end.(node.File)
	if !ok {
		return nil, fault.Unsupportedf("the path leads to a directory here")
	}
	o = new(openedFile)
	if o.attr, err = file.Attr(ctx); err != nil {
		return nil, err
	}
	if o.content, err = file.Content(ctx); err != nil {
		return nil, err
	}
	// A member of an archive inside the field has a mode and a time of its own.
	from, err := f.set.path.get(ctx, f.sample, Undecoded)
	if err != nil {
		return nil, err
	}
	origin := f.set.header.Origin.With(o.attr.Origin()).With(source.Origin{Denied: from.Denied})
	o.held = CostOf(from.Cell)
	f.set.lastSize.Store(max(o.attr.Size, sizeOf(ctx, from)))
	limit := min(maxWhole, f.set.header.Env.Cache.Budget()/wholeShare)
	o.whole = source.TraitsOf(o.content).Decoded != "" && o.attr.Size > 0 && o.attr.Size <= limit
	o.attr, err = node.FileAttr(ctx, o.attr.Size, origin)
	return o, err
}

// sizeOf returns the bytes of a field that has been opened, or 0 if it is no file and no array.
func sizeOf(ctx context.Context, f Field) int64 {
	if f.File != nil {
		attr, _ := f.File.Attr(ctx)
		return attr.Size
	}
	switch cell := Single(f.Cell).(type) {
	case *formats.Blob:
		return cell.Data.Size()
	case *formats.Numbers:
		return cell.Data.Size()
	}
	return 0
}

func (f convertedFile) Name() string {
	return fmt.Sprintf("%s: sample %d: %s", f.set.header.Name, f.sample, f.set.path)
}

func (f convertedFile) Attr(ctx context.Context) (node.Attr, error) {
	o, err := f.open(ctx)
	if err != nil {
		return node.Attr{}, err
	}
	return o.attr, nil
}

func (f convertedFile) Content(ctx context.Context) (source.Source, error) {
	o, err := f.open(ctx)
	if err != nil {
		return nil, err
	} else if !o.whole {
		return o.content, nil
	}
	return &convertedBytes{f, o.attr}, nil
}

func (f convertedFile) key() cache.Key { return cache.Key{Owner: f.set.converted, Index: f.sample} }

// convert returns the whole file, which the caller releases.
func (f convertedFile) convert(ctx context.Context, o *openedFile) (*cache.Entry, error) {
	return f.set.header.Env.Cache.Bytes(ctx, f.key(), int(o.attr.Size), func(ctx context.Context, dst []byte) error {
		return node.Unreadable(source.ReadFull(ctx, o.content, dst, 0))
	})
}

// prepare does what the first read would. What fails here fails again when it is read.
func (f convertedFile) prepare(ctx context.Context) {
	if ctx.Err() != nil || f.set.header.Env.Cache.Has(f.key()) {
		return
	}
	switch o, err := f.open(ctx); {
	case err != nil:
	case !o.whole:
		source.Prefetch(o.content, 0, min(o.attr.Size, readahead.Disorder))
	default:
		if entry, err := f.convert(ctx, o); err == nil {
			entry.Release()
		}
	}
}

// convertedBytes is the content of a convertedFile. It holds nothing decoded.
type convertedBytes struct {
	convertedFile
	attr node.Attr
}

func (b *convertedBytes) Size() int64 { return b.attr.Size }

func (b *convertedBytes) Traits() source.Traits {
	return source.Traits{Decoded: "each/", Remote: source.TraitsOf(b.set.Shard(b.sample)).Remote, Origin: b.attr.Origin()}
}

func (b *convertedBytes) ReadAt(ctx context.Context, p []byte, off int64) (int, error) {
	return source.ReadLent(ctx, b, p, off)
}

// Lend implements source.Lender.
func (b *convertedBytes) Lend(ctx context.Context, loan *source.Loan, off, n int64) error {
	kept := b.set.header.Env.Cache
	entry := kept.Peek(b.key())
	if entry == nil {
		o, err := b.open(ctx)
		if err != nil {
			return err
		} else if !o.whole {
			return loan.Borrow(ctx, o.content, off, n)
		}
		if entry, err = b.convert(ctx, o); err != nil {
			return err
		}
	}
	if int64(len(entry.Bytes())) != b.Size() {
		entry.Release()
		return fault.Damagedf("%s changed while mounted; mount it again", b.Name())
	}
	loan.Add(entry.Bytes()[off:off+n], entry)
	if off+n == b.Size() && !cache.IsAhead(ctx) {
		kept.Retire(b.key())
	}
	return nil
}

// Prefetch implements source.Prefetcher, through which a tar works ahead.
func (b *convertedBytes) Prefetch(int64, int64) {
	env, remote := b.set.header.Env, b.Traits().Remote
	if (remote || b.Size() < SmallFile) && !env.Cache.Has(b.key()) {
		env.Workers.Offer(workers.For(remote), b.prepare)
	}
}

// Follow returns n, which belongs to the sample at a position. If it is a converted
// file, reading it tells the view where its reader is. A lookup would not do: a program
// may look at every name first, and the kernel remembers names from one epoch to the next.
func (v *View) Follow(position int64, n node.Node) node.Node {
	if file, ok := n.(convertedFile); ok {
		return &followedFile{file, v, position}
	}
	return n
}

type followedFile struct {
	convertedFile
	view     *View
	position int64
}

func (f *followedFile) Content(ctx context.Context) (source.Source, error) {
	env, v := f.set.header.Env, f.view
	resource := workers.For(source.TraitsOf(f.set.Shard(f.sample)).Remote)
	window := min(int64(max(aheadPerCore*workers.Cores, resource.Limit())), env.Cache.Budget()/aheadShare/(expansion*min(f.set.lastSize.Load(), maxWhole)+openedCost))
	// Some samples may lack the field, and the reader then steps over them.
	policy := readahead.Policy{Gap: 1, Disorder: aheadPerCore, After: 4, Max: window}
	ahead := v.converters.Observe(policy, f.position, 1, 0).Ahead
	for position := ahead.From; position < min(ahead.To, v.count); position++ {
		env.Workers.Offer(resource, func(ctx context.Context) { v.convertAhead(ctx, position) })
	}
	return f.convertedFile.Content(ctx)
}

// convertAhead does nothing once the reader has passed the position.
func (v *View) convertAhead(ctx context.Context, position int64) {
	if ctx.Err() != nil || !v.converters.Wants(readahead.Range{From: position, To: position}, 0) {
		return
	}
	files, _ := v.Files(ctx, v.Index(position))
	for _, file := range files {
		if converted, ok := file.Node.(convertedFile); ok {
			converted.prepare(ctx)
		}
	}
}
