package fs

import (
	"context"
	"sync/atomic"

	"github.com/hanwen/go-fuse/v2/fuse"

	"github.com/arrayfs/arrayfs/internal/node"
)

// A long file is read fastest past the kernel's cache, which costs a page and a
// second copy (the benchmark long_member). Only a reply to OPEN can ask for that,
// and then every short file pays two more round trips, as does every short read
// of a long one. So a mount answers OPEN for as long as it has gained by it, and
// then says ENOSYS, after which the kernel never asks again.
const (
	// longFile is the size from which a file is read directly.
	longFile = 512 << 10
	// roundTrip is what one costs, in bytes that the kernel could cache in that time.
	roundTrip = 64 << 10
	// The credit starts at firstCredit and stays below maxCredit.
	firstCredit = 256 * roundTrip
	maxCredit   = 16384 * roundTrip

	// directHandle marks the reads of a file that was opened for direct I/O.
	directHandle = 1
)

// An openCredit is the bytes that went past the kernel's cache, less the cost of the round trips for them.
type openCredit struct{ gain atomic.Int64 }

func (c *openCredit) add(bytes, trips int64) {
	if c.gain.Add(bytes-trips*roundTrip) > maxCredit {
		c.gain.Store(maxCredit)
	}
}

func (c *openCredit) spent() bool { return c.gain.Load() < -firstCredit }

func (s *server) kernelHas(capability uint64) bool {
	return s.kernel.KernelSettings().Flags64()&capability != 0
}

func (s *server) Open(interrupt <-chan struct{}, in *fuse.OpenIn, out *fuse.OpenOut) fuse.Status {
	held, long := s.table.get(in.NodeId), in.NodeId&longBit != 0
	if long {
		file := held.node.(node.File)
		passed, err := handle(s, interrupt, &in.InHeader, func(ctx context.Context) (bool, error) {
			return s.passthrough.open(ctx, in.NodeId, file, out), ctx.Err()
		})
		switch {
		case err != nil:
			if passed { // The kernel will send no RELEASE.
				s.passthrough.release(&fuse.ReleaseIn{InHeader: in.InHeader, Fh: out.Fh})
			}
			return s.fail(err)
		case passed:
			s.credit.add(maxCredit, 0)
			return fuse.OK
		}
	}
	s.credit.add(0, 2)
	switch {
	case s.credit.spent() && s.kernelHas(fuse.CAP_NO_OPEN_SUPPORT) && s.passthrough.end():
		s.openRefused.Store(true)
		return fuse.ENOSYS
	case long && prefetchState(held.prefetch.Load()) != readThrough && !s.credit.spent() && s.kernelHas(fuse.CAP_DIRECT_IO_ALLOW_MMAP):
		out.Fh, out.OpenFlags = directHandle, fuse.FOPEN_DIRECT_IO|fuse.FOPEN_KEEP_CACHE
	default: // a long file is worth caching when it is read a second time
		out.OpenFlags = fuse.FOPEN_KEEP_CACHE
	}
	return fuse.OK
}

func (s *server) Release(_ <-chan struct{}, in *fuse.ReleaseIn) { s.passthrough.release(in) }

// capNoOpenDir is FUSE_NO_OPENDIR_SUPPORT, which go-fuse does not define for macOS.
const capNoOpenDir = 1 << 24

func (s *server) OpenDir(_ <-chan struct{}, _ *fuse.OpenIn, _ *fuse.OpenOut) fuse.Status {
	if s.kernelHas(capNoOpenDir) {
		return fuse.ENOSYS
	}
	return fuse.OK
}

func (s *server) Flush(<-chan struct{}, *fuse.FlushIn) fuse.Status {
	s.flushRefused.Store(true)
	return fuse.ENOSYS
}
