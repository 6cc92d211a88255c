package sampletree_test

import (
	"bytes"
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/internal/resources"
	"github.com/arrayfs/arrayfs/internal/resources/workers"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/nodes/internal/samples"
	"github.com/arrayfs/arrayfs/nodes/internal/samples/records"
	"github.com/arrayfs/arrayfs/nodes/internal/sampletree"
	"github.com/arrayfs/arrayfs/tiles"
)

const sampleCount, convertedSize, budget = 256, 320 << 10, 8 << 20

// A converter shows the number n as a file x.bin that repeats it, and counts how often it does.
type converter struct {
	samples.Opener
	t      *testing.T
	rt     *resources.Runtime
	root   node.Dir
	counts [sampleCount]atomic.Int32
	begun  chan byte
}

func newConverter(t *testing.T) *converter {
	c := &converter{t: t, rt: resources.New(resources.Options{CacheSize: budget}), begun: make(chan byte, 100*sampleCount)}
	t.Cleanup(c.rt.Close)
	part := &formats.Records{Source: source.Bytes("numbers", nil), Count: sampleCount, Record: func(_ context.Context, i int64) (*formats.Record, error) {
		cell := &formats.Numbers{Type: dtype.Uint8, Data: source.Bytes("n", []byte{byte(i)})}
		return &formats.Record{Features: []formats.Feature{{Name: "n", Cell: cell}}}, nil
	}}
	set, _, err := records.New(t.Context(), &formats.Env{Runtime: c.rt}, []*formats.Records{part}, source.Origin{})
	c.check(err)
	show := func(layout node.Layout, _ source.Origin) node.Dir { return &node.Fixed{Children: layout.Children} }
	c.root = show(sampletree.New(set, show, c), source.Origin{})
	return c
}

func (c *converter) check(err error) {
	if c.t.Helper(); err != nil {
		c.t.Fatal(err)
	}
}

func (c *converter) OpenArray(a *tiles.Array, origin source.Origin) node.Dir {
	return &node.Fixed{Children: []node.Child{node.Ready("x.bin", node.NewFile(repeated{a.Bytes(), c}, origin))}}
}

func (c *converter) Lookup(ctx context.Context, dir node.Dir, name string) (node.Node, error) {
	return dir.Lookup(ctx, name)
}

type repeated struct {
	source.Source
	by *converter
}

func (repeated) Size() int64           { return convertedSize }
func (repeated) Traits() source.Traits { return source.Traits{Decoded: "a test"} }

func (r repeated) ReadAt(ctx context.Context, p []byte, _ int64) (int, error) {
	err := source.ReadFull(ctx, r.Source, p[:1], 0)
	r.by.counts[p[0]].Add(1)
	r.by.begun <- p[0]
	return copy(p, bytes.Repeat(p[:1], len(p))), err
}

func (c *converter) find(path string) (at node.Node) {
	at = c.root
	for name := range strings.SplitSeq(path, "/") {
		var err error
		at, err = at.(node.Dir).Lookup(c.t.Context(), name)
		c.check(err)
	}
	return at
}

func (c *converter) read(file node.Node, off, n int64) []byte {
	content, err := file.(node.File).Content(c.t.Context())
	c.check(err)
	data, err := source.Read(c.t.Context(), content, off, n)
	c.check(err)
	return data
}

// await returns once the sample is being converted.
func (c *converter) await(n byte) {
	for <-c.begun != n {
	}
}

// total ends all work, and returns the number of conversions.
func (c *converter) total() (sum int) {
	c.rt.Workers.Close()
	for i := range c.counts {
		sum += int(c.counts[i].Load())
	}
	return sum
}

func TestEachConvertsNothingForAListingOrASize(t *testing.T) {
	c := newConverter(t)
	c.check(c.find("each/n/x.bin/flat").(node.Dir).List(t.Context(), 0, func(entry node.Entry) bool {
		attr, err := c.find("each/n/x.bin/flat/" + entry.Name).Attr(t.Context())
		if c.check(err); attr.Size != convertedSize {
			t.Errorf("%s has %d bytes", entry.Name, attr.Size)
		}
		return true
	}))
	_, err := c.find("each/n/x.bin/data.tar").Attr(t.Context())
	if c.check(err); c.total() != 0 {
		t.Errorf("%d samples were converted", c.total())
	}
}

func TestEachWorksALittleAheadOfAReaderInOrder(t *testing.T) {
	for view, layout := range map[string]string{"each/n/x.bin/slice/::-2": "flat/%08[1]d.bin", "slice/::-2/each/n/x.bin/select/y=bin": "samples/%08[2]d/sample.y"} {
		c := newConverter(t)
		// The kernel may have looked up every name long before.
		files := make([]node.Node, 100)
		for i := range files {
			files[i] = c.find(view + "/" + fmt.Sprintf(layout, 255-2*i, i))
		}
		for _, file := range files[:5] {
			c.read(file, 0, 1)
		}
		c.await(255 - 2*5)
		if total := c.total(); total > 5+8*workers.Cores {
			t.Errorf("%s: %d samples were converted for a reader of 5", view, total)
		}
	}
}

func TestEachWorksAheadInATar(t *testing.T) {
	c := newConverter(t)
	c.read(c.find("each/n/x.bin/data.tar"), 0, convertedSize)
	c.await(1)
}

func TestEachKeepsToTheBudgetOnTenTimesTheCache(t *testing.T) {
	c := newConverter(t)
	for i := range sampleCount {
		file := c.find(fmt.Sprintf("each/n/x.bin/flat/%08d.bin", i))
		for off := int64(0); off < convertedSize; off += convertedSize / 4 {
			if got := c.read(file, off, convertedSize/4); bytes.Count(got, []byte{byte(i)}) != len(got) {
				t.Fatalf("sample %d has the bytes of another", i)
			}
		}
		if used := c.rt.Cache.Stats().Used; used > budget+2*convertedSize {
			t.Fatalf("%d bytes are used", used)
		}
	}
	if total := c.total(); total > sampleCount*5/4 {
		t.Errorf("%d samples took %d conversions", sampleCount, total)
	}
}
