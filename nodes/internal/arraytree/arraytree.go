// Package arraytree lays out an Array: its data files, frames, tiles and views.
package arraytree

import (
	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/internal/resources"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/nodes/internal/outputs/items"
)

// An Array is an array in its place in the tree.
type Array struct {
	*formats.Array
	// Stored is the array before shaping flags, or nil if none applied.
	Stored  *formats.Array
	Origin  source.Origin
	Runtime *resources.Runtime
	// Show makes the directory of a view.
	Show func(Array) node.Dir
}

// Layout returns what the array's directory holds.
func (a Array) Layout() node.Layout {
	children := a.files()
	if a.Data.Chunks() != nil {
		children = append(children, node.Ready("tiles", newTileDir(a)))
	}
	children = append(children, a.relatives()...)
	children = append(children, a.ofVideo()...)
	children = append(children, items.Child(a.Runtime.Cache, a.Array, a.Data.Bytes().Name, a.Origin))
	return node.Layout{Info: a.info(), Children: append(children, a.views()...)}
}

func (a Array) info() value.Object {
	data, fileType := a.input().InFileOrder(), a.input().FileType()
	var chunks value.Value
	if data.Chunks() != nil {
		chunks = value.Ints(data.Chunks())
	}
	info := value.Object{}.With("shape", value.Ints(data.Shape())).With("dtype", fileType.Descr())
	if !data.Stored().Equal(fileType) {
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
