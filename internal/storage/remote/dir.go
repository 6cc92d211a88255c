package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/remote/backend"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// maxListed bounds the names in one directory, and the pages that bring them.
const maxListed = 50_000_000

// landmarks are files that show a directory to exist where it cannot be listed.
var landmarks = []string{"zarr.json", ".zarray", ".zgroup", ".zmetadata", "dataset_info.json", "chunks.b2frame"}

// A dir is a prefix in a bucket, or a directory on a web server.
type dir struct {
	client *client
	at     address
	// snapshot is shared by the directories of a dataset. Any other has a witness.
	snapshot *snapshot
	witness  atomic.Pointer[witness]
	// listing is the last one, after which files are opened for their size.
	listing atomic.Pointer[[]source.Entry]
	failure source.LastFailure
	// bare is set for a store that the user named with no path and no final slash.
	bare bool
}

// IsDatasetRepository reports the top of a store that is published as a dataset.
func (d *dir) IsDatasetRepository() bool { return d.at.key == "" && d.at.store.Traits().Dataset }

// OpensAsDataset reports whether the user meant that dataset, and not its files.
func (d *dir) OpensAsDataset() bool { return d.bare && d.IsDatasetRepository() }

// Traits implements source.Described.
func (d *dir) Traits() source.Traits { return source.Traits{Remote: true, Failure: d.failure.Load()} }

// note keeps a failure, unless another try would meet it too.
func (d *dir) note(err *error) {
	if isSettled(*err) {
		return
	}
	_ = d.failure.Note(*err)
	if d.snapshot != nil {
		_ = d.snapshot.of.failure.Note(*err)
	}
}

func (d *dir) below(at address) *dir { return &dir{client: d.client, at: at, snapshot: d.snapshot} }

func (d *dir) Name() string { return d.at.name() }

func (d *dir) place() source.Place { return source.Place{Dir: d, Base: d.at.base()} }

func (d *dir) inside(rel string, isDir bool) (address, error) {
	if !filepath.IsLocal(rel) || strings.ContainsRune(rel, 0) || !isDir && path.Clean(rel) == "." {
		return address{}, fault.Missingf("%s: %q is not a name inside it", d.Name(), rel)
	}
	return d.at.join(path.Clean(rel), isDir), nil
}

func (d *dir) Open(ctx context.Context, rel string) (_ source.Source, err error) {
	defer d.note(&err)
	at, err := d.inside(rel, false)
	if err != nil {
		return nil, err
	}
	open := func(ctx context.Context, d *dir, at address) (source.Source, error) {
		file, err := d.object(ctx, at, d.snapshot != nil || d.listing.Load() == nil || strings.Contains(rel, "/"))
		if err != nil {
			return nil, err
		}
		return d.content(ctx, file)
	}
	if d.mayBeEscaped(rel) {
		return resolve(ctx, d, path.Clean(rel), false, open)
	}
	return open(ctx, d, at)
}

// object returns the file at an address below d. If soon is set, the request
// that asks for its size also fetches its first block.
func (d *dir) object(ctx context.Context, at address, soon bool) (*object, error) {
	return d.client.remember(ctx, at, func(ctx context.Context) (*object, error) {
		file, err := d.client.probe(ctx, at, soon && !at.isFixed())
		if at.isListed() && !at.isFixed() && err == nil && file.Size() == 0 {
			// Some tools mark a directory with an empty object of its name.
			if found, err := d.below(at.join(".", true)).holdsAny(ctx); found {
				return nil, redacted{at.name(), backend.ErrDirectory}
			} else if err != nil && !errors.Is(err, fs.ErrPermission) {
				return nil, err
			}
		}
		if errors.Is(err, fs.ErrNotExist) && !errors.Is(err, backend.ErrDirectory) && d.lists(at) {
			return nil, fault.Transientf("%s: it is listed, but the server answered 404 Not Found", at.name())
		}
		return file, d.proven(ctx, at.join("..", true), err)
	})
}

// lists reports whether the last listing had a file at an address.
func (d *dir) lists(at address) bool {
	entries := d.listing.Load()
	if entries == nil || d.mayBeEscaped(at.base()) || d.at.child(at.base(), false).id() != at.id() {
		return false
	}
	i, found := slices.BinarySearchFunc(*entries, source.Entry{Name: at.base()}, source.ByName)
	return found && !(*entries)[i].IsDir
}

// content returns what a file of d holds. A web server's Content-Encoding is
// undone, as in a browser. A bucket gives its objects as it lists and stores
// them, except to a dataset, whose writer meant them to be decoded.
func (d *dir) content(ctx context.Context, file *object) (source.Source, error) {
	if err := d.admit(ctx, file); err != nil {
		return nil, err
	}
	if d.at.isListed() && d.snapshot == nil {
		return file, nil
	}
	return file.decoded(ctx)
}

func (d *dir) filePlace(ctx context.Context, file *object, base string) (source.Place, error) {
	content, err := d.content(ctx, file)
	return source.Place{File: content, Dir: d, Base: base}, err
}

func (d *dir) Sub(ctx context.Context, rel string) (_ source.Dir, err error) {
	defer d.note(&err)
	at, err := d.inside(rel, true)
	if err != nil {
		return nil, err
	}
	var sub *dir
	if d.mayBeEscaped(rel) {
		sub, err = resolve(ctx, d, path.Clean(rel), true, subAt)
	} else {
		sub, err = subAt(ctx, d, at)
	}
	if err != nil {
		return nil, err
	}
	return sub, nil
}

// subAt takes a directory on trust where it cannot be listed, unless the server
// has already said that it knows nothing of that name.
func subAt(ctx context.Context, d *dir, at address) (*dir, error) {
	sub := d.below(at)
	if err := sub.confirm(ctx, !d.client.denied(at)); err != nil {
		return nil, d.proven(ctx, at, err)
	}
	return sub, nil
}

// holdsAny reports whether the directory's listing has anything in it.
func (d *dir) holdsAny(ctx context.Context) (found bool, err error) {
	err = d.pages(ctx, backend.Query{Limit: 1}, func(p backend.Page) bool {
		found = len(p.Items) > 0
		return !found
	})
	return found, err
}

// confirm fails unless the directory exists. Where no listing can tell, it
// looks for a landmark, or with trust set assumes the best.
func (d *dir) confirm(ctx context.Context, trust bool) error {
	if d.at.isFixed() {
		return d.confirmByStat(ctx)
	}
	if d.at.isListed() {
		found, err := d.holdsAny(ctx)
		if err == nil && !found && d.at.key != "" {
			return fault.Missingf("%s: no key begins with this prefix", d.Name())
		}
		if !errors.Is(err, fs.ErrPermission) {
			return err
		}
	}
	if trust {
		return nil
	}
	for _, name := range landmarks {
		if _, err := d.Open(ctx, name); !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) {
			return err
		}
	}
	return fault.Missingf("%s: there is no such directory", d.Name())
}

// confirmByStat spares a listing of the directory, which may be long and never needed.
func (d *dir) confirmByStat(ctx context.Context) error {
	err := d.client.retry(ctx, d.at, func(a *attempt) error {
		_, err := d.at.store.Stat(a, strings.TrimSuffix(d.at.key, "/"))
		return err
	})
	if errors.Is(err, backend.ErrDirectory) {
		return nil
	}
	return cmp.Or(err, fault.Missingf("%s: it is a file, and not a directory", d.Name()))
}

// pages visits the pages of a listing for as long as visit asks for more.
func (d *dir) pages(ctx context.Context, q backend.Query, visit func(backend.Page) (more bool)) error {
	seen := map[string]bool{}
	for listed := 0; ; {
		var p backend.Page
		if err := d.client.retry(ctx, d.at, func(a *attempt) (err error) {
			p, err = d.at.list(a, q)
			return err
		}); err != nil {
			return err
		}
		if !visit(p) || p.Next == "" {
			return nil
		}
		if listed += max(len(p.Items), backend.PageSize); seen[p.Next] || listed > maxListed {
			return fmt.Errorf("%s: its listing does not end, or is past the limit of %d names", d.Name(), maxListed)
		}
		q.Token, seen[p.Next] = p.Next, true
	}
}

// items returns what begins with prefix, as the server lists it.
func (d *dir) items(ctx context.Context, prefix string) (all []item, err error) {
	err = d.pages(ctx, backend.Query{Prefix: prefix, Limit: backend.PageSize}, func(p backend.Page) bool {
		for _, it := range p.Items {
			all = append(all, item{Item: it})
		}
		return true
	})
	return all, err
}

func (d *dir) List(ctx context.Context) (_ []source.Entry, err error) {
	defer d.note(&err)
	items, err := d.items(ctx, "")
	if d.snapshot != nil && !fault.IsTransient(err) {
		err = cmp.Or(d.vouch(ctx, d.at), err)
	}
	if err != nil {
		return nil, err
	}
	// A prefix exists only while it has a key, and it had one when it was found.
	if d.at.isListed() && d.at.key != "" && len(items) == 0 {
		return nil, d.gone()
	}
	items = d.named(items)
	entries := make([]source.Entry, len(items))
	for i, it := range items {
		entries[i] = source.Entry{Name: it.name, IsDir: it.IsDir}
		// Opening it then needs no request. A dataset's short file takes one
		// either way, which also tells its Content-Encoding.
		if it.Version != nil && (d.snapshot == nil || it.Version.Size > blockSize) {
			_, _ = d.listed(ctx, it)
		}
	}
	d.listing.Store(new(slices.Clone(entries)))
	return entries, nil
}

// listed returns the object that a listing describes.
func (d *dir) listed(ctx context.Context, it item) (*object, error) {
	at := d.at.child(it.Part, false)
	if it.Version == nil {
		return d.object(ctx, at, false)
	}
	return d.client.remember(ctx, at, func(context.Context) (*object, error) { return d.client.newObject(at, *it.Version), nil })
}
