// Package imagej writes hyperstacks as ImageJ saves them.
package imagej

import (
	"fmt"
	"math"
	"slices"
	"unicode/utf16"

	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/nodes/internal/outputs"
	"github.com/arrayfs/arrayfs/nodes/internal/outputs/internal/hyperstack"
	"github.com/arrayfs/arrayfs/nodes/internal/outputs/internal/tiffpages"
	"github.com/arrayfs/arrayfs/tiles"
)

// Output is data.ij.tif. ImageJ reads no BigTIFF. It takes the count of planes
// from the first page's description and finds them end to end, so it opens any size.
var Output = &outputs.ForArray{Extension: "ij.tif", Open: open}

var types = []string{"|u1", "<u2", "<i2", "<f4"}

func open(a outputs.Array) (node.Node, error) {
	if !slices.Contains(types, a.Data.Type().String()) {
		return nil, outputs.CannotHold("ImageJ's TIFF", a.Data.Type(), "as/float32/")
	}
	s, err := hyperstack.Of("ImageJ's TIFF", a.Data)
	if err == nil {
		s, err = s.InOrder(a.Runtime, "tzcyx")
	}
	if err != nil {
		return nil, err
	}
	f := tiffpages.File{Type: s.Type(), Shape: append(slices.Clip(s.Shape()), 1), Classic: true}
	f.Description, f.Resolution = describe(s)
	encoder, err := tiffpages.New(f)
	if err != nil {
		return nil, err
	}
	return a.File(s.Array, encoder), nil
}

// describe writes the lines of Java properties that ij.io.FileSaver does.
func describe(s hyperstack.Stack) (string, tiffpages.Resolution) {
	channels, slices, frames := s.Length('c'), s.Length('z'), s.Length('t')
	text := fmt.Appendf(nil, "ImageJ=1.11a\nimages=%d\nchannels=%d\nslices=%d\nframes=%d\n", channels*slices*frames, channels, slices, frames)
	if max(channels, slices, frames) < channels*slices*frames {
		text = append(text, "hyperstack=true\n"...)
	}
	if channels > 1 {
		text = append(text, "mode=grayscale\n"...)
	}

	y, x, z := s.Axis('y'), s.Axis('x'), s.Axis('z')
	unit, per := unitFor(x)
	resolution, ok := tiffpages.InOwnUnit(y.Size(x.Unit)*per, x.Size(x.Unit)*per)
	if !ok {
		unit = "pixel"
	}
	text = fmt.Appendf(text, "unit=%s\n", unit)
	// ImageJ gives z the unit of x, unless it has its own.
	if z.Unit != x.Unit || !ok {
		if unit, per = unitFor(z); slices > 1 || per > 0 {
			text = fmt.Appendf(text, "zunit=%s\n", unit)
		}
	}
	if per > 0 {
		text = fmt.Appendf(text, "spacing=%.15g\n", math.Abs(z.Scale)*per)
	}
	if step := s.Axis('t').Size("s"); step > 0 {
		text = fmt.Appendf(text, "finterval=%.15g\n", step)
	}
	return string(append(text, "loop=false\n"...)), resolution
}

// unitFor returns a unit that suits the axis, and how many go to the axis's own. That is 0 for "pixel".
func unitFor(x tiles.Axis) (unit string, per float64) {
	switch size := math.Abs(x.Scale); {
	case x.Unit == "":
		return "pixel", 0
	case x.Unit == "1/m" && size > 1e4:
		return "1/nm", 1e-9
	case x.Unit != "m" || size >= 0.1:
		return escape(x.Unit), 1
	case size >= 1e-4:
		return "mm", 1e3
	case size >= 1e-8:
		return "micron", 1e6
	}
	return "nm", 1e9
}

// escape keeps a unit from beginning a property of its own.
func escape(unit string) string {
	var text []byte
	for _, c := range utf16.Encode([]rune(unit)) {
		if c > ' ' && c <= '~' && c != '\\' && c != '=' {
			text = append(text, byte(c))
		} else {
			text = fmt.Appendf(text, `\u%04X`, c)
		}
	}
	return string(text)
}
