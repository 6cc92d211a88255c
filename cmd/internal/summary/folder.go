package summary

import (
	"io/fs"
	"path/filepath"
	"slices"
)

// FolderSize returns the bytes in a source that is one local folder, such as a
// Zarr store. It returns 0 for other sources, and where counting would take long.
func FolderSize(sources []string) (size int64) {
	left := 50_000
	if len(sources) != 1 {
		return 0
	}
	folder := sources[0]
	if slices.Contains([]string{"zarr.json", ".zarray", ".zgroup", ".zmetadata"}, filepath.Base(folder)) {
		folder = filepath.Dir(folder) // A store's metadata stands for the store.
	}
	err := filepath.WalkDir(folder+"/", func(_ string, entry fs.DirEntry, err error) error {
		if left--; err != nil || left < 0 {
			return fs.ErrInvalid
		}
		if info, err := entry.Info(); err == nil && info.Mode().IsRegular() {
			size += info.Size()
		}
		return nil
	})
	if err != nil {
		return 0
	}
	return size
}
