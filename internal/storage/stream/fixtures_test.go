package stream

import (
	"archive/zip"
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"context"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/internal/testenv"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// A fixture is a stream that a reference tool wrote.
type fixture struct {
	name    string
	codec   Codec
	stored  []byte
	content []byte
}

func readFixture(name string) []byte { return must(os.ReadFile(testenv.Testdata("streams", name))) }

// fixtures returns the sound ones. Their content is what the standard library reads.
func fixtures() []fixture {
	tar := must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(readFixture("one.tar.gz"))))))
	byName := map[string]fixture{}
	for _, path := range must(filepath.Glob(testenv.Testdata("streams", "*.t*"))) {
		name := filepath.Base(path)
		if slices.ContainsFunc([]string{"cut-", "bad-", "trailing", "x86", "zstd-inside"}, func(p string) bool { return strings.HasPrefix(name, p) }) {
			continue
		}
		codec, _, _ := ByExtension(name)
		byName[name] = fixture{name, codec, readFixture(name), tar}
	}
	member := func(name string) *zip.File {
		b := readFixture(name)
		return must(zip.NewReader(bytes.NewReader(b), int64(len(b)))).File[1]
	}
	content := must(io.ReadAll(must(member("deflate.zip").Open())))
	for name, codec := range map[string]Codec{"deflate.zip": Deflate, "lzma.zip": LZMA} {
		byName[name] = fixture{name, codec, must(io.ReadAll(must(member(name).OpenRaw()))), content}
	}
	return slices.SortedFunc(maps.Values(byName), func(a, b fixture) int { return strings.Compare(a.name, b.name) })
}

// pack compresses content as one member or frame.
func pack(c Codec, content []byte) []byte {
	var out bytes.Buffer
	var w io.WriteCloser
	switch c {
	case Gzip:
		w = must(gzip.NewWriterLevel(&out, gzip.BestSpeed))
	case Zlib:
		w = must(zlib.NewWriterLevel(&out, zlib.BestSpeed))
	case Deflate:
		w = must(flate.NewWriter(&out, flate.BestSpeed))
	default:
		w = must(zstd.NewWriter(&out, zstd.WithEncoderLevel(zstd.SpeedFastest)))
	}
	must(w.Write(content))
	return must(out.Bytes, w.Close())()
}

// A watched source has a key, counts what is read, and fails while told to.
type watched struct {
	stored  []byte
	read    atomic.Int64
	failure atomic.Pointer[error]
}

func (w *watched) Name() string { return "stored" }
func (w *watched) Key() string  { return "key" }
func (w *watched) Size() int64  { return int64(len(w.stored)) }

func (w *watched) ReadAt(_ context.Context, p []byte, off int64) (int, error) {
	if err := w.failure.Load(); err != nil {
		return 0, *err
	}
	n, err := bytes.NewReader(w.stored).ReadAt(p, off)
	w.read.Add(int64(n))
	return n, err
}

// passes returns how often the source was read over since the last call.
func (w *watched) passes() float64 { return float64(w.read.Swap(0)) / float64(len(w.stored)) }

// open reads nothing ahead, so that a test sees only the work that it causes.
func open(o Options, src source.Source, c Codec, size int64) *stream {
	pool := NewPool(o)
	pool.ahead.Max = 0
	return must(pool.Open(src, c, size)).(*stream)
}

// readAll returns what a source gives in order, and why it gives no more.
func readAll(t testing.TB, src source.Source) ([]byte, error) {
	t.Helper()
	var out bytes.Buffer
	_, err := out.ReadFrom(io.NewSectionReader(source.ReaderAt(t.Context(), src), 0, src.Size()))
	return out.Bytes(), err
}
