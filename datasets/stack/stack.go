// Package stack joins datasets into one: Stack along a new first axis, Concat
// along the first axis they have. Groups are joined child by child. Both read
// only headers, and their results are safe for concurrent use.
package stack

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/resources"
	"github.com/arrayfs/arrayfs/internal/resources/cache"
	"github.com/arrayfs/arrayfs/internal/resources/workers"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

const (
	// maxChecked is how many members of a stack are opened at once. Those
	// between them are opened, and checked, when they are first read.
	maxChecked = 1024
	// memberCost is about the memory that an open member holds.
	memberCost = 4 << 10
)

// An Opener opens one of the places. It is called from many goroutines.
type Opener = func(context.Context, source.Place) (formats.Dataset, error)

// Stack joins equal datasets, in the order given, along a new first axis.
func Stack(ctx context.Context, env *formats.Env, places []source.Place, open Opener) (formats.Dataset, error) {
	return join(ctx, env, places, open, true)
}

// Concat joins datasets, in the order given, along their first axis.
func Concat(ctx context.Context, env *formats.Env, places []source.Place, open Opener) (formats.Dataset, error) {
	return join(ctx, env, places, open, false)
}

func join(ctx context.Context, env *formats.Env, places []source.Place, open Opener, newAxis bool) (formats.Dataset, error) {
	if len(places) == 0 {
		return nil, fault.Missingf("there are no files to join")
	}
	s := &sequence{
		rt: env.Runtime, newAxis: newAxis, count: len(places),
		name: func(i int) string { return places[i].Name() },
		open: func(ctx context.Context, i int) (formats.Dataset, error) { return open(ctx, places[i]) },
	}
	ds, err := s.join(ctx)
	if err == nil && len(s.checked) < len(places) { // The others are not open yet.
		for _, place := range places {
			ds.Describe().Origin = ds.Describe().Origin.With(place.Origin())
		}
	}
	return ds, err
}

// A sequence is the members to join: files, or the same child of each.
type sequence struct {
	rt      *resources.Runtime
	newAxis bool
	count   int
	name    func(i int) string
	open    func(ctx context.Context, i int) (formats.Dataset, error)

	// These are set by join.
	checked []member // ascending
	first   member   // the first that opened
	owner   cache.Owner
}

type member struct {
	index   int
	dataset formats.Dataset
	err     error
}

func (s *sequence) verb() string {
	if s.newAxis {
		return "stacked"
	}
	return "concatenated"
}

func (s *sequence) join(ctx context.Context) (formats.Dataset, error) {
	header, err := s.check(ctx)
	if err != nil {
		return nil, err
	}
	switch first := s.first.dataset.(type) {
	case *formats.Array:
		return s.array(ctx, header, first)
	case *formats.Group:
		return s.group(ctx, header, first)
	case *formats.Value:
		return s.values(header), nil
	}
	return nil, fault.Unsupportedf("%s: only arrays, pictures and groups of them can be %s, and this is %s; archives and records join as shards with no flag",
		s.name(s.first.index), s.verb(), s.first.dataset.Describe().Format)
}

// check opens the members that are compared at once. A stack knows the length
// of a damaged member, so there it is a warning and only its own reads fail.
func (s *sequence) check(ctx context.Context) (formats.Header, error) {
	s.openChecked(ctx)
	var header formats.Header
	for _, m := range s.checked {
		switch {
		case m.err == nil:
			if s.first.dataset == nil {
				s.first, header.Format = m, m.dataset.Describe().Format
			}
			header.Warnings = append(header.Warnings, m.dataset.Describe().Warnings...)
			header.Origin = header.Origin.With(formats.OriginOf(m.dataset))
		case s.newAxis && errors.Is(m.err, fault.ErrDamaged):
			header.Warnings = append(header.Warnings, m.err)
		case errors.Is(m.err, formats.ErrUnknown):
			return header, fault.Unsupportedf("%w; to leave it out, name the other files with a glob", m.err)
		default:
			return header, m.err
		}
	}
	if s.first.dataset == nil {
		return header, s.checked[0].err
	}
	return header, nil
}

// openChecked opens every member, or of a long stack some that are evenly spread.
func (s *sequence) openChecked(ctx context.Context) {
	n := s.count
	if s.newAxis {
		n = min(n, maxChecked)
	}
	s.checked, s.owner = make([]member, n), cache.NewOwner()
	errs := workers.Each(ctx, n, workers.Disk, func(k int) (err error) { // Opening mostly waits.
		m := &s.checked[k]
		m.index = k * (s.count - 1) / max(n-1, 1)
		m.dataset, err = s.open(ctx, m.index)
		return err
	})
	for k, err := range errs {
		s.checked[k].err = err
	}
}

// get returns member i, which must be of the first one's kind, T.
func get[T formats.Dataset](ctx context.Context, s *sequence, i int) (T, error) {
	var m member
	if k, ok := slices.BinarySearchFunc(s.checked, i, func(m member, i int) int { return m.index - i }); ok {
		m = s.checked[k]
	} else {
		m.dataset, m.err = cache.Value(ctx, s.rt.Cache, cache.Key{Owner: s.owner, Index: int64(i)}, func(ctx context.Context) (formats.Dataset, int64, error) {
			dataset, err := s.open(ctx, i)
			return dataset, memberCost, err
		})
	}
	dataset, ok := m.dataset.(T)
	if m.err == nil && !ok {
		m.err = s.unequal(i, kindOf(m.dataset), kindOf(s.first.dataset))
	}
	return dataset, m.err
}

// eachChecked visits the members that check opened, and stops at an error.
func eachChecked[T formats.Dataset](ctx context.Context, s *sequence, visit func(i int, dataset T) error) error {
	for _, m := range s.checked {
		if m.err != nil {
			continue
		}
		dataset, err := get[T](ctx, s, m.index)
		if err == nil {
			err = visit(m.index, dataset)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *sequence) unequal(i int, got, want string) error {
	return fault.Unsupportedf("%s: %s cannot be %s with %s, as %s has; name only the files that match",
		s.name(i), got, s.verb(), want, s.name(s.first.index))
}

func kindOf(dataset formats.Dataset) string {
	switch dataset.(type) {
	case *formats.Array:
		return "an array"
	case *formats.Group:
		return "a group"
	case *formats.Value:
		return "a plain value"
	}
	return fmt.Sprintf("a %s dataset", dataset.Describe().Format)
}
