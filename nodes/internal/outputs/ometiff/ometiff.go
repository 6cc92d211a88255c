// Package ometiff writes OME-TIFF files, by the schema of June 2016.
package ometiff

import (
	"fmt"
	"slices"
	"strings"

	"github.com/arrayfs/arrayfs/internal/data/shapes"
	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/nodes/internal/outputs"
	"github.com/arrayfs/arrayfs/nodes/internal/outputs/internal/hyperstack"
	"github.com/arrayfs/arrayfs/nodes/internal/outputs/internal/tiffpages"
)

// Output is data.ome.tif. OME takes t, c and z in any order, so only y and x may have to move.
var Output = &outputs.ForArray{Extension: "ome.tif", Open: open}

var pixelTypes = map[string]string{
	"|i1": "int8", "<i2": "int16", "<i4": "int32", "|u1": "uint8", "<u2": "uint16", "<u4": "uint32", "<f4": "float", "<f8": "double",
}

// maxChannels bounds the description, which has an element for each.
const maxChannels = 1 << 16

func open(a outputs.Array) (node.Node, error) {
	if _, ok := pixelTypes[a.Data.Type().String()]; !ok {
		return nil, outputs.CannotHold("OME-TIFF", a.Data.Type(), "as/float32/ or clip/uint32/")
	}
	s, err := hyperstack.Of("OME-TIFF", a.Data)
	if err != nil {
		return nil, err
	}
	if s.Length('c') > maxChannels {
		return nil, outputs.Refuse("OME-TIFF holds at most %d channels; rename the axis with axes/ before the name", maxChannels)
	}
	f := tiffpages.File{Type: s.Type(), Shape: s.Shape(), Colour: strings.HasSuffix(s.Letters, "yxc") && s.Length('c') == 3}
	if !f.Colour {
		if s, err = s.InOrder(a.Runtime, strings.NewReplacer("y", "", "x", "").Replace(s.Letters)+"yx"); err != nil {
			return nil, err
		}
		f.Shape = append(slices.Clip(s.Shape()), 1)
	}
	f.Description, f.Resolution = description(s, f), tiffpages.InMetres(s.Axis('y').Size("m"), s.Axis('x').Size("m"))
	encoder, err := tiffpages.New(f)
	if err != nil {
		return nil, err
	}
	return a.File(s.Array, encoder), nil
}

// description holds no text from the dataset.
func description(s hyperstack.Stack, f tiffpages.File) string {
	const schema = "http://www.openmicroscopy.org/Schemas/OME/2016-06"
	xml := []byte(`<?xml version="1.0" encoding="UTF-8"?><OME xmlns="` + schema + `" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"` +
		` xsi:schemaLocation="` + schema + " " + schema + `/ome.xsd" Creator="arrayfs"><Image ID="Image:0">`)
	xml = fmt.Appendf(xml, `<Pixels ID="Pixels:0" DimensionOrder="%s" Type="%s" BigEndian="false" Interleaved="%t"`,
		dimensionOrder(s.Letters), pixelTypes[f.Type.String()], f.Colour)
	for _, letter := range "xyzct" {
		name := strings.ToUpper(string(letter))
		xml = fmt.Appendf(xml, ` Size%s="%d"`, name, s.Length(letter))
		if size := s.Axis(letter).Size("m"); size > 0 && strings.ContainsRune("xyz", letter) {
			xml = fmt.Appendf(xml, ` PhysicalSize%s="%.15g"`, name, size*1e6) // in µm, the default
		}
	}
	if step := s.Axis('t').Size("s"); step > 0 {
		xml = fmt.Appendf(xml, ` TimeIncrement="%.15g"`, step)
	}
	xml = append(xml, '>')
	samples := f.Shape[len(f.Shape)-1]
	for i := range s.Length('c') / samples {
		xml = fmt.Appendf(xml, `<Channel ID="Channel:0:%d" SamplesPerPixel="%d"/>`, i, samples)
	}
	return string(fmt.Appendf(xml, `<TiffData IFD="0" PlaneCount="%d"/></Pixels></Image></OME>`, shapes.Product(f.Shape[:len(f.Shape)-3])))
}

// dimensionOrder has all five letters, from the one that changes fastest.
func dimensionOrder(letters string) string {
	fastest := []rune(letters)
	slices.Reverse(fastest)
	order := "xy"
	for _, letter := range string(fastest) + "zct" {
		if !strings.ContainsRune(order, letter) {
			order += string(letter)
		}
	}
	return strings.ToUpper(order)
}
