package index

import (
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// reserve extends file to size bytes, and allocates their blocks.
func reserve(file *os.File, size int64) error { return unix.Fallocate(int(file.Fd()), 0, 0, size) }

// preferHugePages asks for them for the whole pages of b, which is on the heap.
func preferHugePages(b []byte) {
	if skip := int(-uintptr(unsafe.Pointer(unsafe.SliceData(b))) % hugePage); len(b)-skip >= hugePage {
		_ = unix.Madvise(b[skip:][:(len(b)-skip)&^(hugePage-1)], unix.MADV_HUGEPAGE) // It is only advice.
	}
}

const hugePage = 2 << 20
