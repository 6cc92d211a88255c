package stream

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/arrayfs/arrayfs/internal/fault"
)

const (
	inputBuffer = 128 << 10
	// maxWindow is the largest history that a stream may ask a decoder to keep:
	// what zstd --long=31 needs, and more than xz can.
	maxWindow = 2 << 30
)

var (
	errChecksum = errors.New("the content fails its checksum")
	errMagic    = errors.New("these bytes do not begin a stream")
)

// A framing knows how one codec cuts a stream into units: members, frames or
// blocks, each of which ends with the check of its own checksum, if it has one.
type framing interface {
	// next returns the content of the next unit, or io.EOF after the last.
	next(d *decoder) (io.Reader, error)
}

// A decoder reads a stream's content in order from a seek point, and notes the
// seek points that it passes. It serves one goroutine.
type decoder struct {
	codec   Codec
	framing framing
	in      *bufio.Reader
	raw     input
	start   point
	size    int64 // of the content, or -1
	unit    io.Reader
	err     error

	out int64 // the offset of the next byte of content
	// unchecked is the offset from which the content awaits a checksum, or -1.
	unchecked int64
	// memory is about how much the framing holds.
	memory int64
	// reserve waits for room for a window, unless it is nil.
	reserve func(window int64) error
	// spawn runs work on another core.
	spawn func(work func())

	due   int64 // the least offset of the next seek point
	found []point
}

// input counts the compressed bytes, and keeps their errors apart from the codec's.
type input struct {
	r    io.Reader
	off  int64
	tail uint32 // the last 4 bytes, little-endian
	err  error
}

func (in *input) Read(p []byte) (int, error) {
	n, err := in.r.Read(p)
	in.off += int64(n)
	for _, b := range p[max(0, n-4):n] {
		in.tail = in.tail>>8 | uint32(b)<<24
	}
	if err != nil && !errors.Is(err, io.EOF) {
		in.err = err
	}
	return n, err
}

var inputs = sync.Pool{New: func() any { return bufio.NewReaderSize(nil, inputBuffer) }}

// newDecoder starts at a seek point. r begins with the byte that holds its bit.
func newDecoder(c Codec, r io.Reader, at point, size int64) *decoder {
	d := &decoder{codec: c, raw: input{r: r, off: at.bit / 8}, start: at, size: size, out: at.out, unchecked: -1, due: at.due()}
	d.spawn = func(work func()) { go work() }
	d.in = inputs.Get().(*bufio.Reader)
	d.in.Reset(&d.raw)
	switch c {
	case Gzip, Zlib, Deflate:
		d.framing = new(deflateFraming)
	case Zstd:
		d.framing = new(zstdFraming)
	case XZ:
		d.framing = new(xzFraming)
	case LZMA:
		d.framing = new(lzmaFraming)
	case Bzip2:
		d.framing = new(bzip2Framing)
	case LZ4:
		d.framing = new(lz4Framing)
	}
	return d
}

// close gives up the buffers. The decoder may not be read afterwards.
func (d *decoder) close() {
	if d.in != nil {
		d.in.Reset(nil)
		inputs.Put(d.in)
		d.in, d.framing, d.unit = nil, nil, nil
	}
}

// Read gives io.EOF at a proper end and io.ErrUnexpectedEOF at a cut.
func (d *decoder) Read(p []byte) (n int, err error) {
	for n == 0 && len(p) > 0 && d.err == nil {
		if d.unit == nil {
			if d.unit, d.err = d.framing.next(d); d.err != nil {
				break
			}
		}
		n, d.err = d.unit.Read(p)
		d.out += int64(n)
		if errors.Is(d.err, io.EOF) {
			d.unit, d.err, d.unchecked = nil, nil, -1
		}
	}
	return n, d.err
}

// fill reads until p is full, and unlike io.ReadFull leaves errors as they are.
func (d *decoder) fill(p []byte) (n int, err error) {
	for n < len(p) && err == nil {
		var more int
		more, err = d.Read(p[n:])
		n += more
	}
	return n, err
}

// need is called before a framing allocates a window.
func (d *decoder) need(window int64) error {
	if window > d.memory && d.reserve != nil {
		if err := d.reserve(window); err != nil {
			d.raw.err = err // It is no fault of the stream's.
			return err
		}
	}
	d.memory = max(d.memory, window)
	return nil
}

// offset is that of the next compressed byte.
func (d *decoder) offset() int64 { return d.raw.off - int64(d.in.Buffered()) }

// mark notes a seek point if one is due. Only then is state called.
func (d *decoder) mark(out, bit int64, state func() []byte) {
	if out < d.due {
		return
	}
	p := point{out: out, bit: bit}
	if state != nil {
		p.state = state()
	}
	d.found, d.due = append(d.found, p), p.due()
}

// resume returns, once, the state that the decoder's seek point carries.
func (d *decoder) resume() []byte {
	state := d.start.state
	d.start.state = nil
	return state
}

// buffered returns the compressed bytes that can be seen without reading.
func (d *decoder) buffered() []byte {
	b, _ := d.in.Peek(d.in.Buffered())
	return b
}

// take returns the next n compressed bytes, valid until more are read.
func (d *decoder) take(n int) ([]byte, error) {
	b, err := d.in.Peek(n)
	if err != nil {
		return nil, unexpected(err)
	}
	_, err = d.in.Discard(n)
	return b, err
}

func (d *decoder) takeUint32() (uint32, error) {
	b, err := d.take(4)
	if err != nil {
		return 0, err
	}
	return binary.LittleEndian.Uint32(b), nil
}

// expect fails with mismatch unless want comes next.
func (d *decoder) expect(want []byte, mismatch error) error {
	got, err := d.take(len(want))
	if err == nil && !bytes.Equal(got, want) {
		return mismatch
	}
	return err
}

// more is called between streams. It gives io.EOF if the input ends here, and
// first skips zeros if padded is set. An empty input is a cut one.
func (d *decoder) more(padded bool) error {
	if d.offset() == 0 {
		return nil
	}
	for {
		b, err := d.in.ReadByte()
		if err != nil {
			return err
		}
		if b != 0 || !padded {
			return d.in.UnreadByte()
		}
	}
}

// unexpected turns the end of the input into a cut.
func unexpected(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}

// explain gives a decoder's failure its kind, its place and advice.
func (d *decoder) explain(err error) error {
	switch {
	case d.raw.err != nil:
		return d.raw.err
	case errors.Is(err, fault.ErrUnsupported):
		return fmt.Errorf("offset %d: %w", d.offset(), err)
	case errors.Is(err, io.ErrUnexpectedEOF):
		return fault.Damagedf("offset %d: the %s stream is cut short after %d bytes of content; fetch or copy it again", d.raw.off, d.codec, d.out)
	}
	return fault.Damagedf("offset %d: the %s stream is damaged: %v; fetch or copy it again", d.offset(), d.codec, err)
}

// whole returns how much of the content can be trusted after a failure. What
// precedes a cut is sound, but corruption may lie anywhere under the checksum
// that was not met.
func (d *decoder) whole(err error) int64 {
	if d.unchecked < 0 || d.raw.err != nil || errors.Is(err, io.ErrUnexpectedEOF) {
		return d.out
	}
	return d.unchecked
}

// NewReader decodes r in order. Its errors have a kind, and the caller adds the
// source's name. A checksum is checked after the bytes that it covers are given.
func NewReader(c Codec, r io.Reader) io.Reader { return NewSizedReader(c, r, -1) }

// NewSizedReader is NewReader for content of a known size, which LZMA data
// needs, since it may not mark its own end.
func NewSizedReader(c Codec, r io.Reader, size int64) io.Reader {
	d := newDecoder(c, r, point{}, size)
	d.due = never
	return &reader{d: d}
}

type reader struct {
	d   *decoder
	err error
}

func (r *reader) Read(p []byte) (n int, err error) {
	if r.err != nil {
		return 0, r.err
	}
	if n, r.err = r.d.Read(p); r.err != nil {
		if !errors.Is(r.err, io.EOF) {
			r.err = r.d.explain(r.err)
		}
		r.d.close()
	}
	return n, r.err
}
