package codec

import (
	"crypto/subtle"
	"encoding/binary"
	"fmt"
	"math"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/resources/scratch"
	"github.com/arrayfs/arrayfs/internal/storage/codec/ndlz"
	"github.com/arrayfs/arrayfs/internal/storage/codec/zfp"
)

// The codecs of a Blosc chunk. Those from 32 on are plugins.
const (
	codecBloscLZ      = 0
	codecLZ4          = 1
	codecSnappy       = 2
	codecZlib         = 3
	codecZstd         = 4
	codecPlugin       = 6
	codecNDLZ         = 32
	codecZFPAccuracy  = 33
	codecZFPPrecision = 34
	codecZFPRate      = 35
)

// The filters of a Blosc chunk.
const (
	filterNone         = 0
	filterShuffle      = 1
	filterBitShuffle   = 2
	filterDelta        = 3
	filterTruncPrec    = 4
	filterNDCell       = 32
	filterNDMean       = 33
	filterOldByteDelta = 34
	filterByteDelta    = 35
	filterIntTrunc     = 36
)

// decode fills dst with the decoded bytes from off. stored is the chunk from
// base on. first is block 0, where delta needs it and dst does not start with it.
func (c *BloscChunk) decode(dst []byte, off int, stored []byte, base int, first []byte) error {
	switch {
	case c.Fill != nil:
		Repeat(dst[copy(dst, c.Fill[off%len(c.Fill):]):], c.Fill)
		return nil
	case c.copied():
		copy(dst, stored[c.headerSize:])
		return nil
	}
	for len(dst) > 0 {
		i, skip := off/c.BlockSize, off%c.BlockSize
		size := min(c.BlockSize, c.Size-i*c.BlockSize)
		n := min(size-skip, len(dst))
		start, end := c.extent(i)
		if start < c.headerSize+len(c.starts) {
			return badBlosc("block %d starts inside the header", i)
		}
		block, reference := stored[start-base:end-base], first
		if i == 0 {
			reference = nil
		}
		if err := c.decodePart(dst[:n], block, skip, size, reference); err != nil {
			return fmt.Errorf("blosc block %d: %w", i, err)
		}
		if off == 0 {
			first = dst[:n]
		}
		dst, off = dst[n:], off+n
	}
	return nil
}

// decodePart fills dst from skip bytes into a block of the given size.
func (c *BloscChunk) decodePart(dst, stored []byte, skip, size int, first []byte) error {
	if len(dst) == size {
		return c.decodeBlock(dst, stored, first)
	}
	whole := scratch.New(size)
	defer whole.Release()
	err := c.decodeBlock(whole.Bytes, stored, first)
	copy(dst, whole.Bytes[skip:])
	return err
}

// decodeBlock undoes the codec and then the filters. They take turns between
// dst and one scratch block, starting so that the last one writes to dst.
func (c *BloscChunk) decodeBlock(dst, stored, first []byte) error {
	moves := 0
	for slot := range c.filters {
		if c.moves(slot) {
			moves++
		}
	}
	current, other := dst, []byte(nil)
	if moves > 0 {
		spare := scratch.New(len(dst))
		defer spare.Release()
		if other = spare.Bytes; moves%2 == 1 {
			current, other = other, current
		}
	}
	if err := c.decodeStreams(current, stored); err != nil {
		return err
	}
	for slot := filterSlots - 1; slot >= 0; slot-- {
		if err := c.unfilter(slot, other, current, first); err != nil {
			return err
		}
		if c.moves(slot) {
			current, other = other, current
		}
	}
	return nil
}

// decodeStreams reads a block's streams, each a signed 4-byte length and data.
// A full block has one for each byte of an item, unless it is unsplit. Length 0
// means zeros, and -b a run of the byte b, with a token of 1 as its data.
func (c *BloscChunk) decodeStreams(dst, stored []byte) error {
	size := len(dst)
	if c.split() && size == c.BlockSize {
		if size%c.TypeSize != 0 {
			return badBlosc("a block of %d bytes does not split in %d", size, c.TypeSize)
		}
		size /= c.TypeSize
	}
	for ; len(dst) > 0; dst = dst[size:] {
		if len(stored) < 4 {
			return badBlosc("a stream is missing")
		}
		n := int(int32(binary.LittleEndian.Uint32(stored)))
		switch stored = stored[4:]; {
		case n == 0 && c.version > blosc1Version:
			clear(dst[:size])
		case n < 0 && n >= -255 && len(stored) > 0 && stored[0]&1 != 0:
			Repeat(dst[:size], []byte{byte(-n)})
			n = 1
		case n <= 0 || n > len(stored):
			return badBlosc("a stream has the impossible length %d", n)
		case n == size:
			copy(dst, stored[:n])
		default:
			if err := c.decompress(dst[:size], stored[:n]); err != nil {
				return err
			}
		}
		stored = stored[n:]
	}
	return nil
}

// split reports whether full blocks are split. Early Blosc 1 had no flag, and
// left long items and short blocks whole.
func (c *BloscChunk) split() bool {
	const maxStreams, minStream = 16, 128
	unfit := c.TypeSize > maxStreams || c.BlockSize/c.TypeSize < minStream
	return c.flags&flagUnsplit == 0 && (c.version > blosc1Version || !unfit)
}

func (c *BloscChunk) decompress(dst, src []byte) error {
	switch c.codec {
	case codecBloscLZ:
		return bloscLZ(dst, src)
	case codecLZ4:
		if c.dict == nil {
			return LZ4Block(dst, src)
		}
		return lz4WithDict(dst, src, c.dict)
	case codecSnappy:
		return Snappy(dst, src)
	case codecZlib:
		return Zlib(dst, src)
	case codecZstd:
		return zstdWithDict(dst, src, c.dict)
	case codecNDLZ:
		return ndlz.Decode(dst, src, int(c.codecMeta))
	case codecZFPAccuracy, codecZFPPrecision, codecZFPRate:
		return c.decompressZFP(dst, src)
	}
	name := map[byte]string{36: " (openhtj2k)", 37: " (grok)", 38: " (openzl)"}[c.codec]
	return fault.Unsupportedf("blosc codec %d%s is not one that arrayfs decodes", c.codec, name)
}

func (c *BloscChunk) decompressZFP(dst, src []byte) error {
	shape, err := c.context.blockLengths(len(dst))
	if err != nil {
		return err
	}
	var mode zfp.Mode
	switch c.codec {
	case codecZFPAccuracy:
		mode = zfp.Accuracy(math.Pow10(int(int8(c.codecMeta))))
	case codecZFPPrecision:
		mode = zfp.Precision(int(c.codecMeta) + 2*len(shape) + 3)
	default: // The meta byte is a percentage of the plain size.
		mode = zfp.Rate(float64(c.codecMeta) / 100 * float64(8*c.context.ItemSize))
	}
	return zfp.Decode(dst, src, shape, c.context.ItemSize, mode)
}

// moves reports whether undoing a filter writes to a second block.
func (c *BloscChunk) moves(slot int) bool {
	switch c.filters[slot] {
	case filterShuffle:
		return c.shuffleSize(slot) > 1
	case filterBitShuffle, filterNDCell, filterNDMean:
		return true
	}
	return false
}

func (c *BloscChunk) shuffleSize(slot int) int {
	if c.metas[slot] != 0 {
		return int(c.metas[slot])
	}
	return c.TypeSize
}

// unfilter undoes one filter of block: into moved if it moves, else in place.
func (c *BloscChunk) unfilter(slot int, moved, block, first []byte) error {
	meta := int(c.metas[slot])
	switch filter := c.filters[slot]; filter {
	case filterNone, filterTruncPrec, filterIntTrunc:
	case filterShuffle:
		if c.moves(slot) {
			Unshuffle(moved, block, c.shuffleSize(slot))
		}
	case filterBitShuffle:
		if c.version == blosc1Version && len(block)/c.TypeSize%8 != 0 {
			copy(moved, block)
		} else {
			BitUnshuffle(moved, block, c.TypeSize)
		}
	case filterDelta:
		undoDelta(block, first, c.TypeSize)
	case filterByteDelta, filterOldByteDelta:
		if meta == 0 {
			meta = max(c.context.ItemSize, c.TypeSize)
		}
		undoByteDelta(block, meta, filter == filterOldByteDelta)
	case filterNDCell, filterNDMean:
		return c.context.placeCells(moved, block, meta)
	default:
		return fault.Unsupportedf("blosc filter %d is not one that arrayfs decodes", filter)
	}
	return nil
}

// undoDelta XORs each word with the same one of the first block. In the first
// block itself, where first is nil, it takes the word before.
func undoDelta(block, first []byte, typeSize int) {
	word := 1
	if typeSize == 2 || typeSize == 4 {
		word = typeSize
	} else if typeSize%8 == 0 {
		word = 8
	}
	block = block[:len(block)/word*word]
	if first != nil {
		subtle.XORBytes(block, block, first)
		return
	}
	for i := word; i < len(block); i++ {
		block[i] ^= block[i-word]
	}
}

// undoByteDelta sums along each of the block's planes. The old form of the
// filter starts afresh after a plane's last whole 16 bytes.
func undoByteDelta(block []byte, planes int, old bool) {
	n := len(block) / planes
	restart := n
	if old {
		restart = n &^ 15
	}
	for i := range planes {
		plane := block[i*n:][:n]
		sumBytes(plane[:restart])
		sumBytes(plane[restart:])
	}
}

// sumBytes makes each byte the sum of those up to it, eight at a time. The even
// and the odd ones get 16 bits each, in which one product adds them up.
func sumBytes(b []byte) {
	const lanes, lowBytes = 0x0001000100010001, 0x00ff00ff00ff00ff
	var sum byte
	for ; len(b) >= 8; b = b[8:] {
		word := binary.LittleEndian.Uint64(b)
		even, odd := word&lowBytes, word>>8&lowBytes
		pairs := (even + odd) * lanes
		sums := pairs + uint64(sum)*lanes
		binary.LittleEndian.PutUint64(b, (sums-odd)&lowBytes|sums&lowBytes<<8)
		sum += byte(pairs >> 48)
	}
	for i, step := range b {
		sum += step
		b[i] = sum
	}
}

// blockLengths returns the block's shape, which must account for size bytes.
func (x BloscContext) blockLengths(size int) ([]int, error) {
	if len(x.BlockShape) == 0 {
		return nil, fault.Unsupportedf("this blosc codec or filter needs the block shape that only a b2nd array has")
	}
	shape, left := make([]int, len(x.BlockShape)), size
	for i, n := range x.BlockShape {
		if n <= 0 || int64(left)%n != 0 {
			left = 0
			break
		}
		shape[i], left = int(n), left/int(n)
	}
	if left == 0 || left != x.ItemSize {
		return nil, badBlosc("%d bytes are not a block of shape %v", size, x.BlockShape)
	}
	return shape, nil
}

// placeCells puts a block in C order that was stored cube by cube. Cubes at
// the block's edges are cropped.
func (x BloscContext) placeCells(dst, src []byte, side int) error {
	shape, err := x.blockLengths(len(dst))
	if err != nil {
		return err
	}
	if side == 0 {
		return badBlosc("its cells have no size")
	}
	corner := make([]int, len(shape))
	var place func(axis, at int)
	place = func(axis, at int) {
		n := min(side, shape[axis]-corner[axis])
		if at = at*shape[axis] + corner[axis]; axis == len(shape)-1 {
			src = src[copy(dst[at*x.ItemSize:], src[:n*x.ItemSize]):]
			return
		}
		for i := range n {
			place(axis+1, at+i)
		}
	}
	for len(src) > 0 {
		place(0, 0)
		for axis := len(shape) - 1; axis >= 0; axis-- {
			if corner[axis] += side; corner[axis] < shape[axis] {
				break
			}
			corner[axis] = 0
		}
	}
	return nil
}
