package index

import (
	"context"
	"slices"
	"strings"

	"github.com/arrayfs/arrayfs/internal/storage/source"
)

const (
	// endSize is how much of each end of a source its record has a checksum of.
	endSize = 4096
	// maxSummed is the size up to which its record has a checksum of all of it.
	maxSummed = 256 << 10
)

// match finds the record of src, whose key has the digest origin. The very same
// file is not read. Any other must have the record's checksums.
func (s *Store) match(ctx context.Context, cat *catalog, src source.Source, id identity, origin string) (binding, error) {
	candidates := cat.records[id]
	if i := slices.IndexFunc(candidates, func(r *record) bool { return r.Origin == origin }); i >= 0 {
		if !s.portable {
			return binding{record: candidates[i]}, nil
		}
		sums, err := fingerprintOf(ctx, src)
		updated := *candidates[i]
		updated.fingerprint = sums
		return binding{record: &updated}, err
	}
	if !s.portable && len(candidates) == 0 {
		return binding{}, nil
	}
	sums, err := fingerprintOf(ctx, src)
	if err != nil {
		return binding{}, err
	}
	if s.portable {
		return binding{record: &record{id, src.Name(), origin, sums, nil, map[string]listing{}}}, nil
	}
	alike := slices.DeleteFunc(slices.Clone(candidates), func(r *record) bool { return !r.fits(sums) })
	if len(alike) == 0 {
		s.differs.Do(func() {
			s.log.Warnf("%s is not the file of that name and size that has a portable index, so it is indexed again, as is any other such file", src.Name())
		})
	}
	return binding{nearest(alike, src.Name()), true}, nil
}

// A fingerprint tells files of one size apart, with two short reads.
type fingerprint struct {
	Ends uint64 `json:"ends"`
	// Whole is zero for a file longer than maxSummed, and in the first release.
	Whole uint64 `json:"whole,omitempty"`
}

func (recorded fingerprint) fits(f fingerprint) bool {
	return recorded.Ends == f.Ends && (recorded.Whole == 0 || recorded.Whole == f.Whole)
}

func fingerprintOf(ctx context.Context, src source.Source) (fingerprint, error) {
	size := src.Size()
	n := min(size, endSize)
	if size <= maxSummed {
		all, err := source.Read(ctx, src, 0, size)
		if err != nil {
			return fingerprint{}, err
		}
		return fingerprint{checksum([][]byte{all[:n], all[size-n:]}), checksum([][]byte{all})}, nil
	}
	first, err := source.Probe(ctx, src, 0, n)
	if err != nil {
		return fingerprint{}, err
	}
	last, err := source.Probe(ctx, src, size-n, n)
	return fingerprint{Ends: checksum([][]byte{first, last})}, err
}

// nearest returns the one record whose location ends most like location.
func nearest(records []*record, location string) (best *record) {
	most := -1
	for _, r := range records {
		switch n := commonTail(r.Location, location); {
		case n > most:
			best, most = r, n
		case n == most:
			best = nil
		}
	}
	return best
}

// commonTail counts the path elements that a and b both end in.
func commonTail(a, b string) int {
	as, bs := strings.Split(a, "/"), strings.Split(b, "/")
	n := 0
	for n < min(len(as), len(bs)) && as[len(as)-1-n] == bs[len(bs)-1-n] {
		n++
	}
	return n
}
