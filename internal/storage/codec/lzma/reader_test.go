package lzma

import (
	"bytes"
	"io"
	"math/rand/v2"
	"testing"

	reference "github.com/ulikunitz/xz/lzma"
)

const testWindow = 4096

// sample has noise, which LZMA2 stores as it is, and matches of all lengths and distances.
func sample(seed uint64, size int) []byte {
	random := rand.New(rand.NewPCG(seed, 0))
	var b []byte
	for len(b) < size {
		n, back := 1+random.IntN(1<<random.IntN(9)), 1+random.IntN(1<<random.IntN(13))
		noise := back > len(b) || random.IntN(2) == 0 || len(b) > size/2 && len(b) < size*7/8
		for range n {
			if noise {
				b = append(b, byte(random.Uint32()))
			} else {
				b = append(b, b[len(b)-back])
			}
		}
	}
	return b
}

// encode returns content as LZMA and as LZMA2.
func encode(t testing.TB, content []byte, p reference.Properties) (first, second []byte) {
	var one, two bytes.Buffer
	w1, err1 := reference.WriterConfig{Properties: &p, DictCap: testWindow, Size: int64(len(content))}.NewWriter(&one)
	w2, err2 := reference.Writer2Config{Properties: &p, DictCap: testWindow, BufSize: 1 << 17}.NewWriter2(&two)
	if err1 != nil || err2 != nil {
		t.Fatal(err1, err2)
	}
	for _, w := range []io.WriteCloser{w1, w2} {
		if _, err := w.Write(content); err != nil || w.Close() != nil {
			t.Fatal(err)
		}
	}
	return one.Bytes()[reference.HeaderLen:], two.Bytes()
}

func TestContentIsWhatAnotherLibraryEncoded(t *testing.T) {
	for seed, p := range []reference.Properties{{LC: 3, PB: 2}, {LP: 4, PB: 4}, {LC: 2, LP: 2}} {
		content := sample(uint64(seed), 200_000)
		first, second := encode(t, content, p)
		for _, cut := range []int{0, 20} {
			for i, r := range []*Reader{
				NewReader(bytes.NewReader(first[:len(first)-cut]), p.Code(), testWindow, int64(len(content))),
				NewReader2(bytes.NewReader(second[:len(second)-cut]), testWindow),
			} {
				got, err := io.ReadAll(r)
				if !bytes.HasPrefix(content, got) || (err == nil) != (cut == 0) || err == nil && len(got) != len(content) {
					t.Errorf("seed %d, version %d, %d bytes cut: got %d bytes of %d and %v", seed, i+1, cut, len(got), len(content), err)
				}
			}
		}
	}
}

func FuzzReader(f *testing.F) {
	p := reference.Properties{LC: 3, PB: 2}
	first, second := encode(f, sample(1, 1000), p)
	f.Add(first, p.Code())
	f.Add(second, p.Code())
	f.Fuzz(func(_ *testing.T, data []byte, properties byte) {
		_, _ = io.Copy(io.Discard, NewReader(bytes.NewReader(data), properties, testWindow, 1<<20))
		_, _ = io.CopyN(io.Discard, NewReader2(bytes.NewReader(data), testWindow), 1<<20)
	})
}
