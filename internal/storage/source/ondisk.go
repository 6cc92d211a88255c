package source

import (
	"bytes"
	"context"
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// Ranged is a source that is one run of another's bytes, with no check of its own.
type Ranged interface {
	// Range returns the other source and where the run starts.
	Range() (Source, int64)
}

func (s *section) Range() (Source, int64) { return s.src, s.off }

// locate returns the local file that holds src as it is, or nil, and where src starts in it.
func locate(src Source) (file *localFile, off int64, err error) {
	for {
		switch s := src.(type) {
		case Ranged:
			outer, start := s.Range()
			if err := CheckRange(outer, start, src.Size()); err != nil {
				return nil, 0, err
			}
			src, off = outer, off+start
		case *localFile:
			return s, off, nil
		default:
			return nil, 0, nil
		}
	}
}

// OnDisk returns a new descriptor of the local file that holds src as it is,
// and where src starts in it. If there is no such file it returns nil. The
// caller closes the file, and reads from src to learn whether it has changed.
func OnDisk(src Source) (*os.File, int64, error) {
	f, off, err := locate(src)
	if f == nil {
		return nil, 0, err
	}
	h, err := f.acquire()
	if err != nil {
		return nil, 0, err
	}
	defer h.Release()
	fd, err := unix.FcntlInt(uintptr(h.fd), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, 0, pathError(f.name, err)
	}
	return os.NewFile(uintptr(fd), f.name), off, nil
}

// Whole opens anew the mapped file that src is all of, even if src begins with
// a header in memory that equals the stored one. If there is none it returns nil.
// So it does unless the file system is read-only: whoever reads or maps the file
// is past every check and lease, and would see a write.
func Whole(ctx context.Context, src Source) (*os.File, error) {
	var header []byte
	if c, ok := src.(*concat); ok && len(c.parts) == 2 {
		if m, ok := c.parts[0].(*memory); ok {
			header, src = m.data, c.parts[1]
		}
	}
	f, off, err := locate(src)
	if f == nil || off != int64(len(header)) || off+src.Size() != f.Size() {
		return nil, err
	}
	h, err := f.acquire()
	if err != nil {
		return nil, err
	}
	defer h.Release()
	if h.mapping == nil || !h.onReadOnlyFileSystem() {
		return nil, nil
	}
	if stored, err := Read(ctx, f, 0, off); err != nil || !bytes.Equal(stored, header) {
		return nil, err
	}
	file, err := f.open()
	if err != nil {
		return nil, err
	}
	if err := f.check(int(file.Fd())); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}
