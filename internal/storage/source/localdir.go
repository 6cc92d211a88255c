package source

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/arrayfs/arrayfs/internal/fault"
)

// A localDir is the directory rel below root. Links may lead anywhere below
// root, which is the directory that the user named or that holds their file,
// and in the Hub's cache to its blobs.
type localDir struct {
	local     *Local
	name      string
	root, rel string
	info      fs.FileInfo // as it was when it was opened
	// denied is what it, and the directories from root down to it, withhold.
	denied fs.FileMode
	// snapshot is when it was opened as a dataset, or zero.
	snapshot time.Time
}

// opener is what os.Root and the whole file system have in common.
type opener interface {
	OpenFile(name string, flag int, perm fs.FileMode) (*os.File, error)
	Stat(name string) (fs.FileInfo, error)
	Lstat(name string) (fs.FileInfo, error)
	Readlink(name string) (string, error)
}

type unconfined struct{}

func (unconfined) Stat(name string) (fs.FileInfo, error)  { return os.Stat(name) }
func (unconfined) Lstat(name string) (fs.FileInfo, error) { return os.Lstat(name) }
func (unconfined) Readlink(name string) (string, error)   { return os.Readlink(name) }

func (unconfined) OpenFile(name string, flag int, perm fs.FileMode) (*os.File, error) {
	return os.OpenFile(name, flag, perm)
}

// at calls do on a path in d. The root is opened each time, so that thousands
// of directories hold no descriptors.
func at[T any](d *localDir, path string, do func(opener, string) (T, error)) (result T, err error) {
	if !filepath.IsLocal(path) || strings.ContainsRune(path, 0) {
		return result, fault.Missingf("%s: %q is not a name inside it", d.name, path)
	}
	l, rootPath, rel := d.local, d.root, filepath.Join(d.rel, path)
	whole := filepath.Join(rootPath, rel)
	if l.options.FollowLinks {
		return do(unconfined{}, l.uncover(whole))
	}
	if l.uncover(whole) != whole && l.uncover(rootPath) == rootPath {
		rootPath = l.options.MountPoint
		rel = "." + strings.TrimPrefix(whole, rootPath)
	}
	result, err = within(l.uncover(rootPath), rel, do)
	if _, isErrno := errors.AsType[syscall.Errno](err); err != nil && !isErrno { // A link leads outside.
		if blobs, rel, ok := l.blobOf(whole); ok {
			return within(l.uncover(blobs), rel, do)
		}
	}
	return result, err
}

// within calls do on a path that cannot lead out of dir.
func within[T any](dir, rel string, do func(opener, string) (T, error)) (result T, err error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return result, err
	}
	defer root.Close()
	return do(root, rel)
}

func (d *localDir) Name() string { return d.name }

func (d *localDir) nameOf(path string) string { return filepath.Join(d.name, path) }

func (d *localDir) open(path string) (*os.File, error) {
	return at(d, path, func(o opener, path string) (*os.File, error) { return o.OpenFile(path, openFlags, 0) })
}

func (d *localDir) stat(path string, how func(opener, string) (fs.FileInfo, error)) (fs.FileInfo, error) {
	info, err := at(d, path, how)
	if err == nil && d.local.isOwnMount(info) {
		return nil, fault.Unsupportedf("%s: a link leads into this very mount; mount it somewhere else", d.nameOf(path))
	}
	return info, d.explain(path, err)
}

func (d *localDir) explain(path string, err error) error {
	if _, fromSystem := err.(*fs.PathError); fromSystem { //nolint:errorlint // os returns it unwrapped
		return pathError(d.nameOf(path), err)
	}
	return err
}

func (d *localDir) Open(_ context.Context, path string) (Source, error) {
	at, err := d.lookup(path)
	switch {
	case err != nil:
		return nil, err
	case at.info.IsDir():
		return nil, fault.Missingf("%s: %w", d.nameOf(path), syscall.EISDIR)
	case !at.info.Mode().IsRegular():
		return nil, fault.Unsupportedf("%s: it is a pipe, socket or device, not a file", d.nameOf(path))
	case d.snapshot.IsZero() || at.linked: // A snapshot's own files are known by their directory.
		d.local.used.addFile(at.info)
	}
	return newLocalFile(d.local, d.nameOf(path), at, func() (*os.File, error) { return d.open(path) }), nil
}

func (d *localDir) Sub(_ context.Context, path string) (Dir, error) {
	at, err := d.lookup(path)
	if err != nil {
		return nil, err
	}
	if !at.info.IsDir() {
		return nil, pathError(d.nameOf(path), syscall.ENOTDIR)
	}
	sub := d.below(path, at)
	if at.linked && !d.snapshot.IsZero() {
		d.local.used.addDataset(sub)
	}
	return sub, nil
}

func (d *localDir) below(path string, at found) *localDir {
	sub := *d
	sub.name, sub.rel, sub.info, sub.denied = d.nameOf(path), filepath.Join(d.rel, path), at.info, at.denied
	return &sub
}

// entries returns up to n entries in the file system's order, or all if n is 0.
func (d *localDir) entries(n int) ([]fs.DirEntry, error) {
	file, err := d.open(".")
	if changed := d.checkIdentity(); changed != nil {
		if err == nil {
			file.Close()
		}
		return nil, changed
	} else if err != nil {
		return nil, d.explain(".", err)
	}
	defer file.Close()
	// In a Root, ReadDir asks for the status of every entry, the mount point's
	// too. On a copy of the descriptor it takes their types from the listing.
	fd, err := unix.FcntlInt(file.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, pathError(d.name, err)
	}
	listing := os.NewFile(uintptr(fd), d.name)
	defer listing.Close()
	entries, err := listing.ReadDir(n)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, d.explain(".", err)
	}
	if info, err := file.Stat(); err == nil && d.changedSinceSnapshot(info) {
		return nil, d.written(".")
	}
	return entries, nil
}

// Exceeds reports a local directory with more than n entries, and reads no more than that.
func Exceeds(dir Dir, n int) bool {
	d, ok := dir.(*localDir)
	if !ok {
		return false
	}
	entries, _ := d.entries(n + 1) // An error shows when it is listed.
	return len(entries) > n
}

// List leaves out pipes, sockets and devices. A link counts as what it leads to.
func (d *localDir) List(context.Context) ([]Entry, error) {
	found, err := d.entries(0)
	if err != nil {
		return nil, err
	}
	entries := make([]Entry, 0, len(found))
	for _, entry := range found {
		kind := entry.Type()
		if kind == fs.ModeSymlink {
			kind = 0 // One that leads nowhere is listed as a file.
			if info, err := d.stat(entry.Name(), opener.Stat); err == nil {
				kind = info.Mode().Type()
			}
		}
		if kind.IsDir() || kind.IsRegular() {
			entries = append(entries, Entry{Name: entry.Name(), IsDir: kind.IsDir()})
		}
	}
	slices.SortFunc(entries, ByName)
	return entries, nil
}

// Traits implements Described.
func (d *localDir) Traits() Traits {
	return Traits{Origin: Origin{ModTime: d.info.ModTime(), Denied: d.denied}}
}

// Lstat implements Linked.
func (d *localDir) Lstat(path string) (fs.FileInfo, error) { return d.stat(path, opener.Lstat) }

// Readlink implements Linked.
func (d *localDir) Readlink(path string) (string, error) {
	target, err := at(d, path, opener.Readlink)
	return target, d.explain(path, err)
}
