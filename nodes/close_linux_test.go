package nodes_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/arrayfs/arrayfs/internal/storage/remote/remotetest"
	"github.com/arrayfs/arrayfs/internal/storage/source/sourcetest"
	"github.com/arrayfs/arrayfs/nodes"
)

// longTarGz has enough members for its index to be mapped.
func longTarGz(t *testing.T, member []byte) []byte {
	var out bytes.Buffer
	packer, err := gzip.NewWriterLevel(&out, gzip.BestSpeed)
	w := tar.NewWriter(packer)
	for i := range 1000 {
		err = errors.Join(err, w.WriteHeader(&tar.Header{Name: fmt.Sprintf("%03d.bin", i), Size: int64(len(member)), Mode: 0o644}))
		_, failure := w.Write(member)
		err = errors.Join(err, failure)
	}
	if err = errors.Join(err, w.Close(), packer.Close()); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

// holdings returns the goroutines that serve a tree or its connections, and the
// mappings and descriptors of files in dir.
func holdings(dir string) (held []string) {
	stacks := make([]byte, 1<<20)
	for stack := range strings.SplitSeq(string(stacks[:runtime.Stack(stacks, true)]), "\n\n") {
		if strings.Contains(stack, "/internal/resources") || strings.Contains(stack, "persistConn") {
			held = append(held, stack)
		}
	}
	if maps, _ := os.ReadFile("/proc/self/maps"); strings.Contains(string(maps), dir) {
		held = append(held, "a mapping")
	}
	descriptors, _ := filepath.Glob("/proc/self/fd/*")
	for _, fd := range descriptors {
		if target, _ := os.Readlink(fd); strings.HasPrefix(target, dir) {
			held = append(held, target)
		}
	}
	return held
}

func TestCloseLeavesNothingOfARemoteStream(t *testing.T) {
	member, dir := sourcetest.Content(8<<10), t.TempDir()
	t.Setenv("XDG_CACHE_HOME", dir)
	site := remotetest.NewWebSite(t)
	site.Put("a.tar.gz", longTarGz(t, member))
	for range 2 { // The second time, the indexes are saved ones.
		tree, err := nodes.Open([]string{site.Root + "a.tar.gz"}, nodes.Options{})
		if err != nil {
			t.Fatal(err)
		}
		entries, err := fs.ReadDir(tree, "files")
		if err != nil {
			t.Fatal(err)
		}
		for _, entry := range entries[:400] {
			if got, err := fs.ReadFile(tree, "files/"+entry.Name()); err != nil || !bytes.Equal(got, member) {
				t.Fatalf("%s: %d bytes and %v", entry.Name(), len(got), err)
			}
		}
		if len(holdings(dir)) == 0 {
			t.Error("an open tree holds nothing")
		}
		tree.Close()
		// The goroutines of a closed connection end by themselves, and tell nobody.
		for deadline := time.Now().Add(20 * time.Second); len(holdings(dir)) > 0; time.Sleep(time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatal(holdings(dir))
			}
		}
		if name := entries[999].Name(); name != "999.bin" {
			t.Errorf("after Close, a name is %q", name)
		}
	}
}
