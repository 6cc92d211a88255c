package export

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// discardEarlier removes what an unfinished run wrote of a source that has changed
// since, because the new one may have no file of the same name to replace it.
// A file that no longer holds what that run wrote stays. base is "" for a directory's copy.
func (c *copier) discardEarlier(top *os.Root, base string) {
	buffer := make([]byte, bufferSize)
	_ = fs.WalkDir(top.FS(), ".", func(local string, entry fs.DirEntry, err error) error { // what cannot be read was not written
		switch {
		case err != nil || local == ".":
			return nil
		case entry.IsDir() && base != "":
			return fs.SkipDir
		case strings.HasPrefix(entry.Name(), c.journal.name+"-"):
			_ = top.Remove(local)
			return nil
		case !entry.Type().IsRegular() || base != "" && local != base:
			return nil
		}
		name := c.Path
		if base == "" {
			name = path.Join(name, local)
		}
		info, err := entry.Info()
		if err != nil || !c.journal.has(name, info.Size()) {
			return nil //nolint:nilerr // it is gone
		}
		t := transfer{copier: c, file: file{&directory{Root: top}, name, local}, info: info, buffer: buffer}
		if t.intactPrefix(local, true, anyVersion) == info.Size() && !c.Tree.Uses(filepath.Join(top.Name(), local)) {
			for local != "." && top.Remove(local) == nil { // and each directory that is then empty
				local = path.Dir(local)
			}
		}
		return c.ctx.Err()
	})
}
