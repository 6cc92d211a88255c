// Package verify reads every stored value of a tree once, on all cores, and
// reports what cannot be read. Formats check their checksums whenever they are
// read, so it knows none of them. Start at Tree.
//
// It goes through the tree, and not only the datasets, because the tree decodes
// the fields of samples and gives each finding the path that a user would read.
package verify

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/all"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/names/shardname"
	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/internal/resources/progress"
	"github.com/arrayfs/arrayfs/internal/resources/workers"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// A datasetDir is the directory of a dataset, as package nodes makes it.
type datasetDir interface {
	node.Dir
	Dataset() (ds formats.Dataset, warnings []error)
}

// A backed directory shows a stored one.
type backed interface{ Backing() (source.Dir, error) }

// A verifier walks the tree on one goroutine, and hands the reading to workers.
type verifier struct {
	tree    *node.Tree
	meter   *progress.Meter
	workers errgroup.Group
	found   findings

	files, samples, chunks, frames, bytes atomic.Int64

	// What several paths lead to is verified under the first. Only the walk uses these.
	groups, sets, warnings map[string]bool
}

// Tree verifies tree. meter, which may be nil, learns of work as it is found.
// If ctx ends first, the report is incomplete.
func Tree(ctx context.Context, tree *node.Tree, meter *progress.Meter) Report {
	v := &verifier{tree: tree, meter: meter, groups: map[string]bool{}, sets: map[string]bool{}, warnings: map[string]bool{}}
	v.workers.SetLimit(workers.For(tree.Remote).Limit())
	v.try(".", func() error { return v.directory(ctx, ".", tree.Root) })
	_ = v.workers.Wait() // they report to v.found
	return Report{
		Files: v.files.Load(), Samples: v.samples.Load(), Chunks: v.chunks.Load(), Frames: v.frames.Load(),
		Bytes: v.bytes.Load(), Findings: v.found.sorted(),
	}
}

// try reports whether work succeeds, and else makes a finding of its error.
func (v *verifier) try(at string, work func() error) bool {
	return !v.found.add(at, fault.Guard(work))
}

// isFirst reports whether key is new to seen. An empty key always is.
func isFirst(seen map[string]bool, key string) bool {
	first := key == "" || !seen[key]
	seen[key] = true
	return first
}

func (v *verifier) directory(ctx context.Context, at string, dir node.Dir) error {
	dir, err := node.Resolve(ctx, dir)
	if err != nil {
		return err
	}
	shown, ok := dir.(datasetDir)
	if !ok {
		return v.mirrored(ctx, at, dir)
	}
	ds, warnings := shown.Dataset()
	for _, warning := range warnings {
		if errors.Is(warning, fault.ErrDamaged) && isFirst(v.warnings, warning.Error()) {
			v.found.add(at, warning)
		}
	}
	switch ds := ds.(type) {
	case *formats.Archive, *formats.Records:
		return v.sampled(ctx, at, dir, []formats.Dataset{ds}, nil)
	case *formats.Shards:
		parts, err := ds.Parts(ctx)
		if err != nil {
			return err
		}
		return v.sampled(ctx, at, dir, parts, ds.Names)
	case *formats.Array:
		if isFirst(v.sets, ds.Set) {
			v.sound(ctx, at, ds)
			return errors.Join(v.array(ctx, at, dir, ds), v.relatives(ctx, at, dir, ds))
		}
	case *formats.Group:
		if isFirst(v.groups, ds.ID) {
			return v.group(ctx, at, dir)
		}
	case *formats.Value:
		v.file(ctx, at, dir, "data.json", 0)
	}
	return nil
}

// sound verifies a video's sound track, all of which is decoded to open it.
func (v *verifier) sound(ctx context.Context, at string, a *formats.Array) {
	if a.Sound == nil {
		return
	}
	v.workers.Go(func() error {
		v.try(path.Join(at, "audio"), func() error {
			track, err := a.Sound(ctx)
			if node.Absent(err) {
				return nil
			} else if err != nil {
				return err
			}
			return errors.Join(track.Warnings...)
		})
		return nil
	})
}

// relatives verifies the series and levels of an array's file, but for the first, which is the array.
func (v *verifier) relatives(ctx context.Context, at string, dir node.Dir, a *formats.Array) error {
	for _, kind := range []struct {
		name   string
		arrays []formats.Opener
	}{{"levels", a.Levels}, {"series", a.Series}} {
		if kind.arrays == nil {
			continue
		}
		numbered, err := v.subdirectory(ctx, dir, kind.name)
		if err != nil {
			return err
		}
		for i := 1; i < len(kind.arrays); i++ {
			v.enter(ctx, path.Join(at, kind.name), numbered, strconv.Itoa(i))
		}
		first, err := kind.arrays[0]()
		if err != nil || first.Data.Bytes().Size() != a.Data.Bytes().Size() { // It declares more than the file has.
			v.enter(ctx, path.Join(at, kind.name), numbered, "0")
		} else if len(first.Levels) > 1 {
			if numbered, err = v.subdirectory(ctx, numbered, "0"); err != nil {
				return err
			}
			return v.relatives(ctx, path.Join(at, kind.name, "0"), numbered, first)
		}
	}
	return nil
}

func (v *verifier) subdirectory(ctx context.Context, dir node.Dir, name string) (node.Dir, error) {
	child, err := v.tree.Lookup(ctx, dir, name)
	sub, _ := child.(node.Dir)
	return sub, err
}

func (v *verifier) group(ctx context.Context, at string, dir node.Dir) error {
	return dir.List(ctx, 0, func(entry node.Entry) bool {
		if entry.Type == fs.ModeDir {
			v.enter(ctx, at, dir, entry.Name)
		}
		return true
	})
}

// enter verifies a child that is a directory.
func (v *verifier) enter(ctx context.Context, at string, dir node.Dir, name string) {
	if ctx.Err() != nil {
		return
	}
	at = path.Join(at, name)
	v.try(at, func() error {
		child, err := v.tree.Lookup(ctx, dir, name)
		if child, ok := child.(node.Dir); ok && err == nil {
			return v.directory(ctx, at, child)
		}
		return err
	})
}

// mirrored verifies what is named as a dataset through its NAME.d, and just reads the rest.
func (v *verifier) mirrored(ctx context.Context, at string, dir node.Dir) error {
	entries, err := entriesOf(ctx, dir)
	listed, leaves := map[string]bool{}, map[string]bool{}
	for _, entry := range entries {
		listed[entry.Name], leaves[entry.Name] = true, checkLink(at, entry) != nil
	}
	if _, isFolder := dir.(backed); isFolder { // and not sources that were picked by name
		v.checkCounted(at, entries)
	}
	for _, entry := range entries {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		stem, opens := strings.CutSuffix(entry.Name, node.OpenSuffix)
		switch inside := entry.Name + node.OpenSuffix; {
		case opens && leaves[stem] && isContainer(ctx, dir, entry.Name): // the link itself is reported
		case entry.Type == fs.ModeSymlink:
			v.found.add(path.Join(at, entry.Name), checkLink(at, entry))
		case listed[inside] && isContainer(ctx, dir, inside):
		case entry.Type == fs.ModeDir:
			v.enter(ctx, at, dir, entry.Name)
		case !listed[inside] && isNamedLeaf(entry.Name):
			v.enter(ctx, at, dir, inside)
		default:
			v.file(ctx, at, dir, entry.Name, sizeOf(ctx, entry))
		}
	}
	return err
}

// checkCounted finds the gaps among a folder's files that are named -of-N.
func (v *verifier) checkCounted(at string, entries []node.Entry) {
	var names []string
	for _, entry := range entries {
		if entry.Type != fs.ModeDir {
			names = append(names, entry.Name)
		}
	}
	for _, gap := range shardname.Gaps(names, func(string) bool { return true }) {
		v.found.add(at, gap)
	}
}

// checkLink refuses a link that leaves the tree. Any other's target is verified under its own name.
func checkLink(at string, entry node.Entry) error {
	link, ok := entry.Node.(node.Link)
	if !ok || !path.IsAbs(link.Target()) && filepath.IsLocal(path.Join(at, link.Target())) {
		return nil
	}
	return fault.Unsupportedf("it is a link to %q, outside the source; name that, or for a file pass --follow-links", link.Target())
}

// isContainer tells a NAME.d that the tree adds from a stored one, such as /etc/cron.d.
func isContainer(ctx context.Context, dir node.Dir, inside string) bool {
	child, _ := dir.Lookup(ctx, inside)
	_, isStored := child.(backed)
	return node.TypeOf(child) == fs.ModeDir && !isStored
}

func isNamedLeaf(name string) bool {
	return !strings.HasPrefix(name, "._") && // macOS keeps a file's attributes under such a name
		slices.ContainsFunc(all.Formats, func(f *formats.Format) bool { return f.Leaf && !f.Text && f.Claims(name) })
}

func entriesOf(ctx context.Context, dir node.Dir) (entries []node.Entry, err error) {
	err = dir.List(ctx, 0, func(entry node.Entry) bool {
		entries = append(entries, entry)
		return true
	})
	return entries, err
}

// sizeOf returns an entry's size if that is known without decoding, and else 0.
func sizeOf(ctx context.Context, entry node.Entry) int64 {
	if entry.Node == nil {
		return 0
	}
	attr, _ := entry.Node.Attr(ctx)
	return attr.Size
}

func (v *verifier) file(ctx context.Context, at string, dir node.Dir, name string, size int64) {
	v.meter.Expect(size)
	v.files.Add(1)
	v.workers.Go(func() error {
		v.readAll(ctx, path.Join(at, name), func(ctx context.Context) (node.Node, error) { return dir.Lookup(ctx, name) })
		v.meter.Add(size)
		return nil
	})
}
