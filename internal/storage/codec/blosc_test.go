package codec

import (
	"bytes"
	"encoding/binary"
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/internal/testenv"
)

// firstChunk returns the chunk that a fixture is, or the first of its frame.
func firstChunk(t testing.TB, name string) []byte {
	t.Helper()
	data := testenv.ReadTestdata(t, "blosc", name)
	if filepath.Ext(name) != ".blosc" {
		data = data[binary.BigEndian.Uint32(data[11:]):]
	}
	return data[:binary.LittleEndian.Uint32(data[12:])]
}

var chunkFixtures = []string{
	"v1.blosc", "v2.blosc", "blosclz-far.b2nd", "lz4.b2nd", "zlib.b2nd", "zstd-dictionary.b2nd", "copied.b2nd", "full.b2nd",
	"raw-zero-and-run-streams.b2nd", "bitshuffle.b2nd", "delta-shuffle.b2nd", "shuffle-bytedelta.b2nd", "ndlz-4.b2nd", "ndlz-8.b2nd",
}

// TestFixtures of cmd/arrayfs compares whole chunks with python-blosc2.
func TestAnyPartOfABloscChunkAgreesWithTheWhole(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		stored := firstChunk(t, rapid.SampledFrom(chunkFixtures).Draw(r, "fixture"))
		whole, err := AppendBlosc(nil, stored, 1<<20)
		if err != nil {
			r.Fatal(err)
		}
		chunk, err := OpenBlosc(r.Context(), source.Bytes("chunk", stored), BloscContext{})
		if err != nil {
			r.Fatal(err)
		}
		off := rapid.IntRange(0, len(whole)).Draw(r, "off")
		part := make([]byte, rapid.IntRange(0, len(whole)-off).Draw(r, "length"))
		if err := chunk.DecodeAt(r.Context(), part, off); err != nil || !bytes.Equal(part, whole[off:][:len(part)]) {
			r.Fatalf("wrong bytes, or %v", err)
		}
	})
}

func TestACutBloscChunkIsDamage(t *testing.T) {
	for _, name := range chunkFixtures {
		stored := firstChunk(t, name)
		for n := range stored {
			if _, err := AppendBlosc(nil, stored[:n], 1<<20); !errors.Is(err, fault.ErrDamaged) {
				t.Fatalf("%s cut at %d: %v", name, n, err)
			}
		}
	}
}

func TestUnknownBloscPluginsAreNamed(t *testing.T) {
	for want, edit := range map[string]func(header []byte){
		"codec 37 (grok)": func(h []byte) { h[2], h[22] = h[2]&0x1f|codecPlugin<<5, 37 },
		"filter 160":      func(h []byte) { h[20] = 160 },
	} {
		stored := firstChunk(t, "lz4.b2nd")
		edit(stored)
		if _, err := AppendBlosc(nil, stored, 1<<20); !errors.Is(err, fault.ErrUnsupported) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want a refusal of %s", err, want)
		}
	}
}

// C-Blosc2 2.23.1 gave the shuffle's meta byte this meaning.
func TestTheShufflesMetaByteIsItsItemSize(t *testing.T) {
	header := make([]byte, blosc2Header)
	copy(header, []byte{5, 1, flagShuffle | flagBitShuffle | flagUnsplit, 8, 8, 0, 0, 0, 8, 0, 0, 0, 48})
	header[16], header[24] = filterShuffle, 2
	got, err := AppendBlosc(nil, append(header, "\x24\x00\x00\x00\x08\x00\x00\x00acegbdfh"...), 8)
	if string(got) != "abcdefgh" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func FuzzBlosc(f *testing.F) {
	for _, name := range chunkFixtures {
		f.Add(firstChunk(f, name), uint16(700))
	}
	f.Fuzz(func(t *testing.T, stored []byte, at uint16) {
		whole, err := AppendBlosc(nil, stored, 1<<20)
		if err != nil {
			return
		}
		chunk, err := OpenBlosc(t.Context(), source.Bytes("chunk", stored), BloscContext{})
		if err != nil {
			t.Fatal(err)
		}
		off := int(at) % (len(whole) + 1)
		part := make([]byte, len(whole)-off)
		if err := chunk.DecodeAt(t.Context(), part, off); err != nil || !bytes.Equal(part, whole[off:]) {
			t.Fatalf("the bytes from %d differ from those of the whole, or %v", off, err)
		}
	})
}

// A decoder that succeeds has written all of its output, whatever was there.
func FuzzBloscLZ(f *testing.F) {
	f.Add([]byte("\x22abc\xe0\x1e\x02\x00z"), uint16(43))
	f.Fuzz(func(t *testing.T, stored []byte, size uint16) {
		zeros, ones := make([]byte, size), bytes.Repeat([]byte{1}, int(size))
		if bloscLZ(zeros, stored) == nil && (bloscLZ(ones, stored) != nil || !bytes.Equal(zeros, ones)) {
			t.Fatal("the output depends on what the buffer held")
		}
	})
}
