// Package sourcetest holds every kind of source to the promises of
// source.Source and of its optional interfaces. Only tests import it.
package sourcetest

import (
	"bytes"
	"errors"
	"io"
	"math"
	"math/rand/v2"
	"sync"
	"testing"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// Content returns n seeded bytes that compress, and of which no long run repeats.
func Content(n int) []byte {
	random := rand.New(rand.NewPCG(uint64(n), 0))
	b := make([]byte, 0, n+64)
	for len(b) < n {
		b = append(b, byte(random.Uint32()), byte(random.Uint32()))
		from := max(0, len(b)-random.IntN(30_000))
		b = append(b, b[from:min(len(b), from+random.IntN(60))]...)
	}
	return b[:n]
}

// Run checks sources that must hold want. Each check opens a new one, so that it
// begins with nothing known.
func Run(t *testing.T, want []byte, open func(t *testing.T) source.Source) {
	for _, c := range []struct {
		name  string
		check func(*testing.T, source.Source, []byte)
	}{
		{"reads in order before its size is asked", readsInOrder},
		{"reads backwards", readsBackwards},
		{"is short only at the end", endsWithEOF},
		{"serves many readers at once", servesManyReaders},
		{"describes itself alike before and after a read", describesItself},
	} {
		t.Run(c.name, func(t *testing.T) { c.check(t, open(t), want) })
	}
}

// Expect fails the test unless the range of src is that of want.
func Expect(t testing.TB, src source.Source, want []byte, off, n int) {
	t.Helper()
	got := make([]byte, n)
	if err := source.ReadFull(t.Context(), src, got, int64(off)); err != nil || !bytes.Equal(got, want[off:off+n]) {
		t.Errorf("%d bytes at %d are not the content; error: %v", n, off, err)
	}
}

func readsInOrder(t *testing.T, src source.Source, want []byte) {
	got, err := io.ReadAll(io.NewSectionReader(source.ReaderAt(t.Context(), src), 0, math.MaxInt64))
	if err != nil || !bytes.Equal(got, want) || src.Size() != int64(len(want)) {
		t.Errorf("read %d bytes of size %d, want the %d of the content; error: %v", len(got), src.Size(), len(want), err)
	}
}

func readsBackwards(t *testing.T, src source.Source, want []byte) {
	step := len(want)/7 + 1
	for end := len(want); end > 0; end -= step {
		Expect(t, src, want, max(0, end-step), min(end, step))
	}
}

func endsWithEOF(t *testing.T, src source.Source, want []byte) {
	size := int64(len(want))
	p := make([]byte, 10)
	for _, off := range []int64{size + 1<<40, size, max(0, size-3), math.MaxInt64 - 10} {
		tail := want[min(off, size):]
		if n, err := src.ReadAt(t.Context(), p, off); !errors.Is(err, io.EOF) || !bytes.Equal(p[:n], tail) {
			t.Errorf("at %d: %d bytes and %v, want %d and io.EOF", off, n, err, len(tail))
		}
	}
	if n, err := src.ReadAt(t.Context(), nil, 0); n != 0 || err != nil && !errors.Is(err, io.EOF) {
		t.Errorf("an empty read gave %d bytes and %v", n, err)
	}
	if n, err := src.ReadAt(t.Context(), p, -1); n != 0 || err == nil || errors.Is(err, io.EOF) {
		t.Errorf("a negative offset gave %d bytes and %v", n, err)
	}
	if err := source.View(t.Context(), src, size, 1, func([]byte) error { return nil }); !errors.Is(err, fault.ErrDamaged) {
		t.Errorf("a loan past the end gave %v, want damage", err)
	}
}

func servesManyReaders(t *testing.T, src source.Source, want []byte) {
	var readers sync.WaitGroup
	for seed := range uint64(6) {
		readers.Go(func() {
			random := rand.New(rand.NewPCG(seed, 0))
			for range 8 {
				off := random.IntN(len(want) + 1)
				n := min(random.IntN(1<<random.IntN(21)), len(want)-off)
				source.Prefetch(src, random.Int64N(2*int64(len(want))+1), int64(n))
				if Expect(t, src, want, off, n); n > 0 {
					expectLent(t, src, want[off:off+n], int64(off))
				}
			}
		})
	}
	readers.Wait()
}

func expectLent(t *testing.T, src source.Source, want []byte, off int64) {
	if err := source.View(t.Context(), src, off, int64(len(want)), func(b []byte) error {
		if !bytes.Equal(b, want) {
			return errors.New("they are not the content")
		}
		return nil
	}); err != nil {
		t.Errorf("borrowing %d bytes at %d: %v", len(want), off, err)
	}
}

func describesItself(t *testing.T, src source.Source, want []byte) {
	name, key := src.Name(), source.KeyOf(src)
	Expect(t, src, want, 0, len(want))
	if name == "" || src.Name() != name || source.KeyOf(src) != key {
		t.Errorf("name %q and key %q became %q and %q", name, key, src.Name(), source.KeyOf(src))
	}
}
