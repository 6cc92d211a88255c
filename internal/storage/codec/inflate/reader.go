package inflate

import (
	"bufio"
	"io"
)

const (
	// windowSize is how far back a match may reach.
	windowSize = 32 << 10
	// stride is how much is decoded before the window is moved to the front.
	stride = 128 << 10
	// maxMatch is the most output of one symbol, and maxHeader more input than
	// any block's header or symbol takes.
	maxMatch, maxHeader = 258, 1 << 10
)

// A Reader decodes a stream that is not whole in memory. It takes no more input
// than the stream holds, and can start at any block. It serves one goroutine.
type Reader struct {
	d     decoder
	in    *bufio.Reader
	given int // how much of the output has been read
	err   error

	// In a block, one of these is set.
	codes  *codes
	stored int
	last   bool

	dynamic codes
	output  [windowSize + stride]byte
}

// Reset starts at a block that begins skip bits into the input, after window
// was decoded. The input's buffer holds at least 1 KiB.
func (r *Reader) Reset(in *bufio.Reader, skip uint, window []byte) {
	r.d = decoder{dst: r.output[:], out: copy(r.output[:], window[max(0, len(window)-windowSize):])}
	r.in, r.given, r.err, r.codes, r.stored, r.last = in, r.d.out, nil, nil, 0, false
	if skip > 0 {
		first, _ := in.ReadByte() // Without it, the next step finds the input cut.
		r.d.bits, r.d.count = uint64(first>>skip), 8-skip
	}
}

// Boundary reports whether all is read up to the start of a block. That block
// begins unused bits before the input's next byte. window is valid until the next Read.
func (r *Reader) Boundary() (unused uint, window []byte, ok bool) {
	return r.d.count, r.output[max(0, r.given-windowSize):r.given], r.err == nil && r.given == r.d.out && !r.inBlock()
}

func (r *Reader) inBlock() bool { return r.codes != nil || r.stored > 0 }

// Read stops at the end of each block, and so gives nothing for an empty one.
// Input that ends early, for whatever reason, is io.ErrUnexpectedEOF.
func (r *Reader) Read(p []byte) (int, error) {
	if r.given == r.d.out && r.err == nil {
		r.err = r.step()
	}
	n := copy(p, r.output[r.given:r.d.out])
	if r.given += n; r.given < r.d.out {
		return n, nil
	}
	return n, r.err
}

// step decodes up to the end of a block, of the buffered input, or of the room.
func (r *Reader) step() (err error) {
	d := &r.d
	if len(d.dst)-d.out < maxHeader {
		d.out = copy(d.dst, d.dst[d.out-windowSize:d.out])
		r.given = d.out
	}
	_, short := r.in.Peek(maxHeader)
	d.src, _ = r.in.Peek(r.in.Buffered())
	if !r.inBlock() {
		err = r.beginBlock()
	}
	switch {
	case err != nil || d.position() > len(d.src):
	case r.stored > 0:
		err = r.copyStored()
	case r.codes != nil:
		err = r.decodeSymbols(short != nil)
	}
	if d.position() > len(d.src) {
		err = io.ErrUnexpectedEOF
	}
	_, _ = r.in.Discard(min(d.position(), len(d.src)))
	d.in, d.count = 0, d.count%8
	d.bits &= 1<<d.count - 1
	if err == nil && r.last && !r.inBlock() {
		return io.EOF
	}
	return err
}

func (r *Reader) beginBlock() error {
	d := &r.d
	r.last = d.take(1) == 1
	switch d.take(2) {
	case 0:
		d.take(d.count % 8)
		if r.stored = d.take(16); r.stored^d.take(16) == 0xffff {
			return nil
		}
	case 1:
		r.codes = fixedCodes()
		return nil
	case 2:
		r.codes = &r.dynamic
		return d.readCodes(r.codes)
	}
	return errBlock
}

func (r *Reader) copyStored() error {
	d := &r.d
	if len(d.src) == 0 {
		return io.ErrUnexpectedEOF
	}
	d.in, d.bits, d.count = d.position(), 0, 0
	n := copy(d.dst[d.out:], d.src[d.in:min(d.in+r.stored, len(d.src))])
	d.in, d.out, r.stored = d.in+n, d.out+n, r.stored-n
	return nil
}

// decodeSymbols begins no symbol that may not fit the output, or the input
// unless that is all there is. One that the input cuts gives no output.
func (r *Reader) decodeSymbols(atEnd bool) error {
	d, c := &r.d, r.codes
	if !d.decodeFast(c) {
		return errCode
	}
	for d.out+maxMatch <= len(d.dst) && (atEnd || d.in+8 <= len(d.src)) {
		if d.count < maxMatchBits {
			d.refill()
		}
		e := c.symbols.find(d.bits, symbolBits)
		n, from := d.use(e), 0
		if e&(isLiteral|isEnd|isInvalid) == 0 {
			e = c.distances.find(d.bits, distanceBits)
			from = d.out - d.use(e)
		}
		switch {
		case atEnd && d.position() > len(d.src):
			return io.ErrUnexpectedEOF
		case e&isLiteral != 0:
			d.dst[d.out] = byte(n)
			d.out++
		case e&isEnd != 0:
			r.codes = nil
			return nil
		case e&isInvalid != 0 || from < 0:
			return errCode
		default:
			d.repeat(from, n)
		}
	}
	return nil
}
