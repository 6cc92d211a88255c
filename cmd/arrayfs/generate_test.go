package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
)

// Sources that are too large or too odd for testdata/ are written here, with
// the standard library. Their content is what the tests then expect.

// contents maps paths to bytes.
type contents map[string][]byte

func (c contents) names() []string { return slices.Sorted(maps.Keys(c)) }

// noise returns bytes that depend on seed alone, and compress to about half.
func noise(seed string, size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8(sha256.Sum256([]byte(seed))).Read(data) // it never fails
	for i := range data {
		data[i] &= 0x0f
	}
	return data
}

func noisyMembers(prefix string, count, size int) contents {
	members := contents{}
	for i := range count {
		name := fmt.Sprintf("%s%05d.bin", prefix, i)
		members[name] = noise(name, size+i%7)
	}
	return members
}

// below puts all paths in a directory.
func (c contents) below(dir string) contents {
	moved := contents{}
	for name, data := range c {
		moved[dir+"/"+name] = data
	}
	return moved
}

// tarOf stores the bare headers first, then the members. Writes to memory cannot fail.
func tarOf(members contents, headers ...tar.Header) []byte {
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	for _, h := range headers {
		_ = w.WriteHeader(&h)
		_, _ = w.Write(make([]byte, h.Size))
	}
	for _, name := range members.names() {
		_ = w.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: int64(len(members[name]))})
		_, _ = w.Write(members[name])
	}
	w.Close()
	return out.Bytes()
}

func symlinkHeader(name, target string) tar.Header {
	return tar.Header{Typeflag: tar.TypeSymlink, Name: name, Linkname: target}
}

func zipOf(members contents) []byte {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for _, name := range members.names() {
		member, _ := w.Create(name)
		_, _ = member.Write(members[name])
	}
	w.Close()
	return out.Bytes()
}

func gzipOf(data []byte) []byte {
	var out bytes.Buffer
	w, _ := gzip.NewWriterLevel(&out, gzip.BestSpeed)
	_, _ = w.Write(data)
	w.Close()
	return out.Bytes()
}

// npyOf writes version 2, whose header may have any length.
func npyOf(descr, shape string, data []byte) []byte {
	header := fmt.Sprintf("{'descr': %s, 'fortran_order': False, 'shape': (%s)}\n", descr, shape)
	return slices.Concat(binary.LittleEndian.AppendUint32([]byte("\x93NUMPY\x02\x00"), uint32(len(header))), []byte(header), data)
}

// zarrayOf returns the metadata of a Zarr array of bytes in gzip chunks.
func zarrayOf(shape, chunks string) []byte {
	return fmt.Appendf(nil, `{"zarr_format": 2, "shape": [%s], "chunks": [%s], "dtype": "|u1", "order": "C",
		"compressor": {"id": "gzip", "level": 1}, "filters": null, "fill_value": 0}`, shape, chunks)
}

// writeAll writes files into a new directory, and returns that.
func writeAll(t testing.TB, files contents) string {
	t.Helper()
	dir := t.TempDir()
	for name, data := range files {
		name = filepath.Join(dir, name)
		check(t, os.MkdirAll(filepath.Dir(name), 0o755))
		writeFile(t, name, data)
	}
	return dir
}

// writeOne writes a file into a new directory, and returns its path.
func writeOne(t testing.TB, name string, data []byte) string {
	t.Helper()
	return filepath.Join(writeAll(t, contents{name: data}), name)
}

// checkFiles fails the test unless each file has its bytes or, if that is allowed, gives EIO.
func checkFiles(t testing.TB, tree fs.FS, want contents, allowEIO bool) {
	t.Helper()
	for _, name := range want.names() {
		got, err := fs.ReadFile(tree, name)
		switch {
		case allowEIO && errors.Is(err, syscall.EIO) && bytes.HasPrefix(want[name], got):
		case err != nil && (!allowEIO || !errors.Is(err, syscall.EIO)):
			t.Error(err)
			return
		case !bytes.Equal(got, want[name]):
			t.Errorf("%s has wrong bytes", name)
			return
		}
	}
}
