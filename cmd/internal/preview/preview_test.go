package preview

import (
	"archive/tar"
	"bytes"
	"encoding/binary"
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"image/png"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/arrayfs/arrayfs/datasets"
	"github.com/arrayfs/arrayfs/nodes"
)

func sheetOf(t *testing.T, name string, data []byte, options nodes.Options) image.Image {
	t.Helper()
	options.Cache.IndexDir = t.TempDir()
	name = filepath.Join(options.Cache.IndexDir, name)
	if err := os.WriteFile(name, data, 0o644); err != nil {
		t.Fatal(err)
	}
	tree, err := nodes.Open([]string{name}, options)
	if err != nil {
		t.Fatal(err)
	}
	defer tree.Close()
	sheet, err := ContactSheet(tree, ".")
	if err != nil {
		t.Fatal(err)
	}
	return sheet
}

// colourAt takes a point within a cell of a sheet that has so many columns.
func colourAt(sheet image.Image, columns, cell, x, y int) color.Color {
	return sheet.At(gap+cell%columns*(side+gap)+x, gap+cell/columns*(side+labelHeight+gap)+y)
}

func TestSamplesShowTheirLargestPictureInItsColours(t *testing.T) {
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	colour := func(sample int) color.RGBA { return color.RGBA{uint8(sample), 100, 200, 255} }
	for i := range 2 * maxPictures {
		for field, length := range map[string]int{"a.png": 2, "b.png": 300} {
			picture := image.NewRGBA(image.Rect(0, 0, length, 30))
			draw.Draw(picture, picture.Rect, image.NewUniform(colour(i*length/300)), image.Point{}, draw.Src)
			var encoded bytes.Buffer
			_ = png.Encode(&encoded, picture)
			_ = w.WriteHeader(&tar.Header{Name: fmt.Sprint(i, ".", field), Size: int64(encoded.Len())})
			_, _ = w.Write(encoded.Bytes())
		}
	}
	w.Close()
	sheet := sheetOf(t, "a.tar", archive.Bytes(), nodes.Options{})
	for cell := range maxPictures {
		if got := colourAt(sheet, 6, cell, side/2, side/2); got != colour(2*cell) {
			t.Errorf("cell %d is %v", cell, got)
		}
	}
}

func TestFramesAreStretchedPastAHotPixelAndNaN(t *testing.T) {
	const length = 80
	frames := make([]float32, 4*length*length)
	for i := range frames {
		frame, y, x := i/(length*length), i/length%length, i%length
		if frames[i] = -5; 2*(2*y/length)+2*x/length == frame { // frame n lights quarter n
			frames[i] = -4
		}
	}
	frames[0], frames[1] = 1e30, float32(math.NaN())
	data, _ := binary.Append(nil, binary.LittleEndian, frames)
	sheet := sheetOf(t, "frames", data, nodes.Options{
		Format: "raw", Raw: datasets.RawOptions{Dtype: "<f4", SigShape: []int64{length, length}}, Shape: datasets.ShapeOptions{NavShape: []int64{2, 2}},
	})
	for frame := range 4 {
		for quarter := range 4 {
			want := color.RGBA{A: 255}
			if quarter == frame {
				want = color.RGBA{255, 255, 255, 255}
			}
			if got := colourAt(sheet, 2, frame, side/4+quarter%2*side/2, side/4+quarter/2*side/2); got != want {
				t.Errorf("quarter %d of frame %d is %v", quarter, frame, got)
			}
		}
	}
}

func TestSpread(t *testing.T) {
	for count, want := range map[int64][]int64{0: {}, 2: {0, 1}, 10: {0, 2, 5, 7}, 1 << 62: {0, 1 << 60, 2 << 60, 3 << 60}} {
		if got := spread(count, 4); !slices.Equal(got, want) {
			t.Errorf("%d: got %v", count, got)
		}
	}
}
