package main

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/nodes"
)

// A model is a mount with a small cache, and the same tree in this process with a large one.
type model struct {
	t                    *testing.T
	point                string
	tree                 *nodes.Tree
	listings             sync.Map // of paths to []fs.DirEntry
	operations, compared atomic.Int64
}

// listedAtMost bounds the part of a directory that the model knows.
const listedAtMost = 10_000

func newModel(t *testing.T, dir, cacheSize string) *model {
	log := filepath.Join(t.TempDir(), "log")
	m := &model{t: t, point: mountPoint(t)}
	// Only the server joins the cgroup, since the model needs a cache of its own.
	const mount = `{ [ -z "$0" ] || echo $$ >"$0/cgroup.procs"; } && exec arrayfs mount "$@"`
	finish(t, command(t, "sh", "-c", mount, *loadCgroup, "--cache-size", cacheSize, "--log-file", log, dir, m.point)).succeeded(t)
	var err error
	m.tree, err = openQuietly([]string{dir})
	check(t, err)
	t.Cleanup(func() {
		m.tree.Close()
		for _, mark := range []string{"DATA RACE", "fatal error", "panic:", fault.ErrPanic.Error()} {
			if _, rest, found := strings.Cut(string(readFile(t, log)), mark); found {
				t.Errorf("the server's log has %s%.5000s", mark, rest)
			}
		}
	})
	return m
}

// An operation returns how the mount differs from the model at a path.
type operation struct {
	name string
	run  func(random *rand.Rand, name string) error
}

// run has readers do random operations while more allows it.
func (m *model) run(readers int, more func() bool) {
	byType := map[fs.FileMode][]operation{
		fs.ModeSymlink: {{"readlink", m.readlink}},
		fs.ModeDir:     {{"lstat", m.lstat}, {"list", m.list}, {"miss", m.miss}, {"read in order", m.readInOrder}},
		0:              {{"lstat", m.lstat}, {"pread", m.reading(0, pread)}, {"mmap", m.reading(0, readMapped)}, {"O_DIRECT", m.reading(unix.O_DIRECT, readAligned)}},
	}
	var all sync.WaitGroup
	for reader := range readers {
		all.Go(func() {
			random := rand.New(rand.NewPCG(*loadSeed, uint64(reader)))
			for more() && !m.t.Failed() {
				name, kind := m.pick(random)
				op := byType[kind][random.IntN(len(byType[kind]))]
				if random.IntN(300) == 0 && os.Geteuid() == 0 {
					op = operation{"forget", m.forget}
				}
				if err := op.run(random, name); err != nil {
					m.t.Errorf("seed %d: %s %q: %v", *loadSeed, op.name, name, err)
				}
				m.operations.Add(1)
			}
		})
	}
	all.Wait()
}

func (m *model) entries(name string) ([]fs.DirEntry, error) {
	if known, ok := m.listings.Load(name); ok {
		return known.([]fs.DirEntry), nil
	}
	dir, err := m.tree.Open(name)
	if err != nil {
		return nil, err
	}
	entries, err := dir.(fs.ReadDirFile).ReadDir(listedAtMost)
	if err != nil && err != io.EOF { //nolint:errorlint // a wrapped EOF is a failure
		return nil, err
	}
	m.listings.Store(name, entries)
	return entries, nil
}

// unlisted gives some arguments for the directories that list none.
var unlisted = map[string][]string{"slice": {"::2", "...,::-1"}, "as": {"float32"}, "reshape": {"-1"}}

// pick walks down at random, and favours the way into datasets.
func (m *model) pick(random *rand.Rand) (name string, kind fs.FileMode) {
	for name, kind = ".", fs.ModeDir; kind.IsDir() && random.IntN(12) > 0; {
		entries, _ := m.entries(name)
		if len(entries) == 0 {
			arguments := unlisted[path.Base(name)]
			if arguments == nil {
				break
			}
			name = path.Join(name, arguments[random.IntN(len(arguments))])
			continue
		}
		entry := entries[random.IntN(len(entries))]
		if other := entries[random.IntN(len(entries))]; strings.HasSuffix(other.Name(), ".d") || name == "." && other.Name() == "fixtures" {
			entry = other
		}
		name, kind = path.Join(name, entry.Name()), entry.Type()
	}
	return name, kind
}

// sameFailure compares errors, one of which is set.
func sameFailure(got, want error) error {
	errno := unix.EIO
	if errors.Is(want, fs.ErrNotExist) {
		errno = unix.ENOENT
	}
	if want == nil || !errors.Is(got, errno) {
		return fmt.Errorf("the error is %v, want %v", got, want) //nolint:errorlint // either may be nil
	}
	return nil
}

func (m *model) lstat(_ *rand.Rand, name string) error {
	got, err := os.Lstat(filepath.Join(m.point, name))
	want, wantErr := m.tree.Lstat(name)
	switch {
	case err != nil || wantErr != nil:
		return sameFailure(err, wantErr)
	case got.Mode() != want.Mode() || got.Size() != want.Size() || !want.ModTime().IsZero() && !got.ModTime().Equal(want.ModTime()):
		return fmt.Errorf("%s, want %s", fs.FormatFileInfo(got), fs.FormatFileInfo(want))
	}
	return nil
}

func (m *model) miss(random *rand.Rand, dir string) error {
	return m.lstat(random, path.Join(dir, []string{"absent", "absent.d", "00000000", "0", "info.json.d"}[random.IntN(5)]))
}

func (m *model) readlink(_ *rand.Rand, name string) error {
	got, err := os.Readlink(filepath.Join(m.point, name))
	if want, _ := m.tree.ReadLink(name); err == nil && got != want {
		return fmt.Errorf("%q, want %q", got, want)
	}
	return err
}

// list reads a directory in small pieces, each through a new descriptor that
// resumes after a random entry of the piece before.
func (m *model) list(random *rand.Rand, name string) error {
	entries, wantErr := m.entries(name)
	want := []string{".", ".."}
	for _, entry := range entries {
		want = append(want, entry.Name())
	}
	for offset, pieces := int64(0), 0; pieces < 20; pieces++ {
		got, offsets, err := readDirents(filepath.Join(m.point, name), offset, 1100+random.IntN(8000))
		switch {
		case err != nil || wantErr != nil:
			return sameFailure(err, wantErr)
		case len(got) > len(want) && len(entries) == listedAtMost, len(got) == 0 && len(want) == 0:
			return nil
		case len(got) == 0 || len(got) > len(want) || !slices.Equal(got, want[:len(got)]):
			return fmt.Errorf("at offset %d are %.20q, want %.20q", offset, got, want[:min(len(want), len(got)+1)])
		}
		last := random.IntN(len(got))
		offset, want = offsets[last], want[last+1:]
	}
	return nil
}

// readDirents returns names, and the offset that follows each.
func readDirents(dir string, offset int64, room int) (names []string, offsets []int64, err error) {
	file, err := os.Open(dir)
	if err != nil {
		return nil, nil, err
	}
	defer file.Close()
	if _, err := unix.Seek(int(file.Fd()), offset, io.SeekStart); err != nil {
		return nil, nil, err
	}
	records := make([]byte, room)
	n, err := unix.Getdents(int(file.Fd()), records)
	var d unix.Dirent
	for records = records[:max(n, 0)]; len(records) > 0; records = records[binary.NativeEndian.Uint16(records[unsafe.Offsetof(d.Reclen):]):] {
		names = append(names, unix.ByteSliceToString(records[unsafe.Offsetof(d.Name):]))
		offsets = append(offsets, int64(binary.NativeEndian.Uint64(records[unsafe.Offsetof(d.Off):])))
	}
	return names, offsets, err
}

// readInOrder reads a run of a listing's files, which has the server prefetch the next.
func (m *model) readInOrder(random *rand.Rand, dir string) error {
	entries, err := m.entries(dir)
	if err != nil || len(entries) == 0 {
		return nil
	}
	if _, _, err := readDirents(filepath.Join(m.point, dir), 0, 8<<10); err != nil {
		return err
	}
	for _, entry := range entries[:min(len(entries), random.IntN(40))] {
		if entry.Type().IsRegular() {
			err = cmp.Or(err, m.compare(path.Join(dir, entry.Name()), 0, pread, func(size int64) (int64, int64) { return 0, min(size, 64<<10) }))
		}
	}
	return err
}

// A readWay fills p from a file.
type readWay func(file *os.File, p []byte, off int64) error

func pread(file *os.File, p []byte, off int64) error {
	_, err := file.ReadAt(p, off)
	return err
}

// readAligned reads whole pages into whole pages, as O_DIRECT may require.
func readAligned(file *os.File, p []byte, off int64) error {
	page := os.Getpagesize()
	skip := int(off) % page
	pages, err := unix.Mmap(-1, 0, (skip+len(p)+page-1)/page*page, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
	if err != nil {
		return err
	}
	n, err := file.ReadAt(pages, off-int64(skip))
	if copy(p, pages[skip:]); n >= skip+len(p) {
		err = nil
	}
	return errors.Join(err, unix.Munmap(pages))
}

func readMapped(file *os.File, p []byte, off int64) error {
	skip := off % int64(os.Getpagesize())
	mapped, err := unix.Mmap(int(file.Fd()), off-skip, int(skip)+len(p), unix.PROT_READ, unix.MAP_SHARED)
	if err != nil {
		return err
	}
	if fault.Guard(func() error { copy(p, mapped[skip:]); return nil }) != nil {
		err = unix.EIO // it was SIGBUS
	}
	return errors.Join(err, unix.Munmap(mapped))
}

func (m *model) reading(flags int, read readWay) func(*rand.Rand, string) error {
	return func(random *rand.Rand, name string) error {
		return m.compare(name, flags, read, func(size int64) (off, n int64) {
			off = random.Int64N(size) * random.Int64N(2)
			return off, min(size-off, 1+random.Int64N(1<<random.IntN(22)))
		})
	}
}

// compare reads the range that choose picks for the file's size, and then drops
// it from the kernel's cache, so that the server is asked again.
func (m *model) compare(name string, flags int, read readWay, choose func(size int64) (off, n int64)) error {
	file, err := os.OpenFile(filepath.Join(m.point, name), os.O_RDONLY|flags, 0)
	modelFile, wantErr := m.tree.Open(name)
	if err == nil {
		defer file.Close()
	}
	if err != nil || wantErr != nil {
		return sameFailure(err, wantErr)
	}
	info, _ := modelFile.Stat()
	if info.Size() == 0 {
		return nil
	}
	off, n := choose(info.Size())
	got, want := make([]byte, n), make([]byte, n)
	err = read(file, got, off)
	_, wantErr = modelFile.(io.ReaderAt).ReadAt(want, off)
	if err != nil && wantErr == nil { // the kernel reads whole pages, so damage nearby may show
		page := int64(os.Getpagesize())
		from, to := off/page*page, min((off+n+page-1)/page*page, info.Size())
		_, wantErr = modelFile.(io.ReaderAt).ReadAt(make([]byte, to-from), from)
	}
	if err != nil || wantErr != nil {
		return sameFailure(err, wantErr)
	}
	if m.compared.Add(n); !bytes.Equal(got, want) {
		return fmt.Errorf("the %d bytes at %d are wrong", n, off)
	}
	return unix.Fadvise(int(file.Fd()), off, 0, unix.FADV_DONTNEED)
}

// forget has the kernel drop the names of this mount alone, as a remount does. Only root may.
func (m *model) forget(*rand.Rand, string) error {
	return unix.Mount("", m.point, "", unix.MS_REMOUNT|unix.MS_RDONLY|unix.MS_NOSUID|unix.MS_NODEV, "")
}
