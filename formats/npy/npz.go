package npy

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/internal/children"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// Zipped is a zip file of npy files, as numpy.savez writes it. A key is any text,
// so "depth" and "/depth" are two arrays.
var Zipped = &formats.Format{Name: "npz", Extensions: []string{".npz"}, SniffDir: sniffZipped, Open: openZipped, Flat: true}

const (
	suffix  = ".npy"
	maxPath = 4096
)

// sniffZipped leaves a file named .zip an archive: WebDataset shards of npy fields look the same.
func sniffZipped(ctx context.Context, in formats.Input) formats.Match {
	ending := strings.ToLower(path.Ext(in.Base))
	if !in.Zipped || ending == ".zip" {
		return formats.No
	}
	count := 0
	onlyArrays, err := eachMember(ctx, in.Dir, "", func(name string) bool {
		count++
		return strings.HasSuffix(name, suffix)
	})
	if err != nil || !onlyArrays || count == 0 && ending != ".npz" {
		return formats.No
	}
	return formats.Likely
}

// eachMember visits the paths of the files below dir, and reports whether visit took all.
func eachMember(ctx context.Context, dir source.Dir, prefix string, visit func(name string) bool) (bool, error) {
	entries, err := dir.List(ctx)
	if err != nil {
		return false, err
	}
	for _, entry := range entries {
		if !entry.IsDir {
			if !visit(prefix + entry.Name) {
				return false, nil
			}
			continue
		}
		if len(prefix) > maxPath {
			return false, fault.Unsupportedf("%s: its folders nest past the limit, or in a circle", dir.Name())
		}
		sub, err := dir.Sub(ctx, entry.Name)
		if err != nil {
			return false, err
		}
		if all, err := eachMember(ctx, sub, prefix+entry.Name+"/", visit); !all {
			return false, err
		}
	}
	return true, nil
}

func openZipped(ctx context.Context, env *formats.Env, in formats.Input) (formats.Dataset, error) {
	var names []string
	if _, err := eachMember(ctx, in.Dir, "", func(name string) bool {
		names = append(names, strings.TrimSuffix(name, suffix))
		return true
	}); err != nil {
		return nil, err
	}
	slices.Sort(names)
	return children.Named(names, func(ctx context.Context, i int) (formats.Dataset, error) {
		member, err := in.Dir.Open(ctx, names[i]+suffix)
		if errors.Is(err, fs.ErrNotExist) {
			member, err = in.Dir.Open(ctx, names[i])
		}
		if err != nil {
			return nil, err
		}
		return open(ctx, env, member)
	}), nil
}
