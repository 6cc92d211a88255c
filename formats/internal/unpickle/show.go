package unpickle

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/internal/children"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/resources"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/tiles"
)

// A presenter makes datasets of one pickle's objects, which no longer change.
type presenter struct {
	rt *resources.Runtime
	survey
	groups sync.Map // of *container to *formats.Group
}

func show(ctx context.Context, rt *resources.Runtime, src source.Source, root object, warnings []error) (formats.Dataset, error) {
	s := &presenter{rt: rt, survey: survey{maxChildren: spareChildren + src.Size()}}
	s.of(root, 0)
	ds, err := s.dataset(ctx, root, src.Name())
	if err != nil {
		return nil, err
	}
	return formats.WithHeader(ds, formats.Header{Warnings: slices.Concat(warnings, ds.Describe().Warnings)}), nil
}

// dataset shows o, which messages call by name.
func (s *presenter) dataset(ctx context.Context, o object, name string) (formats.Dataset, error) {
	f := s.of(o, 0)
	if f.refusal != nil {
		return nil, fmt.Errorf("%s: %w", name, f.refusal)
	}
	switch o := o.(type) {
	case *array:
		return s.array(ctx, o, name)
	case *storage:
		return s.array(ctx, o.whole(), name)
	case *container:
		if o.kind == box {
			return s.dataset(ctx, o.items[0], name)
		}
		if f.isGroup {
			return s.group(ctx, o, name)
		}
	}
	return &formats.Value{Strings: stringsOf(o, name), Load: func(ctx context.Context) (value.Value, error) {
		v, err := converter{}.value(ctx, o)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		return v, nil
	}}, nil
}

// stringsOf returns nil unless o is a list of strings or bytes.
func stringsOf(o object, name string) *formats.ByteRows {
	c, ok := o.(*container)
	if !ok || c.kind != list || len(c.items) == 0 {
		return nil
	}
	for _, item := range c.items {
		switch item.(type) {
		case value.Text, *blob:
		default:
			return nil
		}
	}
	return &formats.ByteRows{Count: int64(len(c.items)), Row: func(ctx context.Context, i int64) (source.Source, error) {
		return contentOf(ctx, c.items[i], name+": row "+strconv.FormatInt(i, 10))
	}}
}

func (s *presenter) array(ctx context.Context, a *array, name string) (formats.Dataset, error) {
	var data *tiles.Array
	var err error
	if a.view != nil {
		data, err = a.view.open(s.rt, name, a.item, a.shape)
	} else {
		data, err = a.packed.open(ctx, s.rt, name, a.item, a.shape)
	}
	if err != nil {
		return nil, err
	}
	return &formats.Array{Data: data}, nil
}

func (s *presenter) group(ctx context.Context, c *container, name string) (formats.Dataset, error) {
	if known, ok := s.groups.Load(c); ok {
		return known.(*formats.Group), nil
	}
	group := children.Numbered(len(c.items), func(ctx context.Context, i int) (formats.Dataset, error) {
		return s.dataset(ctx, c.items[i], name+": "+strconv.Itoa(i))
	})
	if c.kind == dict {
		keys := make([]string, len(c.items)/2)
		for i := range keys {
			var err error
			if keys[i], err = (converter{}).key(ctx, c.items[2*i]); err != nil {
				return nil, fmt.Errorf("%s: %w", name, err)
			}
		}
		group = children.Named(keys, func(ctx context.Context, i int) (formats.Dataset, error) {
			return s.dataset(ctx, c.items[2*i+1], name+": "+keys[i])
		})
		if distinct, _ := group.Names(ctx); len(distinct) < len(keys) {
			group.Warnings = []error{fault.Unsupportedf(`%s: %d keys are spelled as a later one is, as 1 and "1" are, and are left out`, name, len(keys)-len(distinct))}
		}
	}
	if s.circular {
		group.ID = fmt.Sprintf("%p", c)
	}
	s.groups.Store(c, group)
	return group, nil
}

// A converter makes plain data of objects that the survey has passed. What the
// pickle shares, the result shares too.
type converter map[object]value.Value

func (done converter) value(ctx context.Context, o object) (v value.Value, err error) {
	switch o := o.(type) {
	case value.Value:
		return o, nil
	case global:
		return value.Text(o), nil
	case *itemType:
		if o.objects {
			return value.Text("|O"), nil
		}
		return o.item.Descr(), nil
	case *blob, *container:
		if known, ok := done[o]; ok {
			return known, nil
		}
		if c, ok := o.(*container); ok {
			v, err = done.container(ctx, c)
		} else {
			v, err = o.(*blob).value(ctx)
		}
		done[o] = v
	}
	return v, err
}

func (b *blob) value(ctx context.Context) (value.Value, error) {
	text, err := textOf(ctx, b)
	if b.isUnicode {
		return value.String(string(text)), err
	}
	return text, err
}

func (done converter) container(ctx context.Context, c *container) (value.Value, error) {
	var err error
	if c.kind != dict {
		items := make(value.List, len(c.items))
		for i := 0; i < len(items) && err == nil; i++ {
			items[i], err = done.value(ctx, c.items[i])
		}
		return items, err
	}
	pairs := make(value.Object, len(c.items)/2)
	for i := 0; i < len(pairs) && err == nil; i++ {
		if pairs[i].Key, err = done.key(ctx, c.items[2*i]); err == nil {
			pairs[i].Value, err = done.value(ctx, c.items[2*i+1])
		}
	}
	return pairs, err
}

func (done converter) key(ctx context.Context, o object) (string, error) {
	v, err := done.value(ctx, o)
	if err != nil {
		return "", err
	}
	return value.Key(v)
}
