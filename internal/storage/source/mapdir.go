package source

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/arrayfs/arrayfs/internal/fault"
)

// MapDir is a directory of the given files, keyed by their paths.
func MapDir(name string, files map[string]Source) Dir { return &mapDir{name, files} }

type mapDir struct {
	name  string
	files map[string]Source
}

func (d *mapDir) Name() string { return d.name }

func (d *mapDir) Open(_ context.Context, path string) (Source, error) {
	if file, ok := d.files[path]; ok {
		return file, nil
	}
	return nil, fault.Missingf("%s: there is no file %q in it", d.name, path)
}

func (d *mapDir) Sub(_ context.Context, path string) (Dir, error) {
	if path == "." {
		return d, nil
	}
	below := map[string]Source{}
	for name, file := range d.files {
		if rest, ok := strings.CutPrefix(name, path+"/"); ok {
			below[rest] = file
		}
	}
	if len(below) == 0 {
		return nil, fault.Missingf("%s: there is no directory %q in it", d.name, path)
	}
	return MapDir(d.name+"/"+path, below), nil
}

func (d *mapDir) List(context.Context) ([]Entry, error) {
	isDir := map[string]bool{}
	for path := range d.files {
		name, _, nested := strings.Cut(path, "/")
		isDir[name] = isDir[name] || nested
	}
	var entries []Entry
	for _, name := range slices.Sorted(maps.Keys(isDir)) {
		entries = append(entries, Entry{name, isDir[name]})
	}
	return entries, nil
}
