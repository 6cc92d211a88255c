package tfds

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/internal/formattest"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/source"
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
		_, err := formattest.Env(Format).Open(folderOf(map[string]string{infoName: text}))
		if !errors.Is(err, fault.ErrUnsupported) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func openGroup(t *testing.T, text string) *formats.Group {
	t.Helper()
	ds, err := formattest.Env(Format).Open(folderOf(map[string]string{infoName: text, "a-b.tfrecord-00000-of-00001": ""}))
	if err != nil {
		t.Fatal(err)
	}
	return ds.(*formats.Group)
}

func TestAFolderWithNoFeaturesOpensWithAWarning(t *testing.T) {
	group := openGroup(t, "\ufeff"+`{"name": "a", "splits": [{"name": "b", "shardLengths": ["0"]}]}`)
	if _, err := group.Child("b"); err != nil {
		t.Error(err)
	}
	if len(group.Warnings) != 1 || slices.ContainsFunc(group.Warnings, func(err error) bool { return errors.Is(err, fault.ErrDamaged) }) {
		t.Errorf("got %v", group.Warnings)
	}
}

func TestATemplateCannotLeadOutOfTheFolder(t *testing.T) {
	group := openGroup(t, `{"name": "a", "splits": [{"name": "b", "numShards": 1, "filepathTemplate": "../other"}]}`)
	if _, err := group.Child("b"); err == nil || !strings.Contains(err.Error(), "--follow-links") {
		t.Errorf("got %v", err)
	}
}

func FuzzFolder(f *testing.F) { formattest.FuzzDir(f, Format, "specs/tfds") }
