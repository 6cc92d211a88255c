package webp

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"image"
	"slices"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/internal/raster"
	"github.com/arrayfs/arrayfs/formats/internal/webpcodec"
	"github.com/arrayfs/arrayfs/internal/resources/cache"
	"github.com/arrayfs/arrayfs/internal/resources/scratch"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// A chunk is a name, a length (4) and data, padded to 2 bytes. An animation has
// a chunk "ANMF" for each frame:
//
//	offset  size  field
//	0       3, 3  left and top, halved
//	6       3, 3  width and height, less 1
//	15      1     flags
//	16            a chunk "VP8L", or "VP8 " after an optional "ALPH"
const (
	firstChunkAt, chunkHeadSize = 12, 8
	frameHeadSize               = 16
	isCleared, isNotBlended     = 1, 2
	maxFrames                   = 1 << 16
)

type frame struct {
	bounds image.Rectangle
	// cleared is set if its area is transparent again for the next frame.
	cleared, blended bool
	// fresh is set if nothing of earlier frames is under it.
	fresh    bool
	at, size int64 // of its chunks
}

// An animation is composited as libwebp does, on a transparent canvas.
type animation struct {
	raster.Picture
	src    source.Source
	cache  *cache.Cache
	owner  cache.Owner
	frames []frame
}

func openAnimation(ctx context.Context, env *formats.Env, src source.Source, picture raster.Picture, end int64) (*formats.Array, error) {
	a := &animation{Picture: picture, src: src, cache: env.Cache, owner: cache.NewOwner()}
	if err := a.rgba(a.Width, a.Height).Check(src); err != nil {
		return nil, err
	}
	if err := a.scan(ctx, end); err != nil {
		return nil, err
	}
	return a.Animated(env, src, "WebP", len(a.frames), func(ctx context.Context, dst []byte, i int) error {
		canvas, err := a.canvas(ctx, i)
		if err == nil && a.Channels == 3 {
			raster.DropAlpha(dst, canvas)
		} else {
			copy(dst, canvas)
		}
		return err
	})
}

func (a *animation) rgba(width, height int) raster.Picture {
	return raster.Picture{Width: width, Height: height, Channels: 4, Type: a.Type}
}

func uint24(b []byte) int { return int(b[0]) | int(b[1])<<8 | int(b[2])<<16 }

func (a *animation) scan(ctx context.Context, end int64) error {
	var head [chunkHeadSize + frameHeadSize]byte
	for at := int64(firstChunkAt); at+int64(len(head)) <= end; {
		if err := source.ReadFull(ctx, a.src, head[:], at); err != nil {
			return err
		}
		size := int64(binary.LittleEndian.Uint32(head[4:]))
		if size > end-at-chunkHeadSize {
			return source.Damagedf(a.src, at, "a chunk runs past the end")
		}
		if string(head[:4]) == "ANMF" {
			if err := a.addFrame(head[chunkHeadSize:], at+int64(len(head)), size-frameHeadSize); err != nil {
				return err
			}
		}
		at += chunkHeadSize + size + size%2
	}
	if len(a.frames) == 0 {
		return source.Damagedf(a.src, firstChunkAt, "the animation has no frames")
	}
	return nil
}

func (a *animation) addFrame(head []byte, at, size int64) error {
	screen := image.Rect(0, 0, a.Width, a.Height)
	f := frame{cleared: head[15]&isCleared != 0, blended: head[15]&isNotBlended == 0, fresh: true, at: at, size: size}
	f.bounds = image.Rect(0, 0, uint24(head[6:])+1, uint24(head[9:])+1).Add(image.Pt(2*uint24(head), 2*uint24(head[3:])))
	switch n := len(a.frames); {
	case size < chunkHeadSize || !f.bounds.In(screen):
		return source.Damagedf(a.src, at, "frame %d is empty, or lies outside the canvas", n)
	case n == maxFrames:
		return source.Unsupportedf(a.src, "it has more than the limit of %d frames; convert it to a video", maxFrames)
	case n > 0:
		last := a.frames[n-1]
		f.fresh = !f.blended && f.bounds == screen || last.cleared && (last.fresh || last.bounds == screen)
	}
	a.frames = append(a.frames, f)
	return nil
}

// canvas returns frame i as RGBA. It builds on the nearest earlier one that the cache still has.
func (a *animation) canvas(ctx context.Context, i int) ([]byte, error) {
	return cache.Value(ctx, a.cache, cache.Key{Owner: a.owner, Index: int64(i)}, func(ctx context.Context) ([]byte, int64, error) {
		canvas, cleared, err := a.under(ctx, i)
		if err == nil {
			err = a.draw(ctx, canvas, i, cleared)
		}
		return canvas, int64(len(canvas)), err
	})
}

// under returns a new canvas as the frame before i leaves it, and the area that it cleared.
func (a *animation) under(ctx context.Context, i int) (canvas []byte, cleared image.Rectangle, err error) {
	if a.frames[i].fresh {
		return make([]byte, 4*a.Width*a.Height), image.Rect(0, 0, a.Width, a.Height), nil
	}
	if canvas, err = a.canvas(ctx, i-1); err != nil {
		return nil, cleared, err
	}
	if canvas = bytes.Clone(canvas); a.frames[i-1].cleared {
		cleared = a.frames[i-1].bounds
	}
	for y := cleared.Min.Y; y < cleared.Max.Y; y++ {
		clear(canvas[4*(y*a.Width+cleared.Min.X):][:4*cleared.Dx()])
	}
	return canvas, cleared, nil
}

func (a *animation) draw(ctx context.Context, canvas []byte, i int, cleared image.Rectangle) error {
	f := a.frames[i]
	want := a.rgba(f.bounds.Dx(), f.bounds.Dy())
	spare := scratch.New(want.Size())
	defer spare.Release()
	err := source.View(ctx, a.src, f.at, f.size, func(chunks []byte) error {
		n, err := webpcodec.DecodePart(spare.Bytes, still(chunks, want), want)
		if err == nil && n < want.Size() {
			err = fmt.Errorf("it has fewer than its %d rows", want.Height)
		}
		return raster.Blame(a.src, fmt.Sprintf("frame %d", i), err)
	})
	if err != nil {
		return err
	}
	pixels := spare.Bytes
	for y := f.bounds.Min.Y; y < f.bounds.Max.Y; y++ {
		for x := f.bounds.Min.X; x < f.bounds.Max.X; x, pixels = x+1, pixels[4:] {
			if out := canvas[4*(y*a.Width+x):][:4]; pixels[3] == 255 || !f.blended || image.Pt(x, y).In(cleared) {
				copy(out, pixels)
			} else {
				blend(out, pixels)
			}
		}
	}
	return nil
}

// still makes a file of a frame's chunks.
func still(chunks []byte, p raster.Picture) []byte {
	var extended []byte
	if bytes.HasPrefix(chunks, []byte("ALPH")) {
		w, h := p.Width-1, p.Height-1
		extended = append([]byte("VP8X\x0a\x00\x00\x00"), webpcodec.HasAlpha, 0, 0, 0, byte(w), byte(w>>8), byte(w>>16), byte(h), byte(h>>8), byte(h>>16))
	}
	size := binary.LittleEndian.AppendUint32(nil, uint32(4+len(extended)+len(chunks)))
	return slices.Concat([]byte("RIFF"), size, []byte("WEBP"), extended, chunks)
}

// blend lays a pixel over another, in libwebp's fixed point.
func blend(under, over []byte) {
	top := uint32(over[3])
	if top == 0 {
		return
	}
	bottom := uint32(under[3]) * (256 - top) >> 8
	scale := 1 << 24 / (top + bottom)
	for c := range 3 {
		under[c] = byte((uint32(over[c])*top + uint32(under[c])*bottom) * scale >> 24)
	}
	under[3] = byte(top + bottom)
}
