package rows

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/internal/resources/cache"
	"github.com/arrayfs/arrayfs/internal/resources/workers"
	"github.com/arrayfs/arrayfs/nodes/internal/outputs/items"
	"github.com/arrayfs/arrayfs/nodes/internal/samples"
)

// maxMembers bounds a walk. A few links can lead to one group by countless paths.
const maxMembers = 100_000

// A walk gathers the columns below a group.
type walk struct {
	cache    *cache.Cache
	seen     int
	columns  []column
	taken    map[string]bool
	warnings []error
}

func (w *walk) leaveOut(name string, why error) {
	w.warnings = append(w.warnings, fmt.Errorf("rows/ leaves out %.200q: %w", name, why))
}

func (w *walk) below(ctx context.Context, g *formats.Group, prefix string, above []string) error {
	names, err := g.Names(ctx)
	if err != nil {
		return node.Unreadable(err)
	}
	if w.seen += len(names); w.seen > maxMembers || len(above) > formats.MaxGroupDepth {
		return fault.Missingf("rows/ takes at most %d arrays and groups, %d deep; use that of a group further down", maxMembers, formats.MaxGroupDepth)
	}
	above = append(slices.Clip(above), g.ID)
	children, failures := make([]formats.Dataset, len(names)), make([]error, len(names))
	err = workers.UntilError(ctx, len(names), workers.Disk, func(i int) error {
		failures[i] = fault.Guard(func() (err error) {
			children[i], err = g.Child(ctx, names[i])
			return err
		})
		if fault.IsTransient(failures[i]) {
			return failures[i]
		}
		return nil
	})
	for i := 0; i < len(names) && err == nil; i++ {
		name := prefix + samples.Dotted(names[i])
		if failures[i] != nil {
			w.leaveOut(name, failures[i])
			continue
		}
		w.warnings = append(w.warnings, children[i].Describe().Warnings...)
		switch inner, isGroup := children[i].(*formats.Group); {
		case !isGroup:
			w.add(name, children[i], g)
		case inner.ID == "" || !slices.Contains(above, inner.ID):
			header := inner.Header
			header.Origin = header.Origin.With(g.Origin)
			err = w.below(ctx, formats.WithHeader(inner, header).(*formats.Group), name+".", above)
		}
	}
	return err
}

func (w *walk) add(name string, ds formats.Dataset, parent *formats.Group) {
	col := column{name: name, origin: parent.Origin.With(formats.OriginOf(ds))}
	array, isArray := ds.(*formats.Array)
	plain, isPlain := ds.(*formats.Value)
	switch {
	case isArray && len(array.Data.Shape()) > 0:
		col.array, col.count = array.Data, array.Data.Shape()[0]
	case !isPlain:
		w.leaveOut(name, errors.New("it is no array with a first axis"))
		return
	case plain.ByteRows != nil:
		col.bytes, col.count = plain.ByteRows, plain.ByteRows.Count
	case plain.Strings != nil:
		col.bytes, col.count, col.isStrings = plain.Strings, plain.Strings.Count, true
	default:
		w.leaveOut(name, errors.New("it is plain data, which its data.json shows; to make it a field, save it as an array of numbers or of fixed-length strings"))
		return
	}
	if w.taken[name] {
		w.leaveOut(name, errors.New("the path of an earlier array gives the same name"))
		return
	}
	if files, err := items.Of(w.cache, ds); err == nil {
		col.items = files
	}
	w.taken[name], w.columns = true, append(w.columns, col)
}
