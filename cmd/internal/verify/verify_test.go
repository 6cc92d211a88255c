package verify_test

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/arrayfs/arrayfs/cmd/internal/verify"
	"github.com/arrayfs/arrayfs/datasets"
	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/internal/testenv"
	"github.com/arrayfs/arrayfs/nodes"
)

func TestMain(m *testing.M) { testenv.RunWithOwnCache(m) }

// contents maps paths to bytes. The standard library writes the sources, and writes to memory cannot fail.
type contents map[string][]byte

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

func flipped(data []byte, at int) []byte {
	data = slices.Clone(data)
	data[at] ^= 1
	return data
}

func tarOf(members contents) []byte {
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	for _, name := range slices.Sorted(maps.Keys(members)) {
		_ = w.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: int64(len(members[name]))})
		_, _ = w.Write(members[name])
	}
	w.Close()
	return out.Bytes()
}

func zipOf(members contents) []byte {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for _, name := range slices.Sorted(maps.Keys(members)) {
		member, _ := w.Create(name)
		_, _ = member.Write(members[name])
	}
	w.Close()
	return out.Bytes()
}

func gzipOf(data []byte) []byte {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write(data)
	w.Close()
	return out.Bytes()
}

func zarrayOf(shape string) []byte {
	return fmt.Appendf(nil, `{"zarr_format": 2, "shape": [%s], "chunks": [20, 20], "dtype": "|u1", "order": "C",
		"compressor": {"id": "gzip", "level": 1}, "filters": null, "fill_value": 0}`, shape)
}

func TestEachDamagedPartIsFound(t *testing.T) {
	members, chunk := contents{"0.bin": noise(3000), "1.bin": noise(3000), "2.bin": noise(3000)}, gzipOf(noise(400))
	zipped, loose := zipOf(members), zipOf(contents{"README": noise(3000)})
	long := zipOf(contents{"long.bin": make([]byte, 17<<20)})
	const npyHeader = "{'descr': '|u1', 'fortran_order': False, 'shape': (4, 10)}\n"
	for _, c := range []struct {
		name   string
		files  contents
		source string
		want   verify.Report
		paths  []string
	}{
		{"a sound archive", contents{"a.tar": tarOf(members)}, "a.tar", verify.Report{Samples: 3}, nil},
		{"a sample in a second shard", contents{"0.zip": zipped, "1.zip": flipped(zipped, len(zipped)/2)}, "*.zip",
			verify.Report{Samples: 6}, []string{"samples/00000004/sample.bin"}},
		{"a member that is in no sample", contents{"0.zip": flipped(loose, 99), "1.zip": loose}, "*.zip",
			verify.Report{Files: 2}, []string{"shards/0.zip/files/README"}},
		{"the checksum of a long member", contents{"a.zip": flipped(long, bytes.LastIndex(long, []byte("PK\x01\x02"))+16)}, "a.zip",
			verify.Report{Samples: 1}, []string{"samples/00000000/sample.bin"}},
		{"a compressed field", contents{"a.tar": tarOf(contents{"a.txt.gz": flipped(chunk, 99), "b.txt.gz": chunk})}, "a.tar",
			verify.Report{Samples: 2}, []string{"samples/00000000/sample.txt"}},
		{"chunks", contents{".zarray": zarrayOf("40, 60"), "0.0": chunk, "0.2": flipped(chunk, 99), "1.1": chunk[:50]}, ".",
			verify.Report{Chunks: 3}, []string{"tiles/0.2.npy", "tiles/1.1.npy"}},
		{"two chunks among a million million", contents{".zarray": zarrayOf("20000000, 20000000"), "0.0": chunk, "999999.7": chunk[:50]}, ".",
			verify.Report{Chunks: 2}, []string{"tiles/999999.7.npy"}},
		{"frames", contents{"a.npy": fmt.Appendf(nil, "\x93NUMPY\x01\x00%c\x00%s%25s", len(npyHeader), npyHeader, "")}, "a.npy",
			verify.Report{Frames: 4}, []string{".", "frames/npy/00000002.npy", "frames/npy/00000003.npy"}},
		{"a folder", contents{"cron.d/a.zip": flipped(zipped, 99), "cron": nil}, ".",
			verify.Report{Files: 1, Samples: 3}, []string{"cron.d/a.zip.d/samples/00000000/sample.bin"}},
		{"a gap in a glob", contents{"t-0-of-2.zip": zipped}, "t-*", verify.Report{Samples: 3}, []string{"."}},
		{"a gap in a folder", contents{"d/t-0-of-2.zip": zipped}, ".", verify.Report{Samples: 3}, []string{"d"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			dir := t.TempDir()
			for name, data := range c.files {
				name = filepath.Join(dir, name)
				if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name, data, 0o644)); err != nil {
					t.Fatal(err)
				}
			}
			tree, err := nodes.Open([]string{filepath.Join(dir, c.source)}, nodes.Options{Cache: datasets.CacheOptions{NoIndexes: true}})
			if err != nil {
				t.Fatal(err)
			}
			defer tree.Close()
			got := verify.Tree(t.Context(), node.TreeOf(tree), nil)
			var paths []string
			for _, f := range got.Findings {
				paths = append(paths, f.Path)
			}
			if !slices.Equal(paths, c.paths) || got.Count(verify.Damaged) != len(paths) ||
				got.Files != c.want.Files || got.Samples != c.want.Samples || got.Chunks != c.want.Chunks || got.Frames != c.want.Frames {
				t.Errorf("got %+v\nwant %+v and damage at %q", got, c.want, c.paths)
			}
		})
	}
}
