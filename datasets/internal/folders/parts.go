package folders

import (
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/arrayfs/arrayfs/datasets/internal/hive"
	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/names/natural"
	"github.com/arrayfs/arrayfs/internal/names/shardname"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// partName is how Spark, Dask and pyarrow begin the name of a part, and hiveName is all of Hive's.
var (
	partName = regexp.MustCompile(`^part[-.](r-|m-)?\d`)
	hiveName = regexp.MustCompile(`^\d{6}_\d+(_copy_\d+)?$`)
	// counter ends the name of a part that Spark writes into a table of Hive.
	counter = regexp.MustCompile(`\.c\d{3,}$`)
)

// findParts fits Parquet files with a writer's names or markers, or in folders such as year=2020.
func (f *folder) findParts(ctx context.Context) (opener, error) {
	if is, err := f.isTable(ctx, "."); !is {
		return nil, err
	}
	return f.openParts, nil
}

// isTable looks no further than the first folder that holds data, so that a hint costs little.
func (f *folder) isTable(ctx context.Context, top string) (bool, error) {
	entries, _ := f.List(ctx, top) // Level gives its error.
	marked := slices.ContainsFunc(entries, func(entry source.Entry) bool {
		return entry.IsDir && hive.IsPartition(entry.Name) || !entry.IsDir && shardname.IsMarker(entry.Name)
	})
	for next := []string{top}; len(next) > 0; {
		dir := next[0]
		files, dirs, err := f.Level(ctx, []string{dir}, f.isOfTable)
		if fault.IsTransient(err) {
			return false, err
		}
		if parts := f.partsAmong(files); len(parts) > 0 {
			if !marked && slices.ContainsFunc(parts, func(name string) bool { return !isWritersName(name) }) {
				return false, nil
			}
			return f.isParquet(ctx, parts[0])
		}
		if dir == top {
			dirs = without(dirs, func(dir string) bool { return !isPartition(dir) })
		} else if len(without(files, shardname.IsNote)) > 0 {
			break
		}
		next = slices.Concat(dirs, next[1:])
	}
	return false, nil
}

func isWritersName(name string) bool {
	return partName.MatchString(path.Base(name)) || hiveName.MatchString(path.Base(name))
}

func isPartition(dir string) bool { return hive.IsPartition(path.Base(dir)) }

// isOfTable is false for what pyarrow passes over, and for the objects with which Hadoop marks a folder in a bucket.
func (f *folder) isOfTable(entry source.Entry) bool {
	return isVisible(entry) && !strings.HasPrefix(entry.Name, "_") && !strings.HasSuffix(entry.Name, "_$folder$")
}

// partsAmong takes files with no extension too, if they are numbered, as those of Hive and Trino are.
func (f *folder) partsAmong(files []string) []string {
	return without(files, func(name string) bool { return !f.isOfParts(name) })
}

func (f *folder) isOfParts(name string) bool {
	base := counter.ReplaceAllString(path.Base(name), "")
	return f.isOf(base, "parquet") || !strings.Contains(base, ".") && strings.ContainsAny(base, "0123456789")
}

func (f *folder) isParquet(ctx context.Context, name string) (bool, error) {
	if f.isOf(name, "parquet") {
		return true, nil
	}
	const magic = "PAR1"
	place, err := f.Open(ctx, name)
	if err != nil {
		return false, err
	}
	head, err := source.Read(ctx, place.File, 0, min(place.File.Size(), int64(len(magic))))
	return string(head) == magic, err
}

// partsIn returns the parts of the table in a folder.
func (f *folder) partsIn(ctx context.Context, top string) (set shardSet, err error) {
	files, dirs, err := f.Level(ctx, []string{top}, f.isOfTable)
	if err != nil {
		return set, err
	}
	// Other folders at the top may be other tables, or other splits.
	partitions := without(dirs, func(dir string) bool { return !isPartition(dir) })
	below, err := f.Below(ctx, partitions, f.isOfTable)
	if err != nil {
		return set, err
	}
	files = append(files, below...)
	set = shardSet{paths: f.partsAmong(files), counted: len(partitions) == 0, warnings: LeftOut(f.Name(), without(dirs, isPartition))}
	slices.SortFunc(set.paths, natural.Compare)
	others := without(files, func(name string) bool {
		return f.isOfParts(name) || shardname.IsNote(name) || path.Dir(name) == top && !f.isShard(name) && !isWritersName(name)
	})
	slices.Sort(others)
	set.warnings = append(set.warnings, leavesOut(f.Name(), others, "file", "not named as Parquet", "to take in such parts, name them with a glob")...)
	if entries, _ := f.List(ctx, top); slices.Contains(entries, source.Entry{Name: "_delta_log", IsDir: true}) { // It has been listed.
		set.warnings = append(set.warnings, fmt.Errorf("%s: it is a Delta table, whose log is not read, so rows that were replaced or deleted may show; write it out as Parquet",
			strings.TrimSuffix(f.nameOf(top), "/.")))
	}
	if len(partitions) > 0 {
		partitioning, err := hive.Infer(set.paths)
		if err != nil {
			return set, fmt.Errorf("%s: %w", f.Name(), err)
		}
		set.amend = partitioning.Add
	}
	return set, nil
}

func (f *folder) openParts(ctx context.Context) (formats.Dataset, error) {
	set, err := f.partsIn(ctx, ".")
	if err != nil {
		return nil, err
	}
	// The value of a partition, as in city=test, names no split.
	bases := make([]string, len(set.paths))
	for i, name := range set.paths {
		bases[i] = path.Base(name)
	}
	if splits := splitsOf(f.place.Base, bases); splits != nil {
		return f.divide(ctx, set, splits), nil
	}
	return f.openShards(ctx, set)
}
