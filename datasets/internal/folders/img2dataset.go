package folders

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/names/natural"
	"github.com/arrayfs/arrayfs/internal/storage/stream"
)

// findImg2dataset fits 00000.tar, or 00000.tfrecord, with 00000.parquet or 00000_stats.json
// beside it. The table also has a row for each picture that could not be fetched, so it is no shard.
func (f *folder) findImg2dataset(context.Context) (opener, error) {
	set := f.img2datasetAmong(f.files, f.dirs)
	if set.paths == nil {
		return nil, nil
	}
	return func(ctx context.Context) (formats.Dataset, error) { return f.openOrDivide(ctx, set) }, nil
}

// img2datasetAmong returns no paths for the files of any other folder.
func (f *folder) img2datasetAmong(files, dirs []string) shardSet {
	var shards, described []string
	endings := map[string]string{} // of the shards, by their stems
	for _, name := range files {
		if stem, isStats := strings.CutSuffix(name, "_stats.json"); isStats || path.Ext(name) == ".parquet" {
			described = append(described, strings.TrimSuffix(stem, ".parquet"))
		} else if _, plain, _ := stream.ByExtension(name); f.isOf(name, "tar", "tfrecord") {
			stem = strings.TrimSuffix(plain, path.Ext(plain))
			shards, endings[stem] = append(shards, name), name[len(stem):]
		}
	}
	first := slices.IndexFunc(described, func(stem string) bool { return endings[stem] != "" })
	if first < 0 {
		return shardSet{}
	}
	for _, stem := range described {
		if endings[stem] == "" && strings.Trim(path.Base(stem), "0123456789") == "" { // Opening it reports that it is missing.
			endings[stem] = endings[described[first]]
			shards = append(shards, stem+endings[stem])
		}
	}
	slices.SortFunc(shards, natural.Compare)
	dirs = without(dirs, func(dir string) bool { return path.Base(dir) == "_tmp" }) // its lists of URLs to do
	return shardSet{paths: shards, warnings: LeftOut(f.Name(), dirs)}
}
