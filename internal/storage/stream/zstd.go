package stream

import (
	"bytes"
	"errors"
	"io"
	"math/bits"

	"github.com/klauspost/compress/zstd"

	"github.com/arrayfs/arrayfs/internal/fault"
)

// A zstd stream (RFC 8878) is a run of frames, little-endian:
//
//	magic, and a header of 2 to 14 bytes
//	blocks: 3 bytes (last:1 type:2 size:21), then size bytes, or one if type is 1
//	4 bytes of checksum, if the header says so
//
// A skippable frame, here and in LZ4, is a magic, a 4-byte length and that many bytes.
const (
	zstdMagic       = 0xfd2fb528
	zstdBlockHeader = 3
	zstdRunBlock    = 1
	zstdMaxBlock    = 128 << 10
	zstdWindowByte  = 5 // of the header: (log2(window) - 10) << 3, and eighths more
)

func isSkippable(magic uint32) bool { return magic&^0xf == 0x184d2a50 }

func skipFrame(d *decoder) error {
	size, err := d.takeUint32()
	if err == nil {
		_, err = io.CopyN(io.Discard, d.in, int64(size))
	}
	return unexpected(err)
}

// zstdFraming has a frame for its unit, and seek points between frames.
type zstdFraming struct{ frames *zstd.Decoder }

func (f *zstdFraming) next(d *decoder) (io.Reader, error) {
	header, err := nextZstdHeader(d)
	if err != nil {
		return nil, err
	}
	window := header.WindowSize
	if header.SingleSegment {
		window = header.FrameContentSize
	}
	if window > maxWindow {
		return nil, fault.Unsupportedf("a zstd window of %d bytes is past the limit of %d", window, int64(maxWindow))
	}
	if header.DictionaryID != 0 {
		return nil, fault.Unsupportedf("the zstd stream needs dictionary %d; recompress it without one", header.DictionaryID)
	}
	d.mark(d.out, d.offset()*8, nil)
	head, err := d.take(header.HeaderSize)
	if err != nil {
		return nil, err
	}
	head = bytes.Clone(head)
	if most := zstdContentBound(d.buffered()); most < window {
		if header.SingleSegment {
			return nil, errors.New("a frame has too few blocks for the size that it declares")
		}
		// The library allocates what the header asks for, so it is shown a smaller window.
		if log := bits.Len64(most - 1); 1<<log < window {
			window, head[zstdWindowByte] = 1<<log, byte(log-10)<<3
		}
	}
	if err := d.need(int64(window) + 4*zstdMaxBlock); err != nil {
		return nil, err
	}
	if header.HasCheckSum {
		d.unchecked = d.out
	}
	if f.frames == nil {
		// With a concurrency of 1 a decoder starts no goroutine and needs no closing.
		f.frames, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
		if err != nil {
			return nil, err
		}
	}
	return f.frames, f.frames.Reset(io.MultiReader(bytes.NewReader(head), &zstdFrame{d: d, summed: header.HasCheckSum}))
}

// zstdContentBound returns the most that a frame's blocks can hold, if b shows the last.
func zstdContentBound(b []byte) uint64 {
	most := uint64(0)
	for at, last := 0, false; !last; most += zstdMaxBlock {
		if at+zstdBlockHeader > len(b) {
			return never
		}
		var size int
		size, last = parseZstdBlock(b[at:])
		at += size
	}
	return most
}

// parseZstdBlock returns the stored size of the block that b begins with.
func parseZstdBlock(b []byte) (size int, last bool) {
	header := int(b[0]) | int(b[1])<<8 | int(b[2])<<16
	if size = header >> 3; header>>1&3 == zstdRunBlock {
		size = 1
	}
	return zstdBlockHeader + size, header&1 != 0
}

// nextZstdHeader goes to the next frame with content, and leaves its header unread.
func nextZstdHeader(d *decoder) (header zstd.Header, err error) {
	for {
		if err := d.more(false); err != nil {
			return header, err
		}
		head, _ := d.in.Peek(zstd.HeaderMaxSize + 4)
		if err := header.Decode(head); errors.Is(err, zstd.ErrMagicMismatch) {
			return header, errMagic
		} else if err != nil || !header.Skippable {
			return header, err
		}
		if _, err := d.take(4); err != nil {
			return header, err
		}
		if err := skipFrame(d); err != nil {
			return header, err
		}
	}
}

// zstdFrame passes on what follows the header in exactly one frame.
type zstdFrame struct {
	d            *decoder
	left         int // of the block
	summed, last bool
}

func (f *zstdFrame) Read(p []byte) (int, error) {
	if f.left == 0 {
		if f.last {
			return 0, io.EOF
		}
		b, err := f.d.in.Peek(zstdBlockHeader)
		if err != nil {
			return 0, unexpected(err)
		}
		if f.left, f.last = parseZstdBlock(b); f.last && f.summed {
			f.left += 4
		}
	}
	n, err := f.d.in.Read(p[:min(len(p), f.left)])
	f.left -= n
	return n, unexpected(err)
}
