package datasets_test

import (
	"bytes"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/arrayfs/arrayfs/datasets"
	"github.com/arrayfs/arrayfs/internal/testenv/generate"
	"github.com/arrayfs/arrayfs/nodes"
)

// serve returns the URL of a web server with files, and a function that names the tars that it has been asked about.
func serve(t *testing.T, files generate.Files) (string, func() string) {
	var mu sync.Mutex
	asked := map[string]bool{}
	folder := http.FileServerFS(os.DirFS(generate.Folder(t, files)))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if mu.Lock(); path.Ext(r.URL.Path) == ".tar" {
			asked[path.Base(r.URL.Path)] = true
		}
		mu.Unlock()
		if w.Header().Set("ETag", `"1"`); strings.HasSuffix(r.URL.Path, "/") {
			fmt.Fprint(w, "<title>Index of /</title>")
		}
		folder.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return server.URL, func() string {
		mu.Lock()
		defer mu.Unlock()
		return strings.Join(slices.Sorted(maps.Keys(asked)), " ")
	}
}

func openTree(t *testing.T, options nodes.Options, source string) *nodes.Tree {
	t.Helper()
	options.Cache = datasets.CacheOptions{NoDisk: true, NoIndexes: true}
	tree, err := nodes.Open([]string{source}, options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { tree.Close() })
	return tree
}

func TestLazyShardsAreAskedForOnlyWhenNeeded(t *testing.T) {
	for _, source := range []string{"/s/{0..4}.tar", "/s.d"} {
		t.Run(source, func(t *testing.T) { checkLazyShards(t, source) })
	}
}

func checkLazyShards(t *testing.T, source string) {
	files := generate.Files{}
	for i := range 5 {
		files[fmt.Sprintf("s/%d.tar", i)] = shardOf(fmt.Sprint("key", i))
	}
	url, asked := serve(t, files)
	tree := openTree(t, nodes.Options{Lazy: true}, url+source)
	shards, err := fs.ReadDir(tree, "shards")
	if len(shards) != 5 {
		t.Fatalf("shards/ has %v (%v)", shards, err)
	}
	_, _ = fs.ReadDir(tree, ".")
	_, _ = fs.Stat(tree, "samples")
	_, _ = fs.Stat(tree, ".git")
	if key, err := fs.ReadFile(tree, "shards/3.tar/samples/00000000/key.txt"); string(key) != "key3\n" || asked() != "0.tar 3.tar" {
		t.Fatalf("a shard gives %q (%v), after requests for %s", key, err, asked())
	}
	eager := openTree(t, nodes.Options{}, url+source)
	err = fs.WalkDir(eager, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			want, _ := fs.ReadFile(eager, name)
			if got, err := fs.ReadFile(tree, name); err != nil || !bytes.Equal(got, want) {
				t.Errorf("%s is %q (%v), and without --lazy %q", name, got, err, want)
			}
		}
		return err
	})
	if key, _ := fs.ReadFile(tree, "slice/-1:/samples/00000000/key.txt"); err != nil || string(key) != "key4\n" {
		t.Errorf("the last key is %q (%v)", key, err)
	}
}

func TestASplitIsAskedForOnlyWhenEntered(t *testing.T) {
	url, asked := serve(t, generate.Files{"r/README.md": nil, "r/data/train.tar": shardOf("a"), "r/data/test.tar": shardOf("b")})
	tree := openTree(t, nodes.Options{}, url+"/r.d")
	if _, err := fs.Stat(tree, "train"); err != nil || asked() != "" {
		t.Fatalf("mounting asked for %q (%v)", asked(), err)
	}
	if key, err := fs.ReadFile(tree, "test/samples/00000000/key.txt"); string(key) != "b\n" || asked() != "test.tar" {
		t.Errorf("a split gives %q (%v), after requests for %s", key, err, asked())
	}
}
