package tfds

import (
	"bytes"
	"errors"
	"image"
	stdpng "image/png"
	"slices"
	"testing"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/internal/formattest"
	"github.com/arrayfs/arrayfs/formats/png"
	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

func TestAnImageOfFloat32OpensAsNumbers(t *testing.T) {
	const text = `{"pythonClassName": "f.FeaturesDict", "featuresDict": {"features": {
		"depth": {"image": {"dtype": "float32"}},
		"older": {"type": "f.Image", "content": {"shape": [null, null, 1], "dtype": "float32"}},
		"photo": {"image": {"dtype": "uint8"}}}}}`
	declared, _, err := readFeatures(t.Context(), folderOf(map[string]string{featuresName: text}).Dir)
	if err != nil {
		t.Fatal(err)
	}
	marked := func(name string, picture image.Image) *formats.Blob {
		var file bytes.Buffer
		if err := stdpng.Encode(&file, picture); err != nil {
			t.Fatal(err)
		}
		blob := &formats.Blob{Data: source.Bytes(name, file.Bytes())}
		declared.markFloatImages(formattest.Env(png.Format), []formats.Feature{{Name: name, Cell: &formats.List{Items: []formats.Cell{blob}}}})
		return blob
	}
	floats := &image.NRGBA{Pix: []byte{0, 0, 0xc0, 0x3f, 1, 2, 3, 0}, Stride: 8, Rect: image.Rect(0, 0, 2, 1)}
	for _, name := range []string{"depth", "older"} {
		numbers, err := marked(name, floats).Numbers(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		got, err := source.ReadAll(t.Context(), numbers.Data, 8)
		if !bytes.Equal(got, floats.Pix) || !numbers.Type.Equal(dtype.Float32) || !slices.Equal(numbers.Shape, []int64{1, 2, 1}) {
			t.Errorf("%s is %v of %v: %v (%v)", name, numbers.Shape, numbers.Type, got, err)
		}
	}
	if marked("photo", floats).Numbers != nil {
		t.Error("an image of uint8 opens as floats")
	}
	if _, err := marked("depth", image.NewGray(floats.Rect)).Numbers(t.Context()); !errors.Is(err, fault.ErrUnsupported) {
		t.Errorf("a gray PNG gives %v", err)
	}
}
