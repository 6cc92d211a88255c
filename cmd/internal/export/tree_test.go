package export

import (
	"bytes"
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/arrayfs/arrayfs/datasets"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/internal/testenv"
	"github.com/arrayfs/arrayfs/internal/testenv/generate"
	"github.com/arrayfs/arrayfs/nodes"
)

// These tests copy from real trees. The others use a tree in memory.

func TestMain(m *testing.M) { testenv.RunWithOwnCache(m) }

// exportFrom copies "SOURCE... [--path PATH]" to dest, with dir as the working directory.
func exportFrom(t *testing.T, dir, line, dest string) error {
	t.Helper()
	t.Chdir(dir)
	sources, name, _ := strings.Cut(line, " --path ")
	var options nodes.Options
	*datasets.CommandOptionsOf(&options) = datasets.CommandOptions{TrackFiles: true, CheckFirst: true}
	tree, err := nodes.Open(strings.Fields(sources), options)
	if err != nil {
		return err
	}
	defer tree.Close()
	job := Job{Path: cmp.Or(name, "."), Dest: dest, Identity: sources}
	if job.Tree, err = node.TreeOf(tree).Export(job.Path); err == nil {
		_, err = Copy(t.Context(), job)
	}
	return err
}

var errOther = errors.New("an error of no kind")

func kindOf(err error) error {
	for _, kind := range []error{nil, fault.ErrUsage, fault.ErrDamaged, fault.ErrUnsupported, fs.ErrNotExist} {
		if errors.Is(err, kind) {
			return kind
		}
	}
	return errOther
}

// filesBelow returns the regular files below dir, which need not exist.
func filesBelow(t *testing.T, dir string) generate.Files {
	t.Helper()
	found, top := generate.Files{}, os.DirFS(dir)
	_ = fs.WalkDir(top, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			found[name], err = fs.ReadFile(top, name)
			must(t, err)
		}
		return err
	})
	return found
}

func frameOf(fill byte) []byte { return generate.Npy("'|u1'", "2,2", bytes.Repeat([]byte{fill}, 4)) }

func TestExportWritesEachValueOnce(t *testing.T) {
	ab, cut := generate.Tar(generate.Files{"a.txt": {1}, "b.txt": {2}}), generate.Tar(generate.Files{"m00000.bin": make([]byte, 2000), "m00001.bin": make([]byte, 2000)})
	long := generate.Gzip(generate.Npy("'|u1'", "4,1048576", make([]byte, 4<<20)))
	dir := generate.Folder(t, generate.Files{
		"ab.tar": ab, "c.tar": generate.Tar(generate.Files{"c.txt": {3}}), "a.tar": generate.Tar(generate.Files{"a.txt": {4}, "own/d.txt": {5}}),
		"joined.tar": slices.Concat(ab, generate.Tar(generate.Files{"a.txt": {6}})), "both.tar": generate.Tar(generate.Files{"a": {1}, "a/b": {2}}),
		"a.npy": frameOf(1), "plain/a.tar": ab, "plain/real.d/f": {7}, "cut.tar": cut[:2560+100],
		"cut.npy": generate.Npy("'|u1'", "2,2,2", make([]byte, 6)), "bad.npy.gz": generate.Flipped(long, len(long)-6),
	})
	for line, want := range map[string]struct {
		files string
		fails error
	}{
		"ab.tar":                        {"files/a.txt files/b.txt info.json", nil},
		"ab.tar c.tar":                  {"files/a.txt files/b.txt files/c.txt info.json", nil},
		"ab.tar a.tar":                  {"info.json shards/a.tar/files/a.txt shards/a.tar/files/own/d.txt shards/a.tar/info.json shards/ab.tar/files/a.txt shards/ab.tar/files/b.txt shards/ab.tar/info.json", nil},
		"ab.tar a.tar --path files":     {"a.txt b.txt own/d.txt", errOther},
		"ab.tar a.tar --path files/own": {"d.txt", nil},
		"joined.tar":                    {"files/a.txt files/b.txt info.json samples/00000000/key.txt samples/00000000/sample.txt", nil},
		"joined.tar --path files":       {"a.txt b.txt", errOther},
		"both.tar":                      {"files/a/b info.json", errOther},
		"x=a.npy y=plain":               {"info.json x/data.npy x/info.json y/a.tar y/real.d/f", nil},
		"a.npy c.tar":                   {"a.npy c.tar", nil},
		"a.npy --path frames/raw":       {"00000000.raw 00000001.raw", nil},
		"cut.tar":                       {"files/m00000.bin info.json", fault.ErrDamaged},
		"cut.npy":                       {"frames/npy/00000000.npy info.json", fault.ErrDamaged},
		"bad.npy.gz --path frames/raw":  {"", fault.ErrDamaged},
	} {
		out := filepath.Join(t.TempDir(), "out")
		got := exportFrom(t, dir, line, out)
		names := slices.DeleteFunc(slices.Sorted(maps.Keys(filesBelow(t, out))), func(name string) bool { return strings.HasPrefix(name, hiddenPrefix) })
		if files := strings.Join(names, " "); files != want.files || !errors.Is(kindOf(got), want.fails) {
			t.Errorf("%s wrote %q with %+v, want %+v", line, files, got, want)
		}
	}
}

func TestAResumedExportSeesAChangeThatKeepsSizesAndTimes(t *testing.T) {
	for source, change := range map[string]struct {
		name string
		data []byte
	}{
		"a.zarr":  {"a.zarr/0.0", generate.Gzip([]byte{9, 9, 9, 9})},
		"stack.d": {"stack/0.npy", frameOf(9)},
	} {
		dir := generate.Folder(t, generate.Files{
			"a.zarr/.zarray": generate.Zarray("2,4", "1,4"), "a.zarr/0.0": generate.Gzip([]byte{1, 1, 1, 1}), "stack/0.npy": frameOf(1), "stack/1.npy": frameOf(1),
			"out/00000001.raw/in-the-way": nil,
		})
		changed, then := filepath.Join(dir, change.name), time.Unix(1e9, 0)
		must(t, os.Chtimes(changed, then, then))
		line := source + " --path frames/raw"
		if exportFrom(t, dir, line, "out") == nil {
			t.Fatalf("%s: the first run finished", source)
		}
		must(t, os.WriteFile(changed, change.data, 0o644))
		must(t, errors.Join(os.Chtimes(changed, then, then), os.RemoveAll(filepath.Join(dir, "out/00000001.raw"))))
		must(t, exportFrom(t, dir, line, "out"))
		if got := filesBelow(t, filepath.Join(dir, "out")); len(got) != 2 || !bytes.Equal(got["00000000.raw"], []byte{9, 9, 9, 9}) {
			t.Errorf("%s: the export holds %v", source, got)
		}
	}
}

func TestExportSparesFilesThatOnlyOtherPathsRead(t *testing.T) {
	dir := t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS(filepath.Join(testenv.Testdata(), "hdf5"))))
	for source, file := range map[string]string{"links.h5": "target.h5", "links.h5.d/a/b/x": "target.h5", "virtual-new.h5": "part1.h5"} {
		before := filesBelow(t, dir)[file]
		got := exportFrom(t, dir, source+" --path info.json", file)
		if !errors.Is(got, fault.ErrUsage) || !bytes.Equal(filesBelow(t, dir)[file], before) {
			t.Errorf("%s onto %s: %+v", source, file, got)
		}
	}
}

func TestAnUnfinishedPathIsNotExportedAsNothing(t *testing.T) {
	dir := generate.Folder(t, generate.Files{"a.tar": generate.Tar(generate.Files{"a.npy": frameOf(1)})})
	for _, name := range []string{"by", "each/npy", "each/npy/as/float32", "files/a.npy.d/slice", "files/a.npy.d/frames/raw/named"} {
		if err := exportFrom(t, dir, "a.tar --path "+name, t.TempDir()); !errors.Is(err, fault.ErrUsage) {
			t.Errorf("%s: %v, want a usage error", name, err)
		}
	}
}
