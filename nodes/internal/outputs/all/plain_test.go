package all_test

import (
	"errors"
	"io/fs"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/nodes"
)

// TestFS also reads each file in small pieces, which begin everywhere in a number.
func TestPlainFilesAreSoundTrees(t *testing.T) {
	tree, _ := noise(t, dtype.Uint8, 3, 4, 8)
	for dir, holds := range map[string]string{
		"view/float32/frames/txt":             "00000002.txt",
		"view/int64/frames/txt":               "00000002.txt",
		"frames/jpg":                          "00000002.jpg",
		"frames/raw/named/cam2_099_x":         "cam2_101_x.raw",
		"frames/npy/named/9":                  "11.npy",
		"slice/:0/frames/png/named/a1":        "",
		"div/1e9/as/uint8/reshape/3,-1/items": "00000002.bin",
	} {
		sub, err := fs.Sub(tree, dir)
		check(t, err)
		if err := fstest.TestFS(sub, strings.Fields(holds)...); err != nil {
			t.Errorf("%s: %v", dir, err)
		}
	}
	for _, name := range []string{"f1/f0.raw", "f1/f4.raw", "f1/f01.raw", "f1/f+1.raw", "f1/1.raw", "f1/named", "f", "9223372036854775807"} {
		if _, err := tree.Stat("frames/raw/named/" + name); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestOnlyASizeThatEncodingTellsDecodes(t *testing.T) {
	tree := open(t, store(t, map[string]string{".zarray": zarray("|u1", `{"id": "zlib"}`), "0.0": "damaged"}))
	for name, want := range map[string]error{
		"data.txt": nil, "frames/txt/00000001.txt": nil,
		"data.csv": nodes.ErrDamaged, "data.json": nodes.ErrDamaged, "data.jpg": nodes.ErrDamaged, "items/00000000.bin": nodes.ErrDamaged,
	} {
		if _, err := tree.Stat(name); !errors.Is(err, want) {
			t.Errorf("%s: %v, want %v", name, err, want)
		}
	}
}

func TestAListingOffersNoJPEGToStat(t *testing.T) {
	tree, _ := noise(t, dtype.Uint8, 3, 4, 8)
	dir := node.TreeOf(tree).Root
	for _, name := range []string{"frames", "jpg"} {
		child, err := dir.Lookup(t.Context(), name)
		check(t, err)
		dir = child.(node.Dir)
	}
	var bare int
	check(t, dir.List(t.Context(), 0, func(e node.Entry) bool {
		if e.Node == nil {
			bare++
		}
		return true
	}))
	if bare != 3 {
		t.Errorf("%d of 3 entries have no node", bare)
	}
}
