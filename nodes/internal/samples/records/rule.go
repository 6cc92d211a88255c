package records

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/data/spec"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/tiles"
)

// maxUnpacked bounds the bytes that one feature of one record may expand to.
const maxUnpacked = 1 << 30

// applyRule turns a cell into the array that a rule describes.
func applyRule(ctx context.Context, rule *spec.Rule, cell formats.Cell) (formats.Cell, error) {
	if list, ok := cell.(*formats.List); ok && rule.Each && slices.Contains(rule.Shape, -1) {
		return applyToItems(ctx, rule, list)
	}
	u := unpacker{rule: rule, room: maxUnpacked}
	array, err := u.array(ctx, cell)
	if err == nil && rule.Shape != nil && !rule.Each {
		array, err = array.Reshape(rule.Shape)
	}
	if err == nil && rule.Type != nil {
		array, err = array.Cast(rule.Type.Shown())
	}
	if err != nil {
		return nil, err
	}
	numbers := numbersOf(array)
	if stored, ok := cell.(*formats.Numbers); ok && rule.Shape == nil {
		numbers.Bare = stored.Bare
	}
	return numbers, nil
}

func applyToItems(ctx context.Context, rule *spec.Rule, list *formats.List) (formats.Cell, error) {
	u := unpacker{rule: rule, room: maxUnpacked}
	items := make([]formats.Cell, len(list.Items))
	for i, item := range list.Items {
		array, err := u.array(ctx, item)
		if err != nil {
			return nil, fmt.Errorf("item %d: %w", i, err)
		}
		items[i] = numbersOf(array)
	}
	return &formats.List{Items: items}, nil
}

func numbersOf(array *tiles.Array) *formats.Numbers {
	return &formats.Numbers{Type: array.Type(), Shape: array.Shape(), Data: array.Bytes()}
}

type unpacker struct {
	rule *spec.Rule
	room int64
}

// array returns the numbers of a cell, with lists stacked.
func (u *unpacker) array(ctx context.Context, cell formats.Cell) (*tiles.Array, error) {
	if !u.rule.Each {
		cell = single(cell)
	}
	switch c := cell.(type) {
	case *formats.Numbers:
		switch {
		case c.Nulls != nil:
			return nil, errors.New("one of its items is null")
		case !u.rule.Unpacks():
			return tiles.Plain(c.Data, c.Type, c.Shape)
		case c.Data.Size() == 0: // An empty list may be stored with no kind.
			return u.empty()
		}
		return nil, errors.New(`it holds numbers, and "raw" and "tensor" are for bytes`)
	case *formats.Blob:
		return u.unpack(ctx, c.Data)
	case *formats.List:
		return u.stack(ctx, c.Items)
	case *formats.Struct:
		return nil, errors.New("it is a struct, which only {} keeps")
	}
	return nil, errors.New("it is null")
}

func (u *unpacker) unpack(ctx context.Context, data source.Source) (*tiles.Array, error) {
	if !u.rule.Unpacks() {
		return nil, errors.New(`it holds bytes; add "raw" or "tensor" to read them as numbers, or keep them with {}`)
	}
	unpacked, err := u.rule.Unpack(ctx, data, u.room)
	if err != nil {
		return nil, err
	}
	u.room -= max(unpacked.Data.Size()-data.Size(), 0)
	array, err := tiles.Plain(unpacked.Data, unpacked.Type, unpacked.Shape)
	if err == nil && u.rule.Each {
		return array.Reshape(u.rule.Shape)
	}
	return array, err
}

// empty returns the stack of no values.
func (u *unpacker) empty() (*tiles.Array, error) {
	t, shape := dtype.Float32, []int64{0}
	if u.rule.Raw != nil {
		t = *u.rule.Raw
	}
	if u.rule.Each {
		for _, n := range u.rule.Shape {
			shape = append(shape, max(n, 0))
		}
	}
	return tiles.Plain(source.Zeros(0), t, shape)
}

func (u *unpacker) stack(ctx context.Context, items []formats.Cell) (*tiles.Array, error) {
	if len(items) == 0 {
		return u.empty()
	}
	var first *tiles.Array
	parts := make([]source.Source, len(items))
	for i, item := range items {
		array, err := u.array(ctx, item)
		if err != nil {
			return nil, fmt.Errorf("item %d: %w", i, err)
		}
		if i == 0 {
			first = array
		} else if !slices.Equal(array.Shape(), first.Shape()) || !array.Type().Equal(first.Type()) {
			return nil, fmt.Errorf("its items do not stack: item 0 is %s %v and item %d is %s %v", first.Type(), first.Shape(), i, array.Type(), array.Shape())
		}
		parts[i] = array.Bytes()
	}
	return tiles.Plain(source.Concat(parts[0].Name(), parts...), first.Type(), append([]int64{int64(len(items))}, first.Shape()...))
}
