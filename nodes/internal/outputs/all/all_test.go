package all_test

import (
	"bytes"
	"errors"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/data/shapes"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/internal/testenv"
	"github.com/arrayfs/arrayfs/nodes"
	"github.com/arrayfs/arrayfs/nodes/internal/outputs/npy"
)

func TestMain(m *testing.M) { testenv.RunWithOwnCache(m) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, sources ...string) *nodes.Tree {
	t.Helper()
	tree, err := nodes.Open(sources, nodes.Options{})
	check(t, err)
	t.Cleanup(func() { tree.Close() })
	return tree
}

func read(t *testing.T, tree fs.FS, name string) []byte {
	t.Helper()
	content, err := fs.ReadFile(tree, name)
	check(t, err)
	return content
}

// noise returns the tree of an array of random bytes, and those.
func noise(t *testing.T, item dtype.Type, shape ...int64) (*nodes.Tree, []byte) {
	t.Helper()
	items := make([]byte, shapes.Product(shape)*int64(item.Size))
	_, _ = rand.NewChaCha8([32]byte{}).Read(items)
	content, err := source.ReadAll(t.Context(), npy.New(item, shape).Encode(source.Bytes("items", items)), 1<<30)
	check(t, err)
	name := filepath.Join(t.TempDir(), "a.npy")
	check(t, os.WriteFile(name, content, 0o644))
	return open(t, name), items
}

// store writes the files of a Zarr store, and returns its folder.
func store(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "a.zarr")
	for name, content := range files {
		check(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
		check(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644))
	}
	return dir
}

const zgroup = `{"zarr_format": 2}`

func zarray(descr, compressor string) string {
	return `{"zarr_format": 2, "shape": [2, 2], "chunks": [2, 2], "dtype": "` + descr + `", "order": "C", "fill_value": null, "filters": null, "compressor": ` + compressor + `}`
}

func TestOurReadersGiveTheArrayBack(t *testing.T) {
	tree, items := noise(t, dtype.Int16, 3, 5, 7)
	for _, name := range []string{
		"data.mrc.d", "data.mrcs.d", "data.nii.d", "data.h5.d/data", "data.tif.d", "data.ome.tif.d", "data.ij.tif.d",
		"data.zarr.d", "chunks/2,2,3/data.zarr.d", "data.ome.zarr.d/0", "chunks/2,2,3/data.ome.zarr.d/0",
		"reshape/-1,3/axes/t=1ms,c/data.wav.d", "data.h5.d/data.zarr.d/data", "data.h5.d/data.h5.d/data", "data.h5.d/data.safetensors.d/data",
	} {
		if got, err := fs.ReadFile(tree, name+"/data.raw"); !bytes.Equal(got, items) {
			t.Errorf("%s holds other items (%v)", name, err)
		}
	}
}

func TestFilesEndWithTheItemsAsStored(t *testing.T) {
	tree, items := noise(t, dtype.Float32, 6, 10)
	for _, name := range []string{"data.mrc", "data.mrcs", "data.nii", "data.h5", "data.tif", "data.ome.tif", "data.ij.tif", "data.h5.d/data.safetensors"} {
		if !bytes.HasSuffix(read(t, tree, name), items) {
			t.Errorf("%s does not end with the items", name)
		}
	}
}

// TestFS also reads each file in small pieces, which begin everywhere in a chunk's padding.
func TestStoresAreSoundTrees(t *testing.T) {
	tree, _ := noise(t, dtype.Uint8, 3, 4, 5)
	for dir, holds := range map[string]string{
		"chunks/2,3,4/data.zarr":     "c.1.1.1",
		"chunks/2,3,4/data.ome.zarr": "0/1/1/1",
		"slice/0,0,0/data.zarr":      "c",
		"data.h5.d/data.zarr":        "data/c.2.0.0",
	} {
		sub, err := fs.Sub(tree, dir)
		check(t, err)
		if err := fstest.TestFS(sub, holds); err != nil {
			t.Errorf("%s: %v", dir, err)
		}
	}
	for _, name := range []string{"c.3.0.0", "c.01.0.0", "c.-1.0.0", "c.0.0", "d.0.0.0", "c"} {
		if _, err := tree.Stat("data.zarr/" + name); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestARefusalNamesAViewThatHelps(t *testing.T) {
	tree, _ := noise(t, dtype.Float32, 4, 6, 8)
	for name, view := range map[string]string{
		"as/float64/data.mrc":                "as/float32/",
		"as/complex128/frames/mrc":           "as/complex64/",
		"as/complex64/data.tif":              "view/float32/",
		"as/complex128/data.ome.zarr":        "view/float64/",
		"as/complex64/max/0":                 "view/float32/",
		"view/<M8[s]/sum/0":                  "as/int64/",
		"view/<f16/sum/0":                    "NumPy",
		"as/bool/data.nii":                   "as/uint8/",
		"as/int64/data.ome.tif":              "as/float32/",
		"as/int8/data.ij.tif":                "as/float32/",
		"slice/0/data.png":                   "clip/uint8/",
		"reshape/-1/data.tif":                "reshape/",
		"slice/:0/data.mrcs":                 "slice/",
		"reshape/2,2,2,2,2,-1/data.ome.zarr": "reshape/",
		"axes/t,z,x/data.ij.tif":             "axes/",
		"sig/3/frames/tif":                   "sig/",
		"slice/0/as/int8/data.wav":           "pcm16/",
		"slice/0/as/int64/data.wav":          "div/",
		"slice/0/data.wav":                   "axes/",
	} {
		if _, err := tree.Stat(name); !errors.Is(err, fs.ErrNotExist) || !strings.Contains(errors.Unwrap(err).Error(), view) {
			t.Errorf("%s: %v, want its absence and %s", name, err, view)
		}
	}
}

func TestStatDecodesNothing(t *testing.T) {
	tree := open(t, store(t, map[string]string{".zgroup": zgroup, "a/.zarray": zarray("<u2", `{"id": "zlib"}`), "a/0.0": "damaged"}))
	for _, name := range []string{
		"data.h5", "data.safetensors", "data.zarr/a/c.0.0", "a/data.mrc", "a/data.nii", "a/data.ome.tif", "a/data.ij.tif", "a/data.ome.zarr/0/0/0",
	} {
		if _, err := tree.Stat(name); err != nil {
			t.Error(err)
		}
		if _, err := fs.ReadFile(tree, name); !errors.Is(err, nodes.ErrDamaged) {
			t.Errorf("reading %s: %v", name, err)
		}
	}
}

func TestAGroupsFileFollowsEveryArray(t *testing.T) {
	dir := store(t, map[string]string{".zgroup": zgroup, "a/.zarray": zarray("|u1", "null"), "b/.zgroup": zgroup, "b/c/.zarray": zarray("|u1", "null"), "b/c/0.0": "1234"})
	later := time.Now().Add(time.Hour).Truncate(time.Second)
	check(t, errors.Join(os.Chtimes(dir+"/b/c/0.0", later, later), os.Chmod(dir+"/b/c/0.0", 0o600)))
	tree := open(t, dir)
	for _, name := range []string{"data.h5", "data.safetensors", "data.zarr/b/c/c.0.0"} {
		info, err := tree.Stat(name)
		check(t, err)
		if info.Mode() != 0o600 || !info.ModTime().Equal(later) {
			t.Errorf("%s has mode %v and time %v", name, info.Mode(), info.ModTime())
		}
	}
}

func TestNoChildIsLostInSilence(t *testing.T) {
	sound := zarray("|u1", "null")
	broken := open(t, store(t, map[string]string{".zgroup": zgroup, "a/.zarray": sound, "b/.zarray": "{"}))
	for _, name := range []string{"data.h5", "data.safetensors", "data.zarr/b/zarr.json"} {
		if _, err := broken.Stat(name); err == nil || errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%s, with a child that cannot be opened: %v", name, err)
		}
	}
	read(t, broken, "data.zarr/a/zarr.json")

	for why, files := range map[string]map[string]string{
		"is taken": {".zgroup": zgroup, "a.b/.zarray": sound, "a/.zgroup": zgroup, "a/b/.zarray": sound},
		"<U2":      {".zgroup": zgroup, "a/.zarray": zarray("<U2", "null")},
	} {
		if _, err := open(t, store(t, files)).Stat("data.safetensors"); !errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), why) {
			t.Errorf("%v, want its absence and %q", err, why)
		}
	}
}

func TestAChildKeepsTheNameOfAnOutput(t *testing.T) {
	tree := open(t, store(t, map[string]string{".zgroup": zgroup, "data.h5/.zarray": zarray("|u1", "null"), "data.h5/0.0": "1234"}))
	if got := read(t, tree, "data.h5/data.raw"); string(got) != "1234" {
		t.Errorf("the child holds %q", got)
	}
}

func TestSplitsAreAGroupLikeAnyOther(t *testing.T) {
	array := store(t, map[string]string{".zarray": zarray("|u1", "null"), "0.0": "1234"})
	if got := read(t, open(t, "train="+array, "val="+array), "data.h5.d/val/data.raw"); string(got) != "1234" {
		t.Errorf("the split holds %q", got)
	}
}
