package nodes_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/arrayfs/arrayfs/datasets"
	"github.com/arrayfs/arrayfs/internal/testenv"
	"github.com/arrayfs/arrayfs/nodes"
)

// Each case is a file of a tree, and one of the several files that it is made from.
var madeFrom = []struct {
	name, fixtures, source, path, part string
	options                            nodes.Options
}{
	{name: "a chunk", fixtures: "views", source: "cube.zarr", path: "slice/0/data.npy", part: "cube.zarr/c/1/1/0"},
	{name: "a stacked file", fixtures: "stacks", source: "steps", path: "data.npy", part: "steps/t9.npy", options: nodes.Options{Join: datasets.JoinOptions{Stack: true}}},
	{name: "a stacked group", fixtures: "stacks", source: "episode.d", path: "info.json", part: "episode/1.npz"},
	{name: "a part file", fixtures: "corrections/merlin", source: "scan.hdr", path: "data.raw", part: "scan2.mib"},
	{name: "a header", fixtures: "corrections/merlin", source: "scan1.mib", path: "data.raw", part: "scan.hdr"},
	{name: "a dark frame", fixtures: "corrections/merlin", source: "scan.hdr", path: "data.raw", part: "dark.mib", options: nodes.Options{Shape: datasets.ShapeOptions{Dark: "dark.mib"}}},
	{name: "a mask", fixtures: "corrections/merlin", source: "scan.hdr", path: "data.raw", part: "hot.npy", options: nodes.Options{Shape: datasets.ShapeOptions{ExcludedPixels: "hot.npy"}}},
	{name: "a companion", fixtures: "corrections/seq", source: "x.seq", path: "data.raw", part: "x.seq.gain.mrc", options: nodes.Options{Shape: datasets.ShapeOptions{Corrections: "auto"}}},
	{name: "a virtual dataset's source", fixtures: "hdf5", source: "virtual-new.h5", path: "mixed/data.raw", part: "part1.h5"},
	{name: "a file of a folder", fixtures: "views", source: ".", path: "cube.npy.d/data.raw", part: "cube.npy"},
	{name: "a file of the tree", fixtures: "views", source: "cube.zarr.d/data.npy", path: "data.raw", part: "cube.zarr/c/1/1/0"},
	{name: "a shard", fixtures: "specs", source: "tfds", path: "train/samples/00000000/record.json", part: "tfds/toy-train.tfrecord-00000-of-00002"},
	{name: "an archive", fixtures: "sample", source: "shapes.tar", path: "samples/00000000/key.txt", part: "shapes.tar"},
}

func TestAFileHasTheTimeAndModeOfEachFileItIsMadeFrom(t *testing.T) {
	earlier, later := time.Unix(1e9, 0), time.Unix(15e8, 0)
	for _, c := range madeFrom {
		t.Run(c.name, func(t *testing.T) {
			dir := t.TempDir()
			err := errors.Join(os.CopyFS(dir, os.DirFS(testenv.Testdata(c.fixtures))),
				filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
					return errors.Join(err, os.Chmod(path, 0o755), os.Chtimes(path, earlier, earlier))
				}))
			if err != nil {
				t.Fatal(err)
			}
			t.Chdir(dir)
			expect := func(modTime time.Time, mode fs.FileMode) {
				t.Helper()
				c.options.Cache.NoIndexes = true
				tree, err := nodes.Open([]string{c.source}, c.options)
				if err != nil {
					t.Fatal(err)
				}
				defer tree.Close()
				info, err := tree.Stat(c.path)
				if err != nil {
					t.Fatal(err)
				}
				if !info.ModTime().Equal(modTime) || info.Mode() != mode {
					t.Errorf("%s has %v and %v, want %v and %v", c.path, info.ModTime(), info.Mode(), modTime, mode)
				}
			}
			expect(earlier, 0o644)
			if err := errors.Join(os.Chtimes(c.part, later, later), os.Chmod(c.part, 0o600)); err != nil {
				t.Fatal(err)
			}
			expect(later, 0o600)
		})
	}
}
