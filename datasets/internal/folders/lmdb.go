package folders

import (
	"context"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

const lmdbName = "data.mdb"

func (f *folder) findLMDB(ctx context.Context) (opener, error) {
	if has, err := f.Has(ctx, lmdbName); !has {
		return nil, err
	}
	return func(ctx context.Context) (formats.Dataset, error) {
		place, err := f.Open(ctx, lmdbName)
		if err != nil {
			return nil, err
		}
		if f.Track != nil {
			f.Track([]source.Place{place})
		}
		return f.Env.Open(ctx, formats.Input{Place: place}, "lmdb")
	}, nil
}
