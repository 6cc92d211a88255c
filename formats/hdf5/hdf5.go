// Package hdf5 reads HDF5 files, and so NeXus, NetCDF-4, EMD and MATLAB 7.3,
// as groups of arrays and values. What it gives is what h5py gives.
//
// The Go bindings of libhdf5 need cgo, and cannot read from an archive or a URL.
//
// Start at Format. This package follows links and describes objects; package
// disk knows the bytes, and package filter decodes chunks.
package hdf5

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/hdf5/internal/disk"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// Format is HDF5.
var Format = &formats.Format{Name: "hdf5", Extensions: extensions, Sniff: sniff, Open: open}

var extensions = []string{".h5", ".hdf5", ".hdf", ".he5", ".h5ad", ".hspy", ".nxs", ".nx", ".cxi", ".emd", ".nc", ".nc4", ".mat"}

// After a user block the signature is only likely: an archive whose first
// member is an HDF5 file can have it in the same place.
func sniff(ctx context.Context, in formats.Input, head []byte) formats.Match {
	if bytes.HasPrefix(head, []byte(disk.Signature)) {
		return formats.Sure
	}
	src := source.Bytes(in.Base, head)
	traits := source.TraitsOf(in.File)
	cheap := !traits.Remote && !traits.Sequential && traits.Decoded == ""
	if len(head) == formats.HeadSize && (cheap || slices.Contains(extensions, strings.ToLower(path.Ext(in.Base)))) {
		src = in.File
	}
	// Opening reports a passing failure, which must not make it another format.
	if at, err := disk.FindSuperblock(ctx, src); at != disk.Undefined || fault.IsTransient(err) {
		return formats.Likely
	}
	if bytes.HasPrefix(head, []byte(hdf4Magic)) {
		return formats.IfNamed
	}
	return formats.No
}

// hdf4Magic begins an older format that shares its extensions with HDF5.
const hdf4Magic = "\x0e\x03\x13\x01"

func open(ctx context.Context, env *formats.Env, in formats.Input) (formats.Dataset, error) {
	f, err := (&fileSet{env: env, files: map[string]*file{}}).open(ctx, in.Place)
	if err != nil {
		if head, _ := source.Read(ctx, in.File, 0, 4); string(head) == hdf4Magic {
			return nil, source.Unsupportedf(in.File, "it is not HDF5 but HDF4; convert it with h4toh5")
		}
		return nil, err
	}
	// A search for any name shows that the root group can be read.
	if _, _, err := f.FindLink(ctx, f.Root, "."); err != nil {
		return nil, err
	}
	root, err := f.root().describe(ctx)
	if err != nil {
		return nil, err
	}
	root.Describe().Warnings = slices.Concat(f.Warnings, root.Describe().Warnings)
	return root, nil
}

// A fileSet is a file and those that its links have led to.
type fileSet struct {
	env   *formats.Env
	mu    sync.Mutex
	files map[string]*file
}

// A file is one HDF5 file of a set.
type file struct {
	*disk.File
	set   *fileSet
	id    string
	dir   source.Dir
	paths pathFinder
	// lengths holds what dimensionLength found, by path.
	lengths sync.Map
}

func identify(src source.Source) string { return cmp.Or(source.KeyOf(src), src.Name()) }

func (s *fileSet) open(ctx context.Context, place source.Place) (*file, error) {
	if place.File == nil {
		return nil, fault.Unsupportedf("%s: a directory is not an HDF5 file", place.Name())
	}
	id := identify(place.File)
	s.mu.Lock()
	f := s.files[id]
	s.mu.Unlock()
	if f != nil {
		return f, nil
	}
	opened, err := disk.Open(ctx, place.File, s.env.Cache)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.files[id] == nil {
		s.files[id] = &file{File: opened, set: s, id: id, dir: place.Dir}
	}
	return s.files[id], nil
}

// An object is a group, a dataset or a committed datatype, and a path to it.
type object struct {
	file    *file
	address int64
	path    string
}

func (f *file) root() object { return object{f, f.Root, "/"} }

// String tells a person which object this is.
func (o object) String() string { return fmt.Sprintf("%s: %q", o.file.Source.Name(), o.path) }

// wrap adds the object's path to an error that names its file.
func (o object) wrap(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w (reading %q)", err, o.path)
}

func (o object) describe(ctx context.Context) (formats.Dataset, error) {
	header, err := o.file.Object(ctx, o.address)
	if err != nil {
		return nil, o.wrap(err)
	}
	attrs, warnings, err := o.attributes(ctx, header)
	if err != nil {
		return nil, o.wrap(err)
	}
	common := formats.Header{Warnings: warnings}
	switch {
	case header.IsGroup():
		id := fmt.Sprintf("hdf5 %s@%d", o.file.id, o.address)
		return &formats.Group{Header: common, Attrs: attrs, ID: id, Names: o.names, Child: o.child, Indexed: true}, nil
	case header.IsDataset():
		d, err := header.Dataset(ctx)
		if err != nil {
			return nil, o.wrap(err)
		}
		return dataset{o, d, 0}.describe(ctx, common, attrs)
	}
	t, err := header.Type(ctx)
	if err != nil {
		return nil, o.wrap(err)
	}
	return &formats.Value{Header: common, Attrs: attrs, Load: func(context.Context) (value.Value, error) { return descr(t), nil }}, nil
}

func (o object) names(ctx context.Context) ([]string, error) {
	links, err := o.file.Links(ctx, o.address)
	if err != nil {
		return nil, o.wrap(err)
	}
	names := make([]string, len(links.All))
	for i, link := range links.All {
		names[i] = link.Name
	}
	return names, nil
}

func (o object) child(ctx context.Context, name string) (formats.Dataset, error) {
	link, err := o.link(ctx, name)
	if err != nil {
		return nil, err
	}
	var r resolver
	target, err := r.follow(ctx, o, link)
	if err != nil {
		return nil, o.dangling(err, "the link %q", name)
	}
	ds, err := target.describe(ctx)
	if err != nil {
		return nil, err
	}
	header := ds.Describe()
	header.Origin = header.Origin.With(r.origin)
	return ds, nil
}
