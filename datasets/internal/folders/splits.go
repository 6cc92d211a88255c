package folders

import (
	"context"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/names/natural"
	"github.com/arrayfs/arrayfs/internal/names/shardname"
	"github.com/arrayfs/arrayfs/internal/resources/workers"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// findSplits fits shards whose names, or else whose folders' names, say that they are of different splits.
func (f *folder) findSplits(ctx context.Context) (opener, error) {
	shards := f.shardsAmong(f.files)
	if slices.ContainsFunc(f.files, func(name string) bool {
		return shardname.NamesASplit(name) && !f.isClaimed(name) && !shardname.IsNote(name)
	}) {
		return nil, nil // Only its content can show whether that is a shard too.
	}
	if splitsOf(f.place.Base, shards) != nil {
		return func(ctx context.Context) (formats.Dataset, error) { return f.openPlain(ctx, shards) }, nil
	} else if slices.ContainsFunc(shards, f.isShard) || shardname.SplitsOf(f.dirs) == nil {
		return nil, nil
	}
	return f.findSplitFolders(ctx)
}

// findSplitFolders takes what a tool wrote in each split's folder, else the shards in it or, if it has only subfolders, in those.
func (f *folder) findSplitFolders(ctx context.Context) (opener, error) {
	named := without(f.dirs, func(dir string) bool { return !shardname.NamesASplit(dir) })
	written, plain, err := f.writtenInEach(ctx, named)
	if err != nil {
		return nil, err
	}
	isData := func(entry source.Entry) bool { return isVisible(entry) && !shardname.IsMarker(entry.Name) }
	files, subs, err := f.Level(ctx, plain, isData)
	if err != nil || len(written.paths)+len(f.shardsAmong(files)) == 0 {
		return nil, err
	}
	hasFiles := foldersOf(files)
	nested, deeper, err := f.Level(ctx, without(subs, func(sub string) bool { return hasFiles[path.Dir(sub)] }), isData)
	if err != nil {
		return nil, err
	}
	files = append(files, nested...)
	shards := append(f.shardsAmong(files), written.paths...)
	slices.SortStableFunc(shards, func(a, b string) int { return natural.Compare(topOf(a), topOf(b)) })
	tops := make([]string, len(shards))
	for i, name := range shards {
		tops[i] = topOf(name)
	}
	splits := shardname.SplitsOf(tops)
	if splits == nil {
		return nil, nil
	}
	taken := foldersOf(shards)
	warnings := LeftOut(f.Name(), without(slices.Concat(f.dirs, subs, deeper), func(dir string) bool { return taken[dir] }))
	unknown := without(files, func(name string) bool { return f.isClaimed(name) || shardname.IsNote(name) })
	warnings = append(warnings, leavesOut(f.Name(), unknown, "file", "whose name says no format", "to take in such shards, name the splits, as in train='GLOB'")...)
	return func(ctx context.Context) (formats.Dataset, error) {
		return f.divide(ctx, shardSet{paths: shards, counted: true, amend: written.amend, warnings: append(warnings, written.warnings...)}, splits), nil
	}, nil
}

func topOf(name string) string {
	top, _, _ := strings.Cut(name, "/")
	return top
}

// writtenInEach joins the shards of those folders that a tool wrote, and returns the other folders.
func (f *folder) writtenInEach(ctx context.Context, dirs []string) (all shardSet, plain []string, err error) {
	sets := make([]shardSet, len(dirs))
	err = workers.UntilError(ctx, len(dirs), workers.Network, func(i int) (err error) {
		sets[i], err = f.writtenIn(ctx, dirs[i])
		return err
	})
	for i, set := range sets {
		if len(set.paths) == 0 {
			plain = append(plain, dirs[i])
		}
		all.paths, all.warnings = append(all.paths, set.paths...), append(all.warnings, set.warnings...)
	}
	all.amend = func(name string, part formats.Dataset) formats.Dataset {
		if amend := sets[slices.Index(dirs, topOf(name))].amend; amend != nil {
			return amend(name, part)
		}
		return part
	}
	return all, plain, err
}

func (f *folder) writtenIn(ctx context.Context, dir string) (shardSet, error) {
	if set, found, err := f.savedIn(ctx, dir); found || err != nil {
		return set, err
	}
	files, dirs, err := f.Level(ctx, []string{dir}, isVisible)
	if set := f.img2datasetAmong(files, dirs); set.paths != nil || err != nil {
		return set, err
	}
	if is, err := f.isTable(ctx, dir); !is {
		return shardSet{}, err
	}
	return f.partsIn(ctx, dir)
}

// foldersOf returns every folder that is above one of the paths.
func foldersOf(paths []string) map[string]bool {
	dirs := map[string]bool{}
	for _, name := range paths {
		for dir := path.Dir(name); !dirs[dir]; dir = path.Dir(dir) {
			dirs[dir] = true
		}
	}
	return dirs
}

func without(names []string, drop func(string) bool) []string {
	return slices.DeleteFunc(slices.Clone(names), drop)
}

func (f *folder) isClaimed(name string) bool {
	return f.isShard(name) || slices.ContainsFunc(f.Env.Formats, func(format *formats.Format) bool { return format.ClaimsStream(name) })
}

// shardsAmong returns the files that are named as shards, in natural order. Tables of text count only beside no other data.
func (f *folder) shardsAmong(files []string) []string {
	shards := without(files, func(name string) bool { return !f.isShard(name) })
	if len(shards) == 0 {
		shards = without(files, func(name string) bool { return !f.isClaimed(name) || shardname.IsNote(name) })
		if slices.ContainsFunc(shards, func(name string) bool { return !f.isOf(name, textFormats...) }) {
			return nil
		}
	}
	slices.SortFunc(shards, natural.Compare)
	return shards
}

// openPlain opens shards that lie at the top of the folder.
func (f *folder) openPlain(ctx context.Context, shards []string, warnings ...error) (formats.Dataset, error) {
	return f.openOrDivide(ctx, shardSet{paths: shards, counted: true, warnings: append(warnings, LeftOut(f.Name(), f.dirs)...)})
}

// unread returns a warning for numbered files, or those of a split, that only their content could show to be shards.
func (f *folder) unread() []error {
	unknown := without(f.files, func(name string) bool {
		return f.isClaimed(name) || shardname.IsNote(name) || shardname.IsMarker(name) || !strings.ContainsAny(name, "0123456789") && !shardname.NamesASplit(name)
	})
	return leavesOut(f.Name(), unknown, "file", "whose name says no format", "to take in such shards, pass --lazy=false")
}

// openOrDivide returns a set as shards, or as splits where its names say so.
func (f *folder) openOrDivide(ctx context.Context, set shardSet) (formats.Dataset, error) {
	if splits := splitsOf(f.place.Base, set.paths); splits != nil {
		return f.divide(ctx, set, splits), nil
	}
	return f.openShards(ctx, set)
}

// divide returns the group in which path i of a set is of splits[i].
func (f *folder) divide(ctx context.Context, whole shardSet, splits []string) *formats.Group {
	sets := whole.divided(splits)
	for i := range sets {
		sets[i].warnOfJoinedSplits()
	}
	return f.splits(ctx, f.formatOf(sets[0].paths[0]), nil, sets, append(unassigned(f.Name(), whole.paths, splits), whole.warnings...)...)
}

// divided returns a set, with no warnings, for each of the splits.
func (whole shardSet) divided(splits []string) (sets []shardSet) {
	paths := map[string][]string{}
	for i, name := range splits {
		paths[name] = append(paths[name], whole.paths[i])
	}
	for _, name := range shardname.Distinct(splits) {
		set := whole
		set.split, set.paths, set.warnings = name, paths[name], nil
		sets = append(sets, set)
	}
	return sets
}

// splitsOf returns the split of each shard of a folder, or nil if they are all of one.
// Names such as holdout-00000-of-00002.parquet are their own splits in a repository's
// data/, and wherever they would else be left out.
func splitsOf(folderName string, shards []string) []string {
	byKeyword := shardname.SplitsOf(shards)
	pushed := make([]string, len(shards))
	for i, name := range shards {
		if pushed[i] = shardname.Pushed(name); pushed[i] == "" {
			return byKeyword
		}
	}
	named := len(without(pushed, func(name string) bool { return !shardname.NamesASplit(name) }))
	if byKeyword != nil && folderName == "data" || 0 < named && named < len(shards) {
		return pushed
	}
	return byKeyword
}

func ofSplit[T any](items []T, splits []string, name string) (own []T) {
	for i, item := range items {
		if splits[i] == name {
			own = append(own, item)
		}
	}
	return own
}

func unassigned(folderName string, shards, splits []string) []error {
	return leavesOut(folderName, ofSplit(shards, splits, ""), "shard", "whose name says no split", "to choose, name the splits, as in train='GLOB'")
}

// leavesOut returns a warning that counts names and gives the first, unless there are none.
func leavesOut(folderName string, names []string, noun, which, remedy string) []error {
	if len(names) == 0 {
		return nil
	}
	return []error{fmt.Errorf("%s: it leaves out %s %s, such as %q; %s", folderName, english.Plural(len(names), noun, ""), which, names[0], remedy)}
}

// Divide returns shards that are open already as a group of splits, or nil if their names say that they are of one.
func Divide(dir source.Place, places []source.Place, parts []formats.Dataset) *formats.Group {
	bases := make([]string, len(places))
	for i, place := range places {
		bases[i] = place.Base
	}
	splits := splitsOf(dir.Base, bases)
	if splits == nil {
		return nil
	}
	names := shardname.Distinct(splits)
	group := &formats.Group{Attrs: value.Object{}, Indexed: true}
	group.Format, group.Warnings = parts[0].Describe().Format, unassigned(dir.Name(), bases, splits)
	group.Names = func(context.Context) ([]string, error) { return names, nil }
	group.Child = func(_ context.Context, name string) (formats.Dataset, error) {
		if !slices.Contains(names, name) {
			return nil, fs.ErrNotExist
		}
		shards, _ := formats.Join(ofSplit(places, splits, name), ofSplit(parts, splits, name))
		return shards, nil
	}
	return group
}

// JoinedSplits returns a warning if shards that are joined are of different splits.
func JoinedSplits(paths []string) []error {
	splits := shardname.SplitsOf(paths)
	if splits == nil {
		return nil
	}
	var examples []string
	for _, name := range shardname.Distinct(splits) {
		examples = append(examples, paths[slices.Index(splits, name)])
	}
	return []error{fmt.Errorf("%s are named as different splits, and are joined as one; to keep them apart, write %s='GLOB'",
		english.OxfordWordSeries(examples, "and"), strings.Join(shardname.Distinct(splits), "='GLOB' "))}
}

// warnOfJoinedSplits is for a split that its folder's name made, as of train_data/train.csv and train_data/test.csv.
func (set *shardSet) warnOfJoinedSplits() {
	bases := make([]string, len(set.paths))
	for i, name := range set.paths {
		bases[i] = path.Base(name)
	}
	set.warnings = slices.Concat(set.warnings, JoinedSplits(bases))
}

// LeftOut returns a warning for each subfolder that a folder's dataset does not take in.
func LeftOut(folderName string, dirs []string) (warnings []error) {
	for _, dir := range dirs {
		if !shardname.IsMarker(dir) {
			warnings = append(warnings, fmt.Errorf("%s: its subfolder %q is left out; to take in its files, name them with a glob", folderName, dir))
		}
	}
	return warnings
}
