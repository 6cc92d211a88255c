// Package jpeg writes pictures as JPEG files. Only encoding tells a file's size, so
// files are kept in the cache, and encoded ahead of a reader that goes in order.
package jpeg

import (
	"context"

	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/internal/resources/cache"
	"github.com/arrayfs/arrayfs/internal/resources/readahead"
	"github.com/arrayfs/arrayfs/internal/resources/workers"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/nodes/internal/outputs"
)

// Output is data.jpg and frames/jpg/.
var Output = &outputs.ForArray{
	Extension: "jpg",
	Open: func(a outputs.Array) (node.Node, error) {
		s, err := newSet(a, a.Data.Shape(), 1)
		if err != nil {
			return nil, err
		}
		return file{s, 0}, nil
	},
	Frames: func(a outputs.Array) (outputs.Frames, error) {
		s, err := newSet(a, a.Data.FrameShape(), a.Data.Frames())
		if err != nil {
			return nil, err
		}
		return func(i int64) node.File { return file{s, i} }, nil
	},
}

const (
	// maxSide is the most that libjpeg reads.
	maxSide = 65500
	// maxSize bounds the pixels' bytes, and so the file, which is held whole.
	maxSize = 1 << 30
	// fileCost is about the memory that a file in the cache needs beside its bytes.
	fileCost = 256
)

// A set is the pictures that lie end to end in an array.
type set struct {
	outputs.Array
	picture     outputs.Picture
	count, size int64
	owner       cache.Owner
	readers     readahead.Tracker
}

func newSet(a outputs.Array, shape []int64, count int64) (*set, error) {
	p, isPicture := outputs.PictureOf(shape)
	switch {
	case !isPicture || p.Channels == 4:
		return nil, outputs.Refuse("JPEG holds H x W, or H x W x 1 or 3, and not shape %v; put slice/, reshape/ or sig/ before the name", shape)
	case !a.Data.Type().Equal(dtype.Uint8):
		return nil, outputs.CannotHold("JPEG", a.Data.Type(), "clip/uint8/")
	case max(p.Height, p.Width) > maxSide || p.Height*p.Width*p.Channels > maxSize:
		return nil, outputs.Refuse("shape %v is past JPEG's limit of %d pixels a side and 1 GiB; put slice/ before the name", shape, maxSide)
	}
	return &set{Array: a, picture: p, count: count, size: p.Height * p.Width * p.Channels, owner: cache.NewOwner()}, nil
}

func (s *set) key(i int64) cache.Key { return cache.Key{Owner: s.owner, Index: i} }

func (s *set) encoded(ctx context.Context, i int64) (source.Source, error) {
	return cache.Value(ctx, s.Cache, s.key(i), func(ctx context.Context) (source.Source, int64, error) {
		ctx, release, err := s.Cache.Reserve(ctx, 2*s.size)
		if err != nil {
			return nil, 0, err
		}
		defer release()
		var data []byte
		err = source.View(ctx, s.Data.Bytes(), i*s.size, s.size, func(pixels []byte) (err error) {
			data, err = encode(ctx, pixels, int(s.picture.Width), int(s.picture.Height), int(s.picture.Channels))
			return err
		})
		return source.Bytes(s.Data.Bytes().Name(), data), fileCost + int64(cap(data)), err
	})
}

// follow notes that picture i is wanted. It offers the next to the workers, and drops those far behind.
func (s *set) follow(i int64) {
	cores := int64(workers.Cores)
	policy := readahead.Policy{Gap: 2, Disorder: cores, After: 2, Max: min(4*cores, s.Cache.Budget()/8/s.size)}
	policy.DropAfter, policy.Keep = max(readahead.Scan/s.size, 8*cores), 8*cores
	advice := s.readers.Observe(policy, i, 1, 0)
	for passed := advice.Behind.From; passed < advice.Behind.To; passed++ {
		s.Cache.Forget(s.key(passed))
	}
	for next := advice.Ahead.From; next < min(advice.Ahead.To, s.count); next++ {
		s.Workers.Offer(workers.CPU, func(ctx context.Context) {
			if !s.Cache.Has(s.key(next)) && s.readers.Wants(readahead.Range{From: next, To: next}, 0) {
				_, _ = s.encoded(ctx, next) // The read that needs it meets the error again.
			}
		})
	}
}

type file struct {
	set    *set
	number int64
}

// SizeIsCostly implements outputs.Encoded.
func (file) SizeIsCostly() {}

func (f file) Attr(ctx context.Context) (node.Attr, error) {
	return node.ContentAttr(ctx, f, f.set.Origin)
}

func (f file) Content(ctx context.Context) (source.Source, error) {
	f.set.follow(f.number)
	return f.set.encoded(ctx, f.number)
}
