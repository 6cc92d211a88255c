package k2is

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/internal/formattest"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// recording is a sector's file, made as it is read. The first pixel of each
// block is its frame's id, and the shutter opens at frame opens.
type recording struct {
	first, end, opens, dropped int64 // first, end and dropped count blocks
}

func (r recording) Name() string { return "sector" }
func (r recording) Size() int64  { return (r.end - r.first) * blockSize }

func (r recording) ReadAt(_ context.Context, p []byte, off int64) (int, error) {
	return source.ReadVia(p, off, r.Size(), func(p []byte, off int64) error {
		for len(p) > 0 {
			n := copy(p, r.block(r.first + off/blockSize)[off%blockSize:])
			p, off = p[n:], off+int64(n)
		}
		return nil
	})
}

func (r recording) block(counter int64) []byte {
	if r.dropped > 0 && counter >= r.dropped {
		counter++
	}
	b, frame, i := make([]byte, blockSize), counter/32, counter%32
	for at, word := range map[int]int64{0: 0xFFFF0055, 16: counter, 20: 256<<16 | 1860, 24: frame, 28: (240-i%16*16)<<16 | i/16*930} {
		binary.BigEndian.PutUint32(b[at:], uint32(word))
	}
	if b[headerSize] = byte(frame); frame >= r.opens {
		b[9] = 1
	}
	return b
}

// gtg returns tags that declare a scan of y by x, or none where those are 0.
func gtg(y, x byte) []byte {
	size := func(name string, n byte) string {
		return "\x15\x00\x06" + name + "%%%%\x00\x00\x00\x01\x00\x00\x00\x0a" + string([]byte{n})
	}
	return []byte("\x00\x00\x00\x03\x00\x00\x00\x00\x00\x00\x00\x01\x00\x00\x00\x00\x00\x01" +
		"\x14\x00\x0dSI Dimensions\x00\x00\x00\x00\x00\x02" + size("Size Y", y) + size("Size X", x))
}

func acquisition(tags []byte, sector func(i int64) source.Source) formats.Input {
	files := map[string]source.Source{"k_.gtg": source.Bytes("k_.gtg", tags)}
	for i := range int64(sectors) {
		files[fmt.Sprintf("k_%d.bin", i+1)] = sector(i)
	}
	return formats.Input{Place: source.Place{File: files["k_.gtg"], Dir: source.MapDir("k", files), Base: "k_.gtg"}}
}

func TestFramesAreAlignedAndStartAtTheShutter(t *testing.T) {
	const fails = -1
	for name, c := range map[string]struct {
		tags           []byte
		opens, dropped int64
		nav            []int64
		ids            []int
	}{
		"time series":                 {gtg(0, 0), 2, 0, []int64{3}, []int{2, 3, 4}},
		"scan starts a frame earlier": {gtg(1, 2), 3, 0, []int64{1, 2}, []int{2, 3}},
		"scan's first frame is lost":  {gtg(2, 1), 0, 0, []int64{2, 1}, []int{fails, 1}},
		"block was dropped":           {gtg(0, 0), 3, 4*32 + 5, []int64{2}, []int{3, fails}},
	} {
		t.Run(name, func(t *testing.T) {
			ds, err := open(t.Context(), formattest.Env(), acquisition(c.tags, func(i int64) source.Source {
				return recording{first: 20 + i, end: 5*32 + i, opens: c.opens, dropped: c.dropped * (i % 2)}
			}))
			if err != nil {
				t.Fatal(err)
			}
			a := ds.(*formats.Array).Data
			if want := slices.Concat(c.nav, []int64{height, width}); !slices.Equal(a.Shape(), want) {
				t.Fatalf("shape %v, want %v", a.Shape(), want)
			}
			for i, id := range c.ids {
				b, err := source.Read(t.Context(), a.Frame(int64(i)), 2*(930*width+2032), 1)
				if id == fails && !errors.Is(err, fault.ErrDamaged) || id != fails && (err != nil || int(b[0]) != id) {
					t.Errorf("frame %d is %v, %v; want %d", i, b, err, id)
				}
			}
		})
	}
}

func FuzzOpen(f *testing.F) {
	f.Add(gtg(1, 1), recording{}.block(0)[:headerSize])
	f.Fuzz(func(t *testing.T, tags, firstHeader []byte) {
		whole := recording{end: 2 * 32}
		head := source.Bytes("head", firstHeader)
		in := acquisition(tags, func(int64) source.Source {
			return source.Concat("sector", head, source.Section(whole, headerSize, whole.Size()-headerSize))
		})
		if ds, err := open(t.Context(), formattest.Env(), in); err == nil && errors.Is(formattest.Exercise(t.Context(), ds), fault.ErrPanic) {
			t.Fatal(formattest.Exercise(t.Context(), ds))
		}
	})
}
