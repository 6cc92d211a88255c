package fs

import (
	"errors"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// An ownMount is the server's way into its own mount. Only lookUp waits for
// an answer of the server, which none but a bystander may do.
type ownMount struct {
	// clone is a private copy of the mount, whose open files do not make the
	// real one busy for umount. Only root can have one; else it is AT_FDCWD.
	clone  int
	point  string
	reader uint32
}

// openOwnMount prepares to prefetch for a thread.
func openOwnMount(point string, reader uint32) ownMount {
	clone, err := unix.OpenTree(unix.AT_FDCWD, point, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC)
	if err != nil {
		return ownMount{unix.AT_FDCWD, point, reader}
	}
	return ownMount{clone: clone}
}

func (m ownMount) close() {
	if m.clone != unix.AT_FDCWD {
		unix.Close(m.clone)
	}
}

// resolveCached is RESOLVE_CACHED, of Linux 5.12: a path fails rather than cause a LOOKUP.
const resolveCached = 0x20

// lookUp has the kernel learn a path.
func (m ownMount) lookUp(path string) error {
	return m.withFile(path, 0, func(int) error { return nil })
}

// willNeed starts the kernel's reading of a file into its cache.
func (m ownMount) willNeed(path string, size int64) error {
	return m.withFile(path, resolveCached, func(fd int) (err error) {
		const step = 128 << 10 // one call reads no more than the mount's read-ahead, which is at least this
		for off := int64(0); off < size && err == nil; off += step {
			err = unix.Fadvise(fd, off, step, unix.FADV_WILLNEED)
		}
		return err
	})
}

// dontNeed takes a file out of the kernel's cache. Unlike NOTIFY_INVAL_INODE, it
// skips a page that a READ has locked.
func (m ownMount) dontNeed(path string) error {
	return m.withFile(path, resolveCached, func(fd int) error { return unix.Fadvise(fd, 0, 0, unix.FADV_DONTNEED) })
}

// withFile, with resolveCached, does nothing for a name that the kernel has forgotten.
// The caller knows that the kernel no longer sends OPEN or FLUSH.
func (m ownMount) withFile(path string, resolve uint64, use func(fd int) error) error {
	if m.reader != 0 && errors.Is(unix.Kill(int(m.reader), 0), unix.ESRCH) {
		return errReaderLeft // and umount may come next
	}
	how := unix.OpenHow{Flags: unix.O_RDONLY | unix.O_CLOEXEC | unix.O_NONBLOCK, Resolve: resolve | unix.RESOLVE_NO_SYMLINKS}
	fd, err := unix.Openat2(m.clone, filepath.Join(m.point, path), &how)
	if errors.Is(err, unix.EAGAIN) {
		return nil
	} else if err != nil {
		return err
	}
	defer unix.Close(fd)
	return use(fd)
}
