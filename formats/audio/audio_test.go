package audio

import (
	"bytes"
	"fmt"
	"os/exec"
	"testing"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/internal/formattest"
	"github.com/arrayfs/arrayfs/formats/internal/ogg"
	"github.com/arrayfs/arrayfs/internal/resources/cache"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/internal/testenv"
)

func run(t *testing.T, input []byte, args ...string) []byte {
	t.Helper()
	cmd := exec.Command(testenv.Program(t, "ffmpeg"), append([]string{"-v", "error"}, args...)...)
	cmd.Stdin = bytes.NewReader(input)
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("ffmpeg %s: %v", args, err)
	}
	return out
}

func TestSamplesPastTheCacheAreExactInAnyOrder(t *testing.T) {
	t.Parallel()
	const pieceSize = 1 << 20
	file := run(t, nil, "-f", "lavfi", "-i", "anoisesrc=d=9:seed=1", "-ac", "2", "-f", "mp2", "-")
	want := run(t, file, "-i", "-", "-f", "f32le", "-")
	env := formattest.Env(MP3)
	env.Cache = cache.New(pieceSize)
	ds, err := env.Open(t.Context(), formattest.Input("no extension", file), "")
	if err != nil {
		t.Fatal(err)
	}
	samples := ds.(*formats.Array).Data.Bytes()
	if samples.Size() != int64(len(want)) {
		t.Fatalf("%d bytes of samples, want %d", samples.Size(), len(want))
	}
	for _, at := range []int{len(want) - 4096, pieceSize - 100, 2*pieceSize + 8} {
		if got, err := source.Read(t.Context(), samples, int64(at), 4096); !bytes.Equal(got, want[at:][:4096]) {
			t.Errorf("the samples at byte %d differ from ffmpeg's: %v", at, err)
		}
	}
}

func TestFramesOfEveryMPEGVersionLeadToTheEnd(t *testing.T) {
	for _, c := range []struct {
		format string
		rate   int
	}{{"mp3", 44100}, {"mp3", 22050}, {"mp3", 11025}, {"mp2", 44100}, {"mp2", 24000}} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			t.Parallel()
			file := run(t, nil, "-f", "lavfi", "-i", fmt.Sprintf("sine=d=1:r=%d", c.rate), "-b:a", "64k", "-f", c.format, "-")
			for _, end := range []int{len(file), len(file) - 9} {
				found, err := findRecordings(t.Context(), source.Bytes("a", file[:end]))
				if err != nil || len(found) != 1 || len(found[0].runs) != 1 || (found[0].cut != nil) != (end < len(file)) {
					t.Errorf("in %d of %d bytes, the recordings are %v: %v", end, len(file), found, err)
				}
			}
		})
	}
}

// FuzzFraming covers what is parsed without ffmpeg.
func FuzzFraming(f *testing.F) {
	for _, name := range []string{"ffmpeg/tone.mp3", "ffmpeg/tone.ogg", "ffmpeg/tone.opus"} {
		data := testenv.ReadTestdata(f, name)
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		sniffMP3(t.Context(), formats.Input{}, data)
		src := source.Bytes("a", data)
		_, _ = findRecordings(t.Context(), src)
		links, _ := ogg.Links(t.Context(), src)
		for _, link := range links {
			ogg.Page(data[link.LastPage:link.End]).WithoutEnd()
		}
	})
}
