package audio

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/internal/ffmpeg"
	"github.com/arrayfs/arrayfs/formats/internal/magics"
	"github.com/arrayfs/arrayfs/internal/source"
)

// Ogg is Vorbis, Opus and the other codecs of the Ogg container. Length, rate
// and the order of channels are libsndfile's, where ffmpeg's would differ.
var Ogg = &formats.Format{
	Name:       "ogg",
	Extensions: []string{".ogg", ".oga", ".opus"},
	Leaf:       true,
	Sniff:      magics.Sniff(pageMagic),
	Open:       openOgg,
}

// An Ogg page (RFC 3533) is little-endian:
//
//	offset  size  field
//	0       5     "OggS", 0
//	5       1     flags
//	6       8     the samples up to its end
//	22      4     CRC-32, highest bit first, with no inversion
//	26      1     n
//	27      n     the lengths of the segments, which follow
//
// The first page holds one segment, the codec's header (Vorbis I, RFC 7845):
//
//	1, "vorbis", version (4), channels
//	"OpusHead", version, channels, delay (2), the rate before encoding (4), gain (2), mapping family
const (
	pageMagic    = "OggS\x00"
	pageHeadSize = 27
	maxPageSize  = pageHeadSize + 255 + 255*255
	endsStream   = 4

	codecHeadSize          = 19
	vorbisMagic, opusMagic = "\x01vorbis", "OpusHead"
)

var le = binary.LittleEndian

func openOgg(env *formats.Env, in formats.Input) (formats.Dataset, error) {
	src := in.File
	head, err := source.Read(src, pageHeadSize+1, codecHeadSize)
	if err != nil {
		return nil, err
	}
	tailAt := max(src.Size()-2*maxPageSize, 0)
	tail, err := source.Read(src, tailAt, src.Size()-tailAt)
	if err != nil {
		return nil, err
	}
	options := codecOptions(head)
	var unfinished error
	switch at, last := lastPage(tail); { // ffmpeg passes over a cut in silence.
	case last == nil:
		options.Cut = source.Damagedf(src, src.Size(), "its last page is cut short; fetch or copy it again")
	case last[5]&endsStream == 0: // Recorders that are interrupted leave whole pages.
		unfinished = source.Damagedf(src, src.Size(), "no page ends the stream, so it may be cut short")
	case bytes.HasPrefix(head, []byte(vorbisMagic)) && endsInHeaders(tail[:at]):
		// ffmpeg trims Vorbis of a single page wrongly, so it is not told where the stream ends.
		src = source.Concat(src.Name(), source.Section(src, 0, tailAt+int64(at)), source.Bytes(src.Name(), withoutEnd(last)))
		options.Filters = append(options.Filters, fmt.Sprintf("atrim=end_sample=%d", le.Uint64(last[6:])))
	}
	array, err := ffmpeg.NewClip(src, "ogg").Sound(env, options)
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

func codecOptions(head []byte) (o ffmpeg.SoundOptions) {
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

// lastPage returns the last page that starts in data, or nil unless it is whole.
func lastPage(data []byte) (at int, page []byte) {
	at = bytes.LastIndex(data, []byte(pageMagic))
	if at < 0 || len(data)-at < pageHeadSize {
		return 0, nil
	}
	page = data[at:]
	size := pageHeadSize + int(page[pageHeadSize-1])
	for _, segment := range page[pageHeadSize:min(size, len(page))] {
		size += int(segment)
	}
	if size > len(page) {
		return 0, nil
	}
	return at, page[:size]
}

func endsInHeaders(data []byte) bool {
	_, page := lastPage(data)
	return page != nil && le.Uint64(page[6:]) == 0
}

// withoutEnd clears the flag endsStream in place. The CRC changes by that of
// the one bit, so a damaged page still fails it.
func withoutEnd(page []byte) []byte {
	change := uint32(endsStream) << 24
	for range 8 * len(page[5:]) {
		change = change<<1 ^ change>>31*0x04c11db7
	}
	page[5] &^= endsStream
	le.PutUint32(page[22:], le.Uint32(page[22:])^change)
	return page
}
