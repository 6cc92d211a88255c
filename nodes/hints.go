package nodes

import (
	"context"
	"path"
	"slices"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/nodes/internal/arraytree"
	"github.com/arrayfs/arrayfs/nodes/internal/outputs/all"
)

// hints implements node.Tree.Hints. It asks for no file's size, which may take decoding.
func (t *Tree) hints(name string) (node.Hints, error) {
	return at(t, "open", name, true, func(ctx context.Context, n node.Node) (hints node.Hints, err error) {
		if dir, isDir := n.(node.Dir); isDir {
			n, err = node.Resolve(ctx, dir)
		}
		d, isDataset := n.(*datasetDir)
		if err != nil || !isDataset {
			return hints, err
		}
		switch ds := d.dataset.(type) {
		case *formats.Archive:
			hints.Excerpt = ds.Excerpt
		case *formats.Shards:
			read := append(only[*formats.Archive]([]formats.Dataset{ds.First}), d.archives...)
			if hints.Excerpt = slices.ContainsFunc(read, func(a *formats.Archive) bool { return a.Excerpt }); ds.IsLazy() {
				hints.Shards, hints.FirstShard = len(ds.Names), path.Join(shardsName, ds.Names[0])
			}
		case *formats.Array:
			for _, output := range all.ForArrays {
				if _, err := d.Lookup(ctx, "data."+output.Extension); err == nil {
					hints.Outputs = append(hints.Outputs, "data."+output.Extension)
				}
			}
			for _, view := range arraytree.Views() {
				hints.Views = append(hints.Views, node.ViewHint{Example: path.Join(view.Name, view.Example) + "/", Help: view.Help})
			}
		case *formats.Group: // Only opening all its children would show which can hold it.
			for _, output := range all.ForGroups {
				hints.Outputs = append(hints.Outputs, "data."+output.Extension)
			}
		}
		return hints, nil
	})
}
