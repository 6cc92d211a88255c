package source

import (
	"os"
	"os/signal"
	"slices"
	"strings"
	"sync"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"
)

// Bytes that are lent to the kernel are copied after our last check of the
// file, so they may come from a mapping only while nobody can write to it. A
// read lease (fcntl(2), F_SETLEASE) gives that: it is refused while the file is
// open for writing, and a later open or truncate waits, and sends us SIGIO.

// leases watches for writers on behalf of one Local.
type leases struct {
	start    sync.Once
	breaking chan os.Signal
	done     chan struct{}
	readOnly sync.Map // device number to whether its file system takes no writes
}

// excludeWriters reports whether the file cannot change while h is open.
func (l *Local) excludeWriters(h *handle) bool {
	l.leases.start.Do(func() {
		l.leases.breaking, l.leases.done = make(chan os.Signal, 1), make(chan struct{})
		signal.Notify(l.leases.breaking, unix.SIGIO)
		go l.yieldToWriters()
	})
	if l.leases.breaking == nil { // closed
		return false
	}
	_, err := unix.FcntlInt(uintptr(h.fd), unix.F_SETLEASE, unix.F_RDLCK)
	h.leased = err == nil
	return h.leased || h.onReadOnlyFileSystem()
}

// onReadOnlyFileSystem is false on a network, where another machine may write.
func (h *handle) onReadOnlyFileSystem() bool {
	return !h.of.onNetwork(h.fd) && h.of.local.leases.isReadOnly(h.of.first.device)
}

// yieldToWriters retires each handle that a writer waits for. Its lease ends
// with its last loan, and the next read opens the file without one.
func (l *Local) yieldToWriters() {
	defer close(l.leases.done)
	for range l.leases.breaking {
		l.handles.retire((*handle).writerWaits)
	}
}

func (h *handle) writerWaits() bool {
	if !h.leased {
		return false
	}
	held, err := unix.FcntlInt(uintptr(h.fd), unix.F_GETLEASE, 0)
	return err != nil || held != unix.F_RDLCK
}

// endLease does not wait for the descriptor's last close, which may be a child process's.
func (h *handle) endLease() {
	if h.leased {
		_, _ = unix.FcntlInt(uintptr(h.fd), unix.F_SETLEASE, unix.F_UNLCK) // fails only if it has ended
	}
}

func (s *leases) close() {
	s.start.Do(func() {})
	if s.breaking != nil {
		signal.Stop(s.breaking)
		close(s.breaking)
		<-s.done
	}
}

// isReadOnly asks about the file system itself. A read-only bind mount, as a
// container has, can be written through another.
func (s *leases) isReadOnly(device uint64) bool {
	answer, ok := s.readOnly.Load(device)
	if !ok {
		mounts, _ := mountinfo.GetMounts(func(m *mountinfo.Info) (skip, stop bool) {
			on := unix.Mkdev(uint32(m.Major), uint32(m.Minor)) == device
			return !on, on
		})
		answer = len(mounts) == 1 && mounts[0].FSType != "overlay" && slices.Contains(strings.Split(mounts[0].VFSOptions, ","), "ro")
		s.readOnly.Store(device, answer)
	}
	return answer.(bool)
}
