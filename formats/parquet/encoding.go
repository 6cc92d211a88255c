package parquet

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/codec"
)

// The encodings of Encodings.md.
const (
	plain                = 0
	plainDictionary      = 2
	runLength            = 3
	deltaBinaryPacked    = 5
	deltaLengthByteArray = 6
	deltaByteArray       = 7
	runLengthDictionary  = 8
	byteStreamSplit      = 9
)

// values are those of a page that are not null.
type values struct {
	count int
	// data holds values of one width end to end, or what spans point into.
	data  []byte
	spans []span
	// inPlace is set where data is a slice of the encoded bytes.
	inPlace bool
	// indexes, unless nil, point into the dictionary, and stand for all the above.
	indexes []uint32
}

type span struct{ start, size uint32 }

// decodeValues reads count values of a leaf.
func decodeValues(l *leaf, encoding int64, data []byte, count int) (values, error) {
	v, r := values{count: count}, &reader{data: data}
	isInteger := l.physical == int32Type || l.physical == int64Type
	switch {
	case count == 0:
	case encoding == plainDictionary || encoding == runLengthDictionary:
		v.indexes = hybrid[uint32](r, r.word(1), count)
	case encoding == plain && l.physical == booleanType:
		v.data = unpack[uint8](nil, r, 1, count)
	case encoding == plain && l.width > 0:
		v.data, v.inPlace = r.take(uint64(count)*uint64(l.width)), true
	case encoding == plain:
		v.data, v.spans, v.inPlace = data, plainSpans(r, count), true
	case encoding == runLength && l.physical == booleanType:
		r.take(4) // The length of the runs.
		v.data = hybrid[uint8](r, 1, count)
	case encoding == deltaBinaryPacked && isInteger:
		for _, n := range deltas(r, count) {
			v.data = binary.LittleEndian.AppendUint64(v.data, n)[:len(v.data)+l.width]
		}
	case encoding == deltaLengthByteArray && l.width == 0:
		v.data, v.spans = deltaSpans(r, count)
		v.inPlace = true
	case encoding == deltaByteArray && (l.width == 0 || l.physical == fixedType):
		v.data, v.spans = prefixed(r, count, l.width)
	case encoding == byteStreamSplit && l.width > 0 && l.physical != booleanType:
		if len(data) != count*l.width {
			return v, errMalformed
		}
		v.data = make([]byte, len(data))
		codec.Unshuffle(v.data, data, l.width)
	default:
		return v, fault.Unsupportedf("encoding %d is unknown for physical type %d", encoding, l.physical)
	}
	return v, r.err
}

// unpack appends count integers of width bits, which are packed from the lowest
// bit of each byte up.
func unpack[T uint8 | uint32 | uint64](dst []T, r *reader, width uint64, count int) []T {
	packed := r.take((uint64(count)*width + 7) / 8)
	if r.err != nil {
		return dst
	}
	dst = slices.Grow(dst, count)
	mask := uint64(1)<<width - 1
	for bit := uint64(0); count > 0; bit, count = bit+width, count-1 {
		rest, shift := packed[bit/8:], bit%8
		if len(rest) < 9 {
			var padded [9]byte
			copy(padded[:], rest)
			rest = padded[:]
		}
		dst = append(dst, T((binary.LittleEndian.Uint64(rest)>>shift|uint64(rest[8])<<(64-shift))&mask))
	}
	return dst
}

// hybrid reads count integers of width bits in runs. A run starts with a varint
// n: if that is odd, n/2 groups of eight packed integers follow, else one
// integer that comes n/2 times.
func hybrid[T uint8 | uint32](r *reader, width uint64, count int) (dst []T) {
	if width > 32 {
		r.fail(errMalformed)
	}
	for len(dst) < count && r.err == nil {
		head, left := r.uvarint(), uint64(count-len(dst))
		if head&1 == 1 {
			dst = unpack(dst, r, width, int(min(min(head/2, left)*8, left)))
			continue
		}
		value, n := r.word(int(width+7)/8), int(min(head/2, left))
		if value>>width != 0 {
			r.fail(errMalformed)
		}
		dst = slices.Grow(dst, n)
		for range n {
			dst = append(dst, T(value))
		}
	}
	return dst
}

// deltas reads DELTA_BINARY_PACKED: the values to a block, the miniblocks to a
// block, the count and the first value; then for each block its least delta,
// the width of each miniblock, and the miniblocks. Sums wrap around.
func deltas(r *reader, count int) []uint64 {
	blockSize, miniblocks, stored := r.uvarint(), r.uvarint(), r.uvarint()
	numbers := []uint64{uint64(r.zigzag())}
	if stored != uint64(count) || miniblocks == 0 || miniblocks > blockSize || blockSize > maxPageValues || blockSize%(8*miniblocks) != 0 {
		r.fail(errMalformed)
	}
	for len(numbers) < count && r.err == nil {
		least, size := uint64(r.zigzag()), int(blockSize/miniblocks)
		for _, width := range r.take(miniblocks) {
			done, n := len(numbers), min(size, count-len(numbers))
			if n == 0 {
				break
			}
			if width > 64 {
				r.fail(errMalformed)
			}
			numbers = unpack(numbers, r, uint64(width), n)
			for i := done; i < len(numbers); i++ {
				numbers[i] += numbers[i-1] + least
			}
			padding := size*int(width)/8 - (n*int(width)+7)/8
			r.take(uint64(min(padding, len(r.data))))
		}
	}
	if r.err != nil {
		return nil
	}
	return numbers
}

// plainSpans reads byte arrays that each follow their length.
func plainSpans(r *reader, count int) []span {
	total := len(r.data)
	spans := make([]span, 0, min(count, total/4))
	for len(spans) < count && r.err == nil {
		size := r.word(4)
		spans = append(spans, span{uint32(total - len(r.data)), uint32(size)})
		r.take(size)
	}
	return spans
}

// deltaSpans reads byte arrays that follow all their lengths.
func deltaSpans(r *reader, count int) (data []byte, spans []span) {
	sizes := deltas(r, count)
	data, spans = r.data, make([]span, len(sizes))
	for i, size := range sizes {
		spans[i] = span{uint32(len(data) - len(r.data)), uint32(size)}
		r.take(uint64(uint32(size)))
	}
	return data, spans
}

// prefixed reads byte arrays that each begin with some of the one before. A
// width other than 0 is that of all.
func prefixed(r *reader, count, width int) (data []byte, spans []span) {
	prefixes := deltas(r, count)
	suffixes, spans := deltaSpans(r, count)
	if r.err != nil {
		return nil, nil
	}
	var last span
	for i, suffix := range spans {
		prefix := uint32(prefixes[i])
		switch size := int(prefix) + int(suffix.size); {
		case prefix > last.size || width > 0 && size != width:
			r.fail(fmt.Errorf("value %d has an impossible length", i))
			return nil, nil
		case len(data)+size > maxPageSize:
			r.fail(errPageTooLarge)
			return nil, nil
		}
		spans[i] = span{uint32(len(data)), prefix + suffix.size}
		data = append(append(data, data[last.start:][:prefix]...), suffixes[suffix.start:][:suffix.size]...)
		last = spans[i]
	}
	return data, spans
}
