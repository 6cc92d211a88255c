package outputs

import (
	"cmp"
	"context"
	"fmt"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/internal/resources"
	"github.com/arrayfs/arrayfs/internal/resources/workers"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// A ForGroup is an output of a group. It opens by name only.
type ForGroup struct {
	// Extension gives the name data.EXT.
	Extension string
	// Open may open every child, but decodes none. Where the format cannot hold
	// the group it fails with an error from Refuse.
	Open func(context.Context, *Group) (node.Node, error)
}

// A Group is what the outputs of a group are made from.
type Group struct {
	*resources.Runtime
	Data   *formats.Group
	Origin source.Origin
	// Parent is the group that this is a child of, or nil.
	Parent *Group
	// Report logs the warnings of a child.
	Report func([]error)
}

// A Member is a child of a group. Array and Group are both nil for one that
// outputs leave out: a Value, a dataset of samples, or a link back to an ancestor.
type Member struct {
	Name  string
	Array *Array
	Group *Group
	// Strings is set for a Value that is an array of text, which only some outputs hold, and Origin is that Value's.
	Strings *formats.Value
	Origin  source.Origin
	// Extent is that of the array or the strings, or nil.
	Extent formats.Extent
	// Members is what Walk found in Group.
	Members []Member
}

// Member opens a child.
func (g *Group) Member(ctx context.Context, name string) (Member, error) {
	m := Member{Name: name}
	var child formats.Dataset
	err := fault.Guard(func() (err error) {
		child, err = g.Data.Child(ctx, name)
		return err
	})
	if err != nil {
		return m, err
	}
	g.Report(child.Describe().Warnings)
	origin := g.Origin.With(formats.OriginOf(child))
	switch child := child.(type) {
	case *formats.Array:
		m.Array, m.Extent = &Array{Runtime: g.Runtime, Data: child.Data, Origin: origin}, child.Extent
	case *formats.Value:
		if child.Text != nil {
			m.Strings, m.Origin, m.Extent = child, origin, child.Text.Extent
		}
	case *formats.Group:
		for above, depth := g, 1; above != nil; above, depth = above.Parent, depth+1 {
			if child.ID != "" && child.ID == above.Data.ID {
				return m, nil
			} else if depth > formats.MaxGroupDepth {
				return m, fault.Unsupportedf("the group above %q is nested %d deep, which is the limit", name, formats.MaxGroupDepth)
			}
		}
		m.Group = &Group{Runtime: g.Runtime, Data: child, Origin: origin, Parent: g, Report: g.Report}
	}
	return m, nil
}

// maxMembers bounds a walk. A few links can lead to one group by countless paths.
const maxMembers = 100_000

// Walk opens everything below g, for a file that holds it all, and returns that
// file's origin too. A child that cannot be opened fails it.
func (g *Group) Walk(ctx context.Context) ([]Member, source.Origin, error) {
	var w walk
	members, err := w.below(ctx, g)
	origins := w.origins
	return members, g.Origin.With(source.DeferredOrigin(func(ctx context.Context) (all source.Origin, _ error) {
		resolved := make([]source.Origin, len(origins))
		err := workers.UntilError(ctx, len(origins), workers.Disk, func(i int) (err error) {
			resolved[i], err = origins[i].Resolve(ctx)
			return err
		})
		for _, origin := range resolved {
			all = all.With(origin)
		}
		return all, err
	})), err
}

type walk struct {
	seen    int
	origins []source.Origin
}

func (w *walk) below(ctx context.Context, g *Group) (kept []Member, _ error) {
	names, err := g.Data.Names(ctx)
	if err != nil {
		return nil, node.Unreadable(err)
	}
	if w.seen += len(names); w.seen > maxMembers {
		return nil, Refuse("one file holds at most %d arrays and groups; use data.zarr/, or the file of a group further down", maxMembers)
	}
	members := make([]Member, len(names))
	err = workers.UntilError(ctx, len(names), workers.Disk, func(i int) (err error) {
		if members[i], err = g.Member(ctx, names[i]); err != nil {
			return fmt.Errorf("the child %.80q cannot be opened: %w", names[i], node.Unreadable(err))
		}
		return nil
	})
	for i := 0; i < len(members) && err == nil; i++ {
		switch m := members[i]; {
		case m.Array != nil:
			w.origins, kept = append(w.origins, m.Array.Origin), append(kept, m)
		case m.Group != nil:
			m.Members, err = w.below(ctx, m.Group)
			w.origins, kept = append(w.origins, m.Group.Origin), append(kept, m)
		}
	}
	return kept, cmp.Or(err, ctx.Err())
}
