package cache

import (
	"os"

	"golang.org/x/sys/unix"
)

// adviceFree lets the kernel take anonymous pages back.
const adviceFree = unix.MADV_FREE

func isMemory(*unix.Statfs_t) bool { return false }

// reserve gives a buffer of the file its place on the disk, by writing it.
func reserve(file *os.File, b buffer) error {
	_, err := file.WriteAt(make([]byte, len(b.data)), b.offset)
	return err
}

// unreserve keeps the place until the file is closed.
func unreserve(buffer) {}

func adviseHugePages([]byte, bool) bool { return false }
