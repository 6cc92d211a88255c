package export

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/arrayfs/arrayfs/internal/fault"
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

// CheckApart refuses a job that would replace one of its local sources, or
// copy a folder into itself without end.
func (job Job) CheckApart(sources []string) error {
	dest, err := filepath.Abs(job.Dest)
	if err != nil {
		return err
	}
	for _, source := range sources {
		copied, err := os.Stat(source)
		if err == nil && copied.IsDir() {
			copied, err = os.Stat(filepath.Join(source, job.Path))
		}
		if err == nil && (isAbove(copied, dest) || !copied.IsDir() && isAbove(copied, filepath.Join(dest, filepath.Base(job.Path)))) {
			return fault.Usagef("%s would overwrite or lie inside the source %s; choose another destination", job.Dest, source)
		}
	}
	return nil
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
