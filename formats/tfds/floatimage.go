package tfds

import (
	"context"
	"fmt"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// floatsOf returns a formats.Blob.Numbers for an image that declares float32.
// TensorFlow Datasets stores the four bytes of each float as a pixel of an RGBA PNG.
func floatsOf(env *formats.Env, png source.Source) func(context.Context) (*formats.Numbers, error) {
	return func(ctx context.Context) (*formats.Numbers, error) {
		ds, err := env.Open(ctx, formats.Input{Place: source.Place{File: png, Base: "image.png"}}, "png")
		if err != nil {
			return nil, fmt.Errorf("an image of float32: %w", err)
		}
		if a, ok := ds.(*formats.Array); ok && a.Data.Type().Equal(dtype.Uint8) {
			if shape := a.Data.Shape(); len(shape) == 3 && shape[2] == 4 {
				return &formats.Numbers{Type: dtype.Float32, Shape: []int64{shape[0], shape[1], 1}, Data: a.Data.Bytes()}, nil
			}
		}
		return nil, fault.Unsupportedf("%s: %s declares an image of float32, but it is no PNG of 8-bit RGBA", png.Name(), featuresName)
	}
}

// markFloatImages lets the images of float32 among the features open as numbers.
func (s *schema) markFloatImages(env *formats.Env, features []formats.Feature) {
	for _, f := range features {
		if list, ok := f.Cell.(*formats.List); ok && s.floatImages[f.Name] {
			for _, item := range list.Items {
				if blob, ok := item.(*formats.Blob); ok {
					blob.Numbers = floatsOf(env, blob.Data)
				}
			}
		}
	}
}
