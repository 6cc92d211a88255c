package records

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/nodes/internal/samples"
)

// storedAs returns a feature's name, with a feature list's after its directory.
func storedAs(f *formats.Feature) string {
	if f.Steps {
		return listsName + "/" + f.Name
	}
	return f.Name
}

// findFeature returns the feature with the longest name that a field begins with,
// and the rest of the field, or -1. A name's slashes may be dots. Of equal names
// one that is spelled as stored wins, and else the last.
func findFeature(env *formats.Env, features []formats.Feature, field string) (at int, rest string) {
	at, best := -1, -1
	escaped := strings.Contains(field, "~")
	for i := range features {
		f := &features[i]
		name := storedAs(f)
		if escaped && pathOf(*f) == field {
			name = field
		}
		if !beginsWith(field, name) || !keeps(env, f.Name) {
			continue
		}
		rank := 4 * len(name)
		if strings.HasPrefix(field, name) {
			rank += 2
		}
		if f.Steps {
			rank++
		}
		if rank >= best {
			at, best, rest = i, rank, field[len(name):]
		}
	}
	return at, rest
}

// beginsWith reports whether name is all of field, or of what precedes one of its dots.
func beginsWith(field, name string) bool {
	if len(field) < len(name) || len(field) > len(name) && field[len(name)] != '.' {
		return false
	}
	for i := range len(name) {
		if field[i] != name[i] && (field[i] != '.' || name[i] != '/') {
			return false
		}
	}
	return true
}

func (t *tree) Declares(field string) bool {
	return slices.ContainsFunc(t.parts, func(part *formats.Records) bool {
		at, rest := findFeature(t.env, part.Schema, field)
		return at >= 0 && (rest == "" || samples.Inside(part.Schema[at].Cell, rest) != nil)
	})
}

func (t *tree) Fields(ctx context.Context, i int64) ([]string, error) {
	s, err := t.parse(ctx, i)
	if err != nil {
		return nil, err
	}
	names := make([]string, 0, len(s.Features))
	for i := range s.Features {
		if f := &s.Features[i]; keeps(t.env, f.Name) {
			names = append(names, samples.Dotted(storedAs(f)))
		}
	}
	if s.part.Schema == nil { // Protocol buffers store a map in any order.
		slices.Sort(names)
	}
	return slices.Compact(names), nil
}

func (t *tree) rowFor(ctx context.Context, i int64, need samples.Need) (*row, error) {
	if need&samples.Once != 0 {
		return t.row(ctx, i)
	}
	s, err := t.parse(ctx, i)
	if err != nil {
		return nil, err
	}
	return s.row, nil
}

func (t *tree) Field(ctx context.Context, i int64, field string, need samples.Need) (samples.Field, error) {
	r, err := t.rowFor(ctx, i, need)
	if err != nil {
		return samples.Field{}, err
	}
	at, rest := findFeature(t.env, r.Features, field)
	if at < 0 {
		return samples.Field{}, r.checkHas(field)
	}
	var keep func(path string, binary bool) bool
	if noBinary := need&samples.NoBinary != 0; noBinary || rest != "" {
		keep = func(path string, binary bool) bool {
			return (!binary || !noBinary) && beginsWith(samples.Dotted(path), rest)
		}
	}
	cell, err := r.cell(ctx, at, keep)
	return samples.Field{Cell: samples.Inside(cell, rest)}, err
}

// checkHas takes a field that the record lacks, and fails if --spec names it.
func (r *row) checkHas(field string) error {
	if r.env.Spec == nil {
		return nil
	}
	for name := range r.env.Spec.Rules {
		if beginsWith(field, name) && !slices.ContainsFunc(r.Features, func(f formats.Feature) bool { return f.Name == name }) ||
			beginsWith(field, listsName+"/"+name) {
			return r.lacks(name)
		}
	}
	return nil
}

// commonClasses leaves out, with a warning, a field whose classes differ between parts.
func commonClasses(env *formats.Env, parts []*formats.Records) (classes map[string][]string, warnings []error) {
	classes = map[string][]string{}
	for _, field := range slices.Sorted(maps.Keys(parts[0].Classes)) {
		names := parts[0].Classes[field]
		if env.Spec != nil && !slices.ContainsFunc(slices.Collect(maps.Keys(env.Spec.Rules)), func(name string) bool { return beginsWith(field, name) }) {
			continue
		}
		other := slices.IndexFunc(parts, func(part *formats.Records) bool {
			own := part.Classes[field]
			return own != nil && (len(own) != len(names) || &own[0] != &names[0] && !slices.Equal(own, names))
		})
		if other < 0 {
			classes[field] = names
			continue
		}
		warnings = append(warnings, fmt.Errorf("%s and %s give different names to the classes of %q, so it has none here; shards/ has each file's own",
			parts[0].Source.Name(), parts[other].Source.Name(), field))
	}
	return classes, warnings
}

// Shells and editors ask every directory for names such as .git, so the search
// for a folder ends after this many records, or bytes of them.
const folderRecords, folderBytes = 10_000, 32 << 20

func (t *tree) hasFolder(ctx context.Context, path string) (bool, error) {
	// The first record nearly always has it.
	if first, err := t.findFolders(ctx, 1); err != nil || first[path] {
		return first[path], err
	}
	all, err := t.folders.Get(ctx, func(ctx context.Context) (map[string]bool, error) { return t.findFolders(ctx, folderRecords) })
	return all[path], err
}

// findFolders returns the directories that the schemas and the first records lead through.
func (t *tree) findFolders(ctx context.Context, records int64) (map[string]bool, error) {
	found := map[string]bool{}
	add := func(features []formats.Feature) {
		for _, f := range features {
			if !keeps(t.env, f.Name) || strings.Count(f.Name, "/") > maxNameDepth {
				continue
			}
			for path := pathOf(f); strings.Contains(path, "/"); found[path] = true {
				path = path[:strings.LastIndexByte(path, '/')]
			}
		}
	}
	bytes := int64(folderBytes)
	for p, part := range t.parts {
		add(part.Schema)
		for i := t.starts[p]; part.Schema == nil && i < t.starts[p+1] && records > 0 && bytes > 0; i++ {
			r, err := t.row(ctx, i)
			if err != nil {
				return nil, err
			}
			add(r.Features)
			if records--; r.Stored != nil {
				bytes -= r.Stored.Size()
			}
		}
	}
	return found, nil
}
