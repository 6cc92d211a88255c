// Package dm reads the images of Gatan DigitalMicrograph files, DM3 and DM4.
package dm

import (
	"context"
	"errors"
	"slices"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/internal/children"
	"github.com/arrayfs/arrayfs/formats/internal/dmtags"
	"github.com/arrayfs/arrayfs/formats/internal/frames"
	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/data/pyliteral"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/tiles"
)

// Format is DM3 and DM4.
var Format = &formats.Format{Name: "dm", Extensions: []string{".dm3", ".dm4"}, Sniff: sniff, Open: open}

// The image is in these tags:
//
//	ImageList/i/ImageData/Data                     the pixels
//	                     /DataType                 as in items
//	                     /Dimensions/0...          fastest first
//	                     /Calibrations/Dimension/0.../{Origin,Scale,Units}
//	           /ImageTags, /Name
//	Thumbnails/j/ImageIndex                        an i that is only a preview
var items = map[int64]dtype.Type{
	1: dtype.Int16, 2: dtype.Float32, 3: dtype.Complex64, 6: dtype.Uint8, 7: dtype.Int32, 9: dtype.Int8, 10: dtype.Uint16,
	11: dtype.Uint32, 12: dtype.Float64, 13: dtype.Complex128, 14: dtype.Boolean, 39: dtype.Int64, 40: dtype.Uint64,
	rgb: dtype.Uint32, rgba: dtype.Uint32,
}

// A pixel of these types is a 32-bit word: alpha, red, green and blue from the highest byte.
const rgb, rgba = 8, 23

func sniff(_ context.Context, _ formats.Input, head []byte) formats.Match {
	if dmtags.Fits(head) {
		return formats.Likely
	}
	return formats.No
}

func open(ctx context.Context, env *formats.Env, in formats.Input) (formats.Dataset, error) {
	root, damage := dmtags.Read(ctx, in.File)
	images := fullImages(root, damage != nil)
	// A tree that breaks off is of use only if that is after the first image's dimensions.
	if damage != nil && (!errors.Is(damage, fault.ErrDamaged) || len(images) == 0 || !whole(images[0])) {
		return nil, damage
	}
	if len(images) == 0 {
		return nil, source.Unsupportedf(in.File, "it holds tags but no image")
	}
	var series []func() (*formats.Array, error)
	for _, image := range images {
		series = append(series, func() (*formats.Array, error) {
			if damage != nil && !whole(image) {
				return nil, damage
			}
			return openImage(env, in.File, image, damage)
		})
	}
	a, err := series[0]()
	switch {
	case len(series) > 1 && errors.Is(err, fault.ErrUnsupported): // The others are still within reach.
		group := children.Named([]string{"series"}, func(context.Context, int) (formats.Dataset, error) {
			return children.Numbered(len(series), func(_ context.Context, i int) (formats.Dataset, error) { return series[i]() }), nil
		})
		group.Warnings = []error{err}
		return group, nil
	case err != nil:
		return nil, err
	case len(series) > 1:
		a.Series = series
	}
	return a, nil
}

// whole reports that the last of an image's tags that are needed was read.
func whole(image *dmtags.Tag) bool { return image.Find("ImageData", "PixelDepth").Data != nil }

func openImage(env *formats.Env, file source.Source, image *dmtags.Tag, damage error) (*formats.Array, error) {
	data := image.Find("ImageData")
	pixels, code := data.Find("Data").Data, data.Find("DataType").Count()
	item, ok := items[code]
	if pixels == nil {
		return nil, source.Unsupportedf(file, "it holds tags but no image")
	} else if !ok {
		return nil, source.Unsupportedf(file, "an image has data type %d, such as packed complex; convert it to integers, reals or complex", code)
	}
	shape, err := shapeOf(file, data, item)
	if err != nil {
		return nil, err
	}
	split := max(len(shape)-2, 0)
	var set *frames.Set
	if code == rgb || code == rgba {
		set, err = colourFrames(file, shape[split:], pixels.Big)
	} else {
		set, err = frames.New(file, item.WithOrder(pixels.Big), shape[split:]...)
	}
	if err != nil {
		return nil, err
	}
	set.Add(frames.Run{File: file, Offset: pixels.Offset, Stride: set.FrameSize(), Count: pixels.Size / set.FrameSize()})
	if damage != nil {
		set.Warn(damage)
	}
	calibrations := data.Find("Calibrations", "Dimension")
	attrs := value.Object{}.With("name", image.Find("Name").Value()).With("calibrations", calibrations.Value()).With("tags", image.Find("ImageTags").Value())
	a, err := set.Array(env.Runtime, frames.Scan{Shape: shape[:split]}, attrs)
	if err != nil {
		return nil, err
	}
	axes := axesOf(image, len(shape))
	if code == rgb || code == rgba {
		axes = append(axes, tiles.Axis{Name: "c"})
	}
	if a.Data = a.Data.WithAxes(axes...).TieAttrs(0, len(shape), "calibrations"); spectralAxis(image, len(shape)) != 0 {
		a.Data = a.Data.WithPixelSizeAttr()
	}
	return a, nil
}

// colourFrames starts a set whose frames gain a last axis of red, green, blue and alpha.
func colourFrames(file source.Source, shape []int64, big bool) (*frames.Set, error) {
	set, err := frames.New(file, dtype.Uint8, append(slices.Clip(shape), 4)...)
	if err != nil {
		return nil, err
	}
	red, green, blue, alpha := 2, 1, 0, 3
	if big {
		red, green, blue, alpha = 1, 2, 3, 0
	}
	set.Packed("reordered colours", set.FrameSize(), func(dst, stored []byte) error {
		for i := 0; i < len(dst); i += 4 {
			dst[i], dst[i+1], dst[i+2], dst[i+3] = stored[i+red], stored[i+green], stored[i+blue], stored[i+alpha]
		}
		return nil
	})
	return set, nil
}

// fullImages returns the images that are no previews.
func fullImages(root *dmtags.Tag, cut bool) (full []*dmtags.Tag) {
	previews := map[int64]bool{}
	for _, thumbnail := range root.Find("Thumbnails").Children {
		previews[thumbnail.Find("ImageIndex").Count()] = true
	}
	images := root.Find("ImageList").Children
	if len(previews) == 0 && len(images) > 0 && images[0].Find("ImageData", "DataType").Count() == rgba {
		// The list of previews comes later, so a file that is cut lacks it.
		previews[0] = len(images) > 1 || cut
	}
	for i := range images {
		if !previews[int64(i)] {
			full = append(full, &images[i])
		}
	}
	return full
}

// shapeOf returns the dimensions in C order, which must account for all the pixels.
func shapeOf(file source.Source, data *dmtags.Tag, item dtype.Type) ([]int64, error) {
	var shape []int64
	size, pixels := float64(item.Size), data.Find("Data").Data
	for _, dimension := range slices.Backward(data.Find("Dimensions").Children) {
		shape = append(shape, dimension.Count())
		size *= float64(dimension.Count())
	}
	if len(shape) == 0 || slices.Min(shape) < 1 || size != float64(pixels.Size) {
		return nil, source.Damagedf(file, pixels.Offset, "an image of %s %s cannot be %d bytes long", pyliteral.Tuple(shape), item, pixels.Size)
	}
	return shape, nil
}
