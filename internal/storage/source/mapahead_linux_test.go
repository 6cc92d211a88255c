package source_test

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/arrayfs/arrayfs/internal/resources/workers"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/internal/testenv"
)

func TestPagesAreMappedAheadOfAReaderUntilTheFileIsCut(t *testing.T) {
	page, err := unix.Mmap(-1, 0, 1, unix.PROT_READ, unix.MAP_ANON|unix.MAP_PRIVATE)
	must(t, err)
	defer func() { must(t, unix.Munmap(page)) }()
	if unix.Madvise(page, unix.MADV_POPULATE_READ) != nil {
		testenv.Missing(t, "MADV_POPULATE_READ: Linux 5.14")
	}
	const mib = 1 << 20
	path := filepath.Join(t.TempDir(), "file")
	must(t, os.WriteFile(path, nil, 0o644), os.Truncate(path, 128*mib))
	pool := workers.NewPool(t.Context())
	defer pool.Close()
	local := source.NewLocal(source.LocalOptions{IO: source.Mmap, Workers: pool})
	defer local.Close()
	place, err := local.Locate(t.Context(), path)
	must(t, err)

	// The reader touches nothing, so every page that is mapped was mapped for it.
	pass := func(off int64) error {
		return source.View(t.Context(), place.File, off, mib, func([]byte) error { return nil })
	}
	for off := int64(0); off < 70*mib; off += mib {
		must(t, pass(off))
	}
	somePages := regexp.MustCompile(regexp.QuoteMeta(path) + `\n(?:[^R].*\n)*Rss: +[1-9]`)
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(time.Millisecond) {
		maps, err := os.ReadFile("/proc/self/smaps")
		must(t, err)
		if somePages.Match(maps) {
			break
		} else if time.Now().After(deadline) {
			t.Fatal("no page was mapped")
		}
	}

	must(t, os.Truncate(path, 71*mib))
	if pass(70*mib) == nil {
		t.Error("a read after the cut succeeds")
	}
}
