package export

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/fstest"
	"time"

	"github.com/arrayfs/arrayfs/internal/fault"
)

func init() { pieceSize = 2 * bufferSize }

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func noise(size int, seed byte) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data)
	return data
}

// An inMemory tree is made of no local file.
type inMemory struct {
	fs.ReadLinkFS
	version string
}

func exportable(tree fs.ReadLinkFS) inMemory { return inMemory{tree, "1"} }

func (inMemory) Uses(string) bool            { return false }
func (inMemory) Holds(string) bool           { return false }
func (m inMemory) Version() string           { return m.version }
func (inMemory) ChangedSince(time.Time) bool { return false }
func (inMemory) Incomplete() error           { return nil }

// A watched tree calls before ahead of each read, which fails with its error.
type watched struct {
	fstest.MapFS
	before func(name string, off int64) error
}

func (w watched) Open(name string) (fs.File, error) {
	file, err := w.MapFS.Open(name)
	if at, ok := file.(io.ReaderAt); ok {
		return watchedFile{file, at, name, w.before}, nil
	}
	return file, err
}

type watchedFile struct {
	fs.File
	at     io.ReaderAt
	name   string
	before func(string, int64) error
}

func (f watchedFile) ReadAt(p []byte, off int64) (int, error) {
	if err := f.before(f.name, off); err != nil {
		return 0, err
	}
	return f.at.ReadAt(p, off)
}

// holds checks that dest has the tree's files and nothing else.
func holds(t *testing.T, dest string, tree fstest.MapFS) {
	t.Helper()
	found := 0
	must(t, fs.WalkDir(os.DirFS(dest), ".", func(name string, entry fs.DirEntry, err error) error {
		want := tree[name]
		if err != nil || want == nil && entry.IsDir() {
			return err
		}
		found++
		info, _ := entry.Info()
		got, _ := os.ReadFile(filepath.Join(dest, name))
		if target, err := os.Readlink(filepath.Join(dest, name)); err == nil {
			got = []byte(target)
		}
		if want == nil || !bytes.Equal(got, want.Data) || info.Mode().Type() != want.Mode.Type() {
			t.Errorf("%s differs", name)
		} else if !want.ModTime.IsZero() && (!info.ModTime().Equal(want.ModTime) || info.Mode() != want.Mode&^fs.ModeSetuid) {
			t.Errorf("%s has mode %v and time %v", name, info.Mode(), info.ModTime())
		}
		return nil
	}))
	if found != len(tree) {
		t.Errorf("found %d of %d", found, len(tree))
	}
}

func TestCopyKeepsBytesModesAndTimes(t *testing.T) {
	then := time.Unix(1e9, 0)
	tree := fstest.MapFS{
		"dir":                    {Mode: fs.ModeDir | 0o700, ModTime: then},
		"dir/long":               {Data: noise(5*bufferSize+1, 0), Mode: 0o400, ModTime: then},
		"dir/setuid":             {Mode: 0o700 | fs.ModeSetuid, ModTime: then},
		"holes":                  {Data: make([]byte, 4*bufferSize)},
		"link":                   {Data: []byte("/nowhere"), Mode: fs.ModeSymlink},
		strings.Repeat("n", 255): {Data: []byte("x")},
	}
	for i := range 600 {
		tree[filepath.Join("many", string(rune('A'+i%2)), string(rune(0x4e00+i)), "f")] = &fstest.MapFile{Data: noise(i, 1)}
	}
	for _, file := range tree {
		file.Mode |= 0o400
	}
	dest := t.TempDir()
	result, err := Copy(t.Context(), Job{Tree: exportable(tree), Path: ".", Dest: dest})
	must(t, err)
	holds(t, dest, tree)
	if want := (Result{Files: 604, Bytes: 9*bufferSize + 2 + 599*600/2}); result != want {
		t.Errorf("got %+v, want %+v", result, want)
	}
}

// interrupted leaves "a" whole and two pieces of "b" in a new destination.
func interrupted(t *testing.T) (fstest.MapFS, Job) {
	tree := fstest.MapFS{"a": {Data: noise(1000, 1), Mode: 0o644}, "b": {Data: noise(7*bufferSize, 2), Mode: 0o644}}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	job := Job{Path: ".", Dest: t.TempDir(), Workers: 1, Identity: "first"}
	job.Tree = exportable(watched{tree, func(_ string, off int64) error {
		if off == 4*bufferSize {
			cancel()
		}
		return nil
	}})
	if _, err := Copy(ctx, job); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	if _, err := os.Lstat(filepath.Join(job.Dest, "b")); err == nil {
		t.Fatal("a partial file has its final name")
	}
	return tree, job
}

func TestResuming(t *testing.T) {
	spoil := func(pattern string, at int64) func(*testing.T, Job) {
		return func(t *testing.T, job Job) {
			names, _ := filepath.Glob(filepath.Join(job.Dest, pattern))
			file, err := os.OpenFile(names[0], os.O_WRONLY, 0)
			must(t, err)
			_, err = file.WriteAt([]byte("spoilt"), at)
			must(t, err, file.Close())
		}
	}
	for name, c := range map[string]struct {
		between func(*testing.T, Job)
		resumed int64
	}{
		"keeps whole files and pieces": {func(*testing.T, Job) {}, 1000 + 4*bufferSize},
		"redoes a changed file":        {spoil("a", 5), 4 * bufferSize},
		"redoes a longer file":         {spoil("a", 1000), 4 * bufferSize},
		"redoes from a lost piece":     {spoil(hiddenPrefix+"*-*", 3*bufferSize), 1000 + 2*bufferSize},
		"ignores a torn record":        {spoil(hiddenPrefix+strings.Repeat("?", 16), 4*recordSize), 1000 + 4*bufferSize},
	} {
		t.Run(name, func(t *testing.T) {
			tree, job := interrupted(t)
			c.between(t, job)
			var reads atomic.Int64
			job.Tree = exportable(watched{tree, func(string, int64) error { reads.Add(1); return nil }})
			result, err := Copy(t.Context(), job)
			must(t, err)
			holds(t, job.Dest, tree)
			if want := (result.Bytes - c.resumed + bufferSize - 1) / bufferSize; result.Resumed != c.resumed || reads.Load() != want {
				t.Errorf("resumed %d with %d reads, want %d with %d", result.Resumed, reads.Load(), c.resumed, want)
			}
		})
	}
}

func TestAnotherJobResumesNothing(t *testing.T) {
	tree, job := interrupted(t)
	tree["a"].Data = noise(1000, 3)
	job.Tree, job.Identity = exportable(tree), "second"
	result, err := Copy(t.Context(), job)
	got, _ := os.ReadFile(filepath.Join(job.Dest, "a"))
	if must(t, err); result.Resumed != 0 || !bytes.Equal(got, tree["a"].Data) {
		t.Errorf("%+v", result)
	}
}

func TestAChangedSourceLeavesOnlyWhatOthersWrote(t *testing.T) {
	for _, version := range []string{"2", ""} {
		_, job := interrupted(t)
		tree := fstest.MapFS{"c": {Data: []byte("new"), Mode: 0o644}}
		must(t, os.WriteFile(filepath.Join(job.Dest, "notes"), []byte("mine"), 0o644))
		job.Tree = inMemory{tree, version}
		_, err := Copy(t.Context(), job)
		must(t, err)
		tree["notes"] = &fstest.MapFile{Data: []byte("mine")}
		holds(t, job.Dest, tree)
	}
}

func TestNamesThatTheDestinationFoldsAreAnError(t *testing.T) {
	tree := fstest.MapFS{"A": {Data: []byte("upper"), Mode: 0o644}, "a": {Data: []byte("lower"), Mode: 0o644}}
	job := Job{Tree: exportable(tree), Path: ".", Dest: t.TempDir()}
	// A file with the journal's name in capitals makes the destination seem to ignore case.
	root, err := os.OpenRoot(job.Dest)
	must(t, err)
	defer root.Close()
	j, err := openJournal(root, "", ".", ".")
	must(t, err, root.WriteFile(strings.ToUpper(j.name), nil, 0o644), j.close(true))
	if _, err := Copy(t.Context(), job); err == nil || !strings.Contains(err.Error(), "letter case") {
		t.Error(err)
	}
}

func TestOneJobRunsOnce(t *testing.T) {
	job := Job{Path: ".", Dest: t.TempDir()}
	var second error
	job.Tree = exportable(watched{fstest.MapFS{"a": {Data: []byte("a")}}, func(string, int64) error {
		_, second = Copy(t.Context(), job)
		return nil
	}})
	_, err := Copy(t.Context(), job)
	if must(t, err); second == nil || !strings.Contains(second.Error(), "another process") {
		t.Error(second)
	}
}

func TestDamageCostsOneFileAndAFullDiskAll(t *testing.T) {
	for cause, wantLast := range map[error]bool{fault.Damagedf("cut"): true, syscall.ENOSPC: false} {
		dest := t.TempDir()
		must(t, os.WriteFile(filepath.Join(dest, "a"), []byte("old"), 0o644))
		tree := watched{fstest.MapFS{"a": {Data: []byte("new")}, "z": {Data: []byte("z")}}, func(name string, _ int64) error {
			return map[string]error{"a": cause}[name]
		}}
		_, err := Copy(t.Context(), Job{Tree: exportable(tree), Path: ".", Dest: dest, Workers: 1})
		old, _ := os.ReadFile(filepath.Join(dest, "a"))
		_, lastErr := os.Stat(filepath.Join(dest, "z"))
		if !errors.Is(err, cause) || string(old) != "old" || (lastErr == nil) != wantLast {
			t.Errorf("%v: got %v, %q, %v", cause, err, old, lastErr)
		}
	}
}

// A renamed tree lists its root's entries under another name.
type renamed struct {
	fstest.MapFS
	to string
}

func (r renamed) Open(name string) (fs.File, error) {
	if name != "." {
		return r.MapFS.Open("f")
	}
	root, err := r.MapFS.Open(name)
	return renamedDir{root.(fs.ReadDirFile), r.to}, err
}

type renamedDir struct {
	fs.ReadDirFile
	to string
}

func (d renamedDir) ReadDir(n int) ([]fs.DirEntry, error) {
	entries, err := d.ReadDirFile.ReadDir(n)
	for i := range entries {
		entries[i] = renamedEntry{entries[i], d.to}
	}
	return entries, err
}

type renamedEntry struct {
	fs.DirEntry
	name string
}

func (e renamedEntry) Name() string { return e.name }

func TestNothingLandsOutside(t *testing.T) {
	top := t.TempDir()
	outside, dest := filepath.Join(top, "outside"), filepath.Join(top, "dest")
	must(t, os.Mkdir(outside, 0o755), os.WriteFile(filepath.Join(outside, "f"), []byte("kept"), 0o644))
	export := func(tree fs.ReadLinkFS) error {
		_, err := Copy(t.Context(), Job{Tree: exportable(tree), Path: ".", Dest: dest})
		holds(t, outside, fstest.MapFS{"f": {Data: []byte("kept")}})
		return err
	}
	link := func(target string) *fstest.MapFile {
		return &fstest.MapFile{Data: []byte(target), Mode: fs.ModeSymlink}
	}
	file := &fstest.MapFile{Data: []byte("new"), Mode: 0o644}

	must(t, export(fstest.MapFS{"absolute": link(outside), "relative": link("../outside"), "inner": link("."), "soft": link("../outside/f")}))
	must(t, os.Link(filepath.Join(outside, "f"), filepath.Join(dest, "hard")))
	must(t, export(fstest.MapFS{"soft": file, "hard": file}))
	for _, name := range []string{"absolute/f", "relative/f", "inner/f"} {
		if err := export(fstest.MapFS{name: file}); err == nil || !strings.Contains(err.Error(), "in the way") {
			t.Errorf("%s: %v", name, err)
		}
	}
	for _, name := range []string{"..", "../outside/f", filepath.Join(outside, "f"), "relative/f", ""} {
		if err := export(renamed{fstest.MapFS{"f": file}, name}); !errors.Is(err, fault.ErrUnsupported) {
			t.Errorf("%q: %v", name, err)
		}
	}
}

func TestDamageDecidesTheOutcomeWheneverItIsMet(t *testing.T) {
	c := &copier{ctx: t.Context()}
	c.fail(fault.Unsupportedf("a.flac is empty"))
	c.fail(fault.Damagedf("b.flac is cut"))
	if err := c.outcome(); !errors.Is(err, fault.ErrDamaged) {
		t.Errorf("got %v, want damage", err)
	}
}
