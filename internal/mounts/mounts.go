// Package mounts prepares mount points, and finds, asks and ends the arrayfs
// mounts of this machine from outside the processes that serve them.
package mounts

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/moby/sys/mountinfo"
)

// Subtype follows "fuse." in the mount table.
const Subtype = "arrayfs"

// An overlay of ours is known by the start of its source if it is the kernel's.
// fuse-overlayfs takes no source, and shows its subtype there.
const (
	OverlayPrefix  = Subtype + ":"
	OverlaySubtype = Subtype + "-overlay"
)

// An Entry is one of our lines in the mount table.
type Entry struct {
	Point, Source string
	// Device is "major:minor".
	Device string
	// Overlaid is set where the line is that of an overlay above the tree.
	Overlaid bool
}

// Name is what the mount table shows as the source. The kernel refuses a long one.
func Name(sources []string) string {
	const limit = 200
	name := sources[0][:min(len(sources[0]), limit)]
	if len(sources) > 1 {
		name += fmt.Sprintf(" (+%d)", len(sources)-1)
	}
	return strings.ToValidUTF8(name, "?")
}

// MaxRead is the longest read that a mount asks for, and the kernel allows by default.
const MaxRead = 1 << 20

func isOurs(line *mountinfo.Info) bool {
	if line.FSType == "fuse" && line.Source == "none" { // gVisor keeps no subtype or source, so the options must tell
		return strings.Contains(line.VFSOptions+",", fmt.Sprintf(",max_read=%d,", MaxRead))
	}
	return line.FSType == "fuse."+Subtype || isOverlay(line)
}

func isOverlay(line *mountinfo.Info) bool {
	return line.FSType == "overlay" && strings.HasPrefix(line.Source, OverlayPrefix) || line.FSType == "fuse."+OverlaySubtype
}

// List returns our mounts, oldest first.
func List() ([]Entry, error) {
	lines, err := mountinfo.GetMounts(func(line *mountinfo.Info) (skip, stop bool) { return !isOurs(line), false })
	if err != nil {
		return nil, fmt.Errorf("the table of mounts is in /proc, which cannot be read (%w); run `mount -t proc proc /proc`", err)
	}
	var entries []Entry
	for _, line := range lines {
		entry := Entry{line.Mountpoint, line.Source, fmt.Sprintf("%d:%d", line.Major, line.Minor), isOverlay(line)}
		if entry.Overlaid {
			entry.Source = strings.TrimPrefix(entry.Source, OverlayPrefix)
		}
		entries = append(entries, entry)
	}
	return entries, nil
}

// RealPath returns a mount point as the mount table spells it. It works on a
// mount whose server has ended, and on a last element that does not exist.
func RealPath(point string) (string, error) {
	point, err := filepath.Abs(point)
	if err != nil {
		return "", err
	}
	if real, err := filepath.EvalSymlinks(point); err == nil {
		return real, nil
	}
	parent, err := RealPath(filepath.Dir(point))
	return filepath.Join(parent, filepath.Base(point)), err
}

// At returns the newest of our mounts at point.
func At(point string) (Entry, bool) {
	point, _ = RealPath(point)
	return AtRealPath(point)
}

// AtRealPath is At for a result of RealPath. It sends the mount no request.
func AtRealPath(point string) (Entry, bool) {
	entries, _ := List() // with no mount table there are no mounts
	for _, entry := range slices.Backward(entries) {
		if entry.Point == point {
			return entry, true
		}
	}
	return Entry{}, false
}

// Holding returns the point of the mount of ours that name lies in, or else
// name. It looks at nothing inside the mount, which could add to its errors.
func Holding(name string) string {
	absolute, _ := filepath.Abs(name)
	for end := 1; end <= len(absolute); end++ {
		if end == len(absolute) || absolute[end] == '/' {
			if entry, ok := At(absolute[:end]); ok {
				return entry.Point
			}
		}
	}
	return name
}

// Dead reports whether the mount's server has ended.
func (m Entry) Dead() bool {
	var err error
	if m.Overlaid { // it answers statfs itself
		_, err = os.Lstat(m.statusFile())
	} else {
		err = syscall.Statfs(m.Point, new(syscall.Statfs_t))
	}
	return errors.Is(err, syscall.ENOTCONN) || errors.Is(err, syscall.ECONNABORTED)
}

// Unmount ends the mount. With lazy, one that is in use leaves the directory
// tree at once, and ends when its last file is closed.
func (m Entry) Unmount(lazy bool) error {
	const detach = 2 // MNT_DETACH
	flags, args := 0, []string{"-u"}
	if lazy {
		flags, args = detach, append(args, "-z")
	}
	var err error
	// A server that prefetches may have a file of its own mount open for a moment.
	for pause := time.Duration(0); pause < 300*time.Millisecond; pause = 4*pause + 10*time.Millisecond {
		time.Sleep(pause)
		if err = syscall.Unmount(m.Point, flags); errors.Is(err, syscall.EPERM) {
			err = fusermount(append(args, "--", m.Point))
		}
		if !errors.Is(err, syscall.EBUSY) {
			break
		}
	}
	if errors.Is(err, syscall.EBUSY) {
		return fmt.Errorf("%s: it is in use; leave it and close its files (`fuser -m` lists who has them), or pass --lazy", m.Point)
	} else if err != nil {
		return fmt.Errorf("%s: cannot unmount: %w", m.Point, err)
	}
	return nil
}

// Fusermount returns the path of the helper through which ordinary users mount.
func Fusermount() (string, error) {
	if path, err := exec.LookPath("fusermount3"); err == nil {
		return path, nil
	}
	return exec.LookPath("fusermount")
}

func fusermount(args []string) error {
	path, err := Fusermount()
	if err != nil {
		return err
	}
	helper := exec.Command(path, args...)
	helper.Env = append(os.Environ(), "LC_ALL=C")
	said, err := helper.CombinedOutput()
	switch {
	case err == nil:
		return nil
	case bytes.Contains(said, []byte("busy")):
		return syscall.EBUSY
	case bytes.Contains(said, []byte("not found in /etc/mtab")):
		return errors.New("it is another user's; that user or root can unmount it")
	}
	return fmt.Errorf("%s (%w)", bytes.TrimSpace(said), err)
}
