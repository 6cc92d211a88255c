package main

import (
	"errors"
	"io/fs"
	"math"
	"strconv"

	"github.com/spf13/cobra"

	fuse "github.com/arrayfs/arrayfs/fs"
)

// addOwnerFlags adds --uid, --gid and --umask.
func addOwnerFlags(cmd *cobra.Command, to *fuse.Ownership) {
	f := cmd.Flags()
	f.Var(parsedFlag[*uint32]{&to.UID, parseID}, "uid", "the `NUMBER` of the user who owns every file (default: yours)")
	f.Var(parsedFlag[*uint32]{&to.GID, parseID}, "gid", "the `NUMBER` of the group that owns every file (default: yours)")
	f.Var(parsedFlag[fs.FileMode]{&to.Umask, parseUmask}, "umask", "the `BITS` to take from every mode, in octal, such as 027")
}

func parseID(text string) (*uint32, error) {
	id, err := strconv.ParseUint(text, 10, 32)
	if err != nil || id == math.MaxUint32 { // To the kernel that one is -1.
		return nil, errors.New("write a number, as `id -u` and `id -g` print it")
	}
	return new(uint32(id)), nil
}

func parseUmask(text string) (fs.FileMode, error) {
	bits, err := strconv.ParseUint(text, 8, 9)
	if err != nil {
		return 0, errors.New("write an octal number from 0 to 777, such as 027")
	}
	return fs.FileMode(bits), nil
}
