package main

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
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
