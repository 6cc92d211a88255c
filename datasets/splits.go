package datasets

import (
	"cmp"
	"context"
	"io/fs"
	"regexp"
	"strings"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/remote"
)

var splitForm = regexp.MustCompile(`^([\pL\pN_][\pL\pN_.+-]*)=(.+)$`)

// Open returns the dataset that sources are: paths, URLs, globs, brace ranges or
// NAME=SOURCE splits. It indexes them, and decodes nothing.
func (o *Opener) Open(ctx context.Context, sources []string) (formats.Dataset, error) {
	// A path inside an archive may lead past its start.
	o.Env.Glance = o.options.command.Glance && o.options.Shape.FirstFlag() == "" && !strings.Contains(strings.Join(sources, " "), insideSuffix+"/")
	ds, err := o.open(ctx, sources)
	if err == nil && o.options.Config != "" && !o.configUsed.Load() {
		o.Env.Log.Warn("no source is a Hugging Face dataset, so --config applies only to folders opened through NAME.d")
	}
	return ds, err
}

func (o *Opener) open(ctx context.Context, sources []string) (formats.Dataset, error) {
	if len(sources) == 0 {
		return nil, fault.Usagef("name at least one source")
	}
	var names, plain []string
	splits := map[string][]string{}
	for _, location := range sources {
		parts := splitForm.FindStringSubmatch(location)
		if parts == nil || o.exists(ctx, location) || o.isPartition(ctx, location) {
			plain = append(plain, location)
			continue
		}
		if splits[parts[1]] == nil {
			names = append(names, parts[1])
		}
		splits[parts[1]] = append(splits[parts[1]], parts[2])
	}
	switch {
	case len(names) == 0:
		return o.openSources(ctx, plain)
	case len(plain) > 0:
		return nil, fault.Usagef("%s has no split name, and other sources do; write NAME=SOURCE for each, and quote globs", remote.Redact(plain[0]))
	}
	return o.openSplits(ctx, names, splits)
}

// isPartition reports a glob in a directory named as Hive names them: day=1/*.parquet.
func (o *Opener) isPartition(ctx context.Context, location string) bool {
	first, _, nested := strings.Cut(location, "/")
	return nested && o.exists(ctx, first)
}

func (o *Opener) openSplits(ctx context.Context, names []string, splits map[string][]string) (formats.Dataset, error) {
	if flag := o.options.Shape.FirstFlag(); flag != "" {
		return nil, notAnArray(flag, "a group of splits")
	}
	group := &formats.Group{Attrs: value.Object{}, Indexed: true, Splits: true}
	children := map[string]formats.Dataset{}
	for _, name := range names {
		ds, err := o.openSources(ctx, splits[name])
		if err != nil {
			return nil, err
		}
		children[name] = ds
		group.Format = cmp.Or(group.Format, ds.Describe().Format)
	}
	group.StoredSize = func(ctx context.Context) (total int64, _ error) {
		for _, ds := range children {
			size, err := formats.StoredSizeOf(ctx, ds)
			if err != nil {
				return 0, err
			}
			total += size
		}
		return total, nil
	}
	group.Names = func(context.Context) ([]string, error) { return names, nil }
	group.Child = func(_ context.Context, name string) (formats.Dataset, error) {
		if ds, ok := children[name]; ok {
			return ds, nil
		}
		return nil, fs.ErrNotExist
	}
	return group, nil
}
