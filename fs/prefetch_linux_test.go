package fs

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/arrayfs/arrayfs/internal/testenv"
)

// The positions in flat/ pass 32 bits after 256 samples.
func TestFilesFarIntoFlatArePrefetched(t *testing.T) {
	how := unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: resolveCached}
	if fd, err := unix.Openat2(unix.AT_FDCWD, "/", &how); err != nil {
		testenv.Missing(t, "RESOLVE_CACHED: Linux 5.12")
	} else {
		unix.Close(fd)
	}
	const count, far = 1000, 500
	var archive bytes.Buffer
	members := tar.NewWriter(&archive)
	for i := range count {
		err := members.WriteHeader(&tar.Header{Name: fmt.Sprintf("%04d.txt", i), Size: 1, Mode: 0o644})
		_, writeErr := members.Write([]byte{byte(i)})
		check(t, errors.Join(err, writeErr))
	}
	source := filepath.Join(t.TempDir(), "a.tar")
	check(t, errors.Join(members.Close(), os.WriteFile(source, archive.Bytes(), 0o644)))
	point := mountSource(t, source)
	_, err := os.ReadDir(point + "/flat")
	check(t, err)
	for i := range int64(count) {
		mustRead(t, fmt.Sprintf("%s/flat/%04d.txt", point, i), []byte{byte(i)})
		if i < far {
			continue
		}
		if servedBytes(point) > i+1 { // Each file is a byte.
			return
		}
		time.Sleep(hangLimit / count)
	}
	t.Error("no file was served ahead of the reader")
}
