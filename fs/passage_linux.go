package fs

import (
	"encoding/binary"
	"errors"
	"os"
	"os/signal"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/internal/source"
)

// A passage lets the kernel read a local file by itself, where a file of the
// tree is all of it (FUSE passthrough; the benchmark lone_npy). Those reads
// escape our check that the source is unchanged. So a passage holds a lease,
// which makes a writer wait in open(2) until the readers have been cut off.
type passage struct {
	file    *os.File
	backing int32
	opens   int
	closed  chan struct{}
	revoked atomic.Bool
}

const (
	passageHandle = directHandle + 1
	minPassage    = 16 << 20
	// readGrace is how long a writer waits for reads that had already begun.
	readGrace = 2 * time.Second
)

// passages are those of one mount, by node id. The kernel fails an open whose
// kind differs from that of the file's other opens, so once one passage could
// not be made, none is tried again.
type passages struct {
	server *server

	mu    sync.Mutex
	byID  map[uint64]*passage
	ended bool
}

// open answers with a passage, if the file can have one.
func (ps *passages) open(id uint64, file node.File, out *fuse.OpenOut) bool {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	p := ps.byID[id]
	if p == nil && !ps.ended && !ps.server.tree.Remote {
		err := fault.Guard(func() (err error) {
			p, err = ps.make(id, file)
			return err
		})
		if ps.ended = err != nil; ps.ended {
			ps.server.tree.Log.Debugf("no passthrough: %v", err)
		}
	}
	if p == nil {
		return false
	}
	p.opens++
	*out = fuse.OpenOut{Fh: passageHandle, OpenFlags: fuse.FOPEN_PASSTHROUGH, BackingID: p.backing}
	return true
}

// make returns nil and no error for a file that is not all of a local one.
func (ps *passages) make(id uint64, file node.File) (*passage, error) {
	content, err := file.Content()
	if err != nil || content.Size() < minPassage {
		return nil, err
	}
	p := &passage{closed: make(chan struct{})}
	if p.file, err = source.Whole(content); p.file == nil {
		return nil, err
	}
	writers := make(chan os.Signal, 1)
	signal.Notify(writers, unix.SIGIO)
	if err := ps.register(p, content); err != nil {
		signal.Stop(writers)
		return nil, errors.Join(err, p.file.Close())
	}
	if ps.byID == nil {
		ps.byID = map[uint64]*passage{}
	}
	ps.byID[id] = p
	go func() {
		defer p.file.Close()
		defer signal.Stop(writers)
		defer p.lease(unix.F_SETLEASE, unix.F_UNLCK) //nolint:errcheck // the kernel may still hold the file
		ps.watch(id, p, writers)
	}()
	return p, nil
}

func (ps *passages) register(p *passage, content source.Source) error {
	if _, err := p.lease(unix.F_SETLEASE, unix.F_RDLCK); err != nil {
		return err
	}
	if _, err := source.Read(content, content.Size()-1, 1); err != nil { // it changed before the lease
		return err
	}
	backing, errno := ps.server.kernel.RegisterBackingFd(&fuse.BackingMap{Fd: int32(p.file.Fd())})
	if p.backing = backing; errno != 0 {
		return errno
	}
	return nil
}

func (p *passage) lease(command, kind int) (int, error) {
	return unix.FcntlInt(p.file.Fd(), command, kind)
}

// watch returns when the lease may end.
func (ps *passages) watch(id uint64, p *passage, writers <-chan os.Signal) {
	for held := unix.F_RDLCK; held == unix.F_RDLCK; held, _ = p.lease(unix.F_GETLEASE, 0) {
		select {
		case <-writers:
		case <-p.closed:
			return
		}
	}
	ps.server.record(fault.Damagedf("%s: it was opened for writing while it was read; mount it again", p.file.Name()))
	p.revoked.Store(true)
	var grace <-chan time.Time
	if ps.askKernelToStat(id) {
		grace = time.After(readGrace)
	}
	select {
	case <-grace:
	case <-p.closed:
	}
}

// revoked reports a node that GETATTR must answer with another file type. The
// kernel then takes its inode for bad, and fails every read of it with EIO.
func (ps *passages) revoked(id uint64) bool {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	return ps.byID[id] != nil && ps.byID[id].revoked.Load()
}

// askKernelToStat causes a GETATTR of a node, and reports whether its inode went bad.
func (ps *passages) askKernelToStat(id uint64) bool {
	root, err := unix.Open(ps.server.point, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer unix.Close(root)
	const fileID = 0x81 // FILEID_INO64_GEN: the halves of the node id, and a generation
	handle, _ := binary.Append(nil, binary.NativeEndian, [3]uint32{uint32(id >> 32), uint32(id)})
	fd, err := unix.OpenByHandleAt(root, unix.NewFileHandle(fileID, handle), unix.O_PATH|unix.O_CLOEXEC)
	if err != nil {
		return false
	}
	defer unix.Close(fd)
	return errors.Is(unix.Statx(fd, "", unix.AT_EMPTY_PATH|unix.AT_STATX_FORCE_SYNC, unix.STATX_SIZE, new(unix.Statx_t)), unix.EIO)
}

func (ps *passages) release(in *fuse.ReleaseIn) {
	if in.Fh != passageHandle {
		return
	}
	ps.mu.Lock()
	defer ps.mu.Unlock()
	p := ps.byID[in.NodeId]
	if p.opens--; p.opens == 0 {
		_ = ps.server.kernel.UnregisterBackingFd(p.backing) // fails only once the mount has ended
		delete(ps.byID, in.NodeId)
		close(p.closed)
	}
}

// end makes no more passages, unless some are open: those need their RELEASE.
func (ps *passages) end() bool {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	ps.ended = ps.ended || len(ps.byID) == 0
	return len(ps.byID) == 0
}

// OnUnmount ends the leases whose RELEASE an unmount has dropped.
func (s *server) OnUnmount() {
	s.passages.mu.Lock()
	defer s.passages.mu.Unlock()
	for _, p := range s.passages.byID {
		close(p.closed)
	}
	clear(s.passages.byID)
}
