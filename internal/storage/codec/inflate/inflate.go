// Package inflate decodes deflate streams (RFC 1951) from one buffer straight
// into another. It stands in for compress/flate and klauspost/compress, which
// call a reader for each byte, because it is 3 to 5 times as fast
// (BenchmarkZlib). Its functions take a stream that is whole in memory, and are
// safe for concurrent use. A Reader takes a longer one.
package inflate

import (
	"encoding/binary"
	"errors"
	"io"
	"sync"
)

// ErrTooLong says that a stream holds more than its output has room for.
var ErrTooLong = errors.New("output is too long")

var (
	errBlock    = errors.New("invalid block header")
	errCode     = errors.New("invalid code or distance")
	errHeader   = errors.New("invalid header")
	errChecksum = errors.New("invalid checksum")
)

// Deflate decodes the stream that src starts with, and returns how much of dst
// it fills. It may overwrite all of dst.
func Deflate(dst, src []byte) (int, error) {
	n, _, err := decode(dst, src)
	return n, err
}

// A decoder is a place in the input and in the output.
type decoder struct {
	dst, src []byte
	out, in  int // in passes the end of src as zeros are made up
	// The low count bits are the next of the stream. Any above them are the
	// start of src[in:], so that loading those again changes nothing.
	bits  uint64
	count uint
}

var dynamicCodes = sync.Pool{New: func() any { return new(codes) }}

func decode(dst, src []byte) (n int, rest []byte, err error) {
	dynamic := dynamicCodes.Get().(*codes)
	defer dynamicCodes.Put(dynamic)
	d := decoder{dst: dst, src: src}
	for last := false; !last && err == nil; {
		last = d.take(1) == 1
		switch d.take(2) {
		case 0:
			err = d.storedBlock()
		case 1:
			err = d.codedBlock(fixedCodes())
		case 2:
			if err = d.readCodes(dynamic); err == nil {
				err = d.codedBlock(dynamic)
			}
		default:
			err = errBlock
		}
		if d.position() > len(src) {
			err = io.ErrUnexpectedEOF
		}
	}
	if err != nil {
		return 0, nil, err
	}
	return d.out, src[d.position():], nil
}

// position is the first byte of which no bit has been used.
func (d *decoder) position() int { return d.in - int(d.count/8) }

// refill brings count to 56 or more, which is enough for a length and a distance.
func (d *decoder) refill() {
	var word [8]byte
	if d.in+8 <= len(d.src) {
		word = [8]byte(d.src[d.in:])
	} else if d.in < len(d.src) {
		copy(word[:], d.src[d.in:])
	}
	d.bits |= binary.LittleEndian.Uint64(word[:]) << (d.count & 63)
	d.in += int(63-d.count) / 8
	d.count |= 56
}

func (d *decoder) take(width uint) int {
	if d.count < width {
		d.refill()
	}
	n := d.bits & (1<<width - 1)
	d.bits, d.count = d.bits>>width, d.count-width
	return int(n)
}

// use moves past a code and its extra bits, and returns the number they make.
func (d *decoder) use(e entry) int {
	width := uint(e & 63)
	extra := d.bits & (1<<width - 1) >> (e >> codeWidthAt & 15)
	d.bits, d.count = d.bits>>width, d.count-width
	return int(e>>valueAt) + int(extra)
}

// A stored block starts at a whole byte with its length and that length's complement.
func (d *decoder) storedBlock() error {
	d.take(d.count % 8)
	n, complement := d.take(16), d.take(16)
	d.in, d.bits, d.count = d.position(), 0, 0
	switch {
	case n^complement != 0xffff:
		return errBlock
	case n > len(d.src)-d.in:
		return io.ErrUnexpectedEOF
	case n > len(d.dst)-d.out:
		return ErrTooLong
	}
	d.out += copy(d.dst[d.out:], d.src[d.in:][:n])
	d.in += n
	return nil
}

func (d *decoder) codedBlock(c *codes) error {
	if !d.decodeFast(c) {
		return errCode
	}
	for {
		if d.count < maxMatchBits {
			d.refill()
		}
		e := c.symbols.find(d.bits, symbolBits)
		switch n := d.use(e); {
		case e&isLiteral != 0 && d.out < len(d.dst):
			d.dst[d.out] = byte(n)
			d.out++
		case e&isEnd != 0:
			return nil
		case e&isInvalid != 0:
			return errCode
		case e&isLiteral != 0 || n > len(d.dst)-d.out:
			return ErrTooLong
		default:
			e = c.distances.find(d.bits, distanceBits)
			from := d.out - d.use(e)
			if from < 0 || e&isInvalid != 0 {
				return errCode
			}
			d.repeat(from, n)
		}
	}
}

// repeat appends n bytes from earlier in the output, which they may overlap.
func (d *decoder) repeat(from, n int) {
	const short = 16
	if n <= short && from+n <= d.out && d.out+short <= len(d.dst) {
		word := [short]byte(d.dst[from:])
		*(*[short]byte)(d.dst[d.out:]) = word
		d.out += n
		return
	}
	for end := d.out + n; d.out < end; {
		d.out += copy(d.dst[d.out:end], d.dst[from:d.out])
	}
}
