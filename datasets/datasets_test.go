package datasets_test

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"testing"

	"github.com/arrayfs/arrayfs/datasets"
	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/testenv/generate"
)

// openAlone opens sources with no tree, so none may name a path inside a dataset.
func openAlone(t *testing.T, sources string) formats.Dataset {
	t.Helper()
	opener, err := datasets.New(t.Context(), datasets.Options{}, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(opener.Env.Close)
	ds, err := opener.Open(t.Context(), strings.Fields(sources))
	if err != nil {
		t.Fatal(err)
	}
	return ds
}

func TestSplitsAreAGroupWithChildren(t *testing.T) {
	t.Chdir(generate.Folder(t, generate.Files{"a.tar": shardOf("a"), "b.tar": shardOf("b"), "c.npy": npyOfBytes(1), "plain/x": nil}))
	group := openAlone(t, "train=a.tar val=c.npy train=b.tar extra=plain").(*formats.Group)
	if names, err := group.Names(t.Context()); !slices.Equal(names, []string{"train", "val", "extra"}) {
		t.Errorf("the names are %q (%v)", names, err)
	}
	for name, want := range map[string]string{"train": "*formats.Shards", "val": "*formats.Array", "extra": "*datasets.Files"} {
		if child, err := group.Child(t.Context(), name); fmt.Sprintf("%T", child) != want {
			t.Errorf("%s is a %T (%v), want a %s", name, child, err, want)
		}
	}
	if _, err := group.Child(t.Context(), "test"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a split that was not named gives %v", err)
	}
}

func TestADatasetKnowsItsStoredSize(t *testing.T) {
	shard, metadata, chunk := shardOf("a"), generate.Zarray("2, 2", "1, 2"), generate.Gzip([]byte{1, 2})
	t.Chdir(generate.Folder(t, generate.Files{
		"0.tar": shard, "1.tar": shard, "s/.zarray": metadata, "s/0.0": chunk, "s/1.0": chunk, "plain/x": {1}, "plain/d/y": {1, 2},
	}))
	store := len(metadata) + 2*len(chunk)
	for sources, want := range map[string]int{
		"0.tar": len(shard), "*.tar": 2 * len(shard), "s": store, "s/.zarray": store, "a=s b=0.tar": store + len(shard), "plain": 3,
	} {
		if got, err := formats.StoredSizeOf(t.Context(), openAlone(t, sources)); got != int64(want) {
			t.Errorf("%s takes %d bytes (%v), want %d", sources, got, err, want)
		}
	}
}
