// Package records gives record files as a set of samples, each of which is a
// tree of folders. It knows no one format. Start at New.
package records

import (
	"context"
	"io/fs"
	"slices"
	"sort"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/internal/resources/cache"
	"github.com/arrayfs/arrayfs/internal/resources/lazy"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/nodes/internal/samples"
)

// A reader in order has at most this many records, and bytes of them, parsed ahead of it.
const (
	aheadRecords = 128
	aheadBytes   = 8 << 20
)

// New returns parts, of which there is at least one, as a set whose samples
// number on through them. The layout has only warnings.
func New(ctx context.Context, env *formats.Env, parts []*formats.Records, origin source.Origin) (samples.Set, node.Layout, error) {
	t := &tree{env: env, parts: parts, origin: origin, owner: cache.NewOwner(), starts: make([]int64, len(parts)+1)}
	for i, part := range parts {
		if part.Count > samples.MaxCount-t.starts[i] {
			return nil, node.Layout{}, fault.Unsupportedf("%s: its samples are past the limit of %d", part.Source.Name(), int64(samples.MaxCount))
		}
		t.starts[i+1] = t.starts[i] + part.Count
	}
	t.header = samples.Header{Env: env, Name: parts[0].Source.Name(), Count: t.starts[len(parts)], Origin: origin, HasFolder: t.hasFolder}
	t.header.Declared = !slices.ContainsFunc(parts, func(part *formats.Records) bool { return part.Schema == nil })
	var differing []error
	t.header.Classes, differing = commonClasses(env, parts)
	return t, node.Layout{Warnings: append(t.trySpec(ctx), differing...)}, nil
}

// tree implements samples.Set.
type tree struct {
	env     *formats.Env
	header  samples.Header
	parts   []*formats.Records
	starts  []int64 // the first sample of each part, then the count
	origin  source.Origin
	owner   cache.Owner // of parsed samples, by number
	folders lazy.Value[map[string]bool]
}

func (t *tree) Describe() *samples.Header   { return &t.header }
func (t *tree) Shard(i int64) source.Source { return t.parts[t.partOf(i)].Source }
func (t *tree) Dir(i int64) node.Dir        { return &directory{tree: t, sample: i} }

func (t *tree) Key(_ context.Context, i int64) (string, fs.FileMode, error) {
	return node.Number(i), 0, nil
}

func (t *tree) Prepare(ctx context.Context, i int64) error {
	_, err := t.parse(ctx, i)
	return err
}

// Window is 0 for remote and compressed sources, which read ahead by themselves.
func (t *tree) Window(ctx context.Context, i int64) int64 {
	s, err := t.parse(ctx, i)
	if err != nil || s.Stored == nil {
		return 0
	}
	if traits := source.TraitsOf(s.part.Source); traits.Remote || traits.Decoded != "" {
		return 0
	}
	return min(aheadRecords, aheadBytes/max(s.Stored.Size(), 1))
}

// trySpec warns if the first sample lacks a feature of --spec, as it does after a slip in a name.
func (t *tree) trySpec(ctx context.Context) []error {
	if t.env.Spec == nil || t.header.Count == 0 {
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

func (t *tree) partOf(i int64) int {
	return sort.Search(len(t.parts), func(p int) bool { return t.starts[p+1] > i })
}

// row reads record i, past the cache.
func (t *tree) row(ctx context.Context, i int64) (*row, error) {
	p := t.partOf(i)
	r := &row{env: t.env, part: t.parts[p], number: i - t.starts[p]}
	var err error
	if r.Record, err = r.part.Record(ctx, r.number); err != nil {
		return nil, node.Unreadable(err)
	}
	return r, nil
}

// parse returns record i, laid out.
func (t *tree) parse(ctx context.Context, i int64) (*sample, error) {
	return cache.Value(ctx, t.env.Cache, cache.Key{Owner: t.owner, Index: i}, func(ctx context.Context) (*sample, int64, error) {
		r, err := t.row(ctx, i)
		if err != nil {
			return nil, 0, err
		}
		return newSample(r)
	})
}
