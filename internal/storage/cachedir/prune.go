package cachedir

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// A File is one that a cache may delete.
type File struct {
	Path string
	Size int64
	// Used is when it was last modified, which is how a cache marks a use.
	Used time.Time
	// Expired has it deleted even if there is room.
	Expired bool
}

// A Usage counts files.
type Usage struct{ Files, Bytes int64 }

// UsageOf counts files.
func UsageOf(files []File) Usage {
	usage := Usage{Files: int64(len(files))}
	for _, file := range files {
		usage.Bytes += file.Size
	}
	return usage
}

// List returns the regular files of dir that own accepts, which may also alter
// them. An absent directory has none.
func List(dir string, own func(info fs.FileInfo, file *File) bool) (files []File, err error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && info.Mode().IsRegular() {
			file := File{Path: filepath.Join(dir, info.Name()), Size: info.Size(), Used: info.ModTime()}
			if own(info, &file) {
				files = append(files, file)
			}
		}
	}
	return files, err
}

// Prune calls remove for the least recently used files until at most keep bytes
// are left, or with 0 no file is. It returns those that it removed.
func Prune(files []File, keep int64, remove func(path string) error) (removed Usage, err error) {
	slices.SortFunc(files, func(a, b File) int { return a.Used.Compare(b.Used) })
	total := UsageOf(files).Bytes
	for _, file := range files {
		if keep > 0 && total-removed.Bytes <= keep && !file.Expired {
			continue
		}
		if failure := remove(file.Path); failure == nil || errors.Is(failure, fs.ErrNotExist) {
			removed.Files, removed.Bytes = removed.Files+1, removed.Bytes+file.Size
		} else if err == nil {
			err = failure
		}
	}
	return removed, err
}
