package wav

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"slices"
	"testing"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/internal/formattest"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/internal/testenv"
)

var samples = bytes.Repeat([]byte{1, 2, 3, 250}, 30)

// A layout is the chunk "fmt ".
type layout struct {
	Codec, Channels uint16
	Rate, ByteRate  uint32
	Step, Bits      uint16
}

var mono16 = layout{codecInteger, 1, 8000, 16000, 2, 16}

// head is all before the samples, with length as theirs.
func (l layout) head(length uint32) []byte {
	le := binary.LittleEndian
	b, _ := binary.Append(append(le.AppendUint32([]byte("RIFF"), length+36), "WAVEfmt \x10\x00\x00\x00"...), le, l)
	return le.AppendUint32(append(b, "data"...), length)
}

func read(ctx context.Context, parts ...[]byte) ([]byte, error) {
	ds, err := formattest.Env(Format).Open(ctx, formattest.Input("a", slices.Concat(parts...)), "")
	if err != nil {
		return nil, err
	}
	a := ds.(*formats.Array)
	data, err := source.ReadAll(ctx, a.Data.Bytes(), 1<<20)
	return data, errors.Join(append(a.Warnings, err)...)
}

func TestPlaceholderLengthMeansTheRestOfTheFile(t *testing.T) {
	for _, length := range []uint32{0, 0x7fff0000, 0x7fffeffc, 0x7ffff000, 0x7fffffff, 0x80000000, 0xffffffd3, 0xffffffff} {
		if got, err := read(t.Context(), mono16.head(length), samples); !bytes.Equal(got, samples) || err != nil {
			t.Errorf("with the length %#x there are %d bytes: %v", length, len(got), err)
		}
	}
	if got, err := read(t.Context(), mono16.head(0), []byte("LIST\x04\x00\x00\x00INFO")); len(got) > 0 || err != nil {
		t.Errorf("an empty file with a tag has %d bytes: %v", len(got), err)
	}
	if _, err := read(t.Context(), mono16.head(1<<20), samples); !errors.Is(err, fault.ErrDamaged) {
		t.Errorf("a cut file gives %v", err)
	}
}

func TestPlaceholderLengthIsNoCutToFFmpeg(t *testing.T) {
	testenv.Program(t, "ffmpeg")
	muLaw := layout{7, 1, 8000, 8000, 1, 8}
	for _, length := range []uint32{0, 0x7ffff000, 0xffffffff} {
		if got, err := read(t.Context(), muLaw.head(length), samples); len(got) != 4*len(samples) || err != nil {
			t.Errorf("with the length %#x there are %d bytes: %v", length, len(got), err)
		}
	}
}

func TestCodecsThatFFmpegMistakesAreRefused(t *testing.T) {
	for _, codec := range []uint16{codecNMS, codecG721} {
		if _, err := read(t.Context(), layout{codec, 1, 8000, 4000, 60, 4}.head(120), samples); !errors.Is(err, fault.ErrUnsupported) {
			t.Errorf("codec %#x: got %v", codec, err)
		}
	}
}

func TestTagsAndFillerMayComeFirst(t *testing.T) {
	tag := []byte("ID3\x03\x00\x00\x00\x00\x00\x02ab")
	for _, lead := range [][]byte{tag, make([]byte, 100), make([]byte, 4090), slices.Concat(tag, tag, make([]byte, 9000))} {
		if got, err := read(t.Context(), lead, mono16.head(uint32(len(samples))), samples); !bytes.Equal(got, samples) || err != nil {
			t.Errorf("after %d bytes there are %d of samples: %v", len(lead), len(got), err)
		}
	}
}

func TestBlockSizeMustFitTheFormat(t *testing.T) {
	for l, want := range map[layout]error{
		{codecInteger, 1, 8000, 16000, 4, 16}: fault.ErrDamaged,
		{codecInteger, 1, 8000, 32000, 4, 16}: fault.ErrDamaged,
		{codecInteger, 2, 8000, 32000, 2, 16}: fault.ErrDamaged,
		{codecInteger, 3, 8000, 72000, 4, 24}: fault.ErrDamaged,
		{codecInteger, 1, 8000, 24000, 4, 24}: fault.ErrDamaged,
		{codecFloat, 1, 8000, 64000, 8, 32}:   fault.ErrDamaged,
		{codecInteger, 1, 8000, 32000, 4, 24}: nil,
		{codecInteger, 2, 8000, 32000, 4, 12}: nil,
		{codecInteger, 1, 8000, 8000, 2, 16}:  nil, // Only the bytes a second are wrong, which libsndfile reads.
	} {
		if _, err := read(t.Context(), l.head(uint32(len(samples))), samples); !errors.Is(err, want) {
			t.Errorf("%v: got %v, want %v", l, err, want)
		}
	}
}
