package mat

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/internal/children"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/resources"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

const (
	// maxMembers bounds the cells of one array, and the fields of all the structs of one.
	maxMembers = 1 << 24
	// maxBareStructs bounds an array of structs with no fields, which takes no room in the file.
	maxBareStructs = 1 << 16
	maxFieldNames  = 16 << 20
)

// members are the matrices inside a cell or struct array, up to any damage.
type members struct {
	parent   *matrix
	elements []element
	damage   error
}

func (m *matrix) members(ctx context.Context, perItem int64) (*members, error) {
	if perItem == 0 && m.count > maxBareStructs || perItem > 0 && m.count > maxMembers/perItem {
		return nil, source.Unsupportedf(m.src, "offset %d: an array of shape %d is past the limit of cells and fields", m.at, m.shape)
	}
	found := &members{parent: m}
	for range m.count * perItem {
		e, err := m.next(ctx)
		if err == nil && e.kind != miMatrix {
			err = m.damagedf("an element of type %d stands where an array belongs", e.kind)
		}
		if errors.Is(err, fault.ErrDamaged) {
			found.damage = err
			break
		} else if err != nil {
			return nil, err
		}
		found.elements = append(found.elements, e)
	}
	return found, nil
}

func (s *members) open(ctx context.Context, rt *resources.Runtime, i, depth int) (formats.Dataset, error) {
	if i >= len(s.elements) {
		return nil, s.damage
	}
	return openMatrix(ctx, rt, s.parent.inside(s.elements[i]), depth+1)
}

// byPosition returns the group of the array's items. The first that is lost is the last listed.
func (s *members) byPosition(perItem int, open children.Opener) *formats.Group {
	count := int(s.parent.count)
	if s.damage != nil {
		count = len(s.elements)/perItem + 1
	}
	group := s.warned(children.Numbered(count, open))
	group.Attrs = value.Object{}.With("shape", value.Ints(s.parent.shape))
	return group
}

func (s *members) warned(group *formats.Group) *formats.Group {
	if s.damage != nil {
		group.Warnings = []error{s.damage}
	}
	return group
}

func (m *matrix) cells(ctx context.Context, rt *resources.Runtime, depth int) (formats.Dataset, error) {
	cells, err := m.members(ctx, 1)
	if err != nil {
		return nil, err
	}
	return cells.byPosition(1, func(ctx context.Context, i int) (formats.Dataset, error) { return cells.open(ctx, rt, i, depth) }), nil
}

func (m *matrix) structs(ctx context.Context, rt *resources.Runtime, depth int) (formats.Dataset, error) {
	names, err := m.fieldNames(ctx)
	if err != nil {
		return nil, err
	}
	fields, err := m.members(ctx, int64(len(names)))
	if err != nil {
		return nil, err
	}
	one := func(i int) *formats.Group {
		return children.Named(names, func(ctx context.Context, field int) (formats.Dataset, error) {
			return fields.open(ctx, rt, i*len(names)+field, depth)
		})
	}
	if m.count == 1 {
		return fields.warned(one(0)), nil
	}
	return fields.byPosition(len(names), func(_ context.Context, i int) (formats.Dataset, error) { return one(i), nil }), nil
}

// fieldNames tells repeated names apart as scipy does: x, _1_x, _2_x.
func (m *matrix) fieldNames(ctx context.Context) ([]string, error) {
	width, err := m.words(ctx, "the width of a field's name", 1)
	if err != nil {
		return nil, err
	}
	text, err := m.text(ctx, maxFieldNames)
	if err != nil || len(text) == 0 {
		return nil, err
	}
	if width[0] <= 0 || int64(len(text))%width[0] != 0 {
		return nil, m.damagedf("%d bytes are no list of names of %d bytes each", len(text), width[0])
	}
	var names []string
	repeats := map[string]int{}
	for padded := range slices.Chunk(text, int(width[0])) {
		stored, _, _ := bytes.Cut(padded, []byte{0})
		name := string(stored)
		if name == "" {
			return nil, m.damagedf("a field has no name")
		}
		if repeats[name]++; repeats[name] > 1 {
			name = fmt.Sprintf("_%d_%s", repeats[name]-1, name)
		}
		names = append(names, name)
	}
	return names, nil
}
