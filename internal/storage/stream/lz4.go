package stream

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/pierrec/lz4/v4"

	"github.com/arrayfs/arrayfs/internal/fault"
)

// An LZ4 stream (lz4_Frame_format.md) is a run of frames, little-endian:
//
//	magic, flags, the largest block as a code in bits 4 to 6
//	by flag: an 8-byte content size; a 4-byte dictionary ID
//	1 byte of the header's XXH32
//	blocks: 4 bytes (size:31 stored:1), size bytes, by flag their XXH32
//	4 zeros, and by flag the content's XXH32
//
// A legacy frame is a magic and independent blocks, with no end mark.
const (
	lz4Magic       = 0x184d2204
	lz4LegacyMagic = 0x184c2102
	lz4LegacyBlock = 8 << 20
	lz4Stored      = 1 << 31

	lz4HasDictionary = 1 << 0
	lz4HasSum        = 1 << 2
	lz4HasSize       = 1 << 3
	lz4HasBlockSums  = 1 << 4
	lz4Independent   = 1 << 5
	lz4Version       = 1 << 6
)

// lz4Framing has a frame for its unit, and seek points between blocks. Their
// state is an lz4Frame and, where blocks are linked, the window.
type lz4Framing struct {
	d      *decoder
	frame  lz4Frame
	window []byte
	packed []byte
	block  []byte
	unread []byte
}

type lz4Frame struct {
	Flags    byte // with no version in a legacy frame
	MaxBlock uint32
	Start    int64 // of the frame's content
	Size     int64 // as declared
	Sum      xxh32
}

func (f *lz4Framing) next(d *decoder) (io.Reader, error) {
	f.d, f.window = d, f.window[:0]
	if state := d.resume(); len(state) > 0 {
		n, err := binary.Decode(state, binary.LittleEndian, &f.frame)
		if err != nil || f.frame.MaxBlock > lz4LegacyBlock {
			return nil, errState
		}
		if f.window, err = unpackWindow(state[n:]); err != nil {
			return nil, err
		}
	} else if err := f.beginFrame(); err != nil {
		return nil, err
	}
	if f.frame.Flags&(lz4HasSum|lz4HasBlockSums) == lz4HasSum {
		d.unchecked = f.frame.Start
	}
	return f, d.need(2 * int64(f.frame.MaxBlock))
}

func (f *lz4Framing) beginFrame() error {
	for {
		if err := f.d.more(false); err != nil {
			return err
		}
		switch magic, err := f.d.takeUint32(); {
		case err != nil:
			return err
		case magic == lz4Magic:
			return f.readHeader()
		case magic == lz4LegacyMagic:
			f.frame = lz4Frame{Flags: lz4Independent, MaxBlock: lz4LegacyBlock}
			return nil
		case !isSkippable(magic):
			return errMagic
		}
		if err := skipFrame(f.d); err != nil {
			return err
		}
	}
}

func (f *lz4Framing) readHeader() error {
	header, err := f.d.in.Peek(2)
	if err != nil {
		return unexpected(err)
	}
	flags, code := header[0], header[1]>>4
	size := 2 + int(flags&lz4HasSize) + 4*int(flags&lz4HasDictionary)
	if header, err = f.d.take(size + 1); err != nil {
		return err
	}
	switch {
	case byte(sumXXH32(header[:size])>>8) != header[size] || flags>>6 != 1 || code < 4 || code > 7:
		return errors.New("a frame's header is corrupt")
	case flags&lz4HasDictionary != 0:
		return fault.Unsupportedf("the lz4 stream needs a dictionary; recompress it without one")
	}
	f.frame = lz4Frame{Flags: flags, MaxBlock: 1 << (8 + 2*code), Start: f.d.out, Sum: newXXH32()}
	if flags&lz4HasSize != 0 {
		f.frame.Size = int64(binary.LittleEndian.Uint64(header[2:]))
	}
	return nil
}

func (f *lz4Framing) Read(p []byte) (int, error) {
	for len(f.unread) == 0 {
		if err := f.readBlock(); err != nil {
			return 0, err
		}
	}
	n := copy(p, f.unread)
	f.unread = f.unread[n:]
	return n, nil
}

func (f *lz4Framing) readBlock() error {
	d, frame := f.d, &f.frame
	d.mark(d.out, d.offset()*8, func() []byte {
		state, _ := binary.Append(nil, binary.LittleEndian, frame)
		return appendWindow(state, f.window)
	})
	header, err := f.blockHeader()
	if err != nil {
		return err
	}
	if err := f.readPacked(int(header &^ lz4Stored)); err != nil {
		return err
	}
	if f.unread = f.packed; header&lz4Stored == 0 {
		const maxRatio = 255
		room := min(int(frame.MaxBlock), maxRatio*len(f.packed))
		f.block = slices.Grow(f.block[:0], room)[:room]
		n, err := lz4.UncompressBlockWithDict(f.packed, f.block, f.window)
		if err != nil {
			return errors.New("a block does not decode")
		}
		f.unread = f.block[:n]
	}
	if frame.Flags&lz4HasSum != 0 {
		frame.Sum.write(f.unread)
	}
	if frame.Flags&lz4Independent == 0 {
		fresh := f.unread[max(0, len(f.unread)-maxHistory):]
		kept := f.window[max(0, len(f.window)+len(fresh)-maxHistory):]
		f.window = append(append(f.window[:0], kept...), fresh...)
	}
	return nil
}

// blockHeader reads the 4 bytes before a block, or ends the frame with io.EOF.
func (f *lz4Framing) blockHeader() (uint32, error) {
	if f.frame.Flags&lz4Version == 0 {
		// What is too large for a legacy block is the next frame's magic.
		b, err := f.d.in.Peek(4)
		if len(b) == 0 {
			return 0, err
		}
		if err == nil && int64(binary.LittleEndian.Uint32(b)) > int64(lz4.CompressBlockBound(lz4LegacyBlock)) {
			return 0, io.EOF
		}
		return f.d.takeUint32()
	}
	header, err := f.d.takeUint32()
	switch {
	case err != nil:
		return 0, err
	case header == 0:
		return 0, f.endFrame()
	case header&^lz4Stored > f.frame.MaxBlock:
		return 0, fmt.Errorf("a block claims %d bytes in a frame whose blocks have at most %d", header&^lz4Stored, f.frame.MaxBlock)
	}
	return header, nil
}

func (f *lz4Framing) readPacked(size int) error {
	f.packed = slices.Grow(f.packed[:0], size)[:size]
	if _, err := io.ReadFull(f.d.in, f.packed); err != nil || f.frame.Flags&lz4HasBlockSums == 0 {
		return unexpected(err)
	}
	return f.d.expect(binary.LittleEndian.AppendUint32(nil, sumXXH32(f.packed)), errChecksum)
}

func (f *lz4Framing) endFrame() error {
	if f.frame.Flags&lz4HasSum != 0 {
		f.d.unchecked = f.frame.Start
		if err := f.d.expect(binary.LittleEndian.AppendUint32(nil, f.frame.Sum.sum()), errChecksum); err != nil {
			return err
		}
	}
	if got := f.d.out - f.frame.Start; f.frame.Flags&lz4HasSize != 0 && got != f.frame.Size {
		return fmt.Errorf("a frame holds %d bytes but declares %d", got, f.frame.Size)
	}
	return io.EOF
}
