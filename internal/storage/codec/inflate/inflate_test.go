package inflate

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"hash/adler32"
	"io"
	"math/rand/v2"
	"testing"

	streaming "github.com/klauspost/compress/zlib"
	"pgregory.net/rapid"
)

// eachWay runs test with the assembly, where there is one, and without.
func eachWay(test func()) {
	defer func(was bool) { accelerated = was }(accelerated)
	test()
	accelerated = false
	test()
}

// sample mixes skewed literals, which make long codes, with copies from near and far.
func sample(seed uint64, size int) (data []byte) {
	r := rand.New(rand.NewPCG(seed, 0))
	spread, copies := float64(1+r.IntN(40)), r.Float64()/4
	for len(data) < size {
		if len(data) == 0 || r.Float64() > copies {
			data = append(data, byte(r.ExpFloat64()*spread))
			continue
		}
		distance := 1 + r.IntN(min(len(data), 1<<r.IntN(16)))
		for range r.IntN(1 << r.IntN(10)) {
			data = append(data, data[len(data)-distance])
		}
	}
	return data[:size]
}

func compress(data []byte, level int) []byte {
	var out bytes.Buffer
	w, _ := zlib.NewWriterLevel(&out, level)
	_, _ = w.Write(data[:len(data)/3])
	_ = w.Flush()
	_, _ = w.Write(data[len(data)/3:])
	_ = w.Close()
	return out.Bytes()
}

func TestZlibUndoesTheStandardLibrary(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := sample(rapid.Uint64().Draw(t, "seed"), rapid.IntRange(0, 200_000).Draw(t, "size"))
		stored := compress(want, rapid.IntRange(zlib.HuffmanOnly, 6).Draw(t, "level"))
		eachWay(func() {
			got := make([]byte, len(want))
			if n, err := Zlib(got, stored); err != nil || !bytes.Equal(got[:n], want) {
				t.Fatalf("%d of %d bytes, %v", n, len(want), err)
			}
		})
	})
}

func TestDamageIsAnError(t *testing.T) {
	data := sample(1, 3000)
	stored, dst := compress(data, 6), make([]byte, len(data))
	eachWay(func() {
		for i := range stored {
			if _, err := Zlib(dst, stored[:i]); !errors.Is(err, io.ErrUnexpectedEOF) {
				t.Errorf("cut at %d: %v", i, err)
			}
			stored[i] ^= 0x10
			if n, err := Zlib(dst, stored); err == nil && !bytes.Equal(dst[:n], data) {
				t.Errorf("flip at %d gives wrong bytes", i)
			}
			stored[i] ^= 0x10
		}
		if _, err := Zlib(dst[1:], stored); !errors.Is(err, ErrTooLong) {
			t.Errorf("short output: %v", err)
		}
	})
}

func TestGzipJoinsMembersAndChecksEach(t *testing.T) {
	data := sample(2, 2000)
	var stored bytes.Buffer
	for i, header := range []gzip.Header{{Name: "a", Comment: "b", Extra: []byte("c\x00d")}, {}} {
		w := gzip.NewWriter(&stored)
		w.Header = header
		_, _ = w.Write(data[1000*i:][:1000])
		_ = w.Close()
	}
	dst, whole := make([]byte, len(data)), stored.Bytes()
	if n, err := Gzip(dst, append(whole, 0, 0)); err != nil || !bytes.Equal(dst[:n], data) {
		t.Fatalf("%d bytes, %v", n, err)
	}
	for i := range whole {
		if n, err := Gzip(dst, whole[:i]); err == nil && n != 1000 {
			t.Errorf("cut at %d gives %d bytes", i, n)
		}
		whole[i] ^= 0x04
		if n, err := Gzip(dst, whole); err == nil && !bytes.Equal(dst[:n], data) {
			t.Errorf("flip at %d gives wrong bytes", i)
		}
		whole[i] ^= 0x04
	}
}

func TestAdlerOfTheLargestBytes(t *testing.T) {
	data := bytes.Repeat([]byte{0xff}, 100_003)
	if got, want := adler(data), adler32.Checksum(data); got != want {
		t.Errorf("got %#x, want %#x", got, want)
	}
}

func FuzzDeflateAgreesWithTheStandardLibrary(f *testing.F) {
	for level := range 4 {
		f.Add(compress(sample(uint64(level), 2000), level)[2:], uint16(2000))
	}
	f.Fuzz(func(t *testing.T, stored []byte, room uint16) {
		want, wantErr := io.ReadAll(io.LimitReader(flate.NewReader(bytes.NewReader(stored)), int64(room)+1))
		eachWay(func() {
			got := make([]byte, int(room)+512)
			n, err := Deflate(got[:room], stored)
			if sound := wantErr == nil && len(want) <= int(room); sound != (err == nil) || sound && !bytes.Equal(got[:n], want) {
				t.Fatalf("%d bytes, %v; want %d, %v", n, err, len(want), wantErr)
			}
			if bytes.Count(got[room:], []byte{0}) != 512 {
				t.Fatal("wrote past its output")
			}
		})
	})
}

// The data is a frame of 16-bit counts.
func BenchmarkZlib(b *testing.B) {
	frame, r := make([]byte, 512<<10), rand.New(rand.NewPCG(1, 1))
	for i := 0; i < len(frame); i += 2 {
		frame[i] = byte(20 + 4*r.NormFloat64())
	}
	stored := compress(frame, 4)
	run := func(name string, decode func() (int, error)) {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(frame)))
			for b.Loop() {
				if _, err := decode(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
	eachWay(func() { run("whole", func() (int, error) { return Zlib(frame, stored) }) })
	run("streaming", func() (int, error) {
		r, _ := streaming.NewReader(bytes.NewReader(stored))
		return io.ReadFull(r, frame)
	})
}
