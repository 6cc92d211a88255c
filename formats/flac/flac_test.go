package flac

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"math/rand/v2"
	"os/exec"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/internal/formattest"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/internal/testenv"
)

// long returns stereo of several tiles, as ffmpeg encodes it and as it was.
func long(t *testing.T) (file, samples []byte) {
	random := rand.New(rand.NewPCG(1, 0))
	for i := range 2 * (3*tileSamples + 777) {
		samples = binary.LittleEndian.AppendUint16(samples, uint16(int16(9000*math.Sin(float64(i)/40)+300*random.NormFloat64())))
	}
	cmd := exec.Command(testenv.Program(t, "ffmpeg"), "-v", "error", "-f", "s16le", "-ac", "2", "-i", "-", "-f", "flac", "-")
	cmd.Stdin = bytes.NewReader(samples)
	file, err := cmd.Output()
	if err != nil {
		t.Fatal(err)
	}
	return file, samples
}

func openBytes(t *testing.T, file []byte) source.Source {
	ds, err := formattest.Env(Format).Open(t.Context(), formattest.Input("a", file), "")
	if err != nil {
		t.Fatal(err)
	}
	return ds.(*formats.Array).Data.Bytes()
}

func TestAnyRangeGivesTheSamplesThatWereEncoded(t *testing.T) {
	file, samples := long(t)
	decoded := openBytes(t, file)
	if decoded.Size() != int64(len(samples)) {
		t.Fatalf("%d bytes of samples, want %d", decoded.Size(), len(samples))
	}
	rapid.Check(t, func(t *rapid.T) {
		at := rapid.IntRange(0, len(samples)-1).Draw(t, "at")
		n := rapid.IntRange(1, len(samples)-at).Draw(t, "n")
		if got, err := source.Read(t.Context(), decoded, int64(at), int64(n)); !bytes.Equal(got, samples[at:][:n]) {
			t.Fatalf("the samples differ: %v", err)
		}
	})
}

// A stream from a pipe does not say how long it is.
func TestLostFrameHeaderIsNotTakenForTheEnd(t *testing.T) {
	file, samples := long(t)
	s := &stream{src: source.Bytes("a", file), cache: formattest.Env().Cache}
	if err := s.readMetadata(t.Context()); err != nil {
		t.Fatal(err)
	}
	frames, err := s.frames(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	file[frames[len(frames)*2/3].at] = 0
	decoded := openBytes(t, file)
	if _, err := source.ReadAll(t.Context(), decoded, 1<<30); !errors.Is(err, fault.ErrDamaged) {
		t.Errorf("reading it all gives %v, want damage", err)
	}
	if got, err := source.Read(t.Context(), decoded, 0, 4096); !bytes.Equal(got, samples[:4096]) {
		t.Errorf("the first samples differ: %v", err)
	}
}

func TestTagsAndFillerAreNoPartOfTheStream(t *testing.T) {
	file, samples := long(t)
	id3v2, id3v1 := []byte("ID3\x04\x00\x00\x00\x00\x00\x02ab"), append([]byte("TAG"), make([]byte, 125)...)
	for name, data := range map[string][]byte{
		"two tags and zeros before": slices.Concat(id3v2, id3v2, make([]byte, 5000), file),
		"zeros before":              slices.Concat(make([]byte, 300), file),
		"a tag after":               slices.Concat(file, id3v1),
	} {
		if got, err := source.ReadAll(t.Context(), openBytes(t, data), 1<<30); !bytes.Equal(got, samples) {
			t.Errorf("%s: the samples differ: %v", name, err)
		}
	}
}

// That is what ffmpeg -ss -c copy writes.
func TestStreamMayStartAtALaterFrame(t *testing.T) {
	file, samples := long(t)
	s := &stream{src: source.Bytes("a", file), cache: formattest.Env().Cache}
	if err := s.readMetadata(t.Context()); err != nil {
		t.Fatal(err)
	}
	frames, err := s.frames(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	got, err := source.ReadAll(t.Context(), openBytes(t, slices.Concat(file[:s.framesAt], file[frames[5].at:])), 1<<30)
	if !bytes.Equal(got, samples[4*frames[5].first:]) {
		t.Errorf("the samples differ: %v", err)
	}
}
