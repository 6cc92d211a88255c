package zarr

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/arrayfs/arrayfs/internal/data/shapes"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// storedChunks implements formats.Array.StoredChunks by listing the store.
func (r *reader) storedChunks(ctx context.Context, visit func(at []int64) error) error {
	if len(r.shape) == 0 {
		return visit(nil)
	}
	// Only a store that can say that a chunk is absent has a complete listing.
	beyond := make([]int64, len(r.shape))
	for axis := range beyond {
		beyond[axis] = r.keysAlong(axis)
	}
	_, err := r.node.dir.Open(ctx, r.node.key(r.chunkKey(beyond, r.separator)))
	var dir source.Dir
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		dir, err = r.node.directory(ctx)
	}
	var entries []source.Entry
	if err == nil {
		entries, err = dir.List(ctx)
	}
	if err != nil {
		return fmt.Errorf("%w: %v", errors.ErrUnsupported, err) //nolint:errorlint // Reading the chunks gives the cause its kind.
	}
	return r.walkKeys(ctx, dir, entries, nil, visit)
}

func (r *reader) keysAlong(axis int) int64 { return shapes.Pieces(r.shape[axis], r.chunks[axis]) }

// walkKeys visits the chunks in a directory, whose path is the first parts of their keys.
func (r *reader) walkKeys(ctx context.Context, dir source.Dir, entries []source.Entry, above []string, visit func(at []int64) error) error {
	for _, entry := range entries {
		parts := slices.Concat(above, strings.Split(entry.Name, "."))
		at, ok := r.position(parts)
		var err error
		switch {
		case !ok:
		case entry.IsDir && len(at) < len(r.shape):
			var sub source.Dir
			var below []source.Entry
			if sub, err = dir.Sub(ctx, entry.Name); err == nil {
				below, err = sub.List(ctx)
			}
			if err == nil {
				err = r.walkKeys(ctx, sub, below, parts, visit)
			}
		default: // A file in the place of a directory may be a dead link, which a read reports.
			err = r.visitInner(append(at, make([]int64, len(r.shape)-len(at))...), 0, visit)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// position reads the first parts of a key, and reports whether they lie in the grid.
func (r *reader) position(parts []string) (at []int64, ok bool) {
	if r.keyPrefix != "" {
		if parts[0] != r.keyPrefix {
			return nil, false
		}
		parts = parts[1:]
	}
	for axis, part := range parts {
		i, err := strconv.ParseUint(part, 10, 63)
		if err != nil || axis == len(r.shape) || int64(i) >= r.keysAlong(axis) {
			return nil, false
		}
		at = append(at, int64(i))
	}
	return at, !slices.Contains(r.shape, 0)
}

// visitInner visits the chunks under a key. From axis on, at still counts keys.
func (r *reader) visitInner(at []int64, axis int, visit func(at []int64) error) error {
	if len(r.pipeline.levels) == 0 || axis == len(at) {
		return visit(slices.Clone(at))
	}
	inner := r.pipeline.levels[0].inner[axis]
	key, count := at[axis], r.chunks[axis]/inner
	for i := key * count; i < min((key+1)*count, shapes.Pieces(r.shape[axis], inner)); i++ {
		at[axis] = i
		if err := r.visitInner(at, axis+1, visit); err != nil {
			return err
		}
	}
	at[axis] = key
	return nil
}
