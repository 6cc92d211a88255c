package fs

import (
	"io/fs"
	"os"

	"github.com/hanwen/go-fuse/v2/fuse"
)

// Ownership says whose a mount's files are. The zero value gives them to the
// mounting user, with their own modes.
type Ownership struct {
	// UID and GID, unless nil, own every file and directory.
	UID, GID *uint32
	// Umask has the permission bits to take from every mode but a symbolic link's.
	Umask fs.FileMode
}

func (o Ownership) owner() fuse.Owner {
	owner := fuse.Owner{Uid: uint32(os.Geteuid()), Gid: uint32(os.Getegid())}
	if o.UID != nil {
		owner.Uid = *o.UID
	}
	if o.GID != nil {
		owner.Gid = *o.GID
	}
	return owner
}

func masked(mode, umask fs.FileMode) fs.FileMode {
	if mode.Type() == fs.ModeSymlink {
		return mode
	}
	return mode &^ umask.Perm()
}

// applyTo gives a directory on a disk this owner, and mode less the umask.
func (o Ownership) applyTo(dir string, mode fs.FileMode) error {
	if err := os.Chmod(dir, masked(mode, o.Umask)); err != nil || o.UID == nil && o.GID == nil {
		return err
	}
	return os.Chown(dir, int(o.owner().Uid), int(o.owner().Gid))
}
