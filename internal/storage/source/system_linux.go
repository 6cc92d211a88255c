package source

import (
	"syscall"

	"golang.org/x/sys/unix"
)

func stampOfStatus(s *syscall.Stat_t) stamp {
	return stamp{s.Dev, s.Ino, s.Size, s.Mtim.Nano(), s.Ctim.Nano(), owners{uint64(s.Nlink), s.Mode, s.Uid, s.Gid}} //nolint:unconvert // Nlink is narrower on arm64
}

// The magic numbers of cluster file systems that live outside the kernel's tree.
const (
	lustreMagic = 0x0BD00BD0
	gpfsMagic   = 0x47504653
	beegfsMagic = 0x19830326
)

// isNetwork reports whether a page of the file may fail or take long to come.
func isNetwork(fd int) bool {
	var status unix.Statfs_t
	if unix.Fstatfs(fd, &status) != nil {
		return true
	}
	switch uint32(status.Type) {
	case unix.NFS_SUPER_MAGIC, unix.SMB_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC, unix.CIFS_SUPER_MAGIC, unix.CEPH_SUPER_MAGIC,
		unix.AFS_SUPER_MAGIC, unix.AFS_FS_MAGIC, unix.V9FS_MAGIC, unix.FUSE_SUPER_MAGIC, lustreMagic, gpfsMagic, beegfsMagic:
		return true
	}
	return false
}

// willNeed starts reading a range into the page cache. The kernel cuts one
// piece of advice down to a device's longest request, so it is given in steps.
func willNeed(fd int, off, n int64) {
	const step = 1 << 20
	for ; n > 0; off, n = off+step, n-step {
		_ = unix.Fadvise(fd, off, min(n, step), unix.FADV_WILLNEED) // only advice
	}
}

// populate maps pages as reading them would, but raises no signal past the end
// of a file that was cut. Before Linux 5.14 it does nothing.
func populate(mapped []byte) { _ = unix.Madvise(mapped, unix.MADV_POPULATE_READ) }
