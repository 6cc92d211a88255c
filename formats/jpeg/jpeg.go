// Package jpeg reads a JPEG picture as an array. Several in one file, as in
// Motion JPEG and MPO, gain a first axis.
package jpeg

import (
	"context"
	"errors"
	"fmt"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/internal/jpegcodec"
	"github.com/arrayfs/arrayfs/formats/internal/magics"
	"github.com/arrayfs/arrayfs/formats/internal/raster"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// Format is JPEG.
var Format = &formats.Format{
	Name:       "jpeg",
	Extensions: []string{".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".mjpeg", ".mjpg"},
	Leaf:       true,
	Sniff:      magics.Sniff(signature),
	Open:       open,
}

const (
	signature = "\xff\xd8\xff"
	// maxPixelsPerByte follows from each block of 8 x 8 pixels taking a bit or more with Huffman codes.
	maxPixelsPerByte = 8 * 8 * 8
	// maxBlank is how many more pixels arithmetic coding may give, whose blocks can take far less.
	maxBlank = 1 << 24
)

// A picture is one stream, from its start marker to its end marker.
type picture struct {
	raster.Picture
	at, size   int64
	arithmetic bool
	// failure is why it cannot be decoded.
	failure error
}

func open(ctx context.Context, env *formats.Env, in formats.Input) (formats.Dataset, error) {
	src := in.File
	s := newScanner(ctx, src)
	defer s.release()
	pictures, err := s.pictures()
	var warnings []error
	if len(pictures) > 0 && errors.Is(err, fault.ErrDamaged) {
		lost := pictures[len(pictures)-1]
		lost.failure = raster.Lost(err, len(pictures))
		if warnings = []error{lost.failure}; len(pictures) > 1 || !s.isPhoto() {
			pictures = append(pictures, lost)
		}
	} else if err != nil {
		return nil, err
	}
	kinds := raster.ByLayout(pictures, func(p picture) raster.Picture { return p.Picture })
	if s.gainMap && len(kinds[0]) > 1 {
		kinds = append([][]picture{kinds[0][:1], kinds[0][1:]}, kinds[1:]...)
	}
	series := raster.Series(kinds, func(alike []picture) (*formats.Array, error) { return stack(env, src, alike) })
	if s.isPhoto() {
		return raster.First(series, warnings...)
	}
	return raster.Dataset(series, warnings...)
}

func stack(env *formats.Env, src source.Source, pictures []picture) (*formats.Array, error) {
	first := pictures[0]
	if first.failure != nil {
		return nil, first.failure
	}
	if err := first.Check(src); err != nil {
		return nil, err
	}
	switch beyond := int64(first.Width)*int64(first.Height) - (first.size+1)*maxPixelsPerByte; {
	case beyond > 0 && !first.arithmetic:
		return nil, raster.TooShort(src, first.Picture)
	case beyond > maxBlank:
		return nil, source.Unsupportedf(src, "pixels of shape %d are past the limit for %d bytes of arithmetic coding; save it again", first.Shape(), first.size)
	}
	return first.Frames(env, src, "JPEG", len(pictures), func(ctx context.Context, dst []byte, i int) error {
		p := pictures[i]
		if p.failure != nil {
			return p.failure
		}
		return source.View(ctx, src, p.at, p.size, func(stream []byte) error {
			_, err := jpegcodec.Decode(dst, stream, p.Picture, jpegcodec.InFile)
			return raster.Blame(src, fmt.Sprintf("offset %d: JPEG pixels", p.at), err)
		})
	})
}
