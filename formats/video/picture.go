package video

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/arrayfs/arrayfs/formats/internal/ffmpeg"
	"github.com/arrayfs/arrayfs/formats/internal/raster"
	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

var (
	// The name of a pixel format ends in a byte order if it has over 8 bits, or packs a pixel in 16.
	hasByteOrder = regexp.MustCompile(`[lb]e$`)
	packedColour = regexp.MustCompile(`^(rgb|bgr)(444|555|565)`)
	deepGray     = regexp.MustCompile(`^(?:gray|ya)(9|1\d|f32)[lb]e$`)
	// tooDeep matches floats, and integers of 32 bits.
	tooDeep = regexp.MustCompile(`(f16|32|96|128)[lb]e$`)
)

// outputFormat returns the pixel format in which frames of the stored one are
// shown, or "" if none holds them. Gray keeps its depth, so that it is not scaled.
func outputFormat(stored string) string {
	switch gray := deepGray.FindStringSubmatch(stored); {
	case gray != nil:
		return "gray" + gray[1] + "le"
	case tooDeep.MatchString(stored):
		return ""
	case hasByteOrder.MatchString(stored) && !packedColour.MatchString(stored):
		return "rgb48le"
	}
	return "rgb24"
}

func (s *summary) picture() raster.Picture {
	p := raster.Picture{Width: s.Width, Height: s.Height, Channels: 3, Type: dtype.Uint16}
	if strings.HasPrefix(s.PixelFormat, "gray") {
		p.Channels = 1
	}
	switch s.PixelFormat {
	case "rgb24":
		p.Type = dtype.Uint8
	case "grayf32le":
		p.Type = dtype.Float32
	}
	return p
}

// describe sets the size and the pixel format of the frames.
func (t *timeline) describe(ctx context.Context, clip *ffmpeg.Clip, p *probe) error {
	src, stored := clip.Source(), p.fields["pix_fmt"]
	t.Width, t.Height, t.PixelFormat = int(p.number("width")), int(p.number("height")), outputFormat(stored)
	switch {
	case t.Width <= 0 || t.Height <= 0 || stored == "unknown":
		return cmp.Or(p.Damage, source.Unsupportedf(src, "this ffmpeg finds no picture that it can decode at the start of the video (codec %q)", t.Codec))
	case t.PixelFormat == "":
		return source.Unsupportedf(src, "video of the pixel format %q does not fit 16 bits; save its frames as OpenEXR or TIFF", stored)
	}
	if math.Mod(math.Abs(p.number("rotation")), 180) == 90 { // ffmpeg turns the frames upright.
		t.Width, t.Height = t.Height, t.Width
	}
	if err := t.picture().Check(src); err != nil {
		return cmp.Or(p.Damage, err)
	}
	// With no index, ffprobe may have seen the size of a later frame.
	if turns, err := p.mayTurn(ctx, src); err != nil || t.Indexed && !turns {
		return err
	}
	return t.measure(ctx, clip)
}

// measure takes the size from the first frame as ffmpeg gives it. If there is
// none, decoding the clip finds out why.
func (t *timeline) measure(ctx context.Context, clip *ffmpeg.Clip) error {
	output := append(t.selection(), "-frames:v", "1", "-c:v", "rawvideo", "-f", "framecrc", "pipe:1")
	_, err := clip.Run(ctx, ffmpeg.Command{Program: "ffmpeg", Threads: 1, Input: t.cropping(), Output: output}, func(p *ffmpeg.Process) error {
		lines := bufio.NewScanner(p.Out)
		for lines.Scan() {
			var width, height int
			if _, err := fmt.Sscanf(lines.Text(), "#dimensions 0: %dx%d", &width, &height); err == nil {
				t.Width, t.Height = width, height
			}
		}
		return lines.Err()
	})
	return cmp.Or(err, t.picture().Check(clip.Source()))
}

// maxPreamble bounds what is searched of a packet, whose messages come before its pixels.
const maxPreamble = 256 << 10

// mayTurn reports whether the first frame may carry a rotation of its own, which
// only decoding shows. Looking costs far less than the process that it spares most clips.
func (p *probe) mayTurn(ctx context.Context, src source.Source) (bool, error) {
	i := slices.IndexFunc(p.packets, func(each packet) bool { return !each.discard })
	if i != 0 || p.firstAt < 0 || p.firstAt >= src.Size() {
		return true, nil
	}
	const blockHead = 16 // Matroska's place for a packet is that of its block.
	data, err := source.Read(ctx, src, p.firstAt, min(p.firstSize+blockHead, maxPreamble, src.Size()-p.firstAt))
	switch p.fields["codec_name"] {
	case "h264":
		return hasOrientation(data, "\x06"), err
	case "hevc":
		return hasOrientation(data, "\x4e\x01"), err
	}
	return bytes.Contains(data, []byte("Exif")) || bytes.Contains(data, []byte("eXIf")), err
}

// hasOrientation looks for the SEI message of display orientation (H.264 and
// H.265, annex D), in NAL units that start with header. Such a unit follows its
// length (4, big-endian) or a start code. Each of its messages is a type, a
// length and a payload, and in the first two a byte of 255 adds to the next.
func hasOrientation(packet []byte, header string) bool {
	const displayOrientation, maxUnits = 47, 64
	for at, units := 4, 0; at < len(packet); at++ {
		if !bytes.HasPrefix(packet[at:], []byte(header)) {
			continue
		}
		unit, length := packet[at:], int64(binary.BigEndian.Uint32(packet[at-4:]))
		switch {
		case length&0xffffff == 1:
			unit, _, _ = bytes.Cut(unit, []byte{0, 0, 1})
		case length <= int64(len(unit)):
			unit = unit[:length]
		default:
			continue
		}
		if units++; units > maxUnits {
			return true
		}
		rest := bytes.ReplaceAll(unit[min(len(header), len(unit)):], []byte{0, 0, 3}, []byte{0, 0})
		for len(rest) > 0 {
			var kind, size int
			if kind, rest = cutSum(rest); kind == displayOrientation {
				return true
			}
			size, rest = cutSum(rest)
			rest = rest[min(size, len(rest)):]
		}
	}
	return false
}

func cutSum(data []byte) (sum int, rest []byte) {
	for i, b := range data {
		if sum += int(b); b != 255 {
			return sum, data[i+1:]
		}
	}
	return sum, nil
}
