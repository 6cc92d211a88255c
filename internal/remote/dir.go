package remote

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/glob"
	"github.com/arrayfs/arrayfs/internal/source"
)

const (
	pageSize = 1000
	// maxListed bounds the names in one directory, and the pages that bring them.
	maxListed = 50_000_000
)

// landmarks are files that show a directory to exist where it cannot be listed.
var landmarks = []string{"zarr.json", ".zarray", ".zgroup", ".zmetadata", "dataset_info.json", "chunks.b2frame"}

// A dir is a prefix in a bucket, or a directory on a web server.
type dir struct {
	store *store
	at    address
	// browsed is set by a listing, after which files are opened for their size.
	browsed atomic.Bool
}

func (d *dir) Name() string { return d.at.name() }

func (d *dir) place() source.Place { return source.Place{Dir: d, Base: d.at.base()} }

func (d *dir) inside(rel string, isDir bool) (address, error) {
	if !filepath.IsLocal(rel) || strings.ContainsRune(rel, 0) || !isDir && path.Clean(rel) == "." {
		return nil, fault.Missingf("%s: %q is not a name inside it", d.Name(), rel)
	}
	return d.at.join(path.Clean(rel), isDir), nil
}

func (d *dir) Open(rel string) (source.Source, error) {
	at, err := d.inside(rel, false)
	if err != nil {
		return nil, err
	}
	file, err := d.store.open(at, !d.browsed.Load() || strings.Contains(rel, "/"))
	if err != nil {
		return nil, err
	}
	return file, nil
}

// Sub takes a directory on trust where it cannot be listed, unless the server
// has already said that it knows nothing of that name.
func (d *dir) Sub(rel string) (source.Dir, error) {
	at, err := d.inside(rel, true)
	if err != nil {
		return nil, err
	}
	sub := &dir{store: d.store, at: at}
	if err := sub.confirm(!d.store.denied(d.at.join(path.Clean(rel), false))); err != nil {
		return nil, err
	}
	return sub, nil
}

// confirm fails unless the directory exists. Where no listing can tell, it
// looks for a landmark, or with trust set assumes the best.
func (d *dir) confirm(trust bool) error {
	if at, ok := d.at.(s3Address); ok {
		found := at.key == ""
		err := d.pages("", 1, func(p page) bool {
			found = found || len(p.items) > 0
			return !found
		})
		if err == nil && !found {
			return fault.Missingf("%s: no key begins with this prefix", d.Name())
		}
		if !errors.Is(err, errRefused) {
			return err
		}
	}
	if trust {
		return nil
	}
	for _, name := range landmarks {
		if _, err := d.Open(name); !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, errRefused) {
			return err
		}
	}
	return fault.Missingf("%s: there is no such directory", d.Name())
}

// pages visits the pages of a listing for as long as visit asks for more.
func (d *dir) pages(prefix string, size int32, visit func(page) (more bool)) error {
	seen := map[string]bool{}
	for token, listed := "", 0; ; {
		var p page
		if err := d.store.retry(d.at, func(a *attempt) (err error) {
			p, err = d.at.list(a, prefix, token, size)
			return err
		}); err != nil {
			return err
		}
		if !visit(p) || p.next == "" {
			return nil
		}
		if listed += max(len(p.items), pageSize); seen[p.next] || listed > maxListed {
			return fmt.Errorf("%s: its listing does not end, or is past the limit of %d names", d.Name(), maxListed)
		}
		token, seen[p.next] = p.next, true
	}
}

// items lists what begins with prefix, by name. A directory wins over a file.
func (d *dir) items(prefix string) ([]item, error) {
	var all []item
	err := d.pages(prefix, pageSize, func(p page) bool {
		all = append(all, p.items...)
		return true
	})
	all = slices.DeleteFunc(all, func(it item) bool { return !it.isPlain() })
	slices.SortFunc(all, func(a, b item) int {
		if a.name == b.name && a.isDir {
			return -1
		}
		if a.name == b.name && b.isDir {
			return 1
		}
		return strings.Compare(a.name, b.name)
	})
	return slices.CompactFunc(all, func(a, b item) bool { return a.name == b.name }), err
}

func (d *dir) List() ([]source.Entry, error) {
	items, err := d.items("")
	if err != nil {
		return nil, err
	}
	d.browsed.Store(true)
	entries := make([]source.Entry, len(items))
	for i, it := range items {
		entries[i] = source.Entry{Name: it.name, IsDir: it.isDir}
		if it.version != nil {
			_, _ = d.listed(it) // so that opening it needs no request
		}
	}
	return entries, nil
}

// listed returns the object that a listing describes.
func (d *dir) listed(it item) (*object, error) {
	at := d.at.join(it.name, false)
	if it.version == nil {
		return d.store.open(at, false)
	}
	return d.store.remember(at, func() (*object, error) { return d.store.newObject(at, *it.version), nil })
}

// glob returns what matches a pattern below d. Only names that begin as a pattern does are listed.
func (d *dir) glob(pattern string) (places []source.Place, err error) {
	below := func(rel string) *dir {
		if rel == "." {
			return d
		}
		return &dir{store: d.store, at: d.at.join(rel, true)}
	}
	listed := map[string]item{}
	list := func(rel, pattern string, dirsOnly bool) (names []string, err error) {
		items, err := below(rel).items(glob.Prefix(pattern))
		for _, it := range items {
			if it.isDir || !dirsOnly {
				names, listed[path.Join(rel, it.name)] = append(names, it.name), it
			}
		}
		return names, err
	}
	matches, err := glob.Expand(pattern, list)
	if err != nil {
		return nil, err
	}
	for _, match := range matches {
		if _, ok := listed[match]; !ok { // its last part has no wildcard
			if _, err := list(path.Dir(match), path.Base(match), false); err != nil {
				return nil, err
			}
		}
		if it, ok := listed[match]; ok && it.isDir {
			places = append(places, below(match).place())
		} else if ok {
			parent := below(path.Dir(match))
			file, err := parent.listed(it)
			if err != nil {
				return nil, err
			}
			places = append(places, source.Place{File: file, Dir: parent, Base: it.name})
		}
	}
	return places, nil
}
