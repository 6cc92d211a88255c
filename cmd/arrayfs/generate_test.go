package main

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/arrayfs/arrayfs/internal/testenv/generate"
)

// Nearly every test here writes a source, so these have short names.
var (
	noise    = generate.Noise
	tarOf    = generate.Tar
	zipOf    = generate.Zip
	gzipOf   = generate.Gzip
	npyOf    = generate.Npy
	zarrayOf = generate.Zarray
	writeAll = generate.Folder
	flipped  = generate.Flipped
)

// contents maps paths to bytes.
type contents map[string][]byte

func (c contents) names() []string { return slices.Sorted(maps.Keys(c)) }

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

func symlinkHeader(name, target string) tar.Header {
	return tar.Header{Typeflag: tar.TypeSymlink, Name: name, Linkname: target}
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
