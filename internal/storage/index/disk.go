package index

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

const (
	privateSuffix  = ".private-index"
	portableSuffix = ".index"
	partialSuffix  = ".partial-index"

	// minMapped is the size below which a file is read and not mapped.
	minMapped = 16 << 10
	// maxFetched bounds a file that comes from a URL.
	maxFetched = 16 << 30
	// touchInterval is how exact the time of last use is.
	touchInterval = time.Hour
)

// openLocal opens a file of the store's directory and checks its head.
func (s *Store) openLocal(name string) (*os.File, int64, head, bool) {
	path := filepath.Join(s.dir, name)
	// With O_NONBLOCK, a FIFO in the file's place cannot hang the mount.
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, 0, head{}, false
	}
	private := strings.HasSuffix(name, privateSuffix)
	if info, err := file.Stat(); err == nil && (!private || isMine(info)) {
		if h, ok := readHead(file, name, info.Size()); ok {
			if now := time.Now(); private && now.Sub(info.ModTime()) > touchInterval {
				_ = os.Chtimes(path, now, now) // It only orders pruning.
			}
			return file, info.Size(), h, true
		}
	}
	file.Close()
	return nil, 0, head{}, false
}

func isMine(info fs.FileInfo) bool {
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && int(stat.Uid) == os.Geteuid()
}

// read returns the sections in a file, if they are sound and have the checksum
// sum. A portable file may come from afar, and then leaves a private copy.
func (s *Store) read(ctx context.Context, name string, sum uint64) ([][]byte, bool) {
	if !strings.HasSuffix(name, portableSuffix) {
		return s.readLocal(name, sum)
	}
	if sections, ok := s.readLocal(privateName(name), sum); ok {
		return sections, true
	}
	if s.remote == nil {
		return s.readLocal(name, sum)
	}
	sections, h, err := s.fetch(ctx, name)
	if ctx.Err() != nil {
		return nil, false
	} else if err != nil || h.sum != sum {
		s.log.Warnf("cannot use the index %s of %s, so its source is indexed again", name, s.remote.Name())
		return nil, false
	}
	if s.savePrivate(name, sections, sum) {
		if saved, ok := s.readLocal(privateName(name), sum); ok {
			return saved, true
		}
	}
	return sections, true
}

func privateName(name string) string {
	return strings.TrimSuffix(name, filepath.Ext(name)) + privateSuffix
}

func (s *Store) readLocal(name string, sum uint64) ([][]byte, bool) {
	file, size, h, ok := s.openLocal(name)
	if !ok {
		return nil, false
	}
	defer file.Close()
	if h.sum != sum {
		return nil, false
	}
	sections, room := s.mappings.find(sum)
	if sections != nil && isSound(sections, sum) {
		return sections, true
	}
	if size >= minMapped && room {
		return s.mappings.add(file, h)
	}
	data := make([]byte, size)
	if _, err := file.ReadAt(data, 0); err != nil {
		return nil, false
	}
	return h.split(data)
}

var errCorrupt = errors.New("it is corrupt, or from another version of arrayfs")

// isSound checks sections whose file may have been cut since it was mapped.
func isSound(sections [][]byte, sum uint64) (ok bool) {
	return fault.Guard(func() error {
		ok = checksum(sections) == sum
		return nil
	}) == nil && ok
}

// fetch reads a whole file of portable indexes into memory.
func (s *Store) fetch(ctx context.Context, name string) ([][]byte, head, error) {
	data, err := s.fetchBytes(ctx, name)
	if err != nil {
		return nil, head{}, err
	}
	if h, ok := readHead(bytes.NewReader(data), name, int64(len(data))); ok {
		if sections, ok := h.split(data); ok {
			return sections, h, nil
		}
	}
	return nil, head{}, errCorrupt
}

func (s *Store) fetchBytes(ctx context.Context, name string) ([]byte, error) {
	if s.remote == nil {
		return os.ReadFile(filepath.Join(s.dir, name))
	}
	src, err := s.remote.Open(ctx, name)
	if err != nil {
		return nil, err
	}
	return source.ReadAll(ctx, src, maxFetched)
}

// savePrivate reports whether it could save the sections. A mount works without.
func (s *Store) savePrivate(name string, sections [][]byte, sum uint64) bool {
	size := encodedSize(sections)
	if size > s.limit {
		return false
	}
	s.makeRoom(size)
	if err := s.write(privateName(name), sections, sum, 0o700); err != nil {
		s.complain.Do(func() {
			s.log.Warnf("cannot save indexes, so the next mount builds them again; --index-dir names another place: %v", err)
		})
		return false
	}
	return true
}

// write puts a file in place whole or not at all. It needs no sync: a file that
// a crash leaves half written fails its checksums. mode is the directory's.
func (s *Store) write(name string, sections [][]byte, sum uint64, mode fs.FileMode) error {
	if err := os.MkdirAll(s.dir, mode); err != nil {
		return err
	}
	partial := filepath.Join(s.dir, rand.Text()+partialSuffix)
	file, err := os.OpenFile(partial, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode&0o666)
	if err != nil {
		return err
	}
	defer os.Remove(partial)
	if err := errors.Join(encode(file, name, sections, sum), file.Close()); err != nil {
		return err
	}
	return os.Rename(partial, filepath.Join(s.dir, name))
}
