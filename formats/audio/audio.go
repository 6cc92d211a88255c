// Package audio reads lossy audio as samples x channels of float32, through an
// installed ffmpeg.
package audio

import (
	"bytes"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/internal/ffmpeg"
	"github.com/arrayfs/arrayfs/formats/internal/raster"
	"github.com/arrayfs/arrayfs/internal/source"
)

// MP3 is MPEG audio.
var MP3 = &formats.Format{
	Name:       "mp3",
	Extensions: []string{".mp3", ".mp2"},
	Leaf:       true,
	Sniff:      sniffMP3,
	Open: func(env *formats.Env, in formats.Input) (formats.Dataset, error) {
		return Decode(env, ffmpeg.NewClip(in.File, "mp3"))
	},
}

// Ogg is Vorbis, Opus and the other codecs of the Ogg container.
var Ogg = &formats.Format{
	Name:       "ogg",
	Extensions: []string{".ogg", ".oga", ".opus"},
	Leaf:       true,
	Sniff:      raster.Magic(pageMagic),
	Open:       openOgg,
}

// sniffMP3 takes an ID3 tag, or a frame: 11 set bits, then version, layer, bit
// rate and sample rate. That is little to go by, unless an encoder's own tag follows.
func sniffMP3(_ formats.Input, head []byte) formats.Match {
	switch {
	case len(head) < 10:
	case bytes.HasPrefix(head, []byte("ID3")) && head[3] >= 2 && head[3] <= 4:
		return formats.Likely
	case head[0] != 0xff || head[1]&0xe0 != 0xe0 || head[1]&0x06 == 0 || head[2]>>4 == 15 || head[2]&0x0c == 0x0c:
	case bytes.Contains(head, []byte("Xing")) || bytes.Contains(head, []byte("Info")) || bytes.Contains(head, []byte("LAME")):
		return formats.Likely
	default:
		return formats.IfNamed
	}
	return formats.No
}

// An Ogg page (RFC 3533) is:
//
//	offset  size  field
//	0       5     "OggS", 0
//	5       1     flags
//	26      1     n
//	27      n     the lengths of the segments, which follow
const (
	pageMagic    = "OggS\x00"
	pageHeadSize = 27
	maxPageSize  = pageHeadSize + 255 + 255*255
	endsStream   = 4
)

func openOgg(env *formats.Env, in formats.Input) (formats.Dataset, error) {
	src := in.File
	array, err := Decode(env, ffmpeg.NewClip(src, "ogg"))
	if err != nil {
		return nil, err
	}
	n := min(src.Size(), maxPageSize)
	tail, err := source.Read(src, src.Size()-n, n)
	if err == nil && !hasLastPage(tail) {
		array.Warnings = append(array.Warnings, source.Damagedf(src, src.Size(), "it ends before its last page; fetch or copy it again"))
	}
	return array, err
}

// hasLastPage finds a cut, which ffmpeg passes over in silence.
func hasLastPage(tail []byte) bool {
	at := bytes.LastIndex(tail, []byte(pageMagic))
	if at < 0 || len(tail)-at < pageHeadSize {
		return false
	}
	page := tail[at:]
	size := pageHeadSize + int(page[pageHeadSize-1])
	for _, segment := range page[pageHeadSize:min(size, len(page))] {
		size += int(segment)
	}
	return page[5]&endsStream != 0 && size <= len(page)
}
