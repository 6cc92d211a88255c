package nodes_test

import (
	"errors"
	"io/fs"
	"os"
	"testing"
	"testing/fstest"

	"github.com/arrayfs/arrayfs/internal/testenv"
	"github.com/arrayfs/arrayfs/nodes"
)

func TestMain(m *testing.M) { testenv.RunWithOwnCache(m) }

func open(t *testing.T, sources ...string) *nodes.Tree {
	t.Helper()
	t.Chdir(testenv.Testdata())
	tree, err := nodes.Open(sources, nodes.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { tree.Close() })
	return tree
}

func TestEveryKindPassesTestFS(t *testing.T) {
	for name, c := range map[string]struct {
		sources []string
		holds   string
	}{
		"archive": {[]string{"archives/keys.tar"}, "samples/00000000/key.txt"},
		"shards":  {[]string{"archives/ustar.tar", "archives/deflate.zip"}, "shards/deflate.zip/info.json"},
		"records": {[]string{"records/plain.tfrecord"}, "samples/00000000"},
		"array":   {[]string{"npy/frames-gray16.npy"}, "frames/png/00000001.png"},
		"group":   {[]string{"npy/compressed.npz"}, "info.json"},
		"splits":  {[]string{"a=archives/v7.tar", "b=npy/fortran.npy"}, "b/data.raw"},
		"mirror":  {[]string{"sample"}, "shapes.tar.d/files/shape11.png"},
	} {
		t.Run(name, func(t *testing.T) {
			if err := fstest.TestFS(open(t, c.sources...), c.holds); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestErrorsHaveKinds(t *testing.T) {
	t.Chdir(testenv.Testdata())
	for source, want := range map[string]error{
		"absent.tar":         fs.ErrNotExist,
		"../go.mod":          nodes.ErrUnsupported,
		"npy/cut-header.npy": nodes.ErrDamaged,
		"{1..99999999999}":   nodes.ErrUsage,
	} {
		if _, err := nodes.Open([]string{source}, nodes.Options{}); !errors.Is(err, want) {
			t.Errorf("%s: %v, want %v", source, err, want)
		}
	}
}

func TestLinksLeadNowhereOutsideTheTree(t *testing.T) {
	dir := t.TempDir()
	err := errors.Join(os.WriteFile(dir+"/file", []byte("here"), 0o644), os.Symlink("file", dir+"/near"),
		os.Symlink(testenv.Path("go.mod"), dir+"/absolute"), os.Symlink("../file", dir+"/above"), os.Symlink("loop", dir+"/loop"))
	if err != nil {
		t.Fatal(err)
	}
	tree := open(t, dir)
	if got, err := fs.ReadFile(tree, "near"); string(got) != "here" {
		t.Errorf("near holds %q (%v)", got, err)
	}
	for _, name := range []string{"absolute", "above", "loop"} {
		if _, err := tree.ReadLink(name); err != nil {
			t.Error(err)
		}
		if _, err := tree.Open(name); err == nil {
			t.Errorf("%s opens", name)
		}
	}
}

func TestEveryCallAfterCloseIsErrClosed(t *testing.T) {
	tree := open(t, "views/cube.npy")
	file, fileErr := tree.Open("data.npy")
	dir, dirErr := tree.Open(".")
	entries, listErr := fs.ReadDir(tree, ".")
	if err := errors.Join(fileErr, dirErr, listErr, tree.Close(), tree.Close()); err != nil {
		t.Fatal(err)
	}
	errs := map[string]error{}
	_, errs["Open"] = tree.Open("info.json")
	_, errs["Stat"] = tree.Stat(".")
	_, errs["Lstat"] = tree.Lstat(".")
	_, errs["ReadLink"] = tree.ReadLink(".")
	_, errs["Read"] = file.Read(make([]byte, 1))
	_, errs["ReadDir"] = dir.(fs.ReadDirFile).ReadDir(-1)
	_, errs["Info"] = entries[0].Info()
	for call, err := range errs {
		if !errors.Is(err, fs.ErrClosed) {
			t.Errorf("%s gives %v", call, err)
		}
	}
}
