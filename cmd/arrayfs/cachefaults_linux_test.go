package main

import (
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"testing"

	"github.com/arrayfs/arrayfs/internal/testenv"
)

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
