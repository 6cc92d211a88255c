package stream

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math/bits"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/sirupsen/logrus/hooks/test"
	"github.com/ulikunitz/xz"
	"github.com/ulikunitz/xz/lzma"

	"github.com/arrayfs/arrayfs/internal/resources"
	"github.com/arrayfs/arrayfs/internal/resources/workers"
	"github.com/arrayfs/arrayfs/internal/storage/diskcache"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/internal/storage/source/sourcetest"
)

func sized(budget int64) *resources.Runtime {
	return resources.New(resources.Options{CacheSize: budget})
}

// tiny returns a runtime that keeps next to nothing, so that reads must decode.
func tiny() *resources.Runtime { return sized(1) }

func TestFixturesAreSources(t *testing.T) {
	for _, f := range fixtures() {
		t.Run(f.name, func(t *testing.T) {
			sourcetest.Run(t, f.content, func(*testing.T) source.Source {
				return must((*Pool)(nil).Open(source.Bytes(f.name, f.stored), f.codec, -1))
			})
			if got, err := io.ReadAll(NewReader(f.codec, bytes.NewReader(f.stored))); err != nil || !bytes.Equal(got, f.content) {
				t.Errorf("NewReader gave %d bytes and %v", len(got), err)
			}
		})
	}
}

func TestSizesAndCachesDoNotMatter(t *testing.T) {
	for _, size := range []int{0, 1, blockSize, 3<<20 + 1} {
		content := sourcetest.Content(size)
		for c, declared := range map[Codec]int64{Gzip: -1, Zlib: int64(size), Deflate: int64(size)} {
			stored := source.Bytes("stored", pack(c, content))
			for _, budget := range []int64{1, 64 << 20} {
				t.Run(fmt.Sprint(c, "/", size, "/", budget), func(t *testing.T) {
					sourcetest.Run(t, content, func(*testing.T) source.Source {
						return must(NewPool(Options{Runtime: sized(budget)}).Open(stored, c, declared))
					})
				})
			}
		}
	}
}

func TestDecodingResumesAtEverySeekPoint(t *testing.T) {
	for _, f := range fixtures() {
		s := open(Options{}, source.Bytes(f.name, f.stored), f.codec, -1)
		s.Size()
		single := strings.HasPrefix(f.name, "one") || strings.HasPrefix(f.name, "delta") || strings.HasPrefix(f.name, "fields") || strings.HasSuffix(f.name, "zip")
		if !single && len(s.points) < 2 {
			t.Errorf("%s has %d seek points", f.name, len(s.points))
		}
		for _, p := range s.points {
			got, err := io.ReadAll(newDecoder(f.codec, bytes.NewReader(f.stored[p.bit/8:]), p, -1))
			if err != nil || !bytes.Equal(got, f.content[p.out:]) {
				t.Errorf("%s from %d: %d bytes and %v", f.name, p.out, len(got), err)
			}
		}
	}
}

func TestScanAndSizeAreOnePass(t *testing.T) {
	content := sourcetest.Content(6 << 20)
	src, rt := &watched{stored: pack(Gzip, content)}, sized(64<<20)
	s := must(NewPool(Options{Runtime: rt}).Open(src, Gzip, -1))
	if !source.TraitsOf(s).Sequential || source.KeyOf(s) == "" || src.passes() != 0 {
		t.Error("a new stream is not Sequential, has no key, or has been read")
	}
	for off := 0; off < len(content); off += 100_000 {
		sourcetest.Expect(t, s, content, off, 512)
	}
	if size, passes := s.Size(), src.passes(); size != int64(len(content)) || passes != 1 {
		t.Errorf("size %d after %.2f passes", size, passes)
	}
	if done, total := rt.Meter.Read(); done != src.Size() || total != done {
		t.Errorf("the meter shows %d of %d, want %d", done, total, src.Size())
	}
}

func TestFirstPassLeavesTheCacheFree(t *testing.T) {
	content, held := sourcetest.Content(16<<20), sized(1<<30)
	s := open(Options{Runtime: held}, source.Bytes("stored", pack(Gzip, content)), Gzip, -1)
	s.pool.longSpan = 4 << 20
	if s.Size(); held.Cache.Stats().Used > 5<<20 {
		t.Errorf("the cache holds %d bytes", held.Cache.Stats().Used)
	}
	sourcetest.Expect(t, s, content, 1<<20, 1<<20)
}

func TestEachReaderKeepsItsDecoder(t *testing.T) {
	const part, step = 1 << 20, 64 << 10
	content := sourcetest.Content(4 * part)
	src := &watched{stored: pack(Zstd, content)}
	s := open(Options{Runtime: tiny()}, src, Zstd, -1)
	for off := 0; off < part; off += step {
		for reader := 3; reader >= 0; reader-- {
			sourcetest.Expect(t, s, content, reader*part+off, step)
		}
	}
	// With no seek points, the four decoders need 1/4, 2/4, 3/4 and all of it.
	if passes := src.passes(); passes > 3 {
		t.Errorf("%.2f passes", passes)
	}
}

func TestStreamWithNoSeekPointsGoesToDisk(t *testing.T) {
	content := sourcetest.Content(4 << 20)
	src := &watched{stored: pack(Zstd, content)}
	log, lines := test.NewNullLogger()
	s := open(Options{Runtime: resources.New(resources.Options{CacheSize: 1, Log: log}), Disk: diskcache.New(t.TempDir(), 1<<30, log)}, src, Zstd, -1)
	s.pool.longSpan = 2 * blockSize
	s.Size()
	for off := len(content) - 100; off > 0; off -= 200_000 {
		sourcetest.Expect(t, s, content, off, 100)
	}
	if passes := src.passes(); passes > 1.3 {
		t.Errorf("%.2f passes", passes)
	}
	if len(lines.Entries) != 1 || !strings.Contains(lines.LastEntry().Message, "pzstd") {
		t.Errorf("logged %v", lines.Entries)
	}
}

func TestDiskCacheSmallerThanTheStream(t *testing.T) {
	content := sourcetest.Content(2 << 20)
	stored := source.Bytes("stored", pack(Zstd, content))
	sourcetest.Run(t, content, func(t *testing.T) source.Source {
		s := open(Options{Runtime: tiny(), Disk: diskcache.New(t.TempDir(), 3*blockSize, nil)}, stored, Zstd, -1)
		s.pool.longSpan = blockSize
		return s
	})
}

func TestIdleDecodersAreBounded(t *testing.T) {
	pool := NewPool(Options{Runtime: sized(1 << 30)})
	stored := source.Bytes("stored", pack(Gzip, make([]byte, 2*blockSize)))
	limit := max(maxIdle, 4*workers.Cores)
	for range limit + 5 {
		must(must(pool.Open(stored, Gzip, -1)).ReadAt(t.Context(), make([]byte, 1), 0))
	}
	if pool.idle.Len() != limit {
		t.Errorf("%d decoders are idle, want %d", pool.idle.Len(), limit)
	}
}

// packWithWindow is pack for a zstd or xz stream that declares a window, and not its size.
func packWithWindow(c Codec, content []byte, window int) []byte {
	if c == Zstd {
		stored := pack(Zstd, content)
		stored[zstdWindowByte] = byte(bits.Len(uint(window))-11) << 3
		return stored
	}
	var out bytes.Buffer
	w := must(xz.NewWriter(&out))
	must(w.Write(content))
	stored := must(out.Bytes, w.Close())()
	header := stored[12:24] // of the block: its size, flags, the filter, padding, CRC-32
	header[4] = byte(2 * (bits.Len(uint(window)) - 13))
	binary.LittleEndian.PutUint32(header[8:], crc32.ChecksumIEEE(header[:8]))
	return stored
}

func TestShortStreamGetsAShortWindow(t *testing.T) {
	noise := make([]byte, 70_000) // stored as it is, and then matched from far back
	must(rand.NewChaCha8([32]byte{}).Read(noise))
	content := slices.Concat(noise, make([]byte, 3<<20), noise[:1000])
	for _, c := range []Codec{Zstd, XZ} {
		stored := packWithWindow(c, content, 1<<30)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		got, err := io.ReadAll(NewReader(c, bytes.NewReader(stored)))
		runtime.ReadMemStats(&after)
		if used := after.TotalAlloc - before.TotalAlloc; err != nil || !bytes.Equal(got, content) || used > 64<<20 {
			t.Errorf("%s gave %d bytes and %v, and allocated %d", c, len(got), err, used)
		}
	}
}

func TestReadOutlivesAFailingSource(t *testing.T) {
	content := sourcetest.Content(3 << 20)
	src := &watched{stored: pack(Gzip, content)}
	s := open(Options{Runtime: tiny()}, src, Gzip, -1)
	sourcetest.Expect(t, s, content, 1<<20, 10)
	outage := errors.New("outage")
	src.failure.Store(&outage)
	if _, err := s.ReadAt(t.Context(), make([]byte, 10), int64(len(content))-10); !errors.Is(err, outage) {
		t.Errorf("got %v", err)
	}
	src.failure.Store(nil)
	if got, err := readAll(t, s); err != nil || !bytes.Equal(got, content) {
		t.Errorf("got %d bytes and %v", len(got), err)
	}
}

func TestLZMAWithNoEndMarker(t *testing.T) {
	content := sourcetest.Content(100_000)
	var file bytes.Buffer
	w := must(lzma.WriterConfig{Size: int64(len(content))}.NewWriter(&file))
	must(w.Write(content))
	must(0, w.Close())
	stored := slices.Concat([]byte{9, 4, 5, 0}, file.Bytes()[:5], file.Bytes()[lzma.HeaderLen:])
	if got, err := io.ReadAll(NewSizedReader(LZMA, bytes.NewReader(stored), int64(len(content)))); err != nil || !bytes.Equal(got, content) {
		t.Errorf("%d bytes and %v", len(got), err)
	}
}

func TestDetect(t *testing.T) {
	for _, f := range fixtures() {
		if c, ok := Detect(f.stored[:min(4096, len(f.stored))]); ok != (f.codec != Deflate && f.codec != LZMA) || ok && c != f.codec {
			t.Errorf("%s is taken for %q", f.name, c)
		}
	}
	for _, text := range []string{"", "\x1f\x8b", "BZh9 is not a stream", "x^2 + y^2 = z^2, for all that we know", "HKEY_LOCAL_MACHINE\\Software", "80,81,82,83,84,85,86,87"} {
		if c, ok := Detect([]byte(text)); ok {
			t.Errorf("%q is taken for %s", text, c)
		}
	}
}

func TestByExtension(t *testing.T) {
	for name, want := range map[string]string{"a.tar.gz": "gzip a.tar", "A.TGZ": "gzip A.tar", "a.npy.ZST": "zstd a.npy", "a.tar": " a.tar", "gz": " gz"} {
		if c, stem, _ := ByExtension(name); c.String()+" "+stem != want {
			t.Errorf("%s gives %s and %s", name, c, stem)
		}
	}
}

func BenchmarkRandomRead(b *testing.B) {
	const size, read = 64 << 20, 32 << 10
	s := open(Options{Runtime: tiny()}, source.Bytes("stored", pack(Gzip, sourcetest.Content(size))), Gzip, -1)
	s.Size()
	p := make([]byte, read)
	for off := int64(0); b.Loop(); off = (off + 23_456_789) % (size - read) {
		must(s.ReadAt(b.Context(), p, off))
	}
}
