package export

import (
	"os"
	"path/filepath"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/names/natural"
)

// A Dataset knows the local files that it is made of.
type Dataset interface {
	Uses(local string) bool
}

// CheckNoSource refuses to write to a file that a dataset is made of, or to add one to it.
func CheckNoSource(dest string, dataset Dataset) error {
	if dataset.Uses(dest) {
		return sourceError(dest)
	}
	return nil
}

func sourceError(dest string) error {
	return fault.Usagef("%s is a part of the source, which is only read; choose another destination", dest)
}

// CheckNotForgotten refuses to replace a file that looks like one of a shell's
// glob, and so took the place of a destination that was forgotten.
func CheckNotForgotten(dest string, sources []string) error {
	if old, err := os.Stat(dest); err != nil || !old.Mode().IsRegular() {
		return nil //nolint:nilerr // there is nothing to lose
	}
	for _, source := range sources {
		if filepath.Dir(dest) == filepath.Dir(source) && filepath.Base(dest) != filepath.Base(source) &&
			natural.Pattern(filepath.Base(dest)) == natural.Pattern(filepath.Base(source)) {
			return fault.Usagef("%s would be overwritten, but is numbered like the source %s; name a destination, or remove that file first", dest, source)
		}
	}
	return nil
}
