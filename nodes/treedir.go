package nodes

import (
	"cmp"
	"context"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// A backed directory shows a directory of sources, which formats then use directly.
type backed interface {
	Backing() (source.Dir, error)
}

// placeOf returns a file or directory of the tree as something that a format can open.
func placeOf(ctx context.Context, parent node.Dir, child node.Node, name string) (place source.Place, err error) {
	place.Base = name
	switch child := child.(type) {
	case node.Dir:
		place.Dir, err = sourceDir(child, name)
	case node.File:
		if place.File, err = contentOf(ctx, parent, child); err == nil {
			place.Dir, err = sourceDir(parent, "the directory of "+place.File.Name())
		}
	default:
		err = fault.Unsupportedf("%s: it is a symbolic link; name its target", name)
	}
	return place, node.Unreadable(err)
}

// contentOf returns a file's bytes, with the mode and time that the tree shows for it.
func contentOf(ctx context.Context, parent node.Dir, file node.File) (source.Source, error) {
	content, err := file.Content(ctx)
	if _, isStored := parent.(backed); err != nil || isStored || source.TraitsOf(content).Sequential {
		return content, err
	}
	attr, err := file.Attr(ctx)
	return source.MadeFrom(content, attr.Origin()), err
}

func sourceDir(dir node.Dir, name string) (source.Dir, error) {
	if b, ok := dir.(backed); ok {
		return b.Backing()
	}
	return &treeDir{dir, name}, nil
}

// A treeDir shows a directory of the tree to formats.
type treeDir struct {
	dir  node.Dir
	name string
}

func (d *treeDir) Name() string { return d.name }

// datasetDir returns the directory if it is the top of a dataset, and else nil.
func (d *treeDir) datasetDir(ctx context.Context) (*datasetDir, error) {
	dir, err := node.Resolve(ctx, d.dir)
	shown, _ := dir.(*datasetDir)
	return shown, err
}

// Dataset implements datasets.LayoutDir.
func (d *treeDir) Dataset(ctx context.Context) (formats.Dataset, error) {
	shown, err := d.datasetDir(ctx)
	if shown == nil {
		return nil, err
	}
	return shown.dataset, nil
}

// Traits implements source.Described.
func (d *treeDir) Traits() source.Traits {
	attr, _ := d.dir.Attr(context.Background()) // A directory's attributes take no reading.
	return source.Traits{Origin: attr.Origin()}
}

// Survey implements source.Surveyed. What the tree makes is as old as its directory.
func (d *treeDir) Survey(ctx context.Context) (source.Origin, error) {
	if stored, ok := d.dir.(source.Surveyed); ok {
		return stored.Survey(ctx)
	}
	return d.Traits().Origin, nil
}

func (d *treeDir) find(ctx context.Context, name string) (node.Node, error) {
	var at node.Node = d.dir
	for part := range strings.SplitSeq(name, "/") {
		dir, ok := at.(node.Dir)
		if _, isLink := at.(node.Link); isLink {
			return nil, d.throughLink(name)
		} else if !ok {
			return nil, d.missing(name)
		} else if part == "." {
			continue
		}
		var err error
		if at, err = dir.Lookup(ctx, part); node.Absent(err) {
			if doubtful, ok := dir.(node.Doubtful); ok {
				return nil, cmp.Or(doubtful.ProveAbsent(ctx, part), d.missing(name))
			}
			return nil, d.missing(name)
		} else if err != nil {
			return nil, err
		}
	}
	return at, nil
}

// throughLink is no absence: the link's target may hold the name.
func (d *treeDir) throughLink(name string) error {
	return fault.Unsupportedf("%s: the path %q leads through a symbolic link; extract the archive, or pack it with tar -h", d.name, name)
}

func (d *treeDir) missing(name string) error {
	return fault.Missingf("%s: there is no %q in it", d.name, name)
}

func (d *treeDir) Open(ctx context.Context, name string) (source.Source, error) {
	found, err := d.find(ctx, name)
	if _, isDir := found.(node.Dir); isDir {
		return nil, d.missing(name)
	} else if err != nil {
		return nil, err
	}
	place, err := placeOf(ctx, d.dir, found, name)
	return place.File, err
}

func (d *treeDir) Sub(ctx context.Context, name string) (source.Dir, error) {
	found, err := d.find(ctx, name)
	if err != nil {
		return nil, err
	}
	if dir, ok := found.(node.Dir); ok {
		return sourceDir(dir, path.Join(d.name, name))
	} else if _, isLink := found.(node.Link); isLink {
		return nil, d.throughLink(name)
	}
	return nil, d.missing(name)
}

func (d *treeDir) List(ctx context.Context) (entries []source.Entry, err error) {
	err = d.dir.List(ctx, 0, func(entry node.Entry) bool {
		entries = append(entries, source.Entry{Name: entry.Name, IsDir: entry.Type == fs.ModeDir})
		return true
	})
	slices.SortFunc(entries, source.ByName)
	return entries, err
}
