package members

import (
	"bytes"
	"context"
	"encoding/hex"
	"flag"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/arrayfs/arrayfs/internal/storage/index"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

var update = flag.Bool("update", false, "rewrite the golden file")

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func build(ctx context.Context, scan func(b *Builder)) *Index {
	return must(Open(ctx, nil, source.Bytes("a.tar", nil), index.Kind{}, func(_ context.Context, b *Builder) error {
		scan(b)
		return nil
	}))
}

// indexOf stores paths in order. Each one's Check is first plus its position.
func indexOf(ctx context.Context, paths []string, first int) *Index {
	return build(ctx, func(b *Builder) {
		for i, name := range paths {
			e := Entry{Check: uint32(first + i)}
			if strings.HasSuffix(name, "/") {
				e.Type = Directory
			}
			b.Add([]byte(name), e, nil)
		}
	})
}

// extract is the model of a table: each file's position, and -1 for a directory.
func extract(paths []string) map[string]int {
	tree := map[string]int{}
	for i, stored := range paths {
		name := strings.Trim(path.Clean("/"+stored), "/")
		if tree[name] >= 0 {
			tree[name] = i
		}
		if strings.HasSuffix(stored, "/") {
			tree[name] = -1
		}
		for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
			tree[dir] = -1
		}
	}
	return tree
}

var anyPaths = rapid.SliceOfN(rapid.StringMatching(`(/|\./)?([ab]/){0,2}[abc](\.[xXy])?/?`), 0, 30)

func TestAUnionIsItsPartsExtractedInTurn(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var parts []*Index
		var all []string
		for _, paths := range rapid.SliceOfN(anyPaths, 1, 4).Draw(t, "parts") {
			parts, all = append(parts, indexOf(t.Context(), paths, len(all))), append(all, paths...)
		}
		u := must(NewUnion(t.Context(), nil, parts))
		if rapid.Bool().Draw(t, "colliding") {
			u.placeBits = 61 // Two bits are left for the hash.
			u.saved = must((*index.Store)(nil).OpenLarge(t.Context(), parts[0].Source, unionKind, u.build))
		}
		got, files := map[string]int{}, int64(0)
		var walk func(dir Ref)
		walk = func(dir Ref) {
			// Each entry is listed by a call of its own, to try every position.
			for from, more := int64(0), true; more; {
				more = false
				_ = u.List(t.Context(), dir, from, func(table *Table, child Ref, next int64) bool {
					from, more = next, true
					name, e := table.Path(child.Entry), table.Entry(child.Entry)
					found, _, _ := u.Lookup(t.Context(), dir, table.Name(child.Entry))
					if _, again := got[name]; again || found != child {
						t.Fatalf("%s is listed twice, or as %v and found as %v", name, child, found)
					}
					if got[name] = int(e.Check); e.Type == Directory {
						got[name] = -1
						walk(child)
					} else {
						files++
					}
					return false
				})
			}
			if _, found, _ := u.Lookup(t.Context(), dir, "absent"); found {
				t.Fatal("found a name that no part has")
			}
		}
		walk(Ref{})
		if want := extract(all); !maps.Equal(got, want) || u.Files != files {
			t.Fatalf("got %v and a count of %d, want %v", got, u.Files, want)
		}
	})
}

func samplesOf(t *Table) (samples []string) {
	for s := range uint32(t.Samples()) {
		text := string(t.AppendKey(nil, s))
		for _, i := range t.Fields(s) {
			found, _ := t.FindField(s, t.Field(i))
			text += fmt.Sprintf(" %s=%d", t.Field(i), t.Entry(found).Check)
		}
		samples = append(samples, text)
	}
	return samples
}

func TestMembersGroupIntoSamples(t *testing.T) {
	for name, c := range map[string]struct{ paths, want string }{
		"by first appearance":       {"b.y a.x b.x", "b x=2 y=0,a x=1"},
		"at the first dot":          {"v1.0/a.seg.png v1.0/a. v1.1/a.png", "v1.0/a =1 seg.png=0,v1.1/a png=2"},
		"the last field wins":       {"a.x a.X a.x b.x b.X", "a x=2,b x=4"},
		"keys keep their case":      {"a.ÄB A.\xffX", "a äb=0,A \xffx=1"},
		"some are only files":       {"README .a.x d.x/ __MACOSX/d/a.x d/__MACOSX/a.x", "d/__MACOSX/a x=4"},
		"a key comes again":         {"a.x a.y b.x a.x a.y", "a x=0 y=1,b x=2,a x=3 y=4"},
		"a whole run begins anew":   {"a.x b.x a.y a.X", "a x=0,b x=1,a x=3 y=2"},
		"the latest sample goes on": {"a.x b.x a.x b.y a.y", "a x=0,b x=1 y=3,a x=2 y=4"},
		"other files end no run":    {"a.x README __meta__/b.x a.x", "a x=3"},
		"a directory takes a key":   {"a.x a.x/b.y", "a.x/b y=1"},
	} {
		got := strings.Join(samplesOf(must(indexOf(t.Context(), strings.Fields(c.paths), 0).Table(t.Context()))), ",")
		if got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

// group is the model of samples: the position of each field, by key.
func group(paths []string) (keys []string, samples []map[string]int) {
	latest := map[string]int{}
	for start, end := 0, 0; start < len(paths); start = end {
		key, _, _ := strings.Cut(paths[start], ".")
		at, goesOn := latest[key]
		run := map[string]int{}
		for ; end < len(paths) && strings.HasPrefix(paths[end], key+"."); end++ {
			field := strings.ToLower(paths[end][len(key)+1:])
			if run[field] = end; goesOn {
				_, taken := samples[at][field]
				goesOn = !taken
			}
		}
		if goesOn {
			maps.Copy(samples[at], run)
		} else {
			latest[key], keys, samples = len(keys), append(keys, key), append(samples, run)
		}
	}
	return keys, samples
}

func TestSamplesAndTheirStemsFollowTheModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var parts []*Index
		stems, total := map[string]bool{}, 0
		for _, paths := range rapid.SliceOfN(rapid.SliceOfN(rapid.StringMatching(`(d/)?[a-f]\.[xXyz]`), 0, 40), 1, 3).Draw(t, "parts") {
			keys, samples := group(paths)
			var want []string
			own := map[string]bool{}
			for i, text := range keys {
				own[path.Base(text)] = true
				for _, field := range slices.Sorted(maps.Keys(samples[i])) {
					text += fmt.Sprintf(" %s=%d", field, samples[i][field])
				}
				want = append(want, text)
			}
			x := indexOf(t.Context(), paths, 0)
			if got := samplesOf(must(x.Table(t.Context()))); !slices.Equal(got, want) || x.DistinctStems != (len(own) == len(keys)) {
				t.Fatalf("got %q with distinct stems %v, want %q", got, x.DistinctStems, want)
			}
			maps.Copy(stems, own)
			parts, total = append(parts, x), total+len(keys)
		}
		if got := must(NewUnion(t.Context(), nil, parts)).DistinctStems; got != (len(stems) == total) {
			t.Fatalf("%d stems of %d samples gave %v", len(stems), total, got)
		}
	})
}

func TestWhatFilesLacksIsCounted(t *testing.T) {
	if x := indexOf(t.Context(), strings.Fields("a.x b.x b.x a.x c c/d"), 0); x.Replaced != 1 || x.Clashes != 1 || x.Files != 3 {
		t.Errorf("got %+v", x.Summary)
	}
}

func TestBadNamesAreLeftOutWithAWarning(t *testing.T) {
	for _, name := range []string{"..", "a/../b", "a/..", "", "a\x00b", strings.Repeat("n", maxName+1), strings.Repeat("d/", MaxPath) + "f"} {
		if x := indexOf(t.Context(), []string{name}, 0); x.Entries != 1 || len(x.Warnings()) != 1 || x.Damaged() {
			t.Errorf("%.20q gave %d entries and the warnings %v", name, x.Entries, x.Warnings())
		}
	}
	warnings := indexOf(t.Context(), slices.Repeat([]string{".."}, maxNotes+5), 0).Warnings()
	if last := warnings[len(warnings)-1].Error(); len(warnings) != maxNotes+1 || last != "a.tar: 5 more members are left out" {
		t.Errorf("%d warnings end in %q", len(warnings), last)
	}
}

func linked(ctx context.Context) *Index {
	return build(ctx, func(b *Builder) {
		b.Add([]byte("d/a.txt"), Entry{Offset: 512, Size: 3, Perm: 0o640, ModTime: 7}, []byte("extra"))
		b.Link([]byte("b.txt"), []byte("./d/a.txt"))
		b.Link([]byte("b.cls"), []byte("b.txt"))
		b.Add([]byte("d/a.txt"), Entry{Offset: 2048, Size: 4}, nil)
		b.Add([]byte("link"), Entry{Type: Symlink}, []byte("d"))
		b.Link([]byte("lost"), []byte("none"))
	})
}

func TestHardLinksKeepTheContentOfTheirTime(t *testing.T) {
	table := must(linked(t.Context()).Table(t.Context()))
	var got []string
	for i := uint32(2); int(i) < table.Len(); i++ {
		if table.Entry(i).Flags&Replaced != 0 {
			continue
		}
		count, set := table.Links(i)
		got = append(got, fmt.Sprintf("%s %d %s %d %d", table.Path(i), table.Entry(i).Offset, table.Extra(i), count, set))
	}
	if want := []string{"d/a.txt 2048  0 0", "b.txt 512 extra 2 1", "b.cls 512 extra 2 1", "link 0 d 0 0"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

// If this fails, raise tableVersion and run it with -update.
func TestStoredFormsDoNotChange(t *testing.T) {
	x := linked(t.Context())
	var got bytes.Buffer
	for _, saved := range []*index.Index{x.saved, must(NewUnion(t.Context(), nil, []*Index{x, x})).saved} {
		for i, section := range must(saved.Sections(t.Context())) {
			fmt.Fprintf(&got, "section %d\n%s", i, hex.Dump(section))
		}
	}
	golden := fmt.Sprintf("testdata/table-%d.txt", tableVersion)
	if *update {
		must(0, os.WriteFile(golden, got.Bytes(), 0o644))
	}
	if !bytes.Equal(got.Bytes(), must(os.ReadFile(golden))) {
		t.Errorf("%s has changed", golden)
	}
}

func FuzzTable(f *testing.F) {
	sound := must(linked(f.Context()).saved.Sections(f.Context()))
	for i, section := range sound {
		f.Add(uint8(i), section)
	}
	f.Fuzz(func(_ *testing.T, which uint8, data []byte) {
		sections := slices.Clone(sound)
		sections[which%numberOfSections] = append(make([]byte, 0, len(data)+16), data...)
		table, ok := tableOf(sections)
		if !ok {
			return
		}
		samplesOf(table)
		for i := range uint32(table.Len()) {
			table.Lookup(table.Parent(i), table.Path(i))
			table.Extra(i)
			table.Links(i)
		}
	})
}

func BenchmarkLookup(b *testing.B) {
	names := make([]string, 1<<20)
	for i := range names {
		names[i] = fmt.Sprintf("%08d.jpg", i)
	}
	table := must(indexOf(b.Context(), names, 0).Table(b.Context()))
	b.ReportAllocs()
	for i := 0; b.Loop(); i++ {
		table.Lookup(Root, names[i%len(names)])
	}
}
