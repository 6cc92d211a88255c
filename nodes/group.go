package nodes

import (
	"context"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/names/element"
	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/nodes/internal/arraytree"
)

// A groupDir adds a group's children to its info.json.
type groupDir struct {
	node.Dir // info.json, the outputs, and any series/
	site
	tree  *Tree
	group *formats.Group
	depth int
	names atomic.Pointer[[]string]
	// deferred has the node.Dir of each child of a Deferred group.
	deferred sync.Map
}

func (t *Tree) newGroupDir(g *formats.Group, at site) *datasetDir {
	layout := node.Layout{Info: value.Object{}.With("attrs", g.Attrs), Children: t.groupFiles(g, at)}
	if g.Series != nil {
		show := func(a arraytree.Array) node.Dir { return t.newArrayDir(a) }
		layout.Children = append(layout.Children, arraytree.Numbered(arraytree.SeriesName, g.Series, g.Format, at.origin, show))
	}
	layout.Children = append(layout.Children, t.rowsChild(g, at))
	d := newDatasetDir(g, "group", layout, at.origin)
	children := &groupDir{Dir: d.Dir, site: at, tree: t, group: g}
	if at.parent != nil {
		children.depth = at.parent.depth + 1
	}
	d.Dir = children
	return d
}

func (d *groupDir) childNames(ctx context.Context) ([]string, error) {
	if names := d.names.Load(); names != nil {
		return *names, nil
	}
	names, err := d.group.Names(ctx)
	if err == nil {
		d.names.Store(&names)
	}
	return names, err
}

// Lookup asks for the child before the names, since a store may not be listable.
func (d *groupDir) Lookup(ctx context.Context, name string) (node.Node, error) {
	own, ok := element.Unescape(name, infoName)
	if !ok || name == arraytree.SeriesName && d.group.Series != nil {
		return d.Dir.Lookup(ctx, name)
	}
	if d.group.Deferred {
		if names, _ := d.childNames(ctx); slices.Contains(names, own) {
			return d.deferredChild(own), nil
		}
	}
	child, err := d.open(ctx, own)
	if err == nil {
		return child, nil
	}
	if node.Absent(err) { // Only then can it be an output's name.
		if d.group.Indexed {
			return d.Dir.Lookup(ctx, name)
		}
		if names, _ := d.childNames(ctx); !slices.Contains(names, own) {
			return d.Dir.Lookup(ctx, name)
		}
	}
	return d.lazy(own), nil
}

// open returns a child's directory, or a link if the child is an ancestor.
func (d *groupDir) open(ctx context.Context, name string) (node.Node, error) {
	child, err := d.child(ctx, name)
	if err != nil {
		return nil, err
	}
	if g, ok := child.(*formats.Group); ok && g.ID != "" {
		target := "."
		for above := d; above != nil; above = above.parent {
			if above.group.ID == g.ID {
				return node.NewLink(target, d.origin.ModTime), nil
			}
			target = strings.TrimPrefix(target+"/..", "./")
		}
	}
	return d.show(ctx, child)
}

func (d *groupDir) child(ctx context.Context, name string) (child formats.Dataset, err error) {
	if d.depth == formats.MaxGroupDepth {
		return nil, fault.Unsupportedf("the group above %q is nested %d deep, which is the limit", name, formats.MaxGroupDepth)
	}
	err = fault.Guard(func() (err error) {
		child, err = d.group.Child(ctx, name)
		return err
	})
	if err == nil && child.Describe().Format == "" {
		header := *child.Describe()
		header.Format = d.group.Format
		child = formats.WithHeader(child, header)
	}
	return child, err
}

func (d *groupDir) show(ctx context.Context, child formats.Dataset) (node.Dir, error) {
	return d.tree.show(ctx, child, site{origin: d.origin, parent: d})
}

func (d *groupDir) lazy(name string) node.Dir {
	return node.Lazy(d.origin, func(ctx context.Context) (node.Dir, error) {
		child, err := d.child(ctx, name)
		if err != nil {
			return nil, err
		}
		return d.show(ctx, child)
	})
}

// deferredChild is laid out once, however often the kernel forgets it.
func (d *groupDir) deferredChild(name string) node.Dir {
	dir, _ := d.deferred.LoadOrStore(name, node.Lazy(d.origin, func(ctx context.Context) (node.Dir, error) {
		child, err := d.child(ctx, name)
		if err == nil {
			err = d.tree.refuseDamage(child.Describe().Warnings)
		}
		if err != nil {
			return nil, err
		}
		return d.show(ctx, child)
	}))
	return dir.(node.Dir)
}

func (d *groupDir) List(ctx context.Context, from int64, yield func(node.Entry) bool) error {
	names, err := d.childNames(ctx)
	if err != nil {
		return err
	}
	if from == 0 && !yield(node.Entry{Name: infoName, Next: 1}) {
		return nil
	}
	for i := max(from-1, 0); i < int64(len(names)); i++ {
		// A child's mode and time are its own, so they are left to a lookup.
		entry := node.Entry{Name: element.Escape(names[i], infoName), Type: fs.ModeDir, Next: i + 2}
		if d.group.Deferred {
			entry.Node = d.deferredChild(names[i])
		} else if d.group.ID != "" { // only opening a child shows whether it is a link
			if opened, err := d.open(ctx, names[i]); err == nil {
				entry.Node, entry.Type = opened, node.TypeOf(opened)
			}
		}
		if !yield(entry) {
			return nil
		}
	}
	if end := int64(len(names)) + 2; len(d.group.Series) > 1 && from < end {
		yield(node.Entry{Name: arraytree.SeriesName, Type: fs.ModeDir, Next: end})
	}
	return nil
}
