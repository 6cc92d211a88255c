package solid

import (
	"bytes"
	"context"
	"errors"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"sync/atomic"
	"testing"

	"github.com/arrayfs/arrayfs/formats/internal/formattest"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/index"
	"github.com/arrayfs/arrayfs/internal/storage/members"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/internal/storage/stream"
)

const memberSize = 1 << 20

// sizes are those of a block that is decoded whole, and of one that is a stream.
var sizes = []int{maxWhole, 2 * maxWhole}

func noise(size int) []byte {
	b := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(b)
	return b
}

// openBlock returns a function that reads member i of a block, whose content should be want.
func openBlock(t *testing.T, stored source.Source, want []byte, coder stream.Coder) func(i int) error {
	coder.Codec = stream.SevenZip
	ctx := t.Context()
	r := NewReader(formattest.Env(), func([]byte) (Block, error) { return Block{Stored: stored, Coder: &coder, Size: int64(len(want))}, nil })
	x, err := members.Open(ctx, nil, stored, index.Kind{}, func(_ context.Context, b *members.Builder) error {
		for off := 0; off < len(want); off += memberSize {
			e := members.Entry{Stored: int64(off), Size: memberSize, Method: HasCRC | Compressed, Check: crc32.ChecksumIEEE(want[off:][:memberSize])}
			b.Add([]byte{'a' + byte(off/memberSize)}, e, nil)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	archive := r.Archive(x)
	table, _ := x.Table(ctx)
	return func(i int) error {
		content, _ := archive.Content(ctx, table, uint32(i+1))
		got, err := source.Read(ctx, content, 0, 100)
		if err == nil && !bytes.Equal(got, want[i*memberSize:][:100]) {
			t.Errorf("member %d has wrong bytes", i)
		}
		return err
	}
}

func plain(stored io.ReaderAt) (io.Reader, error) { return io.NewSectionReader(stored, 0, 1<<40), nil }

func TestReadingInOrderDecodesOnceAndChecksEachMemberFirst(t *testing.T) {
	for _, size := range sizes {
		want, stored := noise(size), noise(size)
		stored[2*memberSize-1]++
		var starts atomic.Int32
		read := openBlock(t, source.Bytes("a", stored), want, stream.Coder{Start: func(in io.ReaderAt) (io.Reader, error) {
			starts.Add(1)
			return plain(in)
		}})
		for i := range size / memberSize {
			if err := read(i); (err != nil) != (i == 1) || i == 1 && !errors.Is(err, fault.ErrDamaged) {
				t.Errorf("member %d of %d bytes: %v", i, size, err)
			}
		}
		if starts.Load() != 1 {
			t.Errorf("%d bytes were decoded %d times", size, starts.Load())
		}
	}
}

type flaky struct {
	source.Source
	down atomic.Bool
}

func (f *flaky) ReadAt(ctx context.Context, p []byte, off int64) (int, error) {
	if f.down.Load() {
		return 0, fault.Transientf("the network is down")
	}
	return f.Source.ReadAt(ctx, p, off)
}

type readFunc func(p []byte) (int, error)

func (f readFunc) Read(p []byte) (int, error) { return f(p) }

func TestAFailureThatADecoderOverlooksIsNotDamage(t *testing.T) {
	for _, size := range sizes {
		stored := &flaky{Source: source.Bytes("a", noise(size))}
		read := openBlock(t, stored, noise(size), stream.Coder{Start: func(in io.ReaderAt) (io.Reader, error) {
			content, _ := plain(in)
			return readFunc(func(p []byte) (int, error) {
				_, _ = content.Read(p)
				return len(p), nil
			}), nil
		}})
		stored.down.Store(true)
		if err := read(0); !fault.IsTransient(err) {
			t.Errorf("%d bytes, while down: %v", size, err)
		}
		stored.down.Store(false)
		if err := read(0); err != nil {
			t.Errorf("%d bytes, afterwards: %v", size, err)
		}
	}
}

func TestABadDecoderGivesAnError(t *testing.T) {
	decoder := func(read readFunc) func(io.ReaderAt) (io.Reader, error) {
		return func(io.ReaderAt) (io.Reader, error) { return read, nil }
	}
	for name, c := range map[string]struct {
		coder stream.Coder
		want  error
	}{
		"panics":     {stream.Coder{Start: decoder(func([]byte) (int, error) { panic("out of range") })}, fault.ErrDamaged},
		"stalls":     {stream.Coder{Start: decoder(func([]byte) (int, error) { return 0, nil })}, fault.ErrDamaged},
		"ends early": {stream.Coder{Start: decoder(func([]byte) (int, error) { return 0, io.EOF })}, fault.ErrDamaged},
		"is greedy":  {stream.Coder{Memory: 3 << 30}, fault.ErrUnsupported},
	} {
		for _, size := range sizes {
			if err := openBlock(t, source.Bytes("a", nil), make([]byte, size), c.coder)(0); !errors.Is(err, c.want) {
				t.Errorf("one that %s, with %d bytes: %v", name, size, err)
			}
		}
	}
}
