package verify_test

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/arrayfs/arrayfs/cmd/internal/verify"
	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/internal/testenv"
	"github.com/arrayfs/arrayfs/internal/testenv/generate"
	"github.com/arrayfs/arrayfs/nodes"
)

func TestMain(m *testing.M) { testenv.RunWithOwnCache(m) }

func reportOn(t *testing.T, source string, options nodes.Options) verify.Report {
	t.Helper()
	options.Cache.NoIndexes = true
	tree, err := nodes.Open([]string{source}, options)
	if err != nil {
		t.Fatal(err)
	}
	defer tree.Close()
	return verify.Tree(t.Context(), node.TreeOf(tree), nil)
}

// noise does not compress, so that an offset in a zip file lies in a known member.
func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

func TestEachDamagedPartIsFound(t *testing.T) {
	members, chunk := generate.Files{"0.bin": noise(3000), "1.bin": noise(3000), "2.bin": noise(3000)}, generate.Gzip(noise(400))
	zipped, loose := generate.Zip(members), generate.Zip(generate.Files{"README": noise(3000)})
	long := generate.Zip(generate.Files{"long.bin": make([]byte, 17<<20)})
	const npyHeader = "{'descr': '|u1', 'fortran_order': False, 'shape': (4, 10)}\n"
	for _, c := range []struct {
		name   string
		files  generate.Files
		source string
		want   verify.Report
		paths  []string
	}{
		{"a sound archive", generate.Files{"a.tar": generate.Tar(members)}, "a.tar", verify.Report{Samples: 3}, nil},
		{"a sample in a second shard", generate.Files{"0.zip": zipped, "1.zip": generate.Flipped(zipped, len(zipped)/2)}, "*.zip",
			verify.Report{Samples: 6}, []string{"samples/00000004/sample.bin"}},
		{"a member that is in no sample", generate.Files{"0.zip": generate.Flipped(loose, 99), "1.zip": loose}, "*.zip",
			verify.Report{Files: 2}, []string{"shards/0.zip/files/README"}},
		{"the checksum of a long member", generate.Files{"a.zip": generate.Flipped(long, bytes.LastIndex(long, []byte("PK\x01\x02"))+16)}, "a.zip",
			verify.Report{Samples: 1}, []string{"samples/00000000/sample.bin"}},
		{"a compressed field", generate.Files{"a.tar": generate.Tar(generate.Files{"a.txt.gz": generate.Flipped(chunk, 99), "b.txt.gz": chunk})}, "a.tar",
			verify.Report{Samples: 2}, []string{"samples/00000000/sample.txt"}},
		{"chunks", generate.Files{".zarray": generate.Zarray("40, 60", "20, 20"), "0.0": chunk, "0.2": generate.Flipped(chunk, 99), "1.1": chunk[:50]}, ".",
			verify.Report{Chunks: 3}, []string{"tiles/0.2.npy", "tiles/1.1.npy"}},
		{"two chunks among a million million", generate.Files{".zarray": generate.Zarray("20000000, 20000000", "20, 20"), "0.0": chunk, "999999.7": chunk[:50]}, ".",
			verify.Report{Chunks: 2}, []string{"tiles/999999.7.npy"}},
		{"frames", generate.Files{"a.npy": fmt.Appendf(nil, "\x93NUMPY\x01\x00%c\x00%s%25s", len(npyHeader), npyHeader, "")}, "a.npy",
			verify.Report{Frames: 4}, []string{".", "frames/npy/00000002.npy", "frames/npy/00000003.npy"}},
		{"a folder", generate.Files{"cron.d/a.zip": generate.Flipped(zipped, 99), "cron": nil}, ".",
			verify.Report{Files: 1, Samples: 3}, []string{"cron.d/a.zip.d/samples/00000000/sample.bin"}},
		{"a gap in a glob", generate.Files{"t-0-of-2.zip": zipped}, "t-*", verify.Report{Samples: 3}, []string{"."}},
		{"a gap in a folder", generate.Files{"d/t-0-of-2.zip": zipped}, ".", verify.Report{Samples: 3}, []string{"d"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			got := reportOn(t, filepath.Join(generate.Folder(t, c.files), c.source), nodes.Options{})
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

// A Hugging Face cache is such a folder.
func TestAFolderOfLinksDoesNotPassUnread(t *testing.T) {
	folder := filepath.Join(generate.Folder(t, generate.Files{"blob": generate.Flipped(generate.Zip(generate.Files{"m.bin": noise(3000)}), 99), "folder/other": nil}), "folder")
	if err := errors.Join(os.Symlink("../blob", filepath.Join(folder, "a.zip")), os.Symlink("other", filepath.Join(folder, "inside"))); err != nil {
		t.Fatal(err)
	}
	if got := reportOn(t, folder, nodes.Options{}); len(got.Findings) != 1 || got.Count(verify.Unsupported) != 1 {
		t.Errorf("%+v, want one link refused", got)
	}
	if got := reportOn(t, folder, nodes.Options{FollowLinks: true}); got.Count(verify.Damaged) == 0 {
		t.Errorf("%+v, want the damage found", got)
	}
}

func TestASoundTrackIsVerified(t *testing.T) {
	const options = "-v error -f lavfi -i color=size=16x16:duration=1 -f lavfi -i anoisesrc=duration=1:seed=1 -c:v mpeg4 -c:a flac -f matroska -write_crc32 0 -"
	clip, err := exec.Command(testenv.Program(t, "ffmpeg"), strings.Fields(options)...).Output()
	if err != nil {
		t.Fatal(err)
	}
	// Nearly all of the clip is sound.
	dir := generate.Folder(t, generate.Files{"bad.mkv": generate.Flipped(clip, len(clip)/2), "good.mkv": clip})
	found := reportOn(t, dir, nodes.Options{}).Findings
	if len(found) != 1 || found[0].Path != "bad.mkv.d/audio" || found[0].Kind != verify.Damaged {
		t.Errorf("found %v, want damage in bad.mkv.d/audio", found)
	}
}
