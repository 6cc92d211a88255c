package formats_test

import (
	stdzip "archive/zip"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/internal/formattest"
	"github.com/arrayfs/arrayfs/formats/zip"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// fake is a format that gives match to files that begin with magic.
func fake(name, magic string, match formats.Match) *formats.Format {
	return &formats.Format{
		Name: name, Extensions: []string{"." + name},
		Sniff: func(_ context.Context, _ formats.Input, head []byte) formats.Match {
			if bytes.HasPrefix(head, []byte(magic)) {
				return match
			}
			return formats.No
		},
		Open: func(context.Context, *formats.Env, formats.Input) (formats.Dataset, error) {
			return &formats.Value{}, nil
		},
	}
}

// store is a format of directories that hold a file named meta.
var store = &formats.Format{
	Name: "store",
	SniffDir: func(ctx context.Context, in formats.Input) formats.Match {
		if _, err := in.Dir.Open(ctx, "meta"); err != nil {
			return formats.No
		}
		return formats.Sure
	},
	Open: func(ctx context.Context, _ *formats.Env, in formats.Input) (formats.Dataset, error) {
		if _, err := in.Dir.Open(ctx, "optional"); !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		return &formats.Group{}, nil
	},
}

func testEnv() *formats.Env {
	return formattest.Env(zip.Format, store,
		fake("one", "SAME", formats.Sure), fake("two", "SAME", formats.Sure), fake("gzlike", "\x1f\x8b\x08\x00sure", formats.Sure),
		fake("likely", "maybe", formats.Likely), fake("named", "", formats.IfNamed), fake("panics", "", formats.No))
}

func gzipped(text string, times int) string {
	for range times {
		var out strings.Builder
		w := gzip.NewWriter(&out)
		_, _ = w.Write([]byte(text))
		w.Close()
		text = out.String()
	}
	return text
}

func zipped(names ...string) string {
	var out strings.Builder
	w := stdzip.NewWriter(&out)
	for _, name := range names {
		_, _ = w.Create(name)
	}
	w.Close()
	return out.String()
}

func TestContentDecidesAndTheNameBreaksTies(t *testing.T) {
	cutZip := zipped("meta", "chunk")
	cutZip = cutZip[:len(cutZip)-30]
	for _, c := range []struct{ name, content, as, want string }{
		{"a", "SAME", "", "one"},
		{"a.TWO", "SAME", "", "two"},
		{"a.two-00001-of-00002", "SAME", "", "two"},
		{"a.two-old", "SAME", "", "one"},
		{"a.named", "SAME", "", "one"},
		{"a.named", "maybe", "", "likely"},
		{"a.named", "anything", "", "named"},
		{"a.named.gz", gzipped("anything", 1), "", "named"},
		{"a", gzipped("SAME", 2), "", "one"},
		{"a.gz", "\x1f\x8b\x08\x00sure, and no stream", "", "gzlike"},
		{"a", "SAME", "likely", "likely"},
		{"a", gzipped("SAME", 1), "two", "two"},
		{"a.zip", zipped("meta"), "", "store"},
		{"a.zip", zipped("only/meta", "__MACOSX/._only"), "", "store"},
		{"a.zip", zipped("one/meta", "two/meta"), "", "zip"},
		{"a.zip", zipped("meta"), "zip", "zip"},
		{"a.zip", zipped("other"), "store", "store"},
		{"a.zip", cutZip, "", "zip"},
	} {
		ds, err := testEnv().Open(t.Context(), formattest.Input(c.name, []byte(c.content)), c.as)
		if err != nil || ds.Describe().Format != c.want {
			t.Errorf("%s holding %.12q, as %q: got %+v and %v, want %s", c.name, c.content, c.as, ds, err, c.want)
		}
	}
}

func TestWhatDoesNotOpenIsCalledWhatItIs(t *testing.T) {
	const pointer = "version https://git-lfs.github.com/spec/v1\n"
	for _, c := range []struct {
		name, content, as, says string
		kind                    error
	}{
		{"a.bin", "noise", "", "no format", formats.ErrUnknown},
		{"a.img", "noise", "", "open a.hdr", formats.ErrUnknown},
		{"a.img.gz", gzipped("noise", 1), "", "open a.hdr", formats.ErrUnknown},
		{"a.html", "<html>", "", "HTML", formats.ErrUnknown},
		{"a.gz", gzipped("noise", 1), "", "no format", formats.ErrUnknown},
		{"a.sqfs", "hsqs", "", "a SquashFS image", formats.ErrUnknown},
		{"a.zip", "hsqs", "", "a SquashFS image", fault.ErrUnsupported},
		{"a.one", "noise", "", "named as one", fault.ErrUnsupported},
		{"a.one.gz", pointer, "", "Git LFS", fault.ErrUnsupported},
		{"a.named", pointer, "", "Git LFS", fault.ErrUnsupported},
		{"a", pointer, "one", "Git LFS", fault.ErrUnsupported},
		{"a.named", "", "", "empty", fault.ErrUnsupported},
		{"a.zip", "\r\n<HTML>", "", "HTML", fault.ErrUnsupported},
		{"a", gzipped("SAME", 5), "", "times over", fault.ErrUnsupported},
		{"a.one.gz", gzipped("SAME", 1)[:11], "", "a.one.gz", fault.ErrDamaged},
		{"a", "SAME", "store", "neither", fault.ErrUnsupported},
		{"a", "SAME", "three", "one, panics, store", fault.ErrUsage},
		{"a", "SAME", "panics", "", fault.ErrPanic},
	} {
		env := testEnv()
		env.Formats[len(env.Formats)-1].Open = nil
		_, err := env.Open(t.Context(), formattest.Input(c.name, []byte(c.content)), c.as)
		if !errors.Is(err, c.kind) || !strings.Contains(err.Error(), c.says) || errors.Is(err, formats.ErrUnknown) != errors.Is(c.kind, formats.ErrUnknown) {
			t.Errorf("%s holding %.12q, as %q: got %v, want %q and the kind %v", c.name, c.content, c.as, err, c.says, c.kind)
		}
	}
}

func TestOpenAllKeepsGoingOnlyPastUnknownFiles(t *testing.T) {
	ins := []formats.Input{formattest.Input("a.txt", []byte("notes")), formattest.Input("b", []byte("SAME"))}
	if datasets, err := testEnv().OpenAll(t.Context(), ins, ""); !errors.Is(err, formats.ErrUnknown) || datasets[0] != nil || datasets[1] == nil {
		t.Errorf("got %v and %v", datasets, err)
	}
	if datasets, err := testEnv().OpenAll(t.Context(), append(ins, formattest.Input("c.one", nil)), ""); datasets != nil || errors.Is(err, formats.ErrUnknown) {
		t.Errorf("with an empty shard, got %v and %v", datasets, err)
	}
}

func TestShardsAreToldApart(t *testing.T) {
	for paths, want := range map[string]string{
		"/d/a /e/b":                  "a b",
		"/d/x/a /d/y/a /d/y/b":       "x/a y/a b",
		"/d/x/1/a /d/y/1/a /d/y/2/a": "x/1/a y/1/a y/2/a",
		"a ../d/a":                   "a d/a",
		"/d/a /d/a":                  "a a~2",
	} {
		var places []source.Place
		var parts []formats.Dataset
		for name := range strings.FieldsSeq(paths) {
			places = append(places, source.Place{Dir: source.MapDir(path.Dir(name), nil), Base: path.Base(name)})
			parts = append(parts, &formats.Records{})
		}
		if shards, ok := formats.Join(places, parts); !ok || !slices.Equal(shards.Names, strings.Fields(want)) {
			t.Errorf("%s: got %+v, want %s", paths, shards, want)
		}
		if _, ok := formats.Join(places, append(parts[1:], &formats.Archive{})); ok {
			t.Errorf("%s: records and an archive were joined", paths)
		}
	}
}
