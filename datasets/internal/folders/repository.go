package folders

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/arrayfs/arrayfs/datasets/internal/card"
	"github.com/arrayfs/arrayfs/datasets/internal/datafiles"
	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/names/shardname"
	"github.com/arrayfs/arrayfs/internal/resources/lazy"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/internal/storage/stream"
)

const (
	readmeName = "README.md"
	// cardName is a card of YAML alone, whose configs replace the README's.
	cardName = ".huggingface.yaml"
)

// ErrCard marks a dataset card that cannot be followed. It is also fault.ErrUnsupported.
var ErrCard = fault.Unsupportedf("bad dataset card")

type cardError struct{ error }

func (cardError) Unwrap() error { return ErrCard }

func (f *folder) badCard(name string, cause error) error {
	return cardError{fmt.Errorf("%s: %w; until that is mended the folder mounts only as its files", f.nameOf(name), cause)}
}

func (f *folder) isRepository() bool {
	repository, ok := f.place.Dir.(source.Repository)
	return ok && repository.IsDatasetRepository()
}

// findRepository goes before the other layouts, for a dataset of the Hub, or a card of which --config picks a config.
func (f *folder) findRepository(ctx context.Context) (opener, error) {
	if configs, err := f.readCard(ctx); !f.isRepository() && (configs == nil || f.Config == "") && !fault.IsTransient(err) {
		return nil, nil
	}
	return f.findConfig(ctx)
}

// findCard and findReadme go after them, since any folder may have a README.
func (f *folder) findCard(ctx context.Context) (opener, error) {
	if configs, err := f.readCard(ctx); configs == nil && !fault.IsTransient(err) {
		return nil, nil
	}
	return f.findConfig(ctx)
}

func (f *folder) findReadme(ctx context.Context) (opener, error) {
	if has, err := f.Has(ctx, readmeName); !has {
		return nil, err
	}
	return f.findConfig(ctx)
}

func (f *folder) readCard(ctx context.Context) ([]card.Config, error) {
	return f.configs.Get(ctx, func(ctx context.Context) ([]card.Config, error) {
		if configs, err := f.readConfigs(ctx, cardName, card.ParseYAML); configs != nil || err != nil {
			return configs, err
		}
		return f.readConfigs(ctx, readmeName, card.Parse)
	})
}

func (f *folder) readConfigs(ctx context.Context, name string, parse func([]byte) ([]card.Config, error)) ([]card.Config, error) {
	if has, err := f.Has(ctx, name); !has {
		return nil, err
	}
	place, err := f.Open(ctx, name)
	if err != nil {
		return nil, err
	}
	head, err := source.Read(ctx, place.File, 0, min(place.File.Size(), card.HeadSize))
	if err != nil {
		return nil, err
	}
	configs, err := parse(head)
	if err != nil {
		return nil, f.badCard(name, err)
	}
	return configs, nil
}

// findConfig finds the splits that load_dataset gives, if they are archives or records.
func (f *folder) findConfig(ctx context.Context) (opener, error) {
	configs, err := f.readCard(ctx)
	if err != nil {
		return nil, err
	}
	config, pickErr := card.Pick(configs, f.Config)
	if pickErr != nil { // The first shows whether any choice would be a dataset.
		config = append(slices.Clip(configs), card.Config{})[0]
	}
	splits, err := datafiles.Resolve(ctx, f.Tree, config, f.isShard)
	if errors.Is(err, datafiles.ErrConfig) {
		return nil, f.badCard(readmeName, fmt.Errorf("config %.80q: %w", config.Name, err))
	} else if err != nil && (configs != nil || fault.IsTransient(err) || f.files != nil) {
		return nil, err
	}
	if configs == nil && f.onlyDescribe(splits) {
		return nil, nil
	}
	sets, err := f.setsOf(ctx, splits)
	for i := 0; i < len(sets) && config.Splits == nil; i++ { // A card may join them on purpose.
		sets[i].warnOfJoinedSplits()
	}
	first := slices.IndexFunc(sets, func(set shardSet) bool { return set.err == nil })
	hasFiles := slices.ContainsFunc(splits, func(s datafiles.Split) bool { return s.Files != nil })
	switch {
	case err != nil:
		return nil, err
	case pickErr != nil && (first >= 0 || configs != nil && (f.Config != "" || !hasFiles)): // Often only some configs are downloaded.
		return nil, fault.Usagef("%s: %w", f.Name(), pickErr)
	case first < 0 && configs != nil && !hasFiles:
		return nil, f.badCard(readmeName, fmt.Errorf("no data file matches the paths of its config %.80q", config.Name))
	case first < 0:
		return nil, nil
	}
	var warnings []error
	if config.Options != nil {
		warnings = append(warnings, fmt.Errorf("%s: config %.80q sets %s, which arrayfs does not apply; its files are read as they are stored",
			f.nameOf(readmeName), config.Name, strings.Join(config.Options, ", ")))
	}
	return func(ctx context.Context) (formats.Dataset, error) {
		f.OnConfig()
		attrs := value.Object{}.With("config", value.Text(config.Name))
		if len(configs) > 1 {
			var names value.List
			for _, other := range configs {
				names = append(names, value.Text(other.Name))
			}
			attrs = attrs.With("configs", names)
		}
		return f.splits(ctx, cmp.Or(sets[first].format, f.formatOf(sets[first].paths[0])), attrs, sets, warnings...), nil
	}, nil
}

// onlyDescribe reports tables of text beside shards that the library cannot read, such as TFRecord files.
func (f *folder) onlyDescribe(splits []datafiles.Split) bool {
	return !slices.ContainsFunc(splits, func(s datafiles.Split) bool { return s.Kind != datafiles.CSV && s.Kind != datafiles.JSON }) &&
		slices.ContainsFunc(f.files, func(name string) bool { return f.isShard(name) && !datafiles.IsData(name) })
}

// setsOf gives an error to each split that is not archives or records.
func (f *folder) setsOf(ctx context.Context, splits []datafiles.Split) ([]shardSet, error) {
	var sets []shardSet
	var isLines lazy.Value[bool]
	for _, split := range splits {
		set := shardSet{split: split.Name, paths: split.Files, counted: !split.Picked}
		usable := split.Kind != datafiles.Loose && split.Files != nil
		if split.Kind == datafiles.JSON && usable {
			set.format = "jsonl"
			if !f.isOf(split.Files[0], set.format) {
				var err error
				usable, err = isLines.Get(ctx, func(ctx context.Context) (bool, error) { return f.beginsAsJSONLines(ctx, split.Files[0]) })
				if err != nil {
					return nil, err
				}
			}
		}
		switch {
		case split.Files == nil:
			set.err = fault.Damagedf("%s: no data file matches the paths of the split %.80q; fetch its files", f.Name(), split.Name)
		case !usable:
			set.err = fault.Unsupportedf("%s: the files of the split %.80q, such as %q, are no archives or records; mount the folder without .d", f.Name(), split.Name, split.Files[0])
		case len(split.LeftOut) > 0:
			set.warnings = append(set.warnings, fmt.Errorf("%s: the split %.80q leaves out %d files of other formats, such as %q; mount those by name",
				f.Name(), split.Name, len(split.LeftOut), split.LeftOut[0]))
		}
		if set.err != nil {
			set.warnings = append(set.warnings, set.err)
		} else if named := shardname.SplitsOf(split.Files); split.Unnamed && named != nil {
			// The library misses Train and Test, and would join them.
			sets = append(sets, set.divided(named)...)
			sets[0].warnings = slices.Concat(set.warnings, unassigned(f.Name(), split.Files, named))
			continue
		}
		sets = append(sets, set)
	}
	return sets, nil
}

// maxFirstLine bounds what is read to tell JSON Lines from one document.
const maxFirstLine = 16 << 20

// beginsAsJSONLines reports whether a file named .json has a whole object on its first line, and then more.
func (f *folder) beginsAsJSONLines(ctx context.Context, name string) (bool, error) {
	place, err := f.Open(ctx, name)
	if err != nil {
		return false, notAbsent(err)
	}
	var in io.Reader = source.NewReader(ctx, place.File)
	if codec, _, ok := stream.ByExtension(name); ok {
		in = stream.NewReader(codec, in)
	}
	lines := bufio.NewScanner(in)
	lines.Buffer(nil, maxFirstLine)
	for objects := 0; lines.Scan(); {
		line := bytes.TrimSpace(bytes.TrimPrefix(lines.Bytes(), []byte("\ufeff")))
		if len(line) == 0 {
			continue
		} else if line[0] != '{' || line[len(line)-1] != '}' {
			break
		} else if objects++; objects == 2 {
			return true, nil
		}
	}
	if fault.IsTransient(lines.Err()) {
		return false, lines.Err()
	}
	return false, nil
}
