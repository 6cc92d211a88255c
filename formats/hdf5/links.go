package hdf5

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/arrayfs/arrayfs/formats/hdf5/internal/disk"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// maxLinks bounds the soft and external links on the way to one object. HDF5's default is 16.
const maxLinks = 64

func (o object) link(ctx context.Context, name string) (disk.Link, error) {
	link, ok, err := o.file.FindLink(ctx, o.address, name)
	if err != nil {
		return link, o.wrap(err)
	}
	if !ok {
		return link, fault.Missingf("%s has no %q", o, name)
	}
	return link, nil
}

// dangling keeps a missing target from passing for the absence of what names it.
func (o object) dangling(err error, format string, args ...any) error {
	if errors.Is(err, fs.ErrNotExist) {
		return fault.Unsupportedf("%s: %s leads nowhere: %v", o, fmt.Sprintf(format, args...), err)
	}
	return err
}

// A resolver counts the links that it follows, and notes the files that they lead through.
type resolver struct {
	followed int
	origin   source.Origin
}

func (r *resolver) follow(ctx context.Context, group object, link disk.Link) (object, error) {
	if link.Kind == disk.HardLink {
		return object{group.file, link.Address, path.Join(group.path, link.Name)}, nil
	}
	if r.followed++; r.followed > maxLinks {
		return object{}, fault.Unsupportedf("%s: the link %q is part of a loop, or of a chain longer than %d", group, link.Name, maxLinks)
	}
	switch link.Kind {
	case disk.SoftLink:
		return r.resolve(ctx, group, link.Path)
	case disk.ExternalLink:
		other, err := group.file.openNamed(ctx, link.File)
		if err != nil {
			return object{}, err
		}
		r.origin = r.origin.With(source.TraitsOf(other.Source).Origin)
		return r.resolve(ctx, other.root(), link.Path)
	}
	return object{}, fault.Unsupportedf("%s: the link %q is of type %d, which only the program that wrote it knows", group, link.Name, link.Kind)
}

// resolve follows a path from a group. In HDF5, ".." is a name like any other.
func (r *resolver) resolve(ctx context.Context, at object, target string) (object, error) {
	if strings.HasPrefix(target, "/") {
		at = at.file.root()
	}
	for name := range strings.SplitSeq(target, "/") {
		if name == "" || name == "." {
			continue
		}
		link, err := at.link(ctx, name)
		if err == nil {
			at, err = r.follow(ctx, at, link)
		}
		if err != nil {
			return object{}, err
		}
	}
	return at, nil
}

// openNamed opens an HDF5 file that f names.
func (f *file) openNamed(ctx context.Context, name string) (*file, error) {
	place, err := f.locate(ctx, name)
	if err != nil {
		return nil, err
	}
	return f.set.open(ctx, place)
}

// locate finds a file that f names. An absolute path usually dates from the
// machine that wrote it, so where there is no such file, HDF5 takes that of the
// same base name beside f.
func (f *file) locate(ctx context.Context, name string) (source.Place, error) {
	env := f.set.env
	place, err := env.Follow(ctx, f.dir, name)
	base, absolute := baseOfAbsolute(name)
	if err == nil || !absolute {
		return place, err
	}
	cause := err
	if !env.FollowLinks && path.IsAbs(name) && env.Store != nil {
		// Only its status is read, to learn whether it is there and is one of f's own.
		var named source.Place
		if named, cause = env.Store.Locate(ctx, path.Clean(name)); cause == nil {
			if inside, ok := f.findInside(ctx, name, named); ok {
				return inside, nil
			}
		}
	}
	if !errors.Is(cause, fs.ErrNotExist) {
		return place, err
	}
	beside, besideErr := env.Follow(ctx, f.dir, base)
	switch {
	case besideErr != nil && !errors.Is(besideErr, fs.ErrNotExist):
		return place, besideErr
	case besideErr != nil || beside.File == nil || !env.FollowLinks && identify(beside.File) == f.id:
		return place, err
	}
	return beside, nil
}

// findInside reaches the file at an absolute path from f's directory, if it lies beside or below f.
func (f *file) findInside(ctx context.Context, name string, named source.Place) (source.Place, bool) {
	for rest, more := path.Clean(name)[1:], named.File != nil; more; _, rest, more = strings.Cut(rest, "/") {
		if inside, err := source.Find(ctx, f.dir, rest); err == nil && inside.File != nil && identify(inside.File) == identify(named.File) {
			return inside, true
		}
	}
	return source.Place{}, false
}

// checkNamesakes refuses files that locate would take for one and the same.
func (d dataset) checkNamesakes(ctx context.Context) error {
	var names []string
	for _, m := range d.Mappings {
		names = append(names, m.File)
	}
	for _, extent := range d.External {
		names = append(names, extent.File)
	}
	byBase := map[string]string{}
	for _, name := range names {
		base, absolute := baseOfAbsolute(name)
		other, seen := byBase[base]
		if !absolute || other == name {
			continue
		}
		if byBase[base] = name; !seen {
			continue
		}
		// A file that cannot be found fails when it is read.
		a, errA := d.file.locate(ctx, other)
		b, errB := d.file.locate(ctx, name)
		if errA == nil && errB == nil && a.Name() == b.Name() && path.Clean(other) != path.Clean(name) {
			return fault.Unsupportedf("%s: %s cannot stand for both of its sources %q and %q; put them back at those paths, and pass --follow-links if you trust it", d.object, a.Name(), other, name)
		}
	}
	return nil
}

// baseOfAbsolute returns the last element of an absolute Unix or Windows path.
func baseOfAbsolute(name string) (base string, ok bool) {
	if len(name) > 2 && name[1] == ':' && (name[2] == '\\' || name[2] == '/') {
		name = strings.ReplaceAll(name[2:], `\`, "/")
	}
	return path.Base(name), path.IsAbs(name)
}
