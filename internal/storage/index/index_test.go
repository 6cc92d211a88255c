package index

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

var update = flag.Bool("update", false, "rewrite the golden files")

var testKind = Kind{Name: "test", Version: 1}

// keyed is a source that counts its reads.
type keyed struct {
	source.Source
	key   string
	reads atomic.Int64
}

func newKeyed(name, key, content string) *keyed {
	return &keyed{Source: source.Bytes(name, []byte(content)), key: key}
}

func (k *keyed) Key() string { return k.key }

func (k *keyed) ReadAt(ctx context.Context, p []byte, off int64) (int, error) {
	k.reads.Add(1)
	return k.Source.ReadAt(ctx, p, off)
}

// sectionsOf is large enough to be mapped.
func sectionsOf(text string) [][]byte {
	return [][]byte{[]byte(text), nil, bytes.Repeat([]byte(text), minMapped), {1}}
}

// load opens the index whose summary is text, and counts how often that builds it.
func load(t *testing.T, s *Store, src source.Source, text string) (builds int) {
	t.Helper()
	x, err := s.Open(t.Context(), src, testKind, func(context.Context) ([][]byte, error) {
		builds++
		return sectionsOf(text), nil
	})
	if err != nil {
		t.Error(err)
		return builds
	}
	got, err := x.Sections(t.Context())
	if err != nil || string(x.Summary()) != text || !slices.EqualFunc(got, sectionsOf(text), bytes.Equal) {
		t.Errorf("the index of %s has the summary %q and the error %v, want %q", src.Name(), x.Summary(), err, text)
	}
	return builds
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func filesIn(dir, suffix string) []string { return must(filepath.Glob(filepath.Join(dir, "*"+suffix))) }

func TestAnIndexIsBuiltOnceForEachKey(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new")
	for i, step := range []struct {
		key, text string
		builds    int
	}{{"k1", "one", 1}, {"k1", "one", 0}, {"k2", "two", 1}, {"k1", "one", 0}, {"", "none", 1}, {"", "none", 1}} {
		if got := load(t, NewStore(Options{Dir: dir}), newKeyed("a", step.key, ""), step.text); got != step.builds {
			t.Errorf("step %d built it %d times, want %d", i, got, step.builds)
		}
	}
	for _, path := range append(filesIn(dir, ""), dir) {
		if mode := must(os.Stat(path)).Mode(); mode&0o077 != 0 {
			t.Errorf("%s has the mode %v", path, mode)
		}
	}
}

func TestAStoreThatCannotSaveStillServes(t *testing.T) {
	blocker := filepath.Join(t.TempDir(), "file")
	check(os.WriteFile(blocker, nil, 0o600))
	for name, s := range map[string]*Store{
		"nil":        nil,
		"unwritable": NewStore(Options{Dir: filepath.Join(blocker, "indexes")}),
		"too small":  NewStore(Options{Dir: t.TempDir(), Limit: 100}),
	} {
		if got := load(t, s, newKeyed("a", "k", ""), name); got != 1 {
			t.Errorf("%s: built %d times", name, got)
		}
	}
}

func TestACorruptFileIsBuiltAgainAndReplaced(t *testing.T) {
	size := int(encodedSize(sectionsOf("x000000")))
	for _, at := range []int{0, 9, 16, 20, 24, 32, 40, 64, 80, size / 2, size - 8} {
		for kind, spoil := range map[string]func([]byte) []byte{
			"c": func(b []byte) []byte { return b[:at] },
			"f": func(b []byte) []byte { b[at] ^= 1; return b },
		} {
			dir, src, text := t.TempDir(), newKeyed("a", "k", ""), fmt.Sprintf("%s%06d", kind, at)
			load(t, NewStore(Options{Dir: dir}), src, text)
			path := filesIn(dir, privateSuffix)[0]
			check(os.WriteFile(path, spoil(must(os.ReadFile(path))), 0o600))
			if first, second := load(t, NewStore(Options{Dir: dir}), src, text), load(t, NewStore(Options{Dir: dir}), src, text); first != 1 || second != 0 {
				t.Errorf("%s: built %d times and then %d", text, first, second)
			}
		}
	}
}

func TestAnIndexThatIsPrunedWhileOpenIsBuiltAgain(t *testing.T) {
	s, text := NewStore(Options{Dir: t.TempDir()}), "pruned"
	build := func(context.Context) ([][]byte, error) { return sectionsOf(text), nil }
	same, changed := must(s.Open(t.Context(), newKeyed("a", "k1", ""), testKind, build)), must(s.Open(t.Context(), newKeyed("b", "k2", ""), testKind, build))
	if removed := must(s.Prune(0)); removed.Files != 2 {
		t.Fatalf("removed %+v", removed)
	}
	must(same.Sections(t.Context()))
	text = "other"
	if _, err := changed.Sections(t.Context()); !errors.Is(err, fault.ErrDamaged) {
		t.Errorf("sections that contradict the summary gave %v", err)
	}
}

func TestStoresShareADirectory(t *testing.T) {
	dir := t.TempDir()
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() { load(t, NewStore(Options{Dir: dir}), newKeyed("a", "k", ""), "shared") })
	}
	group.Wait()
	if files := filesIn(dir, ""); len(files) != 1 {
		t.Errorf("the directory holds %v", files)
	}
}

func TestTheDirectoryStaysWithinItsLimit(t *testing.T) {
	dir, old := t.TempDir(), time.Now().Add(-2*abandonedAfter)
	for _, name := range []string{"notes.txt", "1" + portableSuffix, "dead" + partialSuffix, "live" + partialSuffix} {
		check(os.WriteFile(filepath.Join(dir, name), []byte("x"), 0o600))
		if name[0] != 'l' {
			check(os.Chtimes(filepath.Join(dir, name), old, old))
		}
	}
	limit := 5 * encodedSize(sectionsOf("00"))
	s := NewStore(Options{Dir: dir, Limit: limit})
	for i := range 20 {
		load(t, s, newKeyed("a", fmt.Sprint(i), ""), fmt.Sprintf("%02d", i))
		if usage := must(s.Usage()); usage.Bytes > limit || usage.Files == 0 {
			t.Fatalf("after %d indexes the usage is %+v, with a limit of %d", i+1, usage, limit)
		}
	}
	must(s.Prune(0))
	var left []string
	for _, path := range filesIn(dir, "") {
		left = append(left, filepath.Base(path))
	}
	if want := []string{"1" + portableSuffix, "live" + partialSuffix, "notes.txt"}; !slices.Equal(left, want) {
		t.Errorf("pruning left %v, want %v", left, want)
	}
}

// publish writes the portable index of each source, whose summary is its name.
func publish(t *testing.T, dir string, note []byte, sources ...*keyed) {
	t.Helper()
	s := NewStore(Options{Dir: dir, Portable: true})
	for _, src := range sources {
		must(s.Recall(t.Context(), src, filepath.Base(src.Name())))
		load(t, s, src, src.Name())
		load(t, s, newKeyed("inner", src.key+"|gzip", ""), "inner")
		s.Remember(src, note)
	}
	if n := must(s.Commit(t.Context())); n != len(sources) {
		t.Errorf("committed %d sources of %d", n, len(sources))
	}
}

func remoteOf(dir string) source.Dir {
	files := map[string]source.Source{}
	for _, path := range filesIn(dir, "") {
		files[filepath.Base(path)] = source.Bytes(path, must(os.ReadFile(path)))
	}
	return source.MapDir("remote", files)
}

func TestPortableIndexesServeCopiesAfterOneRead(t *testing.T) {
	dir := t.TempDir()
	publish(t, dir, []byte("note"), newKeyed("/data/train/0.tar", "k1", "abc"))
	publish(t, dir, []byte("note"), newKeyed("/data/val/0.tar", "k2", "def"))
	for name, o := range map[string]Options{"local": {Dir: dir}, "remote": {Dir: t.TempDir(), Remote: remoteOf(dir)}} {
		s := NewStore(o)
		for split, content := range map[string]string{"train": "abc", "val": "def"} {
			src := newKeyed("s3://bucket/"+split+"/0.tar", "etag-"+split, content)
			note := must(s.Recall(t.Context(), src, "0.tar"))
			builds := load(t, s, src, "/data/"+split+"/0.tar") + load(t, s, newKeyed("inner", src.key+"|gzip", ""), "inner")
			if x := must(s.Open(t.Context(), src, testKind, nil)); string(note) != "note" || builds != 0 || src.reads.Load() != 1 || !x.Foreign() {
				t.Errorf("%s %s: note %q, %d builds, %d reads, foreign %v", name, split, note, builds, src.reads.Load(), x.Foreign())
			}
		}
	}
}

func TestPortableIndexesAreNotGuessed(t *testing.T) {
	dir := t.TempDir()
	publish(t, dir, []byte("note"), newKeyed("/train/0.tar", "k1", "abc"), newKeyed("/val/0.tar", "k2", "abc"))
	long := strings.Repeat("x", maxSummed+1)
	publish(t, dir, []byte("note"), newKeyed("/long.tar", "k4", long), newKeyed("/short.tar", "k5", long[1:]))
	publish(t, dir, nil, newKeyed("/a.npy.gz", "k3", "abc"))
	for _, c := range []struct {
		why    string
		src    *keyed
		builds int
	}{
		{"another size", newKeyed("/train/0.tar", "n1", "abcd"), 1},
		{"another name", newKeyed("/train/1.tar", "n2", "abc"), 1},
		{"two fit", newKeyed("/test/0.tar", "n3", "abc"), 1},
		{"other bytes", newKeyed("/train/0.tar", "n6", "abd"), 1},
		{"another middle", newKeyed("/short.tar", "n7", long[:maxSummed/2]+"y"+long[:maxSummed/2-1]), 1},
		{"another start", newKeyed("/long.tar", "n8", "y"+long[1:]), 1},
		{"another end", newKeyed("/long.tar", "n9", long[1:]+"y"), 1},
		{"a long copy", newKeyed("/long.tar", "n10", long), 0},
		{"no note and other bytes", newKeyed("/a.npy.gz", "n4", "abd"), 1},
		{"no note and the same bytes", newKeyed("/a.npy.gz", "n5", "abc"), 0},
	} {
		s := NewStore(Options{Dir: dir})
		must(s.Recall(t.Context(), c.src, filepath.Base(c.src.Name())))
		if got := load(t, s, c.src, c.src.Name()); got != c.builds {
			t.Errorf("%s: built %d times, want %d", c.why, got, c.builds)
		}
	}
}

func TestALostPortableFileIsBuiltAgain(t *testing.T) {
	dir, src := t.TempDir(), newKeyed("/lost.tar", "k", "abc")
	publish(t, dir, []byte("note"), src)
	path := filepath.Join(dir, portableName(checksum(sectionsOf(src.Name()))))
	check(os.Remove(path))
	s := NewStore(Options{Dir: dir})
	must(s.Recall(t.Context(), src, "lost.tar"))
	if got := load(t, s, src, src.Name()); got != 1 {
		t.Errorf("built %d times", got)
	}
	publish(t, dir, []byte("note"), src)
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		t.Error("indexing again did not restore the file")
	}
}

func TestAnEarlierVersionServesWhereItsKindKeepsIt(t *testing.T) {
	next := Kind{Name: testKind.Name, Version: testKind.Version + 1, Keeps: func(summary []byte) bool { return string(summary) == "/sound" }}
	for name, want := range map[string]string{"/sound": "/sound", "/damaged": "built again"} {
		private, portable, src := t.TempDir(), t.TempDir(), newKeyed(name, "k", "abc")
		load(t, NewStore(Options{Dir: private}), src, name)
		publish(t, portable, nil, src)
		for _, dir := range []string{private, portable} {
			s := NewStore(Options{Dir: dir})
			must(s.Recall(t.Context(), src, name[1:]))
			if got := must(s.Load(t.Context(), src, next, func(context.Context) ([][]byte, error) { return sectionsOf("built again"), nil })); string(got[0]) != want {
				t.Errorf("%s gave %q, want %q", name, got[0], want)
			}
		}
	}
}

func TestLongArraysOfABuildKeepTheirItemsAndLeaveNoFile(t *testing.T) {
	const count = 3 * maxOnHeap / 8
	dir := t.TempDir()
	for _, s := range []*Store{NewStore(Options{Dir: dir}), NewStore(Options{Dir: "/dev/null/indexes"}), nil} {
		x := must(s.OpenLarge(t.Context(), newKeyed("a", "k", ""), testKind, func(_ context.Context, scratch *Scratch) ([][]byte, error) {
			var items []uint64
			for i := range uint64(count) {
				items = Append(scratch, items, i)
			}
			return [][]byte{nil, Bytes(items)}, nil
		}))
		items := Slice[uint64](must(x.Sections(t.Context()))[1])
		for i := range uint64(count) {
			if items[i] != i {
				t.Fatalf("item %d is %d", i, items[i])
			}
		}
	}
	if files := filesIn(dir, ""); len(files) != 1 {
		t.Errorf("the directory holds %v", files)
	}
}

func TestTheCatalogOfTheFirstReleaseServesOnlyCopies(t *testing.T) {
	for content, want := range map[string]bool{"content": true, "another": false} {
		s, src := NewStore(Options{Dir: "testdata"}), newKeyed("/copy/0.tar", "other", content)
		must(s.Recall(t.Context(), src, "0.tar"))
		if x, found := s.Find(t.Context(), src, testKind); found != want || found && string(must(x.Sections(t.Context()))[2]) != "body" {
			t.Errorf("a file of %q was found: %v", content, found)
		}
	}
}

// The files in testdata are what other versions and machines read. If this test
// fails, keep them, and write those of the new version to a folder of their own.
func TestStoredFormsDoNotChange(t *testing.T) {
	if native.Uint16([]byte{1, 0}) != 1 {
		t.Skip("the golden files are little-endian")
	}
	dir, src := t.TempDir(), newKeyed("/data/0.tar", "key", "content")
	s := NewStore(Options{Dir: dir, Portable: true})
	build := func(context.Context) ([][]byte, error) { return [][]byte{[]byte("summary"), nil, []byte("body")}, nil }
	must(s.Recall(t.Context(), src, "0.tar"))
	must(s.Derive(t.Context(), []*Index{must(s.Open(t.Context(), src, testKind, build))}, testKind, func(ctx context.Context, _ *Scratch) ([][]byte, error) { return build(ctx) }))
	s.Remember(src, []byte("note"))
	must(s.Commit(t.Context()))
	for _, path := range filesIn(dir, portableSuffix) {
		golden := filepath.Join("testdata/2", filepath.Base(path))
		if *update {
			check(os.WriteFile(golden, must(os.ReadFile(path)), 0o644))
		}
		if !bytes.Equal(must(os.ReadFile(path)), must(os.ReadFile(golden))) {
			t.Errorf("%s has changed", golden)
		}
	}
}

func FuzzFile(f *testing.F) {
	for _, path := range filesIn("testdata", portableSuffix) {
		f.Add(filepath.Base(path), must(os.ReadFile(path)))
	}
	f.Fuzz(func(t *testing.T, name string, data []byte) {
		if h, ok := readHead(bytes.NewReader(data), name, int64(len(data))); ok {
			if sections, ok := h.split(data); ok && encodedSize(sections) != int64(len(data)) {
				t.Errorf("%d bytes gave sections of %d", len(data), encodedSize(sections))
			}
		}
	})
}

func FuzzCatalog(f *testing.F) {
	sections, _, err := NewStore(Options{Dir: "testdata"}).fetch(f.Context(), catalogName)
	check(err)
	f.Add(sections[0])
	f.Add([]byte(`{"sources":[{"name":"0.tar","size":7,"note":"AA=="}],"derived":{}}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		var file bytes.Buffer
		check(encode(&file, catalogName, [][]byte{data}, checksum([][]byte{data})))
		remote := source.MapDir("remote", map[string]source.Source{catalogName: source.Bytes(catalogName, file.Bytes())})
		s, src := NewStore(Options{Dir: t.TempDir(), Remote: remote}), newKeyed("/copy/0.tar", "other", "content")
		must(s.Recall(t.Context(), src, "0.tar"))
		got := must(s.Load(t.Context(), src, testKind, func(context.Context) ([][]byte, error) { return [][]byte{[]byte("built")}, nil }))
		if string(got[0]) != "built" {
			t.Errorf("got %q from a directory with no index", got)
		}
	})
}
