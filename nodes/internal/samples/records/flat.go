package records

import (
	"context"
	"io/fs"
	"slices"
	"strings"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/nodes/internal/samples"
)

func (t *tree) Files(ctx context.Context, i int64) ([]samples.File, error) {
	return t.flatten(ctx, i, "")
}

func (t *tree) File(ctx context.Context, i int64, name string) (node.File, error) {
	files, err := t.flatten(ctx, i, name)
	if err != nil {
		return nil, err
	}
	if at := slices.IndexFunc(files, func(f samples.File) bool { return f.Name == name }); at >= 0 {
		return files[at].Node, nil
	}
	return nil, fs.ErrNotExist
}

// A flattener gathers the files that a sample lists, with dots for slashes.
type flattener struct {
	sample *sample
	// only, unless it is empty, spares the features that cannot have this name.
	only  string
	files []samples.File
	// dots is set if a name has a dot of its own, so that two may be equal.
	dots bool
}

func (t *tree) flatten(ctx context.Context, i int64, only string) ([]samples.File, error) {
	s, err := t.parse(ctx, i)
	if err != nil {
		return nil, err
	}
	if s.Opaque {
		return []samples.File{{Name: s.StoredName, Node: node.NewFile(s.Stored, t.origin)}}, nil
	}
	w := flattener{sample: s, only: only}
	if err := w.add(ctx, &directory{tree: t, sample: i}, folder{members: s.root}, ""); err != nil {
		return nil, err
	}
	if w.dots {
		seen := map[string]int{}
		for i, file := range w.files {
			w.files[i].Name += strings.Repeat(clashMark, seen[file.Name])
			seen[file.Name]++
		}
	}
	return w.files, nil
}

func (w *flattener) add(ctx context.Context, d *directory, f folder, prefix string) error {
	for i := range f.listed() {
		m := f.at(i)
		stem := prefix + m.stem
		if w.only != "" && !strings.HasPrefix(w.only, stem) {
			continue
		}
		w.dots = w.dots || strings.Contains(m.stem, ".")
		cell, loadErr := m.value(ctx)
		if extension := extensionOf(cell); extension != "" {
			file, err := d.fileNode(ctx, w.sample, m.stem+"."+extension, valueFile{extension, cell, loadErr})
			switch name := stem + "." + extension; {
			case fault.IsTransient(err):
				return err
			case err != nil:
				w.files = append(w.files, samples.FailedFile(name, err))
			default:
				w.files = append(w.files, samples.File{Name: name, Node: file})
			}
		}
		if !isFolder(cell) && len(m.children) == 0 {
			continue
		}
		name := f.folderName(ctx, m.stem)
		sub, err := f.sub(ctx, name)
		if err == nil {
			err = w.add(ctx, d.child(name), sub, prefix+name+".")
		}
		if err != nil {
			return node.Unreadable(err)
		}
	}
	return nil
}
