package main

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"testing"

	"github.com/arrayfs/arrayfs/internal/testenv"
)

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

func TestAFileThatIsAWholeSourceShowsNoWrite(t *testing.T) {
	t.Parallel()
	testenv.Root(t)
	want := noise("long", 16<<20)
	name := writeOne(t, "long", want)
	point := mounted(t, filepath.Dir(name))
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
