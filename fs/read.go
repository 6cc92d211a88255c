package fs

import (
	"sync"

	"github.com/hanwen/go-fuse/v2/fuse"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/internal/source"
)

// wholeFetch is the size up to which a remote file is fetched in one request,
// however the kernel cuts up the reading of it.
const wholeFetch = 4 << 20

// A reply is the bytes of one read, on loan until the kernel has copied them.
// They go to writev as they lie, so mapped bytes are never copied in Go.
type reply struct {
	loan    *source.Loan
	size    int
	decoded bool
	atEnd   bool // it holds the file's last byte
}

var replies = sync.Pool{New: func() any { return new(reply) }}

func (r *reply) release() {
	r.loan.Release()
	*r = reply{}
	replies.Put(r)
}

// borrow gathers a range of a file. It is short only at the end of the file,
// since the kernel takes a short reply for that.
func borrow(file node.File, off, n int64, scratch []byte) (*reply, error) {
	content, err := file.Content()
	if err != nil {
		return nil, err
	}
	traits := source.TraitsOf(content)
	if traits.Remote && off == 0 && content.Size() <= wholeFetch {
		source.Prefetch(content, 0, content.Size())
	}
	left := max(content.Size()-off, 0)
	n = min(n, left)
	r := replies.Get().(*reply)
	*r = reply{source.NewLoan(int(n), scratch), int(n), traits.Decoded != "", n == left}
	err = fault.Guard(func() error { return r.loan.Borrow(content, off, n) })
	if changed := r.loan.Check(); changed != nil {
		err = changed
	}
	if err != nil {
		r.release()
		return nil, err
	}
	return r, nil
}

// read answers READ. Bytes that are not lent go to scratch.
func (s *server) read(in *fuse.ReadIn, scratch []byte) (*reply, fuse.Status) {
	held := s.table.get(in.NodeId)
	r, err := guarded(func() (*reply, error) {
		return borrow(held.node.(node.File), int64(in.Offset), int64(in.Size), scratch)
	})
	if err != nil {
		return nil, s.fail(err)
	}
	s.books.served(r)
	if in.Fh == directHandle {
		s.ledger.book(int64(r.size), 1)
		if r.atEnd {
			held.push.Store(uint32(readThrough))
		}
	} else if r.atEnd && in.NodeId&longBit == 0 {
		s.pusher.noteRead(uint32(in.NodeId))
	}
	return r, fuse.OK
}
