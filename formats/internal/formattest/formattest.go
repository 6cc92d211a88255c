// Package formattest holds what the tests of all formats share: an Env, a way
// to read some of any dataset, and fuzz targets seeded from fixtures.
package formattest

import (
	"archive/zip"
	"bytes"
	"errors"
	"io/fs"
	"maps"
	"math"
	"os"
	"path"
	"path/filepath"
	"slices"
	"testing"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/resources"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/internal/testenv"
)

const (
	cacheSize = 64 << 20
	// maxSeeds is how many files of one fixture are fuzzed.
	maxSeeds = 12
)

// Env returns an Env that knows the given formats, logs nothing and saves nothing.
func Env(known ...*formats.Format) *formats.Env {
	return &formats.Env{Formats: known, Runtime: resources.New(resources.Options{CacheSize: cacheSize})}
}

// Input returns data as a file of the given name that has no companions.
func Input(name string, data []byte) formats.Input {
	file := source.Bytes(name, data)
	dir := source.MapDir(".", map[string]source.Source{name: file})
	return formats.Input{Place: source.Place{File: file, Dir: dir, Base: name}}
}

// Fuzz opens bytes as a file of the format, and fails on a panic. The seeds are
// the fixtures that match patterns under testdata, such as "npy/*.npy".
func Fuzz(f *testing.F, format *formats.Format, patterns ...string) {
	var names []string
	for i, fixture := range glob(f, patterns) {
		names = append(names, filepath.Base(fixture))
		f.Add(uint(i), readFile(f, fixture))
	}
	f.Fuzz(func(t *testing.T, seed uint, data []byte) {
		Try(t, Env(format), Input(names[seed%uint(len(names))], data), format.Name)
	})
}

// FuzzDir is Fuzz for a dataset of several files, one of which it replaces. A
// pattern matches the dataset's directory, or its main file among its companions.
func FuzzDir(f *testing.F, format *formats.Format, patterns ...string) {
	var sets []fileSet
	for _, fixture := range glob(f, patterns) {
		dir, main := fixture, ""
		if info, err := os.Stat(fixture); err == nil && !info.IsDir() {
			dir, main = filepath.Split(fixture)
		}
		sets = append(sets, fileSet{files: readTree(f, os.DirFS(dir)), main: main})
	}
	fuzzSets(f, format, sets)
}

// FuzzZipped is FuzzDir for the content of zip files, whose checksums would stop every change.
func FuzzZipped(f *testing.F, format *formats.Format, patterns ...string) {
	var sets []fileSet
	for _, fixture := range glob(f, patterns) {
		data := readFile(f, fixture)
		archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
		if err != nil {
			f.Fatal(err)
		}
		var content fs.FS = archive
		if top, _ := fs.ReadDir(archive, "."); len(top) == 1 && top[0].IsDir() {
			content, _ = fs.Sub(archive, top[0].Name())
		}
		sets = append(sets, fileSet{files: readTree(f, content), zipped: true})
	}
	fuzzSets(f, format, sets)
}

// A fileSet is a directory, or the file main among its companions.
type fileSet struct {
	files  map[string]source.Source
	main   string
	zipped bool
}

func fuzzSets(f *testing.F, format *formats.Format, sets []fileSet) {
	type target struct {
		fileSet
		replaced string
	}
	var targets []target
	for _, set := range sets {
		for _, name := range seedsOf(set.files, set.main) {
			data, _ := source.ReadAll(f.Context(), set.files[name], math.MaxInt64) // it is memory
			f.Add(uint(len(targets)), data)
			targets = append(targets, target{set, name})
		}
	}
	f.Fuzz(func(t *testing.T, seed uint, data []byte) {
		chosen := targets[seed%uint(len(targets))]
		files := maps.Clone(chosen.files)
		files[chosen.replaced] = source.Bytes(chosen.replaced, data)
		place := source.Place{File: files[chosen.main], Dir: source.MapDir("fixture", files), Base: chosen.main}
		Try(t, Env(format), formats.Input{Place: place, Zipped: chosen.zipped}, format.Name)
	})
}

// seedsOf picks the files that are named most like main, then those nearest the
// top, where metadata lies, and the very last.
func seedsOf(files map[string]source.Source, main string) []string {
	likeness := func(name string) (n int) {
		for n < min(len(name), len(main)) && name[n] == main[n] {
			n++
		}
		return n
	}
	names := slices.Sorted(maps.Keys(files))
	slices.SortStableFunc(names, func(a, b string) int {
		if d := likeness(b) - likeness(a); d != 0 {
			return d
		}
		return len(path.Dir(a)) - len(path.Dir(b))
	})
	if len(names) > maxSeeds {
		names = slices.Delete(names, maxSeeds-1, len(names)-1)
	}
	return names
}

// Try opens and exercises an input, as the named format if there is a name. It
// fails the test on a panic or on runaway memory, and not on an error.
func Try(t *testing.T, env *formats.Env, in formats.Input, format string) {
	t.Helper()
	var err error
	testenv.LimitAllocation(t, in.Name(), func() {
		var ds formats.Dataset
		if ds, err = env.Open(t.Context(), in, format); err == nil {
			err = Exercise(t.Context(), ds)
		}
	})
	if errors.Is(err, fault.ErrPanic) {
		t.Fatal(err)
	}
}

func glob(f *testing.F, patterns []string) (fixtures []string) {
	f.Helper()
	for _, pattern := range patterns {
		matches, err := filepath.Glob(testenv.Testdata(pattern))
		if len(matches) == 0 {
			f.Fatalf("no fixture matches %s: %v", pattern, err)
		}
		fixtures = append(fixtures, matches...)
	}
	return fixtures
}

func readFile(f *testing.F, name string) []byte {
	f.Helper()
	data, err := os.ReadFile(name)
	if err != nil {
		f.Fatal(err)
	}
	return data
}

func readTree(f *testing.F, tree fs.FS) map[string]source.Source {
	f.Helper()
	files := map[string]source.Source{}
	err := fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		data, err := fs.ReadFile(tree, name)
		files[name] = source.Bytes(name, data)
		return err
	})
	if err != nil {
		f.Fatal(err)
	}
	return files
}
