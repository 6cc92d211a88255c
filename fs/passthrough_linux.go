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

// A backingFile is a local file that the kernel reads by itself, because a file
// of the tree is all of it (FUSE passthrough; the benchmark lone_npy). Those
// reads escape our check that the source is unchanged. So it is held under a
// lease, which makes a writer wait in open(2) until the readers have been cut off.
type backingFile struct {
	file    *os.File
	backing int32
	opens   int
	closed  chan struct{}
	revoked atomic.Bool
}

const (
	passthroughHandle = directHandle + 1
	minPassthrough    = 16 << 20
	// readGrace is how long a writer waits for reads that had already begun.
	readGrace = 2 * time.Second
)

// passthrough holds the backing files of one mount, by node id. The kernel fails
// an open whose kind differs from that of the file's other opens, so once one
// backing file could not be registered, none is tried again.
type passthrough struct {
	server *server

	mu    sync.Mutex
	byID  map[uint64]*backingFile
	ended bool
}

// open answers OPEN with a backing file, if the file has one.
func (pt *passthrough) open(id uint64, file node.File, out *fuse.OpenOut) bool {
	pt.mu.Lock()
	defer pt.mu.Unlock()
	p := pt.byID[id]
	if p == nil && !pt.ended && !pt.server.tree.Remote {
		err := fault.Guard(func() (err error) {
			p, err = pt.make(id, file)
			return err
		})
		if pt.ended = err != nil; pt.ended {
			pt.server.tree.Log.Debugf("no passthrough: %v", err)
		}
	}
	if p == nil {
		return false
	}
	p.opens++
	*out = fuse.OpenOut{Fh: passthroughHandle, OpenFlags: fuse.FOPEN_PASSTHROUGH, BackingID: p.backing}
	return true
}

// make returns nil and no error for a file that is not all of a local one.
func (pt *passthrough) make(id uint64, file node.File) (*backingFile, error) {
	content, err := file.Content()
	if err != nil || content.Size() < minPassthrough {
		return nil, err
	}
	p := &backingFile{closed: make(chan struct{})}
	if p.file, err = source.Whole(content); p.file == nil {
		return nil, err
	}
	writers := make(chan os.Signal, 1)
	signal.Notify(writers, unix.SIGIO)
	if err := pt.register(p, content); err != nil {
		signal.Stop(writers)
		return nil, errors.Join(err, p.file.Close())
	}
	if pt.byID == nil {
		pt.byID = map[uint64]*backingFile{}
	}
	pt.byID[id] = p
	go func() {
		defer p.file.Close()
		defer signal.Stop(writers)
		defer p.lease(unix.F_SETLEASE, unix.F_UNLCK) //nolint:errcheck // the kernel may still hold the file
		pt.watch(id, p, writers)
	}()
	return p, nil
}

func (pt *passthrough) register(p *backingFile, content source.Source) error {
	if !mayOpenByHandle() {
		return errors.New("without CAP_DAC_READ_SEARCH, readers could not be cut off from a source that is written")
	}
	if _, err := p.lease(unix.F_SETLEASE, unix.F_RDLCK); err != nil {
		return err
	}
	if _, err := source.Read(content, content.Size()-1, 1); err != nil { // it changed before the lease
		return err
	}
	backing, errno := pt.server.kernel.RegisterBackingFd(&fuse.BackingMap{Fd: int32(p.file.Fd())})
	if p.backing = backing; errno != 0 {
		return errno
	}
	return nil
}

func (p *backingFile) lease(command, kind int) (int, error) {
	return unix.FcntlInt(p.file.Fd(), command, kind)
}

// watch returns when the lease may end.
func (pt *passthrough) watch(id uint64, p *backingFile, writers <-chan os.Signal) {
	for held := unix.F_RDLCK; held == unix.F_RDLCK; held, _ = p.lease(unix.F_GETLEASE, 0) {
		select {
		case <-writers:
		case <-p.closed:
			return
		}
	}
	pt.server.record(fault.Damagedf("%s: it was opened for writing while it was read; mount it again", p.file.Name()))
	p.revoked.Store(true)
	var grace <-chan time.Time
	if pt.askKernelToStat(id) {
		grace = time.After(readGrace)
	}
	select {
	case <-grace:
	case <-p.closed:
	}
}

// revoked reports a node that GETATTR must answer with another file type. The
// kernel then takes its inode for bad, and fails every read of it with EIO.
func (pt *passthrough) revoked(id uint64) bool {
	pt.mu.Lock()
	defer pt.mu.Unlock()
	return pt.byID[id] != nil && pt.byID[id].revoked.Load()
}

// mayOpenByHandle reports whether askKernelToStat can work. In most containers it cannot.
func mayOpenByHandle() bool {
	var held [2]unix.CapUserData
	err := unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &held[0])
	return err == nil && held[0].Effective&(1<<unix.CAP_DAC_READ_SEARCH) != 0
}

// askKernelToStat causes a GETATTR of a node, and reports whether its inode went bad.
func (pt *passthrough) askKernelToStat(id uint64) bool {
	root, err := unix.Open(pt.server.point, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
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

func (pt *passthrough) release(in *fuse.ReleaseIn) {
	if in.Fh != passthroughHandle {
		return
	}
	pt.mu.Lock()
	defer pt.mu.Unlock()
	p := pt.byID[in.NodeId]
	if p.opens--; p.opens == 0 {
		_ = pt.server.kernel.UnregisterBackingFd(p.backing) // fails only once the mount has ended
		delete(pt.byID, in.NodeId)
		close(p.closed)
	}
}

// end turns passthrough off, unless backing files are open: those need their RELEASE.
func (pt *passthrough) end() bool {
	pt.mu.Lock()
	defer pt.mu.Unlock()
	pt.ended = pt.ended || len(pt.byID) == 0
	return len(pt.byID) == 0
}

// OnUnmount ends the leases whose RELEASE an unmount has dropped.
func (s *server) OnUnmount() {
	s.passthrough.mu.Lock()
	defer s.passthrough.mu.Unlock()
	for _, p := range s.passthrough.byID {
		close(p.closed)
	}
	clear(s.passthrough.byID)
}
