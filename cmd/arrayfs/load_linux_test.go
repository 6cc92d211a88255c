package main

import (
	"bytes"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/arrayfs/arrayfs/internal/testenv"
)

var (
	loadSeed   = flag.Uint64("load.seed", 1, "chooses the operations of TestModel and TestSoak")
	loadCgroup = flag.String("load.cgroup", "", "the directory of a cgroup for their server")
	soakTime   = flag.Duration("soak.time", 4*time.Second, "how long TestSoak runs")
)

// mixedSources returns a directory with the fixtures, and sources of size bytes
// each that outgrow a small cache.
func mixedSources(t *testing.T, size int) string {
	small, long := noisyMembers("m", size/4096, 4096), noisyMembers("long", 2, size/2)
	const side = 128
	rows := size / (8 * side * side)
	files := contents{
		"small.tar": tarOf(small), "long.tar": tarOf(long), "small.tar.gz": gzipOf(tarOf(small)),
		"long.tar.gz": gzipOf(tarOf(long)), "small.zip": zipOf(small), "long.zip": zipOf(long),
		"swapped.npy":       npyOf("'>u2'", fmt.Sprint(size/2/side/side, ",", side, ",", side), noise("npy", size)),
		"cube.zarr/.zarray": zarrayOf(fmt.Sprint(4*rows, ",", side, ",", 2*side), fmt.Sprint("4,", side, ",", side)),
	}
	for i := range 2 * rows {
		name := fmt.Sprintf("cube.zarr/%d.0.%d", i/2, i%2)
		files[name] = gzipOf(noise(name, 4*side*side))
	}
	dir := writeAll(t, files)
	fixtures := filepath.Join(dir, "fixtures")
	check(t, os.CopyFS(fixtures, os.DirFS(testenv.Testdata())))
	check(t, os.RemoveAll(filepath.Join(fixtures, "ffmpeg")))
	return dir
}

// heavySources writes what takes much memory to decode: Parquet with pyarrow's
// default pages, and xz with a long dictionary.
const heavySources = `
import lzma, os, random, sys
import pyarrow, pyarrow.parquet
os.chdir(sys.argv[1])
random.seed(1)
photos = [random.randbytes(100_000) for _ in range(2000)]
pyarrow.parquet.write_table(pyarrow.table({"photo": photos}), "photos.parquet")
for name in "small.tar", "long.tar":
    with open(name, "rb") as tar, lzma.open(name + ".xz", "wb", filters=[{"id": lzma.FILTER_LZMA2, "preset": 0, "dict_size": 64 << 20}]) as xz:
        xz.write(tar.read())
`

// TestModel compares random operations on a mount with the io/fs view. Under
// -race the server is watched too.
func TestModel(t *testing.T) {
	t.Parallel()
	m := newModel(t, mixedSources(t, 2<<20), "1MiB")
	var left atomic.Int64
	left.Store(4000)
	m.run(8, func() bool { return left.Add(-1) >= 0 })
	if os.Geteuid() == 0 {
		waitUntil(t, "the server has freed what the kernel forgot", func() bool {
			check(t, m.forget(nil, "")) // each time, since the kernel keeps the name of a file that is being prefetched
			return statusAt(t, m.point).Nodes <= 1
		})
	}
}

// usage is what a server must not need more and more of.
type usage struct{ memoryMiB, descriptors, goroutines int }

func usageAt(t *testing.T, point string) usage {
	status := statusAt(t, point)
	proc := fmt.Sprintf("/proc/%d/", status.PID)
	descriptors, err := os.ReadDir(proc + "fd")
	check(t, err)
	// Mapped sources are the kernel's to drop, so only anonymous memory counts.
	kib, err := strconv.Atoi(string(regexp.MustCompile(`RssAnon:\s*(\d+)`).FindSubmatch(readFile(t, proc+"status"))[1]))
	check(t, err)
	return usage{kib >> 10, len(descriptors), status.Goroutines}
}

func peakOf(samples []usage) (peak usage) {
	for _, u := range samples {
		peak = usage{max(peak.memoryMiB, u.memoryMiB), max(peak.descriptors, u.descriptors), max(peak.goroutines, u.goroutines)}
	}
	return peak
}

// TestSoak is the model test with 64 readers. In a long run, as by scripts/soak, what
// the server needs in the last quarter must be about what it needed in the first half.
func TestSoak(t *testing.T) {
	t.Parallel()
	const readers, looks = 64, 40
	dir := mixedSources(t, 32<<20)
	if *loadCgroup != "" {
		if out, err := exec.Command(testenv.Python(t, "pyarrow"), "-c", heavySources, dir).CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
	}
	m := newModel(t, dir, "16MiB")
	var over atomic.Bool
	var running sync.WaitGroup
	running.Go(func() { m.run(readers, func() bool { return !over.Load() }) })
	defer running.Wait()
	defer over.Store(true)
	var samples []usage
	for tick := time.Tick(*soakTime / looks); len(samples) < looks && !t.Failed(); {
		<-tick
		samples = append(samples, usageAt(t, m.point))
		t.Logf("%d operations, %s compared, %+v", m.operations.Load(), bytesText(m.compared.Load()), samples[len(samples)-1])
	}
	if t.Failed() || *soakTime < time.Minute { // it has not warmed up
		return
	}
	early, late := peakOf(samples[:len(samples)/2]), peakOf(samples[len(samples)*3/4:])
	grew := func(early, late int) bool { return late > early+early/8+readers/2 }
	if grew(early.memoryMiB, late.memoryMiB) || grew(early.descriptors, late.descriptors) || grew(early.goroutines, late.goroutines) {
		t.Errorf("the server grew from %+v to %+v", early, late)
	}
}

func TestThousandsOfShardsNeedFewDescriptors(t *testing.T) {
	t.Parallel()
	const count, readers = 2000, 32
	shards, want := contents{}, make([][]byte, count)
	for i := range count {
		name := fmt.Sprintf("shard-%04d.tar", i)
		want[i] = noise(name, 300)
		shards[name] = tarOf(contents{fmt.Sprint(i, ".bin"): want[i]})
		if i%10 == 0 {
			shards[name] = gzipOf(shards[name])
		}
	}
	pattern := filepath.Join(writeAll(t, shards), "*.tar")
	for _, way := range []string{"mmap", "pread"} { // the second mount finds the indexes
		point := mountPoint(t)
		finish(t, command(t, "sh", "-c", `ulimit -n 256 && exec arrayfs mount "$@"`, "sh", "--io", way, pattern, point)).succeeded(t)
		var all sync.WaitGroup
		for share := range slices.Chunk(rand.New(rand.NewPCG(*loadSeed, 0)).Perm(count), count/readers) {
			all.Go(func() {
				for _, i := range share {
					got, err := os.ReadFile(fmt.Sprintf("%s/samples/%08d/sample.bin", point, i))
					if err != nil || !bytes.Equal(got, want[i]) {
						t.Errorf("--io %s: sample %d is wrong: %v", way, i, err)
						return
					}
				}
			})
		}
		all.Wait()
	}
}
