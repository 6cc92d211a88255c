package hdf5

import (
	"cmp"
	"errors"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/arrayfs/arrayfs/formats/internal/readers/hdf5/internal/disk"
	"github.com/arrayfs/arrayfs/internal/dtype"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/lazy"
	"github.com/arrayfs/arrayfs/internal/source"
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
	item    dtype.Type // as it is served
	inner   []int64    // the axes of an array type
	shape   []int64
	origins map[[2]string]*origin
	parts   []*part
}

// An origin is a source dataset, which many mappings may share.
type origin struct {
	file, dataset string
	opened        lazy.Value[*tiles.Array]
}

// A part is one mapping, whose names have no "%b".
type part struct {
	disk.Mapping
	origin *origin
	picks  int64 // along an unlimited axis

	to   *selection
	from lazy.Value[feed]
}

// A feed is the items that a part takes from its origin.
type feed struct {
	*selection
	items source.Source
}

func (d dataset) virtualArray(item dtype.Type, inner []int64) (*tiles.Array, error) {
	if d.nesting >= maxNesting {
		return nil, fault.Unsupportedf("%s: virtual datasets form a loop, or nest deeper than the limit of %d", d.object, maxNesting)
	}
	v := &virtual{dataset: d, item: item.Shown(), inner: inner, origins: map[[2]string]*origin{}}
	if err := cmp.Or(v.checkBaseNames(), v.addParts()); err != nil {
		return nil, err
	}
	v.setShape()
	size, ok := disk.Product(slices.Concat(v.shape, inner, []int64{int64(item.Size)})...)
	if !ok {
		return nil, fault.Damagedf("%s: its sources give it the impossible shape %v", d.object, v.shape)
	}
	for _, p := range v.parts {
		if p.to, ok = newSelection(p.To, v.shape, p.picks); !ok {
			return nil, fault.Damagedf("%s: the place of its source %q does not fit its shape %v", d.object, p.Dataset, v.shape)
		}
	}
	shape := slices.Concat(v.shape, inner)
	background, err := tiles.Plain(d.filled(size), item, shape)
	if err != nil {
		return nil, err
	}
	return tiles.Plain(newMosaic(v, background.Bytes()), v.item, shape)
}

// checkBaseNames refuses sources that locate would take for one and the same.
func (v *virtual) checkBaseNames() error {
	names := map[string]string{}
	for _, m := range v.Mappings {
		base, absolute := baseOfAbsolute(m.File)
		if !absolute || v.file.set.env.FollowLinks {
			continue
		}
		if other, ok := names[base]; ok && other != m.File {
			return fault.Unsupportedf("%s: its sources %q and %q cannot both lie beside it; pass --follow-links if you trust it", v.object, other, m.File)
		}
		names[base] = m.File
	}
	return nil
}

func unlimitedAxis(s disk.Selection) int { return slices.IndexFunc(s.Regular, isUnlimited) }

func (v *virtual) addParts() (err error) {
	for _, m := range v.Mappings {
		switch to := unlimitedAxis(m.To); {
		case to < 0:
			v.parts = append(v.parts, v.newPart(m, 0))
		case len(m.To.Regular) != len(v.Shape):
			err = fault.Damagedf("%s: the place of its source %q has the wrong number of axes", v.object, m.Dataset)
		case unlimitedAxis(m.From) < 0:
			err = v.addSeries(m, to)
		default:
			err = v.addGrowing(m)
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
	if v.origins[key] == nil {
		v.origins[key] = &origin{file: m.File, dataset: m.Dataset}
	}
	return &part{Mapping: m, origin: v.origins[key]}
}

// addGrowing adds a mapping that takes as much as its source holds.
func (v *virtual) addGrowing(m disk.Mapping) error {
	p := v.newPart(m, 0)
	a, err := v.open(p.origin)
	if err != nil {
		return v.dangling(err, "a virtual mapping")
	}
	axis := unlimitedAxis(m.From)
	from, ok := spanOf(m.From.Regular[axis], 0)
	if !ok || axis >= len(a.Shape()) {
		return v.misfit(p, a)
	}
	p.picks = from.picksBefore(a.Shape()[axis])
	v.parts = append(v.parts, p)
	return nil
}

// addSeries adds a mapping for each block along an axis, up to the first whose source is missing.
func (v *virtual) addSeries(m disk.Mapping, axis int) error {
	slab := m.To.Regular[axis]
	if _, ok := disk.Product(slab.Stride, maxSeries); !ok || slab.Block < 1 || !strings.Contains(m.File+m.Dataset, "%b") {
		return fault.Damagedf("%s: its source %q is limited, but its place is not", v.object, m.Dataset)
	}
	for block := 0; len(v.parts) < maxSeries; block++ {
		p := v.newPart(m, block)
		if _, err := v.find(p.origin); errors.Is(err, fs.ErrNotExist) {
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
		for _, box := range append([][]disk.Slab{p.To.Regular}, p.To.Boxes...) {
			for axis, slab := range box[:min(len(box), len(grows))] {
				if s, ok := spanOf(slab, p.picks); ok && grows[axis] {
					v.shape[axis] = max(v.shape[axis], s.end())
				}
			}
		}
	}
}

func (v *virtual) find(o *origin) (found object, err error) {
	f := v.file
	if o.file != "." {
		if f, err = f.openNamed(o.file); err != nil {
			return found, err
		}
	}
	return new(resolver).resolve(f.root(), o.dataset)
}

// open returns a source in the virtual dataset's own type.
func (v *virtual) open(o *origin) (*tiles.Array, error) {
	return o.opened.Get(func() (*tiles.Array, error) {
		found, err := v.find(o)
		if err != nil {
			return nil, err
		}
		header, err := found.file.Object(found.address)
		if err != nil {
			return nil, found.wrap(err)
		}
		d, err := header.Dataset()
		if err != nil {
			return nil, found.wrap(err)
		}
		item, inner := itemOf(d.Type)
		same := item.Shown().Equal(v.item)
		if d.Null || pointsElsewhere(d.Type) || !slices.Equal(inner, v.inner) || !same && (!isNumber(item) || !isNumber(v.item)) {
			return nil, fault.Unsupportedf("%s: items of %s cannot fill a virtual dataset of %s", found, item, v.item)
		}
		a, err := dataset{found, d, v.nesting + 1}.array()
		if err != nil || same {
			return a, err
		}
		return a.Clip(v.item)
	})
}

func isNumber(t dtype.Type) bool {
	return t.Kind == dtype.Int || t.Kind == dtype.Uint || t.Kind == dtype.Float
}

// feed opens a part's source. HDF5 shows a missing one as the fill value, which
// would pass for data.
func (v *virtual) feed(p *part) (feed, error) {
	return p.from.Get(func() (feed, error) {
		a, err := v.open(p.origin)
		if err != nil {
			return feed{}, v.dangling(err, "a virtual mapping")
		}
		from, ok := newSelection(p.From, a.Shape()[:len(a.Shape())-len(v.inner)], p.picks)
		if !ok || from.count != p.to.count {
			return feed{}, v.misfit(p, a)
		}
		return feed{from, a.Bytes()}, nil
	})
}

func (v *virtual) misfit(p *part, a *tiles.Array) error {
	return fault.Damagedf("%s: its source %q in %q has the shape %v, which does not fit the mapping", v.object, p.Dataset, p.File, a.Shape())
}
