package blosc2

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"strings"
	"testing"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/internal/b2frame"
	"github.com/arrayfs/arrayfs/formats/internal/formattest"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/internal/testenv"
)

// TestFixtures of cmd/arrayfs compares every fixture with python-blosc2.

// load returns an array and all of its items.
func load(ctx context.Context, data []byte) (*formats.Array, []byte, error) {
	ds, err := formattest.Env(Format).Open(ctx, formattest.Input("a.b2nd", data), Format.Name)
	if err != nil {
		return nil, nil, err
	}
	a := ds.(*formats.Array)
	items, err := source.ReadAll(ctx, a.Data.Bytes(), 1<<20)
	return a, items, err
}

func TestDecodeFrameAgreesWithTheArray(t *testing.T) {
	for _, name := range []string{"lz4.b2nd", "delta-shuffle.b2nd", "rewritten.b2nd", "nans.b2nd", "zfp-rate-1d.b2nd", "scalar.b2nd", "plain.b2frame"} {
		stored := testenv.ReadTestdata(t, "blosc", name)
		_, want, err := load(t.Context(), stored)
		if err != nil {
			t.Fatal(err)
		}
		got := make([]byte, len(want)+1)
		if err := b2frame.Decode(got, stored); !errors.Is(err, fault.ErrDamaged) {
			t.Errorf("%s into too many bytes: %v", name, err)
		}
		if err := b2frame.Decode(got[1:], stored); err != nil || !bytes.Equal(got[1:], want) {
			t.Errorf("%s: wrong bytes, or %v", name, err)
		}
	}
}

func TestACutFrameIsDamageOrLosesOnlyItsAttributes(t *testing.T) {
	stored := testenv.ReadTestdata(t, "blosc", "rewritten.b2nd")
	_, want, _ := load(t.Context(), stored)
	for n := len(stored) - 1; n > 0; n -= 1 + (len(stored)-n)/16 {
		a, got, err := load(t.Context(), stored[:n])
		if !errors.Is(err, fault.ErrDamaged) && (err != nil || !bytes.Equal(got, want) || len(a.Warnings) == 0) {
			t.Fatalf("cut at %d: wrong bytes, no warning, or %v", n, err)
		}
	}
}

func TestADamagedChunkIsNamed(t *testing.T) {
	stored := testenv.ReadTestdata(t, "blosc", "lz4.b2nd")
	headerLen := binary.BigEndian.Uint32(stored[11:])
	stored[headerLen+3] = 0 // The first chunk's typesize.
	if _, _, err := load(t.Context(), stored); !errors.Is(err, fault.ErrDamaged) || !strings.Contains(err.Error(), "a.b2nd: chunk 0") {
		t.Errorf("got %v", err)
	}
}

func FuzzFrame(f *testing.F) {
	formattest.Fuzz(f, Format, "blosc/[blnprz]*.b2*", "blosc/f*.b2nd", "blosc/*.iarr", "blosc/*.caterva", "blosc/*.blosc")
}

func FuzzSparseFrame(f *testing.F) { formattest.FuzzDir(f, Format, "blosc/sparse.b2nd") }

func FuzzDecodeFrame(f *testing.F) {
	f.Add(testenv.ReadTestdata(f, "blosc", "lz4.b2nd"))
	f.Add(testenv.ReadTestdata(f, "blosc", "plain.b2frame"))
	f.Fuzz(func(_ *testing.T, stored []byte) { _ = b2frame.Decode(make([]byte, 7*19*23*4), stored) })
}
