package source

import (
	"io/fs"
	"os"
	"path/filepath"
	"sync"
)

// An identity tells a local file from all others, whatever its names.
type identity struct{ device, inode uint64 }

func identityOf(info fs.FileInfo) identity {
	s := stampOf(info)
	return identity{s.device, s.inode}
}

// usedFiles are the files that were opened, and the directories that are
// datasets. A nil *usedFiles keeps nothing.
type usedFiles struct{ files, dirs sync.Map }

func (u *usedFiles) addFile(info fs.FileInfo) {
	if u != nil {
		u.files.Store(identityOf(info), true)
	}
}

func (u *usedFiles) addDir(info fs.FileInfo) {
	if u != nil {
		u.dirs.Store(identityOf(info), true)
	}
}

// Uses reports whether path is a file that was opened, under any name, or lies
// in a directory that is a dataset. It need not exist. Uses needs TrackFiles.
func (l *Local) Uses(path string) bool {
	if info, err := os.Stat(path); err == nil {
		if _, used := l.used.files.Load(identityOf(info)); used {
			return true
		}
	}
	absolute, _ := filepath.Abs(path)
	if target, err := filepath.EvalSymlinks(absolute); err == nil && l.inDataset(target) {
		return true
	}
	return l.inDataset(filepath.Dir(absolute))
}

// inDataset reports whether path, or a real directory above it, is a dataset.
func (l *Local) inDataset(path string) bool {
	for {
		if real, err := filepath.EvalSymlinks(path); err == nil {
			path = real
		}
		if info, err := os.Stat(path); err == nil {
			if _, used := l.used.dirs.Load(identityOf(info)); used {
				return true
			}
		}
		if path == filepath.Dir(path) {
			return false
		}
		path = filepath.Dir(path)
	}
}
