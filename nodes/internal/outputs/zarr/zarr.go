// Package zarr shows arrays and groups as uncompressed stores of Zarr 3.
package zarr

import (
	"encoding/base64"
	"slices"
	"strconv"
	"strings"

	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/nodes/internal/outputs"
	"github.com/arrayfs/arrayfs/nodes/internal/outputs/internal/chunkfiles"
	"github.com/arrayfs/arrayfs/tiles"
)

// OfArray is the data.zarr/ of an array.
var OfArray = &outputs.ForArray{Extension: "zarr", IsDir: true, Open: func(a outputs.Array) (node.Node, error) { return arrayDir(a, false) }}

const metadataName = "zarr.json"

func arrayDir(a outputs.Array, inNetCDF bool) (node.Dir, error) {
	t := a.Data.Type()
	dataType, fill := describe(t)
	if dataType == nil {
		return nil, outputs.CannotHold("Zarr", t, "view/uint8/")
	}
	grid := chunkfiles.New(a)
	document := layout(a.Data.Shape(), grid.Chunk, a.Data.Axes()).
		With("data_type", dataType).
		With("fill_value", fill).
		With("codecs", value.List{named("bytes", "endian", value.Text("little"))}).
		With("attributes", withFillValue(attributes(outputs.AttrsOf(a.Data), inNetCDF), t))
	return grid.Flat(chunkfiles.Metadata(metadataName, document, a.Origin)), nil
}

// layout begins the document of an array.
func layout(shape, chunk []int64, axes []tiles.Axis) value.Object {
	document := head("array").
		With("shape", value.Ints(shape)).
		With("chunk_grid", named("regular", "chunk_shape", value.Ints(chunk))).
		With("chunk_key_encoding", named("default", "separator", value.Text(".")))
	if names := dimensionNames(axes); names != nil {
		return document.With("dimension_names", names)
	}
	return document
}

func head(nodeType string) value.Object {
	return value.Object{}.With("zarr_format", value.Int(3)).With("node_type", value.Text(nodeType))
}

// named is an extension point with one setting.
func named(name, key string, setting value.Value) value.Object {
	return configured(name, value.Object{}.With(key, setting))
}

func configured(name string, settings value.Object) value.Object {
	return value.Object{}.With("name", value.Text(name)).With("configuration", settings)
}

// dimensionNames returns nil if no axis has a name.
func dimensionNames(axes []tiles.Axis) value.List {
	if !slices.ContainsFunc(axes, func(axis tiles.Axis) bool { return axis.Name != "" }) {
		return nil
	}
	names := make(value.List, len(axes))
	for i, axis := range axes {
		if axis.Name != "" {
			names[i] = value.Text(strings.ToValidUTF8(axis.Name, "\uFFFD"))
		}
	}
	return names
}

// describe returns a type and its zero, or nil. Types that Zarr's core lacks are named as zarr-python names them.
func describe(t dtype.Type) (dataType, zero value.Value) {
	bits, length := strconv.Itoa(8*t.Size), value.Int(t.Size)
	switch {
	case t.Size == 0:
		return nil, nil
	case t.Fields != nil:
		return describeFields(t)
	case t.Kind == dtype.Bool:
		return value.Text("bool"), value.Bool(false)
	case t.Kind == dtype.Int:
		return value.Text("int" + bits), value.Int(0)
	case t.Kind == dtype.Uint:
		return value.Text("uint" + bits), value.Int(0)
	case t.Kind == dtype.Float && t.Size <= 8:
		return value.Text("float" + bits), value.Float(0)
	case t.Kind == dtype.Complex && t.Size <= 16:
		return value.Text("complex" + bits), value.List{value.Float(0), value.Float(0)}
	case t.Kind == dtype.Bytes:
		return named("null_terminated_bytes", "length_bytes", length), value.Text("")
	case t.Kind == dtype.Unicode:
		return named("fixed_length_utf32", "length_bytes", length), value.Text("")
	case t.Kind == dtype.Void && t.Size <= maxZero:
		return named("raw_bytes", "length_bytes", length), zeroBytes(t.Size)
	case t.Kind == dtype.Datetime:
		return configured("numpy.datetime64", timeUnit(t.Unit)), value.Int(0)
	case t.Kind == dtype.Timedelta:
		return configured("numpy.timedelta64", timeUnit(t.Unit)), value.Int(0)
	}
	return nil, nil
}

// maxZero bounds an item whose zero must be spelled out.
const maxZero = 1 << 20

func zeroBytes(n int) value.Value {
	return value.Text(base64.StdEncoding.EncodeToString(make([]byte, n)))
}

// describeFields takes only fields that are single items, with no padding between them.
func describeFields(t dtype.Type) (dataType, zero value.Value) {
	fields, size := value.List{}, 0
	for _, f := range t.Fields {
		inner, _ := describe(f.Type)
		if inner == nil || len(f.Shape) > 0 {
			return nil, nil
		}
		fields, size = append(fields, value.List{value.Text(f.Name), inner}), size+f.Type.Size
	}
	if size != t.Size || size > maxZero {
		return nil, nil
	}
	return named("structured", "fields", fields), zeroBytes(size)
}

// timeUnit takes a unit such as "[10ms]" apart.
func timeUnit(text string) value.Object {
	text = strings.Trim(text, "[]")
	unit := strings.TrimLeft(text, "0123456789")
	factor, _ := strconv.ParseInt(strings.TrimSuffix(text, unit), 10, 64)
	if unit == "" {
		unit = "generic"
	}
	return value.Object{}.With("unit", value.Text(unit)).With("scale_factor", value.Int(max(factor, 1)))
}
