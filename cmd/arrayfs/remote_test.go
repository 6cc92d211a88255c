package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/pem"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"log"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/arrayfs/arrayfs/internal/storage/remote/remotetest"
	"github.com/arrayfs/arrayfs/internal/testenv"
	"github.com/arrayfs/arrayfs/internal/testenv/fixture"
)

const shardSampleSize = 32 << 10

// shardSample is the content of sample i.
func shardSample(i int) []byte {
	content := make([]byte, shardSampleSize)
	_, _ = rand.NewChaCha8([32]byte{byte(i), byte(i >> 8), byte(i >> 16)}).Read(content)
	return content
}

// shardOf returns a tar of count samples, from sample first on.
func shardOf(first, count int) []byte {
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	for i := first; i < first+count; i++ {
		_ = w.WriteHeader(&tar.Header{Name: fmt.Sprintf("%06d.bin", i), Size: shardSampleSize, Mode: 0o644})
		_, _ = w.Write(shardSample(i))
	}
	w.Close()
	return out.Bytes()
}

// readShardSample fails the test on wrong bytes, and returns any error.
func readShardSample(t *testing.T, point string, i int) error {
	t.Helper()
	got, err := os.ReadFile(fmt.Sprintf("%s/samples/%08d/sample.bin", point, i))
	if err == nil && !bytes.Equal(got, shardSample(i)) {
		t.Fatalf("sample %d has wrong bytes", i)
	}
	return err
}

func expectShardSamples(t *testing.T, point string, numbers ...int) {
	t.Helper()
	for _, i := range numbers {
		if err := readShardSample(t, point, i); err != nil {
			t.Fatal(err)
		}
	}
}

// onNewMachine gives the commands that follow an empty cache directory.
func onNewMachine(t *testing.T) string {
	dir := t.TempDir()
	t.Setenv("XDG_CACHE_HOME", dir)
	return dir
}

func mountedFrom(t *testing.T, s *remotetest.Site, args ...string) string {
	t.Helper()
	return mounted(t, append([]string{"--endpoint-url", s.Endpoint}, args...)...)
}

// eachFileIn visits the regular files below dir, by their relative names.
func eachFileIn(t *testing.T, dir string, visit func(name string, content []byte)) {
	t.Helper()
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		content, err := os.ReadFile(filepath.Join(dir, name))
		visit(name, content)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

// TestFixturesAtURLs holds every format to its manifest on S3 and on a web server.
func TestFixturesAtURLs(t *testing.T) {
	t.Chdir(testenv.Testdata())
	test := func(t *testing.T, s *remotetest.Site) {
		var uploads errgroup.Group
		uploads.SetLimit(16)
		eachFileIn(t, ".", func(name string, content []byte) {
			uploads.Go(func() error {
				s.Put(name, content)
				return nil
			})
		})
		_ = uploads.Wait()
		for _, c := range fixture.All(t) {
			name, args := c.Group+"/"+c.Name, []string{"--endpoint-url", s.Endpoint}
			needsGlob := strings.ContainsAny(strings.Join(c.Args, ""), "*?[#%")
			// A remote file with an unusual name is not searched for a late signature.
			if c.Exit != 0 || needsGlob && s.Endpoint == "" || name == "hdf5/user-block" {
				continue
			}
			maps.DeleteFunc(c.Expect, func(name string, check fixture.Check) bool { // These hold the source's local name.
				return strings.Contains(name, "__url__") || check.Text != nil && strings.Contains(*check.Text, "__url__")
			})
			for _, arg := range c.Args {
				args = append(args, strings.Replace(arg, c.Group+"/", s.Root+c.Group+"/", 1))
			}
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				if c.NeedsFFmpeg() {
					testenv.Program(t, "ffmpeg")
				}
				tree, got := openArgs(t, args)
				checkCase(t, c, got, tree)
			})
		}
	}
	t.Run("web", func(t *testing.T) { test(t, remotetest.NewWebSite(t)) })
	t.Run("s3", func(t *testing.T) { test(t, remotetest.NewS3Site(t, "private")) })
}

func TestRemoteShardsAreNumberedInNaturalOrder(t *testing.T) {
	remotetest.InBuckets(t, "public", func(t *testing.T, s *remotetest.Site) {
		for i := range 11 {
			s.Put(fmt.Sprintf("train-%d.tar", i), shardOf(2*i, 2))
		}
		t.Setenv("AWS_SECRET_ACCESS_KEY", "wrong")
		for _, pattern := range []string{"train-*.tar", "train-{0..10}.tar"} {
			expectShardSamples(t, mountedFrom(t, s, "--no-sign-request", s.Root+pattern), 0, 5, 19, 21)
		}
		for pattern, status := range map[string]int{"val-*.tar": exitUnsupported, "train-{9..11}.tar": exitUnsupported} {
			if got := arrayfs(t, "ls", "--endpoint-url", s.Endpoint, "--no-sign-request", s.Root+pattern); got.status != status {
				t.Errorf("%s: %+v", pattern, got)
			}
		}
	})
}

func TestRemoteMountOutlivesMishaps(t *testing.T) {
	remotetest.Everywhere(t, func(t *testing.T, s *remotetest.Site) {
		const count = 100
		s.Put("a.tar", shardOf(0, count))
		mishaps := []remotetest.Mishap{remotetest.Status(503), remotetest.Reset, remotetest.BreakAfter(70_000, false), remotetest.Status(429)}
		var requests atomic.Int64
		s.Inject(remotetest.Always, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
			if n := int(requests.Add(1)); n%2 == 1 {
				mishaps[n/2%len(mishaps)](w, r, server)
			} else {
				server.ServeHTTP(w, r)
			}
		})
		point := mountedFrom(t, s, "--disk-cache-size", "0", "--cache-size", "1MiB", s.Root+"a.tar")
		expectShardSamples(t, point, rand.New(rand.NewPCG(1, 2)).Perm(count)...)
	})
}

func TestRemoteOutageAndReplacementGiveEIO(t *testing.T) {
	remotetest.WhereFilesChange(t, func(t *testing.T, s *remotetest.Site) {
		s.Put("a.tar", shardOf(0, 100))
		arrayfs(t, "index", "--endpoint-url", s.Endpoint, "--disk-cache-size", "0", s.Root+"a.tar").succeeded(t)
		logFile := filepath.Join(t.TempDir(), "log")
		point := mountedFrom(t, s, "--log-file", logFile, s.Root+"a.tar")
		failsWith := func(i int, cause string) {
			t.Helper()
			err := readShardSample(t, point, i)
			if said, _ := os.ReadFile(logFile); !errors.Is(err, syscall.EIO) || !strings.Contains(string(said), cause) {
				t.Errorf("sample %d gave %v, and the log says %s", i, err, said)
			}
		}
		s.Inject(remotetest.Always, remotetest.Status(403))
		failsWith(30, "403")
		s.Inject(0, nil)
		expectShardSamples(t, point, 30)
		s.Put("a.tar", shardOf(1000, 100))
		failsWith(80, "replaced")

		got, err := os.ReadFile(mountedFrom(t, s, s.Root+"a.tar") + "/files/001030.bin")
		if err != nil || !bytes.Equal(got, shardSample(1030)) {
			t.Errorf("the next mount does not show the new object: %v", err)
		}
	})
}

func TestABackgroundMountRenewsCredentialsFromARelativePath(t *testing.T) {
	s := remotetest.NewS3Site(t, "private")
	s.Put("a.tar", shardOf(0, 100))
	arrayfs(t, "index", "--endpoint-url", s.Endpoint, "--disk-cache-size", "0", s.Root+"a.tar").succeeded(t)
	dir, point := t.TempDir(), mountPoint(t)
	keys := fmt.Appendf(nil, "[default]\naws_access_key_id=%s\naws_secret_access_key=%s\n", os.Getenv("AWS_ACCESS_KEY_ID"), os.Getenv("AWS_SECRET_ACCESS_KEY"))
	check(t, os.WriteFile(filepath.Join(dir, "keys"), keys, 0o600))
	t.Setenv("AWS_ACCESS_KEY_ID", "")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "")
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", "keys")
	mount := command(t, "arrayfs", "mount", "--endpoint-url", s.Endpoint, s.Root+"a.tar", point)
	mount.Dir = dir
	finish(t, mount).succeeded(t)
	s.Inject(1, func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		http.Error(w, "<Error><Code>ExpiredToken</Code></Error>", http.StatusBadRequest)
	})
	s.Traffic()
	expectShardSamples(t, point, 60)
	if requests, _ := s.Traffic(); requests < 2 {
		t.Errorf("%d requests", requests)
	}
}

func TestServerThatIgnoresRangesMounts(t *testing.T) {
	s := remotetest.NewWebSite(t)
	s.Put("a.tar", shardOf(0, 200))
	s.Inject(remotetest.Always, remotetest.Without("Range"))
	expectShardSamples(t, mounted(t, "--cache-size", "1MiB", s.Root+"a.tar"), 199, 3, 120, 0)
}

func TestWildcardOverHTTPIsExplained(t *testing.T) {
	if got := arrayfs(t, "ls", remotetest.NewWebSite(t).Root+"train-*.tar"); !strings.Contains(got.stderr, "wildcards do not work") {
		t.Errorf("%+v", got)
	}
}

func TestHTTPSNeedsATrustedCertificate(t *testing.T) {
	shard := shardOf(0, 3)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(shard))
	}))
	server.Config.ErrorLog = log.New(t.Output(), "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	if got := arrayfs(t, "info", server.URL+"/a.tar"); got.status != exitFailure || !strings.Contains(got.stderr, "certificate") {
		t.Errorf("%+v", got)
	}
	trusted := filepath.Join(t.TempDir(), "trusted.pem")
	if err := os.WriteFile(trusted, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o644); err != nil {
		t.Fatal(err)
	}
	t.Setenv("SSL_CERT_FILE", trusted)
	expectShardSamples(t, mounted(t, server.URL+"/a.tar"), 2, 0)
}

func TestOnly404IsAMissingChunk(t *testing.T) {
	remotetest.WhereFilesChange(t, func(t *testing.T, s *remotetest.Site) {
		s.Put("a.zarr/.zarray", []byte(`{"zarr_format": 2, "shape": [3, 2], "chunks": [1, 2], "dtype": "|u1",
			"fill_value": 7, "order": "C", "compressor": null, "filters": null}`))
		s.Put("a.zarr/0.0", []byte{1, 2})
		point := mountedFrom(t, s, s.Root+"a.zarr")
		for _, code := range []int{400, 403, 410} {
			s.Inject(remotetest.Always, remotetest.Status(code))
			if got, err := os.ReadFile(point + "/frames/raw/00000002.raw"); !errors.Is(err, syscall.EIO) {
				t.Errorf("%d gave %v, %v", code, got, err)
			}
		}
		s.Inject(0, nil)
		if got, err := os.ReadFile(point + "/data.raw"); err != nil || !bytes.Equal(got, []byte{1, 2, 7, 7, 7, 7}) {
			t.Errorf("got %v, %v", got, err)
		}
	})
}

func TestDiskCacheStaysWithinItsSize(t *testing.T) {
	const limit = 1 << 20
	s, cache := remotetest.NewWebSite(t), onNewMachine(t)
	s.Put("a.tar", shardOf(0, 200))
	arrayfs(t, "info", "--disk-cache-size", fmt.Sprint(limit), s.Root+"a.tar").succeeded(t)
	used := 0
	eachFileIn(t, filepath.Join(cache, "arrayfs", "blocks"), func(_ string, content []byte) { used += len(content) })
	if used > limit || used < limit/4 {
		t.Errorf("the cache holds %d bytes", used)
	}
}

func TestSecretsAreShownNowhere(t *testing.T) {
	const secret = "hush"
	s, cache, indexes := remotetest.NewWebSite(t), onNewMachine(t), t.TempDir()
	s.Put("0.tar", shardOf(0, 50))
	s.Put("1.tar", shardOf(50, 50)[:1<<20]) // cut, for a warning that names it
	s.Put("outer.tar", []byte(readText(t, testenv.Testdata("streams", "one.tar.gz"))))
	s.Inject(remotetest.Always, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if _, password, _ := r.BasicAuth(); password != secret || r.URL.Query().Get("sig") != secret+"/x.d/" {
			t.Errorf("%s came without its credentials", r.URL)
		}
		server.ServeHTTP(w, r)
	})
	signed := func(name string) string {
		return strings.Replace(s.Root, "://", "://me:"+secret+"@", 1) + name + "?sig=" + secret + "/x.d/"
	}
	shown := map[string]string{}
	note := func(name string, content []byte) { shown[name] = string(content) }
	run := func(status int, args ...string) {
		t.Helper()
		got := arrayfs(t, args...)
		if shown[fmt.Sprint(args)] = got.stdout + got.stderr; got.status != status {
			t.Errorf("%v: %+v", args, got)
		}
	}
	run(0, "index", "--disk-cache-size", "0", signed("{0..1}.tar"), "--index-dir", indexes)
	eachFileIn(t, indexes, func(name string, content []byte) { s.Put("indexes/"+name, content) })
	point := mountPoint(t)
	run(0, "mount", "--index-dir", signed("indexes"), "train="+signed("{0..1}.tar"), point)
	expectShardSamples(t, point+"/train", 3)
	run(0, "info", signed("outer.tar.d/files"))
	run(exitUnsupported, "info", signed("outer.tar.d/absent"))
	run(exitUnsupported, "info", signed("absent.tar"))
	run(exitUsage, "info", signed("0.tar"), "val="+signed("1.tar"))
	run(exitUsage, "info", "--spec", signed("absent.json"), signed("0.tar"))
	run(exitUsage, "info", "--sig-dims", signed("0.tar"))
	run(exitUsage, signed("0.tar"))
	run(exitFailure, "unmount", signed("0.tar"))
	note("__url__", []byte(readText(t, point+"/train/columns/__url__.jsonl")))
	s.Inject(remotetest.Always, remotetest.Status(403))
	if err := readShardSample(t, point+"/train", 40); !errors.Is(err, syscall.EIO) {
		t.Errorf("a refused read gave %v", err)
	}
	run(0, "status", "--json")
	for _, name := range []string{"/proc/self/mountinfo", point + "/info.json", point + "/train/info.json"} {
		shown[name] = readText(t, name)
	}
	eachFileIn(t, cache, note)
	eachFileIn(t, indexes, note)
	for _, place := range slices.Sorted(maps.Keys(shown)) {
		if strings.Contains(shown[place], secret) {
			t.Errorf("%s shows it: %.500q", place, shown[place])
		}
	}
}

func TestDaskExampleReadsEachSampleOnce(t *testing.T) {
	testenv.FUSE(t)
	python, s := testenv.Python(t, "distributed"), remotetest.NewS3Site(t, "private")
	const shards, each = 5, 7
	for i := range shards {
		s.Put(fmt.Sprintf("train-%d.tar", i), shardOf(i*each, each))
	}
	t.Setenv("AWS_ENDPOINT_URL_S3", s.Endpoint)
	indexes, temp, source := t.TempDir(), t.TempDir(), s.Root+"train-*.tar"
	arrayfs(t, "index", source, "--index-dir", indexes).succeeded(t)
	onNewMachine(t)
	cmd := command(t, python, testenv.Path("examples", "dask_shards.py"), "--workers=2", "--batch=4", "--index-dir", indexes, source)
	cmd.Env = append(os.Environ(), "TMPDIR="+temp)
	lines := strings.Split(strings.TrimSpace(finish(t, cmd).succeeded(t)), "\n")
	if len(lines) != shards*each {
		t.Fatalf("got %q", lines)
	}
	workers := map[string]bool{}
	for i, line := range lines {
		worker, ok := strings.CutPrefix(line, fmt.Sprintf("%d\t%06d\t%08x\t", i, i, crc32.ChecksumIEEE(shardSample(i))))
		if workers[worker] = true; !ok {
			t.Errorf("line %d is %q", i, line)
		}
	}
	if left, _ := filepath.Glob(filepath.Join(temp, "arrayfs-*")); len(workers) != 2 || len(left) > 0 {
		t.Errorf("the workers were %v, and left %v", workers, left)
	}
}

func TestAPassingFailureIsNotSavedAsDamage(t *testing.T) {
	const samples = 200
	var stored bytes.Buffer
	w, _ := gzip.NewWriterLevel(&stored, gzip.NoCompression)
	_, _ = w.Write(shardOf(0, samples))
	w.Close()
	s := remotetest.NewWebSite(t)
	s.Put("a.tar.gz", stored.Bytes())
	onNewMachine(t)
	s.Inject(remotetest.Always, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		var first int
		if _, _ = fmt.Sscanf(r.Header.Get("Range"), "bytes=%d-", &first); first > 2<<20 {
			server = http.NotFoundHandler()
		}
		server.ServeHTTP(w, r)
	})
	if got := arrayfs(t, "ls", s.Root+"a.tar.gz", "--path", "files"); got.status != exitFailure {
		t.Errorf("with the server failing: %+v", got)
	}
	s.Inject(0, nil)
	if got := arrayfs(t, "ls", s.Root+"a.tar.gz", "--path", "files"); got.status != 0 || strings.Count(got.stdout, "\n") != samples {
		t.Errorf("with the server healthy: %+v", got)
	}
}
