package parquet

import (
	"context"
	"errors"
	"slices"
	"sort"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

const maxIndexSize = 64 << 20

// An offsetIndex has the data pages of a chunk, and then its end. It only saves
// a walk through them: where the two disagree, the pages are right.
type offsetIndex []location

func (index offsetIndex) find(_ context.Context, _ int, row int64) (found, error) {
	i := sort.Search(len(index)-1, func(i int) bool { return index[i+1].firstRow > row })
	return found{location: index[i], number: i, rows: index[i+1].firstRow - index[i].firstRow, startsRow: true}, nil
}

// readIndex returns nil unless the chunk has an index that can be believed.
func (c *chunk) readIndex(ctx context.Context) (offsetIndex, error) {
	if c.indexAt <= 0 || c.indexSize <= 0 || c.indexSize > maxIndexSize || c.indexSize > c.file.src.Size()-c.indexAt {
		return nil, nil
	}
	data, err := source.Read(ctx, c.file.src, c.indexAt, c.indexSize)
	if err != nil {
		return nil, err
	}
	pages, err := parseOffsetIndex(data)
	if err != nil || len(pages) == 0 || pages[0].firstRow != 0 {
		return nil, nil //nolint:nilerr // the pages can be walked
	}
	index := slices.Concat(pages, []location{{c.file.src.Size(), c.rows}})
	for i := range pages {
		if index[i+1].firstRow < index[i].firstRow || index[i+1].at <= index[i].at {
			return nil, nil
		}
	}
	if len(pages) == 1 {
		return index, nil
	}
	fits, err := c.endsAtLastRow(ctx, pages[len(pages)-1])
	if err != nil && !errors.Is(err, fault.ErrDamaged) {
		return nil, err
	}
	if !fits {
		return nil, nil
	}
	return index, nil
}

// endsAtLastRow checks the last page of an index against the row group. Some
// writers count values where they should count rows. A page in the middle can
// then hold as many rows as the index says, and yet not those rows; but the
// miscounts add up, so they all show in the last.
func (c *chunk) endsAtLastRow(ctx context.Context, last location) (bool, error) {
	if c.values == c.rows {
		h, err := c.header(ctx, last.at)
		return err == nil && last.firstRow+h.count == c.rows, err
	}
	p, err := c.page(ctx, last.at, false)
	return err == nil && last.firstRow+p.rows() == c.rows && p.start(0).entry == 0, err
}
