package unpickle

import (
	"bytes"
	"context"

	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// The window grows while opcodes follow each other, and starts again after an
// array's items, so that little more than the opcodes is ever fetched.
const minWindow, maxWindow = 1 << 10, 256 << 10

// A reader goes through a source. After an error it gives zeros.
type reader struct {
	src    source.Source
	buffer []byte
	unread []byte // the end of buffer
	end    int64  // the offset that buffer ends at
	window int64
	err    error
}

func (r *reader) offset() int64 { return r.end - int64(len(r.unread)) }

func (r *reader) fail(err error) {
	if r.err == nil {
		r.err = err
	}
}

// take returns the next n bytes, which are valid until the next call. n is at most minWindow.
func (r *reader) take(ctx context.Context, n int) []byte {
	if len(r.unread) < n && !r.refill(ctx, n) {
		return make([]byte, n)
	}
	taken := r.unread[:n]
	r.unread = r.unread[n:]
	return taken
}

func (r *reader) refill(ctx context.Context, need int) bool {
	off := r.offset()
	if r.fail(source.CheckRange(r.src, off, int64(need))); r.err != nil {
		return false
	}
	r.window = min(max(2*r.window, minWindow), maxWindow)
	n := min(r.window, r.src.Size()-off)
	if int64(cap(r.buffer)) < n {
		r.buffer = make([]byte, n)
	}
	r.unread, r.end = r.buffer[:n], off+n
	r.fail(source.ReadFull(ctx, r.src, r.unread, off))
	return r.err == nil
}

// number reads a little-endian integer of n bytes.
func (r *reader) number(ctx context.Context, n int) (number uint64) {
	for i, b := range r.take(ctx, n) {
		number |= uint64(b) << (8 * i)
	}
	return number
}

// skip moves past n bytes, and returns them as a source.
func (r *reader) skip(n int64) source.Source {
	off := r.offset()
	if r.fail(source.CheckRange(r.src, off, n)); r.err != nil {
		n = 0
	}
	if n <= int64(len(r.unread)) {
		r.unread = r.unread[n:]
	} else {
		r.unread, r.end, r.window = nil, off+n, 0
	}
	return source.Section(r.src, off, n)
}

// line returns the bytes before the next newline, unless they outgrow the budget.
func (r *reader) line(ctx context.Context, b *budget) string {
	var line []byte
	for len(r.unread) > 0 || r.refill(ctx, 1) {
		part, rest, found := bytes.Cut(r.unread, []byte{'\n'})
		line, r.unread = append(line, part...), rest
		if !b.spend(int64(len(part)), 1) || found {
			break
		}
	}
	return string(line)
}
