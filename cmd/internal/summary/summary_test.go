package summary

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"
)

func text(content string) *fstest.MapFile { return &fstest.MapFile{Data: []byte(content)} }

func arrayInfo(shape string) *fstest.MapFile {
	return text(`{"kind":"array","format":"npy","dtype":"<f4","shape":[` + shape + `]}`)
}

// describe returns a line for each title and row.
func describe(t *testing.T, tree fstest.MapFS, stored int64) (lines string) {
	t.Helper()
	sections, err := Describe(tree, ".", Options{Stored: stored})
	if err != nil {
		t.Fatal(err)
	}
	for _, section := range sections {
		lines += section.Title + "\n"
		for _, row := range section.Rows {
			lines += strings.TrimRight(strings.Join(row, "|"), "|") + "\n"
		}
	}
	return lines
}

func TestDescribe(t *testing.T) {
	group := text(`{"kind":"group","format":"zarr","attrs":{"z": [1, 2], "a": "` + strings.Repeat("x", 100) + `"}}`)
	wide := fstest.MapFS{"info.json": group}
	for i := range 2 * maxRows {
		wide[fmt.Sprintf("%02d/info.json", i)], wide[fmt.Sprintf("%02d/data.raw", i)] = arrayInfo("1"), text("1234")
	}
	for name, c := range map[string]struct {
		tree        fstest.MapFS
		want, never string
	}{
		"axes that vary between samples": {fstest.MapFS{
			"info.json":                            text(`{"kind":"records","format":"tfrecord","samples":2}`),
			"samples/00000000/box.npy":             text("12"),
			"samples/00000000/box.npy.d/info.json": arrayInfo("2,4"),
			"samples/00000001/box.npy":             text("123"),
			"samples/00000001/box.npy.d/info.json": arrayInfo("3,4"),
		}, "box.npy|float32 * x 4|2 B to 3 B\n", "in 1 of"},
		"types that vary between samples": {fstest.MapFS{
			"info.json":                            text(`{"kind":"records","format":"tfrecord","samples":2}`),
			"samples/00000000/box.npy":             text("12"),
			"samples/00000000/box.npy.d/info.json": arrayInfo("4"),
			"samples/00000001/box.npy":             text("12"),
			"samples/00000001/box.npy.d/info.json": text(`{"kind":"array","format":"npy","dtype":"<i8","shape":[4]}`),
		}, "box.npy|float32 or int64 4|2 B\n", "in 1 of"},
		"the ratio of a chunked array": {fstest.MapFS{
			"info.json": text(`{"kind":"array","format":"zarr","dtype":"|b1","shape":[25],"chunks":[5]}`),
			"data.raw":  text(strings.Repeat("x", 25)),
		}, "size|25 B\nstored|10 B, ratio 2.50\n", "data.npy"},
		"attributes in order, shortened":  {fstest.MapFS{"info.json": group}, "attributes\nz|[1,2]\na|\"" + strings.Repeat("x", 56) + "...\n", "children"},
		"no total for a group that's cut": {wide, "\n...\n", "size|"},
		"a folder's own info.json":        {fstest.MapFS{"info.json": text(`{"kind":"array"}`)}, "children\ninfo.json|16 B\n", "shape"},
	} {
		if got := describe(t, c.tree, 10); !strings.Contains(got, c.want) || strings.Contains(got, c.never) {
			t.Errorf("%s:\n%s", name, got)
		}
	}
}

func TestTypeName(t *testing.T) {
	for descr, want := range map[string]string{
		`"|u1"`: "uint8", `"<c16"`: "complex128", `">i2"`: "big-endian int16", `"|b1"`: "bool", `"<M8[s]"`: "<M8[s]", `"<U4"`: "<U4", `[["x","<f4"]]`: `[["x","<f4"]]`,
	} {
		if got := typeName([]byte(descr)); got != want {
			t.Errorf("%s: got %s", descr, got)
		}
	}
}
