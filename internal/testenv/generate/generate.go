// Package generate writes sources that are too large or too odd for testdata/,
// with the standard library alone.
package generate

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

// Files maps paths to bytes.
type Files = map[string][]byte

// Noise returns bytes that depend on seed alone, and compress to about half.
func Noise(seed string, size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8(sha256.Sum256([]byte(seed))).Read(data) // it never fails
	for i := range data {
		data[i] &= 0x0f
	}
	return data
}

// Tar stores the bare headers first, then the members. Writes to memory cannot fail.
func Tar(members Files, headers ...tar.Header) []byte {
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	for _, h := range headers {
		_ = w.WriteHeader(&h)
		_, _ = w.Write(make([]byte, h.Size))
	}
	for _, name := range slices.Sorted(maps.Keys(members)) {
		_ = w.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: int64(len(members[name]))})
		_, _ = w.Write(members[name])
	}
	w.Close()
	return out.Bytes()
}

// Zip deflates the members, in the order of their names.
func Zip(members Files) []byte {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for _, name := range slices.Sorted(maps.Keys(members)) {
		member, _ := w.Create(name)
		_, _ = member.Write(members[name])
	}
	w.Close()
	return out.Bytes()
}

// Gzip compresses data.
func Gzip(data []byte) []byte {
	var out bytes.Buffer
	w, _ := gzip.NewWriterLevel(&out, gzip.BestSpeed)
	_, _ = w.Write(data)
	w.Close()
	return out.Bytes()
}

// Npy writes version 2, whose header may have any length.
func Npy(descr, shape string, data []byte) []byte {
	header := fmt.Sprintf("{'descr': %s, 'fortran_order': False, 'shape': (%s)}\n", descr, shape)
	return slices.Concat(binary.LittleEndian.AppendUint32([]byte("\x93NUMPY\x02\x00"), uint32(len(header))), []byte(header), data)
}

// Zarray returns the metadata of a Zarr array of bytes in gzip chunks.
func Zarray(shape, chunks string) []byte {
	return fmt.Appendf(nil, `{"zarr_format": 2, "shape": [%s], "chunks": [%s], "dtype": "|u1", "order": "C",
		"compressor": {"id": "gzip", "level": 1}, "filters": null, "fill_value": 0}`, shape, chunks)
}

// Folder writes files into a new directory, and returns that.
func Folder(t testing.TB, files Files) string {
	t.Helper()
	dir := t.TempDir()
	for name, data := range files {
		name = filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name, data, 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

// Flipped returns a copy of data in which one bit of the byte at an offset differs.
func Flipped(data []byte, at int) []byte {
	data = slices.Clone(data)
	data[at] ^= 1
	return data
}
