package video

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/internal/ffmpeg"
	"github.com/arrayfs/arrayfs/formats/internal/formattest"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

const tiny = "-f lavfi -i testsrc2=s=48x32:r=25:d=0.2 "

// checkAll reads the last frame, and then all.
func checkAll(t *testing.T, a *formats.Array, want []byte, shape ...int64) {
	t.Helper()
	if got := a.Data.Shape(); !slices.Equal(got, shape) || len(a.Warnings) > 0 {
		t.Fatalf("the shape is %d, want %d; warnings: %v", got, shape, a.Warnings)
	}
	if got, err := source.ReadAll(t.Context(), a.Data.Frame(shape[0]-1), 1<<20); err != nil || !bytes.HasSuffix(want, got) {
		t.Errorf("the last frame differs: %v", err)
	}
	if got, err := source.ReadAll(t.Context(), a.Data.Bytes(), 1<<20); !bytes.Equal(got, want) {
		t.Errorf("the frames differ: %v", err)
	}
}

func TestDeepGrayHasItsStoredValues(t *testing.T) {
	for _, c := range []struct {
		name, format, options string
		bits                  int
	}{
		{"a.mkv", "gray16le", "-c:v ffv1", 16},
		{"a.mkv", "gray10le", "-c:v ffv1", 10},
		{"a.mkv", "gray12le", "-c:v ffv1 -color_range tv", 12},
		{"a.mov", "gray16le", "-c:v png -pix_fmt gray16be", 16},
		{"a.mov", "gray16le", "-c:v png -pix_fmt ya16be", 16},
	} {
		t.Run(c.format+c.options, func(t *testing.T) {
			t.Parallel()
			var depth []byte
			for random := rand.New(rand.NewPCG(1, 0)); len(depth) < 3*32*48*2; {
				depth = binary.LittleEndian.AppendUint16(depth, uint16(random.IntN(1<<c.bits)))
			}
			clip := write(t, c.name, "-f rawvideo -s 48x32 -pix_fmt "+c.format+" -i PATH "+c.options, save(t, "depth", depth))
			checkAll(t, open(t, c.name, clip), depth, 3, 32, 48)
		})
	}
}

func TestDeepColourHas16Bits(t *testing.T) {
	for _, format := range []string{"yuv420p10le", "gbrp16le"} {
		t.Run(format, func(t *testing.T) {
			t.Parallel()
			clip := write(t, "a.mkv", tiny+"-c:v ffv1 -strict -2 -pix_fmt "+format)
			checkAll(t, open(t, "a.mkv", clip), decode(t, "a.mkv", clip, "rgb48le"), 5, 32, 48, 3)
		})
	}
}

func TestEveryKindOfPixelFormatKeepsItsDepth(t *testing.T) {
	for want, stored := range map[string][]string{
		"rgb24":     {"yuv420p", "nv12", "gray", "ya8", "pal8", "monow", "rgb565le", "bgr444be", "bayer_rggb8"},
		"rgb48le":   {"yuv444p9be", "p010le", "rgba64be", "x2rgb10le", "xyz12le", "bayer_rggb16le", "y210le"},
		"gray9le":   {"gray9be"},
		"grayf32le": {"grayf32be"},
		"":          {"gbrpf32le", "rgbaf16le", "gray32le", "rgb96le"},
	} {
		for _, name := range stored {
			if got := outputFormat(name); got != want {
				t.Errorf("%s is shown as %q, want %q", name, got, want)
			}
		}
	}
}

// rotate puts a message of display orientation, a quarter turn, before each key frame of a bare stream.
func rotate(stream []byte, beforeSlice, header, payload string) []byte {
	message := fmt.Sprintf("\x00\x00\x01%s\x2f\x03%s\x80", header, payload)
	return bytes.ReplaceAll(stream, []byte("\x00\x00\x01"+beforeSlice), []byte(message+"\x00\x00\x01"+beforeSlice))
}

func TestRotationInTheStreamGivesTheShape(t *testing.T) {
	t.Parallel()
	height, width := int64(48), int64(32)
	if !version(t).AtLeast(ffmpeg.Release51) { // Earlier versions do not apply it.
		height, width = width, height
	}
	bare := rotate(write(t, "a.h264", tiny+"-c:v libx264 -g 1"), "\x65", "\x06", "\x08\x00\x09")
	for _, name := range []string{"a.mp4", "a.mkv"} {
		clip := write(t, name, "-r 25 -i PATH -c copy", save(t, "a.h264", bare))
		checkAll(t, open(t, name, clip), decode(t, name, clip, "rgb24"), 5, height, width, 3)
	}
}

func TestOrientationIsFoundAfterOtherMessages(t *testing.T) {
	other := "\x05\xff\x01" + string(bytes.Repeat([]byte{47}, 253)) + "\x00\x00\x03\x01"
	for unit, want := range map[string]bool{other + "\x80": false, other + "\x2f\x03abc\x80": true} {
		for _, header := range []string{"\x06", "\x4e\x01"} {
			for _, lead := range [][]byte{{0, 0, 0, 1}, binary.BigEndian.AppendUint32(nil, uint32(len(header+unit)))} {
				if got := hasOrientation(append(lead, header+unit...), header); got != want {
					t.Errorf("after %x and %x: got %v, want %v", lead, header, got, want)
				}
			}
		}
	}
}

func TestContainersCropIsNotApplied(t *testing.T) {
	t.Parallel()
	clip := write(t, "a.mkv", tiny+"-c:v ffv1 -write_crc32 0 -aspect 2")
	// Matroska's DisplayWidth becomes a PixelCropBottom of 8 rows.
	at := bytes.Index(clip, []byte("\x54\xb0\x81"))
	if at < 0 {
		t.Fatal("the clip has no DisplayWidth")
	}
	cropped := slices.Concat(clip[:at], []byte("\x54\xaa\x81\x08"), clip[at+4:])
	checkAll(t, open(t, "a.mkv", cropped), decode(t, "a.mkv", clip, "rgb24"), 5, 32, 48, 3)
}

func TestJoinedTransportStreamsAreWhole(t *testing.T) {
	t.Parallel()
	part := write(t, "a.ts", tiny+"-c:v libx264 -pix_fmt yuv420p")
	frames := decode(t, "a.ts", part, "rgb24")
	checkAll(t, open(t, "a.ts", slices.Concat(part, part, part)), slices.Concat(frames, frames, frames), 15, 32, 48, 3)

	larger := slices.Concat(part, write(t, "a.ts", tiny+"-s 64x48 -c:v libx264 -pix_fmt yuv420p"))
	checkAll(t, open(t, "a.ts", larger), decode(t, "a.ts", larger, "rgb24"), 10, 32, 48, 3)

	lost := slices.Concat(part, part[:5*transportPacket], part[6*transportPacket:])
	if a := open(t, "a.ts", lost); len(a.Warnings) == 0 || !errors.Is(a.Warnings[0], fault.ErrDamaged) {
		t.Errorf("a lost packet gives the warnings %v", a.Warnings)
	}
}

func TestJoinedTransportStreamsOfSoundAreWhole(t *testing.T) {
	t.Parallel()
	part := write(t, "a.ts", "-f lavfi -i sine=r=48000:d=0.24 -c:a mp2")
	if a := open(t, "a.ts", slices.Concat(part, part)); a.Data.Shape()[0] != 2*11520 || len(a.Warnings) > 0 {
		t.Errorf("the shape is %d; warnings: %v", a.Data.Shape(), a.Warnings)
	}
}

func TestIntactFilesThatAreNotReadAreNotDamaged(t *testing.T) {
	t.Parallel()
	for name, clip := range map[string][]byte{
		"photo.heic":  []byte("\x00\x00\x00\x10ftypheic\x00\x00\x00\x00\x00\x00\x00\x08meta"),
		"unknown.avi": bytes.ReplaceAll(write(t, "a.avi", tiny+"-c:v ffv1"), []byte("FFV1"), []byte("QQQ9")),
		"text.mkv":    write(t, "a.mkv", "-f srt -i PATH", save(t, "a.srt", []byte("1\n00:00:00,000 --> 00:00:01,000\nwords\n"))),
		"secret.mp4": write(t, "a.mp4", tiny+"-c:v libx264 -encryption_scheme cenc-aes-ctr "+
			"-encryption_key 00112233445566778899aabbccddeeff -encryption_kid 00112233445566778899aabbccddeeff"),
	} {
		if _, err := formattest.Env(MP4, Matroska, AVI).Open(t.Context(), formattest.Input(name, clip), ""); !errors.Is(err, fault.ErrUnsupported) {
			t.Errorf("%s: got %v, want it unsupported", name, err)
		}
	}
}
