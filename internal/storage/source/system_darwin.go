package source

import (
	"syscall"

	"golang.org/x/sys/unix"
)

func stampOfStatus(s *syscall.Stat_t) stamp {
	return stamp{uint64(s.Dev), s.Ino, s.Size, s.Mtimespec.Nano(), s.Ctimespec.Nano(), owners{uint64(s.Nlink), uint32(s.Mode), s.Uid, s.Gid}}
}

// isNetwork reports whether a page of the file may fail or take long to come.
func isNetwork(fd int) bool {
	var status unix.Statfs_t
	return unix.Fstatfs(fd, &status) != nil || status.Flags&unix.MNT_LOCAL == 0
}

// willNeed leaves reading ahead to the kernel.
func willNeed(int, int64, int64) {}

// populate leaves mapping pages to their first read.
func populate([]byte) {}
