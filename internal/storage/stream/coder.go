package stream

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// A Coder decodes a stream that only its archive describes, such as a solid block.
type Coder struct {
	// Codec is SevenZip or RAR.
	Codec Codec
	// Memory is how much a decoder allocates. It is reserved before Start is called.
	Memory int64
	// Start returns the content from its beginning. The reader may be dropped at any point.
	Start func(stored io.ReaderAt) (io.Reader, error)
}

// OpenCoded is Open for a stream of size bytes that coder decodes.
func (s *Pool) OpenCoded(src source.Source, coder *Coder, size int64) source.Source {
	st := s.newStream(src, coder.Codec, size)
	st.coder = coder
	return st
}

// NewReader decodes src in order, to size bytes or an error. The caller has reserved Memory.
func (c *Coder) NewReader(ctx context.Context, src source.Source, size int64) io.Reader {
	d := newDecoder(c.Codec, nil, point{}, size)
	d.framing = &coderFraming{coder: c, stored: &storedReader{ctx: ctx, src: src}}
	return &namedReader{reader{d: d}, src}
}

type namedReader struct {
	reader
	src source.Source
}

func (r *namedReader) Read(p []byte) (int, error) {
	n, err := r.reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) && r.d.raw.err == nil {
		err = fmt.Errorf("%s: %w", r.src.Name(), err)
	}
	return n, err
}

// coderFraming has one unit and no seek points.
type coderFraming struct {
	coder   *Coder
	stored  *storedReader
	d       *decoder
	content io.Reader
}

func (f *coderFraming) next(d *decoder) (_ io.Reader, err error) {
	if f.d != nil {
		return nil, io.EOF
	}
	if f.d = d; f.coder.Memory > maxWindow {
		return nil, fault.Unsupportedf("decoding it takes %d bytes of memory, which is past the limit of %d; pack it again with a smaller dictionary", f.coder.Memory, int64(maxWindow))
	}
	if err := d.need(f.coder.Memory); err != nil {
		return nil, err
	}
	defer f.settle(new(int), &err)
	f.content, err = f.coder.Start(f)
	return f, unexpected(err)
}

func (f *coderFraming) Read(p []byte) (n int, err error) {
	left := f.d.size - f.d.out
	if left == 0 {
		return 0, io.EOF
	}
	defer f.settle(&n, &err)
	// A decoder that never gets on must not hang its reader.
	for range 100 {
		if n, err = f.content.Read(p[:min(int64(len(p)), left)]); int64(n) == left {
			return n, io.EOF
		} else if n > 0 || err != nil {
			return n, unexpected(err)
		}
	}
	return 0, io.ErrNoProgress
}

// settle corrects a decoder's result. A failure to read its input counts even if it overlooked
// that. Its panic is damage, since not all decoders check what they are fed.
func (f *coderFraming) settle(n *int, err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("its decoder cannot go on: %v", cause)
	}
	if f.d.raw.err != nil {
		*n, *err = 0, f.d.raw.err
	}
}

// ReadAt gives the decoder its input, and keeps the errors of that apart from its own.
func (f *coderFraming) ReadAt(p []byte, off int64) (n int, err error) {
	err = fault.Guard(func() (err error) {
		n, err = f.stored.src.ReadAt(f.stored.ctx, p, off)
		return err
	})
	if f.d.raw.off = off + int64(n); err != nil && !errors.Is(err, io.EOF) {
		f.d.raw.err = err
	}
	return n, err
}
