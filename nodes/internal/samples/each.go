package samples

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/arrayfs/arrayfs/formats/webdataset"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/internal/resources/cache"
)

// displacedMark follows the name of a stored file whose own name the new field has taken.
const displacedMark = "~"

// A conversion is a set in which one field gives way to the file that a path leads to inside it.
type conversion struct {
	Set
	header Header
	path   Path
	// name is that of the new field.
	name string
	// These own, by sample, the files that were opened and the bytes that were converted.
	opened, converted cache.Owner
	// lastSize is that of the field that was opened last, or of its new file if that is larger.
	lastSize atomic.Int64
}

// Each converts a field of every sample. The path ends at a file.
func Each(ctx context.Context, set Set, p Path) (Set, error) {
	last := p.steps[len(p.steps)-1]
	name := strings.ToLower(last[strings.LastIndexByte(strings.TrimSuffix(last, "."), '.')+1:])
	if name != p.field {
		_, taken, err := Find(ctx, set, name)
		if err != nil {
			return nil, err
		} else if taken {
			name = p.field + "." + name
		}
	}
	c := &conversion{Set: set, header: *set.Describe(), path: p, name: name, opened: cache.NewOwner(), converted: cache.NewOwner()}
	c.header.Declared = c.header.Declared && !webdataset.HasRule(name)
	c.header.Classes = maps.Clone(c.header.Classes)
	delete(c.header.Classes, p.field)
	if has := c.header.HasColumn; has != nil {
		c.header.HasColumn = func(field string) bool { return field != p.field && has(field) }
	}
	return c, nil
}

func (c *conversion) Describe() *Header    { return &c.header }
func (c *conversion) Dir(i int64) node.Dir { return &convertedDir{c, i, c.Set.Dir(i), ""} }

func (c *conversion) Declares(field string) bool {
	return field == c.name || field != c.path.field && c.Set.Declares(field)
}

// within reports whether a field or a file is stem or a part of it, and so no other field of sample i.
func (c *conversion) within(ctx context.Context, i int64, name, stem string) (bool, error) {
	if !strings.HasPrefix(name, stem+".") {
		return name == stem, nil
	}
	fields, err := c.Set.Fields(ctx, i)
	for longer := range Splits(name) {
		if len(longer) > len(stem) && slices.Contains(fields, longer) {
			return false, err
		}
	}
	return true, err
}

// replaces reports whether a stored file, named as in flat/, shows the field that is converted.
func (c *conversion) replaces(ctx context.Context, i int64, file string) (bool, error) {
	if file != c.path.field && strings.Contains(file, "~") {
		file = Unescape(file)
	}
	return c.within(ctx, i, file, c.path.field)
}

func (c *conversion) Fields(ctx context.Context, i int64) ([]string, error) {
	fields, err := c.Set.Fields(ctx, i)
	return append(slices.DeleteFunc(slices.Clone(fields), func(f string) bool { return f == c.path.field || f == c.name }), c.name), err
}

func (c *conversion) Field(ctx context.Context, i int64, field string, need Need) (Field, error) {
	if isNew, err := c.within(ctx, i, field, c.name); err != nil {
		return Field{}, err
	} else if isNew {
		return c.newField(ctx, i, field[len(c.name):], need)
	}
	if gone, err := c.within(ctx, i, field, c.path.field); gone || err != nil {
		return Field{}, err
	}
	return c.Set.Field(ctx, i, field, need)
}

// newField decodes the converted file as an archive's member of that name is.
func (c *conversion) newField(ctx context.Context, i int64, rest string, need Need) (Field, error) {
	hasRule := webdataset.HasRule(c.name)
	if !hasRule && (rest != "" || need&NoBinary != 0 && path.Ext("."+c.name) != ".csv") {
		return Field{}, nil
	}
	from, err := c.path.get(ctx, i, Undecoded|need&Once)
	if err != nil || !from.Present() {
		return Field{}, err
	}
	f := Field{File: convertedFile{c, i}, Denied: from.Denied}
	if rest == "" && need&Undecoded != 0 {
		return f, nil
	}
	attr, err := f.File.Attr(ctx)
	if err != nil {
		return Field{}, err
	}
	f.Denied |= attr.Origin().Denied
	cell, err := webdataset.Decode(ctx, c.name, &convertedBytes{convertedFile{c, i}, attr})
	if f.Cell = Inside(cell, rest); rest != "" || cell == nil {
		f.File = nil
	}
	return f, err
}

// newFile converts nothing. It returns nil if the sample lacks the field. If that
// cannot be told, reading the file gives the reason.
func (c *conversion) newFile(ctx context.Context, i int64) (node.File, error) {
	f, err := c.path.get(ctx, i, Undecoded)
	if fault.IsTransient(err) {
		return nil, err
	} else if err == nil && !f.Present() {
		return nil, nil
	}
	return convertedFile{c, i}, nil
}

// Files puts the new file where the old one was, or else last.
func (c *conversion) Files(ctx context.Context, i int64) ([]File, error) {
	stored, err := c.Set.Files(ctx, i)
	if err != nil {
		return nil, err
	}
	files, at := make([]File, 0, len(stored)+1), len(stored)
	for _, f := range stored {
		if gone, err := c.replaces(ctx, i, f.Name); err != nil {
			return nil, err
		} else if gone {
			at = len(files)
			continue
		}
		if f.Name == c.name {
			f.Name += displacedMark
		}
		files = append(files, f)
	}
	file, err := c.newFile(ctx, i)
	if file != nil {
		files = slices.Insert(files, min(at, len(files)), File{Name: c.name, Node: file, Costly: true})
	}
	return files, err
}

func (c *conversion) File(ctx context.Context, i int64, name string) (node.File, error) {
	switch name {
	case c.name:
		file, err := c.newFile(ctx, i)
		if file == nil && err == nil {
			err = fs.ErrNotExist
		}
		return file, err
	case c.name + displacedMark:
		name = c.name
	}
	if gone, err := c.replaces(ctx, i, name); err != nil {
		return nil, err
	} else if gone {
		return nil, fs.ErrNotExist
	}
	return c.Set.File(ctx, i, name)
}

// A convertedDir is a sample's directory, or one below it, without the old field's files.
type convertedDir struct {
	set    *conversion
	sample int64
	node.Dir
	// prefix is the path from the sample, as flat/ has it: with a dot after each name.
	prefix string
}

func (d *convertedDir) isNew(name string) bool {
	return d.prefix == "" && name == FieldPrefix+d.set.name
}

// hides reports whether a stored file shows the old field. An archive's has a prefix, and a record's none.
func (d *convertedDir) hides(ctx context.Context, name string) (bool, error) {
	if d.prefix == "" && name == KeyName {
		return false, nil
	}
	if field, ok := strings.CutPrefix(name, FieldPrefix); ok && d.prefix == "" {
		if _, err := d.set.Set.File(ctx, d.sample, name); errors.Is(err, fs.ErrNotExist) {
			name = field
		}
	}
	return d.set.replaces(ctx, d.sample, d.prefix+name)
}

// show returns a stored entry as this directory has it.
func (d *convertedDir) show(name string, n node.Node) node.Node {
	if dir, ok := n.(node.Dir); ok && strings.HasPrefix(d.set.path.field, d.prefix+Unescape(name)) {
		return &convertedDir{d.set, d.sample, dir, d.prefix + name + "."}
	}
	return n
}

func (d *convertedDir) Lookup(ctx context.Context, name string) (node.Node, error) {
	if d.isNew(name) {
		return d.set.File(ctx, d.sample, d.set.name)
	} else if stored := strings.TrimSuffix(name, displacedMark); d.isNew(stored) {
		name = stored
	}
	n, err := d.Dir.Lookup(ctx, name)
	if _, isDir := n.(node.Dir); isDir || node.Absent(err) {
		return d.show(name, n), err
	}
	if hidden, err := d.hides(ctx, name); err != nil {
		return nil, err
	} else if hidden {
		return nil, fs.ErrNotExist
	}
	return n, err
}

// List gives the new file at position 0, and then the stored entries.
func (d *convertedDir) List(ctx context.Context, from int64, yield func(node.Entry) bool) error {
	if from == 0 && d.prefix == "" {
		file, err := d.set.newFile(ctx, d.sample)
		if err != nil || file != nil && !yield(node.Entry{Name: FieldPrefix + d.set.name, Next: 1}) {
			return err
		}
	}
	var failure error
	err := d.Dir.List(ctx, max(from-1, 0), func(entry node.Entry) bool {
		if entry.Type != fs.ModeDir {
			var hidden bool
			if hidden, failure = d.hides(ctx, entry.Name); hidden || failure != nil {
				return failure == nil
			}
		}
		if entry.Node, entry.Next = d.show(entry.Name, entry.Node), entry.Next+1; d.isNew(entry.Name) {
			entry.Name += displacedMark
		}
		return yield(entry)
	})
	return cmp.Or(err, failure)
}
