package sampletree

import (
	"context"

	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/nodes/internal/samples"
)

func openEach(ctx context.Context, v *view, path, argument string) (node.Node, int64, error) {
	top, err := v.Into(ctx, v.opener, samples.Unescape(argument))
	return pathDir(v, path, top), 0, err
}

// pathDir is each/FIELD/ or a directory below it. Where its path reaches a file, the converted samples begin.
func pathDir(v *view, name string, inside samples.Path) node.Dir {
	return &argumentDir{v, name, func(ctx context.Context, v *view, path, step string) (node.Node, int64, error) {
		longer, isFile, err := inside.Then(ctx, step)
		if err != nil || !isFile {
			return pathDir(v, path, longer), 0, err
		}
		set, err := samples.Each(ctx, v.Set, longer)
		if err != nil {
			return nil, 0, err
		}
		return v.below(path, v.With(set), 0).dir(), 0, nil
	}}
}
