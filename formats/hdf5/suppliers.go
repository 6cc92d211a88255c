package hdf5

import (
	"context"
	"slices"

	"github.com/arrayfs/arrayfs/formats/hdf5/internal/disk"
	"github.com/arrayfs/arrayfs/internal/data/shapes"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/resources/lazy"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// A supplier is a source of a virtual dataset, which many mappings may share.
type supplier struct {
	file, dataset string
	opened        lazy.Value[*supply]
}

// A supply is an open supplier.
type supply struct {
	dataset
	shape []int64
	// items are of the virtual dataset's type, or as stored where they point elsewhere.
	items source.Source
}

// A feed is the items that a part takes from its supplier.
type feed struct {
	*selection
	dataset dataset
	items   source.Source
}

func (v *virtual) find(ctx context.Context, r *resolver, o *supplier) (object, error) {
	link := disk.Link{Name: o.dataset, Kind: disk.ExternalLink, File: o.file, Path: o.dataset}
	if o.file == "." {
		link.Kind = disk.SoftLink
	}
	return r.follow(ctx, v.file.root(), link)
}

// originOfSources covers the other files that hold d's items. One that cannot
// be opened gives no items, and so adds nothing.
func (d dataset) originOfSources(ctx context.Context, seen map[object]bool) (source.Origin, error) {
	key := object{file: d.file, address: d.address}
	if d.External != nil {
		stored, err := d.external(ctx)
		return source.TraitsOf(stored).Origin, err
	} else if d.Layout != disk.Virtual || seen[key] {
		return source.Origin{}, nil
	}
	seen[key] = true
	item, inner := itemOf(d.Type)
	v, err := d.planVirtual(ctx, item, inner)
	if err != nil {
		return source.Origin{}, transientOnly(err)
	}
	var r resolver
	for _, o := range v.suppliers {
		r.followed = 0
		found, err := v.find(ctx, &r, o)
		if err == nil {
			var inner dataset
			var origin source.Origin
			if inner, err = v.datasetAt(ctx, found); err == nil {
				origin, err = inner.originOfSources(ctx, seen)
			}
			r.origin = r.origin.With(origin)
		}
		if fault.IsTransient(err) {
			return r.origin, err
		}
	}
	return r.origin, nil
}

func transientOnly(err error) error {
	if fault.IsTransient(err) {
		return err
	}
	return nil
}

func (v *virtual) datasetAt(ctx context.Context, found object) (dataset, error) {
	header, err := found.file.Object(ctx, found.address)
	if err != nil {
		return dataset{}, found.wrap(err)
	}
	if !header.IsDataset() {
		return dataset{}, fault.Unsupportedf("%s: its source %s is not a dataset", v.object, found)
	}
	d, err := header.Dataset(ctx)
	return dataset{found, d, v.nesting + 1}, found.wrap(err)
}

func (v *virtual) open(ctx context.Context, o *supplier) (*supply, error) {
	return o.opened.Get(ctx, func(ctx context.Context) (*supply, error) {
		found, err := v.find(ctx, new(resolver), o)
		if err != nil {
			return nil, err
		}
		d, err := v.datasetAt(ctx, found)
		if err != nil {
			return nil, err
		}
		return v.supply(ctx, d)
	})
}

func (v *virtual) supply(ctx context.Context, d dataset) (*supply, error) {
	item, inner := itemOf(d.Type)
	change := recast(v.item, item.Shown())
	if d.Null || change == nil || !slices.Equal(inner, v.inner) || pointsElsewhere(d.Type) != pointsElsewhere(v.Type) {
		return nil, fault.Unsupportedf("%s: items of %s cannot fill a virtual dataset of %s", d.object, item, v.item)
	}
	open := d.array
	if pointsElsewhere(d.Type) {
		if !sameLayout(d.Type, v.Type) || d.Layout == disk.Virtual {
			return nil, fault.Unsupportedf("%s: arrayfs fills a virtual dataset of variable-length items only from plain datasets of its own type; read its sources", d.object)
		}
		open = d.storedItems
	}
	a, err := open(ctx)
	if err != nil {
		return nil, err
	}
	s := &supply{d, a.Shape()[:len(d.Shape)], a.Bytes()}
	if !item.Shown().Equal(v.item) {
		s.items = converted{s.items, int64(item.Shown().Size), int64(v.item.Size), change}
	}
	return s, nil
}

func sameLayout(a, b *disk.Type) bool {
	if a == nil || b == nil {
		return a == b
	}
	return a.Class == b.Class && a.Size == b.Size && a.Item.Shown().Equal(b.Item.Shown()) && slices.Equal(a.Shape, b.Shape) && sameLayout(a.Base, b.Base) &&
		slices.EqualFunc(a.Members, b.Members, func(m, n disk.Member) bool { return m.Name == n.Name && sameLayout(m.Type, n.Type) })
}

// feed opens a part's source. HDF5 shows a missing one as the fill value, which
// would pass for data.
func (v *virtual) feed(ctx context.Context, p *part) (feed, error) {
	return p.from.Get(ctx, func(ctx context.Context) (feed, error) {
		s, err := v.open(ctx, p.supplier)
		if err != nil {
			return feed{}, v.dangling(err, "a virtual mapping")
		}
		planned := slices.Clone(s.shape)
		reach(planned, p.From, p.picks, func(int) bool { return true })
		itemSize := int64(v.item.Size) * shapes.Product(v.inner)
		size, fits := disk.Product(append([]int64{itemSize}, planned...)...)
		from, ok := newSelection(p.From, planned, p.picks)
		if !fits || !ok || from.count != p.to.count {
			return feed{}, v.misfit(p, s)
		}
		if slices.Equal(planned, s.shape) {
			return feed{from, s.dataset, s.items}, nil
		}
		return feed{from, s.dataset, shortSource{s.items, s.shape, planned, itemSize, size, v.misfit(p, s)}}, nil
	})
}

func (v *virtual) misfit(p *part, s *supply) error {
	return fault.Unsupportedf("%s: its source %q in %q has the shape %v, and so lacks items that the mapping needs, or has others", v.object, p.Dataset, p.File, s.shape)
}

// A shortSource lays the items of an array that stopped growing early over the
// shape that was planned for it. Reads of what it lacks fail.
type shortSource struct {
	source.Source
	shape, planned []int64
	itemSize, size int64
	lack           error
}

func (s shortSource) Size() int64 { return s.size }

func (s shortSource) ReadAt(ctx context.Context, p []byte, off int64) (int, error) {
	return source.ReadLent(ctx, s, p, off)
}

func (s shortSource) Lend(ctx context.Context, loan *source.Loan, off, n int64) error {
	for n > 0 {
		at, run := s.locate(off)
		if run <= 0 {
			return s.lack
		}
		run = min(run, n)
		if err := loan.Borrow(ctx, s.Source, at, run); err != nil {
			return err
		}
		off, n = off+run, n-run
	}
	return nil
}

// locate returns where a byte is stored and how many follow it there, or a run of 0.
func (s shortSource) locate(off int64) (at, run int64) {
	at, rest, pitch := off%s.itemSize, off/s.itemSize, s.itemSize
	for axis, length := range slices.Backward(s.shape) {
		i := rest % s.planned[axis]
		if i >= length {
			return 0, 0
		}
		at, rest, pitch = at+i*pitch, rest/s.planned[axis], pitch*length
		if run == 0 && length < s.planned[axis] {
			run = pitch - at
		}
	}
	return at, run
}
