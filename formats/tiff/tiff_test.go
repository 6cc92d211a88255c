package tiff

import (
	"bytes"
	"context"
	"encoding/binary"
	"image"
	"os"
	"path/filepath"
	"slices"
	"testing"

	xtiff "golang.org/x/image/tiff"
	"pgregory.net/rapid"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/internal/formattest"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

func read(ctx context.Context, file []byte) (shape []int64, pixels []byte, err error) {
	ds, err := open(ctx, formattest.Env(), formattest.Input("a.tif", file))
	if err != nil {
		return nil, nil, err
	}
	data := ds.(*formats.Array).Data
	pixels, err = source.ReadAll(ctx, data.Bytes(), 1<<20)
	return data.Shape(), pixels, err
}

// The fixtures are written by scripts/fixtures/pictures.py, whose ramp has this formula.
func TestEveryWayToStoreARampGivesItsPixels(t *testing.T) {
	const height, width = 19, 23
	var ramp []byte
	for i := range 3 * height * width {
		ramp = binary.LittleEndian.AppendUint16(ramp, uint16(1000*(i/width/height)+50*(i/width%height)+i%width))
	}
	for name, pages := range map[string]int{
		"metamorph.stk": 3, "imagej-axes.tif": 3, "old-description.tif": 3, "keys-in-any-order.tif": 3, "big-endian.tif": 3, "zstd-tiles.tif": 3,
		"size-zero.tif": 1, "sizes-count-samples.tif": 1, "lzw-size-zero.tif": 1, "deflate-size-zero.tif": 1, "old-lzw.tif": 1,
	} {
		t.Run(name, func(t *testing.T) {
			file, err := os.ReadFile(filepath.Join("../../testdata/pictures", "ramp-"+name))
			if err != nil {
				t.Fatal(err)
			}
			shape, pixels, err := read(t.Context(), file)
			if want := append(along(int64(pages)), height, width); err != nil || !slices.Equal(shape, want) {
				t.Fatalf("shape %d and error %v, want shape %d", shape, err, want)
			}
			if !bytes.Equal(pixels, ramp[:2*pages*height*width]) {
				t.Error("the pixels are not the ramp")
			}
		})
	}
}

func TestPixelsOfAnotherWriterComeBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := image.NewNRGBA(image.Rect(0, 0, rapid.IntRange(1, 12).Draw(t, "width"), rapid.IntRange(1, 12).Draw(t, "height")))
		m.Pix = rapid.SliceOfN(rapid.Byte(), len(m.Pix), len(m.Pix)).Draw(t, "pixels")
		options := xtiff.Options{Compression: rapid.SampledFrom([]xtiff.CompressionType{xtiff.Uncompressed, xtiff.Deflate}).Draw(t, "compression")}
		var file bytes.Buffer
		if err := xtiff.Encode(&file, m, &options); err != nil {
			t.Fatal(err)
		}
		if _, pixels, err := read(t.Context(), file.Bytes()); err != nil || !bytes.Equal(pixels, m.Pix) {
			t.Fatalf("pixels %x and error %v, want %x", pixels, err, m.Pix)
		}
	})
}
