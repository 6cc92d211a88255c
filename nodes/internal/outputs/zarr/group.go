package zarr

import (
	"context"
	"io/fs"
	"slices"
	"strings"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/names/element"
	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/internal/resources/lazy"
	"github.com/arrayfs/arrayfs/nodes/internal/outputs"
	"github.com/arrayfs/arrayfs/nodes/internal/outputs/internal/chunkfiles"
)

// OfGroup is the data.zarr/ of a group. Its children open one by one, so it has no limit of size.
var OfGroup = &outputs.ForGroup{Extension: "zarr", Open: func(_ context.Context, g *outputs.Group) (node.Node, error) { return newGroupDir(g), nil }}

type groupDir struct {
	node.Fixed // zarr.json alone
	group      *outputs.Group
	inNetCDF   bool
	names      lazy.Value[[]string]
}

func newGroupDir(g *outputs.Group) *groupDir {
	d := &groupDir{group: g}
	for above := g; above != nil && !d.inNetCDF; above = above.Parent {
		d.inNetCDF = marksNetCDF(above.Data.Attrs)
	}
	document := head("group").With("attributes", attributes(g.Data.Attrs, d.inNetCDF))
	d.Fixed = node.Fixed{Origin: g.Origin, Children: []node.Child{chunkfiles.Metadata(metadataName, document, g.Origin)}}
	return d
}

func (d *groupDir) Lookup(ctx context.Context, name string) (node.Node, error) {
	own, ok := element.Unescape(name, metadataName)
	if !ok {
		return d.Fixed.Lookup(ctx, name)
	}
	if d.variable(own) != own {
		return nil, fs.ErrNotExist
	}
	m, err := d.group.Member(ctx, own)
	if d.inNetCDF && (node.Absent(err) || m.Array != nil && isBareDimension(m.Array.Data.Attrs())) {
		own = namesakePrefix + own
		m, err = d.group.Member(ctx, own)
	}
	if node.Absent(err) {
		if d.group.Data.Indexed {
			return nil, fs.ErrNotExist
		}
		if names, _ := d.names.Get(ctx, d.group.Data.Names); !slices.Contains(names, own) {
			return nil, fs.ErrNotExist
		}
	}
	return d.show(ctx, m, err)
}

// variable returns the name under which a child is shown.
func (d *groupDir) variable(child string) string {
	if d.inNetCDF {
		return strings.TrimPrefix(child, namesakePrefix)
	}
	return child
}

// show makes a child that fails a directory in which everything does, so that no reader takes the group for whole.
func (d *groupDir) show(ctx context.Context, m outputs.Member, err error) (node.Node, error) {
	var shape []int64
	var fill []byte
	if err == nil && m.Extent != nil {
		shape, fill, err = m.Extent(ctx)
	}
	var dir node.Dir
	switch {
	case fault.IsTransient(err):
		return nil, err
	case err != nil:
	case m.Group != nil:
		return newGroupDir(m.Group), nil
	case m.Strings != nil && (d.inNetCDF || m.Strings.Text.Axes != nil):
		dir = d.stringsDir(m, shape)
	case m.Array == nil || isBareDimension(m.Array.Data.Attrs()):
		return nil, fs.ErrNotExist
	default:
		a := *m.Array
		if fill != nil && !slices.Equal(shape, a.Data.Shape()) {
			a.Data, err = chunkfiles.Extend(a.Data, shape, fill)
		}
		if err == nil {
			dir, err = arrayDir(a, d.inNetCDF)
		}
	}
	if err != nil {
		return node.Lazy(d.Origin, func(context.Context) (node.Dir, error) { return nil, err }), nil
	}
	return dir, nil
}

// List opens each child, since only that shows whether it is left out.
func (d *groupDir) List(ctx context.Context, from int64, yield func(node.Entry) bool) error {
	names, err := d.names.Get(ctx, d.group.Data.Names)
	if err != nil || from == 0 && !yield(node.Entry{Name: metadataName, Next: 1}) {
		return err
	}
	for i := max(from-1, 0); i < int64(len(names)) && ctx.Err() == nil; i++ {
		m, err := d.group.Member(ctx, names[i])
		child, err := d.show(ctx, m, err)
		if node.Absent(err) {
			continue
		}
		if err != nil || !yield(node.Entry{Name: element.Escape(d.variable(names[i]), metadataName), Type: fs.ModeDir, Node: child, Next: i + 2}) {
			return err
		}
	}
	return ctx.Err()
}
