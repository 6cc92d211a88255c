package stream

import (
	"bytes"
	"compress/bzip2"
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"pgregory.net/rapid"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/internal/storage/source/sourcetest"
)

func isRefusal(err error) bool {
	return errors.Is(err, fault.ErrDamaged) || errors.Is(err, fault.ErrUnsupported)
}

func TestCutStreamGivesWhatIsWholeAndThenFails(t *testing.T) {
	for _, f := range fixtures() {
		for _, n := range []int{0, 1, 7, len(f.stored)*2/3 + 1, len(f.stored) - 105} {
			got, err := readAll(t, open(Options{}, source.Bytes(f.name, f.stored[:n]), f.codec, -1))
			if !bytes.HasPrefix(f.content, got) || !errors.Is(err, fault.ErrDamaged) || !strings.Contains(err.Error(), f.name) {
				t.Errorf("%s cut at %d: %d bytes and %v", f.name, n, len(got), err)
			}
			if strings.HasPrefix(f.name, "blocks") && n > 7 && len(got) < len(f.content)/4 {
				t.Errorf("%s cut at %d gives only %d bytes: %v", f.name, n, len(got), err)
			}
		}
	}
}

func TestFlippedBitNeverGivesWrongBytes(t *testing.T) {
	unchecked := []string{"frames.tar.zst", "delta.tar.xz", "frames.tar.lz4", "legacy.tar.lz4", "deflate.zip", "lzma.zip"}
	checked := slices.DeleteFunc(fixtures(), func(f fixture) bool { return slices.Contains(unchecked, f.name) })
	rapid.Check(t, func(rt *rapid.T) {
		f := checked[rapid.IntRange(0, len(checked)-1).Draw(rt, "fixture")]
		stored := slices.Clone(f.stored)
		stored[rapid.IntRange(0, len(stored)-1).Draw(rt, "offset")] ^= 1 << rapid.IntRange(0, 7).Draw(rt, "bit")
		got, err := readAll(t, open(Options{}, source.Bytes(f.name, stored), f.codec, -1))
		if f.codec <= Zlib && err != nil && strings.Contains(err.Error(), "cut short") {
			return // The last block was damaged; see the next test.
		}
		if !bytes.HasPrefix(f.content, got) || err == nil && len(got) != len(f.content) || err != nil && !isRefusal(err) {
			rt.Errorf("%s: %d bytes and %v", f.name, len(got), err)
		}
	})
}

func TestDamagedLastBlockIsNotTakenForACut(t *testing.T) {
	content := sourcetest.Content(20_000)
	sound := pack(Gzip, content)
	for bit := 8 * (len(sound) - 40); bit < 8*len(sound); bit++ {
		stored := slices.Clone(sound)
		stored[bit/8] ^= 1 << (bit % 8)
		if got, err := readAll(t, open(Options{}, source.Bytes("stored", stored), Gzip, -1)); !bytes.HasPrefix(content, got) {
			t.Fatalf("bit %d: wrong bytes, and %v", bit, err)
		}
	}
}

// Blocks of real data hold a marker by chance about once in 16 TiB.
func TestBzip2BlockIsJoinedAcrossAFalseMarker(t *testing.T) {
	stored := readFixture("blocks.tar.bz2")
	want := must(io.ReadAll(bzip2.NewReader(bytes.NewReader(stored))))
	d := newDecoder(Bzip2, bytes.NewReader(stored), point{}, -1)
	f := d.framing.(*bzip2Framing)
	must(0, f.begin(d))
	const split = 1003
	p := f.scan(d)
	f.pieces = []*bzip2Piece{newBzip2Piece(p.stored, p.bit, split, false), newBzip2Piece(p.stored[split/8:], p.bit+split, p.length-split, false)}
	if got, err := io.ReadAll(d); err != nil || !bytes.Equal(got, want) {
		t.Errorf("%d bytes and %v", len(got), err)
	}
}

func TestDamageSparesEarlierMembers(t *testing.T) {
	content := sourcetest.Content(900_000)
	bad := pack(Gzip, content[400_000:])
	bad[len(bad)-5] ^= 1
	got, err := readAll(t, open(Options{}, source.Bytes("two.gz", append(pack(Gzip, content[:400_000]), bad...)), Gzip, -1))
	if !bytes.Equal(got, content[:400_000]) || !errors.Is(err, fault.ErrDamaged) || !strings.Contains(err.Error(), "checksum") {
		t.Errorf("%d bytes and %v", len(got), err)
	}
}

func TestLastByteFailsUnlessTheEndIsSound(t *testing.T) {
	content := sourcetest.Content(2 * blockSize)
	stored, size := pack(Zlib, content), int64(len(content))
	for name, c := range map[string]struct {
		stored []byte
		size   int64
	}{
		"declared too short": {stored, size - 1},
		"declared too long":  {stored, size + 1},
		"checksum is wrong":  {append(slices.Clone(stored[:len(stored)-4]), 1, 2, 3, 4), size},
		"checksum is cut":    {stored[:len(stored)-1], size},
	} {
		s := open(Options{}, source.Bytes("stored", c.stored), Zlib, c.size)
		if _, err := s.ReadAt(t.Context(), make([]byte, 1), c.size-1); !errors.Is(err, fault.ErrDamaged) {
			t.Errorf("%s: a read gave %v", name, err)
		}
		if err := source.View(t.Context(), s, c.size-1, 1, func([]byte) error { return nil }); !errors.Is(err, fault.ErrDamaged) {
			t.Errorf("%s: a loan gave %v", name, err)
		}
	}
}

func TestWhatIsNotReadIsRefusedByName(t *testing.T) {
	for want, c := range map[string]struct {
		codec  Codec
		stored string
	}{
		"past the limit":    {Zstd, "\x28\xb5\x2f\xfd\x00\xf8\x01\x00\x00"},
		"needs dictionary":  {Zstd, "\x28\xb5\x2f\xfd\x01\x00\x07\x01\x00\x00"},
		"preset dictionary": {Zlib, "\x78\xbb\x00\x00\x00\x01"},
		"LZMA dictionary":   {LZMA, "\x09\x04\x05\x00\x5d\xff\xff\xff\xff"},
		"filter 0x04":       {XZ, string(readFixture("x86.tar.xz"))},
	} {
		_, err := io.ReadAll(NewReader(c.codec, strings.NewReader(c.stored)))
		if !errors.Is(err, fault.ErrUnsupported) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// FuzzStream holds a source, which seeks, to what a plain reader gives.
func FuzzStream(f *testing.F) {
	for _, fix := range fixtures() {
		f.Add(byte(fix.codec-Gzip), fix.stored)
	}
	f.Fuzz(func(t *testing.T, codec byte, stored []byte) {
		const limit = 4 << 20
		Detect(stored)
		c := Gzip + Codec(codec)%LZ4
		want, wantErr := io.ReadAll(io.LimitReader(NewReader(c, bytes.NewReader(stored)), limit))
		if len(want) == limit {
			return
		}
		s := open(Options{Runtime: tiny()}, source.Bytes("stored", stored), c, -1)
		got, err := readAll(t, s)
		if (err == nil) != (wantErr == nil) || err != nil && !isRefusal(err) || !bytes.HasPrefix(want, got) || err == nil && len(got) != len(want) {
			t.Fatalf("%d bytes and %v, but in order %d and %v", len(got), err, len(want), wantErr)
		}
		sourcetest.Expect(t, s, got, len(got)/2, len(got)/4)
	})
}

// A failingSource fails past an offset for as long as down is set.
type failingSource struct {
	source.Source
	from int64
	down atomic.Bool
}

func (f *failingSource) ReadAt(ctx context.Context, p []byte, off int64) (int, error) {
	if f.down.Load() && off+int64(len(p)) > f.from {
		return 0, fault.Transientf("the server has stalled")
	}
	return f.Source.ReadAt(ctx, p, off)
}

func TestAPassingFailureIsNoEnding(t *testing.T) {
	content := sourcetest.Content(8 * blockSize)
	stored := pack(Gzip, content)
	src := &failingSource{Source: source.Bytes("stored", stored), from: int64(len(stored) / 2)}
	src.down.Store(true)
	read, measured := open(Options{}, src, Gzip, -1), open(Options{}, src, Gzip, -1)
	if _, err := read.ReadAt(t.Context(), make([]byte, len(content)), 0); !fault.IsTransient(err) {
		t.Errorf("a read gave %v", err)
	}
	if err := source.Undisturbed(source.Place{File: measured}, func() error {
		return source.CheckRange(measured, 0, int64(len(content)))
	}); !fault.IsTransient(err) || errors.Is(err, fault.ErrDamaged) {
		t.Errorf("a check of its size gave %v", err)
	}
	src.down.Store(false)
	sourcetest.Expect(t, read, content, 0, len(content))
}
