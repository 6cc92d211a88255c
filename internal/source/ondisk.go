package source

import (
	"os"

	"golang.org/x/sys/unix"
)

// Ranged is a source that is one run of another's bytes, with no check of its own.
type Ranged interface {
	// Range returns the other source and where the run starts.
	Range() (Source, int64)
}

func (s *section) Range() (Source, int64) { return s.src, s.off }

// OnDisk returns a new descriptor of the local file that holds src as it is,
// and where src starts in it. If there is no such file it returns nil. The
// caller closes the file, and reads from src to learn whether it has changed.
func OnDisk(src Source) (file *os.File, off int64, err error) {
	for {
		switch s := src.(type) {
		case Ranged:
			outer, start := s.Range()
			if err := CheckRange(outer, start, src.Size()); err != nil {
				return nil, 0, err
			}
			src, off = outer, off+start
		case *localFile:
			file, err = s.duplicate()
			return file, off, err
		default:
			return nil, 0, nil
		}
	}
}

func (f *localFile) duplicate() (*os.File, error) {
	h, err := f.acquire()
	if err != nil {
		return nil, err
	}
	defer h.Release()
	fd, err := unix.FcntlInt(uintptr(h.fd), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, pathError(f.name, err)
	}
	return os.NewFile(uintptr(fd), f.name), nil
}
