package nodes_test

import (
	"errors"
	"io/fs"
	"os"
	"strings"
	"testing"

	"github.com/arrayfs/arrayfs/internal/testenv/generate"
	"github.com/arrayfs/arrayfs/nodes"
)

// readFrom returns one file of a source's tree.
func readFrom(t *testing.T, source, name string) (string, error) {
	t.Helper()
	tree, err := nodes.Open([]string{source}, nodes.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer tree.Close()
	data, err := fs.ReadFile(tree, name)
	return string(data), err
}

func TestACastMayBeBigEndian(t *testing.T) {
	t.Chdir(generate.Folder(t, generate.Files{
		"a.zarr/.zarray": []byte(`{"zarr_format": 2, "shape": [1, 2], "chunks": [1, 2], "dtype": "|u1", "order": "C", "compressor": null, "filters": null, "fill_value": 0}`),
		"a.zarr/0.0":     {1, 2},
	}))
	const big, little = "\x00\x01\x00\x02", "\x01\x00\x02\x00"
	for name, want := range map[string]struct{ mark, ending string }{
		"as/>u2/data.raw":                        {"", big},
		"as/>u2/data.npy":                        {"'>u2'", big},
		"clip/>u2/frames/npy/00000000.npy":       {"'>u2'", big},
		"as/>u2/tiles/0.0.npy":                   {"'>u2'", big},
		"as/>u2/slice/0/reshape/2,1/data.npy":    {"'>u2'", big},
		"as/>u2/info.json":                       {`"dtype":">u2"`, ""},
		"as/>u2/as/uint16/data.npy":              {"'<u2'", little},
		"as/>u2/data.tif.d/data.raw":             {"", little},
		"as/>u2/data.png.d/data.raw":             {"", little},
		"as/>f4/slice/0,0/data.raw":              {"", "\x3f\x80\x00\x00"},
		"as/>c8/slice/0,1/data.raw":              {"", "\x40\x00\x00\x00\x00\x00\x00\x00"},
		"as/>u2/div/1/slice/0,0/data.npy":        {"'<f4'", "\x00\x00\x80\x3f"},
		"as/>u1/frames/npy/00000000.npy":         {"'|u1'", "\x01\x02"},
		"as/>u2/frames/raw/00000000.raw":         {"", big},
		"as/>u2/data.npy.d/as/float32/info.json": {`"stored_dtype":">u2"`, ""},
	} {
		if got, err := readFrom(t, "a.zarr", name); err != nil || !strings.Contains(got, want.mark) || !strings.HasSuffix(got, want.ending) {
			t.Errorf("%s holds %q (%v)", name, got, err)
		}
	}
	if got, err := readFrom(t, "a.zarr.d/as/>u2", "data.raw"); got != big {
		t.Errorf("as a source it holds %q (%v)", got, err)
	}
}

func TestBareShardNamesAreListedAsContainers(t *testing.T) {
	dir := generate.Folder(t, generate.Files{"LICENSE": nil, "train-00000-of-00001": nil, "notes-1-of-1.txt": nil})
	entries, err := fs.ReadDir(open(t, dir), ".")
	if err != nil || len(entries) != 4 || entries[3].Name() != "train-00000-of-00001.d" {
		t.Errorf("the listing is %v (%v)", entries, err)
	}
}

func TestASplitKeepsItsOwnMode(t *testing.T) {
	dir := generate.Folder(t, generate.Files{"a.tar": generate.Tar(generate.Files{"a.txt": nil}), "b.tar": generate.Tar(generate.Files{"b.txt": nil})})
	if err := errors.Join(os.Chmod(dir+"/a.tar", 0o600), os.Chmod(dir+"/b.tar", 0o644)); err != nil {
		t.Fatal(err)
	}
	tree := open(t, "private="+dir+"/a.tar", "public="+dir+"/b.tar")
	for name, want := range map[string]fs.FileMode{"private/info.json": 0o600, "public/info.json": 0o644} {
		if info, err := tree.Stat(name); err != nil || info.Mode() != want {
			t.Errorf("%s: %v (%v), want the mode %v", name, info, err, want)
		}
	}
}
