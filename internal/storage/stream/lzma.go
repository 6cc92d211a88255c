package stream

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"

	"github.com/ulikunitz/xz/lzma"

	"github.com/arrayfs/arrayfs/internal/fault"
)

// LZMA in a zip (APPNOTE.TXT 5.8.8) is little-endian:
//
//	2 bytes of version, the length of the properties (2 bytes: 5)
//	lc, lp and pb in one byte, the window's size (4)
//	data, which need have no end marker, as the zip knows the content's size
const zipLZMAHeader = 9

// lzmaFraming has one unit and no seek points.
type lzmaFraming struct{ begun bool }

func (f *lzmaFraming) next(d *decoder) (io.Reader, error) {
	if f.begun {
		return nil, io.EOF
	}
	f.begun = true
	b, err := d.take(zipLZMAHeader)
	if err != nil {
		return nil, err
	}
	if binary.LittleEndian.Uint16(b[2:]) != 5 {
		return nil, errors.New("its header is corrupt")
	}
	window, err := d.lzmaWindow(uint64(binary.LittleEndian.Uint32(b[5:])), uint64(d.size))
	if err != nil {
		return nil, err
	}
	// The library reads the header of a .lzma file.
	header := binary.LittleEndian.AppendUint32([]byte{b[4]}, uint32(window))
	header = binary.LittleEndian.AppendUint64(header, uint64(d.size))
	content, err := lzma.ReaderConfig{DictCap: int(window)}.NewReader(bufio.NewReader(io.MultiReader(bytes.NewReader(header), d.in)))
	return content, unexpected(err)
}

// lzmaWindow returns the window to keep, which need be no larger than the content.
func (d *decoder) lzmaWindow(declared, content uint64) (int64, error) {
	window := max(min(declared, content), lzma.MinDictCap)
	if window > maxWindow {
		return 0, fault.Unsupportedf("an LZMA dictionary of %d bytes is past the limit of %d", window, int64(maxWindow))
	}
	return int64(window), d.need(int64(window))
}

// lzma2ContentSize returns how much LZMA2 data holds, or never if b does not show
// its end. Sizes are big-endian, and one less than they mean:
//
//	0: the end
//	1 or 2, size (2 bytes), content
//	from 0x80: content's size (21 bits), stored size (2), from 0xc0 a byte of properties, data
func lzma2ContentSize(b []byte) (size uint64) {
	for at := 0; at < len(b); {
		kind := b[at]
		if kind == 0 {
			return size
		} else if at+5 > len(b) {
			break
		}
		length := int(binary.BigEndian.Uint16(b[at+1:])) + 1
		if kind < 0x80 {
			at += 3 + length
		} else {
			length += int(kind&0x1f) << 16
			at += 5 + int(kind>>6&1) + int(binary.BigEndian.Uint16(b[at+3:])) + 1
		}
		size += uint64(length)
	}
	return never
}
