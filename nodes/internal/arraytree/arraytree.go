// Package arraytree lays out an Array: its data files, frames, tiles and views.
package arraytree

import (
	"context"
	"io/fs"
	"strconv"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/nodes/internal/encode"
	"github.com/arrayfs/arrayfs/tiles"
)

// An Array is an array in its place in the tree.
type Array struct {
	*formats.Array
	// Stored is the array before shaping flags, or nil if none applied.
	Stored *formats.Array
	Origin source.Origin
	// Show makes the directory of a view.
	Show func(Array) node.Dir
}

// Layout returns what the array's directory holds.
func (a Array) Layout() node.Layout {
	var children []node.Child
	for _, kind := range fileKinds {
		if encoder, ok := kind.whole(a); ok {
			children = append(children, node.Ready("data."+kind.extension, node.NewFile(encoder.Encode(kind.items(a).Bytes()), a.Origin)))
		}
	}
	children = append(children, node.Child{Name: "frames", Type: fs.ModeDir, Open: a.frames})
	if a.Data.Chunks() != nil {
		children = append(children, node.Ready("tiles", newTileDir(a)))
	}
	if a.Series != nil {
		children = append(children, node.Child{Name: "series", Type: fs.ModeDir, Open: a.series})
	}
	return node.Layout{Info: a.info(), Children: append(children, a.views()...)}
}

func (a Array) series(context.Context) (node.Node, error) {
	dir := &node.Fixed{Origin: a.Origin}
	for i, open := range a.Series {
		dir.Children = append(dir.Children, node.Child{Name: strconv.Itoa(i), Type: fs.ModeDir, Open: func(context.Context) (node.Node, error) {
			one, err := open()
			if err != nil {
				return nil, err
			}
			shown := *one
			shown.Format, shown.Origin = a.Format, one.Origin.With(a.Origin)
			return a.Show(Array{Array: &shown, Origin: shown.Origin}), nil
		}})
	}
	return dir, nil
}

// fileType is the type of the items in npy and raw files.
func (a Array) fileType() dtype.Type {
	if a.BigEndian {
		return a.Data.Type().WithOrder(true)
	}
	return a.Data.Type()
}

// inFileOrder returns an array whose bytes are the items of data as fileType has them.
func (a Array) inFileOrder(data *tiles.Array) *tiles.Array {
	if a.BigEndian {
		// Reading little-endian items as big-endian ones swaps their bytes.
		data, _ = data.View(a.fileType()) // a type of the same size always fits
	}
	return data
}

func (a Array) info() value.Object {
	data := a.inFileOrder(a.Data)
	var chunks value.Value
	if data.Chunks() != nil {
		chunks = value.Ints(data.Chunks())
	}
	info := value.Object{}.With("shape", value.Ints(data.Shape())).With("dtype", a.fileType().Descr())
	if !data.Stored().Equal(a.fileType()) {
		info = info.With("stored_dtype", data.Stored().Descr())
	}
	info = info.With("chunks", chunks).With("frames", value.Int(data.Frames())).With("frame_shape", value.Ints(data.FrameShape()))
	if why := source.TraitsOf(data.Bytes()).Decoded; why == "" {
		info = info.With("access", value.Text("mmap"))
	} else {
		info = info.With("access", value.Text("decode")).With("access_reason", value.Text(why))
	}
	axes := value.List{}
	for _, axis := range a.Data.Axes() {
		axes = append(axes, axis.Value())
	}
	return append(info.With("axes", axes), a.Info...).With("attrs", a.Data.Attrs())
}

// A fileKind is a way to save an array or a frame of it. Its encoder reports
// false for a shape or a type that the kind cannot hold.
type fileKind struct {
	extension string
	// ownOrder is set where the format, and not the array, decides the byte order.
	ownOrder bool
	encoder  func(a Array, shape []int64) (encode.Encoder, bool)
}

var fileKinds = []fileKind{
	{"npy", false, func(a Array, shape []int64) (encode.Encoder, bool) { return encode.NewNPY(a.fileType(), shape), true }},
	{"raw", false, func(Array, []int64) (encode.Encoder, bool) { return encode.Raw, true }},
	{"tif", true, func(a Array, shape []int64) (encode.Encoder, bool) {
		return encode.NewTIFF(a.Data.Type(), shape, 1, a.Data.PixelSize())
	}},
	{"png", true, func(a Array, shape []int64) (encode.Encoder, bool) { return encode.NewPNG(a.Data.Type(), shape) }},
}

// items returns what the kind's encoder is given.
func (k fileKind) items(a Array) *tiles.Array {
	if k.ownOrder {
		return a.Data
	}
	return a.inFileOrder(a.Data)
}

// whole encodes the array as one item, or as a TIFF with a page for each frame.
func (k fileKind) whole(a Array) (encode.Encoder, bool) {
	encoder, ok := k.encoder(a, a.Data.Shape())
	if !ok && k.extension == "tif" {
		return encode.NewTIFF(a.Data.Type(), a.Data.FrameShape(), a.Data.Frames(), a.Data.PixelSize())
	}
	return encoder, ok
}

func (a Array) frames(context.Context) (node.Node, error) {
	dir := &node.Fixed{Origin: a.Origin}
	for _, kind := range fileKinds {
		encoder, ok := kind.encoder(a, a.Data.FrameShape())
		if !ok {
			continue
		}
		set := &frameSet{kind.items(a), encoder, encoder.Size(a.Data.Bytes().Size() / max(a.Data.Frames(), 1)), a.Origin}
		dir.Children = append(dir.Children, node.Ready(kind.extension, &node.Numbered{
			Origin: a.Origin, Count: a.Data.Frames(), Suffix: "." + kind.extension,
			Open: func(i int64) (node.Node, error) { return frame{set, i}, nil },
		}))
	}
	return dir, nil
}

// A frameSet is what the frame files of one kind share.
type frameSet struct {
	data    *tiles.Array
	encoder encode.Encoder
	size    int64
	origin  source.Origin
}

type frame struct {
	*frameSet
	number int64
}

func (f frame) Attr(ctx context.Context) (node.Attr, error) {
	return node.FileAttr(ctx, f.size, f.origin)
}

func (f frame) Content(context.Context) (source.Source, error) {
	return f.encoder.Encode(f.data.Frame(f.number)), nil
}
