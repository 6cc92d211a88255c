package zfp

import (
	"slices"

	"github.com/arrayfs/arrayfs/internal/fault"
)

// A Header describes a stream. Its fields, in bits, are:
//
//	32        "zfp" and the version, 5
//	2         int32, int64, float32 or float64
//	2         the number of axes, less 1
//	48        their lengths less 1, in equal widths, the fastest first
//	12 or 64  the mode
type Header struct {
	shape    []int
	size     int
	integers bool
	mode     Mode
	bits     int // its own length
}

// ReadHeader reads the header that data begins with.
func ReadHeader(data []byte) (h Header, err error) {
	const version = 5
	if len(data) < 4 || string(data[:3]) != "zfp" {
		return h, fault.Damagedf("zfp data has no header")
	}
	if data[3] != version {
		return h, fault.Unsupportedf("zfp data is of version %d, and arrayfs reads %d", data[3], version)
	}
	in := bitReader{data: data, at: 32}
	kind, axes := in.take(2), int(in.take(2))+1
	h.size, h.integers = 4<<(kind&1), kind < 2
	for range axes {
		h.shape = append(h.shape, int(in.take(48/axes))+1)
	}
	slices.Reverse(h.shape)
	h.mode = readMode(&in)
	if h.bits = in.at; in.at > 8*len(data) || h.mode.maxBits < h.mode.minBits || h.mode.planes > allPlanes {
		return h, fault.Damagedf("zfp data has an impossible header")
	}
	return h, nil
}

// A short mode counts on through the rates, the precisions, the reversible mode
// and the accuracies. After all ones, each of a mode's numbers follows.
func readMode(in *bitReader) Mode {
	const firstPrecision, reversible, long, exponentBias = 2048, 2176, 4095, 16495
	next := func(width int) int { return int(in.take(width)) }
	switch code := next(12); {
	case code < firstPrecision:
		return Mode{minBits: code + 1, maxBits: code + 1, planes: allPlanes, minExponent: leastExponent}
	case code < reversible:
		return Precision(code - firstPrecision + 1)
	case code < long:
		return Mode{planes: allPlanes, minExponent: leastExponent - 1 + code - reversible}
	}
	return Mode{minBits: next(15) + 1, maxBits: next(15) + 1, planes: next(7) + 1, minExponent: next(15) - exponentBias}
}

// ItemSize is 4 or 8.
func (h Header) ItemSize() int { return h.size }

// Decode fills dst with the little-endian items of a stream that is kept apart from its header.
func (h Header) Decode(dst, src []byte) error { return h.fill(dst, bitReader{data: src}) }

// DecodeWithHeader is Header.Decode for a stream that begins with its header.
func DecodeWithHeader(dst, src []byte) error {
	h, err := ReadHeader(src)
	if err != nil {
		return err
	}
	return h.fill(dst, bitReader{data: src, at: h.bits})
}

func (h Header) fill(dst []byte, in bitReader) error {
	size := int64(h.size)
	for _, n := range h.shape {
		size *= int64(n)
	}
	if size != int64(len(dst)) {
		return fault.Damagedf("zfp data holds %d bytes where %d are expected", size, len(dst))
	}
	return h.decode(dst, in)
}
