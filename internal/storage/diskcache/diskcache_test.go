package diskcache

import (
	"bytes"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/sirupsen/logrus/hooks/test"

	"github.com/arrayfs/arrayfs/internal/storage/cachedir"
)

// value fills one page, with its checksum.
func value(key string) []byte { return bytes.Repeat([]byte(key), pageSize)[:pageSize-sumSize] }

// holds reports a hit, and fails the test on wrong bytes.
func holds(t *testing.T, c *Cache, key string) bool {
	t.Helper()
	dst := make([]byte, pageSize)
	n, ok := c.Get(key, dst)
	if ok && !bytes.Equal(dst[:n], value(key)) {
		t.Errorf("key %s gave other bytes", key)
	}
	return ok
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestLeastRecentlyUsedGoesFirst(t *testing.T) {
	c := New(t.TempDir(), 3*pageSize, nil)
	for i, key := range []string{"a", "b", "c"} {
		c.Put(key, value(key))
		path, _ := c.locate(key)
		must(t, os.Chtimes(path, time.Time{}, time.Now().Add(time.Duration(i-5)*time.Hour)))
	}
	holds(t, c, "a")
	c.Put("d", value("d"))
	for key, want := range map[string]bool{"a": true, "b": false, "c": true, "d": true} {
		if holds(t, c, key) != want || c.Has(key) != want {
			t.Errorf("key %s: want present to be %v", key, want)
		}
	}
}

// Handles share nothing but the directory, as processes do.
func TestManyHandlesKeepOneBound(t *testing.T) {
	const limit = 20 * pageSize
	dir := t.TempDir()
	var writers sync.WaitGroup
	for w := range 4 {
		writers.Go(func() {
			c := New(dir, limit, nil)
			for i := range 100 {
				key := fmt.Sprint((i*7 + w) % 90)
				c.Put(key, value(key))
				holds(t, c, fmt.Sprint(i))
			}
		})
	}
	writers.Wait()
	if usage, err := Measure(dir); err != nil || usage.Bytes > limit || usage.Files == 0 {
		t.Errorf("usage %+v, error %v", usage, err)
	}
}

func TestCorruptBlockIsAMiss(t *testing.T) {
	for name, spoil := range map[string]func(own, other []byte) []byte{
		"flipped":        func(own, _ []byte) []byte { own[9] ^= 1; return own },
		"cut":            func(own, _ []byte) []byte { return own[:100] },
		"empty":          func(_, _ []byte) []byte { return nil },
		"zeroed":         func(own, _ []byte) []byte { clear(own); return own },
		"grown":          func(own, _ []byte) []byte { return append(own, own...) },
		"of another key": func(_, other []byte) []byte { return other },
	} {
		t.Run(name, func(t *testing.T) {
			c := New(t.TempDir(), DefaultLimit, nil)
			stored := func(key string) []byte {
				c.Put(key, value(key))
				path, _ := c.locate(key)
				b, err := os.ReadFile(path)
				must(t, err)
				return b
			}
			path, _ := c.locate("a")
			must(t, os.WriteFile(path, spoil(stored("a"), stored("b")), 0o600))
			if holds(t, c, "a") || c.Has("a") {
				t.Error("the block is still there")
			}
		})
	}
}

func TestRunsKeepEachBlockInItsPlace(t *testing.T) {
	const size = 64 << 10
	aligned, err := syscall.Mmap(-1, 0, 4*size, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_ANON|syscall.MAP_PRIVATE)
	must(t, err)
	defer func() { must(t, syscall.Munmap(aligned)) }()
	_, _ = rand.NewChaCha8([32]byte{}).Read(aligned)
	c := New(t.TempDir(), DefaultLimit, nil)
	path, _ := c.locate("a")
	read := func(i int, want []byte) bool {
		run, got := c.Open("a", size), make([]byte, len(want))
		if run == nil {
			return false
		}
		defer run.Close()
		ok := run.Read(i, got)
		if ok && !bytes.Equal(got, want) {
			t.Errorf("block %d has other bytes", i)
		}
		return ok
	}
	// The disk itself refuses memory that begins inside a page.
	for _, data := range [][]byte{aligned, aligned[:2*size+1], aligned[:3*size-1], aligned[:2*size+pageSize], aligned[1:]} {
		blocks := slices.Collect(slices.Chunk(data, size))
		c.PutRun("a", blocks)
		for i, block := range blocks {
			if !read(i, block) {
				t.Errorf("block %d of %d bytes is missing", i, len(data))
			}
		}
		stored, err := os.ReadFile(path)
		must(t, err)
		sums := stored[len(data):]
		swapped := slices.Concat(blocks[1], blocks[0], data[2*size:], sums[sumSize:2*sumSize], sums[:sumSize], sums[2*sumSize:])
		for _, spoiled := range [][]byte{swapped, stored[:len(stored)-sumSize], stored[:size+sumSize], append(stored, 0)} {
			must(t, os.WriteFile(path, spoiled, 0o600))
			if read(0, blocks[0]) || c.Has("a") {
				t.Errorf("a spoiled run of %d bytes is still there", len(data))
			}
		}
	}
}

func TestCorruptLedgerKeepsTheBound(t *testing.T) {
	c := New(t.TempDir(), 2*pageSize, nil)
	for _, key := range []string{"a", "b", "c", "d"} {
		must(t, os.WriteFile(filepath.Join(c.dir, "ledger"), make([]byte, 16), 0o600))
		c.Put(key, value(key))
	}
	if usage, _ := Measure(c.dir); usage.Bytes > c.Limit() {
		t.Errorf("usage %+v", usage)
	}
}

func TestFullDiskIsLoggedOnceAndLeavesNothing(t *testing.T) {
	log, lines := test.NewNullLogger()
	c := New(t.TempDir(), DefaultLimit, log)
	var before syscall.Rlimit
	must(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &before))
	signal.Ignore(syscall.SIGXFSZ)
	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 1 << 20, Max: before.Max}))
	c.Put("a", make([]byte, 2<<20))
	c.Put("b", make([]byte, 2<<20))
	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &before))
	if usage, _ := Measure(c.dir); usage.Files != 0 || len(lines.Entries) != 1 {
		t.Errorf("usage %+v, %d lines logged", usage, len(lines.Entries))
	}
	if c.Put("c", value("c")); !holds(t, c, "c") {
		t.Error("the cache did not recover")
	}
}

func TestUnusableCacheKeepsNothing(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	must(t, os.WriteFile(file, nil, 0o600))
	for _, c := range []*Cache{New(file, DefaultLimit, nil), New(t.TempDir(), 0, nil), New(t.TempDir(), 100, nil)} {
		if c.Put("a", value("a")); holds(t, c, "a") {
			t.Error("a block was kept")
		}
	}
}

func TestOnlyTheUserCanRead(t *testing.T) {
	dir := t.TempDir()
	must(t, os.Chmod(dir, 0o777))
	New(dir, DefaultLimit, nil).Put("a", value("a"))
	must(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %v", path, info.Mode())
		}
		return err
	}))
}

func TestPruneSparesOtherFiles(t *testing.T) {
	c := New(t.TempDir(), DefaultLimit, nil)
	c.Put("a", value("a"))
	path, _ := c.locate("a")
	other := filepath.Join(filepath.Dir(path), "notes.txt")
	must(t, os.WriteFile(other, nil, 0o600))
	if left, err := Prune(c.dir, 0); err != nil || left != (cachedir.Usage{}) || holds(t, c, "a") {
		t.Errorf("left %+v, error %v", left, err)
	}
	must(t, os.Remove(other))
	_, err := Prune(filepath.Join(c.dir, "absent"), 0)
	must(t, err)
}
