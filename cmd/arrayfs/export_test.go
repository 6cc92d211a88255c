package main

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/arrayfs/arrayfs/internal/testenv"
)

// inDir runs a command line of arrayfs in dir, under a known umask.
func inDir(t *testing.T, dir, line string) outcome {
	t.Helper()
	cmd := command(t, "sh", append([]string{"-c", `umask 022; exec arrayfs "$@"`, "sh"}, strings.Fields(line)...)...)
	cmd.Dir = dir
	return finish(t, cmd)
}

// filesBelow returns the regular files below dir, which need not exist.
func filesBelow(t *testing.T, dir string) contents {
	t.Helper()
	found := contents{}
	_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			found[name] = readFile(t, filepath.Join(dir, name))
		}
		return err
	})
	return found
}

func frameOf(fill byte) []byte { return npyOf("'|u1'", "2,2", bytes.Repeat([]byte{fill}, 4)) }

func TestNoCommandWritesOverAFileOfItsSource(t *testing.T) {
	t.Parallel()
	dir := writeAll(t, contents{
		"data.npy": frameOf(1), "dark.npy": frameOf(2), "stack/0.npy": frameOf(3), "stack/1.npy": frameOf(4), "plain/a.npy": frameOf(5), "plain/b": {6},
		"a.zarr/.zarray": zarrayOf("6,2", "2,2"), "a.zarr/0.0": gzipOf(make([]byte, 4)), "a.zarr/1.0": gzipOf(make([]byte, 4)),
	})
	in := func(name string) string { return filepath.Join(dir, name) }
	check(t, os.Link(in("a.zarr/1.0"), in("hard.png")), os.Symlink("data.npy", in("soft.png")), os.Symlink("a.zarr", in("store")))
	before := filesBelow(t, dir)
	for _, line := range []string{
		"export data.npy --path slice/0:1 .",
		"export data.npy --path data.raw soft.png",
		"export stack/0.npy --dark dark.npy --path data.npy dark.npy",
		"export stack.d --path data.npy stack/1.npy",
		"export --stack {data,dark}.npy --path data.npy dark.npy",
		"export x=dark.npy y=data.npy --path x/data.npy data.npy",
		"export a.zarr --path frames/raw/00000000.raw a.zarr/1.0",
		"export a.zarr --path frames/raw/00000000.raw store/2.0",
		"export a.zarr --path frames/raw/00000000.raw hard.png",
		"export a.zarr a.zarr/new/deep",
		"export plain --path a.npy.d/data.raw plain/b",
		"export plain plain/inner",
		"export plain data.npy plain/inner",
		"info a.zarr --preview hard.png",
		"info data.npy --preview soft.png",
		"mount -f --log-file hard.png a.zarr " + filepath.Join(t.TempDir(), "mnt"),
	} {
		if got := inDir(t, dir, line); got.status != exitUsage {
			t.Errorf("%s: %+v", line, got)
		}
	}
	for name, data := range filesBelow(t, dir) {
		if old, had := before[name]; had && !bytes.Equal(data, old) || !had && strings.Contains(name, "/") {
			t.Errorf("%s was written", name)
		}
	}
	for range 2 { // What is no source is replaced.
		inDir(t, dir, "export a.zarr --path data.npy copy.npy").succeeded(t)
	}
}

func TestExportWritesEachValueOnce(t *testing.T) {
	t.Parallel()
	ab, cut := tarOf(contents{"a.txt": {1}, "b.txt": {2}}), tarOf(noisyMembers("m", 2, 2000))
	long := gzipOf(npyOf("'|u1'", "4,1048576", make([]byte, 4<<20)))
	dir := writeAll(t, contents{
		"ab.tar": ab, "c.tar": tarOf(contents{"c.txt": {3}}), "a.tar": tarOf(contents{"a.txt": {4}, "own/d.txt": {5}}),
		"joined.tar": slices.Concat(ab, tarOf(contents{"a.txt": {6}})), "both.tar": tarOf(contents{"a": {1}, "a/b": {2}}),
		"a.npy": frameOf(1), "plain/a.tar": ab, "plain/real.d/f": {7}, "cut.tar": cut[:2560+100],
		"cut.npy": npyOf("'|u1'", "2,2,2", make([]byte, 6)), "bad.npy.gz": flipped(long, len(long)-6),
	})
	for line, want := range map[string]struct {
		files  string
		status int
	}{
		"ab.tar":                        {"files/a.txt files/b.txt info.json", 0},
		"ab.tar c.tar":                  {"files/a.txt files/b.txt files/c.txt info.json", 0},
		"ab.tar a.tar":                  {"info.json shards/a.tar/files/a.txt shards/a.tar/files/own/d.txt shards/a.tar/info.json shards/ab.tar/files/a.txt shards/ab.tar/files/b.txt shards/ab.tar/info.json", 0},
		"ab.tar a.tar --path files":     {"a.txt b.txt own/d.txt", exitFailure},
		"ab.tar a.tar --path files/own": {"d.txt", 0},
		"joined.tar":                    {"files/a.txt files/b.txt info.json samples/00000000/key.txt samples/00000000/sample.txt", 0},
		"joined.tar --path files":       {"a.txt b.txt", exitFailure},
		"both.tar":                      {"files/a/b info.json", exitFailure},
		"x=a.npy y=plain":               {"info.json x/data.npy x/info.json y/a.tar y/real.d/f", 0},
		"a.npy c.tar":                   {"a.npy c.tar", 0},
		"a.npy --path frames/raw":       {"00000000.raw 00000001.raw", 0},
		"cut.tar":                       {"files/m00000.bin info.json", exitDamaged},
		"cut.npy":                       {"frames/npy/00000000.npy info.json", exitDamaged},
		"bad.npy.gz --path frames/raw":  {"", exitDamaged},
	} {
		out := filepath.Join(t.TempDir(), "out")
		got := inDir(t, dir, "export "+line+" "+out)
		names := slices.DeleteFunc(filesBelow(t, out).names(), func(name string) bool { return strings.HasPrefix(name, ".arrayfs-export-") })
		if files := strings.Join(names, " "); files != want.files || got.status != want.status {
			t.Errorf("%s wrote %q with %+v, want %+v", line, files, got, want)
		}
	}
}

func TestAResumedExportSeesAChangeThatKeepsSizesAndTimes(t *testing.T) {
	t.Parallel()
	for source, change := range map[string]struct {
		name string
		data []byte
	}{
		"a.zarr":  {"a.zarr/0.0", gzipOf([]byte{9, 9, 9, 9})},
		"stack.d": {"stack/0.npy", frameOf(9)},
	} {
		dir := writeAll(t, contents{
			"a.zarr/.zarray": zarrayOf("2,4", "1,4"), "a.zarr/0.0": gzipOf([]byte{1, 1, 1, 1}), "stack/0.npy": frameOf(1), "stack/1.npy": frameOf(1),
			"out/00000001.raw/in-the-way": nil,
		})
		changed, then := filepath.Join(dir, change.name), time.Unix(1e9, 0)
		check(t, os.Chtimes(changed, then, then))
		line := "export " + source + " --path frames/raw out"
		if got := inDir(t, dir, line); got.status == 0 {
			t.Fatalf("%s: the first run finished", source)
		}
		writeFile(t, changed, change.data)
		check(t, errors.Join(os.Chtimes(changed, then, then), os.RemoveAll(filepath.Join(dir, "out/00000001.raw"))))
		inDir(t, dir, line).succeeded(t)
		if got := filesBelow(t, filepath.Join(dir, "out")); len(got) != 2 || !bytes.Equal(got["00000000.raw"], []byte{9, 9, 9, 9}) {
			t.Errorf("%s: the export holds %v", source, got)
		}
	}
}

func TestWhatIsWrittenIsAsClosedAsItsSource(t *testing.T) {
	t.Parallel()
	for mode, want := range map[fs.FileMode]fs.FileMode{0o600: 0o600, 0o640: 0o640, 0o644: 0o644} {
		dir := writeAll(t, contents{"a.tar": tarOf(contents{"d/a.txt": {1}}), "a.npy": frameOf(1), "old.png": nil})
		check(t, os.Chmod(filepath.Join(dir, "a.tar"), mode), os.Chmod(filepath.Join(dir, "a.npy"), mode))
		for line, name := range map[string]string{
			"export a.tar --path files out":      "out/d/a.txt",
			"export a.npy --path data.raw a.raw": "a.raw",
			"info a.npy --preview old.png":       "old.png",
		} {
			inDir(t, dir, line).succeeded(t)
			if info, err := os.Stat(filepath.Join(dir, name)); err != nil || info.Mode() != want {
				t.Errorf("%s, of a source with mode %v: %v, %v", line, mode, info.Mode(), err)
			}
		}
	}
}

func TestExportSparesFilesThatOnlyOtherPathsRead(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	check(t, os.CopyFS(dir, os.DirFS(filepath.Join(testenv.Testdata(), "hdf5"))))
	for source, file := range map[string]string{"links.h5": "target.h5", "links.h5.d/a/b/x": "target.h5", "virtual-new.h5": "part1.h5"} {
		before := readFile(t, filepath.Join(dir, file))
		got := inDir(t, dir, "export "+source+" --path info.json "+file)
		if got.status != exitUsage || !bytes.Equal(readFile(t, filepath.Join(dir, file)), before) {
			t.Errorf("%s onto %s: %+v", source, file, got)
		}
	}
}
