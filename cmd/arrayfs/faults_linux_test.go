package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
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
	"github.com/arrayfs/arrayfs/internal/data/dtype"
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
var panicky = &formats.Format{Name: "panicky", Open: func(_ context.Context, env *formats.Env, _ formats.Input) (formats.Dataset, error) {
	chunk := []int64{1, 8192}
	data, err := tiles.Tiled(env.Runtime, tiles.Grid{
		Type: dtype.Uint8, Shape: []int64{3, chunk[1]}, Tile: chunk, Chunks: chunk,
		Open: func(_ context.Context, at []int64) (tiles.Tile, error) {
			return tiles.Tile{Decode: func(_ context.Context, _ int, dst []byte) error {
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
