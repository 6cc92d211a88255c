package fs

import (
	"context"
	"encoding/binary"
	"errors"
	"os"
	"sync"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"github.com/arrayfs/arrayfs/internal/fault"
)

// errReaderLeft is the error of a request that the watchdog has answered.
var errReaderLeft = errors.New("the reader has left")

// handle runs the part of a request that may take long, with a context that is
// cancelled when the reader leaves or the tree is closed. It turns a panic, or a
// fault in a mapping, into the error of this one request.
//
// With errReaderLeft it may still return a result to release. The kernel may
// have forgotten the request's node by then, so work must not use its slot.
func handle[T any](s *server, interrupt <-chan struct{}, in *fuse.InHeader, work func(context.Context) (T, error)) (result T, err error) {
	if err := s.tree.Enter(); err != nil {
		return result, err
	}
	defer s.tree.Leave()
	h := s.watchdog.add(request{id: in.Unique, thread: in.Pid, isRead: in.Opcode == opRead, interrupt: interrupt})
	err = fault.Guard(func() (err error) {
		result, err = work(h.ctx)
		return err
	})
	if !s.watchdog.remove(h) {
		return result, errReaderLeft
	}
	return result, err
}

// opRead is FUSE_READ.
const opRead = 15

// A request is one that a handler works on.
type request struct {
	id        uint64
	thread    uint32 // that waits for it, or 0 if that is outside our PID namespace
	isRead    bool
	interrupt <-chan struct{} // closed when the thread gets any signal, or the mount ends
}

// A handler has one request after another. They share its context until one is
// cancelled, so that a request allocates nothing.
type handler struct {
	ctx    context.Context
	cancel context.CancelFunc
	request
	pending bool // its request has no answer yet
	seen    bool // by an earlier round of the watchdog
}

func (r request) interrupted() bool {
	select {
	case <-r.interrupt:
		return true
	default:
		return false
	}
}

// A watchdog frees the readers that want to leave a slow request: until that is
// answered, even SIGKILL may not end them. It answers in the handler's place, and
// the kernel refuses the late reply. So a handler needs no second goroutine, and
// waking one costs more than most answers do.
type watchdog struct {
	ctx       context.Context // the tree's
	device    *os.File
	unmounted func() // called if the mount ends while handlers still work

	mu             sync.Mutex
	handlers, free []*handler
	armed          bool
}

// watchEvery is the time between the watchdog's rounds. A request is slow if it outlasts one.
const watchEvery = 100 * time.Millisecond

func (w *watchdog) add(r request) (h *handler) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if last := len(w.free) - 1; last >= 0 {
		h, w.free = w.free[last], w.free[:last]
	} else {
		h = new(handler)
		w.handlers = append(w.handlers, h)
	}
	if h.ctx == nil {
		h.ctx, h.cancel = context.WithCancel(w.ctx)
	}
	h.request, h.pending, h.seen = r, true, false
	if !w.armed {
		w.armed = true
		time.AfterFunc(watchEvery, w.round)
	}
	return h
}

// remove reports whether the request is still unanswered. The caller then answers it.
func (w *watchdog) remove(h *handler) (pending bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if pending = h.pending; !pending {
		h.ctx = nil
	}
	h.pending, w.free = false, append(w.free, h)
	return pending
}

// cancel reports whether the request was still unanswered. The caller then answers it.
func (w *watchdog) cancel(r request) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, h := range w.handlers {
		if h.pending && h.id == r.id {
			h.pending = false
			h.cancel()
			return true
		}
	}
	return false
}

// slow returns the requests that the last round saw too, and arranges the next round.
func (w *watchdog) slow() (requests []request) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.armed = false
	for _, h := range w.handlers {
		if h.pending && h.seen {
			requests = append(requests, h.request)
		}
		h.seen, w.armed = true, w.armed || h.pending
	}
	if w.armed {
		time.AfterFunc(watchEvery, w.round)
	}
	return requests
}

func (w *watchdog) round() {
	requests := w.slow()
	device, err := w.device.SyscallConn()
	if len(requests) == 0 || err != nil {
		return
	}
	_ = device.Control(func(fd uintptr) { // it is closed once the last handler has returned
		state := []unix.PollFd{{Fd: int32(fd)}}
		_, _ = unix.Poll(state, 0)
		ended := state[0].Revents&unix.POLLERR != 0
		for _, r := range requests {
			// The kernel sends no INTERRUPT for a read into its cache.
			interrupted := r.interrupted()
			if (ended || (interrupted || r.isRead) && wantsToLeave(r.thread, interrupted)) && w.cancel(r) {
				_, _ = unix.Write(int(fd), errorReply(r.id, fuse.EINTR))
			}
		}
		if ended {
			w.unmounted()
		}
	})
}

func errorReply(request uint64, status fuse.Status) []byte {
	header := fuse.OutHeader{Status: -int32(status), Unique: request}
	header.Length = uint32(binary.Size(header))
	reply, _ := binary.Append(nil, binary.NativeEndian, header)
	return reply
}
