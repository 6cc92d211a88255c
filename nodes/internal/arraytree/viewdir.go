package arraytree

import (
	"context"
	"errors"
	"hash/maphash"
	"io/fs"
	"path"
	"strings"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/internal/resources/cache"
)

// viewCost is about the memory that the directory of a view holds.
const viewCost = 16 << 10

// argumentSeeds make a key of 128 bits from a view's path, which is too many for two to be alike.
var argumentSeeds = [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}

func (a Array) views() []node.Child {
	children, owner := make([]node.Child, 0, len(views)+1), cache.NewOwner()
	for i := range views {
		dir := viewDir{&a, &views[i], owner}
		children = append(children, node.Child{
			Name: dir.Name, Type: fs.ModeDir, Unlisted: dir.flags&listed == 0,
			Open: func(ctx context.Context) (node.Node, error) {
				if dir.Example == "" {
					return dir.Lookup(ctx, "")
				}
				return dir, nil
			},
		})
	}
	return append(children, node.Child{Name: "stored", Type: fs.ModeDir, Unlisted: true, Open: a.stored})
}

func (a Array) stored(context.Context) (node.Node, error) {
	if a.Stored != nil {
		a.Array, a.Stored = a.Stored, nil
	}
	return a.Show(a), nil
}

// A viewDir lists nothing, and opens any good argument by name.
type viewDir struct {
	array *Array
	*View
	owner cache.Owner
}

// AwaitsArgument says that the path so far is unfinished.
func (viewDir) AwaitsArgument() {}

func (d viewDir) Attr(context.Context) (node.Attr, error) { return node.DirAttr(d.array.Origin), nil }

func (d viewDir) List(context.Context, int64, func(node.Entry) bool) error { return nil }

// Lookup keeps the view in the cache, so that the same path finds the same computed tiles.
func (d viewDir) Lookup(ctx context.Context, argument string) (node.Node, error) {
	name := d.Name + "/" + argument
	key := cache.Key{Owner: d.owner, Index: int64(maphash.String(argumentSeeds[0], name)), Part: int64(maphash.String(argumentSeeds[1], name))}
	return cache.Value(ctx, d.array.Runtime.Cache, key, func(context.Context) (node.Node, int64, error) {
		dir, err := d.open(argument)
		return dir, viewCost, err
	})
}

func (d viewDir) open(argument string) (node.Dir, error) {
	a := *d.array
	from := a.Data
	if d.flags&readsFileOrder != 0 {
		from = a.input().InFileOrder()
	}
	data, err := d.apply(a.Runtime, from, argument)
	switch {
	case errors.Is(err, fault.ErrDamaged):
		return nil, err
	case err != nil && d.Example == "":
		return nil, fault.Missingf("%s: %s/: %w", a.Data.Bytes().Name(), d.Name, err)
	case err != nil:
		return nil, fault.Missingf("%s: %s/%s: %w; an example is %s/", a.Data.Bytes().Name(), d.Name, argument, err, path.Join(d.Name, d.Example))
	}
	bigEndian := a.BigEndian
	if d.flags&keepsType == 0 {
		bigEndian = d.flags&takesType != 0 && strings.HasPrefix(argument, ">")
	}
	a.Array = &formats.Array{Header: a.Header, Data: data, BigEndian: bigEndian}
	return a.Show(a), nil
}
