// Package sampletar lays out samples as WebDataset shards: tar/, tar/N/ and
// data.tar. Start at Dir and File. Its nodes are safe for concurrent use.
//
// No tar is ever made. A shard is measured when it is asked for, and a read
// then gathers headers, which are written on the spot, and the members' own
// bytes, which are lent. Since the order of the members is known, they are
// fetched ahead of the reader however they are scattered.
package sampletar

import (
	"context"
	"fmt"
	"io/fs"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/internal/resources/cache"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/nodes/internal/samples"
)

const (
	defaultCount = 1000
	suffix       = ".tar"
)

// Dir returns tar/.
func Dir(view *samples.View, origin source.Origin) node.Dir {
	return &topDir{newSeries(view, origin, defaultCount)}
}

// File returns data.tar.
func File(view *samples.View, origin source.Origin) node.File {
	return newSeries(view, origin, max(view.Count(), 1)).file(0)
}

// A series is a view cut into shards of one count of samples.
type series struct {
	*samples.Header
	view     *samples.View
	origin   source.Origin
	perShard int64
	remote   bool
	// shards are cached by their number, and batches by their first position in the view.
	shards, batches cache.Owner
	// latest is the number of the shard that a reader last began.
	latest atomic.Int64
}

func newSeries(view *samples.View, origin source.Origin, perShard int64) *series {
	s := &series{Header: view.Describe(), view: view, origin: origin, perShard: perShard, shards: cache.NewOwner(), batches: cache.NewOwner()}
	if s.Count > 0 { // Local and remote shards may be mixed.
		s.remote = source.TraitsOf(view.Shard(0)).Remote || source.TraitsOf(view.Shard(s.Count-1)).Remote
	}
	return s
}

func (s *series) count() int64 { return (s.view.Count() + s.perShard - 1) / s.perShard }

func (s *series) Attr(context.Context) (node.Attr, error) { return node.DirAttr(s.origin), nil }

func (s *series) Lookup(_ context.Context, name string) (node.Node, error) {
	digits, isTar := strings.CutSuffix(name, suffix)
	number, isNumber := node.ParseNumber(digits)
	switch {
	case !isTar:
		return nil, fs.ErrNotExist
	case !isNumber:
		return nil, fault.Missingf("%s: there is no shard %q; a shard's number has 8 digits, as in 00000000.tar", s.Name, name)
	case number >= s.count():
		return nil, fault.Missingf("%s: there is no shard %s; %d samples make %d shards of up to %d, numbered from zero", s.Name, name, s.view.Count(), s.count(), s.perShard)
	}
	return s.file(number), nil
}

// List gives no nodes, since a shard's size costs measuring it.
func (s *series) List(_ context.Context, from int64, yield func(node.Entry) bool) error {
	for i := from; i < s.count(); i++ {
		if !yield(node.Entry{Name: node.Number(i) + suffix, Next: i + 1}) {
			break
		}
	}
	return nil
}

func (s *series) shardName(number int64) string {
	return fmt.Sprintf("%s: shard %d of %d samples each", s.Name, number, s.perShard)
}

// A topDir also opens other counts by name.
type topDir struct{ *series }

func (d *topDir) Lookup(ctx context.Context, name string) (node.Node, error) {
	if strings.Contains(name, ".") {
		return d.series.Lookup(ctx, name)
	}
	count, err := strconv.ParseUint(name, 10, 63)
	if err != nil || count == 0 {
		return nil, fault.Missingf("%s: tar/%s: write how many samples a shard holds, as in tar/5000/00000000.tar", d.Name, name)
	}
	return newSeries(d.view, d.origin, min(int64(count), max(d.view.Count(), 1))), nil
}
