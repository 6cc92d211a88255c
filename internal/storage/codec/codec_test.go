package codec

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"
	"github.com/ulikunitz/xz/lzma"

	"github.com/arrayfs/arrayfs/internal/fault"
)

var plain = bytes.Repeat([]byte("counts "), 3000)

type compressor struct {
	name   string
	stored []byte
	fill   func(dst, src []byte) error
	grow   func(dst, src []byte, limit int) ([]byte, error)
}

func written[W io.WriteCloser](start func(io.Writer) (W, error)) []byte {
	var out bytes.Buffer
	w, _ := start(&out) // A buffer never fails.
	_, _ = w.Write(plain)
	_ = w.Close()
	return out.Bytes()
}

// plainInBzip2 is Python's bz2.compress(b"counts " * 3000). Go has no writer.
const plainInBzip2 = "\x42\x5a\x68\x39\x31\x41\x59\x26\x53\x59\xac\x12\x83\x0d\x00\x0b\xb7\x91\x80\x40\x00\x08\x01\x8e\x00\x20\x00\x50" +
	"\x86\x00\x4d\x54\x0d\x3b\x50\x85\xaa\x84\x2c\xa8\x42\xe5\x42\x16\x54\x21\x7a\xa1\x0b\x2a\x10\xbe\x2e\xe4\x8a\x70\xa1\x21\x58\x25\x06\x1a"

var compressors = []compressor{
	{"gzip", written(func(w io.Writer) (*gzip.Writer, error) { return gzip.NewWriter(w), nil }), Gzip, AppendGzip},
	{"zlib", written(func(w io.Writer) (*zlib.Writer, error) { return zlib.NewWriter(w), nil }), Zlib, AppendZlib},
	{"zstd", written(func(w io.Writer) (*zstd.Encoder, error) { return zstd.NewWriter(w) }), Zstd, AppendZstd},
	{"xz", written(xz.WriterConfig{DictCap: 1 << 16}.NewWriter), XZ, AppendXZ},
	{"lzma", written(lzma.WriterConfig{DictCap: 1 << 16}.NewWriter), LZMA, AppendLZMA},
	{"bzip2", []byte(plainInBzip2), Bzip2, AppendBzip2},
	{"snappy", snappy.Encode(nil, plain), Snappy, nil},
	{"lz4", compressLZ4(plain), LZ4Block, nil},
}

func TestDecodersFillTheirOutputExactly(t *testing.T) {
	for _, c := range compressors {
		dst := make([]byte, len(plain)+1)
		for _, size := range []int{0, len(plain) - 1, len(plain) + 1} {
			if err := c.fill(dst[:size], c.stored); !errors.Is(err, fault.ErrDamaged) {
				t.Errorf("%s into %d bytes: %v", c.name, size, err)
			}
		}
		dst = dst[:len(plain)]
		for n := range c.stored {
			// A cut may take only what follows the data and its checksum.
			if err := c.fill(dst, c.stored[:n]); !errors.Is(err, fault.ErrDamaged) && !bytes.Equal(dst, plain) {
				t.Errorf("%s cut at %d: %v", c.name, n, err)
			}
			clear(dst)
		}
		if err := c.fill(dst, c.stored); err != nil || !bytes.Equal(dst, plain) {
			t.Errorf("%s: wrong bytes, or %v", c.name, err)
		}
	}
}

func TestAppendStopsAtItsLimit(t *testing.T) {
	for _, c := range compressors {
		if c.grow == nil {
			continue
		}
		if got, err := c.grow([]byte("x"), c.stored, len(plain)); err != nil || !bytes.Equal(got, slices.Concat([]byte("x"), plain)) {
			t.Errorf("%s: wrong bytes, or %v", c.name, err)
		}
		if _, err := c.grow(nil, c.stored, len(plain)-1); !errors.Is(err, fault.ErrUnsupported) {
			t.Errorf("%s past its limit: %v", c.name, err)
		}
	}
}

func TestAVastXZDictionaryIsRefusedUnlessTheStreamIsShort(t *testing.T) {
	noise := make([]byte, 1<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	for size, want := range map[int]error{1000: nil, len(noise): fault.ErrUnsupported} {
		var stored bytes.Buffer
		w, _ := xz.NewWriter(&stored)
		if _, err := w.Write(noise[:size]); errors.Join(err, w.Close()) != nil {
			t.Fatal("cannot write xz")
		}
		header := stored.Bytes()[12:24] // of the first block, which ends in its CRC
		header[4] = 40                  // 4 GiB
		binary.LittleEndian.PutUint32(header[8:], crc32.ChecksumIEEE(header[:8]))
		got := make([]byte, size)
		if err := XZ(got, stored.Bytes()); !errors.Is(err, want) || err == nil && !bytes.Equal(got, noise[:size]) {
			t.Errorf("%d bytes: they are wrong, or the error is %v", size, err)
		}
	}
}

func FuzzBothFormsOfADecoderAgree(f *testing.F) {
	for i, c := range compressors {
		f.Add(uint(i), c.stored)
	}
	f.Fuzz(func(t *testing.T, i uint, stored []byte) {
		c, filled := compressors[i%uint(len(compressors))], make([]byte, len(plain))
		if c.fill(filled, stored) != nil || c.grow == nil {
			return
		}
		if grown, err := c.grow(nil, stored, len(plain)); err == nil && !bytes.Equal(grown, filled) {
			t.Fatalf("%s gives two results", c.name)
		}
	})
}
