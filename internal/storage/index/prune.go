package index

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// abandonedAfter is the age at which a partial file is a dead process's.
const abandonedAfter = time.Hour

// A Usage counts index files.
type Usage struct{ Files, Bytes int64 }

func (u *Usage) add(file fs.FileInfo) { u.Files, u.Bytes = u.Files+1, u.Bytes+file.Size() }

// Usage counts the user's private indexes in the store's directory.
func (s *Store) Usage() (Usage, error) {
	files, err := s.privateFiles()
	return usageOf(files), err
}

// Prune removes private indexes, least recently used first, until they hold at
// most keep bytes, and counts what it removed. Running mounts are not harmed.
// Portable indexes and other files are never removed.
func (s *Store) Prune(keep int64) (removed Usage, err error) {
	files, err := s.privateFiles()
	left := usageOf(files).Bytes
	for _, file := range files {
		if keep > 0 && left <= keep && !strings.HasSuffix(file.Name(), partialSuffix) {
			continue
		}
		if err := os.Remove(filepath.Join(s.dir, file.Name())); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return removed, err
		}
		removed.add(file)
		left -= file.Size()
	}
	return removed, err
}

func usageOf(files []fs.FileInfo) (usage Usage) {
	for _, file := range files {
		usage.add(file)
	}
	return usage
}

// privateFiles lists private and abandoned files, oldest first.
func (s *Store) privateFiles() ([]fs.FileInfo, error) {
	entries, err := os.ReadDir(s.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var files []fs.FileInfo
	for _, entry := range entries {
		suffix := filepath.Ext(entry.Name())
		if suffix != privateSuffix && suffix != partialSuffix {
			continue
		}
		info, err := entry.Info()
		if err == nil && isMine(info) && (suffix == privateSuffix || time.Since(info.ModTime()) > abandonedAfter) {
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return a.ModTime().Compare(b.ModTime()) })
	return files, err
}

// makeRoom prunes so that size more bytes fit. It frees an eighth of the limit
// besides, so that saving many indexes lists the directory only a few times.
func (s *Store) makeRoom(size int64) {
	s.roomMu.Lock()
	defer s.roomMu.Unlock()
	if size > s.room {
		spare := min(s.limit/8, s.limit-size)
		_, _ = s.Prune(s.limit - size - spare) // The write that follows reports a bad directory.
		s.room = size + spare
	}
	s.room -= size
}
