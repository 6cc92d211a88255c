package tiles

import (
	"context"

	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/tiles/internal/kernel"
)

// converted is a source passed through a kernel. It needs no cache: converting
// costs no more than the copy from one would.
type converted struct {
	src     source.Source
	run     func(dst, src []byte)
	in, out int64
	why     string
}

func converting(src source.Source, k kernel.Kernel, why string) source.Source {
	if k.Run == nil {
		return src
	}
	return &converted{src, k.Run, int64(k.In), int64(k.Out), why}
}

func (c *converted) Name() string { return c.src.Name() }
func (c *converted) Size() int64  { return c.src.Size() / c.in * c.out }

func (c *converted) ReadAt(ctx context.Context, p []byte, off int64) (int, error) {
	return source.ReadVia(p, off, c.Size(), func(dst []byte, off int64) error { return c.fill(ctx, dst, off) })
}

func (c *converted) fill(ctx context.Context, dst []byte, off int64) error {
	for len(dst) > 0 {
		first, skip := off/c.out, off%c.out
		units := min(int64(len(dst))/c.out, max(maxWindow/c.in, 1))
		n := units * c.out
		if skip == 0 && units > 0 {
			if err := c.convert(ctx, dst[:n], first); err != nil {
				return err
			}
		} else {
			unit := make([]byte, c.out)
			if err := c.convert(ctx, unit, first); err != nil {
				return err
			}
			n = int64(copy(dst, unit[skip:]))
		}
		dst, off = dst[n:], off+n
	}
	return nil
}

func (c *converted) convert(ctx context.Context, dst []byte, first int64) error {
	return source.ViewParts(ctx, c.src, first*c.in, int64(len(dst))/c.out*c.in, c.in, func(src []byte) error {
		n := int64(len(src)) / c.in * c.out
		c.run(dst[:n], src)
		dst = dst[n:]
		return nil
	})
}

func (c *converted) Prefetch(off, n int64) {
	if n = min(n, c.Size()-off); n > 0 {
		source.Prefetch(c.src, off/c.out*c.in, ceilDiv(n, c.out)*c.in)
	}
}

func (c *converted) Traits() source.Traits {
	traits := source.TraitsOf(c.src)
	if traits.Decoded == "" {
		traits.Decoded = c.why
	}
	return traits
}
