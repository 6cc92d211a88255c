package gif

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"image"
	"io"

	"github.com/arrayfs/arrayfs/formats/internal/lzw"
	"github.com/arrayfs/arrayfs/formats/internal/raster"
	"github.com/arrayfs/arrayfs/internal/resources/cache"
	"github.com/arrayfs/arrayfs/internal/resources/scratch"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// What becomes of a frame's area before the next is drawn. By default it stays.
const (
	toBackground = 2
	toPrevious   = 3
)

// A canvas is the screen with one frame on it, and as that frame leaves it for the next.
type canvas struct{ shown, left []byte }

func (a *animation) render(ctx context.Context, dst []byte, i int) error {
	if len(a.frames) == 1 {
		a.blank(dst)
		return a.draw(ctx, dst, 0)
	}
	c, err := a.canvas(ctx, i)
	copy(dst, c.shown)
	return err
}

// canvas builds on the nearest earlier canvas that the cache still has.
func (a *animation) canvas(ctx context.Context, i int) (canvas, error) {
	return cache.Value(ctx, a.cache, cache.Key{Owner: a.owner, Index: int64(i)}, func(ctx context.Context) (canvas, int64, error) {
		under, err := a.under(ctx, i)
		if err != nil {
			return canvas{}, 0, err
		}
		shown := bytes.Clone(under)
		if err := a.draw(ctx, shown, i); err != nil {
			return canvas{}, 0, err
		}
		return canvas{shown, a.dispose(i, shown, under)}, 2 * int64(a.Size()), nil
	})
}

func (a *animation) under(ctx context.Context, i int) ([]byte, error) {
	if i > 0 {
		before, err := a.canvas(ctx, i-1)
		return before.left, err
	}
	screen := make([]byte, a.Size())
	a.blank(screen)
	return screen, nil
}

func (a *animation) blank(screen []byte) {
	first := &a.frames[0]
	a.fill(screen, image.Rect(0, 0, a.Width, a.Height), first.colour(byte(max(first.transparent, 0))))
}

func (a *animation) dispose(i int, shown, under []byte) []byte {
	f := &a.frames[i]
	switch {
	case f.disposal == toBackground:
		index := a.background
		if f.transparent >= 0 {
			index = byte(f.transparent)
		}
		if i > 0 && 3*int(index) >= len(f.palette) {
			index = 0
		}
		left := bytes.Clone(shown)
		a.fill(left, f.bounds, f.colour(index))
		return left
	case f.disposal >= toPrevious && (i > 0 || f.transparent >= 0):
		return under
	}
	return shown
}

func (a *animation) fill(screen []byte, area image.Rectangle, colour [3]byte) {
	for y := area.Min.Y; y < area.Max.Y; y++ {
		for x := area.Min.X; x < area.Max.X; x++ {
			*(*[3]byte)(screen[3*(y*a.Width+x):]) = colour
		}
	}
}

// colour is gray where there is no palette, and black past its end.
func (f *frame) colour(index byte) [3]byte {
	switch at := 3 * int(index); {
	case f.palette == nil:
		return [3]byte{index, index, index}
	case at < len(f.palette):
		return [3]byte(f.palette[at:])
	}
	return [3]byte{}
}

// rows returns the row that each stored row stands for.
func (f *frame) rows() (order []int) {
	passes := [][2]int{{0, 1}}
	if f.interlaced {
		passes = [][2]int{{0, 8}, {4, 8}, {2, 4}, {1, 2}}
	}
	for _, pass := range passes {
		for y := f.bounds.Min.Y + pass[0]; y < f.bounds.Max.Y; y += pass[1] {
			order = append(order, y)
		}
	}
	return order
}

func (a *animation) draw(ctx context.Context, screen []byte, i int) error {
	f := &a.frames[i]
	return source.View(ctx, a.src, f.at, f.size, func(data []byte) error {
		return raster.Blame(a.src, fmt.Sprintf("frame %d", i), a.drawCodes(screen, f, uint(data[0]), joinBlocks(data[1:])))
	})
}

func (a *animation) drawCodes(screen []byte, f *frame, codeSize uint, codes []byte) error {
	indices := scratch.New(f.bounds.Dx() * f.bounds.Dy())
	defer indices.Release()
	if n, err := lzw.GIF(indices.Bytes, codes, codeSize); err != nil || n < len(indices.Bytes) {
		return cmp.Or(err, io.ErrUnexpectedEOF)
	}
	for i, y := range f.rows() {
		row := indices.Bytes[i*f.bounds.Dx():][:f.bounds.Dx()]
		out := screen[3*(y*a.Width+f.bounds.Min.X):]
		for x, index := range row {
			if int(index) != f.transparent {
				*(*[3]byte)(out[3*x:]) = f.colour(index)
			}
		}
	}
	return nil
}

func joinBlocks(blocks []byte) []byte {
	joined := make([]byte, 0, len(blocks))
	for len(blocks) > 0 {
		end := min(1+int(blocks[0]), len(blocks))
		joined, blocks = append(joined, blocks[1:end]...), blocks[end:]
	}
	return joined
}
