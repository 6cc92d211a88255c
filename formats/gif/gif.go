// Package gif reads a GIF picture or animation as RGB, composited as Pillow does.
//
// image/gif is not used because it decodes an animation only as a whole.
package gif

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"image"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/internal/magics"
	"github.com/arrayfs/arrayfs/formats/internal/raster"
	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/resources/cache"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// Format is GIF.
var Format = &formats.Format{
	Name:       "gif",
	Extensions: []string{".gif"},
	Leaf:       true,
	Sniff:      magics.Sniff("GIF87a", "GIF89a"),
	Open:       open,
}

// A GIF89a file is little-endian:
//
//	screen     "GIF89a", width (2), height (2), flags, background, aspect, [palette]
//	extension  0x21, label, blocks; label 0xf9 has flags, delay (2), transparent index
//	frame      0x2c, left, top, width, height (2 each), flags, [palette], code size, blocks
//	trailer    0x3b
//
// Blocks are a length byte and that many bytes, up to one of length 0.
const (
	extensionMark  = 0x21
	frameMark      = 0x2c
	trailerMark    = 0x3b
	graphicControl = 0xf9
	hasPalette     = 0x80
	isInterlaced   = 0x40

	maxFrames = 1 << 16
	// maxRatio is more than LZW with codes of 12 bits can expand.
	maxRatio = 4096
	// maxBlank bounds the pixels of a screen beyond those that the file could draw.
	maxBlank = 1 << 24
)

var le = binary.LittleEndian

type frame struct {
	bounds      image.Rectangle
	palette     []byte
	interlaced  bool
	transparent int // or -1
	disposal    byte
	at, size    int64 // of the code size and the blocks
}

type animation struct {
	raster.Picture
	src        source.Source
	cache      *cache.Cache
	owner      cache.Owner
	palette    []byte
	background byte
	frames     []frame
}

func open(ctx context.Context, env *formats.Env, in formats.Input) (formats.Dataset, error) {
	a := &animation{src: in.File, cache: env.Cache, owner: cache.NewOwner()}
	s := &scanner{r: bufio.NewReader(source.NewReader(ctx, a.src))}
	err := a.scan(s)
	damage := raster.Blame(a.src, fmt.Sprintf("offset %d", s.at), err)
	if len(a.frames) == 0 || damage != nil && !errors.Is(damage, fault.ErrDamaged) {
		return nil, damage
	}
	if err := a.Check(a.src); err != nil {
		return nil, err
	}
	if int64(a.Width)*int64(a.Height) > maxBlank+s.at*maxRatio {
		return nil, source.Unsupportedf(a.src, "its screen of %d x %d is past the limit of %d pixels that no frame draws", a.Width, a.Height, maxBlank)
	}
	count := len(a.frames)
	if damage != nil && s.at > s.mark { // Many writers leave out the trailer, so a cut shows only inside a part.
		count++
	}
	array, err := a.Animated(env, a.src, "GIF", count, func(ctx context.Context, dst []byte, i int) error {
		if i == len(a.frames) {
			return damage
		}
		return a.render(ctx, dst, i)
	})
	if err == nil && damage != nil {
		array.Warnings = []error{damage}
	}
	return array, err
}

// scan finds the frames. It returns an error if there are none.
func (a *animation) scan(s *scanner) error {
	screen := s.take(13)
	if s.err == nil && string(screen[:3]) != "GIF" {
		return fault.Unsupportedf("not a GIF file")
	}
	a.Picture = raster.Picture{Width: int(le.Uint16(screen[6:])), Height: int(le.Uint16(screen[8:])), Channels: 3, Type: dtype.Uint8}
	a.palette, a.background = s.palette(screen[10], nil), screen[11]
	next := frame{transparent: -1}
	for s.err == nil {
		s.mark = s.at
		switch s.take(1)[0] { // Other bytes are padding, which some writers leave.
		case extensionMark:
			s.extension(&next)
		case frameMark:
			if err := a.addFrame(s, next); err != nil {
				return err
			}
			next.transparent = -1
		case trailerMark:
			if len(a.frames) == 0 {
				return errors.New("it holds no picture")
			}
			return nil
		}
	}
	return s.err
}

func (a *animation) addFrame(s *scanner, f frame) error {
	d := s.take(9)
	corner := image.Pt(int(le.Uint16(d)), int(le.Uint16(d[2:])))
	f.bounds = image.Rect(0, 0, int(le.Uint16(d[4:])), int(le.Uint16(d[6:]))).Add(corner)
	f.interlaced, f.palette, f.at = d[8]&isInterlaced != 0, s.palette(d[8], a.palette), s.at
	s.take(1)
	s.skipBlocks()
	f.size = s.at - f.at
	switch {
	case s.err != nil:
		return s.err
	case int64(f.bounds.Dx())*int64(f.bounds.Dy()) > f.size*maxRatio:
		return errors.New("a frame is too short for its pixels")
	case len(a.frames) == maxFrames:
		return fault.Unsupportedf("it has more than the limit of %d frames; convert it to a video", maxFrames)
	}
	a.Width, a.Height = max(a.Width, f.bounds.Max.X), max(a.Height, f.bounds.Max.Y)
	a.frames = append(a.frames, f)
	return nil
}
