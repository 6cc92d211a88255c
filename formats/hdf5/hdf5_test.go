package hdf5

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/hdf5/internal/disk"
	"github.com/arrayfs/arrayfs/formats/internal/formattest"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/internal/testenv"
)

// readAt opens the dataset at a path in a file that has no companions, and reads it if it is an array.
func readAt(ctx context.Context, data []byte, path string) ([]byte, error) {
	return readWith(ctx, machine{}, formattest.Input("a.h5", data), path)
}

// A machine has files at absolute paths.
type machine map[string]source.Source

func (m machine) Locate(_ context.Context, location string) (source.Place, error) {
	if m[location] == nil {
		return source.Place{}, fs.ErrNotExist
	}
	return source.Place{File: m[location], Dir: source.MapDir("/", nil)}, nil
}

func (m machine) Glob(context.Context, string) ([]source.Place, error) { return nil, nil }

func openWith(ctx context.Context, m machine, in formats.Input, path string) (formats.Dataset, error) {
	env := formattest.Env(Format)
	env.Store = m
	ds, err := open(ctx, env, in)
	for name := range strings.SplitSeq(path, "/") {
		if err == nil {
			ds, err = ds.(*formats.Group).Child(ctx, name)
		}
	}
	return ds, err
}

func readWith(ctx context.Context, m machine, in formats.Input, path string) ([]byte, error) {
	ds, err := openWith(ctx, m, in, path)
	if a, ok := ds.(*formats.Array); ok && err == nil {
		return source.ReadAll(ctx, a.Data.Bytes(), 1<<20)
	}
	return nil, err
}

func TestSniff(t *testing.T) {
	file := testenv.ReadTestdata(t, "hdf5", "superblock-1.h5")
	for _, c := range []struct {
		name   string
		before int
		want   formats.Match
	}{
		{"at the start", 0, formats.Sure},
		{"after a user block", 512, formats.Likely},
		{"after a user block longer than the head", 1 << 16, formats.Likely},
		{"where no superblock may lie", 1536, formats.No},
	} {
		data := slices.Concat(make([]byte, c.before), file)
		if got := sniff(t.Context(), formattest.Input("a", data), data[:formats.HeadSize]); got != c.want {
			t.Errorf("%s: got %v, want %v", c.name, got, c.want)
		}
	}
}

func TestUserBlockAddedLaterMovesAllAddresses(t *testing.T) {
	file := testenv.ReadTestdata(t, "hdf5", "superblock-1.h5")
	want, _ := readAt(t.Context(), file, "g/1")
	got, err := readAt(t.Context(), slices.Concat(make([]byte, 1024), file), "g/1")
	if err != nil || len(got) == 0 || !bytes.Equal(got, want) {
		t.Errorf("got %x, %v; want %x", got, err, want)
	}
}

func TestErrorsSayWhatIsWrong(t *testing.T) {
	for _, c := range []struct {
		file, path string
		kind       error
		message    string
	}{
		{"links.h5", "nothing", fs.ErrNotExist, `has no "nothing"`},
		{"links.h5", "dangling", fault.ErrUnsupported, "leads nowhere"},
		{"links.h5", "gone", fault.ErrUnsupported, "gone.h5"},
		{"links.h5", "loop", fault.ErrUnsupported, "loop"},
		{"links.h5", "above", fault.ErrUnsupported, "--follow-links"},
		{"links.h5", "moved", fault.ErrUnsupported, "--follow-links"},
		{"layouts-new.h5", "outside", fault.ErrUnsupported, "outside.raw"},
		{"virtual-new.h5", "missing", fault.ErrUnsupported, "part0.h5"},
		{"virtual-new.h5", "loop", fault.ErrUnsupported, "form a loop"},
		{"damaged.h5", "header", fault.ErrDamaged, "object header fails its checksum"},
		{"damaged.h5", "chunk", fault.ErrDamaged, "chunk [1 0 0] at offset"},
		{"damaged.h5", "unknown", fault.ErrUnsupported, "filter 40000"},
		{"damaged.h5", "last", fault.ErrDamaged, "cut short"},
	} {
		_, err := readAt(t.Context(), testenv.ReadTestdata(t, "hdf5", c.file), c.path)
		absent := errors.Is(err, fs.ErrNotExist)
		if !errors.Is(err, c.kind) || !strings.Contains(err.Error(), c.message) || absent != errors.Is(c.kind, fs.ErrNotExist) {
			t.Errorf("%s in %s: got %v, want %q (%v)", c.path, c.file, err, c.message, c.kind)
		}
	}
}

// In the new format everything that leads to a gzip chunk has a checksum.
func TestFlippedByteNeverChangesCheckedData(t *testing.T) {
	file := testenv.ReadTestdata(t, "hdf5", "indexes.h5")
	for _, path := range []string{"single_gzip", "fixed_gzip", "extensible_gzip", "tree_gzip"} {
		want, err := readAt(t.Context(), file, path)
		if err != nil {
			t.Fatal(err)
		}
		for at := 0; at < len(file); at += 37 {
			file[at] ^= 4
			if got, err := readAt(t.Context(), file, path); errors.Is(err, fault.ErrPanic) || err == nil && !bytes.Equal(got, want) {
				t.Errorf("%s with byte %d flipped: wrong bytes, or %v", path, at, err)
			}
			file[at] ^= 4
		}
	}
}

// inFolder returns the first of some fixtures, with the others beside it.
func inFolder(t *testing.T, origins map[string]source.Origin, names ...string) formats.Input {
	t.Helper()
	files := map[string]source.Source{}
	for _, name := range names {
		files[name] = source.MadeFrom(source.Bytes(name, testenv.ReadTestdata(t, "hdf5", name)), origins[name])
	}
	return formats.Input{Place: source.Place{File: files[names[0]], Dir: source.MapDir(".", files), Base: names[0]}}
}

func TestAbsolutePathThatExistsIsNotSwappedForANamesake(t *testing.T) {
	const named = "/no/such/folder/target.h5"
	in := inFolder(t, nil, "links.h5", "target.h5")
	beside, _ := in.Dir.Open(t.Context(), "target.h5")
	for name, c := range map[string]struct {
		machine
		opens bool
	}{
		"missing":         {machine{}, true},
		"the same file":   {machine{named: beside}, true},
		"some other file": {machine{named: source.Bytes(named, nil)}, false},
	} {
		got, err := readWith(t.Context(), c.machine, in, "moved/x")
		if c.opens && len(got) == 0 || !c.opens && (err == nil || !strings.Contains(err.Error(), "--follow-links")) {
			t.Errorf("%s: got %d bytes, %v", name, len(got), err)
		}
	}
}

func TestOriginCoversOtherFiles(t *testing.T) {
	want := source.Origin{ModTime: time.Unix(1e9, 0), Denied: 0o077}
	for path, names := range map[string][]string{
		"a/other": {"links.h5", "target.h5"},
		"outside": {"layouts-new.h5", "outside.raw", "rest.raw"},
		"mixed":   {"virtual-new.h5", "part0.h5", "part1.h5"},
		"nested":  {"virtual-new.h5", "part0.h5", "part1.h5"},
	} {
		ds, err := openWith(t.Context(), nil, inFolder(t, map[string]source.Origin{names[len(names)-1]: want}, names...), path)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := formats.OriginOf(ds).Resolve(t.Context()); got != want || err != nil {
			t.Errorf("%s has the origin %v, %v", path, got, err)
		}
	}
}

// A flaky source fails one of its reads, and counts their bytes.
type flaky struct {
	source.Source
	reads, failAt, bytes int
}

func (f *flaky) ReadAt(ctx context.Context, p []byte, off int64) (int, error) {
	if f.reads++; f.reads == f.failAt {
		return 0, fault.Transientf("the network is down")
	}
	f.bytes += len(p)
	return f.Source.ReadAt(ctx, p, off)
}

func TestPassingFailureIsNeitherDamageNorAWarning(t *testing.T) {
	for name, path := range map[string]string{"many-new.h5": "x", "many-old.h5": "link 02 of a large group", "types-old.h5": "table"} {
		in := inFolder(t, nil, name)
		for file, at := in.File, 1; ; at++ {
			src := &flaky{Source: file, failAt: at}
			in.File = src
			ds, err := open(t.Context(), formattest.Env(Format), in)
			if err == nil && ds.Describe().Warnings == nil {
				ds, err = ds.(*formats.Group).Child(t.Context(), path)
			}
			if src.reads < at {
				break
			}
			if err == nil && ds.Describe().Warnings != nil || err != nil && !fault.IsTransient(err) {
				t.Fatalf("%s: failing read %d gives a warning, or %v", name, at, err)
			}
		}
	}
}

func TestLinkIsFoundWithoutListingItsGroup(t *testing.T) {
	for _, name := range []string{"many-old.h5", "many-new.h5"} {
		src := &flaky{Source: inFolder(t, nil, name).File}
		open := func() *disk.File {
			f, err := disk.Open(t.Context(), src, formattest.Env().Cache)
			if src.bytes = 0; err != nil {
				t.Fatal(err)
			}
			return f
		}
		f := open()
		links, err := f.Links(t.Context(), f.Root)
		if err != nil || len(links.All) != 71 {
			t.Fatalf("%s lists %v, %v", name, links, err)
		}
		listing := src.bytes
		for _, want := range links.All {
			got, found, err := open().FindLink(t.Context(), f.Root, want.Name)
			if !found || got != want || err != nil || want.Kind == disk.HardLink && src.bytes >= listing*2/3 {
				t.Errorf("%s: %q is %v, %v, after %d of the listing's %d bytes", name, want.Name, got, err, src.bytes, listing)
			}
			for _, absent := range []string{want.Name + "!", want.Name[:len(want.Name)-1]} {
				if _, found, err := open().FindLink(t.Context(), f.Root, absent); found || err != nil {
					t.Errorf("%s: %q is found, or %v", name, absent, err)
				}
			}
		}
	}
}

func TestOnlyWrittenChunksAreVisited(t *testing.T) {
	for _, c := range []struct {
		file, path string
		count      int
		last       string
	}{
		{"layouts-old.h5", "sparse", 1, "[0]"},
		{"layouts-new.h5", "never_filled", 0, ""},
		{"superblock-1.h5", "g/0", 12, "[2 1 1]"},
		{"indexes.h5", "fixed_pages", 10, "[1099]"},
		{"indexes.h5", "deep_tree", 144, "[11 11]"},
		{"types-new.h5", "vectors", 1, "[0 0]"},
	} {
		ds, err := openWith(t.Context(), nil, inFolder(t, nil, c.file), c.path)
		if err != nil {
			t.Fatal(err)
		}
		var got [][]int64
		err = ds.(*formats.Array).StoredChunks(t.Context(), func(at []int64) error {
			got = append(got, at)
			return nil
		})
		if err != nil || len(got) != c.count || c.count > 0 && fmt.Sprint(slices.MaxFunc(got, slices.Compare)) != c.last {
			t.Errorf("%s has the chunks %v, %v", c.path, got, err)
		}
	}
}

func FuzzOpen(f *testing.F) { formattest.Fuzz(f, Format, "hdf5/*.h5") }

func FuzzVirtual(f *testing.F) { formattest.FuzzDir(f, Format, "hdf5/virtual-old.h5") }
