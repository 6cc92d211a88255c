package nodes

import (
	"cmp"
	"context"

	"github.com/arrayfs/arrayfs/internal/node"
)

// saveIndexes is node.Tree.SaveIndexes.
func (t *Tree) saveIndexes(ctx context.Context) (int, error) {
	if err := openSplitsOf(ctx, t.served.Root); err != nil {
		return 0, err
	}
	return t.datasets.SaveIndexes(ctx)
}

// openSplitsOf opens the children of a group, such as a TFDS folder, that wait to be entered.
func openSplitsOf(ctx context.Context, root node.Dir) (err error) {
	listErr := root.List(ctx, 0, func(entry node.Entry) bool {
		if dir, ok := entry.Node.(node.Dir); ok {
			_, err = node.Resolve(ctx, dir)
		}
		return err == nil
	})
	return cmp.Or(listErr, err)
}
