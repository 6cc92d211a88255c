package datasets

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/arrayfs/arrayfs/datasets/stack"
	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/names/natural"
	"github.com/arrayfs/arrayfs/internal/names/shardname"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/internal/storage/stream"
)

// openFolder returns a folder's archives or record files as shards, and else its stack.
func (o *Opener) openFolder(ctx context.Context, folder source.Place) (formats.Dataset, error) {
	places, warnings, err := o.contentsOf(ctx, folder)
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
		if hasSamples(ds) {
			parts, partPlaces = append(parts, ds), append(partPlaces, places[i])
		}
	}
	if shards, ok := formats.Join(partPlaces, parts); ok {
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
		noShards[ending] = err == nil && !hasSamples(ds) && slices.ContainsFunc(o.Env.Formats, func(f *formats.Format) bool {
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

func hasSamples(ds formats.Dataset) bool {
	switch ds.(type) {
	case *formats.Archive, *formats.Records:
		return true
	}
	return false
}

// contentsOf returns what a folder stands for, in natural order: its files, or if it has
// none its directories, less hidden ones and markers. A warning names the directories that are left out.
func (o *Opener) contentsOf(ctx context.Context, folder source.Place) (places []source.Place, warnings []error, err error) {
	entries, err := folder.Dir.List(ctx)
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
	for _, dir := range dirs {
		warnings = append(warnings, fmt.Errorf("%s: its subfolder %q is left out; to take in its files, name them with a glob", folder.Name(), dir))
	}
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
