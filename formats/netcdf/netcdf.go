// Package netcdf reads classic NetCDF files (CDF-1, CDF-2 and CDF-5) as groups of
// their stored values. NetCDF-4 is HDF5. The Go modules for NetCDF need cgo or
// copy values into slices, so none can serve a variable from a mapping.
package netcdf

import (
	"context"
	"errors"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/internal/children"
	"github.com/arrayfs/arrayfs/formats/internal/dense"
	"github.com/arrayfs/arrayfs/formats/internal/magics"
	"github.com/arrayfs/arrayfs/internal/data/shapes"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/resources"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/tiles"
)

// Format is classic NetCDF. A file is a header, each variable of a fixed size, and
// then records. A record holds one step of each variable that has the record dimension.
var Format = &formats.Format{
	Name:       "netcdf",
	Extensions: []string{".nc", ".cdf"},
	Sniff:      magics.Sniff(classic, offset64, cdf5),
	Open:       open,
}

const classic, offset64, cdf5 = "CDF\x01", "CDF\x02", "CDF\x05"

type file struct {
	*header
	src        source.Source
	recordSize int64
}

func open(ctx context.Context, env *formats.Env, in formats.Input) (formats.Dataset, error) {
	h, err := readHeader(ctx, in.File)
	if err != nil {
		return nil, err
	}
	f := &file{header: h, src: in.File}
	if err := f.measureRecords(ctx); err != nil {
		return nil, err
	}
	names := make([]string, len(h.variables))
	var warnings []error
	for i, v := range h.variables {
		names[i] = v.name
		if cut := f.checkEnd(&v); cut != nil && warnings == nil {
			warnings = []error{cut}
		}
	}
	group := children.Named(names, func(_ context.Context, i int) (formats.Dataset, error) { return f.array(env.Runtime, &h.variables[i]) })
	group.Attrs, group.Warnings = h.attrs, warnings
	return group, nil
}

// measureRecords finds the size of a record, and their count if the header lacks it.
func (f *file) measureRecords(ctx context.Context) error {
	var inRecords []variable
	for _, v := range f.variables {
		if v.inRecords() {
			inRecords = append(inRecords, v)
			f.recordSize = min(f.recordSize+padded(v.size), dense.MaxBytes+1)
		}
	}
	switch len(inRecords) {
	case 0:
		return nil
	case 1: // A lone variable is not padded.
		f.recordSize = inRecords[0].size
	}
	if f.records == streaming { // A record that is cut counts, so that it is reported.
		f.records = (max(f.src.Size()-inRecords[0].begin, 0) + f.recordSize - 1) / f.recordSize
		// Nothing says how many a damaged stream has lost, so no variable may pass for whole.
		if _, err := source.Measure(ctx, f.src); errors.Is(err, fault.ErrDamaged) {
			f.records++
		} else if err != nil {
			return err
		}
	}
	if _, ok := shapes.ProductUpTo(dense.MaxBytes, f.records, f.recordSize); !ok {
		return source.Damagedf(f.src, 4, "%d records of %d bytes are more than any file holds", f.records, f.recordSize)
	}
	return nil
}

// span returns how far a variable's last byte is from its first.
func (f *file) span(v *variable) int64 {
	switch {
	case !v.inRecords():
		return v.size
	case f.records == 0:
		return 0
	}
	return (f.records-1)*f.recordSize + v.size
}

// checkEnd reports a variable that the file is too short for.
func (f *file) checkEnd(v *variable) error {
	if f.span(v) == 0 {
		return nil
	}
	return source.CheckRange(f.src, v.begin, f.span(v))
}

func (f *file) array(rt *resources.Runtime, v *variable) (formats.Dataset, error) {
	shape, strides := make([]int64, len(v.dimensions)), make([]int64, len(v.dimensions))
	axes, step := make([]tiles.Axis, len(shape)), v.size
	for axis, d := range v.dimensions {
		step /= max(d.length, 1)
		shape[axis], strides[axis], axes[axis].Name = d.length, step, d.name
	}
	if v.inRecords() {
		shape[0], strides[0] = f.records, f.recordSize
	}
	data, err := tiles.Strided(rt, source.Section(f.src, v.begin, f.span(v)), v.item, shape, strides, 0)
	if err != nil {
		return nil, err
	}
	array := &formats.Array{Data: data.WithAttrs(v.attrs).WithAxes(axes...)}
	if cut := f.checkEnd(v); cut != nil {
		array.Warnings = []error{cut}
	}
	return array, nil
}
