package datasets

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/arrayfs/arrayfs/datasets/internal/folders"
	"github.com/arrayfs/arrayfs/datasets/internal/listing"
	"github.com/arrayfs/arrayfs/datasets/stack"
	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/raw"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/names/glob"
	"github.com/arrayfs/arrayfs/internal/names/natural"
	"github.com/arrayfs/arrayfs/internal/names/shardname"
	"github.com/arrayfs/arrayfs/internal/resources/workers"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// openSources returns the one dataset that sources are, or else Files.
func (o *Opener) openSources(ctx context.Context, sources []string) (formats.Dataset, error) {
	if (o.options.Join.Stack || o.options.Join.Concat) && !o.options.Join.KeepOrder {
		if err := checkOrder(sources); err != nil {
			return nil, err
		}
	}
	if o.isLazy(true) && !o.options.Join.Stack && !o.options.Join.Concat {
		if ds, places, err := o.openURLsLazily(ctx, sources); err != nil {
			return nil, err
		} else if ds != nil {
			return o.shape(ctx, withWarnings(ds, folders.JoinedSplits(pathsOf(places))), places[0].Name())
		}
	}
	found, err := inParallel(ctx, sources, o.locate)
	if err != nil {
		return nil, err
	}
	var places []source.Place
	var globs []string
	several := len(found) > 1
	for _, one := range found {
		places, globs, several = append(places, one.places...), append(globs, one.globs...), several || one.isPattern
	}
	named := len(places)
	if places, err = o.Env.Wholes(ctx, places); err != nil {
		return nil, err
	} else if len(places) == 1 && named > 1 {
		several = false // They are the parts of one archive.
	}
	var ds formats.Dataset
	if o.options.Join.Stack || o.options.Join.Concat {
		ds, err = o.openSequence(ctx, places)
	} else {
		ds, err = o.openWithoutMarkers(ctx, places, several)
	}
	if err != nil {
		return nil, err
	}
	// An empty table may be a shard, but alone it is what a failed download leaves.
	if table, ok := ds.(*formats.Records); ok && !several && len(table.Warnings) > 0 && places[0].File != nil && places[0].File.Size() == 0 {
		return nil, fault.Unsupportedf("%w", table.Warnings[0])
	}
	if _, isShards := ds.(*formats.Shards); isShards {
		ds = withWarnings(ds, folders.JoinedSplits(pathsOf(places)))
	}
	if ds != nil && globs != nil {
		// A glob that could not have matched a shard, as 'train-0000*' cannot, leaves it out on purpose.
		ds = withWarnings(ds, gapsIn(places, func(name string) bool {
			return slices.ContainsFunc(globs, func(pattern string) bool { return glob.Match(pattern, name) })
		}))
	}
	if ds == nil && o.options.Format == raw.Format.Name {
		return nil, fault.Usagef("--format raw reads one array; pass --concat to join the frames of several files")
	}
	o.track(places, ds)
	if ds, err = o.shape(ctx, ds, places[0].Name()); err != nil {
		return nil, err
	}
	if ds == nil {
		return &Files{Header: formats.Header{Origin: OriginOf(places...), StoredSize: sizeOf(places)}, Places: places}, nil
	}
	if shown, _ := shownAt(ctx, places[0]); shown == ds {
		return ds, nil // The layout recognises it, and need not index it again.
	}
	header := *ds.Describe()
	header.Origin = OriginOf(places...).With(header.Origin)
	if header.StoredSize == nil {
		header.StoredSize = sizeOf(places)
	}
	return formats.WithHeader(ds, header), nil
}

// sizeOf returns a Header.StoredSize for places. Among several, a folder counts
// for nothing, since walking them all could take long.
func sizeOf(places []source.Place) func(context.Context) (int64, error) {
	if len(places) == 1 && places[0].File == nil {
		return func(ctx context.Context) (int64, error) { return source.SizeBelow(ctx, places[0].Dir) }
	}
	var size int64
	for _, place := range places {
		if place.File != nil {
			size += place.File.Size()
		}
	}
	return func(context.Context) (int64, error) { return size, nil }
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
	return shardname.Gaps(pathsOf(places), asked)
}

// pathsOf returns what messages call places.
func pathsOf(places []source.Place) []string {
	paths := make([]string, len(places))
	for i, place := range places {
		if paths[i] = place.Name(); place.File != nil || path.Base(paths[i]) != place.Base {
			paths[i] = strings.TrimPrefix(strings.TrimSuffix(place.Dir.Name(), "/")+"/"+place.Base, "./")
		}
	}
	return paths
}

// openWithoutMarkers is openTogether for what 'table/*' gives: where the rest
// are shards, it passes over files such as _metadata and _SUCCESS.
func (o *Opener) openWithoutMarkers(ctx context.Context, places []source.Place, asShards bool) (formats.Dataset, error) {
	data := slices.DeleteFunc(slices.Clone(places), func(place source.Place) bool { return shardname.IsMarker(place.Base) })
	if len(data) == 0 || len(data) == len(places) {
		return o.openTogether(ctx, places, asShards)
	}
	ds, err := o.openTogether(ctx, data, true)
	if _, isShards := ds.(*formats.Shards); isShards || err != nil && !errors.Is(err, formats.ErrUnknown) {
		return ds, err
	}
	return nil, nil
}

// openTogether returns the one dataset that places are, or nil if they are to
// be mirrored. Even one archive is a shard where a pattern named it.
func (o *Opener) openTogether(ctx context.Context, places []source.Place, asShards bool) (formats.Dataset, error) {
	if len(places) == 1 {
		ds, err := o.openPlace(ctx, places[0], o.options.Format)
		if places[0].File == nil && errors.Is(err, formats.ErrUnknown) {
			return o.openMirrored(ctx, places[0])
		}
		if err != nil || !asShards || !formats.HasSamples(ds) {
			return ds, err
		}
		shards, _ := formats.Join(places, []formats.Dataset{ds})
		return shards, nil
	}
	if o.options.Format == "" && len(o.withoutTextTables(places)) < len(places) {
		return nil, nil
	}
	if o.isLazy(source.TraitsOf(places[0].File).Remote) && !slices.ContainsFunc(places, func(place source.Place) bool { return place.File == nil }) {
		ds, err := o.joinLazily(ctx, places, func(_ context.Context, i int) (source.Place, error) { return places[i], nil })
		if ds != nil || err != nil {
			return ds, err
		}
	}
	inputs := make([]formats.Input, len(places))
	for i, place := range places {
		inputs[i].Place = place
	}
	// A first few show whether these are shards, and so worth opening now.
	few := min(len(inputs), max(workers.Cores, 4))
	parts, err := o.Env.OpenAll(ctx, inputs[:few], o.options.Format)
	if _, ok := formats.Join(places[:few], parts); ok && err == nil {
		var rest []formats.Dataset
		rest, err = o.Env.OpenAll(ctx, inputs[few:], o.options.Format)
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
	return o.wholeSet(ctx, parts[0], places), nil
}

// openMirrored returns nil for a folder that is no store, unless it is a dataset of the Hub that was named as one.
func (o *Opener) openMirrored(ctx context.Context, folder source.Place) (formats.Dataset, error) {
	if named, ok := folder.Dir.(interface{ OpensAsDataset() bool }); ok && named.OpensAsDataset() {
		return o.openRepository(ctx, folder)
	} else if o.options.Log != nil {
		o.hint(ctx, folder)
	}
	return nil, nil
}

// checkSiblings refuses a file that is no dataset but is numbered like one of the
// shards, so that a damaged shard is not shown as a plain file. parts has nil for such files.
func checkSiblings(places []source.Place, parts []formats.Dataset) error {
	shards := map[string]string{}
	for i, part := range parts {
		if formats.HasSamples(part) {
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
func (o *Opener) wholeSet(ctx context.Context, first formats.Dataset, places []source.Place) formats.Dataset {
	array, ok := first.(*formats.Array)
	if !ok || array.Set == "" {
		return nil
	}
	byName := func(a, b source.Place) int { return natural.Compare(a.Name(), b.Name()) }
	for _, end := range []source.Place{slices.MinFunc(places, byName), slices.MaxFunc(places, byName)} {
		ds, _ := o.openPlace(ctx, end, o.options.Format)
		if other, ok := ds.(*formats.Array); !ok || other.Set != array.Set {
			return nil
		}
	}
	return array
}

// openSequence stacks or joins places, among which a folder stands for its files.
func (o *Opener) openSequence(ctx context.Context, places []source.Place) (formats.Dataset, error) {
	var items []source.Place
	var warnings []error
	for _, place := range places {
		if place.File == nil {
			if _, err := o.openPlace(ctx, place, ""); errors.Is(err, formats.ErrUnknown) {
				contents, more, err := o.contentsOf(ctx, place, listing.New(place.Dir, 1))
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
	if o.options.Join.Concat {
		join = stack.Concat
	}
	ds, err := join(ctx, o.Env, items, o.openAs(o.options.Format))
	if err != nil {
		return nil, err
	}
	return withWarnings(ds, warnings), nil
}
