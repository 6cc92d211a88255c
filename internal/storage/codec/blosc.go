package codec

import (
	"context"
	"encoding/binary"
	"slices"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/resources/scratch"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// A Blosc chunk is little-endian (README_CHUNK_FORMAT.rst of C-Blosc2):
//
//	offset  size  field
//	0       1     version: 2 for Blosc 1
//	1       1     the codec's version
//	2       1     flags, and the codec in the top three bits
//	3       1     typesize
//	4       4     nbytes: the decoded length
//	8       4     blocksize
//	12      4     cbytes: the length of the chunk
//
// Both shuffle flags at once mark the longer header of Blosc 2:
//
//	16      6     filters, applied in this order
//	22      1     the codec, where the flags name a plugin
//	23      1     the codec's meta byte
//	24      6     each filter's meta byte
//	30      1     flags: bit 0 marks blocks of varying length
//	31      1     flags: bit 0 marks a dictionary, and bits 4 to 6 a special value
//
// Then come each block's offset (4 bytes), perhaps a dictionary after its
// length (4 bytes), and the blocks in any order. A copied chunk has the plain
// bytes instead, and a special one at most one item.
const (
	bloscHeader, blosc2Header = 16, 32

	flagShuffle    = 0x01
	flagCopied     = 0x02
	flagBitShuffle = 0x04
	flagDelta      = 0x08
	flagUnsplit    = 0x10

	flagDictionary = 0x01
	// knownFlags leaves out bit 7, under which a chunk holds timings and no data.
	knownFlags = 0x79

	blosc1Version, lastBloscVersion = 2, 6
	filterSlots                     = 6
	maxBloscBlock                   = 1 << 30
)

// A BloscContext is what a Blosc2 frame knows and its chunks do not. Only ZFP,
// the cell filters and bytedelta ask for it.
type BloscContext struct {
	// ItemSize is the frame's typesize, which may be more than 255.
	ItemSize int
	// BlockShape is set for an array.
	BlockShape []int64
}

// A BloscChunk is a chunk whose header has been read.
type BloscChunk struct {
	// Size is the decoded length, and StoredSize that of the chunk itself.
	Size, StoredSize int
	// BlockSize is how many bytes are decoded at a time.
	BlockSize int
	// TypeSize is the length of an item, or 1 for items of over 255 bytes.
	TypeSize int
	// Fill is set where the chunk is one item over and over.
	Fill []byte

	src     source.Source
	context BloscContext

	headerSize       int
	version, flags   byte
	codec, codecMeta byte
	special          byte
	hasDict          bool
	filters, metas   [filterSlots]byte
	starts, dict     []byte
}

// Blosc decodes a whole Blosc 1 or Blosc 2 chunk.
func Blosc(dst, src []byte) error {
	var c BloscChunk
	fetch := func(off, n int) ([]byte, error) { return src[off : off+n], nil }
	if err := c.parse(int64(len(src)), fetch); err != nil {
		return err
	}
	if err := checkLength("blosc", c.Size, len(dst)); err != nil {
		return err
	}
	return c.decode(dst, 0, src, 0, nil)
}

// AppendBlosc is Blosc for at most limit bytes, which it appends to dst.
func AppendBlosc(dst, src []byte, limit int) ([]byte, error) {
	var c BloscChunk
	if err := c.parseHeader(src, int64(len(src))); err != nil {
		return nil, err
	}
	if c.Size > limit {
		return nil, pastLimit("blosc", limit)
	}
	all := slices.Grow(dst, c.Size)[:len(dst)+c.Size]
	return all, Blosc(all[len(dst):], src)
}

// OpenBlosc reads the header and the block offsets of the chunk that src starts
// with, so that parts of it can be decoded without reading the others.
func OpenBlosc(ctx context.Context, src source.Source, frame BloscContext) (*BloscChunk, error) {
	// One read serves the header and the offsets of up to 248 blocks.
	head, err := source.Read(ctx, src, 0, min(src.Size(), 1024))
	if err != nil {
		return nil, err
	}
	c := &BloscChunk{src: src, context: frame}
	err = c.parse(src.Size(), func(off, n int) ([]byte, error) {
		if off+n <= len(head) {
			return slices.Clone(head[off : off+n]), nil // The chunk may be kept long.
		}
		return source.Read(ctx, src, int64(off), int64(n))
	})
	return c, err
}

// Plain returns the decoded bytes as a part of the source, or nil unless they
// are stored as they are.
func (c *BloscChunk) Plain() source.Source {
	if !c.copied() {
		return nil
	}
	return source.Section(c.src, int64(c.headerSize), int64(c.Size))
}

// PageSize returns a length of whole blocks that is worth decoding on its own.
func (c *BloscChunk) PageSize() int {
	const least = 64 << 10
	if c.Fill != nil {
		return least
	}
	return (least + c.BlockSize - 1) / c.BlockSize * c.BlockSize
}

// DecodeAt fills dst with the decoded bytes from off. It reads and decodes only
// the blocks that hold them.
func (c *BloscChunk) DecodeAt(ctx context.Context, dst []byte, off int) error {
	switch {
	case off < 0 || len(dst) > c.Size-off:
		return checkLength("blosc", c.Size, off+len(dst))
	case c.copied():
		return source.ReadFull(ctx, c.src, dst, int64(c.headerSize+off))
	case c.Fill != nil || len(dst) == 0:
		return c.decode(dst, off, nil, 0, nil)
	}
	var first []byte
	if c.hasDelta() && (off > 0 && off+len(dst) > c.BlockSize) {
		spare := scratch.New(c.BlockSize)
		defer spare.Release()
		if err := c.DecodeAt(ctx, spare.Bytes, 0); err != nil {
			return err
		}
		first = spare.Bytes
	}
	from, to := c.StoredSize, 0
	for i := off / c.BlockSize; i*c.BlockSize < off+len(dst); i++ {
		start, end := c.extent(i)
		from, to = min(from, start), max(to, end)
	}
	return source.View(ctx, c.src, int64(from), int64(to-from), func(stored []byte) error {
		return c.decode(dst, off, stored, from, first)
	})
}

func (c *BloscChunk) copied() bool { return c.flags&flagCopied != 0 && c.special == 0 }

func (c *BloscChunk) hasDelta() bool { return slices.Contains(c.filters[:], filterDelta) }

// extent returns a range of the chunk that holds block i. No stream is longer
// than its output, and a block that lies later cannot overlap this one.
func (c *BloscChunk) extent(i int) (start, end int) {
	start = min(int(binary.LittleEndian.Uint32(c.starts[4*i:])), c.StoredSize)
	end = min(start+c.BlockSize+5*c.TypeSize, c.StoredSize)
	if 4*i+4 < len(c.starts) {
		if next := int(binary.LittleEndian.Uint32(c.starts[4*i+4:])); next > start {
			end = min(end, next)
		}
	}
	return start, end
}

func badBlosc(format string, args ...any) error {
	return fault.Damagedf("blosc chunk is damaged: "+format, args...)
}

func (c *BloscChunk) parseHeader(h []byte, available int64) error {
	c.headerSize = bloscHeader
	if len(h) >= bloscHeader && h[2]&flagShuffle != 0 && h[2]&flagBitShuffle != 0 {
		c.headerSize = blosc2Header
	}
	if len(h) < c.headerSize {
		return badBlosc("it is cut short in its header")
	}
	number := func(at int) int { return int(int32(binary.LittleEndian.Uint32(h[at:]))) }
	c.version, c.flags, c.codec, c.TypeSize = h[0], h[2], h[2]>>5, int(h[3])
	c.Size, c.BlockSize, c.StoredSize = number(4), number(8), number(12)
	switch {
	case c.version == 0 || c.TypeSize == 0 || c.Size < 0 || c.BlockSize <= 0 || c.StoredSize < c.headerSize:
		return badBlosc("its header holds impossible sizes")
	case int64(c.StoredSize) > available:
		return badBlosc("it is cut short at %d of %d bytes", available, c.StoredSize)
	case c.version > lastBloscVersion:
		return fault.Unsupportedf("blosc chunk version %d is newer than arrayfs reads", c.version)
	}
	if c.BlockSize = max(min(c.BlockSize, c.Size), 1); c.BlockSize > maxBloscBlock {
		return badBlosc("no writer makes blocks of %d bytes", c.BlockSize)
	}
	if c.headerSize == blosc2Header {
		return c.parseExtension(h)
	}
	if c.flags&flagDelta != 0 {
		c.filters[0] = filterDelta
	}
	if c.flags&flagShuffle != 0 {
		c.filters[1] = filterShuffle
	} else if c.flags&flagBitShuffle != 0 {
		c.filters[1] = filterBitShuffle
	}
	return nil
}

func (c *BloscChunk) parseExtension(h []byte) error {
	const alphaVersion = 3 // It left its last filter slot unset.
	if h[30]&1 != 0 {
		return fault.Unsupportedf("blosc chunks with blocks of varying length hold objects, not arrays")
	}
	if h[31]&^knownFlags != 0 {
		return fault.Unsupportedf("blosc chunk has flags %#x, which arrayfs does not read", h[31])
	}
	copy(c.filters[:], h[16:])
	copy(c.metas[:], h[24:])
	if c.version == alphaVersion {
		c.filters[filterSlots-1] = filterNone
	}
	if c.codec == codecPlugin {
		c.codec = h[22]
	}
	c.codecMeta, c.hasDict, c.special = h[23], h[31]&flagDictionary != 0, h[31]>>4&7
	return nil
}

// parse reads all that precedes the blocks. It asks fetch for no byte beyond available.
func (c *BloscChunk) parse(available int64, fetch func(off, n int) ([]byte, error)) error {
	h, err := fetch(0, int(min(available, blosc2Header)))
	if err != nil {
		return err
	}
	if err := c.parseHeader(h, available); err != nil {
		return err
	}
	at := c.headerSize
	take := func(n int) (b []byte, err error) {
		if n > c.StoredSize-at {
			return nil, badBlosc("its tables run past its end")
		}
		at += n
		return fetch(at-n, n)
	}
	switch {
	case c.special == specialValue:
		if n := c.StoredSize - at; n == 0 || c.Size%n != 0 {
			return badBlosc("its repeated value does not divide it")
		}
		c.Fill, err = take(c.StoredSize - at)
		return err
	case c.special != 0:
		c.Fill, err = BloscSpecial(c.special, c.TypeSize)
		return err
	case c.copied():
		return checkLength("blosc", c.StoredSize-at, c.Size)
	}
	if c.starts, err = take((c.Size + c.BlockSize - 1) / c.BlockSize * 4); err != nil || !c.hasDict {
		return err
	}
	length, err := take(4)
	if err == nil {
		c.dict, err = take(int(binary.LittleEndian.Uint32(length)))
	}
	return err
}

// The special values that stand for a whole chunk.
const (
	specialZeros = 1 + iota
	specialNaNs
	specialValue
	specialUninitialised
)

// BloscSpecial returns the bytes that a chunk repeats whose header, or whose
// entry in a frame's index, has the given special value.
func BloscSpecial(special byte, typeSize int) ([]byte, error) {
	switch {
	case special == specialZeros, special == specialUninitialised:
		return []byte{0}, nil
	case special == specialNaNs && typeSize == 4:
		return binary.LittleEndian.AppendUint32(nil, 0x7fc00000), nil
	case special == specialNaNs && typeSize == 8:
		return binary.LittleEndian.AppendUint64(nil, 0x7ff8000000000000), nil
	}
	return nil, badBlosc("special value %d is not defined for items of %d bytes", special, typeSize)
}
