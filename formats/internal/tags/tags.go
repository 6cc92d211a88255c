// Package tags measures what taggers and editors put around audio: ID3, APE and
// Lyrics3 tags, and zeros as filler. Start at Skip.
package tags

import (
	"bytes"
	"context"
	"encoding/binary"
	"slices"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// The tags start with:
//
//	ID3v2    "ID3", version (2), flags, the length of the rest in four bytes of 7 bits
//	ID3v1    "TAG", and have 128 bytes; "TAG+" and 223 more may come before
//	APE      "APETAGEX", version (4), the length of the rest (4, little-endian), items (4), flags (4), zeros (8)
//	Lyrics3  "LYRICSBEGIN", and end in "LYRICSEND" or "LYRICS200"
const (
	id3HeadSize, id3HasFooter = 10, 0x10
	id3v1Size, id3v1PlusSize  = 128, 227
	apeHeadSize, apeIsHeader  = 32, 0x20

	// viewSize is how much is looked at in one step, and maxSteps bounds the steps.
	viewSize, maxSteps = 16 << 10, 1 << 10
)

// Size returns the length of the tag or of the zeros that data starts with, or 0.
func Size(data []byte) (size int64) {
	starts := func(magic string, least int) bool { return len(data) >= least && bytes.HasPrefix(data, []byte(magic)) }
	switch {
	case starts("ID3", id3HeadSize) && data[3] >= 2 && data[3] <= 4:
		for _, b := range data[6:id3HeadSize] {
			size = size<<7 | int64(b&0x7f)
		}
		if data[3] == 4 && data[5]&id3HasFooter != 0 {
			size += id3HeadSize
		}
		return id3HeadSize + size
	case starts("TAG+", id3v1PlusSize) && bytes.HasPrefix(data[id3v1PlusSize:], []byte("TAG")):
		return id3v1PlusSize
	case starts("TAG", id3v1Size):
		return id3v1Size
	case starts("APETAGEX", apeHeadSize):
		if data[23]&apeIsHeader != 0 {
			size = int64(binary.LittleEndian.Uint32(data[12:]))
		}
		return apeHeadSize + size
	case starts("LYRICSBEGIN", 0):
		for _, end := range []string{"LYRICS200", "LYRICSEND"} {
			if at := bytes.Index(data, []byte(end)); at >= 0 {
				return int64(at + len(end))
			}
		}
	}
	return int64(len(data) - len(bytes.TrimLeft(data, "\x00")))
}

// Skip returns where the tags and zeros from offset at end. That is past the end
// of src if a tag is cut short.
func Skip(ctx context.Context, src source.Source, at int64) (int64, error) {
	for step, size := 0, int64(1); size > 0 && at < src.Size() && step < maxSteps; step++ {
		err := source.View(ctx, src, at, min(viewSize, src.Size()-at), func(data []byte) error {
			size = Size(data)
			return nil
		})
		if err != nil {
			return 0, err
		}
		at += size
	}
	return at, nil
}

// Head returns the head of a file as if it had no tags or zeros at its start,
// for a sniff. Many files start with a long run of zeros, so it reads past one
// only under a name with one of the extensions.
func Head(ctx context.Context, in formats.Input, head []byte, extensions []string) []byte {
	named := &formats.Format{Extensions: extensions}
	if in.File == nil || Size(head) == 0 || !named.Claims(in.Base) && !slices.ContainsFunc(head, func(b byte) bool { return b != 0 }) {
		return head
	}
	if zeros := Size(head); head[0] == 0 && zeros < formats.HeadSize/2 && Size(head[zeros:]) == 0 {
		return head[zeros:] // Many formats start with a few zeros, and should cost no read.
	}
	at, err := Skip(ctx, in.File, 0)
	if err != nil {
		return head
	}
	rest := make([]byte, formats.HeadSize)
	n, _ := in.File.ReadAt(ctx, rest, at) // Opening it meets any error again.
	return rest[:n]
}
