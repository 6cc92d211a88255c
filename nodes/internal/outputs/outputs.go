// Package outputs says what an output is: a way to show an array or a group as
// the file that some program expects. Each lies in a folder below this one, and
// is a line in a table of package all.
//
// Start at ForArray and ForGroup. Everything here is safe for concurrent use.
package outputs

import (
	"context"

	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/internal/resources"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/nodes/internal/encode"
	"github.com/arrayfs/arrayfs/tiles"
)

// A ForArray is an output of an array. Its functions decode nothing. Where the
// format cannot hold the array they fail with an error from Refuse.
type ForArray struct {
	// Extension gives the names data.EXT and frames/EXT/.
	Extension string
	// Open returns data.EXT. It is a directory if IsDir is set, and else a file.
	Open  func(Array) (node.Node, error)
	IsDir bool
	// Frames, if set, returns the files of frames/EXT/.
	Frames func(Array) (Frames, error)
	// Listed says whether a listing shows a file that holds items of a shape: the
	// array's for data.EXT, and a frame's for frames/EXT/. If nil, both open by name only.
	Listed func(a Array, shape []int64) bool
}

// Always is the Listed of an output that is listed wherever it opens.
func Always(Array, []int64) bool { return true }

// Frames returns the file of frame i.
type Frames func(i int64) node.File

// An Array is what the outputs of an array are made from.
type Array struct {
	*resources.Runtime
	Data *tiles.Array
	// BigEndian is set where the formats that can be are to be big-endian. Data never is.
	BigEndian bool
	Origin    source.Origin
}

// FileType is the type of the items in npy and raw files.
func (a Array) FileType() dtype.Type {
	if a.BigEndian {
		return a.Data.Type().WithOrder(true)
	}
	return a.Data.Type()
}

// InFileOrder returns an array whose bytes are the items as FileType has them.
func (a Array) InFileOrder() *tiles.Array {
	if !a.BigEndian {
		return a.Data
	}
	// Reading little-endian items as big-endian ones swaps their bytes.
	swapped, _ := a.Data.View(a.FileType()) // a type of the same size always fits
	return swapped
}

// File returns the file that holds all of items, which is Data or a view of it.
func (a Array) File(items *tiles.Array, encoder encode.Encoder) node.File {
	return node.NewFile(encoder.Encode(items.Bytes()), a.Origin)
}

// Frames returns the files that each hold a frame of items, which is Data or a view of it.
func (a Array) Frames(items *tiles.Array, encoder encode.Encoder) Frames {
	set := &frameSet{items, encoder, encoder.Size(items.Bytes().Size() / max(items.Frames(), 1)), a.Origin}
	return func(i int64) node.File { return frame{set, i} }
}

// A frameSet is what the frame files of one output share.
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
