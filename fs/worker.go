package fs

import (
	"errors"
	"runtime"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"
)

// The requests that a worker tells apart, as linux/fuse.h numbers them.
const (
	opLookup      = 1
	opGetAttr     = 3
	opRead        = 15
	opReadDir     = 28
	opInterrupt   = 36
	opReadDirPlus = 44
)

// bufferSize has room for the longest request or reply and its headers.
const bufferSize = maxRead + 4096

// A worker answers one request at a time.
type worker struct {
	in, out []byte
	message message
	// request is the one in hand, if its caller may give up on it, and else 0.
	request atomic.Uint64
	caller  atomic.Uint32
}

var spareWorkers = sync.Pool{New: func() any { return newWorker() }}

// newWorker maps its buffers. The kernel insists on long ones and seldom fills
// them, and on the heap they would count twice towards the next collection.
func newWorker() *worker {
	memory, err := unix.Mmap(-1, 0, 2*bufferSize, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
	if err != nil {
		return nil
	}
	w := &worker{in: memory[:bufferSize:bufferSize], out: memory[bufferSize:]}
	runtime.AddCleanup(w, func(memory []byte) { _ = unix.Munmap(memory) }, memory)
	return w
}

// serve answers the kernel until the mount ends. go-fuse has mounted it, and
// parses and dispatches every request but READ, whose reply it would copy.
func (s *server) serve(options *fuse.MountOptions) {
	protocol := fuse.NewProtocolServer(s, options)
	settings := s.kernel.KernelSettings() // how requests are laid out depends on them
	protocol.HandleRequest([][]byte{bytesOf(settings)}, [][]byte{make([]byte, blockSize)})

	c := &s.crew
	c.workers, c.rouse, c.ended = map[*worker]struct{}{}, make(chan struct{}, 1), make(chan struct{})
	c.end = sync.OnceFunc(func() { close(c.ended) })
	c.work = func(w *worker) { s.work(w, protocol) }
	c.run()
	go func() {
		c.running.Wait()
		s.device.Close()
	}()
	s.kernel.Serve() // it finds the mount gone, and cleans up
}

func bytesOf[T any](v *T) []byte { return unsafe.Slice((*byte)(unsafe.Pointer(v)), unsafe.Sizeof(*v)) }

func (s *server) work(w *worker, protocol *fuse.ProtocolServer) {
	fd := int(s.device.Fd())
	for {
		n, err := unix.Read(fd, w.in)
		if errors.Is(err, unix.EINTR) || errors.Is(err, unix.ENOENT) {
			continue
		} else if err != nil {
			s.crew.end()
			return
		}
		header := (*fuse.InHeader)(unsafe.Pointer(&w.in[0]))
		s.crew.begin(header.Pid)
		switch header.Opcode {
		case opLookup, opGetAttr, opRead, opReadDir, opReadDirPlus:
			w.caller.Store(header.Pid)
			w.request.Store(header.Unique)
		}
		// A reply fails only if its caller has given up, or has been given EIO by the kernel.
		switch header.Opcode {
		case opRead:
			r, status := s.read((*fuse.ReadIn)(unsafe.Pointer(header)), w.out)
			w.message.send(fd, header.Unique, status, r)
		case opInterrupt:
			go s.interrupt((*fuse.InterruptIn)(unsafe.Pointer(header)).Unique)
		default:
			if n, _ := protocol.HandleRequest([][]byte{w.in[:n]}, [][]byte{w.out}); n > 0 {
				_, _ = unix.Write(fd, w.out[:n])
			}
		}
		if w.request.Store(0); !s.crew.finish() {
			return
		}
	}
}

// A message is the memory for sending a reply, which a worker reuses.
type message struct {
	header fuse.OutHeader
	parts  [][]byte
}

// send answers a request with an error, or with bytes straight from where they lie.
func (m *message) send(fd int, request uint64, status fuse.Status, r *reply) {
	m.header = fuse.OutHeader{Length: uint32(unsafe.Sizeof(m.header)), Status: -int32(status), Unique: request}
	m.parts = append(m.parts[:0], bytesOf(&m.header))
	if r != nil {
		defer r.release()
		m.header.Length += uint32(r.size)
		m.parts = append(m.parts, r.loan.Slices()...)
	}
	_, _ = unix.Writev(fd, m.parts)
	clear(m.parts)
}
