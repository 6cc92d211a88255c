package k2is

import (
	"context"
	"encoding/binary"
	"math"

	"github.com/arrayfs/arrayfs/formats/internal/unpack"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// A sector's file is a run of blocks. 32 make its strip of a frame, from right
// to left and the top half first. A block is, big-endian:
//
//	0   u32  0xFFFF0055
//	9   u8   flags; bit 0 is set while the shutter is open
//	16  u32  a counter, equal for blocks that the sectors sent together
//	20  u16  the strip's width, and then its height
//	24  u32  the frame's id
//	28  u16  the block's x in the strip, and then its y
//	40       930 rows of 16 pixels of 12 bits, low bits first
const (
	sectors                 = 8
	height, width           = 1860, 2048
	stripWidth              = width / sectors
	blockHeight, blockWidth = height / 2, 16
	blocksAcross            = stripWidth / blockWidth
	blocksPerStrip          = 2 * blocksAcross
	headerSize              = 40
	blockSize               = headerSize + blockHeight*blockWidth*3/2

	// maxSearched bounds the blocks searched for a common start, and the frames
	// searched for an open shutter.
	maxSearched = 1 << 14
)

type header []byte

func (h header) u16(at int) int  { return int(binary.BigEndian.Uint16(h[at:])) }
func (h header) isOpen() bool    { return h[9]&1 != 0 }
func (h header) counter() uint32 { return binary.BigEndian.Uint32(h[16:]) }
func (h header) frame() uint32   { return binary.BigEndian.Uint32(h[24:]) }

func (h header) valid() bool {
	return binary.BigEndian.Uint32(h) == 0xFFFF0055 && h.u16(20) == stripWidth && h.u16(22) == height
}

// A sector is a file, and the blocks at its start that are passed over.
type sector struct {
	file source.Source
	skip int64
}

type camera [sectors]sector

func (s *sector) offset(block int64) int64 { return (s.skip + block) * blockSize }
func (s *sector) blocks() int64            { return s.file.Size()/blockSize - s.skip }

func (s *sector) header(ctx context.Context, block int64) (header, error) {
	h, err := source.Read(ctx, s.file, s.offset(block), headerSize)
	if err == nil && !header(h).valid() {
		err = source.Damagedf(s.file, s.offset(block), "no K2 IS block starts here")
	}
	return h, err
}

// advance passes over blocks until one is wanted.
func (s *sector) advance(ctx context.Context, what string, wanted func(header) bool) error {
	for range min(s.blocks(), maxSearched) {
		if h, err := s.header(ctx, 0); err != nil || wanted(h) {
			return err
		}
		s.skip++
	}
	return fault.Damagedf("%s: it has no block %s; check that all eight files are whole and of one acquisition", s.file.Name(), what)
}

// align moves every sector to the first frame that all hold whole, and counts such frames.
func (c *camera) align(ctx context.Context) (count int64, err error) {
	var latest uint32
	for i := range c {
		h, err := c[i].header(ctx, 0)
		if err != nil {
			return 0, err
		}
		latest = max(latest, h.counter())
	}
	count = math.MaxInt64
	for i := range c {
		err := c[i].advance(ctx, "where the other sectors start", func(h header) bool { return h.counter() == latest })
		if err == nil {
			err = c[i].advance(ctx, "that starts a frame", func(h header) bool { return h.isBlock(0) })
		}
		if err != nil {
			return 0, err
		}
		count = min(count, c[i].blocks()/blocksPerStrip)
	}
	return count, nil
}

// shutterOpens returns the first frame that was exposed.
func (c *camera) shutterOpens(ctx context.Context, count int64) (int64, error) {
	for frame := range min(count, maxSearched) {
		if h, err := c[0].header(ctx, frame*blocksPerStrip); err != nil || h.isOpen() {
			return frame, err
		}
	}
	return 0, fault.Unsupportedf("%s: the shutter is not open in any of its first %d whole frames", c[0].file.Name(), min(count, maxSearched))
}

// corner is where block i of a strip lies in it.
func corner(i int) (y, x int) {
	return i / blocksAcross * blockHeight, (blocksAcross - 1 - i%blocksAcross) * blockWidth
}

func (h header) isBlock(i int) bool {
	y, x := corner(i)
	return h.valid() && h.u16(28) == x && h.u16(30) == y
}

// bandRows is how many rows are unpacked from each block before the next
// block's turn, so that the rows being filled stay in the processor's cache.
const bandRows = 30

// decode checks every block, since one that the network dropped shifts all that follow.
func (c *camera) decode(ctx context.Context, frame int64, dst []byte) error {
	first, err := c[0].header(ctx, frame*blocksPerStrip)
	for i := 0; i < sectors && err == nil; i++ {
		s, at := &c[i], c[i].offset(frame*blocksPerStrip)
		err = source.View(ctx, s.file, at, blocksPerStrip*blockSize, func(strip []byte) error {
			for block := range blocksPerStrip {
				if h := header(strip[block*blockSize:]); !h.isBlock(block) || h.frame() != first.frame() {
					return source.Damagedf(s.file, at+int64(block)*blockSize, "this is not block %d of frame %d; blocks were lost", block, frame)
				}
			}
			unpackStrip(dst[2*i*stripWidth:], strip)
			return nil
		})
	}
	return err
}

func unpackStrip(dst, strip []byte) {
	const rowSize = blockWidth * 3 / 2
	for row := 0; row < blockHeight; row += bandRows {
		for block := range blocksPerStrip {
			y, x := corner(block)
			unpack.Rows12(dst[2*((y+row)*width+x):], 2*width, strip[block*blockSize+headerSize+row*rowSize:][:bandRows*rowSize])
		}
	}
}
