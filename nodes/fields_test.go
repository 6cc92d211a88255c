package nodes_test

import (
	"errors"
	"io/fs"
	"os"
	"testing"
	"time"

	"github.com/arrayfs/arrayfs/datasets"
	"github.com/arrayfs/arrayfs/internal/testenv/generate"
	"github.com/arrayfs/arrayfs/nodes"
)

func TestAJoinedFieldHasTheModeAndTimeOfItsTable(t *testing.T) {
	t.Chdir(generate.Folder(t, generate.Files{"a.tar": generate.Tar(generate.Files{"a.txt": nil, "id.txt": nil}), "a.csv": []byte("id,label\na,3\n")}))
	edited := time.Now().Add(time.Hour).Truncate(time.Second)
	if err := errors.Join(os.Chmod("a.tar", 0o644), os.Chmod("a.csv", 0o600), os.Chtimes("a.csv", edited, edited)); err != nil {
		t.Fatal(err)
	}
	tree, err := nodes.Open([]string{"a.tar"}, nodes.Options{Samples: datasets.SampleOptions{Join: "a.csv", JoinOn: "id"}})
	if err != nil {
		t.Fatal(err)
	}
	defer tree.Close()
	for name, want := range map[string]fs.FileMode{
		"columns/label.jsonl": 0o600, "table.jsonl": 0o600, "select/cls=label/flat/a.cls": 0o600, "by/label": 0o700, "where/label=3": 0o700,
	} {
		if info, err := fs.Stat(tree, name); err != nil {
			t.Error(err)
		} else if info.Mode().Perm() != want || !info.ModTime().Equal(edited) {
			t.Errorf("%s has the mode %v and the time %v", name, info.Mode(), info.ModTime())
		}
	}
}
