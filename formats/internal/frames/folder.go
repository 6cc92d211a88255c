package frames

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// maxProbed bounds the files of a set in a folder that cannot be listed.
const maxProbed = 4096

// A Folder finds the files beside the one that was named. The letter case of
// an extension does not matter.
type Folder struct {
	named source.Place
	// entries is nil for a folder that cannot be listed, such as a web server's.
	entries []source.Entry
}

// FolderOf lists the folder that holds a file.
func FolderOf(ctx context.Context, named source.Place) (*Folder, error) {
	entries, err := named.Dir.List(ctx)
	if err != nil && !errors.Is(err, fault.ErrUnsupported) && !errors.Is(err, fs.ErrPermission) {
		return nil, err
	}
	return &Folder{named: named, entries: entries}, nil
}

// Split cuts a file's name into its stem and its extension, in lower case.
func Split(name string) (stem, ext string) {
	ext = path.Ext(name)
	return name[:len(name)-len(ext)], strings.ToLower(ext)
}

// TrimNumber drops the digits that a stem ends in.
func TrimNumber(stem string) string { return strings.TrimRight(stem, "0123456789") }

// Open returns the file of this exact name.
func (f *Folder) Open(ctx context.Context, name string) (source.Source, error) {
	if name == f.named.Base {
		return f.named.File, nil
	}
	return f.named.Dir.Open(ctx, name)
}

// Optional returns the file stem+ext, or nil if there is none.
func (f *Folder) Optional(ctx context.Context, stem, ext string) (source.Source, error) {
	file, err := f.Open(ctx, stem+ext)
	if !errors.Is(err, fs.ErrNotExist) {
		return file, err
	}
	for _, name := range f.Ending(ext) {
		if name[:len(name)-len(ext)] == stem {
			return f.Open(ctx, name)
		}
	}
	return nil, nil
}

// Companion returns the file stem+ext, without which the set cannot be read.
func (f *Folder) Companion(ctx context.Context, stem, ext string) (source.Source, error) {
	file, err := f.Optional(ctx, stem, ext)
	if file == nil && err == nil {
		err = fault.Missingf("%s: it needs %q beside it; copy the whole acquisition", f.named.Name(), stem+ext)
	}
	return file, err
}

// Ending returns the names of the files that end in ext.
func (f *Folder) Ending(ext string) []string {
	var names []string
	for _, e := range f.entries {
		if n := len(e.Name) - len(ext); !e.IsDir && n >= 0 && strings.EqualFold(e.Name[n:], ext) {
			names = append(names, e.Name)
		}
	}
	return names
}

// A Member is a file of a numbered set.
type Member struct {
	Name string
	// Number is -1 for the name that has none.
	Number int64
}

// Numbered returns the files named stem, optional digits and ext, by number.
// Where there is no listing it counts up, with numbers padded to width.
func (f *Folder) Numbered(ctx context.Context, stem, ext string, width int) ([]Member, error) {
	if f.entries == nil {
		return f.probe(ctx, stem, ext, width)
	}
	var members []Member
	for _, name := range f.Ending(ext) {
		digits, ok := strings.CutPrefix(name[:len(name)-len(ext)], stem)
		if !ok {
			continue
		}
		if digits == "" {
			members = append(members, Member{name, -1})
		} else if number, err := strconv.ParseUint(digits, 10, 62); err == nil {
			members = append(members, Member{name, int64(number)})
		}
	}
	slices.SortFunc(members, func(a, b Member) int { return cmp.Compare(a.Number, b.Number) })
	return members, nil
}

func (f *Folder) probe(ctx context.Context, stem, ext string, width int) ([]Member, error) {
	var members []Member
	for number := int64(-1); number <= maxProbed; number++ {
		name := stem + ext
		if number >= 0 {
			name = fmt.Sprintf("%s%0*d%s", stem, width, number, ext)
		}
		switch _, err := f.Open(ctx, name); {
		case err == nil:
			members = append(members, Member{name, number})
		case !errors.Is(err, fs.ErrNotExist):
			return nil, err
		case number > 0:
			return members, nil
		}
	}
	return nil, fault.Unsupportedf("%s: its folder cannot be listed, and the set is past the limit of %d files; copy it to a disk", f.named.Name(), maxProbed)
}

// AddNumbered calls add with each member, whose numbers count up from first,
// until it reports a file whose end is lost. Frames after that, or after a
// missing file, have no known place, so they are left out with a warning.
func (s *Set) AddNumbered(ctx context.Context, f *Folder, members []Member, first int64, add func(ctx context.Context, file source.Source) (whole bool, err error)) error {
	whole := true
	for i, m := range members {
		if !whole || m.Number != first+int64(i) {
			s.Warn(fault.Damagedf("%s: the file before %q is missing or cut short, so it and %d later files are left out; copy the whole acquisition",
				f.named.Name(), m.Name, len(members)-i-1))
			break
		}
		file, err := f.Open(ctx, m.Name)
		if err == nil {
			whole, err = add(ctx, file)
		}
		if errors.Is(err, fault.ErrDamaged) {
			s.Warn(err)
			whole = false
		} else if err != nil {
			return err
		}
	}
	return nil
}
