package tfds

import (
	"errors"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/internal/formattest"
	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/data/spec"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

func folderOf(texts map[string]string) formats.Input {
	files := map[string]source.Source{}
	for name, text := range texts {
		files[name] = source.Bytes(name, []byte(text))
	}
	return formats.Input{Place: source.Place{Dir: source.MapDir("toy", files), Base: "toy"}}
}

func TestShardsAreNamedByTheirTemplate(t *testing.T) {
	about := &info{Name: "toy", FileFormat: "tfrecord"}
	for template, want := range map[string]string{
		"":                                     "toy-val.tfrecord-00001-of-00002",
		"{SPLIT}/{SHARD_INDEX}.{FILEFORMAT}":   "val/00001.tfrecord",
		"{DATASET}.{NUM_SHARDS}.{SHARD_INDEX}": "toy.00002.00001",
	} {
		shards, err := about.shardsOf(split{Name: "val", FilepathTemplate: template, NumShards: "2"}, maxShards)
		if err != nil || len(shards) != 2 || shards[1].name != want {
			t.Errorf("%q: got %v, %v", template, shards, err)
		}
	}
}

func TestOtherFoldersAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		`{"dataset_name": "hub", "splits": {"train": {"name": "train"}}}`:        "no dataset",
		`{"name": "a", "fileFormat": "array_record", "splits": [{"name": "b"}]}`: "--file_format=tfrecord",
		`{"name": "a", "splits": [{"name": "b", "numShards": "9000000000"}]}`:    "limit",
	} {
		_, err := formattest.Env(Format).Open(t.Context(), folderOf(map[string]string{infoName: text}), "")
		if !errors.Is(err, fault.ErrUnsupported) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func openGroup(t *testing.T, text string) *formats.Group {
	t.Helper()
	ds, err := formattest.Env(Format).Open(t.Context(), folderOf(map[string]string{infoName: text, "a-b.tfrecord-00000-of-00001": ""}), "")
	if err != nil {
		t.Fatal(err)
	}
	return ds.(*formats.Group)
}

func TestAFolderWithNoFeaturesOpensWithAWarning(t *testing.T) {
	group := openGroup(t, "\ufeff"+`{"name": "a", "splits": [{"name": "b", "shardLengths": ["0"]}]}`)
	if _, err := group.Child(t.Context(), "b"); err != nil {
		t.Error(err)
	}
	if len(group.Warnings) != 1 || slices.ContainsFunc(group.Warnings, func(err error) bool { return errors.Is(err, fault.ErrDamaged) }) {
		t.Errorf("got %v", group.Warnings)
	}
}

func TestATemplateCannotLeadOutOfTheFolder(t *testing.T) {
	group := openGroup(t, `{"name": "a", "splits": [{"name": "b", "numShards": 1, "filepathTemplate": "../other"}]}`)
	if _, err := group.Child(t.Context(), "b"); err == nil || !strings.Contains(err.Error(), "--follow-links") {
		t.Errorf("got %v", err)
	}
}

func TestOlderFormsOfFeaturesGiveTheSameRules(t *testing.T) {
	const (
		newLeaves = `{"features": {
			"label": {"pythonClassName": "f.ClassLabel", "classLabel": {}},
			"box": {"pythonClassName": "f.BBoxFeature", "boundingBox": {"shape": {"dimensions": ["4"]}, "dtype": "float32"}},
			"points": {"pythonClassName": "f.Tensor", "tensor": {"shape": {"dimensions": ["-1", "3"]}, "dtype": "uint8", "encoding": "zlib"}}}}`
		oldLeaves = `{
			"label": {"type": "f.ClassLabel", "content": {"num_classes": 2}},
			"box": {"type": "f.BBoxFeature", "content": {}},
			"points": {"type": "f.Tensor", "content": {"shape": [null, 3], "dtype": "uint8", "encoding": "zlib"}}}`
		mixed = `{"feature": {"type": "f.FeaturesDict", "proto_cls": "FeaturesDict", "content": ` + newLeaves + `}, "length": null}`
	)
	want := map[string]*spec.Rule{
		"label":  {Type: &dtype.Int64, Shape: []int64{-1}},
		"box":    {Type: &dtype.Float32, Shape: []int64{-1, 4}},
		"points": {Raw: &dtype.Uint8, Shape: []int64{-1, 3}, Inflate: true, Each: true},
	}
	for _, text := range []string{
		`{"pythonClassName": "f.Sequence", "sequence": {"feature": {"featuresDict": ` + newLeaves + `}}}`,
		`{"type": "f.Sequence", "content": {"feature": {"type": "f.FeaturesDict", "content": ` + oldLeaves + `}, "length": null}}`,
		`{"pythonClassName": "f.Dataset", "jsonFeature": {"json": ` + strconv.Quote(mixed) + `}}`,
	} {
		got, warnings, err := readFeatures(t.Context(), folderOf(map[string]string{featuresName: text}).Dir)
		if err != nil || warnings != nil || !reflect.DeepEqual(got.types.Rules, want) {
			t.Errorf("%.60s: got %v, %v, %v", text, got, warnings, err)
		}
	}
}

func TestWhatMayHoldSeveralValuesIsAList(t *testing.T) {
	const text = `{"pythonClassName": "f.FeaturesDict", "featuresDict": {"features": {
		"caption": {"text": {}},
		"captions": {"sequence": {"feature": {"text": {}}}},
		"nested": {"sequence": {"feature": {"sequence": {"feature": {"image": {}}}}}},
		"labels": {"sequence": {"feature": {"classLabel": {}}}},
		"word": {"tensor": {"dtype": "string", "shape": {}}},
		"words": {"tensor": {"dtype": "string", "shape": {"dimensions": ["-1"]}}},
		"clip": {"video": {}},
		"talk": {"translation": {"variableLanguagesPerExample": true}}}}}`
	want := []string{"captions", "clip", "nested/ragged_flat_values", "talk/language", "talk/translation", "words"}
	got, _, err := readFeatures(t.Context(), folderOf(map[string]string{featuresName: text}).Dir)
	if err != nil || !slices.Equal(slices.Sorted(maps.Keys(got.lists)), want) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestANestedLabelFindsItsNames(t *testing.T) {
	const label = `{"sequence": {"feature": {"classLabel": {}}}}`
	in := folderOf(map[string]string{
		featuresName: `{"pythonClassName": "a", "featuresDict": {"features": {"unnamed": ` + label + `,
			"objects": {"featuresDict": {"features": {"class/label": ` + label + `}}}}}}`,
		"objects-class.label.labels.txt": "cat\r\nsea lion\n\n",
	})
	declared, _, err := readFeatures(t.Context(), in.Dir)
	if want := map[string][]string{"objects.class.label": {"cat", "sea lion"}}; err != nil || !reflect.DeepEqual(declared.classes, want) {
		t.Errorf("got %v, %v", declared, err)
	}
}

func TestAFeatureOfAnUnknownTypeGivesAWarning(t *testing.T) {
	for tensor, want := range map[string]int{`{"dtype": "string"}`: 0, `{"dtype": "int4"}`: 1, `{"dtype": "int8", "encoding": "lz4"}`: 1} {
		got, warnings, err := readFeatures(t.Context(), folderOf(map[string]string{featuresName: `{"pythonClassName": "f.Tensor", "tensor": ` + tensor + `}`}).Dir)
		if err != nil || len(warnings) != want || len(got.types.Rules) != 0 {
			t.Errorf("%s: got %v, %v, %v", tensor, got, warnings, err)
		}
	}
}

func FuzzFolder(f *testing.F) { formattest.FuzzDir(f, Format, "specs/tfds") }
