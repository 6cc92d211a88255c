// Package id3 measures the tag that may come before MP3 and FLAC audio.
package id3

import "bytes"

// HeadSize is the length of a tag's header: "ID3", version (2), flags, and the
// length of the rest in four bytes of 7 bits.
const HeadSize = 10

// Size returns the length of the tag that head starts with, or 0.
func Size(head []byte) (size int64) {
	if len(head) < HeadSize || !bytes.HasPrefix(head, []byte("ID3")) {
		return 0
	}
	for _, b := range head[6:HeadSize] {
		size = size<<7 | int64(b&0x7f)
	}
	return HeadSize + size
}
