package formats

import (
	"context"
	"slices"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/resources/lazy"
	"github.com/arrayfs/arrayfs/internal/resources/workers"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// Shards is several archives, or several record files, as one dataset.
type Shards struct {
	// Header has the first part's format, and the warnings and origins of the parts that were open when they were joined.
	Header
	// Names tell the parts apart. Each is a base name, after as many of its parent
	// directories as that takes, with slashes between them.
	Names []string
	// First is part 0, an *Archive or *Records. It is always open, and all parts are of its kind.
	First Dataset
	// Part returns part i, and opens it if no one has.
	Part func(ctx context.Context, i int) (Dataset, error)
	// all has every part, unless they open lazily.
	all []Dataset
}

// Join makes one dataset of parts, which were opened from places. It reports
// false unless all are archives or all are records.
func Join(places []source.Place, parts []Dataset) (*Shards, bool) {
	if !canJoin(parts...) {
		return nil, false
	}
	shards := &Shards{Header: Header{Format: parts[0].Describe().Format}, Names: source.DistinctNames(places), First: parts[0], all: parts}
	shards.Part = func(_ context.Context, i int) (Dataset, error) { return parts[i], nil }
	for _, part := range parts {
		shards.Warnings = append(shards.Warnings, part.Describe().Warnings...)
		shards.Origin = shards.Origin.With(part.Describe().Origin)
	}
	return shards, true
}

// JoinLazily is Join where only the first place has been opened. It calls open
// for each of the others when that part is first asked for.
func JoinLazily(places []source.Place, first Dataset, open func(context.Context, source.Place) (Dataset, error)) (*Shards, bool) {
	shards, ok := Join(places, []Dataset{first})
	if !ok {
		return nil, false
	}
	for _, place := range places {
		shards.Origin = shards.Origin.With(place.Origin())
	}
	parts := make([]lazy.Value[Dataset], len(places))
	shards.all = nil
	shards.Part = func(ctx context.Context, i int) (Dataset, error) {
		if i == 0 {
			return first, nil
		}
		return parts[i].Get(ctx, func(ctx context.Context) (Dataset, error) {
			part, err := open(ctx, places[i])
			if err == nil && !canJoin(first, part) {
				return nil, fault.Unsupportedf("%s: it is %s, which cannot be a shard beside %s; leave it out",
					places[i].Name(), part.Describe().Format, places[0].Name())
			}
			return part, err
		})
	}
	return shards, true
}

// Parts returns all the parts, and waits for those that are not open yet.
func (s *Shards) Parts(ctx context.Context) ([]Dataset, error) {
	if s.all != nil {
		return s.all, nil
	}
	parts := make([]Dataset, len(s.Names))
	return parts, workers.UntilError(ctx, len(parts), workers.Disk, func(i int) (err error) {
		parts[i], err = s.Part(ctx, i)
		return err
	})
}

func canJoin(parts ...Dataset) bool {
	return len(parts) > 0 && (allAre[*Archive](parts) || allAre[*Records](parts))
}

func allAre[T Dataset](parts []Dataset) bool {
	return !slices.ContainsFunc(parts, func(part Dataset) bool {
		_, is := part.(T)
		return !is
	})
}
