package archives

import (
	"archive/tar"
	"archive/zip"
	"compress/gzip"
	"context"
	"errors"
	"io/fs"
	"maps"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/all"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/internal/resources"
	"github.com/arrayfs/arrayfs/internal/storage/index"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/internal/storage/stream"
	"github.com/arrayfs/arrayfs/nodes/internal/sampletree"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// tarOf takes names and contents in turn. A content of "=NAME" makes a hard link.
func tarOf(items ...string) string {
	var out strings.Builder
	w := tar.NewWriter(&out)
	for item := range slices.Chunk(items, 2) {
		if target, isLink := strings.CutPrefix(item[1], "="); isLink {
			must(0, w.WriteHeader(&tar.Header{Name: item[0], Linkname: target, Typeflag: tar.TypeLink}))
			continue
		}
		must(0, w.WriteHeader(&tar.Header{Name: item[0], Size: int64(len(item[1]))}))
		must(w.Write([]byte(item[1])))
	}
	must(0, w.Close())
	return out.String()
}

func zipOf(items ...string) string {
	var out strings.Builder
	w := zip.NewWriter(&out)
	for item := range slices.Chunk(items, 2) {
		must(must(w.Create(item[0])).Write([]byte(item[1])))
	}
	must(0, w.Close())
	return out.String()
}

func gzipOf(text string) string {
	var out strings.Builder
	w := must(gzip.NewWriterLevel(&out, gzip.BestSpeed))
	must(w.Write([]byte(text)))
	must(0, w.Close())
	return out.String()
}

// A counted source has its name as its key.
type counted struct {
	source.Source
	reads atomic.Int64
}

func newShard(name, content string) *counted {
	return &counted{Source: source.Bytes(name, []byte(content))}
}

func (c *counted) Key() string { return c.Name() }

func (c *counted) ReadAt(ctx context.Context, p []byte, off int64) (int, error) {
	c.reads.Add(1)
	return c.Source.ReadAt(ctx, p, off)
}

func mount(ctx context.Context, indexes *index.Store, shards ...*counted) node.Dir {
	env := &formats.Env{Formats: all.Formats, Runtime: resources.New(resources.Options{CacheSize: 64 << 20}), Indexes: indexes}
	env.Streams = stream.NewPool(stream.Options{Runtime: env.Runtime, Indexes: indexes})
	var parts []*formats.Archive
	for _, src := range shards {
		place := source.Place{File: src, Dir: source.MapDir(".", nil), Base: path.Base(src.Name())}
		parts = append(parts, must(env.Open(ctx, formats.Input{Place: place}, "")).(*formats.Archive))
	}
	set, layout, err := New(ctx, env, parts, source.Origin{})
	must(0, err)
	var show sampletree.Show = func(view node.Layout, origin source.Origin) node.Dir {
		return &node.Fixed{Origin: origin, Children: view.Children}
	}
	return &node.Fixed{Children: append(layout.Children, sampletree.New(set, show, nil).Children...)}
}

func find(ctx context.Context, root node.Dir, name string) (n node.Node, err error) {
	n = root
	for part := range strings.SplitSeq(name, "/") {
		if n, err = n.(node.Dir).Lookup(ctx, part); err != nil {
			break
		}
	}
	return n, err
}

func read(ctx context.Context, root node.Dir, name string) (string, error) {
	n, err := find(ctx, root, name)
	if err != nil {
		return "", err
	}
	content, err := n.(node.File).Content(ctx)
	if err != nil {
		return "", err
	}
	data, err := source.Read(ctx, content, 0, must(n.Attr(ctx)).Size)
	return string(data), err
}

func TestAListingResumesAnywhereAndDecodesNothing(t *testing.T) {
	a, b := newShard("a.tar", tarOf("d/a.txt.gz", gzipOf("a"), "d/a.CLS", "1", "d/b", "")), newShard("b.zip", zipOf("d/b", "", "e", ""))
	root := mount(t.Context(), nil, a, b)
	before := a.reads.Load() + b.reads.Load()
	for name, want := range map[string]string{
		"files": "d e", "files/d": "a.txt.gz a.CLS b", "samples/00000000": "key.txt sample.cls sample.txt", "columns": "",
	} {
		var names []string
		for from, more := int64(0), true; more; {
			more = false
			must(0, must(find(t.Context(), root, name)).(node.Dir).List(t.Context(), from, func(e node.Entry) bool {
				names, from, more = append(names, e.Name), e.Next, true
				if e.Node != nil {
					must(e.Node.Attr(t.Context()))
				}
				return false
			}))
		}
		if got := strings.Join(names, " "); got != want {
			t.Errorf("%s lists %q, want %q", name, got, want)
		}
	}
	if reads := a.reads.Load() + b.reads.Load() - before; reads != 0 {
		t.Errorf("listing took %d reads", reads)
	}
}

func TestFlatFindsEachNameHoweverTheKeysAreOrdered(t *testing.T) {
	for _, keys := range []string{"0 1 2 3 4", "1 2 10 11 20", "3 0 4 1 2", "a b c d e f", "e +1 a 01 1 -1"} {
		var items []string
		for key := range strings.FieldsSeq(keys) {
			items = append(items, key+".txt", key)
		}
		for key := range strings.FieldsSeq(keys + " 00 z") { // Each is its mount's first lookup.
			got, err := read(t.Context(), mount(t.Context(), nil, newShard("a.tar", tarOf(items...))), "flat/"+key+".txt")
			if stored := slices.Contains(items, key); stored && got != key || !stored && !errors.Is(err, fs.ErrNotExist) {
				t.Errorf("of the keys %s, %s.txt holds %q (%v)", keys, key, got, err)
			}
		}
	}
}

func TestHardLinksShareAnIDWithinTheirShardOnly(t *testing.T) {
	root := mount(t.Context(), nil, newShard("1.tar", tarOf("a.x", "1", "b.x", "=a.x", "c.x", "2")), newShard("2.tar", tarOf("d.x", "3", "e.x", "=d.x")))
	attr := func(name string) node.Attr { return must(must(find(t.Context(), root, name)).Attr(t.Context())) }
	a, b, c, d := attr("files/a.x"), attr("files/b.x"), attr("files/c.x"), attr("files/d.x")
	if a.Links != 2 || a.LinkID == 0 || a != b || c.Links != 0 || c.LinkID != 0 || d.LinkID == a.LinkID {
		t.Errorf("got %+v", []node.Attr{a, b, c, d})
	}
}

func TestHardLinksOfLikeArchivesInTwoPlacesDiffer(t *testing.T) {
	idAt := func(place uint64) uint64 {
		files := must(find(t.Context(), mount(t.Context(), nil, newShard("a.parquet", tarOf("a.x", "1", "b.x", "=a.x"))), "files"))
		return must(must(find(t.Context(), files.(node.LinkScope).At(place), "a.x")).Attr(t.Context())).LinkID
	}
	if a, again, b := idAt(7), idAt(7), idAt(8); a != again || a == b {
		t.Errorf("got %x, %x and %x", a, again, b)
	}
}

// tarWithModes gives every file the content "1", compressed if its name says so.
func tarWithModes(modes map[string]int64) string {
	var out strings.Builder
	w := tar.NewWriter(&out)
	for _, name := range slices.Sorted(maps.Keys(modes)) {
		content := map[string]string{"": "", ".gz": gzipOf("1"), ".txt": "1", ".cls": "1", ".id": "1"}[path.Ext(name)]
		must(0, w.WriteHeader(&tar.Header{Name: name, Mode: modes[name], Size: int64(len(content))}))
		must(w.Write([]byte(content)))
	}
	must(0, w.Close())
	return out.String()
}

func TestNoPathGivesWhatFilesDenies(t *testing.T) {
	root := mount(t.Context(), nil, newShard("1.tar", tarWithModes(map[string]int64{
		"a.cls": 0o644, "a.id": 0o640,
		"shut/": 0o700, "shut/deep/b.txt": 0o644, "shut/deep/b.text.gz": 0o644,
		"unlisted/": 0o711, "unlisted/c.cls": 0o644,
	})), newShard("2.tar", tarWithModes(map[string]int64{"shut/d.cls.txt": 0o600})))
	for name, want := range map[string]fs.FileMode{
		"files/shut": 0o700, "files/shut/deep/b.txt": 0o644,
		"samples/00000000": 0o755, "samples/00000000/sample.cls": 0o644, "samples/00000000/sample.id": 0o640,
		"samples/00000001": 0o700, "samples/00000001/sample.txt": 0o600, "samples/00000001/sample.text": 0o600,
		"samples/00000002/key.txt": 0o600, "samples/00000002/sample.cls": 0o644,
		"columns/cls.jsonl": 0o644, "columns/id.jsonl": 0o640, "columns/text.jsonl": 0o600, "columns/__key__.jsonl": 0o600,
		"columns/__index__.npy": 0o644, "slice/0/columns/id.npy": 0o640, "table.jsonl": 0o600, "slice/0/table.jsonl": 0o640,
		"flat": 0o700, "flat/a.cls": 0o644, "flat/b.txt": 0o600, "shuffle/1/flat/b.text": 0o600,
		"by/cls": 0o755, "by/id": 0o750, "by/cls/1": 0o700, "by/id/1/a.id": 0o640,
		"where/cls=1": 0o755, "where/txt=1": 0o700, "where/id=1/columns/cls.jsonl": 0o640,
		"select/x=txt,npy=id/samples/00000001": 0o700, "select/x=txt/flat/b.x": 0o600, "select/npy=id/flat/a.npy": 0o640,
		"select/x=__key__/samples/00000002/sample.x": 0o600, "select/cls/samples/00000002/key.txt": 0o600,
	} {
		if got := must(must(find(t.Context(), root, name)).Attr(t.Context())).Mode.Perm(); got != want {
			t.Errorf("%s has the mode %o, want %o", name, got, want)
		}
	}
	if got := source.TraitsOf(must(must(find(t.Context(), root, "files/shut/deep/b.txt")).(node.File).Content(t.Context()))).Denied; got != 0o077 {
		t.Errorf("the content of a member denies %o", got)
	}
	if got := must(must(find(t.Context(), root, "files")).(source.Surveyed).Survey(t.Context())).Denied; got != 0o077 {
		t.Errorf("all the members deny %o", got)
	}
}

func TestALongCompressedFieldIsAStream(t *testing.T) {
	content := strings.Repeat("0123456789", maxHeld/10+9)
	packed := gzipOf(content)
	root := mount(t.Context(), nil, newShard("a.tar", tarOf("a.txt.gz", packed, "b.txt.gz", packed[:len(packed)-4])))
	if got, err := read(t.Context(), root, "samples/00000000/sample.txt"); got != content {
		t.Errorf("got %d bytes and %v", len(got), err)
	}
	if _, err := must(find(t.Context(), root, "samples/00000001/sample.txt")).Attr(t.Context()); !errors.Is(err, fault.ErrDamaged) {
		t.Errorf("the size of a cut field gave %v", err)
	}
}

func TestIntegersAreReadAsPythonDoes(t *testing.T) {
	huge := strings.Repeat("9", 30)
	root := mount(t.Context(), nil, newShard("a.tar", tarOf("a.cls", "\ufeff+007\r\n", "b.cls", "-"+huge, "c.id", "1.0")))
	if got, err := read(t.Context(), root, "columns/cls.jsonl"); got != "7\n-"+huge+"\nnull\n" {
		t.Errorf("got %q and %v", got, err)
	}
	if got, err := read(t.Context(), root, "columns/id.jsonl"); got != "null\nnull\n\"1.0\"\n" {
		t.Errorf("a field that is no integer gave %q and %v", got, err)
	}
	if _, err := read(t.Context(), root, "columns/CLS.jsonl"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a field in capitals gave %v", err)
	}
}

// published returns a store that holds the portable indexes of shards.
func published(t *testing.T, shards ...*counted) *index.Store {
	dir := t.TempDir()
	indexes := index.NewStore(index.Options{Dir: dir, Portable: true})
	mount(t.Context(), indexes, shards...)
	must(indexes.Commit(t.Context()))
	return index.NewStore(index.Options{Dir: dir})
}

func TestPortableIndexesServeCopiesAfterOneRead(t *testing.T) {
	var originals, copies []*counted
	for _, shard := range [][2]string{{"0.tar", tarOf("a.txt", "a")}, {"1.tar.gz", gzipOf(tarOf("b.txt", "b"))}, {"2.zip", zipOf("c.txt", "c")}} {
		originals, copies = append(originals, newShard("/here/"+shard[0], shard[1])), append(copies, newShard("/there/"+shard[0], shard[1]))
	}
	root := mount(t.Context(), published(t, originals...), copies...)
	for i, name := range []string{"a", "b", "c"} {
		if reads := copies[i].reads.Load(); reads != 1 {
			t.Errorf("%s was read %d times before its sample", copies[i].Name(), reads)
		}
		if got, err := read(t.Context(), root, "samples/"+node.Number(int64(i))+"/sample.txt"); got != name {
			t.Errorf("sample %d is %q and %v", i, got, err)
		}
	}
}

// between packs a member so far from both ends that their checksum does not cover it.
func between(pack func(...string) string, name, content string) string {
	noise := make([]byte, 200<<10)
	must(rand.NewChaCha8([32]byte{}).Read(noise))
	items := []string{"first.bin", string(noise), name, content, "last.bin", string(noise)}
	for i := range 100 {
		items = append(items, node.Number(int64(i)), "")
	}
	return pack(items...)
}

func TestAnotherFileOfTheSameNameAndSizeIsNotServed(t *testing.T) {
	for name, pack := range map[string]func(...string) string{"0.tar": tarOf, "0.zip": zipOf} {
		root := mount(t.Context(), published(t, newShard("/here/"+name, between(pack, "a.txt", "old"))), newShard("/there/"+name, between(pack, "b.txt", "new")))
		for _, file := range []string{"files/a.txt", "samples/00000001/sample.txt", "samples/00000001/key.txt", "columns/txt.jsonl", "columns/__key__.jsonl"} {
			if got, err := read(t.Context(), root, file); !errors.Is(err, fault.ErrDamaged) || !strings.Contains(err.Error(), "arrayfs index") {
				t.Errorf("%s: %s gave %q and %v", name, file, got, err)
			}
		}
		if err := must(find(t.Context(), root, "files")).(node.Dir).List(t.Context(), 0, func(node.Entry) bool { return true }); !errors.Is(err, fault.ErrDamaged) {
			t.Errorf("%s: listing gave %v", name, err)
		}
	}
}

func BenchmarkLookupAndRead(b *testing.B) {
	var items []string
	for i := range int64(10_000) {
		items = append(items, node.Number(i)+".jpg", "content")
	}
	files, buf := must(find(b.Context(), mount(b.Context(), nil, newShard("a.tar", tarOf(items...))), "files")).(node.Dir), []byte("content")
	b.ReportAllocs()
	for i := 0; b.Loop(); i += 2 {
		file := must(files.Lookup(b.Context(), items[i%len(items)])).(node.File)
		must(file.Attr(b.Context()))
		must(must(file.Content(b.Context())).ReadAt(b.Context(), buf, 0))
	}
}
