package sampletree

import (
	"context"
	"io/fs"

	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/nodes/internal/samples"
)

// An opener makes what an argument stands for, at path below v, and says how much
// memory that holds. A bad argument is fault.ErrUsage.
type opener func(ctx context.Context, v *view, path, argument string) (node.Node, int64, error)

func withArgument(name string, open opener) output {
	return output{name: name, kind: fs.ModeDir, open: func(_ context.Context, v *view) (node.Node, error) {
		return &argumentDir{v, name, open}, nil
	}}
}

// An argumentDir lists nothing, and opens any good argument by name.
type argumentDir struct {
	view *view
	name string
	open opener
}

// AwaitsArgument says that the path so far is unfinished.
func (*argumentDir) AwaitsArgument() {}

func (d *argumentDir) Attr(context.Context) (node.Attr, error) {
	return node.DirAttr(d.view.origin), nil
}

func (d *argumentDir) List(context.Context, int64, func(node.Entry) bool) error { return nil }

func (d *argumentDir) Lookup(ctx context.Context, argument string) (node.Node, error) {
	path := d.name + "/" + argument
	return d.view.shared(ctx, path, func(ctx context.Context) (node.Node, int64, error) { return d.open(ctx, d.view, path, argument) })
}

// indexSize is what a filter keeps for each sample.
const indexSize = 8

func openWhere(ctx context.Context, v *view, path, argument string) (node.Node, int64, error) {
	kept, denied, err := v.Where(ctx, argument)
	if err != nil {
		return nil, 0, err
	}
	return v.below(path, kept, denied).dir(), indexSize * kept.Count(), nil
}

func reordering(apply func(*samples.View, string) (*samples.View, error)) opener {
	return func(_ context.Context, v *view, path, argument string) (node.Node, int64, error) {
		reordered, err := apply(v.View, argument)
		if err != nil {
			return nil, 0, err
		}
		return v.below(path, reordered, 0).dir(), 0, nil
	}
}

func openSelection(ctx context.Context, v *view, path, argument string) (node.Node, int64, error) {
	set, err := samples.Select(ctx, v.Set, argument)
	if err != nil {
		return nil, 0, err
	}
	return v.below(path, v.With(set), 0).dir(), 0, nil
}
