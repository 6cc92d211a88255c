package sampletar

import (
	"archive/tar"
	"bytes"
	"strings"
	"testing"
)

// testdata/training.jsonl holds whole shards to the bytes that Python writes.
func TestHeadersOfAnyNameAndSizeAreRead(t *testing.T) {
	for _, length := range []int{1, 100, 101, 511, 512, 513} {
		for _, size := range []int64{0, 1, 1<<33 - 1, 1 << 33, 1 << 50} {
			name := strings.Repeat("\xe9", length)
			header := bytes.Repeat([]byte{0xff}, int(headerSize(length)))
			putHeader(header, []byte(name), size)
			rest := bytes.NewReader(header)
			got, err := tar.NewReader(rest).Next()
			if err != nil || got.Name != name || got.Size != size || got.Mode != 0o644 || rest.Len() != 0 {
				t.Errorf("a name of %d bytes and a size of %d: %+v, %v", length, size, got, err)
			}
		}
	}
}
