package nodes

import (
	"context"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/names/braces"
	"github.com/arrayfs/arrayfs/internal/names/glob"
	"github.com/arrayfs/arrayfs/internal/names/natural"
	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/internal/resources/workers"
	"github.com/arrayfs/arrayfs/internal/storage/remote"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

func inParallel[In, Out any](ctx context.Context, inputs []In, work func(context.Context, In) (Out, error)) ([]Out, error) {
	outputs := make([]Out, len(inputs))
	return outputs, workers.UntilError(ctx, len(inputs), workers.Network, func(i int) (err error) {
		outputs[i], err = work(ctx, inputs[i])
		return err
	})
}

// exists reports whether a local file has exactly that name, which then means nothing else.
func (t *Tree) exists(ctx context.Context, location string) bool {
	if remote.IsURL(location) {
		return false
	}
	_, err := t.env.Store.Locate(ctx, location)
	return !node.Absent(err)
}

// located is what one source stands for.
type located struct {
	places []source.Place
	// isPattern is set where the source could stand for several places.
	isPattern bool
	// globs are the source's patterns for base names.
	globs []string
}

// locate finds the places that a source stands for.
func (t *Tree) locate(ctx context.Context, location string) (located, error) {
	names, err := t.expand(ctx, location)
	if err != nil {
		return located{}, err
	}
	var globs []string
	for _, name := range names {
		if !t.isGlob(ctx, name) {
			continue
		} else if slices.Contains(strings.Split(name, "/"), "**") {
			return located{}, fault.Usagef("%s: ** does not search folders at any depth; write */ for each level, and a pattern for each depth", remote.Redact(location))
		}
		globs = append(globs, path.Base(name))
	}
	found, err := inParallel(ctx, names, t.locateThroughTree)
	return located{slices.Concat(found...), names[0] != location || globs != nil, globs}, err
}

// expand returns the names in a source's lists and brace ranges.
func (t *Tree) expand(ctx context.Context, location string) (names []string, err error) {
	if !strings.Contains(location, "{") && !strings.Contains(location, "::") || t.exists(ctx, location) {
		return []string{location}, nil
	}
	if names, err = braces.ExpandLists(location); err != nil {
		return nil, fault.Usagef("%s: %w", remote.Redact(location), err)
	}
	return names, nil
}

func (t *Tree) isGlob(ctx context.Context, location string) bool {
	return !strings.HasPrefix(location, "http://") && !strings.HasPrefix(location, "https://") &&
		glob.IsPattern(location) && !t.exists(ctx, location)
}

var insideMark = regexp.MustCompile(`[^/]\.d(/|$)`)

// locateThroughTree follows a path that may go on inside a dataset: scan.h5.d/entry/data.
func (t *Tree) locateThroughTree(ctx context.Context, location string) ([]source.Place, error) {
	whole, query := remote.CutQuery(location)
	for _, mark := range insideMark.FindAllStringIndex(whole, -1) {
		outer, rest := whole[:mark[0]+1], whole[mark[1]:]
		if t.exists(ctx, outer+node.OpenSuffix) {
			continue
		}
		containers, err := t.locateInStore(ctx, outer+query)
		if node.Absent(err) {
			continue
		} else if err != nil {
			return nil, err
		}
		found, err := inParallel(ctx, containers, func(ctx context.Context, container source.Place) ([]source.Place, error) {
			dir, err := t.inside(ctx, container)
			if err != nil {
				return nil, err
			}
			if shown, ok := dir.(*datasetDir); ok {
				t.track([]source.Place{container}, shown.dataset)
			}
			return t.globInside(ctx, dir, container.Name()+node.OpenSuffix, strings.TrimLeft(rest, "/"))
		})
		return slices.Concat(found...), err
	}
	places, err := t.locateInStore(ctx, location)
	if errors.Is(err, syscall.ENOTDIR) {
		err = fmt.Errorf("%w; to look inside a file, add .d to its name, as in scan.h5.d/entry", err)
	}
	return places, err
}

func (t *Tree) locateInStore(ctx context.Context, location string) ([]source.Place, error) {
	if !t.isGlob(ctx, location) {
		place, err := t.env.Store.Locate(ctx, location)
		if name, _ := remote.CutQuery(location); node.Absent(err) && remote.IsURL(name) && strings.Contains(name, "*") {
			err = fmt.Errorf("%w; wildcards do not work over HTTP, but a range such as {000..146} does", err)
		}
		t.trackRemote([]source.Place{place})
		return []source.Place{place}, err
	}
	places, err := t.env.Store.Glob(ctx, location)
	t.trackRemote(places)
	if err == nil && len(places) == 0 {
		err = fault.Missingf("%s: no file matches this pattern", remote.Redact(location))
	}
	slices.SortFunc(places, func(a, b source.Place) int { return natural.Compare(a.Name(), b.Name()) })
	return places, err
}

// globInside returns the places that a path or a pattern leads to from top, which is called name.
func (t *Tree) globInside(ctx context.Context, top node.Dir, name, pattern string) ([]source.Place, error) {
	matches, err := glob.Expand(pattern, func(rel, pattern string, dirsOnly bool) ([]string, error) {
		_, at, err := t.descend(ctx, top, name, rel)
		if dir, ok := at.(node.Dir); ok && err == nil {
			return t.candidates(ctx, dir, pattern, dirsOnly)
		}
		return nil, node.Unreadable(err) // a sample that lacks the directory must not drop out of a stack
	})
	if err == nil && len(matches) == 0 {
		err = fault.Missingf("%s: there is no %q in it; `arrayfs ls` shows what is", name, pattern)
	}
	if err != nil {
		return nil, err
	}
	return inParallel(ctx, matches, func(ctx context.Context, rel string) (source.Place, error) {
		parent, at, err := t.descend(ctx, top, name, rel)
		if err != nil {
			return source.Place{}, err
		}
		whole := strings.TrimSuffix(name+"/"+rel, "/.")
		if dir, ok := at.(node.Dir); ok {
			shown, err := sourceDir(dir, whole)
			return source.Place{Dir: shown, Base: path.Base(whole)}, err
		}
		return placeOf(ctx, parent, at, path.Base(whole))
	})
}

// descend returns the node at a path below top, which is called name, and that node's directory.
func (t *Tree) descend(ctx context.Context, top node.Dir, name, rel string) (parent node.Dir, at node.Node, err error) {
	if at = top; rel == "." {
		return nil, top, nil
	}
	for part := range strings.SplitSeq(rel, "/") {
		var isDir bool
		if parent, isDir = at.(node.Dir); !isDir {
			return nil, nil, fault.Missingf("%s: it is not a directory", name)
		}
		if at, err = t.served.Lookup(ctx, parent, part); node.PlainlyAbsent(err) {
			return nil, nil, fault.Missingf("%s: there is no %q in it; `arrayfs ls` shows what is", name, part)
		} else if err != nil {
			return nil, nil, err
		}
		name += "/" + part
	}
	return parent, at, nil
}

// candidates returns the names in dir that a pattern is tried on. A dataset's own
// info.json is not among them, and for a pattern that ends in .d they all do.
func (t *Tree) candidates(ctx context.Context, dir node.Dir, pattern string, dirsOnly bool) (names []string, err error) {
	if _, err := t.served.Lookup(ctx, dir, pattern); !node.PlainlyAbsent(err) {
		return []string{pattern}, node.Unreadable(err)
	}
	if dir, err = node.Resolve(ctx, dir); err != nil {
		return nil, err
	}
	_, isDataset := dir.(*datasetDir)
	err = dir.List(ctx, 0, func(entry node.Entry) bool {
		switch {
		case isDataset && entry.Name == infoName:
		case strings.HasSuffix(pattern, node.OpenSuffix):
			names = append(names, entry.Name+node.OpenSuffix)
		case !dirsOnly || !entry.Type.IsRegular():
			names = append(names, entry.Name)
		}
		return true
	})
	return names, err
}
