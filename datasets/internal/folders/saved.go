package folders

import (
	"context"
	"path"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/resources/workers"
)

// save_to_disk of the datasets library writes a Dataset as Arrow files and a list of them,
// and a DatasetDict as a folder of that kind for each split. Other Arrow files there are caches.
const (
	stateName = "state.json"        // {"_data_files": [{"filename": "data-00000-of-00001.arrow"}]}
	dictName  = "dataset_dict.json" // {"splits": ["train"]}
)

func (f *folder) findSaved(ctx context.Context) (opener, error) {
	if set, found, err := f.savedIn(ctx, "."); found || err != nil {
		return func(ctx context.Context) (formats.Dataset, error) { return f.openShards(ctx, set) }, err
	}
	dict, err := f.readObject(ctx, dictName)
	names, found := dict.Get("splits").(value.List)
	if !found {
		return nil, err
	}
	return func(ctx context.Context) (formats.Dataset, error) { return f.openDict(ctx, names) }, nil
}

func (f *folder) savedIn(ctx context.Context, dir string) (set shardSet, found bool, err error) {
	// Other programs write a state.json too, but no dataset_info.json beside it.
	if has, err := f.Has(ctx, path.Join(dir, "dataset_info.json")); !has {
		return set, false, err
	}
	return f.readState(ctx, dir)
}

func (f *folder) openDict(ctx context.Context, names value.List) (formats.Dataset, error) {
	var sets []shardSet
	seen := map[string]bool{}
	for _, name := range names {
		dir, err := f.inside(dictName, ".", name)
		if err != nil {
			return nil, err
		} else if !seen[dir] {
			seen[dir], sets = true, append(sets, shardSet{split: dir})
		}
	}
	err := workers.UntilError(ctx, len(sets), workers.Network, func(i int) error {
		dir := sets[i].split
		set, found, err := f.readState(ctx, dir)
		if !found && err == nil {
			err = fault.Damagedf("%s is missing, or lists no files; copy the split again", f.nameOf(path.Join(dir, stateName)))
		}
		if fault.IsTransient(err) {
			return err
		} else if err != nil {
			set = shardSet{err: err, warnings: []error{err}}
		}
		sets[i], sets[i].split = set, dir
		return nil
	})
	if err != nil {
		return nil, err
	}
	return f.splits(ctx, "arrow", nil, sets), nil
}

func (f *folder) readState(ctx context.Context, dir string) (set shardSet, found bool, err error) {
	name := path.Join(dir, stateName)
	state, err := f.readObject(ctx, name)
	files, found := state.Get("_data_files").(value.List)
	if indices, _ := state.Get("_indices_data_files").(value.List); len(indices) > 0 {
		return set, found, fault.Unsupportedf("%s: datasets 1 saved it with an order of its own; load it, and save it again", f.nameOf(name))
	}
	set.format = "arrow"
	for _, file := range files {
		entry, _ := file.(value.Object)
		shard, err := f.inside(name, dir, entry.Get("filename"))
		if err != nil {
			return set, found, err
		}
		set.paths = append(set.paths, shard)
	}
	return set, found, err
}
