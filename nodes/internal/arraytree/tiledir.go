package arraytree

import (
	"context"
	"io/fs"
	"strconv"
	"strings"

	"github.com/arrayfs/arrayfs/internal/data/shapes"
	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/nodes/internal/outputs/npy"
)

// A tileDir has a file for each chunk, named by its place in the grid.
type tileDir struct {
	array Array
	grid  []int64
	count int64
}

func newTileDir(a Array) *tileDir {
	grid := shapes.Grid(a.Data.Shape(), a.Data.Chunks())
	return &tileDir{array: a, grid: grid, count: shapes.Product(grid)}
}

func (d *tileDir) Attr(context.Context) (node.Attr, error) { return node.DirAttr(d.array.Origin), nil }

// tileName calls the only chunk of a 0-D array 0, as Zarr does.
func tileName(at []int64) string {
	name := []byte("0.")
	if len(at) > 0 {
		name = name[:0]
	}
	for _, i := range at {
		name = append(strconv.AppendInt(name, i, 10), '.')
	}
	return string(name) + "npy"
}

func (d *tileDir) Lookup(_ context.Context, name string) (node.Node, error) {
	parts := strings.Split(name, ".")
	at := make([]int64, len(d.grid))
	for axis := range min(len(at), len(parts)) {
		if at[axis], _ = strconv.ParseInt(parts[axis], 10, 64); at[axis] < 0 || at[axis] >= d.grid[axis] {
			return nil, fs.ErrNotExist
		}
	}
	if tileName(at) != name {
		return nil, fs.ErrNotExist
	}
	return d.open(at)
}

func (d *tileDir) open(at []int64) (node.Node, error) {
	tile, err := d.array.Data.TileAt(at)
	if err != nil {
		return nil, err
	}
	in := d.array.input()
	in.Data = tile
	return npy.Output.Open(in)
}

// List leaves the nodes to Lookup: each holds a view, and a grid may have millions.
func (d *tileDir) List(_ context.Context, from int64, yield func(node.Entry) bool) error {
	for i := from; i < d.count; i++ {
		if !yield(node.Entry{Name: tileName(shapes.Position(i, d.grid)), Next: i + 1}) {
			break
		}
	}
	return nil
}
