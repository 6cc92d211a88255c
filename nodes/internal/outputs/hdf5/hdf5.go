// Package hdf5 writes HDF5 files that libhdf5 reads from version 1.8 on. Its Go
// bindings need cgo, and write only to a disk.
//
// Start at OfArray and OfGroup. The structures are those of the HDF5 File Format
// Specification, version 3.0.
package hdf5

import (
	"context"
	"fmt"
	"slices"

	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/nodes/internal/encode"
	"github.com/arrayfs/arrayfs/nodes/internal/outputs"
	"github.com/arrayfs/arrayfs/tiles"
)

// OfArray is the data.h5 of an array, which it holds as /data.
var OfArray = &outputs.ForArray{Extension: "h5", Open: func(a outputs.Array) (node.Node, error) {
	return newFile(a.Data.Bytes().Name(), nil, []outputs.Member{{Name: "data", Array: &a}}, a.Origin)
}}

// OfGroup is the data.h5 of a group.
var OfGroup = &outputs.ForGroup{Extension: "h5", Open: func(ctx context.Context, g *outputs.Group) (node.Node, error) {
	members, origin, err := g.Walk(ctx)
	if err != nil {
		return nil, err
	}
	return newFile("data.h5", g.Data.Attrs, members, origin)
}}

// A writer lays out a file. Every dataset is contiguous, and nothing follows the last:
//
//	superblock | object headers, children first, and heaps of strings | the items of each array
type writer struct {
	head []byte
	heap heap
	// arrays are what follows head, and end is the address after them.
	arrays []source.Source
	end    int64
	// err is the first refusal. Writing goes on, to no effect.
	err error
}

const (
	// alignment lets a reader map the items as an array of any type.
	alignment = 64
	// maxHead bounds the memory of names and attributes.
	maxHead = 256 << 20
	maxRank = 32
)

func newFile(name string, attrs value.Object, members []outputs.Member, origin source.Origin) (node.Node, error) {
	// The head holds the arrays' addresses, which depend on its length, so it is written twice.
	w := new(writer)
	if w.file(attrs, members); w.err != nil {
		return nil, w.err
	}
	w = &writer{end: int64(len(w.head))}
	w.file(attrs, members)
	return node.NewFile(encode.Join(name, slices.Insert(w.arrays, 0, source.Bytes("HDF5 header", w.head))...), origin), w.err
}

func (w *writer) fail(err error) {
	if w.err == nil {
		w.err = err
	}
}

func (w *writer) file(attrs value.Object, members []outputs.Member) {
	w.head = make([]byte, superblockSize)
	root := w.group(attrs, members)
	w.head = append(w.head, make([]byte, -len(w.head)&(alignment-1))...)
	copy(w.head, superblock(w.end, root))
}

// group returns the address of the object header that it writes, as dataset does.
func (w *writer) group(attrs value.Object, members []outputs.Member) int64 {
	messages := w.message(w.message(nil, linkInfoMessage, noDenseStorage), groupInfoMessage, []byte{0, 0})
	taken := map[string]bool{}
	for _, m := range members {
		var address int64
		if m.Group != nil {
			address = w.group(m.Group.Data.Attrs, m.Members)
		} else {
			address = w.dataset(m.Array.Data)
		}
		if w.err != nil {
			w.err = fmt.Errorf("%.80q: %w", m.Name, w.err)
			return undefined
		}
		messages = w.message(messages, linkMessage, link(w.name(m.Name, "/\x00", taken), address))
	}
	return w.object(w.attributes(messages, outputs.OwnAttrs(attrs)))
}

func (w *writer) dataset(a *tiles.Array) int64 {
	if len(a.Shape()) > maxRank {
		w.fail(outputs.Refuse("HDF5 holds at most %d axes; put reshape/ before the name", maxRank))
	}
	items, address := a.Bytes(), int64(undefined)
	if items.Size() > 0 {
		gap := -w.end & (alignment - 1)
		if address = w.end + gap; items.Size() > outputs.MaxFileSize-address {
			w.fail(outputs.TooLarge())
		}
		w.arrays, w.end = append(w.arrays, source.Zeros(gap), items), address+items.Size()
	}
	messages := w.message(nil, dataspaceMessage, dataspace(a.Shape()))
	messages = w.message(messages, datatypeMessage, w.datatype(a.Type()))
	messages = w.message(messages, fillValueMessage, noFillValue)
	messages = w.message(messages, layoutMessage, contiguous(address, items.Size()))
	return w.object(w.attributes(messages, outputs.OwnAttrs(outputs.AttrsOf(a)), axisAttrs(a.Axes())...))
}

// axisAttrs gives names as HDF5 itself does, and a voxel's size as Fiji and ilastik do.
func axisAttrs(axes []tiles.Axis) (attrs value.Object) {
	var labels, sizes value.List
	for _, axis := range axes {
		labels = append(labels, value.Text(axis.Name))
	}
	space := slices.DeleteFunc(slices.Clone(axes), func(axis tiles.Axis) bool { return axis.Name != "z" && axis.Name != "y" && axis.Name != "x" })
	if len(space) != 3 {
		space = axes[max(len(axes)-3, 0):]
	}
	for _, axis := range space {
		if size := axis.Size("m"); size > 0 {
			sizes = append(sizes, value.Float(size*1e6))
		}
	}
	if slices.ContainsFunc(axes, func(axis tiles.Axis) bool { return axis.Name != "" }) {
		attrs = attrs.With("DIMENSION_LABELS", labels)
	}
	if len(sizes) == 3 {
		attrs = attrs.With("element_size_um", sizes)
	}
	return attrs
}
