// Package recordtree lays out records as directories: samples/, with a folder
// for each record, and columns/, with a file for each feature. It knows no one
// format. Start at New. Its nodes are safe for concurrent use.
package recordtree

import (
	"context"
	"io/fs"
	"sort"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/internal/resources/cache"
	"github.com/arrayfs/arrayfs/internal/resources/workers"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// maxSamples keeps every position in a listing far from overflow.
const maxSamples = 1 << 48

// New lays out parts as one dataset, whose samples number on through them.
func New(ctx context.Context, env *formats.Env, parts []*formats.Records, origin source.Origin) (node.Layout, error) {
	t := &tree{env: env, parts: parts, origin: origin, owner: cache.NewOwner(), starts: make([]int64, len(parts)+1)}
	t.ahead.workers.SetLimit(workers.Cores)
	for i, part := range parts {
		if part.Count > maxSamples-t.starts[i] {
			return node.Layout{}, fault.Unsupportedf("%s: its samples are past the limit of %d", part.Source.Name(), int64(maxSamples))
		}
		t.starts[i+1] = t.starts[i] + part.Count
	}
	samples := &node.Numbered{
		Origin: origin, Count: t.count(), Type: fs.ModeDir,
		Open: func(i int64) (node.Node, error) { return &directory{tree: t, sample: i}, nil },
	}
	return node.Layout{
		Info:     value.Object{}.With("samples", value.Int(t.count())),
		Warnings: t.trySpec(ctx),
		Children: []node.Child{
			node.Ready("samples", samples),
			node.Ready("columns", &columnDir{columns: &columns{tree: t, files: map[string]node.File{}}}),
		},
	}, nil
}

type tree struct {
	env    *formats.Env
	parts  []*formats.Records
	starts []int64 // the first sample of each part, then the count
	origin source.Origin
	owner  cache.Owner // of parsed samples, by number
	npy    npyForms
	ahead  ahead
}

func (t *tree) count() int64 { return t.starts[len(t.parts)] }

// trySpec warns if the first sample lacks a feature of --spec, as it does after a slip in a name.
func (t *tree) trySpec(ctx context.Context) []error {
	if t.env.Spec == nil || t.count() == 0 {
		return nil
	}
	// Damage is for the reads of that sample to report.
	if r, err := t.row(ctx, 0); err == nil {
		if err := r.checkComplete(); err != nil {
			return []error{err}
		}
	}
	return nil
}

// row reads record i, past the cache.
func (t *tree) row(ctx context.Context, i int64) (*row, error) {
	p := sort.Search(len(t.parts), func(p int) bool { return t.starts[p+1] > i })
	r := &row{env: t.env, part: t.parts[p], number: i - t.starts[p]}
	var err error
	if r.Record, err = r.part.Record(ctx, r.number); err != nil {
		return nil, node.Unreadable(err)
	}
	return r, nil
}

// sample returns record i, laid out.
func (t *tree) sample(ctx context.Context, i int64) (*sample, error) {
	s, err := t.parse(ctx, i)
	if err == nil {
		t.parseAhead(ctx, i, s)
	}
	return s, err
}

func (t *tree) parse(ctx context.Context, i int64) (*sample, error) {
	return cache.Value(ctx, t.env.Cache, cache.Key{Owner: t.owner, Index: i}, func(ctx context.Context) (*sample, int64, error) {
		r, err := t.row(ctx, i)
		if err != nil {
			return nil, 0, err
		}
		return newSample(r)
	})
}
