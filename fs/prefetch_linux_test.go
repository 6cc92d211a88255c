package fs

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/arrayfs/arrayfs/internal/testenv"
)

// mountSamples serves a tar of count samples. Each has a .txt of one byte, and a .bin of unreadSize.
func mountSamples(t *testing.T, count int) string {
	t.Helper()
	how := unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: resolveCached}
	if fd, err := unix.Openat2(unix.AT_FDCWD, "/", &how); err != nil {
		testenv.Missing(t, "RESOLVE_CACHED: Linux 5.12")
	} else {
		unix.Close(fd)
	}
	var archive bytes.Buffer
	members := tar.NewWriter(&archive)
	add := func(name string, content []byte) {
		err := members.WriteHeader(&tar.Header{Name: name, Size: int64(len(content)), Mode: 0o644})
		_, writeErr := members.Write(content)
		check(t, errors.Join(err, writeErr))
	}
	for i := range count {
		add(fmt.Sprintf("%04d.txt", i), []byte{byte(i)})
		add(fmt.Sprintf("%04d.bin", i), make([]byte, unreadSize))
	}
	source := filepath.Join(t.TempDir(), "a.tar")
	check(t, errors.Join(members.Close(), os.WriteFile(source, archive.Bytes(), 0o644)))
	return mountSource(t, source)
}

const unreadSize = 10_000

func TestAReaderInOrderIsServedAhead(t *testing.T) {
	const count, far = 1000, 500 // The positions in flat/ pass 32 bits after 256 samples.
	for _, pattern := range []string{"select/txt/flat/%04d.txt", "samples/%08d/sample.txt"} {
		point, servedAhead := mountSamples(t, count), false
		_, err := os.ReadDir(point + "/select/txt/flat")
		check(t, err)
		for i := range int64(count) {
			mustRead(t, filepath.Join(point, fmt.Sprintf(pattern, i)), []byte{byte(i)})
			if i >= far && !servedAhead {
				time.Sleep(hangLimit / count)
				servedAhead = servedBytes(point) > i+1 // Each file is a byte.
			}
		}
		if !servedAhead {
			t.Errorf("%s: no file was served ahead of the reader", pattern)
		}
		if served := servedBytes(point); served >= unreadSize {
			t.Errorf("%s: %d bytes were served, so some of a field that nobody reads", pattern, served)
		}
	}
}

func TestABystanderHasNoDescriptorOfTheProcess(t *testing.T) {
	file, err := os.Open(os.DevNull)
	check(t, err)
	defer file.Close()
	fd, status := int(file.Fd()), new(unix.Stat_t)
	err = asBystander(func() error {
		runtime.GC() // which polls on this thread
		if err := unix.Fstat(unix.Stderr, status); err == nil {
			t.Error("it keeps standard error open")
		}
		return unix.Fstat(fd, status)
	})
	if errors.Is(err, unix.EPERM) {
		testenv.Missing(t, "the right to call unshare")
	} else if !errors.Is(err, unix.EBADF) {
		t.Errorf("a bystander's use of a descriptor gives %v", err)
	}
	check(t, unix.Fstat(fd, status))
}
