package sampletree

import (
	"context"
	"encoding/binary"
	"errors"
	"io/fs"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/internal/resources"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/nodes/internal/samples/records"
)

// A dataset is records that have no schema, as TFRecord's, laid out.
type dataset struct {
	*testing.T
	env   *formats.Env
	root  node.Dir
	reads atomic.Int64
}

func newDataset(t *testing.T, count int64, features func(i int64) []formats.Feature) *dataset {
	d := &dataset{T: t, env: &formats.Env{Runtime: resources.New(resources.Options{CacheSize: 64 << 20})}}
	t.Cleanup(d.env.Close)
	part := &formats.Records{Source: source.Bytes("a", nil), Count: count, Record: func(_ context.Context, i int64) (*formats.Record, error) {
		d.reads.Add(1)
		return &formats.Record{Features: features(i)}, nil
	}}
	set, _, err := records.New(t.Context(), d.env, []*formats.Records{part}, source.Origin{})
	if err != nil {
		t.Fatal(err)
	}
	show := func(layout node.Layout, origin source.Origin) node.Dir {
		return &node.Fixed{Origin: origin, Children: layout.Children}
	}
	d.root = show(New(set, show, nil), source.Origin{})
	return d
}

func (d *dataset) find(ctx context.Context, path string) (n node.Node, err error) {
	n = d.root
	for name := range strings.SplitSeq(path, "/") {
		if n, err = n.(node.Dir).Lookup(ctx, name); err != nil {
			return nil, err
		}
	}
	return n, nil
}

func (d *dataset) holds(path, want string) {
	d.Helper()
	var got []byte
	var content source.Source
	file, err := d.find(d.Context(), path)
	if err == nil {
		content, err = file.(node.File).Content(d.Context())
	}
	if err == nil {
		got, err = source.Read(d.Context(), content, 0, content.Size())
	}
	if err != nil || string(got) != want {
		d.Errorf("%s holds %q (%v), want %q", path, got, err, want)
	}
}

func integers(name string, values ...int64) formats.Feature {
	data, _ := binary.Append(nil, binary.LittleEndian, values)
	return formats.Feature{Name: name, Cell: &formats.Numbers{Type: dtype.Int64, Shape: []int64{int64(len(values))}, Data: source.Bytes(name, data), Bare: true}}
}

func labelled(i int64) []formats.Feature { return []formats.Feature{integers("class/label", i%10)} }

func TestAListOfOneIsItsValueUnlessAnotherLineHasMore(t *testing.T) {
	d := newDataset(t, 2, func(i int64) []formats.Feature {
		picture := &formats.List{Bare: true, Items: []formats.Cell{&formats.Blob{Data: source.Broken("picture", 9, fs.ErrInvalid), Content: "jpg"}}}
		return []formats.Feature{integers("a/one", 7+i), integers("some", make([]int64, i+1)...), {Name: "image", Cell: picture}}
	})
	d.holds("table.jsonl", `{"__index__":0,"__key__":"00000000","__url__":"a","a.one":7,"some":[0]}
{"__index__":1,"__key__":"00000001","__url__":"a","a.one":8,"some":[0,0]}
`)
	d.holds("where/a.one=8/columns/a/one.jsonl", "[8]\n")
	d.holds("select/cls=a.one/flat/00000001.cls", "8")
}

func TestAViewTakesOnePassAtMost(t *testing.T) {
	const count = 5000
	for path, most := range map[string]int64{
		"shuffle/7/slice/3::8/samples/00000009": 0,
		"where/__index__>9":                     1,
		"where/class.label=3":                   count + 1,
		"shuffle/7/by/class.label/3":            count + 1,
	} {
		d := newDataset(t, count, labelled)
		for range 2 {
			if _, err := d.find(t.Context(), path); err != nil || d.reads.Load() > most {
				t.Errorf("%s took %d reads (%v)", path, d.reads.Load(), err)
			}
		}
	}
}

func TestAPassShowsItsProgressAndEndsWithItsReader(t *testing.T) {
	const count = 1 << 24
	for _, path := range []string{"where/class.label=3", "by/class.label", "columns/absent.jsonl"} {
		ctx, leave := context.WithCancel(t.Context())
		var d *dataset
		d = newDataset(t, count, func(i int64) []formats.Feature {
			if i == 2000 {
				if tasks := d.env.Tasks.Running(); len(tasks) != 1 || tasks[0].Total != count {
					t.Errorf("%s: the tasks are %v", path, tasks)
				}
				leave()
			}
			return labelled(i)
		})
		if _, err := d.find(ctx, path); !errors.Is(err, context.Canceled) || d.reads.Load() > count/2 {
			t.Errorf("%s gave %v after %d reads", path, err, d.reads.Load())
		}
		leave()
	}
}

func TestAnUnknownFieldNamesThoseThatThereAre(t *testing.T) {
	d := newDataset(t, 1002, func(i int64) []formats.Feature {
		if i == 1000 {
			return []formats.Feature{integers("late", 1)}
		}
		return labelled(i)
	})
	if _, err := d.find(t.Context(), "where/late"); !errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), `"class.label"`) {
		t.Errorf("got %v", err)
	}
	d.holds("slice/999:/columns/late.jsonl", "null\n[1]\nnull\n")
}
