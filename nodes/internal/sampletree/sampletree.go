// Package sampletree lays out a dataset of samples, and every view of one, as
// files: samples/, columns/ and what opens by name. Start at New. It knows no
// format, and its nodes are safe for concurrent use.
package sampletree

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"io/fs"
	"maps"
	"slices"

	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/internal/resources/cache"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/nodes/internal/samples"
	"github.com/arrayfs/arrayfs/nodes/internal/sampletar"
)

// An output is an entry of every dataset of samples.
type output struct {
	name string
	kind fs.FileMode
	open func(context.Context, *view) (node.Node, error)
	// listed outputs are few, so that a listing is short and a copy small.
	listed bool
}

// outputs is a function because the views among them lead back to it.
func outputs() []output {
	return []output{
		{name: "samples", kind: fs.ModeDir, open: openSamples, listed: true},
		{name: "columns", kind: fs.ModeDir, open: openColumns, listed: true},
		{name: "flat", kind: fs.ModeDir, open: openFlat},
		{name: "tar", kind: fs.ModeDir, open: openShards},
		{name: "data.tar", open: openTar},
		{name: "table.jsonl", open: openTable},
		withArgument("by", openGroups),
		withArgument("where", openWhere),
		withArgument("slice", reordering((*samples.View).Slice)),
		withArgument("shuffle", reordering((*samples.View).Shuffle)),
		withArgument("select", openSelection),
		withArgument("each", openEach),
	}
}

// A Show makes the directory of a view from its layout, by adding info.json.
type Show func(layout node.Layout, origin source.Origin) node.Dir

// New lays out a set.
func New(set samples.Set, show Show, opener samples.Opener) node.Layout {
	v := &view{View: samples.All(set), origin: set.Describe().Origin, show: show, opener: opener, owner: cache.NewOwner()}
	return v.layout()
}

// A view is some samples, at a place in the tree.
type view struct {
	*samples.View
	// origin also withholds what the fields do that chose the samples.
	origin source.Origin
	// path leads here from the mounted dataset. It is empty, or ends in a slash.
	path   string
	show   Show
	opener samples.Opener
	owner  cache.Owner // of the nodes below the mounted dataset, by path
}

func (v *view) layout() node.Layout {
	layout := node.Layout{Info: value.Object{}.With("samples", value.Int(v.Count()))}
	if classes := v.Describe().Classes; len(classes) > 0 {
		var fields value.Object
		for _, field := range slices.Sorted(maps.Keys(classes)) {
			names := make(value.List, len(classes[field]))
			for i, name := range classes[field] {
				names[i] = value.Text(name)
			}
			fields = fields.With(field, names)
		}
		layout.Info = layout.Info.With("classes", fields)
	}
	for _, o := range outputs() {
		open := func(ctx context.Context) (node.Node, error) { return o.open(ctx, v) }
		layout.Children = append(layout.Children, node.Child{Name: o.name, Type: o.kind, Open: open, Unlisted: !o.listed})
	}
	return layout
}

// below returns other samples at a path below v, which withhold more.
func (v *view) below(path string, other *samples.View, denied fs.FileMode) *view {
	return &view{View: other, origin: v.origin.With(source.Origin{Denied: denied}), path: v.path + path + "/", show: v.show, opener: v.opener, owner: v.owner}
}

// dir returns the view as a dataset of its own.
func (v *view) dir() node.Dir { return v.show(v.layout(), v.origin) }

// nodeCost is about what a node holds besides what it has for each sample.
const nodeCost = 4 << 10

// shared returns the node at a path below v, which open makes and says the size of. The
// cache keeps it, so that readers share a pass, and one that the kernel forgot need not be made again.
func (v *view) shared(ctx context.Context, path string, open func(context.Context) (node.Node, int64, error)) (node.Node, error) {
	hash := sha256.Sum256([]byte(v.path + path))
	key := cache.Key{Owner: v.owner, Index: int64(binary.LittleEndian.Uint64(hash[:])), Part: int64(binary.LittleEndian.Uint64(hash[8:]))}
	n, err := cache.Value(ctx, v.Describe().Env.Cache, key, func(ctx context.Context) (node.Node, int64, error) {
		n, size, err := open(ctx)
		return n, size + nodeCost, err
	})
	if errors.Is(err, fault.ErrUsage) && !fault.IsTransient(err) {
		return nil, fault.Missingf("%s: %s: %s", v.Describe().Name, v.path+path, err.Error())
	}
	return n, node.Unreadable(err)
}

func openSamples(_ context.Context, v *view) (node.Node, error) {
	open := func(position int64) (node.Node, error) { return &sampleDir{v, position}, nil }
	return &node.Numbered{Origin: v.origin, Count: v.Count(), Type: fs.ModeDir, Open: open}, nil
}

func openShards(_ context.Context, v *view) (node.Node, error) {
	return sampletar.Dir(v.View, v.origin), nil
}

func openTar(_ context.Context, v *view) (node.Node, error) {
	return sampletar.File(v.View, v.origin), nil
}

// A sampleDir is a sample's own directory, which tells the view where its reader is.
type sampleDir struct {
	view     *view
	position int64
}

func (d *sampleDir) own() node.Dir { return d.view.Dir(d.view.Index(d.position)) }

func (d *sampleDir) Attr(ctx context.Context) (node.Attr, error) { return d.own().Attr(ctx) }

func (d *sampleDir) Lookup(ctx context.Context, name string) (node.Node, error) {
	d.view.Hint(ctx, d.position)
	n, err := d.own().Lookup(ctx, name)
	return d.view.Follow(d.position, n), err
}

func (d *sampleDir) List(ctx context.Context, from int64, yield func(node.Entry) bool) error {
	d.view.Hint(ctx, d.position)
	return d.own().List(ctx, from, yield)
}
