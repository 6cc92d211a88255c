package cache

import (
	"os"

	"golang.org/x/sys/unix"
)

// adviceFree gives anonymous pages back at once.
const adviceFree = unix.MADV_DONTNEED

// isMemory reports a file system whose files count against the machine's memory.
func isMemory(disk *unix.Statfs_t) bool {
	return uint32(disk.Type) == unix.TMPFS_MAGIC || uint32(disk.Type) == unix.RAMFS_MAGIC
}

// reserve gives a buffer of the file its place on the disk.
func reserve(file *os.File, b buffer) error {
	return unix.Fallocate(int(file.Fd()), 0, b.offset, int64(len(b.data)))
}

func unreserve(b buffer) { _ = unix.Madvise(b.data, unix.MADV_REMOVE) }

// adviseHugePages reports whether the mapping gets huge pages from now on.
func adviseHugePages(data []byte, wanted bool) bool {
	advice := unix.MADV_NOHUGEPAGE
	if wanted {
		advice = unix.MADV_HUGEPAGE
	}
	return unix.Madvise(data, advice) == nil && wanted
}
