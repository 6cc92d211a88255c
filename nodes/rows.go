package nodes

import (
	"context"
	"io/fs"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/internal/resources/lazy"
	"github.com/arrayfs/arrayfs/nodes/internal/samples/rows"
)

// rowsChild returns a group's rows/. It is made once, since that opens every child.
func (t *Tree) rowsChild(g *formats.Group, at site) node.Child {
	open := func(ctx context.Context) (node.Node, error) {
		var above []string
		for parent := at.parent; parent != nil; parent = parent.parent {
			above = append(above, parent.group.ID)
		}
		records, err := rows.Of(ctx, t.env.Cache, g, above)
		if err != nil {
			return nil, err
		}
		return t.show(ctx, records, site{origin: at.origin})
	}
	made := new(lazy.Value[node.Node])
	return node.Child{Name: "rows", Type: fs.ModeDir, Unlisted: true, Open: func(ctx context.Context) (node.Node, error) { return made.Get(ctx, open) }}
}
