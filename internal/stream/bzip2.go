package stream

import (
	"bytes"
	"cmp"
	"compress/bzip2"
	"encoding/binary"
	"errors"
	"io"
	"math/bits"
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
)

func isBzip2Header(b []byte) bool { return string(b[:3]) == "BZh" && b[3] >= '1' && b[3] <= '9' }

// isBzip2Marker looks at the low bits of v.
func isBzip2Marker(v uint64) bool {
	v &= 1<<bzip2MarkerBits - 1
	return v == bzip2BlockMarker || v == bzip2EndMarker
}

// bzip2Framing has a block for its unit, and seek points between blocks. Their
// state is a bzip2Stream.
type bzip2Framing struct {
	stream  bzip2Stream
	held    []byte // read bytes, from the one in which the next marker begins
	skip    int    // the bits of held[0] before that marker
	content bytes.Buffer
}

type bzip2Stream struct {
	Level byte // 0 between streams
	Sum   uint32
}

func (f *bzip2Framing) next(d *decoder) (io.Reader, error) {
	if state := d.resume(); len(state) > 0 {
		if _, err := binary.Decode(state, binary.LittleEndian, &f.stream); err != nil {
			return nil, errState
		}
		f.skip = int(d.start.bit % 8)
	}
	for {
		if err := f.readHead(d); err != nil {
			return nil, err
		}
		marker, sum := f.bits(0, bzip2MarkerBits), uint32(f.bits(bzip2MarkerBits, 32))
		switch {
		case marker == bzip2BlockMarker:
			d.mark(d.out, (d.offset()-int64(len(f.held)))*8+int64(f.skip), func() []byte {
				state, _ := binary.Append(nil, binary.LittleEndian, f.stream)
				return state
			})
			f.stream.Sum = bits.RotateLeft32(f.stream.Sum, 1) ^ sum
			return &f.content, f.readBlock(d, sum)
		case marker != bzip2EndMarker:
			return nil, errors.New("a block lacks its marker")
		case sum != f.stream.Sum:
			return nil, errChecksum
		}
		f.stream, f.held, f.skip = bzip2Stream{}, f.held[:0], 0
	}
}

// readHead reads up to the end of the next marker's CRC.
func (f *bzip2Framing) readHead(d *decoder) error {
	if f.stream.Level == 0 {
		if err := d.more(true); err != nil {
			return err
		}
		header, err := d.take(4)
		if err != nil {
			return err
		}
		if !isBzip2Header(header) {
			return errMagic
		}
		f.stream.Level = header[3]
	}
	rest, err := d.take((f.skip+bzip2HeadBits+7)/8 - len(f.held))
	f.held = append(f.held, rest...)
	return err
}

// bits returns n held bits, which begin at bits after the marker does.
func (f *bzip2Framing) bits(at, n int) uint64 {
	var word [8]byte
	at += f.skip
	copy(word[:], f.held[at/8:])
	return binary.BigEndian.Uint64(word[:]) << (at % 8) >> (64 - n)
}

func (f *bzip2Framing) readBlock(d *decoder, sum uint32) error {
	var failure error
	for range bzip2MaxTries {
		end, err := f.findMarker(d)
		if err != nil {
			return cmp.Or(failure, err)
		}
		f.content.Reset()
		if _, err = f.content.ReadFrom(bzip2.NewReader(bytes.NewReader(f.isolate(end-f.skip, sum)))); err == nil {
			f.held, f.skip = append(f.held[:0], f.held[end/8:]...), end%8
			d.memory = int64(cap(f.held) + f.content.Cap())
			return nil
		}
		failure = errors.New("a block does not decode, or fails its checksum")
	}
	return failure
}

// findMarker reads through the next marker and returns its bit offset in held.
func (f *bzip2Framing) findMarker(d *decoder) (int, error) {
	recent := binary.BigEndian.Uint64(f.held[len(f.held)-8:])
	for len(f.held) < bzip2MaxPacked {
		b, err := d.in.ReadByte()
		if err != nil {
			return 0, unexpected(err)
		}
		f.held, recent = append(f.held, b), recent<<8|uint64(b)
		for after := range 8 {
			if isBzip2Marker(recent >> after) {
				return len(f.held)*8 - after - bzip2MarkerBits, nil
			}
		}
	}
	return 0, errors.New("a block has no end")
}

// isolate returns a stream whose only block is the first n held bits.
func (f *bzip2Framing) isolate(n int, sum uint32) []byte {
	stream := append(make([]byte, 0, n/8+16), 'B', 'Z', 'h', f.stream.Level)
	for i := range n / 8 {
		stream = append(stream, f.held[i]<<f.skip|f.held[i+1]>>(8-f.skip))
	}
	odd := n % 8
	stream = binary.BigEndian.AppendUint64(stream, (f.bits(n-odd, odd)<<bzip2MarkerBits|bzip2EndMarker)<<(16-odd)|uint64(sum)>>(16+odd))
	return append(stream, binary.BigEndian.AppendUint32(nil, sum<<(16-odd))[:2+(odd+7)/8]...)
}
