package filter

import (
	"encoding/binary"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/resources/scratch"
	"github.com/arrayfs/arrayfs/internal/storage/codec"
)

// The lz4 filter, and bitshuffle when it compresses, frame their blocks alike.
// Numbers are big-endian.
//
//	8  decoded size of the chunk
//	4  decoded size of a block
//	   for each block, its stored size (4) and its bytes
type blocks struct {
	rest []byte
	size int
}

var errBlocks = fault.Damagedf("its blocks do not fit their sizes")

func openBlocks(src []byte, out *output) (b blocks, dst []byte, err error) {
	if len(src) < 12 {
		return b, nil, errBlocks
	}
	dst, err = out.take(int(binary.BigEndian.Uint64(src)))
	return blocks{src[12:], int(binary.BigEndian.Uint32(src[8:]))}, dst, err
}

func (b *blocks) next() ([]byte, error) {
	if len(b.rest) < 4 || int(binary.BigEndian.Uint32(b.rest)) > len(b.rest)-4 {
		return nil, errBlocks
	}
	block := b.rest[4:][:binary.BigEndian.Uint32(b.rest)]
	b.rest = b.rest[4+len(block):]
	return block, nil
}

// A block that lz4 did not shrink is stored as it is.
func unlz4(_ Filter, src []byte, out *output) ([]byte, error) {
	b, dst, err := openBlocks(src, out)
	for rest := dst; len(rest) > 0 && err == nil; {
		var stored []byte
		block := rest[:min(b.size, len(rest))]
		rest = rest[len(block):]
		if stored, err = b.next(); len(stored) == len(block) {
			copy(block, stored)
		} else if err == nil {
			err = codec.LZ4Block(block, stored)
		}
	}
	return dst, err
}

// The parameters of bitshuffle are two of version, the size of an item, the
// items in a block (0 for the default) and the compressor. The last block is
// cut to a multiple of 8 items, and what is left follows as it is.
func bitUnshuffle(f Filter, src []byte, out *output) ([]byte, error) {
	itemSize := f.param(2)
	if itemSize == 0 {
		return nil, fault.Damagedf("bitshuffle has no item size")
	}
	switch f.param(4) {
	case 0:
		return bitUnshufflePlain(src, out, itemSize, blockItems(f.param(3), itemSize))
	case 2:
		return bitUnshuffleCompressed(src, out, itemSize, codec.LZ4Block)
	case 3:
		return bitUnshuffleCompressed(src, out, itemSize, codec.Zstd)
	}
	return nil, fault.Unsupportedf("bitshuffle has the unknown compressor %d", f.param(4))
}

// blockItems replaces 0 with the default, which fills about 8 KiB.
func blockItems(items, itemSize int) int {
	if items == 0 {
		return max(8192/itemSize&^7, 128)
	}
	return items
}

func bitUnshufflePlain(src []byte, out *output, itemSize, items int) ([]byte, error) {
	if items%8 != 0 {
		return nil, errBlocks
	}
	dst, err := out.take(len(src))
	for at := 0; at < len(dst); {
		end := len(dst)
		if items <= (end-at)/itemSize {
			end = at + items*itemSize
		}
		codec.BitUnshuffle(dst[at:end], src[at:end], itemSize)
		at = end
	}
	return dst, err
}

func bitUnshuffleCompressed(src []byte, out *output, itemSize int, decode func(dst, src []byte) error) ([]byte, error) {
	b, dst, err := openBlocks(src, out)
	if err != nil {
		return nil, err
	}
	items := blockItems(b.size/itemSize, itemSize)
	if items%8 != 0 {
		return nil, errBlocks
	}
	shuffled := scratch.New(min(items*itemSize, len(dst)))
	defer shuffled.Release()
	rest := dst
	for len(rest) >= 8*itemSize {
		size := min(items, len(rest)/itemSize&^7) * itemSize
		stored, err := b.next()
		if err == nil {
			err = decode(shuffled.Bytes[:size], stored)
		}
		if err != nil {
			return nil, err
		}
		codec.BitUnshuffle(rest[:size], shuffled.Bytes[:size], itemSize)
		rest = rest[size:]
	}
	if copy(rest, b.rest) < len(rest) {
		return nil, errBlocks
	}
	return dst, nil
}
