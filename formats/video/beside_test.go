package video

import (
	"bytes"
	"errors"
	"testing"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

func TestASoundTrackEndsAtAFrameThatFailsItsChecksum(t *testing.T) {
	const inputs = "-f lavfi -i color=size=16x16:duration=1 -f lavfi -i anoisesrc=duration=1:seed=1 -c:v mpeg4 -write_crc32 0 -c:a "
	for _, codec := range []string{"flac", "ac3"} {
		clip := write(t, "a.mkv", inputs+codec)
		want := run(t, "-i "+save(t, "a.mkv", clip)+" -f f32le -")
		for _, damaged := range []bool{false, true} {
			if damaged {
				clip[len(clip)/2] ^= 1
			}
			track, err := open(t, "a.mkv", clip).Sound(t.Context())
			if err != nil {
				t.Fatal(codec, err)
			}
			samples := track.Data.Bytes()
			if got, err := source.Read(t.Context(), samples, 0, 4000); err != nil || !bytes.Equal(got, want[:4000]) {
				t.Errorf("%s: the first samples are not ffmpeg's: %v", codec, err)
			}
			got, err := source.Read(t.Context(), samples, 0, samples.Size())
			if damaged && !errors.Is(err, fault.ErrDamaged) || !damaged && !bytes.Equal(got, want) {
				t.Errorf("%s, damaged %v: read %d bytes of %d: %v", codec, damaged, len(got), len(want), err)
			}
		}
	}
}
