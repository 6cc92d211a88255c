package raster_test

import (
	"bytes"
	"context"
	"image"
	stdjpeg "image/jpeg"
	stdpng "image/png"
	"io"
	"math/rand/v2"
	"slices"
	"testing"

	xbmp "golang.org/x/image/bmp"
	xtiff "golang.org/x/image/tiff"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/bmp"
	"github.com/arrayfs/arrayfs/formats/internal/formattest"
	"github.com/arrayfs/arrayfs/formats/jpeg"
	"github.com/arrayfs/arrayfs/formats/png"
	"github.com/arrayfs/arrayfs/formats/tiff"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

type counted struct {
	source.Source
	read int
}

func (c *counted) ReadAt(ctx context.Context, p []byte, off int64) (int, error) {
	c.read += len(p)
	return c.Source.ReadAt(ctx, p, off)
}

func TestOpeningReadsOnlyTheHeader(t *testing.T) {
	m := image.NewGray(image.Rect(0, 0, 640, 480))
	_, _ = rand.NewChaCha8([32]byte{}).Read(m.Pix)
	for format, encode := range map[*formats.Format]func(io.Writer, image.Image) error{
		png.Format:  stdpng.Encode,
		bmp.Format:  xbmp.Encode,
		jpeg.Format: func(w io.Writer, m image.Image) error { return stdjpeg.Encode(w, m, nil) },
		tiff.Format: func(w io.Writer, m image.Image) error {
			return xtiff.Encode(w, m, &xtiff.Options{Compression: xtiff.Deflate})
		},
	} {
		var file bytes.Buffer
		if err := encode(&file, m); err != nil {
			t.Fatal(err)
		}
		in := formattest.Input("no extension", file.Bytes())
		src := &counted{Source: in.File}
		in.File = src
		ds, err := formattest.Env(format).Open(t.Context(), in, "")
		if err != nil {
			t.Fatal(err)
		}
		limit := 3 * formats.HeadSize
		if format == jpeg.Format { // Only its markers say whether another picture follows, which takes one pass.
			limit += file.Len()
		}
		if shape := ds.(*formats.Array).Data.Shape(); !slices.Equal(shape, []int64{480, 640}) || src.read > limit {
			t.Errorf("%s: the shape is %d after reading %d of %d bytes", format.Name, shape, src.read, file.Len())
		}
	}
}
