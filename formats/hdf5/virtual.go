package hdf5

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/arrayfs/arrayfs/formats/hdf5/internal/disk"
	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/data/shapes"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/resources/lazy"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/tiles"
)

const (
	// maxNesting bounds virtual datasets that are made of virtual datasets.
	maxNesting = 8
	// maxSeries bounds the sources that names with "%b" stand for.
	maxSeries = 1 << 20
)

// A virtual plans a virtual dataset. It opens a source only when that is read,
// unless the shape depends on it.
type virtual struct {
	dataset
	item      dtype.Type // as it is served
	inner     []int64    // the axes of an array type
	shape     []int64
	suppliers map[[2]string]*supplier
	parts     []*part
}

// A part is one mapping, whose names have no "%b".
type part struct {
	disk.Mapping
	supplier *supplier
	picks    int64 // along an unlimited axis

	to   *selection
	from lazy.Value[feed]
}

func (d dataset) planVirtual(ctx context.Context, item dtype.Type, inner []int64) (*virtual, error) {
	if d.nesting >= maxNesting {
		return nil, fault.Unsupportedf("%s: virtual datasets form a loop, or nest deeper than the limit of %d", d.object, maxNesting)
	}
	v := &virtual{dataset: d, item: item.Shown(), inner: inner, suppliers: map[[2]string]*supplier{}}
	if err := v.addParts(ctx); err != nil {
		return nil, err
	}
	v.setShape()
	_, ok := disk.Product(slices.Concat(v.shape, inner, []int64{int64(max(v.item.Size, d.Type.Size))})...)
	if !ok {
		return nil, fault.Unsupportedf("%s: its sources give it the shape %v, which is too large to address", d.object, v.shape)
	}
	for _, p := range v.parts {
		if p.to, ok = newSelection(p.To, v.shape, p.picks); !ok {
			return nil, fault.Unsupportedf("%s: the place of its source %q does not fit its shape %v", d.object, p.Dataset, v.shape)
		}
	}
	return v, nil
}

func (d dataset) virtualArray(ctx context.Context, item dtype.Type, inner []int64) (*tiles.Array, error) {
	v, err := d.planVirtual(ctx, item, inner)
	if err != nil {
		return nil, err
	}
	shape := slices.Concat(v.shape, inner)
	background, err := tiles.Plain(d.filled(shapes.Product(shape)*int64(item.Size), d.shownFill), item, shape)
	if err != nil {
		return nil, err
	}
	return tiles.Plain(newMosaic(v, background.Bytes()), v.item, shape)
}

// loadVirtual returns items that point elsewhere, each read through its own file.
func (d dataset) loadVirtual(ctx context.Context) (value.Value, error) {
	item, inner := itemOf(d.Type)
	v, err := d.planVirtual(ctx, item, inner)
	if err != nil {
		return nil, err
	}
	values, count := newValuer(d.file, maxValueMemory), shapes.Product(v.shape)
	if err := values.spend(count, valueCost); err != nil {
		return nil, d.wrap(err)
	}
	fill, err := values.item(ctx, d.Type, d.storedFill())
	if err != nil {
		return nil, d.wrap(err)
	}
	all, size := slices.Repeat(value.List{fill}, int(count)), int64(d.Type.Size)
	for _, p := range v.parts {
		from, err := v.feed(ctx, p)
		if err != nil {
			return nil, err
		}
		values.file = from.dataset.file
		for rank := range p.to.count {
			at, _ := p.to.locate(rank)
			off, _ := from.locate(rank)
			item, err := source.Read(ctx, from.items, off*size, size)
			if err == nil {
				err = values.spend(1, valueCost)
			}
			if err == nil {
				all[at], err = values.item(ctx, from.dataset.Type, item)
			}
			if err != nil {
				return nil, d.wrap(err)
			}
		}
	}
	content, err := values.nest(v.shape, 0, func(i int) (value.Value, error) { return all[i], nil })
	return content, d.wrap(err)
}

func unlimitedAxis(s disk.Selection) int { return slices.IndexFunc(s.Regular, isUnlimited) }

func (v *virtual) addParts(ctx context.Context) (err error) {
	for _, m := range v.Mappings {
		switch to := unlimitedAxis(m.To); {
		case to < 0:
			v.parts = append(v.parts, v.newPart(m, 0))
		case len(m.To.Regular) != len(v.Shape):
			err = fault.Damagedf("%s: the place of its source %q has the wrong number of axes", v.object, m.Dataset)
		case unlimitedAxis(m.From) < 0:
			err = v.addSeries(ctx, m, to)
		default:
			err = v.addGrowing(ctx, m)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (v *virtual) newPart(m disk.Mapping, block int) *part {
	expand := strings.NewReplacer("%%", "%", "%b", strconv.Itoa(block)).Replace
	if strings.Contains(m.File+m.Dataset, "%") {
		m.File, m.Dataset = expand(m.File), expand(m.Dataset)
	}
	key := [2]string{m.File, m.Dataset}
	if v.suppliers[key] == nil {
		v.suppliers[key] = &supplier{file: m.File, dataset: m.Dataset}
	}
	return &part{Mapping: m, supplier: v.suppliers[key]}
}

// addGrowing adds a mapping that takes as much as its source holds.
func (v *virtual) addGrowing(ctx context.Context, m disk.Mapping) error {
	p := v.newPart(m, 0)
	s, err := v.open(ctx, p.supplier)
	if err != nil {
		return v.dangling(err, "a virtual mapping")
	}
	axis := unlimitedAxis(m.From)
	from, ok := spanOf(m.From.Regular[axis], 0)
	if !ok || axis >= len(s.shape) {
		return v.misfit(p, s)
	}
	p.picks = from.picksBefore(s.shape[axis])
	v.parts = append(v.parts, p)
	return nil
}

// addSeries adds a mapping for each block along an axis, up to the first whose source is missing.
func (v *virtual) addSeries(ctx context.Context, m disk.Mapping, axis int) error {
	slab := m.To.Regular[axis]
	if _, ok := disk.Product(slab.Stride, maxSeries); !ok || slab.Block < 1 || !strings.Contains(m.File+m.Dataset, "%b") {
		return fault.Damagedf("%s: its source %q is limited, but its place is not", v.object, m.Dataset)
	}
	for block := 0; len(v.parts) < maxSeries; block++ {
		p := v.newPart(m, block)
		if _, err := v.find(ctx, new(resolver), p.supplier); errors.Is(err, fs.ErrNotExist) {
			return nil
		} else if err != nil {
			return err
		}
		p.To.Regular = slices.Clone(m.To.Regular)
		p.To.Regular[axis] = disk.Slab{Start: slab.Start + int64(block)*slab.Stride, Count: 1, Block: slab.Block}
		v.parts = append(v.parts, p)
	}
	return fault.Unsupportedf("%s: it has more sources than the limit of %d", v.object, maxSeries)
}

// setShape ends each axis along which a mapping is unlimited with its last part.
func (v *virtual) setShape() {
	v.shape = slices.Clone(v.Shape)
	grows := make([]bool, len(v.shape))
	for _, m := range v.Mappings {
		if axis := unlimitedAxis(m.To); axis >= 0 {
			grows[axis], v.shape[axis] = true, 0
		}
	}
	for _, p := range v.parts {
		reach(v.shape, p.To, p.picks, func(axis int) bool { return grows[axis] })
	}
}
