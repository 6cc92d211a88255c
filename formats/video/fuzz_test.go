package video

import (
	"bytes"
	"slices"
	"testing"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/internal/testenv"
)

// FuzzContainer covers what is parsed without ffmpeg.
func FuzzContainer(f *testing.F) {
	for _, name := range []string{"clip.mp4", "mpeg4.avi", "transport.ts"} {
		data := testenv.ReadTestdata(f, "ffmpeg", name)
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		src := source.Bytes("clip", data)
		_, _, _ = checkBoxes(t.Context(), src), checkRIFF(t.Context(), src), checkPackets(t.Context(), src)
		_, _, _ = checkPages(t.Context(), src), hasOrientation(data, "\x06"), hasOrientation(data, "\x4e\x01")
		var copied bytes.Buffer
		if err := renumber(&copied, bytes.NewReader(data)); err != nil || copied.Len() != len(data) {
			t.Errorf("%d bytes were renumbered as %d: %v", len(data), copied.Len(), err)
		}
		for _, format := range []*formats.Format{MP4, MPEG, MPEGTS, Ogg, BareH264} {
			format.Sniff(t.Context(), formats.Input{}, data)
		}
	})
}

// FuzzProbe feeds in what a clip may make ffprobe print.
func FuzzProbe(f *testing.F) {
	f.Add([]byte("packet|pts=0|dts=-2|flags=K_\npacket|pts=2|dts=-1|flags=__\npacket|pts=1|dts=0|flags=_D\npacket|pts=3|dts=N/A|flags=K_\n" +
		"stream|codec_name=h264|has_b_frames=0|avg_frame_rate=0/0|time_base=1/25|side_data|rotation=90\n"))
	f.Fuzz(func(t *testing.T, text []byte) {
		p := &probe{fields: map[string]string{}}
		for line := range bytes.SplitSeq(text, []byte("\n")) {
			p.parseLine(line)
		}
		stamps := p.stamps()
		p.rate(stamps)
		keys := p.keys(stamps)
		if !increasing(stamps) || !increasing(keys) || slices.Max(keys) >= int64(max(len(stamps), 1)) {
			t.Errorf("the stamps are %d, and the key frames %d", stamps, keys)
		}
	})
}
