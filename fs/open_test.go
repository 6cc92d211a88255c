package fs

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/arrayfs/arrayfs/internal/mounts"
	"github.com/arrayfs/arrayfs/internal/testenv"
)

// longContent is long enough to be read past the kernel's cache.
func longContent() []byte {
	content := make([]byte, 17<<20+5)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content) // it never fails
	return content
}

func mustRead(t *testing.T, name string, want []byte) {
	t.Helper()
	if got, err := os.ReadFile(name); err != nil || !bytes.Equal(got, want) {
		t.Fatalf("%s: %d bytes and %v, want the %d that were stored", name, len(got), err, len(want))
	}
}

func mustMap(t *testing.T, name string, want []byte) {
	t.Helper()
	// Another process maps it: a page fault would hold up this one's scheduler.
	const compare = "import mmap, sys; f = open(sys.argv[1]); sys.exit(mmap.mmap(f.fileno(), 0, prot=mmap.PROT_READ)[:] != sys.stdin.buffer.read())"
	cmd := exec.CommandContext(t.Context(), testenv.Python(t), "-c", compare, name)
	cmd.Stdin = bytes.NewReader(want)
	if said, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("a mapping of %s differs: %v %s", name, err, said)
	}
}

func servedBytes(point string) int64 {
	mount, _ := mounts.At(point)
	return mount.Status().MmapBytes
}

// A mount changes how it opens files as they are used, and none of the ways may show.
func TestLongAndShortFilesInAnyOrder(t *testing.T) {
	long := longContent()
	var archive bytes.Buffer
	members := tar.NewWriter(&archive)
	add := func(name string, content []byte) {
		err := members.WriteHeader(&tar.Header{Name: name, Size: int64(len(content)), Mode: 0o644})
		if _, writeErr := members.Write(content); errors.Join(err, writeErr) != nil {
			t.Fatal(err, writeErr)
		}
	}
	add("long", long)
	const shortFiles = 2000
	for i := range shortFiles {
		add(fmt.Sprintf("%04d", i), long[i:3*i+1])
	}
	source := filepath.Join(t.TempDir(), "a.tar")
	if err := errors.Join(members.Close(), os.WriteFile(source, archive.Bytes(), 0o644)); err != nil {
		t.Fatal(err)
	}
	files := filepath.Join(mountSource(t, source), "files")
	early, err := os.Open(files + "/long")
	if err != nil {
		t.Fatal(err)
	}
	defer early.Close()
	mustMap(t, files+"/long", long)
	for range 3 {
		mustRead(t, files+"/long", long)
	}
	if _, err := os.ReadDir(files); err != nil {
		t.Fatal(err)
	}
	for i := range shortFiles {
		mustRead(t, fmt.Sprintf("%s/%04d", files, i), long[i:3*i+1])
	}
	mustRead(t, files+"/long", long)
	if got, err := io.ReadAll(early); err != nil || !bytes.Equal(got, long) {
		t.Errorf("the file that was opened first gives %d bytes and %v", len(got), err)
	}
}

// wholeNpy returns items as NumPy stores them, which is also how data.npy shows them.
func wholeNpy(items []byte) []byte {
	header := fmt.Sprintf("{'descr': '|u1', 'fortran_order': False, 'shape': (%d,), }", len(items))
	return append(fmt.Appendf(nil, "\x93NUMPY\x01\x00\x76\x00%-117s\n", header), items...)
}

func TestTheKernelItselfReadsASourceThatCannotChange(t *testing.T) {
	items := longContent()
	stored := wholeNpy(items)
	point := mountSource(t, testenv.OnReadOnlyFileSystem(t, "a.npy", stored))
	mustRead(t, point+"/data.npy", stored)
	if servedBytes(point) > 0 {
		testenv.Missing(t, "FUSE passthrough: Linux 6.9")
	}
	mustMap(t, point+"/data.npy", stored)
	reader, err := os.Open(point + "/data.npy")
	check(t, err)
	defer reader.Close()
	for range 1000 {
		_, err := os.ReadFile(point + "/info.json")
		check(t, err)
	}
	mustRead(t, point+"/data.npy", stored)
	mustRead(t, point+"/data.raw", items)
}

func TestAMappingShowsNoLaterWriteToItsSource(t *testing.T) {
	source := filepath.Join(t.TempDir(), "a.npy")
	check(t, os.WriteFile(source, wholeNpy(longContent()), 0o644))
	const program = `import mmap, sys
f = open(sys.argv[1]); mapped = mmap.mmap(f.fileno(), 0, prot=mmap.PROT_READ); old = mapped[4096:8192]
with open(sys.argv[2], "r+b") as source: source.write(bytes(8192))
sys.exit(mapped[4096:8192] != old)`
	reader := exec.CommandContext(t.Context(), testenv.Python(t), "-c", program, mountSource(t, source)+"/data.npy", source)
	if said, err := reader.CombinedOutput(); err != nil {
		t.Errorf("the mapping has changed: %v %s", err, said)
	}
}
