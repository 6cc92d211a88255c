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
	// resource is what opening the parts waits for.
	resource workers.Resource
}

// A PartOpener opens shard i of some.
type PartOpener func(ctx context.Context, i int) (Dataset, error)

// Join makes one dataset of parts, which were opened from places. It reports
// false unless all are archives or all are records.
func Join(places []source.Place, parts []Dataset) (*Shards, bool) {
	if !canJoin(parts...) {
		return nil, false
	}
	shards := &Shards{Header: Header{Format: parts[0].Describe().Format}, Names: source.DistinctNames(places), First: parts[0]}
	shards.include(parts)
	shards.setParts(parts)
	return shards, true
}

func (s *Shards) include(parts []Dataset) {
	for _, part := range parts {
		s.Warnings = append(s.Warnings, part.Describe().Warnings...)
		s.Origin = s.Origin.With(part.Describe().Origin)
	}
}

func (s *Shards) setParts(parts []Dataset) {
	s.all, s.Part = parts, func(_ context.Context, i int) (Dataset, error) { return parts[i], nil }
}

// JoinAll opens places, many at once, and joins them. It names one that does not fit.
func (e *Env) JoinAll(ctx context.Context, places []source.Place, open PartOpener) (*Shards, error) {
	parts := make([]Dataset, len(places))
	err := e.eachInput(ctx, len(places), func(i int) Input { return Input{Place: places[i]} }, func(i int) (err error) {
		parts[i], err = open(ctx, i)
		return err
	})
	for i := 0; i < len(parts) && err == nil; i++ {
		err = checkPart(places, parts[0], i, parts[i])
	}
	if err != nil {
		return nil, err
	}
	shards, _ := Join(places, parts)
	return shards, nil
}

// JoinLazily is Join where only the first place has been opened. It calls open for each of the
// others when that part is first asked for. Of those a place needs only its names, and no File.
func JoinLazily(places []source.Place, first Dataset, open PartOpener) (*Shards, error) {
	if err := checkPart(places, first, 0, first); err != nil {
		return nil, err
	}
	shards, _ := Join(places, []Dataset{first})
	if len(places) == 1 {
		return shards, nil
	}
	for _, place := range places {
		if place.File != nil {
			shards.Origin = shards.Origin.With(place.Origin())
		}
	}
	parts := make([]lazy.Value[Dataset], len(places))
	shards.all, shards.resource = nil, workers.For(source.TraitsOf(places[0].File).Remote)
	shards.Part = func(ctx context.Context, i int) (Dataset, error) {
		if i == 0 {
			return first, nil
		}
		return parts[i].Get(ctx, func(ctx context.Context) (Dataset, error) {
			part, err := open(ctx, i)
			if err != nil {
				return nil, err
			}
			return part, checkPart(places, first, i, part)
		})
	}
	return shards, nil
}

func checkPart(places []source.Place, first Dataset, i int, part Dataset) error {
	if canJoin(first, part) {
		return nil
	} else if i == 0 {
		return fault.Unsupportedf("%s: it is %s, and a shard is an archive or a file of records; leave it out", places[0].Name(), part.Describe().Format)
	}
	return fault.Unsupportedf("%s: %s is %s, which cannot be a shard beside %s; leave it out",
		places[i].Dir.Name(), places[i].Base, part.Describe().Format, places[0].Name())
}

// IsLazy reports whether the parts open only when they are asked for.
func (s *Shards) IsLazy() bool { return s.all == nil }

// Parts returns all the parts, and waits for those that are not open yet.
func (s *Shards) Parts(ctx context.Context) ([]Dataset, error) {
	if !s.IsLazy() {
		return s.all, nil
	}
	parts := make([]Dataset, len(s.Names))
	return parts, workers.UntilError(ctx, len(parts), s.resource, func(i int) (err error) {
		parts[i], err = s.Part(ctx, i)
		return err
	})
}

// Whole returns the shards as if they had all been opened at first, with every part's warnings.
func (s *Shards) Whole(ctx context.Context) (*Shards, error) {
	if !s.IsLazy() {
		return s, nil
	}
	parts, err := s.Parts(ctx)
	if err != nil {
		return nil, err
	}
	whole := *s
	whole.Warnings = slices.Clip(s.Warnings)
	whole.include(parts[1:])
	whole.setParts(parts)
	return &whole, nil
}

// HasSamples reports whether ds can be a shard.
func HasSamples(ds Dataset) bool { return canJoin(ds) }

func canJoin(parts ...Dataset) bool {
	return len(parts) > 0 && (allAre[*Archive](parts) || allAre[*Records](parts))
}

func allAre[T Dataset](parts []Dataset) bool {
	return !slices.ContainsFunc(parts, func(part Dataset) bool {
		_, is := part.(T)
		return !is
	})
}
