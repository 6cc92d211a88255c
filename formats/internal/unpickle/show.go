package unpickle

import (
	"fmt"
	"slices"
	"strconv"
	"sync"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/internal/children"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/resources/cache"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/tiles"
)

// A presenter makes datasets of one pickle's objects, which no longer change.
type presenter struct {
	cache *cache.Cache
	survey
	groups sync.Map // of *container to *formats.Group
}

func show(c *cache.Cache, src source.Source, root object, warnings []error) (formats.Dataset, error) {
	s := &presenter{cache: c, survey: survey{maxChildren: spareChildren + src.Size()}}
	s.of(root, 0)
	ds, err := s.dataset(root, src.Name())
	if err != nil {
		return nil, err
	}
	return formats.WithHeader(ds, formats.Header{Warnings: slices.Concat(warnings, ds.Describe().Warnings)}), nil
}

// dataset shows o, which messages call by name.
func (s *presenter) dataset(o object, name string) (formats.Dataset, error) {
	f := s.of(o, 0)
	if f.refusal != nil {
		return nil, fmt.Errorf("%s: %w", name, f.refusal)
	}
	switch o := o.(type) {
	case *array:
		return s.array(o, name)
	case *storage:
		return s.array(o.whole(), name)
	case *container:
		if o.kind == box {
			return s.dataset(o.items[0], name)
		}
		if f.isGroup {
			return s.group(o, name)
		}
	}
	return &formats.Value{Load: func() (value.Value, error) {
		v, err := converter{}.value(o)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		return v, nil
	}}, nil
}

func (s *presenter) array(a *array, name string) (formats.Dataset, error) {
	var data *tiles.Array
	var err error
	if a.view != nil {
		data, err = a.view.open(s.cache, name, a.item, a.shape)
	} else {
		data, err = a.packed.open(s.cache, name, a.item, a.shape)
	}
	if err != nil {
		return nil, err
	}
	return &formats.Array{Data: data}, nil
}

func (s *presenter) group(c *container, name string) (formats.Dataset, error) {
	if known, ok := s.groups.Load(c); ok {
		return known.(*formats.Group), nil
	}
	group := children.Numbered(len(c.items), func(i int) (formats.Dataset, error) {
		return s.dataset(c.items[i], name+": "+strconv.Itoa(i))
	})
	if c.kind == dict {
		keys := make([]string, len(c.items)/2)
		for i := range keys {
			var err error
			if keys[i], err = (converter{}).key(c.items[2*i]); err != nil {
				return nil, fmt.Errorf("%s: %w", name, err)
			}
		}
		group = children.Named(keys, func(i int) (formats.Dataset, error) { return s.dataset(c.items[2*i+1], name+": "+keys[i]) })
		if distinct, _ := group.Names(); len(distinct) < len(keys) {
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

func (done converter) value(o object) (v value.Value, err error) {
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
			v, err = done.container(c)
		} else {
			v, err = o.(*blob).value()
		}
		done[o] = v
	}
	return v, err
}

func (b *blob) value() (value.Value, error) {
	text, err := textOf(b)
	if b.isUnicode {
		return value.String(string(text)), err
	}
	return text, err
}

func (done converter) container(c *container) (value.Value, error) {
	var err error
	if c.kind != dict {
		items := make(value.List, len(c.items))
		for i := 0; i < len(items) && err == nil; i++ {
			items[i], err = done.value(c.items[i])
		}
		return items, err
	}
	pairs := make(value.Object, len(c.items)/2)
	for i := 0; i < len(pairs) && err == nil; i++ {
		if pairs[i].Key, err = done.key(c.items[2*i]); err == nil {
			pairs[i].Value, err = done.value(c.items[2*i+1])
		}
	}
	return pairs, err
}

func (done converter) key(o object) (string, error) {
	v, err := done.value(o)
	if err != nil {
		return "", err
	}
	return value.Key(v)
}
