package index

import (
	"os"

	"golang.org/x/sys/unix"
)

// reserve extends file to size bytes, and allocates their blocks.
func reserve(file *os.File, size int64) error { return unix.Fallocate(int(file.Fd()), 0, 0, size) }
