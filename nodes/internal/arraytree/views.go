package arraytree

import (
	"context"
	"errors"
	"io/fs"
	"strconv"
	"strings"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/tiles"
)

// A view makes another array from an argument in a path.
type view struct {
	name  string
	apply func(a *tiles.Array, argument string) (*tiles.Array, error)
	// keepsType is set where the items are what they were, in the same byte order.
	keepsType bool
}

var views = []view{
	{name: "slice", apply: (*tiles.Array).Slice, keepsType: true},
	{name: "as", apply: parsing(dtype.Parse, (*tiles.Array).Cast)},
	{name: "clip", apply: parsing(dtype.Parse, (*tiles.Array).Clip)},
	{name: "div", apply: (*tiles.Array).Div},
	{name: "reshape", apply: parsing(tiles.ParseShape, (*tiles.Array).Reshape), keepsType: true},
	{name: "sig", apply: parsing(strconv.Atoi, (*tiles.Array).WithSig), keepsType: true},
}

func parsing[T any](parse func(string) (T, error), apply func(*tiles.Array, T) (*tiles.Array, error)) func(*tiles.Array, string) (*tiles.Array, error) {
	return func(a *tiles.Array, text string) (*tiles.Array, error) {
		argument, err := parse(text)
		if err != nil {
			return nil, fault.Usagef("%w", err)
		}
		return apply(a, argument)
	}
}

func (a Array) views() []node.Child {
	var children []node.Child
	for i := range views {
		children = append(children, node.Ready(views[i].name, viewDir{&a, &views[i]}))
	}
	return append(children,
		node.Child{Name: "stored", Type: fs.ModeDir, Unlisted: true, Open: a.stored},
		node.Child{Name: "bgra32", Type: fs.ModeDir, Unlisted: true, Open: a.bgra32})
}

// derive returns the directory of a view of a.
func (a Array) derive(data *tiles.Array, bigEndian bool) node.Dir {
	a.Array = &formats.Array{Header: a.Header, Data: data, BigEndian: bigEndian}
	return a.Show(a)
}

func (a Array) stored(context.Context) (node.Node, error) {
	if a.Stored != nil {
		a.Array, a.Stored = a.Stored, nil
	}
	return a.Show(a), nil
}

// bgra32 reads each pixel's bytes B, G, R, A as one float32.
func (a Array) bgra32(context.Context) (node.Node, error) {
	shape := a.Data.Shape()
	if !a.Data.Type().Equal(dtype.Uint8) || len(shape) < 3 || shape[len(shape)-1] != 4 {
		return nil, fault.Missingf("%s: bgra32/ needs 8-bit RGBA pixels, and this is %s of shape %v", a.Data.Bytes().Name(), a.Data.Type(), shape)
	}
	reordered, err := a.Data.Slice("...,2+1+0+3")
	if err != nil {
		return nil, err
	}
	floats, err := tiles.Plain(reordered.Bytes(), dtype.Float32, shape[:len(shape)-1])
	if err == nil {
		floats, err = floats.WithSig(max(a.Data.Sig()-1, 0))
	}
	if err != nil {
		return nil, err
	}
	return a.derive(floats.Like(a.Data, a.Data.Axes()[:len(shape)-1]), false), nil
}

// A viewDir lists nothing, and opens any good argument by name.
type viewDir struct {
	array *Array
	*view
}

func (d viewDir) Attr(context.Context) (node.Attr, error) { return node.DirAttr(d.array.Origin), nil }

func (d viewDir) List(context.Context, int64, func(node.Entry) bool) error { return nil }

func (d viewDir) Lookup(_ context.Context, argument string) (node.Node, error) {
	data, err := d.apply(d.array.Data, argument)
	if errors.Is(err, fault.ErrDamaged) {
		return nil, err
	} else if err != nil {
		return nil, fault.Missingf("%s: %s/%s: %w", d.array.Data.Bytes().Name(), d.name, argument, err)
	}
	// Only a type, as in as/>f4/, can begin with that mark.
	bigEndian := d.keepsType && d.array.BigEndian || strings.HasPrefix(argument, ">")
	return d.array.derive(data, bigEndian), nil
}
