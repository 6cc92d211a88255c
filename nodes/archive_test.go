package nodes_test

import (
	"archive/tar"
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/arrayfs/arrayfs/datasets"
	"github.com/arrayfs/arrayfs/nodes"
)

// zarrInTar returns a tar of a store of three chunks of one byte, whose last
// member is last, without its last lost bytes.
func zarrInTar(t *testing.T, last *tar.Header, lost int) fs.FS {
	t.Helper()
	const metadata = `{"zarr_format":2,"shape":[3,1],"chunks":[1,1],"dtype":"|u1","order":"C","fill_value":9,` +
		`"compressor":null,"filters":null,"dimension_separator":"/"}`
	var out bytes.Buffer
	w := tar.NewWriter(&out) // Writes to memory cannot fail.
	for _, member := range [][2]string{{".zarray", metadata}, {".zattrs", "{}"}, {"0/0", "a"}} {
		_ = w.WriteHeader(&tar.Header{Name: "a.zarr/" + member[0], Mode: 0o644, Size: int64(len(member[1]))})
		_, _ = w.Write([]byte(member[1]))
	}
	_ = w.WriteHeader(last)
	_, _ = w.Write(make([]byte, last.Size))
	_ = w.Close()
	name := filepath.Join(t.TempDir(), "a.tar")
	if err := os.WriteFile(name, out.Bytes()[:out.Len()-lost], 0o644); err != nil {
		t.Fatal(err)
	}
	tree, err := nodes.Open([]string{name}, nodes.Options{Cache: datasets.CacheOptions{NoIndexes: true}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { tree.Close() })
	return tree
}

func TestOnlyASoundArchiveProvesThatAChunkIsAbsent(t *testing.T) {
	const frames = "files/a.zarr.d/frames/raw/"
	chunk := &tar.Header{Name: "a.zarr/1/0", Size: 1, Mode: 0o600}
	sound := zarrInTar(t, chunk, 0)
	if got, err := fs.ReadFile(sound, frames+"00000002.raw"); string(got) != "\x09" {
		t.Errorf("an absent chunk gave %q and %v", got, err)
	}
	for name, tree := range map[string]fs.FS{
		"cut off":           zarrInTar(t, chunk, 4*512),
		"a lost hard link":  zarrInTar(t, &tar.Header{Name: chunk.Name, Typeflag: tar.TypeLink, Linkname: "lost"}, 0),
		"a dead link":       zarrInTar(t, &tar.Header{Name: chunk.Name, Typeflag: tar.TypeSymlink, Linkname: "lost"}, 0),
		"below a dead link": zarrInTar(t, &tar.Header{Name: "a.zarr/1", Typeflag: tar.TypeSymlink, Linkname: "lost"}, 0),
	} {
		if got, err := fs.ReadFile(tree, frames+"00000001.raw"); err == nil {
			t.Errorf("a chunk that is %s gave %q", name, got)
		}
	}
}
