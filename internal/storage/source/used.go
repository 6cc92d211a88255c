package source

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// An identity tells a local file from all others, whatever its names.
type identity struct{ device, inode uint64 }

func identityOf(info fs.FileInfo) identity {
	s := stampOf(info)
	return identity{s.device, s.inode}
}

// usedFiles is what a Local has opened. A nil *usedFiles keeps nothing.
type usedFiles struct {
	files    sync.Map // identity to stamp
	datasets sync.Map // identity to path, of directories that are datasets
	mirrors  sync.Map // identity to path, of directories that are shown as they are
	stopped  atomic.Bool

	// below has the files in datasets and mirrors, once one has been asked about by another name.
	below    map[identity]bool
	walked   map[identity]bool
	learning sync.Mutex
}

func (u *usedFiles) addFile(info fs.FileInfo) {
	if u != nil && !u.stopped.Load() {
		u.files.Store(identityOf(info), stampOf(info))
	}
}

func (u *usedFiles) addDataset(d *localDir) {
	if u != nil && !u.stopped.Load() {
		u.datasets.Store(identityOf(d.info), filepath.Join(d.root, d.rel))
	}
}

// TrackMirror makes the files that are below dir count as used, though not those that are added later.
func (l *Local) TrackMirror(dir Dir) {
	if d, ok := dir.(*localDir); ok && l.used != nil {
		l.used.mirrors.Store(identityOf(d.info), filepath.Join(d.root, d.rel))
	}
}

// StopTracking keeps the memory for TrackFiles from growing any further.
func (l *Local) StopTracking() { l.used.stopped.Store(true) }

// Uses reports whether path is a file that was opened or is mirrored, under any name, or
// lies in a directory that is a dataset. It need not exist. Uses needs TrackFiles.
func (l *Local) Uses(path string) bool {
	absolute, _ := filepath.Abs(path)
	if liesIn(&l.used.datasets, filepath.Dir(absolute)) {
		return true
	}
	info, err := os.Stat(path)
	if err != nil {
		return false
	}
	if _, used := l.used.files.Load(identityOf(info)); used || liesIn(&l.used.datasets, absolute) {
		return true
	}
	// A file elsewhere can be a chunk only through a hard link, or a link that is followed.
	return !info.IsDir() && (liesIn(&l.used.mirrors, absolute) ||
		(stampOf(info).owners.links > 1 || l.options.FollowLinks) && l.isBelow(info))
}

// liesIn reports whether path, or a real directory above it, is among dirs.
func liesIn(dirs *sync.Map, path string) bool {
	isEmpty := true
	for range dirs.Range {
		isEmpty = false
		break
	}
	for resolved := false; !isEmpty; path = filepath.Dir(path) {
		if !resolved { // what lies above a real path is real
			if real, err := filepath.EvalSymlinks(path); err == nil {
				path, resolved = real, true
			}
		}
		if info, err := os.Stat(path); err == nil {
			if _, used := dirs.Load(identityOf(info)); used {
				return true
			}
		}
		if path == filepath.Dir(path) {
			break
		}
	}
	return false
}

// IsInside reports whether path, which need not exist, is dir or lies below it.
func IsInside(path string, dir Dir) bool {
	d, ok := dir.(*localDir)
	if !ok {
		return false
	}
	var only sync.Map
	only.Store(identityOf(d.info), nil)
	absolute, _ := filepath.Abs(path)
	return liesIn(&only, absolute)
}

// isBelow reports whether a dataset's directory or a mirrored one holds the file.
func (l *Local) isBelow(file fs.FileInfo) bool {
	u := l.used
	u.learning.Lock()
	defer u.learning.Unlock()
	if u.below == nil {
		u.below, u.walked = map[identity]bool{}, map[identity]bool{}
	}
	for _, dirs := range []*sync.Map{&u.datasets, &u.mirrors} {
		for _, path := range dirs.Range {
			l.walk(path.(string), u.walked, func(info fs.FileInfo) { u.below[identityOf(info)] = true })
		}
	}
	return u.below[identityOf(file)]
}

// walk visits path and what it holds, as far as that can be read, but no directory twice.
func (l *Local) walk(path string, walked map[identity]bool, visit func(fs.FileInfo)) {
	info, err := os.Lstat(path)
	if err == nil && info.Mode().Type() == fs.ModeSymlink && l.options.FollowLinks {
		info, err = os.Stat(path)
	}
	if err != nil || walked[identityOf(info)] {
		return
	}
	if visit(info); info.IsDir() {
		walked[identityOf(info)] = true
		entries, _ := os.ReadDir(path)
		for _, entry := range entries {
			l.walk(filepath.Join(path, entry.Name()), walked, visit)
		}
	}
}

// Version differs whenever one of the files that were opened so far does, or a
// dataset's directory is another. It needs TrackFiles.
func (l *Local) Version() string {
	var lines []string
	for _, s := range l.used.files.Range {
		s := s.(stamp)
		lines = append(lines, fmt.Sprint(s.inode, s.size, s.mtime, s.ctime)) // a device's number can change with each boot
	}
	for id := range l.used.datasets.Range {
		lines = append(lines, fmt.Sprint(id.(identity).inode))
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}

// ChangedSince reports whether a file that was opened, or anything in a dataset's directory,
// was written, added or removed at that time or later. It needs TrackFiles.
func (l *Local) ChangedSince(then time.Time) (changed bool) {
	for _, s := range l.used.files.Range {
		changed = changed || s.(stamp).ctime >= then.UnixNano()
	}
	walked := map[identity]bool{}
	for _, path := range l.used.datasets.Range {
		l.walk(path.(string), walked, func(info fs.FileInfo) { changed = changed || stampOf(info).ctime >= then.UnixNano() })
	}
	return changed
}
