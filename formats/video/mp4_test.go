package video

import (
	"bytes"
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"github.com/arrayfs/arrayfs/formats/internal/ffmpeg"
	"github.com/arrayfs/arrayfs/formats/internal/formattest"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/internal/testenv"
)

// agreesWithFFprobe reports whether the clip was probed from its tables, and checks the result.
func agreesWithFFprobe(t *testing.T, clip []byte) bool {
	t.Helper()
	src := source.Bytes("a.mp4", clip)
	got, err := probeMP4(t.Context(), src)
	if err != nil {
		t.Fatal(err)
	} else if got == nil {
		return false
	}
	want, err := runProbe(t.Context(), ffmpeg.NewClip(formattest.Env().Runtime, src, "mov"))
	if err != nil {
		t.Fatal(err)
	}
	facts := func(p *probe) []any {
		return []any{
			p.fields["codec_name"], outputFormat(p.fields["pix_fmt"]), p.number("width"), p.number("height"), p.number("rotation"),
			p.number("time_base"), p.rate(p.stamps()), p.firstAt, p.firstSize, p.Report, p.stamps(), p.keys(p.stamps()),
		}
	}
	if !reflect.DeepEqual(facts(got), facts(want)) {
		t.Errorf("the tables give\n%v, and ffprobe\n%v", facts(got), facts(want))
	}
	return true
}

func TestTablesOfUsualClipsGiveWhatFFprobeDoes(t *testing.T) {
	const pattern = "-f lavfi -i testsrc2=s=50x34:r=30000/1001:d=1 "
	for name, options := range map[string]string{
		"b-frames.mp4":    pattern + h264,
		"uneven.mp4":      pattern + h264 + uneven,
		"sound-first.mov": "-f lavfi -i sine=d=1 " + pattern + "-map 0 -map 1 -movflags faststart " + h264,
		"baseline.mp4":    pattern + "-c:v libx264 -profile:v baseline -g 1",
		"no-edit.mp4":     pattern + h264 + " -use_editlist 0 -x264-params open-gop=1:repeat-headers=1",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if !agreesWithFFprobe(t, write(t, name, options)) {
				t.Error("it was left to ffprobe")
			}
		})
	}
}

func TestUnusualClipsAreLeftToFFprobe(t *testing.T) {
	t.Parallel()
	usual := write(t, "a.mp4", tiny+h264)
	// changed sets a word at an offset in a box's content.
	changed := func(kind string, at int, word uint32) []byte {
		clip := slices.Clone(usual)
		binary.BigEndian.PutUint32(clip[bytes.LastIndex(clip, []byte(kind))+4+at:], word)
		return clip
	}
	for name, clip := range map[string][]byte{
		"10 bits":                 write(t, "a.mp4", tiny+"-c:v libx264 -pix_fmt yuv420p10le"),
		"interlaced":              write(t, "a.mp4", tiny+h264+" -flags +ildct"),
		"fragments":               write(t, "a.mp4", tiny+h264+" -movflags frag_keyframe"),
		"turned":                  changed("tkhd", 40, 0xffff0000),
		"turned as a whole":       changed("mvhd", 36, 0xffff0000),
		"edit that ends early":    changed("elst", 8, 100),
		"edit that starts late":   changed("elst", 12, 1536),
		"another size":            changed("stsd", 16+24, 46<<16|32),
		"samples past the end":    changed("stco", 8, uint32(len(usual))-100),
		"samples in another file": changed("dref", 16, 0),
		"fewer times than frames": changed("stts", 8, 4),
		"no key frame first":      changed("stss", 8, 2),
	} {
		if agreesWithFFprobe(t, clip) {
			t.Errorf("%s: it was probed from its tables", name)
		}
	}
}

// The tables say nothing of damage inside a packet, so decoding has to find it.
func TestBrokenPacketFailsTheFramesThatNeedIt(t *testing.T) {
	t.Parallel()
	clip, frames := encode(t, "a.mp4", h264)
	at := bytes.Index(clip, []byte("mdat")) + 4
	for _, size := range box(clip[bytes.LastIndex(clip, []byte("stsz"))+8:][:8+4*frameCount]).rows(1)[:13] {
		at += int(size)
	}
	clip[at] = 0x7f // The packet after the second key frame is frame 16, from which 13 to 15 are predicted.
	a := open(t, "a.mp4", clip)
	if err := errors.Join(checkFrame(t.Context(), a, frames, 5), checkFrame(t.Context(), a, frames, 24)); err != nil {
		t.Error(err)
	}
	if err := checkFrame(t.Context(), a, frames, 13); !errors.Is(err, fault.ErrDamaged) {
		t.Errorf("frame 13: got %v, want damage", err)
	}
}

func FuzzMP4Tables(f *testing.F) {
	paths, _ := filepath.Glob(testenv.Testdata("ffmpeg/*.mp4"))
	for _, path := range paths {
		clip, err := os.ReadFile(path)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(clip)
	}
	f.Fuzz(func(t *testing.T, clip []byte) {
		if p, err := probeMP4(t.Context(), source.Bytes("a.mp4", clip)); err != nil || p != nil && len(p.stamps()) != len(p.packets) {
			t.Errorf("got %v and %v", p, err)
		}
	})
}
