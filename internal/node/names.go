package node

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/arrayfs/arrayfs/internal/fault"
)

var escaper = strings.NewReplacer("~", "~7E", "\x00", "~00", "/", "~2F")

// Escape turns a feature's or a child's name into a path element. taken holds
// the names that the tree itself gives to entries of that directory. The empty
// name becomes "~", which no other name does.
func Escape(name string, taken ...string) string {
	switch {
	case name == "":
		return "~"
	case name == "." || name == ".." || name[0] == '@' || slices.Contains(taken, name):
		return fmt.Sprintf("~%02X%s", name[0], escaper.Replace(name[1:]))
	}
	return escaper.Replace(name)
}

// Unreadable keeps the failure of something that is listed from passing for
// its absence, as when a companion file is missing.
func Unreadable(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return fault.Unsupportedf("%s", err.Error())
	}
	return err
}
