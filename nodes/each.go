package nodes

import (
	"context"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/nodes/internal/arraytree"
	"github.com/arrayfs/arrayfs/tiles"
)

// fieldOpener implements samples.Opener, so that each/ finds in a field all that NAME.d would.
type fieldOpener struct{ tree *Tree }

func (o fieldOpener) OpenFile(ctx context.Context, dir node.Dir, name string, content source.Source) (node.Dir, error) {
	return o.tree.inside(ctx, source.Place{File: content, Base: name, Dir: &treeDir{dir, "its sample"}})
}

func (o fieldOpener) OpenArray(data *tiles.Array, origin source.Origin) node.Dir {
	array := &formats.Array{Header: formats.Header{Format: "npy"}, Data: data}
	return o.tree.newArrayDir(arraytree.Array{Array: array, Origin: origin.With(formats.OriginOf(array))})
}

func (o fieldOpener) Lookup(ctx context.Context, dir node.Dir, name string) (node.Node, error) {
	return o.tree.served.Lookup(ctx, dir, name)
}
