package stack

import (
	"context"
	"errors"
	"io/fs"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/fault"
)

// group lists every child that a checked member has. One that some member
// lacks is listed too, and fails when it is opened.
func (s *sequence) group(ctx context.Context, header formats.Header, first *formats.Group) (formats.Dataset, error) {
	var names []string
	known := map[string]bool{}
	err := eachChecked(ctx, s, func(_ int, g *formats.Group) error {
		own, err := g.Names(ctx)
		for _, name := range own {
			if !known[name] {
				names, known[name] = append(names, name), true
			}
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return &formats.Group{
		Header: header, Attrs: first.Attrs, ID: first.ID,
		Names: func(context.Context) ([]string, error) { return names, nil },
		Child: func(ctx context.Context, name string) (formats.Dataset, error) {
			if !known[name] {
				return nil, fault.Missingf("%s has no %q", s.name(s.first.index), name)
			}
			return s.child(name).join(ctx)
		},
	}, nil
}

// child is the sequence of each group's child of one name.
func (s *sequence) child(name string) *sequence {
	return &sequence{
		rt: s.rt, newAxis: s.newAxis, count: s.count,
		name: func(i int) string { return s.name(i) + ": " + name },
		open: func(ctx context.Context, i int) (formats.Dataset, error) {
			g, err := get[*formats.Group](ctx, s, i)
			if err != nil {
				return nil, err
			}
			child, err := g.Child(ctx, name)
			if errors.Is(err, fs.ErrNotExist) {
				return nil, fault.Unsupportedf("%s has no %q, which others have, so it cannot be %s", s.name(i), name, s.verb())
			}
			return child, err
		},
	}
}

// values makes a list of plain values. Concatenating splices those that are lists.
func (s *sequence) values(header formats.Header) formats.Dataset {
	return &formats.Value{Header: header, Load: func(ctx context.Context) (value.Value, error) {
		all := value.List{}
		for i := range s.count {
			member, err := get[*formats.Value](ctx, s, i)
			if err != nil {
				return nil, err
			}
			v, err := member.Load(ctx)
			if err != nil {
				return nil, err
			}
			if list, ok := v.(value.List); ok && !s.newAxis {
				all = append(all, list...)
			} else {
				all = append(all, v)
			}
		}
		return all, nil
	}}
}
