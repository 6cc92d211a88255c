package chunkfiles

import (
	"context"
	"io/fs"
	"strconv"
	"strings"

	"github.com/arrayfs/arrayfs/internal/data/shapes"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// Metadata is a store's file of JSON.
func Metadata(name string, document value.Object, origin source.Origin) node.Child {
	return node.Child{Name: name, Open: func(context.Context) (node.Node, error) {
		return node.NewFile(source.Bytes(name, value.Document(document)), origin), nil
	}}
}

// Flat returns a directory of metadata and of chunks named as c.0.2.1. A reader
// then waits for one lookup a chunk, and not for one an axis.
func (g *Grid) Flat(metadata ...node.Child) node.Dir {
	return &dir{Fixed: node.Fixed{Origin: g.array.Origin, Children: metadata}, grid: g, prefix: []string{"c"}, own: g.counts}
}

// Nested returns a directory of metadata and of chunks named as 0/2/1. The array has an axis at least.
func (g *Grid) Nested(metadata ...node.Child) node.Dir { return g.nested(0, g.counts, metadata) }

func (g *Grid) nested(number int64, counts []int64, metadata []node.Child) node.Dir {
	return &dir{Fixed: node.Fixed{Origin: g.array.Origin, Children: metadata}, grid: g, number: number, own: counts[:1], below: counts[1:]}
}

// A dir names its entries by their place along some axes of the grid.
type dir struct {
	node.Fixed
	grid   *Grid
	prefix []string
	// number is its own place, in C order, along the axes that the directories above it name.
	number int64
	// own and below count the chunks along the axes that it names, and that its directories do.
	own, below []int64
}

func (d *dir) name(i int64) string {
	parts := d.prefix[:len(d.prefix):len(d.prefix)]
	for _, at := range shapes.Position(i, d.own) {
		parts = append(parts, strconv.FormatInt(at, 10))
	}
	return strings.Join(parts, ".")
}

func (d *dir) entry(i int64) node.Node {
	number := d.number*shapes.Product(d.own) + i
	if len(d.below) > 0 {
		return d.grid.nested(number, d.below, nil)
	}
	return &chunk{grid: d.grid, number: number}
}

func (d *dir) Lookup(ctx context.Context, name string) (node.Node, error) {
	parts, i := strings.Split(name, "."), int64(0)
	if len(parts) != len(d.prefix)+len(d.own) {
		return d.Fixed.Lookup(ctx, name)
	}
	for axis, part := range parts[len(d.prefix):] {
		at, err := strconv.ParseInt(part, 10, 64)
		if err != nil || at < 0 || at >= d.own[axis] {
			return d.Fixed.Lookup(ctx, name)
		}
		i = i*d.own[axis] + at
	}
	if d.name(i) != name {
		return nil, fs.ErrNotExist
	}
	return d.entry(i), nil
}

func (d *dir) List(ctx context.Context, from int64, yield func(node.Entry) bool) error {
	first, more := int64(len(d.Children)), true
	err := d.Fixed.List(ctx, from, func(entry node.Entry) bool {
		more = yield(entry)
		return more
	})
	for i := max(from-first, 0); i < shapes.Product(d.own) && more && err == nil; i++ {
		n := d.entry(i)
		more = yield(node.Entry{Name: d.name(i), Type: node.TypeOf(n), Node: n, Next: first + i + 1})
	}
	return err
}
