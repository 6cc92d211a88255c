package source

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/edsrzf/mmap-go"

	"github.com/arrayfs/arrayfs/internal/fault"
)

const (
	// openFlags keep a file that was swapped for a pipe from blocking the open.
	openFlags = os.O_RDONLY | syscall.O_NONBLOCK
	// minMapped is the size below which reading a file costs less than mapping it.
	minMapped = 64 << 10
)

// A stamp is what shows that a file has changed.
type stamp struct {
	device, inode      uint64
	size, mtime, ctime int64
	owners             owners
}

// owners is what moves a file's ctime and leaves its bytes alone.
type owners struct {
	links          uint64
	mode, uid, gid uint32
}

// A localFile is one version of a file. It is opened when it is read, and the
// table of handles may close it between reads.
type localFile struct {
	local *Local
	name  string
	open  func() (*os.File, error)
	first stamp
	// denied is what the file, and the directories on the way to it, withhold.
	denied fs.FileMode

	latest  atomic.Pointer[stamp]
	handle  atomic.Pointer[handle]
	opening sync.Mutex
}

func stampOf(info fs.FileInfo) stamp { return stampOfStatus(info.Sys().(*syscall.Stat_t)) }

func newLocalFile(l *Local, name string, at found, open func() (*os.File, error)) *localFile {
	f := &localFile{local: l, name: name, open: open, first: stampOf(at.info), denied: at.denied}
	f.latest.Store(&f.first)
	return f
}

func (f *localFile) Name() string { return f.name }
func (f *localFile) Size() int64  { return f.first.size }
func (f *localFile) Traits() Traits {
	return Traits{Origin: Origin{ModTime: time.Unix(0, f.first.mtime), Denied: f.denied}}
}

// Key includes the ctime, since cp -p and rsync -t keep size and mtime.
func (f *localFile) Key() string {
	s := f.first
	return fmt.Sprintf("file:%d:%d:%d:%d:%d", s.device, s.inode, s.size, s.mtime, s.ctime)
}

func (f *localFile) ReadAt(ctx context.Context, p []byte, off int64) (int, error) {
	return ReadLent(ctx, f, p, off)
}

func (f *localFile) Lend(_ context.Context, loan *Loan, off, n int64) error {
	h, err := f.acquire()
	if err != nil {
		return err
	}
	h.mapAhead(off, n)
	if h.mapping != nil && (len(loan.pins) < min(maxPinnedFiles, f.local.handles.limit/4+1) || loan.holds(h)) {
		if h.stable || loan.checkedAfterUse {
			loan.Add(h.mapping[off:off+n], h)
		} else {
			loan.addCopy(h.mapping[off:off+n], h)
		}
		return nil
	}
	defer h.Release()
	if h.mapping != nil {
		copy(loan.Fill(int(n)), h.mapping[off:])
	} else {
		_, err = h.file.ReadAt(loan.Fill(int(n)), off)
	}
	if changed := h.Check(); changed != nil || errors.Is(err, io.EOF) {
		return f.changed()
	}
	if err != nil {
		return fmt.Errorf("%s: offset %d: %w", f.name, off, errors.Unwrap(err))
	}
	return nil
}

func (f *localFile) Prefetch(off, n int64) {
	h, err := f.acquire()
	if err != nil {
		return
	}
	defer h.Release()
	willNeed(h.fd, off, min(n, f.Size()-off))
}

func (f *localFile) changed() error {
	return fault.Transientf("%s: it changed, moved or went away after it was opened; mount it again", f.name)
}

// check compares the file behind fd with the version that f stands for.
func (f *localFile) check(fd int) error {
	var status syscall.Stat_t
	if err := syscall.Fstat(fd, &status); err != nil {
		return fmt.Errorf("%s: %w", f.name, err)
	}
	now, was := stampOfStatus(&status), f.latest.Load()
	if now == *was {
		return nil
	}
	// chmod, a new hard link and deletion explain a new ctime. Nothing else does.
	excused := *was
	excused.ctime, excused.owners = now.ctime, now.owners
	if now != excused || now.owners == was.owners {
		return f.changed()
	}
	f.latest.Store(&excused)
	return nil
}

// acquire returns an open handle, which the caller releases.
func (f *localFile) acquire() (*handle, error) {
	if h := f.handle.Load(); h.retain() {
		return h, nil
	}
	f.opening.Lock()
	defer f.opening.Unlock()
	if h := f.handle.Load(); h.retain() {
		return h, nil
	}
	file, err := f.open()
	if errors.Is(err, fs.ErrNotExist) {
		return nil, f.changed()
	} else if err != nil {
		return nil, pathError(f.name, err)
	}
	h := newHandle(f, file)
	if err := f.prepare(h); err != nil {
		h.Release()
		return nil, err
	}
	f.handle.Store(h)
	f.local.handles.add(h)
	if h.writerWaits() { // Its signal came before the table had h.
		f.local.handles.retire(func(other *handle) bool { return other == h })
	}
	return h, nil
}

// prepare checks that a new handle is on the same file, and maps it if it should be.
func (f *localFile) prepare(h *handle) error {
	if err := h.Check(); err != nil {
		return err
	}
	mode := f.local.options.IO
	if mode == Pread || f.Size() == 0 || mode != Mmap && (f.Size() < minMapped || f.onNetwork(h.fd)) {
		return nil
	}
	mapping, err := mmap.MapRegion(h.file, int(f.Size()), mmap.RDONLY, 0, 0)
	if err == nil {
		h.mapping, h.stable = mapping, f.local.excludeWriters(h)
	} else if mode == Mmap {
		return fmt.Errorf("%s: it cannot be mapped (%w); use --io pread", f.name, err)
	}
	return nil
}

// onNetwork asks once a device, since the question itself crosses the network.
func (f *localFile) onNetwork(fd int) bool {
	answer, ok := f.local.networks.Load(f.first.device)
	if !ok {
		answer = isNetwork(fd)
		f.local.networks.Store(f.first.device, answer)
	}
	return answer.(bool)
}
