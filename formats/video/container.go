package video

import (
	"bytes"
	"context"
	"encoding/binary"
	"math"
	"slices"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/internal/magics"
	"github.com/arrayfs/arrayfs/formats/internal/ogg"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// The containers, and the streams that are also saved with none.
var (
	MP4      = container{"mov", true, checkBoxes}.format("mp4", sniffMP4, ".mp4", ".mov", ".m4v", ".m4a", ".3gp")
	Matroska = container{"matroska", true, nil}.format("mkv", magics.Sniff("\x1a\x45\xdf\xa3"), ".mkv", ".webm", ".mka")
	AVI      = container{"avi", true, checkRIFF}.format("avi", magics.Sniff("RIFF????AVI "), ".avi")
	MPEG     = container{demuxer: "mpeg"}.format("mpeg", startCode("\xba", formats.Likely), ".mpg", ".mpeg", ".vob")
	MPEGTS   = container{"mpegts", false, checkPackets}.format("mpegts", sniffTransport, ".ts", ".mts", ".m2ts")
	Ogg      = container{"ogg", false, checkPages}.format("ogv", sniffOgg, ".ogv")
	BareMPEG = container{demuxer: "mpegvideo"}.format("mpegvideo", startCode("\xb3", formats.IfNamed), ".m1v", ".m2v", ".mpg", ".mpeg")
	BareH264 = container{demuxer: "h264"}.format("h264", startCode("", formats.IfNamed), ".h264", ".264")
	BareHEVC = container{demuxer: "hevc"}.format("hevc", startCode("", formats.IfNamed), ".hevc", ".h265", ".265")
)

type container struct {
	demuxer string
	// indexed is set if ffmpeg can seek to a key frame in it, and not just near a time.
	indexed bool
	// check finds a cut between two packets, which ffmpeg takes for the end, and what else it would misread. It may be nil.
	check func(context.Context, source.Source) error
}

func (c container) format(name string, sniff func(context.Context, formats.Input, []byte) formats.Match, extensions ...string) *formats.Format {
	return &formats.Format{Name: name, Extensions: extensions, Leaf: true, Sniff: sniff, Open: c.open}
}

func sniffMP4(_ context.Context, _ formats.Input, head []byte) formats.Match {
	if len(head) < 8 {
		return formats.No
	}
	switch string(head[4:8]) {
	case "ftyp", "moov":
		return formats.Likely
	case "mdat", "wide", "free", "skip": // Old QuickTime files start with any box.
		return formats.IfNamed
	}
	return formats.No
}

// startCode matches two or three zeros, a one, and then kind.
func startCode(kind string, match formats.Match) func(context.Context, formats.Input, []byte) formats.Match {
	code := []byte("\x00\x00\x01" + kind)
	return func(_ context.Context, _ formats.Input, head []byte) formats.Match {
		if bytes.HasPrefix(head, code) || kind == "" && bytes.HasPrefix(head, append([]byte{0}, code...)) {
			return match
		}
		return formats.No
	}
}

func sniffOgg(_ context.Context, _ formats.Input, head []byte) formats.Match {
	if ogg.HasVideo(head) {
		return formats.Sure
	}
	return formats.No
}

// checkPages finds an Ogg file that lacks pages.
func checkPages(ctx context.Context, src source.Source) error {
	links, err := ogg.Links(ctx, src)
	switch {
	case err != nil:
		return err
	case len(links) > 1: // ffmpeg stops at the second, or mixes them up.
		return source.Unsupportedf(src, "it is a chain of %d Ogg videos; split it before offset %d", len(links), links[1].Start)
	case links[0].Cut == nil && !links[0].Ended:
		return source.Damagedf(src, src.Size(), "no page ends the stream, so it is cut short")
	}
	return links[0].Cut
}

// checkBoxes walks the top level of an MP4 file (ISO/IEC 14496-12). A box is,
// big-endian, its size (4) and type (4), and its size again (8) if the first is
// 1. Size 0 runs to the end. Cameras append data that is no box.
func checkBoxes(ctx context.Context, src source.Source) error {
	var head [16]byte
	for at, size := int64(0), int64(8); size >= 8 && size <= src.Size()-at; {
		if err := source.ReadFull(ctx, src, head[:min(int64(len(head)), src.Size()-at)], at); err != nil {
			return err
		}
		if size = int64(binary.BigEndian.Uint32(head[:])); size == 1 {
			size = int64(min(binary.BigEndian.Uint64(head[8:]), math.MaxInt64))
		}
		if err := checkReadable(ctx, src, at, size, head); err != nil {
			return err
		}
		if kind := string(head[4:8]); kind == "mdat" || kind == "moof" || kind == "moov" {
			if err := source.CheckRange(src, at, size); err != nil {
				return err
			}
		}
		if size >= 8 && size <= src.Size()-at {
			at, size = at+size, 8
		}
	}
	return nil
}

// checkReadable refuses, by one box, sound files that ffmpeg misreads or takes for damaged.
func checkReadable(ctx context.Context, src source.Source, at, size int64, head [16]byte) error {
	switch kind, brand := string(head[4:8]), string(head[8:12]); {
	case kind == "ftyp" && slices.Contains([]string{"heic", "heix", "mif1", "crx "}, brand): // Of HEIF it gives nothing, or one tile.
		return source.Unsupportedf(src, "it is a still picture of the brand %q, which is not read; convert it to PNG or TIFF", brand)
	case kind == "moov":
		start, err := source.Read(ctx, src, at, min(size, src.Size()-at, 64<<10))
		if bytes.Contains(start, []byte("sinf\x00\x00\x00\x0cfrma")) { // It starts a track's scheme of protection.
			return source.Unsupportedf(src, "it is encrypted; decrypt it first")
		}
		return err
	}
	return nil
}

// checkRIFF walks the parts of an AVI file. Each is "RIFF" and the length of the
// rest (4, little-endian), which a writer to a pipe leaves at its greatest.
func checkRIFF(ctx context.Context, src source.Source) error {
	var head [8]byte
	for at := int64(0); at+8 <= src.Size(); {
		if err := source.ReadFull(ctx, src, head[:], at); err != nil {
			return err
		}
		size := int64(binary.LittleEndian.Uint32(head[4:]))
		if string(head[:4]) != "RIFF" || size == math.MaxUint32 {
			break
		}
		if err := source.CheckRange(src, at, 8+size); err != nil {
			return err
		}
		at += 8 + size + size%2
	}
	return nil
}
