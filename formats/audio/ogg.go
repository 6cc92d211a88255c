package audio

import (
	"bytes"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/internal/ffmpeg"
	"github.com/arrayfs/arrayfs/formats/internal/raster"
	"github.com/arrayfs/arrayfs/internal/source"
)

// Ogg is Vorbis, Opus and the other codecs of the Ogg container.
var Ogg = &formats.Format{
	Name:       "ogg",
	Extensions: []string{".ogg", ".oga", ".opus"},
	Leaf:       true,
	Sniff:      raster.Magic(pageMagic),
	Open:       openOgg,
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
	n := min(src.Size(), maxPageSize)
	tail, err := source.Read(src, src.Size()-n, n)
	if err != nil {
		return nil, err
	}
	var cut, unfinished error
	switch whole, last := lastPage(tail); {
	case !whole:
		cut = source.Damagedf(src, src.Size(), "its last page is cut short; fetch or copy it again")
	case !last: // Recorders that are interrupted leave whole pages.
		unfinished = source.Damagedf(src, src.Size(), "no page ends the stream, so it may be cut short")
	}
	array, err := Decode(env, ffmpeg.NewClip(src, "ogg"), cut)
	if err != nil {
		return nil, err
	}
	if unfinished != nil {
		array.Warnings = append(array.Warnings, unfinished)
	}
	return array, nil
}

// lastPage finds a cut, which ffmpeg passes over in silence.
func lastPage(tail []byte) (whole, last bool) {
	at := bytes.LastIndex(tail, []byte(pageMagic))
	if at < 0 || len(tail)-at < pageHeadSize {
		return false, false
	}
	page := tail[at:]
	size := pageHeadSize + int(page[pageHeadSize-1])
	for _, segment := range page[pageHeadSize:min(size, len(page))] {
		size += int(segment)
	}
	return size <= len(page), page[5]&endsStream != 0
}
