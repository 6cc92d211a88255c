package main

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/arrayfs/arrayfs/internal/storage/remote/remotetest"
	"github.com/arrayfs/arrayfs/internal/testenv"
	"github.com/arrayfs/arrayfs/internal/testenv/fixture"
)

var notShard = regexp.MustCompile(`/indexes/|\.json$`)

// countReads counts the requests for shards' content. Asking for a size takes
// one byte on a web server.
func countReads(s *remotetest.Site) *atomic.Int64 {
	reads := new(atomic.Int64)
	s.Inject(remotetest.Always, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if span := r.Header.Get("Range"); span != "" && span != "bytes=0-0" && !notShard.MatchString(r.URL.Path) {
			reads.Add(1)
		}
		server.ServeHTTP(w, r)
	})
	return reads
}

func publishIndexes(t *testing.T, s *remotetest.Site, args ...string) (url string) {
	t.Helper()
	dir := t.TempDir()
	arrayfs(t, append([]string{"index", "--endpoint-url", s.Endpoint, "--index-dir", dir}, args...)...).succeeded(t)
	eachFileIn(t, dir, func(name string, content []byte) { s.Put("indexes/"+name, content) })
	onNewMachine(t)
	return s.Root + "indexes"
}

func TestIndexesAtAURLFetchOneSampleInOneRequest(t *testing.T) {
	remotetest.Everywhere(t, func(t *testing.T, s *remotetest.Site) {
		for i := range 3 {
			s.Put(fmt.Sprint(i, ".tar"), shardOf(100*i, 100))
		}
		indexes, reads := publishIndexes(t, s, s.Root+"{0..2}.tar"), countReads(s)
		point := mountedFrom(t, s, "--index-dir", indexes, s.Root+"{0..2}.tar")
		finish(t, command(t, "ls", "-lR", point)).succeeded(t)
		if n := reads.Load(); n != 0 {
			t.Errorf("mounting and listing read shards %d times", n)
		}
		for _, i := range []int{157, 7, 299, 62} {
			s.Traffic()
			expectShardSamples(t, point, i)
			if requests, bytes := s.Traffic(); requests != 1 || bytes >= 1<<20 {
				t.Errorf("sample %d took %d requests for %d bytes", i, requests, bytes)
			}
		}
	})
}

func TestACopyAtAURLIsKnownByItsEnds(t *testing.T) {
	remotetest.Everywhere(t, func(t *testing.T, s *remotetest.Site) {
		shard, local := shardOf(0, 300), filepath.Join(t.TempDir(), "a.tar")
		s.Put("a.tar", shard)
		check(t, os.WriteFile(local, shard, 0o644))
		indexes := publishIndexes(t, s, local)
		s.Traffic()
		point := mountedFrom(t, s, "--index-dir", indexes, s.Root+"a.tar")
		if _, bytes := s.Traffic(); bytes > 32<<10 {
			t.Errorf("mounting fetched %d bytes", bytes)
		}
		expectShardSamples(t, point, 157)
	})
}

func TestIndexesSpareEveryKindOfShard(t *testing.T) {
	t.Chdir(testenv.Testdata())
	chosen := []string{"streams/blocks.tar.gz", "streams/frames.tar.zst", "streams/cut-blocks.tar.xz", "streams/deflate.zip", "specs/tfds"}
	records := regexp.MustCompile(`^records/[\w-]+\.tfrecord[.\w]*$`)
	for _, c := range fixture.All(t) {
		if len(c.Args) != 1 || c.Exit != 0 || !slices.Contains(chosen, c.Args[0]) && !records.MatchString(c.Args[0]) {
			continue
		}
		t.Run(c.Group+"/"+c.Name, func(t *testing.T) {
			s := remotetest.NewWebSite(t)
			eachFileIn(t, c.Group, func(name string, content []byte) { s.Put(c.Group+"/"+name, content) })
			indexes, reads := publishIndexes(t, s, c.Args[0]), countReads(s)
			shards := int64(1)
			if entries, err := os.ReadDir(c.Args[0]); err == nil {
				shards = int64(len(entries))
			}
			tree, got := openArgs(t, []string{"--index-dir", indexes, s.Root + c.Args[0]})
			if n := reads.Load(); n > 2*shards {
				t.Errorf("opening read %d times, which is more than the ends of %d shards take", n, shards)
			}
			checkCase(t, c, got, tree)
		})
	}
}

func TestAnotherShardOfTheSameNameAndSizeIsIndexedAgain(t *testing.T) {
	s := remotetest.NewWebSite(t)
	s.Put("a.tar", shardOf(0, 10))
	indexes := publishIndexes(t, s, s.Root+"a.tar")
	s.Put("a.tar", shardOf(10, 10))
	list := []string{"ls", s.Root + "a.tar", "--path", "files"}
	got := arrayfs(t, append(list, "--index-dir", indexes)...).succeeded(t)
	onNewMachine(t)
	if want := arrayfs(t, list...).succeeded(t); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestCorruptStreamIsIndexedUpToItsBadMember(t *testing.T) {
	const whole, memberSize = 10, 512 + shardSampleSize
	shard := shardOf(0, 200)
	var stored bytes.Buffer
	for _, part := range [][]byte{shard[:whole*memberSize], shard[whole*memberSize:]} {
		w, _ := gzip.NewWriterLevel(&stored, gzip.NoCompression)
		_, _ = w.Write(part)
		w.Close()
	}
	stored.Bytes()[stored.Len()-6]++ // in the last checksum
	name := filepath.Join(t.TempDir(), "bad.tar.gz")
	if err := os.WriteFile(name, stored.Bytes(), 0o644); err != nil {
		t.Fatal(err)
	}
	if listed := arrayfs(t, "ls", name, "--path", "samples").succeeded(t); strings.Count(listed, "\n") != whole {
		t.Errorf("the samples are %s", listed)
	}
}

func TestManyShardsMountUnderFewDescriptors(t *testing.T) {
	const shards = 300
	dir, indexes, point := t.TempDir(), t.TempDir(), mountPoint(t)
	for i := range shards {
		if err := os.WriteFile(fmt.Sprintf("%s/%d.tar", dir, i), shardOf(2*i, 2), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	const script = `ulimit -n 64; arrayfs index "$1" --index-dir "$2" && arrayfs mount "$1" --index-dir "$2" "$3"`
	finish(t, command(t, "sh", "-c", script, "sh", dir+"/*.tar", indexes, point)).succeeded(t)
	for i := range 2 * shards {
		expectShardSamples(t, point, i)
	}
}

// servesAsNone checks that the indexes in a folder of testdata give what none do,
// both before and after they are brought up to date. It returns the files that this adds.
func servesAsNone(t *testing.T, folder, name string) (added []string) {
	t.Helper()
	if strings.HasPrefix(name, "ffmpeg") {
		testenv.Program(t, "ffmpeg")
	}
	source, saved := testenv.Testdata(name), t.TempDir()
	check(t, os.CopyFS(saved, os.DirFS(testenv.Path("cmd/arrayfs/testdata/"+folder))))
	part, ok := map[string]string{".mp4": "frames/raw", ".npz": "depth/frames/raw"}[filepath.Ext(name)]
	if !ok {
		part = "samples"
	}
	export := func(flags ...string) string {
		dir := t.TempDir()
		arrayfs(t, append([]string{"export", source, dir, "--path", part}, flags...)...).succeeded(t)
		return dir
	}
	plain := export()
	finish(t, command(t, "diff", "-r", "--no-dereference", plain, export("--index-dir", saved))).succeeded(t)
	before, _ := filepath.Glob(saved + "/*.index")
	arrayfs(t, "index", source, "--index-dir", saved).succeeded(t)
	finish(t, command(t, "diff", "-r", "--no-dereference", plain, export("--index-dir", saved))).succeeded(t)
	after, _ := filepath.Glob(saved + "/*.index")
	return slices.DeleteFunc(after, func(path string) bool { return slices.Contains(before, path) })
}

// Each folder is what `arrayfs index` of one release wrote for these fixtures.
// Never change one: every later release must use it, or migrate it.
func TestIndexesOfEveryReleaseStillServe(t *testing.T) {
	t.Parallel()
	const current = "indexes-2" // begins the names of the folders in today's layout
	everyKind := []string{"archives/shards/part-*.tar", "streams/deflate.zip", "streams/one.tar.gz", "records/plain.tfrecord", "ffmpeg/clip.mp4"}
	for folder, names := range map[string][]string{
		"indexes-1":          everyKind,
		"indexes-1-outdated": {"archives/joined.tar", "archives/repeated-keys.tar", "npy/keys.npz"},
		"indexes-1-csv":      {"tables/comma.csv"},
		current + "-csv":     {"tables/comma.csv"},
		current + "-formats": {"packs/deep.lmdb", "packs/solid.7z", "packs/solid5.rar", "packs/x.tar.gz.aa", "tables/parts/0.jsonl"},
		current:              everyKind[:4], // That of a video depends on the version of ffmpeg.
	} {
		for _, name := range names {
			t.Run(folder+"/"+name, func(t *testing.T) {
				// Indexes are named by their content, so another layout would show as another name.
				if added := servesAsNone(t, folder, name); strings.HasPrefix(folder, current) && len(added) > 0 {
					t.Errorf("the layout has changed: %v is new", added)
				}
			})
		}
	}
}
