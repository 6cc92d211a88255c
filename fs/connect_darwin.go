package fs

import (
	"errors"

	"github.com/hanwen/go-fuse/v2/fuse"

	"github.com/arrayfs/arrayfs/internal/mounts"
)

var errLinuxOnly = errors.New("mounting needs Linux; `arrayfs ls`, `cat`, `info` and `export` work here")

func checkDevice() error { return errLinuxOnly }

func connect(*server, string, *fuse.MountOptions) (*fuse.Server, error) { return nil, errLinuxOnly }

func widenReadAhead(mounts.Entry) {}
