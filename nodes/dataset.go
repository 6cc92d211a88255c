package nodes

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/nodes/internal/arraytree"
	"github.com/arrayfs/arrayfs/nodes/internal/outputs/items"
)

const (
	infoName = "info.json"
	// loggedWarnings bounds what one dataset adds to the log. info.json has all.
	loggedWarnings = 20
)

// A datasetDir is the directory of one dataset: info.json, and what its kind adds.
type datasetDir struct {
	node.Dir
	dataset  formats.Dataset
	warnings []error
	// archives are the dataset, or its shards, if that is what they are.
	archives []*formats.Archive
	// fields says what --key and --join did. It is nil unless the dataset has samples.
	fields *fieldUse
	// reported is set where the warnings have been logged.
	reported bool
}

func newDatasetDir(ds formats.Dataset, kind string, layout node.Layout, origin source.Origin) *datasetDir {
	d := &datasetDir{dataset: ds, warnings: slices.Concat(ds.Describe().Warnings, layout.Warnings)}
	info := node.Child{Name: infoName, Open: func(context.Context) (node.Node, error) {
		messages := value.List{}
		for _, warning := range d.warnings {
			messages = append(messages, value.Text(warning.Error()))
		}
		head := value.Object{}.With("kind", value.Text(kind)).With("format", value.Text(ds.Describe().Format))
		text := value.Document(append(head, layout.Info...).With("warnings", messages))
		return node.NewFile(source.Bytes(infoName, text), origin), nil
	}}
	d.Dir = &node.Fixed{Origin: origin, Children: append([]node.Child{info}, layout.Children...)}
	return d
}

// Dataset returns what the directory shows, for package verify.
func (d *datasetDir) Dataset() (formats.Dataset, []error) { return d.dataset, d.warnings }

// show returns the directory of a dataset that was just opened, and reports its warnings.
func (t *Tree) show(ctx context.Context, ds formats.Dataset, at site) (node.Dir, error) {
	d, err := t.layOut(ctx, ds, at)
	if err != nil {
		return nil, err
	}
	t.report(d.warnings)
	d.reported = true
	return d, nil
}

// A site is what a dataset's directory takes from its surroundings.
type site struct {
	origin source.Origin
	// parent is the group that the dataset is a child of, or nil.
	parent *groupDir
}

func (t *Tree) report(warnings []error) {
	for _, warning := range warnings[:min(len(warnings), loggedWarnings)] {
		if logged, _ := t.logged.ContainsOrAdd(warning.Error(), struct{}{}); !logged {
			t.env.Log.Warn(warning.Error())
		}
	}
	if more := len(warnings) - loggedWarnings; more > 0 {
		t.env.Log.Warnf("%d more warnings are in %s", more, infoName)
	}
	if i := slices.IndexFunc(warnings, func(w error) bool { return errors.Is(w, fault.ErrDamaged) }); i >= 0 {
		t.damage.CompareAndSwap(nil, &warnings[i])
	}
}

func (t *Tree) layOut(ctx context.Context, ds formats.Dataset, at site) (*datasetDir, error) {
	at.origin = at.origin.With(formats.OriginOf(ds))
	switch ds := ds.(type) {
	case *formats.Archive, *formats.Records:
		return t.layOutSamples(ctx, ds, []formats.Dataset{ds}, at.origin)
	case *formats.Shards:
		return t.layOutShards(ctx, ds, at.origin)
	case *formats.Array:
		return t.newArrayDir(arraytree.Array{Array: ds, Stored: ds.Unshaped, Origin: at.origin}), nil
	case *formats.Group:
		return t.newGroupDir(ds, at), nil
	case *formats.Value:
		layout := node.Layout{Children: []node.Child{{Name: "data.json", Costly: true, Open: t.valueFile(ds, at.origin)}}}
		if ds.ByteRows != nil {
			layout.Children = append(layout.Children, items.Child(t.env.Cache, ds, func() string { return ds.Format }, at.origin))
		}
		if ds.Attrs != nil {
			layout.Info = value.Object{}.With("attrs", ds.Attrs)
		}
		return newDatasetDir(ds, "value", layout, at.origin), nil
	}
	return nil, fmt.Errorf("%w: no layout for a %T", fault.ErrPanic, ds)
}

func (t *Tree) newArrayDir(a arraytree.Array) *datasetDir {
	a.Runtime = t.env.Runtime
	a.Show = func(view arraytree.Array) node.Dir { return t.newArrayDir(view) }
	return newDatasetDir(a.Array, "array", a.Layout(), a.Origin)
}

func only[T formats.Dataset](datasets []formats.Dataset) (found []T) {
	for _, ds := range datasets {
		if match, ok := ds.(T); ok {
			found = append(found, match)
		}
	}
	return found
}

// nest makes the directories that paths lead through. leaves returns what
// stands for path i, whose last element is name.
func nest(paths []string, origin source.Origin, leaves func(i int, name string) []node.Child) node.Dir {
	dirs := map[string]*node.Fixed{"": {Origin: origin}}
	for i, path := range paths {
		parts, at := strings.Split(path, "/"), ""
		for _, part := range parts[:len(parts)-1] {
			parent := dirs[at]
			if at += "/" + part; dirs[at] == nil {
				dirs[at] = &node.Fixed{Origin: origin}
				parent.Children = append(parent.Children, node.Ready(part, dirs[at]))
			}
		}
		dirs[at].Children = append(dirs[at].Children, leaves(i, parts[len(parts)-1])...)
	}
	return dirs[""]
}
