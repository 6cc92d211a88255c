package diskcache

import (
	"os"
	"slices"

	"golang.org/x/sys/unix"
)

// minDirect is the length below which waiting for the disk costs more than a copy.
const minDirect = 64 << 10

// writeDirect writes the whole pages of blocks past the kernel's cache, and
// returns how many bytes that was. It leaves a failure for a plain write to
// meet, since file systems differ in what they refuse.
func writeDirect(file *os.File, blocks [][]byte) int {
	blocks = slices.Clone(blocks)
	last := &blocks[len(blocks)-1]
	*last = (*last)[:len(*last)/pageSize*pageSize]
	if len(blocks)*len(blocks[0]) < minDirect {
		return 0
	}
	fd := file.Fd()
	if _, err := unix.FcntlInt(fd, unix.F_SETFL, unix.O_DIRECT); err != nil {
		return 0
	}
	n, _ := unix.Writev(int(fd), blocks)
	_, _ = unix.FcntlInt(fd, unix.F_SETFL, 0)
	return max(n, 0)
}
