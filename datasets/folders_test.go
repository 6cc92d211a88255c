package datasets_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/arrayfs/arrayfs/datasets"
	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/testenv"
	"github.com/arrayfs/arrayfs/internal/testenv/generate"
	"github.com/arrayfs/arrayfs/nodes"
)

// filesNamed returns a file of one sample for each name, in the format that the name claims.
func filesNamed(t *testing.T, names string) generate.Files {
	t.Helper()
	parquet, err := os.ReadFile(testenv.Testdata("folders/bad-card/train.parquet"))
	if err != nil {
		t.Fatal(err)
	}
	lines := []byte("{\"a\": 1}\n{\"a\": 2}\n")
	files := generate.Files{}
	for name := range strings.FieldsSeq(names) {
		files[name] = map[string][]byte{
			".parquet": parquet, ".c000": parquet, ".tar": shardOf("a"), ".bin": shardOf("a"), ".csv": []byte("a\n1\n"), ".jsonl": lines, ".json": lines, ".tgz": generate.Gzip(shardOf("a")),
		}[path.Ext(name)]
	}
	return files
}

// outline opens the .d of a folder. It returns a line for each split, or one with no name for plain shards, and the warnings.
func outline(t *testing.T, options datasets.Options, folder string) (lines []string, warnings string, err error) {
	t.Helper()
	opener, err := datasets.New(t.Context(), options, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer opener.Env.Close()
	place, err := opener.Env.Store.Locate(t.Context(), folder)
	if err != nil {
		t.Fatal(err)
	}
	ds, err := opener.OpenInside(t.Context(), place)
	if err != nil {
		return nil, "", err
	}
	warnings = fmt.Sprint(ds.Describe().Warnings)
	line := func(words []string, ds formats.Dataset) error {
		parts, err := ds.(*formats.Shards).Parts(t.Context())
		for _, part := range parts {
			var name string
			switch part := part.(type) {
			case *formats.Records:
				name = part.Source.Name()
			case *formats.Archive:
				name = part.Members.Source.Name()
			}
			words = append(words, strings.TrimPrefix(name, folder+"/"))
		}
		lines = append(lines, strings.Join(words, " "))
		return err
	}
	group, isGroup := ds.(*formats.Group)
	if !isGroup {
		err := line(nil, ds)
		return lines, warnings, err
	}
	names, _ := group.Names(t.Context())
	for _, name := range names {
		child, err := group.Child(t.Context(), name)
		if err == nil {
			err = line([]string{name}, child)
		}
		if err != nil {
			lines = append(lines, name+" fails")
		}
	}
	return lines, warnings, nil
}

func TestSplitsAreThoseOfLoadDataset(t *testing.T) {
	text, err := os.ReadFile(testenv.Testdata("folders/layouts.json"))
	var layouts []struct {
		Files, Card string
		Splits      []string
	}
	if err := errors.Join(err, json.Unmarshal(text, &layouts)); err != nil || len(layouts) == 0 {
		t.Fatal(err)
	}
	for _, layout := range layouts {
		files := filesNamed(t, layout.Files)
		files["README.md"] = []byte(layout.Card)
		got, _, err := outline(t, datasets.Options{Cache: datasets.CacheOptions{NoIndexes: true}}, generate.Folder(t, files))
		if !slices.Equal(got, layout.Splits) {
			t.Errorf("%s, with the card %q:\n got %q (%v)\nwant %q", layout.Files, layout.Card, got, err, layout.Splits)
		}
	}
}

func TestAFolderNeverJoinsTestToTrain(t *testing.T) {
	checkOutlines(t, outlines{
		"train-10.tar train-2.tar test-0.tar labels.csv": {outline: "train train-2.tar train-10.tar; test test-0.tar"},
		"Train.csv VAL.csv":                                                    {outline: "train Train.csv; validation VAL.csv"},
		"train_eval_0.tar test_eval_0.tar":                                     {outline: "train train_eval_0.tar; test test_eval_0.tar"},
		"train.bin test.bin":                                                   {outline: "train train.bin; test test.bin"},
		"train.tar test.tar extra.tar":                                         {"train train.tar; test test.tar", "extra.tar"},
		"train/0.tar val/0.tar old/0.tar":                                      {"train train/0.tar; validation val/0.tar", `"old"`},
		"train-00000-of-00001.tar holdout-00000-of-00001.tar":                  {outline: "train train-00000-of-00001.tar; holdout holdout-00000-of-00001.tar"},
		"train-00000-of-00002.tar test-00000-of-00001.tar":                     {"train train-00000-of-00002.tar; test test-00000-of-00001.tar", "train-00001-of-00002.tar is missing"},
		"train0.tar train0.parquet test0.tar test0.parquet":                    {outline: "train train0.tar; test test0.tar"},
		"_SUCCESS train.parquet test.parquet":                                  {outline: "train train.parquet; test test.parquet"},
		"contest-0.tar restrain-0.tar":                                         {outline: "contest-0.tar restrain-0.tar"},
		"extra.tar train.tar":                                                  {outline: "extra.tar train.tar"},
		"README.md Train.tar TEST.tar":                                         {outline: "train Train.tar; test TEST.tar"},
		"README.md Train/0.tar Test/0.tar extra.tar":                           {"train Train/0.tar; test Test/0.tar", "extra.tar"},
		"VOCtrainval_2007.tar VOCtest_2007.tar":                                {outline: "test VOCtest_2007.tar; trainval VOCtrainval_2007.tar"},
		"trainset-0.tar myTest.tar CIFARVal.tar":                               {outline: "train trainset-0.tar; validation CIFARVal.tar; test myTest.tar"},
		"CONTEST.tar Restrain.tar Contest.tar":                                 {outline: "CONTEST.tar Contest.tar Restrain.tar"},
		"train/0.tar train/more/1.tar test/0.tar":                              {"train train/0.tar; test test/0.tar", `"train/more"`},
		"train/0.tar train/1.bin train/notes.txt test/0.tar":                   {"train train/0.tar; test test/0.tar", `1 file whose name says no format, such as "train/1.bin"`},
		"train/a/0.tar train/b/0.tar test/0.tar":                               {outline: "train train/a/0.tar train/b/0.tar; test test/0.tar"},
		"0.tar 0.parquet 1.tgz 1.parquet all.parquet":                          {outline: "0.tar 1.tgz"},
		"0.tar 0.parquet 1.parquet 1_stats.json 2.tar":                         {"0.tar 2.tar", "1.tar is missing: the folder lacks 1 of these 3"},
		"README.md c4-train.0.json c4-validation.0.json":                       {outline: "train c4-train.0.json; validation c4-validation.0.json"},
		"README.md train.tar train.tar.md5 train.py":                           {outline: "train train.tar"},
		"README.md train.parquet test.txt":                                     {"train train.parquet; test fails", "no archives or records"},
		"README.md labels.csv a.tgz":                                           {outline: "a.tgz"},
		"_delta_log/0.json part-0.parquet":                                     {"part-0.parquet", "Delta"},
		"k=2/part-0.parquet k=10/part-0.parquet k=2/.crc.parquet k=2/notes.md": {outline: "k=2/part-0.parquet k=10/part-0.parquet"},
	})
}

// The parts are those of pyarrow.dataset.dataset(folder, partitioning="hive").files.
func TestNoPartOfATableIsLostInSilence(t *testing.T) {
	checkOutlines(t, outlines{
		"k=1/part-0.parquet k=2/part-0-ab.c000": {outline: "k=1/part-0.parquet k=2/part-0-ab.c000"},
		"k=1/part-0.c000 k=2/part-0.c000":       {outline: "k=1/part-0.c000 k=2/part-0.c000"},
		"LICENSE k=1/part-0.parquet k=2/data":   {"k=1/part-0.parquet", `1 file not named as Parquet, such as "k=2/data"`},
	})
}

// The parts are pyarrow's here too.
func TestATableIsFoundPastPartitionsWithNoPart(t *testing.T) {
	checkOutlines(t, outlines{
		"k=1/_SUCCESS k=2/part-0.parquet":           {outline: "k=2/part-0.parquet"},
		"README.md k=1/m=1/.keep k=1/m=2/a.parquet": {outline: "k=1/m=2/a.parquet"},
		"k=1/HIVE_UNION_SUBDIR_1/part-0.parquet":    {outline: "k=1/HIVE_UNION_SUBDIR_1/part-0.parquet"},
	})
}

func TestASplitsFolderIsReadAsItsToolWroteIt(t *testing.T) {
	checkOutlines(t, outlines{
		"train/0.tar train/0.parquet val/0.tar val/0.parquet val/_tmp/0.parquet": {outline: "train train/0.tar; validation val/0.tar"},
		"train/part-0.parquet val/0.parquet test/_temporary/part-0.parquet":      {"train train/part-0.parquet; validation val/0.parquet", `"test" is left out`},
	})
	root := t.TempDir()
	for to, from := range map[string]string{"saved/train": "saved/train", "saved/test": "saved/my_eval", "hive/train": "hive", "hive/test": "hive"} {
		if err := os.CopyFS(filepath.Join(root, to), os.DirFS(testenv.Testdata("folders/"+from))); err != nil {
			t.Fatal(err)
		}
	}
	// These are what load_from_disk and pyarrow read in each split's folder.
	for _, c := range []struct{ source, name, want string }{
		{"saved.d", "train/columns/txt.jsonl", `"a" "b" "c" `}, {"hive.d", "test/columns/month.jsonl", "2 2 10 null "},
	} {
		if got, err := readFrom(nodes.Options{}, filepath.Join(root, c.source), c.name); strings.ReplaceAll(got, "\n", " ") != c.want {
			t.Errorf("%s of %s is %q (%v), want %q", c.name, c.source, got, err, c.want)
		}
	}
}

func TestACardYieldsToWhatAToolWrote(t *testing.T) {
	files := filesNamed(t, "k=1/part-0.parquet k=2/part-0.parquet")
	files["README.md"] = []byte("---\nconfigs:\n- {config_name: one, data_files: k=1/*}\n---\n")
	folder := generate.Folder(t, files)
	for config, want := range map[string]string{"": "k=1/part-0.parquet k=2/part-0.parquet", "one": "train k=1/part-0.parquet"} {
		if got, _, err := outline(t, datasets.Options{Config: config}, folder); !slices.Equal(got, []string{want}) {
			t.Errorf("the config %q gives %q (%v), want %q", config, got, err, want)
		}
	}
}

func TestConfigsAreListedWhereOnlyALaterOneIsDownloaded(t *testing.T) {
	files := filesNamed(t, "b/train.parquet")
	files["README.md"] = []byte("---\nconfigs:\n- {config_name: a, data_files: a/*}\n- {config_name: b, data_files: b/*}\n---\n")
	if _, _, err := outline(t, datasets.Options{}, generate.Folder(t, files)); !errors.Is(err, nodes.ErrUsage) || !strings.Contains(err.Error(), "one of: a, b") {
		t.Error(err)
	}
}

// load_dataset matches both files, and then refuses the name.
func TestAPushedSplitMayHaveADash(t *testing.T) {
	checkOutlines(t, outlines{
		"README.md data/train-00000-of-00001.tar data/test-hard-00000-of-00001.tar": {outline: "train data/train-00000-of-00001.tar; test-hard data/test-hard-00000-of-00001.tar"},
	})
}

// load_dataset goes by the folder's name, and joins them too.
func TestSplitsInOneSplitsFolderAreJoinedWithAWarning(t *testing.T) {
	checkOutlines(t, outlines{
		"README.md train_data/train.csv train_data/test.csv": {"train train_data/test.csv train_data/train.csv", "different splits"},
		"train/train.tar train/val.tar test/0.tar":           {"train train/train.tar train/val.tar; test test/0.tar", "different splits"},
	})
}

func TestLazyNamesTheShardsThatItCannotTell(t *testing.T) {
	folder := generate.Folder(t, filesNamed(t, "0.tar 0.tar.md5 1.tar 2.bin LICENSE"))
	lines, warnings, err := outline(t, datasets.Options{Lazy: true}, folder)
	if !slices.Equal(lines, []string{"0.tar 1.tar"}) || !strings.Contains(warnings, `1 file whose name says no format, such as "2.bin"`) {
		t.Errorf("it gives %q (%v), and warns %s", lines, err, warnings)
	}
}

// outlines are what the .d of a folder gives, by the names of its files.
type outlines map[string]struct{ outline, warning string }

func checkOutlines(t *testing.T, all outlines) {
	t.Helper()
	for names, want := range all {
		folder := generate.Folder(t, filesNamed(t, names))
		for _, lazy := range []bool{false, true} {
			lines, warnings, err := outline(t, datasets.Options{Lazy: lazy}, folder)
			if got := strings.Join(lines, "; "); got != want.outline {
				t.Errorf("%s gives %q (%v), want %q", names, got, err, want.outline)
			}
			if (warnings == "[]") != (want.warning == "") || !strings.Contains(warnings, want.warning) {
				t.Errorf("%s warns %s, want %q", names, warnings, want.warning)
			}
		}
	}
}

func TestADescriptionsPathsStayInTheFolder(t *testing.T) {
	card := func(config string) generate.Files {
		return generate.Files{"repo/README.md": []byte("---\nconfigs:\n- {config_name: a, " + config + "}\n---\n")}
	}
	for _, files := range []generate.Files{
		card("data_files: ../other/a.tar"), card("data_files: 'x/../../other/*'"), card("data_dir: ../other"), card("data_files: /other/a.tar"),
		card("data_dir: /other, data_files: a.tar"),
		{"repo/dataset_dict.json": []byte(`{"splits": ["../other"]}`)},
		{"repo/dataset_info.json": []byte("{}"), "repo/state.json": []byte(`{"_data_files": [{"filename": "../other/a.tar"}]}`)},
		{"repo/m.safetensors.index.json": []byte(`{"weight_map": {"w": "../other/a.tar"}}`)},
	} {
		files["other/a.tar"] = shardOf("a")
		lines, _, err := outline(t, datasets.Options{FollowLinks: true}, generate.Folder(t, files)+"/repo")
		if !errors.Is(err, nodes.ErrUnsupported) || !strings.Contains(err.Error(), "other") {
			t.Errorf("%q gives %q (%v)", files, lines, err)
		}
	}
}

func TestLinksOfTheHubsCacheLeadOnlyToBlobs(t *testing.T) {
	const repo = "hub/datasets--org--fish/"
	t.Chdir(generate.Folder(t, generate.Files{
		repo + "blobs/own": shardOf("own"), "hub/blobs/ab/abab": shardOf("shared"), "hub/other": shardOf("x"), repo + "snapshots/c0/data/.keep": nil,
	}))
	for link, target := range map[string]string{
		"snapshots/c0/data/train.tar": "../../../blobs/own", "snapshots/c0/val.tar": "../../blobs/shared", "blobs/shared": "../../blobs/ab/abab",
		"snapshots/c0/test.tar": "../../blobs/out", "blobs/out": "../../other",
	} {
		if err := os.Symlink(target, filepath.Join(repo, link)); err != nil {
			t.Fatal(err)
		}
	}
	for _, c := range []struct{ source, name, want string }{
		{"c0.d", "train", "own\n"}, {"c0.d", "validation", "shared\n"}, {"c0.d", "test", ""}, {"c0/data.d", ".", "own\n"}, {"c0", "val.tar.d", "shared\n"}, {"c0", "test.tar.d", ""},
	} {
		got, err := readFrom(nodes.Options{}, repo+"snapshots/"+c.source, path.Join(c.name, "samples/00000000/key.txt"))
		if got != c.want || c.want == "" && !strings.Contains(fmt.Sprint(err), "--follow-links") {
			t.Errorf("%s of %s gives %q (%v), want %q", c.name, c.source, got, err, c.want)
		}
	}
}

func TestADamagedShardFailsOnlyWhatNeedsIt(t *testing.T) {
	cut := shardOf("c")[:600]
	t.Chdir(generate.Folder(t, generate.Files{"s/0.tar": shardOf("a"), "s/1.tar": shardOf("b"), "s/2.tar": cut, "r/train.tar": shardOf("a"), "r/test.tar": cut}))
	for _, c := range []struct {
		sources, name string
		fails         bool
	}{
		{"s/*.tar", "shards/1.tar", false}, {"s/*.tar", "shards/2.tar", true}, {"s/*.tar", ".", true}, {"s.d", "shards/1.tar", false}, {"s.d", ".", true},
		{"r.d", "train", false}, {"r.d", "test", true},
	} {
		name := path.Join(c.name, "info.json")
		if _, err := readFrom(nodes.Options{Lazy: true, Strict: true}, c.sources, name); errors.Is(err, nodes.ErrDamaged) != c.fails || errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%s of %s, strictly: %v", name, c.sources, err)
		}
		if info, err := readFrom(nodes.Options{Lazy: true}, c.sources, name); err != nil || strings.Contains(info, "cut short") != c.fails {
			t.Errorf("%s of %s is %s (%v)", name, c.sources, info, err)
		}
	}
	if _, err := nodes.Open([]string{"r.d"}, nodes.Options{Strict: true}); !errors.Is(err, nodes.ErrDamaged) {
		t.Errorf("--strict alone gives %v at mounting", err)
	}
}
