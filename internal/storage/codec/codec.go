// Package codec undoes the compression and the filters of one block in memory.
//
// A decoder such as Zstd takes (dst, src) and fills dst exactly or fails: output
// of any other length is damage. Where the length is not known, its Append form
// takes a limit instead. dst and src never overlap, and neither is kept. Errors
// have a kind and name the codec; the caller adds the file and the place.
//
// zstd, LZ4, Snappy and xz come from modules. Blosc is ours because its library
// is C, and because a read decodes only the blocks of a chunk that it needs. A
// loop of ours goes before LZ4's module, since noisy data stalls that on branches.
//
// Decoders are pooled, and everything here is safe for concurrent use.
package codec

import (
	"github.com/klauspost/compress/snappy"

	"github.com/arrayfs/arrayfs/internal/fault"
)

// Snappy decodes one raw Snappy block.
func Snappy(dst, src []byte) error {
	n, err := snappy.DecodedLen(src)
	if err == nil && n == len(dst) {
		_, err = snappy.Decode(dst, src)
	}
	if err != nil {
		return corrupt("snappy", err)
	}
	return checkLength("snappy", n, len(dst))
}

func corrupt(codec string, cause error) error {
	return fault.Damagedf("%s data is damaged: %w", codec, cause)
}

func checkLength(codec string, got, want int) error {
	if got != want {
		return fault.Damagedf("%s data holds %d bytes where %d are expected", codec, got, want)
	}
	return nil
}

func tooLong(codec string, want int) error {
	return fault.Damagedf("%s data holds more than the %d bytes that are expected", codec, want)
}

func pastLimit(codec string, limit int) error {
	return fault.Unsupportedf("%s data holds more than the limit of %d bytes", codec, limit)
}

// Repeat fills dst with copies of item, which is not empty.
func Repeat(dst, item []byte) {
	for n := copy(dst, item); n < len(dst); {
		n += copy(dst[n:], dst[:n])
	}
}
