package nodes

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/internal/resources/lazy"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// clockSlack is the longest that a server's time may stay the same while a file changes.
const clockSlack = 2 * time.Second

// An exportView is the tree as package export copies it. A dataset lists each of its
// values once, and no file is more open than the dataset that it lies in.
type exportView struct {
	*Tree
	top     string
	started time.Time
	entered sync.Map // path to *exportedDataset
	// incomplete is the first cause for which the listings lack something.
	incomplete struct {
		sync.Mutex
		err error
	}
}

type exportedDataset struct {
	*datasetDir
	denied fs.FileMode
	once   lazy.Value[portion]
}

// An argumentDir, such as slice/ or each/flac/mono/, lists nothing and opens its arguments by name.
type argumentDir interface{ AwaitsArgument() }

// export is node.Tree.Export.
func (t *Tree) export(top string) (node.Exportable, error) {
	v := &exportView{Tree: t, top: top, started: time.Now()}
	if _, err := t.Stat(top); err != nil {
		return nil, err
	}
	if unfinished, _ := at(t, "open", top, true, func(_ context.Context, n node.Node) (argumentDir, error) {
		dir, _ := n.(argumentDir)
		return dir, nil
	}); unfinished != nil {
		return nil, fault.Usagef("%s/ holds nothing until the path goes on; add the view's argument, or in each/ the file to make, such as data.npy", top)
	}
	for name := top; name != "."; {
		name = path.Dir(name)
		if _, err := at(t, "open", name, true, func(ctx context.Context, n node.Node) (node.Dir, error) { return v.enter(ctx, name, n.(node.Dir)) }); err != nil {
			return nil, err
		}
	}
	return v, nil
}

// enter resolves a directory, and remembers it if it is a dataset's.
func (v *exportView) enter(ctx context.Context, name string, dir node.Dir) (node.Dir, error) {
	dir, err := node.Resolve(ctx, dir)
	if d, ok := dir.(*datasetDir); ok {
		attr, _ := d.Attr(ctx)
		v.entered.LoadOrStore(name, &exportedDataset{datasetDir: d, denied: source.Denies(attr.Mode)})
		if i := slices.IndexFunc(d.warnings, isDamage); i >= 0 {
			v.noteIncomplete(fmt.Errorf("what is whole was exported, but the source is damaged: %w", d.warnings[i]))
		}
	}
	return dir, err
}

func isDamage(err error) bool { return errors.Is(err, fault.ErrDamaged) }

func (v *exportView) noteIncomplete(err error) {
	v.incomplete.Lock()
	defer v.incomplete.Unlock()
	if v.incomplete.err == nil || isDamage(err) && !isDamage(v.incomplete.err) {
		v.incomplete.err = err
	}
}

// Incomplete implements node.Exportable.
func (v *exportView) Incomplete() error {
	v.incomplete.Lock()
	defer v.incomplete.Unlock()
	return v.incomplete.err
}

// datasetOf returns the innermost dataset that holds name, or nil, and the path from there.
func (v *exportView) datasetOf(name string) (*exportedDataset, string) {
	for dir := name; ; dir = path.Dir(dir) {
		if d, ok := v.entered.Load(dir); ok {
			if dir == name {
				return d.(*exportedDataset), ""
			}
			return d.(*exportedDataset), strings.TrimPrefix(name, dir+"/")
		} else if dir == "." {
			return nil, ""
		}
	}
}

// Open implements fs.FS.
func (v *exportView) Open(name string) (fs.File, error) {
	return at(v.Tree, "open", name, true, func(ctx context.Context, n node.Node) (fs.File, error) {
		dir, isDir := n.(node.Dir)
		var err error
		if isDir {
			if dir, err = v.enter(ctx, name, dir); err != nil {
				return nil, err
			}
		}
		file, err := v.openNode(ctx, name, n)
		if err != nil {
			return nil, err
		}
		stored, _ := file.Stat()
		info := exportedInfo{FileInfo: stored}
		d, below := v.datasetOf(name)
		if d != nil {
			info.denied = d.denied
		}
		if !isDir {
			info.version = v.versionOf(ctx, n.(node.File), stored)
			return openFile{opened{info}, file.(openFile).SectionReader}, nil
		}
		listing := file.(*openDir)
		listing.info = info
		listing.keep, err = v.filter(ctx, name, dir, d, below)
		return listing, err
	})
}

// Stat implements fs.StatFS.
func (v *exportView) Stat(name string) (fs.FileInfo, error) {
	file, err := v.Open(name)
	if err != nil {
		return nil, err
	}
	return file.Stat()
}

// filter says which entries of dir to copy, or is nil for all.
// It lies at the path below in the dataset d, which may be nil.
func (v *exportView) filter(ctx context.Context, name string, dir node.Dir, d *exportedDataset, below string) (entryFilter, error) {
	switch dir.(type) {
	case *mirrorDir, *node.Fixed:
		if d == nil || isSplits(d.dataset) {
			return func(ctx context.Context, entry string) bool { return !isAddedInside(ctx, dir, entry) }, nil
		}
	}
	if d == nil {
		return nil, nil
	}
	if inFiles, ok := strings.CutPrefix(below+"/", "files/"); ok && len(d.archives) > 0 && (name == v.top || inFiles == "") {
		if err := d.checkFiles(ctx, inFiles, name == v.top); err != nil {
			v.noteIncomplete(err)
		}
	}
	if below != "" && name == v.top {
		return nil, nil
	}
	p, err := d.once.Get(ctx, d.portion)
	if below == "" && p.names != nil {
		return func(_ context.Context, entry string) bool { return slices.Contains(p.names, entry) }, err
	} else if names := p.below[below]; names != nil {
		return func(_ context.Context, entry string) bool { return names[entry] }, err
	}
	return nil, err
}

// isAddedInside reports a NAME.d that the tree lists beside a mirrored NAME.
func isAddedInside(ctx context.Context, dir node.Dir, name string) bool {
	if !strings.HasSuffix(name, node.OpenSuffix) {
		return false
	}
	if mirror, ok := dir.(*mirrorDir); ok {
		_, isLink := mirror.link(ctx, name)
		_, err := source.Find(ctx, mirror.dir, name)
		return !isLink && (node.Absent(err) || mirror.opensOnlyByName(ctx, name))
	}
	child, _ := dir.Lookup(ctx, name)
	switch child.(type) {
	case *mirrorDir, *mirrorFile, *node.Fixed:
		return false
	}
	return true
}

// versionOf returns what differs whenever the bytes of a file may, given that
// Version and ChangedSince find no change. It is "" if that cannot be told.
func (v *exportView) versionOf(ctx context.Context, file node.File, info fs.FileInfo) string {
	if mirrored, ok := file.(*mirrorFile); ok {
		return source.KeyOf(mirrored.File)
	}
	switch age := v.started.Sub(info.ModTime()); {
	case !v.served.Remote && age < 0: // A store too large to survey has the present time.
		return "present"
	case v.served.Remote && age < clockSlack:
		content, err := file.Content(ctx)
		if err != nil {
			return ""
		}
		return source.KeyOf(content)
	}
	return fmt.Sprint(info.ModTime().UnixNano())
}

// Version implements node.Exportable.
func (v *exportView) Version() string {
	version := v.datasets.Version()
	if summary, err := fs.ReadFile(v.Tree, infoName); err == nil && version != "" { // a remote store's shape is in no key
		version += string(summary)
	}
	return version
}

// ChangedSince implements node.Exportable.
func (v *exportView) ChangedSince(then time.Time) bool { return v.datasets.ChangedSince(then) }

// Uses implements node.Exportable.
func (v *exportView) Uses(local string) bool { return v.datasets.Uses(local) }

// Holds implements node.Exportable.
func (v *exportView) Holds(local string) bool {
	holds, _ := at(v.Tree, "open", v.top, true, func(ctx context.Context, n node.Node) (bool, error) { return mirrors(ctx, n, local), nil })
	return holds
}

// mirrors reports whether n shows a local directory in which a path lies.
func mirrors(ctx context.Context, n node.Node, local string) bool {
	switch n := n.(type) {
	case *mirrorDir:
		return source.IsInside(local, n.dir)
	case *datasetDir:
		return isSplits(n.dataset) && mirrors(ctx, n.Dir, local)
	case *node.Fixed:
		return slices.ContainsFunc(n.Children, func(child node.Child) bool {
			if child.Unlisted || child.Type != fs.ModeDir {
				return false
			}
			opened, _ := child.Open(ctx)
			return mirrors(ctx, opened, local)
		})
	}
	return false
}

type exportedInfo struct {
	fs.FileInfo
	denied  fs.FileMode
	version string
}

func (i exportedInfo) Mode() fs.FileMode { return i.FileInfo.Mode() &^ i.denied }

// Version implements node.Versioned.
func (i exportedInfo) Version() string { return i.version }
