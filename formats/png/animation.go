package png

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"image"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/internal/raster"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/resources/cache"
	"github.com/arrayfs/arrayfs/internal/resources/scratch"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// In an animated PNG the chunk acTL starts with the count of frames. Each has a
// chunk fcTL, and then IDAT chunks, or fdAT chunks of a sequence number and data:
//
//	offset  size  field of fcTL
//	0       4     sequence number, which counts fcTL and fdAT chunks
//	4       4, 4  width and height
//	12      4, 4  left and top
//	24      1     what becomes of its area afterwards: kept, cleared or restored
//	25      1     1 if it is laid over what is there, else it replaces that
//
// If no fcTL comes before IDAT, that picture is no part of the animation.
const (
	controlSize, sequenceSize = 26, 4
	kept, cleared, restored   = 0, 1, 2
	maxFrames                 = 1 << 16
)

type frame struct {
	bounds   image.Rectangle
	disposal byte
	blended  bool
	at, end  int64 // of its data chunks
}

// An animation is composited in the stored samples, on a canvas of zeros.
type animation struct {
	*header
	src    source.Source
	cache  *cache.Cache
	owner  cache.Owner
	frames []frame
}

func openAnimation(ctx context.Context, env *formats.Env, src source.Source, h *header) (*formats.Array, error) {
	if h.declared > maxFrames {
		return nil, source.Unsupportedf(src, "it has more than the limit of %d frames; convert it to a video", maxFrames)
	}
	a := &animation{header: h, src: src, cache: env.Cache, owner: cache.NewOwner()}
	count, damage := a.scan(ctx)
	if damage != nil && (len(a.frames) == 0 || !errors.Is(damage, fault.ErrDamaged)) {
		return nil, damage
	}
	if damage != nil {
		count, damage = max(count, len(a.frames)+1), raster.Lost(damage, len(a.frames))
	}
	array, err := a.Animated(env, src, "PNG", count, func(ctx context.Context, dst []byte, i int) error {
		if i >= len(a.frames) {
			return damage
		}
		return a.render(ctx, dst, i)
	})
	if err == nil && damage != nil {
		array.Warnings = []error{damage}
	}
	return array, err
}

// scan finds the frames that are whole, and returns how many there should be.
// As in Pillow, a picture that is no part of the animation comes first.
func (a *animation) scan(ctx context.Context) (count int, err error) {
	var next *frame
	var sequence uint32
	count = a.declared
	for at := int64(len(signature)); ; {
		if at == a.src.Size() && next != nil && next.end == at && len(a.frames)+1 == count {
			a.frames = append(a.frames, *next) // Only IEND is missing, or decoding will tell.
			return count, nil
		}
		var head [8 + sequenceSize]byte
		if err := source.ReadFull(ctx, a.src, head[:], at); err != nil {
			return count, err
		}
		kind, end := string(head[4:8]), at+chunkOverhead+int64(binary.BigEndian.Uint32(head[:]))
		if next != nil && next.end > 0 && (kind == "fcTL" || kind == "IEND") {
			a.frames, next = append(a.frames, *next), nil
		}
		if kind == "fcTL" || kind == "fdAT" {
			if got := binary.BigEndian.Uint32(head[8:]); got != sequence {
				return count, source.Damagedf(a.src, at, "a chunk has the sequence number %d in place of %d", got, sequence)
			}
			sequence++
		}
		switch {
		case kind == "IEND" && len(a.frames) == count:
			return count, nil
		case kind == "IEND", kind == "fcTL" && (next != nil || len(a.frames) == count), kind == "fdAT" && next == nil:
			return count, source.Damagedf(a.src, at, "its chunks do not make the %d frames that it declares", a.declared)
		case kind == "fcTL":
			if next, err = a.readControl(ctx, at); err != nil {
				return count, err
			}
		case kind == "IDAT" && next == nil:
			next, count = &frame{bounds: a.screen(), disposal: cleared}, count+1
			fallthrough
		case kind == "IDAT", kind == "fdAT":
			if next.end == 0 {
				next.at = at
			}
			next.end = end
		}
		at = end
	}
}

func (a *animation) screen() image.Rectangle { return image.Rect(0, 0, a.Width, a.Height) }

func (a *animation) readControl(ctx context.Context, at int64) (*frame, error) {
	chunk, err := source.Read(ctx, a.src, at, chunkOverhead+controlSize)
	if err != nil {
		return nil, err
	}
	_, data, _, err := cutChunk(chunk)
	if err != nil || len(data) != controlSize {
		return nil, source.Damagedf(a.src, at, "the header of frame %d fails its checksum", len(a.frames))
	}
	number := func(at int) int { return int(binary.BigEndian.Uint32(data[at:])) }
	f := &frame{bounds: image.Rect(0, 0, number(4), number(8)).Add(image.Pt(number(12), number(16))), disposal: data[24]}
	// The first frame has nothing under it, and a picture with no transparency hides what is.
	f.blended = data[25] == 1 && number(0) > 0 && (a.Channels%2 == 0 || a.transparency != nil)
	if f.bounds.Empty() || !f.bounds.In(a.screen()) || f.disposal > restored || data[25] > 1 {
		return nil, source.Damagedf(a.src, at, "frame %d is empty, lies outside the canvas or has an unknown operation", len(a.frames))
	}
	return f, nil
}

// render fills canvas with frame i.
func (a *animation) render(ctx context.Context, canvas []byte, i int) error {
	under, err := a.backdrop(ctx, i)
	if err != nil {
		return err
	}
	clear(canvas[copy(canvas, under):])
	return a.draw(ctx, canvas, i)
}

// backdrop returns what shows around and through frame i, or nil for nothing.
func (a *animation) backdrop(ctx context.Context, i int) ([]byte, error) {
	if f := a.frames[i]; !f.blended && f.bounds == a.screen() {
		return nil, nil
	}
	return a.after(ctx, i-1)
}

// after returns the canvas as frame i leaves it. It builds on the nearest earlier one that the cache still has.
func (a *animation) after(ctx context.Context, i int) ([]byte, error) {
	for i >= 0 && a.frames[i].disposal == restored {
		i--
	}
	if i < 0 || a.frames[i].disposal == cleared && a.frames[i].bounds == a.screen() {
		return nil, nil
	}
	return cache.Value(ctx, a.cache, cache.Key{Owner: a.owner, Index: int64(i)}, func(ctx context.Context) ([]byte, int64, error) {
		under, err := a.backdrop(ctx, i)
		if err != nil {
			return nil, 0, err
		}
		canvas, f := make([]byte, a.Size()), a.frames[i]
		if copy(canvas, under); f.disposal == kept {
			return canvas, int64(len(canvas)), a.draw(ctx, canvas, i)
		}
		for y := range f.bounds.Dy() {
			clear(a.row(canvas, f, y))
		}
		return canvas, int64(len(canvas)), nil
	})
}

// row returns the part of canvas under a row of f.
func (a *animation) row(canvas []byte, f frame, y int) []byte {
	pixel := a.Channels * a.Type.Size
	return canvas[((f.bounds.Min.Y+y)*a.Width+f.bounds.Min.X)*pixel:][:f.bounds.Dx()*pixel]
}

func (a *animation) draw(ctx context.Context, canvas []byte, i int) error {
	f, part := a.frames[i], *a.header
	part.Width, part.Height = f.bounds.Dx(), f.bounds.Dy()
	spare := scratch.New(part.Size())
	defer spare.Release()
	return source.View(ctx, a.src, f.at, f.end-f.at, func(chunks []byte) error {
		err := part.decode(spare.Bytes, chunks)
		for y := 0; y < part.Height && err == nil; y++ {
			if row := spare.Bytes[y*part.RowSize():][:part.RowSize()]; f.blended {
				err = a.blend(a.row(canvas, f, y), row)
			} else {
				copy(a.row(canvas, f, y), row)
			}
		}
		return raster.Blame(a.src, fmt.Sprintf("frame %d", i), err)
	})
}

// blend lays a row of pixels over another.
func (h *header) blend(under, over []byte) error {
	size, key := h.Channels*h.Type.Size, h.transparentColour()
	for ; len(over) > 0; under, over = under[size:], over[size:] {
		switch {
		case h.Channels%2 == 0:
			blendAlpha(under[:size], over[:size], h.Type.Size)
		case h.indexed && int(over[0]) < len(h.transparency) && h.transparency[over[0]] != 255:
			if h.transparency[over[0]] != 0 {
				return fault.Unsupportedf("it blends colours of its palette, which indices cannot show; save it as RGBA")
			}
		case !bytes.Equal(over[:size], key):
			copy(under, over[:size])
		}
	}
	return nil
}

// transparentColour is the pixel that tRNS names in a gray or RGB picture, where each sample has 16 bits.
func (h *header) transparentColour() (pixel []byte) {
	if h.indexed || h.depth == 16 {
		return h.transparency[:len(h.transparency)*(h.depth/16)]
	}
	for i := 1; i < len(h.transparency); i += 2 {
		pixel = append(pixel, h.transparency[i]*h.gain())
	}
	return pixel
}

// blendAlpha lays a pixel over another. Its samples have size bytes, and the last is alpha.
func blendAlpha(under, over []byte, size int) {
	sample := func(pixel []byte, at int) uint64 { return uint64(pixel[at])<<(8*(size-1)) | uint64(pixel[at+size-1]) }
	alphaAt, opaque := len(over)-size, uint64(1)<<(8*size)-1
	alpha := sample(over, alphaAt)
	if alpha == 0 {
		return
	}
	top, bottom := alpha*opaque, sample(under, alphaAt)*(opaque-alpha)
	if bottom == 0 {
		copy(under, over)
		return
	}
	for at := 0; at < len(over); at += size {
		mixed := (sample(over, at)*top + sample(under, at)*bottom + (top+bottom)/2) / (top + bottom)
		if at == alphaAt {
			mixed = (top + bottom + opaque/2) / opaque
		}
		under[at], under[at+size-1] = byte(mixed>>(8*(size-1))), byte(mixed)
	}
}
