// Package tfds reads a folder that TensorFlow Datasets wrote. It is a group of
// splits, which dataset_info.json names; features.json gives their features'
// shapes and types.
package tfds

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/tfrecord"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// Format is a TFDS folder.
var Format = &formats.Format{Name: "tfds", SniffDir: sniff, Open: open}

const (
	infoName        = "dataset_info.json"
	defaultTemplate = "{DATASET}-{SPLIT}.{FILEFORMAT}-{SHARD_X_OF_Y}"

	maxFileSize = 64 << 20
	// maxShards bounds those of all splits together.
	maxShards = 1 << 20
)

// info is a DatasetInfo of tensorflow_datasets/core/proto/dataset_info.proto.
type info struct {
	Name, Version, Description, Citation string
	FileFormat                           string
	Splits                               []split
}

type split struct {
	Name             string
	FilepathTemplate string
	// NumShards is in old files only.
	NumShards    json.Number
	ShardLengths []json.Number
}

func readJSON[T any](ctx context.Context, dir source.Dir, name string) (parsed T, err error) {
	src, err := dir.Open(ctx, name)
	if err != nil {
		return parsed, err
	}
	text, err := source.ReadAll(ctx, src, maxFileSize)
	if err != nil {
		return parsed, err
	}
	// ParseJSON knows the ways that editors save text, and bounds the depth.
	document, err := value.ParseJSON(text)
	if err != nil {
		return parsed, fmt.Errorf("%s: %w", src.Name(), err)
	}
	if err := json.Unmarshal(value.Append(nil, document), &parsed); err != nil {
		return parsed, source.Unsupportedf(src, "it is not as TensorFlow Datasets writes it: %w", err)
	}
	return parsed, nil
}

// sniff reads the file, since Hugging Face datasets writes another of its name.
func sniff(ctx context.Context, in formats.Input) formats.Match {
	about, err := readJSON[info](ctx, in.Dir, infoName)
	if err == nil && about.Name != "" && len(about.Splits) > 0 {
		return formats.Sure
	}
	if errors.Is(err, fault.ErrDamaged) {
		if _, err := in.Dir.Open(ctx, featuresName); err == nil {
			return formats.Likely
		}
	}
	return formats.No
}

type folder struct {
	env    *formats.Env
	dir    source.Dir
	schema *schema // nil without a features.json
	splits map[string][]shard
}

type shard struct {
	name string
	// length is how many records it should have, or empty if that is unknown.
	length json.Number
}

func open(ctx context.Context, env *formats.Env, in formats.Input) (formats.Dataset, error) {
	about, err := readJSON[info](ctx, in.Dir, infoName)
	if err != nil {
		return nil, err
	}
	if about.FileFormat = cmp.Or(about.FileFormat, "tfrecord"); about.FileFormat != "tfrecord" {
		return nil, fault.Unsupportedf("%s: its shards are in the format %q; prepare it with --file_format=tfrecord", in.Name(), about.FileFormat)
	}
	f := &folder{env: env, dir: in.Dir, splits: map[string][]shard{}}
	group := &formats.Group{Child: f.openSplit, Attrs: about.attrs()}
	if f.schema, group.Warnings, err = readFeatures(ctx, in.Dir); errors.Is(err, fs.ErrNotExist) || errors.Is(err, fault.ErrUnsupported) {
		group.Warnings = append(group.Warnings, fmt.Errorf("%s: features keep their stored types, unless --spec gives others: %s", in.Name(), err.Error()))
	} else if err != nil {
		return nil, err
	}
	var names []string
	room := int64(maxShards)
	for _, s := range about.Splits {
		shards, err := about.shardsOf(s, room)
		if err != nil {
			return nil, fmt.Errorf("%s/%s: split %q: %w", in.Name(), infoName, s.Name, err)
		}
		if _, repeated := f.splits[s.Name]; !repeated {
			names = append(names, s.Name)
		}
		f.splits[s.Name], room = shards, room-int64(len(shards))
	}
	group.Names = func(context.Context) ([]string, error) { return names, nil }
	group.Warnings = append(group.Warnings, f.findMissing(ctx, names)...)
	return group, nil
}

func (about *info) attrs() (attrs value.Object) {
	for _, pair := range [][2]string{{"name", about.Name}, {"version", about.Version}, {"description", about.Description}, {"citation", about.Citation}} {
		if pair[1] != "" {
			attrs = attrs.With(pair[0], value.Text(pair[1]))
		}
	}
	return attrs
}

// maxNameSize bounds a template and each name that goes into it.
const maxNameSize = 255

func (about *info) shardsOf(s split, room int64) ([]shard, error) {
	count := int64(len(s.ShardLengths))
	if count == 0 {
		count, _ = s.NumShards.Int64()
	}
	if count < 0 || count > room || max(len(about.Name), len(s.Name), len(s.FilepathTemplate)) > maxNameSize {
		return nil, fault.Unsupportedf("it is past the limit of %d shards, or of %d bytes in a name", maxShards, maxNameSize)
	}
	pad := func(n int64) string { return fmt.Sprintf("%0*d", max(5, len(strconv.FormatInt(count, 10))), n) }
	template := strings.NewReplacer("{DATASET}", about.Name, "{SPLIT}", s.Name, "{FILEFORMAT}", about.FileFormat,
		"{NUM_SHARDS}", pad(count), "{SHARD_X_OF_Y}", "{SHARD_INDEX}-of-"+pad(count)).Replace(cmp.Or(s.FilepathTemplate, defaultTemplate))
	shards := make([]shard, count)
	for i := range shards {
		shards[i].name = strings.ReplaceAll(template, "{SHARD_INDEX}", pad(int64(i)))
		if i < len(s.ShardLengths) {
			shards[i].length = s.ShardLengths[i]
		}
	}
	return shards, nil
}

// findMissing warns of absent shards on opening, from one listing. A store that
// cannot list leaves that to openSplit.
func (f *folder) findMissing(ctx context.Context, splits []string) (warnings []error) {
	entries, err := f.dir.List(ctx)
	if err != nil {
		return nil
	}
	for _, name := range splits {
		var missing []string
		for _, s := range f.splits[name] {
			first, _, _ := strings.Cut(s.name, "/")
			if _, ok := slices.BinarySearchFunc(entries, source.Entry{Name: first}, source.ByName); !ok {
				missing = append(missing, s.name)
			}
		}
		if missing != nil {
			warnings = append(warnings, f.lacks(name, missing))
		}
	}
	return warnings
}

func (f *folder) lacks(split string, missing []string) error {
	return fault.Damagedf("%s: split %q lacks %d of its %d shards, such as %q; its samples are numbered without them",
		f.dir.Name(), split, len(missing), len(f.splits[split]), missing[0])
}

func (f *folder) openSplit(ctx context.Context, name string) (formats.Dataset, error) {
	shards, ok := f.splits[name]
	if !ok {
		return nil, fs.ErrNotExist
	}
	if len(shards) == 0 {
		return &formats.Records{Source: source.Bytes(f.dir.Name(), nil)}, nil
	}
	var present []shard
	var missing []string
	var places []source.Place
	var inputs []formats.Input
	for _, s := range shards {
		place, err := f.env.Follow(ctx, f.dir, s.name)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			missing = append(missing, s.name)
		case err != nil:
			return nil, err
		default:
			present, places, inputs = append(present, s), append(places, place), append(inputs, formats.Input{Place: place})
		}
	}
	if len(present) == 0 {
		return nil, f.lacks(name, missing)
	}
	env := *f.env
	env.Formats = []*formats.Format{tfrecord.Format}
	parts, err := env.OpenAll(ctx, inputs, tfrecord.Format.Name)
	if err != nil {
		return nil, err
	}
	for i, part := range parts {
		f.complete(part.(*formats.Records), present[i])
	}
	joined, _ := formats.Join(places, parts)
	if missing != nil {
		joined.Warnings = append(joined.Warnings, f.lacks(name, missing))
	}
	return joined, nil
}

// complete adds what the folder knows of a shard. Only the count shows a file
// that was cut between two records.
func (f *folder) complete(records *formats.Records, s shard) {
	if read := records.Record; f.schema != nil {
		records.Types, records.Classes = f.schema.types, f.schema.classes
		records.Record = func(ctx context.Context, i int64) (*formats.Record, error) {
			record, err := read(ctx, i)
			if err == nil {
				f.schema.markLists(record.Features)
				f.schema.markFloatImages(f.env, record.Features)
			}
			return record, err
		}
	}
	if want, err := s.length.Int64(); err == nil && want != records.Count && records.Warnings == nil {
		records.Warnings = []error{fault.Damagedf("%s: it holds %d records where %s counts %d; fetch or copy it again", records.Source.Name(), records.Count, infoName, want)}
	}
}
