package shaping

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/data/shapes"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/tiles"
)

// tileItems is how many numbers are corrected at once: with the raw ones, the
// dark and the gain they fit a core's second-level cache.
const tileItems = 1 << 15

// corrections gathers the arrays that the flags name, and the format's own for the rest.
func (s *scan) corrections(ctx context.Context, a *formats.Array, o Options) (c formats.Corrections, err error) {
	switch o.Corrections {
	case "", "none":
	case "auto":
		if a.Corrections != nil {
			if c, err = a.Corrections(ctx); err != nil {
				return c, fmt.Errorf("--corrections auto: %w", err)
			}
		}
		if c.Unused != nil {
			s.warnings, c.Unused = append(s.warnings, c.Unused), nil
		} else if c == (formats.Corrections{}) {
			s.warnf("--corrections auto found no companion files; name the arrays with --dark, --gain and --excluded-pixels")
		}
	default:
		return c, fault.Usagef("--corrections takes auto or none, not %q", o.Corrections)
	}
	for _, flag := range []struct {
		name, location string
		array          **tiles.Array
	}{{"--dark", o.Dark, &c.Dark}, {"--gain", o.Gain, &c.Gain}, {"--excluded-pixels", o.ExcludedPixels, &c.Excluded}} {
		named, err := s.load(ctx, flag.name, flag.location)
		if err != nil {
			return c, err
		}
		if *flag.array = cmp.Or(named, *flag.array); *flag.array != nil {
			s.origin = s.origin.With(source.TraitsOf((*flag.array).Bytes()).Origin)
		}
	}
	return c, nil
}

// correct replaces the frames with corrected ones, if any correction is asked for.
func (s *scan) correct(ctx context.Context, a *formats.Array, o Options) error {
	with, err := s.corrections(ctx, a, o)
	if err == nil && o.ExcludedValue != nil && with.Excluded == nil {
		return fault.Usagef("--excluded-value has no pixels to replace; name a mask with --excluded-pixels")
	}
	if err != nil || with == (formats.Corrections{}) {
		return err
	}
	if pixels := shapes.Product(s.frame); pixels > maxItems {
		return source.Unsupportedf(s.frames, "a frame of %d pixels is past the limit of %d for corrections; set the frame's axes with --sig-dims", pixels, maxItems)
	}
	result, ok := tiles.Floating(s.item)
	if !ok || result.WordSize() > 8 {
		return fault.Usagef("%s holds %s, which cannot be corrected", s.name, s.item)
	}
	c := &corrected{why: describe(with), lanes: int64(result.Size / result.WordSize())}
	c.perFrame = shapes.Product(s.frame) * c.lanes
	if err := c.readFrom(s.frames, s.item, result); err != nil {
		return err
	}
	dark, err := meanFrame(ctx, "--dark", with.Dark, s.frame, 0)
	if err != nil {
		return err
	}
	c.dark = c.encode(dark, false)
	gain, err := meanFrame(ctx, "--gain", with.Gain, s.frame, 1)
	if err != nil {
		return err
	}
	c.gain = c.encode(gain, true)
	if with.Excluded != nil {
		if c.defects, err = findDefects(ctx, with.Excluded, s.frame, o.ExcludedValue); err != nil {
			return err
		}
	}
	s.frames, s.item = c, result
	return nil
}

func describe(c formats.Corrections) string {
	var names []string
	for i, a := range []*tiles.Array{c.Dark, c.Gain, c.Excluded} {
		if a != nil {
			names = append(names, []string{"dark", "gain", "excluded pixels"}[i])
		}
	}
	return "corrected for " + strings.Join(names, ", ")
}

// corrected is frames as (raw - dark) * gain, with their defects mended. It
// counts in real numbers, of which a complex pixel has two lanes.
type corrected struct {
	raw        source.Source
	kernel     kernel
	why        string
	lanes      int64
	perFrame   int64
	dark, gain []byte // one frame each, in the result's type
	defects    defects
}

// readFrom picks the kernel. Types with none of their own are cast to the result's first.
func (c *corrected) readFrom(frames source.Source, item, result dtype.Type) error {
	if k, ok := kernelFor(item); ok {
		c.raw, c.kernel = frames, k
		return nil
	}
	flat, err := tiles.Plain(frames, item, []int64{frames.Size() / int64(item.Size)})
	if err == nil {
		flat, err = flat.Cast(result)
	}
	if err != nil {
		return err
	}
	c.raw = flat.Bytes()
	c.kernel, _ = kernelFor(result)
	return nil
}

// encode lays out a real frame as the kernel reads it. A gain scales both parts
// of a complex pixel, and a dark leaves the imaginary one.
func (c *corrected) encode(frame []float64, everyLane bool) []byte {
	out := make([]byte, c.perFrame*c.kernel.out)
	for i := range c.perFrame {
		if everyLane || i%c.lanes == 0 {
			c.kernel.put(out, i, frame[i/c.lanes])
		}
	}
	return out
}

func (c *corrected) Name() string { return c.raw.Name() }
func (c *corrected) Size() int64  { return c.raw.Size() / c.kernel.in * c.kernel.out }
func (c *corrected) ReadAt(ctx context.Context, p []byte, off int64) (int, error) {
	return source.ReadVia(p, off, c.Size(), func(p []byte, off int64) error { return c.fill(ctx, p, off) })
}

func (c *corrected) Traits() source.Traits {
	t := source.TraitsOf(c.raw)
	t.Decoded = strings.TrimPrefix(t.Decoded+", "+c.why, ", ")
	return t
}

func (c *corrected) Prefetch(off, n int64) {
	source.Prefetch(c.raw, off/c.kernel.out*c.kernel.in, (n/c.kernel.out+1)*c.kernel.in)
}

func (c *corrected) fill(ctx context.Context, p []byte, off int64) error {
	size := c.kernel.out
	for len(p) > 0 {
		item, skip := off/size, off%size
		var done int
		if skip > 0 || int64(len(p)) < size {
			var one [8]byte
			if err := c.tile(ctx, one[:size], item); err != nil {
				return err
			}
			done = copy(p, one[skip:size])
		} else {
			done = int(min(int64(len(p))/size, tileItems) * size)
			if err := c.tile(ctx, p[:done], item); err != nil {
				return err
			}
		}
		p, off = p[done:], off+int64(done)
	}
	return nil
}

// tile fills dst with the numbers from first on, which may span frames.
func (c *corrected) tile(ctx context.Context, dst []byte, first int64) error {
	in, out := c.kernel.in, c.kernel.out
	end := first + int64(len(dst))/out
	// Defects need their neighbours, as far as the frames at either end go.
	margin := c.defects.reach * c.lanes
	from := max(first-margin, first-first%c.perFrame)
	to := min(end+margin, (end+c.perFrame-1)/c.perFrame*c.perFrame)
	return source.View(ctx, c.raw, from*in, (to-from)*in, func(raw []byte) error {
		for at := first; at < end; {
			within := at % c.perFrame
			n := min(end-at, c.perFrame-within)
			part := dst[(at-first)*out:][:n*out]
			c.kernel.apply(part, raw[(at-from)*in:], c.dark[within*out:], c.gain[within*out:])
			c.mend(part, within, raw, at-within-from)
			at += n
		}
		return nil
	})
}

// mend overwrites the defects in dst, which holds one frame's numbers from
// first on. That frame's number i is number origin+i of raw.
func (c *corrected) mend(dst []byte, first int64, raw []byte, origin int64) {
	in, out := c.kernel.in, c.kernel.out
	end := first + int64(len(dst))/out
	start, _ := slices.BinarySearch(c.defects.pixels, int32(first/c.lanes))
	for d := start; d < len(c.defects.pixels) && int64(c.defects.pixels[d])*c.lanes < end; d++ {
		pixel := int64(c.defects.pixels[d]) * c.lanes
		for at := max(pixel, first); at < min(pixel+c.lanes, end); at++ {
			if fill := c.defects.fill; fill != nil { // It is real, so an imaginary part becomes 0.
				c.kernel.put(dst, at-first, [2]float64{*fill}[at-pixel])
				continue
			}
			sum, neighbours := 0.0, c.defects.neighboursOf(d)
			for _, neighbour := range neighbours {
				i := int64(neighbour)*c.lanes + at - pixel
				sum += c.kernel.one(raw[(origin+i)*in:], c.dark[i*out:], c.gain[i*out:])
			}
			c.kernel.put(dst, at-first, sum/float64(len(neighbours)))
		}
	}
}
