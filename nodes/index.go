package nodes

import (
	"cmp"
	"context"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/internal/storage/remote"
)

// Index saves the indexes of sources in options.IndexDir, in a form that is
// valid on any machine. It returns how many files they describe.
func Index(ctx context.Context, sources []string, options Options) (int, error) {
	if options.IndexDir == "" || remote.IsURL(options.IndexDir) {
		return 0, fault.Usagef("--index-dir must name a local directory; copy it to a URL afterwards")
	}
	t, err := open(ctx, sources, options, true)
	if err != nil {
		return 0, err
	}
	defer t.Close()
	if err := openSplitsOf(ctx, t.served.Root); err != nil {
		return 0, err
	}
	return t.env.Indexes.Commit(ctx)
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
