package nodes_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/arrayfs/arrayfs/datasets"
	"github.com/arrayfs/arrayfs/nodes"
)

// inFolderOf makes the working directory a new one that holds files.
func inFolderOf(t *testing.T, files map[string][]byte) {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, data := range files {
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name, data, 0o644)); err != nil {
			t.Fatal(err)
		}
	}
}

// shardOf returns a tar of one sample.
func shardOf(key string) []byte {
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	_ = w.WriteHeader(&tar.Header{Name: key + ".txt", Mode: 0o644})
	w.Close()
	return out.Bytes()
}

func gzipped(data []byte) []byte {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write(data)
	w.Close()
	return out.Bytes()
}

// npyOfBytes returns a 1-D array of uint8.
func npyOfBytes(items ...byte) []byte {
	header := fmt.Sprintf("{'descr': '|u1', 'fortran_order': False, 'shape': (%d,)}\n", len(items))
	return append(fmt.Appendf(nil, "\x93NUMPY\x01\x00%c\x00%s", len(header), header), items...)
}

// readFrom opens sources and returns one file of their tree.
func readFrom(options nodes.Options, sources, name string) (string, error) {
	tree, err := nodes.Open(strings.Fields(sources), options)
	if err != nil {
		return "", err
	}
	defer tree.Close()
	data, err := fs.ReadFile(tree, name)
	return string(data), err
}

func TestWhichFilesAreShards(t *testing.T) {
	inFolderOf(t, map[string][]byte{
		"mixed/labels.npy.gz": gzipped(npyOfBytes(1)), "mixed/train.tar.gz": gzipped(shardOf("t")), "mixed/val.tar": shardOf("v"),
		"unnamed/a.bin": npyOfBytes(1), "unnamed/b.bin": shardOf("b"),
		"nested/a.tar": shardOf("a"), "nested/day2/b.tar": shardOf("b"),
		"table/_SUCCESS": nil, "table/_metadata": shardOf("m"), "table/.part-0.crc": shardOf("c"), "table/part-0": shardOf("p"),
		"gap/t-0-of-3.tar": shardOf("0"), "gap/t-2-of-3.tar": shardOf("2"),
	})
	for sources, want := range map[string]struct {
		keys, warning string
		damaged       bool
	}{
		"mixed.d":                           {keys: "t v"},
		"unnamed.d":                         {keys: "b"},
		"nested.d":                          {keys: "a", warning: `"day2"`},
		"table.d":                           {keys: "p"},
		"table/*":                           {keys: "p"},
		"table/_metadata table/part-0":      {keys: "p"},
		"gap.d":                             {"0 2", "gap/t-1-of-3.tar", true},
		"gap/t-*":                           {"0 2", "gap/t-1-of-3.tar", true},
		"gap/t-[02]-*":                      {keys: "0 2"},
		"gap/t-{0,2}-of-3.tar":              {keys: "0 2"},
		"gap/t-2-of-3.tar gap/t-0-of-3.tar": {keys: "2 0"},
		"mixed/v*::gap/t-{2,0}-of-3.tar":    {keys: "v 2 0"},
	} {
		keys, err := readFrom(nodes.Options{}, sources, "columns/__key__.jsonl")
		if keys = strings.Join(strings.Fields(strings.ReplaceAll(keys, `"`, "")), " "); err != nil || keys != want.keys {
			t.Errorf("%s has the keys %q (%v), want %q", sources, keys, err, want.keys)
		}
		var info struct{ Warnings []string }
		text, _ := readFrom(nodes.Options{}, sources, "info.json")
		_ = json.Unmarshal([]byte(text), &info)
		if got := strings.Join(info.Warnings, "\n"); (got == "") != (want.warning == "") || !strings.Contains(got, want.warning) {
			t.Errorf("%s warns %q, want %q", sources, got, want.warning)
		}
		if _, err := readFrom(nodes.Options{Strict: true}, sources, "info.json"); errors.Is(err, nodes.ErrDamaged) != want.damaged {
			t.Errorf("%s, strictly: %v", sources, err)
		}
	}
}

func TestAStackInAShellsOrderIsRefused(t *testing.T) {
	inFolderOf(t, map[string][]byte{
		"f1.npy": npyOfBytes('1'), "f2.npy": npyOfBytes('2'), "f10.npy": npyOfBytes('X'), "z.npy": npyOfBytes('z'), "G.npy": npyOfBytes('G'),
	})
	for sources, want := range map[string]string{
		"f*.npy":                      "12X",
		"f1.npy f2.npy f10.npy":       "12X",
		"f2.npy f10.npy f1.npy":       "2X1",
		"f10.npy f2.npy f1.npy":       "X21",
		"f1.npy G.npy":                "1G",
		"f1.npy f10.npy f2.npy":       "", // LC_ALL=C
		"f10.npy f1.npy f2.npy":       "", // LC_ALL=en_US.UTF-8
		"z.npy f1.npy f10.npy f2.npy": "",
	} {
		got, err := readFrom(nodes.Options{Join: datasets.JoinOptions{Stack: true}}, sources, "data.raw")
		if got != want || errors.Is(err, nodes.ErrUsage) != (want == "") {
			t.Errorf("%s gives %q (%v), want %q", sources, got, err, want)
		}
	}
	if got, err := readFrom(nodes.Options{Join: datasets.JoinOptions{Concat: true, KeepOrder: true}}, "f1.npy f10.npy f2.npy", "data.raw"); got != "1X2" {
		t.Errorf("with KeepOrder: %q (%v)", got, err)
	}
}

func TestSoundOfDifferentRatesIsNotJoined(t *testing.T) {
	wav := func(rate uint32) []byte {
		data, _ := binary.Append([]byte("RIFF\x26\x00\x00\x00WAVEfmt \x10\x00\x00\x00\x01\x00\x01\x00"), binary.LittleEndian, []uint32{rate, rate})
		return append(data, "\x01\x00\x08\x00data\x02\x00\x00\x00ab"...)
	}
	inFolderOf(t, map[string][]byte{"a.wav": wav(16000), "b.wav": wav(16000), "c.wav": wav(22050)})
	for _, options := range []nodes.Options{{Join: datasets.JoinOptions{Stack: true}}, {Join: datasets.JoinOptions{Concat: true}}} {
		if got, err := readFrom(options, "a.wav b.wav", "data.raw"); got != "abab" {
			t.Errorf("one rate gives %q (%v)", got, err)
		}
		_, err := readFrom(options, "a.wav c.wav", "data.raw")
		if !errors.Is(err, nodes.ErrUnsupported) || !strings.Contains(err.Error(), "16000") || !strings.Contains(err.Error(), "22050") {
			t.Errorf("two rates give %v", err)
		}
	}
}

func TestACastMayBeBigEndian(t *testing.T) {
	inFolderOf(t, map[string][]byte{
		"a.zarr/.zarray": []byte(`{"zarr_format": 2, "shape": [1, 2], "chunks": [1, 2], "dtype": "|u1", "order": "C", "compressor": null, "filters": null, "fill_value": 0}`),
		"a.zarr/0.0":     {1, 2},
	})
	const big, little = "\x00\x01\x00\x02", "\x01\x00\x02\x00"
	for name, want := range map[string]struct{ mark, ending string }{
		"as/>u2/data.raw":                        {"", big},
		"as/>u2/data.npy":                        {"'>u2'", big},
		"clip/>u2/frames/npy/00000000.npy":       {"'>u2'", big},
		"as/>u2/tiles/0.0.npy":                   {"'>u2'", big},
		"as/>u2/slice/0/reshape/2,1/data.npy":    {"'>u2'", big},
		"as/>u2/info.json":                       {`"dtype":">u2"`, ""},
		"as/>u2/as/uint16/data.npy":              {"'<u2'", little},
		"as/>u2/data.tif.d/data.raw":             {"", little},
		"as/>u2/data.png.d/data.raw":             {"", little},
		"as/>f4/slice/0,0/data.raw":              {"", "\x3f\x80\x00\x00"},
		"as/>c8/slice/0,1/data.raw":              {"", "\x40\x00\x00\x00\x00\x00\x00\x00"},
		"as/>u2/div/1/slice/0,0/data.npy":        {"'<f4'", "\x00\x00\x80\x3f"},
		"as/>u1/frames/npy/00000000.npy":         {"'|u1'", "\x01\x02"},
		"as/>u2/frames/raw/00000000.raw":         {"", big},
		"as/>u2/data.npy.d/as/float32/info.json": {`"stored_dtype":">u2"`, ""},
	} {
		if got, err := readFrom(nodes.Options{}, "a.zarr", name); err != nil || !strings.Contains(got, want.mark) || !strings.HasSuffix(got, want.ending) {
			t.Errorf("%s holds %q (%v)", name, got, err)
		}
	}
	if got, err := readFrom(nodes.Options{}, "a.zarr.d/as/>u2", "data.raw"); got != big {
		t.Errorf("as a source it holds %q (%v)", got, err)
	}
}

func TestBareShardNamesAreListedAsContainers(t *testing.T) {
	inFolderOf(t, map[string][]byte{"LICENSE": nil, "train-00000-of-00001": nil, "notes-1-of-1.txt": nil})
	entries, err := fs.ReadDir(open(t, mustAbs(t, ".")), ".")
	if err != nil || len(entries) != 4 || entries[3].Name() != "train-00000-of-00001.d" {
		t.Errorf("the listing is %v (%v)", entries, err)
	}
}

func mustAbs(t *testing.T, name string) string {
	t.Helper()
	name, err := filepath.Abs(name)
	if err != nil {
		t.Fatal(err)
	}
	return name
}
