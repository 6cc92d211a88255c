package records

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/data/spec"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/internal/resources/cache"
	"github.com/arrayfs/arrayfs/nodes/internal/samples"
)

// The names that the tree keeps for entries of a sample, in every format.
const (
	listsName  = "feature_lists"
	jsonName   = "record.json"
	storedName = "record.pb"
)

// A row is a record and where it comes from.
type row struct {
	*formats.Record
	env    *formats.Env
	part   *formats.Records
	number int64 // in part
}

func (r *row) name() string { return fmt.Sprintf("%s: record %d", r.part.Source.Name(), r.number) }

// keeps reports whether --spec, if there is one, names the feature.
func keeps(env *formats.Env, name string) bool { return env.Spec == nil || env.Spec.Rules[name] != nil }

// checkComplete fails if the record lacks a feature that --spec names.
func (r *row) checkComplete() error {
	if r.env.Spec == nil {
		return nil
	}
	absent := maps.Clone(r.env.Spec.Rules)
	for _, f := range r.Features {
		delete(absent, f.Name)
	}
	if len(absent) > 0 {
		return r.lacks(slices.Min(slices.Collect(maps.Keys(absent))))
	}
	return nil
}

func (r *row) lacks(name string) error {
	return fault.Unsupportedf("%s has no feature %q, which %s names; mount it without --spec to see what it has", r.name(), name, r.env.Spec.Source)
}

// typedBy returns the specs that change a feature, in the order they apply.
func (r *row) typedBy(name string) (specs []*spec.Spec) {
	for _, s := range [...]*spec.Spec{r.part.Types, r.env.Spec} {
		if s == nil || s.Rules[name] == nil || s.Rules[name].Keeps() {
			continue
		}
		if s.Rules[name].Unpacks() {
			specs = nil // It wants the stored bytes.
		}
		specs = append(specs, s)
	}
	return specs
}

// cell reads feature i and applies the specs to it. Unless keep is nil, the
// leaves that it refuses may be null.
func (r *row) cell(ctx context.Context, i int, keep func(path string, binary bool) bool) (cell formats.Cell, err error) {
	f := r.Features[i]
	specs := r.typedBy(f.Name)
	if cell = f.Cell; r.LoadPart != nil && keep != nil && specs == nil {
		cell, err = r.LoadPart(ctx, i, keep)
	} else if r.Load != nil {
		cell, err = r.Load(ctx, i)
	}
	if err != nil {
		return nil, node.Unreadable(err)
	}
	for _, s := range specs {
		if cell, err = applyRule(ctx, s.Rules[f.Name], cell); fault.IsTransient(err) {
			return nil, err
		} else if err != nil {
			return nil, fault.Unsupportedf("%s: feature %q does not fit %s: %s", r.name(), f.Name, s.Source, err.Error())
		}
	}
	return cell, nil
}

// A sample is a row laid out as folders.
type sample struct {
	*row
	root []member
	// owner keys the cells that are read on demand, by their feature's position.
	owner cache.Owner
}

// newSample also returns about how much memory the sample holds.
func newSample(r *row) (*sample, int64, error) {
	if err := r.checkComplete(); err != nil {
		return nil, 0, err
	}
	s := &sample{row: r, owner: cache.NewOwner()}
	cost := int64(sampleCost)
	paths := make([]member, 0, len(r.Features))
	for i, f := range r.Features {
		cost += memberCost + int64(len(f.Name)) + samples.CostOf(f.Cell)
		if !keeps(r.env, f.Name) {
			continue
		}
		m := member{stem: pathOf(f), cell: f.Cell}
		depth := strings.Count(f.Name, "/")
		if depth > maxNameDepth {
			return nil, 0, fault.Unsupportedf("%s: feature %.80q is past the limit of %d slashes in a name", r.name(), f.Name, maxNameDepth)
		}
		cost += memberCost * int64(depth)
		typed := r.typedBy(f.Name) != nil
		if typed {
			m.cell = new(formats.Numbers)
		}
		if typed || r.Load != nil {
			m.load = func(ctx context.Context) (formats.Cell, error) { return s.cached(ctx, i) }
		}
		paths = append(paths, m)
	}
	s.root = group(paths)
	return s, cost, nil
}

// cached is cell, through the cache.
func (s *sample) cached(ctx context.Context, i int) (formats.Cell, error) {
	return cache.Value(ctx, s.env.Cache, cache.Key{Owner: s.owner, Index: int64(i)}, func(ctx context.Context) (formats.Cell, int64, error) {
		cell, err := s.cell(ctx, i, nil)
		return cell, memberCost + samples.CostOf(cell), err
	})
}

// Rough sizes in memory, with what the cache and the allocator add.
const (
	sampleCost = 512
	memberCost = 160
)
