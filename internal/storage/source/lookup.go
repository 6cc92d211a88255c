package source

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/arrayfs/arrayfs/internal/fault"
)

// A found is what a path in a local directory leads to.
type found struct {
	info fs.FileInfo
	// denied is what it, and every directory on the way to it, withholds.
	denied fs.FileMode
	// linked is set where the way led through a symbolic link.
	linked bool
}

// lookup follows a path one element at a time. The error is fs.ErrNotExist
// only where a directory that is still the same one does not have the name.
func (d *localDir) lookup(path string) (found, error) {
	if !filepath.IsLocal(path) || strings.ContainsRune(path, 0) {
		return found{}, fault.Missingf("%s: %q is not a name inside it", d.name, path)
	}
	at, reached := found{denied: d.denied}, "."
	var err error
	for element := range strings.SplitSeq(filepath.Clean(path), "/") {
		next := filepath.Join(reached, element)
		if at, err = d.step(at, next); err != nil {
			break
		}
		reached = next
	}
	// These checks come last, so that they vouch for what was seen before them.
	if changed := d.checkIdentity(); changed != nil {
		return found{}, changed
	}
	if errors.Is(err, fs.ErrNotExist) && !d.snapshot.IsZero() {
		if parent, statErr := os.Stat(d.pathOf(reached)); statErr != nil || d.changedSinceSnapshot(parent) {
			return found{}, d.written(reached)
		}
	}
	return at, err
}

// step goes on from the directory at to its entry at path.
func (d *localDir) step(at found, path string) (found, error) {
	info, err := d.lstat(path)
	if err != nil {
		return at, err
	}
	if path != "." && d.changedSinceSnapshot(info) {
		return at, d.written(path)
	}
	if info.Mode().Type() == fs.ModeSymlink {
		if info, err = d.stat(path, opener.Stat); errors.Is(err, fs.ErrNotExist) {
			return at, fault.Unsupportedf("%s: it is a symbolic link that leads to nothing; fetch its target, as with git annex get", d.nameOf(path))
		} else if err != nil {
			return at, err
		}
		if d.changedSinceSnapshot(info) {
			return at, d.written(path)
		}
		at.denied, at.linked = at.denied|d.deniedAbove(path), true
	}
	at.info, at.denied = info, at.denied|deniedBy(info)
	return at, nil
}

// lstat needs no confinement, since lookup has checked each link before path's last element.
func (d *localDir) lstat(path string) (fs.FileInfo, error) {
	info, err := os.Lstat(d.pathOf(path))
	if err != nil {
		return nil, pathError(d.nameOf(path), err)
	}
	return info, nil
}

func (d *localDir) pathOf(path string) string {
	return d.local.uncover(filepath.Join(d.root, d.rel, path))
}

func (d *localDir) checkIdentity() error {
	info, err := os.Stat(d.pathOf("."))
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
		return pathError(d.name, err)
	}
	if err != nil || identityOf(info) != identityOf(d.info) {
		return fault.Transientf("%s: the directory was moved, replaced or deleted after it was opened; mount it again", d.name)
	}
	return nil
}

// Snapshot implements Snapshotter. It goes by ctime, which no program can set
// and which a rename moves, so it needs no list of the files.
func (d *localDir) Snapshot() Dir {
	if !d.snapshot.IsZero() {
		return d
	}
	frozen := *d
	frozen.snapshot = time.Now()
	if ctime := time.Unix(0, stampOf(d.info).ctime); ctime.After(frozen.snapshot) { // A file server's clock may be ahead.
		frozen.snapshot = ctime
	}
	d.local.used.addDataset(d)
	return &frozen
}

func (d *localDir) changedSinceSnapshot(info fs.FileInfo) bool {
	return !d.snapshot.IsZero() && stampOf(info).ctime > d.snapshot.UnixNano()
}

func (d *localDir) written(path string) error {
	return fault.Transientf("%s: it was written after the dataset was opened, or its file server's clock is ahead; mount it again once it is complete", d.nameOf(path))
}

// deniedAbove returns what the directories above a link's target withhold,
// other than those above the root, which the user chose to reach through.
func (d *localDir) deniedAbove(link string) (denied fs.FileMode) {
	const all = 0o077
	target, err := filepath.EvalSymlinks(filepath.Dir(d.pathOf(link)))
	if err == nil {
		target, err = filepath.EvalSymlinks(filepath.Join(target, filepath.Base(link)))
	}
	if err != nil {
		return all
	}
	for dir := filepath.Dir(target); !strings.HasPrefix(d.root+"/", strings.TrimSuffix(dir, "/")+"/"); dir = filepath.Dir(dir) {
		info, err := os.Stat(d.local.uncover(dir))
		if err != nil {
			return all
		}
		denied |= deniedBy(info)
	}
	return denied
}

var ownGroup = uint32(os.Getgid())

// deniedBy returns what a local file withholds. The tree's files belong to this
// process's group, so what is open to only some other group is open to none.
func deniedBy(info fs.FileInfo) fs.FileMode {
	denied := Denies(info.Mode())
	if denied != 0 && stampOf(info).owners.gid != ownGroup {
		return 0o077
	}
	return denied
}
