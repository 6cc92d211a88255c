package records

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"pgregory.net/rapid"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/all"
	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/internal/resources"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/internal/testenv"
	"github.com/arrayfs/arrayfs/nodes/internal/samples"
	"github.com/arrayfs/arrayfs/nodes/internal/sampletree"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// dirOf returns one directory of the records' layout.
func dirOf(ctx context.Context, budget int64, records *formats.Records, name string) node.Dir {
	set, _, err := New(ctx, &formats.Env{Runtime: resources.New(resources.Options{CacheSize: budget})}, []*formats.Records{records}, source.Origin{})
	must(0, err)
	root := &node.Fixed{Children: sampletree.New(set, nil, nil).Children}
	return must(root.Lookup(ctx, name)).(node.Dir)
}

func samplesOf(ctx context.Context, budget int64, records *formats.Records) node.Dir {
	return dirOf(ctx, budget, records, "samples")
}

func oneSample(ctx context.Context, record *formats.Record) node.Dir {
	return must(samplesOf(ctx, 1, only(record)).Lookup(ctx, "00000000")).(node.Dir)
}

func only(record *formats.Record) *formats.Records {
	return &formats.Records{Source: source.Bytes("a", nil), Count: 1, Record: func(context.Context, int64) (*formats.Record, error) { return record, nil }}
}

func read(ctx context.Context, file node.Node) []byte {
	content := must(file.(node.File).Content(ctx))
	return must(source.Read(ctx, content, 0, must(file.Attr(ctx)).Size))
}

// contents lists dir an entry at a time, and finds each entry again by name.
func contents(t *rapid.T, dir node.Dir) (all []string) {
	seen := map[string]bool{}
	for from := int64(0); ; {
		var entry node.Entry
		if err := dir.List(t.Context(), from, func(e node.Entry) bool { entry = e; return false }); err != nil {
			t.Fatal(err)
		}
		if entry.Name == "" {
			return all
		}
		child, err := dir.Lookup(t.Context(), entry.Name)
		if err != nil || seen[entry.Name] || node.TypeOf(child) != entry.Type {
			t.Fatalf("%q: got %T, %v, among %v", entry.Name, child, err, seen)
		}
		seen[entry.Name], from = true, entry.Next
		if sub, ok := child.(node.Dir); ok {
			all = append(all, contents(t, sub)...)
		} else {
			data := read(t.Context(), child)
			all = append(all, string(data[bytes.LastIndexByte(data, '#'):]))
		}
	}
}

func TestOnlyAColumnsOwnNameCostsAPass(t *testing.T) {
	const count = 3 * folderRecords
	var reads atomic.Int64
	records := &formats.Records{Source: source.Bytes("a", nil), Count: count, Record: func(_ context.Context, i int64) (*formats.Record, error) {
		reads.Add(1)
		name := map[int64]string{1: "early/x", count - 1: "late/x"}[i]
		return &formats.Record{Features: []formats.Feature{{Name: name, Cell: new(formats.List)}}}, nil
	}}
	columns := dirOf(t.Context(), 1<<20, records, "columns")
	if _, err := columns.Lookup(t.Context(), ".git"); !errors.Is(err, fs.ErrNotExist) || reads.Load() > folderRecords+1 {
		t.Errorf("got %v after %d records", err, reads.Load())
	}
	must(must(columns.Lookup(t.Context(), "early")).(node.Dir).Lookup(t.Context(), "x.jsonl"))
	must(columns.Lookup(t.Context(), "late~2Fx.jsonl"))
	if _, err := columns.Lookup(t.Context(), "late"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("what an earlier lookup read changed the answer to %v", err)
	}
}

func TestEveryValueIsListedOnceWhateverTheNames(t *testing.T) {
	parts := rapid.SampledFrom([]string{"a", "a", "a.npy", "a.txt", "a~", "", ".", "00000000", "00000000.txt", listsName, jsonName})
	name := rapid.Map(rapid.SliceOfN(parts, 1, 2), func(parts []string) string { return strings.Join(parts, "/") })
	rapid.Check(t, func(t *rapid.T) {
		var want []string
		data := func(padding int) source.Source {
			want = append(want, fmt.Sprint("#", len(want)))
			return source.Bytes("value", append(make([]byte, padding), want[len(want)-1]...))
		}
		blob := func() formats.Cell { return &formats.Blob{Data: data(0), Content: "txt"} }
		kinds := []func() formats.Cell{
			blob,
			func() formats.Cell { return &formats.List{Items: []formats.Cell{blob()}, Bare: true} },
			func() formats.Cell { return &formats.List{Items: []formats.Cell{blob(), nil, blob()}} },
			func() formats.Cell {
				return &formats.Struct{Fields: []formats.Feature{{Name: name.Draw(t, "field"), Cell: blob()}}}
			},
			func() formats.Cell {
				numbers := data(rapid.SampledFrom([]int{0, samples.MaxHeld}).Draw(t, "padding"))
				return &formats.Numbers{Type: dtype.Uint8, Shape: []int64{numbers.Size()}, Data: numbers}
			},
		}
		record := new(formats.Record)
		for _, name := range rapid.SliceOfDistinct(name, rapid.ID).Draw(t, "names") {
			cell := kinds[rapid.IntRange(0, len(kinds)-1).Draw(t, "kind")]()
			record.Features = append(record.Features, formats.Feature{Name: name, Cell: cell, Steps: rapid.Bool().Draw(t, "steps")})
		}
		for _, dir := range []node.Dir{oneSample(t.Context(), record), dirOf(t.Context(), 1, only(record), "flat")} {
			if got := contents(t, dir); !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
				t.Fatalf("got %v, want %v", got, want)
			}
		}
	})
}

func TestALookupLoadsOnlyItsFeature(t *testing.T) {
	record := &formats.Record{Features: []formats.Feature{{Name: "image"}, {Name: "caption"}}}
	record.Load = func(_ context.Context, i int) (formats.Cell, error) {
		if i != 1 {
			t.Errorf("feature %d was loaded", i)
		}
		return &formats.Blob{Data: source.Bytes("value", []byte("cat")), Content: "txt"}, nil
	}
	if got := read(t.Context(), must(oneSample(t.Context(), record).Lookup(t.Context(), "caption.txt"))); string(got) != "cat" {
		t.Errorf("got %q", got)
	}
	if got := read(t.Context(), must(dirOf(t.Context(), 1, only(record), "flat").Lookup(t.Context(), "00000000.caption.txt"))); string(got) != "cat" {
		t.Errorf("flat/ gave %q", got)
	}
}

func TestOnlyAReaderInOrderIsParsedAheadOf(t *testing.T) {
	const count, visited = 2000, 20
	for _, c := range []struct{ step, size, least, most int }{
		{step: 1, size: 10, least: 2 * visited, most: visited + aheadRecords},
		{step: 1, size: aheadBytes / 2, least: visited + 1, most: visited + 2},
		{step: 97, size: 10, least: visited, most: visited},
	} {
		synctest.Test(t, func(t *testing.T) {
			var parsed atomic.Int32
			stored := source.Bytes("a", make([]byte, c.size))
			samples := samplesOf(t.Context(), 1<<20, &formats.Records{Source: stored, Count: count, Record: func(context.Context, int64) (*formats.Record, error) {
				parsed.Add(1)
				return &formats.Record{Stored: stored, StoredName: storedName}, nil
			}})
			for i := range visited {
				must(must(samples.Lookup(t.Context(), node.Number(int64(i*c.step)))).(node.Dir).Lookup(t.Context(), storedName))
				synctest.Wait()
			}
			if got := int(parsed.Load()); got < c.least || got > c.most {
				t.Errorf("%+v: %d records were parsed", c, got)
			}
		})
	}
}

func TestANamePastTheLimitIsRefused(t *testing.T) {
	record := &formats.Record{Features: []formats.Feature{{Name: strings.Repeat("/", maxNameDepth+1)}}}
	if _, err := oneSample(t.Context(), record).Lookup(t.Context(), "a"); err == nil || !strings.Contains(err.Error(), "limit") {
		t.Errorf("got %v", err)
	}
}

// BenchmarkSample parses a record, lists it and reads its image.
func BenchmarkSample(b *testing.B) {
	place := must(source.NewLocal(source.LocalOptions{}).Locate(b.Context(), testenv.Testdata("records/plain.tfrecord")))
	env := &formats.Env{Formats: all.Formats, Runtime: resources.New(resources.Options{})}
	records := must(env.Open(b.Context(), formats.Input{Place: place}, "")).(*formats.Records)
	count, record := records.Count, records.Record
	records.Count, records.Record = 1<<40, func(ctx context.Context, i int64) (*formats.Record, error) { return record(ctx, i%count) }
	samples := samplesOf(b.Context(), 16<<20, records)
	b.ReportAllocs()
	for i := int64(0); b.Loop(); i++ {
		sample := must(samples.Lookup(b.Context(), node.Number(i))).(node.Dir)
		_ = sample.List(b.Context(), 0, func(node.Entry) bool { return true })
		read(b.Context(), must(must(sample.Lookup(b.Context(), "image")).(node.Dir).Lookup(b.Context(), "encoded.png")))
	}
}
