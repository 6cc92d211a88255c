package export

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/arrayfs/arrayfs/internal/braces"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/natural"
	"github.com/arrayfs/arrayfs/internal/node"
)

// Fingerprint is for Job.Identity: it changes when one of the local files does.
func Fingerprint(names ...string) string {
	var text []byte
	for _, name := range names {
		text = fmt.Appendf(text, "%q", name)
		if info, err := os.Stat(name); err == nil && !info.IsDir() {
			text = fmt.Append(text, info.Size(), info.ModTime().UnixNano())
		}
	}
	return string(text)
}

// CheckApart refuses a job that would replace one of its local sources or of the
// files that its flags name, or copy a folder into itself without end.
func (job Job) CheckApart(sources, flagFiles []string) error {
	dest, err := filepath.Abs(job.Dest)
	if err != nil {
		return err
	}
	for _, source := range slices.Concat(sources, flagFiles) {
		copied, err := os.Stat(source)
		if err == nil && copied.IsDir() {
			copied, err = os.Stat(filepath.Join(source, job.Path))
		}
		if err == nil && (isAbove(copied, dest) || !copied.IsDir() && isAbove(copied, filepath.Join(dest, filepath.Base(job.Path)))) {
			return fault.Usagef("%s would overwrite or lie inside the source %s; choose another destination", job.Dest, source)
		}
	}
	return CheckNoSource(job.Dest, sources)
}

// CheckNoSource refuses to replace a file that is a source, or that looks like
// one of a shell's glob that took the place of a forgotten argument.
func CheckNoSource(dest string, sources []string) error {
	old, err := os.Stat(dest)
	if err != nil || !old.Mode().IsRegular() {
		return nil //nolint:nilerr // there is nothing to lose
	}
	for _, source := range sources {
		if slices.ContainsFunc(localFiles(source), func(name string) bool {
			info, err := os.Stat(name)
			return err == nil && os.SameFile(old, info)
		}) {
			return fault.Usagef("%s would overwrite the source %s; choose another destination", dest, source)
		}
		if filepath.Dir(dest) == filepath.Dir(source) && natural.Pattern(filepath.Base(dest)) == natural.Pattern(filepath.Base(source)) {
			return fault.Usagef("%s would be overwritten, but is numbered like the source %s; name a destination, or remove that file first", dest, source)
		}
	}
	return nil
}

// localFiles returns the names that a source may stand for: as a split, a brace range, a glob or a path through NAME.d.
func localFiles(source string) (names []string) {
	_, ofSplit, _ := strings.Cut(source, "=")
	ranged, _ := braces.Expand(source)
	rangedSplit, _ := braces.Expand(ofSplit)
	for _, name := range slices.Concat([]string{source, ofSplit}, ranged, rangedSplit) {
		outer, _, _ := strings.Cut(name+"/", node.OpenSuffix+"/")
		outer = filepath.Clean(outer)
		matches, _ := filepath.Glob(outer)
		names = append(append(names, name, outer), matches...)
	}
	return names
}

// isAbove reports whether name is the file, or would lie below it.
func isAbove(file os.FileInfo, name string) bool {
	for ; name != filepath.Dir(name); name = filepath.Dir(name) {
		if real, err := filepath.EvalSymlinks(name); err == nil {
			name = real
		}
		if info, err := os.Stat(name); err == nil && os.SameFile(file, info) {
			return true
		}
	}
	return false
}
