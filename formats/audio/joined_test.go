package audio

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/internal/formattest"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/internal/testenv"
)

var (
	id3v1 = append([]byte("TAG"), bytes.Repeat([]byte{0xff}, 125)...)
	id3v2 = []byte("ID3\x04\x00\x10\x00\x00\x00\x04\xff\xfb\x90\x003DI\x04\x00\x10\x00\x00\x00\x04")
	ape   = slices.Concat([]byte("APETAGEX\xd0\x07\x00\x00\x20\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\xa0"), make([]byte, 8),
		[]byte("APETAGEX\xd0\x07\x00\x00\x20\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x80"), make([]byte, 8))
)

// tone returns an MP3 of some samples at a rate. It is no pipe, so that the encoder can write its header.
func tone(t *testing.T, samples, rate int, options ...string) (file, decoded []byte) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "a.mp3")
	run(t, nil, slices.Concat([]string{"-f", "lavfi", "-i", fmt.Sprintf("sine=r=%d,atrim=end_sample=%d", rate, samples)}, options, []string{path})...)
	file, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return file, run(t, nil, "-i", path, "-f", "f32le", "-")
}

// read returns the samples of a file, and its first error or warning.
func read(ctx context.Context, name string, parts ...[]byte) ([]byte, error) {
	ds, err := formattest.Env(MP3, Ogg).Open(ctx, formattest.Input(name, slices.Concat(parts...)), "")
	if err != nil {
		return nil, err
	}
	a := ds.(*formats.Array)
	samples, err := source.ReadAll(ctx, a.Data.Bytes(), 1<<30)
	return samples, errors.Join(append(a.Warnings, err)...)
}

func TestMP3LosesNoSampleToTagsOrFiller(t *testing.T) {
	t.Parallel()
	bare, _ := tone(t, 4000, 16000, "-write_xing", "0", "-id3v2_version", "0")
	once, twice := run(t, bare, "-f", "mp3", "-i", "-", "-f", "f32le", "-"), run(t, slices.Concat(bare, bare), "-f", "mp3", "-i", "-", "-f", "f32le", "-")
	gapless, trimmed := tone(t, 4000, 16000)
	for name, c := range map[string]struct {
		parts [][]byte
		want  []byte
	}{
		"zeros before":      {[][]byte{make([]byte, 9000), bare}, once},
		"tags around":       {[][]byte{id3v2, id3v2, make([]byte, 7), bare, ape, id3v1}, once},
		"a frame's end":     {[][]byte{bare[len(bare)-50:], bare}, once},
		"tags between":      {[][]byte{bare, ape, id3v1, id3v2, bare}, twice},
		"each with its own": {[][]byte{gapless, gapless}, slices.Concat(trimmed, trimmed)},
	} {
		if got, err := read(t.Context(), "a.mp3", c.parts...); !bytes.Equal(got, c.want) || err != nil {
			t.Errorf("%s: %d bytes differ from the %d wanted: %v", name, len(got), len(c.want), err)
		}
	}
}

func TestMP3ThatLacksFramesIsDamaged(t *testing.T) {
	t.Parallel()
	file, _ := tone(t, 160000, 16000, "-b:a", "32k")
	const frame = 144 // bytes, at this bit rate
	at := len(file) - 20*frame
	for name, parts := range map[string][][]byte{
		"fewer than declared": {file[:len(file)-3*frame]},
		"a broken header":     {file[:at], {1}, file[at+1:]},
		"a hole":              {file[:at+9], make([]byte, 300), file[at+309:]},
	} {
		if _, err := read(t.Context(), "a.mp3", parts...); !errors.Is(err, fault.ErrDamaged) {
			t.Errorf("%s: got %v, want damage", name, err)
		}
	}
}

// The fixtures' own cases compare each link with libsndfile.
func TestOggChainIsItsLinksEndToEnd(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "ffmpeg")
	for _, name := range []string{"tone.ogg", "tone.opus", "pages.ogg"} {
		link := testenv.ReadTestdata(t, "ffmpeg", name)
		want, err := read(t.Context(), name, link)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := read(t.Context(), name, link, link, id3v1, link); !bytes.Equal(got, slices.Concat(want, want, want)) || err != nil {
			t.Errorf("%s: %d bytes differ from three times its %d: %v", name, len(got), len(want), err)
		}
	}
}

func TestOggThatLacksAPageIsDamaged(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "ffmpeg")
	pages := bytes.SplitAfter(testenv.ReadTestdata(t, "ffmpeg", "pages.ogg"), []byte("OggS"))
	if _, err := read(t.Context(), "a.ogg", slices.Delete(pages, len(pages)-2, len(pages)-1)...); !errors.Is(err, fault.ErrDamaged) {
		t.Errorf("got %v, want damage", err)
	}
}

func TestOggPageMustPassItsChecksum(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "ffmpeg")
	file := testenv.ReadTestdata(t, "ffmpeg", "pages.ogg")
	last := bytes.LastIndex(file, []byte("OggS"))
	for _, at := range []int{last - 1, last, last + 6, len(file) - 1} {
		if _, err := read(t.Context(), "a.ogg", file[:at], []byte{file[at] ^ 1}, file[at+1:]); !errors.Is(err, fault.ErrDamaged) {
			t.Errorf("with byte %d flipped: got %v, want damage", at, err)
		}
	}
}

func TestAudioOfTwoRatesIsNotJoined(t *testing.T) {
	t.Parallel()
	slow, _ := tone(t, 4000, 16000, "-write_xing", "0")
	fast, _ := tone(t, 4000, 22050, "-write_xing", "0")
	if _, err := read(t.Context(), "a.mp3", slow, fast); !errors.Is(err, fault.ErrUnsupported) {
		t.Errorf("got %v, want it unsupported", err)
	}
}
