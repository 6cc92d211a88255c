package main

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/arrayfs/arrayfs/internal/testenv"
)

// layers lists folders from the top down. A package belongs to the longest
// that holds it, and imports only from its own layer and those below.
var layers = [][]string{
	{"cmd", "examples", "scripts"},
	{"fs"},
	{"nodes"},
	{"datasets"},
	{"formats"},
	{"tiles"},
	{"internal/node", "internal/mounts"},
	{"internal/data"},
	{"internal/storage"},
	{"internal/names", "internal/resources"},
	{"internal/fault", "internal/testenv"},
}

// keptFrom lists, for an import, the folders that must not have it although they lie above.
var keptFrom = map[string][]string{
	"datasets":      {"cmd/internal/export", "cmd/internal/preview", "cmd/internal/summary", "fs"},
	"formats":       {"cmd/arrayfs", "cmd/internal/export", "cmd/internal/preview", "cmd/internal/summary", "fs"},
	"tiles":         {"fs"},
	"internal/node": {"datasets", "formats", "tiles"},
}

// soleImporter keeps a library behind one folder.
var soleImporter = map[string]string{
	"github.com/hanwen/go-fuse":    "fs",
	"github.com/spf13/cobra":       "cmd",
	"github.com/aws/aws-sdk-go-v2": "internal/storage/remote",
}

func within(name, folder string) bool { return strings.HasPrefix(name+"/", folder+"/") }

func layerOf(pkg string) int {
	for ; pkg != "."; pkg = path.Dir(pkg) {
		if i := slices.IndexFunc(layers, func(folders []string) bool { return slices.Contains(folders, pkg) }); i >= 0 {
			return i
		}
	}
	return -1
}

// objection says why pkg may not import target, or "".
func objection(pkg, target string) string {
	for library, owner := range soleImporter {
		if within(target, library) && !within(pkg, owner) {
			return "only " + owner + " may"
		}
	}
	target, isOurs := strings.CutPrefix(target, "github.com/arrayfs/arrayfs/")
	top, _, _ := strings.Cut(target, "/")
	kept := slices.Concat(keptFrom[top], keptFrom[target])
	switch {
	case !isOurs:
		return ""
	case layerOf(pkg) < 0:
		return "its folder is in no layer"
	case layerOf(target) < layerOf(pkg):
		return "that is a layer above"
	case slices.ContainsFunc(kept, func(folder string) bool { return within(pkg, folder) }):
		return "it must know nothing of that layer"
	}
	return ""
}

// importable lists the folders whose packages other modules can import.
// Users of nodes need datasets for the types of its options.
var importable = []string{"datasets", "formats", "fs", "nodes", "tiles"}

func TestImportsPointDown(t *testing.T) {
	for _, bad := range [][2]string{{"tiles", "formats"}, {"internal/storage/source", "tiles"}, {"fs", "formats"}, {"formats/zarr", "internal/node"}} {
		if objection(bad[0], "github.com/arrayfs/arrayfs/"+bad[1]) == "" {
			t.Errorf("the rules let %s import %s", bad[0], bad[1])
		}
	}
	check(t, fs.WalkDir(os.DirFS(testenv.Path()), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && (entry.Name() == "testdata" || name != "." && entry.Name()[0] == '.') {
			return fs.SkipDir
		}
		if err != nil || path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), testenv.Path(name), nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		pkg := path.Dir(name)
		if file.Name.Name != "main" && !strings.Contains("/"+pkg+"/", "/internal/") && !slices.Contains(importable, strings.Split(pkg, "/")[0]) {
			t.Errorf("%s can be imported by other modules; move it under an internal folder", name)
		}
		for _, spec := range file.Imports {
			if why := objection(pkg, strings.Trim(spec.Path.Value, `"`)); why != "" {
				t.Errorf("%s imports %s: %s", name, spec.Path.Value, why)
			}
		}
		return nil
	}))
}
