package folders

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/names/natural"
)

// findImg2dataset fits 00000.tar, or 00000.tfrecord, with 00000.parquet or 00000_stats.json
// beside it. The table also has a row for each picture that could not be fetched, so it is no shard.
func (f *folder) findImg2dataset(context.Context) (opener, error) {
	has := func(name string) bool {
		_, found := slices.BinarySearch(f.files, name)
		return found
	}
	shards := slices.DeleteFunc(slices.Clone(f.files), func(name string) bool { return path.Ext(name) != ".tar" && path.Ext(name) != ".tfrecord" })
	if !slices.ContainsFunc(shards, func(name string) bool {
		stem := strings.TrimSuffix(name, path.Ext(name))
		return has(stem+".parquet") || has(stem+"_stats.json")
	}) {
		return nil, nil
	}
	slices.SortFunc(shards, natural.Compare)
	return func(ctx context.Context) (formats.Dataset, error) {
		dirs := slices.DeleteFunc(slices.Clone(f.dirs), func(dir string) bool { return dir == "_tmp" }) // its lists of URLs to do
		return f.openOrDivide(ctx, shardSet{paths: shards, warnings: LeftOut(f.Name(), dirs)})
	}, nil
}
