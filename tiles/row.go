package tiles

import (
	"strconv"

	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// Row returns a[i]. Unlike a slice's, its Bytes are a range of a's, so that a reader
// who goes from row to row has the next tiles decoded ahead, and those behind dropped.
func (a *Array) Row(i int64) (*Array, error) {
	slice, err := a.Slice(strconv.FormatInt(i, 10))
	if err != nil {
		return nil, err
	}
	row, size := *slice, slice.bytes.Size()
	row.bytes = source.Section(a.bytes, i*size, size)
	return &row, nil
}
