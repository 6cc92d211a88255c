package stream

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"hash"
	"hash/crc32"
	"hash/crc64"
	"io"
	"slices"

	"github.com/ulikunitz/xz/lzma"

	"github.com/arrayfs/arrayfs/internal/fault"
)

// An xz file (xz-file-format.txt) is a run of streams with zeros between them.
// Numbers are little-endian or varints, and every part is padded to 4 bytes:
//
//	magic, 0, the type of check, CRC-32
//	blocks: header size / 4 - 1, flags, by flag two sizes, filters, CRC-32;
//	        LZMA2 data; the check of the content
//	index:  0, a count, each block's stored and content sizes, CRC-32
//	CRC-32, index size / 4 - 1, 0, the type of check, "YZ"
const (
	xzMagic = "\xfd7zXZ\x00"

	xzCheckNone, xzCheckCRC32, xzCheckCRC64, xzCheckSHA256 = 0, 1, 4, 10
	xzHasPackedSize, xzHasContentSize                      = 1 << 6, 1 << 7
	xzFilterDelta, xzFilterLZMA2                           = 0x03, 0x21
)

var errXZHeader = errors.New("a header is corrupt")

// xzFraming has a block for its unit, and seek points between blocks. Their
// state is an xzStream.
type xzFraming struct {
	d      *decoder
	stream xzStream

	content       io.Reader
	check         hash.Hash // nil if there is none
	packed, start int64     // where the block and its content begin
}

type xzStream struct {
	Open    bool
	Check   byte
	Blocks  uint64
	Records uint32 // the CRC-32 of what the index must say about those blocks
}

func (f *xzFraming) next(d *decoder) (io.Reader, error) {
	f.d = d
	if state := d.resume(); len(state) > 0 {
		if _, err := binary.Decode(state, binary.LittleEndian, &f.stream); err != nil {
			return nil, errState
		}
	}
	for {
		if !f.stream.Open {
			if err := f.beginStream(); err != nil {
				return nil, err
			}
		}
		first, err := d.in.Peek(1)
		if err != nil {
			return nil, unexpected(err)
		}
		if first[0] != 0 {
			return f, f.beginBlock(4 * (int(first[0]) + 1))
		}
		if err := f.endStream(); err != nil {
			return nil, err
		}
	}
}

func (f *xzFraming) beginStream() error {
	if err := f.d.more(true); err != nil {
		return err
	}
	if err := f.d.expect([]byte(xzMagic), errMagic); err != nil {
		return err
	}
	flags, err := f.takeChecked(6)
	if err == nil {
		f.stream = xzStream{Open: true, Check: flags[1]}
	}
	return err
}

// takeChecked reads n bytes that end in their CRC-32, and returns the rest.
func (f *xzFraming) takeChecked(n int) ([]byte, error) {
	b, err := f.d.take(n)
	if err != nil {
		return nil, err
	}
	if crc32.ChecksumIEEE(b[:n-4]) != binary.LittleEndian.Uint32(b[n-4:]) {
		return nil, errXZHeader
	}
	return b[:n-4], nil
}

func (f *xzFraming) beginBlock(headerSize int) error {
	d := f.d
	f.packed, f.start = d.offset(), d.out
	d.mark(d.out, f.packed*8, func() []byte {
		state, _ := binary.Append(nil, binary.LittleEndian, f.stream)
		return state
	})
	b, err := f.takeChecked(headerSize)
	if err != nil {
		return err
	}
	header, err := parseXZBlockHeader(b)
	if err != nil {
		return err
	}
	if f.check, err = newXZCheck(f.stream.Check); err != nil {
		return err
	} else if f.check != nil {
		d.unchecked = d.out
	}
	window, err := d.lzmaWindow(header.window, min(header.content, lzma2ContentSize(d.buffered())))
	if err != nil {
		return err
	}
	f.content, err = lzma.Reader2Config{DictCap: int(window)}.NewReader2(d.in)
	for _, distance := range slices.Backward(header.deltas) {
		f.content = &deltaReader{r: f.content, distance: distance}
	}
	return unexpected(err)
}

func newXZCheck(kind byte) (hash.Hash, error) {
	switch kind {
	case xzCheckNone:
		return nil, nil
	case xzCheckCRC32:
		return crc32.NewIEEE(), nil
	case xzCheckCRC64:
		return crc64.New(crc64.MakeTable(crc64.ECMA)), nil
	case xzCheckSHA256:
		return sha256.New(), nil
	}
	return nil, fault.Unsupportedf("xz check type %d is unknown; recompress with xz -T0", kind)
}

type xzBlockHeader struct {
	window  uint64
	content uint64 // its size, or never
	deltas  []byte // the distance of each delta filter, modulo 256
}

func parseXZBlockHeader(b []byte) (header xzBlockHeader, err error) {
	flags, r := b[1], bytes.NewReader(b[2:])
	header.content = never
	if flags&xzHasPackedSize != 0 {
		_, err = binary.ReadUvarint(r)
	}
	if flags&xzHasContentSize != 0 && err == nil {
		header.content, err = binary.ReadUvarint(r)
	}
	for left := flags & 3; err == nil; left-- {
		var filter struct{ ID, Size, Property byte }
		switch err = binary.Read(r, binary.LittleEndian, &filter); {
		case err != nil:
		case filter.ID == xzFilterDelta && filter.Size == 1 && left > 0:
			header.deltas = append(header.deltas, filter.Property+1)
		case filter.ID == xzFilterLZMA2 && filter.Size == 1 && filter.Property <= 40 && left == 0:
			header.window = uint64(2|filter.Property&1) << (filter.Property/2 + 11)
			return header, nil
		default:
			return header, fault.Unsupportedf("xz filter %#02x is not supported, only LZMA2 and delta; recompress with xz -T0", filter.ID)
		}
	}
	return header, errXZHeader
}

func (f *xzFraming) Read(p []byte) (int, error) {
	n, err := f.content.Read(p)
	if f.check != nil {
		f.check.Write(p[:n])
	}
	if errors.Is(err, io.EOF) {
		if err := f.endBlock(f.d.out + int64(n) - f.start); err != nil {
			return n, err
		}
	}
	return n, err
}

func (f *xzFraming) endBlock(content int64) error {
	packed := f.d.offset() - f.packed
	var sum []byte
	if f.check != nil {
		if sum = f.check.Sum(nil); f.stream.Check != xzCheckSHA256 {
			slices.Reverse(sum)
		}
	}
	record := binary.AppendUvarint(binary.AppendUvarint(nil, uint64(packed)+uint64(len(sum))), uint64(content))
	f.stream.Blocks++
	f.stream.Records = crc32.Update(f.stream.Records, crc32.IEEETable, record)
	return f.d.expect(append(make([]byte, -packed&3), sum...), errChecksum)
}

// endStream reads the index, which shows whether a block went missing, and the footer.
func (f *xzFraming) endStream() error {
	d, start := f.d, f.d.offset()
	mismatch := errors.New("the index does not match the blocks")
	if err := d.expect(binary.AppendUvarint([]byte{0}, f.stream.Blocks), mismatch); err != nil {
		return err
	}
	var records uint32
	for range 2 * f.stream.Blocks {
		size, err := binary.ReadUvarint(d.in)
		if err != nil {
			return unexpected(err)
		}
		records = crc32.Update(records, crc32.IEEETable, binary.AppendUvarint(nil, size))
	}
	if records != f.stream.Records {
		return mismatch
	}
	if _, err := d.take(int((start-d.offset())&3) + 4); err != nil {
		return err
	}
	footer := append(binary.LittleEndian.AppendUint32(nil, uint32((d.offset()-start)/4-1)), 0, f.stream.Check)
	f.stream = xzStream{}
	return d.expect(slices.Concat(binary.LittleEndian.AppendUint32(nil, crc32.ChecksumIEEE(footer)), footer, []byte("YZ")), errXZHeader)
}

// A deltaReader adds to each byte the one that came distance before it.
type deltaReader struct {
	r            io.Reader
	distance, at byte
	history      [256]byte
}

func (r *deltaReader) Read(p []byte) (int, error) {
	n, err := r.r.Read(p)
	for i := range p[:n] {
		p[i] += r.history[r.at-r.distance]
		r.history[r.at] = p[i]
		r.at++
	}
	return n, err
}
