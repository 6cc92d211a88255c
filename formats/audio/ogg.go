package audio

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/internal/ffmpeg"
	"github.com/arrayfs/arrayfs/formats/internal/ogg"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// Ogg is Vorbis, Opus and the other audio codecs of the Ogg container. Length, rate
// and the order of channels are libsndfile's, where ffmpeg's would differ.
var Ogg = &formats.Format{
	Name:       "ogg",
	Extensions: []string{".ogg", ".oga", ".opus"},
	Leaf:       true,
	Sniff:      sniffOgg,
	Open:       openOgg,
}

// A stream's first packet is its codec's header (Vorbis I, RFC 7845), little-endian:
//
//	1, "vorbis", version (4), channels
//	"OpusHead", version, channels, delay (2), the rate before encoding (4), gain (2), mapping family
const vorbisMagic, opusMagic = "\x01vorbis", "OpusHead"

var le = binary.LittleEndian

func sniffOgg(_ context.Context, _ formats.Input, head []byte) formats.Match {
	if bytes.HasPrefix(head, []byte(ogg.Magic)) && !ogg.HasVideo(head) {
		return formats.Sure
	}
	return formats.No
}

// openOgg decodes each link of a chain on its own, since ffmpeg trims them wrongly together.
func openOgg(ctx context.Context, env *formats.Env, in formats.Input) (formats.Dataset, error) {
	src := in.File
	links, err := ogg.Links(ctx, src)
	if err != nil {
		return nil, err
	}
	var parts []ffmpeg.Part
	var unfinished error
	for _, link := range links {
		part, pages := codecOptions(link.Header[:]), source.Section(src, link.Start, link.End-link.Start)
		switch {
		case link.Cut != nil: // ffmpeg passes over a cut in silence.
			part.Cut = link.Cut
		case !link.Ended: // Recorders that are interrupted leave whole pages.
			unfinished = source.Damagedf(src, link.End, "no page ends the stream, so it may be cut short")
		case bytes.HasPrefix(link.Header[:], []byte(vorbisMagic)) && link.Streams == 1:
			last, err := source.Read(ctx, src, link.LastPage, link.End-link.LastPage)
			if err != nil {
				return nil, err
			}
			if link.OneDataPage { // ffmpeg trims a single page wrongly, so it is not told where the stream ends.
				pages = source.Concat(src.Name(), source.Section(pages, 0, link.LastPage-link.Start), source.Bytes(src.Name(), ogg.Page(last).WithoutEnd()))
			}
			if end := ogg.Page(last).Granule(); end > 0 { // Nor does version 4.4 always trim the last of several.
				part.Filters = append(part.Filters, fmt.Sprintf("atrim=end_sample=%d", end))
			}
		}
		part.Clip = ffmpeg.NewClip(env.Runtime, pages, "ogg")
		parts = append(parts, part)
	}
	array, err := ffmpeg.Sound(ctx, env, parts...)
	if err != nil {
		return nil, err
	}
	if unfinished != nil {
		array.Warnings = append(array.Warnings, unfinished)
	}
	return array, nil
}

// storedOrders undo ffmpeg's reordering of surround channels, by their number.
var storedOrders = map[byte]string{3: "0|2|1", 5: "0|2|1|3|4", 6: "0|2|1|4|5|3", 7: "0|2|1|5|6|4|3", 8: "0|2|1|6|7|4|5|3"}

func codecOptions(head []byte) (o ffmpeg.Part) {
	const surroundFamily = 1
	var order string
	switch {
	case bytes.HasPrefix(head, []byte(vorbisMagic)):
		order = storedOrders[head[11]]
	case bytes.HasPrefix(head, []byte(opusMagic)):
		// ffmpeg's own decoder is out of phase with this one at the bit rates of speech.
		o.Input = []string{"-c:a", "libopus", "-request_sample_fmt", "flt"}
		rates := []uint32{8000, 12000, 16000, 24000}
		if i, _ := slices.BinarySearch(rates, le.Uint32(head[12:])); i < len(rates) {
			o.Filters = []string{fmt.Sprintf("aresample=%d", rates[i])}
		}
		if head[18] == surroundFamily {
			order = storedOrders[head[9]]
		}
	}
	if order != "" {
		o.Filters = append(o.Filters, "channelmap="+order)
	}
	return o
}
