package index

import (
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/arrayfs/arrayfs/internal/storage/cachedir"
)

// abandonedAfter is the age at which a partial file is a dead process's.
const abandonedAfter = time.Hour

// Usage counts the user's private indexes in the store's directory.
func (s *Store) Usage() (cachedir.Usage, error) {
	files, err := s.privateFiles()
	return cachedir.UsageOf(files), err
}

// Prune removes private indexes, least recently used first, until they hold at
// most keep bytes, and counts what it removed. Running mounts are not harmed.
// Portable indexes and other files are never removed.
func (s *Store) Prune(keep int64) (removed cachedir.Usage, err error) {
	files, err := s.privateFiles()
	if err != nil {
		return removed, err
	}
	return cachedir.Prune(files, keep, os.Remove)
}

// privateFiles lists private and abandoned files.
func (s *Store) privateFiles() ([]cachedir.File, error) {
	return cachedir.List(s.dir, func(info fs.FileInfo, file *cachedir.File) bool {
		suffix := filepath.Ext(file.Path)
		file.Expired = suffix == partialSuffix && time.Since(file.Used) > abandonedAfter
		return isMine(info) && (suffix == privateSuffix || file.Expired)
	})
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
