package datasets_test

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"testing"

	"github.com/arrayfs/arrayfs/datasets"
	"github.com/arrayfs/arrayfs/internal/testenv"
	"github.com/arrayfs/arrayfs/internal/testenv/generate"
	"github.com/arrayfs/arrayfs/nodes"
)

func TestMain(m *testing.M) { testenv.RunWithOwnCache(m) }

// shardOf returns a tar of one sample.
func shardOf(key string) []byte { return generate.Tar(generate.Files{key + ".txt": nil}) }

// npyOfBytes returns a 1-D array of uint8.
func npyOfBytes(items ...byte) []byte {
	return generate.Npy("'|u1'", fmt.Sprint(len(items), ","), items)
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
	t.Chdir(generate.Folder(t, generate.Files{
		"mixed/labels.npy.gz": generate.Gzip(npyOfBytes(1)), "mixed/a.tar.gz": generate.Gzip(shardOf("t")), "mixed/v.tar": shardOf("v"),
		"unnamed/a.bin": npyOfBytes(1), "unnamed/b.bin": shardOf("b"),
		"nested/a.tar": shardOf("a"), "nested/day2/b.tar": shardOf("b"),
		"table/_SUCCESS": nil, "table/_metadata": shardOf("m"), "table/.part-0.crc": shardOf("c"), "table/part-0": shardOf("p"),
		"gap/t-0-of-3.tar": shardOf("0"), "gap/t-2-of-3.tar": shardOf("2"),
	}))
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
	t.Chdir(generate.Folder(t, generate.Files{
		"f1.npy": npyOfBytes('1'), "f2.npy": npyOfBytes('2'), "f10.npy": npyOfBytes('X'), "z.npy": npyOfBytes('z'), "G.npy": npyOfBytes('G'),
	}))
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
	t.Chdir(generate.Folder(t, generate.Files{"a.wav": wav(16000), "b.wav": wav(16000), "c.wav": wav(22050)}))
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
