package main

import (
	"archive/tar"
	"bytes"
	"os"
	"path/filepath"
	"testing"
)

// linkedTar takes names and contents in turn, and adds a hard link to the first.
func linkedTar(items ...string) string {
	var out bytes.Buffer
	w := tar.NewWriter(&out) // Writes to memory cannot fail.
	for i := 0; i < len(items); i += 2 {
		_ = w.WriteHeader(&tar.Header{Name: items[i], Mode: 0o644, Size: int64(len(items[i+1]))})
		_, _ = w.Write([]byte(items[i+1]))
	}
	_ = w.WriteHeader(&tar.Header{Name: "link", Linkname: items[0], Typeflag: tar.TypeLink})
	_ = w.Close()
	return out.String()
}

func TestHardLinksInTwoTarsOfOneNameAreNotTheSameFile(t *testing.T) {
	source := filepath.Join(t.TempDir(), "outer.tar")
	check(t, os.WriteFile(source, []byte(linkedTar("a.tar", linkedTar("x", "one"), "b.txt", "", "a.tar", linkedTar("x", "two"))), 0o644))
	point := mounted(t, source)
	for sample, want := range map[string]string{"00000000": "one", "00000002": "two"} {
		files := filepath.Join(point, "samples", sample, "sample.tar.d/files")
		got, err := os.ReadFile(files + "/link")
		file, _ := os.Stat(files + "/x")
		link, _ := os.Stat(files + "/link")
		if string(got) != want || !os.SameFile(file, link) {
			t.Errorf("sample %s gave %q and %v, or its two names are two files", sample, got, err)
		}
	}
}
