package datasets

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/arrayfs/arrayfs/datasets/internal/folders"
	"github.com/arrayfs/arrayfs/datasets/internal/listing"
	"github.com/arrayfs/arrayfs/datasets/stack"
	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/names/natural"
	"github.com/arrayfs/arrayfs/internal/names/shardname"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/internal/storage/stream"
)

func (o *Opener) folderOptions() folders.Options {
	options := folders.Options{
		Env: o.Env, Config: o.options.Config, OnConfig: func() { o.configUsed.Store(true) },
		Lazy: o.isLazy, Eager: o.options.Strict && !o.isLazy(false),
	}
	if o.options.command.TrackFiles {
		options.Track = o.trackRemote
	}
	return options
}

// openRepository returns the dataset that a repository of the Hub is, or nil if it is to be shown as its files.
func (o *Opener) openRepository(ctx context.Context, repository source.Place) (formats.Dataset, error) {
	ds, err := folders.Open(ctx, o.folderOptions(), repository, listing.New(repository.Dir, listing.MaxDirs))
	if errors.Is(err, folders.ErrCard) {
		o.Env.Log.Warn(err.Error())
		return nil, nil
	}
	return ds, err
}

// A hint is left out rather than hold up a mount, which otherwise lists nothing.
const (
	maxHintWait = 2 * time.Second
	// maxHintEntries bounds a local directory, whose listing cannot be cancelled.
	maxHintEntries = 100_000
)

// hint says that a folder which is shown as its files is a dataset too.
func (o *Opener) hint(ctx context.Context, folder source.Place) {
	name := strings.TrimSuffix(folder.Name(), "/")
	if _, inTree := folder.Dir.(LayoutDir); inTree || source.Exceeds(folder.Dir, maxHintEntries) {
		return
	} else if _, isLocal := folder.Dir.(source.Linked); isLocal {
		name = path.Join(name, "..", folder.Base)
	}
	ctx, cancel := context.WithTimeout(ctx, maxHintWait)
	defer cancel()
	if what, err := folders.Recognise(ctx, o.Env, folder); err != nil {
		o.Env.Log.Warn(err.Error())
	} else if what != "" {
		o.Env.Log.Infof("%s is %s, and is shown as its files; %s is the dataset", name, what, name+insideSuffix)
	}
}

// openFolder returns the dataset of a folder that a tool wrote, else its archives or record files as shards, and else its stack.
func (o *Opener) openFolder(ctx context.Context, folder source.Place) (formats.Dataset, error) {
	tree := listing.New(folder.Dir, listing.MaxDirs)
	if ds, err := folders.Open(ctx, o.folderOptions(), folder, tree); ds != nil || err != nil {
		return ds, err
	}
	places, warnings, err := o.contentsOf(ctx, folder, tree)
	if err != nil {
		return nil, err
	}
	all := places
	places = o.withoutTextTables(all)
	opened, err := o.openPossibleShards(ctx, places)
	if err == nil && len(places) < len(all) && !slices.ContainsFunc(opened, func(ds formats.Dataset) bool { return ds != nil }) {
		places = all // Only such files as a README lie beside the tables.
		opened, err = o.openPossibleShards(ctx, places)
	}
	if err == nil {
		err = checkSiblings(places, opened)
	}
	if err != nil {
		return nil, err
	}
	var parts []formats.Dataset
	var partPlaces []source.Place
	for i, ds := range opened {
		if formats.HasSamples(ds) {
			parts, partPlaces = append(parts, ds), append(partPlaces, places[i])
		}
	}
	if shards, ok := formats.Join(partPlaces, parts); ok {
		if splits := folders.Divide(folder, partPlaces, parts); splits != nil {
			return withWarnings(splits, append(gapsIn(partPlaces, anyName), warnings...)), nil
		}
		return withWarnings(shards, append(gapsIn(partPlaces, anyName), warnings...)), nil
	} else if len(parts) > 0 {
		return nil, fault.Unsupportedf("%s: it holds both archives and record files; name the shards with a glob", folder.Name())
	}
	stacked, err := stack.Stack(ctx, o.Env, places, o.openAs(""))
	if err != nil {
		return nil, err
	}
	return withWarnings(stacked, append(gapsIn(places, anyName), warnings...)), nil
}

func anyName(string) bool { return true }

// openPossibleShards returns a dataset, or nil, for each place. If the first file with an
// extension is of that extension's format and no shard, the others with that extension are
// skipped. That keeps a long folder of pictures from being opened twice.
func (o *Opener) openPossibleShards(ctx context.Context, places []source.Place) ([]formats.Dataset, error) {
	opened := make([]formats.Dataset, len(places))
	noShards := map[string]bool{} // has each ending that was tried
	var later []int
	var inputs []formats.Input
	for i, place := range places {
		_, stem, _ := stream.ByExtension(place.Base)
		ending := strings.ToLower(path.Ext(stem))
		if skip, tried := noShards[ending]; skip {
			continue
		} else if tried && place.File != nil {
			later, inputs = append(later, i), append(inputs, formats.Input{Place: place})
			continue
		}
		ds, err := o.openPlace(ctx, place, "")
		if err != nil && !errors.Is(err, formats.ErrUnknown) {
			return nil, err
		}
		opened[i] = ds
		noShards[ending] = err == nil && !formats.HasSamples(ds) && slices.ContainsFunc(o.Env.Formats, func(f *formats.Format) bool {
			return f.Name == ds.Describe().Format && f.Claims(ending)
		})
	}
	rest, err := o.Env.OpenAll(ctx, inputs, "")
	if err != nil && !errors.Is(err, formats.ErrUnknown) {
		return nil, err
	}
	for k, i := range later {
		opened[i] = rest[k]
	}
	return opened, nil
}

// contentsOf returns what a folder stands for, in natural order: its files, or if it has
// none its directories, less hidden ones and markers. A warning names the directories that are left out.
func (o *Opener) contentsOf(ctx context.Context, folder source.Place, tree *listing.Tree) (places []source.Place, warnings []error, err error) {
	entries, err := tree.List(ctx, ".")
	if err != nil {
		return nil, nil, err
	}
	var files, dirs []string
	for _, entry := range entries {
		switch {
		case strings.HasPrefix(entry.Name, ".") || shardname.IsMarker(entry.Name):
		case entry.IsDir:
			dirs = append(dirs, entry.Name)
		default:
			files = append(files, entry.Name)
		}
	}
	if len(files) == 0 {
		files, dirs = dirs, nil
	}
	if len(files) == 0 {
		return nil, nil, fault.Unsupportedf("%s: the folder is empty", folder.Name())
	}
	warnings = folders.LeftOut(folder.Name(), dirs)
	slices.SortFunc(files, natural.Compare)
	places, err = inParallel(ctx, files, func(ctx context.Context, name string) (source.Place, error) {
		return source.Find(ctx, folder.Dir, name)
	})
	o.trackRemote(places)
	if err == nil {
		places, err = o.Env.Wholes(ctx, places)
	}
	return places, warnings, err
}

// IsContainer reports whether NAME.d is listed beside an entry of a folder.
// It judges by name alone, so that a listing reads no file.
func (o *Opener) IsContainer(entry source.Entry) bool {
	if isPart, first := o.Env.NamedAsPart(entry.Name); isPart {
		return first && !entry.IsDir
	}
	_, stem, _ := stream.ByExtension(entry.Name)
	return !entry.IsDir && shardname.IsBare(stem) || slices.ContainsFunc(o.Env.Formats, func(f *formats.Format) bool {
		return !f.Leaf && (!entry.IsDir || f.SniffDir != nil) && (f.Claims(entry.Name) || f.Claims(stem))
	})
}
