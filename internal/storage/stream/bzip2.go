package stream

import (
	"bytes"
	"cmp"
	"compress/bzip2"
	"encoding/binary"
	"errors"
	"io"
	"math/bits"
	"slices"
	"sync"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/resources/workers"
)

// A bzip2 stream is "BZh", a digit for the block size, and then bits, the most
// significant first, with no alignment until the end:
//
//	blocks: a 48-bit marker, the content's CRC (32), Huffman-coded data
//	a 48-bit end marker, a CRC of the blocks' CRCs (32), zeros to fill the byte
//
// A block does not say how long it is. It is taken to end at the next marker,
// and is decoded as a stream of its own, in which its CRC confirms that.
const (
	bzip2BlockMarker = 0x314159265359
	bzip2EndMarker   = 0x177245385090
	bzip2MarkerBits  = 48
	bzip2HeadBits    = bzip2MarkerBits + 32
	// bzip2MaxPacked bounds a block: 900,000 symbols of up to 20 bits, and tables.
	bzip2MaxPacked = 3 << 20
	// bzip2MaxTries bounds the markers that may turn out to be a block's data.
	bzip2MaxTries = 3
	// bzip2MaxAhead bounds the blocks that one decoder has in hand.
	bzip2MaxAhead = 16
)

func isBzip2Header(b []byte) bool { return string(b[:3]) == "BZh" && b[3] >= '1' && b[3] <= '9' }

// isBzip2Marker looks at the low bits of v.
func isBzip2Marker(v uint64) bool {
	v &= 1<<bzip2MarkerBits - 1
	return v == bzip2BlockMarker || v == bzip2EndMarker
}

// bzip2Framing has a block for its unit, and seek points between blocks. Their
// state is the CRC of the stream's blocks so far.
type bzip2Framing struct {
	sum    uint32
	pieces []*bzip2Piece // read but not yet given
	held   []byte        // from the byte in which the marker after them begins
	bit    int64         // that marker's offset; -1 once the input has ended
	given  int
}

// A bzip2Piece is the bits from one marker to the next, or to the input's end.
type bzip2Piece struct {
	stored  []byte // from the byte that holds its first bit
	bit     int64
	length  int // in bits
	last    bool
	content func() ([]byte, error)
}

func (f *bzip2Framing) next(d *decoder) (io.Reader, error) {
	if f.held == nil {
		if err := f.begin(d); err != nil {
			return nil, err
		}
	}
	for {
		p, err := f.take(d)
		switch {
		case err != nil:
			return nil, err
		case p.bits(0, bzip2MarkerBits) == bzip2BlockMarker:
			d.mark(d.out, p.bit, func() []byte { return binary.LittleEndian.AppendUint32(nil, f.sum) })
			return f.decode(d, p)
		}
		if err := f.endStream(p); err != nil {
			return nil, err
		}
	}
}

// begin reads through the first marker.
func (f *bzip2Framing) begin(d *decoder) error {
	if state := d.resume(); len(state) == 4 {
		f.sum, f.bit = binary.LittleEndian.Uint32(state), d.start.bit
	} else if header, err := d.take(4); err != nil {
		return err
	} else if f.bit = d.offset() * 8; !isBzip2Header(header) {
		return errMagic
	}
	marker, err := d.take((int(f.bit%8) + bzip2MarkerBits + 7) / 8)
	f.held = slices.Clone(marker)
	if err == nil && !isBzip2Marker((&bzip2Piece{stored: marker, bit: f.bit}).bits(0, bzip2MarkerBits)) {
		return errMagic
	}
	return err
}

// take returns the next piece. The further a decoder has come, the more of the
// blocks after it are decoded meanwhile on other cores.
func (f *bzip2Framing) take(d *decoder) (*bzip2Piece, error) {
	ahead := min(f.given/2, workers.Cores, bzip2MaxAhead)
	for len(f.pieces) <= ahead && f.bit >= 0 {
		p := f.scan(d)
		if len(f.pieces) > 0 && p.bits(0, bzip2MarkerBits) == bzip2BlockMarker {
			d.spawn(func() { _, _ = p.content() })
		}
		f.pieces = append(f.pieces, p)
	}
	if len(f.pieces) == 0 {
		return nil, cmp.Or(d.raw.err, io.EOF)
	}
	p := f.pieces[0]
	f.pieces[0], f.pieces = nil, f.pieces[1:]
	return p, nil
}

// scan reads through the next marker, and returns what lies before it.
func (f *bzip2Framing) scan(d *decoder) *bzip2Piece {
	stored, skip := f.held, int(f.bit%8)
	var recent uint64
	for _, b := range stored {
		recent = recent<<8 | uint64(b)
	}
	for len(stored) < bzip2MaxPacked {
		b, err := d.in.ReadByte()
		if err != nil {
			break
		}
		stored, recent = append(stored, b), recent<<8|uint64(b)
		for after := range 8 {
			if isBzip2Marker(recent >> after) {
				end := len(stored)*8 - after - bzip2MarkerBits
				p := newBzip2Piece(stored, f.bit, end-skip, false)
				f.held, f.bit = slices.Clone(stored[end/8:]), f.bit+int64(p.length)
				return p
			}
		}
	}
	p := newBzip2Piece(stored, f.bit, len(stored)*8-skip, true)
	f.bit = -1
	return p
}

// decode joins a block's pieces until it passes its checksum.
func (f *bzip2Framing) decode(d *decoder, p *bzip2Piece) (io.Reader, error) {
	if p.last && len(p.stored) < bzip2MaxPacked {
		return nil, io.ErrUnexpectedEOF
	}
	for tries := 1; ; tries++ {
		if content, err := p.content(); err == nil {
			f.sum = bits.RotateLeft32(f.sum, 1) ^ p.sum()
			f.given++
			d.memory = int64(len(content)) * int64(1+len(f.pieces))
			return bytes.NewReader(content), nil
		}
		more, err := f.take(d)
		if err != nil || tries == bzip2MaxTries {
			return nil, errors.New("a block does not decode, or fails its checksum")
		}
		p = newBzip2Piece(slices.Concat(p.stored[:more.bit/8-p.bit/8], more.stored), p.bit, p.length+more.length, more.last)
	}
}

// endStream checks a piece that begins with the end marker. It also holds any
// zeros after the stream, and the next one's header.
func (f *bzip2Framing) endStream(p *bzip2Piece) error {
	if p.length < bzip2HeadBits {
		return io.ErrUnexpectedEOF
	}
	if p.sum() != f.sum {
		return errChecksum
	}
	f.sum = 0
	skip := int(p.bit % 8)
	switch rest := bytes.TrimLeft(p.stored[(skip+bzip2HeadBits+7)/8:(skip+p.length+7)/8], "\x00"); {
	case p.last && len(rest) == 0 && len(p.stored) < bzip2MaxPacked, !p.last && len(rest) == 4 && isBzip2Header(rest):
		return nil
	case p.last && len(rest) < 10 && bytes.HasPrefix(rest, []byte("B")):
		return io.ErrUnexpectedEOF
	}
	return errMagic
}

func newBzip2Piece(stored []byte, bit int64, length int, last bool) *bzip2Piece {
	p := &bzip2Piece{stored: stored, bit: bit, length: length, last: last}
	p.content = sync.OnceValues(func() ([]byte, error) {
		var content bytes.Buffer
		err := fault.Guard(func() error {
			_, err := content.ReadFrom(bzip2.NewReader(bytes.NewReader(p.isolate())))
			return err
		})
		return content.Bytes(), err
	})
	return p
}

// bits returns n of the piece's bits, from the one numbered at.
func (p *bzip2Piece) bits(at, n int) uint64 {
	var word [8]byte
	at += int(p.bit % 8)
	copy(word[:], p.stored[at/8:])
	return binary.BigEndian.Uint64(word[:]) << (at % 8) >> (64 - n)
}

func (p *bzip2Piece) sum() uint32 { return uint32(p.bits(bzip2MarkerBits, 32)) }

// isolate returns a stream whose only block is the piece.
func (p *bzip2Piece) isolate() []byte {
	stream := append(make([]byte, 0, p.length/8+16), "BZh9"...)
	for i := range p.length / 8 {
		stream = append(stream, byte(p.bits(8*i, 8)))
	}
	odd, sum := p.length%8, p.sum()
	stream = binary.BigEndian.AppendUint64(stream, (p.bits(p.length-odd, odd)<<bzip2MarkerBits|bzip2EndMarker)<<(16-odd)|uint64(sum)>>(16+odd))
	return append(stream, binary.BigEndian.AppendUint32(nil, sum<<(16-odd))[:2+(odd+7)/8]...)
}
