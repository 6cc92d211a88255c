package main

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/all"
	fuse "github.com/arrayfs/arrayfs/fs"
	"github.com/arrayfs/arrayfs/internal/dtype"
	"github.com/arrayfs/arrayfs/internal/mounts"
	"github.com/arrayfs/arrayfs/internal/testenv"
	"github.com/arrayfs/arrayfs/nodes"
	"github.com/arrayfs/arrayfs/tiles"
)

// statusAt ends the test unless the mount's server answers.
func statusAt(t testing.TB, point string) mounts.Status {
	t.Helper()
	mount, _ := mounts.At(point)
	status := mount.Status()
	if status.Unreachable != "" {
		t.Fatal("the server is gone:", status.Unreachable)
	}
	return status
}

// waitUntil polls for what gives no event.
func waitUntil(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for end := time.Now().Add(hangLimit); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(end) {
			t.Fatal("gave up waiting until", what)
		}
	}
}

// overwrite goes backwards, and so meets a reader that is going forwards.
func overwrite(name string) error {
	file, err := os.OpenFile(name, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	info, _ := file.Stat()
	piece := bytes.Repeat([]byte{0xee}, 16<<10)
	for end := info.Size(); end > 0 && err == nil; end -= int64(len(piece)) {
		n := min(end, int64(len(piece)))
		_, err = file.WriteAt(piece[:n], end-n)
	}
	return errors.Join(err, file.Close())
}

var sourceChanges = map[string]func(name string, was fs.FileInfo) error{
	"cut":         func(name string, was fs.FileInfo) error { return os.Truncate(name, was.Size()/2+1) },
	"emptied":     func(name string, _ fs.FileInfo) error { return os.Truncate(name, 0) },
	"overwritten": func(name string, _ fs.FileInfo) error { return overwrite(name) },
	"overwritten with its old time": func(name string, was fs.FileInfo) error {
		return errors.Join(overwrite(name), os.Chtimes(name, was.ModTime(), was.ModTime()))
	},
	"replaced": func(name string, was fs.FileInfo) error {
		return errors.Join(os.WriteFile(name+".new", make([]byte, was.Size()), 0o644), os.Rename(name+".new", name))
	},
	"renamed": func(name string, _ fs.FileInfo) error { return os.Rename(name, name+".old") },
	"deleted": func(name string, _ fs.FileInfo) error { return os.Remove(name) },
}

func TestAChangedSourceGivesOldBytesOrEIO(t *testing.T) {
	const count, size = 12, 100_000
	members, frames := noisyMembers("m", count, size), contents{}
	cube := noise("cube", count*size)
	for i := range count {
		frames[fmt.Sprintf("frames/raw/%08d.raw", i)] = cube[i*size:][:size]
	}
	for _, src := range []struct {
		name string
		data []byte
		want contents
	}{
		{"a.tar", tarOf(members), members.below("files")},
		{"a.tar.gz", gzipOf(tarOf(members)), members.below("files")},
		{"a.zip", zipOf(members), members.below("files")},
		{"a.npy", npyOf("'|u1'", fmt.Sprint(count, ",", size), cube), frames},
	} {
		for how, change := range sourceChanges {
			for _, way := range []string{"mmap", "pread"} {
				t.Run(src.name+" "+how+" "+way, func(t *testing.T) {
					t.Parallel()
					name := writeOne(t, src.name, src.data)
					point := mounted(t, "--io", way, "--cache-size", "512KiB", name)
					first := src.want.names()[0]
					checkFiles(t, os.DirFS(point), contents{first: src.want[first]}, false)
					was, err := os.Stat(name)
					check(t, errors.Join(err, change(name, was)))
					checkFiles(t, os.DirFS(point), src.want, true)
					statusAt(t, point)
				})
			}
		}
	}
}

// With pread the server checks the source after it has the bytes, so not even
// a write in the middle of a reply shows.
func TestPreadNeverServesAConcurrentWrite(t *testing.T) {
	t.Parallel()
	want := noise("long", 1<<20)
	for range 10 {
		name := writeOne(t, "a.tar", tarOf(contents{"long": want}))
		readDuringWrite(t, filepath.Join(mounted(t, "--io", "pread", name), "files/long"), syscall.O_DIRECT, want, name)
	}
}

func TestAFileThatTheKernelReadsItselfShowsNoWrite(t *testing.T) {
	t.Parallel()
	testenv.Root(t)
	want := noise("long", 16<<20)
	name := writeOne(t, "long", want)
	point := mounted(t, filepath.Dir(name))
	if readFile(t, filepath.Join(point, "long")); statusAt(t, point).MmapBytes > 0 {
		t.Skip("this kernel or file system has no FUSE passthrough")
	}
	readDuringWrite(t, filepath.Join(point, "long"), 0, want, name)
}

// readDuringWrite overwrites a source while readers go through a file of its mount until they fail.
func readDuringWrite(t *testing.T, name string, flags int, want []byte, source string) {
	file, err := os.OpenFile(name, os.O_RDONLY|flags, 0)
	check(t, err)
	defer file.Close()
	var readers, started sync.WaitGroup
	for range 4 {
		started.Add(1)
		readers.Go(func() {
			begin := sync.OnceFunc(started.Done)
			defer begin()
			for got := make([]byte, len(want)); ; begin() {
				n, err := file.ReadAt(got, 0)
				if !bytes.Equal(got[:n], want[:n]) {
					t.Error("bytes of the write were served")
					return
				} else if err != nil {
					return
				}
			}
		})
	}
	started.Wait()
	check(t, overwrite(source))
	readers.Wait()
}

// A stallingServer serves one file, and can leave requests unanswered.
type stallingServer struct {
	url string
	// answers is how many more requests are answered.
	answers atomic.Int64
	stalled chan struct{}
}

func serveFile(t *testing.T, name string, data []byte) *stallingServer {
	s := &stallingServer{stalled: make(chan struct{}, 1)}
	s.resume()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path != "/"+name:
			http.NotFound(w, r)
		case s.answers.Add(-1) >= 0:
			w.Header().Set("ETag", `"1"`)
			http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(data))
		default:
			select {
			case s.stalled <- struct{}{}:
			default:
			}
			select {
			case <-r.Context().Done():
			case <-t.Context().Done():
			}
		}
	}))
	t.Cleanup(server.Close)
	s.url = server.URL + "/" + name
	return s
}

func (s *stallingServer) resume() { s.answers.Store(1 << 40) }

func (s *stallingServer) awaitStall(t *testing.T) {
	t.Helper()
	select {
	case <-s.stalled:
	case <-time.After(hangLimit):
		t.Fatal("no request came")
	}
}

var cachedMembers = sync.OnceValues(func() ([]byte, contents) {
	members := noisyMembers("m", 400, 8000)
	return gzipOf(tarOf(members)), members.below("files")
})

// cachedSource returns a compressed tar on a server, which leaves indexes and
// blocks in the cache, and what its tree holds.
func cachedSource(t *testing.T) (*stallingServer, contents) {
	data, want := cachedMembers()
	return serveFile(t, "a.tar.gz", data), want
}

// ownCache gives the test's commands an empty cache directory.
func ownCache(t *testing.T) string {
	dir := t.TempDir()
	t.Setenv("XDG_CACHE_HOME", dir)
	return dir
}

func TestAMountAfterKillWhileIndexingIsCorrect(t *testing.T) {
	for answers := range int64(3) {
		ownCache(t)
		server, want := cachedSource(t)
		server.answers.Store(answers)
		point := mountPoint(t)
		killed := command(t, "arrayfs", "mount", "-f", server.url, point)
		check(t, killed.Start())
		server.awaitStall(t)
		check(t, killed.Process.Kill())
		_ = killed.Wait() // it was killed
		server.resume()
		arrayfs(t, "mount", server.url, point).succeeded(t)
		checkFiles(t, os.DirFS(point), want, false)
	}
}

// spoil changes every file below dir, and ends the test if there is none.
func spoil(t *testing.T, dir string, change func(name string, data []byte) error) {
	spoiled := 0
	check(t, filepath.WalkDir(dir, func(name string, entry fs.DirEntry, err error) error {
		if data, _ := os.ReadFile(name); err == nil && entry.Type().IsRegular() && len(data) > 0 {
			spoiled++
			return change(name, data)
		}
		return err
	}))
	if spoiled == 0 {
		t.Fatal("nothing was cached")
	}
}

func TestABadCacheEndsInACorrectMount(t *testing.T) {
	filled := func(change func(name string, data []byte) error) func(*testing.T, string, string) {
		return func(t *testing.T, cache, url string) {
			arrayfs(t, "ls", url).succeeded(t)
			spoil(t, cache, change)
		}
	}
	flip := func(at func(size int) int) func(*testing.T, string, string) {
		return filled(func(name string, data []byte) error {
			data[at(len(data))] ^= 0x10
			return os.WriteFile(name, data, 0o600)
		})
	}
	for name, prepare := range map[string]func(t *testing.T, cache, url string){
		"full": func(t *testing.T, cache, _ string) {
			testenv.Root(t)
			check(t, syscall.Mount("full", cache, "tmpfs", 0, "size=8k"))
			t.Cleanup(func() { check(t, syscall.Unmount(cache, syscall.MNT_DETACH)) })
		},
		"unwritable":        func(t *testing.T, cache, _ string) { writeFile(t, filepath.Join(cache, "arrayfs"), nil) },
		"cut":               filled(func(name string, data []byte) error { return os.Truncate(name, int64(len(data)/2)) }),
		"zeroed":            filled(func(name string, data []byte) error { return os.WriteFile(name, make([]byte, len(data)), 0o600) }),
		"flipped early":     flip(func(size int) int { return min(9, size-1) }),
		"flipped halfway":   flip(func(size int) int { return size / 2 }),
		"flipped at an end": flip(func(size int) int { return size - 1 }),
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("TMPDIR", t.TempDir()) // where the log goes if the cache cannot take it
			server, want := cachedSource(t)
			prepare(t, ownCache(t), server.url)
			checkFiles(t, os.DirFS(mounted(t, "--cache-size", "1MiB", server.url)), want, false)
		})
	}
}

func TestACacheThatIsLostWhileMountedGivesNoWrongByte(t *testing.T) {
	for name, c := range map[string]struct {
		change  func(name string, data []byte) error
		mayFail bool
	}{
		"deleted": {func(name string, _ []byte) error { return os.Remove(name) }, false},
		"emptied": {func(name string, _ []byte) error { return os.Truncate(name, 0) }, true},
	} {
		t.Run(name, func(t *testing.T) {
			server, want := cachedSource(t)
			cache := ownCache(t)
			arrayfs(t, "ls", server.url).succeeded(t)
			point := mounted(t, "--cache-size", "1MiB", server.url)
			_, err := os.Stat(filepath.Join(point, want.names()[0]))
			check(t, err)
			spoil(t, cache, c.change)
			checkFiles(t, os.DirFS(point), want, c.mayFail)
			statusAt(t, point)
		})
	}
}

func TestMountsIndexOneSourceAtOnce(t *testing.T) {
	ownCache(t)
	data, want := cachedMembers()
	name := writeOne(t, "a.tar.gz", data)
	points := []string{mountPoint(t), mountPoint(t), mountPoint(t)}
	var mounting sync.WaitGroup
	for _, point := range points {
		mounting.Go(func() {
			if said, err := command(t, "arrayfs", "mount", name, point).CombinedOutput(); err != nil {
				t.Errorf("%v: %s", err, said)
			}
		})
	}
	mounting.Wait()
	for _, point := range append(points, mounted(t, name)) {
		checkFiles(t, os.DirFS(point), want, false)
	}
}

func TestMountingOverADeadMountWorks(t *testing.T) {
	t.Parallel()
	members := noisyMembers("m", 3, 100)
	name := writeOne(t, "a.tar", tarOf(members))
	point := mounted(t, name)
	held, err := os.Open(filepath.Join(point, "files"))
	check(t, err)
	defer held.Close()
	check(t, syscall.Kill(statusAt(t, point).PID, syscall.SIGKILL))
	dead, _ := mounts.At(point)
	waitUntil(t, "the mount is dead", dead.Dead)
	arrayfs(t, "mount", name, point).succeeded(t)
	checkFiles(t, os.DirFS(point), members.below("files"), false)
}

func TestAnInterruptedReaderLeavesAStalledServer(t *testing.T) {
	data := tarOf(contents{"long": noise("long", 8<<20), "long.txt.gz": gzipOf(noise("field", 4<<20))})
	for name, script := range map[string]string{
		"read":        "exec dd if=files/long of=/dev/null bs=64k skip=64",
		"direct read": "exec dd if=files/long of=/dev/null bs=64k skip=64 iflag=direct",
		"lookup":      "exec ls samples/00000000/sample.txt",
	} {
		for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
			t.Run(name+" "+signal.String(), func(t *testing.T) {
				t.Parallel()
				server := serveFile(t, "a.tar", data)
				point := mounted(t, "--remote-timeout", "1h", "--disk-cache-size", "0", "--cache-size", "1MiB", server.url)
				server.answers.Store(0)
				reader := command(t, "sh", "-c", `cd "$0" && `+script, point)
				check(t, reader.Start())
				server.awaitStall(t)
				check(t, reader.Process.Signal(signal))
				left := make(chan error, 1)
				go func() { left <- reader.Wait() }()
				select {
				case <-left:
				case <-time.After(hangLimit / 6):
					t.Error("the reader still waits for the server")
				}
				_, err := os.ReadFile(filepath.Join(point, "info.json"))
				check(t, err)
				server.resume()
			})
		}
	}
}

func TestAMountPointInsideItsSourceDoesNotDeadlock(t *testing.T) {
	members := noisyMembers("m", 3, 100)
	for _, c := range []struct{ name, source, point, files string }{
		{"below a mirrored directory", ".", "sub/mnt", "sub/a.tar.d/files"},
		{"on a mirrored directory", "sub", "sub", "a.tar.d/files"},
		{"above a mirrored directory", "sub", ".", "a.tar.d/files"},
		{"on the directory of a file", "sub/a.tar", "sub", "files"},
		{"beside a link to it", "sub", "sub/mnt", "a.tar.d/files"},
	} {
		for _, follow := range []string{"--follow-links=false", "--follow-links=true"} {
			t.Run(c.name+" "+follow, func(t *testing.T) {
				t.Parallel()
				testenv.FUSE(t)
				dir := writeAll(t, contents{"sub/a.tar": tarOf(members)})
				check(t, os.Symlink("mnt/a.tar", filepath.Join(dir, "sub/link.tar")))
				point := filepath.Join(dir, c.point)
				arrayfs(t, "mount", follow, filepath.Join(dir, c.source), point).succeeded(t)
				server := statusAt(t, point).PID
				t.Cleanup(func() { arrayfs(t, "unmount", "--lazy", point).succeeded(t) })
				watchdog := time.AfterFunc(hangLimit/6, func() { _ = syscall.Kill(server, syscall.SIGKILL) })
				defer watchdog.Stop()
				finish(t, command(t, "ls", "-lR", point)) // the link leads nowhere, which is an error
				checkFiles(t, os.DirFS(point), members.below(c.files), false)
				held, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", server))
				own, err := os.Stat(point)
				check(t, err)
				for _, fd := range held {
					if info, err := os.Stat(fd); err == nil && info.Sys().(*syscall.Stat_t).Dev == own.Sys().(*syscall.Stat_t).Dev {
						t.Errorf("the server holds %s of its own mount, and so cannot end", info.Name())
					}
				}
			})
		}
	}
}

// panicky is a format of three chunks, the second of which cannot be decoded.
var panicky = &formats.Format{Name: "panicky", Open: func(env *formats.Env, _ formats.Input) (formats.Dataset, error) {
	chunk := []int64{1, 8192}
	data, err := tiles.Tiled(env.Cache, tiles.Grid{
		Type: dtype.Uint8, Shape: []int64{3, chunk[1]}, Tile: chunk, Chunks: chunk,
		Open: func(at []int64) (tiles.Tile, error) {
			return tiles.Tile{Decode: func(_ int, dst []byte) error {
				if at[0] == 1 {
					panic("a bug in a decoder")
				}
				copy(dst, noise(fmt.Sprint(at[0]), len(dst)))
				return nil
			}}, nil
		},
	})
	return &formats.Array{Data: data}, err
}}

func TestADecodersPanicFailsThatReadOnly(t *testing.T) {
	registered := all.Formats
	all.Formats = append(slices.Clip(registered), panicky)
	defer func() { all.Formats = registered }()
	tree, err := nodes.Open([]string{writeOne(t, "a", []byte("a"))}, nodes.Options{Format: panicky.Name})
	check(t, err)
	point := mountPoint(t)
	server, err := fuse.Mount(tree, point, fuse.Options{})
	check(t, err)
	for range 2 {
		for _, name := range []string{"frames/raw/00000001.raw", "data.raw"} {
			if _, err := os.ReadFile(filepath.Join(point, name)); !errors.Is(err, syscall.EIO) {
				t.Errorf("%s gives %v, want EIO", name, err)
			}
		}
		checkFiles(t, os.DirFS(point), contents{"00000000.raw": noise("0", 8192), "00000002.raw": noise("2", 8192)}.below("frames/raw"), false)
	}
	check(t, server.Unmount())
	<-server.Done()
	check(t, tree.Close())
}
