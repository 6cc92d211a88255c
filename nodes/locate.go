package nodes

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/arrayfs/arrayfs/internal/braces"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/natural"
	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/internal/parallel"
	"github.com/arrayfs/arrayfs/internal/remote"
	"github.com/arrayfs/arrayfs/internal/source"
)

// locators is how many sources are looked for at once: each may wait for a network.
const locators = 64

func inParallel[In, Out any](inputs []In, work func(In) (Out, error)) ([]Out, error) {
	outputs := make([]Out, len(inputs))
	return outputs, parallel.UntilError(len(inputs), locators, func(i int) (err error) {
		outputs[i], err = work(inputs[i])
		return err
	})
}

// exists reports whether a local file has exactly that name, which then means nothing else.
func (t *Tree) exists(location string) bool {
	if remote.IsURL(location) {
		return false
	}
	_, err := t.env.Store.Locate(location)
	return !node.Absent(err)
}

// locate returns the places that a source stands for, and whether it is a
// pattern, which may stand for more.
func (t *Tree) locate(location string) (places []source.Place, isPattern bool, err error) {
	if slices.Contains(strings.Split(location, "/"), "**") && t.isGlob(location) {
		return nil, false, fault.Usagef("%s: ** does not search folders at any depth; write */ for each level, and a pattern for each depth", remote.Redact(location))
	}
	names := []string{location}
	if strings.Contains(location, "{") && !t.exists(location) {
		if names, err = braces.Expand(location); err != nil {
			return nil, false, fault.Usagef("%s: %w", remote.Redact(location), err)
		}
	}
	found, err := inParallel(names, t.locateThroughTree)
	return slices.Concat(found...), names[0] != location || t.isGlob(location), err
}

func (t *Tree) isGlob(location string) bool {
	return !strings.HasPrefix(location, "http://") && !strings.HasPrefix(location, "https://") &&
		strings.ContainsAny(location, "*?[") && !t.exists(location)
}

var insideMark = regexp.MustCompile(`[^/]\.d(/|$)`)

// locateThroughTree follows a path that may go on inside a dataset: scan.h5.d/entry/data.
func (t *Tree) locateThroughTree(location string) ([]source.Place, error) {
	whole, query := remote.CutQuery(location)
	for _, mark := range insideMark.FindAllStringIndex(whole, -1) {
		outer, rest := whole[:mark[0]+1], whole[mark[1]:]
		if t.exists(outer + node.OpenSuffix) {
			continue
		}
		containers, err := t.locateInStore(outer + query)
		if node.Absent(err) {
			continue
		} else if err != nil {
			return nil, err
		}
		found, err := inParallel(containers, func(container source.Place) ([]source.Place, error) {
			dir, err := t.inside(container)
			if err != nil {
				return nil, err
			}
			return t.descend(nil, dir, container.Name()+node.OpenSuffix, strings.FieldsFunc(rest, func(c rune) bool { return c == '/' }))
		})
		return slices.Concat(found...), err
	}
	places, err := t.locateInStore(location)
	if errors.Is(err, syscall.ENOTDIR) {
		err = fmt.Errorf("%w; to look inside a file, add .d to its name, as in scan.h5.d/entry", err)
	}
	return places, err
}

func (t *Tree) locateInStore(location string) ([]source.Place, error) {
	if !t.isGlob(location) {
		place, err := t.env.Store.Locate(location)
		if name, _ := remote.CutQuery(location); node.Absent(err) && remote.IsURL(name) && strings.Contains(name, "*") {
			err = fmt.Errorf("%w; wildcards do not work over HTTP, but a range such as {000..146} does", err)
		}
		return []source.Place{place}, err
	}
	places, err := t.env.Store.Glob(location)
	if err == nil && len(places) == 0 {
		err = fault.Missingf("%s: no file matches this pattern", remote.Redact(location))
	}
	slices.SortFunc(places, func(a, b source.Place) int { return natural.Compare(a.Name(), b.Name()) })
	return places, err
}

// descend returns the places that parts lead to from at, which is called name.
func (t *Tree) descend(parent node.Dir, at node.Node, name string, parts []string) ([]source.Place, error) {
	if len(parts) == 0 {
		if dir, ok := at.(node.Dir); ok {
			shown, err := sourceDir(dir, name)
			return []source.Place{{Dir: shown, Base: path.Base(name)}}, err
		}
		place, err := placeOf(parent, at, path.Base(name))
		return []source.Place{place}, err
	}
	dir, ok := at.(node.Dir)
	if !ok {
		return nil, fault.Missingf("%s: it is not a directory", name)
	}
	child, err := t.served.Lookup(dir, parts[0])
	if err == nil {
		return t.descend(dir, child, name+"/"+parts[0], parts[1:])
	} else if !node.PlainlyAbsent(err) {
		return nil, err
	}
	matches, err := matching(dir, parts[0], len(parts) > 1)
	if err == nil && len(matches) == 0 {
		err = fault.Missingf("%s: there is no %q in it; `arrayfs ls` shows what is", name, parts[0])
	}
	if err != nil {
		return nil, err
	}
	found, err := inParallel(matches, func(match string) ([]source.Place, error) {
		return t.descend(parent, dir, name, append([]string{match}, parts[1:]...))
	})
	return slices.Concat(found...), err
}

// matching returns the names in dir that a glob matches, in natural order. It passes
// over a dataset's own info.json, and over files where the path goes on.
func matching(dir node.Dir, pattern string, goesOn bool) (names []string, err error) {
	if !strings.ContainsAny(pattern, "*?[") {
		return nil, nil
	}
	stem, opens := strings.CutSuffix(strings.ReplaceAll(pattern, "[!", "[^"), node.OpenSuffix)
	if dir, err = node.Resolve(dir); err != nil {
		return nil, err
	}
	_, isDataset := dir.(*datasetDir)
	err = dir.List(0, func(entry node.Entry) bool {
		if isDataset && entry.Name == infoName || goesOn && !opens && entry.Type.IsRegular() {
			return true
		}
		if ok, _ := path.Match(stem, entry.Name); ok && entry.Name != stem && (entry.Name[0] != '.' || stem[0] == '.') {
			if opens {
				entry.Name += node.OpenSuffix
			}
			names = append(names, entry.Name)
		}
		return true
	})
	slices.SortFunc(names, natural.Compare)
	return names, err
}
