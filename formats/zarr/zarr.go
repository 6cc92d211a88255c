// Package zarr reads Zarr stores of versions 2 and 3, from a directory or a zip
// file. Start at Format.
//
// A store is a tree of nodes, each a group or an array (zarr-developers/zarr-specs):
//
//	           version 2           version 3
//	group      .zgroup, .zattrs    zarr.json
//	array      .zarray, .zattrs    zarr.json
//	chunk      0.1 or 0/1          c/0/1, or as in version 2
//	all nodes  .zmetadata          in a group's zarr.json
//
// It is ours because chunks must come from any source.Dir and be decoded in part.
// Everything is opened by name, so only the children of a group with no
// consolidated metadata need a directory that can be listed.
package zarr

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// Format opens a store as a Group or an Array, or as a Value if it is an array
// of items that vary in length.
var Format = &formats.Format{
	Name:       "zarr",
	Extensions: []string{".zarr", ".zarr.zip"},
	Sniff:      sniff,
	SniffDir:   sniffDir,
	Open:       open,
}

// The documents that hold metadata.
const (
	nodeV3         = "zarr.json"
	arrayV2        = ".zarray"
	groupV2        = ".zgroup"
	attrsV2        = ".zattrs"
	consolidatedV2 = ".zmetadata"
)

// rootDocuments are those that make a directory a store. The first that exists counts.
var rootDocuments = []string{nodeV3, arrayV2, groupV2, consolidatedV2}

// sniff lets a document stand for the store that it lies in.
func sniff(_ context.Context, in formats.Input, _ []byte) formats.Match {
	if slices.Contains(rootDocuments, in.Base) {
		return formats.Likely
	}
	return formats.No
}

// sniffDir leaves a passing failure for open to report, so that it cannot make a store a plain folder.
func sniffDir(ctx context.Context, in formats.Input) formats.Match {
	for _, name := range rootDocuments {
		if _, err := in.Dir.Open(ctx, name); err == nil || isPassing(err) {
			return formats.Sure
		}
	}
	return formats.No
}

func open(ctx context.Context, env *formats.Env, in formats.Input) (formats.Dataset, error) {
	if in.File != nil && (in.Dir == nil || sniff(ctx, in, nil) == formats.No) {
		return nil, fault.Unsupportedf("%s: a Zarr store is a directory or a zip file; give the directory that holds zarr.json, .zarray or .zgroup", in.Name())
	}
	in.Dir = source.Snapshot(in.Dir) // Env.Open takes none of a store that its document stands for.
	root := node{rt: env.Runtime, dir: in.Dir}
	// A server that may not be listed refuses names that it lacks.
	var refusal error
	for _, name := range rootDocuments {
		file, err := in.Dir.Open(ctx, name)
		if err == nil {
			root.v3, root.traits = name == nodeV3, source.TraitsOf(file)
			ds, err := root.openAs(ctx, name)
			if err == nil && in.File != nil {
				ds.Describe().StoredSize = func(ctx context.Context) (int64, error) { return source.SizeBelow(ctx, in.Dir) }
			}
			return ds, err
		}
		if isPassing(err) {
			return nil, err
		}
		if refusal == nil && !errors.Is(err, fs.ErrNotExist) {
			refusal = err
		}
	}
	if refusal != nil {
		return nil, refusal
	}
	return nil, fault.Unsupportedf("%s: it is not a Zarr store: it has no zarr.json, .zarray or .zgroup", in.Name())
}

// isPassing reports whether err says nothing of a document that a store need not
// have. A server that may not be listed refuses what it lacks, which does say so.
func isPassing(err error) bool { return fault.IsTransient(err) && !errors.Is(err, fs.ErrPermission) }

// within says where err, which may be nil, happened.
func within(place string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", place, err)
}
