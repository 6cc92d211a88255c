package nodes_test

import (
	"errors"
	"io"
	"io/fs"
	"testing"

	"github.com/arrayfs/arrayfs/datasets"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/testenv"
	"github.com/arrayfs/arrayfs/nodes"
)

// FuzzPath looks up any name, as any reader of a mount may, and reads what it finds.
func FuzzPath(f *testing.F) {
	for _, name := range []string{
		"views/cube.npy.d/slice/1:,::-2,...,0+1/as/float32/div/2.5/frames/tif/00000000.tif",
		"views/cube.zarr.d/clip/uint8/reshape/-1,2,1/sig/3/data.png.d/stored/data.npy",
		"views/cube.zarr.d/tiles/0.0.0.npy",
		"archives/nested.tar.d/columns/__key__.jsonl",
		"archives/shards.d/samples/00000000/key.txt",
		"records/sequence.tfrecord.d/samples/00000000/record.json",
		"hdf5/links.h5.d/~2E/info.json",
	} {
		f.Add(name)
	}
	f.Setenv("PATH", "") // ffmpeg is not ours to fuzz
	tree, err := nodes.Open([]string{testenv.Testdata()}, nodes.Options{Cache: datasets.CacheOptions{NoIndexes: true, NoDisk: true, Size: 16 << 20}})
	if err != nil {
		f.Fatal(err)
	}
	defer tree.Close()
	f.Fuzz(func(t *testing.T, name string) {
		testenv.LimitAllocation(t, name, func() {
			file, err := tree.Open(name)
			if dir, ok := file.(fs.ReadDirFile); ok {
				_, err = dir.ReadDir(100)
			} else if err == nil {
				_, err = io.CopyN(io.Discard, file, 64<<10)
			}
			if errors.Is(err, fault.ErrPanic) {
				t.Fatal(err)
			}
		})
	})
}
