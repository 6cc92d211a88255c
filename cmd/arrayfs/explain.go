package main

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/arrayfs/arrayfs/cmd/internal/summary"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/nodes"
)

// namesShown is enough for all that an array's directory lists.
const namesShown = 13

// explainPath replaces what io/fs says of a --path that is not in the tree
// with the first name that is missing, and what is there. Other errors stay as they are.
func explainPath(tree *nodes.Tree, err error) error {
	failed, ok := errors.AsType[*fs.PathError](err)
	switch {
	case ok && errors.Is(failed.Err, fs.ErrInvalid) && strings.HasPrefix(failed.Path, ".."):
		return fault.Usagef("--path %s leads out of the tree", failed.Path)
	case !ok || !node.PlainlyAbsent(failed.Err):
		return err
	}
	for absent := failed.Path; absent != "."; absent = path.Dir(absent) {
		dir := path.Dir(absent)
		entries, more, listErr := summary.FirstEntries(tree, dir, namesShown)
		if listErr != nil {
			continue
		}
		var names []string
		for _, entry := range entries {
			names = append(names, entry.Name())
		}
		if more {
			names = append(names[:3], "...")
		}
		if dir == "." {
			dir = "the top of the tree"
		}
		text := fmt.Sprintf("%s: there is no %q in %s", node.TreeOf(tree).Sources[0], path.Base(absent), dir)
		if names != nil {
			text += ", which has " + strings.Join(names, ", ")
		}
		return fault.Missingf("%s", text)
	}
	return err
}

// explainSources notices a path in the tree that was typed as one more source.
func explainSources(sources []string, err error) error {
	if last := sources[len(sources)-1]; len(sources) > 1 && node.Absent(err) && strings.HasPrefix(err.Error(), last+": ") {
		return fmt.Errorf("%w; if it is a path in the tree, write --path before it", err)
	}
	return err
}
