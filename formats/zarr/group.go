package zarr

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/resources/lazy"
	"github.com/arrayfs/arrayfs/internal/resources/workers"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

func (n node) group(header formats.Header, attrs value.Object) *formats.Group {
	var listed lazy.Value[[]string]
	names := func(ctx context.Context) ([]string, error) { return listed.Get(ctx, n.childNames) }
	return &formats.Group{Header: header, Attrs: attrs, Names: names, Child: n.withLevels(attrs).openChild}
}

func (n node) child(name string) node {
	n.path = n.key(name)
	return n
}

func (n node) openChild(ctx context.Context, name string) (formats.Dataset, error) {
	if !fs.ValidPath(name) || name == "." || strings.Contains(name, "/") {
		return nil, fault.Missingf("%s: %q is not the name of a child", n.name(), name)
	}
	child := n.child(name)
	kind, err := child.kind(ctx)
	if err != nil {
		return nil, err
	}
	if strings.Count(child.path, "/") >= maxDepth {
		return nil, fault.Unsupportedf("%s: groups nest deeper than the limit of %d", child.name(), maxDepth)
	}
	ds, err := child.openAs(ctx, kind)
	if err != nil {
		return nil, err
	}
	origin, err := child.origin(ctx, kind)
	header := ds.Describe()
	header.Origin = header.Origin.With(origin)
	return ds, err
}

func (n node) childNames(ctx context.Context) ([]string, error) {
	if n.known != nil {
		return slices.Compact(slices.Sorted(slices.Values(n.known.children[n.path]))), nil
	}
	dir, err := n.directory(ctx)
	if err != nil {
		return nil, err
	}
	entries, err := dir.List(ctx)
	if err != nil {
		return nil, fmt.Errorf("%w; a Zarr group's children still open by name, and are listed after zarr.consolidate_metadata", err)
	}
	entries = slices.DeleteFunc(slices.Clone(entries), func(e source.Entry) bool { return !e.IsDir })
	names := make([]string, len(entries))
	err = workers.UntilError(ctx, len(entries), workers.Network, func(i int) error {
		// A child that cannot be read is listed, and fails when it is opened.
		if _, err := n.child(entries[i].Name).kind(ctx); isPassing(err) {
			return err
		} else if !errors.Is(err, fs.ErrNotExist) {
			names[i] = entries[i].Name
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" }), nil
}
