package main

import (
	"encoding/json"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/arrayfs/arrayfs/internal/fixture"
	"github.com/arrayfs/arrayfs/internal/testenv"
	"github.com/arrayfs/arrayfs/internal/verify"
)

func flipped(data []byte, at int) []byte {
	data = slices.Clone(data)
	data[at] ^= 1
	return data
}

func TestVerifyListsEachDamagedPart(t *testing.T) {
	members, chunk := noisyMembers("m", 3, 3000), gzipOf(noise("chunk", 400))
	zipped, loose := zipOf(members), zipOf(contents{"README": noise("loose", 3000)})
	long := zipOf(contents{"long.bin": make([]byte, 17<<20)})
	stream := gzipOf(append(tarOf(members), make([]byte, 1<<20)...))
	cube := contents{"a.zarr/.zarray": zarrayOf("40,60", "20,20"), "a.zarr/0.0": chunk, "a.zarr/0.2": flipped(chunk, 99), "a.zarr/1.1": chunk[:50]}
	for _, c := range []struct {
		name   string
		files  contents
		source string
		want   verify.Report
		paths  []string
		status int
	}{
		{"a sound archive", contents{"a.tar": tarOf(members)}, "a.tar", verify.Report{Samples: 3}, nil, 0},
		{"a sample in a second shard", contents{"0.zip": zipped, "1.zip": flipped(zipped, len(zipped)/2)}, "*.zip",
			verify.Report{Samples: 6}, []string{"samples/00000004/sample.bin"}, exitDamaged},
		{"a member that is in no sample", contents{"0.zip": flipped(loose, 99), "1.zip": loose}, "*.zip",
			verify.Report{Files: 2}, []string{"shards/0.zip/files/README"}, exitDamaged},
		{"the checksum of a long member", contents{"a.zip": flipped(long, strings.LastIndex(string(long), "PK\x01\x02")+16)}, "a.zip",
			verify.Report{Samples: 1}, []string{"samples/00000000/sample.bin"}, exitDamaged},
		{"a checksum far past a tar's end", contents{"a.tar.gz": flipped(stream, len(stream)-6)}, "a.tar.gz", verify.Report{}, []string{"."}, exitDamaged},
		{"a compressed field", contents{"a.tar": tarOf(contents{"a.txt.gz": flipped(chunk, 99), "b.txt.gz": chunk})}, "a.tar",
			verify.Report{Samples: 2}, []string{"samples/00000000/sample.txt"}, exitDamaged},
		{"chunks", cube, "a.zarr", verify.Report{Chunks: 6}, []string{"tiles/0.2.npy", "tiles/1.1.npy"}, exitDamaged},
		{"frames", contents{"a.npy": npyOf("'|u1'", "4,10", make([]byte, 25))}, "a.npy",
			verify.Report{Frames: 4}, []string{".", "frames/npy/00000002.npy", "frames/npy/00000003.npy"}, exitDamaged},
		{"a folder", contents{"cron.d/a.zip": flipped(zipped, 99), "cron": nil, "empty.tar": nil, "empty.png": nil}, ".",
			verify.Report{Files: 1, Samples: 3}, []string{"cron.d/a.zip.d/samples/00000000/sample.bin", "empty.png.d", "empty.tar.d"}, exitDamaged},
		{"only what is unsupported", contents{"empty.tar": nil}, ".", verify.Report{}, []string{"empty.tar.d"}, exitUnsupported},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			source := filepath.Join(writeAll(t, c.files), c.source)
			asJSON, asText := arrayfs(t, "verify", "--json", source), arrayfs(t, "verify", source)
			var got verify.Report
			check(t, json.Unmarshal([]byte(asJSON.stdout), &got))
			var paths []string
			for _, f := range got.Findings {
				if paths = append(paths, f.Path); !strings.Contains(asText.stdout, string(f.Kind)+": "+f.Path+": "+f.Message+"\n") {
					t.Errorf("the text lacks %v:\n%s", f, asText.stdout)
				}
			}
			if asJSON.status != c.status || asText.status != c.status || !slices.Equal(paths, c.paths) ||
				got.Files != c.want.Files || got.Samples != c.want.Samples || got.Chunks != c.want.Chunks || got.Frames != c.want.Frames {
				t.Errorf("exit status %d with %+v\nwant %d with %+v and findings at %q", asJSON.status, got, c.status, c.want, c.paths)
			}
		})
	}
}

// A Hugging Face cache is such a folder.
func TestVerifyDoesNotPassAFolderOfLinksUnread(t *testing.T) {
	t.Parallel()
	dir := writeAll(t, contents{"blob": flipped(zipOf(noisyMembers("m", 1, 3000)), 99), "folder/other": nil})
	folder := filepath.Join(dir, "folder")
	check(t, errors.Join(os.Symlink("../blob", filepath.Join(folder, "a.zip")), os.Symlink("other", filepath.Join(folder, "inside"))))
	if got := arrayfs(t, "verify", folder); got.status != exitUnsupported || !strings.HasSuffix(got.stdout, ": 1 unsupported\n") {
		t.Errorf("%+v, want one link refused", got)
	}
	if got := arrayfs(t, "verify", "--follow-links", folder); got.status != exitDamaged {
		t.Errorf("%+v, want the damage found", got)
	}
}

// A portable index knows a file by its name and size alone, as any index would a file that rots.
func TestVerifyTrustsNoSavedIndex(t *testing.T) {
	t.Parallel()
	data := tarOf(contents{"a.txt": nil, "b.txt": nil})
	name, indexes := writeOne(t, "a.tar", data), t.TempDir()
	arrayfs(t, "index", "--index-dir", indexes, name).succeeded(t)
	check(t, os.WriteFile(name, flipped(data, 512+101), 0o644))
	if got := arrayfs(t, "verify", "--index-dir", indexes, name); got.status != exitDamaged || !strings.Contains(got.stdout, "offset 512") {
		t.Errorf("%+v, want the header at offset 512 found damaged", got)
	}
}

// Where a manifest expects EIO of a stored value, verify must not pass the source.
func TestVerifyFindsWhatTheFixturesHold(t *testing.T) {
	t.Chdir(testenv.Testdata())
	for _, c := range fixture.All(t) {
		failing := slices.DeleteFunc(slices.Collect(maps.Keys(c.Expect)), func(name string) bool {
			return c.Expect[name].Errno != "EIO" || unlistedForm.MatchString(name)
		})
		if c.Exit != 0 || c.NeedsFFmpeg() || len(failing) == 0 {
			continue
		}
		tree, err := openQuietly(c.Args)
		check(t, err)
		if report := verify.Tree(tree.Nodes(), nil); len(report.Findings) == 0 {
			t.Errorf("%s/%s: nothing is found, but %q cannot be read", c.Group, c.Name, failing)
		}
		tree.Close()
	}
}

// unlistedForm matches the paths that open by name only, and that verify leaves alone.
var unlistedForm = regexp.MustCompile(`\.d(/|$)|^columns/|/record\.json$`)
