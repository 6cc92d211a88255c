package nodes

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/arrayfs/arrayfs/datasets/stack"
	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/names/glob"
	"github.com/arrayfs/arrayfs/internal/names/natural"
	"github.com/arrayfs/arrayfs/internal/names/shardname"
	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/internal/resources/workers"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// openSources shows sources as one dataset if they are one, and else as they are.
func (t *Tree) openSources(ctx context.Context, sources []string) (node.Dir, error) {
	if (t.options.Stack || t.options.Concat) && !t.options.KeepOrder {
		if err := checkOrder(sources); err != nil {
			return nil, err
		}
	}
	found, err := inParallel(ctx, sources, t.locate)
	if err != nil {
		return nil, err
	}
	var places []source.Place
	var globs []string
	several := len(found) > 1
	for _, one := range found {
		places, globs, several = append(places, one.places...), append(globs, one.globs...), several || one.isPattern
	}
	for _, place := range places {
		if place.File != nil {
			t.served.Size += place.File.Size()
		}
	}
	var ds formats.Dataset
	if t.options.Stack || t.options.Concat {
		ds, err = t.openSequence(ctx, places)
	} else {
		ds, err = t.openWithoutMarkers(ctx, places, several)
	}
	if err != nil {
		return nil, err
	}
	if ds != nil && globs != nil {
		// A glob that could not have matched a shard, as 'train-0000*' cannot, leaves it out on purpose.
		ds = withWarnings(ds, gapsIn(places, func(name string) bool {
			return slices.ContainsFunc(globs, func(pattern string) bool { return glob.Match(pattern, name) })
		}))
	}
	if ds == nil && t.options.Format == "raw" {
		return nil, fault.Usagef("--format raw reads one array; pass --concat to join the frames of several files")
	}
	t.track(places, ds)
	at := site{origin: originOf(places...)}
	if ds, at.stored, err = t.applyFlags(ctx, ds, places[0].Name()); err != nil {
		return nil, err
	}
	switch opened, _ := datasetAt(ctx, places[0]); {
	case opened != nil && opened.dataset == ds && opened.reported:
		return opened, nil
	case ds != nil:
		return t.show(ctx, ds, at)
	case len(places) == 1:
		return t.mirror(places[0]).(node.Dir), nil
	}
	return t.sideBySide(places, at.origin), nil
}

// withWarnings returns ds with more warnings.
func withWarnings(ds formats.Dataset, warnings []error) formats.Dataset {
	if len(warnings) == 0 {
		return ds
	}
	header := *ds.Describe()
	header.Warnings = slices.Concat(warnings, header.Warnings)
	return formats.WithHeader(ds, header)
}

// gapsIn returns damage for the shards that the names of places count, and that are missing.
func gapsIn(places []source.Place, asked func(name string) bool) []error {
	paths := make([]string, len(places))
	for i, place := range places {
		if paths[i] = place.Name(); place.File != nil {
			paths[i] = strings.TrimPrefix(strings.TrimSuffix(place.Dir.Name(), "/")+"/"+place.Base, "./")
		}
	}
	return shardname.Gaps(paths, asked)
}

// openWithoutMarkers is openTogether for what 'table/*' gives: where the rest
// are shards, it passes over files such as _metadata and _SUCCESS.
func (t *Tree) openWithoutMarkers(ctx context.Context, places []source.Place, asShards bool) (formats.Dataset, error) {
	data := slices.DeleteFunc(slices.Clone(places), func(place source.Place) bool { return shardname.IsMarker(place.Base) })
	if len(data) == 0 || len(data) == len(places) {
		return t.openTogether(ctx, places, asShards)
	}
	ds, err := t.openTogether(ctx, data, true)
	if _, isShards := ds.(*formats.Shards); isShards || err != nil && !errors.Is(err, formats.ErrUnknown) {
		return ds, err
	}
	return nil, nil
}

// openTogether returns the one dataset that places are, or nil if they are to
// be mirrored. Even one archive is a shard where a pattern named it.
func (t *Tree) openTogether(ctx context.Context, places []source.Place, asShards bool) (formats.Dataset, error) {
	if len(places) == 1 {
		ds, err := t.openPlace(ctx, places[0], t.options.Format)
		if places[0].File == nil && errors.Is(err, formats.ErrUnknown) {
			return nil, nil
		}
		if err != nil || !asShards || !hasSamples(ds) {
			return ds, err
		}
		shards, _ := formats.Join(places, []formats.Dataset{ds})
		return shards, nil
	}
	inputs := make([]formats.Input, len(places))
	for i, place := range places {
		inputs[i].Place = place
	}
	// A first few show whether these are shards, and so worth opening now.
	few := min(len(inputs), max(workers.Cores, 4))
	parts, err := t.env.OpenAll(ctx, inputs[:few], t.options.Format)
	if _, ok := formats.Join(places[:few], parts); ok && err == nil {
		var rest []formats.Dataset
		rest, err = t.env.OpenAll(ctx, inputs[few:], t.options.Format)
		parts = append(parts, rest...)
	}
	if errors.Is(err, formats.ErrUnknown) {
		err = checkSiblings(places, parts)
	}
	if err != nil {
		return nil, err
	}
	if len(parts) == len(places) {
		if shards, ok := formats.Join(places, parts); ok {
			return shards, nil
		}
	}
	return t.wholeSet(ctx, parts[0], places), nil
}

// checkSiblings refuses a file that is no dataset but is numbered like one of the
// shards, so that a bad one cannot pass for a plain file. parts has nil for such files.
func checkSiblings(places []source.Place, parts []formats.Dataset) error {
	shards := map[string]string{}
	for i, part := range parts {
		if hasSamples(part) {
			shards[natural.Pattern(places[i].Base)] = places[i].Name()
		}
	}
	for i, part := range parts {
		if part != nil || places[i].File == nil {
			continue
		}
		if shard, ok := shards[natural.Pattern(places[i].Base)]; ok {
			return fault.Unsupportedf("%s: it is numbered like the shard %s, but is no archive or record file; fetch or copy it again, or leave it out",
				places[i].Name(), shard)
		}
	}
	return nil
}

// wholeSet returns the detector's set of files that a shell's glob named, or nil.
// Each file opens all of its set, so only the two ends of the sorted names are compared.
func (t *Tree) wholeSet(ctx context.Context, first formats.Dataset, places []source.Place) formats.Dataset {
	array, ok := first.(*formats.Array)
	if !ok || array.Set == "" {
		return nil
	}
	byName := func(a, b source.Place) int { return natural.Compare(a.Name(), b.Name()) }
	for _, end := range []source.Place{slices.MinFunc(places, byName), slices.MaxFunc(places, byName)} {
		ds, _ := t.openPlace(ctx, end, t.options.Format)
		if other, ok := ds.(*formats.Array); !ok || other.Set != array.Set {
			return nil
		}
	}
	return array
}

// openSequence stacks or joins places, among which a folder stands for its files.
func (t *Tree) openSequence(ctx context.Context, places []source.Place) (formats.Dataset, error) {
	var items []source.Place
	var warnings []error
	for _, place := range places {
		if place.File == nil {
			if _, err := t.openPlace(ctx, place, ""); errors.Is(err, formats.ErrUnknown) {
				contents, more, err := t.contentsOf(ctx, place)
				if err != nil {
					return nil, err
				}
				items, warnings = append(items, contents...), slices.Concat(warnings, more, gapsIn(contents, anyName))
				continue
			}
		}
		items = append(items, place)
	}
	join := stack.Stack
	if t.options.Concat {
		join = stack.Concat
	}
	ds, err := join(ctx, t.env, items, t.opener(t.options.Format))
	if err != nil {
		return nil, err
	}
	return withWarnings(ds, warnings), nil
}
