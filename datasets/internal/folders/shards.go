package folders

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"sync/atomic"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/names/shardname"
	"github.com/arrayfs/arrayfs/internal/resources/lazy"
	"github.com/arrayfs/arrayfs/internal/resources/workers"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/internal/storage/stream"
)

// A shardSet is files of a folder that are one run of samples.
type shardSet struct {
	// split is its name in a group.
	split string
	paths []string
	// format is set where the files would not be recognised.
	format string
	// counted is set where names such as 00001-of-00003 promise that all are there.
	counted bool
	// amend, unless nil, adds what the folder knows of a shard.
	amend    func(path string, part formats.Dataset) formats.Dataset
	warnings []error
	// err says why it cannot be opened.
	err error
}

// doubts returns the warnings that need no shard to be read.
func (f *folder) doubts(set shardSet) []error {
	if !set.counted {
		return set.warnings
	}
	names := make([]string, len(set.paths))
	for i, name := range set.paths {
		names[i] = f.nameOf(name)
	}
	return slices.Concat(shardname.Gaps(names, func(string) bool { return true }), set.warnings)
}

// openShards returns a set as Shards. One file that holds no samples is returned as what it is.
func (f *folder) openShards(ctx context.Context, set shardSet) (formats.Dataset, error) {
	if set.err != nil {
		return nil, set.err
	} else if len(set.paths) == 0 {
		return &formats.Records{Header: formats.Header{Format: set.format}, Source: source.Bytes(f.Name(), nil)}, nil
	}
	warnings := f.doubts(set)
	// A web server takes a request for each file's size.
	sparing := f.isLazy() && f.isRemote() && !slices.ContainsFunc(set.paths, f.isPart)
	places, paths, missing, err := f.locate(ctx, set.paths, sparing)
	if err != nil {
		return nil, err
	} else if len(missing) > 0 {
		lack := f.lacks(missing, len(set.paths))
		if len(places) == 0 {
			return nil, lack
		}
		warnings = append(slices.Clip(warnings), lack)
	}
	open := func(ctx context.Context, i int) (part formats.Dataset, err error) {
		place := places[i]
		if place.File == nil {
			if place, err = f.Open(ctx, paths[i]); err != nil {
				return nil, err
			}
		}
		part, err = f.Env.Open(ctx, formats.Input{Place: place}, set.format)
		if errors.Is(err, formats.ErrUnknown) { // It is no plain file, but a bad shard.
			return nil, fault.Unsupportedf("%s", err.Error())
		} else if err == nil && set.amend != nil {
			part = set.amend(paths[i], part)
		}
		return part, err
	}
	var shards *formats.Shards
	if f.isLazy() || len(places) == 1 {
		first, err := open(ctx, 0)
		if err != nil || len(places) == 1 && !formats.HasSamples(first) {
			return first, err
		}
		shards, err = formats.JoinLazily(places, first, open)
		if err != nil {
			return nil, err
		}
	} else if shards, err = f.Env.JoinAll(ctx, places, open); err != nil {
		return nil, err
	}
	shards.Warnings = slices.Concat(warnings, shards.Warnings)
	shards.StoredSize = f.sizeOfFiles(set.paths)
	return shards, nil
}

func (f *folder) lacks(missing []string, count int) error {
	return fault.Damagedf("%s is missing: the folder lacks %d of these %d shards; fetch what is missing", f.nameOf(missing[0]), len(missing), count)
}

// locate returns the places of the files that are there, each split archive once, and their
// paths. If sparing is set, a file that is listed gets a place with no File, unless it is the first.
func (f *folder) locate(ctx context.Context, names []string, sparing bool) (places []source.Place, paths, missing []string, err error) {
	all := make([]source.Place, len(names))
	err = workers.UntilError(ctx, len(names), workers.Network, func(i int) error {
		if sparing && i > 0 {
			if all[i] = f.Listed(ctx, names[i]); all[i].Dir != nil {
				return nil
			}
		}
		place, err := f.Open(ctx, names[i])
		if err == nil {
			all[i] = place
		} else if !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	})
	if err != nil {
		return nil, nil, nil, err
	}
	pathOf := map[[2]string]string{}
	for i, place := range all {
		if place.Dir == nil {
			missing = append(missing, names[i])
		} else {
			places, pathOf[[2]string{place.Dir.Name(), place.Base}] = append(places, place), names[i]
		}
	}
	if f.Track != nil {
		f.Track(places)
	}
	places, err = f.Env.Wholes(ctx, places)
	for _, place := range places {
		paths = append(paths, pathOf[[2]string{place.Dir.Name(), place.Base}])
	}
	return places, paths, missing, err
}

// splits returns a group whose children are opened once, when they are first entered.
func (f *folder) splits(ctx context.Context, format string, attrs value.Object, sets []shardSet, warnings ...error) *formats.Group {
	group := &formats.Group{Attrs: append(value.Object{}, attrs...), Indexed: true, Deferred: true, Splits: f.Eager}
	group.Format, group.Warnings = format, warnings
	var names, all []string
	numbers := map[string]int{}
	for i, set := range sets {
		names, all, numbers[set.split] = append(names, set.split), append(all, set.paths...), i
		if !f.Eager { // Else the splits' own warnings are the group's.
			group.Warnings = append(group.Warnings, f.doubts(set)...)
		}
	}
	if f.Track != nil {
		_, _, _, _ = f.locate(ctx, all, false) // What is wrong with a shard shows when its split is opened.
	}
	children := make([]lazy.Value[formats.Dataset], len(sets))
	group.Names = func(context.Context) ([]string, error) { return names, nil }
	group.Child = func(ctx context.Context, name string) (formats.Dataset, error) {
		i, ok := numbers[name]
		if !ok {
			return nil, fs.ErrNotExist
		}
		return children[i].Get(ctx, func(ctx context.Context) (formats.Dataset, error) {
			ds, err := f.openShards(ctx, sets[i])
			return ds, notAbsent(err)
		})
	}
	group.StoredSize = f.sizeOfFiles(all)
	return group
}

// sizeOfFiles returns a Header.StoredSize. A file that cannot be opened counts for nothing.
func (f *folder) sizeOfFiles(names []string) func(context.Context) (int64, error) {
	return func(ctx context.Context) (int64, error) {
		var size atomic.Int64
		workers.Each(ctx, len(names), workers.Network, func(i int) error {
			place, err := f.Open(ctx, names[i])
			if err == nil {
				size.Add(place.File.Size())
			}
			return err
		})
		return size.Load(), ctx.Err()
	}
}

// notAbsent keeps a missing file from passing for a child that a group lacks.
func notAbsent(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return fault.Unsupportedf("%s", err.Error())
	}
	return err
}

// shardFormats are those of archives and records, and textFormats those that may describe other data.
var (
	shardFormats = []string{"tar", "zip", "7z", "rar", "tfrecord", "parquet", "arrow"}
	textFormats  = []string{"jsonl", "csv"}
)

func (f *folder) isPart(name string) bool {
	is, _ := f.Env.NamedAsPart(path.Base(name))
	return is
}

func (f *folder) isShard(name string) bool {
	_, stem, _ := stream.ByExtension(path.Base(name))
	return f.isPart(name) || shardname.IsBare(stem) || f.isOf(name, shardFormats...)
}

// formatOf returns the format that a shard's name claims.
func (f *folder) formatOf(name string) string {
	for _, format := range slices.Concat(shardFormats, textFormats) {
		if f.isOf(name, format) {
			return format
		}
	}
	return "shards"
}
