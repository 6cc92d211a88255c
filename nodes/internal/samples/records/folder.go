package records

import (
	"context"
	"io/fs"
	"slices"
	"strings"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/data/filekind"
	"github.com/arrayfs/arrayfs/internal/names/element"
	"github.com/arrayfs/arrayfs/internal/node"
)

// maxNameDepth bounds the slashes in a feature's name.
const maxNameDepth = 100

const documentExtension = "json"

// clashMark ends a name that another entry has a better claim to. No escaped
// name ends in it, bar the empty one.
const clashMark = "~"

// A member is what a folder holds under one stem: a value, the members whose
// names go on past a slash, or both.
type member struct {
	stem string
	// cell is the value or, where load is set, the kind to list it as if load fails.
	cell     formats.Cell
	load     func(context.Context) (formats.Cell, error)
	children []member
}

// value returns the member's cell. With an error comes the cell to list it as.
func (m *member) value(ctx context.Context) (formats.Cell, error) {
	if m.load == nil {
		return m.cell, nil
	}
	cell, err := m.load(ctx)
	if err != nil {
		return m.cell, err
	}
	return cell, nil
}

// pathOf returns a feature's path in its sample, without an extension.
func pathOf(f formats.Feature) string {
	if f.Steps {
		return listsName + "/" + escapePath(f.Name)
	}
	if _, ok := f.Cell.(*formats.Document); ok && f.Name+"."+documentExtension == jsonName {
		return escapePath(f.Name, f.Name)
	}
	return escapePath(f.Name, listsName, jsonName, storedName)
}

// escapePath escapes each part of a name. taken applies to the first.
func escapePath(name string, taken ...string) string {
	if !strings.Contains(name, "/") {
		return element.Escape(name, taken...)
	}
	parts := strings.Split(name, "/")
	for i, part := range parts {
		parts[i], taken = element.Escape(part, taken...), nil
	}
	return strings.Join(parts, "/")
}

func byStem(a, b member) int { return strings.Compare(a.stem, b.stem) }

// group turns members whose stems are whole paths into a sorted tree. Of two
// with one path the last wins. It reuses the memory of paths.
func group(paths []member) []member {
	head := func(m member) string {
		first, _, _ := strings.Cut(m.stem, "/")
		return first
	}
	slices.SortStableFunc(paths, func(a, b member) int { return strings.Compare(head(a), head(b)) })
	members := paths[:0]
	for i := 0; i < len(paths); {
		m := member{stem: head(paths[i])}
		for ; i < len(paths) && head(paths[i]) == m.stem; i++ {
			if path := paths[i]; path.stem == m.stem {
				m.cell, m.load = path.cell, path.load
			} else {
				path.stem = path.stem[len(m.stem)+1:]
				m.children = append(m.children, path)
			}
		}
		m.children = group(m.children)
		members = append(members, m)
	}
	return members
}

// single returns the value of a bare list of one, and any other cell as it is.
func single(cell formats.Cell) formats.Cell {
	if list, ok := cell.(*formats.List); ok && list.Bare && len(list.Items) == 1 {
		return list.Items[0]
	}
	return cell
}

// extensionOf returns that of the file that lists cell, or "" if none does.
func extensionOf(cell formats.Cell) string {
	switch c := single(cell).(type) {
	case *formats.Numbers:
		return "npy"
	case *formats.Blob:
		return c.Content
	case *formats.Document:
		return documentExtension
	}
	return ""
}

// isFolder reports whether cell is listed as a directory.
func isFolder(cell formats.Cell) bool { return cell != nil && extensionOf(cell) == "" }

// A folder is a sample or a directory in one: members, then numbered items.
type folder struct {
	members []member
	items   []formats.Cell
	// itemsUnlisted is set where the one item is listed beside the folder.
	itemsUnlisted bool
}

func (f *folder) listed() int64 {
	if f.itemsUnlisted {
		return int64(len(f.members))
	}
	return int64(len(f.members) + len(f.items))
}

func (f *folder) at(i int64) member {
	if i < int64(len(f.members)) {
		return f.members[i]
	}
	i -= int64(len(f.members))
	return member{stem: node.Number(i), cell: f.items[i]}
}

func (f *folder) find(stem string) (member, bool) {
	if i, ok := slices.BinarySearchFunc(f.members, member{stem: stem}, byStem); ok {
		return f.members[i], true
	}
	if len(f.items) > 0 {
		if i, ok := node.ParseNumber(stem); ok && i < int64(len(f.items)) {
			return member{stem: stem, cell: f.items[i]}, true
		}
	}
	return member{}, false
}

// A valueFile is one form of a member's value.
type valueFile struct {
	extension string
	cell      formats.Cell
	err       error
}

func (v valueFile) isListed() bool { return v.extension != "" && extensionOf(v.cell) == v.extension }

// file finds the value that a file of this name would show.
func (f *folder) file(ctx context.Context, name string) (valueFile, bool) {
	dot := strings.LastIndexByte(name, '.')
	if dot < 0 || !slices.Contains(filekind.All, name[dot+1:]) && name[dot+1:] != documentExtension {
		return valueFile{}, false
	}
	m, ok := f.find(name[:dot])
	if !ok {
		return valueFile{}, false
	}
	cell, err := m.value(ctx)
	return valueFile{name[dot+1:], cell, err}, true
}

// folderName returns the name of a member's directory.
func (f *folder) folderName(ctx context.Context, stem string) string {
	if file, _ := f.file(ctx, stem); file.isListed() {
		return stem + clashMark
	}
	return stem
}

// sub returns the directory of a name, or fs.ErrNotExist.
func (f *folder) sub(ctx context.Context, name string) (folder, error) {
	m, ok := f.find(name)
	if !ok {
		m, ok = f.find(strings.TrimSuffix(name, clashMark))
	}
	if !ok || f.folderName(ctx, m.stem) != name {
		return folder{}, fs.ErrNotExist
	}
	cell, err := m.value(ctx)
	if err != nil && isFolder(cell) {
		return folder{}, err
	}
	var sub folder
	switch c := cell.(type) {
	case *formats.List:
		sub.items, sub.itemsUnlisted = c.Items, !isFolder(c)
	case *formats.Struct:
		for _, field := range c.Fields {
			sub.members = append(sub.members, member{stem: escapePath(field.Name), cell: field.Cell})
		}
		sub.members = group(sub.members)
	default:
		if len(m.children) == 0 {
			return folder{}, fs.ErrNotExist
		}
		return folder{members: m.children}, nil
	}
	sub.adopt(m.children)
	return sub, nil
}

// adopt adds the features whose names lead into the directory of a value.
func (f *folder) adopt(children []member) {
	if len(children) == 0 {
		return
	}
	children = slices.Clone(children)
	for i := range children {
		if _, taken := f.find(children[i].stem); taken {
			children[i].stem += clashMark
		}
	}
	f.members = append(f.members, children...)
	slices.SortFunc(f.members, byStem)
}
