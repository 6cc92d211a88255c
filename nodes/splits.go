package nodes

import (
	"cmp"
	"context"
	"regexp"
	"strings"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/internal/storage/remote"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

var splitForm = regexp.MustCompile(`^([\pL\pN_][\pL\pN_.+-]*)=(.+)$`)

// openRoot turns what the user named into the top of the tree.
func (t *Tree) openRoot(ctx context.Context, sources []string) (node.Dir, error) {
	var names, plain []string
	splits := map[string][]string{}
	for _, location := range sources {
		parts := splitForm.FindStringSubmatch(location)
		if parts == nil || t.exists(ctx, location) || t.isPartition(ctx, location) {
			plain = append(plain, location)
			continue
		}
		if splits[parts[1]] == nil {
			names = append(names, parts[1])
		}
		splits[parts[1]] = append(splits[parts[1]], parts[2])
	}
	switch {
	case len(names) == 0:
		return t.openSources(ctx, plain)
	case len(plain) > 0:
		return nil, fault.Usagef("%s has no split name, and other sources do; write NAME=SOURCE for each, and quote globs", remote.Redact(plain[0]))
	}
	return t.openSplits(ctx, names, splits)
}

// isSplits reports the group that openSplits makes, whose children only the tree has.
func isSplits(ds formats.Dataset) bool {
	group, ok := ds.(*formats.Group)
	return ok && group.Names == nil
}

// isPartition reports a glob in a directory named as Hive names them: day=1/*.parquet.
func (t *Tree) isPartition(ctx context.Context, location string) bool {
	first, _, nested := strings.Cut(location, "/")
	return nested && t.exists(ctx, first)
}

func (t *Tree) openSplits(ctx context.Context, names []string, splits map[string][]string) (node.Dir, error) {
	if flag := t.options.shaping().FirstFlag(); flag != "" {
		return nil, notAnArray(flag, "a group of splits")
	}
	layout := node.Layout{Info: value.Object{}.With("attrs", value.Object{})}
	group := &formats.Group{}
	var origin source.Origin
	for _, name := range names {
		dir, err := t.openSources(ctx, splits[name])
		if err != nil {
			return nil, err
		}
		if shown, ok := dir.(*datasetDir); ok {
			group.Format = cmp.Or(group.Format, shown.dataset.Describe().Format)
			layout.Warnings = append(layout.Warnings, shown.warnings...)
		}
		attr, _ := dir.Attr(ctx)
		origin = origin.With(attr.Origin())
		layout.Children = append(layout.Children, node.Ready(node.Escape(name, infoName), dir))
	}
	return newDatasetDir(group, "group", layout, origin), nil
}
