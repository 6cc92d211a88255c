package formats

import (
	"context"
	"path"
	"path/filepath"
	"strings"

	"github.com/arrayfs/arrayfs/internal/data/spec"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/resources"
	"github.com/arrayfs/arrayfs/internal/storage/index"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/internal/storage/stream"
)

// An Env is what all the datasets of one mount share.
type Env struct {
	*resources.Runtime
	// Formats are tried in order; of equal matches the first wins.
	Formats []*Format
	// Store opens what a followed link names.
	Store source.Locator
	// Indexes and Streams may each be nil.
	Indexes *index.Store
	Streams *stream.Pool

	// StopAtEndMarker reads only the first of several tars that were joined by cat.
	StopAtEndMarker bool
	// CheckFirst checks a checksum over a long stream before any of its bytes are served.
	CheckFirst bool
	// Glance reads only the start of a long remote tar that has no index, for a summary.
	Glance bool
	// FollowLinks lets a dataset name files outside its own directory.
	FollowLinks bool
	// Spec says which features of records to keep, and as what. It may be nil.
	Spec *spec.Spec
	// Raw lays out the frames of the format "raw".
	Raw RawLayout
}

// Follow opens target, a path or URL that a dataset in dir names. One that is
// not beside or below the dataset needs FollowLinks.
func (e *Env) Follow(ctx context.Context, dir source.Dir, target string) (source.Place, error) {
	isURL := strings.Contains(target, "://")
	if !isURL && filepath.IsLocal(target) {
		return source.Find(ctx, dir, path.Clean(target))
	}
	if !e.FollowLinks {
		return source.Place{}, fault.Unsupportedf("%s: a link leads outside it, to %q; pass --follow-links if you trust it", dir.Name(), target)
	}
	if !isURL && !path.IsAbs(target) {
		target = dir.Name() + "/" + target
	}
	return e.Store.Locate(ctx, target)
}
