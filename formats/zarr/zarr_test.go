package zarr

import (
	"archive/zip"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/fstest"
	"time"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/internal/formattest"
	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/internal/testenv"
)

// TestFixtures of cmd/arrayfs compares every fixture with zarr-python.

func storeOf(files map[string]string) source.Dir {
	sources := map[string]source.Source{}
	for name, content := range files {
		sources[name] = source.Bytes(name, []byte(content))
	}
	return source.MapDir("a.zarr", sources)
}

func openStore(ctx context.Context, dir source.Dir) (formats.Dataset, error) {
	return formattest.Env(Format).Open(ctx, formats.Input{Place: source.Place{Dir: dir}}, Format.Name)
}

// arrayV3 returns metadata in which each pair of texts has been replaced.
func arrayV3(changes ...string) string {
	return strings.NewReplacer(changes...).Replace(`{"zarr_format": 3, "node_type": "array", "shape": [4], "data_type": "uint8",
	"chunk_grid": {"name": "regular", "configuration": {"chunk_shape": [2]}},
	"chunk_key_encoding": {"name": "default"}, "fill_value": 46, "codecs": ["bytes"]}`)
}

// The spellings are those of the specification.
func TestFillValues(t *testing.T) {
	for _, c := range []struct{ item, fill, want string }{
		{">f4", `"NaN"`, "7fc00000"},
		{">f8", `NaN`, "7ff8000000000000"},
		{">f4", `"0x7fc00001"`, "7fc00001"},
		{">f2", `"-Infinity"`, "fc00"},
		{">f2", `65519`, "7bff"},
		{">f2", `65520`, "7c00"},
		{">f2", `-0.0`, "8000"},
		{"bfloat16", `1.5`, "c03f"},
		{">c8", `[1, "Infinity"]`, "3f8000007f800000"},
		{"<i2", `-2`, "feff"},
		{"<i2", `3.0`, "0300"},
		{"<u8", `18446744073709551615`, "ffffffffffffffff"},
		{"?", `true`, "01"},
		{">M8[s]", `"NaT"`, "8000000000000000"},
		{"S3", `"YWI="`, "616200"},
		{"V2", `[1, 255]`, "01ff"},
		{">U2", `"µ"`, "000000b500000000"},
		{"[('a', 'u1'), ('b', '>i2')]", `{"b": 2, "a": 1}`, "010002"},
		{"u1", `256`, ""},
		{"<i2", `1.5`, ""},
		{"V2", `"YQ=="`, ""},
		{"<f4", `"warm"`, ""},
	} {
		item, _ := dtype.Parse(c.item)
		fill, _ := value.ParseJSON([]byte(c.fill))
		if got, err := fillItem(item, fill); hex.EncodeToString(got) != c.want || (err != nil) != (c.want == "") {
			t.Errorf("%s as %s is %x, %v; want %q", c.fill, c.item, got, err, c.want)
		}
	}
}

func TestRefusalsNameTheirCause(t *testing.T) {
	for _, c := range []struct {
		old, with string
		kind      error
		cause     string
	}{
		{`"zarr_format": 3`, `"zarr_format": 4`, fault.ErrUnsupported, "zarr_format 4"},
		{`"regular"`, `"rectilinear"`, fault.ErrUnsupported, "rectilinear"},
		{`"default"`, `"suffix"`, fault.ErrUnsupported, "suffix"},
		{`"uint8"`, `"int4"`, fault.ErrUnsupported, "int4"},
		{`"bytes"`, `"bytes", "numcodecs.pickle"`, fault.ErrUnsupported, "would run code"},
		{`"bytes"`, `"bytes"` + strings.Repeat(`, "zstd"`, maxCodecs), fault.ErrUnsupported, "limit"},
		{`[2]`, `[4611686018427387904]`, fault.ErrUnsupported, "too large"},
		{`"bytes"`, `{"name": "cast_value", "configuration": {"data_type": "float32"}}, "bytes"`, fault.ErrUnsupported, "cast_value"},
		{`"bytes"`, `{"name": "scale_offset", "configuration": {"scale": 0}}, "bytes"`, fault.ErrDamaged, "scale"},
		{`[2]`, `[0]`, fault.ErrDamaged, "do not fit"},
		{`[4]`, `[-4]`, fault.ErrDamaged, "shape"},
		{`"bytes"`, ``, fault.ErrDamaged, "no codec"},
		{`"bytes"`, `{"name": "transpose", "configuration": {"order": [1]}}, "bytes"`, fault.ErrDamaged, "order"},
		{`"bytes"`, `{"name": "sharding_indexed", "configuration": {"chunk_shape": [3]}}`, fault.ErrDamaged, "do not divide"},
	} {
		_, err := openStore(t.Context(), storeOf(map[string]string{nodeV3: arrayV3(c.old, c.with)}))
		if !errors.Is(err, c.kind) || !strings.Contains(err.Error(), c.cause) || !strings.Contains(err.Error(), "a.zarr") {
			t.Errorf("%.60s gives %v, want %q", c.with, err, c.cause)
		}
	}
}

// A watchedDir notes the chunks that are asked for, and cannot be listed.
type watchedDir struct {
	source.Dir
	mu     sync.Mutex
	chunks []string
}

func (d *watchedDir) Open(ctx context.Context, name string) (source.Source, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if strings.HasPrefix(name, "c/") {
		d.chunks = append(d.chunks, name)
	}
	if name == "c/3" {
		return nil, fs.ErrPermission
	}
	return d.Dir.Open(ctx, name)
}

func (d *watchedDir) List(context.Context) ([]source.Entry, error) { return nil, errors.ErrUnsupported }

func TestOnlyTheChunksOfAReadAreOpened(t *testing.T) {
	metadata := "\ufeff" + arrayV3("[4]", "[20000000]", "\n", "\r\n") // as a Windows editor saves it
	dir := &watchedDir{Dir: storeOf(map[string]string{nodeV3: metadata, "c/9999999": "ab"})}
	ds, err := openStore(t.Context(), dir)
	if err != nil {
		t.Fatal(err)
	}
	items := ds.(*formats.Array).Data.Bytes()
	got, err := source.Read(t.Context(), items, items.Size()-3, 3)
	dir.mu.Lock()
	opened := slices.Sorted(slices.Values(dir.chunks))
	dir.mu.Unlock()
	if string(got) != ".ab" || err != nil || !slices.Equal(opened, []string{"c/9999998", "c/9999999"}) {
		t.Errorf("got %q, %v, from %v", got, err, opened)
	}
	if _, err := source.Read(t.Context(), items, 6, 1); !errors.Is(err, fs.ErrPermission) {
		t.Errorf("a chunk that cannot be opened gives %v, where only a missing one is the fill value", err)
	}
}

// A failingDir cannot open one name just now.
type failingDir struct {
	source.Dir
	name string
}

func (d failingDir) Open(ctx context.Context, name string) (source.Source, error) {
	if name == d.name {
		return nil, fault.Transientf("the network is down")
	}
	return d.Dir.Open(ctx, name)
}

const arrayV2Document = `{"zarr_format": 2, "shape": [4, 4], "chunks": [2, 2], "dtype": "|u1", "fill_value": 0, "order": "C"}`

func TestPassingFailureIsNotAbsence(t *testing.T) {
	if sniffDir(t.Context(), formats.Input{Place: source.Place{Dir: failingDir{storeOf(nil), groupV2}}}) == formats.No {
		t.Error("a failure to open the root's document makes the store a plain folder")
	}
	store := storeOf(map[string]string{groupV2: `{"zarr_format": 2}`, "a/" + arrayV2: arrayV2Document})
	for _, name := range []string{nodeV3, consolidatedV2, attrsV2, "a/" + arrayV2, "a/" + attrsV2, "a/1.0", "a/1/0"} {
		ds, err := openStore(t.Context(), failingDir{store, name})
		if err == nil {
			ds, err = ds.(*formats.Group).Child(t.Context(), "a")
		}
		if err == nil {
			_, err = source.ReadAll(t.Context(), ds.(*formats.Array).Data.Bytes(), 16)
		}
		if !fault.IsTransient(err) {
			t.Errorf("a failure to open %s gives %v", name, err)
		}
	}
}

// A refusingDir is a bucket that may not be listed: it refuses what it lacks.
type refusingDir struct{ source.Dir }

func (d refusingDir) Open(ctx context.Context, name string) (source.Source, error) {
	file, err := d.Dir.Open(ctx, name)
	if err != nil {
		return nil, errors.Join(fault.ErrTransient, fs.ErrPermission)
	}
	return file, nil
}

func TestRefusalSparesAStoreButIsNoFillValue(t *testing.T) {
	ds, err := openStore(t.Context(), refusingDir{storeOf(map[string]string{arrayV2: arrayV2Document, "0.0": "abcd"})})
	if err != nil {
		t.Fatal(err)
	}
	items := ds.(*formats.Array).Data.Bytes()
	if got, err := source.Read(t.Context(), items, 0, 2); string(got) != "ab" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
	if _, err := source.Read(t.Context(), items, 2, 2); !errors.Is(err, fs.ErrPermission) {
		t.Errorf("a chunk that is refused gives %v", err)
	}
}

// A changingDir has other chunks than its snapshot.
type changingDir struct{ source.Dir }

func (changingDir) Snapshot() source.Dir {
	return storeOf(map[string]string{nodeV3: arrayV3(), "c/0": "ab"})
}

func TestStoreNamedByItsDocumentIsReadFromASnapshot(t *testing.T) {
	in := formattest.Input(nodeV3, []byte(arrayV3()))
	in.Dir = changingDir{in.Dir}
	ds, err := formattest.Env(Format).Open(t.Context(), in, Format.Name)
	if err != nil {
		t.Fatal(err)
	}
	if got, err := source.ReadAll(t.Context(), ds.(*formats.Array).Data.Bytes(), 4); string(got) != "ab.." || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestStoredChunksComeFromTheListing(t *testing.T) {
	sharded := `{"name": "sharding_indexed", "configuration": {"chunk_shape": [1], "codecs": ["bytes"], "index_codecs": ["bytes"]}}`
	for want, files := range map[string]map[string]string{
		"[[0 1] [1 0]]": {arrayV2: arrayV2Document, "0.1": "", "1/0": "", "2.0": "", "0.0.0": "", "notes.txt": ""},
		"[[1]]":         {nodeV3: arrayV3(), "c/1": "", "0": ""},
		"[[0] [1] [4]]": {nodeV3: arrayV3("[4]", "[5]", `"bytes"`, sharded), "c/0": "", "c/2": ""},
	} {
		ds, err := openStore(t.Context(), storeOf(files))
		if err != nil {
			t.Fatal(err)
		}
		var got [][]int64
		err = ds.(*formats.Array).StoredChunks(t.Context(), func(at []int64) error {
			got = append(got, at)
			return nil
		})
		if fmt.Sprint(got) != want || err != nil {
			t.Errorf("got %v, %v; want %s", got, err, want)
		}
	}
	ds, _ := openStore(t.Context(), failingDir{storeOf(map[string]string{nodeV3: arrayV3()}), "c/2"})
	if err := ds.(*formats.Array).StoredChunks(t.Context(), nil); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("a store that cannot prove absence gives %v", err)
	}
}

func TestOriginOfAChildCoversItsOwnChunks(t *testing.T) {
	root, old, changed := t.TempDir(), time.Unix(1e9, 0), time.Now().Add(-time.Hour).Truncate(time.Second)
	files := fstest.MapFS{groupV2: {Data: []byte(`{"zarr_format": 2}`)}, "a/0.0": {}, "b/0.0": {}}
	for _, name := range []string{"a/", "b/"} {
		files[name+arrayV2] = &fstest.MapFile{Data: []byte(arrayV2Document)}
	}
	err := errors.Join(os.CopyFS(root, files), fs.WalkDir(files, ".", func(name string, _ fs.DirEntry, _ error) error {
		return os.Chtimes(path.Join(root, name), old, old)
	}), os.Chtimes(root+"/a/0.0", changed, changed))
	local := source.NewLocal(source.LocalOptions{})
	defer local.Close()
	place, locateErr := local.Locate(t.Context(), root)
	if err != nil || locateErr != nil {
		t.Fatal(err, locateErr)
	}
	group, err := openStore(t.Context(), place.Dir)
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]time.Time{"a": changed, "b": old} {
		ds, err := group.(*formats.Group).Child(t.Context(), name)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := formats.OriginOf(ds).Resolve(t.Context()); !got.ModTime.Equal(want) || err != nil {
			t.Errorf("%s is of %v, %v; want %v", name, got.ModTime, err, want)
		}
	}
}

func FuzzStore(f *testing.F) {
	formattest.FuzzDir(f, Format, "zarr/v2.zarr", "zarr/sharded.zarr", "zarr/paged.zarr", "zarr/strings-v?.zarr", "zarr/tree-v?.zarr")
}

// FuzzArray changes metadata and a chunk together, from every codec, filter, type and layout.
func FuzzArray(f *testing.F) {
	for _, name := range []string{"codecs", "filters", "types", "layouts"} {
		for version, document := range map[string]string{"-v2": arrayV2, "-v3": nodeV3} {
			store, err := zip.OpenReader(testenv.Testdata("zarr", name+version+".zarr.zip"))
			if err != nil {
				f.Fatal(err)
			}
			arrays, _ := fs.Glob(store, "*/"+document)
			for _, array := range arrays {
				metadata, _ := fs.ReadFile(store, array)
				for _, key := range []string{"0.0", "0.0.0", "c/0/0", "c/0/0/0"} {
					if chunk, err := fs.ReadFile(store, path.Join(path.Dir(array), key)); err == nil {
						f.Add(document, string(metadata), key, string(chunk))
					}
				}
			}
			store.Close()
		}
	}
	f.Fuzz(func(t *testing.T, document, metadata, key, chunk string) {
		ds, err := openStore(t.Context(), storeOf(map[string]string{document: metadata, key: chunk}))
		if err == nil {
			err = formattest.Exercise(t.Context(), ds)
		}
		if errors.Is(err, fault.ErrPanic) {
			t.Fatal(err)
		}
	})
}
