package disk

import (
	"bytes"
	"fmt"
	"math/bits"

	"github.com/arrayfs/arrayfs/internal/data/shapes"
	"github.com/arrayfs/arrayfs/internal/storage/codec"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// maxNumber bounds addresses and lengths, so that a sum of a few cannot overflow.
const maxNumber = 1 << 60

// A reader takes the fields of one structure in order. After its first error
// it gives zeros, so a parser checks err once, and in the condition of a loop.
type reader struct {
	file  *File
	what  string
	start int64 // the address of data
	data  []byte
	at    int
	err   error
}

func (r *reader) fail(err error) {
	if r.err == nil {
		r.err = err
	}
}

// failf records damage. The message follows the structure's name.
func (r *reader) failf(format string, args ...any) {
	if r.err == nil {
		r.err = r.file.damagedf(r.start, "%s %s", r.what, fmt.Sprintf(format, args...))
	}
}

// refusef records something that may be sound but is not read.
func (r *reader) refusef(format string, args ...any) {
	if r.err == nil {
		r.err = source.Unsupportedf(r.file.Source, "offset %d: %s %s", r.file.base+r.start, r.what, fmt.Sprintf(format, args...))
	}
}

func (r *reader) left() int { return len(r.data) - r.at }

func (r *reader) bytes(n int) []byte {
	if n < 0 || n > r.left() {
		r.overrun()
	}
	if r.err != nil {
		return nil
	}
	r.at += n
	return r.data[r.at-n : r.at : r.at]
}

func (r *reader) overrun() {
	if r.err == nil && r.file.Offset(r.start)+int64(len(r.data)) == r.file.Source.Size() {
		r.failf("is cut short; fetch or copy the file again")
	}
	r.failf("ends before its fields do")
}

func (r *reader) skip(n int) { r.bytes(n) }

// seek moves to an offset from the structure's start.
func (r *reader) seek(offset int) *reader {
	r.at = 0
	r.skip(offset)
	return r
}

// part takes the next n bytes as a structure of their own.
func (r *reader) part(what string, n int) *reader {
	start := r.start + int64(r.at)
	data := r.bytes(n)
	return &reader{file: r.file, what: what, start: start, data: data, err: r.err}
}

func (r *reader) uint(width int) (n uint64) {
	for i, b := range r.bytes(width) {
		n |= uint64(b) << (8 * i)
	}
	return n
}

func (r *reader) byte() int   { return int(r.uint(1)) }
func (r *reader) uint16() int { return int(r.uint(2)) }
func (r *reader) uint32() int { return int(r.uint(4)) }

func (r *reader) bounded(n uint64) int64 {
	if n > maxNumber {
		r.failf("holds the impossible size or address %d", n)
		return 0
	}
	return int64(n)
}

func (r *reader) number(width int) int64 { return r.bounded(r.uint(width)) }

func (r *reader) numbers(count, width int) []int64 {
	numbers := make([]int64, count)
	for i := range numbers {
		numbers[i] = r.number(width)
	}
	return numbers
}

// optional is number for a field in which all ones mean Undefined.
func (r *reader) optional(width int) int64 {
	n := r.uint(width)
	if bits.OnesCount64(n) == 8*width {
		return Undefined
	}
	return r.bounded(n)
}

func (r *reader) address() int64 { return r.optional(r.file.offsetSize) }
func (r *reader) length() int64  { return r.number(r.file.lengthSize) }

// width reads how many bytes some later numbers have.
func (r *reader) width() int {
	n := r.byte()
	if n != 2 && n != 4 && n != 8 {
		r.refusef("has numbers of %d bytes, not 2, 4 or 8", n)
	}
	return n
}

// text reads a string and its NUL, padded to a multiple of align.
func (r *reader) text(align int) string {
	n := bytes.IndexByte(r.data[r.at:], 0)
	if n < 0 {
		r.failf("holds a name with no end")
	}
	return beforeNUL(r.bytes(roundUp(n+1, align)))
}

func (r *reader) signature(want string) {
	if string(r.bytes(len(want))) != want {
		r.failf("lacks its signature %s", want)
	}
}

func (r *reader) version(oldest, newest int) int {
	version := r.byte()
	if version < oldest || version > newest {
		r.refusef("has the unknown version %d", version)
	}
	return version
}

// checksum reads the checksum of all that came before it.
func (r *reader) checksum() {
	if sum := codec.Lookup3(r.data[:r.at]); sum != uint32(r.uint32()) {
		r.failf("fails its checksum")
	}
}

func beforeNUL(b []byte) string {
	b, _, _ = bytes.Cut(b, []byte{0})
	return string(b)
}

func roundUp(n, align int) int { return (n + align - 1) / align * align }

func log2(n int64) int { return bits.Len64(uint64(n)) - 1 }

func isPowerOfTwo(n int64) bool { return n > 0 && n&(n-1) == 0 }

// widthOf is how many bytes a field has whose values go up to most.
func widthOf(most int64) int { return max(log2(most), 0)/8 + 1 }

// Product multiplies lengths, and reports whether those that are not zero stay
// far enough from overflow.
func Product(lengths ...int64) (int64, bool) { return shapes.ProductUpTo(maxNumber, lengths...) }
