// Package fs serves a tree through FUSE. Start at Mount. It is the only
// package that speaks to go-fuse, and it knows nothing of formats.
package fs

import (
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"github.com/arrayfs/arrayfs/internal/mounts"
	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/nodes"
)

// ErrCannotMount marks every error of Mount, for errors.Is.
var ErrCannotMount = mounts.ErrCannotMount

// Options configure a mount. The zero value serves the mounting user only.
type Options struct {
	// AllowOther lets all users in, as far as each file's mode allows.
	AllowOther bool
	Ownership
	// NoExec keeps files from being run.
	NoExec bool
	// Overlay, unless it is nil, makes the mount writable and takes the changes.
	Overlay *Overlay
	// LogFile is where the tree's log goes, for `arrayfs status` to name.
	LogFile string
	// Dedicated promises that this process opens no file of the mount. Mount can
	// then leave out a request to itself, during which a kill would hang it.
	Dedicated bool
}

// A Server is a live mount. Its methods are safe for concurrent use.
type Server struct {
	entry atomic.Pointer[mounts.Entry]
	done  chan struct{}
}

// Mount shows tree at mountPoint, and returns once it is served. It is read-only without an overlay.
// If the mount point lies inside or above a source, name it in nodes.Options too.
func Mount(tree *nodes.Tree, mountPoint string, options Options) (*Server, error) {
	point, err := mounts.Prepare(mountPoint)
	if err != nil {
		return nil, err
	}
	var s *Server
	if options.Overlay != nil {
		s, err = mountOverlaid(node.TreeOf(tree), point, options)
	} else {
		s, err = start(newServer(node.TreeOf(tree), point), options)
	}
	if err != nil {
		return nil, fmt.Errorf("%w at %s: %w", ErrCannotMount, mountPoint, err)
	}
	return s, nil
}

func start(handler *server, options Options) (*Server, error) {
	device, err := connect(handler.point, mounts.Name(handler.tree.Sources), options)
	if err != nil {
		return nil, err
	}
	s := &Server{done: make(chan struct{})}
	end := sync.OnceFunc(func() { close(s.done) })
	handler.owner, handler.umask = options.owner(), options.Umask
	handler.stats.logFile = options.LogFile
	handler.watchdog.device, handler.watchdog.unmounted = device, end
	kernel, err := newKernelServer(handler, device)
	if err != nil {
		return nil, errors.Join(err, device.Close(), mounts.Entry{Point: handler.point}.Unmount(true))
	}
	go func() {
		defer end()
		defer device.Close()
		kernel.Serve()
	}()
	entry, _ := entryAt(handler.point) // gVisor asks a mount for its line, so it must be served by now
	s.entry.Store(&entry)
	if !options.Dedicated {
		refusePoll(handler.point)
	}
	widenReadAhead(entry)
	if !handler.onLinux() { // gVisor does not tell a server that its mount has ended
		go func() {
			defer end()
			for s.mounted() {
				time.Sleep(time.Second)
			}
		}()
	}
	return s, nil
}

// newKernelServer starts go-fuse on its own descriptor of a mounted device.
func newKernelServer(handler *server, device *os.File) (*fuse.Server, error) {
	fd, err := unix.FcntlInt(device.Fd(), unix.F_DUPFD_CLOEXEC, 3)
	if err != nil {
		return nil, err
	}
	return fuse.NewServer(handler, fmt.Sprint("/dev/fd/", fd), &fuse.MountOptions{
		MaxWrite:                 maxRead,
		MaxBackground:            128,
		DisableXAttrs:            true,
		DisableSplice:            true,
		EnableSymlinkCaching:     true,
		ExplicitDataCacheControl: true,
		ExtraCapabilities:        fuse.CAP_DIRECT_IO_ALLOW_MMAP,
		Logger:                   log.New(debugLog{handler}, "", 0),
		PanicHandler: func(cause any) fuse.Status {
			return handler.fail(fmt.Errorf("internal error, please report it: %v", cause))
		},
	})
}

// refusePoll makes the kernel send the mount's one POLL now. Otherwise the first
// os.Open in this process would, from a system call during which Go's scheduler
// may be unable to run the server. go-fuse serves a hidden file for this.
func refusePoll(point string) {
	fd, err := unix.Open(filepath.Join(point, pollFile), unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err == nil {
		_, _ = unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0)
		unix.Close(fd)
	}
}

const pollFile = ".go-fuse-epoll-hack"

// debugLog takes go-fuse's remarks, such as on requests it does not know.
type debugLog struct{ handler *server }

func (d debugLog) Write(line []byte) (int, error) {
	d.handler.tree.Log.Debug(strings.TrimSpace(string(line)))
	return len(line), nil
}

// Done is closed when the mount has ended, whoever ended it.
func (s *Server) Done() <-chan struct{} { return s.done }

func (s *Server) mounted() bool {
	entry := *s.entry.Load()
	now, ok := entryAt(entry.Point)
	return ok && now == entry
}

// entryAt believes that nothing is mounted only after several looks. gVisor leaves a mount out
// of its table if a signal, such as Go's own for preemption, interrupts its question to the server.
func entryAt(point string) (entry mounts.Entry, ok bool) {
	for look := range 8 {
		time.Sleep(time.Duration(look) * time.Millisecond)
		if entry, ok = mounts.AtRealPath(point); ok {
			break
		}
	}
	return entry, ok
}

// Unmount takes the mount out of the directory tree. Files that are still
// open stay readable, and Done is closed after the last.
func (s *Server) Unmount() error {
	if !s.mounted() {
		return nil // someone else did, and may have mounted anew
	}
	return s.entry.Load().Unmount(true)
}
