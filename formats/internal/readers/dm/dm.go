// Package dm reads the main image of Gatan DigitalMicrograph files, DM3 and DM4.
package dm

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/internal/dmtags"
	"github.com/arrayfs/arrayfs/formats/internal/frames"
	"github.com/arrayfs/arrayfs/internal/dtype"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/pyliteral"
	"github.com/arrayfs/arrayfs/internal/source"
	"github.com/arrayfs/arrayfs/internal/value"
)

// Format is DM3 and DM4.
var Format = &formats.Format{Name: "dm", Extensions: []string{".dm3", ".dm4"}, Sniff: sniff, Open: open}

// The image is in these tags:
//
//	ImageList/i/ImageData/Data                     the pixels
//	                     /DataType                 as in items
//	                     /Dimensions/0...          fastest first
//	                     /Calibrations/Dimension/0.../{Scale,Units}
//	           /ImageTags, /Name
//	Thumbnails/j/ImageIndex                        an i that is only a preview
var items = map[int64]dtype.Type{
	1: dtype.Int16, 2: dtype.Float32, 3: dtype.Complex64, 6: dtype.Uint8, 7: dtype.Int32, 9: dtype.Int8, 10: dtype.Uint16,
	11: dtype.Uint32, 12: dtype.Float64, 13: dtype.Complex128, 14: dtype.Boolean, 39: dtype.Int64, 40: dtype.Uint64,
}

// rgba is the type of previews.
const rgba = 23

var metres = map[value.Text]float64{"m": 1, "mm": 1e-3, "µm": 1e-6, "μm": 1e-6, "um": 1e-6, "nm": 1e-9, "Å": 1e-10, "pm": 1e-12}

func sniff(_ formats.Input, head []byte) formats.Match {
	if dmtags.Fits(head) {
		return formats.Likely
	}
	return formats.No
}

func open(env *formats.Env, in formats.Input) (formats.Dataset, error) {
	root, damage := dmtags.Read(in.File)
	image, others := mainImage(root)
	data := image.Find("ImageData")
	// A tree that breaks off is of use only if that is after the image's dimensions.
	if damage != nil && (!errors.Is(damage, fault.ErrDamaged) || data.Find("PixelDepth").Data == nil) {
		return nil, damage
	}
	pixels := data.Find("Data").Data
	if pixels == nil {
		return nil, source.Unsupportedf(in.File, "it holds tags but no image")
	}
	code := data.Find("DataType").Count()
	item, ok := items[code]
	if !ok {
		return nil, source.Unsupportedf(in.File, "its image has data type %d, such as RGB or packed complex; convert it to integers or reals", code)
	}
	shape, err := shapeOf(in.File, data, item)
	if err != nil {
		return nil, err
	}
	split := max(len(shape)-2, 0)
	set, err := frames.New(in.File, item.WithOrder(pixels.Big), shape[split:]...)
	if err != nil {
		return nil, err
	}
	set.Add(frames.Run{File: in.File, Offset: pixels.Offset, Stride: set.FrameSize(), Count: pixels.Size / set.FrameSize()})
	if damage != nil {
		set.Warn(damage)
	}
	if others > 0 {
		set.Warn(fmt.Errorf("%s: it holds %d more images, and only the first is shown", in.Name(), others))
	}
	axes := data.Find("Calibrations", "Dimension")
	attrs := value.Object{}.With("name", image.Find("Name").Value()).With("calibrations", axes.Value()).With("tags", image.Find("ImageTags").Value())
	a, err := set.Array(env.Cache, frames.Scan{Shape: shape[:split]}, attrs)
	if err != nil {
		return nil, err
	}
	if len(axes.Children) >= 2 {
		frames.SetPixelSize(a, step(&axes.Children[1]), step(&axes.Children[0]))
	}
	return a, nil
}

// mainImage returns the first image that is no preview, and how many more there are.
func mainImage(root *dmtags.Tag) (image *dmtags.Tag, others int) {
	previews := map[int64]bool{}
	for _, thumbnail := range root.Find("Thumbnails").Children {
		previews[thumbnail.Find("ImageIndex").Count()] = true
	}
	images := root.Find("ImageList").Children
	if len(previews) == 0 && len(images) > 0 && images[0].Find("ImageData", "DataType").Count() == rgba {
		previews[0] = len(images) > 1
	}
	for i := range images {
		if previews[int64(i)] {
			continue
		}
		if image == nil {
			image = &images[i]
		} else {
			others++
		}
	}
	return cmp.Or(image, &dmtags.Tag{}), others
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

// step is an axis's scale in metres, or 0 where its unit is no length.
func step(axis *dmtags.Tag) float64 {
	scale, _ := axis.Find("Scale").Number()
	unit, _ := axis.Find("Units").Value().(value.Text)
	return scale * metres[unit]
}
