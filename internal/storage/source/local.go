package source

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/names/glob"
	"github.com/arrayfs/arrayfs/internal/resources/workers"
)

// An IO is a way to read local files.
type IO string

// Auto, which the empty IO also means, maps files unless they are short or on
// a network file system.
const (
	Auto  IO = "auto"
	Mmap  IO = "mmap"
	Pread IO = "pread"
)

// LocalOptions configure a Local.
type LocalOptions struct {
	IO IO
	// FollowLinks lets a symbolic link lead out of a source's directory.
	FollowLinks bool
	// MountPoint is the real, absolute path of a directory that is about to be
	// covered. Paths at or below it keep meaning what lies underneath, so that
	// a mount never reads from itself.
	MountPoint string
	// TrackFiles makes Uses work, at the cost of memory for each file that is opened.
	TrackFiles bool
	// Workers, unless nil, maps pages ahead of readers that go in order.
	Workers *workers.Pool
}

// A Local is the Locator of this machine's files. It owns their descriptors and
// mappings, and keeps only a bounded number of them open.
type Local struct {
	options LocalOptions
	workDir string
	covered *os.File // the directory under the mount point, or nil
	handles handleTable
	leases  leases
	used    *usedFiles
	closing sync.Once

	realDirs sync.Map // absolute path to the same with links resolved
	ownMount sync.Map // device number to whether it is the mount's own
	networks sync.Map // device number to whether it is a network file system
}

// NewLocal returns a store that takes relative paths from the present working directory.
func NewLocal(options LocalOptions) *Local {
	l := &Local{options: options, handles: handleTable{limit: handleLimit()}}
	// If either is missing, the paths that need it are missing too.
	l.workDir, _ = os.Getwd()
	l.covered, _ = os.Open(options.MountPoint)
	if options.TrackFiles {
		l.used = new(usedFiles)
	}
	return l
}

// Close gives up the descriptors and mappings, each once its last read ends.
func (l *Local) Close() {
	l.closing.Do(func() {
		l.handles.close()
		l.leases.close()
		if l.covered != nil {
			l.covered.Close()
		}
	})
}

// Locate implements Locator. The user named location, so its links are followed.
func (l *Local) Locate(_ context.Context, location string) (Place, error) {
	path, err := l.realPath(location)
	if err != nil {
		return Place{}, pathError(location, err)
	}
	info, err := os.Stat(l.uncover(path))
	if err != nil {
		return Place{}, pathError(location, err)
	}
	base := filepath.Base(path)
	if info.IsDir() {
		if path, err = l.realDir(path); err != nil {
			return Place{}, pathError(location, err)
		}
		return Place{Dir: &localDir{local: l, name: filepath.Clean(location), root: path, rel: ".", info: info, denied: deniedBy(info)}, Base: base}, nil
	}
	if !info.Mode().IsRegular() {
		return Place{}, fault.Unsupportedf("%s: it is a pipe, socket or device, and arrayfs needs to seek; save it as a file", location)
	}
	parent, err := os.Stat(l.uncover(filepath.Dir(path)))
	if err != nil {
		return Place{}, pathError(location, err)
	}
	l.used.addFile(info)
	file := newLocalFile(l, location, found{info: info, denied: deniedBy(info)}, func() (*os.File, error) { return os.OpenFile(l.uncover(path), openFlags, 0) })
	dir := &localDir{local: l, name: filepath.Dir(location), root: filepath.Dir(path), rel: ".", info: parent}
	return Place{File: file, Dir: dir, Base: base}, nil
}

// Glob implements Locator.
func (l *Local) Glob(ctx context.Context, pattern string) ([]Place, error) {
	matches, err := glob.Expand(filepath.Clean(pattern), l.listForGlob)
	if err != nil {
		return nil, err
	}
	var places []Place
	for _, match := range matches {
		place, err := l.Locate(ctx, match)
		if err == nil {
			places = append(places, place)
		} else if _, notLink := os.Readlink(match); notLink == nil || !errors.Is(err, fs.ErrNotExist) {
			return nil, err // a dead link stands for a shard that is gone
		}
	}
	return places, nil
}

func (l *Local) listForGlob(dir, pattern string, dirsOnly bool) (names []string, err error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, pathError(dir, err)
	}
	for _, entry := range entries {
		// Only root may enter lost+found. A link may lead to a directory.
		if !dirsOnly || (entry.IsDir() || !entry.Type().IsRegular() && pattern != glob.AnyDepth) && entry.Name() != "lost+found" {
			names = append(names, entry.Name())
		}
	}
	return names, nil
}

// realPath makes location absolute and resolves the links before its last element.
func (l *Local) realPath(location string) (string, error) {
	if location == "" {
		return "", syscall.ENOENT
	}
	if !filepath.IsAbs(location) {
		location = l.workDir + "/" + location
	}
	dir, base := filepath.Split(strings.TrimRight(location, "/"))
	dir, err := l.realDir("/" + dir)
	return filepath.Join(dir, base), err
}

func (l *Local) realDir(dir string) (string, error) {
	if real, ok := l.realDirs.Load(dir); ok {
		return real.(string), nil
	}
	real, err := filepath.EvalSymlinks(dir)
	if err == nil {
		l.realDirs.Store(dir, real)
	}
	return real, err
}

// uncover returns a path to the same file that does not pass through the mount.
func (l *Local) uncover(path string) string {
	rest, ok := strings.CutPrefix(path+"/", l.options.MountPoint+"/")
	if !ok || l.covered == nil {
		return path
	}
	return fmt.Sprintf("/proc/self/fd/%d/%s", l.covered.Fd(), filepath.Clean(rest))
}

// isOwnMount reports a file that a link has reached through the mount point.
// Holding it open would keep the mount from ever ending.
func (l *Local) isOwnMount(info fs.FileInfo) bool {
	if l.covered == nil {
		return false
	}
	deviceOf := func(info fs.FileInfo) uint64 { return stampOf(info).device }
	own, known := l.ownMount.Load(deviceOf(info))
	if !known {
		over, err := os.Stat(l.options.MountPoint)
		under, underErr := l.covered.Stat()
		own = err == nil && underErr == nil && deviceOf(over) == deviceOf(info) && deviceOf(under) != deviceOf(info)
		l.ownMount.Store(deviceOf(info), own)
	}
	return own.(bool)
}

// pathError names a file as the user knows it, and not by the path that was opened.
func pathError(name string, err error) error {
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err
	}
	errno, isErrno := errors.AsType[syscall.Errno](err)
	switch {
	case !isErrno: // os.Root has no exported error for this
		return fault.Unsupportedf("%s: a link leads outside the source (%w); pass --follow-links if you trust it", name, err)
	case errno == syscall.ENOTDIR || errno == syscall.ENAMETOOLONG:
		return fault.Missingf("%s: %w", name, err)
	}
	return fmt.Errorf("%s: %w", name, err)
}
