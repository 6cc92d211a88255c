package nodes

import (
	"context"
	"fmt"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/internal/resources/lazy"
	"github.com/arrayfs/arrayfs/nodes/internal/outputs"
	"github.com/arrayfs/arrayfs/nodes/internal/outputs/all"
)

// groupFiles returns data.EXT for every output of a group. Each is made once, since that may open every child.
func (t *Tree) groupFiles(g *formats.Group, at site) []node.Child {
	children := make([]node.Child, len(all.ForGroups))
	for i, output := range all.ForGroups {
		name, made := "data."+output.Extension, new(lazy.Value[node.Node])
		open := func(ctx context.Context) (node.Node, error) {
			n, err := output.Open(ctx, t.groupInput(g, at))
			if err != nil {
				return nil, fmt.Errorf("%s: %w", name, err)
			}
			return n, nil
		}
		children[i] = node.Child{Name: name, Unlisted: true, Costly: true, Open: func(ctx context.Context) (node.Node, error) { return made.Get(ctx, open) }}
	}
	return children
}

// groupInput returns what a group's outputs are made from.
func (t *Tree) groupInput(g *formats.Group, at site) *outputs.Group {
	in := &outputs.Group{Runtime: t.env.Runtime, Data: g, Origin: at.origin, Report: t.report}
	if at.parent != nil {
		in.Parent = t.groupInput(at.parent.group, at.parent.site)
	}
	return in
}
