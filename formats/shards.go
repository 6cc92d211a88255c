package formats

import (
	"slices"

	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// Shards is several archives, or several record files, as one dataset.
type Shards struct {
	// Header has the first part's format and the warnings of all.
	Header
	// Names tell the parts apart. Each is a base name, after as many of its parent
	// directories as that takes, with slashes between them.
	Names []string
	// Parts are all *Archive or all *Records.
	Parts []Dataset
}

// Join makes one dataset of parts, which were opened from places. It reports
// false unless all are archives or all are records.
func Join(places []source.Place, parts []Dataset) (*Shards, bool) {
	if len(parts) == 0 || !allAre[*Archive](parts) && !allAre[*Records](parts) {
		return nil, false
	}
	shards := &Shards{Header: Header{Format: parts[0].Describe().Format}, Names: source.DistinctNames(places), Parts: parts}
	for _, part := range parts {
		shards.Warnings = append(shards.Warnings, part.Describe().Warnings...)
		shards.Origin = shards.Origin.With(part.Describe().Origin)
	}
	return shards, true
}

func allAre[T Dataset](parts []Dataset) bool {
	return !slices.ContainsFunc(parts, func(part Dataset) bool {
		_, is := part.(T)
		return !is
	})
}
