package hdf5

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/arrayfs/arrayfs/formats/internal/readers/hdf5/internal/disk"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/source"
)

// maxLinks bounds the soft and external links on the way to one object. HDF5's default is 16.
const maxLinks = 64

func (o object) link(name string) (disk.Link, error) {
	links, err := o.file.Links(o.address)
	if err != nil {
		return disk.Link{}, o.wrap(err)
	}
	link, ok := links.Find(name)
	if !ok {
		return link, fault.Missingf("%s has no %q", o, name)
	}
	return link, nil
}

// dangling keeps a missing target from passing for the absence of what names it.
func (o object) dangling(err error, format string, args ...any) error {
	if errors.Is(err, fs.ErrNotExist) {
		return fault.Unsupportedf("%s: %s leads nowhere: %s", o, fmt.Sprintf(format, args...), err.Error())
	}
	return err
}

// A resolver counts the links that it follows.
type resolver struct{ followed int }

func (r *resolver) follow(group object, link disk.Link) (object, error) {
	if link.Kind == disk.HardLink {
		return object{group.file, link.Address, path.Join(group.path, link.Name)}, nil
	}
	if r.followed++; r.followed > maxLinks {
		return object{}, fault.Unsupportedf("%s: the link %q is part of a loop, or of a chain longer than %d", group, link.Name, maxLinks)
	}
	switch link.Kind {
	case disk.SoftLink:
		return r.resolve(group, link.Path)
	case disk.ExternalLink:
		other, err := group.file.openNamed(link.File)
		if err != nil {
			return object{}, err
		}
		return r.resolve(other.root(), link.Path)
	}
	return object{}, fault.Unsupportedf("%s: the link %q is of type %d, which only the program that wrote it knows", group, link.Name, link.Kind)
}

// resolve follows a path from a group. In HDF5, ".." is a name like any other.
func (r *resolver) resolve(at object, target string) (object, error) {
	if strings.HasPrefix(target, "/") {
		at = at.file.root()
	}
	for name := range strings.SplitSeq(target, "/") {
		if name == "" || name == "." {
			continue
		}
		link, err := at.link(name)
		if err == nil {
			at, err = r.follow(at, link)
		}
		if err != nil {
			return object{}, err
		}
	}
	return at, nil
}

// openNamed opens an HDF5 file that f names.
func (f *file) openNamed(name string) (*file, error) {
	place, err := f.locate(name)
	if err != nil {
		return nil, err
	}
	return f.set.open(place)
}

// locate finds a file that f names. An absolute path usually dates from the
// machine that wrote it, so where that gives nothing, HDF5 takes the file of
// the same base name beside f.
func (f *file) locate(name string) (source.Place, error) {
	env := f.set.env
	place, err := env.Follow(f.dir, name)
	base, absolute := baseOfAbsolute(name)
	if err == nil || !absolute || env.FollowLinks && !errors.Is(err, fs.ErrNotExist) {
		return place, err
	}
	beside, besideErr := env.Follow(f.dir, base)
	if besideErr != nil || beside.File == nil || !env.FollowLinks && identify(beside.File) == f.id {
		return place, err
	}
	return beside, nil
}

// baseOfAbsolute returns the last element of an absolute Unix or Windows path.
func baseOfAbsolute(name string) (base string, ok bool) {
	if len(name) > 2 && name[1] == ':' && (name[2] == '\\' || name[2] == '/') {
		name = strings.ReplaceAll(name[2:], `\`, "/")
	}
	return path.Base(name), path.IsAbs(name)
}
