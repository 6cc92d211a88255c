package exr

import (
	"errors"
	"strconv"

	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/resources/scratch"
	"github.com/arrayfs/arrayfs/internal/storage/codec"
)

// methods is indexed by the compression attribute.
var methods = []struct {
	name string
	// rows is the height of a chunk of scan lines, or 0 if the method is not read.
	rows int
	// maxRatio is more than the method can expand.
	maxRatio int64
	decode   func(raw, stored []byte, c chunk, channels []channel) error
}{
	{"none", 1, 1, nil},
	{"RLE", 1, 64, predicted(expandRuns)},
	{"ZIPS", 1, codec.MaxDeflateRatio, predicted(codec.Zlib)},
	{"ZIP", 16, codec.MaxDeflateRatio, predicted(codec.Zlib)},
	{"PIZ", 32, 512, decodePIZ},
	{"PXR24", 16, 1400, decodePXR24},
	{name: "B44"},
	{name: "B44A"},
	{name: "DWAA"},
	{name: "DWAB"},
}

func methodName(compression byte) string {
	if int(compression) < len(methods) {
		return methods[compression].name
	}
	return strconv.Itoa(int(compression))
}

// predicted undoes what RLE and ZIP do first: even bytes go before odd bytes,
// and each is stored as its difference from the one before, plus 128.
func predicted(expand func(dst, stored []byte) error) func([]byte, []byte, chunk, []channel) error {
	return func(raw, stored []byte, _ chunk, _ []channel) error {
		spare := scratch.New(len(raw))
		defer spare.Release()
		if err := expand(spare.Bytes, stored); err != nil {
			return err
		}
		sum := byte(128)
		for i, delta := range spare.Bytes {
			sum += delta - 128
			spare.Bytes[i] = sum
		}
		codec.Unshuffle(raw, spare.Bytes, 2)
		return nil
	}
}

var errLength = errors.New("it does not expand to the chunk's size")

// expandRuns reads runs that start with a signed byte n: one byte to write n+1
// times, or if n is negative -n literal bytes.
func expandRuns(dst, stored []byte) error {
	for len(stored) >= 2 {
		switch n := int(int8(stored[0])); {
		case n >= len(dst), -n > min(len(dst), len(stored)-1):
			return errLength
		case n < 0:
			copy(dst, stored[1:1-n])
			dst, stored = dst[-n:], stored[1-n:]
		default:
			for i := range n + 1 {
				dst[i] = stored[1]
			}
			dst, stored = dst[n+1:], stored[2:]
		}
	}
	if len(dst) > 0 || len(stored) > 0 {
		return errLength
	}
	return nil
}

// decodePXR24 inflates rows in which each channel is planes of bytes, highest
// first, of the differences between neighbours. A float32 lacks its lowest byte.
func decodePXR24(raw, stored []byte, c chunk, channels []channel) error {
	planesOf := func(t dtype.Type) int {
		if t.Kind == dtype.Float && t.Size == 4 {
			return 3
		}
		return t.Size
	}
	planes := 0
	for _, ch := range channels {
		planes += planesOf(ch.kind)
	}
	spare := scratch.New(planes * c.width * c.height)
	defer spare.Release()
	in := spare.Bytes
	if err := codec.Zlib(in, stored); err != nil {
		return err
	}
	for range c.height {
		for _, ch := range channels {
			size, count := ch.kind.Size, planesOf(ch.kind)
			var sample uint32
			for x := range c.width {
				for plane := range count {
					sample += uint32(in[plane*c.width+x]) << (8 * (size - 1 - plane))
				}
				for i := range size {
					raw[x*size+i] = byte(sample >> (8 * i))
				}
			}
			raw, in = raw[c.width*size:], in[c.width*count:]
		}
	}
	return nil
}
