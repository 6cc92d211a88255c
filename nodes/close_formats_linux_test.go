package nodes_test

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"runtime/pprof"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/arrayfs/arrayfs/datasets"
	"github.com/arrayfs/arrayfs/internal/testenv"
	"github.com/arrayfs/arrayfs/nodes"
)

// held lists the process's mappings of files, descriptors, children and goroutines.
func held(t *testing.T) (things []string) {
	t.Helper()
	maps, err := os.ReadFile("/proc/self/maps")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(maps)) {
		if _, file, ok := strings.Cut(line, " /"); ok {
			things = append(things, "a mapping of /"+file)
		}
	}
	descriptors, _ := filepath.Glob("/proc/self/fd/*")
	for _, descriptor := range descriptors {
		// Go opens its own poller and timers once, when it first needs them.
		if target, err := os.Readlink(descriptor); err == nil && !strings.HasPrefix(target, "anon_inode:[event") {
			things = append(things, "a descriptor of "+target)
		}
	}
	threads, _ := filepath.Glob("/proc/self/task/*/children")
	for _, thread := range threads {
		children, _ := os.ReadFile(thread)
		for _, pid := range strings.Fields(string(children)) {
			things = append(things, "the process "+pid)
		}
	}
	var stacks bytes.Buffer
	_ = pprof.Lookup("goroutine").WriteTo(&stacks, 2)
	for stack := range strings.SplitSeq(stacks.String(), "\n\n") {
		if !strings.Contains(stack, "os/signal.loop") { // It too is started once for good.
			things = append(things, strings.Join(strings.Fields(stack)[:2], " "))
		}
	}
	return things
}

// readSome reads the start of the first files of a directory, and of those below it.
// That leaves decoders and work ahead running.
func readSome(tree *nodes.Tree, name string, depth int) (files int) {
	file, err := tree.Open(name)
	if err != nil {
		return 0 // Many fixtures are damaged on purpose.
	}
	defer file.Close()
	dir, isDir := file.(fs.ReadDirFile)
	if !isDir {
		_, _ = io.CopyN(io.Discard, file, 256<<10)
		return 1
	}
	entries, _ := dir.ReadDir([]int{0, 2, 2, 2, 12}[depth])
	for i := 0; i < len(entries) && depth > 0; i++ {
		files += readSome(tree, path.Join(name, entries[i].Name()), depth-1)
	}
	return files
}

func TestCloseLeavesNothing(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(-1)) // A cleanup would hide what Close forgot.
	for _, fixture := range []string{
		"archives/nested.tar", "archives/deflate.zip", "archives/shards", "streams/one.tar.gz", "streams/blocks.tar.xz",
		"streams/blocks.tar.bz2", "streams/frames.tar.zst", "records/sequence.tfrecord", "parquet/images.parquet",
		"views/cube.npy", "views/cube.zarr", "hdf5/links.h5", "ffmpeg/clip.mp4", "ffmpeg/tone.ogg",
		"blosc", "detectors", "exr", "media", "pictures", "science", "stacks", "tensors",
	} {
		t.Run(fixture, func(t *testing.T) {
			if strings.HasPrefix(fixture, "ffmpeg/") {
				testenv.Program(t, "ffmpeg")
			}
			before := held(t)
			tree, err := nodes.Open([]string{testenv.Testdata(fixture)}, nodes.Options{IO: "mmap", Cache: datasets.CacheOptions{Size: 64 << 10}})
			if err != nil {
				t.Fatal(err)
			}
			if readSome(tree, ".", 4) == 0 {
				t.Error("no file was read")
			}
			tree.Close()
			if _, err := tree.Stat("."); !errors.Is(err, fs.ErrClosed) {
				t.Errorf("after Close, Stat gives %v", err)
			}
			// A goroutine that has reported its end takes a moment more to go.
			for start := time.Now(); ; runtime.Gosched() {
				left := slices.DeleteFunc(held(t), func(thing string) bool { return slices.Contains(before, thing) })
				if len(left) == 0 {
					return
				}
				if slices.ContainsFunc(left, func(thing string) bool { return !strings.HasPrefix(thing, "goroutine") }) || time.Since(start) > time.Minute {
					t.Fatalf("Close left %q", left)
				}
			}
		})
	}
}
