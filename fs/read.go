package fs

import (
	"bytes"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/internal/resources"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// wholeFetch is the size up to which a remote file is fetched in one request,
// however the kernel cuts up the reading of it.
const wholeFetch = 4 << 20

// A reply is the bytes of one read, on loan until the kernel has copied them.
// They go to writev as they lie, so mapped bytes are never copied in Go.
type reply struct {
	loan    *source.Loan
	runtime *resources.Runtime // which must not be closed before Done
	size    int
	decoded bool
	atEnd   bool // it holds the file's last byte
}

var replies = sync.Pool{New: func() any { return new(reply) }}

// go-fuse calls these. It sends what Slices gives, and calls Done once the kernel has it.

func (r *reply) Size() int                          { return r.size }
func (r *reply) Slices() ([][]byte, fuse.Status)    { return r.loan.Slices(), fuse.OK }
func (r *reply) Bytes([]byte) ([]byte, fuse.Status) { return bytes.Join(r.loan.Slices(), nil), fuse.OK }

func (r *reply) Done() {
	r.loan.Release()
	r.runtime.Leave()
	*r = reply{}
	replies.Put(r)
}

// borrow gathers a range of a file. It is short only at the end of the file,
// since the kernel takes a short reply for that.
func borrow(ctx context.Context, rt *resources.Runtime, file node.File, off, n int64, scratch []byte) (*reply, error) {
	content, err := file.Content(ctx)
	if err != nil {
		return nil, err
	}
	traits := source.TraitsOf(content)
	if traits.Remote && off == 0 && content.Size() <= wholeFetch {
		source.Prefetch(content, 0, content.Size())
	}
	left := max(content.Size()-off, 0)
	n = min(n, left)
	if err := rt.Enter(); err != nil {
		return nil, err
	}
	r := replies.Get().(*reply)
	*r = reply{source.NewLoan(int(n), scratch), rt, int(n), traits.Decoded != "", n == left}
	err = fault.Guard(func() error { return r.loan.Borrow(ctx, content, off, n) })
	if changed := r.loan.Check(); changed != nil {
		err = changed
	}
	if err != nil {
		r.Done()
		return nil, err
	}
	return r, nil
}

// Read puts bytes that are not lent in scratch.
func (s *server) Read(interrupt <-chan struct{}, in *fuse.ReadIn, scratch []byte) (fuse.ReadResult, fuse.Status) {
	if s.slowFailures.isRetry(in) {
		return nil, fuse.EIO
	}
	held, began := s.table.get(in.NodeId), time.Now()
	file := held.node.(node.File)
	r, err := handle(s, interrupt, &in.InHeader, func(ctx context.Context) (*reply, error) {
		return borrow(ctx, s.tree.Runtime, file, int64(in.Offset), int64(in.Size), scratch)
	})
	if err != nil {
		if r != nil {
			r.Done()
		}
		if !errors.Is(err, errReaderLeft) {
			s.slowFailures.note(in, began)
		}
		return nil, s.fail(err)
	}
	s.stats.served(r)
	if in.Fh == directHandle {
		s.credit.add(int64(r.size), 1)
		if r.atEnd {
			held.prefetch.Store(uint32(readThrough))
		}
	} else if r.atEnd && in.NodeId&longBit == 0 {
		s.prefetcher.noteRead(uint32(in.NodeId), int64(in.Offset)+int64(r.size), in.Pid)
	}
	if r.size == 0 { // go-fuse does not call Done for an empty reply
		r.Done()
		return fuse.ReadResultData(nil), fuse.OK
	}
	return r, fuse.OK
}
