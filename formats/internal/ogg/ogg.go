// Package ogg finds the structure of an Ogg file, for both audio and video.
// Start at Links.
package ogg

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// A file (RFC 3533) is a chain of links. A link has the first page of each of
// its streams, and then their other pages. A page is little-endian:
//
//	offset  size  field
//	0       5     "OggS", 0
//	5       1     flags
//	6       8     the granule position: for audio, the samples up to its end
//	14      4     the serial number of its stream
//	18      4     its number in that stream
//	22      4     CRC-32, highest bit first, with no inversion
//	26      1     n
//	27      n     the lengths of the segments, which follow
const (
	Magic        = "OggS\x00"
	headSize     = 27
	maxPageSize  = headSize + 255 + 255*255
	startsStream = 2
	endsStream   = 4

	// These bound the processes that a file takes, and the streams that are tracked.
	maxLinks, maxStreams = 1 << 12, 1 << 10
)

var le = binary.LittleEndian

// A Page is the bytes of one whole page.
type Page []byte

// pageAt returns the page that data starts with, or nil unless it is whole.
func pageAt(data []byte) Page {
	if len(data) < headSize || !bytes.HasPrefix(data, []byte(Magic)) {
		return nil
	}
	size := headSize + int(data[headSize-1])
	for _, segment := range data[headSize:min(size, len(data))] {
		size += int(segment)
	}
	if size > len(data) {
		return nil
	}
	return data[:size]
}

// Granule returns the page's granule position.
func (p Page) Granule() int64 { return int64(le.Uint64(p[6:])) }

func (p Page) body() []byte { return p[headSize+int(p[headSize-1]):] }

// WithoutEnd returns a copy that does not end its stream.
func (p Page) WithoutEnd() Page {
	p = bytes.Clone(p)
	p[5] &^= endsStream
	le.PutUint32(p[22:], p.checksum())
	return p
}

// crcTable is for the highest bit first, which hash/crc32 does not offer.
var crcTable = func() (table [256]uint32) {
	for b := range table {
		crc := uint32(b) << 24
		for range 8 {
			crc = crc<<1 ^ crc>>31*0x04c11db7
		}
		table[b] = crc
	}
	return table
}()

// checksum takes the page's own CRC for zeros.
func (p Page) checksum() (crc uint32) {
	for _, part := range [][]byte{p[:22], {0, 0, 0, 0}, p[26:]} {
		for _, b := range part {
			crc = crc<<8 ^ crcTable[byte(crc>>24)^b]
		}
	}
	return crc
}

// videoMagics start the streams of Theora, VP8, Dirac, Daala and OGM video.
var videoMagics = []string{"\x80theora", "OVP80", "BBCD\x00", "\x80daala", "\x01video"}

// HasVideo reports whether a video stream starts in head, the start of a file.
func HasVideo(head []byte) bool {
	for p := pageAt(head); p != nil && p[5]&startsStream != 0; p = pageAt(head) {
		if slices.ContainsFunc(videoMagics, func(magic string) bool { return bytes.HasPrefix(p.body(), []byte(magic)) }) {
			return true
		}
		head = head[len(p):]
	}
	return false
}

// A Link is a run of whole pages that can be decoded on its own.
type Link struct {
	// Start and End bound it in the file, and LastPage is where its last page starts.
	Start, LastPage, End int64
	// Header is the start of the first packet of its first stream that is no Skeleton index.
	Header [32]byte
	// Streams counts its streams of audio, video or text.
	Streams int
	// OneDataPage is set if only headers come before the last page.
	OneDataPage bool
	// Ended is set if the last page ends its stream.
	Ended bool
	// Cut is set if the page after the last is cut short, damaged or missing.
	Cut error
}

// Links returns the links of src, up to the first that is cut. There is at least one.
func Links(ctx context.Context, src source.Source) ([]Link, error) {
	w := walk{src: src}
	r := bufio.NewReaderSize(source.NewReader(ctx, src), int(min(4*maxPageSize, src.Size()+1)))
	for at := int64(0); at < src.Size(); {
		data, err := r.Peek(int(min(maxPageSize, src.Size()-at)))
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, err
		}
		page := pageAt(data)
		size := len(page)
		switch {
		case page != nil && page.checksum() == le.Uint32(page[22:]):
			err = w.add(page, at)
		case len(w.links) == 0:
			return nil, source.Damagedf(src, 0, "it does not start with a sound Ogg page")
		case page != nil: // ffmpeg would skip it, and all later samples would move.
			w.last().Cut = source.Damagedf(src, at, "a page fails its checksum")
		case !w.last().Ended || bytes.HasPrefix([]byte(Magic), data[:min(len(data), len(Magic))]):
			w.last().Cut = source.Damagedf(src, at, "its last page is cut short or damaged; fetch or copy it again")
		default: // Tags or filler follow a link.
			if size = bytes.IndexByte(data[1:], Magic[0]) + 1; size == 0 {
				size = len(data)
			}
		}
		if err != nil || w.last().Cut != nil {
			return w.links, err
		}
		_, _ = r.Discard(size) // They are in the buffer.
		at += int64(size)
	}
	if len(w.links) == 0 {
		return nil, source.CheckRange(src, 0, headSize)
	}
	return w.links, nil
}

type walk struct {
	src   source.Source
	links []Link
	// streams has the latest page of each stream of the last link, by serial number.
	streams map[uint32]position
	// starting is set while that link has only first pages.
	starting bool
}

type position struct {
	number  uint32
	hasData bool
}

func (w *walk) last() *Link { return &w.links[len(w.links)-1] }

func (w *walk) add(p Page, at int64) error {
	first, serial, number := p[5]&startsStream != 0, le.Uint32(p[14:]), le.Uint32(p[18:])
	if len(w.links) == 0 || first && !w.starting {
		w.links, w.streams = append(w.links, Link{Start: at}), map[uint32]position{}
	}
	if len(w.links) > maxLinks || len(w.streams) > maxStreams {
		return source.Unsupportedf(w.src, "it is past the limit of %d chained or %d parallel streams; cut it into parts", maxLinks, maxStreams)
	}
	link := w.last()
	// A recording of a broadcast skips pages between the headers and the data.
	before, known := w.streams[serial]
	if !first && (!known && at > 0 || before.hasData && number != before.number+1) {
		link.Cut = source.Damagedf(w.src, at, "a page is missing before this one")
		return nil
	}
	if first && !bytes.HasPrefix(p.body(), []byte("fishead")) {
		if link.Streams++; link.Streams == 1 {
			copy(link.Header[:], p.body())
		}
	}
	link.LastPage, link.End = at, at+int64(len(p))
	link.OneDataPage, link.Ended = !before.hasData, p[5]&endsStream != 0
	w.streams[serial], w.starting = position{number, before.hasData || p.Granule() > 0}, first
	return nil
}
