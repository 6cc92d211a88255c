package filter

import (
	"encoding/binary"

	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/resources/scratch"
	"github.com/arrayfs/arrayfs/internal/storage/codec"
)

var errSzip = fault.Damagedf("szip: the data holds an impossible code")

// The parameters of szip are options, the samples in a block, the bits of a
// sample and the samples in a line. A chunk is its decoded size (4) and a
// stream of CCSDS 121.0-B, in which each line is padded to whole blocks and has
// its own reference sample. Items of 32 and 64 bits are shuffled into bytes.
func unszip(f Filter, src []byte, out *output) ([]byte, error) {
	const bigEndian, predicted = 16, 32
	options, block, width, line := f.param(0), f.param(1), f.param(2), f.param(3)
	shuffled := 1
	if width == 32 || width == 64 {
		shuffled, width = width/8, 8
	}
	if len(src) < 4 || block == 0 || block%2 != 0 || block > 64 || width == 0 || width > 32 || line == 0 || line > 128*block {
		return nil, fault.Damagedf("szip has impossible parameters")
	}
	dst, err := out.take(int(binary.LittleEndian.Uint32(src)))
	if err != nil {
		return nil, err
	}
	d := riceDecoder{bitReader: bitReader{data: src[4:]}, block: block, width: width, predicted: options&predicted != 0}
	if shuffled == 1 {
		return dst, d.decode(dst, line, options&bigEndian != 0)
	}
	planes := scratch.New(len(dst))
	defer planes.Release()
	err = d.decode(planes.Bytes, line, false)
	codec.Unshuffle(dst, planes.Bytes, shuffled)
	return dst, err
}

type riceDecoder struct {
	bitReader
	block, width int
	predicted    bool
	sampleSize   int // 1, 2 or 4 bytes
	optionSize   int // 3, 4 or 5 bits
	samples      []uint64
}

func (d *riceDecoder) decode(dst []byte, line int, big bool) error {
	class := min((d.width-1)/8, 2)
	d.sampleSize, d.optionSize = 1<<class, 3+class
	if len(dst)%d.sampleSize != 0 {
		return errSzip
	}
	for len(dst) > 0 {
		count := min(line, len(dst)/d.sampleSize)
		for d.samples = d.samples[:0]; len(d.samples) < count; {
			if !d.readBlock((line + d.block - 1) / d.block) {
				return errSzip
			}
		}
		if err := d.err(); err != nil {
			return err
		}
		for i := range count {
			if d.predicted && i > 0 {
				d.samples[i] = unpredict(d.samples[i], d.samples[i-1], 1<<d.width-1)
			}
			dtype.PutWord(dst[:d.sampleSize], d.samples[i], big)
			dst = dst[d.sampleSize:]
		}
	}
	return nil
}

// readBlock reads one option's worth of a line of so many blocks.
func (d *riceDecoder) readBlock(blocks int) bool {
	start, option := len(d.samples), int(d.read(d.optionSize))
	paired := option == 0 && d.read(1) == 1
	if d.predicted && start == 0 {
		d.samples = append(d.samples, d.read(d.width))
	}
	first, end := len(d.samples), start+d.block
	switch {
	case paired:
		d.readPairs(end)
	case option == 0:
		run := d.zeroRun(start/d.block, blocks)
		if start/d.block+run > blocks {
			return false
		}
		d.samples = append(d.samples, make([]uint64, start+run*d.block-first)...)
	case option == 1<<d.optionSize-1:
		for len(d.samples) < end {
			d.samples = append(d.samples, d.read(d.width))
		}
	default: // All the high parts in unary, then all the low bits.
		for len(d.samples) < end {
			d.samples = append(d.samples, d.unary()<<(option-1))
		}
		for i := first; i < end; i++ {
			d.samples[i] |= d.read(option - 1)
		}
	}
	return true
}

// zeroRun reads how many blocks are zero. One code stands for the rest of the
// line or of its segment of 64 blocks.
func (d *riceDecoder) zeroRun(done, blocks int) int {
	const rest = 4
	switch code := int(d.unary()); {
	case code < rest:
		return code + 1
	case code == rest:
		return min(blocks-done, 64-done%64)
	default:
		return code
	}
}

// readPairs reads a and b from their code, (a+b)(a+b+1)/2 + b. A reference
// sample takes the place of the first a.
func (d *riceDecoder) readPairs(end int) {
	for len(d.samples) < end {
		b, sum := d.unary(), uint64(0)
		for b > sum {
			sum++
			b -= sum
		}
		if len(d.samples)%2 == 0 {
			d.samples = append(d.samples, sum-b)
		}
		d.samples = append(d.samples, b)
	}
}

// unpredict returns a sample from its code. Codes alternate above and below the
// previous sample for as long as there is room on both sides.
func unpredict(code, previous, most uint64) uint64 {
	switch room := min(previous, most-previous); {
	case code > 2*room && room == previous:
		return code
	case code > 2*room:
		return most - code
	case code%2 == 0:
		return previous + code/2
	}
	return previous - (code+1)/2
}
