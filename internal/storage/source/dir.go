package source

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"strings"
)

// A Dir is a directory of sources: a folder, a prefix in an object store, or a
// folder inside an archive. Paths are slash-separated and relative, and never
// lead out of it. An error is fs.ErrNotExist only if the name truly is absent.
type Dir interface {
	// Name tells a person which directory this is. It holds no credentials.
	Name() string
	// Open returns the file at path. A directory there counts as absent.
	Open(ctx context.Context, path string) (Source, error)
	// Sub returns the directory at path.
	Sub(ctx context.Context, path string) (Dir, error)
	// List returns the entries, sorted by name.
	List(ctx context.Context) ([]Entry, error)
}

// Linked is a Dir that also stores modes, times and symbolic links.
type Linked interface {
	Lstat(path string) (fs.FileInfo, error)
	Readlink(path string) (string, error)
}

// Snapshotter is a Dir whose content can change while it is in use.
type Snapshotter interface {
	// Snapshot returns the directory as it is now. What is written, added or
	// removed below it afterwards is an error, and never new bytes or an absence.
	Snapshot() Dir
}

// Snapshot returns dir as one version of a dataset, which never shows a mixture.
func Snapshot(dir Dir) Dir {
	if s, ok := dir.(Snapshotter); ok {
		return s.Snapshot()
	}
	return dir
}

// An Entry is a name in a Dir.
type Entry struct {
	Name  string
	IsDir bool
}

// ByName is the order in which a Dir lists its entries.
func ByName(a, b Entry) int { return strings.Compare(a.Name, b.Name) }

// A Place is a file together with the directory that holds its companions, or
// a directory on its own.
type Place struct {
	// File is nil where the place is a directory.
	File Source
	// Dir holds File, or is the directory itself. It is never nil.
	Dir Dir
	// Base is the last element of the place's path.
	Base string
}

// Name tells a person which place this is.
func (p Place) Name() string {
	if p.File != nil {
		return p.File.Name()
	}
	return p.Dir.Name()
}

// A Locator turns the locations that users type, paths or URLs, into places.
type Locator interface {
	// Locate returns the file or directory at location, without reading it.
	Locate(ctx context.Context, location string) (Place, error)
	// Glob returns what matches pattern, in any order.
	Glob(ctx context.Context, pattern string) ([]Place, error)
}

// Find returns the file or directory at a path in dir.
func Find(ctx context.Context, dir Dir, name string) (Place, error) {
	parent, base := path.Split(name)
	if parent != "" {
		var err error
		if dir, err = dir.Sub(ctx, path.Clean(parent)); err != nil {
			return Place{}, err
		}
	}
	file, err := dir.Open(ctx, base)
	if err == nil {
		return Place{File: file, Dir: dir, Base: base}, nil
	}
	if errors.Is(err, fs.ErrNotExist) {
		if sub, subErr := dir.Sub(ctx, base); subErr == nil {
			return Place{Dir: sub, Base: base}, nil
		} else if !errors.Is(subErr, fs.ErrNotExist) {
			err = subErr
		}
	}
	return Place{}, err
}
